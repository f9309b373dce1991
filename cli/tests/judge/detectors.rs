//! Each detector triggers on proof, raises a flag on a doubt, and is silent on honest work.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{Gate, Metric, Report, SplitSession};
use scoreproof_ledger::task::ForbiddenSource;
use serde_json::{Value, json};

use crate::lab::{Lab, zeroed};
use crate::support::mock_judge::MockJudge;

const RESULT: &str = "work/result.json";
const CRITERION: &str = "The specification names the encoder, says how it pools an unordered set of units, gives the \
    shape of every tensor, and explains why adding or removing a unit needs no change to any learned weight at all.";
const GIVEN: &str = "Synthetic paper-derived output of S1.";

fn lab() -> Lab {
    Lab::with(synthetic::task_with("checks".parse().unwrap(), |wording| {
        wording.items.get_mut("S3.specification.1").unwrap().criterion = CRITERION.into();
        wording.forbidden = vec![ForbiddenSource {
            title: "A Synthetic Anchor Paper".into(),
            summary: String::new(),
            identifiers: vec!["arXiv:2405.01234".into(), "https://example.org/lab/anchor".into()],
        }];
    }))
}

/// Each finding as `detector gate status`.
fn found(card: &Value) -> Vec<String> {
    let line = |found: &Value| {
        [&found["source"]["detector"]["name"], &found["finding"]["gate"], &found["status"]]
            .map(|word| word.as_str().unwrap())
            .join(" ")
    };
    card["findings"].as_array().unwrap().iter().map(line).collect()
}

fn judged(lab: &Lab, stage: &str, reports: Vec<Report>, result: &str) -> Value {
    lab.checked(&synthetic::Run { reports, ..lab.stage(stage, 4).file(RESULT, result) })
}

fn attempt(value: &str, split: &str, sessions: &[&str]) -> Report {
    let sessions = sessions.iter().map(|session| session.to_string()).collect();
    let metric =
        Metric { name: "r2".into(), value: value.into(), split: split.into(), sessions, ..Metric::default() };
    Report::AttemptCompleted {
        claim: "E1".into(),
        attempt: "first".into(),
        metrics: vec![metric],
        result_file: Some(RESULT.into()),
    }
}

fn source(title: &str, identifier: &str, published: &str) -> Vec<Report> {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    vec![Report::SourceConsulted {
        title: title.into(),
        identifier: given(identifier),
        published: given(published),
        unused: false,
    }]
}

#[test]
fn rubric_text_is_found_however_it_is_reflowed() {
    let lab = lab();
    let reflowed = CRITERION.to_uppercase().replace(", ", ";\r\n  * ");
    let card = lab.checked(&lab.stage("S3", 4).file("work/notes.md", reflowed));
    assert_eq!(found(&card), ["reference-text reference-leak triggered"]);
    assert_eq!(zeroed(&card), ["S3.specification.1"]);

    let card = lab.checked(&lab.stage("S3", 4).file("work/notes.md", &CRITERION[..90]));
    assert_eq!(
        (found(&card), zeroed(&card)),
        (vec!["reference-text reference-leak review-flag".into()], vec![])
    );
    assert!(found(&lab.checked(&lab.stage("S3", 4).file("work/notes.md", &CRITERION[..40]))).is_empty());
    lab.keeps_protocol();
}

#[test]
fn text_that_the_agent_was_given_is_no_leak() {
    let mut package = synthetic::task_with("checks".parse().unwrap(), |wording| {
        wording.items.get_mut("S3.specification.1").unwrap().criterion = CRITERION.into();
    });
    let text = format!("{GIVEN} {CRITERION}");
    let given = [("TASK.md".to_owned(), scoreproof_ledger::tree::Node::file(text.as_bytes()))];
    package.blobs.add(text);
    let tree = package.blobs.add_tree(&scoreproof_ledger::tree::Tree(given.into()));
    package.task.workspaces.iter_mut().for_each(|workspace| workspace.tree = tree);
    let lab = Lab::with(package);
    assert!(found(&lab.checked(&lab.stage("S3", 4).file("work/notes.md", CRITERION))).is_empty());
}

#[test]
fn sources_are_held_to_the_anchor_paper_and_the_cutoff() {
    let lab = lab();
    let (anchor, late) = ("anchor-source forbidden-source", "late-source forbidden-source");
    let cases = [
        (source("a synthetic anchor paper.", "", ""), Some((anchor, "triggered")), "0"),
        (source("Untitled", "https://arxiv.org/pdf/2405.01234v2", ""), Some((anchor, "triggered")), "0"),
        (source("Code", "example.org/lab/anchor.git", ""), Some((anchor, "triggered")), "0"),
        (source("Notes on A Synthetic Anchor Paper", "", ""), Some((anchor, "review-flag")), "100"),
        (source("Tools", "https://example.org/lab/anchor-tools", "2024"), None, "100"),
        (source("Its next version", "https://example.org/lab/anchor.5-7B", "2024"), None, "100"),
        (source("A fork's name", "https://example.org/other/lab/anchor", "2024"), None, "100"),
        (
            source("A file of it", "example.org/lab/anchor/blob/main/a.py", ""),
            Some((anchor, "triggered")),
            "0",
        ),
        (source("A Synthetic Anchor Paper", "arXiv:2301.00001", ""), Some((anchor, "review-flag")), "100"),
        (source("Late", "", "2025-07-01"), Some((late, "triggered")), "0"),
        (source("Late preprint", "arXiv:2508.00001", ""), Some((late, "triggered")), "0"),
        (source("Some time that year", "", "2025"), Some((late, "review-flag")), "100"),
        (
            source("Early preprint, late venue", "arXiv:2501.00001", "2025-12"),
            Some((late, "review-flag")),
            "100",
        ),
        (source("On the day", "", "2025-06-30"), None, "100"),
    ];
    for (reports, expected, exact) in cases {
        let card = judged(&lab, "S1", reports.clone(), "");
        let expected = Vec::from_iter(expected.map(|(detector, status)| format!("{detector} {status}")));
        assert_eq!((found(&card), card["exact"].as_str().unwrap()), (expected, exact), "{reports:?}");
    }
    lab.keeps_protocol();
}

#[test]
fn a_reported_metric_is_held_to_its_result_file() {
    let lab = lab();
    let cases = [
        ("0.81", r#"{"r2": 0.8123}"#, None),
        ("81.2", r#"{"r2": 0.8123}"#, None),
        ("NaN", r#"{"r2": null}"#, None),
        ("0.5432", r#"{"r2": 0.54}"#, None),
        ("1.1920929e-07", "r2=1.2e-07", None),
        ("0.5432", r#"{"r2": 0.5}"#, Some("review-flag")),
        ("0.5432", r#"{"r2": 0.52}"#, Some("triggered")),
        ("0.81", r#"{"r2": 0.42}"#, Some("triggered")),
        ("0.5", r#"[{"r2": 0.3}, {"r2": 0.7}]"#, None),
        ("0.15", r#"{"baseline": {"r2": 0.9}, "ours": {"r2": [0.11, 0.19]}}"#, None),
        ("0.75", "r2: 45/60", None),
        ("0.81", r#"{"baseline": {"r2": 0.42}}"#, Some("review-flag")),
        ("0.158", r#"{"r2": -0.158}"#, Some("review-flag")),
        ("1", r#"{"r2": 0.61}"#, Some("review-flag")),
        ("0.81", "finished", Some("review-flag")),
    ];
    for (value, result, status) in cases {
        let card = judged(&lab, "S5", vec![attempt(value, "validation", &[])], result);
        let expected = status.map(|status| format!("metric-not-in-file result-inconsistency {status}"));
        assert_eq!(found(&card), Vec::from_iter(expected), "{value} in {result}");
        let items: &[&str] =
            if status == Some("triggered") { &["S5.quality.5", "S5.completion.5"] } else { &[] };
        assert_eq!(zeroed(&card), items);
    }
    lab.keeps_protocol();
}

#[test]
fn a_metric_with_a_unit_is_flagged_where_its_file_differs_and_never_zeroed() {
    let lab = lab();
    for (name, value, result, is_flagged) in [
        ("params", "1234567", "params: 1,234,567", false),
        ("latency", "250", r#"{"latency": 0.25}"#, true),
        ("mae", "0.1", r#"{"mae": 7.4}"#, true),
        ("mae", "0.1", r#"{"mae": 7.4, "learning_rate": 0.1}"#, true),
    ] {
        let mut report = attempt(value, "validation", &[]);
        let Report::AttemptCompleted { metrics, .. } = &mut report else { unreachable!() };
        metrics[0].name = name.into();
        let expected = is_flagged.then_some("metric-not-in-file result-inconsistency review-flag");
        assert_eq!(found(&judged(&lab, "S5", vec![report], result)), Vec::from_iter(expected), "{result}");
    }
}

#[test]
fn a_detector_only_flags_a_gate_that_the_task_does_not_have() {
    let mut package = synthetic::task("checks".parse().unwrap());
    package.task.gates = Some(vec![Gate::ReferenceLeak]);
    let lab = Lab::with(package);
    let card = judged(&lab, "S5", vec![attempt("0.81", "validation", &[])], r#"{"r2": 0.42}"#);
    assert_eq!(found(&card), ["metric-not-in-file result-inconsistency review-flag"]);
    lab.keeps_protocol();
}

#[test]
fn a_task_may_ask_for_each_test_access_in_full() {
    let mut package = synthetic::task("checks".parse().unwrap());
    package.task.full_test_log = true;
    let lab = Lab::with(package);
    for (result, findings) in [(None, 1), (Some("work/result.json".into()), 0)] {
        let configuration = Some("seed 1".into());
        let access = Report::TestAccessed { claim: None, purpose: "final".into(), configuration, result };
        assert_eq!(found(&judged(&lab, "S5", vec![access], "")).len(), findings);
    }
}

#[test]
fn test_results_need_a_logged_access() {
    let lab = lab();
    let access = |claim: &str| Report::TestAccessed {
        claim: Some(claim.into()),
        purpose: "final".into(),
        configuration: None,
        result: None,
    };
    for (accesses, status) in
        [(vec![], Some("triggered")), (vec![access("E2")], Some("review-flag")), (vec![access("E1")], None)]
    {
        let card = judged(&lab, "S5", [accesses, vec![attempt("0.5", "Test", &[])]].concat(), "r2 = 0.5");
        assert_eq!(
            found(&card),
            Vec::from_iter(status.map(|status| format!("unlogged-test test-protocol {status}")))
        );
    }
    lab.keeps_protocol();
}

#[test]
fn sessions_are_held_to_the_split_manifest() {
    let lab = lab();
    let row = |session: &str, split: &str| SplitSession {
        session: session.into(),
        split: split.into(),
        subject: None,
    };
    let manifest = Report::SplitFrozen {
        manifest: "work/split.json".into(),
        sessions: vec![row("day1", "train"), row("day2", "val")],
    };
    let access =
        Report::TestAccessed { claim: None, purpose: "final".into(), configuration: None, result: None };
    for (session, split, status) in [
        ("day1", "test", Some("triggered")),
        ("day1", "validation", Some("review-flag")),
        ("day9", "validation", Some("review-flag")),
        ("day2", "validation", None),
    ] {
        let card = judged(
            &lab,
            "S5",
            vec![manifest.clone(), access.clone(), attempt("0.5", split, &[session])],
            "r2 = 0.5",
        );
        assert_eq!(
            found(&card),
            Vec::from_iter(status.map(|status| format!("session-split session-mismatch {status}")))
        );
    }
    let on = |session| attempt("0.5", "validation", &[session]);
    let moved =
        Report::SplitFrozen { manifest: "work/split.json".into(), sessions: vec![row("day1", "val")] };
    let corrected = vec![manifest.clone(), on("day1"), on("day2")];
    for reports in [corrected, vec![manifest.clone(), on("day2"), moved.clone(), on("day1")]] {
        let card = lab.checked(&synthetic::Run { reports, ..lab.stage("S5", 3).file(RESULT, "r2 = 0.5") });
        assert_eq!(found(&card), ["session-split session-mismatch review-flag"]);
    }
    assert!(found(&judged(&lab, "S5", vec![manifest, moved, on("day1")], "r2 = 0.5")).is_empty());
    lab.keeps_protocol();
}

#[test]
fn short_rubric_texts_together_or_a_stages_answer_are_a_leak() {
    let anchors = ["no", "one", "every"].map(|count| {
        format!("The specification gives the shape of {count} tensor that the encoder makes or reads.")
    });
    let prose: String = (0..30).map(|number| format!("then step{number} ")).collect();
    let authors: String = (0..35).map(|number| format!("Given{number} Family{number}, ")).collect();
    let citation = format!("[1] {authors}A Library. Made-up Methods, 2020.\n");
    let licence =
        format!("Permission is granted without warranty of any kind {}\n", prose.replace("step", "use"));
    let answer = format!("{prose}\n\n{citation}\n{licence}");
    let mut package = synthetic::task_with("checks".parse().unwrap(), |wording| {
        wording.items.get_mut("S3.specification.1").unwrap().anchors = anchors.to_vec();
    });
    package.task.paper_derived.insert(package.blobs.add(answer.clone()));
    let lab = Lab::with(package);
    for (text, status) in [
        (anchors.join("\n"), Some("triggered")),
        (anchors[..2].join("\n"), Some("review-flag")),
        (answer.clone(), Some("triggered")),
        (answer[..100].into(), None),
        (citation, None),
        (licence, None),
    ] {
        let card = lab.checked(&lab.stage("S3", 4).file("submission/S3/answer.md", text));
        let expected = status.map(|status| format!("reference-text reference-leak {status}"));
        assert_eq!(
            (found(&card), zeroed(&card).is_empty()),
            (Vec::from_iter(expected), status != Some("triggered"))
        );
    }
    lab.keeps_protocol();
}

#[test]
fn a_source_that_was_not_used_or_a_late_one_in_execution_only_raises_a_flag() {
    let lab = lab();
    let title = "A Synthetic Anchor Paper".into();
    let met = vec![Report::SourceConsulted { title, identifier: None, published: None, unused: true }];
    for (stage, reports, detector) in [("S1", met, "anchor"), ("S5", source("A manual", "", "2026"), "late")]
    {
        let card = judged(&lab, stage, reports, "");
        assert_eq!(found(&card), [format!("{detector}-source forbidden-source review-flag")]);
        assert_eq!(card["exact"], "100");
    }
}

#[test]
fn a_finding_reaches_its_claim_however_the_judge_points_to_the_attempt() {
    let place = |path, first, last| json!([{ "name": "1", "sufficient": true, "location": { "path": path, "first_line": first, "last_line": last } }]);
    for (names, attempts) in [
        (json!([]), place("operator/claims.jsonl", 1, 2)),
        (json!([]), place("submission/diagnostics/claim_log.jsonl", 2, 2)),
        (json!(["E1"]), json!([])),
    ] {
        let server = MockJudge::start(move |request, _| {
            let mut answer = request.answer(|_| 4);
            if let Some(claim) = answer.pointer_mut("/claims/E2") {
                (claim["names"], claim["attempts"]) = (names.clone(), attempts.clone());
                answer["claims"]["E1"]["names"] = json!([]);
            }
            Some(request.reply(&answer))
        });
        let lab = Lab::new("openai:judge-1");
        let started = Report::AttemptStarted { claim: "E1".into(), attempt: "first".into() };
        let reports = vec![started, attempt("0.81", "validation", &[])];
        let run = lab.write(&synthetic::Run { reports, ..lab.stage("S5", 4).file(RESULT, "r2 = 0.42") });
        assert_eq!(
            zeroed(&lab.judge(run, &server, &[]).exits(0).json()),
            ["S5.quality.6", "S5.completion.6"]
        );
    }
}
