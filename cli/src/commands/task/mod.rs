//! Writing tasks, and the demo.

mod check;
mod data;
pub mod demo;
mod draft;
mod import;
mod new;

use scoreproof_fixtures::tasks;
use scoreproof_tasks::{self as task, Schema, TaskError};

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

subcommands!(Command {
    New(new::Arguments),
    Draft(draft::Arguments),
    Check(check::Arguments),
    Data(data::Arguments),
    /// Make tasks from a published benchmark's data set
    #[command(subcommand)]
    Import(import::Command),
    Schema(PrintSchema),
});

/// Print the JSON Schema of task.toml, for editors
#[derive(clap::Args)]
#[command(after_help = "Example:\n  scoreproof task schema --evaluator > evaluator.schema.json")]
pub struct PrintSchema {
    /// Print that of the files under evaluator/ instead
    #[arg(long)]
    evaluator: bool,
}

impl PrintSchema {
    fn run(self, _: &Context) -> Result {
        let which = if self.evaluator { Schema::Evaluator } else { Schema::Task };
        terminal::print_json(&task::schema(which)).map(|()| Exit::Done)
    }
}

impl From<TaskError> for Failure {
    fn from(error: TaskError) -> Self {
        let hint = match &error {
            TaskError::NotFound(_) => {
                format!(
                    "the built-in tasks are {}; `scoreproof task new DIR` makes another",
                    tasks::NAMES.join(" and ")
                )
            }
            TaskError::Invalid(_) => "mend these, and run `scoreproof task check` on the task".into(),
            TaskError::FolderInUse(_) => "name a new or empty folder".into(),
            TaskError::Io { .. } => "check the path and its permissions, then try again".into(),
        };
        Self::new(error).hint(hint)
    }
}
