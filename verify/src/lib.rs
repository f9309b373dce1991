//! The verdict on bundles and ledger folders. It reads paths or [`Bytes`], and writes nothing.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (root, home) = (folder.path().join("ledger"), scoreproof_ledger::Home::at(&folder.path().join("home")));
//! # let ledger = scoreproof_ledger::Ledger::open_or_create(&root, &home, None)?;
//! # let package = scoreproof_fixtures::synthetic::task("checks".parse()?);
//! # let run = scoreproof_fixtures::synthetic::Run::new(ledger.freeze_task(&package)?, "example");
//! # let run = run.write(&ledger, &package.task)?;
//! # let policy = scoreproof_ledger::tlog::policy_text(ledger.reader()?.catalog());
//! use scoreproof_ledger::tlog::Policy;
//! use scoreproof_verify::{Options, Status, verify};
//!
//! assert_eq!(verify(&[&root], &Options::default())?.status, Status::Untrusted);
//!
//! let options = Options { policy: Some(Policy::parse(policy.as_bytes())?), ..Options::default() };
//! let verdict = verify(&[&root], &options)?;
//! assert_eq!((verdict.status, verdict.scores[0].score.run), (Status::Verified, run));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
mod signer;
mod verdict;

pub use check::{verify, verify_and_open};
pub use history::Earlier;
pub use input::{Bytes, Open};
pub use options::{Options, Progress};
pub use problem::{Caveat, Level, Problem, Status};
pub use protocol::preview_protocol;
pub use verdict::{
    LedgerVerdict, NOT_ESTABLISHED, NeverStarted, Refusal, Registered, RunScore, Trust, Verdict, WithheldBlob,
};
