//! `scoreproof report`.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use scoreproof_ledger::bundle::{Choice, Selection, Source};
use scoreproof_ledger::{Evidence, Home};
use scoreproof_replay::leaderboard::Against;
use scoreproof_replay::words::count;
use scoreproof_report::Checked;
use scoreproof_verify::{Options, Status};
use serde::Serialize;

use super::against;
use crate::commands::archive::{outgoing, verdict, verify};
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::{progress, words};

/// Write one HTML page that shows the scores, timelines and evidence
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof report --out report.html
  scoreproof report --out report.html --ledger evidence.zip --trust trust.policy
  scoreproof report --out one-run.html 3fa9c1 --disclose")]
pub struct Arguments {
    /// The page to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Also read this bundle or ledger folder, such as a reviewer's
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    trust: verify::Trust,
    #[command(flatten)]
    selection: outgoing::SelectionOptions,
    #[command(flatten)]
    against: against::Options,
}

#[derive(Serialize)]
pub struct Written {
    out: PathBuf,
    bytes: usize,
    /// Of the verification that the page reports.
    status: Status,
    runs: usize,
    /// Runs that are in the tables, but have no page of their own.
    without_page: usize,
    withheld: usize,
    #[serde(skip)]
    headline: String,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let paths = [vec![context.ledger.clone()], self.with].concat();
        let written = write(
            &paths,
            &self.trust.options()?,
            &|evidence| self.selection.choice(evidence),
            self.against.read()?,
            &self.out,
        )?;
        context.report(&written, render)?;
        Ok(if written.status == Status::Failed { Exit::Contradicted } else { Exit::Done })
    }
}

/// Verifies `paths`, and writes the page of what `choose` picks from them.
pub fn write(
    paths: &[PathBuf],
    options: &Options,
    choose: &dyn Fn(&Evidence) -> Result<Choice>,
    against: Against,
    out: &Path,
) -> Result<Written> {
    if !is_replaceable(out) {
        return Err(Failure::new(format!("{} exists, and is not a report", out.display()))
            .hint("give --out another file's name"));
    }
    let (verdict, evidence) = verify::check(paths, options)?;
    if evidence.ledgers().is_empty() {
        let hint = "`scoreproof verify` lists the damage";
        return Err(Failure::new(verdict::headline(&verdict).trim_end()).hint(hint).exit(Exit::Contradicted));
    }
    // What a bundle holds has gone out already, by its maker's choice.
    let all_bundles = paths.iter().all(|path| Source::open(path).is_ok_and(|source| source.bag.is_some()));
    let choice = choose(&evidence)?;
    let selection =
        Selection::new(&evidence, &Choice { disclose: choice.disclose || all_bundles, ..choice })?;
    if !all_bundles {
        let stops = selection.stops(&Home::from_environment()?, |_| true)?;
        if !stops.is_empty() {
            return Err(outgoing::stopped(&stops));
        }
    }
    let checked = Checked::of_verdict(selection.evidence(), &verdict, paths);
    let report = progress::spinner("drawing", || scoreproof_report::render(&selection, &checked, against))?;
    against::check(&report.leaderboard)?;
    scoreproof_ledger::disk::save(out, &report.html)?;
    Ok(Written {
        out: out.into(),
        bytes: report.html.len(),
        status: verdict.status,
        runs: report.runs,
        without_page: report.without_page,
        withheld: selection.withheld().len(),
        headline: verdict::headline(&verdict),
    })
}

fn is_replaceable(out: &Path) -> bool {
    let mut head = Vec::new();
    let read = |head| std::fs::File::open(out).and_then(|file| file.take(1024).read_to_end(head));
    !out.exists()
        || out.is_file()
            && read(&mut head).is_ok()
            && (head.is_empty()
                || String::from_utf8_lossy(&head).contains(r#"name="generator" content="scoreproof""#))
}

fn render(written: &Written) -> String {
    let size = words::size(written.bytes as u64);
    let mut text = format!("Wrote {} ({size}): {}\n", written.out.display(), count(written.runs, "run"));
    text += &format!("It says that the evidence is {}", written.headline);
    if written.status == Status::Untrusted {
        text +=
            "Name the keys that you trust with --trust POLICY (`scoreproof key policy` prints your own)\n";
    }
    if written.withheld > 0 {
        text += &format!("It withholds {}, as `export` would\n", count(written.withheld, "blob"));
    }
    if written.without_page > 0 {
        let runs = count(written.without_page, "run");
        text += &format!(
            "In the tables only: {runs}. Name runs to get their pages: scoreproof report RUN… --out FILE\n"
        );
    }
    text
}
