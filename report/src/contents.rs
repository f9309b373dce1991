//! The bytes of recorded files and replies. A page asks for them by key: a blob's id, or `RUN/PATH` for a log.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::io;

use rayon::prelude::*;
use scoreproof_ledger::{At as _, BatchSize, BlobId, Evidence, Result};
use scoreproof_rules::Run;
use scoreproof_rules::frozen::Frozen;

use crate::Chunk;
use crate::html::Packed;

/// A saved report holds none that is larger.
pub(crate) const MAX_SAVED_BYTES: u64 = 1 << 20;
const MAX_READ_BYTES: u64 = 256 << 20;
/// Small files are compressed together, in packs of about this size.
const PACK: BatchSize = BatchSize { bytes: 1 << 20, items: usize::MAX };

pub(crate) enum Content {
    Blob { id: BlobId, size: u64 },
    Log { key: String, bytes: Vec<u8> },
}

impl Content {
    /// `None` where it is withheld.
    pub fn blob(evidence: &Evidence, id: BlobId) -> Option<Self> {
        Some(Self::Blob { id, size: evidence.blob_size(id)? })
    }

    fn key(&self) -> String {
        match self {
            Self::Blob { id, .. } => id.to_string(),
            Self::Log { key, .. } => key.clone(),
        }
    }

    fn size(&self) -> u64 {
        match self {
            Self::Blob { size, .. } => *size,
            Self::Log { bytes, .. } => bytes.len() as u64,
        }
    }
}

pub(crate) fn log_key(run: &Run, path: &str) -> String {
    format!("{}/{path}", run.id().short())
}

pub(crate) fn read(evidence: &Evidence, key: &str) -> Result<Vec<u8>> {
    let Some((run, path)) = key.split_once('/') else {
        let blob = key.parse().map_err(|_| io::Error::from(io::ErrorKind::NotFound)).at(key)?;
        return evidence.blob_within(blob, MAX_READ_BYTES);
    };
    let run = Run::load(evidence, evidence.find_stream(run)?)?;
    let frozen = Frozen::of(evidence, &run)?;
    let file = frozen.file(path).ok_or(io::Error::from(io::ErrorKind::NotFound)).at(path)?;
    frozen.bytes(file)?.map_err(io::Error::other).at(path)
}

/// Each in its turn, if it still fits.
pub(crate) fn within(mut contents: Vec<Content>, mut room_bytes: u64) -> Vec<Content> {
    let mut seen = HashSet::new();
    contents.retain(|content| {
        let fits = content.size() <= room_bytes.min(MAX_SAVED_BYTES) && seen.insert(content.key());
        room_bytes -= if fits { content.size() } else { 0 };
        fits
    });
    contents
}

/// The packs, and a chunk that gives each key's pack, offset and size. A damaged blob is left out.
pub(crate) fn pack(evidence: &Evidence, contents: impl Iterator<Item = Content>) -> Vec<Packed> {
    let mut seen = HashSet::new();
    let distinct = Vec::from_iter(contents.filter(|content| seen.insert(content.key())));
    let read = |content| match content {
        &Content::Blob { id, .. } => evidence.blob(id).ok().map(Cow::from),
        Content::Log { bytes, .. } => Some(bytes.into()),
    };
    let pack = |(number, contents): (usize, _)| {
        let (mut bytes, mut places) = (Vec::new(), Vec::new());
        for (key, own) in <[Content]>::iter(contents).filter_map(|it| Some((it.key(), read(it)?))) {
            places.push((key, [number, bytes.len(), own.len()]));
            bytes.extend_from_slice(&own);
        }
        (Packed::of(&Chunk { name: format!("pack-{number}"), bytes }), places)
    };
    let (mut packs, places): (Vec<_>, Vec<_>) =
        Vec::from_iter(PACK.split(&distinct, Content::size)).into_par_iter().enumerate().map(pack).unzip();
    packs.push(Packed::of(&Chunk::of("packed", &BTreeMap::from_iter(places.into_iter().flatten()))));
    packs
}
