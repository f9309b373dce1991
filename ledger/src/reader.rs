//! Reads one ledger for views. It takes no lock and writes nothing.
//!
//! Views check every link and the signature on each chain's head. Checking every signature, and
//! whether the signer deserves trust, is the verifier's work.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use crate::catalog::{Catalog, StreamInfo};
use crate::chain::{self, Chain, EntryFault, Head};
use crate::entry::check_signature;
use crate::files::{Files, open_if_there};
use crate::pack::PackedFolder;
use crate::tlog::{self, Attestation, SignedCheckpoint};
use crate::{Entry, Error, Result, StreamId, layout};

/// A ledger as of the moment it was opened. Unsealed streams are read as far as they have got.
#[derive(Clone)]
pub struct Reader {
    pub(crate) files: Arc<dyn Files>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) checkpoint: Option<SignedCheckpoint>,
    pub(crate) attestation_bytes: u64,
}

impl Reader {
    pub fn folder(path: &Path) -> Result<Self> {
        Self::new(Arc::new(PackedFolder::new(path)))
    }

    /// Fails if the catalog does not extend its own checkpoint.
    pub fn new(files: Arc<dyn Files>) -> Result<Self> {
        // In the reverse order of writing, so that nothing here is ahead of a live catalog.
        let attestation_bytes = files.size(layout::ATTESTATIONS).unwrap_or(0);
        let checkpoint = SignedCheckpoint::read(&*files, layout::CHECKPOINT)?;
        let mut catalog = Catalog::default();
        if let Some(file) = open_if_there(&*files, layout::CATALOG)? {
            catalog.reserve(files.size(layout::CATALOG).unwrap_or(0));
            catalog.extend(BufReader::with_capacity(64 * 1024, file))?;
        }
        if let Some(Err(fault)) = checkpoint.as_ref().map(|signed| signed.check_against(&catalog)) {
            return Err(Error::Checkpoint { path: files.location().join(layout::CHECKPOINT), fault });
        }
        if catalog.entries().is_empty() {
            return Err(Error::NoLedger(files.location().into()));
        }
        Ok(Self { files, catalog: Arc::new(catalog), checkpoint, attestation_bytes })
    }

    /// The same catalog and checkpoint, with the streams, blobs and attestations of `files`.
    pub(crate) fn within(&self, files: Arc<dyn Files>) -> Self {
        Self { attestation_bytes: files.size(layout::ATTESTATIONS).unwrap_or(0), files, ..self.clone() }
    }

    /// The catalog of a live or crashed ledger may hold entries past it.
    pub fn checkpoint(&self) -> Option<&SignedCheckpoint> {
        self.checkpoint.as_ref()
    }

    /// Parsed, but not checked: see [`tlog::attested`].
    pub fn attestations(&self) -> Result<Vec<Attestation>> {
        tlog::read_attestations(&*self.files, self.attestation_bytes)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn files(&self) -> &dyn Files {
        &*self.files
    }

    /// False for a stream that a bundle leaves out.
    pub fn includes(&self, stream: StreamId) -> bool {
        self.files.size(&layout::stream(stream)).is_some()
    }

    /// Calls `visit` with each entry of `stream` and its stored line, in constant memory.
    /// The head is checked last, so nothing visited counts until this returns `Ok`.
    pub fn visit(&self, stream: &StreamInfo, visit: impl FnMut(Entry, &[u8])) -> Result<Head> {
        let file = open_if_there(&*self.files, &layout::stream(stream.id))?
            .ok_or(Error::MissingStream(stream.id))?;
        visit_stream(BufReader::with_capacity(64 * 1024, file), stream, visit)
    }
}

/// Reads up to the seal, which fences off late writes, or else up to the last whole line.
pub(crate) fn visit_stream(
    input: impl BufRead,
    stream: &StreamInfo,
    mut visit: impl FnMut(Entry, &[u8]),
) -> Result<Head> {
    let mut head = Head::empty(Chain::Stream(stream.id));
    let fence = stream.seal.as_ref().map_or(u64::MAX, |seal| seal.length);
    let (mut last, mut last_line) = (None, Vec::new());
    chain::parse(input, head.chain, fence, |entry, line| {
        let entry = entry.map_err(|fault| head.damaged(fault))?;
        head.follow(&entry, stream.key).map_err(|fault| head.damaged(fault))?;
        if let Some(earlier) = last.replace(entry) {
            visit(earlier, &last_line);
        }
        line.clone_into(&mut last_line);
        Ok(())
    })?;
    match (last, &stream.seal) {
        (_, Some(seal)) if head.length < seal.length => {
            return Err(head.damaged(EntryFault::CutShort(seal.length)));
        }
        (Some(entry), Some(seal)) if seal.head != head.last => {
            return Err(Error::DamagedEntry {
                chain: head.chain,
                seq: entry.seq,
                fault: EntryFault::WrongHead,
            });
        }
        // The catalog's signed head already covers a sealed stream's.
        (Some(entry), Some(_)) => visit(entry, &last_line),
        (Some(entry), None) => check_signature(&last_line, &entry).map(|()| visit(entry, &last_line))?,
        (None, _) => {}
    }
    Ok(head)
}
