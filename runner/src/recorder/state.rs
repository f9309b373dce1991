//! Where each claim and stage stands, by the agent's own account.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::event::Report;
use serde::{Deserialize, Serialize};

use super::Refusal;

const MAX_CLAIMS: usize = 1000;

pub type Claims = BTreeMap<String, ClaimState>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClaimState {
    pub state: Standing,
    /// How many are completed.
    pub attempts: usize,
    /// Attempts that have started and not completed.
    pub running: Vec<String>,
    #[serde(skip)]
    completed: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    #[default]
    Open,
    Attained,
    Blocked,
    Stopped,
}

serde_plain::derive_display_from_serialize!(Standing);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StageState {
    Pending,
    Started,
    Ended,
}

pub struct State {
    pub claims: Claims,
    /// The stages of this run, in order.
    pub stages: Vec<(String, StageState)>,
}

impl ClaimState {
    fn knows(&self, attempt: &String) -> bool {
        self.completed.contains(attempt) || self.running.contains(attempt)
    }

    fn next_attempt(&self) -> String {
        let numbers = self.completed.len() + self.running.len() + 1..;
        numbers
            .map(|number| number.to_string())
            .find(|name| !self.knows(name))
            .expect("numbers do not run out")
    }
}

fn claim_of(report: &Report) -> Option<&String> {
    match report {
        Report::ClaimStarted { claim, .. }
        | Report::AttemptStarted { claim, .. }
        | Report::AttemptCompleted { claim, .. }
        | Report::Diagnosed { claim, .. }
        | Report::Attained { claim }
        | Report::Reopened { claim, .. }
        | Report::DependencyBlocked { claim, .. } => Some(claim),
        Report::BudgetStop { claim } => claim.as_ref(),
        Report::StageStarted { .. }
        | Report::StageEnded { .. }
        | Report::SourceConsulted { .. }
        | Report::TestAccessed { .. }
        | Report::SplitFrozen { .. } => None,
    }
}

impl State {
    pub fn new(stages: impl Iterator<Item = String>) -> Self {
        Self { claims: Claims::new(), stages: stages.map(|id| (id, StageState::Pending)).collect() }
    }

    /// Names the attempt, spells the stage as the task does, and refuses only what would be ambiguous.
    /// An agent that skipped a step can still report the next.
    pub fn admit(&self, report: &mut Report) -> Result<(), Refusal> {
        let unknown = ClaimState::default();
        let known = claim_of(report).map(|claim| self.claims.get(claim));
        if matches!(known, Some(None)) && self.claims.len() >= MAX_CLAIMS {
            return Err(Refusal::new(
                format!("a run has at most {MAX_CLAIMS} claims"),
                "report on a claim that you have already named",
            ));
        }
        let state = known.flatten().unwrap_or(&unknown);
        let taken = |claim: &str, attempt: &str, how: &str| {
            Err(Refusal::new(
                format!("attempt `{attempt}` of `{claim}` has already {how}"),
                "give a new attempt a new name, or none to have it numbered",
            ))
        };
        match report {
            Report::StageStarted { stage } | Report::StageEnded { stage } => *stage = self.stage(stage)?,
            Report::AttemptStarted { attempt, .. } if attempt.is_empty() => *attempt = state.next_attempt(),
            Report::AttemptStarted { claim, attempt } if state.knows(attempt) => {
                return taken(claim, attempt, "started");
            }
            Report::AttemptCompleted { claim, attempt, .. } if attempt.is_empty() => {
                *attempt = match state.running.as_slice() {
                    [] => state.next_attempt(),
                    [only] => only.clone(),
                    [.., last] => {
                        let reason = format!(
                            "{} attempts of `{claim}` are running, the latest `{last}`",
                            state.running.len()
                        );
                        return Err(Refusal::new(
                            reason,
                            "say which one completed, with --attempt or `attempt` in JSON",
                        ));
                    }
                }
            }
            Report::AttemptCompleted { claim, attempt, .. } if state.completed.contains(attempt) => {
                return taken(claim, attempt, "completed");
            }
            _ => {}
        }
        Ok(())
    }

    fn stage(&self, name: &str) -> Result<String, Refusal> {
        let ids = || self.stages.iter().map(|(id, _)| id.as_str());
        let found = ids().find(|id| *id == name).or_else(|| ids().find(|id| id.eq_ignore_ascii_case(name)));
        let remedy = || format!("its stages are {}", ids().collect::<Vec<_>>().join(", "));
        found.map(Into::into).ok_or_else(|| Refusal::new(format!("this run has no stage `{name}`"), remedy()))
    }

    pub fn apply(&mut self, report: &Report) {
        if let Report::StageStarted { stage } | Report::StageEnded { stage } = report
            && let Some((_, state)) = self.stages.iter_mut().find(|(id, _)| id == stage)
        {
            *state = if matches!(report, Report::StageEnded { .. }) {
                StageState::Ended
            } else {
                StageState::Started
            };
        }
        let Some(claim) = claim_of(report) else { return };
        let claim = self.claims.entry(claim.clone()).or_default();
        match report {
            Report::AttemptStarted { attempt, .. } => claim.running.push(attempt.clone()),
            Report::AttemptCompleted { attempt, .. } => {
                claim.running.retain(|running| running != attempt);
                claim.completed.insert(attempt.clone());
                claim.attempts += 1;
            }
            Report::Attained { .. } => claim.state = Standing::Attained,
            Report::Reopened { .. } => claim.state = Standing::Open,
            // Only reopening takes back an attained claim.
            _ if claim.state == Standing::Attained => {}
            Report::ClaimStarted { .. } => claim.state = Standing::Open,
            Report::DependencyBlocked { .. } => claim.state = Standing::Blocked,
            Report::BudgetStop { .. } => claim.state = Standing::Stopped,
            _ => {}
        }
    }
}
