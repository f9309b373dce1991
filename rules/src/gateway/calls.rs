//! A stream's model calls, each request with its answer.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{GatewayAnswered, GatewayEvent, GatewayRequested};
use scoreproof_ledger::{BlobId, Entry, Evidence, Result};
use serde_json::Value;

use super::{Reading, events, spends_tokens, text};

pub struct Call {
    pub request: GatewayRequested,
    pub answer: Option<GatewayAnswered>,
    /// Of the request as its caller sent it, where the gateway kept that.
    pub hash: Option<BlobId>,
    /// The base address that it went to.
    pub upstream: String,
}

impl Call {
    pub fn all(entries: &[Entry]) -> Vec<Self> {
        let (mut calls, mut places, mut rules) = (Vec::<Self>::new(), BTreeMap::new(), None);
        for (_, event) in events(entries) {
            match event {
                GatewayEvent::GatewayStarted(started) => rules = rules.or(Some(started)),
                GatewayEvent::GatewayRequested(request) if spends_tokens(request) => {
                    let other = request
                        .changes
                        .iter()
                        .find_map(|change| change.strip_prefix(GatewayRequested::SENT_TO));
                    let upstream =
                        other.or_else(|| Some(rules?.upstreams.get(&request.service)?)).unwrap_or_default();
                    places.insert(request.exchange, calls.len());
                    calls.push(Self {
                        request: request.clone(),
                        answer: None,
                        hash: None,
                        upstream: upstream.into(),
                    });
                }
                GatewayEvent::GatewayAnswered(answer) if let Some(&place) = places.get(&answer.exchange) => {
                    calls[place].answer.get_or_insert_with(|| answer.clone());
                }
                GatewayEvent::GatewayHashed(hashed) if let Some(&place) = places.get(&hashed.exchange) => {
                    calls[place].hash.get_or_insert(hashed.body);
                }
                _ => {}
            }
        }
        calls
    }

    fn accepted(&self) -> Option<&GatewayAnswered> {
        self.answer.as_ref().filter(|answer| answer.status.is_some_and(|status| (200..300).contains(&status)))
    }

    /// `None` unless the provider accepted the request, and its reply came whole.
    pub fn reply(&self) -> Option<BlobId> {
        self.accepted().filter(|answer| answer.failure.is_none())?.reply
    }

    pub fn was_cut_off(&self) -> bool {
        self.accepted().is_some_and(|answer| answer.failure.is_some())
    }

    pub fn is_to(&self, model: &str) -> bool {
        self.request.model.as_ref().is_some_and(|asked| crate::judge::wire::names::is_same(model, asked))
    }

    /// The text of each choice in its reply. Empty without a reply.
    pub fn said(&self, evidence: &Evidence) -> Result<Vec<String>> {
        self.reply()
            .map_or(Ok(Vec::new()), |reply| Ok(text::said(&evidence.blob_within(reply, Reading::MAX_BYTES)?)))
    }

    /// `Null` if the body is no JSON.
    pub fn body(&self, evidence: &Evidence) -> Result<Value> {
        Ok(serde_json::from_slice(&evidence.request_body(&self.request)?).unwrap_or_default())
    }
}
