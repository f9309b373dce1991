//! A scripted provider, and a wrapped command whose calls the test makes itself.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::web::{Answer, Asked, Web};
use crate::support::{Output, User};

pub const KEY: &str = "dummy-key-5be1c07a9d";
pub const RULE: [&str; 4] = ["--judge-model", "judge-1", "--rating", r"Rating: (\d)"];

pub struct Lab {
    pub user: User,
    pub provider: Web,
}

/// What the scripted models say. `model-a` can add, `model-b` errs on odd sums, and a judge compares.
fn say(model: &str, prompt: &str) -> String {
    let numbers = |pattern: &str| {
        let found = regex::Regex::new(pattern).unwrap().captures_iter(prompt).last()?;
        Some(found.iter().skip(1).map(|digits| digits.unwrap().as_str().parse::<u32>().unwrap()).sum::<u32>())
    };
    match (prompt.split_once("say: "), numbers(r"(\d+) \+ (\d+)")) {
        (Some((_, words)), _) => words.into(),
        (_, sum) if model.contains("judge") && numbers(r"It is (\d+)") == sum => {
            "Right. Rating: 5\nGRADE: C".into()
        }
        _ if model.contains("judge") => "Wrong. Rating: 1\nGRADE: I".into(),
        (_, sum) => {
            format!("It is {}", sum.map_or(0, |sum| sum + u32::from(model.ends_with('b')) * (sum % 2)))
        }
    }
}

fn answer(asked: &Asked, answer: Answer) {
    if ![asked.header("authorization"), asked.header("x-api-key")]
        .iter()
        .flatten()
        .any(|key| key.ends_with(KEY))
    {
        return answer.whole(401, "application/json", r#"{"error":{"message":"no key"}}"#);
    }
    let body = asked.json();
    let last = &body["messages"].as_array().or(body["input"].as_array()).unwrap().last().unwrap()["content"];
    let (model, prompt) =
        (body["model"].as_str().unwrap(), last.as_str().or(last[0]["text"].as_str()).unwrap());
    let (text, id) = (say(model, prompt), format!("id-{:?}", std::thread::current().id()));
    let usage = json!({ "input_tokens": 20, "output_tokens": 5, "total_tokens": 25,
        "input_tokens_details": { "cached_tokens": 0 }, "output_tokens_details": { "reasoning_tokens": 0 } });
    match asked.path() {
        _ if text == "overloaded" => answer.whole(529, "application/json", r#"{"error":{"message":"overloaded"}}"#),
        "/v1/chat/completions" if body["stream"] == true => {
            let chunk = |piece| format!("data: {}\n\n", json!({ "id": id, "model": model, "choices": [{ "index": 0, "delta": { "content": piece } }] }));
            let (first, second) = text.split_at(text.len() / 2);
            answer.stream("text/event-stream").chunk(chunk(first)).chunk(chunk(second)).chunk("data: [DONE]\n\n").end();
        }
        "/v1/chat/completions" => answer.json(json!({ "id": id, "object": "chat.completion", "created": 1, "model": model,
            "choices": [{ "index": 0, "finish_reason": "stop", "message": { "role": "assistant", "content": text } }],
            "usage": { "prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25 } })),
        "/v1/responses" => answer.json(json!({ "id": id, "object": "response", "created_at": 1, "model": model, "status": "completed",
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "usage": usage,
            "output": [{ "type": "message", "id": "m", "role": "assistant", "status": "completed",
                "content": [{ "type": "output_text", "text": text, "annotations": [] }] }] })),
        "/v1/messages" => answer.json(json!({ "id": id, "type": "message", "role": "assistant", "model": model, "stop_reason": "end_turn",
            "content": [{ "type": "text", "text": text }], "usage": { "input_tokens": 20, "output_tokens": 5 } })),
        _ => answer.whole(404, "text/plain", "no such path"),
    }
}

/// Asks `model` through the base address `url`, and returns what it said.
pub fn ask(url: &str, model: &str, prompt: &str) -> String {
    let (host, path) = url.trim().strip_prefix("http://").unwrap().split_once('/').unwrap();
    let body = json!({ "model": model, "messages": [{ "role": "user", "content": prompt }] }).to_string();
    let (mut stream, mut reply) = (TcpStream::connect(host).unwrap(), String::new());
    let headers = format!(
        "host: {host}\r\nuser-agent: scoreproof/test\r\nauthorization: Bearer {KEY}\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    write!(stream, "POST /{path}/chat/completions HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    let reply: Value = reply.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
    reply["choices"][0]["message"]["content"].as_str().unwrap_or_default().into()
}

/// Six sums, of which three are odd. Each answer goes to the judge.
pub fn quiz(url: &str, model: &str) {
    for number in 1..=6 {
        let question = format!("What is {} + 100?", 11 * number);
        ask(
            url,
            "judge-1",
            &format!("Rate this answer from 1 to 5.\n{question}\n{}", ask(url, model, &question)),
        );
    }
}

impl Lab {
    pub fn new() -> Self {
        Self { user: User::new(), provider: Web::start(answer) }
    }

    pub fn url(&self) -> String {
        format!("{}/v1", self.provider.url)
    }

    /// `wrap` of `system` on the task `quiz`, with the provider's addresses and key set.
    pub fn command(&self, system: &str, options: &[&str], command: &[&str]) -> std::process::Command {
        let mut wrap = self.user.command(
            &[&["--json", "wrap", "--task", "quiz", "--system", system], options, &["--"], command].concat(),
        );
        wrap.env("OPENAI_BASE_URL", self.url()).env("ANTHROPIC_BASE_URL", &self.provider.url);
        wrap.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
        wrap
    }

    pub fn wrap(&self, system: &str, options: &[&str], calls: impl FnOnce(&str)) -> Output {
        self.wrap_through(&self.url(), system, options, calls)
    }

    /// The command waits while `calls` uses its base address.
    pub fn wrap_through(
        &self,
        upstream: &str,
        system: &str,
        options: &[&str],
        calls: impl FnOnce(&str),
    ) -> Output {
        let script = "echo $OPENAI_BASE_URL > part; mv part url; n=0; while [ -e url ] && [ $((n += 1)) -lt 6000 ]; do sleep 0.01; done";
        let mut command = self.command(system, options, &["sh", "-c", script]);
        command.env("OPENAI_BASE_URL", upstream);
        std::thread::scope(|scope| {
            let wrapped = scope.spawn(move || Output::of(&mut command, ""));
            while !wrapped.is_finished() && !self.user.path("url").exists() {
                std::thread::sleep(Duration::from_millis(5));
            }
            if let Ok(url) = std::fs::read_to_string(self.user.path("url")) {
                calls(&url);
                std::fs::remove_file(self.user.path("url")).unwrap();
            }
            wrapped.join().unwrap()
        })
    }

    /// Exports with `options`, and verifies with `more`.
    pub fn verify(&self, options: &[&str], more: &[&str]) -> Output {
        self.user.run(&[&["export", "--out", "evidence.zip"], options].concat()).exits(0);
        self.user.write("trust.policy", self.user.run(&["key", "policy"]).exits(0).stdout);
        self.user.run(&[&["verify", "evidence.zip", "--trust", "trust.policy"], more].concat())
    }
}

pub fn id(wrapped: &Output) -> String {
    wrapped.json()["run"].as_str().unwrap().into()
}
