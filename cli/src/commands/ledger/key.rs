//! `key policy` and `key rotate`

use std::fmt::Write as _;

use scoreproof_ledger::tlog;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the trust policy that readers should pin: the ledger's key and its witnesses
    #[command(after_help = "Example:\n  scoreproof key policy > trust.policy")]
    Policy {
        /// How many witnesses must have cosigned: none, any, all or a number [default: more than half]
        #[arg(long)]
        quorum: Option<String>,
    },
    /// Hand the ledger to a new key, in an entry that both keys sign
    #[command(after_help = "Example:\n  scoreproof key rotate && scoreproof key policy > trust.policy")]
    Rotate,
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Policy { quorum } => policy(quorum, context),
            Self::Rotate => rotate(context),
        }
        .map(|()| Exit::Done)
    }
}

fn policy(quorum: Option<String>, context: &Context) -> Result<()> {
    let evidence = context.evidence()?;
    let key = tlog::log_key(evidence.ledgers()[0].catalog());
    let policy = tlog::log_lines(evidence.ledgers()[0].catalog()) + &witness_lines(quorum, context)?;
    let report = json!({ "origin": key.name, "key": key, "public_key": key.key, "policy": policy });
    context.report(&report, |_| policy.clone())
}

#[cfg(feature = "runner")]
fn witness_lines(quorum: Option<String>, context: &Context) -> Result<String> {
    let settings = scoreproof_runner::witness::Settings::read(&context.ledger)?;
    let witnesses = settings.witnesses().count();
    let quorum = match quorum.map(|text| text.to_ascii_lowercase()).as_deref() {
        None => Some(witnesses.min(witnesses / 2 + 1)),
        Some("none") => Some(0),
        Some("any") => Some(1),
        Some("all") => Some(witnesses),
        Some(number) => number.parse().ok(),
    };
    let quorum = quorum.filter(|&quorum| quorum <= witnesses).ok_or_else(|| {
        Failure::new(format!(
            "--quorum takes none, any, all or a number, within the ledger's {witnesses} witnesses"
        ))
        .hint("`scoreproof witness add` adds one")
    })?;
    Ok(settings.policy_lines(quorum))
}

/// A policy without the ledger's witnesses would be weaker than its owner thinks.
#[cfg(not(feature = "runner"))]
fn witness_lines(quorum: Option<String>, context: &Context) -> Result<String> {
    let has_witnesses = context.ledger.join(scoreproof_ledger::layout::WITNESSES).exists();
    if quorum.map_or(has_witnesses, |quorum| !quorum.eq_ignore_ascii_case("none")) {
        return Err(Failure::new("this build cannot list a ledger's witnesses")
            .hint("use a build with the runner, or give --quorum none"));
    }
    Ok("quorum none\n".into())
}

fn rotate(context: &Context) -> Result<()> {
    let ledger = context.existing_ledger()?;
    let rotation = ledger.rotate_key()?;
    let reader = ledger.reader()?;
    let (key, retired_file) =
        (tlog::log_key(reader.catalog()), ledger.home().key_path(&rotation.signer.to_string()));
    let streams = reader.catalog().streams().iter();
    let open: Vec<_> = streams.filter(|stream| stream.seal.is_none() && stream.key != key.key).collect();
    let report = json!({
        "entry": rotation.id,
        "key": key,
        "retired": rotation.signer,
        "retired_file": retired_file,
        "open_streams": open.iter().map(|stream| stream.id).collect::<Vec<_>>(),
    });
    context.report(&report, |_| {
        let mut text = format!(
            "The ledger's key is now {key}\n\
             Policies that pin the old key still verify this ledger, and whoever holds that key can still fool them.\n\
             Give readers and witnesses the output of `scoreproof key policy`, in place of the old one.\n\
             The old key also signs checkpoints for as long as it is in {}. Other ledgers may still need it.\n",
            retired_file.display()
        );
        for stream in &open {
            let _ = writeln!(text, "The {} {} keeps its key until it is sealed.", stream.purpose.noun(), stream.id.short());
        }
        text
    })
}
