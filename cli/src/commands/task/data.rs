//! `task data`

use std::path::PathBuf;

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use scoreproof_tasks::data::{self, Mismatch, Progress, TaskData};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;
use crate::words::{count, quoted};

/// Freeze a task's data by size and SHA-256 or, once it is frozen, check it
#[derive(clap::Args)]
#[command(
    after_help = "The data is in the task's data/ folder, which may be a link, or where `folder` under [data] says.

Examples:
  scoreproof task data my-task
  scoreproof task data my-task --update"
)]
pub struct Arguments {
    /// The task's folder
    #[arg(default_value = ".")]
    task: PathBuf,
    /// Only check, and fail if nothing is frozen
    #[arg(long)]
    check: bool,
    /// Freeze again what is there now. This gives the task a new id
    #[arg(long, conflicts_with = "check")]
    update: bool,
}

#[derive(Serialize)]
struct Report {
    status: &'static str,
    folder: String,
    files: usize,
    bytes: u64,
    mismatches: Vec<Mismatch>,
}

/// Drawn on stderr, if that is a terminal.
struct Bar(ProgressBar);

impl Bar {
    fn new() -> Self {
        let style = ProgressStyle::with_template("hashing {wide_bar} {bytes}/{total_bytes}, {eta} left");
        let bar = ProgressBar::no_length().with_style(style.expect("a valid template"));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for Bar {
    fn start(&self, total_bytes: u64) {
        self.0.set_length(total_bytes);
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let task = quoted(&self.task);
        let mut data = TaskData::of(&self.task)?.ok_or_else(|| {
            Failure::new(format!("{task} is built in, so it has no folder to keep data in"))
                .hint(format!("copy it with `scoreproof task new DIR --from {task}`"))
        })?;
        if self.check && data.frozen.is_empty() {
            let failure = Failure::new("the task has no frozen data").exit(Exit::NotEstablished);
            return Err(failure.hint(format!("freeze it with `scoreproof task data {task}`")));
        }
        if !data.folder.is_dir() {
            return Err(Failure::new(format!("there is no folder {}", data.folder.display()))
                .hint("put the data there, link it there, or set `folder` under [data] in task.toml"));
        }
        let (status, mismatches) = if data.frozen.is_empty() || self.update {
            data.freeze(&Bar::new())?;
            ("frozen", Vec::new())
        } else {
            let mismatches = data::check(&data.folder, &data.frozen, &Bar::new())?;
            (if mismatches.is_empty() { "unchanged" } else { "changed" }, mismatches)
        };
        let bytes = data.frozen.iter().fold(0u64, |bytes, asset| bytes.saturating_add(asset.size));
        let report = Report {
            status,
            folder: data.folder.display().to_string(),
            files: data.frozen.len(),
            bytes,
            mismatches,
        };
        context.report(&report, |report| {
            let size = format!("{} ({}) in {}", count(report.files, "file"), HumanBytes(bytes), report.folder);
            let lines: String = report.mismatches.iter().map(|fault| terminal::one_line(&fault.to_string()) + "\n").collect();
            match status {
                "frozen" => format!("Froze {size}. Keep {} with the task.", data::LOCK_FILE),
                "unchanged" => format!("Checked {size}: as frozen."),
                _ => format!("{lines}Restore the data, or accept it as a new task with `scoreproof task data {task} --update`."),
            }
        })?;
        Ok(if report.mismatches.is_empty() { Exit::Done } else { Exit::Contradicted })
    }
}
