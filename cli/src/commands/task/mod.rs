//! Writing tasks, and the demo.

mod check;
mod data;
mod demo;
mod draft;
mod import;
mod new;

use scoreproof_fixtures::demo::ScriptedAgent;
use scoreproof_fixtures::tasks;
use scoreproof_tasks::{self as task, Schema, TaskError};

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Arguments),
    /// One of the demo's agents, inside its workspace
    #[command(name = ScriptedAgent::SUBCOMMAND, hide = true)]
    ScriptedAgent {
        #[arg(value_parser = |name: &str| ScriptedAgent::named(name).ok_or("use scripted-careful or scripted-hasty"))]
        agent: ScriptedAgent,
    },
    /// Write, check and freeze task packages
    #[command(subcommand)]
    Task(TaskCommand),
}

#[derive(clap::Subcommand)]
pub enum TaskCommand {
    New(new::Arguments),
    Draft(draft::Arguments),
    Check(check::Arguments),
    Data(data::Arguments),
    /// Make tasks from a published benchmark's data set
    #[command(subcommand)]
    Import(import::Command),
    /// Print the JSON Schema of task.toml, for editors
    #[command(after_help = "Example:\n  scoreproof task schema --evaluator > evaluator.schema.json")]
    Schema {
        /// Print that of the files under evaluator/ instead
        #[arg(long)]
        evaluator: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Demo(arguments) => arguments.run(context),
            Self::ScriptedAgent { agent } => demo::work_as(agent),
            Self::Task(TaskCommand::New(arguments)) => arguments.run(context),
            Self::Task(TaskCommand::Draft(arguments)) => arguments.run(context),
            Self::Task(TaskCommand::Check(arguments)) => arguments.run(context),
            Self::Task(TaskCommand::Data(arguments)) => arguments.run(context),
            Self::Task(TaskCommand::Import(command)) => command.run(context),
            Self::Task(TaskCommand::Schema { evaluator }) => {
                let which = if evaluator { Schema::Evaluator } else { Schema::Task };
                terminal::print_json(&task::schema(which)).map(|()| Exit::Done)
            }
        }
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
