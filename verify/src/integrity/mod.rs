//! The integrity level: every signature, link, blob, seal and checkpoint holds, and nothing is missing or extra.

mod blobs;
mod hashing;
mod manifest;
mod streams;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use scoreproof_ledger::bundle::{LedgerHead, Members, paths};
use scoreproof_ledger::chain::Chain;
use scoreproof_ledger::{BlobId, Error, Evidence, Reader, layout};

use self::blobs::MayLack;
use self::hashing::Hashing;
pub use self::hashing::Progress;
use self::streams::Chains;
use crate::input::{Input, Inputs};
use crate::report::Report;
use crate::{Level, Problem, WithheldBlob};

/// What was checked.
#[derive(Default)]
pub(crate) struct Tally {
    pub entries: u64,
    pub blobs: u64,
    pub blob_bytes: u64,
    pub members: u64,
    pub withheld: Vec<WithheldBlob>,
}

/// Evidence in which no signature, link or hash has failed. Only [`check`] makes one.
pub(crate) struct Intact(Evidence);

impl Intact {
    pub fn evidence(&self) -> &Evidence {
        &self.0
    }
}

pub(crate) fn check(inputs: &Inputs, progress: &Progress, report: &Report) -> (Tally, Option<Intact>) {
    let mut tally = Tally::default();
    inputs.each.iter().for_each(|input| check_input(input, &inputs.evidence, progress, report, &mut tally));
    // A blob that is ordinary evidence for any ledger is not evaluator-only.
    tally.withheld.reverse();
    tally.withheld.sort_by_key(|withheld| (withheld.blob, withheld.evaluator_only));
    tally.withheld.dedup_by_key(|withheld| withheld.blob);
    let holds = inputs.all_open && !report.any_failed();
    (tally, holds.then(|| Intact(inputs.evidence.clone())))
}

fn check_input(input: &Input, kept: &Evidence, progress: &Progress, report: &Report, tally: &mut Tally) {
    let members = input.source.bag.as_ref().map(|bag| bag.members()).transpose();
    let Ok(members) = members.inspect_err(|error| report.damage(error)) else { return };
    let hashing = Hashing::new(&*input.source.files, progress, members.is_some());
    let ledgers = || {
        if !input.evidence.ledgers().is_empty() {
            check_head(input, report);
            check_ledgers(input, members.as_ref(), &hashing, kept, report, tally);
        }
    };
    // The page is one large file, which would keep the other cores waiting at the end.
    let ((), page) =
        rayon::join(ledgers, || manifest::sha256(&*input.source.bag.as_ref()?.files, paths::REPORT).ok());
    if let (Some(bag), Some(members), Some((statement, _))) = (&input.source.bag, &members, &input.statement)
    {
        let digests = hashing.into_digests();
        let known = |path: &str| match paths::in_ledger(path) {
            Some(path) => digests.get(path).copied(),
            None => page.filter(|_| path == paths::REPORT),
        };
        tally.members += manifest::check(bag, members, statement, known, report);
    }
}

/// Ties the statement and the checkpoint to the catalog's head.
fn check_head(input: &Input, report: &Report) {
    let (own, path) = (&input.evidence.ledgers()[0], input.source.location().display());
    let catalog = own.catalog();
    for ledger in input.evidence.ledgers().iter().filter(|ledger| ledger.checkpoint().is_none()) {
        report.fail(
            "bad-checkpoint",
            format!("{}: the checkpoint is missing", ledger.files().location().display()),
        );
    }
    let Some((statement, signer)) = &input.statement else {
        let registered: BTreeSet<_> =
            catalog.streams().iter().map(|stream| layout::stream(stream.id)).collect();
        for stream in input.stream_files.iter().filter(|path| !registered.contains(*path)) {
            report.fail(
                "extra-stream",
                format!("{path}: {stream} is not in the catalog, which may have been cut back"),
            );
        }
        return;
    };
    if *signer != catalog.key() {
        let (signer, key) = (signer.short(), catalog.key().short());
        let message =
            format!("{path}: the bundle is signed by the key {signer}, but its ledger's key is {key}");
        report.fail("wrong-signer", message);
    }
    let (stated, found) = (&statement.predicate.ledger, LedgerHead::of(catalog));
    if *stated != found {
        let code =
            if stated.id == found.id && stated.length > found.length { "rollback" } else { "wrong-catalog" };
        let describe = |head: &LedgerHead| format!("{} entries, the last {}", head.length, head.head.short());
        report.fail(
            code,
            format!("{path}: the signed catalog had {}; this one has {}", describe(stated), describe(&found)),
        );
    }
    if own.checkpoint().is_some_and(|signed| signed.checkpoint.size != found.length) {
        report.fail("bad-checkpoint", format!("{path}: the checkpoint does not cover the whole catalog"));
    }
}

fn check_ledgers(
    input: &Input,
    members: Option<&Members>,
    hashing: &Hashing,
    kept: &Evidence,
    report: &Report,
    tally: &mut Tally,
) {
    let (evidence, live) = (&input.evidence, members.is_none());
    let listed = input.statement.iter().flat_map(|(statement, _)| &statement.predicate.withheld);
    let listed = listed.chain(input.publication.iter().flat_map(|published| &published.withheld));
    let listed: BTreeMap<_, _> = listed.map(|withheld| (withheld.blob, withheld.reason.as_deref())).collect();
    let (mut expected, mut present, mut all_known) = (BTreeSet::new(), BTreeMap::new(), true);
    for (index, ledger) in evidence.ledgers().iter().enumerate() {
        let prefix = paths::of_ledger(index, ledger);
        let is_own_folder = live && index == 0 && input.publication.is_none();
        let chain_paths: Vec<_> = chains(ledger).map(Chain::path).collect();
        hashing
            .progress
            .total_bytes
            .fetch_add(chain_paths.iter().filter_map(|path| ledger.files().size(path)).sum(), Relaxed);
        let side_files = [layout::CHECKPOINT, layout::ATTESTATIONS].map(String::from);
        expected.extend(chain_paths.into_iter().chain(side_files).map(|path| prefix.clone() + &path));
        if is_own_folder {
            check_no_stream_lost(ledger, report);
        }

        let checked =
            Chains { ledger, prefix: &prefix, hashing, kept, evidence, live, report }.check(is_own_folder);
        tally.entries += checked.entries;
        let (uses, errors) = checked.inventory.finish(evidence);
        all_known &= errors.is_empty() && checked.unknown.is_empty() && !checked.partly_known;
        // An absent or changed blob is reported below, with its place.
        let others =
            errors.iter().filter(|error| !matches!(error, Error::MissingBlob(_) | Error::DamagedBlob(_)));
        others.for_each(|error| report.damage(error));
        let may_lack = match (live, index) {
            (false, _) => MayLack::Listed(&listed),
            (true, 0) if is_own_folder => MayLack::None,
            (true, 0) => MayLack::Published(&listed),
            (true, _) => MayLack::Imported,
        };
        for (blob, used) in uses {
            match hashing.files.size(&layout::blob(blob)) {
                Some(size) => {
                    blobs::check_size(blob, size, &used, report);
                    present.insert(blob, (size, Some(used.place)));
                }
                None => tally.withheld.extend(blobs::absent(blob, &used, &may_lack, evidence, report)),
            }
        }
    }

    // Where a list or an entry could not be read, what it leads to cannot be told from what is extra.
    let explain_extras = all_known && !report.any_failed();
    let in_ledger = members.iter().flat_map(|members| &members.inside);
    let in_ledger = in_ledger.filter_map(|path| paths::in_ledger(path));
    for path in in_ledger.filter(|path| !expected.contains(*path)) {
        let blob = path.rsplit('/').next().and_then(|name| name.parse().ok());
        match blob.filter(|blob: &BlobId| layout::blob(*blob) == path) {
            Some(blob) if present.contains_key(&blob) => {}
            Some(blob) if !explain_extras => {
                drop(present.insert(blob, (hashing.files.size(path).unwrap_or(0), None)))
            }
            _ => report.fail(
                "unexplained-member",
                format!("{}: no entry leads to {path:?}", input.source.location().display()),
            ),
        }
    }
    let mut present: Vec<_> =
        present.iter().map(|(blob, (size, place))| (*blob, *size, place.as_ref())).collect();
    // The largest first, so that no core is left alone with it at the end.
    present.sort_by_key(|(_, size, _)| std::cmp::Reverse(*size));
    blobs::hash(hashing, &present, report);
    tally.blobs += present.len() as u64;
    tally.blob_bytes += present.iter().map(|(_, size, _)| size).sum::<u64>();
}

fn chains(ledger: &Reader) -> impl Iterator<Item = Chain> {
    [Chain::Catalog]
        .into_iter()
        .chain(ledger.catalog().streams().iter().map(|stream| Chain::Stream(stream.id)))
}

/// A bundle may leave a run out. A ledger's own folder may not.
fn check_no_stream_lost(ledger: &Reader, report: &Report) {
    for stream in ledger.catalog().streams().iter().filter(|stream| !ledger.includes(stream.id)) {
        let name = format!("{} {}", stream.purpose.noun(), stream.id.short());
        let problem = match &stream.seal {
            Some(seal) if seal.length == 0 => continue,
            Some(_) => {
                let message = format!("{name} is sealed, but {} is missing", layout::stream(stream.id));
                Problem::failed(Level::Integrity, "missing-stream", message)
            }
            None => Problem::incomplete(Level::Integrity, "unsealed-stream", format!("{name} is not sealed")),
        };
        report.add(problem.in_stream(stream.id));
    }
}
