//! The Claude Code CLI as a judge.
//!
//! By default it resamples and switches models, and it still exits 0. The settings here stop most of
//! that, and the checks catch the rest. Its wire bytes are out of sight, so it is weaker evidence.

use std::collections::BTreeMap;

use scoreproof_ledger::event::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Conversation, FailureKind, Reply, Wire, anthropic, elements, quote, text_of, total};
use crate::judge::ordered::{Json, json};
use crate::object;

const ANSWER_TOOL: &str = "StructuredOutput";
const ENVIRONMENT: [(&str, &str); 6] = [
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("CLAUDE_CODE_NO_MODEL_FALLBACK", "1"),
    ("MAX_STRUCTURED_OUTPUT_RETRIES", "1"),
];

/// Everything that the client is given, but for its key, its endpoint and the files that it may read.
#[derive(Serialize, Deserialize)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub stdin: String,
}

pub(super) fn encode(Wire { delivery, .. }: Wire, conversation: &Conversation) -> Json {
    let Conversation { effort, system, opening, schema, tool_turns, .. } = conversation;
    let tools = if *tool_turns > 0 { "Read" } else { "" };
    let turns = (u64::from(*tool_turns) + 1).to_string();
    let switches = [
        "-p",
        "--verbose",
        "--bare",
        "--strict-mcp-config",
        "--disable-slash-commands",
        "--no-session-persistence",
    ];
    let options = [
        ["--input-format", "stream-json"],
        ["--output-format", "stream-json"],
        ["--setting-sources", ""],
        ["--model", &delivery.model],
        ["--tools", tools],
        ["--max-turns", &turns],
        ["--system-prompt", system],
        // Its answer comes only through the tool that this makes.
        ["--json-schema", schema.as_ref().map_or(r#"{"type":"object"}"#, |schema| schema.get())],
    ];
    let effort = effort.as_deref().map(|effort| ["--effort", effort]);
    let arguments =
        switches.into_iter().chain(options.into_iter().chain(effort).flatten()).map(Into::into).collect();
    let mut environment: BTreeMap<String, String> =
        ENVIRONMENT.map(|(name, value)| (name.into(), value.into())).into();
    environment.extend(
        delivery.max_output_tokens.map(|cap| ("CLAUDE_CODE_MAX_OUTPUT_TOKENS".into(), cap.to_string())),
    );
    let content: Vec<_> = opening.iter().map(|block| anthropic::block(block, false)).collect();
    let message = object! { "type": "user", "message": object! { "role": "user", "content": content } };
    json(Invocation { arguments, environment, stdin: format!("{message}\n") })
}

/// The client's output without its tool results, which can quote evaluator-only files.
pub fn without_tool_results(transcript: &[u8]) -> Vec<u8> {
    let keep = |line: &&[u8]| match serde_json::from_slice::<Value>(line) {
        Ok(event) => {
            event["type"] != "user"
                || elements(&event["message"]["content"]).iter().all(|block| block["type"] == "text")
        }
        Err(_) => false,
    };
    transcript.split_inclusive(|byte| *byte == b'\n').filter(keep).flatten().copied().collect()
}

/// A message of the model's that the client's output shows.
#[derive(Default)]
struct Shown {
    called_a_tool: bool,
    input_tokens: u64,
}

pub(super) fn read(exit: i32, output: &str, reply: &mut Reply) {
    #[derive(Deserialize)]
    struct Outcome {
        structured_output: Box<RawValue>,
    }
    // Each content block has a line of its own, which repeats its message's id and usage.
    let mut messages = BTreeMap::<String, Shown>::new();
    let mut client_spoke = false;
    let (mut answers, mut result, mut outcome) = (0, Value::Null, None);
    for line in output.lines() {
        let Ok(event) = serde_json::from_str::<Value>(line) else { continue };
        let message = &event["message"];
        match (text_of(&event["type"]), text_of(&event["subtype"])) {
            ("system", "model_fallback" | "model_refusal_fallback") => {
                reply.fail(FailureKind::OtherModel, "the client switched to another model");
            }
            ("system", "api_retry") => {
                reply.fail(FailureKind::Resampled, "the client resent the request itself")
            }
            ("assistant", _) if message["model"] != "<synthetic>" => {
                reply.saw_model(&message["model"]);
                let shown = messages.entry(text_of(&message["id"]).into()).or_default();
                shown.input_tokens = total(&message["usage"], &anthropic::INPUT_COUNTERS).unwrap_or(0);
                for block in elements(&message["content"]) {
                    shown.called_a_tool |= block["type"] == "tool_use";
                    reply.message.text += text_of(&block["text"]);
                    if block["name"] == ANSWER_TOOL {
                        answers += 1;
                        reply.message.text += &block["input"].to_string();
                    }
                }
            }
            ("user", _) => client_spoke = true,
            ("result", _) => (outcome, result) = (serde_json::from_str::<Outcome>(line).ok(), event),
            _ => {}
        }
    }
    reply.usage = usage(&result);
    if result.is_null() {
        reply.fail(FailureKind::CutOff, format!("the client ended with status {exit} and no result"));
    } else if result["stop_reason"] == "refusal" {
        reply.fail(FailureKind::Refusal, "the model refused");
    } else if result["stop_reason"] == "max_tokens" {
        reply.stopped_early("max_tokens", true);
    } else if result["subtype"] == "error_max_structured_output_retries" {
        reply.fail(
            FailureKind::Malformed,
            quote(result["errors"][0].as_str().unwrap_or("it breaks the schema")),
        );
    } else if exit != 0 || result["is_error"] != false {
        let said =
            [&result["result"], &result["errors"][0], &result["subtype"]].into_iter().find_map(Value::as_str);
        reply.error = said.map(quote);
        reply.fail(
            FailureKind::ProviderError,
            format!("the client failed: {}", quote(said.unwrap_or_default())),
        );
    }
    // After an empty refusal or cut-off the client prompts again, and only the token count shows that reply.
    let shown_tokens = messages.values().map(|shown| shown.input_tokens).fold(0, u64::saturating_add);
    let hid_a_reply = client_spoke && reply.usage.is_some_and(|usage| usage.input_tokens > shown_tokens);
    match outcome {
        None => reply.fail(FailureKind::Malformed, "the client gave no structured output"),
        Some(_) if answers != 1 || hid_a_reply || messages.values().any(|shown| !shown.called_a_tool) => {
            reply.fail(FailureKind::Resampled, "the client drew more than one sample");
        }
        Some(outcome) => reply.message.text = outcome.structured_output.get().into(),
    }
}

fn usage(result: &Value) -> Option<Usage> {
    let models = result["modelUsage"].as_object()?;
    let sum = |counters: &[&str]| {
        models.values().filter_map(|model| total(model, counters)).fold(0, u64::saturating_add)
    };
    Some(Usage {
        input_tokens: sum(&["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        output_tokens: sum(&["outputTokens"]),
    })
}
