//! Whatever a reader points at: a ledger folder, a bundle, or an unpacked bundle.

use std::path::Path;
use std::sync::Arc;

use super::unzip::{ReaderAt, Zipped};
use super::views::Subfolder;
use super::{Bag, BundleFault, Divergence, paths};
use crate::chain::Chain;
use crate::event::BundleImported;
use crate::files::Files;
use crate::pack::PackedFolder;
use crate::{EntryId, Error, Reader, Result, layout};

#[derive(Clone)]
pub struct Source {
    /// From the ledger's root.
    pub files: Arc<dyn Files>,
    /// `None` for a ledger folder.
    pub bag: Option<Bag>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        // A catalog added beside a bundle's statement must not spare that statement its check.
        if path.is_file() {
            Ok(Self::bundle(Bag::zipped(Zipped::open(path)?)?))
        } else if path.join(layout::CATALOG).exists() && !Bag::is_at(path) {
            Ok(Self { files: Arc::new(PackedFolder::new(path)), bag: None })
        } else {
            Bag::unpacked(path).map(Self::bundle).ok_or_else(|| Error::NoLedger(path.into()))
        }
    }

    /// A bundle of `size` bytes that is no file, such as one in memory. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: impl ReaderAt + Send + Sync + 'static, size: u64) -> Result<Self> {
        Bag::zipped(Zipped::new(name.as_ref(), Arc::new(bytes), size)?).map(Self::bundle)
    }

    /// The zip or folder that was opened.
    pub fn location(&self) -> &Path {
        self.bag.as_ref().map_or(self.files.location(), Bag::location)
    }

    fn bundle(bag: Bag) -> Self {
        Self { files: Arc::new(Subfolder::new(bag.files.clone(), paths::LEDGER)), bag: Some(bag) }
    }

    /// Its own ledger, then those that it has imported.
    pub fn ledgers(&self) -> Result<Vec<Reader>> {
        with_imports(Reader::new(self.files.clone())?)
    }
}

pub(crate) fn with_imports(own: Reader) -> Result<Vec<Reader>> {
    let others = own.catalog().imports().values().filter(|import| import.ledger != own.catalog().id());
    std::iter::once(Ok(own.clone())).chain(others.map(|import| imported(&own, import))).collect()
}

/// The importer's catalog pins the head, so an import can be neither swapped nor rolled back.
fn imported(importer: &Reader, import: &BundleImported) -> Result<Reader> {
    let ledger = Reader::new(imported_files(importer.files.clone(), import.ledger))?;
    let (catalog, origin, seq) = (ledger.catalog(), import.origin.clone(), import.length.saturating_sub(1));
    let divergence = match catalog.entries().get(seq as usize) {
        Some(entry) if entry.id == import.head && catalog.id() == import.ledger => return Ok(ledger),
        Some(_) => Divergence::Fork { origin, chain: Chain::Catalog, seq },
        None => Divergence::Rollback { origin, earlier: import.length, later: catalog.head().length },
    };
    Err(Error::Bundle { path: ledger.files().location().into(), fault: BundleFault::Diverged(divergence) })
}

pub(super) fn imported_files(importer: Arc<dyn Files>, ledger: EntryId) -> Arc<dyn Files> {
    Arc::new(Subfolder::new(importer, &paths::imported(ledger)).sharing_blobs())
}
