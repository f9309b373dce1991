//! Chat Completions, which OpenAI, vLLM and llama.cpp all serve with the schema enforced.

use std::collections::BTreeMap;

use scoreproof_ledger::event::Usage;
use serde_json::Value;

use super::{Block, Conversation, Data, Reply, Tool, Turn, base64, elements, quote, text_of, total};
use crate::judge::ordered::{Json, number};
use crate::judge::{FailureKind, ToolCall};
use crate::object;

pub(super) fn encode(conversation: &Conversation) -> Json {
    let Conversation { model, settings, system, opening, turns, schema, tools, tools_open } = conversation;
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
    object! {
        "model": model,
        "max_completion_tokens": settings.max_output_tokens,
        "reasoning_effort": &settings.effort,
        "temperature": settings.temperature.map(number),
        "stream": true,
        "stream_options": object! { "include_usage": true },
        "response_format": object! {
            "type": "json_schema",
            "json_schema": object! { "name": "answer", "strict": true, "schema": schema },
        },
        "tools": (!tools.is_empty()).then(|| tools.iter().map(tool).collect::<Vec<_>>()),
        "tool_choice": (!tools.is_empty() && !tools_open).then_some("none"),
        "messages": messages,
    }
}

fn block(block: &Block) -> Json {
    match block {
        Block::Text(text) => object! { "type": "text", "text": text },
        Block::Pdf { name, bytes } => {
            let data = format!("data:application/pdf;base64,{}", base64(bytes));
            object! { "type": "file", "file": object! { "filename": name.rsplit('/').next(), "file_data": data } }
        }
    }
}

fn turn(turn: &Turn) -> Vec<Json> {
    let tool_call = |ToolCall { id, name, arguments }: &ToolCall| {
        object! { "id": id, "type": "function", "function": object! { "name": name, "arguments": arguments } }
    };
    match turn {
        Turn::Assistant(message) => vec![object! {
            "role": "assistant",
            "content": &message.text,
            "tool_calls": (!message.tool_calls.is_empty()).then(|| message.tool_calls.iter().map(tool_call).collect::<Vec<_>>()),
        }],
        Turn::ToolResults(results) => results
            .iter()
            .map(|(id, text)| object! { "role": "tool", "tool_call_id": id, "content": text })
            .collect(),
        Turn::User(text) => vec![object! { "role": "user", "content": text }],
    }
}

pub(super) fn read(events: &[Data], reply: &mut Reply) {
    let mut tool_calls = BTreeMap::<u64, ToolCall>::new();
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
            reply.provider_error(chunk);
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
            add_tool_calls(&delta["tool_calls"], &mut tool_calls);
            finish = choice["finish_reason"].as_str().or(finish);
        }
    }
    reply.message.tool_calls = tool_calls.into_values().collect();
    match finish.filter(|_| events.iter().any(|event| matches!(event, Data::Done))) {
        _ if !refusal.is_empty() => {
            reply.fail(FailureKind::Refusal, format!("the model refused: {}", quote(&refusal)))
        }
        Some("stop" | "tool_calls") => {}
        Some("content_filter") => reply.fail(FailureKind::Refusal, "a content filter stopped the reply"),
        Some(reason) => {
            reply.fail(FailureKind::CutOff, format!("the reply stopped early: {}", quote(reason)))
        }
        None => reply.fail(FailureKind::CutOff, "the stream ended before the reply did"),
    }
}

fn add_tool_calls(deltas: &Value, calls: &mut BTreeMap<u64, ToolCall>) {
    for (delta, position) in elements(deltas).iter().zip(0..) {
        let call = calls.entry(delta["index"].as_u64().unwrap_or(position)).or_default();
        // Some servers repeat the id and the name in every delta.
        for (field, value) in [(&mut call.id, &delta["id"]), (&mut call.name, &delta["function"]["name"])] {
            if field.is_empty() {
                *field = text_of(value).into();
            }
        }
        call.arguments += text_of(&delta["function"]["arguments"]);
    }
}
