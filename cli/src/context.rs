//! The options that every command shares, and what they open.

use std::path::PathBuf;

use scoreproof_ledger::index::Index;
use scoreproof_ledger::{Evidence, Home, Ledger};
use serde::Serialize;

use crate::failure::{Exit, Failure, Result};
use crate::terminal;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    /// The ledger's folder. Commands that only read also take a bundle
    #[arg(long, global = true, env = "SCOREPROOF_LEDGER", default_value = ".scoreproof", value_name = "DIR")]
    pub ledger: PathBuf,
    /// Print one JSON object on stdout
    #[arg(long, global = true)]
    pub json: bool,
}

impl Context {
    pub fn evidence(&self) -> Result<Evidence> {
        Ok(Evidence::open(&self.ledger)?)
    }

    /// The named bundles and folders as one, or else the ledger.
    pub fn evidence_of(&self, paths: &[PathBuf]) -> Result<Evidence> {
        if paths.is_empty() { self.evidence() } else { Ok(Evidence::open_all(paths)?) }
    }

    /// For commands that add to what a ledger already holds.
    pub fn existing_ledger(&self) -> Result<Ledger> {
        Ok(witnessed(Ledger::open(&self.ledger, &Home::from_environment()?)?))
    }

    /// For commands that can be the first in a ledger.
    pub fn ledger(&self) -> Result<Ledger> {
        Ok(witnessed(Ledger::open_or_create(&self.ledger, &Home::from_environment()?, None)?))
    }

    pub fn show(&self, failure: Failure) -> Exit {
        terminal::note(&format!("error: {}", failure.message));
        if let Some(hint) = &failure.hint {
            terminal::note(&format!("hint: {hint}"));
        }
        if self.json {
            // With stdout gone too, there is nowhere left to report to.
            let _ =
                terminal::print_json(&serde_json::json!({ "error": failure.message, "hint": failure.hint }));
        }
        failure.exit
    }

    /// Prints `value` as JSON, or what `text` makes of it.
    pub fn report<T: Serialize>(&self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json { terminal::print_json(value) } else { terminal::print(&text(value)) }
    }
}

/// A build without the runner has no network code, so it asks no witness.
fn witnessed(ledger: Ledger) -> Ledger {
    #[cfg(feature = "runner")]
    let ledger =
        ledger.observed_by(std::sync::Arc::new(scoreproof_runner::witness::Cosigner::new(|warning| {
            terminal::note(&format!("warning: {warning}; `scoreproof witness sync` asks again"));
        })));
    ledger
}

pub fn index(evidence: &Evidence) -> Index {
    Index::open(Home::from_environment().ok().as_ref(), &evidence.ledgers()[0])
}
