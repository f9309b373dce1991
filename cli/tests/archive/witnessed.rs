//! What witnesses add to a verdict, and that a policy's quorum covers everything that is scored.

use jiff::Timestamp;
use scoreproof_ledger::SecretKey;
use scoreproof_ledger::tlog::{Attestation, KeyKind, VerifierKey};

use crate::lab::{Lab, codes};

const WITNESS: &str = "witness.example";

/// Its policy requires the one witness.
fn with_witness() -> (Lab, SecretKey) {
    let (lab, key) = (Lab::new(), SecretKey::generate());
    let named = VerifierKey { name: WITNESS.into(), kind: KeyKind::Witness, key: key.public() };
    let policy = std::fs::read_to_string(lab.path("trust.policy")).unwrap();
    lab.write("trust.policy", policy.replace("quorum none", &format!("witness lab {named}\nquorum lab")));
    (lab, key)
}

fn cosign(lab: &Lab, key: &SecretKey, time: &str) {
    let mut checkpoint = lab.ledger().reader().unwrap().checkpoint().unwrap().clone();
    let line = checkpoint.note.cosignature(WITNESS, key, time.parse::<Timestamp>().unwrap());
    checkpoint.note.signatures.push(line);
    lab.ledger().add_attestation(&Attestation { checkpoint, timestamp: None }).unwrap();
}

#[test]
fn attested_times_are_printed_and_only_a_run_seen_open_is_preregistered() {
    let (lab, key) = with_witness();
    let run = lab.plan_run("early");
    let mut writer = run.start(&lab.ledger(), &lab.task).unwrap();
    cosign(&lab, &key, "2026-03-01T10:00:00Z");
    run.finish(&mut writer, &lab.task).unwrap();
    lab.ledger().seal(writer).unwrap();
    lab.add(&lab.plan_run("late"));
    lab.export("evidence.zip", &[]);
    lab.verify(&["evidence.zip"]).exits(3).says("untrusted [no-quorum]").says("witness sync");

    cosign(&lab, &key, "2026-03-04T12:00:00Z");
    lab.export("evidence.zip", &[]);
    lab.verify(&["evidence.zip"])
        .exits(0)
        .says("was opened by 2026-03-01T10:00:00Z, and sealed by 2026-03-04T12:00:00Z")
        .says("checkpoint 6 cosigned by the witness lab at 2026-03-04T12:00:00Z");
    let scores = &lab.verdict(&["evidence.zip"])["scores"];
    let flags = [0, 1].map(|run| ["witnessed", "preregistered"].map(|flag| scores[run][flag] == true));
    assert_eq!(flags, [[true, true], [true, false]]);
}

#[test]
fn an_old_cosigned_checkpoint_vouches_for_no_later_run() {
    let (lab, key) = with_witness();
    lab.export("empty.zip", &[]);
    lab.verify(&["empty.zip"]).exits(3).says("[no-quorum]");
    cosign(&lab, &key, "2026-03-01T10:00:00Z");
    lab.verify(&[]).exits(0);
    let cosigned = std::fs::read(lab.path(".scoreproof/checkpoint")).unwrap();
    lab.add(&lab.plan_run("unseen"));
    let forged = lab.bundle(&[]).with("data/ledger/checkpoint", cosigned.clone());
    assert!(codes(&lab.verify_forged(&forged.signed_again(&lab.key(), |_| {}))).contains(&"bad-checkpoint"));
    lab.write(".scoreproof/checkpoint", cosigned);
    lab.verify(&[]).exits(3).says("past checkpoint 2 lack the witnesses");
}

#[test]
fn a_cosignature_from_another_history_fails() {
    let (lab, key) = with_witness();
    let mut first = Vec::new();
    lab.and_forget(|| {
        lab.add(&lab.plan_run("bad result"));
        cosign(&lab, &key, "2026-03-01T10:00:00Z");
        first = std::fs::read(lab.path(".scoreproof/attestations.jsonl")).unwrap();
    });
    lab.add(&lab.plan_run("good result"));
    let forged = lab.bundle(&[]).with("data/ledger/attestations.jsonl", first);
    forged.signed_again(&lab.key(), |_| {}).write(&lab.path("forged.zip"));
    lab.verify(&["forged.zip"]).exits(1).says("[bad-attestation]").says("fork");
}

#[test]
fn cosignatures_count_whichever_copy_of_the_ledger_holds_them() {
    let (lab, key) = with_witness();
    cosign(&lab, &key, "2026-03-01T10:00:00Z");
    lab.add(&lab.plan_run("one"));
    lab.export("early.zip", &[]);
    cosign(&lab, &key, "2026-03-04T12:00:00Z");
    lab.export("late.zip", &[]);
    lab.verify(&["early.zip"]).exits(3);
    lab.verify(&["early.zip", "late.zip"]).exits(0);
    lab.verify(&["late.zip", "early.zip"]).exits(0);
}
