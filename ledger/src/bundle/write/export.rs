//! Packs a selection into one signed zip, which appears whole or not at all.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek as _;
use std::path::Path;

use serde::Serialize;
use serde_json::value::RawValue;

use super::metadata;
use super::packer::Packer;
use crate::bundle::unzip::unpacked_limit;
use crate::bundle::{LedgerHead, Predicate, Selection, Statement, Stop, bagit, paths};
use crate::{At as _, Home, Result, SecretKey, disk};

/// What a bundle holds beside the ledger.
pub struct Extras {
    /// The scores that the signer states, as JSON.
    pub scores: Box<RawValue>,
    /// One HTML page, made from [`Selection::evidence`].
    pub report: Vec<u8>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Exported {
    pub bytes: u64,
    pub members: usize,
    #[serde(skip)]
    unpacked_bytes: u64,
}

/// Writes `target`, signed with the first ledger's key from `home`, or returns what stops the export.
/// `extras` are made while the ledger is packed.
pub fn export(
    selection: &Selection,
    extras: impl FnOnce() -> Result<Extras> + Send,
    home: &Home,
    target: &Path,
) -> Result<Result<Exported, Vec<Stop>>> {
    let key = match selection.clear(home, |_| true)? {
        Ok(key) => key,
        Err(stops) => return Ok(Err(stops)),
    };

    disk::write_whole(target, |mut file| {
        let (extras, zip) = rayon::join(extras, || pack_ledger(selection, file, target, true));
        let extras = extras?;
        let exported = finish(zip?, selection, &extras, &key)?;
        if exported.unpacked_bytes <= unpacked_limit(exported.bytes) {
            return Ok(Ok(exported));
        }
        // Readers would take it for a zip bomb.
        file.set_len(0).and_then(|()| file.rewind()).at(target)?;
        finish(pack_ledger(selection, file, target, false)?, selection, &extras, &key).map(Ok)
    })
}

fn pack_ledger<'a>(
    selection: &Selection,
    file: &'a File,
    target: &'a Path,
    compress: bool,
) -> Result<Packer<'a>> {
    let mut zip = Packer::new(file, target, compress);
    zip.add(paths::CRATE, &metadata::ro_crate(selection))?;
    zip.add_all(paths::LEDGER, selection.files()).map(|()| zip)
}

fn finish(mut zip: Packer, selection: &Selection, extras: &Extras, key: &SecretKey) -> Result<Exported> {
    let catalog = selection.evidence().ledgers()[0].catalog();
    let list = |members: &BTreeMap<String, (_, u64)>| -> String {
        members.iter().map(|(name, (digest, _))| bagit::manifest_line(digest, name)).collect()
    };
    let bytes = |members: &BTreeMap<String, (_, u64)>| members.values().map(|(_, size)| size).sum::<u64>();

    zip.add(paths::REPORT, &extras.report)?;
    let payload = std::mem::take(&mut zip.members);

    zip.add(paths::DECLARATION, bagit::DECLARATION.as_bytes())?;
    zip.add(paths::INFO, metadata::bag_info(catalog, bytes(&payload), payload.len()).as_bytes())?;
    zip.add(paths::README, metadata::readme(catalog).as_bytes())?;
    zip.add(paths::MANIFEST, list(&payload).as_bytes())?;
    zip.add(paths::TAG_MANIFEST, list(&zip.members).as_bytes())?;
    let statement = Statement {
        manifest: zip.members[paths::MANIFEST].0,
        tag_manifest: zip.members[paths::TAG_MANIFEST].0,
        predicate: Predicate {
            ledger: LedgerHead::of(catalog),
            withheld: selection.withheld().into(),
            scores: extras.scores.clone(),
        },
    };
    zip.add(paths::STATEMENT, &statement.sign(key))?;
    let (members, unpacked_bytes) =
        (payload.len() + zip.members.len(), bytes(&payload) + bytes(&zip.members));
    Ok(Exported { bytes: zip.finish()?, members, unpacked_bytes })
}
