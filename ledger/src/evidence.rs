//! Several ledgers read as one: an operator's, those it imported, and reviewers' beside it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::bundle::{self, Source};
use crate::catalog::StreamInfo;
use crate::event::{GatewayRequested, Plan};
use crate::files::Files;
use crate::task::{Task, Wording};
use crate::tree::Tree;
use crate::{At as _, BlobId, Entry, Error, Reader, Result, StreamId, TaskId, TreeId, json, kept, layout};

/// The most that is parsed in memory: a task, a plan, a judge's reply.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// Twice what the gateway passes, as replaced credentials and salt may add to it.
const MAX_REQUEST_BYTES: u64 = 256 << 20;
/// Room for about two million files.
const MAX_TREE_BYTES: u64 = 512 << 20;

#[derive(Clone)]
pub struct Evidence {
    ledgers: Vec<Reader>,
    /// Where else to look for blobs that the ledgers lack.
    supplied: Vec<Arc<dyn Files>>,
    tasks: Arc<Mutex<BTreeMap<TaskId, Arc<Task>>>>,
    recent: Arc<kept::Recent>,
    parsed: Arc<kept::Streams>,
}

impl Evidence {
    /// No ledger may come twice.
    pub fn new(ledgers: Vec<Reader>) -> Self {
        Self {
            ledgers,
            supplied: Vec::new(),
            tasks: Arc::default(),
            recent: Arc::default(),
            parsed: Arc::default(),
        }
    }

    /// Copies of one ledger are read as one. It fails if they have forked.
    pub fn merged(ledgers: Vec<Reader>) -> Result<Self> {
        bundle::merge(ledgers).map(Self::new)
    }

    /// Opens a ledger folder, a bundle or an unpacked bundle, with the ledgers that it has imported.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_all(&[path])
    }

    /// Opens several as one, the first one's own ledger first.
    pub fn open_all(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let ledgers = paths.iter().map(|path| Source::open(path.as_ref())?.ledgers());
        Self::merged(ledgers.collect::<Result<Vec<_>>>()?.concat())
    }

    /// `own`, and the ledgers that it has imported.
    pub fn with_imports(own: Reader) -> Result<Self> {
        bundle::with_imports(own).map(Self::new)
    }

    /// Also finds blobs in `files`, under their paths in a ledger.
    pub fn with_blobs(mut self, files: Arc<dyn Files>) -> Self {
        self.supplied.push(files);
        // What was found there must not show through another handle.
        (self.tasks, self.recent) = Default::default();
        self
    }

    /// Also finds the blobs that `other` holds, but none of its streams.
    pub fn with_blobs_of(self, other: &Self) -> Self {
        let stores = other.ledgers.iter().map(|ledger| ledger.files.clone());
        stores.chain(other.supplied.iter().cloned()).fold(self, Self::with_blobs)
    }

    /// Shares the parsed streams of `other`, as far as they are here too.
    pub(crate) fn with_parsed_of(self, other: &Self) -> Self {
        Self { parsed: other.parsed.clone(), ..self }
    }

    /// For whoever reads all of `stream`, so that the next reader need not parse it again.
    pub fn keeper<'a>(&'a self, stream: &'a StreamInfo) -> kept::Keeper<'a> {
        self.parsed.keeper(stream)
    }

    /// What `make` gives, or gave a moment ago. `key` is a hash of all that it depends on.
    pub fn recent<T: Send + Sync + 'static>(
        &self,
        key: BlobId,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        self.recent.get(key, make)
    }

    fn stores(&self) -> impl Iterator<Item = &dyn Files> {
        self.ledgers.iter().map(Reader::files).chain(self.supplied.iter().map(|files| &**files))
    }

    pub fn ledgers(&self) -> &[Reader] {
        &self.ledgers
    }

    /// Every registered stream with its ledger, whether or not its entries are here.
    pub fn streams(&self) -> impl Iterator<Item = (&Reader, &StreamInfo)> {
        self.ledgers
            .iter()
            .flat_map(|ledger| ledger.catalog().streams().iter().map(move |info| (ledger, info)))
    }

    pub fn stream(&self, id: StreamId) -> Result<(&Reader, &StreamInfo)> {
        let mut found = self.ledgers.iter().filter_map(|ledger| Some((ledger, ledger.catalog().stream(id)?)));
        found.next().ok_or_else(|| Error::UnknownId { what: "stream", prefix: id.short() })
    }

    /// The one stream whose id starts with `prefix`.
    pub fn find_stream(&self, prefix: &str) -> Result<StreamId> {
        Self::find("stream", prefix, self.streams().map(|(_, info)| info.id))
    }

    /// The one of `ids` that starts with `prefix`, in either letter case.
    pub fn find<Id: Display + Ord>(
        what: &'static str,
        prefix: &str,
        ids: impl Iterator<Item = Id>,
    ) -> Result<Id> {
        let prefix = prefix.trim().to_ascii_lowercase();
        let mut matches: Vec<Id> =
            ids.filter(|id| !prefix.is_empty() && id.to_string().starts_with(&prefix)).collect();
        matches.sort();
        matches.dedup();
        if matches.len() > 1 {
            let matches = matches.iter().take(5).map(|id| format!("{id:.12}")).collect();
            return Err(Error::AmbiguousId { what, prefix, matches });
        }
        matches.pop().ok_or(Error::UnknownId { what, prefix })
    }

    pub fn entries(&self, stream: StreamId) -> Result<Vec<Entry>> {
        let entries = self.shared_entries(stream)?;
        self.parsed.lock().remove(&stream);
        Ok(Arc::unwrap_or_clone(entries))
    }

    /// As [`Self::entries`], for a stream that others may read too.
    pub fn shared_entries(&self, stream: StreamId) -> Result<Arc<Vec<Entry>>> {
        let (ledger, info) = self.stream(stream)?;
        let parsed = self.parsed.lock().get(&stream).cloned();
        if let Some(entries) = parsed.filter(|_| ledger.includes(stream)) {
            return Ok(entries);
        }
        let mut entries = Vec::new();
        ledger.visit(info, |entry, _| entries.push(entry))?;
        Ok(entries.into())
    }

    /// `None` if no ledger here holds the blob.
    pub fn blob_size(&self, id: BlobId) -> Option<u64> {
        let path = layout::blob(id);
        self.stores().find_map(|files| files.size(&path))
    }

    /// Streams a blob. The last read fails if its bytes are not the ones that `id` names.
    pub fn open_blob(&self, id: BlobId) -> Result<impl Read + Send + '_> {
        Ok(HashCheck::new(self.open_unchecked(id)?, id))
    }

    /// As [`Self::open_blob`], for one of a task's held-back files, without its salt.
    pub fn open_held_back(&self, id: BlobId) -> Result<impl Read + Send + '_> {
        crate::task::salt::after_line(self.open_blob(id)?).at(layout::blob(id))
    }

    /// What the gateway sent.
    pub fn request_body(&self, request: &GatewayRequested) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        for &part in &request.parts {
            let room = MAX_REQUEST_BYTES.saturating_sub(body.len() as u64);
            self.size_within(part, room)?;
            self.open_held_back(part)?.read_to_end(&mut body).at(layout::blob(part))?;
        }
        Ok(body)
    }

    pub(crate) fn open_unchecked(&self, id: BlobId) -> Result<Box<dyn Read + Send + '_>> {
        let path = layout::blob(id);
        for files in self.stores() {
            match files.open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                opened => return opened.at(files.location().join(path)),
            }
        }
        Err(Error::MissingBlob(id))
    }

    /// Loads a blob of at most [`MAX_DOCUMENT_BYTES`].
    pub fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.blob_within(id, MAX_DOCUMENT_BYTES)
    }

    pub fn blob_within(&self, id: BlobId, limit_bytes: u64) -> Result<Vec<u8>> {
        let size = self.size_within(id, limit_bytes)?;
        let mut bytes = Vec::with_capacity(size as usize + 1);
        self.open_unchecked(id)?.take(size + 1).read_to_end(&mut bytes).at(layout::blob(id))?;
        if BlobId::of(&bytes) == id { Ok(bytes) } else { Err(Error::DamagedBlob(id)) }
    }

    fn size_within(&self, id: BlobId, limit_bytes: u64) -> Result<u64> {
        match self.blob_size(id) {
            Some(size) if size > limit_bytes => Err(Error::BlobTooLarge { blob: id, limit_bytes }),
            Some(size) => Ok(size),
            // Opening it tells a blob that is absent from one that may not be read.
            None => self.open_unchecked(id).and(Err(Error::MissingBlob(id))),
        }
    }

    /// Reads a blob to its end without keeping it, and returns its size if it is the one that `id` names.
    pub fn check_blob(&self, id: BlobId) -> Result<u64> {
        io::copy(&mut self.open_blob(id)?, &mut io::sink()).at(layout::blob(id))
    }

    /// Parses a blob of JSON; `what` names it in errors.
    pub fn document<T: serde::de::DeserializeOwned>(&self, blob: BlobId, what: &'static str) -> Result<T> {
        json::parse(&self.blob(blob)?).map_err(|error| Error::Malformed {
            blob,
            what,
            reason: error.to_string(),
        })
    }

    pub fn tree(&self, id: TreeId) -> Result<Tree> {
        let blob = id.blob();
        self.size_within(blob, MAX_TREE_BYTES)?;
        Tree::read(BufReader::with_capacity(64 * 1024, self.open_blob(blob)?)).or_else(|reason| {
            self.check_blob(blob)?;
            Err(Error::Malformed { blob, what: "tree", reason })
        })
    }

    pub fn task(&self, id: TaskId) -> Result<Arc<Task>> {
        let cache = || self.tasks.lock().expect("no panic while the task cache is locked");
        if let Some(task) = cache().get(&id) {
            return Ok(task.clone());
        }
        let task: Task = self.document(id.blob(), "task")?;
        task.check_structure().map_err(|reason| Error::Malformed {
            blob: id.blob(),
            what: "task",
            reason,
        })?;
        Ok(cache().entry(id).or_insert(Arc::new(task)).clone())
    }

    /// Fails with [`Error::MissingBlob`] where the wording is withheld.
    pub fn wording(&self, task: &Task) -> Result<Arc<Wording>> {
        self.recent(task.wording, || self.document(task.wording, "task wording"))
    }

    pub fn plan(&self, blob: BlobId) -> Result<Plan> {
        self.document(blob, "plan")
    }
}

/// Passes a blob through, and fails at its end if the bytes were not the expected ones.
pub(crate) struct HashCheck<R> {
    input: R,
    expected: BlobId,
    hasher: blake3::Hasher,
}

impl<R> HashCheck<R> {
    pub fn new(input: R, expected: BlobId) -> Self {
        Self { input, expected, hasher: blake3::Hasher::new() }
    }
}

impl<R: Read> Read for HashCheck<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.hasher.update(&buffer[..read]);
        if read == 0 && !buffer.is_empty() && self.hasher.finalize() != self.expected.0 {
            return Err(io::Error::new(io::ErrorKind::InvalidData, Error::DamagedBlob(self.expected)));
        }
        Ok(read)
    }
}
