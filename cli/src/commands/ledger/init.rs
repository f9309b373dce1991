//! `init`

use std::path::PathBuf;

use scoreproof_ledger::tlog::{self, VerifierKey};
use scoreproof_ledger::{Home, Ledger, layout};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

/// Make a ledger, and a key if there is none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  scoreproof init --origin example.org/lab")]
pub struct Arguments {
    /// The ledger's name in checkpoints and trust policies [default: a unique one]
    #[arg(long)]
    origin: Option<String>,
    /// Name the ledger after its key, as Sigsum's witnesses require. Give only one ledger of a key this name
    #[arg(long, conflicts_with = "origin")]
    sigsum_origin: bool,
}

#[derive(Serialize)]
struct Report {
    ledger: PathBuf,
    created: bool,
    origin: String,
    key: VerifierKey,
    keys_folder: PathBuf,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { origin, sigsum_origin } = self;
        let (home, created) = (Home::from_environment()?, !context.ledger.join(layout::CHECKPOINT).exists());
        let origin = if sigsum_origin { Some(home.default_key()?.public().sigsum_origin()) } else { origin };
        let reader = Ledger::open_or_create(&context.ledger, &home, origin.as_deref())?.reader()?;
        let catalog = reader.catalog();
        if origin.is_some_and(|origin| origin != catalog.origin()) {
            let message =
                format!("{} already holds the ledger {}", context.ledger.display(), catalog.origin());
            return Err(Failure::new(message).hint("an origin never changes: give --ledger another folder"));
        }
        let report = Report {
            ledger: context.ledger.clone(),
            created,
            origin: catalog.origin().into(),
            key: tlog::log_key(catalog),
            keys_folder: home.keys_folder(),
        };
        context.report(&report, |Report { ledger, origin, key, keys_folder, .. }| {
        format!(
            "{} the ledger {origin} in {}\npublic key   {key}\nprivate key  in {}: back it up, and never share it\n\
             Readers pin this ledger with the output of `scoreproof key policy`.",
            if created { "Made" } else { "Found" },
            ledger.display(),
            keys_folder.display(),
        )
    })?;
        Ok(Exit::Done)
    }
}
