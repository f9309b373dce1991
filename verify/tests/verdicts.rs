//! Verdicts through the library: from bytes, without readers, and past what is kept in memory.

use std::path::{Path, PathBuf};

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::Report;
use scoreproof_ledger::tlog::{Policy, policy_text};
use scoreproof_ledger::{Home, Ledger, layout};
use scoreproof_verify::{Bytes, Level, Options, Refusal, Status, Verdict, verify};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/bundles").join(path)
}

fn trusting(policy: &[u8]) -> Options {
    Options { policy: Some(Policy::parse(policy).unwrap()), ..Options::default() }
}

fn of_bytes(bytes: Vec<u8>) -> scoreproof_ledger::Result<Verdict> {
    let options = trusting(&std::fs::read(fixture("smollm2.policy")).unwrap());
    verify(&[Bytes { name: "dropped.zip".into(), bytes: bytes.into() }], &options)
}

#[test]
fn bytes_get_the_verdict_that_their_file_gets() {
    let (bundle, options) =
        (fixture("smollm2.zip"), trusting(&std::fs::read(fixture("smollm2.policy")).unwrap()));
    let verdict = of_bytes(std::fs::read(&bundle).unwrap()).unwrap();
    assert_eq!((verdict.status, verdict.scores.len()), (Status::Verified, 1));
    assert_eq!(format!("{verdict:?}"), format!("{:?}", verify(&[bundle], &options).unwrap()));
}

#[test]
fn damaged_bytes_are_named_and_nothing_is_scored() {
    let mut bytes = std::fs::read(fixture("smollm2.zip")).unwrap();
    assert!(
        of_bytes(bytes[..1000].into()).unwrap_err().to_string().starts_with("dropped.zip: it is not a zip")
    );
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    let verdict = of_bytes(bytes).unwrap();
    assert_eq!((verdict.refusal(None), verdict.scores.len()), (Some(Refusal::Failed), 0));
    assert_eq!(verdict.skipped, [Level::Protocol, Level::Score]);
}

#[test]
fn without_readers_an_import_is_unchecked_and_never_wrong() {
    let options = trusting(&std::fs::read(fixture("format-1/trust.policy")).unwrap());
    let verdict = verify(&[fixture("format-1/bundle.zip")], &options).unwrap();
    assert_eq!(verdict.status, Status::Incomplete);
    assert!(verdict.problems.iter().all(|problem| problem.code == "import-unread"));
    assert!(!verdict.imports.is_empty() && verdict.imports.iter().all(|import| import.score.is_none()));
}

#[test]
fn a_run_of_many_batches_is_checked_to_its_last_entry() {
    let (folder, package) = (tempfile::tempdir().unwrap(), synthetic::task("checks".parse().unwrap()));
    let root = folder.path().join("ledger");
    let ledger = Ledger::open_or_create(&root, &Home::at(&folder.path().join("home")), None).unwrap();
    let mut run = synthetic::Run::new(ledger.freeze_task(&package).unwrap(), "system");
    run.reports = (0..9000).map(|number| Report::Attained { claim: format!("claim {number}") }).collect();
    let stream = root.join(layout::stream(run.write(&ledger, &package.task).unwrap()));
    let options = trusting(policy_text(ledger.reader().unwrap().catalog()).as_bytes());
    let verdict = verify(&[&root], &options).unwrap();
    assert_eq!((verdict.status, verdict.scores.len(), verdict.entries > 9000), (Status::Verified, 1, true));

    std::fs::write(&stream, std::fs::read_to_string(&stream).unwrap().replace("claim 8999", "claim 8998"))
        .unwrap();
    let problems = verify(&[&root], &options).unwrap().problems;
    assert_eq!(Vec::from_iter(problems.iter().map(|problem| problem.code)), ["bad-signature"]);
}
