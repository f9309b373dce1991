//! One sitting of an evaluation: its calls, one after another, until they are done or it must stop.

use scoreproof_ledger::event::{Delivery, GateFound, JudgeFailed, JudgeResponded, TextExtracted};
use scoreproof_ledger::task::{Call, JudgeSpec};
use scoreproof_ledger::{Entry, EntryId, Event, StreamWriter};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::gates::{DETECTORS, Detector};
use scoreproof_rules::judge::wire::Reply;
use scoreproof_rules::judge::{CallProgress, Evaluation, Request, Requests, Step, Terms, checks, gist};

use super::remedy::{Attempts, Failed, Obstacle, Remedy};
use super::{Client, Error, Options, Progress, Received};

const HAS_STATE: &str = "a run's calls all have a state";

pub(super) struct Session<'a> {
    pub frozen: &'a Frozen<'a>,
    pub terms: &'a Terms,
    pub client: &'a Client,
    pub writer: StreamWriter,
    pub evaluation: Evaluation,
    pub options: &'a Options,
    pub watch: &'a mut dyn FnMut(Progress),
}

impl<'a> Session<'a> {
    /// Returns the stream, to be sealed, once every call has a valid reply.
    pub fn run(
        mut self,
        delivery: Option<Delivery>,
        texts: Vec<(TextExtracted, String)>,
    ) -> Result<Option<StreamWriter>, Error> {
        if self.writer.head().sealed {
            return Ok(Some(self.writer));
        }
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
        if let Some(entry) = delivery.map(|delivery| self.client.entry(delivery, None))
            && self
                .evaluation
                .deliveries
                .last()
                .filter(|_| self.evaluation.delivery.is_some())
                .is_none_or(|last| (&last.delivery, &last.headers) != (&entry.delivery, &entry.headers))
        {
            self.append(entry)?;
        }
        for (extracted, text) in texts {
            self.writer.blobs().put(text.as_bytes())?;
            self.append(extracted)?;
        }
        let mut detectors: Vec<&Detector> = DETECTORS.iter().collect();
        self.record_findings(&mut detectors)?;
        let run = self.frozen.run;
        for call in run.task.calls_of(run.stage()) {
            let obstacle = self.make_call(call)?;
            self.record_findings(&mut detectors)?;
            let Some(obstacle) = obstacle else { continue };
            // One rating would make it too late to amend a judge that can never finish.
            let goes_on = obstacle.is_of_one_call() && (obstacle.may_pass() || self.evaluation.has_rated());
            (self.watch)(Progress::GaveUp {
                call,
                progress: self.evaluation.progress(&call.id).expect(HAS_STATE),
                obstacle,
            });
            if !goes_on {
                break;
            }
        }
        Ok(self.evaluation.is_answered().then_some(self.writer))
    }

    fn append(&mut self, event: impl Into<Event>) -> Result<Entry, Error> {
        let entry = self.writer.append(event)?;
        self.evaluation.apply(self.frozen.evidence, &entry)?;
        assert_eq!(self.evaluation.violations, [], "the runner keeps the protocol that it is checked by");
        Ok(entry)
    }

    fn progress(&self, call: &Call) -> &CallProgress {
        self.evaluation.progress(&call.id).expect(HAS_STATE)
    }

    /// Records the findings that have become due, and takes their detectors off the list.
    fn record_findings(&mut self, detectors: &mut Vec<&Detector>) -> Result<(), Error> {
        let mut due: Vec<GateFound> = self.evaluation.findings_to_record().collect();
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
            let reason = match self
                .frozen
                .run
                .task
                .calls
                .iter()
                .any(|call| self.terms.question(call).withholds_prose())
            {
                true => format!("{}: {}", failure.kind, gist::WITHHELD),
                false => failure.reason.chars().take(2000).collect(),
            };
            self.append(JudgeFailed { request: failure.request, reason })?;
        }
        Ok(())
    }

    /// The call's requests as they are delivered now, with their parts in the ledger.
    fn requests(&self, call: &'a Call) -> Result<Requests<'a>, Error> {
        let requests = Requests::new(self.frozen, self.terms.question(call), self.evaluation.pdf())?;
        for part in &requests.parts {
            // An imported run's blobs are copied, so that this ledger's own bundles are whole.
            self.writer.blobs().put(&part.bytes(self.frozen.evidence)?)?;
        }
        Ok(requests)
    }

    /// Returns what stood in its way, if it had to be given up.
    fn make_call(&mut self, call: &'a Call) -> Result<Option<Obstacle>, Error> {
        if matches!(self.progress(call).step(), Step::Done) || !self.evaluation.is_ready(call) {
            return Ok(None);
        }
        let mut requests = self.requests(call)?;
        let JudgeSpec::Model(backend, _) = call.judge(&self.terms.judge) else {
            let request = self.record_request(requests.next(self.progress(call), None)?)?.0;
            let reply = checks::reply(self.frozen, &self.evaluation, self.terms.question(call))?;
            self.record_reply(call, request, &Received::new(0, reply), &Reply::default())?;
            return Ok(self.progress(call).counted.is_none().then_some(Obstacle::Refused));
        };
        let mut attempts = Attempts::new(*backend, self.options);
        loop {
            match self.progress(call).step() {
                Step::Done => return Ok(None),
                Step::AnswerTool { response, index, tool } => {
                    let (answered, text) = requests.answer_tool(response, index, tool)?;
                    self.writer.blobs().put(text.as_bytes())?;
                    self.append(answered)?;
                }
                Step::Send => match self.exchange(call, &requests, &mut attempts)? {
                    None => {}
                    Some(Remedy::Resend(pause)) if pause.is_zero() => {}
                    Some(Remedy::Resend(pause)) => {
                        (self.watch)(Progress::Waiting(pause));
                        std::thread::sleep(pause);
                    }
                    Some(Remedy::Deliver(delivery, reason)) => {
                        if let Some(before) = &self.evaluation.delivery {
                            (self.watch)(Progress::Redelivering { before, after: &delivery, reason });
                        }
                        self.append(self.client.entry(delivery, Some(reason)))?;
                        requests = self.requests(call)?;
                    }
                    Some(Remedy::Stop(obstacle)) => return Ok(Some(obstacle)),
                },
            }
        }
    }

    /// One request to a model, and its reply or the lack of one. Returns what to do if it failed.
    fn exchange(
        &mut self,
        call: &'a Call,
        requests: &Requests,
        attempts: &mut Attempts,
    ) -> Result<Option<Remedy>, Error> {
        let progress = self.evaluation.progress(&call.id).expect(HAS_STATE);
        (self.watch)(Progress::Sending { call, progress });
        let (failures, was_reading) = (progress.failures.len(), !progress.reading_is_over);
        let request = requests.next(progress, self.evaluation.wire(call))?;
        let least_tokens = request.sized.map(|sized| sized.least_tokens);
        let (request, body) = self.record_request(request)?;
        let wire = self.evaluation.wire(call).expect("a model's delivery is on record");
        let delivery = wire.delivery.clone();
        let answer = match self.client.send(&delivery, &body, Some((self.frozen, call)))? {
            Ok(received) => {
                let reply = wire.read(received.status, &received.reply, least_tokens);
                self.record_reply(call, request, &received, &reply)?;
                Some((received, reply))
            }
            Err(reason) => self.append(JudgeFailed { request, reason }).map(|_| None)?,
        };
        let progress = self.evaluation.progress(&call.id).expect(HAS_STATE);
        let Some(failure) = progress.failures.get(failures) else { return Ok(None) };
        (self.watch)(Progress::Failed { call, failure });
        Ok(Some(attempts.after(&Failed {
            kind: failure.kind,
            delivery: &delivery,
            answer: answer.as_ref(),
            has_pdf: requests.attaches_pdf(),
            has_ratings: failure.has_rated,
            schema_is_next: was_reading && progress.reading_is_over,
        })))
    }

    fn record_request(
        &mut self,
        Request { sized, event, body }: Request,
    ) -> Result<(EntryId, Vec<u8>), Error> {
        if let Some(sized) = sized {
            // It is made durable with the request.
            self.evaluation.apply(self.frozen.evidence, self.writer.stage(sized)?)?;
        }
        self.writer.blobs().put(&body)?;
        Ok((self.append(event)?.id, body))
    }

    fn record_reply(
        &mut self,
        call: &Call,
        request: EntryId,
        received: &Received,
        read: &Reply,
    ) -> Result<(), Error> {
        let blobs = self.writer.blobs();
        let whole = blobs.put(&received.reply)?;
        let gist = self
            .terms
            .question(call)
            .withholds_prose()
            .then(|| blobs.put(&gist::of(self.terms.question(call), read)))
            .transpose()?;
        self.append(JudgeResponded {
            request,
            status: received.status,
            request_id: received.request_id.clone(),
            reply: gist.unwrap_or(whole),
            received: gist.map(|_| whole),
            transcript: received.transcript.as_ref().map(|transcript| blobs.put(transcript)).transpose()?,
            redacted: received.redacted.clone(),
            model: read.model.clone(),
            usage: read.usage,
        })?;
        self.record_failure()
    }
}
