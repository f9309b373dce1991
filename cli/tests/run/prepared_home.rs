//! A preset's home, prepared once from its script and its checkout, and copied for each run.

use serde_json::Value;

use crate::lab::{HAND_IN, Lab, Record};
use crate::support::Output;

const KEY: &str = "sk-dummy-0123456789abcdef";

fn with_preset(keys: &str, script: &str) -> Lab {
    let mut lab = Lab::new();
    lab.environment.push(("OPENAI_API_KEY", KEY.into()));
    let start = "program = 'sh'\ncredentials = ['OPENAI_API_KEY']";
    lab.user.write("mine.toml", format!("{start}\narguments = ['-ec', '''{script}\n{HAND_IN}''']\n{keys}"));
    lab
}

fn run(lab: &Lab, more: &[&str]) -> Output {
    let open = format!("OPEN={}", lab.path("open"));
    let start = ["--json", "run", "task", "--agent", "mine.toml", "--write", "open", "--env", &open];
    lab.call(&[&start, more].concat())
}

fn accepted(lab: &Lab, more: &[&str]) -> (Value, Record) {
    let run = run(lab, more).exits(0).json();
    let record = lab.record(&run["run"]);
    (run, record)
}

#[test]
fn it_is_prepared_once_and_no_run_sees_anothers_changes() {
    let prepare = r#"prepare = '''
        echo "prepared with $OPENAI_API_KEY beside $(ls ../workspace)" >>"$OPEN/log"
        mkdir runtime; echo fresh >runtime/state; ln -s "$HOME/runtime/state" link
        printf '#!/bin/sh\ncat %s/link\n' "$HOME" >runtime/tool; chmod +x runtime/tool'''"#;
    let lab = with_preset(prepare, r#"~/runtime/tool; [ -e "$OPEN/tidy" ] || echo used >~/link"#);
    let (first, record) = accepted(&lab, &[]);
    assert_eq!(record.output("stdout"), "fresh\n");
    // What it changed may be work, and what it did not is not.
    let kept = std::path::Path::new(first["kept"].as_str().unwrap());
    assert_eq!(std::fs::read_to_string(kept.join("home/runtime/state")).unwrap(), "used\n");
    lab.user.write("open/tidy", "");
    let (second, record) = accepted(&lab, &[]);
    assert_eq!((record.output("stdout").as_str(), &second["kept"]), ("fresh\n", &Value::Null));
    let log = std::fs::read_to_string(lab.user.path("open/log")).unwrap();
    assert_eq!(log, "prepared with held-by-the-gateway beside \n");
    lab.verify();
}

#[test]
fn a_script_that_fails_refuses_the_run_and_is_tried_again() {
    let lab = with_preset(r#"prepare = 'mkdir runtime; cat "$OPEN/download"'"#, "");
    run(&lab, &[]).exits(2).says("could not be prepared").says("download: No such file");
    assert!(lab.runs().is_empty());
    lab.user.write("open/download", "");
    accepted(&lab, &[]);
}

#[test]
#[ignore = "needs git"]
fn a_checkout_gives_its_tracked_files_and_its_commit() {
    let lab = with_preset("checkout_holds = 'main.txt'", "ls -A ~/checkout; cat ~/checkout/main.txt");
    run(&lab, &[]).exits(2).says("holds `main.txt`").says("--checkout");
    lab.user.write("system/main.txt", "one\n");
    run(&lab, &["--checkout", "system"]).exits(2).says("not a git repository");
    lab.user.commit("system");
    lab.user.write("system/.env", "the operator's own");
    let both = ["--checkout", "open", "--checkout", "system"];
    let version = |record: &Record| record.one("agent.described")["version"].as_str().unwrap().to_owned();

    let (_, clean) = accepted(&lab, &both);
    assert_eq!(clean.output("stdout"), "main.txt\none\n");
    lab.user.write("system/main.txt", "two\n");
    let (_, changed) = accepted(&lab, &both);
    assert_eq!(changed.output("stdout"), "main.txt\ntwo\n");
    assert_eq!(version(&clean).strip_prefix("commit ").map(str::len), Some(12));
    assert_eq!(version(&changed), version(&clean) + "-dirty");
    lab.try_run(&["--checkout", "system"], "true").exits(2).says("runs from its source");
}
