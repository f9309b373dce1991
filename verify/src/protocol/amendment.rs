//! An amendment replaced a judge that had never given a readable rating, on any run of the task.

use std::collections::BTreeSet;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::{Evidence, Reader, Result};
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::judge::pin::Pins;

use crate::report::{Report, StreamReport};
use crate::{Level, Problem};

/// Checks the amendments of the tasks that have a run here.
pub(super) fn check(evidence: &Evidence, ledger: &Reader, report: &Report) {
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
                report.add(Problem::failed(Level::Protocol, "void-amendment", message));
            }
        }
        for info in catalog.evaluations(id).filter(|info| catalog.superseded_by(info).is_some()) {
            let report = report.on(info.id);
            never_rated(evidence, ledger, info, report).unwrap_or_else(|error| report.unreadable(&error));
        }
    }
}

fn never_rated(evidence: &Evidence, ledger: &Reader, info: &StreamInfo, report: StreamReport) -> Result<()> {
    let Some(purpose) = info.purpose.evaluation() else { return Ok(()) };
    if !ledger.includes(info.id) {
        let message =
            format!("it is not here, so {} may have given a rating before it was amended", purpose.judge);
        report.incomplete("amendment-unchecked", message);
        return Ok(());
    }
    let Some(evaluation) = Evaluation::load(evidence, info.id)? else {
        super::evaluation::report_unknown(purpose, report);
        return Ok(());
    };
    if evaluation.has_rated() {
        report.fail(
            "void-amendment",
            format!("{} gave a readable rating in it, and was then amended", purpose.judge),
        );
    } else if evaluation.rated_failures() > 0 {
        report.note(
            "rated-before-amendment",
            "it holds ratings by other models than its judge, from before the amendment",
        );
    }
    // A reply that stands out of turn is not read, and could hold a rating.
    evaluation.violations.iter().for_each(|violation| report.fail(violation.code, &violation.message));
    Ok(())
}
