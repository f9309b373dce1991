//! The report in headless Chromium and Firefox. With `SCOREPROOF_VERIFIER` set to the verifier page, that page
//! is given each bundle instead. With `SCOREPROOF_SCREENSHOTS` set to a folder, pictures of every view are left there.

use std::path::Path;
use std::process::Command;

use scoreproof_ledger::event::{Metric, Report};

use crate::campaign;
use crate::lab::{HOSTILE, Lab, attained, attempt, r2};
use crate::support::mock_judge::{MockJudge, Response};
use crate::support::{BINARY, Output, User};

/// The reader's folder holds the bundle, its report and perhaps its policy, but no ledger.
fn drive(user: &User, scenario: &str, is_trusted: bool, options: &[&str]) {
    let (bundle, folder) = ("given/the evidence.zip", user.path("given"));
    user.write("given/trust.policy", user.run(&["key", "policy"]).exits(0).stdout);
    user.json(&[&["export", "--out", bundle], options].concat());
    let trust: &[&str] = if is_trusted { &["--trust", "given/trust.policy"] } else { &[] };
    user.json(&[&["report", "--out", "given/report.html", "--ledger", bundle], trust].concat());
    if !is_trusted {
        std::fs::remove_file(folder.join("trust.policy")).unwrap();
    }
    let mut node = Command::new("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/view/browser/check.mjs")).arg(scenario);
    Output::of(node.current_dir(folder).env("SCOREPROOF_BINARY", BINARY), "").exits(0);
}

#[test]
#[ignore = "needs Chromium, Firefox and puppeteer-core"]
fn a_reader_goes_from_a_score_to_its_evidence_and_through_the_run() {
    drive(&crate::paper::reconstruction().user, "paper", true, &["--disclose"]);
}

#[test]
#[ignore = "needs Chromium, Firefox and puppeteer-core"]
fn files_findings_and_conversations_open_and_the_address_keeps_the_place() {
    drive(&campaign::judged_by_a_model().user, "evidence", true, &["--disclose"]);
}

#[test]
#[ignore = "needs Chromium, Firefox and puppeteer-core"]
fn imports_and_wrapped_runs_are_ranked_compared_and_read() {
    drive(&campaign::imported_and_wrapped(), "imports", true, &[]);
}

#[test]
#[ignore = "needs Chromium, Firefox and puppeteer-core"]
fn hostile_text_and_broken_runs_still_render() {
    let lab = Lab::new();
    let odd =
        |value: &str| vec![Metric { name: HOSTILE.into(), slice: HOSTILE.into(), ..r2(value) }, r2("NaN")];
    let mut script = lab
        .script(HOSTILE, |_| 2)
        .reports(600.0, Report::StageStarted { stage: HOSTILE.into() })
        .prints(610.0, HOSTILE)
        .reports(620.0, attempt("E1", HOSTILE, odd("1e300")))
        .reports(630.0, attempt("E1", "2", odd("NaN")))
        .reports(630.0, attempt(HOSTILE, "constructor", odd("0")))
        .reports(630.0, attained("__proto__"))
        .reports(640.0, attained(HOSTILE));
    script.run = script.run.file("work/notes.txt", HOSTILE);
    let run = lab.judged(script);
    let finding = [
        "--gate",
        "test-protocol",
        "--status",
        "triggered",
        "--evidence",
        "work/notes.txt:1",
        "--claim",
        "E1",
    ];
    lab.user.json(&[&["review", "finding", &run, "--summary", HOSTILE][..], &finding].concat());
    lab.user.json(&["review", "spot-check", &run, "S1.sets.1", "0", "--note", HOSTILE]);
    let failing = MockJudge::start(|_, _| Some(Response::error(500, HOSTILE)));
    lab.user
        .run(&["judge", &run, "--judge", "openai:model", "--base-url", &failing.url, "--max-resends", "0"])
        .exits(3);
    lab.judged(lab.script("no attempts, no times", |_| 4));
    lab.judged(lab.script("no attempts, no times", |_| 3));
    lab.write(lab.script("unjudged", |_| 1));
    lab.script("abandoned", |_| 1).run.start(&lab.ledger, &lab.task).unwrap().commit().unwrap();
    drop(lab.script("empty", |_| 1).run.start(&lab.ledger, &lab.task).unwrap());
    Output::of(&mut lab.user.command(&["record"]), serde_json::json!({ "said": HOSTILE }).to_string())
        .exits(0);
    drive(&lab.user, "hostile", false, &[]);
}
