//! The library of Academic Cognition Skills.

mod distill;
mod embeddings;
mod measure;
mod search;

use scoreproof_tasks::arac::skills::Error;

use crate::context::Context;
use crate::failure::{Failure, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Search and extend ARAC-Bench's library of Academic Cognition Skills
    #[command(subcommand)]
    Acs(AcsCommand),
}

#[derive(clap::Subcommand)]
pub enum AcsCommand {
    Search(search::Arguments),
    Distill(distill::Arguments),
    Measure(measure::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Acs(AcsCommand::Search(arguments)) => arguments.run(context),
            Self::Acs(AcsCommand::Distill(arguments)) => arguments.run(context),
            Self::Acs(AcsCommand::Measure(arguments)) => arguments.run(context),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Ledger(error) => error.into(),
            Error::Model(error) => error.into(),
            Error::Unreadable { .. } => {
                Self::new(error).hint("`scoreproof acs --help` says what each command reads")
            }
            Error::Embeddings(_) => Self::new(error).hint("check --embeddings-url and the model's name"),
        }
    }
}
