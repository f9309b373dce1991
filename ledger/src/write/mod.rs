//! All that changes a ledger's folder or writes out its files: the `write` feature.

mod blobs;
mod catalog_file;
pub mod checkout;
pub mod disk;
mod home;
mod ledger;
mod line_file;
mod packing;
pub mod record;
pub(crate) mod secret_key;
mod stream;

pub use blobs::{BlobBatch, BlobWriter};
pub use home::Home;
pub use ledger::{Ledger, Observer, Options};
pub use stream::StreamWriter;
