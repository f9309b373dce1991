//! Appends signed entries to one stream.
//!
//! Blobs reach the disk before their entry, and an entry before [`StreamWriter::commit`] returns,
//! so a crash can orphan a blob but cannot leave a dangling reference or lose an acknowledged entry.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::blobs::BlobBatch;
use super::disk::{Operation, Store};
use super::line_file::LineFile;
use crate::catalog::StreamInfo;
use crate::chain::{Chain, EntryFault, Head};
use crate::entry::Unsigned;
use crate::{Entry, Error, Event, Result, SecretKey, StreamId, layout, reader};

/// The one writer of a stream. It holds the file's lock until it is dropped or its process dies.
pub struct StreamWriter {
    id: StreamId,
    pub(crate) key: SecretKey,
    pub(crate) file: StreamFile,
    pub(crate) blobs: Arc<BlobBatch>,
    pub(crate) head: Head,
    staged: Vec<Unsigned>,
    poisoned: bool,
}

impl StreamWriter {
    /// Takes up an unsealed stream where it ends. It needs neither the ledger's key nor its lock.
    pub fn open(root: &Path, stream: &StreamInfo, key: SecretKey) -> Result<Self> {
        let store = Store::at(root).join()?;
        let mut file = StreamFile::lock(&store, stream.id)?;
        let head = file.recover(stream)?;
        if key.public() != stream.key {
            return Err(head.damaged(EntryFault::WrongSigner(key.public())));
        }
        Ok(Self::new(file, head, key))
    }

    pub(crate) fn new(file: StreamFile, head: Head, key: SecretKey) -> Self {
        let blobs = Arc::new(BlobBatch::new(&file.store));
        Self { id: file.id, key, file, blobs, head, staged: Vec::new(), poisoned: false }
    }

    pub fn id(&self) -> StreamId {
        self.id
    }

    /// Includes staged entries.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// Blobs added here are committed with the next entries.
    pub fn blobs(&self) -> &BlobBatch {
        &self.blobs
    }

    /// Adds one entry, durably.
    pub fn append(&mut self, event: impl Into<Event>) -> Result<Entry> {
        let entry = self.stage(event)?.clone();
        self.commit()?;
        Ok(entry)
    }

    /// Links an entry into the chain. It is not durable until the next [`Self::commit`].
    pub fn stage(&mut self, event: impl Into<Event>) -> Result<&Entry> {
        self.stage_at(Timestamp::now(), event)
    }

    /// As [`Self::stage`], for something that was observed at `time`.
    pub fn stage_at(&mut self, time: Timestamp, event: impl Into<Event>) -> Result<&Entry> {
        let signer = self.key.public();
        let next = self.head.next(time, signer, event.into())?.read_back()?;
        self.head.follow(&next.entry, signer).map_err(|fault| self.head.damaged(fault))?;
        Ok(&self.staged.push_mut(next).entry)
    }

    /// Makes everything staged durable, with one sync of the stream.
    pub fn commit(&mut self) -> Result<()> {
        let lines = Unsigned::sign_all(&std::mem::take(&mut self.staged), &self.key);
        self.write(&[lines])
    }

    /// After a failure the state of the disk is unknown, so this writer refuses to go on.
    pub(crate) fn write(&mut self, lines: &[Vec<u8>]) -> Result<()> {
        if std::mem::replace(&mut self.poisoned, true) {
            return Err(Error::Poisoned(Chain::Stream(self.id)));
        }
        self.blobs.commit()?;
        if lines.iter().any(|lines| !lines.is_empty()) {
            self.file.lines.append(lines)?;
            self.file.acknowledge();
        }
        self.poisoned = false;
        Ok(())
    }
}

/// An unsealed stream's locked file, and its mark: the number of its bytes known to be durable.
///
/// The mark is not synced, so it may lag, but it is never ahead. Without it, a stream that had been
/// cut short would be continued as if nothing were missing, and its key would sign two histories.
pub(crate) struct StreamFile {
    id: StreamId,
    store: Store,
    lines: LineFile,
    mark: Option<File>,
}

impl StreamFile {
    pub fn create(store: &Store, id: StreamId) -> Result<Self> {
        store.create(&store.path(&layout::stream(id)))?;
        store.sync_folder(&store.path(layout::STREAMS))?;
        Self::lock(store, id)
    }

    pub fn lock(store: &Store, id: StreamId) -> Result<Self> {
        let path = store.path(&layout::stream(id));
        if !path.exists() {
            return Err(Error::MissingStream(id));
        }
        let lines = LineFile::try_lock(store, path)?.ok_or(Error::StreamBusy(id))?;
        Ok(Self { id, store: store.clone(), lines, mark: None })
    }

    /// Checks the chain, keeps the whole lines that its last writer left, and sets a torn tail aside.
    pub(crate) fn recover(&mut self, stream: &StreamInfo) -> Result<Head> {
        let mark = std::fs::read_to_string(self.mark_path()).unwrap_or_default();
        let acknowledged = mark.trim().parse().unwrap_or(0);
        self.lines.expect_at_least(acknowledged)?;
        let head = reader::visit_stream(self.lines.lines_from(0)?, stream, |_, _| {})?;
        self.lines.set_aside_tail()?;
        self.lines.adopt_from(acknowledged)?;
        self.acknowledge();
        Ok(head)
    }

    pub(crate) fn expect_in_place(&self) -> Result<()> {
        self.lines.expect_in_place()
    }

    /// Once the catalog holds the seal, that takes over from the mark.
    pub(crate) fn close_sealed(self) {
        self.store.discard(&self.mark_path());
    }

    /// The entries are safe by now, so a mark that cannot be written fails nothing.
    fn acknowledge(&mut self) {
        if self.mark.is_none() {
            self.mark = self.store.create(&self.mark_path()).ok();
        }
        if let Some(file) = &self.mark {
            let mark = format!("{:020}\n", self.lines.whole_bytes());
            let _ = self
                .store
                .perform(self.store.root(), Operation::Write { file, offset: 0, bytes: mark.as_bytes() });
        }
    }

    fn mark_path(&self) -> PathBuf {
        self.store.path(layout::HEADS).join(self.id.to_string())
    }
}
