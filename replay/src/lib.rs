//! Pure views over a scoreproof ledger: timelines, diagnostics and tables.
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
//! use scoreproof_ledger::index::Index;
//! use scoreproof_replay::leaderboard::{Filter, Leaderboard};
//!
//! let leaderboard = Leaderboard::of(&Evidence::open(&root)?, &Index::default(), &Filter::default())?;
//! assert_eq!(leaderboard.workflows[0].system, "example");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod compare;
pub mod diagnostics;
pub mod explain;
pub mod imported;
pub mod leaderboard;
pub mod statistics;
pub mod table;
pub mod timeline;
pub mod words;
