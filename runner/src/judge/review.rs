//! Records what a person says about a run or a task, in their own ledger and under their own key.

use scoreproof_ledger::event::{
    Finding, FindingSource, GateFound, GateOverridden, GateStatus, GateWithdrawn, Purpose, SignedOff,
    SpotChecked,
};
use scoreproof_ledger::task::TaskPackage;
use scoreproof_ledger::{EntryId, Event, Evidence, Ledger, StreamId};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::score::{Reviewers, RunFinding};
use scoreproof_rules::{Run, Scorecard};
use serde::Serialize;

use super::Error;

/// A review is sealed for good, so its text must be known to fit an entry before it is opened.
const MAX_STATEMENT_BYTES: usize = 32 * 1024;

/// Findings are named by the start of their entry's id.
pub enum Statement {
    Finding(Finding),
    Withdraw { finding: String, reason: String },
    Override { finding: String, status: GateStatus, reason: String },
    SpotCheck(SpotChecked),
}

#[derive(Debug, Serialize)]
pub struct Recorded {
    pub review: StreamId,
    pub entry: EntryId,
}

/// `evidence` holds the run: it may be `ledger` itself, or someone else's bundle beside it.
pub fn record(
    ledger: &Ledger,
    evidence: &Evidence,
    run: StreamId,
    statement: Statement,
) -> Result<Recorded, Error> {
    let run = Run::load(evidence, run)?;
    let citation = run.citation().ok_or(Error::Unsealed(run.id()))?;
    let card = Scorecard::of_run(evidence, &run, None, Reviewers::Official)?;
    let find = |prefix: &str| -> Result<(EntryId, &RunFinding), Error> {
        let id = Evidence::find(
            "finding on this run",
            prefix,
            card.findings.iter().filter_map(|found| found.entry),
        )?;
        Ok((
            id,
            card.findings.iter().find(|found| found.entry == Some(id)).expect("it was found among these"),
        ))
    };
    let event: Event = match statement {
        Statement::Finding(finding) => {
            check_finding(evidence, &run, card.evaluation, &finding)?;
            GateFound { source: FindingSource::Person, finding }.into()
        }
        Statement::Withdraw { finding, reason } => {
            let (finding, found) = find(&finding)?;
            if !found.author.is_some_and(|author| evidence.ledgers()[0].catalog().keys().contains(&author)) {
                return Err(Error::Review(
                    "only its author withdraws a finding; anyone else can override it".into(),
                ));
            }
            GateWithdrawn { finding, reason }.into()
        }
        Statement::Override { finding, status, reason } => {
            GateOverridden { finding: find(&finding)?.0, status, reason }.into()
        }
        Statement::SpotCheck(check) => {
            let scale = run
                .task
                .profile
                .root
                .find(&check.item)
                .and_then(|node| node.scale)
                .ok_or_else(|| unknown("item", &check.item))?;
            if !scale.ratings().any(|rating| rating == check.rating) {
                return Err(Error::Review(format!(
                    "`{}` is rated from {} to {} in steps of {}",
                    check.item, scale.min, scale.max, scale.step
                )));
            }
            check.into()
        }
    };
    write(ledger, Purpose::Review { run: citation }, event)
}

/// Vouches for a task exactly as it stands: any later change makes another task.
pub fn sign_off(ledger: &Ledger, package: &TaskPackage, note: String) -> Result<Recorded, Error> {
    write(ledger, Purpose::SignOff { task: ledger.freeze_task(package)? }, SignedOff { note }.into())
}

fn write(ledger: &Ledger, purpose: Purpose, event: Event) -> Result<Recorded, Error> {
    if scoreproof_ledger::json::encode(&event).len() > MAX_STATEMENT_BYTES {
        return Err(Error::Review("a statement is at most 32 KiB".into()));
    }
    let mut writer = ledger.open_stream(purpose)?;
    let recorded = Recorded { review: writer.id(), entry: writer.stage(event)?.id };
    ledger.seal(writer)?;
    Ok(recorded)
}

fn unknown(what: &str, id: &str) -> Error {
    Error::Review(format!("the task has no {what} `{id}`"))
}

/// A slip of the hand would otherwise be on record for good, as a finding that does nothing.
fn check_finding(
    evidence: &Evidence,
    run: &Run,
    evaluation: Option<StreamId>,
    finding: &Finding,
) -> Result<(), Error> {
    if let Some(item) = finding.items.iter().find(|item| run.task.item(item).is_none()) {
        return Err(unknown("item", item));
    }
    if let Some(claim) = finding.claims.iter().find(|claim| run.task.claim(claim).is_none()) {
        return Err(unknown("claim", claim));
    }
    let mut frozen = Frozen::of(evidence, run)?;
    if let Some(evaluation) = evaluation.map(|id| Evaluation::load(evidence, id)).transpose()?.flatten() {
        evaluation.extracted.iter().for_each(|text| frozen.add_extracted(text));
    }
    for location in &finding.evidence {
        if !frozen.resolves(location)? {
            return Err(Error::Review(format!("the frozen record has no {location}")));
        }
    }
    let has_effect = !finding.items.is_empty()
        || !finding.claims.is_empty()
        || finding.unbounded && finding.gate.is_severe();
    if finding.status == GateStatus::Triggered && (finding.evidence.is_empty() || !has_effect) {
        return Err(Error::Review(
            "a triggered finding needs evidence, and the items or claims that it contaminates".into(),
        ));
    }
    Ok(())
}
