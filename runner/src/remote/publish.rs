//! Sends what an address lacks of a selection, and then puts it in force.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use scoreproof_ledger::bundle::{Choice, Publication, Selection};
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::files::Files;
use scoreproof_ledger::{At as _, BatchSize, BlobId, Evidence, Ledger, StreamId, json, layout};
use scoreproof_verify::Progress;
use serde::Serialize;

use super::contents::{self, Contents, Head, read_up_to};
use super::listing::{self, PACK_BYTES, PACK_PIECES, PIECE_BYTES, PackWriter, Piece};
use super::{Error, Remote, Result, count, transferring};

pub struct Sending<'a> {
    pub choice: &'a Choice,
    /// Read every pack back, and send again what is damaged.
    pub repair: bool,
    pub progress: &'a Progress,
}

#[derive(Clone, Debug, Serialize)]
pub struct Published {
    pub address: String,
    /// How many catalog entries the address had before, if any.
    pub earlier_checkpoint: Option<u64>,
    pub changed: bool,
    /// Files that are new or have grown.
    pub new_files: usize,
    /// Those of which readers may now be able to check more.
    #[serde(skip)]
    pub new_streams: BTreeSet<StreamId>,
    /// Before compression.
    pub new_bytes: u64,
    pub sent_bytes: u64,
    pub sent_packs: u64,
    /// Packs that an interrupted publication had already sent.
    pub resumed_packs: u64,
    /// Packs that were missing or damaged, whose content was sent again.
    pub repaired_packs: usize,
}

/// What the address holds.
#[derive(Default)]
struct Earlier {
    index: Option<Publication>,
    /// With the packs that are sound.
    contents: Contents,
    /// What the others held.
    lost: Contents,
    /// Every object under `packs`, in force or not, with its size.
    objects: BTreeMap<String, u64>,
}

/// A stretch of a file that has to go.
struct Stretch<'a> {
    path: &'a str,
    offset: u64,
    size: u64,
}

/// An address only gains: the runs and the rulings of earlier publications stand.
pub fn publish(ledger: &Ledger, remote: &Remote, sending: &Sending) -> Result<(Published, Selection)> {
    let cache = ledger.home().cache.join("published");
    // Read before the ledger, so that a publisher who shares it cannot seem to be ahead.
    let head = Head::read(remote)?;
    let evidence = Evidence::with_imports(ledger.reader()?)?;
    let own = &evidence.ledgers()[0];
    if let Some(Err(fault)) = head.as_ref().map(|head| head.signed.check_against(own.catalog())) {
        return Err(Error::Behind { address: remote.address.clone(), fault });
    }
    let earlier = transferring(|| Earlier::read(remote, head.as_ref(), &cache, sending.repair))?;
    let choice = earlier.widen(sending.choice, &evidence, remote)?;
    let selection = Selection::new(&evidence, &choice)?;
    let (files, paths) = (selection.files(), selection.paths_by_stream()?);
    let (checkpoints, paths): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| listing::within_ledger(path) == layout::CHECKPOINT);
    let missing = paths.par_iter().map(|path| missing(remote, files, path, earlier.contents.pieces(path)));
    let missing: Vec<Stretch> = missing.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let new: BTreeSet<&str> = missing.iter().map(|stretch| stretch.path).collect();
    let key = selection.clear(ledger.home(), |path| new.contains(path))?.map_err(Error::Stopped)?;

    let received = remote.transferred.load(Relaxed);
    let new_bytes = missing.iter().map(|stretch| stretch.size).sum();
    count(&sending.progress.total_bytes, new_bytes);
    let sender = Sender { remote, earlier: &earlier, sending, cache, resumed: AtomicU64::new(0) };
    let sent = transferring(|| sender.send(files, &missing))?;
    let text = |path: &String| {
        let text = files.open(path).and_then(io::read_to_string);
        Ok((path.clone(), text.at(files.location().join(path))?))
    };
    let withheld =
        selection.withheld().iter().filter(|kept| kept.reason.is_some() && !earlier.has(kept.blob));
    let index = Publication {
        format: Publication::FORMAT.into(),
        packs: earlier.contents.packs.iter().chain(&sent).copied().collect(),
        checkpoints: checkpoints.into_iter().map(text).collect::<Result<_>>()?,
        withheld: withheld.cloned().collect(),
        allowed: choice.allow.into_iter().collect(),
    };
    let changed = earlier.index.as_ref() != Some(&index);
    if changed || sending.repair {
        let bytes = json::encode(&index);
        let id = BlobId::of(&bytes);
        contents::keep(&sender.cache, &bytes)?;
        remote.put(&listing::index_path(id), bytes)?;
        let signed = Publication::sign(id, &own.checkpoint().expect("a ledger has one").checkpoint, &key);
        remote.replace_checkpoint(head.as_ref().map(|head| &head.object), signed.to_string().into())?;
    }
    let resumed_packs = sender.resumed.into_inner();
    let earlier_checkpoint = head.map(|head| head.signed.checkpoint.size);
    let grown = BTreeSet::from_iter(new.iter().filter_map(|path| listing::stream_at(path)));
    let releases = sending.choice.disclose || !sending.choice.allow.is_empty();
    let is_new = |stream: &&StreamInfo| {
        releases
            || grown.contains(&stream.id)
            || stream.seal.as_ref().map(|seal| seal.seq) >= earlier_checkpoint
    };
    let published = Published {
        address: remote.address.clone(),
        earlier_checkpoint,
        changed: changed || !sent.is_empty(),
        new_files: new.len(),
        new_streams: selection.included().filter(is_new).map(|stream| stream.id).collect(),
        new_bytes,
        sent_bytes: remote.transferred.load(Relaxed) - received,
        sent_packs: sent.len() as u64 - resumed_packs,
        resumed_packs,
        repaired_packs: earlier.lost.packs.len(),
    };
    Ok((published, selection))
}

impl Earlier {
    fn read(remote: &Remote, head: Option<&Head>, cache: &std::path::Path, repair: bool) -> Result<Self> {
        let objects = remote.list(listing::PACKS)?;
        let Some(head) = head else { return Ok(Self { objects, ..Self::default() }) };
        let path = listing::index_path(head.index);
        let index = contents::named(remote, &path, head.index, Publication::MAX_BYTES, cache)?;
        let index = Publication::parse(&index, head.index)?;
        let examine = |&id: &BlobId| {
            let pieces = contents::read_listing(remote, id, 0, cache)?;
            let size = pieces.last().map_or(0, |(_, piece)| piece.in_pack().end);
            let (pack_path, listing_path) = (listing::pack_path(id), listing::listing_path(id));
            let mut sound = objects.get(&pack_path) == Some(&size) && objects.contains_key(&listing_path);
            if sound && repair {
                let pack = remote.expect(&pack_path, 0..size.max(1))?;
                sound = BlobId::of(&remote.expect(&listing_path, 0..listing::MAX_LISTING_BYTES)?) == id
                    && pieces.iter().all(|(_, piece)| piece.unpack(&pack, 0).is_some());
            }
            Ok((sound, (id, pieces)))
        };
        let packs = index.packs.par_iter().with_max_len(1).map(examine).collect::<Result<Vec<_>>>()?;
        let (sound, lost): (Vec<_>, Vec<_>) = packs.into_iter().partition(|(sound, _)| *sound);
        let gather = |packs: Vec<_>| {
            let (ids, listings): (Vec<_>, Vec<_>) = packs.into_iter().map(|(_, pack)| pack).unzip();
            Contents::new(ids, listings)
        };
        Ok(Self { index: Some(index), contents: gather(sound), lost: gather(lost), objects })
    }

    fn has(&self, blob: BlobId) -> bool {
        self.contents.size(&layout::blob(blob)).is_some()
    }

    /// Adds to `choice` the streams and blobs that are there, what was allowed, and what is still withheld.
    fn widen(&self, choice: &Choice, evidence: &Evidence, remote: &Remote) -> Result<Choice> {
        let mut wider = choice.clone();
        let paths = self.contents.long_paths().chain(self.lost.long_paths());
        let streams: BTreeSet<_> = paths.filter_map(|path| listing::stream_at(path)).collect();
        if !choice.streams.is_empty() {
            wider.streams.extend(streams);
        }
        wider.already_out = self.contents.paths().filter_map(|path| listing::blob_at(&path)).collect();
        for (start, _) in &choice.withhold {
            if let Ok(blob) = Evidence::find("blob", start, wider.already_out.iter().copied()) {
                return Err(Error::AlreadyPublished { address: remote.address.clone(), blob });
            }
        }
        let withheld = self.index.iter().flat_map(|index| &index.withheld);
        let standing =
            withheld.filter(|kept| evidence.blob_size(kept.blob).is_some() && !choice.allows(kept.blob));
        let standing = standing.filter_map(|kept| Some((kept.blob.to_string(), kept.reason.clone()?)));
        wider.withhold.splice(..0, standing);
        wider.allow.extend(self.index.iter().flat_map(|index| index.allowed.clone()));
        Ok(wider)
    }
}

/// What lies between and after the `published` pieces of a file. Those of a chain must still be its own.
fn missing<'a>(
    remote: &Remote,
    files: &dyn Files,
    path: &'a str,
    published: &[Piece],
) -> Result<Vec<Stretch<'a>>> {
    if listing::blob_at(path).is_none() && !published.is_empty() {
        let unchanged = || {
            let (mut input, mut at) = (files.open(path)?, 0);
            for piece in published {
                io::copy(&mut (&mut input).take(piece.offset.saturating_sub(at)), &mut io::sink())?;
                if BlobId::of(&read_up_to(&mut input, piece.size.into())?) != piece.hash {
                    return Ok(false);
                }
                at = piece.end();
            }
            Ok(true)
        };
        if !unchanged().at(files.location().join(path))? {
            return Err(Error::Rewritten { address: remote.address.clone(), path: path.into() });
        }
    }
    let (mut stretches, mut at, size) = (Vec::new(), 0, files.size(path).unwrap_or(0));
    for (start, end) in published.iter().map(|piece| (piece.offset, piece.end())).chain([(size, size)]) {
        let offsets = (at..start).step_by(PIECE_BYTES as usize);
        stretches.extend(offsets.map(|offset| Stretch {
            path,
            offset,
            size: PIECE_BYTES.min(start - offset),
        }));
        at = end;
    }
    if size == 0 && published.is_empty() {
        stretches.push(Stretch { path, offset: 0, size });
    }
    Ok(stretches)
}

struct Sender<'a> {
    remote: &'a Remote,
    earlier: &'a Earlier,
    sending: &'a Sending<'a>,
    cache: PathBuf,
    resumed: AtomicU64,
}

/// A file that is being read, and how far.
type Reading<'a> = Option<(&'a str, Box<dyn Read + Send + 'a>, u64)>;

impl Sender<'_> {
    /// Packs `stretches` in their order, so that the same ledger gives the same packs again.
    fn send(&self, files: &dyn Files, stretches: &[Stretch]) -> Result<Vec<BlobId>> {
        let pack = BatchSize { bytes: PACK_BYTES, items: PACK_PIECES };
        let groups = Vec::from_iter(pack.split(stretches, |stretch| stretch.size));
        // A large file spans packs and is read once, so reading takes turns. The rest runs side by side.
        let reading: Mutex<(Reading, _)> = Mutex::new((None, groups.iter().zip(0..)));
        let send_next = |_| {
            let (group, contents, place) = {
                let (file, groups) = &mut *reading.lock().expect("no panic while files are read");
                let (group, place) = groups.next().expect("there is a turn for each group");
                let contents = group
                    .iter()
                    .map(|stretch| read(files, file, stretch).at(files.location().join(stretch.path)));
                (group, contents.collect::<Result<Vec<_>, _>>()?, place)
            };
            let mut writer = PackWriter::new();
            group
                .iter()
                .zip(contents)
                .for_each(|(stretch, bytes)| writer.add(stretch.path, stretch.offset, &bytes));
            let id = self.put(writer)?;
            count(&self.sending.progress.done_bytes, group.iter().map(|stretch| stretch.size).sum());
            Ok((place, id))
        };
        let turns = (0..groups.len()).into_par_iter().with_max_len(1);
        Ok(turns.map(send_next).collect::<Result<BTreeMap<u64, _>>>()?.into_values().collect())
    }

    fn put(&self, PackWriter { pack, listing, .. }: PackWriter) -> Result<BlobId> {
        let id = BlobId::of(&listing);
        contents::keep(&self.cache, &listing)?;
        let mut resumed = true;
        for (path, bytes) in [(listing::pack_path(id), pack), (listing::listing_path(id), listing)] {
            let there = self.earlier.objects.get(&path) == Some(&(bytes.len() as u64));
            if !there || self.sending.repair {
                resumed = false;
                self.remote.put(&path, bytes)?;
            }
        }
        count(&self.resumed, resumed.into());
        Ok(id)
    }
}

fn read<'a>(files: &'a dyn Files, reading: &mut Reading<'a>, stretch: &Stretch<'a>) -> io::Result<Vec<u8>> {
    let (path, input, at) = match reading {
        Some(open) if open.0 == stretch.path => open,
        _ => reading.insert((stretch.path, files.open(stretch.path)?, 0)),
    };
    io::copy(&mut input.take(stretch.offset - *at), &mut io::sink())?;
    let bytes = read_up_to(&mut *input, stretch.size)?;
    *at = stretch.offset + stretch.size;
    // A blob is checked against its id by the read that finds its end.
    let overlong = files.size(path) == Some(*at) && input.read(&mut [0])? > 0;
    if overlong || bytes.len() as u64 != stretch.size {
        return Err(io::Error::other("it changed while it was read"));
    }
    Ok(bytes)
}
