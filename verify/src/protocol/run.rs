//! A run kept the rules: its workspace, its order of events, its slot and its reviews.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use scoreproof_ledger::event::{GateEvent, Outcome, Plan, RunEvent};
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::tree::{Node, is_within};
use scoreproof_ledger::{BlobId, Event, Evidence, Result, StreamId};
use scoreproof_rules::judge::pin::Pins;
use scoreproof_rules::score::citing;
use scoreproof_rules::{Run, first_event};

use crate::report::StreamReport;

/// A finished run has each of these exactly once.
const MILESTONES: [&str; 6] = [
    "runner.build",
    "workspace.built",
    "budget.assigned",
    "gpu.assigned",
    "terminal.checked",
    "submission.frozen",
];
/// Views read the first of each, so a second could only mislead.
const AT_MOST_ONCE: [&str; 5] =
    ["job.assigned", "tokens.counted", "isolation.applied", "agent.started", "agent.exited"];

/// The plans that have been parsed. One sweep's holds thousands of runs.
#[derive(Default)]
pub(super) struct Plans(Mutex<BTreeMap<BlobId, Arc<Plan>>>);

impl Plans {
    fn get(&self, evidence: &Evidence, blob: BlobId) -> Result<Arc<Plan>> {
        let mut parsed = self.0.lock().expect("no panic while a plan is parsed");
        match parsed.get(&blob) {
            Some(plan) => Ok(plan.clone()),
            None => Ok(parsed.entry(blob).or_insert(evidence.plan(blob)?.into()).clone()),
        }
    }
}

pub(super) fn check(evidence: &Evidence, run: &Run, plans: &Plans, report: StreamReport) -> Result<()> {
    check_events(run, report);
    check_workspace(evidence, run, report)?;
    check_submission(evidence, run, report)?;
    check_slot(evidence, run, plans, report)?;
    let is_here = |key| evidence.ledgers().iter().any(|ledger| ledger.catalog().keys().contains(key));
    for reviewer in run.task.reviewers.iter().filter(|key| !is_here(key)) {
        let message = format!(
            "its task names the reviewer {}, whose findings count, and their bundle is not here",
            reviewer.short()
        );
        report.incomplete("reviewer-absent", message);
    }
    let evaluations: Vec<_> = citing(evidence, run.id())?
        .into_iter()
        .filter(|(ledger, info)| {
            info.purpose.evaluation().is_some() && !Pins::of(ledger.catalog(), run).is_replaced(info)
        })
        .collect();
    if evaluations.len() > 1 {
        let ids: Vec<_> = evaluations.iter().map(|(_, info)| info.id.short()).collect();
        report.note(
            "other-evaluations",
            format!(
                "it was judged {} times ({}); the first under the pinned judge counts",
                ids.len(),
                ids.join(", ")
            ),
        );
    }
    Ok(())
}

fn check_events(run: &Run, report: StreamReport) {
    let mut seen = BTreeSet::new();
    for entry in run.entries.iter() {
        let (seq, kind) = (entry.seq, entry.event.kind());
        match &entry.event {
            Event::Run(_)
                if !seen.insert(kind) && (MILESTONES.contains(&kind) || AT_MOST_ONCE.contains(&kind)) =>
            {
                report.fail("run-order", format!("entry {seq} is a second `{kind}`"));
            }
            Event::Run(RunEvent::AgentStarted(_))
                if !MILESTONES[..4]
                    .iter()
                    .chain(&["isolation.applied"])
                    .all(|before| seen.contains(before)) =>
            {
                report.fail(
                    "run-order",
                    format!(
                        "entry {seq}: the agent started before its workspace, budget, GPUs and isolation were on record"
                    ),
                );
            }
            Event::Run(RunEvent::TerminalChecked(_) | RunEvent::SubmissionFrozen(_))
                if !seen.contains("agent.started") =>
            {
                report.fail("run-order", format!("entry {seq} is a `{kind}`, and no agent has started"));
            }
            Event::Run(RunEvent::ClaimRecorded(_))
                if !seen.contains("agent.started") || seen.contains("submission.frozen") =>
            {
                report
                    .fail("run-order", format!("entry {seq}: a claim event is recorded while no agent ran"));
            }
            Event::Run(RunEvent::ClaimLogRewritten(rewritten)) => {
                report.note(
                    "claim-log-rewritten",
                    format!(
                        "the agent changed line {} of its claim log; the earlier events stand",
                        rewritten.line
                    ),
                );
            }
            Event::Run(_) | Event::Gateway(_) | Event::Seal | Event::Unknown(_) => {}
            _ => report
                .fail("misplaced-entry", format!("entry {seq}: a `{kind}` entry does not belong in a run")),
        }
    }
    let complete = run.info.is_complete();
    if complete && run.outcome() != Some(Outcome::Interrupted) {
        for missing in MILESTONES.iter().filter(|kind| !seen.contains(*kind)) {
            report.fail("run-order", format!("it is sealed as complete without a `{missing}` entry"));
        }
    }
}

fn check_workspace(evidence: &Evidence, run: &Run, report: StreamReport) -> Result<()> {
    let staged = run.stage().is_some() == (run.purpose.mode == Mode::Stagewise);
    let Some(workspace) = run.task.workspace(run.purpose.mode, run.stage()).filter(|_| staged) else {
        report.fail("undeclared-mode", "its task cannot be run in that mode and stage");
        return Ok(());
    };
    let Some(built) = first_event!(run, WorkspaceBuilt) else { return Ok(()) };
    if built.declared != workspace.tree {
        report.fail("undeclared-input", "its workspace was not built from the inputs that the task declares");
        return Ok(());
    }
    let (declared, whole) = (evidence.tree(built.declared)?, evidence.tree(built.tree)?);
    let hidden = run.task.evaluator_only();
    let runners_own = |path: &str, node: &Node| {
        is_within(path, "operator") && node.blob().is_none_or(|blob| !hidden.contains(&blob))
    };
    let added =
        whole.0.iter().find(|(path, node)| declared.0.get(*path) != Some(node) && !runners_own(path, node));
    if let Some((path, _)) = added {
        report.fail(
            "undeclared-input",
            format!("its workspace held {path:?}, which the task does not declare"),
        );
    }
    if let Some(path) = declared.0.keys().find(|path| !whole.0.contains_key(*path)) {
        report.fail("undeclared-input", format!("its workspace lacked {path:?}, which the task declares"));
    }
    Ok(())
}

fn check_submission(evidence: &Evidence, run: &Run, report: StreamReport) -> Result<()> {
    let Some(frozen) = run.frozen() else { return Ok(()) };
    let tree = evidence.tree(frozen)?;
    if run.outcome() == Some(Outcome::Accepted) {
        let false_acceptance =
            |why: String| report.fail("false-acceptance", format!("it is recorded as accepted, but {why}"));
        match first_event!(run, AgentExited).map(|exit| exit.code) {
            Some(Some(0)) => {}
            Some(_) => false_acceptance("its agent did not exit with status 0".into()),
            None => report
                .incomplete("exit-unrecorded", "it is recorded as accepted, without its agent's exit status"),
        }
        if let Some(output) = run.task.missing_output(run.stage(), &tree) {
            false_acceptance(format!("its required output {output:?} is missing or empty"));
        }
    }
    if let Some(path) = tree.0.keys().find(|path| !is_within(path, "submission") && !is_within(path, "work"))
    {
        report.fail(
            "frozen-outside",
            format!("its frozen files include {path:?}, outside `submission` and `work`"),
        );
    }
    Ok(())
}

fn check_slot(evidence: &Evidence, run: &Run, plans: &Plans, report: StreamReport) -> Result<()> {
    let (ledger, _) = evidence.stream(run.id())?;
    if let Some(slot) = run.purpose.slot {
        let plan = plans.get(evidence, ledger.catalog().plans()[&slot.plan])?;
        let planned = plan
            .workflows
            .get(slot.workflow as usize)
            .map(|planned| (&planned.system, planned.task, planned.mode));
        if planned != Some((&run.purpose.system, run.purpose.task, run.purpose.mode)) {
            report
                .fail("not-as-planned", "it takes a slot that was planned for another system, task or mode");
        }
    }
    let Some(earlier) = run.purpose.retry_of else { return Ok(()) };
    if !ledger.includes(earlier) {
        report.incomplete(
            "retried-run-absent",
            format!("it retries run {}, which is not here", earlier.short()),
        );
    } else if Run::load(evidence, earlier)?.outcome() != Some(Outcome::Interrupted) {
        report.fail("void-retry", format!("it retries run {}, which was not interrupted", earlier.short()));
    } else {
        report.note("retry", format!("it retries run {}, which was interrupted", earlier.short()));
    }
    Ok(())
}

pub(super) fn check_review(
    evidence: &Evidence,
    run: &Run,
    review: StreamId,
    report: StreamReport,
) -> Result<()> {
    for entry in evidence.entries(review)? {
        match &entry.event {
            Event::Gate(GateEvent::GateFound(found)) => {
                let item = found.finding.items.iter().find(|item| run.task.item(item).is_none());
                if let Some(id) =
                    item.or(found.finding.claims.iter().find(|claim| run.task.claim(claim).is_none()))
                {
                    report.fail(
                        "unknown-item",
                        format!("entry {} names `{id}`, which the task does not have", entry.seq),
                    );
                }
            }
            Event::Gate(_) | Event::Seal | Event::Unknown(_) => {}
            other => report.fail(
                "misplaced-entry",
                format!("entry {}: a `{}` entry does not belong in a review", entry.seq, other.kind()),
            ),
        }
    }
    Ok(())
}
