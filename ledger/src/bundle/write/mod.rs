//! Packing a bundle, and taking one into a ledger: the `write` feature.

mod credentials;
mod export;
mod import;
mod metadata;
mod packer;
mod stops;

pub use credentials::{Scanner, Sighting};
pub use export::{Exported, Extras, export};
pub use import::{Imported, import};
pub use stops::Stop;
