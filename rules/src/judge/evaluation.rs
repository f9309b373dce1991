//! An evaluation's state, as a fold over its entries.

use std::collections::BTreeMap;
use std::sync::Arc;

use scoreproof_ledger::event::{
    CheckExecuted, FindingSource, GateEvent, GateFound, JudgeConfigured, JudgeEvent, JudgeFailed,
    JudgeRequested, JudgeResponded, TextExtracted, ToolAnswered,
};
use scoreproof_ledger::task::{Call, Cell, JudgeSpec, Mode, Task};
use scoreproof_ledger::{Entry, EntryId, Error, Event, Evidence, Result, StreamId};

use super::answer::{Answer, Question};
use super::progress::{CallProgress, Failure, FailureKind, Step};
use super::wire;
use super::worksheet::Veto;
use crate::Run;

pub struct Evaluation {
    pub judge: JudgeSpec,
    task: Arc<Task>,
    mode: Mode,
    /// The run's calls, by their place in the task.
    calls: BTreeMap<usize, CallProgress>,
    pub configurations: Vec<JudgeConfigured>,
    pub extracted: Vec<TextExtracted>,
    pub executed: Vec<CheckExecuted>,
    pub findings: Vec<(EntryId, GateFound)>,
    /// Entries that break the protocol. They change nothing, and fail verification.
    pub violations: Vec<Violation>,
    /// The request that awaits its reply, and its call.
    in_flight: Option<(EntryId, usize)>,
    /// A reply has failed, and the record does not say so yet.
    pub unrecorded_failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub code: &'static str,
    pub message: String,
}

type Breach = (&'static str, String);

impl Evaluation {
    pub fn new(run: &Run, judge: JudgeSpec) -> Self {
        let in_run = |(_, call): &(usize, &Call)| run.stage().is_none_or(|stage| stage == call.stage);
        Self {
            judge,
            task: run.task.clone(),
            mode: run.purpose.mode,
            calls: run
                .task
                .calls
                .iter()
                .enumerate()
                .filter(in_run)
                .map(|(index, _)| (index, CallProgress::default()))
                .collect(),
            configurations: Vec::new(),
            extracted: Vec::new(),
            executed: Vec::new(),
            findings: Vec::new(),
            violations: Vec::new(),
            in_flight: None,
            unrecorded_failure: None,
        }
    }

    /// Reads the evaluation `id` of `run`. Its rules version is the caller's to check.
    pub fn load(evidence: &Evidence, run: &Run, id: StreamId) -> Result<Self> {
        let purpose = evidence.stream(id)?.1.purpose.evaluation();
        let purpose = purpose.ok_or(Error::UnknownId { what: "evaluation", prefix: id.short() })?;
        let mut evaluation = Self::new(run, purpose.judge.clone());
        evidence.entries(id)?.iter().try_for_each(|entry| evaluation.apply(evidence, entry))?;
        Ok(evaluation)
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Call, &CallProgress)> {
        self.calls.iter().map(|(index, progress)| (&self.task.calls[*index], progress))
    }

    pub fn progress(&self, call: &str) -> Option<&CallProgress> {
        self.calls().find(|(candidate, _)| candidate.id == call).map(|(_, progress)| progress)
    }

    /// The answers that count, with their calls.
    pub fn answers(&self) -> impl Iterator<Item = (&Call, &Answer)> {
        self.calls().filter_map(|(call, progress)| Some((call, &progress.counted.as_ref()?.answer)))
    }

    pub fn is_answered(&self) -> bool {
        self.calls.values().all(|progress| progress.counted.is_some())
    }

    /// Whether the calls that `call` waits for have been answered.
    pub fn is_ready(&self, call: &Call) -> bool {
        call.after.iter().all(|id| self.progress(id).is_some_and(|progress| progress.counted.is_some()))
    }

    /// What the judge wrote in `cell`.
    pub fn cell(&self, cell: &Cell) -> Option<&str> {
        let filled = self.answers().find_map(|(_, answer)| answer.worksheets.get(&cell.worksheet))?;
        filled.rows().first()?.get(&cell.column).map(String::as_str)
    }

    /// The items that the answers' worksheets zero, each with its first veto.
    pub fn vetoes(&self) -> BTreeMap<&str, Veto> {
        let mut vetoed = BTreeMap::new();
        for (call, answer) in self.answers() {
            for sheet in &call.worksheets {
                let Some(veto) = answer.worksheets.get(&sheet.id).and_then(|filled| filled.veto(sheet))
                else {
                    continue;
                };
                for item in &sheet.zeroes {
                    vetoed.entry(item.as_str()).or_insert_with(|| veto.clone());
                }
            }
        }
        vetoed
    }

    pub fn execution(&self, item: &str, check: u32) -> Option<&CheckExecuted> {
        self.executed.iter().find(|executed| executed.item == item && executed.check == check)
    }

    pub fn in_flight(&self) -> Option<EntryId> {
        self.in_flight.map(|(request, _)| request)
    }

    /// The findings in the answers that count, as their entries should read.
    pub fn judge_findings(&self) -> impl Iterator<Item = GateFound> {
        self.answers().flat_map(|(call, answer)| {
            let source = || FindingSource::Judge { call: call.id.clone() };
            answer
                .findings
                .iter()
                .map(move |finding| GateFound { source: source(), finding: finding.clone() })
        })
    }

    /// The entry that records `found`.
    pub fn entry_of(&self, found: &GateFound) -> Option<EntryId> {
        self.findings.iter().find(|(_, recorded)| recorded == found).map(|(id, _)| *id)
    }

    pub fn apply(&mut self, evidence: &Evidence, entry: &Entry) -> Result<()> {
        if !matches!(entry.event, Event::Judge(JudgeEvent::JudgeFailed(_)))
            && let Some(failure) = self.unrecorded_failure.take()
        {
            self.violate(entry, passed_off(&failure));
        }
        let outcome = match &entry.event {
            Event::Judge(JudgeEvent::JudgeConfigured(configured)) => {
                self.configurations.push(configured.clone());
                Ok(())
            }
            Event::Judge(JudgeEvent::TextExtracted(extracted)) => self.text_extracted(extracted),
            Event::Judge(JudgeEvent::CheckExecuted(executed)) => self.check_executed(executed),
            Event::Judge(JudgeEvent::JudgeRequested(request)) => self.requested(entry.id, request),
            Event::Judge(JudgeEvent::JudgeResponded(response)) => {
                self.responded(entry.id, response, &evidence.blob(response.reply)?)
            }
            Event::Judge(JudgeEvent::JudgeFailed(failed)) => self.failed(failed),
            Event::Judge(JudgeEvent::ToolAnswered(answered)) => self.tool_answered(answered),
            Event::Gate(GateEvent::GateFound(found)) => {
                self.findings.push((entry.id, found.clone()));
                Ok(())
            }
            Event::Seal | Event::Unknown(_) => Ok(()),
            other => Err((
                "misplaced-entry",
                format!("a `{}` entry does not belong in an evaluation", other.kind()),
            )),
        };
        outcome.unwrap_or_else(|breach| self.violate(entry, breach));
        Ok(())
    }

    fn violate(&mut self, entry: &Entry, (code, what): Breach) {
        self.violations.push(Violation { code, message: format!("entry {}: {what}", entry.seq) });
    }

    fn text_extracted(&mut self, extracted: &TextExtracted) -> Result<(), Breach> {
        let late = self.calls.values().any(|progress| progress.requests > 0);
        if late || self.extracted.iter().any(|earlier| earlier.path == extracted.path) {
            return Err(out_of_turn("a PDF's text is recorded twice, or after the first request"));
        }
        self.extracted.push(extracted.clone());
        Ok(())
    }

    fn check_executed(&mut self, executed: &CheckExecuted) -> Result<(), Breach> {
        let item = &executed.item;
        if self.execution(item, executed.check).is_some() {
            return Err(("second-sample", format!("a check of item {item} was run twice")));
        }
        if !self.calls().any(|(call, progress)| progress.requests == 0 && call.items.contains(item)) {
            return Err(out_of_turn(&format!("a check of item {item} was run after its call, or has none")));
        }
        self.executed.push(executed.clone());
        Ok(())
    }

    fn requested(&mut self, id: EntryId, request: &JudgeRequested) -> Result<(), Breach> {
        let call = &request.call;
        if self.configurations.is_empty() {
            return Err((
                "endpoint-unrecorded",
                format!("call {call} was made before its endpoint was recorded"),
            ));
        }
        if self.in_flight.is_some() {
            return Err(("parallel-calls", format!("call {call} was sent while another request was open")));
        }
        if self.calls().any(|(known, _)| known.id == *call && !self.is_ready(known)) {
            return Err(out_of_turn(&format!("call {call} was made before a call that it waits for")));
        }
        let found = self.calls.iter_mut().find(|(index, _)| self.task.calls[**index].id == *call);
        let (index, progress) = found.ok_or_else(|| out_of_turn(&format!("this run has no call {call}")))?;
        match progress.step() {
            Step::Done => Err(("second-sample", format!("call {call} was sent again after a valid reply"))),
            Step::Send if (request.turn, request.repair) == (progress.turn(), progress.is_repairing()) => {
                progress.sent();
                self.in_flight = Some((id, *index));
                Ok(())
            }
            _ if request.repair => {
                Err(("void-repair", format!("call {call} asks for a repair that the rules do not allow")))
            }
            _ => Err(out_of_turn(&format!("call {call} is not at turn {}", request.turn))),
        }
    }

    fn responded(&mut self, id: EntryId, response: &JudgeResponded, bytes: &[u8]) -> Result<(), Breach> {
        let open = self.in_flight.take_if(|(request, _)| *request == response.request);
        let (request, index) = open.ok_or(("second-sample", "a reply answers no open request".to_owned()))?;
        let question = Question::new(&self.task, &self.task.calls[index], self.mode, &self.judge);
        let reply = wire::read(question.judge, response.status, bytes);
        let faithful = (&reply.model, reply.usage) == (&response.model, response.usage);
        let progress = self.calls.get_mut(&index).expect("an open request has a call");
        self.unrecorded_failure = progress.replied(question, request, (id, response.reply), reply).cloned();
        faithful
            .then_some(())
            .ok_or(("misstated-reply", "the model or usage that it states is not its reply's".into()))
    }

    fn failed(&mut self, failed: &JudgeFailed) -> Result<(), Breach> {
        if self.unrecorded_failure.take_if(|failure| failure.request == failed.request).is_some() {
            return Ok(());
        }
        let open = self.in_flight.take_if(|(request, _)| *request == failed.request);
        let (request, index) =
            open.ok_or(("discarded-reply", "a usable reply is recorded as a failure".to_owned()))?;
        self.calls.get_mut(&index).expect("an open request has a call").unanswered(request, &failed.reason);
        Ok(())
    }

    fn tool_answered(&mut self, answered: &ToolAnswered) -> Result<(), Breach> {
        let awaits = |progress: &&mut CallProgress| matches!(progress.step(), Step::AnswerTool { response, index, .. } if (response, index) == (answered.response, answered.index));
        let progress = self.calls.values_mut().find(awaits);
        progress
            .ok_or(("forged-tool-result", "no reply asked for this tool result".to_owned()))?
            .tool_answered(answered);
        Ok(())
    }
}

fn out_of_turn(what: &str) -> Breach {
    ("out-of-turn", what.into())
}

/// The evaluation went on as if a failed reply were good.
fn passed_off(failure: &Failure) -> Breach {
    let code = match failure.kind {
        FailureKind::OtherModel => "fallback-model",
        FailureKind::RepairMovedRating => "repair-moved-rating",
        FailureKind::Resampled => "second-sample",
        FailureKind::Unanswered
        | FailureKind::ProviderError
        | FailureKind::CutOff
        | FailureKind::Refusal
        | FailureKind::Malformed => "unrecorded-failure",
    };
    (code, format!("the reply before it was taken as valid, but {}", failure.reason))
}
