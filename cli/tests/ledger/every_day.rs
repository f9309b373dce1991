//! Naming, listing and retracting runs, and hints that work as they are written.

use serde_json::json;

use crate::support::User;

/// `good` has a run that scores 100, and a later one of junk. `other` is not judged.
fn with_runs() -> User {
    let user = User::new();
    user.json(&["task", "new", "task"]);
    let junk = "echo 1 > submission/predictions.csv; echo no > submission/conclusions.md";
    for (system, agent) in [
        ("good", &["sh", "task/example-agent.sh"][..]),
        ("good", &["sh", "-c", junk]),
        ("other", &["sh", "task/example-agent.sh"]),
    ] {
        user.json(&[&["run", "task", "--system", system, "--"], agent].concat());
        if system == "good" {
            user.json(&["judge", "latest"]);
        }
    }
    user
}

/// Exports with `options`, and types the command that this prints, with `more`.
fn verify(user: &User, options: &[&str], more: &[&str]) -> crate::support::Output {
    let printed = user.run(&[&["export", "--out", "evidence.zip"], options].concat()).exits(0).stdout;
    let words = shlex::split(printed.lines().last().unwrap()).unwrap();
    user.run(&[&Vec::from_iter(words[1..].iter().map(String::as_str)), more].concat())
}

#[test]
fn a_retracted_run_leaves_the_mean_and_stays_in_sight() {
    let user = with_runs();
    let runs = user.json(&["runs"])["runs"].clone();
    assert_eq!(
        [&runs[0]["score"], &runs[2]["score"], &runs[2]["system"]],
        [&json!("100.0"), &json!(null), &json!("other")]
    );
    assert_eq!(user.json(&["score", "Good"])["run"], runs[1]["run"]);
    assert_eq!(user.json(&["show", "Good"])["id"], runs[1]["run"]);
    assert_eq!(user.json(&["show", "latest"])["id"], runs[2]["run"]);
    user.run(&["show", "nobody"]).exits(2).says("entry or blob");

    user.run(&["retract", "good", "--reason", "a slip"]).exits(0);
    user.run(&["retract", "latest", "--reason", "never mind"]).exits(0);
    user.run(&["retract", runs[1]["run"].as_str().unwrap(), "--reason", "again"])
        .exits(2)
        .says("already retracted");
    for name in ["good", "latest"] {
        user.run(&["retract", name, "--reason", "again"]).exits(2).says("already retracted");
    }
    assert_eq!(user.json(&["score", "good"])["run"], runs[0]["run"]);
    user.run(&["leaderboard"]).says("100.0").says("retracted after it was judged: a slip");
    user.run(&["runs"]).says("retracted before it was judged: never mind");
    user.write("table.csv", "System,Overview\ngood,100.0\n");
    verify(&user, &["good"], &[]).exits(0).says("it retracts 2 runs").says("a slip");
    verify(&user, &[], &["--against", "table.csv"]).exits(3).says("retracted after it was judged");
}

#[test]
fn the_starter_verifies_as_it_is_and_keeps_back_labels_of_ones_own() {
    let user = with_runs();
    let verdict = verify(&user, &["--without", "other"], &["--json"]).exits(0).json();
    assert_eq!(
        (verdict["scores"].as_array().unwrap().len(), &verdict["left_out"][0]["system"]),
        (2, &json!("other"))
    );
    user.run(&["verify", "evidence.zip", "--key", "nonsense"]).exits(2).says("a key looks like");
    let untrusted = user.run(&["verify", "evidence.zip"]).exits(3).stdout;
    let hint = shlex::split(untrusted.lines().last().unwrap()).unwrap();
    user.run(&["verify", "evidence.zip", &hint[0], &hint[1]]).exits(0);

    let labels = std::fs::read_to_string(user.path("task/evaluator/labels.csv")).unwrap();
    user.write("task/evaluator/labels.csv", labels.replacen('1', "2", 1));
    user.json(&["run", "task", "--system", "own", "--", "sh", "task/example-agent.sh"]);
    user.run(&["export", "--out", "evidence.zip", "own"])
        .exits(0)
        .says("evaluator-only text, which --disclose includes");
}

#[test]
fn a_slip_is_called_what_it_is() {
    let user = with_runs();
    let card = user.json(&["score", "good"]);
    user.run(&["score", &card["task"]["id"].as_str().unwrap()[..12]])
        .exits(2)
        .says("is the id of the task `task`, and not of a run");
    user.run(&["checkout", card["evaluation"].as_str().unwrap(), "files"])
        .exits(2)
        .says("is the id of an evaluation of run");
    user.run(&["score", "nobody"]).exits(2).says("no system has that name");
    user.write("results.jsonl", "{\"loss\": 1}\n");
    user.run(&["import", "results.jsonl"]).exits(2).says("`scoreproof record` takes any JSON lines");
    user.write("profile.toml", "[[node]]\nid = 'a'\nwieght = 1\n");
    assert!(
        !user
            .run(&["score", "good", "--profile", "profile.toml"])
            .exits(2)
            .says("line 3")
            .stderr
            .contains("\\n")
    );
    user.write("table.csv", "System,Speed\ngood,1\n");
    assert!(!user.run(&["verify", "--against", "table.csv"]).exits(2).stderr.contains("--profile"));
    let task = std::fs::read_to_string(user.path("task/task.toml")).unwrap();
    user.write("task/task.toml", task.replace("\"S5\"", "\"completion\""));
    user.run(&["task", "check", "task"]).exits(1).says("use one of S1, S2");
}

#[test]
fn the_printed_command_verifies_a_bundle_with_an_import() {
    let (author, reviewer) = (with_runs(), User::new());
    let [key, bundle] = [
        author.json(&["export", "--out", "evidence.zip"])["key"].as_str().unwrap().to_owned(),
        author.path("evidence.zip").display().to_string(),
    ];
    reviewer.json(&["import", &bundle, "--key", &key]);
    verify(&reviewer, &[], &[]).exits(0);
    let only_one = reviewer.run(&["verify", "evidence.zip", "--key", &key]);
    only_one.exits(3).says("signed by a key that you did not name");
}

#[test]
fn a_thing_in_the_wrong_place_is_sent_to_the_right_one() {
    let user = with_runs();
    user.json(&["export", "--out", "evidence.zip"]);
    for (line, hint) in [
        ("audit evidence.zip", "`scoreproof verify FILE` checks a bundle"),
        ("--ledger evidence.zip retract latest --reason none", "a bundle can only be read"),
        ("verify evidence.zip --trust lab+1a2b3c4d+AbCd", "a key goes after --key"),
        ("score good --profile researchflow", "give a TOML file"),
        ("leaderboard --mode stagewise", "No run fits those options"),
        ("seal latest", "it is already sealed"),
    ] {
        user.run(&Vec::from_iter(line.split(' '))).says(hint);
    }
}
