//! `scoreproof review sign-off`.

use std::path::PathBuf;

use scoreproof_runner::judge::review;
use scoreproof_tasks as task;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;

/// Vouch for a task that you have read, exactly as it stands. Its scores lose the mark "not signed off"
#[derive(clap::Args)]
#[command(
    after_help = "It counts if the ledger is the operator's, or the task names your key under `reviewers`.

Example:
  scoreproof review sign-off my-task --note 'Read against the paper and its code'"
)]
pub struct Arguments {
    /// A task's folder, or a built-in task's name
    task: PathBuf,
    /// What you checked. It is signed, and public
    #[arg(long, default_value = "")]
    note: String,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let loaded = task::load(&self.task)?;
        loaded.warnings.iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
        let recorded = review::sign_off(&context.ledger()?, &loaded.package, self.note)?;
        let (name, task) = (&loaded.package.task.name, loaded.package.task.id());
        context.report(&json!({ "review": recorded.review, "entry": recorded.entry, "task": task }), |_| {
            format!(
                "signed off task {name} ({}) in {}\nAny change to its files or data makes another task, which needs its own sign-off.",
                task.short(),
                recorded.review.short()
            )
        })?;
        Ok(Exit::Done)
    }
}
