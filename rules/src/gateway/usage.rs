//! Reads the model and the tokens from a provider's reply, whole or streamed.

use scoreproof_ledger::event::GatewayUsage;
use serde_json::Value;

/// The events after which a stream has given its final count.
const ENDINGS: [&str; 4] = ["message_stop", "response.completed", "response.incomplete", "response.failed"];
/// Anthropic gives its three input counts apart. OpenAI's cached tokens are inside its one.
const INPUTS: [&[&str]; 3] =
    [&["input_tokens", "prompt_tokens"], &["cache_creation_input_tokens"], &["cache_read_input_tokens"]];
const OUTPUTS: &[&str] = &["output_tokens", "completion_tokens"];

#[derive(Default)]
pub struct Reading {
    pub model: Option<String>,
    inputs: [Option<u64>; 3],
    output: Option<u64>,
    ended: bool,
}

impl Reading {
    /// Room for the largest reply that the gateway passes, with its credentials replaced.
    pub const MAX_BYTES: u64 = 1 << 30;

    pub fn of(reply: &[u8]) -> Self {
        let mut reading = Self::default();
        if let Ok(whole) = serde_json::from_slice(reply) {
            reading.take(&whole);
            reading.ended = true;
            return reading;
        }
        let telling = ["\"usage\"", "\"message_stop\""].map(memchr::memmem::Finder::new);
        for data in reply.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"data:")) {
            if data.trim_ascii() == b"[DONE]" {
                reading.ended = true;
            } else if (reading.model.is_none() || telling.iter().any(|word| word.find(data).is_some()))
                && let Ok(event) = serde_json::from_slice(data)
            {
                reading.take(&event);
            }
        }
        reading
    }

    /// A later count replaces an earlier one.
    fn take(&mut self, event: &Value) {
        self.ended |= event["type"].as_str().is_some_and(|kind| ENDINGS.contains(&kind));
        for holder in [&event["choices"][0], &event["message"], &event["response"], event] {
            if let Some(model) = holder["model"].as_str().filter(|model| !model.is_empty()) {
                self.model = Some(format!("{model:.200}"));
            }
            let count = |names: &[&str]| names.iter().find_map(|name| holder["usage"][name].as_u64());
            for (input, names) in self.inputs.iter_mut().zip(INPUTS) {
                *input = count(names).or(*input);
            }
            self.output = count(OUTPUTS).or(self.output);
        }
    }

    pub fn usage(&self) -> GatewayUsage {
        GatewayUsage {
            input: self.inputs.into_iter().flatten().fold(0, u64::saturating_add),
            output: self.output.unwrap_or(0),
            complete: self.ended && self.inputs[0].is_some(),
        }
    }
}
