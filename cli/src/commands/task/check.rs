//! `task check`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use scoreproof_ledger::TaskId;
use scoreproof_ledger::task::{JudgeSpec, Mode};
use scoreproof_tasks::{self as task, LoadedTask, Problem, TaskError};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;
use crate::words::count;

/// Find every problem in a task, each with its file and line
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  scoreproof task check my-task\n  scoreproof task check spint --json")]
pub struct Arguments {
    /// A task's folder, or a built-in task: demo, spint
    #[arg(default_value = ".")]
    task: PathBuf,
}

#[derive(Serialize)]
pub struct Summary {
    valid: bool,
    pub name: String,
    title: String,
    task: TaskId,
    stages: usize,
    items: usize,
    claims: usize,
    judge_calls: usize,
    judge: JudgeSpec,
    modes: BTreeSet<Mode>,
    data_assets: usize,
    public: bool,
    model_written: bool,
    notice: Option<String>,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
    notes: Vec<String>,
    /// Rows and columns, by file.
    labels: BTreeMap<String, (usize, usize)>,
}

impl Summary {
    pub fn of(loaded: LoadedTask) -> Self {
        let task = loaded.package.task;
        Self {
            valid: true,
            task: task.id(),
            stages: task.stages.len(),
            items: task.items.len(),
            claims: task.claims.len(),
            judge_calls: task.calls.len(),
            modes: task.workspaces.iter().map(|workspace| workspace.mode).collect(),
            data_assets: task.data.len(),
            name: task.name,
            title: task.title,
            judge: task.judge,
            public: task.public,
            model_written: task.model_written,
            notice: task.notice,
            problems: Vec::new(),
            warnings: loaded.warnings,
            notes: loaded.notes,
            labels: loaded.labels,
        }
    }

    pub fn text(&self) -> String {
        let sizes = [
            (self.stages, "stage"),
            (self.items, "item"),
            (self.claims, "claim"),
            (self.judge_calls, "judge call"),
        ];
        let modes: Vec<_> = self.modes.iter().map(Mode::to_string).collect();
        let mut rows = vec![
            ("task id", self.task.short()),
            ("holds", sizes.map(|(number, noun)| count(number, noun)).join(", ")),
            ("modes", modes.join(", ")),
            ("judge", self.judge.to_string()),
        ];
        rows.extend(self.labels.iter().map(|(path, (rows, columns))| {
            ("labels", format!("{path}: {} of {}", count(*rows, "row"), count(*columns, "column")))
        }));
        rows.extend((self.data_assets > 0).then(|| ("data", count(self.data_assets, "frozen file"))));
        rows.extend(
            self.model_written.then(|| ("status", "model-written until a person signs it off".into())),
        );
        rows.extend(self.notice.clone().map(|notice| ("notice", notice)));
        rows.extend(self.warnings.iter().map(|warning| ("warning", warning.to_string())));
        rows.extend(self.notes.iter().map(|note| ("note", note.clone())));
        let rows = rows.into_iter().map(|(label, value)| vec![format!("  {label}"), value]);
        format!(
            "{} is valid: {}\n{}",
            self.name,
            terminal::one_line(&self.title),
            terminal::table(&[], rows, &[])
        )
    }
}

/// One problem a line, with paths that an editor can follow from the current folder.
pub fn problems_text(task: &Path, problems: &[Problem]) -> String {
    let folder = if task.is_file() { task.parent().unwrap_or(task) } else { task };
    let line = |problem: &Problem| {
        terminal::one_line(&folder.join("").display().to_string())
            + &terminal::one_line(&problem.to_string())
            + "\n"
    };
    problems.iter().map(line).collect::<String>() + &count(problems.len(), "problem")
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let refuse = |loaded: LoadedTask| match loaded.tolerated.is_empty() {
            true => Ok(loaded),
            false => Err(TaskError::Invalid(loaded.tolerated)),
        };
        match task::load(&self.task).and_then(refuse) {
            Ok(loaded) => context.report(&Summary::of(loaded), Summary::text).map(|()| Exit::Done),
            Err(TaskError::Invalid(problems)) => {
                let report = serde_json::json!({ "valid": false, "problems": problems });
                context.report(&report, |_| problems_text(&self.task, &problems)).map(|()| Exit::Contradicted)
            }
            Err(error) => Err(error.into()),
        }
    }
}
