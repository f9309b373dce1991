//! Chat Completions, which OpenAI, Gemini, OpenRouter, vLLM, Ollama and llama.cpp all serve.

use std::collections::BTreeMap;

use scoreproof_ledger::event::Usage;
use serde_json::{Map, Value};

use super::{
    Block, Conversation, Data, FailureKind, Reply, Tool, ToolCall, Turn, Wire, data_url, echoed, elements,
    quote, text_of, total,
};
use crate::judge::ordered::{Json, from_fields, json, number};
use crate::{Rules, object};

/// What servers add to a message, and refuse the next turn without.
const REASONING_FIELDS: [&str; 3] = ["extra_content", "reasoning_content", "reasoning_details"];

pub(super) fn encode(wire: Wire, conversation: &Conversation) -> Json {
    let Conversation { effort, temperature, system, opening, turns, schema, tools, tools_open, .. } =
        conversation;
    let mut messages = vec![
        object! { "role": "system", "content": system },
        object! { "role": "user", "content": opening.iter().map(block).collect::<Vec<_>>() },
    ];
    messages.extend(turns.iter().flat_map(turn));
    let tool = |Tool { name, description, parameters }: &Tool| {
        let function =
            object! { "name": name, "description": description, "parameters": parameters, "strict": true };
        object! { "type": "function", "function": function }
    };
    let offered = !tools.is_empty() && (*tools_open || !wire.parts_tools_from_schema());
    let format = schema.as_ref().filter(|_| !offered || !wire.parts_tools_from_schema()).map(|schema| {
        let schema = object! { "name": "answer", "strict": true, "schema": schema };
        object! { "type": "json_schema", "json_schema": schema }
    });
    object! {
        "model": &wire.delivery.model,
        "max_completion_tokens": wire.delivery.max_output_tokens,
        "reasoning_effort": effort,
        "temperature": temperature.map(number),
        "stream": true,
        "stream_options": object! { "include_usage": true },
        "response_format": format,
        "tools": offered.then(|| tools.iter().map(tool).collect::<Vec<_>>()),
        "tool_choice": (offered && !tools_open).then_some("none"),
        "messages": messages,
    }
}

fn block(block: &Block) -> Json {
    match block {
        Block::Text(text) => object! { "type": "text", "text": text },
        Block::Pdf { name, bytes } => {
            let file = object! { "filename": name.rsplit('/').next(), "file_data": data_url(bytes) };
            object! { "type": "file", "file": file }
        }
    }
}

fn turn(turn: &Turn) -> Vec<Json> {
    match turn {
        Turn::Assistant(message) => message.native.clone(),
        Turn::ToolResults(results) => results
            .iter()
            .map(|(id, text)| object! { "role": "tool", "tool_call_id": id, "content": text })
            .collect(),
        Turn::User(text) => vec![object! { "role": "user", "content": text }],
    }
}

/// A tool call as its deltas arrive, with the fields that the server added to it.
type Streamed = (ToolCall, Map<String, Value>);

pub(super) fn read(rules: Rules, events: &[Data], reply: &mut Reply) {
    let (mut calls, mut reasoning) = (BTreeMap::new(), Map::new());
    let (mut finish, mut refusal) = (None, String::new());
    for event in events {
        let chunk = match event {
            Data::Json(chunk) => chunk,
            Data::Done => break,
            Data::Unreadable => {
                reply.fail(FailureKind::CutOff, "the stream has a broken event");
                break;
            }
        };
        if !chunk["error"].is_null() {
            reply.provider_error("reported an error", chunk);
        }
        reply.saw_model(&chunk["model"]);
        if let Some(input_tokens) = total(&chunk["usage"], &["prompt_tokens"]) {
            let output_tokens = total(&chunk["usage"], &["completion_tokens"]).unwrap_or(0);
            reply.usage = Some(Usage { input_tokens, output_tokens });
        }
        for (position, choice) in elements(&chunk["choices"]).iter().enumerate() {
            if position > 0 || choice["index"].as_u64().is_some_and(|index| index > 0) {
                reply.fail(FailureKind::Resampled, "the reply holds more than one sample");
                continue;
            }
            let delta = choice.get("delta").unwrap_or(&choice["message"]);
            reply.message.text += text_of(&delta["content"]);
            refusal += text_of(&delta["refusal"]);
            add_tool_calls(rules, &delta["tool_calls"], &mut calls);
            for field in
                REASONING_FIELDS.into_iter().filter(|field| rules > Rules::V1 && !delta[field].is_null())
            {
                join(reasoning.entry(field).or_insert(Value::Null), &delta[field]);
            }
            finish = choice["finish_reason"].as_str().or(finish);
        }
    }
    finish_message(calls.into_values().collect(), reasoning, reply);
    match finish.filter(|_| events.iter().any(|event| matches!(event, Data::Done))) {
        _ if !refusal.is_empty() => {
            reply.fail(FailureKind::Refusal, format!("the model refused: {}", quote(&refusal)))
        }
        Some("stop" | "tool_calls") => {}
        Some("content_filter") => reply.fail(FailureKind::Refusal, "a content filter stopped the reply"),
        Some(reason) => reply.stopped_early(reason, reason == "length"),
        None => reply.fail(FailureKind::CutOff, "the stream ended before the reply did"),
    }
}

/// `calls` are keyed by their `index`, and then by their order under it.
fn add_tool_calls(rules: Rules, deltas: &Value, calls: &mut BTreeMap<(u64, u64), Streamed>) {
    for (delta, position) in elements(deltas).iter().zip(0..) {
        let (id, name) = (text_of(&delta["id"]), text_of(&delta["function"]["name"]));
        let index = delta["index"].as_u64();
        let key = match rules {
            Rules::V1 => (index.unwrap_or(position), 0),
            // Gemini sends no index, or the same for all. Then a new id, or else a new name, starts a call.
            Rules::V2 => {
                match calls.range((index.unwrap_or(0), 0)..=(index.unwrap_or(0), u64::MAX)).next_back() {
                    Some((&(group, order), (last, _))) => {
                        let is_new =
                            if id.is_empty() { index.is_none() && !name.is_empty() } else { id != last.id };
                        (group, order + u64::from(is_new))
                    }
                    None => (index.unwrap_or(0), 0),
                }
            }
        };
        let (call, added) = calls.entry(key).or_default();
        // Some servers repeat the id and the name in every delta.
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = value.into();
            }
        }
        call.arguments += text_of(&delta["function"]["arguments"]);
        let is_added = |(field, value): &(&String, &Value)| {
            rules > Rules::V1
                && !value.is_null()
                && !["index", "id", "type", "function"].contains(&field.as_str())
        };
        added.extend(
            delta.as_object().into_iter().flatten().filter(is_added).map(|(k, v)| (k.clone(), v.clone())),
        );
    }
}

/// Text goes on, and so does a list. Its elements are fragments where they share a `type` and an `index`.
fn join(whole: &mut Value, more: &Value) {
    match (whole, more) {
        (Value::String(whole), Value::String(more)) => *whole += more,
        (Value::Array(whole), Value::Array(more)) => {
            for part in more {
                let continues = |last: &&mut Value| {
                    last["type"] == "reasoning.text"
                        && ["type", "index"].iter().all(|key| last[key] == part[key])
                };
                match whole.last_mut().filter(continues).zip(part.as_object()) {
                    Some((last, fields)) => {
                        for (field, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                            if field == "text" {
                                join(&mut last[field], value)
                            } else {
                                last[field] = value.clone()
                            }
                        }
                    }
                    None => whole.push(part.clone()),
                }
            }
        }
        (whole, more) => *whole = more.clone(),
    }
}

fn finish_message(calls: Vec<Streamed>, reasoning: Map<String, Value>, reply: &mut Reply) {
    let with = |own: Vec<(&str, Json)>, added: Map<String, Value>| {
        let added: BTreeMap<_, _> = added.into_iter().map(|(field, value)| (field, echoed(value))).collect();
        from_fields(own.into_iter().map(|(field, value)| (field.to_owned(), value)).chain(added))
    };
    let (message, mut native_calls) = (&mut reply.message, Vec::new());
    for (call, added) in calls {
        let function = object! { "name": &call.name, "arguments": &call.arguments };
        native_calls.push(with(
            vec![("id", json(&call.id)), ("type", json("function")), ("function", function)],
            added,
        ));
        message.tool_calls.push(call);
    }
    let calls = json((!native_calls.is_empty()).then_some(native_calls));
    let own = vec![("role", json("assistant")), ("content", json(&message.text)), ("tool_calls", calls)];
    message.native = vec![with(own, reasoning)];
}
