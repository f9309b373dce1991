//! Bundles: chosen streams with their blobs and the whole catalog, as one zip of a signed BagIt bag.
//!
//! [`Selection`] decides what goes out, [`export`] packs it, [`Source`] opens it again, and
//! [`import`] takes it into another ledger. Whether a bundle holds up is the verifier's question.

mod bag;
pub mod bagit;
pub mod dsse;
mod inventory;
mod lineage;
mod publication;
mod selection;
mod snapshot;
mod source;
mod statement;
mod supplied;
mod unzip;
mod views;
#[cfg(feature = "write")]
mod write;

pub use bag::{Bag, Members};
pub use inventory::{Inventory, Place, Use};
pub use lineage::check_growth;
pub use publication::Publication;
pub use selection::{Choice, Revealed, Selection};
pub use source::Source;
pub(crate) use source::with_imports;
pub use statement::{FORMAT, LedgerHead, Predicate, Statement, StatementFault, Withheld};
pub use supplied::supplied;
pub use unzip::ReaderAt;
pub(crate) use views::merge;
#[cfg(feature = "write")]
pub use write::*;

pub use crate::fault::{BundleFault, Divergence};

/// Where things stand inside a bundle.
pub mod paths {
    pub const DECLARATION: &str = "bagit.txt";
    pub(crate) const INFO: &str = "bag-info.txt";
    pub const README: &str = "README.txt";
    /// Lists every file under [`PAYLOAD`].
    pub const MANIFEST: &str = "manifest-sha256.txt";
    /// Lists the four files above.
    pub const TAG_MANIFEST: &str = "tagmanifest-sha256.txt";
    /// Signs both manifests and the scores.
    pub const STATEMENT: &str = "statement.dsse.json";
    pub const PAYLOAD: &str = "data";
    pub(crate) const CRATE: &str = "data/ro-crate-metadata.json";
    /// A view for people. A bundle need not have one.
    pub const REPORT: &str = "data/report.html";
    pub const LEDGER: &str = "data/ledger";
    /// Inside a ledger: a folder for each imported ledger. Their blobs are in the importer's store.
    pub(crate) const IMPORTS: &str = "imports";

    /// What every bundle holds beside its ledger.
    pub const WRAPPING: [&str; 7] = [DECLARATION, INFO, README, MANIFEST, TAG_MANIFEST, STATEMENT, CRATE];

    /// A member's path from the ledger's root, if it is part of the ledger.
    pub fn in_ledger(member: &str) -> Option<&str> {
        member.strip_prefix(LEDGER)?.strip_prefix('/')
    }

    pub fn imported(ledger: crate::EntryId) -> String {
        format!("{IMPORTS}/{ledger}")
    }

    /// What comes before the paths of the `index`th ledger, where the first has imported the others.
    pub fn of_ledger(index: usize, ledger: &crate::Reader) -> String {
        if index == 0 { String::new() } else { imported(ledger.catalog().id()) + "/" }
    }
}
