//! Each API's bytes: a conversation going out, and a reply coming back.

mod anthropic;
mod chat;
pub mod claude_code;
pub mod names;
mod responses;
mod size;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use scoreproof_ledger::Decimal;
use scoreproof_ledger::event::{Api, Delivery, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ordered::{Json, json};
use crate::Rules;

/// How much of a provider's own words a failure's reason quotes.
const QUOTED_CHARACTERS: usize = 300;
pub const ANTHROPIC_VERSION: &str = "2026-10-21";

/// What a model is asked, whichever way it is delivered.
#[derive(Default)]
pub struct Conversation {
    pub effort: Option<String>,
    pub temperature: Option<Decimal>,
    pub system: String,
    /// The first user turn.
    pub opening: Vec<Block>,
    pub turns: Vec<Turn>,
    /// The JSON Schema that the server is to enforce.
    pub schema: Option<Json>,
    pub tools: Vec<Tool>,
    /// False once the model must answer without further reading.
    pub tools_open: bool,
    /// For a client that runs the tools itself.
    pub tool_turns: u32,
}

pub enum Block {
    Text(String),
    Pdf { name: String, bytes: Vec<u8> },
}

#[derive(Clone)]
pub enum Turn {
    Assistant(Message),
    /// Each with the id of its tool call.
    ToolResults(Vec<(String, String)>),
    User(String),
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Json,
}

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
}

/// What a model said, as far as it got.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    /// The same in its API's own form, with the reasoning and signatures that must go back as they came.
    native: Vec<Json>,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub message: Message,
    /// Why the message cannot be used, whatever it says.
    pub fault: Option<(FailureKind, String)>,
    /// It stopped at the output cap, or at the end of the model's context.
    pub out_of_tokens: bool,
    /// The subject for which the provider refuses it, and will again.
    pub refused_topic: Option<String>,
    /// The provider's error, with its codes.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    Unanswered,
    ProviderError,
    CutOff,
    /// The server dropped part of the prompt, and answered the rest.
    PromptCut,
    Refusal,
    OtherModel,
    /// A client drew more than one sample on its own.
    Resampled,
    Malformed,
    RepairMovedRating,
}

serde_plain::derive_display_from_serialize!(FailureKind);

/// One model, reached in one way.
#[derive(Clone, Copy)]
pub struct Wire<'a> {
    pub rules: Rules,
    /// The model that must answer.
    pub pinned: &'a str,
    pub delivery: &'a Delivery,
}

impl Wire<'_> {
    pub fn encode(self, conversation: &Conversation) -> Vec<u8> {
        let body = match self.delivery.api {
            Api::Responses => responses::encode(self, conversation),
            Api::Chat => chat::encode(self, conversation),
            Api::Messages | Api::Vertex => anthropic::encode(self, conversation),
            Api::ClaudeCode => claude_code::encode(self, conversation),
        };
        Box::<str>::from(body).into_boxed_bytes().into_vec()
    }

    /// On many servers of Chat Completions a schema silences the tools, so a request has one or the other.
    pub(crate) fn parts_tools_from_schema(self) -> bool {
        self.rules > Rules::V1 && self.delivery.api == Api::Chat
    }

    /// The fewest tokens that a server can count in the whole prompt. `None` where it would refuse to cut one.
    pub fn least_tokens(self, conversation: &Conversation) -> Option<u64> {
        let refuses = match self.delivery.api {
            Api::Responses => names::is_openai_model(self.pinned),
            Api::Messages | Api::Vertex => self.pinned.contains("claude"),
            Api::Chat => self.rules == Rules::V1,
            Api::ClaudeCode => true,
        };
        (!refuses && self.rules > Rules::V1).then(|| size::least_tokens(conversation))
    }

    /// `status` is the HTTP status, or a client's exit code.
    pub fn read(self, status: i32, bytes: &[u8], least_tokens: Option<u64>) -> Reply {
        let (text, mut reply) = (String::from_utf8_lossy(bytes), Reply::default());
        match self.delivery.api {
            Api::Responses => responses::read(&events(&text), &mut reply),
            Api::Chat => chat::read(self.rules, &events(&text), &mut reply),
            Api::Messages | Api::Vertex => anthropic::read(&events(&text), &mut reply),
            Api::ClaudeCode => claude_code::read(status, &text, &mut reply),
        }
        if self.delivery.api != Api::ClaudeCode && status != 200 {
            reply.fault = None;
            let body = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(text));
            reply.provider_error(&format!("answered {status}"), &body);
        }
        if let Some(reason) = size::cut(least_tokens, reply.usage) {
            reply.fault = Some((FailureKind::PromptCut, reason));
        }
        match &reply.model {
            Some(model) if !self.is_asked_model(model) => {
                let reason = format!("{model} answered instead of {}", self.pinned);
                reply.fault = Some((FailureKind::OtherModel, reason));
            }
            Some(_) => {}
            None => reply.fail(FailureKind::OtherModel, "the reply does not say which model answered"),
        }
        reply
    }

    /// Whether a reply that names `model` is the pinned one's. Some hosts only repeat their own name for it.
    pub(crate) fn is_asked_model(self, model: &str) -> bool {
        match self.rules {
            Rules::V1 => names::is_snapshot(self.pinned, model),
            Rules::V2 => names::is_same(self.pinned, model) || model == self.delivery.model,
        }
    }
}

impl Reply {
    /// The `checks` judge's reply is its answer and nothing else.
    pub(super) fn of_code(bytes: &[u8]) -> Self {
        let message = Message { text: String::from_utf8_lossy(bytes).into_owned(), ..Message::default() };
        Self { message, ..Self::default() }
    }

    /// The first fault stands.
    fn fail(&mut self, kind: FailureKind, reason: impl Into<String>) {
        self.fault.get_or_insert_with(|| (kind, reason.into()));
    }

    fn provider_error(&mut self, did: &str, body: &Value) {
        // Gemini sends a list, and OpenRouter passes on the error of the provider behind it.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let said = [&error["metadata"]["raw"], &error["message"], &error["detail"], error];
        let said = quote(said.into_iter().find_map(Value::as_str).unwrap_or("no message"));
        let codes = ["code", "type", "param"].map(|field| quote(text_of(&error[field]))).join(" ");
        self.error.get_or_insert(format!("{said} {codes}"));
        self.fail(FailureKind::ProviderError, format!("the server {did}: {said}"));
    }

    fn stopped_early(&mut self, reason: &str, out_of_tokens: bool) {
        self.out_of_tokens = out_of_tokens;
        self.fail(FailureKind::CutOff, format!("the reply stopped early: {}", quote(reason)));
    }

    fn saw_model(&mut self, model: &Value) {
        let Some(model) = model.as_str().filter(|model| !model.is_empty()).map(quote) else { return };
        if let Some(earlier) = self.model.replace(model.clone()).filter(|earlier| *earlier != model) {
            self.fail(FailureKind::OtherModel, format!("both {earlier} and {model} answered"));
        }
    }
}

/// One server-sent event.
pub(crate) enum Data {
    Json(Value),
    /// OpenAI's `[DONE]`.
    Done,
    Unreadable,
}

/// The events of a stream. A server that ignores `stream` sends one JSON body, which is one event.
pub(crate) fn events(text: &str) -> Vec<Data> {
    let parse = |data: &str| match data.trim() {
        "[DONE]" => Data::Done,
        data => serde_json::from_str(data).map_or(Data::Unreadable, Data::Json),
    };
    if text.trim_start().starts_with('{') {
        return vec![parse(text), Data::Done];
    }
    let (mut events, mut data) = (Vec::new(), String::new());
    for line in text.lines().chain([""]) {
        if let Some(more) = line.strip_prefix("data:") {
            data += more;
            data.push('\n');
        } else if line.is_empty() && !data.is_empty() {
            events.push(parse(&std::mem::take(&mut data)));
        }
    }
    events
}

pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of the counters that `usage` has, or `None` if it has none.
fn total(usage: &Value, counters: &[&str]) -> Option<u64> {
    counters.iter().filter_map(|counter| usage[counter].as_u64()).reduce(u64::saturating_add)
}

/// A provider's own value, to be sent back. Its keys are sorted, whatever features `serde_json` is built with.
fn echoed(mut value: Value) -> Json {
    value.sort_all_objects();
    json(value)
}

fn data_url(pdf: &[u8]) -> String {
    format!("data:application/pdf;base64,{}", base64(pdf))
}

fn quote(text: &str) -> String {
    text.chars().take(QUOTED_CHARACTERS).collect()
}

fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}
