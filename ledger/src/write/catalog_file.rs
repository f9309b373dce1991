//! The catalog under its lock: catching up, recovering, appending and checkpointing.
//!
//! An entry is synced before its checkpoint is signed, and acknowledged after. So a crash can leave
//! the catalog ahead of its checkpoint, and a catalog that is behind has been damaged.

use std::io::Write as _;
use std::sync::Arc;

use jiff::Timestamp;

use super::disk::Store;
use super::line_file::LineFile;
use super::stream::StreamFile;
use crate::catalog::Catalog;
use crate::entry::MAX_LINE_BYTES;
use crate::event::CatalogEvent;
use crate::files::Folder;
use crate::tlog::{Checkpoint, SignedCheckpoint};
use crate::{Entry, Error, Event, Home, Result, SecretKey, StreamId, layout};

/// How many retired keys go on signing checkpoints, for readers and witnesses that still pin one.
const RETIRED_SIGNERS: usize = 8;

/// The catalog as far as this process has read it.
#[derive(Default)]
pub(crate) struct Known {
    pub catalog: Arc<Catalog>,
    pub checkpoint: Option<SignedCheckpoint>,
    bytes: u64,
    /// Earlier states of `catalog` that readers were holding when it had to change.
    lent: Vec<Arc<Catalog>>,
}

impl Known {
    /// A snapshot that a reader holds must stay as it is. Copying the catalog for each would make a long
    /// sweep quadratic, so one that its reader has let go of is brought up to date instead.
    fn catalog_mut(&mut self) -> &mut Catalog {
        if Arc::strong_count(&self.catalog) > 1 {
            let free = self.lent.iter().rposition(|lent| Arc::strong_count(lent) == 1);
            let mut next = free.map_or_else(|| self.catalog.clone(), |free| self.lent.remove(free));
            let behind = Arc::make_mut(&mut next);
            for entry in &self.catalog.entries()[behind.entries().len()..] {
                behind.apply(entry.clone()).expect("the same entries have been applied before");
            }
            self.lent.push(std::mem::replace(&mut self.catalog, next));
        }
        Arc::make_mut(&mut self.catalog)
    }
}

pub(crate) struct LockedCatalog<'a> {
    store: &'a Store,
    home: &'a Home,
    file: LineFile,
    pub known: &'a mut Known,
}

impl<'a> LockedCatalog<'a> {
    /// Reads what others have appended, and finishes what a dead writer left undone.
    pub fn lock(store: &'a Store, home: &'a Home, known: &'a mut Known) -> Result<Self> {
        let file = LineFile::lock(store, store.path(layout::CATALOG))?;
        file.expect_at_least(known.bytes)?;
        if file.whole_bytes() > known.bytes {
            // Taken out, so that a failure leaves nothing half-read behind.
            let mut caught_up = std::mem::take(known);
            let lines = file.lines_from(caught_up.bytes)?;
            let new_bytes = file.whole_bytes() - caught_up.bytes;
            caught_up.catalog_mut().reserve(new_bytes);
            caught_up.bytes += caught_up.catalog_mut().extend(lines)?;
            *known = caught_up;
        }
        let stored = SignedCheckpoint::read(&Folder(store.root().into()), layout::CHECKPOINT)?;
        if stored != known.checkpoint {
            if let Some(Err(fault)) = stored.as_ref().map(|signed| signed.check_against(&known.catalog)) {
                return Err(Error::Checkpoint { path: store.path(layout::CHECKPOINT), fault });
            }
            known.checkpoint = stored;
        }
        let covered = known.checkpoint.as_ref().map_or(0, |signed| signed.checkpoint.size);
        let uncovered = known.catalog.tree().size() - covered;
        let mut locked = Self { store, home, file, known };
        if uncovered > 0 {
            locked.refuse_to_fork()?;
            locked.file.adopt_from(locked.known.bytes.saturating_sub(uncovered * MAX_LINE_BYTES as u64))?;
            locked.sign_checkpoint()?;
        }
        Ok(locked)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.known.catalog
    }

    /// The key that signs the next entry.
    pub fn key(&self) -> Result<SecretKey> {
        match self.catalog().keys().last() {
            Some(&key) => self.home.find_key(key),
            None => self.home.default_key(),
        }
    }

    /// An entry that opens a stream comes with the stream's file, which was locked before anyone
    /// could hear of it. So a registered stream always has a file.
    pub fn append(&mut self, event: Event) -> Result<(Entry, Option<StreamFile>)> {
        self.catalog().admit(&event).map_err(Error::Refused)?;
        self.refuse_to_fork()?;
        let key = self.key()?;
        let next = self.catalog().head().next(Timestamp::now(), key.public(), event)?.read_back()?;
        let opens = matches!(next.entry.event, Event::Catalog(CatalogEvent::StreamOpened(_)));
        let stream =
            opens.then(|| StreamFile::create(self.store, StreamId::opened_by(next.entry.id))).transpose()?;
        self.file.set_aside_tail()?;
        self.file.append(&[next.sign(&key)])?;
        let catalog = self.known.catalog_mut();
        catalog.apply(next.entry.clone()).map_err(|fault| catalog.head().damaged(fault))?;
        self.known.bytes = self.file.whole_bytes();
        self.sign_checkpoint()?;
        Ok((next.entry, stream))
    }

    fn sign_checkpoint(&mut self) -> Result<()> {
        let catalog = self.catalog();
        let retired = catalog.keys().iter().rev().skip(1).take(RETIRED_SIGNERS);
        let mut keys: Vec<_> = retired.rev().filter_map(|&key| self.home.find_key(key).ok()).collect();
        keys.push(self.key()?);
        let size = catalog.tree().size();
        let root = catalog.tree().root(size).expect("a tree has a root at its own size");
        let signed =
            SignedCheckpoint::sign(Checkpoint { origin: catalog.origin().into(), size, root }, &keys);
        self.store.replace(layout::CHECKPOINT, signed.to_string().as_bytes())?;
        // A home that cannot be written, as on some cluster nodes, loses this guard and nothing else.
        let _ = self.remember(&signed);
        self.known.checkpoint = Some(signed);
        Ok(())
    }

    fn remember(&self, signed: &SignedCheckpoint) -> std::io::Result<()> {
        let folder = self.home.checkpoints_folder();
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(signed.to_string().as_bytes())?;
        file.persist(folder.join(self.catalog().id().to_string()))?;
        Ok(())
    }

    /// An old backup of the whole folder agrees with itself. Only a copy of the checkpoint that
    /// was kept beside the key shows that it is behind.
    pub(crate) fn refuse_to_fork(&self) -> Result<()> {
        let Some(first) = self.catalog().entries().first() else { return Ok(()) };
        let remembered = self.home.checkpoints_folder().join(first.id.to_string());
        // It is not synced, so a power cut may leave it empty.
        match std::fs::read(&remembered).ok().and_then(|bytes| SignedCheckpoint::parse(&bytes).ok()) {
            Some(signed) if Some(&signed) != self.known.checkpoint.as_ref() => {
                signed.check_against(self.catalog()).map_err(|fault| Error::WouldFork { remembered, fault })
            }
            _ => Ok(()),
        }
    }
}
