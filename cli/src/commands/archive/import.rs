//! `import`.

use std::path::PathBuf;

use scoreproof_ledger::bundle::{self, Imported};
use scoreproof_verify::{Problem, Refusal, Status};
use serde::Serialize;

use super::verdict;
use super::verify::{self, Trust};
use crate::commands::audit;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::progress;
use crate::words::{count, section};

/// Take in a bundle, to judge or review its runs, or archive another tool's result files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof import evidence.zip --trust trust.policy
  scoreproof import logs/")]
pub struct Arguments {
    /// A bundle, an unpacked bundle or a ledger folder; or another tool's result file,
    /// or a folder of those
    path: PathBuf,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    results: audit::import::Options,
}

#[derive(Serialize)]
struct Report {
    /// Of the bundle, when it was taken in.
    status: Status,
    problems: Vec<Problem>,
    ledgers: Vec<Imported>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        if let Some(exit) = self.results.import(context, &self.path)? {
            return Ok(exit);
        }
        if self.path.is_file() && !starts_like_a_zip(&self.path) {
            return Err(Failure::new(format!("{} is neither a bundle nor a result file of a known tool", self.path.display()))
                .hint("`scoreproof record` takes any JSON lines, and `scoreproof wrap` scores your own evaluation; docs/auditing.md lists the known tools"));
        }
        let options = self.trust.options()?;
        let (verdict, evidence) = verify::check(std::slice::from_ref(&self.path), &options)?;
        let refusal = verdict.refusal(options.policy.as_ref()).map(|refusal| match refusal {
            Refusal::Failed => "ask its publisher for a copy that `scoreproof verify` accepts",
            Refusal::Untrusted => "confirm its key and add it to your policy",
            Refusal::Unread => "a later release of scoreproof may read it",
        });
        if let Some(hint) = refusal {
            let problems = section("", verdict.problems.iter().map(Problem::line));
            let message = format!("{} was not imported:{}", self.path.display(), problems[1..].trim_end());
            return Err(Failure::new(message).hint(hint).exit(verdict::exit(verdict.status)));
        }
        let ledgers = progress::spinner("importing", || {
            Ok::<_, Failure>(bundle::import(&context.ledger()?, &evidence)?)
        })?;
        context.report(&Report { status: verdict.status, problems: verdict.problems, ledgers }, render)?;
        Ok(Exit::Done)
    }
}

fn render(report: &Report) -> String {
    let lines = report.ledgers.iter().map(|imported| {
        let (origin, length) = (crate::terminal::one_line(&imported.ledger.origin), imported.ledger.length);
        match imported.earlier_length {
            Some(earlier) if earlier == length && imported.streams.is_empty() => {
                format!("Nothing new from {origin}, as of checkpoint {length}\n")
            }
            earlier => {
                let grown =
                    earlier.filter(|earlier| *earlier < length).map(|earlier| format!(", up from {earlier}"));
                let streams = count(imported.streams.len(), "stream");
                format!(
                    "Imported {streams} from {origin}, as of checkpoint {length}{}\n",
                    grown.unwrap_or_default()
                )
            }
        }
    });
    let text: String = lines.collect();
    let text = if text.is_empty() { "Nothing new: the bundle comes from this ledger\n".into() } else { text };
    text + &section("Its signatures hold, but note", report.problems.iter().map(Problem::line))
}

/// An empty file is taken for a download that failed.
fn starts_like_a_zip(path: &std::path::Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start)).is_err()
        || start == *b"PK"
}
