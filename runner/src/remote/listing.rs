//! A pack and its listing.
//!
//! A pack is pieces end to end, each a zstd frame or, where that is no smaller, as it is. Its listing
//! has a line for each: `BLAKE3 SIZE STORED_SIZE`, and then `OFFSET PATH` unless it is a whole blob.

use std::borrow::Cow;
use std::io::Write as _;
use std::ops::Range;

use scoreproof_ledger::bundle::paths;
use scoreproof_ledger::{BlobId, EntryId, StreamId, layout};

pub(crate) const PIECE_BYTES: u64 = 4 << 20;
/// A pack is closed once its pieces hold this much, or are this many.
pub(crate) const PACK_BYTES: u64 = 8 << 20;
pub(crate) const PACK_PIECES: usize = 16_384;
pub(crate) const MAX_LISTING_BYTES: u64 = 256 * PACK_PIECES as u64;
pub const PACKS: &str = "packs";
const LEVEL: i32 = 1;

pub(crate) fn pack_path(id: BlobId) -> String {
    format!("{PACKS}/{id}.pack")
}

pub(crate) fn listing_path(id: BlobId) -> String {
    format!("{PACKS}/{id}.list")
}

pub(crate) fn index_path(id: BlobId) -> String {
    format!("indexes/{id}.json")
}

/// The blob that `path` holds, if it is a blob's.
pub(crate) fn blob_at(path: &str) -> Option<BlobId> {
    path.rsplit('/').next()?.parse().ok().filter(|&blob| layout::blob(blob) == path)
}

/// The stream that `path` holds, in the ledger or in one of its imports.
pub fn stream_at(path: &str) -> Option<StreamId> {
    let id = path.rsplit('/').next()?.strip_suffix(".jsonl")?.parse().ok()?;
    (within_ledger(path) == layout::stream(id)).then_some(id)
}

/// Without the folder of an import.
pub(crate) fn within_ledger(path: &str) -> &str {
    let imported = || {
        let ledger: EntryId = path.split('/').nth(1)?.parse().ok()?;
        path.strip_prefix(&paths::imported(ledger))?.strip_prefix('/')
    };
    imported().unwrap_or(path)
}

/// A stretch of one of the ledger's files, and where it is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub hash: BlobId,
    pub offset: u64,
    pub size: u32,
    /// Its pack's place in the index.
    pub pack: u32,
    start: u32,
    stored: u32,
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.size)
    }

    pub(crate) fn in_pack(&self) -> Range<u64> {
        self.start.into()..u64::from(self.start + self.stored)
    }

    /// Takes it from a part of its pack that begins at `from`. `None` unless it is what was signed.
    pub fn unpack<'a>(&self, part: &'a [u8], from: u64) -> Option<Cow<'a, [u8]>> {
        let stored = part.get((u64::from(self.start) - from) as usize..)?.get(..self.stored as usize)?;
        let bytes = match self.stored == self.size {
            true => Cow::Borrowed(stored),
            false => {
                let bytes = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(stored, self.size as usize));
                Cow::Owned(bytes.ok()?)
            }
        };
        (bytes.len() == self.size as usize && BlobId::of(&bytes) == self.hash).then_some(bytes)
    }
}

thread_local! {
    /// Making one costs more than unpacking a small piece.
    static DECOMPRESSOR: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default();
}

/// Each piece with its file's path, or `None` for a whole blob. Only a ledger's own paths are taken.
pub fn parse(listing: &[u8], pack: u32) -> Result<Vec<(Option<String>, Piece)>, String> {
    let mut start = 0;
    let mut row = |line: &str| {
        let mut fields = line.split(' ');
        let (hash, size, stored) =
            (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let (offset, path) = match fields.next() {
            Some(offset) => (offset.parse().ok()?, Some(fields.next()?)),
            None => (0, None),
        };
        let known = |path| {
            [layout::CATALOG, layout::ATTESTATIONS].contains(&within_ledger(path))
                || stream_at(path).is_some()
                || blob_at(path).is_some()
        };
        let fits = stored <= size && u64::from(size) <= PIECE_BYTES && u64::from(start) <= PACK_BYTES;
        (fits && offset < 1 << 50 && path.is_none_or(known) && fields.next().is_none()).then_some(())?;
        start += stored;
        Some((path.map(Into::into), Piece { hash, offset, size, pack, start: start - stored, stored }))
    };
    let lines = str::from_utf8(listing).map_err(|error| error.to_string())?.lines().zip(1..);
    lines.map(|(line, number)| row(line).ok_or_else(|| format!("line {number} is not a piece"))).collect()
}

pub struct PackWriter {
    pub pack: Vec<u8>,
    pub listing: Vec<u8>,
    compressor: zstd::bulk::Compressor<'static>,
}

impl PackWriter {
    pub fn new() -> Self {
        let compressor = zstd::bulk::Compressor::new(LEVEL).expect("zstd has this level");
        Self { pack: Vec::new(), listing: Vec::new(), compressor }
    }

    pub fn add(&mut self, path: &str, offset: u64, bytes: &[u8]) {
        let compressed = self.compressor.compress(bytes).ok().filter(|frame| frame.len() < bytes.len());
        let (hash, stored) = (BlobId::of(bytes), compressed.as_deref().unwrap_or(bytes));
        let place = if blob_at(path) == Some(hash) { String::new() } else { format!(" {offset} {path}") };
        writeln!(self.listing, "{hash} {} {}{place}", bytes.len(), stored.len()).expect("a vector takes it");
        self.pack.extend_from_slice(stored);
    }
}
