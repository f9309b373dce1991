//! `task new`

use std::path::PathBuf;

use scoreproof_fixtures::demo::ScriptedAgent;
use scoreproof_tasks as task;
use serde::Serialize;

use super::check::Summary;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::words::quoted;

/// Write a small task that runs and is judged as it stands
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  scoreproof task new my-task\n  scoreproof task new quiz --from qa\n  scoreproof task new decoding --from spint"
)]
pub struct Arguments {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Start from `qa`, a file of questions and answers, or copy the built-in task `demo` or `spint`
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
}

#[derive(Serialize)]
struct Written {
    folder: String,
    files: Vec<String>,
    #[serde(flatten)]
    summary: Summary,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let files = task::scaffold(&self.folder, self.from.as_deref())?;
        let summary = Summary::of(task::load(&self.folder)?);
        let written = Written { folder: self.folder.display().to_string(), files, summary };
        context.report(&written, |written| {
            let folder = quoted(&self.folder);
            let files: String = written.files.iter().map(|file| format!("  {file}\n")).collect();
            let next = match () {
                () if self.folder.join("example-agent.sh").exists() => {
                    let script = quoted(&self.folder.join("example-agent.sh"));
                    format!("scoreproof run {folder} -- sh {script}")
                }
                () if written.summary.name == "demo" => {
                    format!("scoreproof run {folder} --agent {}", ScriptedAgent::Careful.name())
                }
                () => format!("scoreproof task data {folder}"),
            };
            format!("Wrote {}:\n{files}\nNext:\n  scoreproof task check {folder}\n  {next}", written.folder)
        })?;
        Ok(Exit::Done)
    }
}
