//! A model for drafting tasks and skills.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{DraftEvent, DraftFinished, DraftResponded, Enforcement, Purpose};
use scoreproof_ledger::task::{JudgeSettings, JudgeSpec};
use scoreproof_ledger::{BlobId, Event, Evidence, Ledger};
use scoreproof_rules::judge::ordered::Json;
use scoreproof_rules::judge::pin::Pin;
use scoreproof_rules::judge::wire::{Block, Conversation, Reply, Wire};
use scoreproof_rules::judge::{FailureKind, unfenced};
use scoreproof_tasks::model::{self, Model, Reads, Record};

use super::{Caller, Error, Options, pdf};

/// Its errors are this module's [`Error`].
pub struct Drafter {
    pub ledger: Ledger,
    pub spec: JudgeSpec,
    pub options: Options,
}

struct Drafting<'a> {
    caller: Caller<'a>,
    system: String,
    shared: String,
}

impl Model for Drafter {
    fn spec(&self) -> &JudgeSpec {
        &self.spec
    }

    fn open(
        &self,
        name: &str,
        system: &str,
        shared: String,
    ) -> Result<Box<dyn model::Conversation + '_>, model::Error> {
        let evidence = self.ledger.evidence().map_err(Error::from)?;
        let paid_for = unfinished_replies(&evidence, &Purpose::Draft { name: name.into() })?;
        let pin = Pin { judge: &self.spec, settings: &JudgeSettings::default() };
        let mut caller = Caller::new(&self.ledger, name, pin, &self.options)?;
        caller.paid_for = paid_for;
        Ok(Box::new(Drafting { caller, system: system.into(), shared }))
    }

    fn read_pdf(&self, bytes: Vec<u8>) -> Result<Option<Vec<String>>, model::Error> {
        Ok(pdf::pages(&self.options.binary, bytes).map_err(Error::from)?)
    }
}

impl model::Conversation for Drafting<'_> {
    fn ask_until(
        &mut self,
        step: &str,
        prompt: String,
        schema: Json,
        reads: Reads,
    ) -> Result<String, model::Error> {
        let conversation = |wire: Wire| {
            let enforced = wire.delivery.schema != Enforcement::Off;
            let prompt = match enforced || prompt.contains(schema.get()) {
                true => prompt.clone(),
                false => format!("{prompt}\n\nThe answer's JSON Schema:\n{schema}\n"),
            };
            Conversation {
                system: self.system.clone(),
                opening: vec![Block::Text(self.shared.clone()), Block::Text(prompt)],
                schema: enforced.then(|| schema.clone()),
                ..Conversation::default()
            }
        };
        // The parser's own message could quote hidden text, which an entry must not hold.
        let malformed = |error: serde_json::Error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            (FailureKind::Malformed, format!("the reply does not follow the schema at {place}"))
        };
        let answer = |reply: &Reply| {
            let text = unfenced(&reply.message.text);
            reply.fault.clone().map_or_else(|| reads(text).map(|()| text.into()).map_err(malformed), Err)
        };
        Ok(self.caller.converse(step, conversation, answer)?)
    }

    fn close(self: Box<Self>, finished: Option<DraftFinished>) -> Result<Record, model::Error> {
        let (calls, reused_calls) = (self.caller.calls, self.caller.reused_calls);
        Ok(Record { stream: self.caller.close(finished)?, calls, reused_calls })
    }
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
