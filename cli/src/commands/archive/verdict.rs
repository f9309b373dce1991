//! A verdict in plain words. Only a verdict of that status may say "verified".

use scoreproof_verify::{
    LedgerVerdict, LevelOutcome, RunScore, Section, Status, Trust, Verdict, WorkflowScore, WrappedScore,
};

use crate::commands::audit::imported;
use crate::failure::Exit;
use crate::terminal::{self, one_line};
use crate::words::section;

pub fn render(verdict: &Verdict) -> String {
    headline(verdict) + &details(verdict)
}

pub fn details(verdict: &Verdict) -> String {
    [
        scores(verdict),
        imported::overview(&verdict.imports),
        listed(verdict.attested_times()),
        levels(verdict),
        verdict.sections().into_iter().map(listed).collect(),
        closing(verdict),
    ]
    .concat()
}

pub fn headline(verdict: &Verdict) -> String {
    format!("{}: {}{}\n", verdict.status.name(), verdict.meaning(), as_of(verdict))
}

pub fn as_of(verdict: &Verdict) -> String {
    let as_of =
        |ledger: &LedgerVerdict| format!(", as of checkpoint {} of {}", ledger.checkpoint, ledger.origin);
    one_line(&verdict.ledgers.first().map(as_of).unwrap_or_default())
}

/// Anyone can give a task any name, so its id stands beside it.
fn task(run: &RunScore) -> String {
    format!("{} {}", run.task_name, run.score.task.short())
}

fn listed(Section { heading, lines }: Section) -> String {
    section(&one_line(&heading), lines)
}

fn scores(verdict: &Verdict) -> String {
    if verdict.scores.is_empty() && verdict.wrapped.is_empty() {
        return String::new();
    }
    let yes = |holds| if holds { "yes" } else { "no" }.to_owned();
    let numbers = |score: &Option<String>, exact: Option<String>| {
        [score.clone().unwrap_or("no score".into()), exact.unwrap_or_default()]
    };
    let runs = verdict.scores.iter().map(|run| {
        let (score, attested) = (&run.score, run.attestation);
        let task = task(run) + &score.stage.as_ref().map(|stage| format!(" {stage}")).unwrap_or_default();
        let mut row = vec![score.run.short(), score.system.clone(), task];
        row.extend(numbers(&score.score, score.exact.as_ref().map(ToString::to_string)));
        row.extend([yes(attested.witnessed), yes(attested.preregistered), score.caveats.join("; ")]);
        row
    });
    let workflows = verdict.workflows.iter().map(|WorkflowScore { workflow, caveats }| {
        let task = verdict.scores.iter().find(|run| run.score.task == workflow.task).map(task);
        let mut row = vec![
            "workflow".into(),
            workflow.system.clone(),
            format!("{} stagewise", task.unwrap_or_default()),
        ];
        row.extend(numbers(&workflow.score, workflow.exact.as_ref().map(ToString::to_string)));
        row.extend([String::new(), String::new(), caveats.join("; ")]);
        row
    });
    let wrapped = verdict.wrapped.iter().map(|WrappedScore { score, attestation, .. }| {
        let mut row = vec![score.run.short(), score.system.clone(), score.task.clone()];
        row.extend(numbers(
            &score.ranked().and(score.score.clone()),
            score.ranked().and(score.exact.as_ref()).map(ToString::to_string),
        ));
        let basis = score.ranked().map(|main| format!("{}, from {}", main.metric, main.basis.in_words()));
        let caveats = score.caveats.iter().filter(|caveat| score.reason.as_ref() != Some(caveat));
        let words = Vec::from_iter(basis.iter().chain(&score.reason).chain(caveats).map(String::as_str));
        row.extend([yes(attestation.witnessed), yes(attestation.preregistered), words.join("; ")]);
        row
    });
    let score = match verdict.status {
        Status::Verified => "Score".into(),
        status => format!("Score ({})", status.name()),
    };
    let header = ["Run", "System", "Task", &score, "Exact", "Witnessed", "Preregistered", "Caveats"];
    format!("\n{}", terminal::table(&header, runs.chain(workflows).chain(wrapped), &[3]))
}

fn levels(verdict: &Verdict) -> String {
    let row = |level: LevelOutcome| vec![level.title.into(), level.outcome.into(), level.detail];
    format!("\n{}", terminal::table(&[], verdict.levels().map(row), &[]))
}

fn closing(verdict: &Verdict) -> String {
    if verdict.status == Status::Failed {
        return "\nDo not rely on these scores. Fetch the file again, or restore it from another copy;\n\
                if it still fails, show this output to whoever published it.\n"
            .into();
    }
    let mut text = String::new();
    if verdict.only_lacks_witnesses() {
        text += "\nAsk its publisher to run `scoreproof witness sync`, and to send the evidence again.\n";
    }
    let unknown: Vec<_> = verdict.ledgers.iter().filter(|ledger| ledger.trust == Trust::Unknown).collect();
    if !unknown.is_empty() {
        let logs = unknown.iter().map(|ledger| format!("log {}", ledger.key));
        let heading = "Anyone can sign a bundle. Confirm the key with its owner by some other way, then pin it:\n\
                       put these lines in a file, and pass that file to --trust.";
        text += &section(heading, logs.chain(["quorum none".into()]));
    }
    text
}

pub fn exit(status: Status) -> Exit {
    match status {
        Status::Verified => Exit::Done,
        Status::Failed => Exit::Contradicted,
        Status::Untrusted | Status::Incomplete => Exit::NotEstablished,
    }
}
