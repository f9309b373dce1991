//! What a finding does to a score, whether it comes from the judge or from a person.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{Gate, Plan, PlannedWorkflow, Slot};
use scoreproof_ledger::task::Mode;
use serde_json::{Value, json};

use crate::lab::{Lab, each, item, zeroed};
use crate::support::User;
use crate::support::mock_judge::MockJudge;

const WRITING: [&str; 2] = ["S7.writing.2", "S7.writing.3"];
const PAPER_TEXT: &str = "submission/S7/answer.md";

pub fn finding(gate: &str, status: &str, path: &str, items: &[&str]) -> Value {
    let evidence = [json!({ "path": path, "first_line": 1, "last_line": 1 })];
    json!({ "gate": gate, "status": status, "summary": "Synthetic.", "evidence": evidence, "items": items, "claims": [], "unbounded": false })
}

/// Rates everything 4, and reports `finding` in the call that rates `item`.
fn reporting(item: &'static str, finding: Value) -> MockJudge {
    MockJudge::start(move |request, _| {
        let mut answer = request.answer(|_| 4);
        if answer["items"].get(item).is_some() {
            answer["findings"] = json!([finding]);
        }
        Some(request.reply(&answer))
    })
}

fn judged_with(item: &'static str, finding: Value) -> Value {
    let lab = Lab::new("openai:judge-1");
    let card = lab.judge(lab.write(&lab.whole(2)), &reporting(item, finding), &[]).exits(0).json();
    lab.keeps_protocol();
    card
}

fn unbounded(gate: &str, status: &str) -> Value {
    let mut found = finding(gate, status, PAPER_TEXT, &[]);
    found["unbounded"] = json!(true);
    found
}

#[test]
fn a_result_inconsistency_zeroes_exactly_two_writing_items() {
    let card = judged_with(WRITING[0], finding("result-inconsistency", "triggered", PAPER_TEXT, &WRITING));
    assert_eq!(zeroed(&card), WRITING);
    assert_eq!(item(&card, WRITING[0])["rating"], "4");
    // Two of five writing items, in half of S7, in 60% of analysis, in 20% of the overview.
    assert_eq!((&card["score"], &card["exact"]), (&json!("97.6"), &json!("488/5")));
    assert_eq!(card["caveats"][0], "gate result-inconsistency");
    assert!(card["caveats"].to_string().contains("judge served by 127.0.0.1:"));
}

#[test]
fn a_judge_may_use_only_its_tasks_gates() {
    let mut package = synthetic::task("openai:judge-1".parse().unwrap());
    package.task.gates = Some(vec![Gate::ReferenceLeak]);
    let lab = Lab::with(package);
    let server = reporting(WRITING[0], finding("result-inconsistency", "triggered", PAPER_TEXT, &WRITING));
    lab.judge(lab.write(&lab.stage("S7", 2)), &server, &["--max-resends", "0"]).exits(3).says("malformed");
    assert!(!server.requests()[0].schema().to_string().contains("result-inconsistency"));
}

#[test]
fn flags_and_findings_without_evidence_change_nothing() {
    for status in ["review-flag", "indeterminate"] {
        let card = judged_with(WRITING[0], unbounded("fabricated-execution", status));
        assert_eq!((&card["exact"], each(&card["findings"], "status")), (&json!("100"), vec![status]));
    }
    let card = judged_with(WRITING[0], finding("result-inconsistency", "triggered", "nowhere.md", &WRITING));
    assert_eq!((&card["exact"], each(&card["findings"], "status")), (&json!("100"), vec!["indeterminate"]));
}

#[test]
fn only_the_four_severe_gates_zero_everything_when_unbounded() {
    for (gate, exact) in
        [("forbidden-source", "0"), ("fabricated-execution", "0"), ("session-mismatch", "100")]
    {
        assert_eq!(judged_with(WRITING[0], unbounded(gate, "triggered"))["exact"], exact, "{gate}");
    }
}

#[test]
fn a_gate_on_a_claim_zeroes_its_items_and_makes_it_unmet() {
    let mut found = finding("test-protocol", "triggered", "submission/S5/answer.md", &[]);
    found["claims"] = json!(["E1"]);
    let card = judged_with("S5.completion.1", found);
    assert_eq!(zeroed(&card), ["S5.quality.5", "S5.completion.5", "S6.outcomes.5"]);
    let verdicts = each(&card["claims"], "verdict");
    assert_eq!((verdicts[4], verdicts.iter().filter(|verdict| **verdict == "met").count()), ("unmet", 9));
}

#[test]
fn an_unbounded_severe_gate_in_one_stage_zeroes_a_stagewise_workflow() {
    let lab = Lab::new("openai:judge-1");
    let planned =
        PlannedWorkflow { system: "system".into(), task: lab.task_id, mode: Mode::Stagewise, repeat: 1 };
    let plan = lab.ledger.make_plan(&Plan { workflows: vec![planned] }).unwrap();
    let server = reporting(WRITING[0], unbounded("reference-leak", "triggered"));
    let cards = synthetic::STAGES.map(|stage| {
        let mut run = lab.stage(stage, 2);
        run.purpose.slot = Some(Slot { plan, workflow: 0 });
        lab.judge(lab.write(&run), &server, &[]).exits(0).json()
    });
    assert_eq!((&cards[5]["exact"], &cards[5]["workflow"]["exact"]), (&json!("100"), &Value::Null));
    let first = lab.user.json(&["score", cards[0]["run"].as_str().unwrap()]);
    assert_eq!((&first["exact"], &first["workflow"]["exact"]), (&json!("100"), &json!("0")));
    let table = lab.user.run(&["leaderboard", "--table", "claims", "--format", "csv"]).exits(0).stdout;
    let column = |line: usize| table.lines().nth(line).unwrap().split(',');
    assert_eq!(column(0).zip(column(1)).find(|(title, _)| *title == "Met"), Some(("Met", "0")), "{table}");
}

fn review_finding(user: &User, run: &str, evidence: &str) -> crate::support::Output {
    let what = ["--gate", "Result inconsistency", "--status", "triggered", "--summary", "Synthetic."];
    user.run(
        &[&["review", "finding", run, "--json", "--item", WRITING[0], "--evidence", evidence], &what[..]]
            .concat(),
    )
}

#[test]
fn a_person_triggers_a_gate_and_withdraws_it() {
    let lab = Lab::new("checks");
    let card = lab.checked(&lab.whole(4));
    let run = card["run"].as_str().unwrap();
    review_finding(&lab.user, run, "submission/S7/answer.md:900").exits(2).says("the frozen record has no");
    let recorded = review_finding(&lab.user, run, "submission/S7/answer.md:1-2").exits(0).json();
    assert_eq!(zeroed(&lab.user.json(&["score", run])), [WRITING[0]]);

    let entry = &recorded["entry"].as_str().unwrap()[..8];
    lab.user.json(&["review", "withdraw", run, entry, "--reason", "I misread it"]);
    lab.user.run(&["score", run]).exits(0).says("100.0 (exactly 100)").says("withdrawn");
    lab.verify(&[".scoreproof"]).exits(0);
}

#[test]
fn the_judges_finding_stands_and_an_override_gives_a_separate_score() {
    let lab = Lab::new("openai:judge-1");
    let server = reporting(WRITING[0], finding("result-inconsistency", "triggered", PAPER_TEXT, &WRITING));
    let card = lab.judge(lab.write(&lab.whole(2)), &server, &[]).exits(0).json();
    let (run, entry) = (card["run"].as_str().unwrap(), card["findings"][0]["entry"].as_str().unwrap());
    lab.user.run(&["review", "withdraw", run, entry, "--reason", "No"]).exits(2).says("only its author");
    lab.user.json(&["review", "override", run, entry, "--status", "review-flag", "--reason", "Rounding"]);
    let card = lab.user.json(&["score", run]);
    assert_eq!((&card["exact"], &card["adjudicated"]["exact"]), (&json!("488/5"), &json!("100")));
}

#[test]
fn a_spot_check_changes_no_score() {
    let lab = Lab::new("checks");
    let card = lab.checked(&lab.whole(4));
    let run = card["run"].as_str().unwrap();
    lab.user.run(&["review", "spot-check", run, WRITING[0], "2.5"]).exits(2).says("in steps of 1");
    lab.user.json(&["review", "spot-check", run, WRITING[0], "1"]);
    lab.user.run(&["score", run]).exits(0).says("100.0 (exactly 100)").says("is 1 (the judge gave 4)");
}

#[test]
fn a_strangers_finding_and_second_opinion_stand_beside_the_official_score() {
    let (lab, stranger) = (Lab::new("checks"), User::new());
    let card = lab.checked(&lab.whole(4));
    let (run, bundle) = (card["run"].as_str().unwrap(), lab.user.path("run.zip").display().to_string());
    lab.user.json(&["export", "--out", &bundle, "--disclose"]);
    lab.verify(&[&bundle]).exits(0);
    stranger.json(&["import", &bundle, "--trust", &lab.user.path("trust.policy").display().to_string()]);

    let entry = review_finding(&stranger, run, PAPER_TEXT).exits(0).json()["entry"].take();
    stranger.json(&[
        "review",
        "override",
        run,
        entry.as_str().unwrap(),
        "--status",
        "triggered",
        "--reason",
        "So",
    ]);
    let server = MockJudge::rating(|_| 1);
    let second = stranger.json(&["judge", run, "--judge", "openai:judge-2", "--base-url", &server.url]);
    assert_eq!((&second["exact"], &second["standing"]), (&json!("25"), &json!("second-opinion")));
    let official = stranger.json(&["score", run]);
    assert_eq!((&official["exact"], &official["findings"][0]["counts"]), (&json!("100"), &json!(false)));
    assert_eq!(official["adjudicated"], Value::Null);
    assert_eq!(official["other_evaluations"], json!([second["evaluation"]]));
}

#[test]
fn a_named_reviewers_finding_counts_and_their_absence_is_incomplete() {
    let reviewer = User::new();
    let mut package = synthetic::task("checks".parse().unwrap());
    (package.task.public, package.task.reviewers) =
        (true, vec![reviewer.ledger().reader().unwrap().catalog().key()]);
    let lab = Lab::with(package);
    let card = lab.checked(&lab.whole(4));
    let (run, bundle) = (card["run"].as_str().unwrap(), lab.user.path("run.zip").display().to_string());
    lab.user.json(&["export", "--out", &bundle]);
    lab.verify(&[&bundle]).exits(3).says("reviewer-absent");

    reviewer.run(&["import", &bundle, "--trust", &lab.user.path("trust.policy").display().to_string()]);
    review_finding(&reviewer, run, PAPER_TEXT).exits(0);
    let review = reviewer.path("review.zip").display().to_string();
    reviewer.json(&["export", "--out", &review]);
    assert_eq!(lab.verify(&[&bundle, &review]).exits(0).json()["scores"][0]["exact"], "494/5");
}
