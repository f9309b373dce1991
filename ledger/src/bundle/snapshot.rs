//! A fixed list of files drawn from ledgers that may still be growing.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::chain::{self, Found};
use crate::evidence::HashCheck;
use crate::files::{Files, is_under};
use crate::{At as _, BlobId, Evidence, Reader, Result, layout};

#[derive(Clone)]
enum Member {
    Bytes(Arc<[u8]>),
    /// The start of a file that only grows.
    Chain {
        ledger: Reader,
        path: String,
        size: u64,
    },
    Blob {
        id: BlobId,
        size: u64,
    },
}

#[derive(Clone)]
pub(super) struct Snapshot {
    evidence: Evidence,
    members: HashMap<String, Member>,
    location: PathBuf,
}

impl Snapshot {
    pub fn new(evidence: &Evidence) -> Self {
        let location = evidence.ledgers().first().map(|ledger| ledger.files().location().into());
        Self { evidence: evidence.clone(), members: HashMap::new(), location: location.unwrap_or_default() }
    }

    /// Adds the catalog as far as `ledger` has read it, its checkpoint and its attestations, behind `prefix`.
    pub(crate) fn add_catalog(&mut self, prefix: &str, ledger: &Reader) -> Result<()> {
        let location = ledger.files().location().join(layout::CATALOG);
        let mut input = BufReader::new(ledger.files().open(layout::CATALOG).at(&location)?);
        let (mut line, mut size) = (Vec::new(), 0);
        for _ in ledger.catalog().entries() {
            match chain::read_line(&mut input, &mut line).at(&location)? {
                Found::Line => size += line.len() as u64 + 1,
                _ => return Err(io::Error::from(io::ErrorKind::UnexpectedEof)).at(location),
            }
        }
        self.add_chain(prefix, ledger, layout::CATALOG.into(), size);
        let checkpoint = ledger.checkpoint().map(ToString::to_string).unwrap_or_default().into_bytes();
        let attestations: Vec<u8> = ledger.attestations()?.iter().flat_map(|found| found.line()).collect();
        for (path, bytes) in [(layout::CHECKPOINT, checkpoint), (layout::ATTESTATIONS, attestations)] {
            if !bytes.is_empty() {
                self.members.insert(format!("{prefix}{path}"), Member::Bytes(bytes.into()));
            }
        }
        Ok(())
    }

    pub(crate) fn add_chain(&mut self, prefix: &str, ledger: &Reader, path: String, size: u64) {
        self.members.insert(format!("{prefix}{path}"), Member::Chain { ledger: ledger.clone(), path, size });
    }

    pub(crate) fn add_blob(&mut self, id: BlobId, size: u64) {
        self.members.insert(layout::blob(id), Member::Blob { id, size });
    }
}

impl Files for Snapshot {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(match self.members.get(path).ok_or(io::ErrorKind::NotFound)? {
            Member::Bytes(bytes) => Box::new(&**bytes),
            Member::Chain { size: 0, .. } => Box::new(io::empty()),
            Member::Chain { ledger, path, size } => Box::new(ledger.files().open(path)?.take(*size)),
            Member::Blob { id, .. } => {
                Box::new(HashCheck::new(self.evidence.open_unchecked(*id).map_err(io::Error::other)?, *id))
            }
        })
    }

    fn size(&self, path: &str) -> Option<u64> {
        self.members.get(path).map(|member| match member {
            Member::Bytes(bytes) => bytes.len() as u64,
            Member::Chain { size, .. } | Member::Blob { size, .. } => *size,
        })
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut paths = Vec::from_iter(self.members.keys().filter(|path| is_under(path, folder)).cloned());
        paths.par_sort_unstable();
        Ok(paths)
    }

    fn location(&self) -> &Path {
        &self.location
    }
}
