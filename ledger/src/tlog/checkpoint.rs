//! Checkpoints: a note that gives a log's origin, size and root. See <https://c2sp.org/tlog-checkpoint>.

use std::fmt;
use std::io::Read as _;

use super::merkle::decode_hash;
use super::{KeyKind, MAX_NOTE_BYTES, Note, NoteError, VerifierKey};
use crate::catalog::Catalog;
use crate::fault::CheckpointFault;
use crate::files::{self, Files};
use crate::{At as _, Error, PublicKey, Sha256};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Sha256,
}

/// Decimal, with no sign and no leading zero.
pub fn parse_size(text: &str) -> Option<u64> {
    text.parse().ok().filter(|size: &u64| size.to_string() == text)
}

/// The key that readers of this catalog should pin today.
pub fn log_key(catalog: &Catalog) -> VerifierKey {
    named(catalog, catalog.key())
}

fn named(catalog: &Catalog, key: PublicKey) -> VerifierKey {
    VerifierKey { name: catalog.origin().into(), kind: KeyKind::Log, key }
}

/// Parsing checks no signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedCheckpoint {
    pub checkpoint: Checkpoint,
    pub note: Note,
}

impl SignedCheckpoint {
    #[cfg(feature = "write")]
    pub fn sign<'a>(checkpoint: Checkpoint, keys: impl IntoIterator<Item = &'a crate::SecretKey>) -> Self {
        let Checkpoint { origin, size, root } = &checkpoint;
        let mut note = Note {
            text: format!("{origin}\n{size}\n{}\n", super::merkle::encode_hash(*root)),
            signatures: Vec::new(),
        };
        keys.into_iter().for_each(|key| note.sign(origin, key));
        Self { checkpoint, note }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, CheckpointFault> {
        let note = Note::parse(bytes)?;
        let parse = || {
            let mut lines = note.text.lines();
            let (origin, size, root) =
                (lines.next()?, parse_size(lines.next()?)?, decode_hash(lines.next()?)?);
            // Other logs add lines of their own, which are signed but mean nothing here.
            let valid = !origin.is_empty() && lines.all(|extension| !extension.is_empty());
            valid.then(|| Checkpoint { origin: origin.into(), size, root })
        };
        Ok(Self { checkpoint: parse().ok_or(CheckpointFault::Malformed)?, note })
    }

    /// `None` if there is no such file, or a power cut has left it empty.
    pub fn read(files: &dyn Files, path: &str) -> crate::Result<Option<Self>> {
        let Some(file) = files::open_if_there(files, path)? else { return Ok(None) };
        let (mut bytes, path) = (Vec::new(), files.location().join(path));
        file.take(MAX_NOTE_BYTES as u64 + 1).read_to_end(&mut bytes).at(&path)?;
        (!bytes.is_empty())
            .then(|| Self::parse(&bytes))
            .transpose()
            .map_err(|fault| Error::Checkpoint { path, fault })
    }

    /// Holds if `catalog` only grew since this checkpoint, and its key of that time signed it.
    pub fn check_against(&self, catalog: &Catalog) -> Result<(), CheckpointFault> {
        let (Checkpoint { origin, size, root }, present) = (&self.checkpoint, catalog.tree().size());
        if present > 0 && origin != catalog.origin() {
            return Err(CheckpointFault::OtherLedger(origin.clone()));
        }
        let expected =
            catalog.tree().root(*size).ok_or(CheckpointFault::Rollback { signed: *size, present })?;
        let keys = catalog.keys_within(*size).split_last().filter(|_| expected == *root);
        let (&key, retired) = keys.ok_or(CheckpointFault::Fork { size: *size })?;
        self.note.verify(&named(catalog, key))?;
        for &key in retired {
            if let Err(error @ NoteError::BadSignature(_)) = self.note.verify(&named(catalog, key)) {
                return Err(error.into());
            }
        }
        Ok(())
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.fmt(f)
    }
}

impl std::str::FromStr for SignedCheckpoint {
    type Err = CheckpointFault;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text.as_bytes())
    }
}

crate::json::serde_as_text!(SignedCheckpoint);
