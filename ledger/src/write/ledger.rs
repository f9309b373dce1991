//! Writes a ledger folder: its catalog, and the opening and sealing of streams.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::blobs::BlobBatch;
use super::catalog_file::{Known, LockedCatalog};
use super::disk::{Disk, Store, SystemDisk};
use super::line_file::LineFile;
use super::stream::StreamFile;
use crate::catalog::{Catalog, CatalogFault, StreamInfo};
use crate::chain::{Chain, Head};
use crate::entry::MAX_LINE_BYTES;
use crate::event::{
    Ending, KeyRotated, LedgerCreated, Plan, PlanMade, Purpose, StreamOpened, StreamSealed, TaskFrozen,
};
use crate::pack::PackedFolder;
use crate::task::TaskPackage;
use crate::tlog::Attestation;
use crate::{
    At as _, Entry, EntryId, Error, Event, Evidence, Home, Reader, Result, SecretKey, StreamId, StreamWriter,
    TaskId, json, layout,
};

/// Hears of each new checkpoint, with no lock held. It cannot fail the write.
pub trait Observer: Send + Sync {
    fn checkpointed(&self, ledger: &Ledger);
}

pub struct Options<'a> {
    /// Names a new ledger in its checkpoints. The default is unique.
    pub origin: Option<&'a str>,
    pub disk: Arc<dyn Disk>,
}

/// Clones share one view of the catalog. Any number of threads and processes can write at once.
#[derive(Clone)]
pub struct Ledger {
    store: Store,
    home: Home,
    known: Arc<Mutex<Known>>,
    observer: Option<Arc<dyn Observer>>,
}

impl Ledger {
    /// Opens the ledger at `root` for writing. Its key must be in `home`.
    pub fn open(root: &Path, home: &Home) -> Result<Self> {
        if !root.join(layout::CATALOG).exists() {
            return Err(Error::NoLedger(root.into()));
        }
        Self::open_or_create(root, home, None)
    }

    /// Opens the ledger at `root`, or makes one under the default key.
    pub fn open_or_create(root: &Path, home: &Home, origin: Option<&str>) -> Result<Self> {
        Self::open_with(root, home, Options { origin, disk: Arc::new(SystemDisk) })
    }

    pub fn open_with(root: &Path, home: &Home, Options { origin, disk }: Options) -> Result<Self> {
        let unique = || format!("scoreproof/{}", SecretKey::generate().public().short());
        let origin = origin.map_or_else(unique, Into::into);
        if !LedgerCreated::is_valid_origin(&origin) {
            return Err(Error::BadOrigin(origin));
        }
        let store = Store::new(&std::path::absolute(root).at(root)?, disk);
        // The catalog is a ledger's first file, so this order of looking holds against a second creator.
        if is_in_use(root) && !root.join(layout::CATALOG).exists() {
            return Err(Error::FolderInUse(root.into()));
        }
        store.create_folder(root)?;
        store.create(&store.path(layout::CATALOG))?;
        let ledger = Self { store: store.join()?, home: home.clone(), known: Arc::default(), observer: None };
        ledger.locked(|locked| {
            if locked.catalog().entries().is_empty() {
                ledger.store.replace(".gitignore", b"*\n")?;
                locked.append(LedgerCreated { origin }.into())?;
            }
            locked.key().map(drop)
        })?;
        Ok(ledger)
    }

    pub fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    pub fn root(&self) -> &Path {
        self.store.root()
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The ledger as it stands now, with what it has imported. Only new catalog entries are read.
    pub fn evidence(&self) -> Result<Evidence> {
        Evidence::with_imports(self.reader()?)
    }

    /// A snapshot whose catalog is durable, and exactly what its checkpoint covers.
    pub fn reader(&self) -> Result<Reader> {
        self.locked(|locked| {
            Ok(Reader {
                files: Arc::new(PackedFolder::sharing(self.root(), self.store.packs().clone())),
                catalog: locked.known.catalog.clone(),
                checkpoint: locked.known.checkpoint.clone(),
                attestation_bytes: self
                    .store
                    .path(layout::ATTESTATIONS)
                    .metadata()
                    .map_or(0, |file| file.len()),
            })
        })
    }

    /// For blobs that a catalog entry names. A stream has [`StreamWriter::blobs`].
    pub fn blobs(&self) -> BlobBatch {
        BlobBatch::new(&self.store)
    }

    /// The key that signs the next catalog entry.
    pub fn key(&self) -> Result<SecretKey> {
        self.locked(|locked| locked.key())
    }

    /// Appends what `decide` makes of the current catalog, if anything. No other writer comes between.
    pub fn append_if(&self, decide: impl FnOnce(&Catalog) -> Result<Option<Event>>) -> Result<Option<Entry>> {
        let appended =
            self.locked(|locked| decide(locked.catalog())?.map(|event| locked.append(event)).transpose());
        Ok(appended?.map(|(entry, _)| entry).inspect(|_| self.notify()))
    }

    pub fn append(&self, event: impl Into<Event>) -> Result<Entry> {
        let (entry, _) = self.locked(|locked| locked.append(event.into()))?;
        self.notify();
        Ok(entry)
    }

    /// Stores a task with its blobs, and registers it unless it is already frozen here.
    pub fn freeze_task(&self, package: &TaskPackage) -> Result<TaskId> {
        let blobs = self.blobs();
        let task = TaskId(blobs.put(&json::encode(&package.task))?.0);
        package.task.check_structure().map_err(|reason| Error::Malformed {
            blob: task.blob(),
            what: "task",
            reason,
        })?;
        package.blobs.values().try_for_each(|bytes| blobs.put(bytes).map(drop))?;
        blobs.commit()?;
        let frozen = TaskFrozen { name: package.task.name.clone(), task };
        self.append_if(|catalog| Ok((!catalog.tasks().contains_key(&task)).then(|| frozen.into())))?;
        Ok(task)
    }

    pub fn make_plan(&self, plan: &Plan) -> Result<EntryId> {
        let blobs = self.blobs();
        let plan = blobs.put(&json::encode(plan))?;
        blobs.commit()?;
        Ok(self.append(PlanMade { plan })?.id)
    }

    /// Registers a stream under the ledger's own key, before anything happens in it.
    pub fn open_stream(&self, purpose: Purpose) -> Result<StreamWriter> {
        Ok(self.open_stream_if(|_| Ok(Some(purpose)))?.expect("a purpose was given"))
    }

    /// Opens the stream that `decide` asks for, if any. No other writer comes between.
    pub fn open_stream_if(
        &self,
        decide: impl FnOnce(&Catalog) -> Result<Option<Purpose>>,
    ) -> Result<Option<StreamWriter>> {
        let writer = self.locked(|locked| {
            let Some(purpose) = decide(locked.catalog())? else { return Ok(None) };
            let key = locked.key()?;
            let (opened, file) = locked.append(StreamOpened { key: key.public(), purpose }.into())?;
            let head = Head::empty(Chain::Stream(StreamId::opened_by(opened.id)));
            Ok(file.map(|file| StreamWriter::new(file, head, key)))
        });
        Ok(writer?.inspect(|_| self.notify()))
    }

    /// Takes up an unsealed stream whose writer is gone.
    pub fn resume_stream(&self, id: StreamId) -> Result<StreamWriter> {
        self.resume_stream_as(id, None)
    }

    /// As [`Self::resume_stream`]. `key` is for a stream that was handed to one from elsewhere.
    pub fn resume_stream_as(&self, id: StreamId, key: Option<SecretKey>) -> Result<StreamWriter> {
        let (stream, file, head) = self.take_over(id)?;
        let key = key
            .filter(|key| key.public() == stream.key)
            .map_or_else(|| self.home.find_key(stream.key), Ok)?;
        Ok(StreamWriter::new(file, head, key))
    }

    /// Ends a stream, and fixes its head and length in the catalog.
    pub fn seal(&self, mut writer: StreamWriter) -> Result<Entry> {
        if !writer.head().sealed {
            writer.stage(Event::Seal)?;
        }
        writer.commit()?;
        self.append_seal(writer.id(), writer.file, &writer.head)
    }

    /// Seals a stream that has no live writer, as interrupted unless it holds its own seal.
    pub fn seal_abandoned(&self, id: StreamId) -> Result<Entry> {
        let (_, file, head) = self.take_over(id)?;
        self.append_seal(id, file, &head)
    }

    /// Hands the catalog to a new key, which also becomes the default for new ledgers if a retired one was.
    /// Streams that are open keep the key that they were opened with.
    pub fn rotate_key(&self) -> Result<Entry> {
        let (entry, _) = self.locked(|locked| {
            let new = SecretKey::generate();
            locked.key()?;
            self.home.save_key(&new)?;
            let proof =
                new.sign(&KeyRotated::message(locked.catalog().head().last.expect("a catalog has entries")));
            let appended = locked.append(KeyRotated { key: new.public(), proof }.into())?;
            self.home.retire_default(locked.catalog().keys(), &new).map(|()| appended)
        })?;
        self.notify();
        Ok(entry)
    }

    /// Keeps what a witness or an authority has signed about one of this ledger's checkpoints.
    pub fn add_attestation(&self, attestation: &Attestation) -> Result<()> {
        let (path, line) = (self.store.path(layout::ATTESTATIONS), attestation.line());
        if line.len() >= MAX_LINE_BYTES {
            return Err(Error::EntryTooLarge { kind: "attestation".into(), bytes: line.len() });
        }
        self.locked(|locked| {
            let checked = attestation.checkpoint.check_against(locked.catalog());
            checked.map_err(|fault| Error::Checkpoint { path: path.clone(), fault })
        })?;
        self.store.create(&path)?;
        self.store.sync_folder(self.root())?;
        let mut file = LineFile::lock(&self.store, path)?;
        file.set_aside_tail()?;
        file.adopt_from(file.whole_bytes().saturating_sub(MAX_LINE_BYTES as u64))?;
        file.append(&[line])
    }

    /// Replaces one of the ledger's settings files with what `change` returns.
    /// No other writer comes between.
    pub fn change_setting<E: From<Error>>(
        &self,
        path: &str,
        change: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        self.locked(|_| Ok(change().and_then(|bytes| Ok(self.store.replace(path, &bytes)?))))?
    }

    fn append_seal(&self, stream: StreamId, file: StreamFile, head: &Head) -> Result<Entry> {
        file.expect_in_place()?;
        let ending = if head.sealed { Ending::Complete } else { Ending::Interrupted };
        let sealed = self.append(StreamSealed { stream, length: head.length, head: head.last, ending })?;
        file.close_sealed();
        Ok(sealed)
    }

    fn take_over(&self, id: StreamId) -> Result<(StreamInfo, StreamFile, Head)> {
        self.unsealed(id)?;
        let mut file = StreamFile::lock(&self.store, id)?;
        // Its last writer may have sealed it and let go since the look above.
        let stream = self.unsealed(id)?;
        self.locked(|locked| locked.refuse_to_fork())?;
        let head = file.recover(&stream)?;
        Ok((stream, file, head))
    }

    fn unsealed(&self, id: StreamId) -> Result<StreamInfo> {
        match self.locked(|locked| Ok(locked.catalog().stream(id).cloned()))? {
            None => Err(Error::Refused(CatalogFault::NotOpened(id))),
            Some(stream) if stream.seal.is_some() => Err(Error::Refused(CatalogFault::SealedTwice(id))),
            Some(stream) => Ok(stream),
        }
    }

    /// Runs `work` on the up-to-date catalog, with every other writer kept out.
    fn locked<T>(&self, work: impl FnOnce(&mut LockedCatalog) -> Result<T>) -> Result<T> {
        let mut known = self.known.lock().expect("no panic while the catalog is locked");
        work(&mut LockedCatalog::lock(&self.store, &self.home, &mut known)?)
    }

    fn notify(&self) {
        if let Some(observer) = &self.observer {
            observer.checkpointed(self);
        }
    }
}

/// Whether `path` is a file, or a folder with more in it than the system puts there.
fn is_in_use(path: &Path) -> bool {
    let by_the_system = |name: std::ffi::OsString| name == "lost+found" || name == ".DS_Store";
    match path.read_dir() {
        Ok(entries) => entries.flatten().any(|entry| !by_the_system(entry.file_name())),
        Err(_) => path.is_file(),
    }
}
