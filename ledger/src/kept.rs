//! What an [`Evidence`](crate::Evidence) keeps in memory, so that it is not worked out twice.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::catalog::StreamInfo;
use crate::event::Purpose;
use crate::{BlobId, Entry, Result, StreamId, parallel};

/// Sealed streams that one reader has parsed for the next. A whole campaign's would not fit, so
/// those past the limit are read again, and held to their seals.
#[derive(Default)]
pub(crate) struct Streams {
    entries: AtomicU64,
    has_long_run: AtomicBool,
    streams: Mutex<BTreeMap<StreamId, Arc<Vec<Entry>>>>,
}

impl Streams {
    const MAX_ENTRIES: u64 = 1 << 13;

    pub fn keeper<'a>(&'a self, stream: &'a StreamInfo) -> Keeper<'a> {
        Keeper { streams: self, stream, entries: self.reserve(stream).then(Vec::new) }
    }

    fn reserve(&self, stream: &StreamInfo) -> bool {
        let is_read_later = !matches!(stream.purpose, Purpose::Record { .. } | Purpose::Draft { .. });
        let is_new = || !self.lock().contains_key(&stream.id);
        let Some(seal) = stream.seal.as_ref().filter(|_| is_read_later && is_new()) else { return false };
        if seal.length > Self::MAX_ENTRIES {
            // A run is always loaded whole, so one of any length adds little to the peak.
            return stream.purpose.run().is_some() && !self.has_long_run.swap(true, Relaxed);
        }
        let more = |kept: u64| Some(kept + seal.length).filter(|kept| *kept <= Self::MAX_ENTRIES);
        self.entries.fetch_update(Relaxed, Relaxed, more).is_ok()
    }

    pub fn lock(&self) -> MutexGuard<'_, BTreeMap<StreamId, Arc<Vec<Entry>>>> {
        self.streams.lock().expect("no panic while a stream is kept")
    }
}

/// Gathers one stream's entries, if there is room for them.
pub struct Keeper<'a> {
    streams: &'a Streams,
    stream: &'a StreamInfo,
    entries: Option<Vec<Entry>>,
}

impl Keeper<'_> {
    pub fn push(&mut self, entry: Entry) {
        if let Some(entries) = &mut self.entries {
            entries.push(entry);
        }
    }

    /// Call it once the entries have linked up from the first. Those that miss the stream's seal are dropped.
    pub fn finish(self) {
        let Some((entries, seal)) = self.entries.zip(self.stream.seal.as_ref()) else { return };
        if seal.head == entries.last().map(|entry| entry.id) {
            self.streams.lock().insert(self.stream.id, entries.into());
        }
    }
}

/// The last few values that were made from blobs, the newest first.
#[derive(Default)]
pub(crate) struct Recent(Mutex<VecDeque<(BlobId, Arc<dyn Any + Send + Sync>)>>);

impl Recent {
    const FOR_EACH_CORE: usize = 4;

    pub fn get<T: Any + Send + Sync>(&self, key: BlobId, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let lock = || self.0.lock().expect("no panic while a value is kept");
        let known =
            lock().iter().filter(|(known, _)| *known == key).find_map(|(_, it)| it.clone().downcast().ok());
        if let Some(value) = known {
            return Ok(value);
        }
        let (value, mut recent) = (Arc::new(make()?), lock());
        recent.push_front((key, value.clone()));
        recent.truncate(Self::FOR_EACH_CORE * *parallel::CORES);
        Ok(value)
    }
}
