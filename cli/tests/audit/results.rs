//! Other tools' result files, whole, edited and cut.

use serde_json::{Value, json};

use crate::samples::{self, RESULTS, SAMPLES, eval, inspect, paperbench, text};
use crate::support::{Output, User};
use crate::{audit, cell, with_verdict};

/// The name says nothing: files are told by their content.
fn audit_of(content: impl AsRef<[u8]>) -> Output {
    let user = User::new();
    user.write("file", content);
    audit(&user, &["file"])
}

fn edited(mut file: Value, pointer: &str, value: Value) -> Value {
    *file.pointer_mut(pointer).unwrap() = value;
    file
}

#[test]
fn inspect_drops_judge_failures_and_we_show_what_that_does() {
    for content in [text(&inspect()).into_bytes(), eval(&inspect())] {
        let report = audit_of(content).exits(0).json();
        assert_eq!(cell(&report, "judge", "accuracy")["recomputed"], "0.666666666667");
        assert_eq!(cell(&report, "judge", "stderr")["verdict"], "match");
        assert_eq!(
            report["sources"][0]["judge_failures"],
            json!([{ "row": "judge", "column": "accuracy", "failures": 1, "of": 4, "as_zero": "0.5" }])
        );
    }
}

#[test]
fn an_edit_shows_against_the_samples_or_their_copies() {
    let headline = edited(inspect(), "/results/scores/0/metrics/accuracy/value", json!(1.0));
    assert_eq!(
        with_verdict(&audit_of(eval(&headline)).exits(1).json(), "mismatch"),
        ["judge | accuracy | 1"]
    );
    let thorough = edited(headline, "/samples/2/scores/judge/value", json!("C"));
    let thorough = edited(thorough, "/results/scores/0/metrics/stderr/value", json!(0.0));
    let report = audit_of(eval(&thorough)).exits(1).says("sample 3 epoch 1 has C, and its event I").json();
    assert_eq!(with_verdict(&report, "mismatch"), ["copies of scores | score events | 4"]);
}

#[test]
fn missing_samples_and_unknown_metrics_never_match() {
    // The sample that goes had no score, so the rest still give the headline.
    let mut short = inspect();
    short["samples"].as_array_mut().unwrap().pop();
    let report = audit_of(eval(&short)).exits(3).says("the log holds 3 of 4 samples").json();
    assert_eq!(cell(&report, "judge", "accuracy")["verdict"], "incomplete");
    let unknown = edited(inspect(), "/results/scores/0/metrics/accuracy/name", json!("elo"));
    assert_eq!(
        cell(&audit_of(eval(&unknown)).exits(3).json(), "judge", "accuracy")["verdict"],
        "unsupported"
    );
}

#[test]
fn a_cut_off_file_is_named_as_such_and_hides_no_other() {
    let user = User::new();
    user.write("logs/whole.eval", eval(&inspect()));
    for whole in [eval(&inspect()), text(&inspect()).into(), text(&paperbench()).into()] {
        user.write("logs/cut", &whole[..whole.len() - 30]);
        user.run(&["audit", "logs/cut"]).exits(2).says("logs/cut: it is cut off");
        let report = audit(&user, &["logs"]).exits(3).says("it is cut off").json();
        assert_eq!(cell(&report, "judge", "accuracy")["verdict"], "match");
    }
}

#[test]
fn no_changed_byte_of_an_archive_gives_a_panic_or_another_matching_score() {
    let (user, whole) = (User::new(), eval(&inspect()));
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x55;
        user.write("log.eval", damaged);
        let found = scoreproof_audit::audit(&user.path("log.eval"), &Default::default());
        let score = found.iter().flat_map(|found| found.checks()).find(|check| check.column == "accuracy");
        assert!(
            score.and_then(|check| check.recomputed.as_deref()).is_none_or(|score| score == "0.666666666667"),
            "byte {at}"
        );
    }
}

#[test]
fn lm_eval_rows_are_chosen_by_filter_and_must_all_be_there() {
    let user = User::new();
    samples::write_lm_eval(&user);
    for path in ["lm", RESULTS, SAMPLES] {
        let report = audit(&user, &[path]).exits(0).json();
        assert_eq!(cell(&report, "sums", "exact_match,strict")["recomputed"], "0.75");
        assert_eq!(with_verdict(&report, "match").len(), 4);
    }
    let rows = std::fs::read_to_string(user.path(SAMPLES)).unwrap();
    user.write(SAMPLES, rows.replacen("\"p\"", "\"q\"", 1));
    assert_eq!(cell(&audit(&user, &["lm"]).exits(1).json(), "sums", "task hash")["verdict"], "mismatch");
    // What is left of this filter's rows still has the stated mean.
    user.write(SAMPLES, rows.lines().take(6).collect::<Vec<_>>().join("\n"));
    let report = audit(&user, &["lm"]).exits(3).says("has 2 of 4 samples").json();
    assert_eq!(with_verdict(&report, "incomplete"), ["sums | exact_match,loose | 1"]);
    user.write(SAMPLES, &rows[..rows.len() - 9]);
    audit(&user, &["lm"]).exits(3).says("cut off");
    std::fs::remove_file(user.path(RESULTS)).unwrap();
    audit(&user, &[SAMPLES]).exits(2).says("the results file that they belong to is not beside it");
}

#[test]
fn paperbench_weighs_among_siblings_and_shows_failed_leaves() {
    let report = audit_of(text(&paperbench())).exits(0).json();
    assert_eq!(cell(&report, "root", "score")["recomputed"], "0.8");
    assert_eq!(report["sources"][0]["judge_failures"][0]["as_zero"], "0.6");
    audit_of(text(&edited(paperbench(), "/sub_tasks/1/score", json!(0.9)))).exits(1).says("node b has 0.9");
    audit_of(text(&edited(paperbench(), "/sub_tasks/0/score", Value::Null)))
        .exits(3)
        .says("1 of 3 leaves have no score");
}

#[test]
fn a_graded_tree_is_bound_to_its_rubric() {
    let user = User::new();
    user.write("tree.json", text(&paperbench()));
    let rubric = text(&paperbench()).replace("\"score\"", "\"unused\"");
    let cases = [
        (rubric.clone(), "its rubric is the one in"),
        (rubric.replace("Requirement a", "Demand a"), "its rubric differs only in wording from"),
        (rubric.replace("\"weight\":3", "\"weight\":4"), "its rubric differs in items or weights from"),
    ];
    for (rubric, note) in cases {
        user.write("rubric.json", rubric);
        user.run(&["audit", "."]).exits(0).says(note);
    }
}
