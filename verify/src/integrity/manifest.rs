//! Checks that a bundle's signed manifests cover exactly its members.

use std::collections::BTreeMap;
use std::io::{self, BufReader};

use rayon::prelude::*;
use scoreproof_ledger::Sha256;
use scoreproof_ledger::bundle::{Bag, Members, Statement, bagit, paths};
use scoreproof_ledger::files::Files;
use sha2::Digest as _;

use super::hashing::drain;
use crate::report::Report;

/// `known` gives the digests of members that have been read already. Returns how many members hold.
pub(super) fn check(
    bag: &Bag,
    members: &Members,
    statement: &Statement,
    known: impl Fn(&str) -> Option<Sha256> + Sync,
    report: &Report,
) -> u64 {
    let files = &*bag.files;
    let fail = |code, path: &str, fault: &str| {
        report.fail(code, format!("{}: the member {path:?} {fault}", bag.location().display()));
    };
    let holds = |path: &str, expected: Sha256| {
        match known(path).map_or_else(|| sha256(files, path), Ok) {
            Ok(digest) if digest == expected => return true,
            Ok(_) => fail("changed-member", path, "is not as it was signed"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fail("missing-member", path, "is missing")
            }
            Err(error) => fail("changed-member", path, &format!("cannot be read: {error}")),
        }
        false
    };

    let mut listed: BTreeMap<&str, Option<Sha256>> =
        members.inside.iter().map(|path| (&**path, None)).collect();
    for (manifest, digest) in
        [(paths::TAG_MANIFEST, statement.tag_manifest), (paths::MANIFEST, statement.manifest)]
    {
        if !holds(manifest, digest) {
            return 0;
        }
        let mut last = String::new();
        let list = |digest: &str, path: &str| {
            let is_payload = scoreproof_ledger::files::is_under(path, paths::PAYLOAD);
            if *path <= *last || is_payload != (manifest == paths::MANIFEST) {
                return Err("its path is repeated, out of order or in the wrong manifest");
            }
            path.clone_into(&mut last);
            match listed.get_mut(path) {
                Some(expected) => *expected = Some(digest.parse()?),
                None => fail("missing-member", path, "is missing"),
            }
            Ok(())
        };
        if let Err(error) =
            files.open(manifest).and_then(|file| bagit::read_manifest(BufReader::new(file), list))
        {
            fail("bad-manifest", manifest, &format!("is not valid: {error}"));
            return 0;
        }
    }
    for path in paths::WRAPPING.iter().filter(|path| !listed.contains_key(*path)) {
        fail("missing-member", path, "is missing");
    }
    // A file of the signer's own invention could state scores that no check reads.
    let has_place =
        |path| paths::in_ledger(path).is_some() || path == paths::REPORT || paths::WRAPPING.contains(&path);
    for (path, _) in listed.iter().filter(|(path, expected)| expected.is_some() && !has_place(path)) {
        fail("unexplained-member", path, "has no place in a bundle");
    }
    listed.retain(|path, _| ![paths::STATEMENT, paths::TAG_MANIFEST].contains(path));
    let unlisted = listed.iter().filter(|(_, expected)| expected.is_none()).map(|(path, _)| *path);
    for path in unlisted.chain(members.outside.iter().map(String::as_str)) {
        fail("extra-member", path, "is not in the signed manifest");
    }
    if let Some(first) = members.litter.first() {
        let (count, bundle) = (members.litter.len(), bag.location().display());
        report
            .note(format!("{bundle}: {count} left by a file manager or Git, such as {first:?}, not checked"));
    }
    let holding =
        listed.par_iter().filter(|(path, expected)| expected.is_some_and(|digest| holds(path, digest)));
    holding.count() as u64 + 2
}

pub(super) fn sha256(files: &dyn Files, path: &str) -> io::Result<Sha256> {
    let mut hasher = sha2::Sha256::new();
    drain(files.open(path)?, files.size(path).unwrap_or_default(), |bytes| hasher.update(bytes))?;
    Ok(Sha256(hasher.finalize().into()))
}
