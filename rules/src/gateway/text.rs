//! The words in any program's request to a model, and in the reply.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::judge::wire::{Data, elements, events, text_of};

/// A string, or the text of a list of parts.
fn content(value: &Value) -> String {
    let part = |part: &Value| {
        if part["content"].is_null() { text_of(&part["text"]).into() } else { content(&part["content"]) }
    };
    value.as_str().map_or_else(|| elements(value).iter().map(part).collect(), String::from)
}

#[derive(Default)]
struct Choice {
    text: String,
    arguments: String,
}

impl Choice {
    /// A block of Messages, or an item of Responses.
    fn add(&mut self, part: &Value) {
        match text_of(&part["type"]) {
            "text" | "text_delta" => self.text += text_of(&part["text"]),
            "message" => self.text += &content(&part["content"]),
            "input_json_delta" => self.arguments += text_of(&part["partial_json"]),
            "function_call" => self.arguments += text_of(&part["arguments"]),
            "tool_use" if part["input"].as_object().is_some_and(|input| !input.is_empty()) => {
                let mut input = part["input"].clone();
                input.sort_all_objects();
                self.arguments += &input.to_string();
            }
            _ => {}
        }
    }
}

/// What each choice of a reply says, whole or streamed: its text, or else its tools' arguments. There is at least one.
///
/// Wrapped runs are scored by this, so its answers may never change.
pub fn said(reply: &[u8]) -> Vec<String> {
    let (mut choices, mut streamed_items) = (BTreeMap::from([(0, Choice::default())]), false);
    for event in events(&String::from_utf8_lossy(reply)) {
        let Data::Json(event) = event else { continue };
        for (choice, place) in elements(&event["choices"]).iter().zip(0..) {
            let own = choices.entry(choice["index"].as_u64().unwrap_or(place)).or_default();
            let message = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
            own.text += &content(if message.is_object() { &message["content"] } else { &choice["text"] });
            own.arguments.extend(
                elements(&message["tool_calls"]).iter().map(|call| text_of(&call["function"]["arguments"])),
            );
        }
        let parts = match text_of(&event["type"]) {
            "content_block_start" => std::slice::from_ref(&event["content_block"]),
            "content_block_delta" => std::slice::from_ref(&event["delta"]),
            "response.output_item.done" => std::slice::from_ref(&event["item"]),
            "response.completed" | "response.incomplete" if !streamed_items => {
                elements(&event["response"]["output"])
            }
            "message" => elements(&event["content"]),
            _ => elements(&event["output"]),
        };
        streamed_items |= event["type"] == "response.output_item.done";
        parts.iter().for_each(|part| choices.entry(0).or_default().add(part));
    }
    choices
        .into_values()
        .map(|it| if it.text.trim_ascii().is_empty() { it.arguments } else { it.text })
        .collect()
}

/// The words with which a reply of Chat Completions or Responses declines.
pub(crate) fn refusal(reply: &[u8]) -> String {
    let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
    let parts = elements(&reply["output"]).iter().flat_map(|item| elements(&item["content"]));
    parts.chain([&reply["choices"][0]["message"]]).map(|part| text_of(&part["refusal"])).collect()
}

/// Whether any string in `body` holds `text`.
pub(crate) fn holds(body: &Value, text: &str) -> bool {
    match body {
        Value::Object(fields) => fields.values().any(|value| holds(value, text)),
        Value::Array(values) => values.iter().any(|value| holds(value, text)),
        _ => text_of(body).contains(text),
    }
}

#[derive(Serialize)]
pub struct Turn {
    pub role: String,
    pub text: String,
}

/// A request as a conversation. A batch of plain prompts gives a turn for each.
pub fn asked(body: &Value) -> Vec<Turn> {
    let turn = |role: &str, text| Turn { role: role.into(), text };
    let mut turns = Vec::from(["system", "instructions"].map(|field| turn("system", content(&body[field]))));
    for given in ["messages", "input", "prompt"].map(|field| &body[field]) {
        let messages = if given.is_array() { elements(given) } else { std::slice::from_ref(given) };
        turns.extend(messages.iter().map(|message| match message["role"].as_str() {
            Some(role) => turn(role, content(&message["content"])),
            None if message.is_object() => turn("tool", content(&message["output"])),
            None => turn("user", content(message)),
        }));
    }
    turns.retain(|turn| !turn.text.is_empty());
    turns
}
