//! Which workflows there are, and where each stands.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{Outcome, Purpose, RunPurpose};
use scoreproof_ledger::index::{Index, Key};
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Error, Evidence, Fraction, Reader, Result, StreamId, TaskId};
use scoreproof_rules::score::{Workflow, citing};
use scoreproof_rules::words::name_key;
use serde::Serialize;

use super::Measures;
use crate::table::Cell;
use crate::words::scope;

/// An end-to-end run, the runs of a planned stagewise workflow, or one stage that was run alone.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Another ledger's systems bear its origin, so that they are never taken for one's own.
    pub system: String,
    pub task: TaskId,
    pub task_name: String,
    pub mode: Mode,
    /// Set for a stage that was run alone.
    pub stage: Option<String>,
    /// Set if it was planned.
    pub repeat: Option<u32>,
    /// The runs that count, each with its stage.
    pub runs: Vec<(StreamId, Option<String>)>,
    pub state: State,
    /// Why it is not ranked.
    pub reason: Option<String>,
    pub measures: Measures,
    retried: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Scored,
    NoScore,
    /// Still running, or abandoned.
    Unsealed,
    NeverStarted,
    /// Another run counts in its place.
    NotCounted,
    /// The catalog has it, and this bundle does not.
    LeftOut,
    Unreadable,
    Retracted,
}

impl State {
    pub fn name(self) -> &'static str {
        [
            "scored",
            "no score",
            "unfinished",
            "never started",
            "does not count",
            "left out",
            "unreadable",
            "retracted",
        ][self as usize]
    }
}

impl Summary {
    /// The points of any node above the items.
    pub fn points(&self, node: &str) -> Option<&Fraction> {
        self.measures.points(node)
    }

    /// Of the whole workflow, or of the stage that was run alone.
    pub fn score(&self) -> Option<&Fraction> {
        self.measures.score()
    }

    /// The run that holds the evidence for `stage`, or else the first.
    pub fn run_of(&self, stage: Option<&str>) -> Option<StreamId> {
        let own = self.runs.iter().find(|(_, own)| own.as_deref() == stage);
        own.or(self.runs.first()).map(|(run, _)| *run)
    }

    /// Why it leaves open whether its system's score on its task was chosen among several.
    pub fn open_choice(&self) -> Option<String> {
        let run = self.run_of(None)?.short();
        let was_replaced = self.retried && self.measures.outcome == Some(Outcome::Interrupted);
        self.measures.retried_by_choice.clone().or_else(|| match self.state {
            State::Scored | State::NeverStarted => None,
            State::NotCounted if was_replaced || self.score().is_some() => None,
            State::NoScore | State::NotCounted => Some(format!(
                "run {run} has no score: {}",
                self.measures.no_score.as_ref().or(self.reason.as_ref())?
            )),
            State::Retracted => Some(format!("run {run}: {}", self.reason.as_ref()?)),
            State::Unsealed | State::LeftOut | State::Unreadable => {
                Some(format!("run {run}: {}", self.state.name()))
            }
        })
    }

    pub(crate) fn id_cell(&self) -> Cell {
        self.run_of(None).map(Cell::id).into()
    }

    pub fn scope(&self) -> String {
        scope(self.mode, self.stage.as_deref())
    }

    fn stands(self, state: State, reason: impl Into<String>) -> Self {
        Self { state, reason: Some(reason.into()), ..self }
    }
}

/// From the catalogs and plans alone. Those without a reason yet are still to be measured.
pub(super) fn list(evidence: &Evidence) -> Vec<Summary> {
    let ledgers = evidence.ledgers().iter().enumerate();
    let mut all: Vec<_> =
        ledgers.flat_map(|(place, ledger)| list_ledger(evidence, ledger, place == 0)).collect();
    let mut spellings = BTreeMap::new();
    for workflow in &mut all {
        let first = spellings.entry(name_key(&workflow.system)).or_insert_with(|| workflow.system.clone());
        workflow.system.clone_from(first);
    }
    all
}

fn list_ledger(evidence: &Evidence, ledger: &Reader, own: bool) -> Vec<Summary> {
    let catalog = ledger.catalog();
    let runs = || catalog.streams().iter().filter_map(|info| Some((info.id, info.purpose.run()?)));
    let retried: HashSet<StreamId> = runs().filter_map(|(_, run)| run.retry_of).collect();
    let new = |system: &str, task: TaskId, mode| Summary {
        system: if own { system.into() } else { format!("{system} ({})", catalog.origin()) },
        task,
        task_name: catalog.tasks().get(&task).cloned().unwrap_or_else(|| task.short()),
        mode,
        stage: None,
        repeat: None,
        runs: Vec::new(),
        state: State::Scored,
        reason: None,
        measures: Measures::default(),
        retried: false,
    };
    let alone = |id: StreamId, run: &RunPurpose| Summary {
        stage: run.stage.clone(),
        runs: vec![(id, run.stage.clone())],
        retried: retried.contains(&id),
        ..new(&run.system, run.task, run.mode)
    };
    let plans = Workflow::all(evidence, ledger);
    let (mut summaries, mut counted) = (Vec::new(), HashSet::new());
    for workflow in plans.iter().flatten() {
        counted.extend(workflow.counted());
        let (planned, stages) = (&workflow.planned, workflow.runs.iter());
        let summary = Summary {
            repeat: Some(planned.repeat),
            runs: stages.clone().filter_map(|run| Some((run.counted?, run.stage.clone()))).collect(),
            ..new(&planned.system, planned.task, planned.mode)
        };
        let missing: Vec<_> =
            stages.filter(|run| run.counted.is_none()).filter_map(|run| run.stage.as_deref()).collect();
        summaries.push(match () {
            () if workflow.runs.is_empty() => summary.stands(State::LeftOut, "its task is not here"),
            () if summary.runs.is_empty() => {
                summary.stands(State::NeverStarted, "it was planned, and no run began")
            }
            () if missing.is_empty() => summary,
            () => summary.stands(State::NoScore, format!("no run began for stage {}", missing.join(", "))),
        });
    }
    for (id, run) in runs().filter(|(id, _)| !counted.contains(id)) {
        summaries.push(match (&plans, run.slot) {
            (_, None) => alone(id, run),
            (Ok(_), Some(_)) if !ledger.includes(id) => alone(id, run),
            (Ok(_), Some(_)) => {
                alone(id, run).stands(State::NotCounted, "another run counts for its place in the plan")
            }
            (Err(error), Some(_)) => alone(id, run).stands(State::Unreadable, format!("the plans: {error}")),
        });
    }
    summaries
}

pub(super) fn measure(evidence: &Evidence, index: &Index, workflows: Vec<Summary>) -> Vec<Arc<Summary>> {
    let mut sign_offs = BTreeMap::<TaskId, Vec<(&Reader, &StreamInfo)>>::new();
    for (ledger, info) in evidence.streams() {
        if let Purpose::SignOff { task } = info.purpose {
            sign_offs.entry(task).or_default().push((ledger, info));
        }
    }
    let remembered = |summary: &Summary| -> Result<Measures> {
        let whole = summary.mode == Mode::Stagewise && summary.stage.is_none();
        let mut streams = sign_offs.get(&summary.task).cloned().unwrap_or_default();
        for (run, _) in &summary.runs {
            let (ledger, info) = evidence.stream(*run)?;
            let retried = info.purpose.run().and_then(|run| ledger.catalog().stream(run.retry_of?));
            streams.extend([info].into_iter().chain(retried).map(|info| (ledger, info)));
            streams.extend(citing(evidence, *run)?);
        }
        let key = Key::new("workflow measures").id(&[whole.into()]);
        let amendments = streams.iter().flat_map(|(ledger, _)| ledger.catalog().amendments(summary.task));
        let key = amendments.fold(key, |key, amendment| key.id(&amendment.id.0));
        let key = streams.into_iter().fold(key, |key, (ledger, info)| key.stream(ledger, info));
        index.memo(key, || Measures::take(evidence, summary.runs.iter().map(|(run, _)| *run), whole))
    };
    let one = |summary: Summary| {
        if summary.runs.is_empty() {
            return summary;
        }
        let summary = match remembered(&summary) {
            Ok(measures) => Summary { measures, ..summary },
            Err(Error::MissingStream(id)) => {
                return summary.stands(State::LeftOut, format!("stream {} is not here", id.short()));
            }
            Err(error) => return summary.stands(State::Unreadable, error.to_string()),
        };
        match (summary.measures.outcome, summary.measures.no_score.clone()) {
            (None, _) => summary.stands(State::Unsealed, "it is still running, or was abandoned"),
            _ if summary.reason.is_some() => summary,
            (Some(Outcome::Interrupted), _) if summary.retried => {
                summary.stands(State::NotCounted, "it was interrupted, and retried")
            }
            (_, Some(why)) => summary.stands(State::NoScore, why),
            (_, None) => summary,
        }
    };
    let retracted = |summary: Summary| match summary
        .runs
        .iter()
        .find_map(|(run, _)| evidence.stream(*run).ok()?.1.retraction.as_ref())
    {
        Some(retraction) => summary.stands(State::Retracted, retraction.to_string()),
        None => summary,
    };
    workflows.into_par_iter().map(one).map(retracted).map(Arc::new).collect()
}
