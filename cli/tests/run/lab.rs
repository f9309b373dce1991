//! A user with the starter task, and ways to look at what a run recorded.

// The sweep's tests use a share of this too.
#![allow(dead_code)]

use std::io::Read as _;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use scoreproof_ledger::tree::Tree;
use scoreproof_ledger::{BlobId, Evidence};
use scoreproof_rules::Run;
use serde_json::{Value, json};

use crate::support::{BINARY, Output, User};

/// Writes the starter task's required outputs.
pub const HAND_IN: &str = "echo 1 > submission/predictions.csv; echo done > submission/conclusions.md";

/// Earns the starter task's full score.
pub const SOLVE: &str = include_str!("../../../fixtures/tasks/starter/example-agent.sh");

pub struct Lab {
    pub user: User,
    pub environment: Vec<(&'static str, String)>,
}

impl Lab {
    pub fn new() -> Self {
        let user = User::new();
        user.run(&["task", "new", "task"]).exits(0);
        std::fs::create_dir(user.path("open")).unwrap();
        Self { user, environment: Vec::new() }
    }

    pub fn path(&self, path: &str) -> String {
        self.user.path(path).display().to_string()
    }

    pub fn add_to_task(&self, text: &str) {
        let before = std::fs::read_to_string(self.user.path("task/task.toml")).unwrap();
        self.user.write("task/task.toml", before + text);
    }

    /// Gives it the stand-in NVML, with a card for each line of `cards`: total and used MiB.
    pub fn with_gpus(mut self, cards: &str) -> Self {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/run/nvml.c");
        Output::of(Command::new("cc").args(["-shared", "-fPIC", source, "-o", &self.path("nvml.so")]), "")
            .exits(0);
        self.user.write("open/cards", cards);
        self.environment.extend([
            ("SCOREPROOF_NVML_LIBRARY", self.path("nvml.so")),
            ("SCOREPROOF_GPU_LEASES", self.path("")),
            ("STAND_IN_GPUS", self.path("open/cards")),
        ]);
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.user.command(arguments);
        command.envs(self.environment.clone());
        command
    }

    pub fn call(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments), "")
    }

    /// `script` is the agent. It can write the folder `$OPEN`, through which a test talks to it.
    pub fn agent(&self, options: &[&str], script: &str) -> Command {
        let open = format!("OPEN={}", self.path("open"));
        let start = ["--json", "run", "task", "--write", "open", "--env", &open];
        self.command(&[&start, options, &["--", "sh", "-c", script]].concat())
    }

    pub fn try_run(&self, options: &[&str], script: &str) -> Output {
        Output::of(&mut self.agent(options, script), "")
    }

    /// Runs `script`, hands in the outputs, and expects the run to be accepted.
    #[track_caller]
    pub fn run(&self, options: &[&str], script: &str) -> Record {
        self.record(&self.try_run(options, &format!("set -e\n{script}\n{HAND_IN}")).exits(0).json()["run"])
    }

    /// Returns once the agent has made `$OPEN/NAME`.
    pub fn start(&self, options: &[&str], script: &str, name: &str) -> Background {
        let started = Background::start(&mut self.agent(options, script));
        wait_until(name, || self.user.path("open").join(name).exists());
        started
    }

    #[track_caller]
    pub fn judge(&self, run: &str) -> Value {
        self.call(&["--json", "judge", run]).exits(0).json()
    }

    /// Runs `script` with a shell in which it is root, with mounts of its own. `$SP` is the binary.
    pub fn as_root(&self, script: &str) -> Output {
        let mut shell = Command::new("unshare");
        shell.args(["-rm", "sh", "-ec", script]).current_dir(self.user.path("")).env_clear();
        let own = self.command(&[]);
        Output::of(
            shell.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("SP", BINARY),
            "",
        )
    }

    pub fn record(&self, run: &Value) -> Record {
        let evidence = Evidence::open(&self.user.path(".scoreproof")).unwrap();
        Record {
            run: Run::load(&evidence, evidence.find_stream(run.as_str().unwrap()).unwrap()).unwrap(),
            evidence,
        }
    }

    /// Every run in the catalog, in order.
    pub fn runs(&self) -> Vec<Record> {
        let Ok(evidence) = Evidence::open(&self.user.path(".scoreproof")) else { return Vec::new() };
        let runs = evidence.streams().filter(|(_, stream)| stream.purpose.run().is_some());
        runs.map(|(_, stream)| Record {
            run: Run::load(&evidence, stream.id).unwrap(),
            evidence: evidence.clone(),
        })
        .collect()
    }

    #[track_caller]
    pub fn verify(&self) -> Value {
        self.user.write("trust.policy", self.call(&["key", "policy"]).exits(0).stdout);
        let verdict =
            self.call(&["--json", "verify", ".scoreproof", "--trust", "trust.policy"]).exits(0).json();
        assert_eq!(verdict["status"], "verified");
        verdict
    }
}

pub struct Record {
    pub evidence: Evidence,
    pub run: Run,
}

impl Record {
    /// The bodies of its entries of one kind.
    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.run
            .entries
            .iter()
            .filter(|entry| entry.event.kind() == kind)
            .map(|entry| json!(entry.event))
            .collect()
    }

    #[track_caller]
    pub fn one(&self, kind: &str) -> Value {
        let [body] =
            self.all(kind).try_into().unwrap_or_else(|all| panic!("expected one {kind}, found {all:?}"));
        body
    }

    pub fn text(&self, blob: &Value) -> String {
        let blob: BlobId = serde_json::from_value(blob.clone()).unwrap();
        String::from_utf8_lossy(&self.evidence.blob(blob).unwrap()).into()
    }

    pub fn lines(&self, blob: &Value) -> Vec<Value> {
        self.text(blob).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn output(&self, channel: &str) -> String {
        let pieces = self.all("agent.output");
        pieces
            .iter()
            .filter(|piece| piece["channel"] == channel)
            .map(|piece| self.text(&piece["text"]))
            .collect()
    }

    pub fn tree(&self, id: &Value) -> Tree {
        self.evidence.tree(serde_json::from_value(id.clone()).unwrap()).unwrap()
    }

    pub fn frozen(&self) -> Tree {
        self.tree(&self.one("submission.frozen")["tree"])
    }

    #[track_caller]
    pub fn file(&self, path: &str) -> String {
        self.text(&json!(self.frozen().0.get(path).and_then(|node| node.blob()).expect(path)))
    }
}

/// A process that ends with its test.
pub struct Background {
    child: Child,
    output: [std::fs::File; 2],
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let output = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = output.each_ref().map(|file| file.try_clone().unwrap());
        Self { child: command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap(), output }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn wait(mut self) -> Output {
        let exit = self.child.wait().unwrap().code().unwrap_or(-1);
        let [stdout, stderr] = self.output.each_mut().map(|file| {
            let mut text = String::new();
            std::io::Seek::rewind(file).and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        Output { exit, stdout, stderr }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
