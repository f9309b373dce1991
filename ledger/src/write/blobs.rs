//! Content-addressed files: stored once, and streamed.
//!
//! A blob gets its name only after its bytes are on disk, so a name never points at half a file.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use super::disk::{Operation, Staged, Store};
use super::packing::PackWriter;
use crate::tree::Tree;
use crate::{At as _, BlobId, Error, Result, TreeId, layout, parallel};

const SMALL_BYTES: usize = 32 * 1024;
/// A batch with this many new small blobs stores them as a pack.
const PACK_THRESHOLD: usize = 512;
/// The same, where callers wait for each commit.
const BURST_THRESHOLD: usize = 6;
/// Syncs wait on the disk, which serves many at once for little more than the price of one.
const SYNC_THREADS: usize = 16;

/// Blobs that become durable together. Many threads can add to one batch.
///
/// After any failure some of its blobs may be lost, so it commits nothing more.
pub struct BlobBatch {
    store: Store,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    ids: HashSet<BlobId>,
    /// Small blobs that a stored pack may already hold.
    unchecked: Vec<(BlobId, Vec<u8>)>,
    /// Small blobs that none does.
    small: Vec<(BlobId, Vec<u8>)>,
    pack: Option<PackWriter>,
    /// Whether the stored packs have been looked through, which only a large batch is worth.
    knows_packs: bool,
    /// Finished files, with the paths that they are to have.
    files: Vec<(String, Staged)>,
    /// Where a blob was already stored. Whoever stored it may have died before syncing its name.
    folders: BTreeSet<PathBuf>,
    failure: Option<(io::ErrorKind, String)>,
}

enum Content {
    Small(Vec<u8>),
    Large(Staged),
}

impl BlobBatch {
    pub(crate) fn new(store: &Store) -> Self {
        Self { store: store.clone(), pending: Mutex::default() }
    }

    /// For the blobs of a fetched copy, which has no key and so no [`crate::Ledger`].
    pub fn of_copy(root: &std::path::Path) -> Result<Self> {
        Ok(Self::new(&Store::at(root).join()?))
    }

    pub fn put(&self, bytes: &[u8]) -> Result<BlobId> {
        let id = BlobId::of(bytes);
        self.add(id, bytes.len() as u64, || match bytes.len() {
            ..=SMALL_BYTES => Ok(Content::Small(bytes.into())),
            _ => stage(&self.store, bytes).map(Content::Large),
        })?;
        Ok(id)
    }

    /// Stores the list only; its files are the caller's to add.
    pub fn put_tree(&self, tree: &Tree) -> Result<TreeId> {
        Ok(TreeId(self.put(&tree.encode())?.0))
    }

    /// Starts a blob of any size.
    pub fn writer(&self) -> Result<BlobWriter<'_>> {
        self.guarded(|_| Ok(()))?;
        Ok(BlobWriter { batch: self, content: Content::Small(Vec::new()), hasher: blake3::Hasher::new() })
    }

    /// Makes every blob added so far durable under its name.
    pub fn commit(&self) -> Result<()> {
        self.commit_packing(usize::MAX)
    }

    /// As [`Self::commit`], with one sync for a burst of small blobs. A stored pack may hold them already.
    pub fn commit_burst(&self) -> Result<()> {
        self.commit_packing(BURST_THRESHOLD)
    }

    fn commit_packing(&self, threshold: usize) -> Result<()> {
        self.guarded(|pending| match pending.ids.is_empty() {
            true => Ok(()),
            false => std::mem::take(pending).commit(&self.store, threshold),
        })
    }

    /// A stored file of another size is damaged, and is replaced.
    fn add(&self, id: BlobId, size: u64, content: impl FnOnce() -> Result<Content>) -> Result<()> {
        let path = self.store.path(&layout::blob(id));
        let content =
            if path.metadata().is_ok_and(|stored| stored.len() == size) { None } else { Some(content()?) };
        self.guarded(|pending| {
            match content {
                _ if !pending.ids.insert(id) => {}
                None => pending.folders.extend(path.parent().map(Into::into)),
                Some(Content::Small(bytes)) => pending.unchecked.push((id, bytes)),
                Some(Content::Large(mut file)) => {
                    file.close();
                    pending.files.push((layout::blob(id), file));
                }
            }
            if pending.unchecked.len() < PACK_THRESHOLD { Ok(()) } else { pending.pack_small(&self.store) }
        })
    }

    fn guarded(&self, work: impl FnOnce(&mut Pending) -> Result<()>) -> Result<()> {
        let mut pending = self.pending.lock().expect("no panic while the batch is locked");
        if let Some((kind, cause)) = &pending.failure {
            return Err(io::Error::new(*kind, cause.clone())).at(self.store.path(layout::BLOBS));
        }
        work(&mut pending).inspect_err(|error| {
            let failure = match error {
                Error::Io { cause, .. } => (cause.kind(), cause.to_string()),
                other => (io::ErrorKind::Other, other.to_string()),
            };
            *pending = Pending { failure: Some(failure), ..Pending::default() };
        })
    }
}

fn stage(store: &Store, bytes: &[u8]) -> Result<Staged> {
    let mut file = store.stage()?;
    file.append(bytes).map(|()| file)
}

impl Pending {
    /// Drops the small blobs that a stored pack holds. The rest stay loose, unless they are many: a sweep
    /// whose runs share most of their files must not leave a pack for each.
    fn pack_small(&mut self, store: &Store) -> Result<()> {
        if !std::mem::replace(&mut self.knows_packs, true) {
            store.packs().refresh(store.root());
        }
        self.small.extend(self.unchecked.extract_if(.., |(id, _)| store.packs().find(*id).is_none()));
        if !std::mem::take(&mut self.unchecked).is_empty() {
            self.folders.insert(store.path(layout::PACKS));
        }
        if self.small.is_empty() || (self.pack.is_none() && self.small.len() < PACK_THRESHOLD) {
            return Ok(());
        }
        if let Some(full) = self.pack.take_if(|pack| !pack.has_room_for(self.small.len())) {
            self.files.push(full.finish()?);
        }
        let new = std::mem::take(&mut self.small);
        match &mut self.pack {
            Some(pack) => pack.add(&new),
            None => self.pack.insert(PackWriter::new(store)?).add(&new),
        }
    }

    fn commit(mut self, store: &Store, pack_threshold: usize) -> Result<()> {
        if self.knows_packs {
            self.pack_small(store)?;
            self.files.extend(self.pack.map(PackWriter::finish).transpose()?);
        } else if self.unchecked.len() >= pack_threshold {
            let mut pack = PackWriter::new(store)?;
            pack.add(&std::mem::take(&mut self.unchecked))?;
            self.files.push(pack.finish()?);
        }
        for (id, bytes) in self.small.into_iter().chain(self.unchecked) {
            let mut file = stage(store, &bytes)?;
            file.close();
            self.files.push((layout::blob(id), file));
        }
        in_parallel(&self.files, |(_, file)| file.sync())?;
        for (path, file) in self.files {
            let target = store.path(&path);
            let folder = target.parent().expect("a blob's path has a folder");
            if !folder.exists() {
                store.perform(folder, Operation::CreateFolder(folder))?;
            }
            self.folders.insert(folder.into());
            file.place(&target)?;
        }
        let parents = self.folders.iter().filter_map(|folder| folder.parent());
        let folders: BTreeSet<_> = self.folders.iter().map(PathBuf::as_path).chain(parents).collect();
        in_parallel(&Vec::from_iter(folders), |folder| store.sync_folder(folder))
    }
}

fn in_parallel<T: Sync>(items: &[T], sync: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    parallel::map_chunks(items, 4, SYNC_THREADS, |items| items.iter().try_for_each(&sync))
        .into_iter()
        .collect()
}

/// A blob being written. Dropping it discards it.
pub struct BlobWriter<'a> {
    batch: &'a BlobBatch,
    content: Content,
    hasher: blake3::Hasher,
}

impl BlobWriter<'_> {
    /// Adds the blob to its batch, and returns its id and size.
    pub fn finish(self) -> (BlobId, u64) {
        let id = BlobId(self.hasher.finalize().into());
        // The batch keeps a failure, and its commit reports it.
        let _ = self.batch.add(id, self.hasher.count(), || Ok(self.content));
        (id, self.hasher.count())
    }
}

impl Write for BlobWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Content::Small(held) = &self.content
            && held.len() + bytes.len() > SMALL_BYTES
        {
            self.content = Content::Large(stage(&self.batch.store, held).map_err(io::Error::other)?);
        }
        match &mut self.content {
            Content::Small(held) => held.extend_from_slice(bytes),
            Content::Large(file) => file.write_all(bytes)?,
        }
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
