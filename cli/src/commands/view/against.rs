//! What a suite's systems are held against, in `leaderboard` and `report`.

use std::path::PathBuf;

use scoreproof_audit::read_ranking;
use scoreproof_replay::leaderboard::{Against, Leaderboard, View};

use crate::failure::{Exit, Failure, Result};

#[derive(clap::Args)]
pub struct Options {
    /// Show each system's gain over this one, in a benchmark of many tasks
    #[arg(long, value_name = "SYSTEM")]
    base: Option<String>,
    /// Show agreement with people's ranks: a table of systems, with a column for each stage or the total
    #[arg(long, value_name = "FILE")]
    ranking: Option<PathBuf>,
}

impl Options {
    pub fn read(&self) -> Result<Against> {
        let rankings = self.ranking.as_deref().map(read_ranking).transpose()?.unwrap_or_default();
        Ok(Against { base: self.base.clone(), rankings })
    }
}

/// Fails where an option would show nothing.
pub fn check(leaderboard: &Leaderboard) -> Result<()> {
    let Against { base, rankings } = &leaderboard.against;
    let fault = match base {
        Some(base) if View::Gains.tables(leaderboard).is_empty() => {
            format!("`{base}` shares no benchmark of several tasks with another system")
        }
        _ if !rankings.is_empty() && View::Agreement.tables(leaderboard).is_empty() => {
            "the ranking must name two systems that share a benchmark of several tasks (a task's `[suite]`), \
             and have a column called Rank or after a stage"
                .into()
        }
        _ => return Ok(()),
    };
    let hint = "leave the option out to see the systems; `scoreproof compare A B` compares any two";
    Err(Failure::new(fault).hint(hint).exit(Exit::NotEstablished))
}
