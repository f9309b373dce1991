//! Planned workflows: which run counts in each slot, and the overview that their stages compose.

use std::collections::BTreeMap;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{Outcome, PlannedWorkflow, Slot};
use scoreproof_ledger::task::{Mode, ScoreNode, Task};
use scoreproof_ledger::{Evidence, Fraction, Reader, Result, StreamId};
use serde::Serialize;

use super::Scorecard;
use crate::Run;
use crate::scoring::{self, Scored};

#[derive(Clone, Debug, Serialize)]
pub struct Workflow {
    pub slot: Slot,
    pub planned: PlannedWorkflow,
    /// One for an end-to-end workflow, else one for each stage.
    pub runs: Vec<WorkflowRun>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkflowRun {
    pub stage: Option<String>,
    /// The first run in the slot, or the retry of it if it was interrupted. `None` if none started.
    pub counted: Option<StreamId>,
    /// Interrupted runs that were retried, and later runs that do not count.
    pub others: Vec<StreamId>,
}

impl Workflow {
    /// Every workflow that `ledger` has planned, in order.
    pub fn all(evidence: &Evidence, ledger: &Reader) -> Result<Vec<Self>> {
        let mut by_slot = BTreeMap::<Slot, Vec<&StreamInfo>>::new();
        for info in ledger.catalog().streams() {
            if let Some(slot) = info.purpose.run().and_then(|run| run.slot) {
                by_slot.entry(slot).or_default().push(info);
            }
        }
        let plans = ledger
            .catalog()
            .entries()
            .iter()
            .filter_map(|entry| ledger.catalog().plans().get_key_value(&entry.id));
        let mut workflows = Vec::new();
        for (plan, blob) in plans {
            for (planned, workflow) in evidence.plan(*blob)?.workflows.into_iter().zip(0..) {
                let slot = Slot { plan: *plan, workflow };
                workflows.push(Self::fill(
                    evidence,
                    slot,
                    planned,
                    by_slot.get(&slot).map_or(&[], Vec::as_slice),
                )?);
            }
        }
        Ok(workflows)
    }

    /// The workflow that `run` was planned in, if any.
    pub fn of(evidence: &Evidence, run: StreamId) -> Result<Option<Self>> {
        let (ledger, info) = evidence.stream(run)?;
        let slot_of = |info: &StreamInfo| info.purpose.run().and_then(|run| run.slot);
        let Some(slot) = slot_of(info) else { return Ok(None) };
        let planned = evidence
            .plan(ledger.catalog().plans()[&slot.plan])?
            .workflows
            .into_iter()
            .nth(slot.workflow as usize);
        let runs: Vec<_> =
            ledger.catalog().streams().iter().filter(|info| slot_of(info) == Some(slot)).collect();
        planned.map(|planned| Self::fill(evidence, slot, planned, &runs)).transpose()
    }

    fn fill(evidence: &Evidence, slot: Slot, planned: PlannedWorkflow, runs: &[&StreamInfo]) -> Result<Self> {
        let stages = match planned.mode {
            Mode::EndToEnd => vec![None],
            // A bundle leaves out the task of a workflow that it holds no run of.
            Mode::Stagewise if evidence.blob_size(planned.task.blob()).is_none() => Vec::new(),
            Mode::Stagewise => {
                evidence.task(planned.task)?.stages.iter().map(|stage| Some(stage.id.clone())).collect()
            }
        };
        let fill_stage = |stage: Option<String>| {
            let as_planned = |info: &&StreamInfo| {
                info.purpose.run().is_some_and(|run| {
                    (run.task, &run.system, run.mode, &run.stage)
                        == (planned.task, &planned.system, planned.mode, &stage)
                })
            };
            let candidates: Vec<&StreamInfo> = runs.iter().copied().filter(as_planned).collect();
            let mut counted = candidates.first().map(|info| info.id);
            for candidate in &candidates {
                if let Some(earlier) = candidate
                    .purpose
                    .run()
                    .and_then(|run| run.retry_of)
                    .filter(|earlier| Some(*earlier) == counted)
                    && was_interrupted(evidence, earlier)?
                {
                    counted = Some(candidate.id);
                }
            }
            let others = candidates.iter().map(|info| info.id).filter(|id| Some(*id) != counted).collect();
            Ok(WorkflowRun { stage, counted, others })
        };
        Ok(Self { slot, runs: stages.into_iter().map(fill_stage).collect::<Result<_>>()?, planned })
    }

    pub fn counted(&self) -> impl Iterator<Item = StreamId> {
        self.runs.iter().filter_map(|run| run.counted)
    }

    /// The whole tree, from the scorecards of the runs that count. A stage without one has no score.
    pub fn compose(task: &Task, cards: &[&Scorecard]) -> Scored {
        let invalidated = cards.iter().any(|card| card.invalidated);
        let mut leaves = BTreeMap::new();
        let mut pending: Vec<&Scored> = cards.iter().map(|card| &card.tree).collect();
        while let Some(node) = pending.pop() {
            pending.extend(&node.children);
            leaves.extend(
                node.exact.as_ref().filter(|_| node.children.is_empty()).map(|exact| (&node.id, exact)),
            );
        }
        let leaf = |node: &ScoreNode| {
            leaves.get(&node.id).map(|exact| if invalidated { Fraction::default() } else { (*exact).clone() })
        };
        scoring::fold(&task.profile, &leaf)
    }
}

/// A run that a bundle leaves out cannot be shown to have been interrupted, so its retry does not count.
fn was_interrupted(evidence: &Evidence, run: StreamId) -> Result<bool> {
    let (ledger, _) = evidence.stream(run)?;
    Ok(ledger.includes(run) && Run::load(evidence, run)?.outcome() == Some(Outcome::Interrupted))
}
