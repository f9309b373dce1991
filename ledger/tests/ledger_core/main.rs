//! The ledger's write path, its encodings and its transparency log.

mod attested;
mod blobs;
mod chains;
mod encodings;
#[cfg(unix)]
mod faults;
mod index;
mod merkle;
mod policy;
mod record;
mod recovery;
mod rotation;
mod signatures;
#[cfg(unix)]
mod simulated_disk;
mod snapshots;
mod support;
mod vectors;
