//! A model server on loopback for fault tests. Its answers are synthetic, and judge nothing.
//!
//! It speaks Responses, Chat Completions or Messages, by the path of each request, and takes any request.
//! The stand-ins in `providers` are the strict ones.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub struct MockJudge {
    /// For `--base-url`.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    pub json: Value,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

/// What the model says, before it is put in a dialect.
#[derive(Clone, Default)]
pub struct Said {
    pub text: String,
    pub tools: Vec<(String, Value)>,
    /// In place of the model that was asked for.
    pub model: Option<String>,
    /// In place of a normal ending: `max_tokens` or `refusal`.
    pub stop: Option<&'static str>,
}

impl MockJudge {
    /// `respond` gets each request with its number, from 0. With `None`, the connection is dropped.
    pub fn start(mut respond: impl FnMut(&Request, usize) -> Option<Response> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let judge =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = judge.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = Request::read(&stream) else {
                    let _ = stream.write_all(
                        b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
                    );
                    continue;
                };
                let number = requests.lock().unwrap().len();
                requests.lock().unwrap().push(request.clone());
                let Some(Response { status, headers, body }) = respond(&request, number) else { continue };
                let headers: String =
                    headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status} Mock\r\n{headers}request-id: req_{number}\r\nconnection: close\r\n\r\n{body}"
                );
            }
        });
        judge
    }

    /// Answers every call validly, with these ratings.
    pub fn rating(rating: impl Fn(&str) -> u32 + Send + 'static) -> Self {
        Self::start(move |request, _| Some(request.reply(&request.answer(&rating))))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Response {
    pub fn error(status: u16, message: &str) -> Self {
        let body =
            json!({ "type": "error", "error": { "type": "api_error", "message": message } }).to_string();
        Self {
            status,
            headers: vec![("content-type", "application/json".into()), ("retry-after-ms", "1".into())],
            body,
        }
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first()?.strip_prefix("POST ")?.split(' ').next()?.to_owned();
        let pairs = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> =
            pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        Some(Self { path, headers, json: serde_json::from_slice(&body).ok()?, body })
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The Claude Code CLI asks for its answer through a tool.
    fn answer_tool(&self) -> Option<&Value> {
        self.json["tools"].as_array()?.iter().find(|tool| tool["name"] == "StructuredOutput")
    }

    /// The schema that the server is asked to enforce.
    pub fn enforced(&self) -> Option<&Value> {
        let places =
            ["/response_format/json_schema/schema", "/output_config/format/schema", "/text/format/schema"];
        let of_tool = self.answer_tool().map(|tool| &tool["input_schema"]);
        of_tool.or(places.into_iter().find_map(|place| self.json.pointer(place)))
    }

    /// What follows `heading` in the prompt.
    fn after(&self, heading: &str) -> Option<&str> {
        let turns = self.json.get("input").unwrap_or(&self.json["messages"]).as_array()?;
        let mut blocks = turns.iter().filter_map(|turn| turn["content"].as_array()).flatten();
        blocks.find_map(|block| Some(block["text"].as_str()?.split_once(heading)?.1))
    }

    /// The JSON on the line after `heading` in the prompt.
    pub fn prompted(&self, heading: &str) -> Option<Value> {
        serde_json::from_str(self.after(heading)?.lines().nth(1)?).ok()
    }

    /// The top of an item's scale, as a rubric gives it.
    pub fn top_rating(&self, item: &str) -> Value {
        let text = [":", "\n"].iter().find_map(|end| self.after(&format!("### {item}{end}"))).unwrap();
        text.split_once("Rating: 0 to ").unwrap().1.split([',', '\n']).next().unwrap().parse().unwrap()
    }

    pub fn schema(&self) -> Value {
        self.prompted("The answer's JSON Schema:").or(self.enforced().cloned()).unwrap()
    }

    /// The ids that the schema asks for in `items`, `claims` or `outcomes`. Under rules 1, they are keys.
    pub fn asked(&self, field: &str) -> Vec<String> {
        let part = &self.schema()["properties"][field];
        let ids = part.get("required").unwrap_or(&part["items"]["properties"]["id"]["enum"]);
        serde_json::from_value(ids.clone()).unwrap_or_default()
    }

    /// A valid answer, keyed by id so that a test can edit it. Completion items are the last of their call, in the order of their claims.
    pub fn answer(&self, rating: impl Fn(&str) -> u32) -> Value {
        let (items, claims) = (self.asked("items"), self.asked("claims"));
        let mut answer = json!({ "items": {}, "findings": [] });
        for item in &items {
            answer["items"][item] = json!({ "evidence": [], "references": [], "rationale": "Synthetic.", "rating": rating(item) });
        }
        for (claim, item) in claims.iter().zip(&items[items.len() - claims.len()..]) {
            let verdict = if rating(item) == 4 { "met" } else { "unmet" };
            answer["claims"][claim] = json!({ "names": [claim], "attempts": [], "verdict": verdict });
        }
        for claim in self.asked("outcomes") {
            answer["outcomes"][claim] = json!("supported");
        }
        answer
    }

    /// `answer` as the model's structured output.
    pub fn said(&self, answer: &Value) -> Said {
        let answer = listed(answer);
        match self.answer_tool() {
            Some(_) => Said { tools: vec![("StructuredOutput".into(), answer.clone())], ..Said::default() },
            None => Said { text: answer.to_string(), ..Said::default() },
        }
    }

    pub fn reply(&self, answer: &Value) -> Response {
        self.stream(&self.said(answer))
    }

    pub fn stream(&self, said: &Said) -> Response {
        let model = said.model.as_deref().map_or_else(|| self.json["model"].clone(), Value::from);
        let turn = self.json.get("input").unwrap_or(&self.json["messages"]).as_array().map_or(0, Vec::len);
        let body = if self.path.contains("/messages") {
            messages(said, &model, turn)
        } else if self.path.ends_with("/responses") {
            responses(said, &model, turn)
        } else {
            chat(said, &model, turn)
        };
        Response { status: 200, headers: vec![("content-type", "text/event-stream".into())], body }
    }
}

/// A keyed answer in the lists that the schema asks for.
pub fn listed(answer: &Value) -> Value {
    let row = |row: &Value| -> Value {
        row.as_object()
            .unwrap()
            .iter()
            .map(|(column, value)| json!({ "column": column, "value": value }))
            .collect()
    };
    let mut answer = answer.clone();
    for part in ["items", "claims", "outcomes", "worksheets"] {
        let element = |(id, value): (&String, &Value)| {
            let mut element = match (part, value) {
                ("outcomes", _) => json!({ "outcome": value }),
                ("worksheets", Value::Array(rows)) => {
                    json!({ "rows": rows.iter().map(row).collect::<Value>() })
                }
                ("worksheets", _) => json!({ "rows": [row(value)] }),
                _ => value.clone(),
            };
            element.as_object_mut().map(|fields| fields.insert("id".into(), json!(id)));
            element
        };
        if let Some(keyed) = answer.get(part).and_then(Value::as_object) {
            answer[part] = keyed.iter().map(element).collect();
        }
    }
    answer
}

fn responses(said: &Said, model: &Value, turn: usize) -> String {
    let part = match said.stop {
        Some("refusal") => json!({ "type": "refusal", "refusal": said.text }),
        _ => json!({ "type": "output_text", "text": said.text, "annotations": [] }),
    };
    let message =
        (!said.text.is_empty()).then(|| json!({ "type": "message", "role": "assistant", "content": [part] }));
    let calls = said.tools.iter().enumerate().map(|(index, (name, arguments))| {
        json!({ "type": "function_call", "call_id": format!("call_{turn}_{index}"), "name": name, "arguments": arguments.to_string() })
    });
    let mut events = vec![json!({ "type": "response.created", "response": { "model": model } })];
    events.extend(
        halves(&said.text).map(|half| json!({ "type": "response.output_text.delta", "delta": half })),
    );
    events.extend(
        message
            .into_iter()
            .chain(calls)
            .map(|item| json!({ "type": "response.output_item.done", "item": item })),
    );
    let usage = json!({ "input_tokens": 100, "output_tokens": 20 });
    let cut = (said.stop == Some("max_tokens")).then(|| json!({ "reason": "max_output_tokens" }));
    let ending = if cut.is_some() { "response.incomplete" } else { "response.completed" };
    events.push(
        json!({ "type": ending, "response": { "model": model, "usage": usage, "incomplete_details": cut } }),
    );
    named_events(&events)
}

fn named_events(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chat(said: &Said, model: &Value, turn: usize) -> String {
    let field = if said.stop == Some("refusal") { "refusal" } else { "content" };
    let mut deltas = halves(&said.text).map(|text| json!({ field: text })).to_vec();
    for (index, (name, arguments)) in said.tools.iter().enumerate() {
        let arguments = arguments.to_string();
        let [start, rest] = halves(&arguments);
        let id = format!("call_{turn}_{index}");
        deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": start } }] }));
        deltas.push(json!({ "tool_calls": [{ "index": index, "function": { "arguments": rest } }] }));
    }
    let finish = match said.stop {
        Some("max_tokens") => "length",
        _ if said.tools.is_empty() => "stop",
        _ => "tool_calls",
    };
    let choices =
        deltas.into_iter().map(|delta| json!({ "index": 0, "delta": delta, "finish_reason": null }));
    let choices = choices.chain([json!({ "index": 0, "delta": {}, "finish_reason": finish })]);
    let usage =
        json!({ "model": model, "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 20 } });
    let chunks = choices.map(|choice| json!({ "model": model, "choices": [choice] })).chain([usage]);
    chunks.map(|chunk| format!("data: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n"
}

fn messages(said: &Said, model: &Value, turn: usize) -> String {
    static MESSAGES: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let id = format!("msg_{}", MESSAGES.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    let usage = json!({ "input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1 });
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    let text = (!said.text.is_empty())
        .then(|| (json!({ "type": "text", "text": "" }), "text_delta", "text", said.text.clone()));
    let tools = said.tools.iter().enumerate().map(|(index, (name, input))| {
        let start =
            json!({ "type": "tool_use", "id": format!("toolu_{turn}_{index}"), "name": name, "input": {} });
        (start, "input_json_delta", "partial_json", input.to_string())
    });
    for (index, (start, kind, field, text)) in text.into_iter().chain(tools).enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(halves(&text).map(|half| json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, field: half } })));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let stop = said.stop.unwrap_or(if said.tools.is_empty() { "end_turn" } else { "tool_use" });
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 20 } }));
    events.push(json!({ "type": "message_stop" }));
    named_events(&events)
}
