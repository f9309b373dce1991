//! `fetch`.

use std::path::PathBuf;
use std::sync::Arc;

use scoreproof_runner::remote::{self, Fetched, Remote};
use scoreproof_verify::{Earlier, Progress, Verdict};
use serde::Serialize;

use crate::commands::archive::verdict;
use crate::commands::archive::verify::{self, Trust};
use crate::context::Context;
use crate::failure::Result;
use crate::words::{count, size};

/// Copy a published ledger into a folder, and verify it
///
/// Run again, it takes only what is new, and refuses a ledger that has been rolled back.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof fetch https://lab.example/evidence copy --trust trust.policy
  scoreproof fetch s3://lab-evidence/arac one-run 3fa9c1 --trust trust.policy")]
pub struct Arguments {
    /// https://HOST/PATH, s3://BUCKET/PREFIX, file:///PATH or a folder
    url: String,
    /// A new folder or an earlier copy. Commands that read take it as --ledger
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Take only these runs, each with all its evaluations and reviews
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    trust: Trust,
    /// An earlier checkpoint or bundle, to prove that the ledger has only grown since
    #[arg(long, value_name = "FILE")]
    since: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    fetched: Fetched,
    folder: PathBuf,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let mut options = self.trust.options()?;
        options.since =
            self.since.iter().map(|path| Earlier::open(path)).collect::<scoreproof_ledger::Result<_>>()?;
        let (remote, progress) = (Remote::for_reading(&self.url)?, Arc::new(Progress::default()));
        let fetch =
            || remote::fetch(remote, &self.folder, &self.runs, options.policy.as_ref(), progress.clone());
        let fetched = crate::progress::bar("fetching", &progress, fetch)?;
        let (verdict, _) = verify::check(std::slice::from_ref(&self.folder), &options)?;
        let exit = verdict::exit(verdict.status);
        context.report(&Report { fetched, folder: self.folder, verdict }, render)?;
        Ok(exit)
    }
}

fn render(Report { fetched, folder, verdict }: &Report) -> String {
    let grown = fetched.earlier_checkpoint.filter(|earlier| *earlier < fetched.checkpoint);
    format!(
        "Fetched {} ({}) into {}, as of checkpoint {}{}\n\n{}",
        count(fetched.new_streams, "new stream"),
        size(fetched.received_bytes),
        folder.display(),
        fetched.checkpoint,
        grown.map(|earlier| format!(", up from {earlier}")).unwrap_or_default(),
        verdict::render(verdict)
    )
}
