use std::collections::BTreeSet;
use std::fs;

use scoreproof_ledger::event::{EvaluationPurpose, Purpose, Recorded};
use scoreproof_ledger::{BlobId, Evidence};
use scoreproof_rules::Run;

use crate::lab::{Lab, copy_folder, noise};
use crate::support::User;

const KEY: &str = "the key is sk-ant-api03-0123456789abcdefghijklmnop";

fn files(evidence: Evidence) -> BTreeSet<String> {
    let all = evidence.ledgers()[0].files().list("").unwrap().into_iter();
    all.filter(|path| path.starts_with("blobs/") || path.starts_with("streams/")).collect()
}

#[test]
fn a_copy_holds_exactly_what_a_bundle_would() {
    let lab = Lab::new();
    let run = lab.judged("one");
    lab.publish(&[]);
    lab.operator.json(&["export", "--out", "evidence.zip"]);
    let fetched = lab.fetch(&["--json"]).exits(0).json();
    assert_eq!(fetched["status"], "verified");
    assert_eq!(fetched["scores"][0]["exact"], lab.operator.json(&["score", &run.to_string()])["exact"]);

    let copy = Evidence::open(&lab.reader.path("copy")).unwrap();
    assert!(copy.blob_size(lab.task.wording).is_none());
    assert_eq!(files(copy), files(Evidence::open(&lab.operator.path("evidence.zip")).unwrap()));
    lab.reader.run(&["verify", "copy", "--trust", "trust.policy"]).exits(0);
    lab.reader.run(&["--ledger", "copy", "score", &run.short()]).exits(0);

    lab.publish(&["--disclose"]);
    assert_eq!(lab.fetch(&["--json"]).exits(0).json()["withheld"], serde_json::json!([]));
    assert_eq!(lab.publish(&[])["withheld"], serde_json::json!([]));
}

#[test]
fn a_second_publication_sends_only_what_is_new() {
    let lab = Lab::new();
    lab.run_with("one", noise("one", 5 << 20));
    assert!(lab.publish(&[])["sent_bytes"].as_u64().unwrap() > 5 << 20);
    lab.fetch(&[]).exits(0);
    assert_eq!(lab.publish(&[])["sent_bytes"], 0);
    lab.operator.run(&["publish", &lab.site]).exits(0).says("Nothing new");

    lab.run_with("two", "little");
    assert!(lab.publish(&[])["sent_bytes"].as_u64().unwrap() < 10_000);
    let fetched = lab.fetch(&["--json"]).exits(0).json();
    assert_eq!(fetched["new_streams"], 1);
    assert!(fetched["received_bytes"].as_u64().unwrap() < 10_000);
}

#[test]
fn only_the_problems_of_what_is_sent_are_told_again() {
    let lab = Lab::new();
    let (ledger, run) = (lab.operator.ledger(), lab.run_with("one", "one"));
    let run = Run::load(&ledger.evidence().unwrap(), run).unwrap().citation().unwrap();
    let later_rules = EvaluationPurpose { run, judge: lab.task.judge.clone(), rules: 99 };
    ledger.seal(ledger.open_stream(Purpose::Evaluation(later_rules)).unwrap()).unwrap();
    let problems = |arguments| lab.publish(arguments)["problems"].as_array().unwrap().len();
    assert_eq!(problems(&[]), 1);
    lab.judged("two");
    assert_eq!((problems(&[]), problems(&["--disclose"])), (0, 1));
}

#[test]
fn an_open_stream_grows_from_one_publication_to_the_next() {
    let lab = Lab::new();
    let mut writer = lab.operator.ledger().open_stream(Purpose::Record { label: "live".into() }).unwrap();
    for _ in 0..2 {
        lab.publish(&[]);
        lab.fetch(&[]).exits(3).says("is not sealed");
        writer.append(Recorded(serde_json::from_str("{}").unwrap())).unwrap();
    }
    lab.operator.ledger().seal(writer).unwrap();
    lab.publish(&[]);
    lab.fetch(&[]).exits(0);
}

#[test]
fn a_credential_stops_it_and_a_ruling_stands_from_then_on() {
    let (lab, blob) = (Lab::new(), BlobId::of(KEY.as_bytes()));
    lab.run_with("careless", KEY);
    lab.operator.run(&["publish", &lab.site]).exits(1).says("an Anthropic key").says(&blob.short());
    assert_eq!(fs::read_dir(&lab.site).unwrap().count(), 0);

    lab.publish(&["--withhold", &blob.short(), "--reason", "a leaked key"]);
    lab.run_with("later", "harmless");
    lab.publish(&[]);
    lab.fetch(&[]).exits(3).says("a leaked key");
    assert!(Evidence::open(&lab.reader.path("copy")).unwrap().blob_size(blob).is_none());

    lab.publish(&["--allow", &blob.short()]);
    lab.fetch(&[]).exits(0);
    let again = ["publish", &lab.site, "--withhold", &blob.short(), "--reason", "second thoughts"];
    lab.operator.run(&again).exits(2).says("cannot be taken back");
}

#[test]
fn a_published_run_keeps_getting_its_evaluations() {
    let lab = Lab::new();
    let (first, second, _unpublished) =
        (lab.run_with("one", "1"), lab.run_with("two", "2"), lab.run_with("three", "3"));
    lab.publish(&[&first.short()]);
    lab.judge(first);
    let published = lab.publish(&[&second.short()]);
    assert_eq!(published["included"]["evaluation"].as_array().unwrap().len(), 1);
    assert_eq!(lab.fetch(&["--json"]).exits(0).json()["left_out"][0]["system"], "three");
}

#[test]
fn neither_a_fork_nor_another_ledger_replaces_it() {
    let lab = Lab::new();
    let saved = [(lab.operator.path(".scoreproof"), "ledger"), (lab.operator.home(), "home")];
    saved.iter().for_each(|(folder, name)| copy_folder(folder, lab.operator.path(name)));
    lab.run_with("one", "1");
    lab.publish(&[]);
    let checkpoint = fs::read(lab.operator.path("site/checkpoint")).unwrap();

    saved.iter().for_each(|(folder, name)| copy_folder(lab.operator.path(name), folder));
    lab.operator.run(&["publish", &lab.site]).exits(1).says("rollback");
    lab.run_with("other", "2");
    lab.operator.run(&["publish", &lab.site]).exits(1).says("fork");
    let stranger = User::new();
    stranger.json(&["init"]);
    stranger.run(&["publish", &lab.site]).exits(2).says("another ledger");
    assert_eq!(fs::read(lab.operator.path("site/checkpoint")).unwrap(), checkpoint);
}

#[test]
fn packs_of_an_attempt_that_never_took_effect_are_not_sent_again() {
    let lab = Lab::new();
    lab.run_with("one", noise("one", 9 << 20));
    lab.publish(&[]);
    fs::remove_file(lab.operator.path("site/checkpoint")).unwrap();
    lab.run_with("two", "2");
    let resumed = lab.publish(&[]);
    assert_eq!(resumed["resumed_packs"], 1);
    assert!(resumed["sent_bytes"].as_u64().unwrap() < 2 << 20);
    lab.fetch(&[]).exits(0);
}

#[test]
fn a_key_rotation_and_an_import_travel_too() {
    let (lab, reviewer) = (Lab::new(), User::new());
    let run = lab.judged("one");
    lab.publish(&[]);
    lab.fetch(&[]).exits(0);
    lab.operator.json(&["key", "rotate"]);
    lab.publish(&[]);
    lab.fetch(&[]).exits(0);

    reviewer.json(&["import", lab.reader.path("copy").to_str().unwrap()]);
    reviewer.json(&["publish", "site"]);
    let policy = reviewer.run(&["key", "policy"]).stdout;
    let own = fs::read_to_string(lab.reader.path("trust.policy")).unwrap();
    reviewer.write("both.policy", own + policy.lines().find(|line| line.starts_with("log ")).unwrap());
    let fetched = reviewer.json(&["fetch", "site", "copy", &run.short(), "--trust", "both.policy"]);
    assert_eq!(fetched["scores"][0]["run"], run.to_string());
}

#[test]
fn a_bad_address_names_the_next_step() {
    let lab = Lab::new();
    for (address, words) in [
        ("ftp://127.0.0.1/x", "s3://, file:// or https://"),
        ("file://relative/path", "file:///full/path"),
        ("http://127.0.0.1/x", "can only be fetched from"),
        (".scoreproof", "needs an address of its own"),
    ] {
        lab.operator.run(&["publish", address]).exits(2).says(words);
    }
    lab.fetch(&[]).exits(2).says("nothing is published");
    assert!(!lab.reader.path("copy").exists());
    lab.publish(&[]);
    lab.reader.write("copy/thesis.tex", "mine");
    lab.fetch(&[]).exits(2).says("neither empty nor a fetched copy");
}
