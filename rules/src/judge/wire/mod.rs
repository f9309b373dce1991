//! Each back end's bytes: a conversation going out, and a reply coming back.

mod anthropic;
pub mod claude_code;
mod openai;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use scoreproof_ledger::event::Usage;
use scoreproof_ledger::task::{Backend, JudgeSettings, JudgeSpec};
use serde_json::Value;

use super::ordered::Json;
use super::progress::FailureKind;
use super::tools::ToolCall;

/// How much of a provider's own words a failure's reason quotes.
const QUOTED_CHARACTERS: usize = 300;

pub struct Conversation {
    pub model: String,
    pub settings: JudgeSettings,
    pub system: String,
    /// The first user turn.
    pub opening: Vec<Block>,
    pub turns: Vec<Turn>,
    /// The JSON Schema of the answer.
    pub schema: Json,
    pub tools: Vec<Tool>,
    /// False once the model must answer without further reading.
    pub tools_open: bool,
}

pub enum Block {
    Text(String),
    Pdf { name: String, bytes: Vec<u8> },
}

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

/// What a model said, as far as it got.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    /// Anthropic's content blocks, which must go back as they came.
    blocks: Vec<Json>,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub message: Message,
    /// Why the message cannot be used, whatever it says.
    pub fault: Option<(FailureKind, String)>,
}

pub fn encode(backend: Backend, conversation: &Conversation) -> Vec<u8> {
    let body = match backend {
        Backend::OpenAi => openai::encode(conversation),
        Backend::Anthropic => anthropic::encode(conversation),
        Backend::ClaudeCode => claude_code::encode(conversation),
    };
    Box::<str>::from(body).into_boxed_bytes().into_vec()
}

/// `status` is the HTTP status, or a client's exit code.
pub fn read(judge: &JudgeSpec, status: i32, bytes: &[u8]) -> Reply {
    let text = String::from_utf8_lossy(bytes);
    let mut reply = Reply::default();
    let JudgeSpec::Model(backend, pinned) = judge else {
        reply.message.text = text.into_owned();
        return reply;
    };
    match backend {
        Backend::OpenAi => openai::read(&events(&text), &mut reply),
        Backend::Anthropic => anthropic::read(&events(&text), &mut reply),
        Backend::ClaudeCode => claude_code::read(status, &text, &mut reply),
    }
    if *backend != Backend::ClaudeCode && status != 200 {
        let said =
            serde_json::from_str::<Value>(&text).map_or_else(|_| quote(&text), |body| error_message(&body));
        reply.fault = Some((FailureKind::ProviderError, format!("the server answered {status}: {said}")));
    }
    match &reply.model {
        Some(model) if !is_same_model(pinned, model) => {
            reply.fault = Some((FailureKind::OtherModel, format!("{model} answered instead of {pinned}")));
        }
        Some(_) => {}
        None => reply.fail(FailureKind::OtherModel, "the reply does not say which model answered"),
    }
    reply
}

impl Reply {
    /// The first fault stands.
    fn fail(&mut self, kind: FailureKind, reason: impl Into<String>) {
        self.fault.get_or_insert_with(|| (kind, reason.into()));
    }

    fn provider_error(&mut self, body: &Value) {
        self.fail(
            FailureKind::ProviderError,
            format!("the server reported an error: {}", error_message(body)),
        );
    }

    fn saw_model(&mut self, model: &Value) {
        let Some(model) = model.as_str().filter(|model| !model.is_empty()).map(quote) else { return };
        if let Some(earlier) = self.model.replace(model.clone()).filter(|earlier| *earlier != model) {
            self.fail(FailureKind::OtherModel, format!("both {earlier} and {model} answered"));
        }
    }
}

/// A provider may answer an alias with its dated snapshot: `NAME-20260115` or `NAME-2026-01-15`.
fn is_same_model(pinned: &str, answered: &str) -> bool {
    let shape = |suffix: &str| suffix.replace(|character: char| character.is_ascii_digit(), "0");
    answered
        .strip_prefix(pinned)
        .is_some_and(|suffix| matches!(&*shape(suffix), "" | "-00000000" | "-0000-00-00"))
}

/// One server-sent event.
enum Data {
    Json(Value),
    /// OpenAI's `[DONE]`.
    Done,
    Unreadable,
}

/// The events of a stream. A server that ignores `stream` sends one JSON body, which is one event.
fn events(text: &str) -> Vec<Data> {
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

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of the counters that `usage` has, or `None` if it has none.
fn total(usage: &Value, counters: &[&str]) -> Option<u64> {
    counters.iter().filter_map(|counter| usage[counter].as_u64()).reduce(u64::saturating_add)
}

fn error_message(body: &Value) -> String {
    let said =
        [&body["error"]["message"], &body["error"], &body["message"]].into_iter().find_map(Value::as_str);
    quote(said.unwrap_or("no message"))
}

fn quote(text: &str) -> String {
    text.chars().take(QUOTED_CHARACTERS).collect()
}

fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}
