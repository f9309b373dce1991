//! `export`.

use std::io::ErrorKind;
use std::path::PathBuf;

use scoreproof_ledger::bundle::Source;
use scoreproof_ledger::{Error, Home, Ledger};
use scoreproof_report::bundle::{self, Bundle, Contents};
use serde::Serialize;

use super::outgoing::{self, SelectionOptions};
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::words::{quoted, size};
use crate::{progress, terminal};

/// Pack runs with their evidence into one signed zip that anyone can check
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof export --out evidence.zip
  scoreproof export --out one-run.zip 3fa9c1 --disclose
  scoreproof export --out evidence.zip --withhold 7be41c09 --reason 'patient data'")]
pub struct Arguments {
    /// The bundle to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    selection: SelectionOptions,
}

#[derive(Serialize)]
struct Report {
    out: PathBuf,
    #[serde(flatten)]
    bundle: Bundle,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let (home, out) = (Home::from_environment()?, self.out);
        // Opening it for writing brings a checkpoint up to date that a crash left behind.
        let evidence = match Ledger::open(&context.ledger, &home) {
            Err(Error::Io { cause, .. })
                if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) =>
            {
                context.evidence()?
            }
            ledger => ledger?.evidence()?,
        };
        let (own, choice) = (&evidence.ledgers()[0], self.selection.choice(&evidence)?);
        if own.checkpoint().is_none_or(|signed| signed.checkpoint.size < own.catalog().head().length) {
            return Err(Failure::new("the ledger's checkpoint is behind its catalog, and cannot be written")
                .hint("try again if a writer is at work, or else export from a copy that you can write"));
        }
        let is_empty = out.metadata().is_ok_and(|file| file.len() == 0);
        if out.exists() && !(out.is_file() && (is_empty || Source::open(&out).is_ok())) {
            return Err(Failure::new(format!("{} exists, and is not a bundle", out.display()))
                .hint("give --out another file's name"));
        }
        #[cfg(feature = "runner")]
        crate::commands::witness::warn_of_any_behind(own, context)?;
        let bundle = progress::spinner("exporting", || bundle::export(&evidence, &home, &choice, &out))?;
        let bundle = bundle.map_err(|stops| outgoing::stopped(&stops))?;
        for (run, error) in &bundle.unscored {
            let subject = run.map_or("the planned workflows".into(), |run| format!("run {}", run.short()));
            terminal::note(&format!("warning: no score is stated for {subject}: {error}"));
        }
        context.report(&Report { out, bundle }, render)?;
        Ok(Exit::Done)
    }
}

fn render(report: &Report) -> String {
    let (out, contents) = (report.out.display(), outgoing::render(&report.bundle.contents));
    let Contents { key, other_keys, .. } = &report.bundle.contents;
    let keys = String::from_iter(
        [key].into_iter().chain(other_keys).map(|key| format!(" --key {}", quoted(key.as_ref()))),
    );
    let others = if other_keys.is_empty() { "" } else { ", then those of what you imported" };
    format!(
        "Wrote {out} ({}): {contents}\nPublish this command somewhere that readers know to be yours. It names your key{others}:\n  \
         scoreproof verify {}{keys}\n",
        size(report.bundle.exported.bytes),
        quoted(&report.out),
    )
}
