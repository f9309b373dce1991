//! The options that narrow a command to some runs.

use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Error, Evidence, StreamId};
use scoreproof_replay::leaderboard::{Filter, Leaderboard};

use crate::failure::{Failure, Result};
use crate::{progress, terminal};

/// Which tasks and mode a table is about.
#[derive(clap::Args)]
pub struct Chosen {
    /// Keep only this task, by its name or id
    #[arg(long, value_name = "TASK")]
    task: Vec<String>,
    /// Keep only this mode
    #[arg(long, ignore_case = true, value_parser = ["end-to-end", "stagewise"])]
    mode: Option<String>,
}

#[derive(clap::Args)]
pub struct Narrowed {
    #[command(flatten)]
    chosen: Chosen,
    /// Keep only this system
    #[arg(long, value_name = "NAME")]
    system: Vec<String>,
    /// Leave out this system
    #[arg(long, value_name = "NAME")]
    without: Vec<String>,
}

fn unknown(error: Error) -> Failure {
    match error {
        Error::UnknownId { what, prefix } => {
            Failure::new(format!("no run has the {what} `{}`", terminal::one_line(&prefix)))
                .hint("`scoreproof runs` lists the runs, with their systems and tasks")
        }
        error => error.into(),
    }
}

impl Chosen {
    pub fn has_task(&self, name: &str) -> bool {
        self.task.is_empty() || self.task.iter().any(|task| task.trim().eq_ignore_ascii_case(name))
    }

    fn filter(&self, systems: &[String], without: &[String]) -> Filter {
        let named = |name: &String| {
            if name.eq_ignore_ascii_case("stagewise") { Mode::Stagewise } else { Mode::EndToEnd }
        };
        Filter {
            tasks: self.task.clone(),
            systems: systems.into(),
            without: without.into(),
            mode: self.mode.as_ref().map(named),
        }
    }

    pub fn leaderboard(
        &self,
        evidence: &Evidence,
        systems: &[String],
        without: &[String],
    ) -> Result<Leaderboard> {
        let (filter, index) = (self.filter(systems, without), crate::context::index(evidence));
        progress::spinner("scoring", || {
            Leaderboard::of(evidence, &index, &filter, Some(&scoreproof_audit::Readers))
        })
        .map_err(unknown)
    }
}

impl Narrowed {
    pub fn leaderboard(&self, evidence: &Evidence) -> Result<Leaderboard> {
        self.chosen.leaderboard(evidence, &self.system, &self.without)
    }

    /// `None` where no option is given.
    pub fn runs(&self, evidence: &Evidence) -> Result<Option<Vec<StreamId>>> {
        let filter = self.chosen.filter(&self.system, &self.without);
        (filter != Filter::default()).then(|| filter.runs(evidence).map_err(unknown)).transpose()
    }
}
