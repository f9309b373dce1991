use std::io::{BufRead as _, BufReader, Read as _};
use std::process::Stdio;

use scoreproof_ledger::event::{ClaimRecorded, Report};
use serde_json::{Value, json};

use crate::lab::{HOSTILE, Lab, attained, attempt, r2};
use crate::support::Output;

fn worked(lab: &Lab) -> String {
    worked_with(lab, None)
}

fn worked_with(lab: &Lab, first_result: Option<(&str, &str)>) -> String {
    let script = lab
        .script("system", |item| if item == "S5.completion.1" { 4 } else { 2 })
        .reports(600.0, Report::StageStarted { stage: "S5".into() })
        .prints(900.0, "half a ")
        .prints(1000.0, "line\n{\"type\":\"item.started\",\"item\":{\"type\":\"command_execution\",\"command\":\"ls\"}}\n")
        .captures(1800.0, attempt("MC1", "1", vec![r2("0.31")]), first_result)
        .reports(3000.0, attempt("E1", "1", vec![r2("NaN")]))
        .reports(3600.0, attained("E1"))
        .reports(6000.0, attempt("MC1", "2", vec![r2("0.52")]));
    lab.judged(script)
}

fn texts(json: &Value) -> Vec<&str> {
    json["events"].as_array().unwrap().iter().map(|event| event["text"].as_str().unwrap()).collect()
}

#[test]
fn the_timeline_goes_from_the_build_to_the_judge() {
    let lab = Lab::new();
    let run = worked(&lab);
    let shown = lab.user.run(&["replay", &run]).exits(0).stdout;
    let expected = [
        "system on synthetic",
        "workspace built",
        "budget 7h",
        "no GPU",
        "16m40s  agent  half a line",
        "runs: ls",
        "30m00s  claim  MC1: attempt 1 completed, R2 = 0.31",
        "accepted",
        "call S5-claims: reply",
    ];
    expected
        .iter()
        .fold(&*shown, |rest, text| &rest[rest.find(text).unwrap_or_else(|| panic!("{text} in {shown}"))..]);

    let only = |more: &[&str]| lab.user.json(&[&["replay", &run], more].concat());
    assert_eq!(texts(&only(&["--only", "Agent"])), ["half a line", "runs: ls"]);
    assert_eq!(
        texts(&only(&["--claim", "e1"])),
        ["E1: attempt 1 completed, R2 = NaN", "E1: reported as attained"]
    );
    assert_eq!(texts(&only(&["--grep", "r2", "--since", "45m", "--until", "01:00:00"])).len(), 1);
    let entry = only(&["--grep", "attained"])["events"][0]["entry"].as_str().unwrap().to_owned();
    lab.user.run(&["show", &entry]).exits(0).says("attained");
}

#[test]
fn at_gives_the_state_at_a_moment() {
    let lab = Lab::new();
    let result: String = (1..=4).map(|point| format!("[S5.completion.1:{point}]\nR2 = 0.31\n")).collect();
    let run = worked_with(&lab, Some(("submission/S5/answer.md", &result)));
    let state = |at| lab.user.json(&["replay", &run, "--at", at])["state"].clone();
    let (early, late) = (state("20m"), state("1h 30M"));
    assert_eq!((&early["claims"], &early["confirmed"]), (&json!([]), &json!([])));
    assert_eq!(
        (&late["reported"], &late["confirmed"], &late["phase"]),
        (&json!(["E1"]), &json!(["MC1"]), &json!("running"))
    );
    assert_eq!(late["claims"][0]["metrics"][0]["value"], "0.31");
    assert_eq!(state("end")["claims"][0]["metrics"][0]["value"], "0.52");
    lab.user.run(&["replay", &run, "--at", "1h30m"]).exits(0).says("of 7h used (21%)").says("R2 = NaN");
    lab.user.run(&["replay", &run, "--at", "90"]).exits(2).says("with its unit");
}

#[test]
fn follow_prints_a_live_run_until_its_seal() {
    let lab = Lab::new();
    let run = lab.script("system", |_| 1).run;
    let mut writer = run.start(&lab.ledger, &lab.task).unwrap();
    writer.commit().unwrap();
    let mut command = lab.user.command(&["replay", &writer.id().short(), "--follow"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut reaches = |text: &str| stdout.by_ref().lines().any(|line| line.unwrap().contains(text));
    assert!(reaches("agent started"));
    writer.append(ClaimRecorded { number: 1, report: attained("live"), captured: Vec::new() }).unwrap();
    assert!(reaches("live: reported as attained"));
    lab.ledger.seal(writer).unwrap();
    let mut rest = String::new();
    stdout.read_to_string(&mut rest).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(rest.lines().count() == 1 && rest.contains("sealed"), "{rest}");
}

#[test]
fn recorded_text_cannot_drive_the_terminal_or_forge_a_line() {
    let lab = Lab::new();
    let forged = format!("{HOSTILE}\n  forged");
    let run = lab.judged(lab.script(&forged, |_| 1).prints(600.0, HOSTILE).reports(700.0, attained(&forged)));
    for command in [
        &["replay", &run][..],
        &["replay", &run, "--at", "end"],
        &["explain", &run],
        &["leaderboard", "--table", "all"],
    ] {
        let shown = lab.user.run(command).exits(0).says(r"\u{1b}[2J").stdout;
        assert!(!shown.contains(['\u{1b}', '\u{202e}']) && !shown.contains("\n  forged"), "{shown}");
    }
    assert_eq!(texts(&lab.user.json(&["replay", &run, "--only", "agent"])), [HOSTILE]);
}

#[test]
fn any_stream_can_be_replayed() {
    let lab = Lab::new();
    Output::of(&mut lab.user.command(&["record"]), "{\"step\":7}\n").exits(0);
    let stream = lab.ledger.reader().unwrap().catalog().streams()[0].id.short();
    lab.user.run(&["replay", &stream]).exits(0).says("{\"step\":7}");
    lab.user.run(&["replay", &stream, "--at", "1s"]).exits(2).says("is no run");
}
