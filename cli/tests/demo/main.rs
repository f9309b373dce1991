//! The demo, as a newcomer meets it.

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use support::{BINARY, Output, User};

const BUNDLE: &str = "scoreproof-demo/evidence.zip";

fn exact_scores(report: &Value) -> Vec<(&str, &str)> {
    let scores = report["scores"].as_array().unwrap().iter();
    scores.map(|score| (score["system"].as_str().unwrap(), score["exact"].as_str().unwrap())).collect()
}

/// Someone else, who has only the bundle and the policy.
fn stranger(operator: &User) -> User {
    let stranger = User::new();
    for name in ["evidence.zip", "trust.policy"] {
        std::fs::copy(operator.path("scoreproof-demo").join(name), stranger.path(name)).unwrap();
    }
    stranger
}

#[test]
fn it_tells_its_story_and_each_command_that_it_suggests_works() {
    let user = User::new();
    user.write("demo/task.toml", "a folder of the user's, which must not stand in for the built-in task");
    let output = Output::of(user.command(&["demo"]).env("PATH", ""), "").exits(0);
    insta::with_settings!({ filters => vec![(r"\b[0-9a-f]{8,}\b", "[id]"), (r"\d+ signed", "[n] signed")] }, {
        insta::assert_snapshot!(output.stdout);
    });
    for command in output.stdout.lines().filter_map(|line| line.strip_prefix("  scoreproof ")) {
        user.run(&command.split(' ').collect::<Vec<_>>()).exits(0);
    }
    assert!(
        std::fs::read_to_string(user.path("scoreproof-demo/report.html")).unwrap().contains("scripted-hasty")
    );
    assert!(!user.home().join("config").exists(), "the key is thrown away");
    assert!(!user.path(".scoreproof").exists());
}

#[test]
fn it_runs_twice_and_a_stranger_gets_the_same_scores() {
    let user = User::new();
    let first = user.json(&["demo"]);
    user.write("scoreproof-demo/notes.txt", "mine");
    user.write(BUNDLE, "tampered with");
    let second = user.json(&["demo"]);
    assert_eq!(exact_scores(&first), exact_scores(&second));
    assert!(user.path("scoreproof-demo/notes.txt").exists());

    let [careful, hasty] = &second["scores"].as_array().unwrap()[..] else { panic!("{second}") };
    assert_eq!(careful["reported"], careful["confirmed"]);
    assert_eq!((&careful["gates"], &hasty["confirmed"]), (&json!([]), &json!(["MC1"])));
    assert_eq!(hasty["gates"][0]["claims"], json!(["E1"]));
    assert!(hasty["caveats"].as_array().unwrap().contains(&json!("scripted agent")));

    let verdict = stranger(&user).json(&["verify", "evidence.zip", "--trust", "trust.policy"]);
    assert_eq!((&verdict["status"], &verdict["limited"]), (&json!("verified"), &json!([])));
    assert_eq!(exact_scores(&verdict), exact_scores(&second));

    // What stagewise runs are given as the earlier results is what the careful agent really measures.
    user.run(&["checkout", careful["run"].as_str().unwrap(), "files", "--ledger", BUNDLE]).exits(0);
    let figures = regex::Regex::new(r"-?\d+\.\d+|supported|failed").unwrap();
    for name in ["execution_results.md", "conclusions.md"] {
        let given = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/tasks/demo/upstream").join(name);
        let read = |path| {
            let text = std::fs::read_to_string(path).unwrap();
            figures.find_iter(&text).map(|found| found.as_str().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(read(user.path("files/submission").join(name)), read(given));
    }
}

#[test]
fn a_claims_timeline_has_the_findings_that_bear_on_it_and_no_others() {
    let user = User::new();
    user.run(&["demo"]).exits(0);
    let findings = |claim| {
        let replay = user.json(&["replay", "scripted-hasty", "--ledger", BUNDLE, "--claim", claim]);
        replay["events"].as_array().unwrap().iter().filter(|event| event["topic"] == "gate").count()
    };
    assert_eq!(["e1", "later days", "E2"].map(findings), [1, 1, 0]);
}

#[test]
fn it_replaces_nothing_that_it_did_not_write() {
    let user = User::new();
    user.run(&["init", "--ledger", "mine/ledger"]).exits(0);
    user.run(&["demo", "--out", "mine"]).exits(2).says("mine/ledger exists");
    user.write("other/evidence.zip", "mine");
    user.run(&["demo", "--out", "other"]).exits(2).says("other/evidence.zip exists");
    assert_eq!(std::fs::read(user.path("other/evidence.zip")).unwrap(), b"mine");
    user.run(&["key", "policy", "--ledger", "mine/ledger"]).exits(0);
}

#[test]
fn the_careful_agent_also_works_stage_by_stage() {
    let user = User::new();
    let runs = user.json(&["run", "demo", "--mode", "stagewise", "--agent", "scripted-careful"]);
    let judge = |run: &Value| user.json(&["judge", run["run"].as_str().unwrap()]);
    let cards: Vec<_> = runs["runs"].as_array().unwrap().iter().map(judge).collect();
    let scores: Vec<_> = cards.iter().map(|card| card["score"].as_str().unwrap()).collect();
    assert_eq!(scores, ["100.0", "100.0", "100.0", "100.0", "94.8", "95.8", "100.0"]);
}

#[test]
#[ignore = "needs unshare, and a kernel that lets it make a network namespace"]
fn it_runs_and_verifies_with_no_network() {
    let offline = |user: &User, arguments: &[&str]| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", BINARY, "--json"]).args(arguments);
        Output::of(command.current_dir(user.path("")).env("SCOREPROOF_HOME", user.home()), "").exits(0).json()
    };
    let user = User::new();
    let demo = offline(&user, &["demo"]);
    let verdict = offline(&stranger(&user), &["verify", "evidence.zip", "--trust", "trust.policy"]);
    assert_eq!(exact_scores(&verdict), exact_scores(&demo));
}
