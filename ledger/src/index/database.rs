//! sled, kept away from anything that could hurt it.
//!
//! After one flipped bit sled may lose keys, panic, or ask for all memory. So it opens only files
//! that hash to what they did when this same program closed them. Anything else is thrown away.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use blake3::Hash;
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

/// Hashing a larger index would cost more than it saves, so it is started afresh.
const MAX_BYTES: u64 = 512 << 20;
const MAX_MEMO_BYTES: usize = 128 << 20;
const CACHE_BYTES: u64 = 8 << 20;
const DATA: &str = "sled";
const DIGEST: &str = "digest";

pub(super) struct Database {
    /// Fields are dropped in this order: sled closes its files before they are hashed.
    sled: sled::Db,
    _closing: Closing,
}

struct Closing {
    folder: PathBuf,
    lock: File,
}

impl Database {
    pub fn open(folder: PathBuf) -> Option<Self> {
        fs::create_dir_all(&folder).ok()?;
        let lock = File::create(folder.join("lock")).ok()?;
        lock.try_lock().ok()?;
        let (data, recorded) = (folder.join(DATA), fs::read(folder.join(DIGEST)).ok());
        let intact = digest(&data).is_some_and(|digest| recorded.as_deref() == Some(digest.as_bytes()));
        let _ = fs::remove_file(folder.join(DIGEST));
        if !intact && data.exists() {
            fs::remove_dir_all(&data).or_else(|_| fs::remove_file(&data)).ok()?;
        }
        let sled =
            sled::Config::new().path(data).cache_capacity(CACHE_BYTES).flush_every_ms(None).open().ok()?;
        Some(Self { sled, _closing: Closing { folder, lock } })
    }

    pub fn memo<T: Serialize + DeserializeOwned, E>(
        &self,
        slot: Hash,
        stamp: Hash,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let config = bincode::config::standard().with_limit::<MAX_MEMO_BYTES>();
        let decode =
            |bytes: &[u8]| bincode::serde::decode_from_slice(bytes, config).ok().map(|(value, _)| value);
        let stored = self.sled.get(slot.as_bytes()).ok().flatten();
        let stored = stored.as_ref().and_then(|stored| stored.split_first_chunk::<32>());
        let intact = stored.filter(|(stated, bytes)| checksum(slot, stamp, bytes) == **stated);
        if let Some(value) = intact.and_then(|(_, bytes)| decode(bytes)) {
            return Ok(value);
        }
        let value = compute()?;
        if let Ok(bytes) = bincode::serde::encode_to_vec(&value, config) {
            debug_assert!(
                decode(&bytes).is_some(),
                "{} does not survive bincode",
                std::any::type_name::<T>()
            );
            let _ = self
                .sled
                .insert(slot.as_bytes(), [checksum(slot, stamp, &bytes).as_bytes(), &bytes[..]].concat());
        }
        Ok(value)
    }
}

impl Drop for Closing {
    fn drop(&mut self) {
        if let Some(digest) = digest(&self.folder.join(DATA)) {
            let _ = fs::write(self.folder.join(DIGEST), digest.as_bytes());
        }
        let _ = self.lock.unlock();
    }
}

fn checksum(slot: Hash, stamp: Hash, value: &[u8]) -> Hash {
    blake3::Hasher::new_keyed(stamp.as_bytes()).update(slot.as_bytes()).update(value).finalize()
}

/// It covers the program too, since another build may give other answers.
fn digest(data: &Path) -> Option<Hash> {
    let (mut hasher, mut room) = (blake3::Hasher::new(), MAX_BYTES);
    hasher.update(super::key::file_stamp(&std::env::current_exe().ok()?.metadata().ok()?).as_bytes());
    for entry in WalkDir::new(data).sort_by_file_name() {
        let entry = entry.ok()?;
        hasher.update(entry.file_name().as_encoded_bytes());
        if !entry.file_type().is_dir() {
            let size = entry.metadata().ok().filter(|file| file.is_file())?.len();
            room = room.checked_sub(size)?;
            // On its own, a file's chunks are aligned, which lets BLAKE3 take many at once.
            let file = blake3::Hasher::new().update_reader(File::open(entry.path()).ok()?).ok()?.finalize();
            hasher.update(file.as_bytes());
        }
    }
    Some(hasher.finalize())
}
