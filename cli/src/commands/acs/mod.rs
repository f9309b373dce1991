//! The library of Academic Cognition Skills.

mod distill;
mod measure;
mod search;

use scoreproof_ledger::Home;
use scoreproof_runner::acs::embeddings::Embeddings;
use scoreproof_runner::acs::{Error, Library};
use scoreproof_runner::judge::Options;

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

#[derive(clap::Args)]
struct EmbeddingsOptions {
    /// Also rank by this model of an OpenAI-compatible embeddings endpoint
    #[arg(long, value_name = "MODEL")]
    embeddings: Option<String>,
    /// That endpoint [default: OPENAI_BASE_URL, or OpenAI]
    #[arg(long, value_name = "URL", requires = "embeddings")]
    embeddings_url: Option<String>,
}

impl EmbeddingsOptions {
    fn of(&self, library: &Library) -> Result<Option<Embeddings>> {
        let Some(model) = &self.embeddings else { return Ok(None) };
        let options = Options { base_url: self.embeddings_url.clone(), ..Options::default() };
        Ok(Some(Embeddings::new(library, model, &options, &Home::from_environment()?.cache)?))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Ledger(error) => error.into(),
            Error::Judge(error) => error.into(),
            Error::Unreadable { .. } => {
                Self::new(error).hint("`scoreproof acs --help` says what each command reads")
            }
            Error::Embeddings(_) => Self::new(error).hint("check --embeddings-url and the model's name"),
        }
    }
}
