//! Real result files, and logs that the real Inspect writes now.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::imports::verify;
use crate::support::{Output, User, shared};
use crate::{audit, checks};

/// The verdict that a line of `SOURCES.tsv` calls for, and the first headline where that should match.
fn expected(headline: &str, found: &str) -> (&'static str, Option<f64>) {
    let first = headline.split(';').next().unwrap().rsplit(['=', ' ']).next().unwrap();
    match found {
        _ if found.contains("MISMATCH") => ("mismatch", None),
        _ if found.contains("MATCH") => ("match", Some(first.parse().unwrap())),
        _ => ("incomplete", None),
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_shared_file_gives_its_value_and_verdict() {
    let (user, folder) = (User::new(), shared("data/results"));
    let sources = std::fs::read_to_string(folder.join("SOURCES.tsv")).unwrap();
    let lines = sources.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let mut audited = 0;
    for fields in lines.filter(|fields| fields[6] != "-") {
        let (file, (verdict, value)) = (fields[0], expected(fields[5], fields[6]));
        let report = audit(&user, &[folder.join(file).to_str().unwrap()]).json();
        assert_eq!(report["verdict"], verdict, "{file}");
        if let Some(value) = value {
            let ours: f64 = checks(&report)[0]["recomputed"].as_str().unwrap().parse().unwrap();
            assert!(ours == value || (ours - value).abs() < 1e-11, "{file}: {ours}");
        }
        if let Some((_, rest)) = fields[6].split_once("leaves ") {
            let leaves = format!(" {} leaves", rest.split(' ').next().unwrap());
            assert!(report["sources"][0]["notes"][0].as_str().unwrap().contains(&leaves), "{file}");
        }
        audited += 1;
    }
    assert_eq!(audited, 34);
    let edited = folder.join("inspect/zstd-two-epochs-edited.eval");
    audit(&user, &[edited.to_str().unwrap()]).exits(1).says("and its event I");
}

#[test]
#[ignore = "needs ../shared"]
fn every_shared_result_is_imported_and_verifies() {
    let user = User::new();
    let imported = user.json(&["import", shared("data/results").to_str().unwrap()]);
    user.json(&["export", "--out", "evidence.zip"]);
    // Some of them contradict themselves.
    let verdict = verify(&user, &["evidence.zip", "--json"]).exits(3).json();
    assert!(
        verdict["problems"]
            .as_array()
            .unwrap()
            .iter()
            .all(|problem| problem["code"] == "import-contradicted")
    );
    let scores = |report: &Value| -> Vec<Value> {
        report["imports"].as_array().unwrap().iter().map(|import| import["score"].clone()).collect()
    };
    assert_eq!((scores(&verdict).len(), scores(&verdict)), (29, scores(&imported)));
}

#[test]
#[ignore = "needs ../shared"]
fn the_built_in_tables_are_the_published_ones() {
    for table in shared("published").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(
            scoreproof_fixtures::audits::table(&table),
            Some(&*std::fs::read(&table).unwrap()),
            "{table:?}"
        );
    }
}

#[test]
#[ignore = "needs inspect-ai"]
fn logs_of_the_real_inspect_match_under_every_reducer() {
    let user = User::new();
    let mut python = Command::new("python3");
    python.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", user.home());
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/audit/inspect_logs.py"));
    Output::of(python.arg("small").arg(user.path("logs")).current_dir(user.path("")), "").exits(0);

    for log in ["reducers.eval", "reducers.json"] {
        let report = audit(&user, &[&format!("logs/{log}")]).exits(0).json();
        for reducer in
            ["mean", "median", "mode", "majority", "max", "min", "at_least_2", "pass_at_2", "pass_k_2"]
        {
            for row in ["scalar", "keyed.a", "model_graded_qa"].map(|scorer| format!("{scorer} ({reducer})"))
            {
                assert_eq!(crate::cell(&report, &row, "stderr")["verdict"], "match");
            }
        }
    }
    audit(&user, &["logs/collect.eval", "logs/unreduced.eval"]).exits(0);
    audit(&user, &["logs/declared-edit.eval"]).exits(0).says("as the log declares");
    audit(&user, &["logs/own-metric.eval"]).exits(3).says("a metric of the task's own");

    let id = user.json(&["import", "logs/judged.eval"])["imports"][0]["run"].as_str().unwrap().to_owned();
    user.run(&["explain", &id, "2"]).exits(0).says("Question 1?").says("reply of mockllm/judge");
    verify(&user, &[]).exits(0);
}

#[test]
#[ignore = "needs ../shared"]
fn no_correct_file_of_an_older_tool_is_accused() {
    let (user, folder) = (User::new(), shared("cases/audit"));
    for case in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let expected = match case.file_stem().unwrap().to_str().unwrap() {
            "flipped-grades" | "average-column" => "mismatch",
            "old-format" | "undated-samples" => "incomplete",
            "old-own-accuracy" => "unsupported",
            _ => "match",
        };
        assert_eq!(audit(&user, &[case.to_str().unwrap()]).json()["verdict"], expected, "{case:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_files_of_each_format_give_their_published_figures_and_verify() {
    let (user, folder) = (User::new(), shared("data/formats"));
    let path = |name: &str| folder.join(name).display().to_string();
    for (name, published) in [
        ("harbor/mux-gpt-5.2", "60.7"),
        ("harbor/harness-agent-k5", "0.4247"),
        ("alpaca-eval/alpaca-7b", "2.591450540223603"),
        ("alpaca-eval/ghost-7b-alpha", "70.44"),
        ("alpaca-eval/text_davinci_001", "15.17%"),
        ("swe-bench/vexp", "73.0%"),
        ("swe-bench/sweagent-gpt4-lite", "18%"),
        ("mt-bench/llama-2-7b-chat", "6.534591"),
        ("tau-bench/gpt-4o-airline.json", "0.420"),
        ("tau-bench/toolorchestra", "56.0"),
        ("arena-hard/ko", "56.46"),
        ("arena-hard/ru", "56.25"),
        ("healthbench", "83.3"),
        ("helm", "0.174"),
    ] {
        audit(&user, &[&path(name), "--expect", published]).exits(0);
        assert_ne!(audit(&user, &[&path(name), "--expect", "99.1"]).exit, 0, "{name}");
        user.json(&["import", &path(name)]);
    }
    audit(&user, &[&path("harbor/nexau-run-1")]).exits(1).says("is listed, and is not here");
    let report = audit(
        &user,
        &[&path("alpaca-eval"), "--against", &path("alpaca-eval/alpaca_eval_gpt4_leaderboard.csv")],
    )
    .json();
    assert_eq!(
        (&crate::cell(&report, "ghost-7b-alpha", "n_wins")["verdict"], &report["counts"]["mismatch"]),
        (&"match".into(), &0.into())
    );
    user.json(&["export", "--out", "evidence.zip"]);
    verify(&user, &["evidence.zip"]).exits(0);
    assert_eq!(user.json(&["leaderboard", "evidence.zip"])["externals"].as_array().unwrap().len(), 14);
}
