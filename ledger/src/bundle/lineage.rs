//! Whether one copy of a ledger grew out of another.

use super::Divergence;
use crate::chain::Chain;
use crate::{EntryId, Reader, Result, StreamId};

impl Divergence {
    /// Two ledgers under one name and key have forked at their very first entry.
    pub fn of_namesakes(one: &Reader, other: &Reader) -> Option<Self> {
        let (one, other) = (one.catalog(), other.catalog());
        let forked = one.origin() == other.origin() && one.id() != other.id();
        let same_key = one.keys().iter().any(|key| other.keys().contains(key));
        (forked && same_key).then(|| Self::Fork {
            origin: one.origin().into(),
            chain: Chain::Catalog,
            seq: 0,
        })
    }
}

/// The outer error is a copy that could not be read.
pub fn check_growth(earlier: &Reader, later: &Reader) -> Result<Result<(), Divergence>> {
    let (old, new) = (earlier.catalog(), later.catalog());
    let origin = || old.origin().to_owned();
    let fork = |chain, seq: usize| Ok(Err(Divergence::Fork { origin: origin(), chain, seq: seq as u64 }));
    if let Some(seq) = old.entries().iter().zip(new.entries()).position(|(old, new)| old.id != new.id) {
        return fork(Chain::Catalog, seq);
    }
    if old.head().length > new.head().length {
        let (earlier, later) = (old.head().length, new.head().length);
        return Ok(Err(Divergence::Rollback { origin: origin(), earlier, later }));
    }
    // The catalog fixes sealed streams. One that was still open could have been written again since.
    let open = old.streams().iter().filter(|stream| stream.seal.is_none()).map(|stream| stream.id);
    for stream in open.filter(|&stream| earlier.includes(stream) && later.includes(stream)) {
        let (before, after) = (ids(earlier, stream)?, ids(later, stream)?);
        let lost = (is_sealed(later, stream) && after.len() < before.len()).then_some(after.len());
        if let Some(seq) = before.iter().zip(&after).position(|(before, after)| before != after).or(lost) {
            return fork(Chain::Stream(stream), seq);
        }
    }
    Ok(Ok(()))
}

fn ids(ledger: &Reader, stream: StreamId) -> Result<Vec<EntryId>> {
    let mut ids = Vec::new();
    if let Some(stream) = ledger.catalog().stream(stream) {
        ledger.visit(stream, |entry, _| ids.push(entry.id))?;
    }
    Ok(ids)
}

pub(super) fn is_sealed(ledger: &Reader, stream: StreamId) -> bool {
    ledger.catalog().stream(stream).is_some_and(|stream| stream.seal.is_some())
}
