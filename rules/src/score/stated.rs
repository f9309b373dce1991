//! The scores of a whole ledger, in the form in which a bundle states them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Slot;
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Error, Evidence, Fraction, Reader, Result, StreamId, TaskId};
use serde::{Deserialize, Serialize};

use super::{Reviewers, Scorecard, Workflow};
use crate::Run;
use crate::external::Wrapped;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatedScores {
    /// Every run whose entries are here, in the catalog's order.
    pub scores: Vec<StatedScore>,
    /// Every stagewise workflow of which a run is here.
    pub workflows: Vec<StatedWorkflow>,
    /// Every wrapped run here that has a rating rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wrapped: Vec<StatedWrap>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatedWrap {
    pub run: StreamId,
    pub exact: Option<Fraction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatedScore {
    pub run: StreamId,
    pub system: String,
    pub task: TaskId,
    pub stage: Option<String>,
    pub evaluation: Option<StreamId>,
    pub score: Option<String>,
    pub exact: Option<Fraction>,
    /// For people, in this release's words. A verifier works out its own.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatedWorkflow {
    pub slot: Slot,
    pub system: String,
    pub task: TaskId,
    pub runs: Vec<StreamId>,
    pub score: Option<String>,
    pub exact: Option<Fraction>,
}

/// Runs whose score could not be computed, with the reason. `None` stands for the ledger's plans.
pub type Unreadable = Vec<(Option<StreamId>, Error)>;

/// What `ledger` alone gives, whoever else's bundles are beside it. This is what its bundle states.
pub fn stated_scores(evidence: &Evidence, ledger: &Reader) -> (StatedScores, Unreadable) {
    let card = |id| Scorecard::of_run(evidence, &Run::load(evidence, id)?, None, Reviewers::Operator);
    let (mut stated, mut unreadable) = scores_by(evidence, ledger, card);
    let has_rule = |info: &&StreamInfo| {
        info.purpose.wrap().is_some_and(|wrap| wrap.rule.is_some()) && ledger.includes(info.id)
    };
    for &StreamInfo { id: run, .. } in ledger.catalog().streams().iter().filter(has_rule) {
        match Wrapped::load(evidence, run)
            .and_then(|wrapped| wrapped.map_or(Ok(None), |it| it.exact(evidence)))
        {
            Ok(exact) => stated.wrapped.push(StatedWrap { run, exact }),
            Err(error) => unreadable.push((Some(run), error)),
        }
    }
    (stated, unreadable)
}

/// The scores of `ledger`'s runs as `card` gives them, and of the workflows that they make up.
pub fn scores_by(
    evidence: &Evidence,
    ledger: &Reader,
    card: impl Fn(StreamId) -> Result<Scorecard> + Sync,
) -> (StatedScores, Unreadable) {
    let card = |id| {
        // A whole campaign's rationales would not fit in memory, and nothing below reads them.
        Ok(Scorecard {
            items: Vec::new(),
            claims: Vec::new(),
            findings: Vec::new(),
            calls: Vec::new(),
            ..card(id)?
        })
    };
    let (mut stated, mut unreadable, mut cards) = (StatedScores::default(), Vec::new(), BTreeMap::new());
    for (run, result) in each_run(ledger, card) {
        match result {
            Err(error) => unreadable.push((Some(run), error)),
            Ok(card) => {
                let Scorecard { system, stage, evaluation, score, exact, caveats, .. } = card.clone();
                stated.scores.push(StatedScore {
                    run,
                    system,
                    task: card.task.id,
                    stage,
                    evaluation,
                    score,
                    exact,
                    caveats,
                });
                cards.insert(run, card);
            }
        }
    }
    let planned =
        Workflow::all(evidence, ledger).inspect(|planned| mark_places(ledger, planned, &mut stated));
    match planned.and_then(|planned| compose(evidence, planned, &cards)) {
        Ok(workflows) => stated.workflows = workflows,
        Err(error) => unreadable.push((None, error)),
    }
    (stated, unreadable)
}

/// What `work` gives of each run that is here, in the catalog's order. Runs of one stage are worked on
/// together, as they share much.
pub fn each_run<T: Send>(ledger: &Reader, work: impl Fn(StreamId) -> T + Sync) -> Vec<(StreamId, T)> {
    let runs = ledger.catalog().streams().iter().filter_map(|info| Some((info, info.purpose.run()?)));
    let mut runs = Vec::from_iter(runs);
    runs.sort_by_key(|(_, run)| (run.task, &run.stage));
    let here = runs.into_par_iter().filter(|(info, _)| ledger.includes(info.id));
    let mut done: Vec<_> = here.map(|(info, _)| (info, work(info.id))).collect();
    done.sort_by_cached_key(|(info, _)| info.opened_seq);
    done.into_iter().map(|(info, result)| (info.id, result)).collect()
}

/// Only the first run in a planned slot, or the retry of an interrupted one, is free of choice.
fn mark_places(ledger: &Reader, planned: &[Workflow], stated: &mut StatedScores) {
    let counted: BTreeSet<_> = planned.iter().flat_map(Workflow::counted).collect();
    for score in stated.scores.iter_mut().filter(|score| !counted.contains(&score.run)) {
        let slot = ledger.catalog().stream(score.run).and_then(|info| info.purpose.run()?.slot);
        score
            .caveats
            .push(if slot.is_some() { "another run counts in its place" } else { "not planned" }.into());
    }
}

fn compose(
    evidence: &Evidence,
    planned: Vec<Workflow>,
    cards: &BTreeMap<StreamId, Scorecard>,
) -> Result<Vec<StatedWorkflow>> {
    let stagewise = planned.into_par_iter().filter(|workflow| workflow.planned.mode == Mode::Stagewise);
    let compose = |workflow: Workflow| {
        let stages: Vec<_> = workflow.counted().filter_map(|run| cards.get(&run)).collect();
        if stages.is_empty() {
            return Ok(None);
        }
        let tree = Workflow::compose(&*evidence.task(workflow.planned.task)?, &stages);
        let (runs, planned) = (workflow.counted().collect(), workflow.planned);
        let (system, task, score, exact) = (planned.system, planned.task, tree.score, tree.exact);
        Ok(Some(StatedWorkflow { slot: workflow.slot, system, task, runs, score, exact }))
    };
    stagewise.map(compose).collect::<Vec<_>>().into_iter().filter_map(Result::transpose).collect()
}
