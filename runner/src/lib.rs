//! Runs research agents and judges, and records them in a scoreproof ledger.
//!
//! Agents and sandboxed checks are watched by a copy of the running program, so they start only from the
//! `scoreproof` binary. Judging works from any program.
//!
//! ```no_run
//! let ledger = scoreproof_ledger::Ledger::open(".scoreproof".as_ref(), &scoreproof_ledger::Home::from_environment()?)?;
//! let run = ledger.evidence()?.find_stream("3f2a")?;
//! scoreproof_runner::judge::evaluate(&ledger, run, &Default::default())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod gateway;
pub mod gpu;
pub mod http;
pub mod judge;
mod machine;
pub mod presets;
pub mod recorder;
pub mod remote;
pub mod run;
pub mod sandbox;
pub mod secrets;
pub mod sweep;
pub mod witness;
pub mod wrap;
