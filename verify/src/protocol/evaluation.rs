//! An evaluation kept the rules: each request, tool result and finding is built again and compared.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{
    EvaluationPurpose, FindingSource, GateFound, JudgeEvent, JudgeRequested, JudgeResponded, ToolAnswered,
};
use scoreproof_ledger::task::{Backend, Call, JudgeSpec};
use scoreproof_ledger::{BlobId, Entry, Error, Event, Evidence, Result};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::gates::DETECTORS;
use scoreproof_rules::judge::pin::Pins;
use scoreproof_rules::judge::wire::claude_code;
use scoreproof_rules::judge::{Agreement, Evaluation, Requests, Step, Terms, checks};
use scoreproof_rules::words::changes;
use scoreproof_rules::{Rules, Run};

use crate::report::StreamReport;

pub(super) fn report_unknown(purpose: &EvaluationPurpose, report: StreamReport) {
    let (code, what) = match (&purpose.judge, Rules::numbered(purpose.rules)) {
        (JudgeSpec::Unknown(judge), Some(_)) => ("unknown-judge", format!("its judge, {judge:.200}, is")),
        (_, Some(_)) => ("unknown-rules", "it continues an evaluation whose rules are".into()),
        (_, None) => ("unknown-rules", format!("it follows rules version {}, which is", purpose.rules)),
    };
    report.incomplete(code, format!("{what} unknown to this release"));
}

/// Builds the evaluation as it checks it. `None` if this release does not know its rules or judge.
pub(super) fn check(
    evidence: &Evidence,
    run: &Run,
    info: &StreamInfo,
    purpose: &EvaluationPurpose,
    report: StreamReport,
) -> Result<Option<Evaluation>> {
    let Some(mut evaluation) = Evaluation::opened(evidence, info.id)? else {
        report_unknown(purpose, report);
        return Ok(None);
    };
    let entries = evidence.entries(info.id)?;
    let mut left = &entries[..];
    match run.frozen() {
        None => report.fail("nothing-frozen", "it judges a run that froze no submission"),
        Some(_) => replay(evidence, run, info, &mut evaluation, &mut left, report)
            .unwrap_or_else(|error| report.unreadable(&error)),
    }
    // A withheld file ends the checks, but the replies still give a score.
    left.iter().try_for_each(|entry| evaluation.apply(evidence, entry))?;
    Ok(Some(evaluation))
}

/// Checks and applies the entries that are `left`, up to one that cannot be checked.
fn replay(
    evidence: &Evidence,
    run: &Run,
    info: &StreamInfo,
    evaluation: &mut Evaluation,
    left: &mut &[Entry],
    report: StreamReport,
) -> Result<()> {
    let mut frozen = Frozen::of(evidence, run)?;
    evaluation.extracted.iter().for_each(|extracted| frozen.add_extracted(extracted));
    for entry in *left {
        if let Event::Judge(JudgeEvent::TextExtracted(extracted)) = &entry.event {
            frozen.add_extracted(extracted);
        }
    }
    let terms = evaluation.terms.clone();
    let mut replay = Replay {
        frozen: &frozen,
        terms: &terms,
        inherited_findings: evaluation.findings.len(),
        evaluation,
        requests: BTreeMap::new(),
        open_call: None,
        report,
    };
    while let [entry, rest @ ..] = *left {
        match &entry.event {
            Event::Judge(JudgeEvent::JudgeRequested(request)) => replay.request(entry.seq, request)?,
            Event::Judge(JudgeEvent::JudgeResponded(response)) => replay.response(entry.seq, response)?,
            Event::Judge(JudgeEvent::ToolAnswered(answered)) => replay.tool_result(entry.seq, answered)?,
            _ => {}
        }
        replay.evaluation.apply(evidence, entry)?;
        *left = rest;
    }
    let complete = info.is_complete();
    let replaced = !complete && Pins::of(evidence.stream(info.id)?.0.catalog(), run).is_replaced(info);
    replay.compare_findings(complete, replaced)?;
    replay.finish(complete, replaced);
    Ok(())
}

struct Replay<'a> {
    frozen: &'a Frozen<'a>,
    terms: &'a Terms,
    evaluation: &'a mut Evaluation,
    /// They were checked in the evaluation that this one continues.
    inherited_findings: usize,
    requests: BTreeMap<&'a str, Requests<'a>>,
    /// The call of the latest request.
    open_call: Option<&'a Call>,
    report: StreamReport<'a>,
}

impl<'a> Replay<'a> {
    /// A request that is out of turn is left to [`Evaluation::apply`], which names the breach.
    fn request(&mut self, seq: u64, recorded: &JudgeRequested) -> Result<()> {
        let (task, id) = (&*self.frozen.run.task, &recorded.call);
        self.open_call = task.calls.iter().find(|call| call.id == *id);
        let (Some(call), Some(progress)) = (self.open_call, self.evaluation.progress(id)) else {
            return Ok(());
        };
        if !matches!(progress.step(), Step::Send)
            || (recorded.turn, recorded.repair) != (progress.turn(), progress.is_repairing())
        {
            return Ok(());
        }
        let question = self.terms.question(call);
        let pdf = self.evaluation.pdf();
        if self.requests.get(&*call.id).is_none_or(|known| known.pdf != pdf) {
            self.requests.insert(&call.id, Requests::new(self.frozen, question, pdf)?);
        }
        let requests = &self.requests[&*call.id];
        let unread =
            |(path, _): &(&str, BlobId)| self.frozen.file(path).is_some_and(|file| file.extracted.is_none());
        if let Some((path, _)) = Requests::pdfs(self.frozen, question).into_iter().find(unread) {
            self.report
                .fail("request-differs", format!("entry {seq}: call {id} was made without reading {path:?}"));
        }
        let outline = requests.parts.iter().map(|draft| (&draft.name, draft.evaluator_only));
        if !outline.eq(recorded.parts.iter().map(|part| (&part.name, part.evaluator_only))) {
            self.report.fail(
                "request-differs",
                format!("entry {seq}: call {id} has other parts than the rules give it"),
            );
            return Ok(());
        }
        for (draft, part) in requests.parts.iter().zip(&recorded.parts) {
            let expected = self.report.unless_withheld(
                task,
                "that the inputs were quoted to the judge faithfully",
                draft.part(),
            )?;
            if expected.is_some_and(|expected| expected != *part) {
                let code = match &*part.name {
                    "rubric" | "checks" => "other-rubric",
                    "system" | "format" => "other-prompt",
                    _ => "other-submission",
                };
                self.report.fail(
                    code,
                    format!("entry {seq}: the `{}` part of call {id} is not the frozen one", part.name),
                );
                return Ok(());
            }
        }
        let body = "that each request's bytes are its parts and nothing else";
        let expected = match requests.next(progress, self.evaluation.wire(call)) {
            // It holds the earlier turns in the judge's words.
            _ if self.evaluation.prose_is_withheld && progress.turn() > 0 => {
                self.report.unchecked(body);
                None
            }
            // A withheld tool result, whose class was checked when it was recorded.
            Err(Error::MissingBlob(blob)) if progress.withheld_results().any(|result| result == blob) => {
                self.report.unchecked(body);
                None
            }
            other => self.report.unless_withheld(task, body, other)?,
        };
        if expected
            .is_some_and(|expected| (&expected.event, expected.sized) != (recorded, self.evaluation.sized))
        {
            self.report.fail(
                "request-differs",
                format!("entry {seq}: the bytes sent for call {id} are not its parts and nothing else"),
            );
        }
        Ok(())
    }

    fn response(&mut self, seq: u64, recorded: &JudgeResponded) -> Result<()> {
        let Some(call) = self.open_call else { return Ok(()) };
        if recorded.received.is_some_and(|blob| self.frozen.evidence.blob_size(blob).is_none()) {
            self.report.unchecked("that the ratings on record are those in the judge's own words");
        }
        match (call.judge(&self.terms.judge), recorded.transcript) {
            // Here the checks and their gold data decide the rating, so without them nothing is established.
            (JudgeSpec::Checks, _) => match self.rate_again(seq, call, recorded.reply) {
                Ok(Agreement::Same) => {}
                Ok(Agreement::Reworded) => self.note_rewording(),
                // A check may read a worksheet's cell, which a gist does not have.
                Ok(Agreement::Differs) if self.evaluation.prose_is_withheld => {
                    self.report.incomplete(
                        "absent-evidence",
                        "its checks cannot be run again without the judge's own replies",
                    );
                }
                Ok(Agreement::Differs) => self.report.fail(
                    "checks-differ",
                    format!("entry {seq}: the checks of call {} give other ratings", call.id),
                ),
                Err(Error::MissingBlob(_)) => {
                    let message = "its ratings cannot be computed again without the checks, their labels and the frozen files; \
                        `export --disclose` includes a task's hidden text";
                    self.report.incomplete("absent-evidence", message);
                }
                Err(error) => return Err(error),
            },
            (JudgeSpec::Model(Backend::ClaudeCode, _), Some(transcript)) => {
                match self.frozen.evidence.blob(transcript) {
                    Ok(whole)
                        if BlobId::of(&claude_code::without_tool_results(&whole))
                            == recorded.received.unwrap_or(recorded.reply) => {}
                    Ok(_) => self.report.fail(
                        "misstated-reply",
                        format!("entry {seq}: the reply is not the client's transcript"),
                    ),
                    Err(Error::MissingBlob(_)) => {
                        self.report.unchecked("that each reply is the client's whole transcript")
                    }
                    Err(error) => return Err(error),
                }
            }
            (JudgeSpec::Model(Backend::ClaudeCode, _), None) | (JudgeSpec::Model(..), Some(_)) => {
                self.report.fail(
                    "misstated-reply",
                    format!("entry {seq}: a transcript belongs to a client's reply, and only there"),
                );
            }
            (JudgeSpec::Model(..), None) | (JudgeSpec::Unknown(_), _) => {}
        }
        Ok(())
    }

    fn rate_again(&mut self, seq: u64, call: &'a Call, recorded: BlobId) -> Result<Agreement> {
        let question = self.terms.question(call);
        for execution in checks::pending(self.frozen, self.evaluation, question)? {
            let message = format!("entry {seq}: item {} was rated without running its check", execution.item);
            self.report.fail("checks-differ", message);
        }
        let reply = checks::reply(self.frozen, self.evaluation, question)?;
        Ok(Agreement::of_replies(self.terms.rules, &reply, &self.frozen.evidence.blob(recorded)?))
    }

    fn note_rewording(&mut self) {
        let message = "it words a check's rationale or a detector's summary otherwise than this release; the facts agree";
        self.report.note("reworded", message);
    }

    fn tool_result(&mut self, seq: u64, recorded: &ToolAnswered) -> Result<()> {
        let asked = self.evaluation.calls().find_map(|(call, progress)| match progress.step() {
            Step::AnswerTool { response, index, tool }
                if (response, index) == (recorded.response, recorded.index) =>
            {
                Some((self.requests.get(&*call.id)?, tool))
            }
            _ => None,
        });
        let Some((requests, tool)) = asked else { return Ok(()) };
        let expected = if self.evaluation.prose_is_withheld && tool.name == "search" {
            self.report.unchecked("what the judge's searches found");
            None
        } else {
            let result = requests.answer_tool(recorded.response, recorded.index, tool);
            self.report.unless_withheld(
                &self.frozen.run.task,
                "what the judge's tools read from the inputs",
                result,
            )?
        };
        if requests.tool_is_evaluator_only(tool) != recorded.evaluator_only
            || expected.is_some_and(|(expected, _)| expected != *recorded)
        {
            self.report.fail(
                "forged-tool-result",
                format!("entry {seq} is not what `{}` gives on the frozen files", tool.name),
            );
        }
        Ok(())
    }

    fn finish(self, complete: bool, replaced: bool) {
        let Self { evaluation, report, .. } = self;
        for violation in &evaluation.violations {
            report.fail(violation.code, &violation.message);
        }
        if replaced {
            report.note(
                "superseded",
                "it was left unfinished, and a later evaluation or an amendment took its place",
            );
            return;
        }
        for [before, after] in evaluation.deliveries.array_windows() {
            let changed = changes(&before.delivery, &after.delivery).join(", ");
            if !changed.is_empty() {
                report.note("delivery-changed", format!("its delivery was changed: {changed}"));
            }
        }
        for (call, progress) in evaluation.calls() {
            let id = &call.id;
            if complete && progress.counted.is_none() {
                report.fail(
                    "call-unanswered",
                    format!("it is sealed as complete, but call {id} has no valid reply"),
                );
            }
            if !progress.failures.is_empty() {
                let kinds: Vec<_> =
                    progress.failures.iter().map(|failure| failure.kind.to_string()).collect();
                report.note(
                    "resent",
                    format!("call {id} failed ({}); resends: {}", kinds.join(", "), progress.resends),
                );
            }
            if progress.repair_used {
                report.note("repaired", format!("call {id} used its one format repair"));
            }
            let differing: BTreeSet<_> = progress
                .failures
                .iter()
                .flat_map(|failure| progress.differing(failure))
                .map(String::as_str)
                .collect();
            if !differing.is_empty() {
                let items = Vec::from_iter(differing).join(", ");
                report.note(
                    "failed-reply-differs",
                    format!("a failed reply to call {id} rates {items} otherwise than the one that counts"),
                );
            }
        }
        if !evaluation.executed.is_empty() {
            let unconfined = evaluation.executed.iter().any(|executed| executed.enforced.is_empty());
            let how = if unconfined { ", without isolation" } else { "" };
            report.note(
                "executed",
                format!("its executed checks are as the operator ran them{how}, and are not run again"),
            );
        }
        if !evaluation.extracted.is_empty() {
            report.note(
                "extracted-text",
                "the text of its PDFs is the operator's extraction, and is not made again",
            );
        }
    }

    /// An evaluation that stopped early may not have got to its findings. One that finished has no such excuse.
    fn compare_findings(&mut self, complete: bool, replaced: bool) -> Result<()> {
        let task = &self.frozen.run.task;
        let mut due: Vec<GateFound> = self.evaluation.findings_to_record().collect();
        let mut unchecked: Vec<FindingSource> = Vec::new();
        let has_answers = self.evaluation.answers().next().is_some();
        for detector in DETECTORS.iter().filter(|detector| detector.is_due(task, self.evaluation)) {
            let found = detector.run(self.frozen, self.evaluation);
            match self.report.unless_withheld(task, &format!("the `{}` detector", detector.name), found)? {
                Some(found) => due.extend(found),
                None => unchecked.push(detector.source()),
            }
        }
        for found in due.iter().filter(|found| self.evaluation.entry_of(found).is_none()) {
            let message =
                format!("the record lacks this {} finding: {}", found.finding.gate, found.finding.summary);
            if complete {
                self.report.fail("dropped-finding", message);
            } else if has_answers && !replaced {
                self.report.incomplete("finding-pending", message);
            }
        }
        let mut reworded = false;
        for (id, found) in &self.evaluation.findings[self.inherited_findings..] {
            match due.iter().map(|due| Agreement::of_findings(self.terms.rules, due, found)).max() {
                _ if unchecked.contains(&found.source) => {}
                Some(Agreement::Same) => {}
                Some(Agreement::Reworded) => reworded = true,
                Some(Agreement::Differs) | None => {
                    let (gate, id) = (found.finding.gate, id.short());
                    let message = format!("neither the judge nor a detector gives the {gate} finding {id}");
                    self.report.fail("invented-finding", message);
                }
            }
        }
        if reworded {
            self.note_rewording();
        }
        Ok(())
    }
}
