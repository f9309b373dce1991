//! One call's state: which reply counts, and what may be sent next.
//!
//! One sample counts: the first valid one. A failure leaves the state as it was, so the next
//! request is the same request. Only a tool result or the one format repair moves it on, and where a
//! request cannot have both tools and a schema, the first bad answer without the schema.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{ToolAnswered, Usage};
use scoreproof_ledger::task::{Backend, JudgeSettings, JudgeSpec};
use scoreproof_ledger::{BlobId, Decimal, EntryId};
use serde::{Deserialize, Serialize};

use super::answer::{Answer, Question, Substance};
use super::readable;
use super::wire::{FailureKind, Message, Reply, ToolCall, Wire};
use crate::Rules;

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
    /// The judge gave a rating that can be read, whether or not it counts. Another model's is not the judge's.
    pub has_rated: bool,
    /// It has answered badly beside its tools, so it is now held to the schema in their place.
    pub reading_is_over: bool,
    history: Vec<(Message, FollowUp)>,
    /// Tool turns that hold ratings too. They become failures if the turns are dropped.
    rated_turns: Vec<Failure>,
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
    Repair { request: EntryId, substance: Substance },
}

/// A request that gave nothing usable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub request: EntryId,
    pub kind: FailureKind,
    pub reason: String,
    /// Ratings that can be made out in the reply, though they do not count.
    pub readable: BTreeMap<String, Decimal>,
    /// It shows a rating, or something that decides one, such as a claim's verdict.
    pub has_rated: bool,
}

impl Failure {
    fn new(
        request: EntryId,
        kind: FailureKind,
        reason: impl Into<String>,
        readable: BTreeMap<String, Decimal>,
    ) -> Self {
        Self { request, kind, reason: reason.into(), has_rated: !readable.is_empty(), readable }
    }

    fn of_text(question: Question, request: EntryId, kind: FailureKind, reason: String, text: &str) -> Self {
        let failure = Self::new(request, kind, reason, readable::ratings(question, text));
        Self { has_rated: failure.has_rated || readable::decides_a_rating(question, text), ..failure }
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
        self.turn() < settings.tool_turns && !self.is_repairing() && !self.reading_is_over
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
        self.fail(Failure::new(request, FailureKind::Unanswered, reason, BTreeMap::new()));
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
        wire: Option<Wire>,
        request: EntryId,
        (response, blob): (EntryId, BlobId),
        reply: Reply,
    ) -> Option<&Failure> {
        self.usage.add(reply.usage);
        let Reply { message, fault, model, out_of_tokens, .. } = reply;
        let mut before_repair = BTreeMap::new();
        let (kind, reason) = match fault {
            Some(fault) => fault,
            None if !message.tool_calls.is_empty() => {
                if self.may_use_tools(question.settings)
                    && message.tool_calls.len() <= MAX_TOOL_CALLS_PER_TURN
                {
                    let reason = "it rated beside a tool call, and the call was then started over".into();
                    let turn =
                        Failure::of_text(question, request, FailureKind::Malformed, reason, &message.text);
                    self.has_rated |= turn.has_rated;
                    self.rated_turns.extend(turn.has_rated.then_some(turn));
                    self.history.push((message, FollowUp::Tools { response, results: Vec::new() }));
                    return None;
                }
                (FailureKind::Malformed, "it calls tools that were not on offer, or too many".into())
            }
            None => match (
                question.read(&message.text),
                self.take_repair().inspect(|before| before_repair.clone_from(&before.ratings)),
            ) {
                (Ok(answer), Some(before)) if !question.is_same(answer.substance(), before.clone()) => {
                    (FailureKind::RepairMovedRating, "the repair changed a rating, verdict or finding".into())
                }
                (Ok(answer), _) => {
                    self.has_rated |= !answer.items.is_empty();
                    self.counted = Some(Counted { response, reply: blob, model, answer });
                    return None;
                }
                (Err(fault), _) => match self.repairable(question, &message.text) {
                    Some(substance) => {
                        (self.repair_used, self.has_rated) = (true, true);
                        self.history.push((message, FollowUp::Repair { request, substance }));
                        return None;
                    }
                    None => (FailureKind::Malformed, fault),
                },
            },
        };
        let mut failure = Failure::of_text(question, request, kind, reason, &message.text);
        if question.rules > Rules::V1 {
            failure.has_rated |= !before_repair.is_empty();
            failure.readable.extend(before_repair);
        }
        let by_another = wire.is_some_and(|wire| !model.is_some_and(|model| wire.is_asked_model(&model)));
        self.has_rated |= failure.has_rated && !by_another;
        self.reading_is_over |= wire.is_some_and(Wire::parts_tools_from_schema)
            && question.settings.tool_turns > 0
            && (kind == FailureKind::Malformed || out_of_tokens);
        self.fail(failure);
        self.failures.last()
    }

    /// A reply that only ran out of room has had no chance to read, so it gets its tools back with the room.
    pub(super) fn output_cap_changed(&mut self) {
        self.reading_is_over &=
            self.failures.last().is_some_and(|failure| failure.kind != FailureKind::CutOff);
    }

    /// Drops the turns so far, which cannot be sent in another way. Ratings in them stay in sight.
    pub(super) fn start_over(&mut self) {
        self.reading_is_over = false;
        if self.counted.is_none() {
            std::mem::take(&mut self.rated_turns).into_iter().for_each(|turn| self.fail(turn));
        }
        let last = std::mem::take(&mut self.history).pop();
        if let Some((_, FollowUp::Repair { request, substance })) = last {
            let reason = "its format repair was never answered";
            self.fail(Failure::new(request, FailureKind::Malformed, reason, substance.ratings));
        }
    }

    /// Ends the repair. If it did not hold, the call is back at the request before it.
    fn take_repair(&mut self) -> Option<Substance> {
        match self.history.pop_if(|(_, follow_up)| matches!(follow_up, FollowUp::Repair { .. }))? {
            (_, FollowUp::Repair { substance, .. }) => Some(substance),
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
