//! A user with a synthetic task frozen in their ledger.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::task::{Mode, Task, TaskPackage};
use scoreproof_ledger::tlog::policy_text;
use scoreproof_ledger::{Ledger, StreamId, TaskId};
use serde_json::Value;

use crate::support::mock_judge::MockJudge;
use crate::support::{Output, User};

pub const KEY: &str = "dummy-key-7c1e55d0";
pub const CHAT: &str = "openai:judge-1";
pub const RESPONSES: &str = "openai:gpt-5.5";
pub const MESSAGES: &str = "anthropic:judge-1";
pub const HTTP_JUDGES: [&str; 3] = [CHAT, RESPONSES, MESSAGES];

pub struct Lab {
    pub user: User,
    pub ledger: Ledger,
    pub task: Task,
    pub task_id: TaskId,
}

impl Lab {
    pub fn new(judge: &str) -> Self {
        Self::with(synthetic::task(judge.parse().unwrap()))
    }

    pub fn with(package: TaskPackage) -> Self {
        let user = User::new();
        let ledger = user.ledger();
        Self { task_id: ledger.freeze_task(&package).unwrap(), user, ledger, task: package.task }
    }

    /// An end-to-end run, for which the checks judge gives every item `rating`.
    pub fn whole(&self, rating: u32) -> synthetic::Run {
        synthetic::Run::new(self.task_id, "system").earning(&self.task, |_| rating)
    }

    pub fn stage(&self, stage: &str, rating: u32) -> synthetic::Run {
        let mut run = synthetic::Run::new(self.task_id, "system");
        (run.purpose.mode, run.purpose.stage) = (Mode::Stagewise, Some(stage.into()));
        run.earning(&self.task, |_| rating)
    }

    pub fn write(&self, run: &synthetic::Run) -> StreamId {
        run.write(&self.ledger, &self.task).unwrap()
    }

    pub fn judge(&self, run: StreamId, server: &MockJudge, extra: &[&str]) -> Output {
        let run = run.to_string();
        let mut command =
            self.user.command(&[&["judge", &run, "--json", "--base-url", &server.url], extra].concat());
        Output::of(command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY), "")
    }

    /// Writes a run and has the checks judge rate it.
    pub fn checked(&self, run: &synthetic::Run) -> Value {
        self.user.json(&["judge", &self.write(run).to_string(), "--judge", "checks"])
    }

    /// `verify`, trusting this lab's key.
    pub fn verify(&self, paths: &[&str]) -> Output {
        self.user.write("trust.policy", policy_text(self.ledger.reader().unwrap().catalog()));
        self.user.run(&[&["verify", "--json", "--trust", "trust.policy"], paths].concat())
    }

    #[track_caller]
    pub fn keeps_protocol(&self) -> Vec<&'static str> {
        let (problems, caveats) =
            scoreproof_verify::preview_protocol(&self.ledger.evidence().unwrap(), |_| true);
        assert_eq!(problems, []);
        caveats.iter().map(|caveat| caveat.code).collect()
    }
}

/// One field of each element of a JSON list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|element| element[field].as_str().unwrap()).collect()
}

pub fn item<'a>(card: &'a Value, id: &str) -> &'a Value {
    card["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap()
}

/// The items that a gate has zeroed.
pub fn zeroed(card: &Value) -> Vec<&str> {
    let items = card["items"].as_array().unwrap().iter();
    items.filter(|item| item["zeroed_by"][0].is_u64()).map(|item| item["id"].as_str().unwrap()).collect()
}
