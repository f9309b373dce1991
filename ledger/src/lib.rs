//! The signed, content-addressed ledger behind scoreproof.
//!
//! [`Ledger`] writes one. [`Evidence`] reads one or several, from folders or bundles.
//! Writing is the `write` feature, and the cache behind look-ups the `index` feature.
//! Nothing here touches the network or runs anything that a ledger contains.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (root, home) = (folder.path().join("ledger"), scoreproof_ledger::Home::at(&folder.path().join("home")));
//! use scoreproof_ledger::event::{Purpose, Recorded};
//! use scoreproof_ledger::{Evidence, Ledger};
//!
//! let ledger = Ledger::open_or_create(&root, &home, Some("example.org/lab"))?;
//! let mut writer = ledger.open_stream(Purpose::Record { label: "nightly".into() })?;
//! // It is on the disk when `append` returns.
//! writer.append(Recorded(serde_json::from_str(r#"{"loss":0.25}"#)?))?;
//! let stream = writer.id();
//! ledger.seal(writer)?;
//!
//! let entries = Evidence::open(&root)?.entries(stream)?;
//! assert_eq!(entries.iter().map(|entry| entry.event.kind()).collect::<Vec<_>>(), ["record.event", "seal"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
pub mod bundle;
pub mod catalog;
pub mod chain;
pub mod entry;
mod error;
pub mod event;
mod evidence;
mod fault;
pub mod files;
mod id;
pub mod index;
pub mod json;
mod kept;
mod key;
pub mod layout;
mod number;
pub mod pack;
mod parallel;
mod reader;
pub mod task;
pub mod tlog;
pub mod tree;
#[cfg(feature = "write")]
mod write;

pub use batch::BatchSize;
pub use entry::Entry;
pub use error::{At, Error, Result};
pub use event::Event;
pub use evidence::Evidence;
pub use id::{BlobId, EntryId, Sha256, StreamId, TaskId, TreeId};
pub use kept::Keeper;
pub use key::{PublicKey, Signature, Verifier};
pub use number::{Fraction, NumberError};
pub use reader::Reader;
pub use rust_decimal::Decimal;
#[cfg(feature = "write")]
pub use write::secret_key::SecretKey;
#[cfg(feature = "write")]
pub use write::*;
