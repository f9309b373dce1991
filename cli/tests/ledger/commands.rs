use std::io::{BufRead as _, BufReader, Write as _};
use std::path::{Path, PathBuf};

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{BlobId, layout};
use serde_json::{Value, json};

use crate::lab::{numbered_lines, tool};
use crate::support::{Output, User, any_file_holds};

fn field(report: &Value, name: &str) -> Vec<Value> {
    report["entries"].as_array().unwrap().iter().map(|entry| entry[name].clone()).collect()
}

#[test]
fn init_makes_a_ledger_once_and_keeps_its_key_outside() {
    use std::os::unix::fs::PermissionsExt as _;
    let user = User::new();
    user.run(&["key", "policy"]).exits(2).says("scoreproof init");
    user.run(&["init", "--origin", "my lab"]).exits(2).says("without spaces");
    let made = user.json(&["init", "--origin", "example.org/lab"]);
    assert_eq!((&made["created"], &user.json(&["init"])["created"]), (&json!(true), &json!(false)));
    user.run(&["init", "--origin", "example.org/other"])
        .exits(2)
        .says("already holds the ledger example.org/lab");
    assert_eq!(user.policy(), format!("log {}\nquorum none\n", made["key"].as_str().unwrap()));

    let key = user.home().join("config/keys/default.key");
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!any_file_holds(&user.path(""), std::fs::read_to_string(&key).unwrap().trim()));
    assert_eq!(std::fs::read_to_string(user.path(".scoreproof/.gitignore")).unwrap(), "*\n");
    std::fs::remove_file(key).unwrap();
    user.record("{}").exits(2).says("the private key for");
}

#[test]
fn record_acknowledges_a_line_without_waiting_for_the_next() {
    let user = User::new();
    let mut recording = user.start_recording();
    let mut acknowledged = BufReader::new(recording.0.stdout.take().unwrap()).lines();
    for (input, expected) in [("{}\n", "durable 1"), ("\n{}\n{\"half", "durable 3"), ("\":1}\n", "durable 4")]
    {
        recording.0.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
        assert_eq!(acknowledged.next().unwrap().unwrap(), expected);
    }
    let stream = user.reader().catalog().streams()[0].id.short();
    assert_eq!(field(&user.json(&["log", &stream]), "body"), [json!({}), json!({}), json!({"half": 1})]);
    user.run(&["seal", &stream]).exits(2).says("being written by another process");
    user.run(&["seal", "--all"]).exits(0).says("its writer is alive");

    drop(recording);
    user.run(&["seal", &stream]).exits(0).says("as interrupted (entries: 3)");
    user.run(&["seal", &stream]).exits(0).says("already sealed");
    user.run(&["seal", "--all"]).exits(0).says("Every stream is sealed.");
    assert_eq!(user.run(&["record"]).exits(0).stdout, "durable 0\n");
}

#[test]
fn record_names_a_bad_line_and_loses_nothing() {
    let user = User::new();
    let output = user
        .record("{\"a\":1}\nTraceback\n{\"b\":2}\n")
        .exits(1)
        .says("rejected line 2: it is not a JSON object");
    assert_eq!(["lines", "events", "rejected"].map(|count| output.json()[count].clone()), [3, 2, 1]);
    let rejected = field(&user.json(&["log", "--kind", "record.rejected"]), "body");
    assert_eq!(user.run(&["show", rejected[0]["blob"].as_str().unwrap()]).exits(0).stdout, "Traceback\n");
    for loss in ["NaN", "-Infinity"] {
        user.record(&format!("{{\"loss\": {loss}}}")).exits(1).says("JSON has no NaN or Infinity");
    }
    user.run(&["record", "absent.jsonl"]).exits(2).says("absent.jsonl");
    assert_eq!(user.verified()["status"], "verified");
}

#[test]
fn log_filters_by_stream_kind_and_time() {
    let user = User::new();
    let (first, second) = (user.recorded(&numbered_lines(0..2)), user.recorded(&numbered_lines(2..3)));
    let log = |arguments: &[&str]| user.json(&[&["log"], arguments].concat());
    let kinds = |arguments: &[&str]| field(&log(arguments), "kind");
    assert_eq!(kinds(&[]).len(), 5 + 3 + 2);
    assert_eq!(kinds(&["--stream", &second.short()]), ["record.event", "seal"]);
    assert_eq!(kinds(&["catalog", "--kind", "Stream", "-n", "2"]), ["stream.opened", "stream.sealed"]);
    assert_eq!(kinds(&[&first.short(), "--kind", "seal,judge"]), ["seal"]);

    let time = field(&log(&[&second.short()]), "time")[0].as_str().unwrap().to_owned();
    assert_eq!(field(&log(&["--kind", "record", "--since", &time]), "body"), [json!({"n": 2})]);
    for (arguments, count) in [
        (["--until", &time[..10]], 3),
        (["--since", "1h"], 3),
        (["--since", "2 days ago"], 3),
        (["--until", "2020/01/31"], 0),
        (["--until", "2020-01-31 14:00"], 0),
        (["--since", "2020/01/31 14:00 UTC"], 3),
    ] {
        assert_eq!(kinds(&[&["--kind", "record"], &arguments[..]].concat()).len(), count, "{arguments:?}");
    }
    user.run(&["log", "--since", "01/02/2024"]).exits(2).says("with the year first");
    user.run(&["log", "--kind", "jugde"]).exits(2).says("judge.request");
    user.run(&["log", "zz"]).exits(2).says("no run's id starts so");

    std::fs::write(user.path(".scoreproof").join(layout::stream(first)), "").unwrap();
    user.run(&["log"]).exits(1).says(&format!("entry 0 of stream {}", first.short())).says("{\"n\":2}");
}

#[test]
fn recorded_text_stays_text_and_numbers_stay_exact() {
    let user = User::new();
    let stream = user.recorded("{\"text\":\"\u{9b}2J\u{202e}\",\r\"loss\":0.10000000000000000001}");
    let id = field(&user.json(&["log", &stream.short()]), "id")[0].as_str().unwrap().to_owned();
    for arguments in [&["log"][..], &["log", "--json"], &["show", &id[..9]], &["show", &id, "--json"]] {
        let output = user.run(arguments).exits(0).says("0.10000000000000000001");
        assert!(!output.stdout.contains(['\u{9b}', '\u{202e}', '\r']), "{output}");
    }
    assert_eq!(user.json(&["show", &id])["body"]["text"], "\u{9b}2J\u{202e}");
    user.run(&["show", &stream.short()]).exits(0).says("sealed at 2 entries");
    user.run(&["show", "0000000000"]).exits(2).says("no entry or blob");
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn deleting_locking_or_corrupting_the_index_changes_no_output() {
    let user = User::new();
    let stream = user.recorded(&numbered_lines(0..300));
    let id = field(&user.json(&["log", &stream.short()]), "id")[280].as_str().unwrap().to_owned();
    let outputs =
        || [user.run(&["log", "--kind", "seal"]), user.run(&["show", &id[..12]])].map(|out| out.to_string());
    let (expected, cache) = (outputs(), user.home().join("cache"));
    assert!(expected.iter().all(|output| output.ends_with("exit: 0")));

    for round in 0..12 {
        for file in files_under(&cache).iter().filter(|file| file.ends_with("db") == (round % 4 != 0)) {
            let mut bytes = std::fs::read(file).unwrap();
            if let Some(byte) = bytes.get_mut(round * round * 3) {
                *byte ^= 1 << (round % 8);
            }
            std::fs::write(file, bytes).unwrap();
        }
        assert_eq!(outputs(), expected);
    }
    let lock =
        std::fs::File::open(files_under(&cache).iter().find(|file| file.ends_with("lock")).unwrap()).unwrap();
    lock.lock().unwrap();
    assert_eq!(outputs(), expected);
    std::fs::remove_dir_all(&cache).unwrap();
    assert_eq!(outputs(), expected);
    std::fs::remove_dir_all(&cache).unwrap();
    std::fs::write(&cache, "not a folder").unwrap();
    assert_eq!(outputs(), expected);
}

#[test]
fn checkout_writes_the_frozen_files_from_a_ledger_or_a_bundle() {
    let user = User::new();
    let (ledger, package) = (user.ledger(), synthetic::task(JudgeSpec::Checks));
    let run = synthetic::Run::new(ledger.freeze_task(&package).unwrap(), "scripted");
    let run = run.file("submission/notes.txt", "frozen").write(&ledger, &package.task).unwrap().short();
    user.run(&["export", "--out", "evidence.zip"]).exits(0);
    for (source, out) in [(".scoreproof", "a"), ("evidence.zip", "b")] {
        user.run(&["checkout", &run, out, "--ledger", source]).exits(0);
        assert_eq!(std::fs::read(user.path(out).join("submission/notes.txt")).unwrap(), b"frozen");
        assert_eq!(user.run(&["show", &BlobId::of(b"frozen").short(), "--ledger", source]).stdout, "frozen");
    }
    assert_eq!(user.json(&["log", "--ledger", "evidence.zip"]), user.json(&["log"]));
    user.run(&["checkout", &run, "a"]).exits(2).says("new or empty folder");
    user.run(&["checkout", &run, "inputs", "--inputs"]).exits(0);
    assert!(!user.path("inputs/submission/notes.txt").exists());

    let blob = user.path(".scoreproof").join(layout::blob(BlobId::of(b"frozen")));
    std::fs::write(&blob, "thawed").unwrap();
    user.run(&["checkout", &run, "c"]).exits(1).says("Damaged").says("submission/notes.txt");
    assert_eq!(user.run(&["show", &BlobId::of(b"frozen").short()]).exits(1).stdout, "");
    std::fs::remove_file(blob).unwrap();
    user.run(&["checkout", &run, "d"]).exits(3).says("Not here");
    user.run(&["checkout", &user.recorded("{}").short(), "e"]).exits(2).says("is the id of a record");
}

#[test]
fn a_read_only_ledger_is_read_and_verified_without_a_key_or_a_write() {
    let owner = User::new();
    let stream = owner.recorded("{}");
    let state = || {
        let files = files_under(&owner.path(".scoreproof")).into_iter();
        files.map(|file| (file.metadata().unwrap().modified().unwrap(), file)).collect::<Vec<_>>()
    };
    let (before, reader, ledger) = (state(), User::new(), owner.path(".scoreproof"));
    reader.write("trust.policy", owner.policy());
    tool(&owner, "chmod", &["-R", "a-w", ".scoreproof"]).exits(0);
    let verify = ["verify", ledger.to_str().unwrap(), "--trust", "trust.policy"];
    for arguments in
        [&["log"][..], &["show", &stream.short()], &["key", "policy"], &["witness", "list"], &verify]
    {
        Output::of(reader.command(arguments).env("SCOREPROOF_LEDGER", &ledger), "").exits(0);
    }
    assert_eq!(state(), before);
    tool(&owner, "chmod", &["-R", "u+w", ".scoreproof"]).exits(0);
}

#[test]
fn a_rotated_ledger_verifies_under_the_old_policy_and_the_new() {
    let user = User::new();
    user.recorded("{}");
    user.write("old.policy", user.policy());
    let rotated = user.json(&["key", "rotate"]);
    assert!(Path::new(rotated["retired_file"].as_str().unwrap()).exists());
    user.recorded("{}");
    assert!(user.policy().contains(rotated["key"].as_str().unwrap()));
    assert_eq!(user.verified()["status"], "verified");
    user.run(&["verify", ".scoreproof", "--trust", "old.policy"]).exits(0);
}
