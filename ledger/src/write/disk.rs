//! The file operations that every write to a ledger goes through.
//!
//! We assume only that a synced file's bytes, and a synced folder's names, survive a power cut, and
//! that a rename is atomic. A [`Disk`] stands between the ledger and the system, so that tests can
//! fail each operation in turn.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::pack::Packs;
use crate::{At as _, Result, layout};

#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    /// Leaves a file that is already there as it is.
    Create(&'a Path),
    /// Leaves a folder that is already there as it is.
    CreateFolder(&'a Path),
    Write {
        file: &'a File,
        offset: u64,
        bytes: &'a [u8],
    },
    Truncate {
        file: &'a File,
        length: u64,
    },
    Sync(&'a File),
    SyncFolder(&'a Path),
    Rename {
        from: &'a Path,
        to: &'a Path,
    },
    Remove(&'a Path),
}

pub trait Disk: Send + Sync {
    fn perform(&self, operation: Operation) -> io::Result<()>;
}

pub struct SystemDisk;

impl Disk for SystemDisk {
    fn perform(&self, operation: Operation) -> io::Result<()> {
        match operation {
            Operation::Create(path) => File::options().append(true).create(true).open(path).map(drop),
            Operation::CreateFolder(path) => fs::create_dir_all(path),
            #[cfg(unix)]
            Operation::Write { file, offset, bytes } => {
                std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
            }
            #[cfg(not(unix))]
            Operation::Write { mut file, offset, bytes } => {
                io::Seek::seek(&mut file, io::SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes))
            }
            Operation::Truncate { file, length } => file.set_len(length),
            Operation::Sync(file) => file.sync_data(),
            // Windows does not open a folder as a file.
            Operation::SyncFolder(_) if cfg!(windows) => Ok(()),
            Operation::SyncFolder(path) => File::open(path)?.sync_all(),
            Operation::Rename { from, to } => fs::rename(from, to),
            Operation::Remove(path) if path.is_dir() => fs::remove_dir_all(path),
            Operation::Remove(path) => fs::remove_file(path),
        }
    }
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    Store::at(folder).sync_folder(folder)
}

/// Creates `folder` and its parents, so that they survive a crash.
pub fn create_folder(folder: &Path) -> Result<()> {
    Store::at(folder).create_folder(folder)
}

/// Puts `bytes` at `path` under `root`, whole or not at all, by way of `root`'s staging folder.
pub fn replace(root: &Path, path: &str, bytes: &[u8]) -> Result<()> {
    Store::at(root).replace(path, bytes)
}

/// Has `fill` write a file outside any ledger, which appears at `path` whole or not at all.
pub fn write_whole<T>(path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let absolute = std::path::absolute(path).at(path)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    create_folder(folder)?;
    let partial = tempfile::Builder::new().suffix(".partial").make_in(folder, |path| File::create_new(path));
    let partial = partial.at(path)?;
    let filled = fill(partial.as_file())?;
    partial.as_file().sync_all().and_then(|()| Ok(partial.persist(path)?)).at(path)?;
    sync_folder(folder).map(|()| filled)
}

/// [`write_whole`], for bytes that are at hand.
pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_whole(path, |mut file| file.write_all(bytes.as_ref()).at(path))
}

/// A ledger's folder, for writing.
#[derive(Clone)]
pub(crate) struct Store {
    root: Arc<Path>,
    disk: Arc<dyn Disk>,
    packs: Arc<Packs>,
    /// A shared lock that tells other processes to leave the staging folder alone.
    _presence: Option<Arc<File>>,
}

impl Store {
    pub fn at(root: &Path) -> Self {
        Self::new(root, Arc::new(SystemDisk))
    }

    pub fn new(root: &Path, disk: Arc<dyn Disk>) -> Self {
        Self { root: root.into(), disk, packs: Arc::default(), _presence: None }
    }

    /// Becomes one of the folder's writers. One that finds itself alone clears what dead ones staged.
    pub fn join(self) -> Result<Self> {
        for folder in [layout::STAGING, layout::STREAMS, layout::BLOBS, layout::HEADS] {
            let folder = self.path(folder);
            self.perform(&folder, Operation::CreateFolder(&folder))?;
        }
        self.sync_folder(&self.root)?;
        let (staging, lock) = (self.path(layout::STAGING), self.path(layout::STAGING).join("lock"));
        let presence = self.create(&lock)?;
        if presence.try_lock().is_ok() {
            for entry in staging.read_dir().at(&staging)? {
                let stale = entry.at(&staging)?.path();
                if stale != lock {
                    self.discard(&stale);
                }
            }
            presence.unlock().at(&lock)?;
        }
        presence.lock_shared().at(&lock)?;
        Ok(Self { _presence: Some(Arc::new(presence)), ..self })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn packs(&self) -> &Arc<Packs> {
        &self.packs
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn perform(&self, path: &Path, operation: Operation) -> Result<()> {
        self.disk.perform(operation).at(path)
    }

    pub fn open(&self, path: &Path) -> Result<File> {
        File::options().read(true).write(true).open(path).at(path)
    }

    pub fn create(&self, path: &Path) -> Result<File> {
        self.perform(path, Operation::Create(path)).and_then(|()| self.open(path))
    }

    /// For files that are no evidence. One that cannot be removed only takes up room.
    pub(crate) fn discard(&self, path: &Path) {
        let _ = self.disk.perform(Operation::Remove(path));
    }

    pub fn sync_folder(&self, folder: &Path) -> Result<()> {
        self.perform(folder, Operation::SyncFolder(folder))
    }

    pub fn create_folder(&self, folder: &Path) -> Result<()> {
        let folder = std::path::absolute(folder).at(folder)?;
        let missing = folder.ancestors().take_while(|ancestor| !ancestor.exists()).count();
        self.perform(&folder, Operation::CreateFolder(&folder))?;
        // One that was already there may have been made by a process that died before this sync.
        let mut parents = folder.ancestors().skip(1).take(missing.max(1));
        parents.try_for_each(|parent| match self.disk.perform(Operation::SyncFolder(parent)) {
            Err(error) if missing == 0 && error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
            synced => synced.at(parent),
        })
    }

    pub fn stage(&self) -> Result<Staged> {
        let name = getrandom::u64().expect("the operating system supplies random bytes");
        let path = self.path(layout::STAGING).join(format!("{name:016x}"));
        let file = Some(self.create(&path)?);
        Ok(Staged { store: self.clone(), path, file, length: 0, placed: false })
    }

    pub fn replace(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let mut staged = self.stage()?;
        staged.append(bytes)?;
        staged.publish(path)
    }
}

/// A file without its name yet. It is deleted unless it is placed.
pub(crate) struct Staged {
    store: Store,
    path: PathBuf,
    file: Option<File>,
    length: u64,
    placed: bool,
}

impl Staged {
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).at(&self.path)
    }

    /// Lets go of the descriptor, since a batch may stage more files than a process can hold open.
    pub fn close(&mut self) {
        self.file = None;
    }

    pub fn sync(&self) -> Result<()> {
        match &self.file {
            Some(file) => self.store.perform(&self.path, Operation::Sync(file)),
            None => self.store.perform(&self.path, Operation::Sync(&self.store.open(&self.path)?)),
        }
    }

    /// Names a synced file. The name is durable once its folder is synced.
    pub fn place(mut self, target: &Path) -> Result<()> {
        self.store.perform(target, Operation::Rename { from: &self.path, to: target })?;
        self.placed = true;
        Ok(())
    }

    /// Makes it durable at `path` within the ledger.
    pub fn publish(self, path: &str) -> Result<()> {
        let (store, target) = (self.store.clone(), self.store.path(path));
        let folder = target.parent().unwrap_or(store.root());
        if folder != store.root() {
            store.create_folder(folder)?;
        }
        self.sync()?;
        self.place(&target)?;
        store.sync_folder(folder)
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file.as_ref().expect("a staged file is closed only after its last write");
        self.store.disk.perform(Operation::Write { file, offset: self.length, bytes })?;
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.placed {
            self.store.discard(&self.path);
        }
    }
}
