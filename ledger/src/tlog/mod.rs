//! The catalog as a transparency log, in the formats of <https://c2sp.org>.
//!
//! A checkpoint is the ledger's signed word on its whole catalog. A witness cosigns only checkpoints
//! that extend the last one it saw, and a time-stamping authority says when one existed.

mod attestation;
mod attested;
mod checkpoint;
pub mod merkle;
mod note;
#[cfg(feature = "p384")]
mod p384_sha512;
mod policy;
mod timestamp;

pub(crate) use attestation::read_attestations;
pub use attestation::{Attestation, Reply};
pub use attested::{Attested, AttestedTime, Attester, StreamAttestation, attested};
pub use checkpoint::{Checkpoint, SignedCheckpoint, log_key, parse_size};
pub use note::{KeyKind, MAX_NOTE_BYTES, Note, NoteError, SignatureLine, VerifierKey};
pub use policy::{MAX_POLICY_BYTES, Policy, PolicyError, PolicyKey, Witness, log_lines, policy_text};
pub use timestamp::{Authorities, TimestampError, TimestampRequest};

pub use crate::fault::CheckpointFault;
