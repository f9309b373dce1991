//! `witness add`, `add-authority`, `remove`, `list` and `sync`

mod serve;

use std::time::Duration;

use jiff::Timestamp;
use scoreproof_ledger::tlog::{Attestation, TimestampRequest};
use scoreproof_ledger::{Ledger, Reader};
use scoreproof_runner::witness::{AttestError, Attestor, Party, Settings, SettingsError};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have a witness cosign this ledger, now and whenever a stream opens or seals
    #[command(
        after_help = "Example:\n  scoreproof witness add 'lab-b.example+1a2b3c4d+BD…' https://witness.lab-b.example"
    )]
    Add {
        /// The witness's key, as it publishes it: NAME+ID+BASE64, or 64 hex digits
        key: String,
        /// Its address, without `/add-checkpoint`
        url: String,
    },
    /// Have an RFC 3161 authority stamp this ledger, now and whenever a stream opens or seals
    #[command(after_help = "Example:\n  scoreproof witness add-authority https://tsa.example/tsr")]
    AddAuthority {
        url: String,
    },
    /// Stop asking a witness or an authority. What it has signed stays
    #[command(after_help = "Example:\n  scoreproof witness remove lab-b.example")]
    Remove {
        /// Its name, key or URL
        name: String,
    },
    /// List the ledger's witnesses and authorities, and how far each has signed
    #[command(after_help = "Example:\n  scoreproof witness list")]
    List,
    /// Ask them all to sign the latest checkpoint, as after one was down
    #[command(after_help = "Example:\n  scoreproof witness sync && scoreproof export --out evidence.zip")]
    Sync,
    Serve(serve::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Add { key, url } => add(Party::witness(&key, &url)?, context),
            Self::AddAuthority { url } => add(Party::authority(&url)?, context),
            Self::Remove { name } => {
                let name = Settings::remove(&context.existing_ledger()?, name.trim())?;
                context
                    .report(&json!({ "removed": name }), |_| format!("Removed {name}"))
                    .map(|()| Exit::Done)
            }
            Self::List => list(context),
            Self::Sync => {
                let ledger = context.existing_ledger()?;
                match Settings::read(ledger.root())?.parties.as_slice() {
                    [] => Err(Failure::new("the ledger has no witness")
                        .hint("add one with `scoreproof witness add`")),
                    parties => sync(&ledger, parties, context),
                }
            }
            Self::Serve(arguments) => serve::run(arguments, context),
        }
    }
}

#[derive(Serialize)]
struct Report {
    /// The catalog's entries.
    size: u64,
    parties: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    #[serde(flatten)]
    party: Party,
    size: Option<u64>,
    time: Option<Timestamp>,
    error: Option<String>,
}

impl Row {
    fn new(party: &Party, signed: Option<(u64, Timestamp)>, error: Option<String>) -> Self {
        let (size, time) = signed.unzip();
        Self { name: party.name(), party: party.clone(), size, time, error }
    }
}

fn describe(report: &Report) -> String {
    if report.parties.is_empty() {
        return "The ledger has no witness. `scoreproof witness add` adds one.".into();
    }
    let row = |row: &Row| {
        let state = match (row.size.zip(row.time), &row.error) {
            (Some((size, time)), _) => format!("signed {size} of {} entries at {time}", report.size),
            (None, Some(error)) => error.clone(),
            (None, None) => "has signed nothing".into(),
        };
        vec![if row.party.key().is_some() { "witness" } else { "authority" }.into(), row.name.clone(), state]
    };
    terminal::table(&[], report.parties.iter().map(row), &[])
}

fn add(party: Party, context: &Context) -> Result {
    let ledger = context.existing_ledger()?;
    let party = Settings::add(&ledger, party)?;
    terminal::note(&format!("added {}", party.name()));
    sync(&ledger, &[party], context)
}

fn sync(ledger: &Ledger, parties: &[Party], context: &Context) -> Result {
    let (mut rows, mut exits, mut hints) = (Vec::new(), Vec::new(), Vec::new());
    for (party, outcome) in parties.iter().zip(Attestor::default().ask(ledger, parties, PATIENCE)) {
        if let Err(error) = &outcome {
            let (exit, hint) = match error {
                AttestError::Rollback { .. } | AttestError::Fork { .. } => {
                    (Exit::Contradicted, "this is not the copy of the ledger that it saw; find that copy")
                }
                AttestError::UnknownLedger | AttestError::UnknownKey => (
                    Exit::NotEstablished,
                    "give its operator the output of `scoreproof key policy`, then run `scoreproof witness sync`",
                ),
                _ => (Exit::NotEstablished, "check its address and key, then run `scoreproof witness sync`"),
            };
            exits.push(exit);
            hints.push(format!("hint: {}: {hint}", party.name()));
        }
        rows.push(Row::new(
            party,
            outcome.as_ref().ok().copied(),
            outcome.err().map(|error| error.to_string()),
        ));
    }
    context.report(&Report { size: ledger.reader()?.catalog().tree().size(), parties: rows }, describe)?;
    hints.iter().for_each(|hint| terminal::note(hint));
    Ok(exits.into_iter().min_by_key(|&exit| exit as u8).unwrap_or(Exit::Done))
}

fn list(context: &Context) -> Result {
    let evidence = context.evidence()?;
    context.report(&standing(&evidence.ledgers()[0], context)?, describe)?;
    Ok(Exit::Done)
}

/// For commands that send evidence out: a reader who requires such a witness will not trust it.
pub fn warn_of_any_behind(ledger: &Reader, context: &Context) -> Result<()> {
    if Settings::read(&context.ledger)?.parties.is_empty() {
        return Ok(());
    }
    let report = standing(ledger, context)?;
    for row in report.parties.iter().filter(|row| row.party.key().is_some() && row.size < Some(report.size)) {
        terminal::note(&format!(
            "warning: {} has not signed the latest checkpoint; run `scoreproof witness sync`, then this again",
            row.name
        ));
    }
    Ok(())
}

fn standing(ledger: &Reader, context: &Context) -> Result<Report> {
    let mut attestations = ledger.attestations()?;
    attestations.sort_by_key(|attestation| attestation.checkpoint.checkpoint.size);
    let row = |party: &Party| {
        let signed = |Attestation { checkpoint, timestamp }: &Attestation| {
            let time = match party.key() {
                Some(key) => key.verify(&checkpoint.note)?.ok()??,
                // A reply does not say which address it came from, so this is the latest of any authority.
                None => TimestampRequest(checkpoint.to_string().as_bytes())
                    .check_reply(&timestamp.as_ref()?.0)
                    .ok()?,
            };
            Some((checkpoint.checkpoint.size, time))
        };
        Row::new(party, attestations.iter().rev().find_map(signed), None)
    };
    let parties = Settings::read(&context.ledger)?.parties.iter().map(row).collect();
    Ok(Report { size: ledger.catalog().tree().size(), parties })
}

impl From<SettingsError> for Failure {
    fn from(error: SettingsError) -> Self {
        let hint = match error {
            SettingsError::Ledger(error) => return error.into(),
            SettingsError::Unreadable { .. } => "mend the file, or delete it and add the witnesses again",
            SettingsError::BadUrl(_) => "give the whole address, as in https://witness.example",
            SettingsError::BadKey(_) => "give the key first and the URL second; `witness serve` prints both",
            SettingsError::NameTaken(_) => "remove the old one first, with `scoreproof witness remove`",
            SettingsError::Unknown(_) => "`scoreproof witness list` shows them",
        };
        Self::new(error).hint(hint)
    }
}
