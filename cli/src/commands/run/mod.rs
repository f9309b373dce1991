//! Running agents, and the recorder that they call.

mod claim;
mod failure;
mod options;
mod start;
mod sweep;

pub use options::stop_on_signals;
use scoreproof_runner::sandbox;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an agent on a task: build its workspace, isolate it, record it, freeze what it hands in
    #[command(after_help = start::EXAMPLES)]
    Run(Box<start::Arguments>),
    /// Plan, run and judge a matrix of systems and tasks, here or on Slurm. Called again, it resumes
    #[command(after_help = sweep::EXAMPLES)]
    Sweep(Box<sweep::Arguments>),
    /// Record a claim event. An agent calls this inside its workspace
    #[command(subcommand, after_help = claim::EXAMPLES)]
    Claim(Box<claim::Command>),
    /// The runner's own helper, which watches over one command
    #[command(name = sandbox::SUPERVISE, hide = true)]
    Supervise,
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Run(arguments) => arguments.run(context),
            Self::Sweep(arguments) => arguments.run(context),
            Self::Claim(command) => command.run(context),
            Self::Supervise => sandbox::supervise().map(|()| Exit::Done).map_err(Failure::new),
        }
    }
}
