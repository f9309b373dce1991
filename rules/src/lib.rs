//! What decides a score: judge requests and replies, checks, detectors and the fold.
//!
//! Nothing here reads a clock or writes a file, so the same evidence gives the same answer anywhere.
//!
//! ```
//! let evidence = scoreproof_ledger::Evidence::open("../fixtures/bundles/smollm2.zip".as_ref())?;
//! let streams = evidence.ledgers()[0].catalog().streams();
//! let run = streams.iter().find(|stream| stream.purpose.run().is_some()).ok_or("no run")?;
//! assert!(scoreproof_rules::Scorecard::of(&evidence, run.id)?.exact.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod external;
pub mod frozen;
pub mod gates;
pub mod gateway;
pub mod imported;
pub mod judge;
pub mod literature;
mod run;
pub mod score;
pub mod scoring;
mod v1;
mod version;
pub mod words;

pub use run::Run;
pub use score::Scorecard;
pub use version::Rules;
