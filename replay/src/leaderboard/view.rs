//! The tables that a leaderboard can be shown as.

use rayon::prelude::*;

use super::suite::{agreement, means, paired};
use super::{Board, Leaderboard, resources, scores};
use crate::external;
use crate::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Components,
    Themes,
    Intervals,
    Ablation,
    Gains,
    Agreement,
    Scores,
    Stages,
    Modes,
    Claims,
    Resources,
    Correlations,
    Systems,
    Runs,
    Unranked,
}

impl View {
    /// Each with its name, and what it shows.
    pub const ALL: &[(Self, &str, &str)] = &[
        (Self::Components, "components", "A benchmark of many tasks: the means of its components"),
        (Self::Themes, "themes", "Those means for each theme"),
        (Self::Intervals, "intervals", "Each of those means with its interval over tasks"),
        (
            Self::Ablation,
            "ablation",
            "A variant of its tasks, such as without inspiration, against the full ones",
        ),
        (Self::Gains, "gains", "Each system's gain over the one that --base names"),
        (Self::Agreement, "agreement", "Its order against the ranks in --ranking"),
        (Self::Scores, "scores", "The ranking, by stage and execution dimension"),
        (Self::Stages, "stages", "Every stage and part"),
        (Self::Modes, "modes", "End to end against stagewise"),
        (Self::Claims, "claims", "Each claim's ratings, with the met, reported and attempt counts"),
        (Self::Resources, "resources", "Time, tokens and GPU use"),
        (Self::Correlations, "correlations", "Spearman's correlation of the score with each of those"),
        (Self::Systems, "systems", "Harness, model, effort and context"),
        (Self::Runs, "runs", "Every run that counts, with its id"),
        (Self::Unranked, "unranked", "Runs without a score, and planned runs that never started"),
    ];

    /// What is shown unasked.
    pub fn defaults(leaderboard: &Leaderboard) -> Vec<Self> {
        let means = [Self::Components, Self::Ablation, Self::Gains, Self::Agreement];
        let means = means.into_iter().filter(|_| !leaderboard.leagues.is_empty());
        means.chain([Self::Scores, Self::Unranked]).collect()
    }

    /// None of them is empty.
    pub fn tables(self, leaderboard: &Leaderboard) -> Vec<Table> {
        let Leaderboard { workflows, boards, leagues, against, externals } = leaderboard;
        let of_each = |table: &(dyn Fn(&Board) -> Table + Sync)| -> Vec<Table> {
            boards
                .par_iter()
                .enumerate()
                .map(|(place, board)| Table { board: Some(place), ..table(board) })
                .collect()
        };
        let mut tables = match self {
            Self::Components => leagues.iter().map(means::components).collect(),
            Self::Themes => leagues.iter().map(means::themes).collect(),
            Self::Intervals => leagues.iter().map(means::intervals).collect(),
            Self::Ablation => leagues.iter().flat_map(|league| paired::ablation(league, leagues)).collect(),
            Self::Gains => leagues
                .iter()
                .filter_map(|league| paired::gains(league, against.base.as_ref()?, None))
                .collect(),
            Self::Agreement => {
                leagues.iter().filter_map(|league| agreement::agreement(league, &against.rankings)).collect()
            }
            Self::Scores => {
                let others = external::rankings(externals).into_iter().map(|ranking| ranking.table);
                of_each(&scores::main).into_iter().chain(others).collect()
            }
            Self::Stages => of_each(&scores::stages),
            Self::Modes => of_each(&|board| scores::modes(board, boards)),
            Self::Claims => of_each(&scores::claims),
            Self::Resources => of_each(&resources::resources),
            Self::Correlations => of_each(&resources::correlations),
            Self::Systems => vec![resources::systems(workflows)],
            Self::Runs => vec![resources::runs(boards), external::listed(externals, true)],
            Self::Unranked => vec![resources::unranked(workflows), external::listed(externals, false)],
        };
        tables.retain(|table| !table.rows.is_empty());
        tables
    }
}
