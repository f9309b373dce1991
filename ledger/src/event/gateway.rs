//! What the gateway saw pass between a program and the services outside. These events stand in a
//! run, or in a record of their own where the gateway served alone.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Reference, event_family};
use crate::BlobId;

event_family!(GatewayEvent in Gateway {
    "gateway.started" => GatewayStarted,
    "gateway.requested" => GatewayRequested,
    "gateway.answered" => GatewayAnswered,
    "gateway.refused" => GatewayRefused,
    "gateway.connected" => GatewayConnected,
    "gateway.hashed" => GatewayHashed,
});

impl GatewayEvent {
    pub(super) fn references(&self) -> Vec<Reference> {
        match self {
            Self::GatewayRequested(request) => {
                let class = if request.evaluator_only { Reference::EvaluatorOnly } else { Reference::Blob };
                request.parts.iter().copied().map(class).collect()
            }
            Self::GatewayAnswered(answer) => {
                let list = answer.sources.as_ref().map(|sources| sources.list);
                answer.reply.into_iter().chain(list).map(Reference::Blob).collect()
            }
            Self::GatewayStarted(_)
            | Self::GatewayRefused(_)
            | Self::GatewayConnected(_)
            | Self::GatewayHashed(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Service {
    Anthropic,
    Openai,
    Arxiv,
    Openalex,
    SemanticScholar,
}

impl Service {
    pub const ALL: [Self; 5] =
        [Self::Anthropic, Self::Openai, Self::Arxiv, Self::Openalex, Self::SemanticScholar];

    /// The others search the literature.
    pub fn is_model(self) -> bool {
        matches!(self, Self::Anthropic | Self::Openai)
    }
}

serde_plain::derive_display_from_serialize!(Service);

/// The rules that the gateway went by.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayStarted {
    /// The base address that each service was forwarded to.
    pub upstreams: BTreeMap<Service, String>,
    /// The only models that it let through. Empty where it let any through.
    pub models: Vec<String>,
    /// Searches served nothing that appeared after this day.
    pub cutoff: Option<Date>,
    /// The agent had no network but the gateway.
    pub confined: bool,
    /// What a confined agent could reach through the gateway, unfiltered.
    pub hosts: Vec<String>,
}

/// It is durable before the request is sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayRequested {
    /// Counts from 1.
    pub exchange: u64,
    pub service: Service,
    pub method: String,
    /// With its query, after the upstream's base address.
    pub path: String,
    pub model: Option<String>,
    /// The body as sent is these blobs in order, so that what a conversation repeats is stored once.
    pub parts: Vec<BlobId>,
    pub size: u64,
    /// The body may quote evaluator-only text, and is withheld with it. Each part may start with a line of salt.
    pub evaluator_only: bool,
    /// What the gateway changed in the caller's request.
    pub changes: Vec<String>,
}

impl GatewayRequested {
    /// How the change starts that names another upstream than the service's own.
    pub const SENT_TO: &str = "sent to ";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayAnswered {
    pub exchange: u64,
    /// The upstream's, or `None` if it gave none.
    pub status: Option<u16>,
    /// A model's reply as it came, or a search's as it was served.
    pub reply: Option<BlobId>,
    pub size: u64,
    pub milliseconds: u64,
    /// The provider's own name for the exchange.
    pub request_id: Option<String>,
    /// The model that the reply names.
    pub model: Option<String>,
    /// `None` for what spends no tokens, such as a search or a request that the provider turned down.
    pub usage: Option<GatewayUsage>,
    pub sources: Option<SourcesFound>,
    /// Why the reply is missing or cut short.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayUsage {
    /// Cached input included.
    pub input: u64,
    pub output: u64,
    /// The reply gave its final count. Otherwise these are lower bounds.
    pub complete: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourcesFound {
    /// One [`FoundSource`] a line.
    pub list: BlobId,
    pub size: u64,
    pub served: u64,
    pub dropped: BTreeMap<Dropped, u64>,
}

/// A work in a search's reply. A forbidden one has only `dropped`, since naming it would give it away.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FoundSource {
    pub title: String,
    pub identifiers: Vec<String>,
    /// `YYYY-MM-DD` or `YYYY`.
    pub published: Option<String>,
    pub dropped: Option<Dropped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dropped {
    Forbidden,
    Late,
    Undated,
}

serde_plain::derive_display_from_serialize!(Dropped);

/// Something that a caller with the token asked for and did not get. A repeat is not recorded again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayRefused {
    pub request: String,
    pub reason: String,
}

/// The first connection to one of the named hosts. What passes over it is not seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayConnected {
    pub host: String,
    pub port: u16,
}

/// The hash of a request as its caller sent it, by which another ledger's record of it can be matched.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayHashed {
    pub exchange: u64,
    pub body: BlobId,
}
