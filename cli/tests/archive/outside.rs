//! Other people's tools accept our bundles, and we accept what they make of them.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use scoreproof_ledger::bundle::dsse;
use serde_json::Value;

use crate::lab::{Lab, project, record};
use crate::support::{BINARY, Output, User, shared, tool};

fn python(user: &User, arguments: &[&str]) -> Output {
    let script = project("cli/tests/archive/outside.py");
    tool(user, "python3", &[&[script.to_str().unwrap()], arguments].concat())
}

#[test]
#[ignore = "needs unzip, bagit, rocrate, securesystemslib and in-toto-attestation"]
fn an_unpacked_bundle_is_a_bag_a_crate_and_a_signed_statement() {
    let lab = Lab::new();
    lab.judged("good", 3);
    lab.export("evidence.zip", &[]);
    tool(&lab, "unzip", &["-q", "evidence.zip", "-d", "bag"]).exits(0);
    tool(&lab, "sh", &["-c", "cd bag && sha256sum -c --quiet manifest-sha256.txt tagmanifest-sha256.txt"])
        .exits(0);
    let key = lab.key().public().to_string();
    python(&lab, &["bag", "bag"]).exits(0);
    python(&lab, &["crate", "bag/data"]).exits(0).says("ledger/catalog.jsonl");
    python(&lab, &["statement", "bag", &key]).exits(0).says("75.0");
    lab.verify(&["bag"]).exits(0);

    python(&lab, &["statement", "bag", &Lab::new().key().public().to_string()])
        .exits(1)
        .says("VerificationError");
    lab.write("bag/data/ledger/checkpoint", "changed");
    python(&lab, &["bag", "bag"]).exits(1).says("BagValidationError");
}

#[test]
#[ignore = "needs zip, unzip and Python"]
fn it_verifies_however_other_tools_zip_it_again() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    lab.export("evidence.zip", &[]);
    tool(&lab, "unzip", &["-q", "evidence.zip", "-d", "résumé"]).exits(0);
    for command in [
        "zip -qr again.zip résumé",
        "zip -qr -fz again.zip résumé",
        "cd résumé && zip -qr - . | cat >../again.zip",
        "python3 -m zipfile -c again.zip résumé",
    ] {
        tool(&lab, "sh", &["-c", &format!("rm -f again.zip && {command}")]).exits(0);
        assert_eq!(lab.verdict(&["again.zip"])["status"], "verified", "{command}");
    }
}

#[test]
#[ignore = "needs unzip"]
fn unzip_opens_a_bundle_that_needs_zip64() {
    const FILES: u64 = 1 << 16;
    let lab = Lab::new();
    lab.add(
        &(0..FILES)
            .fold(lab.plan_run("many"), |run, name| run.file(&format!("work/{name}"), name.to_string())),
    );
    lab.export("evidence.zip", &[]);
    let bytes = std::fs::read(lab.path("evidence.zip")).unwrap();
    assert!(
        bytes[bytes.len() - 200..].windows(4).any(|start| start == b"PK\x06\x06"),
        "it has a ZIP64 directory"
    );
    tool(&lab, "unzip", &["-tq", "evidence.zip"]).exits(0).says("No errors");
    let verdict = lab.verdict(&["evidence.zip"]);
    assert!(verdict["status"] == "verified" && verdict["members"].as_u64() > Some(FILES), "{verdict}");
}

#[test]
#[ignore = "needs jq"]
fn the_guides_script_for_ci_passes_only_the_score_that_holds() {
    let lab = Lab::new();
    let run = lab.judged("good", 3);
    let bundle = lab.bundle(&[]);
    bundle.write(&lab.path("evidence.zip"));
    let guide = std::fs::read_to_string(project("docs/verifying.md")).unwrap();
    let script =
        guide.split("```sh\n").find(|block| block.starts_with("set -e")).unwrap().split("```").next();
    let check = |score: &str| {
        let (folder, task) = (Path::new(BINARY).parent().unwrap().display(), lab.task_id);
        let settings = format!("export PATH='{folder}':\"$PATH\" RUN={run} TASK={task} SCORE={score}\n");
        tool(&lab, "sh", &["-c", &(settings + script.unwrap())])
    };
    check("75.0").exits(0);
    check("85.0").exits(1);
    lab.write("trust.policy", "quorum none\n");
    check("75.0").exits(3);
}

/// The vectors are signed with P-256, which no bundle uses. So Python checks them over our encoding.
#[test]
#[ignore = "needs ../shared and Python's cryptography"]
fn the_dsse_vectors_are_signed_over_the_bytes_that_we_encode() {
    let user = User::new();
    for (file, field) in
        [("dsse/hello-world.json", "envelope"), ("rekor2-staging/bundle.sigstore.json", "dsseEnvelope")]
    {
        let path = shared(&format!("data/vectors/{file}"));
        let vector: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let text = |name: &str| vector[field][name].as_str().unwrap();
        let payload = BASE64_STANDARD.decode(text("payload")).unwrap();
        let encoded = dsse::pre_authentication_encoding(text("payloadType"), &payload);
        assert!(vector["pae"].as_str().is_none_or(|expected| expected.as_bytes() == encoded));
        for (bytes, exit) in [(&encoded[..], 0), (&encoded[1..], 1)] {
            user.write("encoded", bytes);
            python(&user, &["vector", path.to_str().unwrap(), "encoded"]).exits(exit);
        }
    }
}
