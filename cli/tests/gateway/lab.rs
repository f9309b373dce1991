//! A gateway to call, served alone or by a run whose agent waits while the test acts for it.

use std::collections::BTreeMap;
use std::io::Read as _;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use scoreproof_ledger::event::GatewayEvent;
use scoreproof_ledger::{Entry, Evidence};
use scoreproof_rules::gateway::{Traffic, events};
use serde_json::Value;

use crate::support::web::Web;
use crate::support::{Output, User};

pub const KEY: &str = "dummy-real-key-0123456789";
pub const FORBIDDEN: &str = "Spatial Permutation Invariant Decoders";

/// Sends every service to `web`, so that nothing can leave this machine.
pub fn upstreams(web: &Web) -> Vec<String> {
    let services = ["anthropic", "openai", "arxiv", "openalex", "semantic-scholar"];
    let version = |service| if service == "openai" { "/v1" } else { "" };
    services.map(|service| format!("--upstream={service}={}{}", web.url, version(service))).into()
}

/// A user with the starter task, given a cutoff, a forbidden paper and these `[network]` lines.
pub fn with_task(network: &str) -> User {
    let user = User::new();
    user.json(&["task", "new", "task"]);
    let task = std::fs::read_to_string(user.path("task/task.toml")).unwrap();
    user.write(
        "task/task.toml",
        format!("literature_cutoff = \"2025-06-15\"\n{task}\n[network]\n{network}\n"),
    );
    let forbidden = format!("[[forbidden]]\ntitle = \"{FORBIDDEN}\"\nidentifiers = [\"arXiv:2501.01234\"]\n");
    user.write("task/evaluator/forbidden.toml", forbidden);
    user
}

pub fn run_command(user: &User, web: &Web, arguments: &[&str]) -> Command {
    let mut command = user.command(&["--json", "run", "task"]);
    command.args(upstreams(web)).args(arguments);
    command.envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "KIMI_MODEL_API_KEY"].map(|name| (name, KEY)));
    command
}

pub fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn waiting_script(user: &User) -> String {
    let shared = user.path("shared").display().to_string();
    format!(
        "env; env >{shared}/part; mv {shared}/part {shared}/env; until [ -e {shared}/done ]; do sleep 0.05; done; "
    )
}

pub struct Served {
    pub user: User,
    pub environment: BTreeMap<String, String>,
    child: Child,
    in_run: bool,
}

impl Served {
    pub fn alone(web: &Web, arguments: &[&str]) -> Self {
        let user = User::new();
        let mut command = user.command(&["--json", "gateway", "serve"]);
        command.args(upstreams(web)).args(arguments).env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let printed =
            serde_json::Deserializer::from_reader(child.stdout.as_mut().unwrap()).into_iter::<Value>().next();
        let environment = serde_json::from_value(printed.unwrap().unwrap()["environment"].take()).unwrap();
        Self { user, environment, child, in_run: false }
    }

    /// The agent runs `afterwards` once the test is done.
    pub fn in_run(user: User, web: &Web, arguments: &[&str], afterwards: &str) -> Self {
        let script = waiting_script(&user) + afterwards;
        Self::waiting(user, web, &[arguments, &["--", "sh", "-c", &script]].concat())
    }

    /// The agent is a preset with these `keys`.
    pub fn in_preset(user: User, web: &Web, keys: &str) -> Self {
        user.write(
            "mine.toml",
            format!("program = 'sh'\narguments = ['-c', '{}']\n{keys}", waiting_script(&user)),
        );
        Self::waiting(user, web, &["--agent", "mine.toml"])
    }

    fn waiting(user: User, web: &Web, arguments: &[&str]) -> Self {
        user.write("shared/.keep", "");
        let mut command =
            run_command(&user, web, &[&["--write", "shared", "--budget", "5m"], arguments].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let variables = wait_for(|| {
            assert!(
                child.try_wait().unwrap().is_none(),
                "{:?}",
                std::io::read_to_string(child.stderr.take().unwrap())
            );
            std::fs::read_to_string(user.path("shared/env")).ok()
        });
        let environment = variables.lines().filter_map(|line| line.split_once('='));
        let environment = environment.map(|(name, value)| (name.into(), value.into())).collect();
        Self { user, environment, child, in_run: true }
    }

    pub fn url(&self, variable: &str, path: &str) -> String {
        format!("{}{path}", self.environment[variable])
    }

    pub fn stop(&mut self) -> Output {
        match self.in_run {
            true => self.user.write("shared/done", ""),
            false => assert!(
                Command::new("sh")
                    .arg("-c")
                    .arg(format!("kill {}", self.child.id()))
                    .status()
                    .unwrap()
                    .success()
            ),
        }
        let stdout = std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap();
        let stderr = std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap();
        Output { exit: self.child.wait().unwrap().code().unwrap_or(-1), stdout, stderr }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// The ledger's first stream.
pub struct Recorded {
    pub evidence: Evidence,
    pub entries: Vec<Entry>,
}

impl Recorded {
    pub fn by(user: &User) -> Self {
        let evidence = Evidence::open(&user.path(".scoreproof")).unwrap();
        let entries = evidence.entries(evidence.streams().next().unwrap().1.id).unwrap();
        Self { evidence, entries }
    }

    pub fn traffic(&self) -> Traffic {
        Traffic::of_entries(&self.entries)
    }

    pub fn events(&self) -> impl Iterator<Item = &GatewayEvent> {
        events(&self.entries).map(|(_, event)| event)
    }
}

pub struct Reply {
    pub status: u16,
    pub text: String,
    /// The connection broke before the body's end.
    pub broken: bool,
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16, words: &str) -> Self {
        assert!(self.status == status && self.text.contains(words), "{} {}", self.status, self.text);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }
}

/// A GET, or with a body a POST, with the caller's own key.
pub fn open(url: &str, body: Option<String>) -> (u16, impl std::io::Read + use<>) {
    let client = scoreproof_runner::http::builder().no_proxy().build().unwrap();
    let request = match body {
        Some(body) => client.post(url).body(body),
        None => client.get(url),
    };
    let response = request.bearer_auth("the-callers-own-key").send().unwrap();
    (response.status().as_u16(), response)
}

fn call(url: &str, body: Option<String>) -> Reply {
    let ((status, mut response), mut bytes) = (open(url, body), Vec::new());
    let broken = response.read_to_end(&mut bytes).is_err();
    Reply { status, text: String::from_utf8(bytes).unwrap(), broken }
}

pub fn get(url: &str) -> Reply {
    call(url, None)
}

pub fn post(url: &str, body: impl ToString) -> Reply {
    call(url, Some(body.to_string()))
}
