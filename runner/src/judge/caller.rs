//! Asks a model outside any evaluation, with every request and reply in one stream of the ledger.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{
    Delivery, DraftFailed, DraftFinished, DraftRequested, DraftResponded, Purpose, Usage,
};
use scoreproof_ledger::task::{Backend, JudgeSpec};
use scoreproof_ledger::{BlobId, EntryId, Ledger, StreamId, StreamWriter};
use scoreproof_rules::Rules;
use scoreproof_rules::judge::FailureKind;
use scoreproof_rules::judge::pin::Pin;
use scoreproof_rules::judge::wire::{Block, Conversation, Reply, Wire};

use super::remedy::{Attempts, Failed, Remedy};
use super::{Client, Error, Options, Received};

pub(crate) struct Caller<'a> {
    ledger: &'a Ledger,
    options: &'a Options,
    writer: StreamWriter,
    client: Client,
    backend: Backend,
    model: String,
    pub(super) delivery: Delivery,
    /// Replies from drafts of the same name that did not finish, by the bytes of their request.
    pub(super) paid_for: BTreeMap<BlobId, Vec<DraftResponded>>,
    /// Requests that were sent, resends included.
    pub calls: usize,
    pub reused_calls: usize,
    pub usage: Usage,
}

/// Why a request got no answer.
pub(super) type Fault = (FailureKind, String);
/// What came back, or why nothing did.
type Answered = Result<(Received, Reply), String>;

impl<'a> Caller<'a> {
    pub(super) fn new(ledger: &'a Ledger, name: &str, pin: Pin, options: &'a Options) -> Result<Self, Error> {
        let client = Client::new(pin.judge, options, ledger)?;
        let (JudgeSpec::Model(backend, model), Some(delivery)) =
            (pin.judge, client.delivery(pin, None, options)?)
        else {
            return Err(Error::NoModel);
        };
        Ok(Self {
            writer: ledger.open_stream(Purpose::Draft { name: name.into() })?,
            backend: *backend,
            model: model.clone(),
            paid_for: BTreeMap::new(),
            ledger,
            options,
            client,
            delivery,
            calls: 0,
            reused_calls: 0,
            usage: Usage::default(),
        })
    }

    pub(super) fn endpoint(&self) -> Option<String> {
        self.client.configuration().endpoint
    }

    /// Sends `conversation` until `accept` takes the reply, in another way where the server refuses one.
    pub(super) fn converse<T>(
        &mut self,
        step: &str,
        conversation: impl Fn(Wire) -> Conversation,
        accept: impl Fn(&Reply) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        let mut attempts = Attempts::new(self.backend, self.options);
        loop {
            let (pinned, delivery) = (self.model.clone(), self.delivery.clone());
            let wire = Wire { rules: Rules::LATEST, pinned: &pinned, delivery: &delivery };
            let conversation = conversation(wire);
            let (body, least_tokens) = (wire.encode(&conversation), wire.least_tokens(&conversation));
            let read = |status, reply: &[u8]| wire.read(status, reply, least_tokens);
            for earlier in self.paid_for.remove(&BlobId::of(&body)).unwrap_or_default() {
                if let Ok(answer) =
                    accept(&read(earlier.status, &self.ledger.evidence()?.blob(earlier.reply)?))
                {
                    self.reused_calls += 1;
                    return Ok(answer);
                }
            }
            let (request, answer) = self.exchange(step, &body, read)?;
            let (kind, reason) = match &answer {
                Err(reason) => (FailureKind::Unanswered, reason.clone()),
                Ok((_, reply)) => match accept(reply) {
                    Ok(answer) => return Ok(answer),
                    Err(fault) => fault,
                },
            };
            self.writer.append(DraftFailed { request, reason: reason.chars().take(2000).collect() })?;
            let has_pdf = conversation.opening.iter().any(|block| matches!(block, Block::Pdf { .. }));
            let answer = answer.as_ref().ok();
            let failed = Failed {
                kind,
                delivery: &delivery,
                answer,
                has_pdf,
                has_ratings: false,
                schema_is_next: false,
            };
            match attempts.after(&failed) {
                Remedy::Resend(pause) => std::thread::sleep(pause),
                Remedy::Deliver(delivery, _) => self.delivery = delivery,
                Remedy::Stop(obstacle) => return Err(Error::NoReply { step: step.into(), reason, obstacle }),
            }
        }
    }

    fn exchange(
        &mut self,
        step: &str,
        body: &[u8],
        read: impl Fn(i32, &[u8]) -> Reply,
    ) -> Result<(EntryId, Answered), Error> {
        let requested = DraftRequested {
            step: step.into(),
            model: JudgeSpec::Model(self.backend, self.model.clone()),
            endpoint: self.endpoint(),
            body: self.writer.blobs().put(body)?,
        };
        let request = self.writer.append(requested)?.id;
        self.calls += 1;
        let received = match self.client.send(&self.delivery, body, None)? {
            Ok(received) => received,
            Err(reason) => return Ok((request, Err(reason))),
        };
        let reply = read(received.status, &received.reply);
        self.usage.add(reply.usage);
        self.writer.append(DraftResponded {
            request,
            status: received.status,
            request_id: received.request_id.clone(),
            reply: self.writer.blobs().put(&received.reply)?,
            redacted: received.redacted.clone(),
            usage: reply.usage,
        })?;
        Ok((request, Ok((received, reply))))
    }

    /// Seals the stream. Without `finished`, the next draft of this name reuses its replies.
    pub fn close(mut self, finished: Option<DraftFinished>) -> Result<StreamId, Error> {
        if let Some(finished) = finished {
            self.writer.append(finished)?;
        }
        let stream = self.writer.id();
        self.ledger.seal(self.writer)?;
        Ok(stream)
    }
}
