//! One set of files seen as another: a folder within it, or several copies of a ledger as one.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lineage::is_sealed;
use super::{BundleFault, check_growth};
use crate::files::{Files, is_under};
use crate::{Error, Reader, Result, layout};

pub(super) struct Subfolder {
    parent: Arc<dyn Files>,
    folder: String,
    location: PathBuf,
    /// An imported ledger keeps its blobs in its importer's store.
    shares_blobs: bool,
}

impl Subfolder {
    pub fn new(parent: Arc<dyn Files>, folder: &str) -> Self {
        Self { location: parent.location().join(folder), parent, folder: folder.into(), shares_blobs: false }
    }

    pub(crate) fn sharing_blobs(self) -> Self {
        Self { shares_blobs: true, ..self }
    }

    fn outer(&self, path: &str) -> String {
        match path {
            "" => self.folder.clone(),
            _ if self.shares_blobs && is_under(path, layout::BLOBS) => path.into(),
            _ => format!("{}/{path}", self.folder),
        }
    }
}

impl Files for Subfolder {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        self.parent.open(&self.outer(path))
    }

    fn size(&self, path: &str) -> Option<u64> {
        self.parent.size(&self.outer(path))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let prefix = format!("{}/", self.folder);
        let inner = |path: String| path.strip_prefix(&prefix).map_or_else(|| path.clone(), Into::into);
        Ok(self.parent.list(&self.outer(folder))?.into_iter().map(inner).collect())
    }

    fn location(&self) -> &Path {
        &self.location
    }

    fn on_disk(&self, path: &str) -> Option<PathBuf> {
        self.parent.on_disk(&self.outer(path))
    }
}

struct Copies {
    /// The one with the longest catalog first.
    readers: Vec<Reader>,
    /// A witness signs without growing the catalog, so any copy may have some that the others lack.
    attestations: Vec<u8>,
}

/// The lines of all these copies' attestations, each once.
pub(super) fn united_attestations<'a>(copies: impl IntoIterator<Item = &'a Reader>) -> Result<Vec<u8>> {
    let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
    for copy in copies {
        let attestations = copy.attestations()?.into_iter().map(|attestation| attestation.line());
        lines.extend(attestations.filter(|line| seen.insert(line.clone())).flatten());
    }
    Ok(lines)
}

impl Copies {
    fn holder(&self, path: &str) -> Option<&dyn Files> {
        let mut holders = self.readers.iter().filter(|copy| copy.files().size(path).is_some());
        let Some(stream) = layout::stream_at(path) else { return holders.next().map(Reader::files) };
        // What an older copy holds of a stream that has since been sealed is only a part of it.
        let whole = holders.filter(|copy| is_sealed(copy, stream) || !is_sealed(&self.readers[0], stream));
        whole.map(Reader::files).max_by_key(|files| files.size(path))
    }
}

impl Files for Copies {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        let holder = self.holder(path).ok_or(io::ErrorKind::NotFound)?;
        if path == layout::ATTESTATIONS { Ok(Box::new(&self.attestations[..])) } else { holder.open(path) }
    }

    fn size(&self, path: &str) -> Option<u64> {
        let holder = self.holder(path)?;
        if path == layout::ATTESTATIONS { Some(self.attestations.len() as u64) } else { holder.size(path) }
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let lists = self.readers.iter().map(|copy| copy.files().list(folder));
        let mut paths = lists.collect::<io::Result<Vec<_>>>()?.concat();
        paths.sort_unstable();
        paths.dedup();
        Ok(paths)
    }

    fn location(&self) -> &Path {
        self.readers[0].files().location()
    }

    fn on_disk(&self, path: &str) -> Option<PathBuf> {
        self.holder(path).filter(|_| path != layout::ATTESTATIONS)?.on_disk(path)
    }
}

/// Keeps one reader for each ledger, which sees what any of its copies holds. Forks are refused.
pub(crate) fn merge(readers: Vec<Reader>) -> Result<Vec<Reader>> {
    let mut ledgers: Vec<Vec<Reader>> = Vec::new();
    for reader in readers {
        match ledgers.iter_mut().find(|copies| copies[0].catalog().id() == reader.catalog().id()) {
            Some(copies) => copies.push(reader),
            None => ledgers.push(vec![reader]),
        }
    }
    let unite = |mut copies: Vec<Reader>| {
        if copies.len() == 1 {
            return Ok(copies.remove(0));
        }
        copies.sort_by_key(|copy| std::cmp::Reverse(copy.catalog().head().length));
        for earlier in &copies[1..] {
            check_growth(earlier, &copies[0])?.map_err(|divergence| Error::Bundle {
                path: earlier.files().location().into(),
                fault: BundleFault::Diverged(divergence),
            })?;
        }
        Reader::new(Arc::new(Copies { attestations: united_attestations(&copies)?, readers: copies }))
    };
    ledgers.into_iter().map(unite).collect()
}
