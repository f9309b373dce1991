//! A file of lines that only grows, held under its lock by one writer.

use std::fs::{File, TryLockError};
use std::io::{self, BufReader, Read, Seek as _, SeekFrom};
use std::path::PathBuf;

use super::disk::{Operation, Store};
use crate::{At as _, BlobId, Error, Result, layout};

const CHUNK_BYTES: u64 = 64 * 1024;

pub(crate) struct LineFile {
    store: Store,
    file: File,
    path: PathBuf,
    /// Up to and with the last newline. What follows is a torn tail.
    whole_bytes: u64,
}

impl LineFile {
    /// Waits for the lock.
    pub fn lock(store: &Store, path: PathBuf) -> Result<Self> {
        let file = store.open(&path)?;
        file.lock().at(&path)?;
        Self::locked(store, file, path)
    }

    /// `None` while another holds the lock.
    pub fn try_lock(store: &Store, path: PathBuf) -> Result<Option<Self>> {
        let file = store.open(&path)?;
        match file.try_lock() {
            Ok(()) => Self::locked(store, file, path).map(Some),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    fn locked(store: &Store, file: File, path: PathBuf) -> Result<Self> {
        let mut locked = Self { store: store.clone(), file, path, whole_bytes: 0 };
        let mut end = locked.length()?;
        while end > 0 {
            let start = end.saturating_sub(CHUNK_BYTES);
            if let Some(newline) = memchr::memrchr(b'\n', &locked.read(start, end)?) {
                locked.whole_bytes = start + newline as u64 + 1;
                break;
            }
            end = start;
        }
        Ok(locked)
    }

    pub(crate) fn whole_bytes(&self) -> u64 {
        self.whole_bytes
    }

    /// Fails if the file no longer holds as much as is known to have been in it.
    pub(crate) fn expect_at_least(&self, acknowledged: u64) -> Result<()> {
        match self.whole_bytes {
            present if present < acknowledged => {
                Err(Error::LostEntries { path: self.path.clone(), acknowledged, present })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn lines_from(&self, offset: u64) -> Result<BufReader<impl Read + '_>> {
        Ok(BufReader::with_capacity(CHUNK_BYTES as usize, self.range(offset, self.whole_bytes)?))
    }

    /// Moves a torn tail into the ledger's `torn` folder.
    pub(crate) fn set_aside_tail(&mut self) -> Result<()> {
        let length = self.length()?;
        if length == self.whole_bytes {
            return Ok(());
        }
        let (mut copy, mut hasher) = (self.store.stage()?, blake3::Hasher::new());
        io::copy(&mut self.range(self.whole_bytes, length)?, &mut copy).at(&self.path)?;
        hasher.update_reader(self.range(self.whole_bytes, length)?).at(&self.path)?;
        let (name, id) =
            (self.path.file_stem().unwrap_or_default().display(), BlobId(hasher.finalize().into()));
        copy.publish(&format!("{}/{name}.{}.{}", layout::TORN, self.whole_bytes, id.short()))?;
        self.store.perform(&self.path, Operation::Truncate { file: &self.file, length: self.whole_bytes })?;
        self.sync()
    }

    /// Makes durable what an earlier writer left from `offset` on, and never acknowledged.
    ///
    /// A sync alone would not do. After a failed one the system may keep showing bytes that it has
    /// given up on writing, so the same bytes are written again.
    pub(crate) fn adopt_from(&mut self, offset: u64) -> Result<()> {
        for offset in (offset..self.whole_bytes).step_by(CHUNK_BYTES as usize) {
            let bytes = self.read(offset, self.whole_bytes.min(offset + CHUNK_BYTES))?;
            self.store.perform(&self.path, Operation::Write { file: &self.file, offset, bytes: &bytes })?;
        }
        if offset < self.whole_bytes { self.sync() } else { Ok(()) }
    }

    /// Appends whole lines, with one sync for all of them.
    pub fn append(&mut self, parts: &[Vec<u8>]) -> Result<()> {
        let present = self.length()?;
        if present != self.whole_bytes {
            return Err(Error::LostEntries {
                path: self.path.clone(),
                acknowledged: self.whole_bytes,
                present,
            });
        }
        for bytes in parts {
            self.store.perform(
                &self.path,
                Operation::Write { file: &self.file, offset: self.whole_bytes, bytes },
            )?;
            self.whole_bytes += bytes.len() as u64;
        }
        self.sync()
    }

    /// Fails if the file was deleted, replaced or cut while it was open.
    pub(crate) fn expect_in_place(&self) -> Result<()> {
        match self.path.metadata().at(&self.path)?.len() {
            present if present == self.whole_bytes => Ok(()),
            present => {
                Err(Error::LostEntries { path: self.path.clone(), acknowledged: self.whole_bytes, present })
            }
        }
    }

    fn sync(&self) -> Result<()> {
        self.store.perform(&self.path, Operation::Sync(&self.file))
    }

    fn length(&self) -> Result<u64> {
        (&self.file).seek(SeekFrom::End(0)).at(&self.path)
    }

    fn range(&self, start: u64, end: u64) -> Result<impl Read + '_> {
        (&self.file).seek(SeekFrom::Start(start)).at(&self.path)?;
        Ok((&self.file).take(end - start))
    }

    fn read(&self, start: u64, end: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (end - start) as usize];
        self.range(start, end)?.read_exact(&mut bytes).at(&self.path)?;
        Ok(bytes)
    }
}

impl Drop for LineFile {
    /// Closing is not enough: a child process that is just starting shares the descriptor.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
