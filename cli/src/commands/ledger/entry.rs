//! An entry as `log` and `show` print it.

use scoreproof_ledger::chain::Chain;
use scoreproof_ledger::{BlobId, Entry, EntryId, Event, PublicKey};
use serde::Serialize;

/// An entry's stored fields, with its id.
#[derive(Serialize)]
pub struct Shown<'a> {
    id: EntryId,
    stream: Chain,
    seq: u64,
    prev: Option<EntryId>,
    time: jiff::Timestamp,
    signer: PublicKey,
    kind: &'a str,
    body: &'a Event,
    blobs: Vec<BlobId>,
}

impl<'a> From<&'a Entry> for Shown<'a> {
    fn from(entry: &'a Entry) -> Self {
        let Entry { id, chain: stream, seq, prev, time, signer, event: ref body } = *entry;
        Self { id, stream, seq, prev, time, signer, kind: body.kind(), body, blobs: body.blobs() }
    }
}
