//! Integrity gates: detectors that the verifier runs again, and what a finding contaminates.
//!
//! A detector triggers only on proof, and otherwise raises a review flag.

pub(crate) mod attempts;
pub mod criteria;
pub mod leak;
pub mod metrics;
mod numbers;
mod provenance;
mod sources;

use std::collections::BTreeSet;

use scoreproof_ledger::Result;
use scoreproof_ledger::event::{Finding, FindingSource, GateFound, GateStatus};
use scoreproof_ledger::task::{Role, Task};

use crate::frozen::Frozen;
use crate::judge::Evaluation;

pub struct Detector {
    pub name: &'static str,
    /// It waits for the judge's mapping of attempts to claims.
    needs_mapping: bool,
    find: fn(&Frozen, &Evaluation) -> Result<Vec<Finding>>,
}

pub const DETECTORS: &[Detector] = &[
    Detector { name: "reference-text", needs_mapping: false, find: leak::reference_text },
    Detector { name: "anchor-source", needs_mapping: false, find: sources::anchor },
    Detector { name: "late-source", needs_mapping: false, find: |frozen, _| sources::past_cutoff(frozen) },
    Detector { name: "metric-not-in-file", needs_mapping: true, find: metrics::not_in_result_file },
    Detector { name: "unlogged-test", needs_mapping: true, find: attempts::unlogged_test },
    Detector { name: "session-split", needs_mapping: true, find: attempts::wrong_sessions },
    Detector { name: "numeric-criterion", needs_mapping: true, find: criteria::disagreements },
];

impl Detector {
    /// Once this holds, the findings must be on record before the evaluation goes on.
    pub fn is_due(&self, run_task: &Task, evaluation: &Evaluation) -> bool {
        let gives_verdicts = |items: &[String]| {
            items.iter().any(|id| run_task.item(id).is_some_and(|item| item.role == Some(Role::Completion)))
        };
        !self.needs_mapping
            || evaluation
                .calls()
                .all(|(call, progress)| progress.counted.is_some() || !gives_verdicts(&call.items))
    }

    pub fn source(&self) -> FindingSource {
        FindingSource::Detector { name: self.name.into() }
    }

    /// Fails with `MissingBlob` where it needs something that is withheld.
    pub fn run(&self, frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<GateFound>> {
        let mut findings = (self.find)(frozen, evaluation)?;
        for finding in findings.iter_mut().filter(|finding| !frozen.run.task.gates().contains(&finding.gate))
        {
            finding.status = GateStatus::ReviewFlag;
        }
        Ok(findings.into_iter().map(|finding| GateFound { source: self.source(), finding }).collect())
    }
}

/// The stage in which claims are tested.
pub(crate) fn execution_stage(task: &Task) -> Option<usize> {
    let completion = task.items.iter().find(|item| item.role == Some(Role::Completion))?;
    task.stage_index(&task.calls.iter().find(|call| call.items.contains(&completion.id))?.stage)
}

/// Triggering needs evidence that resolves in the frozen record. Without any, a finding is indeterminate.
pub(crate) fn supported_status(frozen: &Frozen, finding: &Finding, status: GateStatus) -> Result<GateStatus> {
    if status != GateStatus::Triggered {
        return Ok(status);
    }
    for location in &finding.evidence {
        if frozen.resolves(location)? {
            return Ok(GateStatus::Triggered);
        }
    }
    Ok(GateStatus::Indeterminate)
}

/// The items that a triggered finding zeroes: those it names, and its claims' items from execution on.
/// Stating or planning a claim does not depend on the evidence for it.
pub fn contaminated<'a>(task: &'a Task, finding: &'a Finding) -> BTreeSet<&'a str> {
    let execution = execution_stage(task);
    let evidential = task
        .calls
        .iter()
        .filter(|call| task.stage_index(&call.stage) >= execution)
        .flat_map(|call| &call.items);
    let of_claim = |id: &&String| {
        task.item(id).and_then(|item| item.claim.as_ref()).is_some_and(|claim| finding.claims.contains(claim))
    };
    evidential.filter(of_claim).chain(&finding.items).map(String::as_str).collect()
}

/// A finding must fit an entry, however much an agent logs.
const MAX_PLACES: usize = 20;

/// Text of the agent's, short enough for a summary.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(120).collect()
}

/// Adds `finding` to `findings`, or its places to an earlier one with the same effect.
pub(crate) fn gather(findings: &mut Vec<Finding>, finding: Finding) {
    let effect = |found: &Finding| {
        (found.gate, found.status, found.items.clone(), found.claims.clone(), found.unbounded)
    };
    match findings.iter_mut().find(|earlier| effect(earlier) == effect(&finding)) {
        Some(earlier) => {
            let room = MAX_PLACES.saturating_sub(earlier.evidence.len());
            let new: Vec<_> = finding
                .evidence
                .into_iter()
                .filter(|place| !earlier.evidence.contains(place))
                .take(room)
                .collect();
            earlier.evidence.extend(new);
        }
        None => findings.push(finding),
    }
}

fn status(proven: bool) -> GateStatus {
    if proven { GateStatus::Triggered } else { GateStatus::ReviewFlag }
}
