//! A file is judged by the rules of the version that wrote it. The files are synthetic.

use serde_json::{Value, json};

use crate::audit;
use crate::support::{Output, User};

/// A log whose samples have these scores, and which states this accuracy.
fn log(release: &str, values: &[Value], stated: f64) -> Value {
    let sample = |(id, value)| json!({ "id": id, "epoch": 1, "scores": { "s": { "value": value } }, "events": [{ "event": "score", "score": { "value": value } }] });
    json!({
        "eval": { "task": "t", "packages": { "inspect_ai": release }, "scorers": [] }, "status": "success",
        "results": { "scores": [{ "name": "s", "scorer": "s", "metrics": { "accuracy": { "name": "accuracy", "value": stated } } }] },
        "samples": Vec::from_iter(values.iter().enumerate().map(sample)),
    })
}

fn audit_of(log: &Value) -> Output {
    let user = User::new();
    user.write("log.json", log.to_string());
    audit(&user, &["log.json"])
}

fn with(mut log: Value, edit: impl FnOnce(&mut Value)) -> Value {
    edit(&mut log);
    log
}

#[test]
fn inspect_changed_its_rules() {
    let signed = [json!("-1"), json!("C")];
    let errored = |release| {
        with(log(release, &[json!("I"), json!("C")], 1.0), |log| log["samples"][0]["error"] = json!({}))
    };
    let rescored = |release| {
        with(log(release, &[json!("I"), json!("C")], 0.5), |log| {
            log["samples"][0]["events"][0]["score"]["value"] = json!(0.5)
        })
    };
    for (log, exit) in [
        (log("0.3.130", &signed, 0.5), 0),
        (log("0.3.133.dev4+gabc", &signed, 0.5), 0),
        (log("0.3.200", &signed, 0.5), 1),
        (errored("0.3.220"), 0),
        (errored("0.3.260"), 1),
        (rescored("0.3.75"), 0),
        (rescored("0.3.200"), 1),
        (with(log("0.3.25", &signed, 50.0), |log| log["eval"]["scorers"] = Value::Null), 3),
        (log("0.3.299", &[json!({ "s": "C" }), json!({ "s": "I" })], 0.5), 0),
        (log("0.3.299", &[json!({ "s": "C" }), json!({ "s": "I" })], 0.75), 1),
    ] {
        assert_eq!(audit_of(&log).exit, exit, "{log}");
    }
    audit_of(&errored("0.3.220")).says("with the scores of samples that ended in an error");
    audit_of(&log("0.3.299", &[json!({ "x": 1 })], 0.0)).exits(0).says("measures nothing");
}

#[test]
fn a_grade_is_accused_only_where_its_pattern_is_known() {
    let graded = |release, scorer: &str, params: Value, reply| {
        let log = with(log(release, &[json!("C")], 1.0), |log| {
            log["results"]["scores"][0]["params"] = params;
            log["samples"][0]["scores"]["s"]["metadata"] =
                json!({ "grading": [{ "role": "assistant", "content": reply }] });
        });
        audit_of(&log.to_string().replace("\"s\"", &format!("\"{scorer}\"")).parse().unwrap()).exit
    };
    assert_eq!(graded("0.3.299", "model_graded_qa", json!({}), "**GRADE:** I"), 1);
    assert_eq!(graded("0.3.299", "my_grader", json!({}), "GRADE: I"), 0);
    assert_eq!(
        graded(
            "0.3.299",
            "model_graded_fact",
            json!({ "grade_pattern": r"FINAL (\w)" }),
            "GRADE: I. FINAL C"
        ),
        0
    );
    assert_eq!(graded("0.3.200", "model_graded_qa", json!({}), "GRADE: C, or GRADE: I"), 0);
    assert_eq!(graded("0.3.299", "model_graded_qa", json!({}), "GRADE: C, or GRADE: I"), 1);
}

#[test]
fn lm_eval_samples_are_never_paired_with_another_run() {
    let user = User::new();
    for (day, stated) in [(1, 0.0), (2, 0.5)] {
        let results = json!({ "results": { "t": { "alias": "t", "own,none": stated, "acc,none": stated } }, "n-samples": { "t": { "effective": 2 } } });
        user.write(&format!("lm/results_2024-07-0{day}T10-00-00.0.json"), results.to_string());
    }
    user.write(
        "lm/samples_t.jsonl",
        "{\"doc_id\":0,\"doc\":{},\"acc\":1,\"own\":1}\n{\"doc_id\":1,\"doc\":{},\"acc\":0,\"own\":0}\n",
    );
    let imports = &user.json(&["import", "lm"])["imports"];
    assert_eq!([&imports[0]["verdict"], &imports[1]["verdict"]], ["incomplete", "match"]);
    let first = user.run(&["score", imports[0]["run"].as_str().unwrap(), "--json"]).json();
    assert_eq!(first["files"].as_array().unwrap().len(), 1);
    user.write("old.json", r#"{"results": {"t": {"acc": 0.75, "acc_stderr": 0.25}}, "versions": {"t": 0}}"#);
    audit(&user, &["old.json"]).exits(3).says("no samples file");
}
