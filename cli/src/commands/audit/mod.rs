//! Audits of scores that were published without a ledger.

pub mod against;
pub mod import;
pub mod imported;
pub mod render;
pub mod samples;

use std::path::{Path, PathBuf};

use scoreproof_audit::{self as audit, Audit, Error, Fault, NamedProfile, Options};
use scoreproof_fixtures::audits;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::progress;

/// Recompute published numbers that came without a ledger
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof audit arac
  scoreproof audit table2.tex --profile researchflow
  scoreproof audit README.md
  scoreproof audit logs/
  scoreproof audit gpt-4_single.jsonl --expect 6.53
  scoreproof audit results/ --against leaderboard.csv")]
pub struct Arguments {
    /// A table (CSV, TSV, xlsx, Markdown, LaTeX), an audit file (TOML), a result file or a folder of
    /// them (Inspect, lm-eval, Harbor, SWE-bench and others), or a paper: `researchflow` or `arac`
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A published figure, to hold against the main score of one result file, to its printed digits
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    expect: Option<String>,
    /// A leaderboard, to hold against the result files row by row
    #[arg(long, value_name = "TABLE")]
    against: Vec<PathBuf>,
    /// The scoring profile for tables: a built-in name or a file. By default, the one that fits the columns
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Each row of a table is a mean of several runs
    #[arg(long)]
    means: bool,
    /// List the checks that match too, however many there are
    #[arg(long)]
    all: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let mut options =
            Options { means: self.means, known: NamedProfile::built_in(), ..Options::default() };
        options.profile = self.profile.map(|name| options.profile_named(&name, Path::new(""))).transpose()?;
        let audit = |path: &PathBuf| match path.to_str().and_then(audits::find).filter(|_| !path.is_file()) {
            Some(text) => audit::audit_relations(path, text, &published_table, &options),
            None => audit::audit(path, &options),
        };
        let audits = || self.paths.iter().map(audit).collect::<audit::Result<Vec<_>>>();
        let unreadable = |error: Error| match error.fault {
            Fault::Io(_) => Failure::new(error).hint(
                "check the path and its permissions; the built-in audits are `researchflow` and `arac`",
            ),
            _ => error.into(),
        };
        let mut found = Audit::joined(progress::spinner("auditing", audits).map_err(unreadable)?);
        self.expect.iter().try_for_each(|number| found.expect(number))?;
        self.against.iter().try_for_each(|table| found.hold_against(table))?;
        context.report(&render::Report::of(&found), |_| render::text(&found, self.all))?;
        Ok(render::exit(found.verdict()))
    }
}

fn published_table(path: &Path) -> audit::Result<Vec<u8>> {
    Ok(audits::table(path).expect("built-in audits name only built-in tables").into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let hint = match error.fault {
            Fault::Io(_) => "check the path and its permissions",
            Fault::OtherZip => {
                "`scoreproof verify FILE` checks a bundle; unpack any other zip, and name its folder"
            }
            Fault::TooLarge(_) => "split the file",
            Fault::NotText => "save it as CSV UTF-8 or as xlsx",
            Fault::CutOff(_) | Fault::Damaged(_) => "get the file again from whoever published it",
            Fault::NoTable => "give it a header row, then one row for each system: its name and its figures",
            Fault::NotResults | Fault::SamplesAlone | Fault::NoResultsInFolder => {
                "give the files of Inspect, lm-eval, PaperBench, Harbor, Terminal-Bench, AlpacaEval, SWE-bench, MT-Bench, \
                 Arena-Hard, tau-bench, HealthBench or HELM; name tables one by one"
            }
            Fault::NoRuns => "`scoreproof audit TABLE` checks a table on its own",
            Fault::NoColumns(_) => {
                "name a profile with --profile (guessing one takes three of its columns), rename the columns, \
                 or relate them in an audit file: see docs/auditing.md"
            }
            Fault::NoEntries(_) => {
                "give each row a system's name, and each column the name of a task, a metric or a part of the score, \
                 as `scoreproof leaderboard --format csv` does"
            }
            Fault::Expected(_) => {
                "give one result file and a number such as 56.0 or 0.56, or a whole leaderboard with --against"
            }
            Fault::Unclear(_) => "correct it in the table; write `-` where there is no value",
            Fault::AuditFile(_) => "docs/auditing.md describes audit files",
            Fault::Profile(_) => {
                "give a built-in profile's name, or a profile file as docs/auditing.md describes it"
            }
        };
        Self::new(error).hint(hint)
    }
}
