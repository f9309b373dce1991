//! `export`.

use std::path::{Path, PathBuf};

use scoreproof_ledger::bundle::{self, Choice, Exported, Extras, Selection, Stop};
use scoreproof_ledger::{Evidence, Ledger};
use scoreproof_rules::score::stated_scores;
use serde::Serialize;

use super::contents::Contents;
use crate::commands::view::report;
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
    wishes: Wishes,
}

/// What goes out, for every command that sends evidence somewhere.
#[derive(clap::Args)]
pub struct Wishes {
    /// The runs to include, each with all its evaluations and reviews [default: all but drafts]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Include evaluator-only text (rubrics, references, labels) even if its task is not public
    #[arg(long)]
    disclose: bool,
    /// Keep this blob back. Readers then get `incomplete`, and see your reason
    #[arg(long, value_name = "BLOB", requires = "reason")]
    withhold: Vec<String>,
    /// Why, in words that are signed: one for all the withheld blobs, or one for each
    #[arg(long, value_name = "TEXT", requires = "withhold")]
    reason: Vec<String>,
    /// Let something through that stopped the export, by the id that was printed
    #[arg(long, value_name = "ID")]
    allow: Vec<String>,
}

impl Wishes {
    pub fn choice(&self, evidence: &Evidence) -> Result<Choice> {
        let counts_match = self.reason.len() == self.withhold.len() || self.reason.len() == 1;
        if !counts_match || self.reason.iter().any(|reason| reason.trim().is_empty()) {
            return Err(Failure::new("a withheld blob needs a reason")
                .hint("give --reason once, or once for each --withhold"));
        }
        Ok(Choice {
            streams: self
                .runs
                .iter()
                .map(|run| evidence.find_stream(run))
                .collect::<scoreproof_ledger::Result<_>>()?,
            disclose: self.disclose,
            withhold: self.withhold.iter().cloned().zip(self.reason.iter().cloned().cycle()).collect(),
            allow: self.allow.clone(),
            ..Choice::default()
        })
    }
}

#[derive(Serialize)]
pub struct Report {
    pub out: PathBuf,
    #[serde(flatten)]
    pub exported: Exported,
    #[serde(flatten)]
    pub contents: Contents,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let ledger = context.existing_ledger()?;
        let choice = self.wishes.choice(&ledger.evidence()?)?;
        #[cfg(feature = "runner")]
        crate::commands::witness::warn_of_any_behind(&ledger, context)?;
        let report = progress::spinner("exporting", || export(&ledger, &choice, &self.out))?;
        context.report(&report, render)?;
        Ok(Exit::Done)
    }
}

/// Writes the bundle of `choice` to `out`.
pub fn export(ledger: &Ledger, choice: &Choice, out: &Path) -> Result<Report> {
    if out.exists()
        && !(out.is_file()
            && (out.metadata().is_ok_and(|file| file.len() == 0) || bundle::Source::open(out).is_ok()))
    {
        return Err(Failure::new(format!("{} exists, and is not a bundle", out.display()))
            .hint("give --out another file's name"));
    }
    let selection = Selection::new(&Evidence::with_imports(ledger.reader()?)?, choice)?;
    let whole = selection.with_withheld();
    let (scores, unscored) = stated_scores(&whole, &whole.ledgers()[0]);
    for (run, error) in unscored {
        let subject = run.map_or("the planned workflows".into(), |run| format!("run {}", run.short()));
        terminal::note(&format!("warning: no score is stated for {subject}: {error}"));
    }
    let scores = serde_json::value::to_raw_value(&scores).map_err(Failure::new)?;
    let contents = Contents::of(&selection);
    let extras = Extras { scores, report: report::for_bundle(&selection, &contents.problems)? };
    let exported =
        bundle::export(&selection, &extras, ledger.home(), out)?.map_err(|stops| stopped(&stops))?;
    Ok(Report { out: out.into(), exported, contents })
}

/// Nothing has gone out.
pub fn stopped(stops: &[Stop]) -> Failure {
    const SHOWN: usize = 50;
    let lines = stops.iter().take(SHOWN).map(|stop| {
        let withhold = stop.blob.map(|blob| format!("--withhold {} --reason TEXT, or ", blob.short()));
        format!(
            "\n  {}: {}\n    {}--allow {}",
            stop.what,
            terminal::one_line(&stop.place),
            withhold.unwrap_or_default(),
            stop.allow
        )
    });
    let more = (stops.len() > SHOWN).then(|| format!("\n  and {} more", stops.len() - SHOWN));
    let places: String = lines.chain(more).collect();
    Failure::new(format!("nothing went out, as this looks like something that should not:{places}"))
        .hint("revoke a real credential, then withhold its blob or leave its run out; allow what is harmless")
        .exit(Exit::Contradicted)
}

pub fn render(report: &Report) -> String {
    let (out, contents) = (report.out.display(), report.contents.render());
    format!(
        "Wrote {out} ({}): {contents}\nPublish your policy (`scoreproof key policy`) apart from the bundle. \
         Readers then run\n  scoreproof verify {out} --trust POLICY\n",
        size(report.exported.bytes)
    )
}
