//! What a bundle leaves out is listed, and what it must not leave out is caught.

use scoreproof_ledger::Event;
use scoreproof_ledger::event::{EvaluationPurpose, Plan, PlannedWorkflow, Purpose, Slot, UnknownEvent};
use scoreproof_ledger::task::Mode;
use serde_json::json;

use crate::lab::{Lab, codes, recording, stream_member};

#[test]
fn runs_that_are_left_out_unsealed_or_never_started_are_listed() {
    let lab = Lab::new();
    let planned =
        |mode, repeat| PlannedWorkflow { system: "planned".into(), task: lab.task_id, mode, repeat };
    let workflows = vec![planned(Mode::EndToEnd, 1), planned(Mode::Stagewise, 1)];
    let plan = lab.ledger().make_plan(&Plan { workflows }).unwrap();
    let mut first_stage = lab.plan_run("planned");
    (first_stage.purpose.mode, first_stage.purpose.stage) = (Mode::Stagewise, Some("S1".into()));
    first_stage.purpose.slot = Some(Slot { plan, workflow: 1 });
    lab.add(&first_stage);
    let (hidden, shown) = (lab.judged("one", 1), lab.judged("one", 3));
    let abandoned = lab.plan_run("two").start(&lab.ledger(), &lab.task).unwrap().id();

    let exported = lab.export("evidence.zip", &[&shown.short()]);
    assert_eq!(exported["included"]["run"], json!([shown]));
    let verdict = lab.verdict(&["evidence.zip"]);
    assert_eq!(verdict["status"], "verified", "{verdict}");
    let left_out = verdict["left_out"].as_array().unwrap();
    let kinds: Vec<_> = left_out.iter().map(|stream| stream["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["run", "run", "evaluation", "run"]);
    assert_eq!((&left_out[1]["stream"], &left_out[2]["about"]), (&json!(hidden), &json!(hidden)));
    assert_eq!(verdict["unsealed"][0]["stream"], json!(abandoned));
    lab.verify(&["evidence.zip"])
        .says("planned on synthetic, end-to-end, repeat 1\n")
        .says("stagewise, repeat 1: S2, S3, S4, S5, S6, S7")
        .says("ran this task 2 times");

    lab.run(&["export", "--out", "all.zip"]).exits(0).says("was never finished");
    lab.verify(&["all.zip"]).exits(3).says("incomplete [unsealed-stream]");
}

#[test]
fn a_hidden_second_evaluation_or_review_fails() {
    let lab = Lab::new();
    let run = lab.judged("one", 3);
    let (ledger, cited) = (lab.ledger(), lab.citation(run));
    let second = Purpose::Evaluation(EvaluationPurpose {
        run: cited,
        judge: "openai:other".parse().unwrap(),
        rules: 1,
    });
    for (purpose, code) in [(second, "hidden-evaluation"), (Purpose::Review { run: cited }, "hidden-review")]
    {
        let stream = ledger.open_stream(purpose).unwrap().id();
        ledger.seal_abandoned(stream).unwrap();
        let bundle = lab.bundle(&[&run.short()]);
        lab.verify(&["honest.zip"]).exits(0);
        let verdict =
            lab.verify_forged(&bundle.without(&stream_member(stream)).signed_again(&lab.key(), |_| {}));
        assert_eq!(codes(&verdict)[0], code);
        lab.verify(&["forged.zip"]).exits(1).says(&format!(
            "{} of the included run {}",
            stream.short(),
            run.short()
        ));
    }
}

#[test]
fn an_unknown_kind_of_event_is_incomplete() {
    let lab = Lab::new();
    let mut writer = recording(&lab, &[]);
    let (body, blob) = (serde_json::from_str("{}").unwrap(), writer.blobs().put(b"from the future").unwrap());
    writer
        .stage(Event::Unknown(UnknownEvent { kind: "quantum.entangled".into(), body, blobs: vec![blob] }))
        .unwrap();
    lab.ledger().seal(writer).unwrap();
    assert!(lab.bundle(&[]).holds("from the future"));
    for path in ["honest.zip", ".scoreproof"] {
        lab.verify(&[path]).exits(3).says("incomplete [unknown-kind]").says("quantum.entangled");
    }
}
