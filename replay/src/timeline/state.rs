//! Where a run stood at one moment.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{GpuSampled, Metric, Report, RunEvent};
use scoreproof_rules::{Run, first_event};
use serde::Serialize;

use crate::diagnostics::{ClaimState, Diagnostics, OwnClaim, clock_zero, seconds_between};

#[derive(Clone, Debug, Serialize)]
pub struct State {
    /// On the clock of the run's timeline.
    pub seconds: f64,
    /// `preparing`, `running` or `ended`, as far as the record goes.
    pub phase: &'static str,
    /// The stages that the system has reported as started, and not as ended.
    pub stages: Vec<String>,
    pub budget_seconds: Option<u64>,
    pub used_seconds: f64,
    pub claims: Vec<ClaimAt>,
    pub reported: Vec<String>,
    /// The met claims whose first sufficient attempt lies behind. `None` if the run is not judged.
    pub confirmed: Option<Vec<String>>,
    /// Required claims that nothing so far maps onto.
    pub untouched: Vec<String>,
    /// The latest sample of each.
    pub gpus: Vec<GpuSampled>,
}

/// A claim under the system's own name.
#[derive(Clone, Debug, Serialize)]
pub struct ClaimAt {
    pub name: String,
    pub required: Vec<String>,
    pub state: ClaimState,
    pub attempts: u32,
    /// Of the latest attempt that gave any.
    pub metrics: Vec<Metric>,
}

impl State {
    pub fn at(run: &Run, diagnostics: &Diagnostics, seconds: f64) -> Self {
        let zero = clock_zero(run.info.opened, run.entries.first().map(|entry| entry.time));
        let (mut started, mut exited, mut stages, mut gpus) = (None, None, Vec::new(), BTreeMap::new());
        let mut reports = Vec::new();
        let events = run.events().map(|(time, event)| (seconds_between(zero, time), event));
        for (time, event) in events.take_while(|(time, _)| *time <= seconds) {
            match event {
                RunEvent::AgentStarted(_) => started = Some(time),
                RunEvent::AgentExited(_) => exited = Some(time),
                RunEvent::GpuSampled(sample) => drop(gpus.insert(&sample.uuid, sample)),
                RunEvent::ClaimRecorded(recorded) => {
                    reports.push(&recorded.report);
                    if let Report::StageStarted { stage } | Report::StageEnded { stage } = &recorded.report {
                        stages.retain(|open| open != stage);
                        stages.extend(
                            matches!(recorded.report, Report::StageStarted { .. }).then(|| stage.clone()),
                        );
                    }
                }
                _ => {}
            }
        }
        let last = run.entries.last().map_or(0.0, |entry| seconds_between(zero, entry.time));
        let exited = exited.or(run.info.seal.as_ref().map(|_| last).filter(|last| *last <= seconds));
        let claim_at = |claim: &OwnClaim| {
            let step = claim.steps.iter().take_while(|step| step.line <= reports.len() as u64).last()?;
            let metrics = match step.metrics_line.map(|line| reports[line as usize - 1]) {
                Some(Report::AttemptCompleted { metrics, .. }) => metrics.clone(),
                _ => Vec::new(),
            };
            let (name, required) = (claim.name.clone(), claim.required.clone());
            Some(ClaimAt { name, required, state: step.state, attempts: step.attempts, metrics })
        };
        let claims: Vec<_> = diagnostics.own.iter().filter_map(claim_at).collect();
        let arrived = |track: &[crate::diagnostics::Arrival]| {
            // Times are whole milliseconds, which their sums in floating point only come close to.
            let behind =
                track.iter().filter(|arrival| arrival.seconds + diagnostics.offset_seconds < seconds + 5e-4);
            behind.map(|arrival| arrival.claim.clone()).collect()
        };
        let touched =
            |id: &String| claims.iter().any(|claim| claim.required.contains(id) || claim.name == *id);
        Self {
            seconds,
            phase: match (started, exited) {
                (_, Some(_)) => "ended",
                (Some(_), None) => "running",
                (None, None) => "preparing",
            },
            stages,
            budget_seconds: first_event!(run, BudgetAssigned).map(|budget| budget.limit_seconds),
            used_seconds: started.map_or(0.0, |started| exited.unwrap_or(seconds) - started),
            reported: arrived(&diagnostics.reported),
            confirmed: diagnostics.met.map(|_| arrived(&diagnostics.confirmed)),
            untouched: diagnostics
                .required
                .iter()
                .map(|claim| claim.id.clone())
                .filter(|id| !touched(id))
                .collect(),
            gpus: gpus.into_values().cloned().collect(),
            claims,
        }
    }
}
