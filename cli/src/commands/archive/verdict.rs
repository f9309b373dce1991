//! A verdict in plain words. Only a verdict of that status may say "verified".

use scoreproof_ledger::tlog::StreamAttestation;
use scoreproof_verify::{
    LevelOutcome, RunScore, Section, Status, Trust, Verdict, WorkflowScore, WrappedScore,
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
    format!("{}: {}\n", verdict.status.name(), verdict.meaning())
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
    let row = |[run, system, task]: [String; 3],
               score: Option<String>,
               seen: Option<StreamAttestation>,
               notes: String| {
        let seen = seen
            .filter(|seen| seen.witnessed)
            .map(|seen| if seen.preregistered { "from its start" } else { "once it had ended" });
        let witnessed = verdict.is_witnessed().then(|| seen.unwrap_or("-").into());
        Vec::from_iter(
            [run, system, task, score.unwrap_or("no score".into())]
                .into_iter()
                .chain(witnessed)
                .chain([notes]),
        )
    };
    let runs = verdict.scores.iter().map(|run| {
        let (score, stage) = (&run.score, run.score.stage.as_ref().map(|stage| format!(", stage {stage}")));
        let names = [score.run.short(), score.system.clone(), task(run) + &stage.unwrap_or_default()];
        row(names, score.score.clone(), Some(run.attestation), score.caveats.join("; "))
    });
    let workflows = verdict.workflows.iter().map(|WorkflowScore { workflow, caveats }| {
        let task = verdict.scores.iter().find(|run| run.score.task == workflow.task).map(task);
        let names =
            ["workflow".into(), workflow.system.clone(), format!("{}, stagewise", task.unwrap_or_default())];
        row(names, workflow.score.clone(), None, caveats.join("; "))
    });
    let wrapped = verdict.wrapped.iter().map(|WrappedScore { score, attestation, .. }| {
        let basis = score.ranked().map(|main| format!("{}, from {}", main.metric, main.basis.in_words()));
        let caveats = score.caveats.iter().filter(|caveat| score.reason.as_ref() != Some(caveat));
        let notes =
            Vec::from_iter(basis.iter().chain(&score.reason).chain(caveats).map(String::as_str)).join("; ");
        let names = [score.run.short(), score.system.clone(), score.task.clone()];
        row(names, score.ranked().and(score.score.clone()), Some(*attestation), notes)
    });
    let score = match verdict.status {
        Status::Verified => "Score".into(),
        status => format!("Score ({})", status.name()),
    };
    let header = ["Run", "System", "Task", &score]
        .into_iter()
        .chain(verdict.is_witnessed().then_some("Witnessed"))
        .chain(["Notes"]);
    format!("\n{}", terminal::table(&Vec::from_iter(header), runs.chain(workflows).chain(wrapped), &[3]))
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
        let keys = String::from_iter(
            unknown.iter().map(|ledger| format!(" --key {}", crate::words::quoted(ledger.key.as_ref()))),
        );
        let heading = "Anyone can sign a bundle. Confirm the key with its owner by some other way, then verify again with";
        text += &section(heading, [keys.trim().into()]);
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
