//! Judging and reviewing runs.

pub mod advice;
pub mod evaluate;
pub mod probe;
pub mod reach;
pub mod review;
mod sign_off;

use scoreproof_runner::judge::{self, Error};

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

#[derive(clap::Args)]
pub struct ReadPdf;

impl ReadPdf {
    pub fn run(self, _: &Context) -> Result {
        let pages = judge::pdf::serve().map_err(Failure::new)?;
        terminal::write(format!("\n{pages}\n").as_bytes()).map(|()| Exit::Done)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let hint = match error {
            Error::Ledger(error) => return error.into(),
            Error::Sandbox(_) => {
                "mend that and run the command again; where the kernel lacks Landlock, pass --no-isolation"
            }
            Error::Unsealed(_) => "wait for it to finish; if its runner died, `scoreproof seal` ends it",
            Error::NothingFrozen(_) => "there is nothing to judge; run it again",
            Error::NoKey(_) | Error::BadKey(_) => {
                "export your API key in it, or name a local server with --base-url"
            }
            Error::BadEndpoint(_) => "give one such as http://127.0.0.1:8080/v1, and the key in its variable",
            Error::Http(_) => "check this machine's certificates and proxy variables",
            Error::NoClaudeCode => "install Claude Code, or judge over HTTP with --judge anthropic:MODEL",
            Error::BadHeader { .. } => "write one header a line, such as `anthropic-workspace-id: ID`",
            Error::Setting(_) => "`scoreproof judge --help` lists the keys and their values",
            Error::UnknownRules(_) | Error::UnknownJudge(_) => "use the later release that wrote it",
            Error::NoModel => "name one, as openai:MODEL, anthropic:MODEL or claude-code:MODEL",
            Error::NoReply { ref obstacle, .. } => {
                let hint = advice::of(obstacle, &advice::Situation::Unpinned);
                return Self::new(error).hint(hint).exit(Exit::NotEstablished);
            }
            Error::HasRated { .. } => {
                "its ratings stand. `--delivery` changes how it is reached, and `--judge` gives a second opinion"
            }
            Error::Amendment(_) => "`scoreproof score RUN` shows the judge as it stands",
            Error::Review(_) => {
                "`scoreproof score RUN --items` lists items and findings, and `scoreproof checkout RUN DIR` writes the files to cite"
            }
        };
        Self::new(error).hint(hint)
    }
}

impl From<scoreproof_tasks::model::Error> for Failure {
    fn from(error: scoreproof_tasks::model::Error) -> Self {
        error.downcast::<scoreproof_runner::judge::Error>().map_or_else(Self::new, |error| Self::from(*error))
    }
}
