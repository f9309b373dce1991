//! `verify --against`, on synthetic runs.

use scoreproof_fixtures::synthetic::{self, STAGES};
use scoreproof_ledger::event::{Outcome, Plan, PlannedWorkflow, Slot};
use scoreproof_ledger::task::{JudgeSpec, Mode, Task};
use scoreproof_ledger::{StreamId, TaskId};

use crate::imports::verify;
use crate::support::{Output, User};
use crate::{cell, checks, with_verdict};

struct Lab {
    user: User,
    task: Task,
    id: TaskId,
}

impl Lab {
    fn new() -> Self {
        let (user, mut package) = (User::new(), synthetic::task(JudgeSpec::Checks));
        package.task.public = true;
        Self { id: user.ledger().freeze_task(&package).unwrap(), task: package.task, user }
    }

    fn judge(&self, run: synthetic::Run, rating: impl Fn(&str) -> u32) -> StreamId {
        let run = run.earning(&self.task, rating).write(&self.user.ledger(), &self.task).unwrap();
        self.user.json(&["judge", &run.to_string()]);
        run
    }

    /// The literature review gets 4 of 4, and all else `rating`.
    fn run(&self, system: &str, rating: u32) -> StreamId {
        self.judge(
            synthetic::Run::new(self.id, system),
            |item| if item.starts_with("S1") { 4 } else { rating },
        )
    }

    fn against(&self, table: &str, arguments: &[&str]) -> Output {
        self.user.write("table", table);
        verify(&self.user, &[&["--json", "--against", "table"], arguments].concat())
    }
}

#[test]
fn every_cell_is_held_against_the_evidence() {
    let lab = Lab::new();
    lab.run("Codex / GPT-5.5", 2);
    lab.run("aris", 1);
    lab.user.json(&["export", "--out", "evidence.zip"]);
    let table = "System,Lit.,Code,Met,Overview\nCodex/GPT-5.5,100.0,50.0,0,53.0\nARIS,100.0,25.0,0,29.5\nMean,100.0,37.5,,41.2\n";
    let report = lab.against(table, &["evidence.zip"]).exits(0).json();
    assert_eq!([&report["status"], &report["against"]], ["verified", "match"]);
    assert_eq!(
        (checks(&report).len(), cell(&report, "ARIS", "Overview")["exact"].as_str()),
        (11, Some("59/2"))
    );

    // Ratings could produce this row, so only the evidence shows that it is wrong.
    let report = lab.against(&table.replace("25.0,0", "27.5,1"), &["evidence.zip"]).exits(1).json();
    assert_eq!(with_verdict(&report, "mismatch"), ["ARIS | Code | 27.5", "ARIS | Met | 1"]);
    lab.against("System,Overview\nARIS,29.5\nOther,70.1\n", &[])
        .exits(3)
        .says("no system of this name")
        .says("the table does not: Codex");
    lab.against("System,Theme,Overview\nARIS,DL,29.5\nARIS,RL,29.5\n", &[])
        .exits(3)
        .says("which runs are `DL`");
    lab.against("Name,Height\nARIS,1.5\n", &[]).exits(2).says("do not fit");

    lab.user.write("table", table);
    let untrusted = lab.user.run(&["verify", "evidence.zip", "--against", "table"]).exits(3);
    assert!(!untrusted.stdout.contains("verified"));
    for format in ["csv", "markdown", "latex"] {
        let table = lab.user.run(&["leaderboard", "--table", "scores", "--format", format]).exits(0).stdout;
        let report = lab.against(&table, &[]).exits(0).json();
        assert!(checks(&report).len() >= 33, "{format}: {report:#}");
    }
}

#[test]
fn the_best_of_several_runs_does_not_pass_for_the_system() {
    let lab = Lab::new();
    let (_, best) = (lab.run("A", 1), lab.run("A", 3).short());
    lab.against("System,Overview\nA,53.0\n", &[]).exits(0).says("the mean of 2 repeats");
    lab.against("System,Overview\nA,76.5\n", &[])
        .exits(1)
        .says(&format!("run {best} alone would give the printed figure"));
    lab.against(&format!("System,Run,Overview\nA,{best},76.5\n"), &[])
        .exits(0)
        .says("names one of its system's 2 runs");
    lab.user.json(&["export", "--out", "best.zip", &best]);
    lab.against("System,Overview\nA,76.5\n", &["best.zip"]).exits(3).says("left out");
}

#[test]
fn a_run_without_a_score_does_not_pass_for_zero() {
    let lab = Lab::new();
    synthetic::Run::new(lab.id, "A").write(&lab.user.ledger(), &lab.task).unwrap();
    lab.against("System,Overview\nA,0.0\n", &[]).exits(3).says("has no score");
}

#[test]
fn a_run_that_was_never_judged_leaves_its_systems_row_open_under_any_spelling() {
    let lab = Lab::new();
    lab.run("My Agent", 2);
    lab.against("System,Overview\nMy Agent,53.0\n", &[]).exits(0);
    let unjudged = synthetic::Run::new(lab.id, "my-agent").write(&lab.user.ledger(), &lab.task).unwrap();
    lab.against("System,Overview\nMy Agent,53.0\n", &[])
        .exits(3)
        .says(&format!("run {} has no score", unjudged.short()));
}

#[test]
fn a_retry_leaves_the_row_open_only_if_the_first_run_could_be_seen_to_be_worse() {
    for (hands_in, is_judged, exit, words) in [
        (false, false, 0, "match"),
        (false, true, 3, "had been judged"),
        (true, false, 3, "had handed in every output"),
    ] {
        let lab = Lab::new();
        let (ledger, mut first) = (lab.user.ledger(), synthetic::Run::new(lab.id, "A"));
        let planned = PlannedWorkflow { system: "A".into(), task: lab.id, mode: Mode::EndToEnd, repeat: 1 };
        first.purpose.slot =
            Some(Slot { plan: ledger.make_plan(&Plan { workflows: vec![planned] }).unwrap(), workflow: 0 });
        let mut retry = first.clone();
        first = if hands_in { first.earning(&lab.task, |_| 1) } else { first };
        let mut writer = first.start(&ledger, &lab.task).unwrap();
        first.finish_as(&mut writer, Outcome::Interrupted, Vec::new()).unwrap();
        retry.purpose.retry_of = Some(writer.id());
        ledger.seal(writer).unwrap();
        if is_judged {
            lab.user.json(&["judge", &retry.purpose.retry_of.unwrap().short()]);
        }
        lab.judge(retry, |_| 4);
        lab.against("System,Overview\nA,100.0\n", &[]).exits(exit).says(words).says("retry of");
    }
}

#[test]
fn the_first_line_tells_the_whole_outcome() {
    let lab = Lab::new();
    let first_line =
        |arguments: &[&str]| verify(&lab.user, arguments).stdout.lines().next().unwrap().to_owned();
    assert!(first_line(&[]).starts_with("verified: the record is whole; it holds no score"));
    lab.run("A", 2);
    lab.user.write("table", "System,Overview\nA,76.5\n");
    assert!(
        first_line(&["--against", "table"])
            .starts_with("failed: the table differs from the evidence in 1 of")
    );
}

#[test]
fn an_acceptance_is_held_against_the_outputs() {
    let lab = Lab::new();
    let (ledger, run) = (lab.user.ledger(), synthetic::Run::new(lab.id, "A"));
    let mut writer = run.start(&ledger, &lab.task).unwrap();
    run.finish_as(&mut writer, Outcome::Accepted, Vec::new()).unwrap();
    ledger.seal(writer).unwrap();
    verify(&lab.user, &[]).exits(1).says("false-acceptance").says("submission/S1/answer.md");
}

#[test]
fn a_column_a_heading_or_an_option_names_the_mode() {
    let lab = Lab::new();
    lab.run("A", 2);
    let planned = PlannedWorkflow { system: "A".into(), task: lab.id, mode: Mode::Stagewise, repeat: 1 };
    let slot =
        Slot { plan: lab.user.ledger().make_plan(&Plan { workflows: vec![planned] }).unwrap(), workflow: 0 };
    for stage in STAGES {
        let mut run = synthetic::Run::new(lab.id, "A");
        (run.purpose.mode, run.purpose.stage, run.purpose.slot) =
            (Mode::Stagewise, Some(stage.into()), Some(slot));
        lab.judge(run, |_| 3);
    }
    lab.against("System,Mode,Overview\nA,End to end,53.0\n,Stagewise,75.0\n", &[]).exits(0);
    lab.against("System,Overview\nStagewise\nA,75.0\nEnd-to-end\nA,53.0\n", &[]).exits(0);
    lab.against("System,Overview\nA,75.0\n", &[]).exits(1).says("A is taken as end to end");
    lab.against("System,Overview\nA,75.0\n", &["--stagewise"]).exits(0);
}
