use std::collections::BTreeMap;
use std::io::Read as _;

use base64::Engine as _;
use scoreproof_ledger::event::GpuExceeded;
use serde_json::{Value, json};

use crate::lab::{HOSTILE, Lab};
use crate::support::Output;
use crate::support::mock_judge::MockJudge;

/// The page's data, by the name of each chunk.
fn chunks(html: &str) -> BTreeMap<String, String> {
    let unpack = |line: &str| {
        let (name, rest) =
            line.strip_prefix(r#"<script type="application/gzip" id="data-"#)?.split_once("\">")?;
        let (packed, mut json) =
            (base64::prelude::BASE64_STANDARD.decode(rest.strip_suffix("</script>")?).unwrap(), Vec::new());
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut json).unwrap();
        Some((name.to_owned(), String::from_utf8_lossy(&json).into()))
    };
    html.lines().filter_map(unpack).collect()
}

fn page(lab: &Lab, more: &[&str]) -> String {
    lab.user.json(&[&["report", "--out", "report.html"], more].concat());
    std::fs::read_to_string(lab.user.path("report.html")).unwrap()
}

fn holds(html: &str, text: &str) -> bool {
    html.contains(text) || chunks(html).values().any(|json| json.contains(text))
}

fn checked(html: &str) -> Value {
    serde_json::from_str::<Value>(&chunks(html)["index"]).unwrap()["checked"].take()
}

#[test]
fn it_withholds_what_export_withholds() {
    let lab = Lab::new();
    let run = lab.judged(lab.script("shown", |_| 2).prints(600.0, "private words\n"));
    lab.judged(lab.script("other", |_| 3).prints(600.0, "the other's words\n"));
    let usual = page(&lab, &[]);
    assert!(
        holds(&usual, "private words")
            && holds(&usual, "the other's words")
            && holds(&usual, "2 of 4 checks pass")
    );
    assert!(!holds(&usual, "Synthetic criterion") && !holds(&usual, "Synthetic reference"));
    assert!(!holds(&usual, &lab.user.path("").display().to_string()));
    assert_eq!(page(&lab, &[]), usual);
    assert!(holds(&page(&lab, &["--disclose"]), "Synthetic criterion"));

    let blob = scoreproof_ledger::BlobId::of(b"private words\n").short();
    let narrow = page(&lab, &[&run, "--withhold", &blob, "--reason", "private"]);
    assert!(
        !holds(&narrow, "private words") && !holds(&narrow, "the other's words") && !holds(&narrow, "75.0")
    );
    assert!(holds(&narrow, "is withheld") && holds(&narrow, "left out"));
}

#[test]
fn text_that_looks_like_a_key_stops_it() {
    let lab = Lab::new();
    let key = format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    lab.judged(lab.script("system", |_| 2).prints(600.0, &format!("token {key}\n")));
    lab.user.run(&["report", "--out", "report.html"]).exits(1).says("--allow");
    assert!(!lab.user.path("report.html").exists());
}

#[test]
fn it_says_what_was_verified() {
    let lab = Lab::new();
    let run = lab.judged(lab.script("system", |_| 2));
    lab.user.json(&["export", "--out", "the evidence.zip", "--disclose"]);
    lab.user.write("trust.policy", lab.user.run(&["key", "policy"]).exits(0).stdout);
    assert_eq!(checked(&page(&lab, &[]))["status"], "untrusted");
    let trusted = checked(&page(&lab, &["--ledger", "the evidence.zip", "--trust", "trust.policy"]));
    assert_eq!(trusted["status"], "verified");
    assert_eq!(trusted["sources"], json!(["the evidence.zip"]));

    // Views check only a chain's links and its head, so it takes verification to see this.
    let id = lab.ledger.evidence().unwrap().find_stream(&run).unwrap();
    let path = lab.ledger.root().join(scoreproof_ledger::layout::stream(id));
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[12] = if bytes[12] == b'A' { b'B' } else { b'A' };
    std::fs::write(&path, bytes).unwrap();
    lab.user.run(&["report", "--out", "report.html", "--trust", "trust.policy"]).exits(1).says("failed");
    assert_eq!(checked(&std::fs::read_to_string(lab.user.path("report.html")).unwrap())["status"], "failed");
}

#[test]
fn recorded_text_is_never_markup_and_other_files_are_never_replaced() {
    let lab = Lab::new();
    lab.judged(lab.script(HOSTILE, |_| 2).prints(600.0, HOSTILE));
    let html = page(&lab, &[]);
    assert!(
        !html.contains("<img src=x") && holds(&html, "<img src=x") && html.contains("default-src 'none'")
    );
    lab.user.write("notes.html", "mine");
    lab.user.run(&["report", "--out", "notes.html"]).exits(2).says("is not a report");
}

#[test]
fn a_private_task_stays_out_of_the_files_and_conversations() {
    let lab = Lab::with(scoreproof_fixtures::synthetic::task("openai:mock".parse().unwrap()));
    let mut script = lab.script("system", |_| 2);
    script.run = script.run.file("work/train.py", "the handed-in code").file("work/data.csv", "patient data");
    let run = lab.write(script).short();
    let quoting = MockJudge::start(|request, _| {
        let mut answer = request.answer(|_| 2);
        answer["items"][&request.asked("items")[0]]["rationale"] = "It meets the hidden criterion".into();
        Some(request.reply(&answer))
    });
    let mut judge = lab.user.command(&["judge", &run, "--base-url", &quoting.url]);
    Output::of(judge.env("OPENAI_API_KEY", "dummy-key-51c7e0"), "").exits(0);

    let blob = scoreproof_ledger::BlobId::of(b"patient data").short();
    let (usual, disclosed) =
        (page(&lab, &["--withhold", &blob, "--reason", "private"]), page(&lab, &["--disclose"]));
    assert!(holds(&usual, "the handed-in code") && holds(&usual, r#""is_gist":true"#));
    for secret in ["hidden criterion", "Synthetic criterion", "Synthetic claim", "patient data"] {
        assert!(!holds(&usual, secret) && holds(&disclosed, secret), "{secret}");
    }
}

#[test]
fn a_long_transcript_pushes_out_only_itself() {
    let lab = Lab::new();
    let over = GpuExceeded { uuid: "GPU-0".into(), memory_mib: 9, limit_mib: 8 };
    let run = lab.write(lab.script("talker", |_| 2).prints(600.0, &"x\n".repeat(250_007)).at(700.0, over));
    let events = &chunks(&page(&lab, &[]))[&format!("events-{}", run.short())];
    assert!(events.contains("GPU-0 uses 9 MiB") && events.ends_with(r#""omitted":7}"#));
}
