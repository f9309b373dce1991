//! What is frozen, and output that has no end.

use scoreproof_ledger::BlobId;
use scoreproof_ledger::tree::Node;

use crate::lab::{HAND_IN, Lab};
use crate::support::any_file_holds;

#[test]
fn links_fifos_and_odd_names_are_recorded_and_never_followed() {
    let lab = Lab::new();
    lab.user.write("private/secret.txt", "not for the record");
    let script = format!(
        r#"cd submission; ln -s {0}/secret.txt file; ln -s {0} folder; ln -s loop loop; mkfifo pipe
        echo a > "$(printf 'two\nlines')"; echo b > 'two\nlines'; echo c > "$(printf 'caf\351')"; echo d > ./-rf
        cd ..; rmdir work; ln -s {0} work"#,
        lab.path("private")
    );
    let record = lab.run(&[], &script);
    let tree = record.frozen();
    assert_eq!(tree.0["submission/folder"], Node::Link { target: lab.path("private") });
    assert_eq!(tree.0["work"], Node::Link { target: lab.path("private") });
    assert_eq!(tree.0["submission/pipe"], Node::Special { what: "a FIFO".into() });
    let texts = [r"two\nlines~", r"two\nlines", r"caf\xe9", "-rf"]
        .map(|name| record.file(&format!("submission/{name}")));
    assert_eq!(texts.concat(), "a\nb\nc\nd\n");
    assert!(!any_file_holds(&lab.user.path(".scoreproof"), "not for the record"));
    assert!(lab.user.path("private/secret.txt").exists());
    lab.verify();
}

#[test]
fn a_large_file_is_frozen_by_its_hash_named_and_kept() {
    let lab = Lab::new();
    let script = format!(
        "head -c 3000000 /dev/zero > work/model.pt; truncate -s 1T work/sparse; mkdir work/.git; touch work/.git/HEAD; echo 1 > stray.txt; {HAND_IN}"
    );
    let run = lab.try_run(&["--max-file-mib", "1"], &script).exits(0).json();
    let record = lab.record(&run["run"]);
    let hash = BlobId::of(&vec![0; 3_000_000]);
    assert_eq!(record.frozen().0["work/model.pt"], Node::LeftOut { size: 3_000_000, hash });
    assert_eq!(record.evidence.blob_size(hash), None);
    let named: Vec<_> =
        record.lines(&record.one("files.omitted")["list"]).iter().map(|row| row["path"].clone()).collect();
    assert_eq!(named, ["work/.git", "work/model.pt", "work/sparse", "stray.txt"]);
    assert!(std::path::Path::new(run["workspace"].as_str().unwrap()).join("work/model.pt").exists());
}

#[test]
fn thousands_of_files_and_folders_too_deep_to_name_are_frozen() {
    let script = "(cd work; seq 3000 | xargs touch; name=$(printf %0200d 0); for _ in $(seq 25); do mkdir $name; cd -P $name || break; done)";
    let tree = Lab::new().run(&[], script).frozen();
    assert_eq!(tree.within("work").filter(|(_, node)| node.blob().is_some()).count(), 3000);
    assert_eq!(tree.within("work").filter(|(_, node)| matches!(node, Node::Special { .. })).count(), 1);
}

#[test]
fn a_flood_keeps_its_start_its_end_and_a_hash_of_the_rest() {
    let lab = Lab::new();
    let record = lab.run(&["--max-output-mib", "1"], "echo first; head -c 20000000 /dev/zero; echo last");
    let (kept, cut) = (record.output("stdout"), record.one("output.cut"));
    assert!(kept.starts_with("first\n") && kept.ends_with("last\n") && kept.len() == 2 << 20);
    let whole = [b"first\n".as_slice(), &vec![0; 20_000_000], b"last\n"].concat();
    assert_eq!(
        (&cut["offset"], &cut["dropped_bytes"]),
        (&(1 << 20).into(), &(whole.len() - kept.len()).into())
    );
    assert_eq!(cut["hash"], BlobId::of(&whole[1 << 20..]).to_string());
}

#[test]
fn the_transcript_reaches_the_ledger_while_the_agent_runs() {
    let lab = Lab::new();
    let _runner = lab.start(&[], "echo thinking; touch $OPEN/ready; sleep 600", "ready");
    crate::lab::wait_until("the transcript", || lab.runs()[0].output("stdout") == "thinking\n");
    assert_eq!(lab.runs()[0].run.outcome(), None);
}
