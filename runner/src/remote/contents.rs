//! What is published at an address: its index, and where each piece of each file is.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::Path;

use rayon::prelude::*;
use scoreproof_ledger::bundle::Publication;
use scoreproof_ledger::tlog::SignedCheckpoint;
use scoreproof_ledger::{At as _, BlobId, layout};

use super::listing::{self, MAX_LISTING_BYTES, Piece};
use super::store::Object;
use super::{Error, Remote, Result};

/// Between two wanted pieces, this much is cheaper to take along than to ask around.
const MAX_GAP_BYTES: u64 = 256 << 10;

/// Parsed, but not yet checked against a catalog.
pub struct Head {
    pub object: Object,
    pub signed: SignedCheckpoint,
    pub index: BlobId,
}

impl Head {
    pub fn read(remote: &Remote) -> Result<Option<Self>> {
        let Some(object) = remote.checkpoint()? else { return Ok(None) };
        let foreign = || Error::NotAPublication(remote.name(layout::CHECKPOINT));
        let signed = SignedCheckpoint::parse(&object.bytes).map_err(|_| foreign())?;
        Ok(Some(Self { index: Publication::named_by(&signed).ok_or_else(foreign)?, object, signed }))
    }
}

/// The object at `path`, whose hash is `id`. It is kept in `cache`, where a damaged copy is only a miss.
pub fn named(remote: &Remote, path: &str, id: BlobId, limit_bytes: u64, cache: &Path) -> Result<Vec<u8>> {
    if let Some(bytes) =
        std::fs::read(cache.join(id.to_string())).ok().filter(|bytes| BlobId::of(bytes) == id)
    {
        return Ok(bytes);
    }
    let bytes = remote.expect(path, 0..limit_bytes)?;
    if BlobId::of(&bytes) != id {
        return Err(remote.damaged(path, "it does not hold the bytes that its name says"));
    }
    keep(cache, &bytes).map(|()| bytes.into())
}

pub fn keep(cache: &Path, bytes: &[u8]) -> Result<()> {
    let path = cache.join(BlobId::of(bytes).to_string());
    Ok(std::fs::create_dir_all(cache).and_then(|()| std::fs::write(&path, bytes)).at(&path)?)
}

pub(crate) fn read_listing(remote: &Remote, id: BlobId, place: usize, cache: &Path) -> Result<Listing> {
    let path = listing::listing_path(id);
    let bytes = named(remote, &path, id, MAX_LISTING_BYTES, cache)?;
    listing::parse(&bytes, place as u32).map_err(|reason| remote.damaged(&path, reason))
}

pub type Listing = Vec<(Option<String>, Piece)>;

#[derive(Default)]
pub struct Contents {
    pub packs: Vec<BlobId>,
    /// Those that are one piece, as nearly all are.
    blobs: HashMap<BlobId, Piece>,
    /// In the order of their offsets.
    files: BTreeMap<String, Vec<Piece>>,
}

impl Contents {
    /// `listings` are in the order of `packs`, so a later piece takes the place of an earlier one.
    pub fn new(packs: Vec<BlobId>, listings: impl IntoIterator<Item = Listing>) -> Self {
        let mut contents = Self { packs, ..Self::default() };
        for (path, piece) in listings.into_iter().flatten() {
            let Some(path) = path else {
                contents.blobs.insert(piece.hash, piece);
                continue;
            };
            let pieces = contents.files.entry(path).or_default();
            match pieces.binary_search_by_key(&piece.offset, |known| known.offset) {
                Ok(place) => pieces[place] = piece,
                Err(place) => pieces.insert(place, piece),
            }
        }
        contents
    }

    /// Empty for a file that is not published.
    pub fn pieces(&self, path: &str) -> &[Piece] {
        let whole = listing::blob_at(path).and_then(|blob| self.blobs.get(&blob)).map(std::slice::from_ref);
        whole.or_else(|| self.files.get(path).map(Vec::as_slice)).unwrap_or_default()
    }

    pub fn size(&self, path: &str) -> Option<u64> {
        self.pieces(path).last().map(Piece::end)
    }

    /// Chains, and blobs of several pieces.
    pub(crate) fn long_paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.blobs.keys().copied().map(layout::blob).chain(self.long_paths().cloned())
    }

    /// Downloads and checks `wanted` in as few requests as is worth it, and hands each request's
    /// pieces to `take` together. Requests run side by side.
    pub fn download<T: Sync>(
        &self,
        remote: &Remote,
        mut wanted: Vec<(T, Piece)>,
        take: impl Fn(Vec<(&T, &Piece, &[u8])>) -> Result<()> + Sync,
    ) -> Result<()> {
        wanted.sort_unstable_by_key(|(_, piece)| (piece.pack, piece.in_pack().start, piece.in_pack().end));
        let near = |(_, one): &(T, Piece), (_, next): &(T, Piece)| {
            one.pack == next.pack && next.in_pack().start <= one.in_pack().end + MAX_GAP_BYTES
        };
        wanted.chunk_by(near).collect::<Vec<_>>().into_par_iter().with_max_len(1).try_for_each(|group| {
            let (first, last) = (&group[0].1, &group[group.len() - 1].1);
            let path = listing::pack_path(self.packs[first.pack as usize]);
            let (from, to) = (first.in_pack().start, last.in_pack().end);
            let part = if from < to { remote.expect(&path, from..to)? } else { Default::default() };
            let unpack = |(_, piece): &(T, Piece)| {
                let reason =
                    || format!("the piece at byte {} is not as it was signed", piece.in_pack().start);
                piece.unpack(&part, from).ok_or_else(|| remote.damaged(&path, reason()))
            };
            // Little may unpack to much, so it is handed over in batches.
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for (item, left) in group.iter().zip((0..group.len()).rev()) {
                bytes += u64::from(item.1.size);
                batch.push((item, unpack(item)?));
                if left == 0 || bytes >= 2 * listing::PACK_BYTES {
                    take(batch.iter().map(|((name, piece), bytes)| (name, piece, &**bytes)).collect())?;
                    (batch, bytes) = (Vec::new(), 0);
                }
            }
            Ok(())
        })
    }
}

/// The next `size` bytes of `input`, or as many as it has.
pub(crate) fn read_up_to(input: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size as usize + 1);
    input.take(size).read_to_end(&mut bytes).map(|_| bytes)
}
