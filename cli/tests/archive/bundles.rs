//! Honest bundles, in every form in which they reach a reader.

use scoreproof_ledger::BlobId;
use serde_json::json;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::lab::{Bundle, Lab, blob_member, record, recording};
use crate::support::User;

#[test]
fn a_stranger_with_one_file_gets_the_same_scores() {
    let lab = Lab::new();
    let runs = [lab.judged("good", 3), lab.judged("poor", 1)];
    lab.export("evidence.zip", &[]);

    let stranger = User::new();
    for file in ["evidence.zip", "trust.policy"] {
        stranger.write(file, std::fs::read(lab.path(file)).unwrap());
    }
    let verdict = stranger.json(&["verify", "evidence.zip", "--trust", "trust.policy"]);
    assert_eq!((&verdict["status"], &verdict["problems"]), (&json!("verified"), &json!([])));
    for (index, expected) in ["75.0", "25.0"].into_iter().enumerate() {
        let (theirs, ours) = (&verdict["scores"][index], lab.json(&["score", &runs[index].to_string()]));
        assert_eq!((&theirs["run"], &theirs["score"]), (&json!(runs[index]), &json!(expected)));
        assert_eq!(theirs["exact"], ours["exact"]);
    }
    assert_eq!(verdict["entries"], lab.verdict(&[])["entries"]);
    assert!(!stranger.home().exists(), "verifying needs no key and no cache");
    assert_eq!(stranger.json(&["--ledger", "evidence.zip", "score", &runs[0].short()])["score"], "75.0");
}

#[test]
fn without_a_policy_it_shows_the_key_and_never_says_verified() {
    let lab = Lab::new();
    lab.judged("good", 3);
    lab.export("evidence.zip", &[]);
    let text = lab.run(&["verify", "evidence.zip"]).exits(3).says("Score (untrusted)").says("75.0");
    let json = lab.run(&["verify", "evidence.zip", "--json"]).exits(3);
    assert_eq!(json.json()["status"], "untrusted");
    for output in [&text, &json] {
        assert!(!output.to_string().to_lowercase().contains("verified"), "{output}");
    }

    let (_, key) = text.stdout.trim().split_once("again with\n  --key ").unwrap();
    lab.run(&["verify", "evidence.zip", "--key", key.trim_matches('\'')])
        .exits(0)
        .says("verified: every check holds");
}

#[test]
fn it_verifies_unpacked_and_zipped_again() {
    let lab = Lab::new();
    lab.judged("good", 3);
    let bundle = lab.bundle(&[]);
    let expected = lab.verdict(&["honest.zip"]);
    let same = |path| {
        let verdict = lab.verdict(&[path]);
        for field in ["status", "scores", "entries", "members"] {
            assert_eq!(verdict[field], expected[field], "{path}: {verdict}");
        }
    };
    bundle.unpack(&lab.path("unpacked/evidence"));
    lab.write("unpacked/evidence/data/.DS_Store", "litter");
    lab.write("unpacked/evidence/._bagit.txt", b"\0\x05\x16\x07 as on a FAT disk");
    same("unpacked/evidence");
    same("unpacked");

    let zip64 = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated).large_file(true);
    bundle.write_as(&lab.path("zip64.zip"), "./", zip64);
    same("zip64.zip");

    let moved = bundle.0.iter().map(|(name, bytes)| (format!("My evidence/{name}"), bytes.clone()));
    let from_a_mac = Bundle(moved.collect()).with("__MACOSX/My evidence/._bagit.txt", "litter");
    from_a_mac.with("My evidence/", "").with("My evidence/data/", "").write(&lab.path("mac.zip"));
    same("mac.zip");
    lab.verify(&["mac.zip"]).says("left by a file manager");

    let from_windows = bundle.0.iter().map(|(name, bytes)| (name.replace('/', "\\"), bytes.clone()));
    Bundle(from_windows.collect()).write(&lab.path("windows.zip"));
    same("windows.zip");
}

#[test]
fn the_same_ledger_gives_the_same_file() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    let bytes =
        ["one.zip", "two.zip"].map(|out| (lab.export(out, &[]), std::fs::read(lab.path(out)).unwrap()).1);
    assert!(bytes[0] == bytes[1]);
}

#[test]
fn export_never_overwrites_what_is_no_bundle() {
    let lab = Lab::new();
    lab.write("notes.txt", "mine");
    lab.run(&["export", "--out", "notes.txt"]).exits(2).says("is not a bundle");
    assert_eq!(std::fs::read(lab.path("notes.txt")).unwrap(), b"mine");
    lab.export("new/folder/evidence.zip", &[]);
    lab.export("new/folder/evidence.zip", &[]);
}

#[test]
fn a_live_ledger_exports_as_a_consistent_snapshot() {
    let lab = Lab::new();
    let mut live = recording(&lab, &["{}"]);
    std::thread::scope(|scope| {
        let exporting =
            scope.spawn(|| (0..3).for_each(|number| _ = lab.export(&format!("{number}.zip"), &[])));
        for _ in (0..300).take_while(|_| !exporting.is_finished()) {
            live.append(scoreproof_ledger::event::Recorded(serde_json::from_str("{}").unwrap())).unwrap();
            record(&lab, &["{}"]);
        }
    });
    for path in ["0.zip", "1.zip", "2.zip", ".scoreproof"] {
        let verdict = lab.verdict(&[path]);
        assert_eq!(verdict["status"], "incomplete", "{verdict}");
        let problems = verdict["problems"].as_array().unwrap();
        assert!(problems.iter().all(|problem| problem["code"] == "unsealed-stream"), "{verdict}");
    }
}

#[test]
fn large_and_packed_blobs_are_hashed_whole() {
    let lab = Lab::new();
    let large: Vec<u8> = (0..(33 << 20) + 77u32).step_by(4).flat_map(u32::to_le_bytes).collect();
    let small = (0..600)
        .fold(lab.plan_run("big"), |run, number| run.file(&format!("work/{number}"), number.to_string()));
    lab.add(&small.file("work/weights.bin", large.clone()));
    lab.verify(&[]).exits(0);

    let mut damaged = large.clone();
    *damaged.last_mut().unwrap() ^= 1;
    let path = blob_member(BlobId::of(&large)).replace("data/ledger", ".scoreproof");
    std::fs::remove_file(lab.path(&path)).unwrap();
    lab.write(&path, damaged);
    lab.verify(&[]).exits(1).says("[damaged-blob]").says("work/weights.bin");
}

#[test]
fn a_damaged_ledger_is_not_exported() {
    let lab = Lab::new();
    lab.add(&lab.plan_run("one").file("work/a.txt", "the original"));
    let path = blob_member(BlobId::of(b"the original")).replace("data/ledger", ".scoreproof");
    std::fs::remove_file(lab.path(&path)).unwrap();
    lab.verify(&[]).exits(1).says("[missing-blob]").says("work/a.txt");
    lab.run(&["export", "--out", "evidence.zip"]).exits(3).says("is not here");
    lab.write(&path, "a forgery!!!");
    lab.run(&["export", "--out", "evidence.zip"]).exits(1).says("does not hold the bytes");
    assert!(!lab.path("evidence.zip").exists());
}

#[test]
fn a_rotated_key_is_still_trusted_and_signs_the_bundle() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    let old = lab.key();
    lab.ledger().rotate_key().unwrap();
    record(&lab, &["{}"]);
    let bundle = lab.bundle(&[]);
    lab.verify(&["honest.zip"]).exits(0);
    assert_eq!(crate::lab::codes(&lab.verify_forged(&bundle.signed_again(&old, |_| {}))), ["wrong-signer"]);
}
