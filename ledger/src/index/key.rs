//! What a memo depends on.

use std::fs::Metadata;

use crate::catalog::StreamInfo;
use crate::{Reader, layout};

/// Names a memo by everything that its value depends on.
#[derive(Clone)]
pub struct Key {
    /// What is asked. A new answer to it replaces the old.
    pub(super) slot: blake3::Hasher,
    /// The state of the files that the answer was read from, or `None` if that cannot be told.
    pub(super) stamp: Option<blake3::Hasher>,
}

impl Key {
    pub fn new(question: &str) -> Self {
        Self { slot: blake3::Hasher::new(), stamp: Some(blake3::Hasher::new()) }.id(question.as_bytes())
    }

    /// A content id, or any other input.
    pub fn id(mut self, bytes: &[u8]) -> Self {
        self.slot.update(blake3::hash(bytes).as_bytes());
        self
    }

    /// The memo lapses when the stream is sealed, or its file grows or is changed.
    pub fn stream(self, ledger: &Reader, stream: &StreamInfo) -> Self {
        let (files, path) = (ledger.files(), layout::stream(stream.id));
        let holder = files.on_disk(&path).unwrap_or_else(|| files.location().into());
        let holder = std::path::absolute(&holder).unwrap_or(holder);
        let mut key = self.id(holder.as_os_str().as_encoded_bytes()).id(&stream.id.0);
        match (holder.metadata().ok().filter(Metadata::is_file), &mut key.stamp) {
            (Some(file), Some(stamp)) => {
                stamp.update(&stream.seal.as_ref().map_or([0; 32], |seal| seal.id.0));
                stamp.update(file_stamp(&file).as_bytes());
            }
            _ => key.stamp = None,
        }
        key
    }
}

pub(super) fn file_stamp(file: &Metadata) -> String {
    // A program can set the time of modification back, but not the time of change.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt as _;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = ();
    format!("{} {:?} {changed:?}\n", file.len(), file.modified().ok())
}
