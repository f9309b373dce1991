//! The verdict on bundles and ledger folders. It reads paths or [`Bytes`], and writes nothing.
//!
//! ```
//! use scoreproof_ledger::tlog::Policy;
//! use scoreproof_verify::{Options, Status, verify};
//!
//! let policy = Policy::parse(&std::fs::read("../fixtures/bundles/smollm2.policy")?)?;
//! let options = Options { policy: Some(policy), ..Options::default() };
//! assert_eq!(verify(&["../fixtures/bundles/smollm2.zip"], &options)?.status, Status::Verified);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attested;
mod check;
mod completeness;
mod history;
pub mod imported;
mod input;
mod integrity;
mod options;
mod problem;
mod protocol;
mod report;
mod scores;
mod sections;
mod signer;
mod summary;
mod verdict;
mod wrapped;

pub use attested::Attestation;
pub use check::{verify, verify_and_open};
pub use history::Earlier;
pub use input::{Bytes, Open};
pub use integrity::Progress;
pub use options::Options;
pub use problem::{Caveat, Level, Problem, Status};
pub use protocol::preview_protocol;
pub use sections::{LevelOutcome, Section};
pub use verdict::{
    LedgerVerdict, NOT_ESTABLISHED, NeverStarted, Refusal, Registered, RunScore, Trust, Verdict,
    WithheldBlob, WorkflowScore, WrappedScore,
};
