//! What a published ledger's checkpoint signs, and the marks that a fetched copy keeps of it.
//!
//! The checkpoint is the ledger's own with one extension line, `index ID`, so that a single
//! conditional write puts a new state in force, and other tools still read it as a checkpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read as _;

use serde::{Deserialize, Serialize};

use super::{Selection, Withheld};
use crate::catalog::Catalog;
use crate::chain::Chain;
use crate::files::Files;
use crate::tlog::{CheckpointFault, SignedCheckpoint};
use crate::{At as _, BlobId, Error, Result, json, layout};

const EXTENSION: &str = "index ";

/// An index: all that has been published at one address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Publication {
    pub format: String,
    /// Each by the id of its listing, the oldest first.
    pub packs: Vec<BlobId>,
    /// The ledger's own checkpoint and those of its imports, by path. They alone are ever replaced.
    pub checkpoints: BTreeMap<String, String>,
    /// What is absent for a reason. Evaluator-only text needs none.
    pub withheld: Vec<Withheld>,
    /// What the operator has let through although it stopped a publication, as [`super::Choice::allow`].
    pub allowed: BTreeSet<String>,
}

impl Publication {
    pub const FORMAT: &str = "urn:scoreproof:publication:v1";
    pub const MAX_BYTES: u64 = 64 << 20;
    /// In a fetched copy: the published checkpoint, and the index that it names.
    pub const CHECKPOINT: &str = "publication/checkpoint";
    pub const INDEX: &str = "publication/index.json";

    /// The checkpoint that puts the index `id` in force.
    #[cfg(feature = "write")]
    pub fn sign(
        id: BlobId,
        checkpoint: &crate::tlog::Checkpoint,
        key: &crate::SecretKey,
    ) -> SignedCheckpoint {
        let mut signed = SignedCheckpoint::sign(checkpoint.clone(), []);
        signed.note.text += &format!("{EXTENSION}{id}\n");
        signed.note.sign(&checkpoint.origin, key);
        signed
    }

    pub fn named_by(signed: &SignedCheckpoint) -> Option<BlobId> {
        signed.note.text.lines().nth(3)?.strip_prefix(EXTENSION)?.parse().ok()
    }

    pub fn parse(bytes: &[u8], id: BlobId) -> Result<Self> {
        let malformed = |reason| Error::Malformed { blob: id, what: "index of a publication", reason };
        if BlobId::of(bytes) != id {
            return Err(Error::DamagedBlob(id));
        }
        let index: Self = json::parse(bytes).map_err(|error| malformed(error.to_string()))?;
        match index.format == Self::FORMAT {
            true => Ok(index),
            false => Err(malformed(format!("this release does not know the format {:?}", index.format))),
        }
    }

    /// What `catalog`'s key signed about the copy in `files`. `None` for a folder that was not
    /// fetched, or whose catalog has grown since.
    pub fn of_copy(files: &dyn Files, catalog: &Catalog) -> Result<Option<Self>> {
        let Some(signed) = SignedCheckpoint::read(files, Self::CHECKPOINT)? else { return Ok(None) };
        let faulty = |fault| Error::Checkpoint { path: files.location().join(Self::CHECKPOINT), fault };
        signed.check_against(catalog).map_err(faulty)?;
        if signed.checkpoint.size < catalog.head().length {
            return Ok(None);
        }
        let (id, mut bytes) =
            (Self::named_by(&signed).ok_or(faulty(CheckpointFault::Malformed))?, Vec::new());
        let read =
            files.open(Self::INDEX).and_then(|file| file.take(Self::MAX_BYTES).read_to_end(&mut bytes));
        read.at(files.location().join(Self::INDEX))?;
        Self::parse(&bytes, id).map(Some)
    }
}

impl Selection {
    /// The paths of [`Self::files`], with each stream beside its blobs and in the order of opening.
    /// So one run can be read in few pieces, and a later run moves no earlier one.
    pub fn paths_by_stream(&self) -> Result<Vec<String>> {
        let ranks: BTreeMap<_, _> = self.included().map(|stream| stream.id).zip(1..).collect();
        let rank = |path: &String| {
            let name = path.rsplit('/').next().unwrap_or(path);
            let stream = match name.parse().ok().and_then(|blob| self.blobs.get(&blob)) {
                Some(used) => match used.place.chain() {
                    Chain::Catalog => return 0,
                    Chain::Stream(stream) => Some(stream),
                },
                None => name.strip_suffix(".jsonl").and_then(|id| id.parse().ok()),
            };
            stream.and_then(|stream| ranks.get(&stream).copied()).unwrap_or(u64::MAX)
        };
        let mut paths = self.files().list("").at(layout::CATALOG)?;
        paths.sort_by_cached_key(rank);
        Ok(paths)
    }
}
