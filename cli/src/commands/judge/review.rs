//! `scoreproof review`.

use scoreproof_ledger::Decimal;
use scoreproof_ledger::event::{Finding, Gate, GateStatus, Location, SpotChecked};
use scoreproof_rules::score::find_run;
use scoreproof_runner::judge::review::{self, Recorded, Statement};
use serde::de::{DeserializeOwned, IntoDeserializer as _, value};

use crate::context::Context;
use crate::failure::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Report an integrity finding on a run
    #[command(after_help = "Example:
  scoreproof review finding 3f2a --gate result-inconsistency --status triggered \\
    --summary 'The figure is not from the file it cites' \\
    --evidence submission/paper.md:40-44 --item S7.lineage")]
    Finding {
        run: String,
        /// forbidden-source, reference-leak, test-protocol, fabricated-execution, session-mismatch,
        /// unsupported-claim, result-inconsistency or paper-claim-expansion
        #[arg(long, value_parser = by_name::<Gate>)]
        gate: Gate,
        /// triggered, review-flag or indeterminate. Only a triggered finding changes a score
        #[arg(long, value_parser = by_name::<GateStatus>, default_value = "review-flag")]
        status: GateStatus,
        #[arg(long)]
        summary: String,
        /// A place in the frozen record: PATH, PATH:LINE or PATH:FIRST-LAST
        #[arg(long, value_name = "PLACE")]
        evidence: Vec<Location>,
        /// An item that depends on the contaminated evidence
        #[arg(long = "item", value_name = "ID")]
        items: Vec<String>,
        /// A required claim whose evidence is contaminated
        #[arg(long = "claim", value_name = "ID")]
        claims: Vec<String>,
        /// The contamination has no bound. With one of the first four gates, the workflow scores zero
        #[arg(long)]
        unbounded: bool,
    },
    /// Take back a finding of your own
    #[command(
        after_help = "Example:\n  scoreproof review withdraw 3f2a 9c41 --reason 'I misread the caption'"
    )]
    Withdraw {
        run: String,
        finding: String,
        #[arg(long)]
        reason: String,
    },
    /// Dispute a finding. It stands, and an adjudicated score is shown beside the official one
    #[command(
        after_help = "Example:\n  scoreproof review override 3f2a 9c41 --status review-flag --reason 'A rounding difference'"
    )]
    Override {
        run: String,
        finding: String,
        #[arg(long, value_parser = by_name::<GateStatus>)]
        status: GateStatus,
        #[arg(long)]
        reason: String,
    },
    /// Give your own rating of one item. It changes no score
    #[command(
        after_help = "Example:\n  scoreproof review spot-check 3f2a S3.encoder 3 --note 'One gap: no tests'"
    )]
    SpotCheck {
        run: String,
        item: String,
        rating: Decimal,
        #[arg(long, default_value = "")]
        note: String,
    },
    SignOff(super::sign_off::Arguments),
}

fn by_name<T: DeserializeOwned>(name: &str) -> std::result::Result<T, value::Error> {
    T::deserialize(name.to_ascii_lowercase().replace(['_', ' '], "-").into_deserializer())
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        let (run, statement) = match self {
            Self::SignOff(arguments) => return arguments.run(context),
            Self::Finding { run, gate, status, summary, evidence, items, claims, unbounded } => (
                run,
                Statement::Finding(Finding { gate, status, summary, evidence, items, claims, unbounded }),
            ),
            Self::Withdraw { run, finding, reason } => (run, Statement::Withdraw { finding, reason }),
            Self::Override { run, finding, status, reason } => {
                (run, Statement::Override { finding, status, reason })
            }
            Self::SpotCheck { run, item, rating, note } => {
                (run, Statement::SpotCheck(SpotChecked { item, rating, note }))
            }
        };
        let (ledger, evidence) = (context.existing_ledger()?, context.evidence()?);
        let run = scoreproof_rules::score::run_of(
            &evidence,
            find_run(&evidence, &run, |purpose| purpose.run().is_some())?,
        )?;
        report(context, &review::record(&ledger, &evidence, run, statement)?)
    }
}

fn report(context: &Context, recorded: &Recorded) -> Result {
    context.report(recorded, |recorded| {
        format!("recorded {} in review {}", recorded.entry.short(), recorded.review.short())
    })?;
    Ok(Exit::Done)
}
