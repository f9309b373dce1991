//! Every workflow in some ledgers, on boards that hold only what may be ranked together.

mod board;
mod facts;
mod measures;
mod resources;
mod scores;
pub(crate) mod suite;
mod summary;
mod view;

use std::sync::Arc;

pub use board::{Board, Entrant};
pub use facts::{Conditions, Setup, Usage};
pub use measures::{ClaimRating, Measures, Progress};
use scoreproof_ledger::index::Index;
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Error, Evidence, Result};
use scoreproof_rules::words::name_key;
pub use suite::{Against, League, Ranking};
pub use summary::{State, Summary};
pub use view::View;

pub struct Leaderboard {
    /// Scored or not, started or not, in the order of their ledgers.
    pub workflows: Vec<Arc<Summary>>,
    pub boards: Vec<Board>,
    /// For benchmarks whose score is a mean over tasks.
    pub leagues: Vec<League>,
    pub against: Against,
}

/// Names are taken in any letter case. An empty list keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Names, or the starts of ids.
    pub tasks: Vec<String>,
    pub systems: Vec<String>,
    pub without: Vec<String>,
    pub mode: Option<Mode>,
}

impl Leaderboard {
    /// A run that cannot be read is listed as such. It fails only for a filter that names nothing.
    pub fn of(evidence: &Evidence, index: &Index, filter: &Filter) -> Result<Self> {
        let mut workflows = summary::list(evidence);
        filter.apply(&mut workflows)?;
        let workflows = summary::measure(evidence, index, workflows);
        let leagues = suite::arrange(evidence, &workflows, filter.tasks.is_empty());
        Ok(Self {
            boards: board::arrange(evidence, &workflows),
            workflows,
            leagues,
            against: Against::default(),
        })
    }

    /// Whether `board` is one task of a benchmark that is shown as its means.
    pub fn is_averaged(&self, board: &Board) -> bool {
        self.leagues.iter().any(|league| league.holds(&board.task))
    }
}

impl Filter {
    fn apply(&self, workflows: &mut Vec<Summary>) -> Result<()> {
        type Names = fn(&str, &Summary) -> bool;
        let is_system: Names = |name, workflow| name_key(&workflow.system) == name_key(name);
        let is_task: Names = |name, workflow| {
            let name = name.trim().to_ascii_lowercase();
            workflow.task_name.eq_ignore_ascii_case(&name)
                || name.len() >= 4 && workflow.task.to_string().starts_with(&name)
        };
        let rules = [
            ("task", &self.tasks, is_task, true),
            ("system", &self.systems, is_system, true),
            ("system", &self.without, is_system, false),
        ];
        for (what, names, is, _) in rules {
            if let Some(name) = names.iter().find(|name| !workflows.iter().any(|workflow| is(name, workflow)))
            {
                return Err(Error::UnknownId { what, prefix: name.clone() });
            }
        }
        workflows.retain(|workflow| {
            self.mode.is_none_or(|mode| mode == workflow.mode)
                && rules.iter().all(|(_, names, is, wanted)| {
                    names.is_empty() || names.iter().any(|name| is(name, workflow)) == *wanted
                })
        });
        Ok(())
    }
}
