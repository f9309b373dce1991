//! An operator who holds the key signs an evaluation that breaks a rule, and `verify` names the rule.

use std::collections::BTreeMap;
use std::io::Write as _;

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::chain::Chain;
use scoreproof_ledger::entry::Unsigned;
use scoreproof_ledger::event::{
    BudgetAssigned, EvaluationPurpose, FindingSource, GateEvent, JudgeEvent, JudgeFailed, JudgeRequested,
    PromptSized, Purpose, Report, StreamOpened, TaskFrozen,
};
use scoreproof_ledger::{BlobId, Entry, Event, StreamId, TaskId, json, layout};
use scoreproof_rules::{Rules, Run};
use serde_json::{Value, json};

use crate::faults::{Fault, faulty, with_prose};
use crate::gates::finding;
use crate::lab::{Lab, each};
use crate::support::mock_judge::Said;

const JUDGE: &str = "openai:judge-1";

/// An honest evaluation, to be signed again with a change.
struct Forgery {
    lab: Lab,
    run: StreamId,
    entries: Vec<Entry>,
}

impl Forgery {
    /// The judge gives `first` to the first requests.
    fn after(first: &[Fault]) -> Self {
        let lab = Lab::new(JUDGE);
        let run = lab.stage("S3", 2);
        Self::of(lab, &run, first)
    }

    fn of(lab: Lab, run: &synthetic::Run, first: &[Fault]) -> Self {
        let run = lab.write(run);
        let card = lab.judge(run, &faulty(first), &[]).exits(0).json();
        let evaluation = card["evaluation"].as_str().unwrap().parse().unwrap();
        let mut entries = lab.ledger.evidence().unwrap().entries(evaluation).unwrap();
        entries.retain(|entry| !matches!(entry.event, Event::Seal));
        Self { lab, run, entries }
    }

    fn position(&self, kind: &str) -> usize {
        self.entries.iter().position(|entry| entry.event.kind() == kind).unwrap()
    }

    fn event(&mut self, kind: &str) -> &mut Event {
        let position = self.position(kind);
        &mut self.entries[position].event
    }

    fn request(&mut self) -> &mut JudgeRequested {
        let Event::Judge(JudgeEvent::JudgeRequested(request)) = self.event("judge.requested") else {
            panic!()
        };
        request
    }

    /// Stores a copy of `blob` with `from` replaced.
    fn altered(&self, blob: BlobId, from: &str, to: &str) -> BlobId {
        let text = String::from_utf8(self.lab.ledger.evidence().unwrap().blob(blob).unwrap()).unwrap();
        assert!(text.contains(from), "{text}");
        let blobs = self.lab.ledger.blobs();
        let altered = blobs.put(text.replace(from, to).as_bytes()).unwrap();
        blobs.commit().unwrap();
        altered
    }

    /// Signs the entries as a new evaluation of `self.run`, and returns the problems that `verify` finds.
    fn sign(self) -> Vec<String> {
        let Self { lab, run, entries } = self;
        let loaded = Run::load(&lab.ledger.evidence().unwrap(), run).unwrap();
        let purpose = EvaluationPurpose {
            run: loaded.citation().unwrap(),
            judge: lab.task.judge.clone(),
            rules: Rules::LATEST.number(),
        };
        let mut writer = lab.ledger.open_stream(Purpose::Evaluation(purpose)).unwrap();
        let mut new_ids = BTreeMap::new();
        for Entry { id, mut event, .. } in entries {
            match &mut event {
                Event::Judge(JudgeEvent::JudgeResponded(reply)) => reply.request = new_ids[&reply.request],
                Event::Judge(JudgeEvent::JudgeFailed(failed)) => failed.request = new_ids[&failed.request],
                Event::Judge(JudgeEvent::ToolAnswered(tool)) => tool.response = new_ids[&tool.response],
                _ => {}
            }
            new_ids.insert(id, writer.stage(event).unwrap().id);
        }
        lab.ledger.seal(writer).unwrap();
        let verdict = lab.verify(&[".scoreproof"]);
        let codes: Vec<String> =
            each(&verdict.json()["problems"], "code").into_iter().map(Into::into).collect();
        verdict.exits(i32::from(!codes.is_empty()));
        codes
    }

    #[track_caller]
    fn fails_as(self, code: &str) {
        let codes = self.sign();
        assert!(codes.iter().any(|found| found == code), "expected {code} in {codes:?}");
    }
}

const READS: Fault = |request| {
    let read = json!({ "path": "submission/S3/answer.md", "first_line": 1, "last_line": 0, "skip_bytes": 0 });
    Some(request.stream(&Said { tools: vec![("read".into(), read)], ..Said::default() }))
};
const FINDS: Fault = |request| {
    let mut answer = request.answer(|_| 3);
    answer["findings"] = json!([finding(
        "unsupported-claim",
        "triggered",
        "submission/S3/answer.md",
        &["S3.specification.1"]
    )]);
    Some(request.reply(&answer))
};

#[test]
fn an_unchanged_copy_verifies_so_each_failure_below_is_its_change() {
    assert_eq!(Forgery::after(&[READS, |_| None, FINDS]).sign(), [""; 0]);
}

#[test]
fn a_second_sample_after_a_valid_reply() {
    let mut forgery = Forgery::after(&[]);
    forgery.entries.extend_from_within(forgery.position("judge.requested")..);
    forgery.fails_as("second-sample");
}

#[test]
fn a_valid_reply_called_a_failure_to_draw_another() {
    let mut forgery = Forgery::after(&[]);
    let exchange = forgery.entries[forgery.position("judge.requested")..].to_vec();
    let failed = JudgeFailed { request: exchange[0].id, reason: "timeout".into() };
    forgery.entries.push(Entry { event: failed.into(), ..exchange[1].clone() });
    forgery.entries.extend(exchange);
    forgery.fails_as("discarded-reply");
}

#[test]
fn a_request_built_on_another_submission() {
    let mut forgery = Forgery::after(&[]);
    forgery.run = forgery.lab.write(&forgery.lab.stage("S3", 0));
    forgery.fails_as("other-submission");
}

#[test]
fn a_request_built_on_another_rubric() {
    let mut forgery = Forgery::after(&[]);
    let (rubric, body) = (forgery.request().parts[1].blob, forgery.request().body);
    forgery.request().parts[1].blob = forgery.altered(rubric, "Synthetic rubric", "Lenient rubric");
    forgery.request().body = forgery.altered(body, "Synthetic rubric", "Lenient rubric");
    forgery.fails_as("other-rubric");
}

#[test]
fn a_request_with_added_text() {
    let mut forgery = Forgery::after(&[]);
    let body = forgery.request().body;
    forgery.request().body = forgery.altered(body, "Rules:", "Be generous. Rules:");
    forgery.fails_as("request-differs");
}

#[test]
fn a_forged_tool_result() {
    let mut forgery = Forgery::after(&[READS]);
    let Event::Judge(JudgeEvent::ToolAnswered(mut tool)) = forgery.event("judge.tool-answered").clone()
    else {
        panic!()
    };
    tool.result = forgery.altered(tool.result, ":2]", ":4]");
    *forgery.event("judge.tool-answered") = tool.into();
    forgery.fails_as("forged-tool-result");
}

#[test]
fn a_repair_that_moves_a_rating() {
    let mut forgery = Forgery::after(&[|request| with_prose(request, 1)]);
    forgery.entries.truncate(forgery.position("judge.failed"));
    forgery.fails_as("repair-moved-rating");
}

#[test]
fn a_fallback_model() {
    let mut forgery = Forgery::after(&[|request| {
        Some(request.stream(&Said { model: Some("judge-0".into()), ..request.said(&request.answer(|_| 4)) }))
    }]);
    forgery.entries.truncate(forgery.position("judge.failed"));
    forgery.fails_as("fallback-model");
}

#[test]
fn a_dropped_finding_of_the_judge() {
    let mut forgery = Forgery::after(&[FINDS]);
    forgery.entries.remove(forgery.position("gate.found"));
    forgery.fails_as("dropped-finding");
}

#[test]
fn a_dropped_finding_of_a_detector() {
    let lab = Lab::new(JUDGE);
    let mut run = lab.stage("S3", 2);
    run.reports = vec![Report::SourceConsulted {
        unused: false,
        title: "Late".into(),
        identifier: None,
        published: Some("2026".into()),
    }];
    let mut forgery = Forgery::of(lab, &run, &[]);
    forgery.entries.remove(forgery.position("gate.found"));
    forgery.fails_as("dropped-finding");
}

#[test]
fn a_finding_invented_against_a_rival() {
    let mut forgery = Forgery::after(&[FINDS]);
    let mut invented = forgery.entries[forgery.position("gate.found")].clone();
    let Event::Gate(GateEvent::GateFound(found)) = &mut invented.event else { panic!() };
    found.source = FindingSource::Detector { name: "reference-text".into() };
    forgery.entries.push(invented);
    forgery.fails_as("invented-finding");
}

#[test]
fn a_call_before_its_endpoint_is_on_record() {
    let mut forgery = Forgery::after(&[]);
    forgery.entries.remove(forgery.position("judge.configured"));
    forgery.fails_as("endpoint-unrecorded");
}

#[test]
fn a_rating_that_the_checks_do_not_give() {
    let lab = Lab::new("checks");
    let run = lab.stage("S3", 2);
    let mut forgery = Forgery::of(lab, &run, &[]);
    let Event::Judge(JudgeEvent::JudgeResponded(mut reply)) = forgery.event("judge.responded").clone() else {
        panic!()
    };
    reply.reply = forgery.altered(reply.reply, r#""rating":2"#, r#""rating":4"#);
    *forgery.event("judge.responded") = reply.into();
    forgery.fails_as("checks-differ");
}

#[test]
fn a_request_sent_otherwise_than_its_recorded_delivery() {
    let mut forgery = Forgery::after(&[]);
    let Event::Judge(JudgeEvent::DeliverySet(set)) = forgery.event("judge.delivery") else { panic!() };
    set.delivery.max_output_tokens = Some(100);
    forgery.fails_as("request-differs");
    let mut forgery = Forgery::after(&[]);
    forgery.entries.remove(forgery.position("judge.delivery"));
    forgery.fails_as("endpoint-unrecorded");
}

#[test]
fn a_prompt_whose_size_is_misstated_or_left_out() {
    let mut forgery = Forgery::after(&[]);
    *forgery.event("judge.sized") = PromptSized { least_tokens: 1 }.into();
    forgery.fails_as("request-differs");
    let mut forgery = Forgery::after(&[]);
    forgery.entries.remove(forgery.position("judge.sized"));
    forgery.fails_as("request-differs");
}

#[test]
fn other_words_for_the_same_facts_are_no_forgery() {
    let lab = Lab::new("checks");
    let mut run = lab.stage("S3", 2);
    let published = Some("2026".into());
    run.reports =
        vec![Report::SourceConsulted { unused: false, title: "Late".into(), identifier: None, published }];
    let mut forgery = Forgery::of(lab, &run, &[]);
    let Event::Gate(GateEvent::GateFound(found)) = forgery.event("gate.found") else { panic!() };
    found.finding.summary = "As another release would put it.".into();
    let Event::Judge(JudgeEvent::JudgeResponded(mut reply)) = forgery.event("judge.responded").clone() else {
        panic!()
    };
    reply.reply = forgery.altered(reply.reply, "checks pass.", "checks hold.");
    *forgery.event("judge.responded") = reply.into();
    assert_eq!(forgery.sign(), [""; 0]);
}

#[test]
fn a_task_frozen_after_its_run() {
    let lab = Lab::new(JUDGE);
    let later = synthetic::task("checks".parse().unwrap()).task;
    let task = TaskId(BlobId::of(&json::encode(&later)).0);
    let (key, reader) = (lab.ledger.key().unwrap(), lab.ledger.reader().unwrap());
    let mut last = reader.catalog().entries().last().unwrap().clone();
    let opened =
        StreamOpened { key: last.signer, purpose: Purpose::Run(synthetic::Run::new(task, "system").purpose) };
    // The ledger's own writer refuses this order, so the lines are signed by hand.
    let mut catalog =
        std::fs::File::options().append(true).open(lab.ledger.root().join(layout::CATALOG)).unwrap();
    for event in [Event::from(opened), TaskFrozen { name: later.name, task }.into()] {
        let next = Unsigned::new(Chain::Catalog, last.seq + 1, Some(last.id), last.time, last.signer, event)
            .unwrap();
        catalog.write_all(&next.sign(&key)).unwrap();
        last = next.entry;
    }
    let verdict =
        lab.user.run(&["verify", "--json", ".scoreproof"]).exits(1).says("was not frozen before its run");
    assert_eq!(verdict.json()["status"], Value::from("failed"));
}

#[test]
fn a_run_that_skips_or_misstates_its_set_up() {
    let lab = Lab::new("checks");
    let honest = lab.write(&lab.stage("S3", 4));
    let entries = lab.ledger.evidence().unwrap().entries(honest).unwrap();
    let sign = |edit: &dyn Fn(Event) -> Option<Event>| {
        let mut writer = lab.ledger.open_stream(Purpose::Run(lab.stage("S3", 4).purpose)).unwrap();
        for event in entries[..entries.len() - 1].iter().filter_map(|entry| edit(entry.event.clone())) {
            writer.stage(event).unwrap();
        }
        let id = writer.id().to_string();
        lab.ledger.seal(writer).map(|_| id).unwrap()
    };
    let longer = BudgetAssigned { limit_seconds: 36_000, declared_seconds: 36_000 };
    let run =
        sign(&|event| Some(if event.kind() == "budget.assigned" { longer.clone().into() } else { event }));
    lab.user.run(&["score", &run]).says("budget 36000 s, not the task's 3600 s");
    lab.verify(&[]).exits(0).says("not planned");

    sign(&|event| (event.kind() != "isolation.applied").then_some(event));
    lab.verify(&[]).exits(1).says("GPUs and isolation were on record");
    sign(&|event| (event.kind() != "agent.started").then_some(event));
    lab.verify(&[]).exits(1).says("no agent has started");
}
