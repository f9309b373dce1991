//! Where things stand inside a ledger folder, and inside a bundle's copy of one.

use crate::id::{BlobId, Chain, StreamId};

pub const CATALOG: &str = "catalog.jsonl";
/// The signed note over the catalog.
pub const CHECKPOINT: &str = "checkpoint";
/// Cosignatures and timestamps. A ledger need not have any.
pub const ATTESTATIONS: &str = "attestations.jsonl";
pub const STREAMS: &str = "streams";
pub const BLOBS: &str = "blobs";
/// Small blobs that were stored in bulk.
pub const PACKS: &str = "packs";
/// How much of each unsealed stream was acknowledged. Only writers read it.
pub const HEADS: &str = "heads";
/// Whom writers ask for attestations. It is a setting, and no evidence.
pub const WITNESSES: &str = "witnesses.json";
/// Files being written. Nothing in it is evidence.
pub const STAGING: &str = "staging";
/// Unacknowledged bytes that a writer found at the end of a chain.
pub const TORN: &str = "torn";

pub fn stream(id: StreamId) -> String {
    format!("{STREAMS}/{id}.jsonl")
}

pub fn stream_at(path: &str) -> Option<StreamId> {
    path.strip_prefix(STREAMS)?.strip_prefix('/')?.strip_suffix(".jsonl")?.parse().ok()
}

pub fn blob(id: BlobId) -> String {
    format!("{BLOBS}/{:02x}/{id}", id.0[0])
}

impl Chain {
    pub fn path(self) -> String {
        match self {
            Self::Catalog => CATALOG.into(),
            Self::Stream(id) => stream(id),
        }
    }
}
