//! What the catalog promises, against what is here.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Slot;
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Evidence, Reader, StreamId};

use crate::input::Inputs;
use crate::integrity::Intact;
use crate::report::Report;
use crate::{Level, NeverStarted, Problem, Registered};

#[derive(Default)]
pub(crate) struct Gaps {
    pub left_out: Vec<Registered>,
    pub unsealed: Vec<Registered>,
    pub retracted: Vec<Registered>,
    pub never_started: Vec<NeverStarted>,
}

fn name(stream: &StreamInfo) -> String {
    format!("{} {}", stream.purpose.noun(), stream.id.short())
}

/// A signer who shows a run must show everything that its own catalog has about that run.
fn check_nothing_hidden(ledger: &Reader, report: &Report) {
    for stream in ledger.catalog().streams().iter().filter(|stream| !ledger.includes(stream.id)) {
        if let Some(run) = stream.purpose.cites().filter(|run| ledger.includes(run.stream)) {
            let message = format!("{} of the included run {} is left out", name(stream), run.stream.short());
            let code =
                if stream.purpose.evaluation().is_some() { "hidden-evaluation" } else { "hidden-review" };
            report.add(Problem::failed(Level::Protocol, code, message).in_stream(stream.id));
        }
    }
}

pub(crate) fn check(intact: &Intact, inputs: &Inputs, report: &Report) -> Gaps {
    let evidence = intact.evidence();
    inputs.given().for_each(|ledger| check_nothing_hidden(ledger, report));
    let is_here = |id: StreamId| evidence.stream(id).is_ok_and(|(ledger, _)| ledger.includes(id));
    let mut gaps = Gaps::default();
    for (ledger, stream) in evidence.streams() {
        let add = |problem: Problem| report.add(problem.in_stream(stream.id));
        gaps.retracted.extend(stream.retraction.is_some().then(|| registered(evidence, stream)));
        let included = ledger.includes(stream.id);
        if !included {
            gaps.left_out.push(registered(evidence, stream));
        }
        if stream.seal.is_none() {
            gaps.unsealed.push(registered(evidence, stream));
            if included {
                let message =
                    format!("{} is not sealed: it is still going, or its writer died", name(stream));
                add(Problem::incomplete(Level::Integrity, "unsealed-stream", message));
            }
        }
        if let Some(run) = stream.purpose.cites().filter(|run| !included && is_here(run.stream)) {
            let message = format!("{} of the included run {} is not here", name(stream), run.stream.short());
            add(Problem::incomplete(Level::Protocol, "absent-opinion", message));
        }
    }
    for ledger in evidence.ledgers() {
        note_silent_reviewers(evidence, ledger, report);
        never_started(evidence, ledger, &mut gaps.never_started, report);
    }
    gaps
}

/// An operator could pass on a reviewer's ledger as it was before their findings.
fn note_silent_reviewers(evidence: &Evidence, ledger: &Reader, report: &Report) {
    let mut unreviewed = BTreeMap::<_, usize>::new();
    for stream in ledger.catalog().streams().iter().filter(|stream| ledger.includes(stream.id)) {
        let task = stream.purpose.run().and_then(|run| evidence.task(run.task).ok());
        for &reviewer in task.iter().flat_map(|task| &task.reviewers) {
            let catalogs = evidence.ledgers().iter().map(Reader::catalog);
            let mut theirs = catalogs.filter(|catalog| catalog.keys().contains(&reviewer)).peekable();
            if theirs.peek().is_some() && theirs.all(|catalog| catalog.citing(stream.id).next().is_none()) {
                *unreviewed.entry(reviewer).or_default() += 1;
            }
        }
    }
    for (reviewer, runs) in unreviewed {
        let reviewer = reviewer.short();
        report.note(format!(
            "what is here of the named reviewer {reviewer} says nothing on {runs} of the runs; ask them for their latest bundle"
        ));
    }
}

fn registered(evidence: &Evidence, stream: &StreamInfo) -> Registered {
    let about = stream.purpose.cites().map(|run| run.stream);
    let (ledger, subject) = evidence.stream(about.unwrap_or(stream.id)).ok().unzip();
    let run = subject.and_then(|subject| subject.purpose.run());
    let [task, system] = stream.purpose.external().unwrap_or_default().map(|name| name.map(String::from));
    Registered {
        stream: stream.id,
        kind: stream.purpose.noun(),
        about,
        system: run.map(|run| run.system.clone()).or(system),
        task: run
            .zip(ledger)
            .and_then(|(run, ledger)| ledger.catalog().tasks().get(&run.task).cloned())
            .or(task),
        stage: run.and_then(|run| run.stage.clone()),
        opened: stream.opened,
        retraction: stream.retraction.as_ref().map(ToString::to_string),
    }
}

fn never_started(evidence: &Evidence, ledger: &Reader, gaps: &mut Vec<NeverStarted>, report: &Report) {
    let catalog = ledger.catalog();
    let mut started = BTreeMap::<Slot, BTreeSet<Option<&str>>>::new();
    for run in catalog.streams().iter().filter_map(|stream| stream.purpose.run()) {
        if let Some(slot) = run.slot {
            started.entry(slot).or_default().insert(run.stage.as_deref());
        }
    }
    for (&plan, &blob) in catalog.plans() {
        let workflows = match evidence.plan(blob) {
            Ok(plan) => plan.workflows,
            // The integrity level has named it.
            Err(_) if evidence.blob_size(blob).is_none() => continue,
            Err(error) => {
                report.damage(&error);
                continue;
            }
        };
        for (planned, workflow) in workflows.into_iter().zip(0..) {
            let stages = match started.get(&Slot { plan, workflow }) {
                None => Vec::new(),
                Some(_) if planned.mode == Mode::EndToEnd => continue,
                Some(started) => {
                    let task = evidence.task(planned.task).ok();
                    let stages = task.iter().flat_map(|task| &task.stages).map(|stage| &stage.id);
                    match stages.filter(|stage| !started.contains(&Some(stage))).cloned().collect::<Vec<_>>()
                    {
                        stages if stages.is_empty() => continue,
                        stages => stages,
                    }
                }
            };
            let task = catalog.tasks().get(&planned.task).cloned().unwrap_or_else(|| planned.task.short());
            let (system, mode, repeat) = (planned.system, planned.mode, planned.repeat);
            gaps.push(NeverStarted { plan, system, task, mode, repeat, stages });
        }
    }
}
