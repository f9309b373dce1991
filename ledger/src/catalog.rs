//! The catalog's state, as a fold over its entries.
//!
//! Writers and verifiers share [`Catalog::apply`], so an entry that one refuses, both refuse.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use jiff::Timestamp;

use crate::chain::{self, Chain, EntryFault, Head};
use crate::entry::{Line, check_signature};
use crate::event::{
    BundleImported, CatalogEvent, Ending, JudgeAmended, KeyRotated, LedgerCreated, Purpose, RunPurpose,
};
pub use crate::fault::CatalogFault;
use crate::tlog::merkle::Tree;
use crate::{BlobId, Entry, EntryId, Event, PublicKey, Result, StreamId, TaskId, Verifier};

/// A stream as the catalog knows it.
#[derive(Clone, Debug)]
pub struct StreamInfo {
    pub id: StreamId,
    /// The sequence number of its opening in the catalog.
    pub opened_seq: u64,
    pub opened: Timestamp,
    pub key: PublicKey,
    pub purpose: Purpose,
    pub seal: Option<SealInfo>,
    pub retraction: Option<Box<Retraction>>,
}

#[derive(Clone, Debug)]
pub struct Retraction {
    pub reason: String,
    /// An evaluation of it had been opened, or it brings its own score.
    pub was_judged: bool,
}

impl std::fmt::Display for Retraction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "retracted {} it was judged: {}",
            if self.was_judged { "after" } else { "before" },
            self.reason
        )
    }
}

impl StreamInfo {
    /// Its writer brought it to its end, and it is sealed.
    pub fn is_complete(&self) -> bool {
        self.seal.as_ref().is_some_and(|seal| seal.ending == Ending::Complete)
    }
}

#[derive(Clone, Debug)]
pub struct SealInfo {
    /// The catalog entry. Other ledgers cite the stream by this id.
    pub id: EntryId,
    pub seq: u64,
    pub time: Timestamp,
    pub length: u64,
    pub head: Option<EntryId>,
    pub ending: Ending,
}

#[derive(Clone, Debug)]
pub struct Amendment {
    pub id: EntryId,
    pub seq: u64,
    pub body: JudgeAmended,
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    head: Head,
    origin: String,
    /// Every key so far, the current one last.
    keys: Vec<PublicKey>,
    /// The sequence number of the entry that brought in each key.
    enrolled: Vec<u64>,
    tree: Tree,
    entries: Vec<Entry>,
    tasks: BTreeMap<TaskId, String>,
    amendments: BTreeMap<TaskId, Vec<Amendment>>,
    plans: BTreeMap<EntryId, BlobId>,
    imports: BTreeMap<EntryId, BundleImported>,
    streams: Vec<StreamInfo>,
    stream_index: HashMap<StreamId, usize>,
    citing: HashMap<StreamId, Vec<usize>>,
    evaluations: HashMap<TaskId, Vec<usize>>,
}

impl Catalog {
    /// Makes room for about so many bytes of lines. Growing step by step would copy them all twice.
    pub(crate) fn reserve(&mut self, bytes: u64) {
        // A file's size proves nothing, so the room is bounded.
        let entries = (bytes / 512).min(1 << 16) as usize;
        self.entries.reserve(entries);
        self.streams.reserve(entries / 2);
    }

    /// Folds in the whole lines of `input`, and returns how many bytes they took.
    ///
    /// It checks every link, and the last signature of each key, which the links extend to all
    /// before it. After an error, the catalog is not to be used.
    pub fn extend(&mut self, input: impl BufRead) -> Result<u64> {
        let (mut last, mut bytes) = (Vec::new(), 0);
        chain::parse(input, Chain::Catalog, u64::MAX, |entry, line| {
            let entry = entry.map_err(|fault| self.head.damaged(self.unless_forged(fault, line)))?;
            if matches!(entry.event, Event::Catalog(CatalogEvent::KeyRotated(_))) {
                check_signature(line, &entry)?;
            }
            self.apply(entry).map_err(|fault| self.head.damaged(fault))?;
            bytes += line.len() as u64 + 1;
            line.clone_into(&mut last);
            Ok(())
        })?;
        match self.entries.last() {
            Some(entry) if bytes > 0 => check_signature(&last, entry).map(|()| bytes),
            _ => Ok(bytes),
        }
    }

    /// A line is of a later format only if the ledger's key signed it.
    fn unless_forged(&self, fault: EntryFault, line: &[u8]) -> EntryFault {
        match (&fault, self.keys.last().and_then(|key| key.verifier())) {
            (EntryFault::UnknownVersion(_), Some(key)) => {
                Line::split(line).and_then(|line| line.check_signature(&key)).err().unwrap_or(fault)
            }
            _ => fault,
        }
    }

    /// Adds the next entry, if it links up and breaks no rule. Its signature is the caller's to check.
    pub fn apply(&mut self, entry: Entry) -> Result<(), EntryFault> {
        let mut head = self.head;
        head.follow(&entry, self.keys.last().copied().unwrap_or(entry.signer))?;
        self.admit(&entry.event).map_err(EntryFault::Catalog)?;
        self.head = head;
        if let Event::Catalog(event) = &entry.event {
            self.record(&entry, event);
        }
        self.tree.push(&entry.id.0);
        self.entries.push(entry);
        Ok(())
    }

    /// Whether `event` may come next.
    pub fn admit(&self, event: &Event) -> Result<(), CatalogFault> {
        if matches!(event, Event::Catalog(CatalogEvent::LedgerCreated(_))) != self.entries.is_empty() {
            return Err(CatalogFault::Creation);
        }
        let event = match event {
            Event::Catalog(event) => event,
            Event::Unknown(_) => return Ok(()),
            other => return Err(CatalogFault::Misplaced(other.kind().into())),
        };
        match event {
            CatalogEvent::LedgerCreated(created) if !LedgerCreated::is_valid_origin(&created.origin) => {
                Err(CatalogFault::BadOrigin)
            }
            CatalogEvent::JudgeAmended(amended) if !self.tasks.contains_key(&amended.task) => {
                Err(CatalogFault::TaskNotFrozen(amended.task))
            }
            CatalogEvent::LedgerCreated(_)
            | CatalogEvent::JudgeAmended(_)
            | CatalogEvent::TaskFrozen(_)
            | CatalogEvent::PlanMade(_)
            | CatalogEvent::BundleImported(_) => Ok(()),
            CatalogEvent::StreamOpened(opened) => {
                if opened.key != self.key() {
                    self.admit_key(opened.key)?;
                }
                self.admit_purpose(&opened.purpose)
            }
            CatalogEvent::StreamSealed(sealed) => match self.stream(sealed.stream) {
                None => Err(CatalogFault::NotOpened(sealed.stream)),
                Some(stream) if stream.seal.is_some() => Err(CatalogFault::SealedTwice(sealed.stream)),
                Some(_) if sealed.head.is_some() != (sealed.length > 0) => {
                    Err(CatalogFault::HeadlessSeal(sealed.stream))
                }
                Some(_) => Ok(()),
            },
            CatalogEvent::RunRetracted(retracted) => match self.stream(retracted.run) {
                Some(run) if run.purpose.is_a_run() && run.seal.is_some() && run.retraction.is_none() => {
                    Ok(())
                }
                _ => Err(CatalogFault::BadRetraction(retracted.run)),
            },
            CatalogEvent::KeyRotated(KeyRotated { key, proof }) => {
                let message = KeyRotated::message(self.entries[self.entries.len() - 1].id);
                let proven = self.admit_key(*key)?.accepts(&message, proof);
                proven.then_some(()).ok_or(CatalogFault::UnprovenKey(*key))
            }
        }
    }

    fn admit_key(&self, key: PublicKey) -> Result<Verifier, CatalogFault> {
        if self.keys.contains(&key) {
            return Err(CatalogFault::UsedKey(key));
        }
        key.verifier().ok_or(CatalogFault::WeakKey(key))
    }

    fn admit_purpose(&self, purpose: &Purpose) -> Result<(), CatalogFault> {
        // A cited stream that this catalog does not know is another ledger's, and is checked there.
        if let Some(cited) = purpose.cites()
            && let Some(stream) = self.stream(cited.stream)
            && stream.seal.as_ref().map(|seal| seal.id) != Some(cited.seal)
        {
            return Err(CatalogFault::WrongSeal(cited.stream));
        }
        let Purpose::Run(run) = purpose else { return Ok(()) };
        if !self.tasks.contains_key(&run.task) {
            return Err(CatalogFault::TaskNotFrozen(run.task));
        }
        if let Some(slot) = run.slot.filter(|slot| !self.plans.contains_key(&slot.plan)) {
            return Err(CatalogFault::PlanNotMade(slot.plan));
        }
        let same_slot = |earlier: &StreamInfo| match &earlier.purpose {
            Purpose::Run(earlier) => RunPurpose { retry_of: run.retry_of, ..earlier.clone() } == *run,
            other => matches!(other, Purpose::Unknown { .. }),
        };
        match run.retry_of {
            Some(id) if !self.stream(id).is_some_and(same_slot) => Err(CatalogFault::BadRetry(id)),
            _ => Ok(()),
        }
    }

    fn record(&mut self, entry: &Entry, event: &CatalogEvent) {
        match event {
            CatalogEvent::LedgerCreated(created) => {
                self.origin.clone_from(&created.origin);
                self.enrol(entry.signer, entry.seq);
            }
            CatalogEvent::TaskFrozen(frozen) => drop(self.tasks.insert(frozen.task, frozen.name.clone())),
            CatalogEvent::JudgeAmended(amended) => {
                let amendment = Amendment { id: entry.id, seq: entry.seq, body: amended.clone() };
                self.amendments.entry(amended.task).or_default().push(amendment);
            }
            CatalogEvent::PlanMade(made) => drop(self.plans.insert(entry.id, made.plan)),
            CatalogEvent::StreamOpened(opened) => {
                let id = StreamId::opened_by(entry.id);
                self.stream_index.insert(id, self.streams.len());
                if let Some(cited) = opened.purpose.cites() {
                    self.citing.entry(cited.stream).or_default().push(self.streams.len());
                }
                if let Some(task) = self.judged_task(&opened.purpose) {
                    self.evaluations.entry(task).or_default().push(self.streams.len());
                }
                self.streams.push(StreamInfo {
                    id,
                    opened_seq: entry.seq,
                    opened: entry.time,
                    key: opened.key,
                    purpose: opened.purpose.clone(),
                    seal: None,
                    retraction: None,
                });
            }
            CatalogEvent::StreamSealed(sealed) => {
                self.streams[self.stream_index[&sealed.stream]].seal = Some(SealInfo {
                    id: entry.id,
                    seq: entry.seq,
                    time: entry.time,
                    length: sealed.length,
                    head: sealed.head,
                    ending: sealed.ending,
                });
            }
            CatalogEvent::RunRetracted(retracted) => {
                let is_judged = self.citing(retracted.run).any(|info| info.purpose.evaluation().is_some());
                let run = &mut self.streams[self.stream_index[&retracted.run]];
                let was_judged = is_judged || run.purpose.external().is_some();
                run.retraction = Some(Box::new(Retraction { reason: retracted.reason.clone(), was_judged }));
            }
            CatalogEvent::KeyRotated(rotated) => self.enrol(rotated.key, entry.seq),
            CatalogEvent::BundleImported(import) => {
                if self.imports.get(&import.ledger).is_none_or(|known| known.length < import.length) {
                    self.imports.insert(import.ledger, import.clone());
                }
            }
        }
    }

    fn enrol(&mut self, key: PublicKey, seq: u64) {
        self.keys.push(key);
        self.enrolled.push(seq);
    }

    /// The ledger's identity: the id of its first entry. Only a catalog being created has none.
    pub fn id(&self) -> EntryId {
        self.entries[0].id
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The key that signs the next entry.
    pub fn key(&self) -> PublicKey {
        self.keys[self.keys.len() - 1]
    }

    /// Every key that the ledger has had, oldest first.
    pub fn keys(&self) -> &[PublicKey] {
        &self.keys
    }

    /// [`Self::keys`] as they were when the catalog had `size` entries.
    pub fn keys_within(&self, size: u64) -> &[PublicKey] {
        &self.keys[..self.enrolled.partition_point(|&seq| seq < size)]
    }

    /// Its leaves are the entries' ids.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Frozen tasks, with their names.
    pub fn tasks(&self) -> &BTreeMap<TaskId, String> {
        &self.tasks
    }

    /// The changes of a task's pinned judge, oldest first.
    pub fn amendments(&self, task: TaskId) -> &[Amendment] {
        self.amendments.get(&task).map_or(&[], Vec::as_slice)
    }

    /// The task of the run that an evaluation judges, if the run is this ledger's.
    fn judged_task(&self, purpose: &Purpose) -> Option<TaskId> {
        Some(self.stream(purpose.evaluation()?.run.stream)?.purpose.run()?.task)
    }

    /// This ledger's evaluations of its own runs of `task`, in the order of their opening.
    pub fn evaluations(&self, task: TaskId) -> impl Iterator<Item = &StreamInfo> {
        self.evaluations.get(&task).into_iter().flatten().map(|&index| &self.streams[index])
    }

    /// The first amendment that replaced the judge of `evaluation` after it was opened.
    pub fn superseded_by(&self, evaluation: &StreamInfo) -> Option<&Amendment> {
        let judge = &evaluation.purpose.evaluation()?.judge;
        let amendments = self.amendments(self.judged_task(&evaluation.purpose)?);
        amendments.iter().find(|it| it.seq > evaluation.opened_seq && it.body.replaces == *judge)
    }

    /// The blob of each plan, by the entry that made it.
    pub fn plans(&self) -> &BTreeMap<EntryId, BlobId> {
        &self.plans
    }

    /// The longest import of each other ledger.
    pub fn imports(&self) -> &BTreeMap<EntryId, BundleImported> {
        &self.imports
    }

    /// In the order of their opening.
    pub fn streams(&self) -> &[StreamInfo] {
        &self.streams
    }

    pub fn stream(&self, id: StreamId) -> Option<&StreamInfo> {
        self.stream_index.get(&id).map(|&index| &self.streams[index])
    }

    /// The evaluations and reviews of `stream`, in the order of their opening.
    pub fn citing(&self, stream: StreamId) -> impl Iterator<Item = &StreamInfo> {
        self.citing.get(&stream).into_iter().flatten().map(|&index| &self.streams[index])
    }
}
