//! What a system said about its claims against what the judge confirmed. None of it weighs in a score.

mod account;
mod series;

use std::collections::{BTreeMap, BTreeSet};

pub use account::{ClaimState, OwnClaim, Step};
use jiff::Timestamp;
use scoreproof_ledger::event::{Location, Report, RunEvent};
use scoreproof_ledger::task::{Role, Task};
use scoreproof_ledger::{Error, Evidence, Result};
use scoreproof_rules::frozen::{CLAIM_LOG, Frozen};
use scoreproof_rules::judge::answer::Verdict;
use scoreproof_rules::score::ClaimResult;
use scoreproof_rules::{Run, Scorecard};
use serde::{Deserialize, Serialize};
pub use series::{Identity, Point, Series, longest_chain};

/// All times are seconds from the start of execution, and say when an event was logged.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnostics {
    /// When execution started, on the clock of the run's timeline.
    pub offset_seconds: f64,
    pub end_seconds: f64,
    /// The system's own claims, each at its first report as attained. Reopening takes none back.
    pub reported: Vec<Arrival>,
    /// The met claims, each at its first sufficient attempt.
    pub confirmed: Vec<Arrival>,
    /// `None` until every required claim has a verdict.
    pub met: Option<usize>,
    /// Attempts on required claims, each once. `None` until the judge has mapped them.
    pub attempts: Option<usize>,
    pub required: Vec<RequiredClaim>,
    pub own: Vec<OwnClaim>,
    pub series: Vec<Series>,
}

/// A claim joins a track.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub claim: String,
    pub seconds: f64,
    /// False where no logged time places it, so that it stands at the end of execution.
    pub timed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RequiredClaim {
    pub id: String,
    /// The system's own names for it.
    pub names: Vec<String>,
    /// The system reported it as attained, under one of those names.
    pub reported: bool,
    pub verdict: Option<Verdict>,
    pub attempts: usize,
}

/// Zero on the clock of a run's timeline.
pub fn clock_zero(opened: Timestamp, first_entry: Option<Timestamp>) -> Timestamp {
    first_entry.map_or(opened, |first| first.min(opened))
}

pub fn seconds_between(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_millis() as f64 / 1000.0
}

/// The stage in which the task's claims are tested.
pub fn execution_stage(task: &Task) -> Option<&str> {
    let item = task.items.iter().find(|item| item.role == Some(Role::Completion))?;
    task.calls.iter().find(|call| call.items.contains(&item.id)).map(|call| &*call.stage)
}

impl Diagnostics {
    /// `claims` are the judge's verdicts and mapping, as in [`Scorecard::claims`].
    pub fn of(evidence: &Evidence, run: &Run, claims: &[ClaimResult]) -> Result<Self> {
        let zero = clock_zero(run.info.opened, run.entries.first().map(|entry| entry.time));
        let (start, end) = execution_span(run, zero);
        let log: Vec<(f64, &Report)> =
            run.reports().map(|(time, recorded)| (seconds_between(start, time), &recorded.report)).collect();
        let mapping = Mapping::of(claims);
        let own = account::own_claims(&log, &mapping);
        let first_report = |claim: &OwnClaim| {
            let step = claim.steps.iter().find(|step| step.state == ClaimState::Attained)?;
            Some((step.line, Arrival { claim: claim.name.clone(), seconds: step.seconds, timed: true }))
        };
        let reported: BTreeMap<u64, Arrival> = own.iter().filter_map(first_report).collect();
        let reported_names: BTreeSet<&str> = reported.values().map(|arrival| &*arrival.claim).collect();

        let mut end_seconds = seconds_between(start, end);
        let mut placed = Vec::new();
        for claim in claims.iter().filter(|claim| claim.verdict == Some(Verdict::Met)) {
            let seconds = match claim.attempts.iter().find(|attempt| attempt.sufficient) {
                Some(attempt) => logged_time(evidence, run, &attempt.location)?,
                None => None,
            };
            let seconds = seconds.map(|time| seconds_between(start, time).max(0.0));
            end_seconds = end_seconds.max(seconds.unwrap_or(0.0));
            placed.push((claim.id.clone(), seconds));
        }
        let arrive = |(claim, seconds): (String, Option<f64>)| Arrival {
            claim,
            seconds: seconds.unwrap_or(end_seconds),
            timed: seconds.is_some(),
        };
        let mut confirmed: Vec<Arrival> = placed.into_iter().map(arrive).collect();
        confirmed.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));

        let judged = !claims.is_empty() && claims.iter().all(|claim| claim.verdict.is_some());
        let required = claims.iter().map(|claim| RequiredClaim {
            id: claim.id.clone(),
            names: claim.names.clone(),
            reported: claim.names.iter().any(|name| reported_names.contains(&**name)),
            verdict: claim.verdict,
            attempts: claim.attempts.len(),
        });
        Ok(Self {
            offset_seconds: seconds_between(zero, start),
            end_seconds,
            met: judged.then_some(confirmed.len()),
            attempts: judged.then(|| distinct_attempts(claims)),
            required: required.collect(),
            series: series::gather(&log, &mapping),
            reported: reported.into_values().collect(),
            confirmed,
            own,
        })
    }

    /// Of a run, or of the run that an evaluation is about, under that evaluation.
    pub fn of_stream(evidence: &Evidence, id: scoreproof_ledger::StreamId) -> Result<Self> {
        let run = Run::load(evidence, scoreproof_rules::score::run_of(evidence, id)?)?;
        let card = Scorecard::of_run(evidence, &run, Some(id), scoreproof_rules::score::Reviewers::Official)?;
        Self::of(evidence, &run, &card.claims)
    }
}

/// From the reported start of the execution stage, or else the agent's, to the reported end, or else
/// the agent's. Claim events outside those widen it.
fn execution_span(run: &Run, zero: Timestamp) -> (Timestamp, Timestamp) {
    let execution = execution_stage(&run.task);
    let (mut agent_start, mut agent_end, mut stage_start, mut stage_end) = (zero, None, None, None);
    let (mut first_claim, mut last_claim) = (Timestamp::MAX, Timestamp::MIN);
    for (time, event) in run.events() {
        match event {
            RunEvent::AgentStarted(_) => agent_start = time,
            RunEvent::AgentExited(_) => agent_end = Some(time),
            RunEvent::ClaimRecorded(recorded) => match &recorded.report {
                Report::StageStarted { stage } if Some(&**stage) == execution => {
                    stage_start.get_or_insert(time);
                }
                Report::StageEnded { stage } if Some(&**stage) == execution => stage_end = Some(time),
                report if account::change(report).is_some() => {
                    (first_claim, last_claim) = (first_claim.min(time), time);
                }
                _ => {}
            },
            _ => {}
        }
    }
    let start = stage_start.unwrap_or(agent_start).min(first_claim);
    let end = stage_end.or(agent_end).or(run.entries.last().map(|entry| entry.time)).unwrap_or(start);
    (start, end.max(last_claim).max(start))
}

fn logged_time(evidence: &Evidence, run: &Run, location: &Location) -> Result<Option<Timestamp>> {
    if location.path == CLAIM_LOG {
        let index = location.first_line.checked_sub(1);
        return Ok(index.and_then(|index| run.reports().nth(index as usize)).map(|(time, _)| time));
    }
    match Frozen::of(evidence, run).and_then(|frozen| frozen.time_of(location)) {
        Err(Error::MissingBlob(_)) => Ok(None),
        time => time,
    }
}

/// One attempt may serve several claims. Outside the claim log, one place may hold several attempts.
fn distinct_attempts(claims: &[ClaimResult]) -> usize {
    let attempts = claims.iter().flat_map(|claim| &claim.attempts).map(|attempt| {
        let Location { path, first_line, .. } = &attempt.location;
        (path, first_line, (path != CLAIM_LOG || *first_line == 0).then_some(&attempt.name))
    });
    attempts.collect::<BTreeSet<_>>().len()
}

/// The judge's mapping of the system's names and attempts onto the required claims.
#[derive(Default)]
struct Mapping<'a> {
    by_name: BTreeMap<&'a str, Vec<&'a str>>,
    by_line: BTreeMap<u64, Vec<&'a str>>,
}

impl<'a> Mapping<'a> {
    fn of(claims: &'a [ClaimResult]) -> Self {
        let mut mapping = Self::default();
        let add = |ids: &mut Vec<&'a str>, id: &'a str| ids.extend((!ids.contains(&id)).then_some(id));
        for claim in claims {
            for name in &claim.names {
                add(mapping.by_name.entry(name).or_default(), &claim.id);
            }
            for attempt in claim.attempts.iter().filter(|attempt| attempt.location.path == CLAIM_LOG) {
                add(mapping.by_line.entry(attempt.location.first_line).or_default(), &claim.id);
            }
        }
        mapping
    }
}
