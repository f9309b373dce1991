//! OpenAI's Responses API, streamed. Nothing is stored there, so each turn sends the reasoning back.

use scoreproof_ledger::event::Usage;
use serde_json::Value;

use super::{
    Block, Conversation, Data, FailureKind, Reply, Tool, ToolCall, Turn, Wire, data_url, echoed, elements,
    names, quote, text_of, total,
};
use crate::judge::ordered::{Json, number};
use crate::object;

const ENDINGS: [&str; 3] = ["response.completed", "response.incomplete", "response.failed"];
/// The API refuses a lower cap.
const LEAST_OUTPUT_TOKENS: u32 = 16;

pub(super) fn encode(Wire { pinned, delivery, .. }: Wire, conversation: &Conversation) -> Json {
    let Conversation { effort, temperature, system, opening, turns, schema, tools, tools_open, .. } =
        conversation;
    let mut input =
        vec![object! { "role": "user", "content": opening.iter().map(block).collect::<Vec<_>>() }];
    input.extend(turns.iter().flat_map(turn));
    let tool = |Tool { name, description, parameters }: &Tool| {
        object! { "type": "function", "name": name, "description": description, "parameters": parameters, "strict": true }
    };
    let format =
        |schema| object! { "type": "json_schema", "name": "answer", "strict": true, "schema": schema };
    object! {
        "model": &delivery.model,
        "max_output_tokens": delivery.max_output_tokens.map(|cap| cap.max(LEAST_OUTPUT_TOKENS)),
        "reasoning": effort.as_ref().map(|effort| object! { "effort": effort }),
        "temperature": temperature.map(number),
        "stream": true,
        "store": false,
        "include": names::may_reason(pinned).then_some(["reasoning.encrypted_content"]),
        "text": schema.as_ref().map(|schema| object! { "format": format(schema) }),
        "tools": (!tools.is_empty()).then(|| tools.iter().map(tool).collect::<Vec<_>>()),
        "tool_choice": (!tools.is_empty() && !tools_open).then_some("none"),
        "instructions": system,
        "input": input,
    }
}

fn block(block: &Block) -> Json {
    match block {
        Block::Text(text) => object! { "type": "input_text", "text": text },
        Block::Pdf { name, bytes } => {
            object! { "type": "input_file", "filename": name.rsplit('/').next(), "file_data": data_url(bytes) }
        }
    }
}

fn turn(turn: &Turn) -> Vec<Json> {
    match turn {
        Turn::Assistant(message) => message.native.clone(),
        Turn::ToolResults(results) => results
            .iter()
            .map(|(id, text)| object! { "type": "function_call_output", "call_id": id, "output": text })
            .collect(),
        Turn::User(text) => vec![object! { "role": "user", "content": text }],
    }
}

pub(super) fn read(events: &[Data], reply: &mut Reply) {
    let (mut items, mut partial, mut endings) = (Vec::new(), String::new(), Vec::new());
    for event in events {
        let Data::Json(event) = event else {
            if matches!(event, Data::Unreadable) {
                reply.fail(FailureKind::CutOff, "the stream has a broken event");
            }
            break;
        };
        // A server that ignores `stream` sends the response itself.
        let is_whole = event["object"] == "response";
        let response = if is_whole { event } else { &event["response"] };
        reply.saw_model(&response["model"]);
        match text_of(&event["type"]) {
            "error" => reply.provider_error("reported an error", event),
            "response.output_text.delta" => partial += text_of(&event["delta"]),
            "response.output_item.done" => items.push(&event["item"]),
            kind if is_whole || ENDINGS.contains(&kind) => endings.push((kind, response)),
            _ => {}
        }
    }
    if endings.len() > 1 {
        reply.fail(FailureKind::Resampled, "the stream holds more than one response");
    }
    let (kind, response) = endings.pop().unwrap_or(("", &Value::Null));
    if items.is_empty() {
        items.extend(elements(&response["output"]));
    }
    items.into_iter().for_each(|item| add_item(item, reply));
    reply.usage = total(&response["usage"], &["input_tokens"]).map(|input_tokens| Usage {
        input_tokens,
        output_tokens: total(&response["usage"], &["output_tokens"]).unwrap_or(0),
    });
    match kind.strip_prefix("response.").or(response["status"].as_str()) {
        Some("completed") => {}
        Some("failed") => reply.provider_error("reported an error", response),
        Some(_) => match response["incomplete_details"]["reason"].as_str().unwrap_or("no reason given") {
            "content_filter" => reply.fail(FailureKind::Refusal, "a content filter stopped the reply"),
            reason => reply.stopped_early(reason, reason == "max_output_tokens"),
        },
        None => reply.fail(FailureKind::CutOff, "the stream ended before the reply did"),
    }
    if reply.fault.is_some() && reply.message.text.is_empty() {
        reply.message.text = partial;
    }
}

fn add_item(item: &Value, reply: &mut Reply) {
    match text_of(&item["type"]) {
        // Commentary is what a model says on the way to its answer.
        "message" if item["phase"] != "commentary" => {
            for part in elements(&item["content"]) {
                reply.message.text += text_of(&part["text"]);
                if let Some(refusal) = part["refusal"].as_str() {
                    reply.fail(FailureKind::Refusal, format!("the model refused: {}", quote(refusal)));
                }
            }
        }
        "function_call" => {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|field| text_of(&item[field]).into());
            reply.message.tool_calls.push(ToolCall { id, name, arguments });
        }
        _ => {}
    }
    reply.message.native.push(echoed(item.clone()));
}
