//! A runner that dies, or cannot write, does not cost the run.

use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use scoreproof_ledger::BlobId;
use serde_json::json;

use crate::lab::{Background, Lab, SOLVE};
use crate::support::any_file_holds;

const KEY: &str = "sk-planted-0123456789abcdef";

#[test]
fn seal_freezes_what_a_killed_runner_left_and_it_can_be_judged() {
    let mut lab = Lab::new();
    lab.environment.push(("MY_KEY", KEY.into()));
    // It writes its last file as it is being stopped, after the runner has gone.
    let script = format!(
        "{SOLVE}\nexec 2>/dev/null; echo $MY_KEY > work/env; trap 'echo stopping > $OPEN/state; sleep 1; echo last > work/late; exit' TERM; touch $OPEN/ready; sleep 60"
    );
    let runner = lab.start(&["--pass-env", "MY_KEY", "--runs-folder", "elsewhere"], &script, "ready");
    crate::lab::wait_until("its start on record", || !lab.runs()[0].all("agent.started").is_empty());
    runner.signal(Signal::KILL);
    runner.wait();
    lab.environment.clear();
    let rename = |from, to| std::fs::rename(lab.user.path(from), lab.user.path(to)).unwrap();
    crate::lab::wait_until("its last file", || any_file_holds(&lab.user.path("open"), "stopping"));
    rename("elsewhere", "unmounted");
    lab.call(&["seal", "--all"]).exits(2).says("--without-files");
    rename("unmounted", "elsewhere");
    lab.call(&["seal", "--all"]).exits(0).says("frozen afterwards");

    let record = &lab.runs()[0];
    assert_eq!([record.file("work/env"), record.file("work/late")], ["[redacted:MY_KEY]\n", "last\n"]);
    let card = lab.judge(&record.run.id().short());
    assert_eq!(
        (&card["score"], &card["caveats"]),
        (
            &json!("100.0"),
            &json!([
                "run interrupted",
                "frozen afterwards",
                format!("could also write {}", lab.path("open"))
            ])
        )
    );
    assert!(!any_file_holds(&lab.user.path(""), KEY) && !any_file_holds(&lab.user.home(), KEY));
    assert_eq!(lab.user.home().join("data/pending").read_dir().unwrap().count(), 0);
    lab.verify();
}

#[test]
#[ignore = "needs a user namespace"]
fn the_same_command_finishes_a_freeze_that_a_full_disk_stopped_and_runs_nothing_again() {
    let lab = Lab::new();
    lab.user.write("agent.sh", format!("{SOLVE}\nhead -c 6000000 /dev/urandom > work/log.bin"));
    let script = "mkdir small; mount -t tmpfs -o size=3m none small; export SCOREPROOF_LEDGER=small/ledger
        $SP run task -- sh agent.sh && exit 9
        $SP seal --all && exit 9
        mount -o remount,size=100m small; $SP --json run task -- sh agent.sh > run.json; cp -r small/ledger .scoreproof";
    lab.as_root(script).exits(0).says("the run's files are kept in");
    let [record] = &lab.runs()[..] else { panic!("the agent ran twice") };
    assert!(record.frozen().0.contains_key("work/log.bin"));
    let card = lab.judge(&record.run.id().short());
    assert_eq!((&card["score"], &card["caveats"]), (&json!("100.0"), &json!(["frozen afterwards"])));
    lab.verify();
}

/// The agent notes outside its folder how far it got, and whatever that says it wrote must be somewhere.
fn kill_at_random(kills: u32) -> usize {
    let lab = Lab::new();
    let script = format!(
        "{SOLVE}\ncd work; seq 1500 | split -l 1 -a 4; head -c 3000000 /dev/urandom > big; touch $OPEN/$SCOREPROOF_RUN"
    );
    let started = Instant::now();
    lab.try_run(&[], &script).exits(0);
    let (mut whole, mut late, mut kept) = (started.elapsed(), 0, 0);
    for kill in 0..kills {
        let runner = Background::start(&mut lab.agent(&["--new"], &script));
        let share = u32::from(BlobId::of(&kill.to_le_bytes()).0[0]);
        std::thread::sleep(whole * share / 256 + Duration::from_millis(1));
        runner.signal(Signal::KILL);
        // The first run may have been slow, and a kill after the end tries nothing.
        whole = if runner.wait().exit == 0 { whole * 4 / 5 } else { whole * 101 / 100 };
        // The supervisor may be a moment late in letting go of a stream that it inherited.
        let mut sealed = json!(null);
        crate::lab::wait_until("the seal", || {
            sealed = lab.call(&["--json", "seal", "--all"]).exits(0).json();
            sealed["left"] == json!([])
        });
        let record = lab.runs().pop().unwrap();
        let wrote_all = lab.user.path("open").join(record.run.id().to_string()).exists();
        if record.run.frozen().is_some() {
            late += record.all("freeze.late").len();
            assert!(!wrote_all || record.frozen().within("work").count() == 1501, "kill {kill}");
            let card = lab.judge(&record.run.id().short());
            assert!(
                card["score"].is_string() && (!wrote_all || card["score"] == "100.0"),
                "kill {kill}: {card}"
            );
        } else if let Some(folder) = sealed["sealed"][0]["kept"].as_str() {
            kept += 1;
            assert!(!wrote_all || Path::new(folder).join("workspace/work/big").exists(), "kill {kill}");
        } else {
            assert!(!wrote_all && record.all("agent.started").is_empty(), "kill {kill}: {sealed}");
        }
    }
    println!("{kills} kills: {late} frozen afterwards, {kept} kept in a named folder");
    lab.verify();
    late
}

#[test]
fn a_kill_at_any_moment_leaves_a_run_to_judge_or_a_named_folder() {
    kill_at_random(10);
}

#[test]
#[ignore = "takes a minute or two"]
fn two_hundred_kills() {
    assert!(kill_at_random(200) > 0);
}

#[test]
fn runs_from_two_homes_take_different_slots() {
    let lab = Lab::new();
    lab.call(&["init"]).exits(0);
    let other = scoreproof_ledger::Home::at(&lab.user.path("other"));
    other.default_key().unwrap();
    std::fs::copy(lab.user.home().join("config/keys/default.key"), other.key_path("default")).unwrap();
    let homes = [lab.user.home(), lab.user.path("other")];
    let start = |home| Background::start(lab.agent(&[], SOLVE).env("SCOREPROOF_HOME", home));
    Vec::from_iter(homes.iter().cycle().take(12).map(start))
        .into_iter()
        .for_each(|run| drop(run.wait().exits(0)));
    let repeat = |record: &crate::lab::Record| {
        let plan = record.evidence.ledgers()[0].catalog().plans()[&record.run.purpose.slot.unwrap().plan];
        record.evidence.plan(plan).unwrap().workflows[0].repeat
    };
    assert_eq!(std::collections::BTreeSet::from_iter(lab.runs().iter().map(repeat)).len(), 12);
}
