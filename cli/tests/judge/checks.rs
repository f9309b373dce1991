//! The embedded judge, which rates by the rules that items declare.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::Report;
use scoreproof_ledger::task::Check;
use serde_json::{Value, json};

use crate::lab::{Lab, item};

const ITEM: &str = "S3.specification.1";
const FILE: &str = "submission/S3/file";

fn lab_with(checks: Value, labels: &str) -> Lab {
    let checks: Vec<Check> = serde_json::from_value(checks).unwrap();
    let mut package = synthetic::task_with("checks".parse().unwrap(), |wording| {
        wording.items.get_mut(ITEM).unwrap().checks = checks;
    });
    let labels = package.blobs.add(labels);
    package.task.held_back.insert("labels".into(), labels);
    Lab::with(package)
}

/// Asserts whether each content of the file passes `check`, and returns the last one's item.
#[track_caller]
fn decides(check: Value, labels: &str, cases: &[(&str, bool)]) -> Value {
    let lab = lab_with(json!([check]), labels);
    let rated = cases.iter().map(|(content, passes)| {
        let rated = item(&lab.checked(&lab.stage("S3", 0).file(FILE, *content)), ITEM).clone();
        assert_eq!(rated["rating"], if *passes { "4" } else { "0" }, "{content:?}: {rated}");
        rated
    });
    let last = rated.collect::<Vec<_>>().pop().unwrap();
    lab.keeps_protocol();
    last
}

fn metric(metric: &str, is: &str, threshold: &str) -> Value {
    json!({ "check": "metric", "metric": metric, "path": FILE, "labels": "labels", "minus": null, "is": is, "threshold": threshold })
}

#[test]
fn files_sections_and_words() {
    decides(json!({ "check": "exists", "path": FILE }), "", &[("x", true), ("", false)]);
    let sections = [
        ("\u{feff}## **2.1 LIMITS**\r\n\r\nFew.\r\n", true),
        ("# Limits\n## Data\nFew.\n", true),
        ("# Limits\n# Next\nText.\n", false),
        ("Limits\nFew.\n", false),
    ];
    decides(json!({ "check": "section", "path": FILE, "heading": "Limits" }), "", &sections);
    let words = [("held in", false), ("One\nthe Held\n  OUT days", true)];
    let rated = decides(json!({ "check": "contains", "path": FILE, "text": "held out" }), "", &words);
    assert_eq!((&rated["evidence"][0]["first_line"], &rated["self_reported"]), (&json!(2), &json!(false)));
}

#[test]
fn a_number_that_the_agent_wrote_is_compared_exactly_and_labelled_self_reported() {
    let check = json!({ "check": "value", "path": FILE, "pointer": "/runs/0/r2", "is": "at-least", "threshold": "0.3" });
    let cases = [
        (r#"{"runs": [{"r2": 0.29999999999999999999}]}"#, false),
        (r#"{"runs": []}"#, false),
        ("not JSON", false),
        (r#"{"runs": [{"r2": 3e-1}]}"#, true),
    ];
    assert_eq!(decides(check, "", &cases)["self_reported"], true);
}

#[test]
fn metrics_are_recomputed_from_predictions_and_held_back_labels() {
    let labels = "x,y\n1,10\n2,20\n3,30\n";
    let cases = [
        ("1,10\n2,20\n", false),
        ("1,10\n2,nan\n3,30\n", false),
        ("2,20\n2,20\n2,20\n", false),
        ("\u{feff}X;Y\r\n1;10\r\n\r\n2;20\r\n3;31\r\n", true),
        ("1\t10\n2\t20\n3\t31\n", true),
    ];
    let rated = decides(metric("r2", "at-least", "0.99"), labels, &cases);
    assert!(rated["rationale"].as_str().unwrap().contains("an R2 of 0.99505"), "{rated}");
    assert_eq!(rated["self_reported"], false);
    decides(metric("mean-absolute-error", "at-most", "0.1"), "0.5\n", &[("0.6\n", true), ("0.61\n", false)]);
    let classes = [("cat\ndog\ndog\n", true), ("guess\ncat\ndog\ncat\n", true), ("dog\ncat\ncat\n", false)];
    decides(metric("accuracy", "above", "0.6"), "label\ncat\ndog\ncat\n", &classes);
}

#[test]
fn an_index_is_never_scored_and_an_empty_row_is_never_dropped() {
    let cases = [
        (",y\n412,0\n77,0\n903,0\n", false),
        ("y\n9\n17\n25\n", true),
        (",y\n0,9\n1,17\n2,25\n", true),
        ("ID;y\n412;9\n77;17\n903;25\n", true),
    ];
    for header in ["", "Unnamed: 0", "sample_id"] {
        decides(metric("r2", "at-least", "0.95"), &format!("{header},y\n412,9\n77,17\n903,25\n"), &cases);
    }
    let rated =
        decides(metric("accuracy", "at-least", "0.6"), "cat\ndog\ncat\n", &[("cat\n\"\"\ncat\n", true)]);
    assert!(rated["rationale"].as_str().unwrap().contains("0.666"), "{rated}");
}

#[test]
fn an_attempt_that_captured_no_result_is_not_sufficient() {
    let lab = Lab::new("checks");
    let attempt = |result_file| Report::AttemptCompleted {
        claim: "E1".into(),
        attempt: "a".into(),
        metrics: vec![],
        result_file,
    };
    let reports = vec![attempt(None), attempt(Some(synthetic::artifact("S5")))];
    let card = lab.checked(&synthetic::Run { reports, ..lab.stage("S5", 4) });
    let attempts = card["claims"][4]["attempts"].as_array().unwrap();
    assert_eq!(Vec::from_iter(attempts.iter().map(|attempt| &attempt["sufficient"])), [false, true]);
}

#[test]
fn the_share_of_checks_that_pass_is_rounded_down() {
    let says = |text: &str| json!({ "check": "contains", "path": FILE, "text": text });
    let lab = lab_with(json!([says("one"), says("two"), says("three")]), "");
    assert_eq!(item(&lab.checked(&lab.stage("S3", 0).file(FILE, "one two")), ITEM)["rating"], "2");
}

#[test]
fn an_item_without_a_rule_gets_no_score() {
    let lab = lab_with(json!([]), "");
    let run = lab.write(&lab.whole(4)).short();
    let card = lab.user.run(&["judge", &run, "--json"]).exits(3).says("declare no checks").json();
    let parts: Vec<_> =
        card["tree"]["children"].as_array().unwrap().iter().map(|part| &part["exact"]).collect();
    assert_eq!((&card["exact"], parts), (&Value::Null, vec![&Value::Null, &json!("100"), &json!("100")]));
}
