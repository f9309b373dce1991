//! Evaluator-only text stays behind by default, and nothing else can hide under that name.

use scoreproof_ledger::BlobId;
use scoreproof_ledger::bundle::Withheld;
use scoreproof_ledger::task::Mode;
use scoreproof_verify::Status;
use serde_json::json;

use crate::lab::{Bundle, Lab, blob_member};
use crate::support::mock_judge::MockJudge;

const SECRETS: [&str; 4] =
    ["Synthetic criterion", "Synthetic reference", "Synthetic rubric", "Synthetic paper-derived"];
const DERIVED: &str = "Synthetic paper-derived output of S1.\n";

fn private() -> Lab {
    Lab::with(|_| {})
}

fn second_stage(lab: &Lab) -> scoreproof_fixtures::synthetic::Run {
    let mut run = lab.plan_run("one");
    (run.purpose.mode, run.purpose.stage) = (Mode::Stagewise, Some("S2".into()));
    run
}

#[test]
fn evaluator_only_text_is_withheld_unless_it_is_public_or_disclosed() {
    let lab = private();
    lab.add(&second_stage(&lab));
    let bundle = lab.bundle(&[]);
    assert!(!SECRETS.iter().any(|secret| bundle.holds(secret)));
    let verdict = lab.verdict(&["honest.zip"]);
    assert_eq!(verdict["status"], "verified", "{verdict}");
    assert_eq!(verdict["withheld"].as_array().unwrap().len(), lab.task.evaluator_only().len());
    lab.verify(&["honest.zip"]).says("files of evaluator-only text");

    for bundle in [lab.bundle(&["--disclose"]), Lab::new().bundle(&[])] {
        assert!(SECRETS.iter().all(|secret| bundle.holds(secret)));
    }
    lab.run(&["export", "--out", "honest.zip", "--disclose"]).says("of them evaluator-only");
}

#[test]
fn withheld_blobs_can_be_supplied_later() {
    let lab = private();
    lab.judged("one", 3);
    let output = lab.run(&["export", "--out", "evidence.zip"]).exits(0);
    output.says("judge replies, with rationales").says("Readers will be told");
    let withholding = Bundle::read(&lab.path("evidence.zip"));
    assert!(!SECRETS.iter().any(|secret| withholding.holds(secret)));
    // The words that the run's fourth point needed.
    assert!(!withholding.holds(":4]"));
    // The checks decide these ratings, so without them the score is shown but not established.
    lab.verify(&["evidence.zip"]).exits(3).says("Score (incomplete)").says("75.0");

    let disclosed = lab.bundle(&["--disclose"]);
    let withheld = withholding.statement().predicate.withheld;
    for (number, Withheld { blob, .. }) in withheld.iter().enumerate() {
        lab.write(&format!("handed-over/{number}.txt"), &disclosed.0[&blob_member(*blob)]);
    }
    for supply in ["handed-over", "honest.zip"] {
        lab.verify(&["evidence.zip", "--supply", supply]).exits(0).says("supplied since, and checked");
    }
    lab.verify(&["evidence.zip", "honest.zip"]).exits(0);

    disclosed.with(&blob_member(lab.task.wording), "{}").write(&lab.path("altered.zip"));
    lab.verify(&["evidence.zip", "--supply", "altered.zip"]).exits(1).says("[damaged-blob]");
    lab.write("wrong.txt", "another rubric");
    lab.verify(&["evidence.zip", "--supply", "wrong.txt"]).exits(3);
}

fn a_reply(lab: &Lab) -> BlobId {
    let evidence = lab.ledger().evidence().unwrap();
    let (_, evaluation) = evidence.streams().last().unwrap();
    let entries = evidence.entries(evaluation.id).unwrap();
    entries.iter().find(|entry| entry.event.kind() == "judge.responded").unwrap().event.blobs()[0]
}

#[test]
fn a_reply_withheld_by_id_makes_it_incomplete_and_shows_the_signed_reason() {
    let lab = Lab::new();
    lab.judged("one", 3);
    let reply = a_reply(&lab);
    lab.run(&["export", "--out", "evidence.zip", "--withhold", &reply.short()]).exits(2).says("--reason");
    lab.run(&["export", "--out", "evidence.zip", "--withhold", "00000000", "--reason", "x"])
        .exits(2)
        .says("no blob");
    let bundle = lab.bundle(&["--withhold", &reply.short(), "--reason", "it names a patient"]);
    assert!(!bundle.0.contains_key(&blob_member(reply)));
    let output = lab.verify(&["honest.zip"]).exits(3).says("incomplete [withheld-evidence]");
    output.says("`judge.responded`").says("it names a patient");
    assert_eq!(lab.verdict(&["honest.zip"])["scores"], json!([]), "a score is never taken on trust");
    lab.verify(&["honest.zip", "--supply", ".scoreproof"]).exits(0).says("75.0");
}

#[test]
fn neither_a_reply_nor_a_frozen_file_passes_for_evaluator_only() {
    // This operator even planned ahead, and classed a file of the submission when it froze the task.
    let frozen = BlobId::of(b"an embarrassing log");
    let lab = Lab::with(|package| {
        package.task.public = true;
        package.task.paper_derived.insert(package.blobs.add("an embarrassing log"));
    });
    let run = lab.add(&lab.plan_run("one").file("work/log.txt", "an embarrassing log"));
    lab.json(&["judge", &run.short()]);
    let bundle = lab.bundle(&[]);
    for blob in [a_reply(&lab), frozen] {
        let forged = bundle.without(&blob_member(blob)).signed_again(&lab.key(), |statement| {
            statement.predicate.withheld.push(Withheld { blob, reason: None });
        });
        let verdict = lab.verify_forged(&forged);
        assert_eq!(verdict.status, Status::Incomplete, "{verdict:?}");
        assert!(verdict.problems[0].message.contains("as evaluator-only, which it is not"), "{verdict:?}");
    }
}

#[test]
fn a_public_task_has_no_text_to_withhold() {
    let lab = Lab::new();
    lab.add(&lab.plan_run("one"));
    let blob = lab.task.calls[0].rubric;
    let forged = lab.bundle(&[]).without(&blob_member(blob)).signed_again(&lab.key(), |statement| {
        statement.predicate.withheld.push(Withheld { blob, reason: None });
    });
    forged.write(&lab.path("forged.zip"));
    lab.verify(&["forged.zip"]).exits(3).says("though its task is public");
}

#[test]
fn a_private_task_that_a_model_judged_verifies_and_says_what_was_limited() {
    let lab = Lab::with(|package| package.task.judge = "openai:mock".parse().unwrap());
    lab.judge_with(lab.add(&second_stage(&lab)), &MockJudge::rating(|_| 3)).exits(0);
    let bundle = lab.bundle(&[]);
    assert!(!SECRETS.iter().any(|secret| bundle.holds(secret)));
    let output = lab.verify(&["honest.zip"]).exits(0).says("75.0").says("withheld text limits some");
    output.says("not checked: that each request's bytes are its parts");
    lab.verify(&["honest.zip", "--supply", ".scoreproof"]).exits(0).says("every check holds\n");
}

#[test]
fn a_frozen_copy_of_evaluator_only_text_stops_the_export_for_a_ruling() {
    let lab = private();
    lab.add(&second_stage(&lab).file("work/copy.md", DERIVED));
    let copy = BlobId::of(DERIVED.as_bytes()).short();
    lab.run(&["export", "--out", "honest.zip"])
        .exits(1)
        .says("a copy of evaluator-only text")
        .says("work/copy.md");
    assert!(!lab.path("honest.zip").exists());

    assert!(!lab.bundle(&["--withhold", &copy, "--reason", "from the paper"]).holds(DERIVED));
    lab.verify(&["honest.zip"]).exits(3).says("work/copy.md");
    let allowed = lab.bundle(&["--allow", &copy]);
    assert!(allowed.holds(DERIVED) && !allowed.holds("output of S2"));
    lab.verify(&["honest.zip"]).exits(0);
}
