//! Checks one ledger's catalog and streams against each other, and lists the blobs that they lead to.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};

use rayon::prelude::*;
use scoreproof_ledger::bundle::Inventory;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::chain::{self, Chain, EntryFault, Head};
use scoreproof_ledger::entry::Line;
use scoreproof_ledger::event::{Ending, Purpose};
use scoreproof_ledger::{At as _, Entry, Error, Event, Evidence, Reader, Result};

use super::hashing::Hashing;
use crate::report::Report;
use crate::{Level, Problem};

pub(super) struct Chains<'a> {
    pub ledger: &'a Reader,
    /// Where the ledger's files stand in `hashing`.
    pub prefix: &'a str,
    pub hashing: &'a Hashing<'a>,
    /// Keeps checked entries for the later levels.
    pub kept: &'a Evidence,
    pub evidence: &'a Evidence,
    /// Writers may be at work in a ledger folder, or have died in it.
    pub live: bool,
    pub report: &'a Report,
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
        let streams = included.par_iter().with_max_len(1).map(|stream| self.stream(stream));
        let (own, streams) =
            rayon::join(|| self.catalog(), || streams.reduce(Checked::default, Checked::and));
        let mut checked = own.and(streams);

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
            self.report.add(Problem::incomplete(Level::Integrity, "unknown-kind", message));
        }
        checked
    }

    /// Its rules and links were checked when it was opened. This adds every signature.
    fn catalog(&self) -> Checked {
        let (catalog, mut checked) = (self.ledger.catalog(), Checked::default());
        let (entries, mut head) = (catalog.entries(), Head::empty(Chain::Catalog));
        let keys: BTreeMap<_, _> = catalog.keys().iter().map(|key| (*key, key.verifier())).collect();
        let check = |lines: &[(u64, &[u8])]| {
            let signed = Line::check_each(lines, |seq| keys[&entries[seq as usize].signer].as_ref());
            let entry = |(signed, (seq, _)): (Result<(Line, bool), _>, &(u64, _))| match (
                signed?,
                &entries[*seq as usize],
            ) {
                ((_, false), _) => Err(EntryFault::BadSignature),
                ((line, true), entry) => (line.id == entry.id).then_some(entry).ok_or(EntryFault::BrokenLink),
            };
            signed.into_iter().zip(lines).map(entry).collect()
        };
        let read = self.open(Chain::Catalog).and_then(|input| {
            chain::read(input, Chain::Catalog, catalog.head().length, check, |entry, _| {
                checked.count(entry.map_err(|fault| head.damaged(fault))?);
                head.length += 1;
                Ok(())
            })
        });
        match read {
            Ok(_) if head.length < catalog.head().length => {
                self.report.damage(&head.damaged(EntryFault::CutShort(catalog.head().length)))
            }
            Ok(true) if !self.live => self.report.damage(&head.damaged(EntryFault::NotAnEntry)),
            Ok(_) => {}
            Err(error) => self.report.damage(&error),
        }
        checked
    }

    fn stream(&self, stream: &StreamInfo) -> Checked {
        let (chain, mut checked) = (Chain::Stream(stream.id), Checked::default());
        let mut kept = self.kept.keeper(stream);
        checked.partly_known = matches!(stream.purpose, Purpose::Unknown { .. });
        let is_here = |run| self.ledger.includes(run);
        let note = Inventory::noter(self.evidence, self.ledger.catalog(), stream, is_here);
        let visit = |entry: Entry| {
            checked.count(&entry);
            note(&mut checked.inventory, &entry);
            if let Event::Catalog(event) = &entry.event {
                let message =
                    format!("entry {} of {chain}: `{}` belongs in the catalog", entry.seq, event.kind());
                self.report
                    .add(Problem::failed(Level::Integrity, "misplaced-entry", message).in_stream(stream.id));
            }
            kept.push(entry);
        };
        match self.read(stream, visit) {
            Ok((head, trailing)) => {
                self.check_end(stream, &head, trailing);
                kept.finish();
            }
            Err(error) => {
                checked.partly_known = true;
                self.report.damage(&error);
            }
        }
        checked
    }

    fn check_end(&self, stream: &StreamInfo, head: &Head, trailing: bool) {
        match &stream.seal {
            Some(seal) if seal.head != head.last => {
                let (chain, seq) = (head.chain, head.length.saturating_sub(1));
                self.report.damage(&Error::DamagedEntry { chain, seq, fault: EntryFault::WrongHead });
            }
            Some(seal) if seal.ending == Ending::Complete && !head.sealed => {
                let message = format!("{} is sealed as complete, but its writer never ended it", head.chain);
                self.report
                    .add(Problem::failed(Level::Integrity, "cut-off-stream", message).in_stream(stream.id));
            }
            _ if !trailing => {}
            None if self.live => {}
            Some(seal) if self.live && seal.ending == Ending::Interrupted => {
                self.report
                    .note(format!("{} was written to after its seal, which is no part of it", head.chain));
            }
            Some(_) => self.report.damage(&head.damaged(EntryFault::AfterSeal)),
            None => self.report.damage(&head.damaged(EntryFault::NotAnEntry)),
        }
    }

    /// Checks each signature and link up to the first that fails. It also returns whether bytes follow the head.
    fn read(&self, stream: &StreamInfo, mut visit: impl FnMut(Entry)) -> Result<(Head, bool)> {
        let (mut head, key) = (Head::empty(Chain::Stream(stream.id)), stream.key.verifier());
        let entry = |(line, holds): (Line, bool)| match line.parse() {
            parsed if holds => parsed,
            // Parsed only to name the fault better: another's signature is not a damaged one.
            Ok(Entry { signer, .. }) if signer != stream.key => Err(EntryFault::WrongSigner(signer)),
            _ => Err(EntryFault::BadSignature),
        };
        let check = |lines: &[(u64, &[u8])]| {
            Line::check_each(lines, |_| key.as_ref()).into_iter().map(|signed| entry(signed?)).collect()
        };
        let sealed = stream.seal.as_ref().map(|seal| seal.length);
        let trailing = chain::read(
            self.open(head.chain)?,
            head.chain,
            sealed.unwrap_or(u64::MAX),
            check,
            |entry, _| {
                let entry = entry.map_err(|fault| head.damaged(fault))?;
                head.follow(&entry, stream.key).map_err(|fault| head.damaged(fault)).map(|()| visit(entry))
            },
        )?;
        match sealed {
            Some(length) if head.length < length => Err(head.damaged(EntryFault::CutShort(length))),
            _ => Ok((head, trailing)),
        }
    }

    fn open(&self, chain: Chain) -> Result<impl BufRead> {
        let path = format!("{}{}", self.prefix, chain.path());
        let input = self.hashing.open(path.clone()).at(self.hashing.files.location().join(path))?;
        Ok(BufReader::with_capacity(64 << 10, input))
    }
}
