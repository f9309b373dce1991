//! One call's state: which reply counts, and what may be sent next.
//!
//! One sample counts: the first valid one. A failure leaves the state as it was, so the next
//! request is the same request. Only a tool result or the one format repair moves it on.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{ToolAnswered, Usage};
use scoreproof_ledger::task::{Backend, JudgeSettings, JudgeSpec};
use scoreproof_ledger::{BlobId, Decimal, EntryId};
use serde::{Deserialize, Serialize};

use super::answer::{Answer, Question, Substance};
use super::readable;
use super::tools::ToolCall;
use super::wire::{Message, Reply};

const MAX_TOOL_CALLS_PER_TURN: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct CallProgress {
    pub counted: Option<Counted>,
    pub failures: Vec<Failure>,
    /// Every request, resends and tool turns included.
    pub requests: u32,
    /// Requests that repeat an earlier one, across all resumes.
    pub resends: u32,
    /// The one repair was asked for, whether or not it held.
    pub repair_used: bool,
    pub usage: Usage,
    history: Vec<(Message, FollowUp)>,
    resend_is_next: bool,
    evaluator_only_results: Vec<BlobId>,
}

#[derive(Clone, Debug)]
pub struct Counted {
    pub response: EntryId,
    pub reply: BlobId,
    /// The model that answered.
    pub model: Option<String>,
    pub answer: Answer,
}

#[derive(Clone, Debug)]
pub(super) enum FollowUp {
    Tools { response: EntryId, results: Vec<BlobId> },
    Repair { substance: Substance },
}

/// A request that gave nothing usable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub request: EntryId,
    pub kind: FailureKind,
    pub reason: String,
    /// Ratings that can be made out in the reply, though they do not count.
    pub readable: BTreeMap<String, Decimal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    Unanswered,
    ProviderError,
    CutOff,
    Refusal,
    OtherModel,
    /// A client drew more than one sample on its own.
    Resampled,
    Malformed,
    RepairMovedRating,
}

impl std::fmt::Display for FailureKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What a call needs next.
pub enum Step<'a> {
    Send,
    AnswerTool { response: EntryId, index: u32, tool: &'a ToolCall },
    Done,
}

impl CallProgress {
    pub fn step(&self) -> Step<'_> {
        match self.history.last() {
            _ if self.counted.is_some() => Step::Done,
            Some((message, FollowUp::Tools { response, results }))
                if results.len() < message.tool_calls.len() =>
            {
                Step::AnswerTool {
                    response: *response,
                    index: results.len() as u32,
                    tool: &message.tool_calls[results.len()],
                }
            }
            _ => Step::Send,
        }
    }

    pub fn turn(&self) -> u32 {
        self.history.len() as u32
    }

    pub fn is_repairing(&self) -> bool {
        matches!(self.history.last(), Some((_, FollowUp::Repair { .. })))
    }

    pub(super) fn may_use_tools(&self, settings: &JudgeSettings) -> bool {
        self.turn() < settings.tool_turns && !self.is_repairing()
    }

    pub(super) fn history(&self) -> &[(Message, FollowUp)] {
        &self.history
    }

    /// The items on which a failed reply can be seen to differ from the one that counted.
    pub fn differing<'a>(&'a self, failure: &'a Failure) -> impl Iterator<Item = &'a String> {
        let counted = |id: &String| Some(self.counted.as_ref()?.answer.items.get(id)?.rating.0);
        failure
            .readable
            .iter()
            .filter(move |(id, rating)| counted(id).is_some_and(|counted| counted != **rating))
            .map(|(id, _)| id)
    }

    pub(super) fn sent(&mut self) {
        self.requests += 1;
        self.resends += u32::from(std::mem::take(&mut self.resend_is_next));
    }

    pub(super) fn unanswered(&mut self, request: EntryId, reason: &str) {
        self.fail(Failure {
            request,
            kind: FailureKind::Unanswered,
            reason: reason.into(),
            readable: BTreeMap::new(),
        });
    }

    /// Tool results that a bundle may withhold.
    pub fn withheld_results(&self) -> impl Iterator<Item = BlobId> {
        self.evaluator_only_results.iter().copied()
    }

    pub(super) fn tool_answered(&mut self, answered: &ToolAnswered) {
        if let Some((_, FollowUp::Tools { results, .. })) = self.history.last_mut() {
            results.push(answered.result);
            self.evaluator_only_results.extend(answered.evaluator_only.then_some(answered.result));
        }
    }

    /// Takes in the reply to `request`, and returns the failure if it is one.
    pub(super) fn replied(
        &mut self,
        question: Question,
        request: EntryId,
        (response, blob): (EntryId, BlobId),
        reply: Reply,
    ) -> Option<&Failure> {
        let usage = reply.usage.unwrap_or_default();
        self.usage.input_tokens = self.usage.input_tokens.saturating_add(usage.input_tokens);
        self.usage.output_tokens = self.usage.output_tokens.saturating_add(usage.output_tokens);
        let Reply { message, fault, model, .. } = reply;
        let (kind, reason) = match fault {
            Some(fault) => fault,
            None if !message.tool_calls.is_empty() => {
                if self.may_use_tools(&question.task.judge_settings)
                    && message.tool_calls.len() <= MAX_TOOL_CALLS_PER_TURN
                {
                    self.history.push((message, FollowUp::Tools { response, results: Vec::new() }));
                    return None;
                }
                (FailureKind::Malformed, "it calls tools that were not on offer, or too many".into())
            }
            None => match (question.read(&message.text), self.take_repair()) {
                (Ok(answer), Some(before)) if answer.substance() != before => {
                    (FailureKind::RepairMovedRating, "the repair changed a rating, verdict or finding".into())
                }
                (Ok(answer), _) => {
                    self.counted = Some(Counted { response, reply: blob, model, answer });
                    return None;
                }
                (Err(fault), _) => match self.repairable(question, &message.text) {
                    Some(substance) => {
                        self.repair_used = true;
                        self.history.push((message, FollowUp::Repair { substance }));
                        return None;
                    }
                    None => (FailureKind::Malformed, fault),
                },
            },
        };
        self.fail(Failure { request, kind, reason, readable: readable::glimpse(question, &message.text) });
        self.failures.last()
    }

    /// Ends the repair. If it did not hold, the call is back at the request before it.
    fn take_repair(&mut self) -> Option<Substance> {
        match self.history.pop_if(|(_, follow_up)| matches!(follow_up, FollowUp::Repair { .. }))? {
            (_, FollowUp::Repair { substance }) => Some(substance),
            (_, FollowUp::Tools { .. }) => None,
        }
    }

    fn repairable(&self, question: Question, text: &str) -> Option<Substance> {
        let converses = matches!(question.judge, JudgeSpec::Model(Backend::OpenAi | Backend::Anthropic, _));
        (converses && !self.repair_used).then(|| readable::substance(question, text))?
    }

    fn fail(&mut self, failure: Failure) {
        self.resend_is_next = true;
        self.failures.push(failure);
    }
}
