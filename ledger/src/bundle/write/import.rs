//! Takes another ledger's streams in, byte for byte and under their own signer.
//!
//! Blobs land first, then streams, the catalog and its checkpoint, and last the importer's own entry.
//! So a reader never meets a reference that dangles, and an import that was cut off can be run again.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use crate::bundle::lineage::is_sealed;
use crate::bundle::views::united_attestations;
use crate::bundle::{BundleFault, Choice, Divergence, LedgerHead, Selection, check_growth, paths};
use crate::event::BundleImported;
use crate::files::Files;
use crate::{At as _, Error, Evidence, Ledger, PublicKey, Reader, Result, StreamId, disk, layout};

/// What one ledger in a bundle brought.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    #[serde(flatten)]
    pub ledger: LedgerHead,
    pub key: PublicKey,
    /// How long its catalog was here before. `None` the first time.
    pub earlier_length: Option<u64>,
    /// The streams that are new here, or longer than before.
    pub streams: Vec<StreamId>,
}

/// Copies every ledger of `bundle` but the importer's own. Verifying it first is the caller's duty.
pub fn import(ledger: &Ledger, bundle: &Evidence) -> Result<Vec<Imported>> {
    let folder = ledger.root().join(paths::IMPORTS);
    disk::create_folder(&folder)?;
    let lock = File::create(folder.join("lock")).at(&folder)?;
    lock.lock().at(&folder)?;

    let here = ledger.evidence()?;
    let selection = Selection::new(bundle, &Choice { disclose: true, drafts: true, ..Choice::default() })?;
    let incoming = selection.evidence().ledgers();
    for (new, source) in incoming.iter().zip(bundle.ledgers()) {
        if let Some(divergence) = diverges(&here, new)? {
            let path = source.files().location().into();
            return Err(Error::Bundle { path, fault: BundleFault::Diverged(divergence) });
        }
    }
    let blobs = ledger.blobs();
    selection.blobs.par_iter().try_for_each(|(&blob, _)| {
        let (files, path) = (selection.files(), layout::blob(blob));
        if files.size(&path).is_some_and(|size| here.blob_size(blob) != Some(size)) {
            let mut writer = blobs.writer()?;
            let copied = files.open(&path).and_then(|mut input| io::copy(&mut input, &mut writer));
            copied.at(files.location().join(&path))?;
            writer.finish();
        }
        Ok::<_, Error>(())
    })?;
    blobs.commit()?;
    let others = incoming.iter().filter(|new| new.catalog().id() != here.ledgers()[0].catalog().id());
    others.map(|new| take_in(ledger, known_copy(&here, new), new)).collect()
}

fn known_copy<'a>(here: &'a Evidence, new: &Reader) -> Option<&'a Reader> {
    here.ledgers().iter().find(|known| known.catalog().id() == new.catalog().id())
}

fn length(ledger: &Reader) -> u64 {
    ledger.catalog().head().length
}

/// An older bundle is no rollback: it may bring other runs. But nobody can be ahead of a ledger's owner.
fn diverges(here: &Evidence, new: &Reader) -> Result<Option<Divergence>> {
    let is_own = new.catalog().id() == here.ledgers()[0].catalog().id();
    Ok(match known_copy(here, new) {
        Some(known) if is_own || length(new) < length(known) => check_growth(new, known)?.err(),
        Some(known) => check_growth(known, new)?.err(),
        None => here.ledgers().iter().find_map(|known| Divergence::of_namesakes(known, new)),
    })
}

fn take_in(ledger: &Ledger, known: Option<&Reader>, new: &Reader) -> Result<Imported> {
    let (root, folder) = (ledger.root(), paths::imported(new.catalog().id()));
    let latest = known.filter(|known| length(known) > length(new)).unwrap_or(new);
    let mut streams = Vec::new();
    for stream in new.catalog().streams().iter().map(|stream| stream.id) {
        let path = layout::stream(stream);
        let held = known.and_then(|known| known.files().size(&path));
        let only_part = |copy| is_sealed(latest, stream) && !is_sealed(copy, stream);
        if new.files().size(&path) > held && !only_part(new) {
            copy(root, &folder, new.files(), &path)?;
            streams.push(stream);
        } else if held.is_some() && !new.includes(stream) && known.is_some_and(only_part) {
            // Under its seal, the part that is here would read as a stream cut short.
            let part = root.join(&folder).join(path);
            fs::rename(&part, part.with_extension("part")).at(&part)?;
            disk::sync_folder(&root.join(&folder).join(layout::STREAMS))?;
        }
    }
    if known.is_none_or(|known| length(known) <= length(new)) {
        copy(root, &folder, new.files(), layout::CATALOG)?;
        copy(root, &folder, new.files(), layout::CHECKPOINT)?;
    }
    let lines = united_attestations(known.into_iter().chain([new]))?;
    if !lines.is_empty() {
        disk::replace(root, &format!("{folder}/{}", layout::ATTESTATIONS), &lines)?;
    }

    let head = LedgerHead::of(latest.catalog());
    let entry =
        BundleImported { ledger: head.id, origin: head.origin.clone(), length: head.length, head: head.head };
    ledger.append_if(|catalog| {
        let recorded = catalog.imports().get(&head.id).is_some_and(|import| import.length >= head.length);
        Ok((!recorded || !streams.is_empty()).then(|| entry.into()))
    })?;
    Ok(Imported { ledger: head, key: latest.catalog().key(), earlier_length: known.map(length), streams })
}

fn copy(root: &Path, folder: &str, files: &dyn Files, path: &str) -> Result<()> {
    let (mut staged, target) = (disk::Store::at(root).stage()?, format!("{folder}/{path}"));
    let input = files.open(path).at(files.location().join(path))?;
    io::copy(&mut io::BufReader::with_capacity(1 << 18, input), &mut staged).at(root.join(&target))?;
    staged.publish(&target)
}
