//! `export`.

use std::path::PathBuf;

use scoreproof_ledger::bundle::Source;
use scoreproof_report::bundle::{self, Bundle};
use serde::Serialize;

use super::outgoing::{self, SelectionOptions};
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::words::size;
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
        let (ledger, out) = (context.existing_ledger()?, self.out);
        let choice = self.selection.choice(&ledger.evidence()?)?;
        let is_empty = out.metadata().is_ok_and(|file| file.len() == 0);
        if out.exists() && !(out.is_file() && (is_empty || Source::open(&out).is_ok())) {
            return Err(Failure::new(format!("{} exists, and is not a bundle", out.display()))
                .hint("give --out another file's name"));
        }
        #[cfg(feature = "runner")]
        crate::commands::witness::warn_of_any_behind(&ledger, context)?;
        let bundle = progress::spinner("exporting", || bundle::export(&ledger, &choice, &out))?;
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
    format!(
        "Wrote {out} ({}): {contents}\nPublish your policy (`scoreproof key policy`) apart from the bundle. \
         Readers then run\n  scoreproof verify {out} --trust POLICY\n",
        size(report.bundle.exported.bytes)
    )
}
