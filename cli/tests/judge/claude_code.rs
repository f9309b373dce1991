//! The real Claude Code binary as the judge, against a mock on loopback.

use scoreproof_ledger::event::{Api, Delivery, Enforcement, JudgeEvent};
use scoreproof_ledger::task::PdfHandling;
use scoreproof_ledger::{Event, StreamId};
use scoreproof_rules::Rules;
use scoreproof_rules::judge::{FailureKind, wire};
use serde_json::json;

use crate::faults::{FAULTS, Fault, faulty, with_prose};
use crate::lab::{KEY, Lab};
use crate::support::mock_judge::{MockJudge, Said};
use crate::support::{Output, any_file_holds, pdf, shared};

const JUDGE: &str = "claude-code:claude-opus-5";

fn judge(lab: &Lab, run: StreamId, server: &MockJudge) -> Output {
    let tools = std::env::var("SCOREPROOF_TOOLS").expect("`.ci/run` installs Claude Code and sets this");
    let mut command = lab.user.command(&["judge", &run.to_string(), "--json", "--base-url", &server.url]);
    command.env("PATH", format!("{tools}/agents/bin:{tools}/node/bin:/usr/bin:/bin"));
    Output::of(command.env("ANTHROPIC_API_KEY", KEY), "")
}

#[test]
#[ignore = "needs Claude Code"]
fn it_reads_only_the_checkout_and_is_marked_as_weaker_evidence() {
    let lab = Lab::new(JUDGE);
    let run = lab.stage("S7", 2).file("submission/S7/appendix.txt", "Found by reading.");
    let run = lab.write(&run.file(scoreproof_fixtures::synthetic::PAPER, pdf("A paper")));
    let paths = ["submission/S7/appendix.txt".into(), lab.ledger.root().join("catalog.jsonl")];
    let server = MockJudge::start(move |request, number| match number {
        0 => {
            let tools = paths.iter().map(|path| ("Read".into(), json!({ "file_path": path }))).collect();
            Some(request.stream(&Said { tools, ..Said::default() }))
        }
        _ => Some(request.reply(&request.answer(|_| 3))),
    });
    let card = judge(&lab, run, &server).exits(0).says("wire bytes are not on record").json();
    assert_eq!(card["exact"], "75");
    let requests = server.requests();
    let offered: Vec<_> =
        requests[0].json["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(offered, ["Read", "StructuredOutput"]);
    assert!(
        requests[1].text().contains("Found by reading.") && !requests[1].text().contains("ledger.created")
    );
    assert!(requests.len() == 3 && requests[2].text().contains("application/pdf"));
    lab.user.json(&["export", "--out", "run.zip"]);
    lab.verify(&["run.zip"]).exits(0);
}

#[test]
#[ignore = "needs Claude Code"]
fn no_fault_gives_a_rating_and_the_clients_input_is_sent_again_unchanged() {
    let lab = Lab::new(JUDGE);
    let hidden_by_the_client: [(_, _, Fault); 3] = [
        ("prose around the JSON", "", |request| with_prose(request, 1)),
        ("an empty refusal", "", |request| {
            Some(request.stream(&Said { stop: Some("refusal"), ..Said::default() }))
        }),
        ("an empty cut-off", "", |request| {
            Some(request.stream(&Said { stop: Some("max_tokens"), ..Said::default() }))
        }),
    ];
    for (name, _, fault) in FAULTS.iter().chain(&hidden_by_the_client) {
        let card = judge(&lab, lab.write(&lab.stage("S3", 2)), &faulty(&[*fault])).exits(0).json();
        let call = &card["calls"][0];
        assert_eq!((&card["exact"], &call["resends"]), (&json!("75"), &json!(1)), "{name}: {call}");
        let evaluation = card["evaluation"].as_str().unwrap().parse().unwrap();
        let entries = lab.ledger.evidence().unwrap().entries(evaluation).unwrap();
        let inputs = entries.iter().filter_map(|entry| match &entry.event {
            Event::Judge(JudgeEvent::JudgeRequested(request)) => Some(request.body),
            _ => None,
        });
        let inputs: Vec<_> = inputs.collect();
        assert!(inputs.len() == 2 && inputs[0] == inputs[1], "{name}");
    }
    lab.keeps_protocol();
    assert!(!any_file_holds(lab.ledger.root(), KEY));
}

#[test]
#[ignore = "needs ../shared"]
fn recorded_transcripts_get_the_right_outcome() {
    let cases = [
        ("ok", None, 1157),
        ("no-structured-output", Some(FailureKind::Malformed), 3441),
        ("refusal-fallback", Some(FailureKind::OtherModel), 3441),
    ];
    for (name, fault, tokens) in cases {
        let transcript =
            std::fs::read(shared(&format!("data/transcripts/claude-judge-{name}.jsonl"))).unwrap();
        let (model, schema, pdf) = ("claude-opus-5".into(), Enforcement::Shape, PdfHandling::Native);
        let delivery =
            Delivery { api: Api::ClaudeCode, model, max_output_tokens: None, schema, pdf, cache: true };
        let wire = wire::Wire { rules: Rules::LATEST, pinned: "claude-opus-5", delivery: &delivery };
        let reply = wire.read(0, &wire::claude_code::without_tool_results(&transcript), None);
        assert_eq!(reply.fault.map(|(kind, _)| kind), fault, "{name}");
        assert_eq!(reply.usage.map(|usage| usage.input_tokens + usage.output_tokens), Some(tokens), "{name}");
    }
}
