//! What decides a score: judge requests and replies, checks, detectors and the fold.
//!
//! Nothing here reads a clock or writes a file, so the same evidence gives the same answer anywhere.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (root, home) = (folder.path().join("ledger"), scoreproof_ledger::Home::at(&folder.path().join("home")));
//! # let ledger = scoreproof_ledger::Ledger::open_or_create(&root, &home, None)?;
//! # let package = scoreproof_fixtures::synthetic::task("checks".parse()?);
//! # let run = scoreproof_fixtures::synthetic::Run::new(ledger.freeze_task(&package)?, "example");
//! # let run = run.write(&ledger, &package.task)?;
//! use scoreproof_ledger::Evidence;
//! use scoreproof_rules::Scorecard;
//!
//! let card = Scorecard::of(&Evidence::open(&root)?, run)?;
//! // This run has not been judged, which gives no score, and never zero.
//! assert_eq!((card.system.as_str(), card.exact), ("example", None));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
