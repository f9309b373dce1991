//! Runs research agents and judges, and records them in a scoreproof ledger.
//!
//! Agents and sandboxed checks are watched by a copy of the running program, so they start only from the
//! `scoreproof` binary. Judging works from any program.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (root, home) = (folder.path().join("ledger"), scoreproof_ledger::Home::at(&folder.path().join("home")));
//! # let ledger = scoreproof_ledger::Ledger::open_or_create(&root, &home, None)?;
//! # let package = scoreproof_fixtures::synthetic::task("checks".parse()?);
//! # let run = scoreproof_fixtures::synthetic::Run::new(ledger.freeze_task(&package)?, "example");
//! # let run = run.write(&ledger, &package.task)?;
//! use scoreproof_rules::Scorecard;
//! use scoreproof_runner::judge;
//!
//! judge::evaluate(&ledger, run, &judge::Options::default())?;
//! // This run handed in nothing, so the task's checks all fail.
//! assert_eq!(Scorecard::of(&ledger.evidence()?, run)?.score.as_deref(), Some("0.0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod gateway;
pub mod gpu;
pub mod http;
pub mod judge;
pub mod presets;
pub mod recorder;
pub mod remote;
pub mod run;
pub mod sandbox;
pub mod secrets;
pub mod sweep;
pub mod witness;
