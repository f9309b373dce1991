//! The gateway beside LiteLLM's proxy, and the commands on wrapped runs. The provider is a mock that answers at once.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::Result;
use crate::lab::{BUNDLE, Lab, heading, quoted, row, seconds, target};

const CONNECTIONS: usize = 32;
/// A dummy, as long as LiteLLM demands.
const KEY: &str = "sk-dummy-7c1e55d0a94b3f2861de07c5b9a2f413e8d60c7b5a19f42e3d8c06b7";
/// This program is also the wrapped evaluation, when it is started with this word.
pub const EVALUATE: &str = "--evaluate";

/// Its base address.
fn provider() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (url, runtime) = (
        format!("http://{}/v1", listener.local_addr()?),
        tokio::runtime::Builder::new_current_thread().enable_io().build()?,
    );
    listener.set_nonblocking(true)?;
    let answer = |body: String| async move {
        let (id, content) = (blake3::hash(body.as_bytes()), "Sound reasoning. ".repeat(20));
        let message =
            json!({ "role": "assistant", "content": format!("{content}Rating: {}", id.as_bytes()[0] % 10) });
        let reply = json!({ "id": id.to_string(), "object": "chat.completion", "created": 1, "model": "judge",
            "choices": [{ "index": 0, "finish_reason": "stop", "message": message }],
            "usage": { "prompt_tokens": 250, "completion_tokens": 60, "total_tokens": 310 } });
        ([("content-type", "application/json")], reply.to_string())
    };
    std::thread::spawn(move || {
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, axum::Router::new().fallback(answer))
                .await
        })
    });
    Ok(url)
}

/// Makes different calls of a kilobyte each, over connections that stay open. It returns how many a second.
pub fn evaluate(url: &str, calls: usize) -> Result<f64> {
    let (host, path) =
        url.trim_start_matches("http://").split_once('/').ok_or("a base address has a path")?;
    let connection = |first: usize| -> Result {
        let mut stream = BufReader::new(TcpStream::connect(host)?);
        for call in (first..calls).step_by(CONNECTIONS) {
            let prompt = format!(
                "Rate the answer to question {call} of the quiz.\n{}",
                "Some words of an answer. ".repeat(40)
            );
            let body =
                json!({ "model": "judge", "messages": [{ "role": "user", "content": prompt }] }).to_string();
            let headers = format!(
                "host: {host}\r\nauthorization: Bearer {KEY}\r\ncontent-type: application/json\r\ncontent-length: {}",
                body.len()
            );
            stream.get_mut().write_all(
                format!("POST /{path}/chat/completions HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes(),
            )?;
            let head = Vec::from_iter(
                stream.by_ref().lines().map_while(std::io::Result::ok).take_while(|line| !line.is_empty()),
            );
            head.first().filter(|status| status.contains(" 200 ")).ok_or(format!("{head:?}"))?;
            match head
                .iter()
                .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
            {
                Some(length) => stream.read_exact(&mut vec![0; length])?,
                None => stream
                    .by_ref()
                    .lines()
                    .map_while(std::io::Result::ok)
                    .skip_while(|line| line != "0")
                    .nth(1)
                    .map(drop)
                    .ok_or("cut off")?,
            }
        }
        Ok(())
    };
    let all = || {
        std::thread::scope(|scope| {
            Vec::from_iter((0..CONNECTIONS).map(|first| scope.spawn(move || connection(first))))
                .into_iter()
                .try_for_each(|thread| thread.join().expect("no panic"))
        })
    };
    Ok(calls as f64 / seconds(all)?)
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn litellm(lab: &Lab, upstream: &str) -> Result<f64> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let model = json!({ "model_name": "judge", "litellm_params": { "model": "openai/judge", "api_base": upstream, "api_key": "dummy" } });
    std::fs::write(lab.path("litellm.yaml"), json!({ "model_list": [model] }).to_string())?;
    let mut command = Command::new(format!("{}/litellm/bin/litellm", std::env::var("SCOREPROOF_TOOLS")?));
    command
        .args(["--host", "127.0.0.1", "--port", &port, "--config", "litellm.yaml"])
        .current_dir(lab.path(""))
        .env_clear();
    command.env("HOME", lab.path("home")).envs([
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ("LITELLM_LOG", "ERROR"),
        ("LITELLM_MASTER_KEY", KEY),
    ]);
    let (_server, url) = (
        Server(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?),
        format!("http://127.0.0.1:{port}/v1"),
    );
    let is_warm =
        |_: &u32| evaluate(&url, 200).map_err(|_| std::thread::sleep(Duration::from_secs(1))).is_ok();
    (0..120).find(is_warm).ok_or("LiteLLM did not start")?;
    evaluate(&url, 2000)
}

/// `wrap` of that many calls, with the rate that the evaluation saw.
fn wrap(lab: &Lab, upstream: &str, system: &str, calls: usize) -> Result<crate::lab::Cost> {
    let [own, binary] = [std::env::current_exe()?, lab.binary.clone()].map(|path| quoted(&path));
    let options = format!(r"--task quiz --system {system} --judge-model judge --rating 'Rating: (\d)'");
    lab.program(&format!(
        "env OPENAI_BASE_URL={upstream} {} wrap {options} -- {} {EVALUATE} {calls}",
        binary?, own?
    ))
}

pub fn gateway() -> Result {
    let (lab, upstream) = (Lab::new()?, provider()?);
    let (theirs, ours) = (litellm(&lab, &upstream)?, wrap(&lab, &upstream, "a", 30_000)?);
    let rate: f64 = ours.printed.trim().parse()?;
    let beside = format!("{:.0}× LiteLLM's {theirs:.0}/s, which records nothing", rate / theirs);
    row(
        "The gateway, 32 connections, every exchange durable",
        format!("{rate:.0} calls/s"),
        beside,
        target("20×", rate >= 20.0 * theirs),
    );

    heading(["Wrapped runs", "1,000 calls", "10,000 calls", "Growth"]);
    let commands = [
        "score a",
        "explain a",
        "compare a b",
        "runs",
        &format!("export --out {BUNDLE}"),
        &format!("verify {BUNDLE} --trust trust.policy"),
        "retract a --reason junk",
    ];
    let [usual, large] = [1000, 10_000].map(|calls| -> Result<Vec<_>> {
        let lab = Lab::new()?;
        wrap(&lab, &upstream, "b", calls)?;
        [wrap(&lab, &upstream, "a", calls)]
            .into_iter()
            .chain(commands.iter().map(|command| lab.run(command)))
            .collect()
    });
    for ((command, usual), large) in ["wrap"].iter().chain(&commands).zip(usual?).zip(large?) {
        row(
            format!("`{}`", command.split(' ').next().unwrap_or_default()),
            &usual,
            &large,
            format!("{:.1}×", large.seconds / usual.seconds),
        );
    }
    Ok(())
}
