//! Whatever is changed in a bundle, by a stranger or by the holder of its key, is caught and named.

use scoreproof_ledger::bundle::paths;
use scoreproof_ledger::event::{AgentOutput, Channel, Plan, PlannedWorkflow, Slot, SubmissionFrozen};
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::tree::{Node, Tree};
use scoreproof_ledger::{BlobId, SecretKey, json};
use scoreproof_verify::Status;

use crate::lab::{Bundle, Lab, blob_member, codes, record, stream_member};
use crate::support::User;

const CATALOG: &str = "data/ledger/catalog.jsonl";

/// With one member of each sort, and little enough to try hundreds of forgeries.
fn small(lab: &Lab) -> Bundle {
    let mut writer = crate::lab::recording(lab, &[r#"{"loss":1}"#, r#"{"loss":2}"#]);
    let blob = writer.blobs().put(b"{}").unwrap();
    writer.stage(scoreproof_ledger::event::RecordedBlob { blob, size: 2 }).unwrap();
    let id = writer.id();
    lab.ledger().seal(writer).unwrap();
    lab.bundle(&[&id.to_string()])
}

fn flip_bytes(step: usize) {
    let lab = Lab::new();
    let bundle = small(&lab);
    assert_eq!(lab.verify_forged(&bundle).status, Status::Verified);
    for (name, bytes) in &bundle.0 {
        // The report is most of the bytes, and all its bytes are checked alike: by one digest.
        let step = if name == paths::REPORT { 101 * step } else { step };
        for at in (0..bytes.len()).step_by(step).chain([bytes.len() - 1]) {
            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            let verdict = lab.verify_forged(&bundle.with(name, changed));
            assert_eq!(verdict.status, Status::Failed, "byte {at} of {name}");
            assert!(
                verdict.problems.iter().any(|problem| problem.message.contains(name)),
                "{name}: {verdict:?}"
            );
        }
    }
}

#[test]
fn a_changed_byte_in_any_member_fails() {
    flip_bytes(61);
}

#[test]
#[ignore = "needs about 30 seconds"]
fn every_changed_byte_of_the_evidence_fails() {
    flip_bytes(1);
}

#[test]
fn a_dropped_or_added_member_fails() {
    let lab = Lab::new();
    let bundle = small(&lab);
    for name in bundle.0.keys() {
        let verdict = lab.verify_forged(&bundle.without(name));
        assert_eq!(verdict.status, Status::Failed, "without {name}");
        assert!(verdict.problems.iter().any(|problem| problem.message.contains(name)), "{name}: {verdict:?}");
    }
    for name in [
        "notes.txt",
        "data/summary.html",
        "data/._scores.html",
        "data/ledger/x",
        &blob_member(BlobId::of(b"more")),
    ] {
        assert!(codes(&lab.verify_forged(&bundle.with(name, "more"))).contains(&"extra-member"), "{name}");
    }
    let smuggled = bundle.with(&blob_member(BlobId::of(b"more")), "more").signed_again(&lab.key(), |_| {});
    assert_eq!(codes(&lab.verify_forged(&smuggled)), ["unexplained-member"]);
    for name in ["scores.json", "data/scores.json"] {
        let invented = bundle.with(name, r#"{"score":"100.0"}"#).signed_again(&lab.key(), |_| {});
        assert_eq!(codes(&lab.verify_forged(&invented)), ["unexplained-member"]);
    }
    let no_bag = bundle.without(paths::DECLARATION).signed_again(&lab.key(), |_| {});
    assert_eq!(codes(&lab.verify_forged(&no_bag)), ["missing-member"]);
    let lost = bundle.without(&blob_member(BlobId::of(b"{}"))).signed_again(&lab.key(), |_| {});
    assert_eq!(codes(&lab.verify_forged(&lost)), ["missing-blob"]);
}

#[test]
fn dropped_added_or_reordered_entries_fail_even_under_a_new_manifest() {
    let lab = Lab::new();
    let bundle = small(&lab);
    let stream = bundle.0.keys().find(|name| name.contains("/streams/")).unwrap();
    for name in [stream, CATALOG] {
        let length = bundle.text(name).lines().count();
        for at in 0..length {
            let forgeries = [
                bundle.with_lines(name, |lines| _ = lines.remove(at)),
                bundle.with_lines(name, |lines| lines.insert(at, lines[at])),
                bundle.with_lines(name, |lines| lines.push(lines[at])),
                bundle.with_lines(name, |lines| lines.swap(at, (at + 1) % length)),
                bundle.with_lines(name, |lines| lines.push("torn")),
            ];
            for (number, forged) in forgeries.iter().enumerate() {
                for forged in [forged, &forged.signed_again(&lab.key(), |_| {})] {
                    assert_eq!(
                        lab.verify_forged(forged).status,
                        Status::Failed,
                        "{name}, line {at}, forgery {number}"
                    );
                }
            }
        }
    }
}

#[test]
fn every_signature_is_checked_not_only_the_last() {
    let lab = Lab::new();
    let events = vec![format!(r#"{{"padding":"{}"}}"#, "x".repeat(20_000)); 250];
    let stream = record(&lab, &events.iter().map(String::as_str).collect::<Vec<_>>());
    let bundle = lab.bundle(&[]);
    assert_eq!(lab.verify_forged(&bundle).entries, 251 + 4);
    // The signature stands outside the id, so no link or seal notices another one in its place.
    for (name, at, place) in
        [(&*stream_member(stream), 150, "entry 150 of stream"), (CATALOG, 1, "entry 1 of the catalog")]
    {
        let lines: Vec<_> = bundle.text(name).lines().collect();
        let swapped = format!("{}{}\n", &lines[0][..96], &lines[at][96..]);
        let forged = bundle.with(name, bundle.text(name).replace(&format!("{}\n", lines[at]), &swapped));
        let verdict = lab.verify_forged(&forged.signed_again(&lab.key(), |_| {}));
        assert_eq!(codes(&verdict), ["bad-signature"]);
        assert!(verdict.problems[0].message.starts_with(place), "{verdict:?}");
    }
}

#[test]
fn a_stream_that_is_cut_off_is_named() {
    let lab = Lab::new();
    let stream = record(&lab, &["{}", "{}", "{}"]);
    let forged = lab.bundle(&[]).with_lines(&stream_member(stream), |lines| lines.truncate(2));
    forged.signed_again(&lab.key(), |_| {}).write(&lab.path("forged.zip"));
    let place = format!("[cut-off-stream] entry 2 of stream {}", stream.short());
    lab.verify(&["forged.zip"]).exits(1).says(&place).says("Rules followed   skipped");
}

#[test]
fn a_correctly_signed_bundle_with_another_stated_score_fails() {
    let lab = Lab::new();
    let run = lab.judged("poor", 1);
    let bundle = lab.bundle(&[]);
    let stating = |from: &str, to: &str| {
        bundle.signed_again(&lab.key(), |statement| {
            let scores = statement.predicate.scores.get();
            assert!(scores.contains(from), "{scores}");
            statement.predicate.scores = serde_json::from_str(&scores.replace(from, to)).unwrap();
        })
    };
    assert_eq!(lab.verify_forged(&stating("poor", "poor")).status, Status::Verified);
    assert_eq!(codes(&lab.verify_forged(&stating(r#""exact":"25"#, r#""exact":"95"#))), ["score-differs"]);
    assert_eq!(codes(&lab.verify_forged(&stating(&run.to_string(), &"0".repeat(64)))), ["score-differs"]);
    assert_eq!(codes(&lab.verify_forged(&stating("poor", "famous"))), ["statement-differs"]);
    stating("scripted agent", "").write(&lab.path("forged.zip"));
    lab.verify(&["forged.zip"]).exits(0).says("scripted agent");
    stating("25.0", "95.0").write(&lab.path("forged.zip"));
    lab.verify(&["forged.zip"]).exits(1).says("states 95.0").says("but its replies give 25.0");
}

#[test]
fn a_stated_workflow_is_checked_even_where_its_plan_comes_later() {
    let lab = Lab::new();
    let planned =
        PlannedWorkflow { system: "one".into(), task: lab.task_id, mode: Mode::Stagewise, repeat: 1 };
    let plan = Plan { workflows: vec![planned] };
    let mut run = lab.plan_run("one");
    (run.purpose.mode, run.purpose.stage) = (Mode::Stagewise, Some("S1".into()));
    run.purpose.slot = Some(Slot { plan: lab.ledger().make_plan(&plan).unwrap(), workflow: 0 });
    lab.add(&run);
    lab.write("plan.json", json::encode(&plan));
    let bundle = lab.bundle(&["--withhold", &BlobId::of(&json::encode(&plan)).short(), "--reason", "later"]);
    lab.verify(&["honest.zip"]).exits(3);
    lab.verify(&["honest.zip", "--supply", "plan.json"]).exits(0);

    let forged = bundle.signed_again(&lab.key(), |statement| {
        let mut scores: serde_json::Value = serde_json::from_str(statement.predicate.scores.get()).unwrap();
        scores["workflows"][0]["score"] = "99.0".into();
        statement.predicate.scores = serde_json::value::to_raw_value(&scores).unwrap();
    });
    forged.write(&lab.path("forged.zip"));
    lab.verify(&["forged.zip", "--supply", "plan.json"]).exits(1).says("states 99.0 for a workflow");
}

#[test]
fn a_ledger_added_to_an_unpacked_bundle_does_not_hide_its_statement() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    lab.bundle(&[]).unpack(&lab.path("unpacked"));
    crate::lab::copy_folder(&lab.path(".scoreproof"), &lab.path("unpacked"));
    lab.verify(&["unpacked"]).exits(1).says("[extra-member]");
}

#[test]
fn a_file_cannot_be_kept_from_the_judge_by_a_false_size() {
    let lab = Lab::new();
    let run = lab.plan_run("one");
    let mut writer = run.start(&lab.ledger(), &lab.task).unwrap();
    let text = writer.blobs().put(b"copied from the paper").unwrap();
    writer.stage(AgentOutput { channel: Channel::Stdout, text, size: 1 << 40 }).unwrap();
    let blob = writer.blobs().put(b"so was this").unwrap();
    let tree = Tree([("work/notes.md".into(), Node::File { size: 1 << 30, blob, executable: false })].into());
    let tree = writer.blobs().put_tree(&tree).unwrap();
    writer.stage(SubmissionFrozen { tree }).unwrap();
    lab.ledger().seal(writer).unwrap();
    assert_eq!(codes(&lab.verify_forged(&lab.bundle(&[]))), ["wrong-size", "wrong-size"]);
}

#[test]
fn a_bundle_signed_again_under_another_key_is_named() {
    let lab = Lab::new();
    let thief = SecretKey::generate();
    small(&lab).signed_again(&thief, |_| {}).write(&lab.path("forged.zip"));
    lab.verify(&["forged.zip"]).exits(1).says("[wrong-signer]").says(&thief.public().short());

    // Writing the whole ledger again, under the same name, gives one that holds together but is not theirs.
    let (forger, origin) = (User::new(), lab.ledger().reader().unwrap().catalog().origin().to_owned());
    let home = scoreproof_ledger::Home::at(&forger.home());
    scoreproof_ledger::Ledger::open_or_create(&forger.path(".scoreproof"), &home, Some(&origin)).unwrap();
    record(&forger, &["{}"]);
    forger.json(&["export", "--out", lab.path("rewritten.zip").to_str().unwrap()]);
    lab.verify(&["rewritten.zip"]).exits(3).says("untrusted [unknown-signer]");
}

#[test]
fn the_envelope_may_be_laid_out_anew_but_hold_nothing_more() {
    let lab = Lab::new();
    let bundle = small(&lab);
    let with = |text: String| codes(&lab.verify_forged(&bundle.with(paths::STATEMENT, text)));
    let envelope = bundle.text(paths::STATEMENT);
    let pretty = format!("{:#}\r\n", serde_json::from_str::<serde_json::Value>(envelope).unwrap());
    assert_eq!(with(pretty.replace('/', r"\/")), [""; 0]);
    assert_eq!(with(envelope.replacen('{', r#"{"score":100,"#, 1)), ["bad-statement"]);
    assert_eq!(with(envelope.replacen('{', r#"{"payload":"e30=","#, 1)), ["bad-statement"]);
}

#[test]
fn damage_in_a_ledger_folder_is_named() {
    let lab = Lab::new();
    let stream = record(&lab, &["{}"]);
    let path = stream_member(stream).replace("data/ledger", ".scoreproof");
    let original = std::fs::read_to_string(lab.path(&path)).unwrap();
    lab.write(&format!(".scoreproof/streams/{}.jsonl", "0".repeat(64)), "");
    lab.verify(&[]).exits(0);
    lab.write(&path, original.replacen("record.event", "record.evenT", 1));
    lab.verify(&[]).exits(1).says("[bad-signature] entry 0 of stream");
    lab.write(&path, original.repeat(2));
    lab.verify(&[]).exits(1).says("it follows the seal");
    std::fs::remove_file(lab.path(&path)).unwrap();
    lab.verify(&[]).exits(1).says("[missing-stream]");
}
