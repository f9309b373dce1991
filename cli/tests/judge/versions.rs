//! A released rules version keeps its answers, and what a later release wrote spoils only its own stream.

use std::path::Path;

use rayon::prelude::*;
use scoreproof_ledger::event::{EvaluationPurpose, Purpose};
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_rules::Run;
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::support::mock_judge::MockJudge;
use crate::support::{Output, User, assert_holds};

fn vector(rules: u32, file: &str) -> String {
    format!("{}/../fixtures/vectors/rules-{rules}/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn facts(rules: u32, file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(vector(rules, file)).unwrap()).unwrap()
}

#[test]
fn the_vectors_of_rules_1_verify_with_their_frozen_facts() {
    assert_vectors_hold(1);
}

#[test]
fn the_vectors_of_rules_2_verify_with_their_facts() {
    assert_vectors_hold(2);
}

#[test]
fn a_project_that_the_first_release_left_unfinished_is_carried_on() {
    assert_eq!(carry_on(1).len(), 3);
}

#[test]
fn a_project_left_unfinished_under_rules_2_is_carried_on() {
    let (scores, private) = (carry_on(2), &facts(2, "unfinished.json")["private"]);
    assert_eq!(scores.len(), 4);
    assert_holds(scores.iter().find(|score| score["run"] == private["run"]).unwrap(), private);
}

fn assert_vectors_hold(rules: u32) {
    let (user, expected, bundle) = (User::new(), facts(rules, "expected.json"), vector(rules, "bundle.zip"));
    let verdict = user.json(&["verify", &bundle, "--trust", &vector(rules, "trust.policy")]);
    assert_holds(&verdict, &expected["verify"]);
    assert_eq!(verdict["status"], "verified");
    let mut limited = verdict["limited"].as_array().unwrap().iter();
    let private = expected["private"].as_array().cloned().unwrap_or_default();
    assert_eq!(limited.find(|caveat| !private.contains(&caveat["stream"])), None);
    Vec::from_iter(expected["scores"].as_object().unwrap()).into_par_iter().for_each(|(id, card)| {
        assert_holds(&user.run(&["score", id, "--json", "--ledger", &bundle]).json(), card);
    });
}

/// Finishes the project, and returns the scores that `verify` then gives.
fn carry_on(rules: u32) -> Vec<Value> {
    let (user, left) = (User::new(), facts(rules, "unfinished.json"));
    let project = std::fs::File::open(vector(rules, "unfinished.zip")).unwrap();
    zip::ZipArchive::new(project).unwrap().extract(user.path("")).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = user.command(&[&["--json", "--ledger", "ledger"], arguments].concat());
        Output::of(command.env("SCOREPROOF_HOME", user.path("home")), "").exits(0).json()
    };
    let task = scoreproof_tasks::load(Path::new(&user.path("task"))).unwrap().package.task;
    assert_eq!(json!(task.id()), left["task"], "the same folder is the same task");
    for (name, requests) in [("never_judged", 2), ("open", 1), ("sealed", 1)] {
        let (left, server) = (&left["runs"][name], MockJudge::rating(|_| 2));
        let card = run(&["judge", left["run"].as_str().unwrap(), "--base-url", &server.url]);
        assert_eq!((&card["standing"], server.requests().len()), (&json!("official"), requests), "{name}");
        for (id, rating) in left["ratings"].as_object().into_iter().flatten() {
            assert_eq!(crate::lab::item(&card, id)["rating"], *rating);
        }
    }
    user.write("trust.policy", run(&["key", "policy"])["policy"].as_str().unwrap());
    run(&["export", "--out", "all.zip"]);
    let verdict = run(&["verify", "ledger", "all.zip", "--trust", "trust.policy"]);
    verdict["scores"].as_array().unwrap().clone()
}

#[test]
fn an_unknown_judge_purpose_or_version_leaves_only_its_own_stream_incomplete() {
    let lab = Lab::new("checks");
    let [untouched, run] = [1, 2].map(|rating| lab.write(&lab.stage("S3", rating)));
    lab.user.json(&["judge", &untouched.short()]);
    let run = Run::load(&lab.ledger.evidence().unwrap(), run).unwrap().citation().unwrap();
    let evaluation = |judge, rules| Purpose::Evaluation(EvaluationPurpose { run, judge, rules });
    let later = |kind: &str, body| Purpose::Unknown { kind: kind.into(), body };
    let purposes = [
        (evaluation(JudgeSpec::Checks, 99), "unknown-rules"),
        (evaluation(JudgeSpec::Unknown("oracle:delphi".into()), 2), "unknown-judge"),
        (later("tournament", json!({ "rounds": 3 })), "unknown-purpose"),
        (
            later("evaluation", json!({ "run": run, "judge": "checks", "rules": 3, "panel": 5 })),
            "unknown-purpose",
        ),
    ];
    let mut expected = Vec::new();
    for (purpose, code) in purposes {
        let writer = lab.ledger.open_stream(purpose).unwrap();
        expected.push(json!([code, writer.id()]));
        lab.ledger.seal(writer).unwrap();
    }
    expected.sort_by_key(Value::to_string);
    lab.user.json(&["export", "--disclose", "--out", "all.zip"]);
    for place in [".scoreproof", "all.zip"] {
        let verdict = lab.verify(&[place]).exits(3).json();
        let problems = verdict["problems"].as_array().unwrap().iter();
        let mut found: Vec<_> = problems.map(|problem| json!([problem["code"], problem["stream"]])).collect();
        found.sort_by_key(Value::to_string);
        assert_eq!((&verdict["status"], &found), (&json!("incomplete"), &expected));
        assert_eq!(
            [&verdict["scores"][0]["exact"], &verdict["scores"][1]["exact"]],
            [&json!("25"), &Value::Null]
        );
        [["log"], ["leaderboard"]].iter().for_each(|view| drop(lab.user.json(&[view[0], "--ledger", place])));
    }
    lab.user.json(&["export", &untouched.short(), "--disclose", "--out", "one.zip"]);
    lab.verify(&["one.zip"]).exits(0);
    lab.checked(&lab.stage("S3", 3));
}
