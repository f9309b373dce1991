//! Pure views over a scoreproof ledger: timelines, diagnostics and tables.
//!
//! Nothing here reads a clock or writes a file, so the same evidence gives the same answer anywhere.
//!
//! ```
//! use scoreproof_replay::leaderboard::{Filter, Leaderboard};
//!
//! let evidence = scoreproof_ledger::Evidence::open("../fixtures/bundles/smollm2.zip".as_ref())?;
//! assert_eq!(Leaderboard::of(&evidence, &Default::default(), &Filter::default(), None)?.workflows.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod compare;
pub mod conversation;
pub mod diagnostics;
pub mod explain;
pub mod external;
pub mod imported;
pub mod leaderboard;
pub mod statistics;
pub mod table;
pub mod timeline;
pub mod words;
