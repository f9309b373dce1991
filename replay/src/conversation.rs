//! What a judge was asked and what it said, call by call, whether or not it counts.

use std::collections::HashMap;

use scoreproof_ledger::event::{JudgeEvent, JudgeResponded, Part};
use scoreproof_ledger::{BlobId, EntryId, Event, Evidence, Result, StreamId};
use scoreproof_rules::judge::wire::{Message, Wire};
use scoreproof_rules::judge::{Evaluation, gist};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Conversation {
    pub call: String,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Turn {
    Request {
        /// What it says that no earlier request of this call did.
        parts: Vec<Part>,
        /// The same turn had been sent before.
        is_resend: bool,
        bytes: BlobId,
    },
    Reply(Reply),
    ToolResult {
        bytes: BlobId,
    },
    /// The request before it came to nothing.
    Failure {
        reason: String,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Reply {
    pub entry: EntryId,
    pub model: Option<String>,
    /// Its streamed pieces, joined.
    pub text: String,
    /// Each tool's name and arguments.
    pub tools: Vec<(String, String)>,
    /// The reply's prose is withheld, and this is the rest.
    pub is_gist: bool,
    /// The evaluation's ratings are read from it.
    pub counts: bool,
    pub bytes: BlobId,
}

impl Conversation {
    /// In the order of their first requests. None, if this release does not know the evaluation's rules.
    pub fn all(evidence: &Evidence, id: StreamId) -> Result<Vec<Self>> {
        let Some(mut evaluation) = Evaluation::opened(evidence, id)? else { return Ok(Vec::new()) };
        let (mut all, mut sent, mut place) = (Vec::<Self>::new(), HashMap::new(), None);
        for entry in evidence.entries(id)? {
            evaluation.apply(evidence, &entry)?;
            let Event::Judge(event) = entry.event else { continue };
            if let JudgeEvent::JudgeRequested(request) = &event {
                let known = all.iter().position(|it| it.call == request.call);
                all.extend(known.is_none().then(|| Self { call: request.call.clone(), turns: Vec::new() }));
                place = known.or(Some(all.len() - 1));
            }
            // One request is open at a time, so all that follows it belongs to its call.
            let Some(Self { call, turns }) = place.map(|place| &mut all[place]) else { continue };
            let Some((declared, progress)) = evaluation.calls().find(|(it, _)| it.id == *call) else {
                continue;
            };
            turns.push(match event {
                JudgeEvent::JudgeRequested(request) => {
                    let earlier = sent.insert(place, request.clone());
                    let is_resend = earlier.as_ref().is_some_and(|earlier| earlier.turn == request.turn);
                    let mut parts = request.parts;
                    parts.retain(|part| earlier.as_ref().is_none_or(|earlier| !earlier.parts.contains(part)));
                    let blob = evaluation.terms.question(declared).task.prompts.repair;
                    let repair = Part { name: "format repair".into(), blob, evaluator_only: false };
                    parts.extend((request.repair && !is_resend).then_some(repair));
                    Turn::Request { parts, is_resend, bytes: request.body }
                }
                JudgeEvent::JudgeResponded(response) => {
                    let counts =
                        progress.counted.as_ref().is_some_and(|counted| counted.response == entry.id);
                    Turn::Reply(Reply::read(evidence, entry.id, response, evaluation.wire(declared), counts)?)
                }
                JudgeEvent::ToolAnswered(answer) => Turn::ToolResult { bytes: answer.result },
                JudgeEvent::JudgeFailed(failed) => {
                    // The entry's own reason is withheld where it could quote the rubric.
                    let read = progress.failures.iter().rfind(|failure| failure.request == failed.request);
                    Turn::Failure {
                        reason: read.map_or(failed.reason, |it| format!("{}: {}", it.kind, it.reason)),
                    }
                }
                _ => continue,
            });
        }
        Ok(all)
    }
}

impl Turn {
    /// The blobs that hold its words, without the bytes that carried them.
    pub fn words(&self) -> Vec<BlobId> {
        match self {
            Self::Request { parts, .. } => parts.iter().map(|part| part.blob).collect(),
            Self::ToolResult { bytes } => vec![*bytes],
            Self::Reply(_) | Self::Failure { .. } => Vec::new(),
        }
    }

    /// Exactly what was sent or received.
    pub fn bytes(&self) -> Option<BlobId> {
        match self {
            Self::Request { bytes, .. } | Self::Reply(Reply { bytes, .. }) => Some(*bytes),
            Self::ToolResult { .. } | Self::Failure { .. } => None,
        }
    }
}

impl Reply {
    fn read(
        evidence: &Evidence,
        entry: EntryId,
        response: JudgeResponded,
        wire: Option<Wire>,
        counts: bool,
    ) -> Result<Self> {
        let received = response.received.filter(|&blob| evidence.blob_size(blob).is_some());
        let (is_gist, blob) = (received != response.received, received.unwrap_or(response.reply));
        let bytes = evidence.blob(blob)?;
        let read =
            if is_gist { gist::read(&bytes) } else { wire.map(|it| it.read(response.status, &bytes, None)) };
        let (text, tools) = match read.map(|reply| reply.message) {
            Some(Message { text, tool_calls, .. }) => {
                (text, tool_calls.into_iter().map(|tool| (tool.name, tool.arguments)).collect())
            }
            // Code replies with its answer and nothing else.
            None => (String::from_utf8_lossy(&bytes).into_owned(), Vec::new()),
        };
        Ok(Self { entry, model: response.model, text, tools, is_gist, counts, bytes: blob })
    }
}
