//! Reading scores and timelines.

mod against;
mod compare;
mod explain;
mod leaderboard;
mod replay;
pub mod report;
pub mod score;
pub mod tables;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Score(score::Arguments),
    Explain(explain::Arguments),
    Leaderboard(leaderboard::Arguments),
    Compare(compare::Arguments),
    Replay(replay::Arguments),
    Report(report::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Score(arguments) => arguments.run(context),
            Self::Explain(arguments) => arguments.run(context),
            Self::Leaderboard(arguments) => arguments.run(context),
            Self::Compare(arguments) => arguments.run(context),
            Self::Replay(arguments) => arguments.run(context),
            Self::Report(arguments) => arguments.run(context),
        }
    }
}
