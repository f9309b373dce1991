//! `checkout`

use std::io::ErrorKind;
use std::path::PathBuf;

use scoreproof_ledger::checkout::{CheckedOut, checkout};
use scoreproof_ledger::event::RunEvent;
use scoreproof_ledger::{Error, Event, Home, StreamId, TreeId};
use scoreproof_rules::score::find_run;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::words::section;

/// Write a run's frozen files into a new folder, each checked against its id
#[derive(clap::Args)]
#[command(after_help = "Example:\n  scoreproof checkout 3f2a submission-3f2a")]
pub struct Arguments {
    /// The run: its id or the start of it, its system's name for the newest, or `latest`
    run: String,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write the workspace that the agent was given, not what it left
    #[arg(long)]
    inputs: bool,
}

#[derive(Serialize)]
struct Report {
    run: StreamId,
    tree: TreeId,
    folder: PathBuf,
    #[serde(flatten)]
    written: CheckedOut,
    /// The run's own folder, if it is still on this machine.
    kept: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { run, folder, inputs } = self;
        let evidence = context.evidence()?;
        let (ledger, stream) =
            evidence.stream(find_run(&evidence, &run, |purpose| purpose.run().is_some())?)?;
        let (run, mut tree) = (stream.id, None);
        if stream.purpose.run().is_none() {
            return Err(scoreproof_ledger::Error::wrong_kind(stream, "agent's run").into());
        }
        ledger.visit(stream, |entry, _| match entry.event {
            Event::Run(RunEvent::SubmissionFrozen(frozen)) if !inputs => tree = tree.or(Some(frozen.tree)),
            Event::Run(RunEvent::WorkspaceBuilt(built)) if inputs => tree = tree.or(Some(built.tree)),
            _ => {}
        })?;
        let tree = tree.ok_or_else(|| {
            Failure::new(format!("run {} has no frozen files", run.short()))
                .hint(format!("it is still running, or was cut off: see `scoreproof log {}`", run.short()))
                .exit(Exit::NotEstablished)
        })?;
        let written = checkout(&evidence, &evidence.tree(tree)?, &folder).map_err(|error| match &error {
            Error::Io { cause, .. } if cause.kind() == ErrorKind::DirectoryNotEmpty => {
                Failure::new(error).hint("nothing is written over: give a new or empty folder")
            }
            _ => error.into(),
        })?;
        let kept = Home::from_environment().ok().and_then(|home| home.run_folder(run).canonicalize().ok());
        let report = Report { run, tree, folder, written, kept };
        context.report(&report, describe)?;
        Ok(match (report.written.damaged.is_empty(), report.written.missing.is_empty()) {
            (false, _) => Exit::Contradicted,
            (true, false) => Exit::NotEstablished,
            (true, true) => Exit::Done,
        })
    }
}

fn describe(Report { run, folder, written, kept, .. }: &Report) -> String {
    let CheckedOut { files, bytes, links, never_stored, missing, damaged } = written;
    format!(
        "Wrote run {} to {} (files: {files}, bytes: {bytes}, links: {links})\n",
        run.short(),
        folder.display()
    ) + &section("Listed, but never stored:", never_stored.clone())
        + &section("Not here; ask the ledger's owner for them:", missing.clone())
        + &section("Damaged, and not written; restore them from another copy:", damaged.clone())
        + &section("What was not stored is kept in:", kept.iter().map(|kept| kept.display().to_string()))
}
