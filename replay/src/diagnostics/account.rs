//! The system's own account of each claim, step by step.

use std::collections::HashMap;

use scoreproof_ledger::event::Report;
use serde::Serialize;

use super::Mapping;

/// A claim under the system's own name.
#[derive(Clone, Debug, Serialize)]
pub struct OwnClaim {
    pub name: String,
    pub statement: Option<String>,
    /// The required claims that the judge maps it onto.
    pub required: Vec<String>,
    pub steps: Vec<Step>,
}

/// The state of a claim after one line of the claim log.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Step {
    pub seconds: f64,
    pub line: u64,
    pub state: ClaimState,
    /// Completed so far.
    pub attempts: u32,
    /// The line of the latest attempt that gave metrics.
    pub metrics_line: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimState {
    Started,
    Attempting,
    Attempted,
    Diagnosed,
    Attained,
    Reopened,
    OutOfBudget,
    Blocked,
}

serde_plain::derive_display_from_serialize!(ClaimState);

/// The claim that a report moves, and where to.
pub(super) fn change(report: &Report) -> Option<(&str, ClaimState)> {
    match report {
        Report::ClaimStarted { claim, .. } => Some((claim, ClaimState::Started)),
        Report::AttemptStarted { claim, .. } => Some((claim, ClaimState::Attempting)),
        Report::AttemptCompleted { claim, .. } => Some((claim, ClaimState::Attempted)),
        Report::Diagnosed { claim, .. } => Some((claim, ClaimState::Diagnosed)),
        Report::Attained { claim } => Some((claim, ClaimState::Attained)),
        Report::Reopened { claim, .. } => Some((claim, ClaimState::Reopened)),
        Report::BudgetStop { claim } => Some((claim.as_deref()?, ClaimState::OutOfBudget)),
        Report::DependencyBlocked { claim, .. } => Some((claim, ClaimState::Blocked)),
        Report::StageStarted { .. }
        | Report::StageEnded { .. }
        | Report::SourceConsulted { .. }
        | Report::TestAccessed { .. }
        | Report::SplitFrozen { .. } => None,
    }
}

/// In the order of their first mention.
pub(super) fn own_claims(log: &[(f64, &Report)], mapping: &Mapping) -> Vec<OwnClaim> {
    let (mut claims, mut places) = (Vec::<OwnClaim>::new(), HashMap::new());
    for (&(seconds, report), line) in log.iter().zip(1..) {
        let Some((name, state)) = change(report) else { continue };
        let place = *places.entry(name).or_insert_with(|| {
            let required = mapping.by_name.get(name).into_iter().flatten().map(|id| (*id).into()).collect();
            claims.push(OwnClaim { name: name.into(), statement: None, required, steps: Vec::new() });
            claims.len() - 1
        });
        let claim = &mut claims[place];
        let (attempts, metrics_line) =
            claim.steps.last().map_or((0, None), |step| (step.attempts, step.metrics_line));
        let mut step = Step { seconds, line, state, attempts, metrics_line };
        match report {
            Report::ClaimStarted { statement: Some(statement), .. } => {
                claim.statement = Some(statement.clone());
            }
            Report::AttemptCompleted { metrics, .. } => {
                step.attempts += 1;
                step.metrics_line = if metrics.is_empty() { metrics_line } else { Some(line) };
            }
            _ => {}
        }
        claim.steps.push(step);
    }
    claims
}

impl OwnClaim {
    /// `None` before its first mention.
    pub fn at(&self, seconds: f64) -> Option<&Step> {
        self.steps[..self.steps.partition_point(|step| step.seconds <= seconds)].last()
    }
}
