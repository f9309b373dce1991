//! The library of Academic Cognition Skills.

mod distill;
mod embeddings;
mod measure;
mod search;

use scoreproof_tasks::arac::skills::Error;

use crate::failure::Failure;

subcommands!(Command { Search(search::Arguments), Distill(distill::Arguments), Measure(measure::Arguments), });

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
