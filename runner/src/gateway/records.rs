//! What an exchange hands over to be recorded, and how that is stored.

use std::collections::BTreeMap;

use hyper::body::Bytes;
use scoreproof_ledger::event::{FoundSource, GatewayAnswered, GatewayEvent, GatewayRequested, SourcesFound};
use scoreproof_ledger::task::salt;
use scoreproof_ledger::{BlobId, Result, json};
use scoreproof_rules::gateway::Reading;
use tokio::sync::oneshot;

use crate::run::Journal;
use crate::secrets::Redactions;

/// The mean size of a request's parts. It doubles as often as is needed for their ids to fit an entry.
const PART_BYTES: usize = 8 << 10;
const MAX_PARTS: usize = 200;

pub struct Record {
    pub content: Content,
    pub durable: Option<oneshot::Sender<()>>,
}

/// Events whose blobs are still to be stored.
pub enum Content {
    Note(GatewayEvent),
    Request(GatewayRequested, Bytes),
    Answer {
        answer: GatewayAnswered,
        reply: Vec<u8>,
        found: Option<Vec<FoundSource>>,
        redactions: Vec<Redactions>,
    },
}

impl Record {
    /// `secret` salts what a bundle may withhold.
    pub fn store(
        self,
        journal: &Journal,
        secret: &str,
    ) -> Result<(GatewayEvent, Option<oneshot::Sender<()>>)> {
        let put = |bytes: &[u8]| journal.writer.blobs().put(bytes);
        let scrub = |place: String, bytes: &[u8]| {
            let (bytes, redactions) = journal.secrets.scrub(bytes);
            journal.note(place, redactions);
            bytes
        };
        let event = match self.content {
            Content::Note(GatewayEvent::GatewayRefused(mut refused)) => {
                refused.request = journal.text("gateway refusal", &refused.request);
                refused.reason = journal.text("gateway refusal's reason", &refused.reason);
                GatewayEvent::GatewayRefused(refused)
            }
            Content::Note(event) => event,
            Content::Request(mut request, body) => {
                let place = format!("gateway request {}", request.exchange);
                request.path = journal.text(format_args!("{place} path"), &request.path);
                request.model =
                    request.model.map(|model| journal.text(format_args!("{place} model"), &model));
                request.changes.iter_mut().for_each(|change| *change = journal.text(&place, change));
                let body = scrub(place, &body);
                request.size = body.len() as u64;
                let salted = request.evaluator_only;
                let put = |part| if salted { put(&salt::with_line(secret, part)) } else { put(part) };
                request.parts = parts(&body).into_iter().map(put).collect::<Result<_>>()?;
                GatewayEvent::GatewayRequested(request)
            }
            Content::Answer { mut answer, reply, found, redactions } => {
                let place = format!("gateway reply {}", answer.exchange);
                redactions.into_iter().for_each(|redactions| journal.note(&place, redactions));
                let reply = scrub(place.clone(), &reply);
                answer.size = reply.len() as u64;
                answer.reply = (!reply.is_empty()).then(|| put(&reply)).transpose()?;
                if answer.usage.is_some() {
                    let reading = Reading::of(&reply);
                    (answer.usage, answer.model) = (Some(reading.usage()), reading.model);
                }
                if let Some(found) = found {
                    let lines =
                        found.iter().flat_map(|source| json::encode(source).into_iter().chain([b'\n']));
                    let list = scrub(format!("{place} sources"), &lines.collect::<Vec<_>>());
                    answer.sources = Some(tally(&found, put(&list)?, list.len() as u64));
                }
                GatewayEvent::GatewayAnswered(answer)
            }
        };
        Ok((event, self.durable))
    }
}

fn tally(found: &[FoundSource], list: BlobId, size: u64) -> SourcesFound {
    let mut tally = SourcesFound { list, size, served: 0, dropped: BTreeMap::new() };
    for source in found {
        *source.dropped.map_or(&mut tally.served, |why| tally.dropped.entry(why).or_default()) += 1;
    }
    tally
}

/// Cuts after a `},` that the text before it chooses, so that the history which each turn of a
/// conversation sends again falls into the same parts. No cut can split a credential.
fn parts(body: &[u8]) -> Vec<&[u8]> {
    let mean = PART_BYTES.max((2 * body.len() / MAX_PARTS).next_power_of_two());
    let (mut parts, mut start, mut last) = (Vec::new(), 0, 0);
    for end in memchr::memmem::find_iter(body, b"},").map(|found| found + 2) {
        let hash = blake3::hash(&body[last.max(end.saturating_sub(256))..end]);
        let lot = u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash is longer")) % mean as u64;
        if lot < (end - last) as u64 && parts.len() + 1 < MAX_PARTS {
            parts.push(&body[std::mem::replace(&mut start, end)..end]);
        }
        last = end;
    }
    parts.extend(Some(&body[start..]).filter(|rest| !rest.is_empty()));
    parts
}
