//! A verdict in plain words. Only a verdict of that status may say "verified".

use std::collections::BTreeMap;
use std::fmt::Write as _;

use scoreproof_ledger::tlog::Attester;
use scoreproof_verify::{
    Caveat, LedgerVerdict, Level, Problem, Registered, RunScore, Status, Trust, Verdict, WorkflowScore,
    WrappedScore,
};

use crate::commands::audit::imported;
use crate::failure::Exit;
use crate::terminal::{self, one_line};
use crate::words::{count, section, size};

pub fn render(verdict: &Verdict) -> String {
    headline(verdict) + &details(verdict)
}

pub fn details(verdict: &Verdict) -> String {
    [
        scores(verdict),
        imported::overview(&verdict.imports),
        attested_times(verdict),
        levels(verdict),
        problems(verdict),
        gaps(verdict),
        withheld(verdict),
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

fn attested_times(verdict: &Verdict) -> String {
    let line = |run: &RunScore| {
        let sealed = run.attestation.sealed_by.map(|time| format!(", and sealed by {time:.0}"));
        let (id, opened) = (run.score.run.short(), run.attestation.opened_by?);
        Some(format!("run {id} was opened by {opened:.0}{}", sealed.unwrap_or_default()))
    };
    section("Attested times", verdict.scores.iter().filter_map(line))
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
    let manifests = match verdict.members {
        0 => String::new(),
        members => format!(", and {} against the signed manifest", count(members, "member")),
    };
    let (entries, blobs) = (count(verdict.entries, "signed entry"), count(verdict.blobs, "blob"));
    let runs = count(verdict.scores.len() + verdict.wrapped.len(), "run");
    let rows = [
        (Level::Signer, "Signer", "against your trust policy".into()),
        (
            Level::Integrity,
            "Integrity",
            format!("{entries}, {blobs} ({}){manifests}", size(verdict.blob_bytes)),
        ),
        (Level::Protocol, "Protocol", format!("the workspace, judge calls and findings of {runs}")),
        (Level::Score, "Score", verdict.scoring()),
    ];
    let row = |(level, title, checked): (Level, &str, String)| {
        let (outcome, checked) = match verdict.status_of(level) {
            None if verdict.skipped.contains(&level) => ("skipped", "it needs evidence that is whole".into()),
            None => ("none", checked),
            Some(Status::Verified) => ("holds", checked),
            Some(status) => (status.name(), checked),
        };
        vec![title.into(), outcome.into(), checked]
    };
    let ledgers = verdict.ledgers.iter().map(ledger).collect::<String>();
    format!("\n{}{ledgers}", terminal::table(&[], rows.map(row), &[]))
}

fn ledger(ledger: &LedgerVerdict) -> String {
    let trust = match ledger.trust {
        Trust::Policy => "which your policy names",
        Trust::NamedReviewer => "which the frozen task names as a reviewer's",
        Trust::NotNeeded => "which you have not named; no official score rests on it",
        Trust::Unknown => "which you have not named",
    };
    let mut lines = vec![format!("signed by {}, {trust}", ledger.key)];
    lines.push(format!(
        "checkpoint {}; last entry at {:.0}, by the signer's own clock",
        ledger.checkpoint, ledger.time
    ));
    lines.extend(ledger.grew_from.iter().map(|size| format!("it has only grown since checkpoint {size}")));
    lines.extend(ledger.attested.iter().map(|seen| {
        let how = if seen.kind == Attester::Witness { "cosigned by the witness" } else { "stamped by" };
        format!("checkpoint {} {how} {} at {:.0}", seen.size, seen.by, seen.time)
    }));
    if ledger.unchecked_attestations > 0 {
        lines.push(format!(
            "not checked: {} by others than you have named",
            count(ledger.unchecked_attestations, "attestation")
        ));
    }
    let imported = if ledger.imported { ", imported" } else { "" };
    section(&one_line(&format!("Ledger {}{imported}", ledger.origin)), lines)
}

pub fn problem_line(problem: &Problem) -> String {
    let stream =
        problem.stream.map(|stream| stream.short()).filter(|stream| !problem.message.contains(stream));
    let place = stream.map(|stream| format!("stream {stream}: ")).unwrap_or_default();
    format!("{} [{}] {place}{}", problem.status.name(), problem.code, problem.message)
}

fn caveat_line(Caveat { stream, message, .. }: &Caveat) -> String {
    stream.map(|stream| format!("stream {}: ", stream.short())).unwrap_or_default() + message
}

fn problems(verdict: &Verdict) -> String {
    let worth_knowing = verdict.caveats.iter().filter(|caveat| !caveat.is_unchecked()).map(caveat_line);
    section("Problems", verdict.problems.iter().map(problem_line)) + &section("Worth knowing", worth_knowing)
}

fn gaps(verdict: &Verdict) -> String {
    let registered = |stream: &Registered| {
        let mut line = format!("{} {}", stream.kind, stream.stream.short());
        let details = [
            ("of run", stream.about.map(|run| run.short())),
            ("by", stream.system.clone()),
            ("on", stream.task.clone()),
            ("stage", stream.stage.clone()),
        ];
        for (word, detail) in details {
            detail.inspect(|detail| _ = write!(line, " {word} {detail}"));
        }
        format!("{line}, opened {:.0}", stream.opened)
    };
    let never_started = verdict.never_started.iter().map(|planned| {
        let stages = if planned.stages.is_empty() {
            String::new()
        } else {
            format!(": {}", planned.stages.join(", "))
        };
        format!("{} on {}, {}, repeat {}{stages}", planned.system, planned.task, planned.mode, planned.repeat)
    });
    section("Registered, but left out", verdict.left_out.iter().map(registered))
        + &section("Never sealed", verdict.unsealed.iter().map(registered))
        + &section("Planned, but never started", never_started)
}

fn withheld(verdict: &Verdict) -> String {
    let (supplied, absent): (Vec<_>, Vec<_>) = verdict.withheld.iter().partition(|blob| blob.supplied);
    let (secret, other): (Vec<_>, Vec<_>) = absent.into_iter().partition(|blob| blob.evaluator_only);
    let secret = (!secret.is_empty()).then(|| {
        format!(
            "{} of evaluator-only text: rubrics, references, labels, and requests that quote them",
            count(secret.len(), "blob")
        )
    });
    let supplied = (!supplied.is_empty())
        .then(|| format!("{} supplied since, and checked", count(supplied.len(), "blob")));
    let mut unchecked = BTreeMap::<&str, usize>::new();
    verdict
        .caveats
        .iter()
        .filter(|caveat| caveat.is_unchecked())
        .for_each(|caveat| *unchecked.entry(&caveat.message).or_default() += 1);
    let unchecked =
        unchecked.into_iter().map(|(check, streams)| format!("{check} (in {})", count(streams, "stream")));
    let other = other.iter().map(|blob| format!("blob {}, {}", blob.blob.short(), blob.place));
    section("Withheld", secret.into_iter().chain(supplied).chain(unchecked).chain(other))
}

fn closing(verdict: &Verdict) -> String {
    if verdict.status == Status::Failed {
        return "\nDo not rely on these scores. Fetch the file again, or restore it from another copy;\n\
                if it still fails, show this output to whoever published it.\n"
            .into();
    }
    let mut text = section("This does not establish", verdict.not_established.map(String::from));
    if verdict.ledgers.iter().all(|ledger| ledger.attested.iter().all(|seen| seen.kind != Attester::Witness))
    {
        text += "  that the key's holder has not rewritten everything: no witness of yours has cosigned it\n";
    }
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
