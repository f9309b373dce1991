//! A user with a synthetic task.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::task::{JudgeSpec, Task, TaskPackage};
use scoreproof_ledger::{Ledger, StreamId, TaskId};
use scoreproof_runner::judge;
use serde_json::Value;

pub use crate::script::*;
use crate::support::User;

/// Markup, a terminal escape, LaTeX and a formula, none of which may come alive.
pub const HOSTILE: &str = "=1+1 </script><img src=x onerror=alert(1)> \u{1b}[2J\u{202e} \\input{x} | $&";

pub struct Lab {
    pub user: User,
    pub ledger: Ledger,
    pub task: Task,
    pub task_id: TaskId,
}

impl Lab {
    pub fn new() -> Self {
        Self::with(synthetic::task(JudgeSpec::Checks))
    }

    pub fn with(package: TaskPackage) -> Self {
        let user = User::new();
        let ledger = user.ledger();
        Self { task_id: ledger.freeze_task(&package).unwrap(), user, ledger, task: package.task }
    }

    /// An end-to-end run, for which the checks judge gives these ratings.
    pub fn script(&self, system: &str, rating: impl Fn(&str) -> u32) -> Script {
        Script::new(synthetic::Run::new(self.task_id, system).earning(&self.task, rating))
    }

    pub fn write(&self, script: Script) -> StreamId {
        script.write(&self.ledger, &self.task)
    }

    /// Writes the run, has the task's judge rate it, and returns its short id.
    pub fn judged(&self, script: Script) -> String {
        let run = self.write(script);
        judge::evaluate(&self.ledger, run, &judge::Options::default()).unwrap();
        run.short()
    }

    /// Every table of that kind that `leaderboard` gives.
    pub fn tables(&self, name: &str, more: &[&str]) -> Vec<Grid> {
        Grid::all(&self.user.json(&[&["leaderboard", "--table", name], more].concat()))
    }
}

/// A table's text, by column title.
#[derive(Debug)]
pub struct Grid {
    pub id: String,
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub notes: String,
}

impl Grid {
    pub fn all(json: &Value) -> Vec<Self> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let each =
            |list: &Value, field: &str| list.as_array().unwrap().iter().map(|it| text(&it[field])).collect();
        let grid = |table: &Value| Self {
            id: text(&table["id"]),
            title: text(&table["title"]),
            columns: each(&table["columns"], "title"),
            rows: table["rows"].as_array().unwrap().iter().map(|row| each(&row["cells"], "text")).collect(),
            notes: table["notes"].to_string(),
        };
        json["tables"].as_array().unwrap().iter().map(grid).collect()
    }

    #[track_caller]
    pub fn column(&self, title: &str) -> Vec<&str> {
        let place = self
            .columns
            .iter()
            .position(|column| column == title)
            .unwrap_or_else(|| panic!("no {title} in {self:?}"));
        self.rows.iter().map(|row| &*row[place]).collect()
    }
}
