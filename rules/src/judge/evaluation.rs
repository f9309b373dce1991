//! An evaluation's state, as a fold over its entries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{
    Api, CheckExecuted, Delivery, DeliverySet, FindingSource, GateEvent, GateFound, JudgeConfigured,
    JudgeEvent, JudgeFailed, JudgeRequested, JudgeResponded, PromptSized, RunPurpose, TextExtracted,
    ToolAnswered,
};
use scoreproof_ledger::task::{Call, Cell, JudgeSettings, JudgeSpec, Mode, PdfHandling, Task};
use scoreproof_ledger::{BlobId, Entry, EntryId, Error, Event, Evidence, Fraction, Result, StreamId};

use super::answer::{Answer, Question};
use super::facts::Agreement;
use super::gist;
use super::pin::{Pin, Pins};
use super::progress::{CallProgress, Failure, Step};
use super::wire::{FailureKind, Reply, Wire};
use super::worksheet::Veto;
use crate::{Rules, v1};

/// What all of an evaluation's calls are asked under.
pub struct Terms {
    pub rules: Rules,
    pub judge: JudgeSpec,
    pub settings: JudgeSettings,
    task: Arc<Task>,
    mode: Mode,
}

impl Terms {
    pub fn question<'a>(&'a self, call: &'a Call) -> Question<'a> {
        Question::new(
            &self.task,
            call,
            self.mode,
            self.rules,
            Pin { judge: &self.judge, settings: &self.settings },
        )
    }
}

pub struct Evaluation {
    pub terms: Arc<Terms>,
    /// The unfinished evaluations whose answers it took over, oldest first.
    pub continues: Vec<StreamId>,
    /// How requests reach a model now.
    pub delivery: Option<Delivery>,
    /// In order, from the first evaluation that it continues.
    pub deliveries: Vec<DeliverySet>,
    /// For the next request, or the one in flight.
    pub sized: Option<PromptSized>,
    /// The run's calls, by their place in the task.
    calls: BTreeMap<usize, CallProgress>,
    pub configurations: Vec<JudgeConfigured>,
    /// Where its replies came from, those that it took over included.
    pub endpoints: BTreeSet<String>,
    pub extracted: Vec<TextExtracted>,
    pub executed: Vec<CheckExecuted>,
    pub findings: Vec<(EntryId, GateFound)>,
    /// Entries that break the protocol. They change nothing, and fail verification.
    pub violations: Vec<Violation>,
    /// A reply is known only by its [`gist`].
    pub prose_is_withheld: bool,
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
    pub fn new(task: &Arc<Task>, run: &RunPurpose, rules: Rules, pin: Pin) -> Self {
        let in_run = |(_, call): &(usize, &Call)| run.stage.as_ref().is_none_or(|stage| *stage == call.stage);
        let calls = task.calls.iter().enumerate().filter(in_run);
        let (judge, settings) = (pin.judge.clone(), pin.settings.clone());
        Self {
            terms: Arc::new(Terms { rules, judge, settings, task: task.clone(), mode: run.mode }),
            continues: Vec::new(),
            delivery: v1::delivery(pin).filter(|_| rules == Rules::V1),
            deliveries: Vec::new(),
            sized: None,
            calls: calls.map(|(index, _)| (index, CallProgress::default())).collect(),
            configurations: Vec::new(),
            endpoints: BTreeSet::new(),
            extracted: Vec::new(),
            executed: Vec::new(),
            findings: Vec::new(),
            violations: Vec::new(),
            prose_is_withheld: false,
            in_flight: None,
            unrecorded_failure: None,
        }
    }

    /// Takes over what the unfinished evaluation `id` has. Its open calls start from their first turn.
    pub fn continuing(self, id: StreamId, earlier: Self) -> Self {
        let Self {
            terms,
            mut continues,
            mut calls,
            deliveries,
            endpoints,
            extracted,
            executed,
            mut findings,
            ..
        } = earlier;
        continues.push(id);
        calls.values_mut().for_each(CallProgress::start_over);
        // Only the detectors of its own rules have a say.
        let is_detected = |found: &GateFound| matches!(found.source, FindingSource::Detector { .. });
        findings.retain(|(_, found)| terms.rules == self.terms.rules || !is_detected(found));
        Self { continues, calls, deliveries, endpoints, extracted, executed, findings, ..self }
    }

    /// The evaluation `id` before its own first entry. `None` if this release does not know its rules or judge.
    pub fn opened(evidence: &Evidence, id: StreamId) -> Result<Option<Self>> {
        let (ledger, info) = evidence.stream(id)?;
        let unknown = |what| Error::UnknownId { what, prefix: id.short() };
        let purpose = info.purpose.evaluation().ok_or_else(|| Error::wrong_kind(info, "evaluation"))?;
        let run =
            evidence.stream(purpose.run.stream)?.1.purpose.run().ok_or_else(|| unknown("judged run"))?;
        let task = evidence.task(run.task)?;
        let pins = Pins { catalog: ledger.catalog(), id: run.task, task: &task };
        let pin = pins.of_evaluation(info, purpose);
        let all = pins.series(purpose.run.stream, pin);
        let series = all.iter().find(|series| series.iter().any(|member| member.id == id));
        let mut earlier = None;
        for member in series.into_iter().flatten() {
            let Some(rules) = Self::known_rules(member) else { break };
            let mut evaluation = Self::new(&task, run, rules, pin);
            if let Some((id, earlier)) = earlier {
                evaluation = evaluation.continuing(id, earlier);
            }
            if member.id == id {
                return Ok(Some(evaluation));
            }
            earlier = Some((member.id, evaluation.with_entries(evidence, member.id)?));
        }
        Ok(None)
    }

    /// As [`Self::opened`], with all its entries.
    pub fn load(evidence: &Evidence, id: StreamId) -> Result<Option<Self>> {
        Self::opened(evidence, id)?.map(|evaluation| evaluation.with_entries(evidence, id)).transpose()
    }

    /// The rules of an evaluation, if this release knows them and its judge.
    pub fn known_rules(info: &StreamInfo) -> Option<Rules> {
        let purpose = info.purpose.evaluation().filter(|it| !matches!(it.judge, JudgeSpec::Unknown(_)))?;
        Rules::numbered(purpose.rules)
    }

    fn with_entries(mut self, evidence: &Evidence, id: StreamId) -> Result<Self> {
        evidence.entries(id)?.iter().try_for_each(|entry| self.apply(evidence, entry)).map(|()| self)
    }

    /// How the requests of `call` travel now. `None` where code answers it.
    pub fn wire(&self, call: &Call) -> Option<Wire<'_>> {
        wire(&self.terms, self.delivery.as_ref(), call)
    }

    pub fn pdf(&self) -> PdfHandling {
        self.delivery.as_ref().map_or(self.terms.settings.pdf, |delivery| delivery.pdf)
    }

    /// Whether its judge gave any rating that can be read. Only a judge that never did may be amended.
    pub fn has_rated(&self) -> bool {
        let by_its_judge = |call: &Call| *call.judge(&self.terms.judge) == self.terms.judge;
        self.calls().any(|(call, progress)| progress.has_rated && by_its_judge(call))
    }

    /// How many failed replies hold ratings, whichever model gave them.
    pub fn rated_failures(&self) -> usize {
        self.calls
            .values()
            .flat_map(|progress| &progress.failures)
            .filter(|failure| failure.has_rated)
            .count()
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Call, &CallProgress)> {
        self.calls.iter().map(|(index, progress)| (&self.terms.task.calls[*index], progress))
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

    /// Where the judge's choice in `cell` stands among its column's: 0 for the first, and 1 for the last.
    pub(crate) fn share_in(&self, cell: &Cell) -> Option<Fraction> {
        let sheet =
            self.calls().flat_map(|(call, _)| &call.worksheets).find(|sheet| sheet.id == cell.worksheet)?;
        let choices = &sheet.columns.iter().find(|column| column.id == cell.column)?.choices;
        let place = choices.iter().position(|choice| Some(&**choice) == self.cell(cell))?;
        Some(Fraction::new(place as i64, choices.len().max(2) as i64 - 1))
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

    /// The findings in the answers that count.
    pub fn judge_findings(&self) -> impl Iterator<Item = GateFound> {
        self.answers().flat_map(|(call, answer)| {
            let source = || FindingSource::Judge { call: call.id.clone() };
            answer
                .findings
                .iter()
                .map(move |finding| GateFound { source: source(), finding: finding.clone() })
        })
    }

    /// The same, as their entries should read.
    pub fn findings_to_record(&self) -> impl Iterator<Item = GateFound> {
        self.judge_findings().map(|mut found| {
            let is_its =
                |call: &Call| matches!(&found.source, FindingSource::Judge { call: id } if *id == call.id);
            if self.calls().any(|(call, _)| is_its(call) && self.terms.question(call).withholds_prose()) {
                found.finding.summary = gist::WITHHELD.into();
            }
            found
        })
    }

    /// The entry that records `found`.
    pub fn entry_of(&self, found: &GateFound) -> Option<EntryId> {
        let agreement = |recorded| Agreement::of_findings(self.terms.rules, recorded, found);
        let agreeing = self.findings.iter().filter(|(_, recorded)| agreement(recorded) > Agreement::Differs);
        agreeing.min_by_key(|(_, recorded)| agreement(recorded) < Agreement::Same).map(|(id, _)| *id)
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
            Event::Judge(JudgeEvent::DeliverySet(set)) if self.terms.rules > Rules::V1 => {
                self.delivery_set(set)
            }
            Event::Judge(JudgeEvent::PromptSized(sized)) if self.terms.rules > Rules::V1 => {
                self.between_requests("a prompt's size").map(|()| self.sized = Some(*sized))
            }
            Event::Judge(JudgeEvent::TextExtracted(extracted)) => self.text_extracted(extracted),
            Event::Judge(JudgeEvent::CheckExecuted(executed)) => self.check_executed(executed),
            Event::Judge(JudgeEvent::JudgeRequested(request)) => self.requested(entry.id, request),
            Event::Judge(JudgeEvent::JudgeResponded(response)) => {
                let received = response.received.filter(|&blob| evidence.blob_size(blob).is_some());
                let blob = received.unwrap_or(response.reply);
                self.responded(entry.id, response, blob, &evidence.blob(blob)?)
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

    fn between_requests(&self, what: &str) -> Result<(), Breach> {
        let late = || out_of_turn(&format!("{what} is recorded while a request is open"));
        self.in_flight.map_or(Ok(()), |_| Err(late()))
    }

    fn delivery_set(&mut self, set: &DeliverySet) -> Result<(), Breach> {
        self.between_requests("a delivery")?;
        let new = &set.delivery;
        if !matches!(&self.terms.judge, JudgeSpec::Model(backend, _) if Api::all_of(*backend).contains(&new.api))
        {
            return Err(("request-differs", "its delivery names an API that its judge does not have".into()));
        }
        for (progress, old) in self.calls.values_mut().zip(self.delivery.iter().cycle()) {
            if (old.api, &old.model, old.pdf) != (new.api, &new.model, new.pdf) {
                progress.start_over();
            } else if old.max_output_tokens != new.max_output_tokens {
                progress.output_cap_changed();
            }
        }
        (self.delivery, self.sized) = (Some(new.clone()), None);
        self.deliveries.push(set.clone());
        Ok(())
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
        if self.configurations.is_empty() || self.delivery.is_none() && self.terms.judge != JudgeSpec::Checks
        {
            return Err((
                "endpoint-unrecorded",
                format!("call {call} was made before its endpoint and delivery were recorded"),
            ));
        }
        if self.in_flight.is_some() {
            return Err(("parallel-calls", format!("call {call} was sent while another request was open")));
        }
        if self.calls().any(|(known, _)| known.id == *call && !self.is_ready(known)) {
            return Err(out_of_turn(&format!("call {call} was made before a call that it waits for")));
        }
        let found = self.calls.iter_mut().find(|(index, _)| self.terms.task.calls[**index].id == *call);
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

    fn responded(
        &mut self,
        id: EntryId,
        response: &JudgeResponded,
        blob: BlobId,
        bytes: &[u8],
    ) -> Result<(), Breach> {
        let open = self.in_flight.take_if(|(request, _)| *request == response.request);
        let (request, index) = open.ok_or(("second-sample", "a reply answers no open request".to_owned()))?;
        let call = &self.terms.task.calls[index];
        let (question, wire) = (self.terms.question(call), wire(&self.terms, self.delivery.as_ref(), call));
        let least_tokens = self.sized.take().map(|sized| sized.least_tokens);
        let misstated = || ("misstated-reply", "what it states is not what its reply says".to_owned());
        let is_gist = response.received.is_some_and(|received| received != blob);
        let reply = match wire {
            _ if response.received.is_some() && !self.terms.question(call).withholds_prose() => {
                return Err(misstated());
            }
            _ if is_gist => gist::read(bytes).ok_or_else(misstated)?,
            Some(wire) => wire.read(response.status, bytes, least_tokens),
            None => Reply::of_code(bytes),
        };
        self.prose_is_withheld |= is_gist;
        let configured = self.configurations.last().filter(|_| wire.is_some() && reply.model.is_some());
        self.endpoints.extend(configured.and_then(|configured| configured.endpoint.clone()));
        let by_its_model =
            || wire.zip(reply.model.as_ref()).is_some_and(|(wire, model)| wire.is_asked_model(model));
        let faithful = (&reply.model, reply.usage) == (&response.model, response.usage)
            && match response.received {
                Some(_) if is_gist => reply.fault.is_some() || by_its_model(),
                Some(_) => BlobId::of(&gist::of(question, &reply)) == response.reply,
                None => true,
            };
        let progress = self.calls.get_mut(&index).expect("an open request has a call");
        self.unrecorded_failure = progress.replied(question, wire, request, (id, blob), reply).cloned();
        faithful.then_some(()).ok_or_else(misstated)
    }

    fn failed(&mut self, failed: &JudgeFailed) -> Result<(), Breach> {
        if self.unrecorded_failure.take_if(|failure| failure.request == failed.request).is_some() {
            return Ok(());
        }
        let open = self.in_flight.take_if(|(request, _)| *request == failed.request);
        let (request, index) =
            open.ok_or(("discarded-reply", "a usable reply is recorded as a failure".to_owned()))?;
        self.sized = None;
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

fn wire<'a>(terms: &'a Terms, delivery: Option<&'a Delivery>, call: &Call) -> Option<Wire<'a>> {
    let JudgeSpec::Model(_, pinned) = call.judge(&terms.judge) else { return None };
    Some(Wire { rules: terms.rules, pinned, delivery: delivery? })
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
        | FailureKind::PromptCut
        | FailureKind::Refusal
        | FailureKind::Malformed => "unrecorded-failure",
    };
    (code, format!("the reply before it was taken as valid, but {}", failure.reason))
}
