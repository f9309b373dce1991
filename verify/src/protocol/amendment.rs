//! An amendment replaced a judge that had never given a readable rating, on any run of the task.

use std::collections::BTreeSet;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::{Evidence, Reader, Result};
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::judge::pin::Pins;

use super::{Findings, Report};
use crate::{Level, Problem};

/// Checks the amendments of the tasks that have a run here.
pub(super) fn check(evidence: &Evidence, ledger: &Reader, report: &mut Report) {
    let catalog = ledger.catalog();
    let is_amended =
        |info: &&StreamInfo| info.purpose.run().is_some_and(|run| !catalog.amendments(run.task).is_empty());
    let runs = catalog.streams().iter().filter(is_amended).filter(|info| ledger.includes(info.id));
    let tasks: BTreeSet<_> = runs.filter_map(|info| Some(info.purpose.run()?.task)).collect();
    // A task that cannot be read is reported with its runs.
    for (id, task) in tasks.into_iter().filter_map(|id| Some((id, evidence.task(id).ok()?))) {
        for amendment in catalog.amendments(id) {
            let pinned = Pins { catalog, id, task: &task }.before(amendment.seq).judge;
            if *pinned != amendment.body.replaces {
                let (seq, said) = (amendment.seq, &amendment.body.replaces);
                let message =
                    format!("entry {seq} of the catalog amends {said}, but the pinned judge was {pinned}");
                report.problems.push(Problem::failed(Level::Protocol, "void-amendment", message));
            }
        }
        for info in catalog.evaluations(id).filter(|info| catalog.superseded_by(info).is_some()) {
            let mut findings = Findings { stream: info.id, report };
            never_rated(evidence, ledger, info, &mut findings)
                .unwrap_or_else(|error| findings.unreadable(&error));
        }
    }
}

fn never_rated(
    evidence: &Evidence,
    ledger: &Reader,
    info: &StreamInfo,
    findings: &mut Findings,
) -> Result<()> {
    let Some(purpose) = info.purpose.evaluation() else { return Ok(()) };
    if !ledger.includes(info.id) {
        let message =
            format!("it is not here, so {} may have given a rating before it was amended", purpose.judge);
        findings.incomplete("amendment-unchecked", message);
        return Ok(());
    }
    let Some(evaluation) = Evaluation::load(evidence, info.id)? else {
        super::evaluation::report_unknown(purpose, findings);
        return Ok(());
    };
    if evaluation.has_rated() {
        findings.fail(
            "void-amendment",
            format!("{} gave a readable rating in it, and was then amended", purpose.judge),
        );
    }
    // A reply that stands out of turn is not read, and could hold a rating.
    evaluation.violations.iter().for_each(|violation| findings.fail(violation.code, &violation.message));
    Ok(())
}
