//! Packing a bundle, and taking one into a ledger: the `write` feature.

mod credentials;
mod export;
mod fingerprints;
mod import;
mod metadata;
mod packer;
mod quotes;
mod stops;
mod unpacking;

pub use credentials::{Scanner, Sighting};
pub use export::{Exported, Extras, export};
pub use fingerprints::Fingerprints;
pub use import::{Imported, import};
pub use stops::Stop;
