//! Hashes the blobs that entries lead to, and accounts for each one that is absent.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use scoreproof_ledger::bundle::{Place, Use};
use scoreproof_ledger::chain::Chain;
use scoreproof_ledger::{BlobId, Evidence, layout};

use super::hashing::Hashing;
use crate::report::Report;
use crate::{Level, Problem, WithheldBlob};

/// Past this size, one file is worth two cores.
const LARGE_BYTES: u64 = 16 << 20;

/// Which blobs a ledger may lack.
pub(super) enum MayLack<'a> {
    /// This is the ledger's own folder.
    None,
    /// An imported ledger holds only what its bundle held.
    Imported,
    /// The bundle's signed list, with the reasons.
    Listed(&'a BTreeMap<BlobId, Option<&'a str>>),
    /// A publication's signed list, which need not name evaluator-only text.
    Published(&'a BTreeMap<BlobId, Option<&'a str>>),
}

/// `blobs` are all in `hashing`, with these sizes.
pub(super) fn hash(hashing: &Hashing, blobs: &[(BlobId, u64, Option<&Place>)], report: &Report) {
    hashing.progress.total_bytes.fetch_add(blobs.iter().map(|(_, size, _)| size).sum(), Relaxed);
    let large = blobs.iter().filter(|(_, size, _)| *size > LARGE_BYTES).count();
    blobs.par_iter().with_max_len(if large > 0 { 1 } else { 64 }).for_each(|&(blob, size, place)| {
        let alone = size > LARGE_BYTES && large < rayon::current_num_threads();
        let fault = match hashing.blake3(layout::blob(blob), size, alone) {
            Ok(found) if found == blob => return,
            Ok(_) => "does not hold the bytes that its id names".into(),
            Err(error) => format!("cannot be read: {error}"),
        };
        let used = place.map(|place| format!(", {place},")).unwrap_or_default();
        report.add(placed(
            Problem::failed(Level::Integrity, "damaged-blob", format!("blob {blob}{used} {fault}")),
            place,
        ));
    });
}

pub(super) fn check_size(blob: BlobId, size: u64, used: &Use, report: &Report) {
    if let Some(stated) = used.misstated_size(size) {
        let message =
            format!("blob {}, {}, has {size} bytes, but the record gives {stated}", blob.short(), used.place);
        report.add(placed(Problem::failed(Level::Integrity, "wrong-size", message), Some(&used.place)));
    }
}

fn placed(problem: Problem, place: Option<&Place>) -> Problem {
    match place.map(Place::chain) {
        Some(Chain::Stream(stream)) => problem.in_stream(stream),
        Some(Chain::Catalog) | None => problem,
    }
}

/// Rules on a blob that its own bundle or folder lacks. `evidence` may have been supplied with it.
pub(super) fn absent(
    blob: BlobId,
    used: &Use,
    may_lack: &MayLack,
    evidence: &Evidence,
    report: &Report,
) -> Option<WithheldBlob> {
    let name = format!("blob {}, {},", blob.short(), used.place);
    let add = |problem| report.add(placed(problem, Some(&used.place)));
    let reason = match may_lack {
        MayLack::Listed(listed) | MayLack::Published(listed) if listed.contains_key(&blob) => listed[&blob],
        MayLack::Published(_) if used.may_be_withheld() => None,
        MayLack::Imported => (!used.may_be_withheld()).then_some("the imported bundle did not hold it"),
        MayLack::None | MayLack::Listed(_) | MayLack::Published(_) => {
            add(Problem::failed(Level::Integrity, "missing-blob", format!("{name} is missing")));
            return None;
        }
    };
    let supplied = evidence.blob_size(blob).inspect(|&size| check_size(blob, size, used, report)).is_some();
    if supplied {
        if let Err(error) = evidence.check_blob(blob) {
            add(Problem::failed(
                Level::Integrity,
                "damaged-blob",
                format!("the supplied {name} fails: {error}"),
            ));
        }
    } else if !used.may_be_withheld() {
        let message = match reason {
            Some(reason) => format!("{name} is withheld: {reason:?}"),
            None if used.evidence => format!("{name} is withheld as evaluator-only, which it is not"),
            None => format!("{name} is withheld, though its task is public"),
        };
        add(Problem::incomplete(Level::Integrity, "withheld-evidence", message));
    }
    let (place, reason) = (used.place.to_string(), reason.map(Into::into));
    Some(WithheldBlob { blob, place, evaluator_only: used.may_be_withheld(), reason, supplied })
}
