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
use scoreproof_ledger::{Error, Evidence, Result, StreamId, TaskId};
use scoreproof_rules::external::External;
use scoreproof_rules::imported::Readers;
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
    /// Wrapped runs and imports.
    pub externals: Vec<External>,
}

/// Names are taken in any letter case. An empty list keeps everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Names, or the starts of ids.
    pub tasks: Vec<String>,
    pub systems: Vec<String>,
    pub without: Vec<String>,
    pub mode: Option<Mode>,
}

impl Leaderboard {
    /// A run that cannot be read is listed as such. It fails only for a filter that names nothing.
    pub fn of(
        evidence: &Evidence,
        index: &Index,
        filter: &Filter,
        readers: Option<&dyn Readers>,
    ) -> Result<Self> {
        let (mut workflows, mut externals) = (summary::list(evidence), External::all(evidence, readers));
        filter.apply(&mut workflows, &mut externals)?;
        let workflows = summary::measure(evidence, index, workflows);
        let leagues = suite::arrange(evidence, &workflows, filter.tasks.is_empty());
        Ok(Self {
            boards: board::arrange(evidence, &workflows),
            workflows,
            leagues,
            externals,
            against: Against::default(),
        })
    }

    /// Says of `run` that its score may have been chosen among several, for a reason that the evidence does not show.
    pub fn leave_open(&mut self, run: StreamId, why: &str) {
        for workflow in
            self.workflows.iter_mut().filter(|workflow| workflow.runs.iter().any(|(own, _)| *own == run))
        {
            Arc::make_mut(workflow)
                .measures
                .retried_by_choice
                .get_or_insert(format!("run {}: {why}", run.short()));
        }
        self.externals
            .iter_mut()
            .filter(|own| own.run == run)
            .for_each(|own| _ = own.open_choice.get_or_insert(why.into()));
    }

    /// Whether `board` is one task of a benchmark that is shown as its means.
    pub fn is_averaged(&self, board: &Board) -> bool {
        self.leagues.iter().any(|league| league.holds(&board.task))
    }
}

/// A run's system, its task's name and its task's id.
type Names<'a> = (&'a str, &'a str, Option<TaskId>);

impl Filter {
    /// The runs of every kind that it keeps, whether they count or not. Nothing is scored.
    pub fn runs(&self, evidence: &Evidence) -> Result<Vec<StreamId>> {
        let (mut workflows, mut externals) = (summary::list(evidence), External::all(evidence, None));
        self.apply(&mut workflows, &mut externals)?;
        let own = workflows.iter().flat_map(|workflow| &workflow.runs).map(|(run, _)| *run);
        Ok(own.chain(externals.iter().map(|external| external.run)).collect())
    }

    fn apply(&self, workflows: &mut Vec<Summary>, externals: &mut Vec<External>) -> Result<()> {
        type Is = fn(&str, Names) -> bool;
        let is_system: Is = |name, (system, ..)| name_key(system) == name_key(name);
        let is_task: Is = |name, (_, task, id)| {
            let name = name.trim().to_ascii_lowercase();
            task.eq_ignore_ascii_case(&name)
                || name.len() >= 4 && id.is_some_and(|id| id.to_string().starts_with(&name))
        };
        let of_workflow: fn(&Summary) -> Names = |it| (&it.system, &it.task_name, Some(it.task));
        let of_external: fn(&External) -> Names = |it| (&it.system, &it.task, None);
        let rules = [
            ("task", &self.tasks, is_task, true),
            ("system", &self.systems, is_system, true),
            ("system", &self.without, is_system, false),
        ];
        for (what, names, is, _) in rules {
            let all = || workflows.iter().map(of_workflow).chain(externals.iter().map(of_external));
            if let Some(name) = names.iter().find(|name| !all().any(|run| is(name, run))) {
                return Err(Error::UnknownId { what, prefix: name.clone() });
            }
        }
        let keeps = |run: Names, mode| {
            self.mode.is_none_or(|wanted| wanted == mode)
                && rules.iter().all(|(_, names, is, wanted)| {
                    names.is_empty() || names.iter().any(|name| is(name, run)) == *wanted
                })
        };
        workflows.retain(|workflow| keeps(of_workflow(workflow), workflow.mode));
        externals.retain(|run| keeps(of_external(run), Mode::EndToEnd));
        Ok(())
    }
}
