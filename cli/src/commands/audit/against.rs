//! `verify --against`.

use std::path::PathBuf;

use scoreproof_audit::{self as audit, Audit, Check, NamedProfile, Source, audit_against};
use scoreproof_ledger::Evidence;
use scoreproof_ledger::index::Index;
use scoreproof_ledger::task::Mode;
use scoreproof_replay::leaderboard::{Filter, Leaderboard};
use scoreproof_verify::{Attestation, Status, Verdict};
use serde::Serialize;

use super::render;
use crate::commands::archive::verdict;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::words::count;

#[derive(clap::Args)]
#[group(id = "table")]
pub struct Arguments {
    /// A paper's table (CSV, TSV, xlsx, Markdown, LaTeX), to hold against the evidence cell by cell
    #[arg(long, value_name = "TABLE")]
    against: Vec<PathBuf>,
    /// The table is about this task only, by its name or id [default: the mean over all tasks]
    #[arg(long, value_name = "TASK", requires = "against")]
    task: Vec<String>,
    /// The table is about stagewise workflows, where its rows do not say
    #[arg(long, requires = "against")]
    stagewise: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    /// Its `status` is that of the evidence alone.
    #[serde(flatten)]
    evidence: &'a Verdict,
    against: audit::Verdict,
    sources: &'a [Source],
    checks: Vec<&'a Check>,
}

impl Arguments {
    /// Prints the verdict with the tables' checks. `None` if there is no table, or no sound evidence for one.
    pub fn report(&self, context: &Context, verdict: &Verdict, evidence: &Evidence) -> Result<Option<Exit>> {
        if self.against.is_empty() || verdict.status == Status::Failed || evidence.ledgers().is_empty() {
            return Ok(None);
        }
        let mode = self.stagewise.then_some(Mode::Stagewise);
        let filter = Filter { tasks: self.task.clone(), mode, ..Filter::default() };
        // A verdict never rests on what the index remembers.
        let mut leaderboard = Leaderboard::of(evidence, &Index::default(), &filter, Some(&audit::Readers))?;
        let wrapped = verdict.wrapped.iter().map(|run| (run.score.run, &run.attested));
        for (run, attested) in wrapped.chain(verdict.scores.iter().map(|run| (run.score.run, &run.attested)))
        {
            for Attestation { by, left_out, .. } in
                attested.iter().filter(|attestation| attestation.left_out > 0)
            {
                leaderboard.leave_open(
                    run,
                    &format!("{by} passed {} that no record here has", count(*left_out, "call")),
                );
            }
        }
        let known = NamedProfile::built_in();
        let audits = self.against.iter().map(|path| audit_against(path, evidence, &leaderboard, &known));
        let found = Audit::joined(audits.collect::<audit::Result<Vec<_>>>()?);
        let report = Report {
            evidence: verdict,
            against: found.verdict(),
            sources: &found.sources,
            checks: found.checks().collect(),
        };
        context.report(&report, |_| {
            let (details, table) = (verdict::details(verdict), render::text(&found, false));
            format!("{}{details}\nThe table against this evidence\n{table}", headline(verdict, &found))
        })?;
        Ok(Some(match render::exit(found.verdict()) {
            Exit::Done => verdict::exit(verdict.status),
            worse => worse,
        }))
    }
}

/// The worse of the two outcomes leads.
fn headline(verdict: &Verdict, found: &Audit) -> String {
    let all = found.checks().count();
    let of = |kind| {
        format!(
            "{} of its {}",
            found.checks().filter(|check| check.verdict == kind).count(),
            count(all, "figure")
        )
    };
    let (status, table) = match found.verdict() {
        audit::Verdict::Match => (Status::Verified, "the table matches the evidence".into()),
        wrong @ audit::Verdict::Mismatch => {
            (Status::Failed, format!("the table differs from the evidence in {}", of(wrong)))
        }
        _ => (Status::Incomplete, format!("the table is established in only {}", of(audit::Verdict::Match))),
    };
    let evidence = match verdict.status {
        Status::Verified if status != Status::Verified => "the evidence itself is sound".into(),
        _ => verdict.meaning(),
    };
    format!("{}: {table}; {evidence}\n", status.min(verdict.status).name())
}
