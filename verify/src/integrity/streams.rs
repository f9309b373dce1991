//! Checks one ledger's catalog and streams against each other, and lists the blobs that they lead to.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use scoreproof_ledger::bundle::Inventory;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::chain::{Chain, EntryFault};
use scoreproof_ledger::event::{Ending, Purpose};
use scoreproof_ledger::{At as _, Entry, Error, Event, Evidence, Reader, Result};

use super::chain::{self, End, Expected};
use super::tap::Tap;
use crate::findings::Findings;
use crate::{Level, Problem};

/// Streams up to this size are checked side by side, a core each. Larger ones take all cores in turn.
const SMALL_BYTES: u64 = 1 << 20;

pub(super) struct Chains<'a> {
    pub ledger: &'a Reader,
    /// Where the ledger's files stand in `tap`.
    pub prefix: &'a str,
    pub tap: &'a Tap<'a>,
    pub evidence: &'a Evidence,
    /// Writers may be at work in a ledger folder, or have died in it.
    pub live: bool,
    pub findings: &'a Findings,
}

#[derive(Default)]
pub(super) struct Checked {
    pub entries: u64,
    pub inventory: Inventory,
    /// A stream could not be read to its end, or has an unknown purpose, so the inventory is not whole.
    pub partly_known: bool,
    /// Entries of a kind that this release does not know: how many, and where the first is.
    pub unknown: BTreeMap<String, (u64, Chain, u64)>,
}

impl Checked {
    const MAX_UNKNOWN_KINDS: usize = 100;

    fn count(&mut self, entry: &Entry) {
        self.entries += 1;
        if let Event::Unknown(event) = &entry.event {
            self.note_unknown(event.kind.clone(), (1, entry.chain, entry.seq));
        }
    }

    fn note_unknown(&mut self, kind: String, (count, chain, seq): (u64, Chain, u64)) {
        if self.unknown.len() < Self::MAX_UNKNOWN_KINDS || self.unknown.contains_key(&kind) {
            self.unknown.entry(kind).or_insert((0, chain, seq)).0 += count;
        }
    }

    fn and(mut self, other: Self) -> Self {
        self.entries += other.entries;
        self.partly_known |= other.partly_known;
        self.inventory.absorb(other.inventory);
        other.unknown.into_iter().for_each(|(kind, seen)| self.note_unknown(kind, seen));
        self
    }
}

impl Chains<'_> {
    pub fn check(&self, all_tasks: bool) -> Checked {
        let catalog = self.ledger.catalog();
        let included: Vec<_> =
            catalog.streams().iter().filter(|stream| self.ledger.includes(stream.id)).collect();
        let size = |stream: &StreamInfo| self.ledger.files().size(&Chain::Stream(stream.id).path());
        let (small, large): (Vec<&StreamInfo>, Vec<_>) =
            included.iter().partition(|stream| size(stream) <= Some(SMALL_BYTES));
        let one_core = small.len() >= 8 * rayon::current_num_threads();
        let in_turn =
            large.iter().fold(self.catalog(), |checked, stream| checked.and(self.stream(stream, false)));
        let side_by_side = small.par_iter().with_max_len(1).map(|stream| self.stream(stream, one_core));
        let mut checked = in_turn.and(side_by_side.reduce(Checked::default, Checked::and));

        let tasks: BTreeSet<_> =
            included.iter().filter_map(|stream| Inventory::task_of(self.evidence, stream)).collect();
        let is_here = |blob| self.ledger.files().size(&scoreproof_ledger::layout::blob(blob)).is_some();
        checked
            .inventory
            .note_catalog(catalog, |task| all_tasks || tasks.contains(&task) || is_here(task.blob()));
        for (kind, (count, chain, seq)) in &checked.unknown {
            let others = if *count > 1 { format!(", as do {} more", count - 1) } else { String::new() };
            let message =
                format!("entry {seq} of {chain} has the kind {kind:?}, unknown to this release{others}");
            self.findings.add(Problem::incomplete(Level::Integrity, "unknown-kind", message));
        }
        checked
    }

    /// Its rules and links were checked when it was opened. This adds every signature.
    fn catalog(&self) -> Checked {
        let (catalog, mut checked) = (self.ledger.catalog(), Checked::default());
        let signer = |seq| catalog.entries()[seq as usize].signer;
        let expected = Expected {
            chain: Chain::Catalog,
            length: Some(catalog.head().length),
            signer: &signer,
            one_core: false,
        };
        match self.read(&expected, |entry| checked.count(entry)) {
            Ok(End { head, .. }) if head.last != catalog.head().last => {
                self.fail_last(&head, EntryFault::WrongHead)
            }
            Ok(End { head, trailing: true }) if !self.live => {
                self.findings.damage(&head.damaged(EntryFault::NotAnEntry));
            }
            Ok(_) => {}
            Err(error) => self.findings.damage(&error),
        }
        checked
    }

    fn stream(&self, stream: &StreamInfo, one_core: bool) -> Checked {
        let (chain, mut checked) = (Chain::Stream(stream.id), Checked::default());
        let length = stream.seal.as_ref().map(|seal| seal.length);
        let task =
            Inventory::task_of(self.evidence, stream).and_then(|id| Some((id, self.evidence.task(id).ok()?)));
        checked.partly_known = matches!(stream.purpose, Purpose::Unknown { .. });
        let is_here = |run| self.ledger.includes(run);
        let only_replies = Inventory::is_only_for_amendment(self.ledger.catalog(), stream, is_here);
        let visit = |entry: &Entry| {
            checked.count(entry);
            match only_replies {
                true => checked.inventory.note_reply(entry),
                false => checked.inventory.note(entry, task.as_ref().map(|(id, task)| (*id, &**task))),
            }
            if let Event::Catalog(event) = &entry.event {
                let message =
                    format!("entry {} of {chain}: `{}` belongs in the catalog", entry.seq, event.kind());
                self.findings
                    .add(Problem::failed(Level::Integrity, "misplaced-entry", message).in_stream(stream.id));
            }
        };
        match self.read(&Expected { chain, length, signer: &|_| stream.key, one_core }, visit) {
            Ok(end) => self.check_end(stream, &end),
            Err(error) => {
                checked.partly_known = true;
                self.findings.damage(&error);
            }
        }
        checked
    }

    fn check_end(&self, stream: &StreamInfo, End { head, trailing }: &End) {
        match &stream.seal {
            Some(seal) if seal.head != head.last => self.fail_last(head, EntryFault::WrongHead),
            Some(seal) if seal.ending == Ending::Complete && !head.sealed => {
                let message = format!("{} is sealed as complete, but its writer never ended it", head.chain);
                self.findings
                    .add(Problem::failed(Level::Integrity, "cut-off-stream", message).in_stream(stream.id));
            }
            _ if !trailing => {}
            None if self.live => {}
            Some(seal) if self.live && seal.ending == Ending::Interrupted => {
                self.findings
                    .note(format!("{} was written to after its seal, which is no part of it", head.chain));
            }
            Some(_) => self.findings.damage(&head.damaged(EntryFault::AfterSeal)),
            None => self.findings.damage(&head.damaged(EntryFault::NotAnEntry)),
        }
    }

    fn read(&self, expected: &Expected, visit: impl FnMut(&Entry) + Send) -> Result<End> {
        let path = format!("{}{}", self.prefix, expected.chain.path());
        chain::check(self.tap.open(&path).at(self.tap.files.location().join(&path))?, expected, visit)
    }

    fn fail_last(&self, head: &scoreproof_ledger::chain::Head, fault: EntryFault) {
        self.findings.damage(&Error::DamagedEntry {
            chain: head.chain,
            seq: head.length.saturating_sub(1),
            fault,
        });
    }
}
