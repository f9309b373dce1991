//! Asks a model outside any evaluation, with every request and reply in one stream of the ledger.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{
    Delivery, DraftEvent, DraftFailed, DraftFinished, DraftRequested, DraftResponded, Enforcement, Purpose,
    Usage,
};
use scoreproof_ledger::task::{Backend, JudgeSettings, JudgeSpec};
use scoreproof_ledger::{BlobId, EntryId, Event, Evidence, Ledger, StreamId, StreamWriter};
use scoreproof_rules::Rules;
use scoreproof_rules::judge::ordered::Json;
use scoreproof_rules::judge::pin::Pin;
use scoreproof_rules::judge::wire::{Block, Conversation, Reply, Wire};
use scoreproof_rules::judge::{FailureKind, unfenced};
use serde::de::DeserializeOwned;

use super::remedy::{Attempts, Failed, Remedy};
use super::{Client, Error, Options, Received};

pub struct Caller<'a> {
    ledger: &'a Ledger,
    options: &'a Options,
    writer: StreamWriter,
    client: Client,
    backend: Backend,
    model: String,
    pub(super) delivery: Delivery,
    /// The system prompt, and the material that goes before each prompt.
    preface: (String, String),
    /// Replies from drafts of the same name that did not finish, by the bytes of their request.
    paid_for: BTreeMap<BlobId, Vec<DraftResponded>>,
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
            preface: Default::default(),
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

    /// For [`Self::ask`]. `shared` is the material that goes before each prompt.
    pub fn open(
        ledger: &'a Ledger,
        name: &str,
        model: &JudgeSpec,
        options: &'a Options,
        system: &str,
        shared: String,
    ) -> Result<Self, Error> {
        let paid_for = unfinished_replies(&ledger.evidence()?, &Purpose::Draft { name: name.into() })?;
        let caller =
            Self::new(ledger, name, Pin { judge: model, settings: &JudgeSettings::default() }, options)?;
        Ok(Self { preface: (system.into(), shared), paid_for, ..caller })
    }

    pub(super) fn endpoint(&self) -> Option<String> {
        self.client.configuration().endpoint
    }

    /// Asks until a reply reads as `T`, or nothing more can be tried.
    pub fn ask<T: DeserializeOwned>(&mut self, step: &str, prompt: String, schema: Json) -> Result<T, Error> {
        let (system, shared) = self.preface.clone();
        let conversation = |wire: Wire| {
            let enforced = wire.delivery.schema != Enforcement::Off;
            let prompt = match enforced || prompt.contains(schema.get()) {
                true => prompt.clone(),
                false => format!("{prompt}\n\nThe answer's JSON Schema:\n{schema}\n"),
            };
            Conversation {
                system: system.clone(),
                opening: vec![Block::Text(shared.clone()), Block::Text(prompt)],
                schema: enforced.then(|| schema.clone()),
                ..Conversation::default()
            }
        };
        self.converse(step, conversation, answer)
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

fn answer<T: DeserializeOwned>(reply: &Reply) -> Result<T, Fault> {
    // The parser's own message could quote hidden text, which an entry must not hold.
    let malformed = |error: serde_json::Error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        (FailureKind::Malformed, format!("the reply does not follow the schema at {place}"))
    };
    reply
        .fault
        .clone()
        .map_or_else(|| serde_json::from_str(unfenced(&reply.message.text)).map_err(malformed), Err)
}

fn unfinished_replies(
    evidence: &Evidence,
    purpose: &Purpose,
) -> Result<BTreeMap<BlobId, Vec<DraftResponded>>, Error> {
    let (mut bodies, mut replies) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    let own = evidence.ledgers()[0].catalog().id();
    for (_, stream) in evidence
        .streams()
        .filter(|(ledger, stream)| ledger.catalog().id() == own && stream.purpose == *purpose)
    {
        for entry in evidence.entries(stream.id)? {
            match entry.event {
                Event::Draft(DraftEvent::DraftRequested(request)) => {
                    bodies.extend([(entry.id, request.body)])
                }
                Event::Draft(DraftEvent::DraftResponded(response)) => {
                    if let Some(body) = bodies.get(&response.request) {
                        replies.entry(*body).or_default().push(response);
                    }
                }
                Event::Draft(DraftEvent::DraftFinished(_)) => replies.clear(),
                _ => {}
            }
        }
    }
    Ok(replies)
}
