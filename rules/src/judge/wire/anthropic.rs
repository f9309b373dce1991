//! Anthropic's Messages API, streamed.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{Api, Usage};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{
    ANTHROPIC_VERSION, Block, Conversation, Data, FailureKind, Message, Reply, Tool, ToolCall, Turn, Wire,
    base64, quote, text_of, total,
};
use crate::judge::ordered::{Json, json};
use crate::{Rules, object};

/// For a delivery that leaves the cap to the server, which this API does not allow.
const DEFAULT_MAX_TOKENS: u32 = 64_000;
/// They are separate counts, not subsets of one another.
pub(super) const INPUT_COUNTERS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

pub(super) fn encode(Wire { rules, delivery, .. }: Wire, conversation: &Conversation) -> Json {
    let Conversation { effort, system, opening, turns, schema, tools, tools_open, .. } = conversation;
    // Every tool turn sends all before it again. A mark finds only a nearby one, so the last two turns have one.
    let caches = delivery.cache && !tools.is_empty();
    let cached_block = |index: usize| caches && index + 1 == opening.len();
    let cached_turn = |index: usize| caches && rules > Rules::V1 && index + 3 >= turns.len();
    let content: Vec<_> =
        opening.iter().enumerate().map(|(index, part)| block(part, cached_block(index))).collect();
    let mut messages = vec![object! { "role": "user", "content": content }];
    messages.extend(turns.iter().enumerate().map(|(index, said)| turn(said, cached_turn(index))));
    let format = schema.as_ref().map(|schema| object! { "type": "json_schema", "schema": schema });
    let on_vertex = delivery.api == Api::Vertex;
    let tool = |Tool { name, description, parameters }: &Tool| {
        object! { "name": name, "description": description, "input_schema": parameters }
    };
    object! {
        "anthropic_version": on_vertex.then_some(ANTHROPIC_VERSION),
        "model": (!on_vertex).then_some(&delivery.model),
        "max_tokens": delivery.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        "stream": true,
        "output_config": (effort.is_some() || format.is_some()).then(|| object! { "effort": effort, "format": format }),
        "tools": (!tools.is_empty()).then(|| tools.iter().map(tool).collect::<Vec<_>>()),
        "tool_choice": (!tools.is_empty() && !tools_open).then(|| object! { "type": "none" }),
        "system": system,
        "messages": messages,
    }
}

fn cache_mark(cached: bool) -> Option<Json> {
    cached.then(|| object! { "type": "ephemeral" })
}

pub(super) fn block(block: &Block, cached: bool) -> Json {
    let cache = cache_mark(cached);
    match block {
        Block::Text(text) => object! { "type": "text", "text": text, "cache_control": cache },
        Block::Pdf { bytes, .. } => {
            let source = object! { "type": "base64", "media_type": "application/pdf", "data": base64(bytes) };
            object! { "type": "document", "source": source, "cache_control": cache }
        }
    }
}

fn turn(turn: &Turn, cached: bool) -> Json {
    let (role, content) = match turn {
        Turn::Assistant(message) => ("assistant", json(&message.native)),
        Turn::ToolResults(results) => {
            let result = |(index, (id, text)): (usize, &(String, String))| {
                let cache = cache_mark(cached && index + 1 == results.len());
                object! { "type": "tool_result", "tool_use_id": id, "content": text, "cache_control": cache }
            };
            ("user", json(results.iter().enumerate().map(result).collect::<Vec<_>>()))
        }
        Turn::User(text) => ("user", json(text)),
    };
    object! { "role": role, "content": content }
}

/// A content block, as its deltas arrive.
struct Streamed<'a> {
    start: &'a Value,
    text: String,
    signature: String,
}

pub(super) fn read(events: &[Data], reply: &mut Reply) {
    let mut blocks = BTreeMap::<Option<u64>, Streamed>::new();
    let mut counters = serde_json::Map::new();
    let (mut started, mut stopped, mut stop) = (false, false, &Value::Null);
    for event in events {
        let Data::Json(event) = event else {
            if matches!(event, Data::Unreadable) {
                reply.fail(FailureKind::CutOff, "the stream has a broken event");
            }
            break;
        };
        // Later counts replace earlier ones.
        let usage =
            [&event["message"]["usage"], &event["usage"]].into_iter().filter_map(Value::as_object).flatten();
        counters.extend(
            usage.filter(|(_, count)| count.is_u64()).map(|(name, count)| (name.clone(), count.clone())),
        );
        match text_of(&event["type"]) {
            "error" => reply.provider_error("reported an error", event),
            "message_start" => {
                reply.saw_model(&event["message"]["model"]);
                if std::mem::replace(&mut started, true) {
                    reply.fail(FailureKind::Resampled, "the stream holds more than one message");
                }
            }
            "content_block_start" => {
                let start = &event["content_block"];
                let text = [text_of(&start["text"]), text_of(&start["thinking"])].concat();
                blocks.insert(
                    event["index"].as_u64(),
                    Streamed { start, text, signature: text_of(&start["signature"]).into() },
                );
            }
            "content_block_delta" => {
                if let Some(block) = blocks.get_mut(&event["index"].as_u64()) {
                    block.text.extend(
                        ["text", "thinking", "partial_json"].map(|field| text_of(&event["delta"][field])),
                    );
                    block.signature += text_of(&event["delta"]["signature"]);
                }
            }
            "message_delta" if !event["delta"]["stop_reason"].is_null() => stop = &event["delta"],
            "message_stop" => stopped = true,
            _ => {}
        }
    }
    let counters = Value::Object(counters);
    reply.usage = total(&counters, &INPUT_COUNTERS).map(|input_tokens| Usage {
        input_tokens,
        output_tokens: total(&counters, &["output_tokens"]).unwrap_or(0),
    });
    let whole = blocks.into_values().try_for_each(|block| add_block(block, &mut reply.message));
    match stop["stop_reason"].as_str().filter(|_| stopped) {
        Some("end_turn" | "tool_use") if whole.is_some() => {}
        Some("refusal") => {
            reply.refused_topic = stop["stop_details"]["category"].as_str().map(quote);
            let category = reply.refused_topic.as_deref().unwrap_or("no category given");
            reply.fail(FailureKind::Refusal, format!("the model refused: {category}"));
        }
        Some(reason) => reply.stopped_early(reason, reason == "max_tokens"),
        None => reply.fail(FailureKind::CutOff, "the stream ended before the reply did"),
    }
}

/// `None` for a tool call whose input is not whole.
fn add_block(Streamed { start, text, signature }: Streamed, message: &mut Message) -> Option<()> {
    let kind = text_of(&start["type"]);
    message.native.push(match kind {
        "text" if !text.is_empty() => {
            message.text += &text;
            object! { "type": kind, "text": text }
        }
        "thinking" => object! { "type": kind, "thinking": text, "signature": signature },
        "redacted_thinking" => object! { "type": kind, "data": text_of(&start["data"]) },
        "tool_use" => {
            let arguments = if text.is_empty() { "{}".into() } else { text };
            let (id, name) = (text_of(&start["id"]), text_of(&start["name"]));
            let input = RawValue::from_string(arguments.clone()).ok()?;
            message.tool_calls.push(ToolCall { id: id.into(), name: name.into(), arguments });
            object! { "type": kind, "id": id, "name": name, "input": input }
        }
        _ => return Some(()),
    });
    Some(())
}
