//! The protocol level: each run and evaluation kept the rules, even against the holder of the key.
//!
//! It rebuilds what the runner built, with the same code from `rules`, and compares.

mod amendment;
mod evaluation;
mod gateway;
mod notes;
mod run;

use std::collections::BTreeSet;

use rayon::prelude::*;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::task::Task;
use scoreproof_ledger::{Error, Evidence, Result, StreamId};
use scoreproof_rules::Run;
use scoreproof_rules::score::citing;
use serde::Serialize;

use crate::{Level, Problem};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub problems: Vec<Problem>,
    /// Checks that withheld evaluator-only text put out of reach. They do not lower the status.
    pub limited: Vec<Note>,
    /// What broke no rule, but an operator could abuse.
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Note {
    pub stream: StreamId,
    pub code: &'static str,
    pub message: String,
}

/// Checks every run whose entries are here, with its evaluations and reviews in any ledger that is here.
pub fn check(evidence: &Evidence) -> Report {
    let mut seen = BTreeSet::new();
    let included =
        evidence.streams().filter(|(ledger, info)| ledger.includes(info.id) && seen.insert(info.id));
    let (runs, rest): (Vec<_>, Vec<_>) = included.partition(|(_, info)| info.purpose.run().is_some());
    let plans = run::Plans::default();
    let reports: Vec<Report> =
        runs.par_iter().map(|(_, info)| check_run(evidence, info.id, &plans)).collect();
    let mut report = Report { notes: notes::other_runs(evidence), ..Report::default() };
    for one in reports {
        report.problems.extend(one.problems);
        report.limited.extend(one.limited);
        report.notes.extend(one.notes);
    }
    evidence.ledgers().iter().for_each(|ledger| amendment::check(evidence, ledger, &mut report));
    for (own, info) in rest {
        let mut findings = Findings { stream: info.id, report: &mut report };
        if let Purpose::Unknown { kind, .. } = &info.purpose {
            findings.incomplete(
                "unknown-purpose",
                format!("its purpose, a kind of {kind:.100?}, is unknown to this release"),
            );
            continue;
        }
        let Some(cited) = info.purpose.cites() else { continue };
        match evidence.stream(cited.stream).ok().filter(|(ledger, _)| ledger.includes(cited.stream)) {
            None if own.catalog().superseded_by(info).is_some() => {}
            Some((_, StreamInfo { purpose: Purpose::Unknown { .. }, .. })) => {}
            None => findings.incomplete(
                "run-absent",
                format!("it is about run {}, which is not here", cited.stream.short()),
            ),
            Some((_, run))
                if run.purpose.run().is_none()
                    || run.seal.as_ref().map(|seal| seal.id) != Some(cited.seal) =>
            {
                findings.fail(
                    "wrong-citation",
                    format!("it cites a run and seal that stream {} is not", cited.stream.short()),
                );
            }
            Some(_) => {}
        }
    }
    report
}

fn check_run(evidence: &Evidence, id: StreamId, plans: &run::Plans) -> Report {
    let mut report = Report::default();
    let run = match Run::load(evidence, id) {
        Ok(run) => run,
        Err(error) => {
            Findings { stream: id, report: &mut report }.unreadable(&error);
            return report;
        }
    };
    let mut within = |stream, check: &dyn Fn(&mut Findings) -> Result<()>| {
        let mut findings = Findings { stream, report: &mut report };
        check(&mut findings).unwrap_or_else(|error| findings.unreadable(&error));
    };
    within(id, &|findings| run::check(evidence, &run, plans, findings));
    within(id, &|findings| gateway::check(evidence, &run, findings));
    for (_, info) in
        citing(evidence, id).into_iter().flatten().filter(|(ledger, info)| ledger.includes(info.id))
    {
        match &info.purpose {
            Purpose::Evaluation(purpose) => {
                within(info.id, &|findings| evaluation::check(evidence, &run, info, purpose, findings))
            }
            Purpose::Review { .. } => {
                within(info.id, &|findings| run::check_review(evidence, &run, info.id, findings))
            }
            _ => {}
        }
    }
    report
}

/// Collects what is found about one stream.
struct Findings<'a> {
    stream: StreamId,
    report: &'a mut Report,
}

impl Findings<'_> {
    fn add(&mut self, problem: Problem) {
        let problem = problem.in_stream(self.stream);
        if !self.report.problems.contains(&problem) {
            self.report.problems.push(problem);
        }
    }

    fn fail(&mut self, code: &'static str, message: impl Into<String>) {
        self.add(Problem::failed(Level::Protocol, code, message));
    }

    fn incomplete(&mut self, code: &'static str, message: impl Into<String>) {
        self.add(Problem::incomplete(Level::Protocol, code, message));
    }

    fn unreadable(&mut self, error: &Error) {
        self.add(Problem::unreadable(Level::Protocol, error));
    }

    fn note(&mut self, code: &'static str, message: impl Into<String>) {
        let note = Note { stream: self.stream, code, message: message.into() };
        if self.report.notes.last() != Some(&note) {
            self.report.notes.push(note);
        }
    }

    /// Where `result` lacks only the task's evaluator-only text, records that `check` was limited.
    fn unless_withheld<T>(&mut self, task: &Task, check: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Error::MissingBlob(blob)) if task.evaluator_only().contains(&blob) => {
                self.limited(check);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn limited(&mut self, check: &str) {
        let note = Note { stream: self.stream, code: "withheld", message: format!("not checked: {check}") };
        if !self.report.limited.contains(&note) {
            self.report.limited.push(note);
        }
    }
}
