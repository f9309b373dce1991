//! One sitting of an evaluation: its calls, one after another, until they are done or it must stop.

use scoreproof_ledger::event::{GateFound, JudgeFailed, JudgeResponded, TextExtracted};
use scoreproof_ledger::task::{Call, JudgeSpec};
use scoreproof_ledger::{Entry, EntryId, Event, StreamWriter};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::gates::{DETECTORS, Detector};
use scoreproof_rules::judge::{CallProgress, Evaluation, FailureKind, Requests, Step, checks, wire};

use super::{Client, Error, Options, Progress, Received, question};

pub(super) struct Session<'a> {
    pub frozen: &'a Frozen<'a>,
    pub judge: &'a JudgeSpec,
    pub client: &'a Client,
    pub writer: StreamWriter,
    pub evaluation: Evaluation,
    pub options: &'a Options,
    pub watch: &'a mut dyn FnMut(Progress),
}

impl<'a> Session<'a> {
    /// Returns the stream, to be sealed, once every call has a valid reply.
    pub fn run(mut self, texts: Vec<(TextExtracted, String)>) -> Result<Option<StreamWriter>, Error> {
        // The last sitting may have been cut off at any entry.
        self.record_failure()?;
        if let Some(request) = self.evaluation.in_flight() {
            self.append(JudgeFailed {
                request,
                reason: "the evaluation was interrupted before a reply came".into(),
            })?;
        }
        let configured = self.client.configuration();
        if self.evaluation.configurations.last() != Some(&configured) {
            self.append(configured)?;
        }
        for (extracted, text) in texts {
            self.writer.blobs().put(text.as_bytes())?;
            self.append(extracted)?;
        }
        let mut detectors: Vec<&Detector> = DETECTORS.iter().collect();
        self.record_findings(&mut detectors)?;
        let run = self.frozen.run;
        for call in run.task.calls_of(run.stage()) {
            let reachable = self.make_call(call)?;
            self.record_findings(&mut detectors)?;
            if !reachable {
                break;
            }
        }
        Ok((self.evaluation.is_answered() || self.writer.head().sealed).then_some(self.writer))
    }

    fn append(&mut self, event: impl Into<Event>) -> Result<Entry, Error> {
        let entry = self.writer.append(event)?;
        self.evaluation.apply(self.frozen.evidence, &entry)?;
        assert_eq!(self.evaluation.violations, [], "the runner keeps the protocol that it is checked by");
        Ok(entry)
    }

    fn progress(&self, call: &Call) -> &CallProgress {
        self.evaluation.progress(&call.id).expect("a run's calls all have a state")
    }

    /// Records the findings that have become due, and takes their detectors off the list.
    fn record_findings(&mut self, detectors: &mut Vec<&Detector>) -> Result<(), Error> {
        let mut due: Vec<GateFound> = self.evaluation.judge_findings().collect();
        for detector in
            detectors.extract_if(.., |detector| detector.is_due(&self.frozen.run.task, &self.evaluation))
        {
            due.extend(detector.run(self.frozen, &self.evaluation)?);
        }
        for found in due {
            if self.evaluation.entry_of(&found).is_none() {
                self.append(found)?;
            }
        }
        Ok(())
    }

    fn record_failure(&mut self) -> Result<(), Error> {
        if let Some(failure) = self.evaluation.unrecorded_failure.clone() {
            self.append(JudgeFailed {
                request: failure.request,
                reason: failure.reason.chars().take(2000).collect(),
            })?;
        }
        Ok(())
    }

    /// Returns false if the judge is out of reach, so that the other calls need not try.
    fn make_call(&mut self, call: &'a Call) -> Result<bool, Error> {
        if matches!(self.progress(call).step(), Step::Done) || !self.evaluation.is_ready(call) {
            return Ok(true);
        }
        let requests = Requests::new(self.frozen, question(self.frozen.run, call, self.judge))?;
        for part in &requests.parts {
            // An imported run's blobs are copied, so that this ledger's own bundles are whole.
            self.writer.blobs().put(&part.bytes(self.frozen.evidence)?)?;
        }
        let mut resends = 0;
        loop {
            match self.progress(call).step() {
                Step::Done => return Ok(true),
                Step::AnswerTool { response, index, tool } => {
                    let (answered, text) = requests.answer_tool(response, index, tool)?;
                    self.writer.blobs().put(text.as_bytes())?;
                    self.append(answered)?;
                }
                Step::Send => {
                    let failures = self.progress(call).failures.len();
                    let received = self.exchange(call, &requests)?;
                    let Some(failure) = self.progress(call).failures.get(failures).cloned() else { continue };
                    (self.watch)(Progress::Failed { call, failure: &failure });
                    let pause = Received::pause(received.as_ref(), failure.kind, resends);
                    let Some(pause) = pause.filter(|_| resends < self.options.max_resends) else {
                        return Ok(failure.kind != FailureKind::Unanswered
                            && !received.is_some_and(|received| received.blocks_other_calls()));
                    };
                    resends += 1;
                    if !pause.is_zero() {
                        (self.watch)(Progress::Waiting(pause));
                        std::thread::sleep(pause);
                    }
                }
            }
        }
    }

    /// One request, and its reply or the lack of one.
    fn exchange(&mut self, call: &'a Call, requests: &Requests) -> Result<Option<Received>, Error> {
        let progress = self.evaluation.progress(&call.id).expect("a run's calls all have a state");
        (self.watch)(Progress::Sending { call, progress });
        let request = requests.next(progress)?;
        self.writer.blobs().put(&request.body)?;
        let id = self.append(request.event)?.id;
        let received = match call.judge(self.judge) {
            JudgeSpec::Checks => {
                let question = question(self.frozen.run, call, self.judge);
                Ok(Received::new(0, checks::reply(self.frozen, &self.evaluation, question)?))
            }
            JudgeSpec::Model(..) => self.client.send(&request.body, Some((self.frozen, call)))?,
        };
        match &received {
            Ok(received) => self.record_reply(call, id, received)?,
            Err(reason) => drop(self.append(JudgeFailed { request: id, reason: reason.clone() })?),
        }
        Ok(received.ok())
    }

    fn record_reply(&mut self, call: &Call, request: EntryId, received: &Received) -> Result<(), Error> {
        let blobs = self.writer.blobs();
        let read = wire::read(call.judge(self.judge), received.status, &received.reply);
        self.append(JudgeResponded {
            request,
            status: received.status,
            request_id: received.request_id.clone(),
            reply: blobs.put(&received.reply)?,
            transcript: received.transcript.as_ref().map(|transcript| blobs.put(transcript)).transpose()?,
            redacted: received.redacted.clone(),
            model: read.model,
            usage: read.usage,
        })?;
        self.record_failure()
    }
}
