//! The protocol level: each run and evaluation kept the rules, even against the holder of the key.
//!
//! It rebuilds what the runner built, with the same code from `rules`, and compares.

mod amendment;
mod evaluation;
mod gateway;
mod other_runs;
mod run;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Evidence, Reader, Result, StreamId};
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::score::{Reviewers, citing, each_run, official_evaluation};
use scoreproof_rules::{Run, Scorecard};

use crate::integrity::Intact;
use crate::report::{Report, StreamReport};
use crate::{Caveat, Problem};

/// What the protocol level will tell a reader of `evidence`, and of its `wanted` runs. No signature is
/// checked, so it is no verdict.
pub fn preview_protocol(
    evidence: &Evidence,
    wanted: impl Fn(StreamId) -> bool + Sync,
) -> (Vec<Problem>, Vec<Caveat>) {
    let report = Report::default();
    let protocol = Protocol::start(evidence, &report);
    for ledger in evidence.ledgers() {
        each_run(ledger, |run| wanted(run) && protocol.check_run(run).is_ok());
    }
    report.finish(evidence)
}

pub(crate) struct Protocol<'a> {
    evidence: &'a Evidence,
    report: &'a Report,
    plans: run::Plans,
}

/// A run that has been held to the protocol, with its official evaluation. Only this is scored.
pub(crate) struct CheckedRun<'a> {
    evidence: &'a Evidence,
    run: Run,
    evaluation: Option<Evaluation>,
}

impl CheckedRun<'_> {
    pub fn score(self) -> Result<Scorecard> {
        let info = official_evaluation(self.evidence, &self.run)?;
        Scorecard::of_evaluation(self.evidence, &self.run, info, self.evaluation, Reviewers::Official)
    }
}

impl<'a> Protocol<'a> {
    /// Checks all that is about no one run. The rest is [`Self::check_run`].
    pub fn new(intact: &'a Intact, report: &'a Report) -> Self {
        Self::start(intact.evidence(), report)
    }

    fn start(evidence: &'a Evidence, report: &'a Report) -> Self {
        for ledger in evidence.ledgers() {
            other_runs::note(ledger, report);
            amendment::check(evidence, ledger, report);
            for info in ledger.catalog().streams().iter().filter(|info| ledger.includes(info.id)) {
                check_purpose(evidence, ledger, info, report.on(info.id));
            }
        }
        Self { evidence, report, plans: run::Plans::default() }
    }

    /// Checks a run with its evaluations and reviews, in any ledger that is here.
    /// It fails if the run or its official evaluation cannot be read.
    pub fn check_run(&self, id: StreamId) -> Result<CheckedRun<'a>> {
        let (evidence, report) = (self.evidence, self.report.on(id));
        let run = Run::load(evidence, id).inspect_err(|error| report.unreadable(error))?;
        run::check(evidence, &run, &self.plans, report).unwrap_or_else(|error| report.unreadable(&error));
        gateway::check(evidence, &run, report).unwrap_or_else(|error| report.unreadable(&error));
        let (official, mut built) = (official_evaluation(evidence, &run)?.map(|info| info.id), None);
        for (_, info) in citing(evidence, id)?.into_iter().filter(|(ledger, info)| ledger.includes(info.id)) {
            let report = self.report.on(info.id);
            match &info.purpose {
                Purpose::Evaluation(purpose) => {
                    let evaluation = evaluation::check(evidence, &run, info, purpose, report);
                    let evaluation = evaluation.inspect_err(|error| report.unreadable(error));
                    built = built.or((official == Some(info.id)).then_some(evaluation));
                }
                Purpose::Review { .. } => run::check_review(evidence, &run, info.id, report)
                    .unwrap_or_else(|error| report.unreadable(&error)),
                _ => {}
            }
        }
        // One that is left out cannot be loaded either, and the error says so.
        let evaluation = built.or_else(|| Some(Evaluation::load(evidence, official?))).transpose()?.flatten();
        Ok(CheckedRun { evidence, run, evaluation })
    }
}

fn check_purpose(evidence: &Evidence, own: &Reader, info: &StreamInfo, report: StreamReport) {
    if let Purpose::Unknown { kind, .. } = &info.purpose {
        report.incomplete(
            "unknown-purpose",
            format!("its purpose, a kind of {kind:.100?}, is unknown to this release"),
        );
        return;
    }
    let Some(cited) = info.purpose.cites() else { return };
    match evidence.stream(cited.stream).ok().filter(|(ledger, _)| ledger.includes(cited.stream)) {
        None if own.catalog().superseded_by(info).is_some() => {}
        Some((_, StreamInfo { purpose: Purpose::Unknown { .. }, .. })) => {}
        None => report
            .incomplete("run-absent", format!("it is about run {}, which is not here", cited.stream.short())),
        Some((_, run))
            if run.purpose.run().is_none() || run.seal.as_ref().map(|seal| seal.id) != Some(cited.seal) =>
        {
            report.fail(
                "wrong-citation",
                format!("it cites a run and seal that stream {} is not", cited.stream.short()),
            );
        }
        Some(_) => {}
    }
}
