//! Asks a model for answers in JSON, with every request and reply in one stream of the ledger.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{
    DraftEvent, DraftFailed, DraftFinished, DraftRequested, DraftResponded, Purpose,
};
use scoreproof_ledger::task::{Backend, JudgeSettings, JudgeSpec};
use scoreproof_ledger::{BlobId, Event, Evidence, Ledger, StreamId, StreamWriter};
use scoreproof_rules::judge::FailureKind;
use scoreproof_rules::judge::ordered::Json;
use scoreproof_rules::judge::wire::{self, Block, Conversation, Reply};
use serde::de::DeserializeOwned;

use super::Error;
use crate::judge::{self, Client, Received};

pub struct Caller<'a> {
    ledger: &'a Ledger,
    evidence: Evidence,
    writer: StreamWriter,
    client: Client,
    model: JudgeSpec,
    backend: Backend,
    /// Each call sets the last block and the schema.
    conversation: Conversation,
    max_resends: u32,
    /// Replies from drafts of the same name that did not finish, by the bytes of their request.
    paid_for: BTreeMap<BlobId, Vec<DraftResponded>>,
    /// Requests that were sent, resends included.
    pub calls: usize,
    pub reused_calls: usize,
}

/// Why a request got no answer.
type Fault = (FailureKind, String);

impl<'a> Caller<'a> {
    /// `shared` is the material that goes before each prompt.
    pub fn open(
        ledger: &'a Ledger,
        name: &str,
        model: &JudgeSpec,
        options: &judge::Options,
        system: &str,
        shared: String,
    ) -> Result<Self, Error> {
        let JudgeSpec::Model(backend, model_name) = model else { return Err(Error::NoModel) };
        let (client, evidence) = (Client::new(model, options, ledger)?, ledger.evidence()?);
        let purpose = Purpose::Draft { name: name.into() };
        let conversation = Conversation {
            model: model_name.clone(),
            settings: JudgeSettings::default(),
            system: system.into(),
            opening: vec![Block::Text(shared)],
            turns: Vec::new(),
            schema: Json::default(),
            tools: Vec::new(),
            tools_open: false,
        };
        Ok(Self {
            paid_for: unfinished_replies(&evidence, &purpose)?,
            writer: ledger.open_stream(purpose)?,
            model: model.clone(),
            backend: *backend,
            max_resends: options.max_resends,
            ledger,
            evidence,
            client,
            conversation,
            calls: 0,
            reused_calls: 0,
        })
    }

    /// Resends the same request until a reply reads as `T`, or the resends run out.
    pub fn ask<T: DeserializeOwned>(&mut self, step: &str, prompt: String, schema: Json) -> Result<T, Error> {
        self.conversation.opening.splice(1.., [Block::Text(prompt)]);
        self.conversation.schema = schema;
        let body = wire::encode(self.backend, &self.conversation);
        for earlier in self.paid_for.remove(&BlobId::of(&body)).unwrap_or_default() {
            if let Ok(answer) =
                answer(wire::read(&self.model, earlier.status, &self.evidence.blob(earlier.reply)?))
            {
                self.reused_calls += 1;
                return Ok(answer);
            }
        }
        let mut resends = 0;
        loop {
            let (received, (kind, reason)) = match self.exchange(step, &body)? {
                (_, Ok(answer)) => return Ok(answer),
                (received, Err(fault)) => (received, fault),
            };
            match Received::pause(received.as_ref(), kind, resends).filter(|_| resends < self.max_resends) {
                Some(pause) => std::thread::sleep(pause),
                None => return Err(Error::NoReply { step: step.into(), reason }),
            }
            resends += 1;
        }
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        step: &str,
        body: &[u8],
    ) -> Result<(Option<Received>, Result<T, Fault>), Error> {
        let requested = DraftRequested {
            step: step.into(),
            model: self.model.clone(),
            endpoint: self.client.configuration().endpoint,
            body: self.writer.blobs().put(body)?,
        };
        let request = self.writer.append(requested)?.id;
        self.calls += 1;
        let received = self.client.send(body, None)?;
        let answer = match &received {
            Err(reason) => Err((FailureKind::Unanswered, reason.clone())),
            Ok(received) => {
                let read = wire::read(&self.model, received.status, &received.reply);
                self.writer.append(DraftResponded {
                    request,
                    status: received.status,
                    request_id: received.request_id.clone(),
                    reply: self.writer.blobs().put(&received.reply)?,
                    redacted: received.redacted.clone(),
                    usage: read.usage,
                })?;
                answer(read)
            }
        };
        if let Err((_, reason)) = &answer {
            self.writer.append(DraftFailed { request, reason: reason.chars().take(2000).collect() })?;
        }
        Ok((received.ok(), answer))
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

fn answer<T: DeserializeOwned>(reply: Reply) -> Result<T, Fault> {
    // The parser's own message could quote hidden text, which an entry must not hold.
    let malformed = |error: serde_json::Error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        (FailureKind::Malformed, format!("the reply does not follow the schema at {place}"))
    };
    reply.fault.map_or_else(|| serde_json::from_str(&reply.message.text).map_err(malformed), Err)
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
