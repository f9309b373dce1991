//! Other implementations' test vectors, and notes from logs in production.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use scoreproof_ledger::Sha256;
use scoreproof_ledger::tlog::merkle::{Tree, proves_consistency};
use scoreproof_ledger::tlog::{Authorities, Note, Policy, SignedCheckpoint, TimestampError};
use serde_json::Value;

use crate::support::files_under;

fn path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/vectors").join(path)
}

fn text(file: &str) -> String {
    std::fs::read_to_string(path(file)).unwrap()
}

fn json(file: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

fn bytes(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap()
}

/// Our hashes have 32 bytes by type. The vectors' stand-ins of other lengths keep their equalities.
fn hash(value: &Value) -> Sha256 {
    bytes(value).try_into().map_or_else(|other: Vec<u8>| Sha256::of(&[b"short", &other[..]].concat()), Sha256)
}

fn hashes(value: &Value) -> Vec<Sha256> {
    value.as_array().into_iter().flatten().map(hash).collect()
}

fn checkpoint(file: &str) -> SignedCheckpoint {
    text(file).parse().unwrap()
}

fn verifies(note: &Note, key: &str) -> bool {
    let (key, mut changed) = (key.trim().parse().unwrap(), note.clone());
    changed.text.insert(0, 'x');
    note.verify(&key).is_ok() && changed.verify(&key).is_err()
}

#[test]
#[ignore = "needs ../shared"]
fn merkle_vectors() {
    let number = |value: &Value| value.as_u64().unwrap();
    let consistency = |case: &Value| {
        let tree = |size, root| (number(&case[size]), hash(&case[root]));
        proves_consistency(&hashes(&case["proof"]), tree("size1", "root1"), tree("size2", "root2"))
    };
    let check = |folder, holds: &dyn Fn(&Value) -> bool| {
        let files = files_under(&path(folder));
        files
            .iter()
            .for_each(|file| assert_eq!(json(file)["wantErr"], !holds(&json(file)), "{}", file.display()));
        files.len()
    };
    assert_eq!(check("merkle/consistency", &consistency), 98);

    let (roots, mut tree) = (json(path("merkle/roots.json")), Tree::default());
    let decode = |value: &Value| hex::decode(value.as_str().unwrap()).unwrap();
    roots["leaves_hex"].as_array().unwrap().iter().for_each(|leaf| tree.push(&decode(leaf)));
    for size in 0..=8 {
        assert_eq!(tree.root(size).unwrap().0.to_vec(), decode(&roots["root_hex_by_size"][size as usize]));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn note_and_policy_vectors() {
    let example = Note::parse(text("notes/c2sp-example.note").as_bytes()).unwrap();
    assert!(verifies(&example, &text("notes/c2sp-example.vkey")));
    assert!(verifies(&checkpoint("notes/go-sumdb.checkpoint").note, &text("notes/go-sumdb.vkey")));

    let mut seasalp = checkpoint("notes/seasalp-production.checkpoint");
    assert_eq!(seasalp.to_string(), text("notes/seasalp-production.checkpoint"));
    assert_eq!(
        text("notes/seasalp-production.vkeys").lines().filter(|key| verifies(&seasalp.note, key)).count(),
        4
    );
    let sigsum = Policy::parse(text("notes/sigsum-generic-2025-1.policy").as_bytes()).unwrap();
    assert_eq!(sigsum.logs()[0].key.sigsum_origin(), seasalp.checkpoint.origin);
    for (witnesses, accepted) in [(3, true), (2, true), (1, false)] {
        seasalp.note.signatures.truncate(1 + witnesses);
        assert_eq!(sigsum.accepts(&seasalp.note), Ok(accepted));
    }

    // Two of this policy's three witnesses have cosigned Rekor's checkpoint, but Rekor is not its log.
    let (torchwood, rekor) =
        (text("notes/torchwood-default.policy"), checkpoint("rekor2-staging/checkpoint").note);
    let accepts = |policy: String| Policy::parse(policy.as_bytes()).unwrap().accepts(&rekor).unwrap();
    let with_rekor = format!("log {}\n{torchwood}", text("rekor2-staging/log.vkey"));
    assert!(
        !accepts(torchwood) && !accepts(with_rekor.replace("public 2", "public 3")) && accepts(with_rekor)
    );
}

#[test]
#[ignore = "needs ../shared"]
fn a_tessera_log_has_our_roots_at_every_size() {
    let (bundle, mut tree) =
        (std::fs::read(path("tessera-log/tile/entries/000.p/15")).unwrap(), Tree::default());
    let mut rest = bundle.as_slice();
    while let Some((&length, after)) = rest.split_first_chunk() {
        let entry;
        (entry, rest) = after.split_at(u16::from_be_bytes(length).into());
        tree.push(entry);
    }
    for size in 0..=15 {
        let signed = checkpoint(&format!("tessera-log/checkpoint.{size}"));
        assert!(verifies(&signed.note, &text("tessera-log/log.vkey")));
        assert_eq!((signed.checkpoint.size, Some(signed.checkpoint.root)), (size, tree.root(size)));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_sigstore_bundle_has_a_sound_timestamp() {
    let bundle = json(path("rekor2-staging/bundle.sigstore.json"));
    let reply = bytes(
        &bundle["verificationMaterial"]["timestampVerificationData"]["rfc3161Timestamps"][0]["signedTimestamp"],
    );
    let stamped = bytes(&bundle["dsseEnvelope"]["signatures"][0]["sig"]);
    let mut authorities = Authorities::default();
    assert!(authorities.verify(&reply, &stamped).is_err());
    let root = json(path("rekor2-staging/trusted_root.json"));
    for certificate in root["timestampAuthorities"][0]["certChain"]["certificates"].as_array().unwrap() {
        authorities.add(&bytes(&certificate["rawBytes"])).unwrap();
    }
    let (by, time) = authorities.verify(&reply, &stamped).unwrap();
    assert!(by.contains("sigstore-tsa") && time.to_string().starts_with("2026-05-13T19:2"), "{by} {time}");
    assert_eq!(authorities.verify(&reply, b"other"), Err(TimestampError::OtherData));
}
