//! Reads a ledger's files once for all their checks: in a bundle, each read also yields its SHA-256.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use scoreproof_ledger::files::Files;
use scoreproof_ledger::{BlobId, Sha256};
use sha2::Digest as _;

/// For another thread to watch. The total grows as entries lead to blobs.
#[derive(Debug, Default)]
pub struct Progress {
    pub done_bytes: AtomicU64,
    pub total_bytes: AtomicU64,
}

/// Small enough to stay in a core's cache between the read and the hash.
const BUFFER_BYTES: u64 = 256 << 10;

pub(super) struct Hashing<'a> {
    pub files: &'a dyn Files,
    pub progress: &'a Progress,
    /// Of the files that were read to their end. `None` where no manifest asks for them.
    digests: Option<Mutex<HashMap<Box<str>, Sha256>>>,
}

impl<'a> Hashing<'a> {
    pub fn new(files: &'a dyn Files, progress: &'a Progress, keep_digests: bool) -> Self {
        Self { files, progress, digests: keep_digests.then(Mutex::default) }
    }

    pub fn open(&self, path: String) -> io::Result<impl Read + Send> {
        let hasher = self.digests.is_some().then(sha2::Sha256::new);
        Ok(Counted { input: self.files.open(&path)?, hashing: self, path, hasher })
    }

    pub(crate) fn into_digests(self) -> HashMap<Box<str>, Sha256> {
        self.digests.and_then(|digests| digests.into_inner().ok()).unwrap_or_default()
    }

    /// With `alone`, no other file is being hashed, so this one gets a second core.
    pub fn blake3(&self, path: String, size: u64, alone: bool) -> io::Result<BlobId> {
        let (mut input, mut hasher) = (self.open(path)?, blake3::Hasher::new());
        if alone {
            // BLAKE3 runs beside the read and its SHA-256, one piece behind.
            let (mut piece, mut next) = (Vec::new(), Vec::new());
            loop {
                next.clear();
                let read = || (&mut input).take(4 * BUFFER_BYTES).read_to_end(&mut next);
                if rayon::join(read, || hasher.update(&piece)).0? == 0 {
                    break;
                }
                std::mem::swap(&mut piece, &mut next);
            }
        } else {
            drain(input, size, |bytes| _ = hasher.update(bytes))?;
        }
        Ok(BlobId(hasher.finalize().into()))
    }
}

/// Hands all of `input`, which should have about `size` bytes, to `take` in pieces.
pub(super) fn drain(mut input: impl Read, size: u64, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; size.clamp(1024, BUFFER_BYTES) as usize];
    while let read @ 1.. = input.read(&mut buffer)? {
        take(&buffer[..read]);
    }
    Ok(())
}

struct Counted<'a, R> {
    input: R,
    hashing: &'a Hashing<'a>,
    path: String,
    hasher: Option<sha2::Sha256>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.hashing.progress.done_bytes.fetch_add(read as u64, Relaxed);
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..read]);
        }
        if read == 0
            && !buffer.is_empty()
            && let (Some(hasher), Some(digests)) = (self.hasher.take(), &self.hashing.digests)
        {
            let mut digests = digests.lock().expect("no panic while the digests are locked");
            digests.insert(self.path.as_str().into(), Sha256(hasher.finalize().into()));
        }
        Ok(read)
    }
}
