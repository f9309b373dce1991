//! How runs end: the terminal check, the time limit, and a runner that is stopped or killed.

use rustix::process::Signal;
use serde_json::json;

use crate::lab::{HAND_IN, Lab, wait_until};

/// Leaves an orphan in a session of its own that ignores SIGTERM, and waits.
const DAEMONISE: &str = r#"echo partial > work/so-far
    (setsid sh -c 'trap "" TERM; echo $$ > $OPEN/draft; mv $OPEN/draft $OPEN/daemon; exec sleep 600' >/dev/null 2>&1 &)
    until [ -e $OPEN/daemon ]; do sleep 0.02; done"#;

fn daemon_is_alive(lab: &Lab) -> bool {
    let pid = std::fs::read_to_string(lab.user.path("open/daemon")).unwrap();
    std::path::Path::new("/proc").join(pid.trim()).exists()
}

#[test]
fn the_time_limit_ends_a_double_forked_child_and_freezes_what_exists() {
    let lab = Lab::new();
    let run = lab.try_run(&["--budget", "4s"], &format!("{DAEMONISE}; sleep 600")).exits(1).json();
    assert_eq!(run["outcome"], "timed-out");
    assert!(!daemon_is_alive(&lab));
    assert_eq!(lab.record(&run["run"]).file("work/so-far"), "partial\n");
    lab.call(&["judge", run["run"].as_str().unwrap()]).exits(0).says("timed");
}

#[test]
fn a_normal_exit_leaves_no_process_either() {
    let lab = Lab::new();
    lab.run(&[], DAEMONISE);
    assert!(!daemon_is_alive(&lab));
}

#[test]
fn a_signal_interrupts_the_run_and_the_same_command_retries_it() {
    for signal in [Signal::INT, Signal::TERM] {
        let lab = Lab::new();
        let runner = lab.start(&[], "echo partial > work/so-far; touch $OPEN/ready; sleep 600", "ready");
        runner.signal(signal);
        let first = runner.wait().exits(3).json();
        assert_eq!(first["outcome"], "interrupted");
        let (first, retry) = (lab.record(&first["run"]), lab.run(&[], ""));
        assert_eq!(first.file("work/so-far"), "partial\n");
        assert_eq!(
            (retry.run.purpose.retry_of, retry.run.purpose.slot),
            (Some(first.run.id()), first.run.purpose.slot)
        );
        lab.try_run(&["--retry", &retry.run.id().short()], HAND_IN).exits(2).says("it was not interrupted");
        lab.verify();
    }
}

#[test]
fn a_killed_runner_leaves_no_process_and_a_run_that_can_be_sealed() {
    let lab = Lab::new();
    let runner = lab.start(&[], &format!("scoreproof claim start E1; {DAEMONISE}; sleep 600"), "daemon");
    runner.signal(Signal::KILL);
    runner.wait();
    wait_until("the daemon's end", || !daemon_is_alive(&lab));
    let retry = lab.run(&[], "");
    let killed = &lab.runs()[0];
    assert_eq!(
        (retry.run.purpose.retry_of, json!(killed.run.outcome())),
        (Some(killed.run.id()), json!("interrupted"))
    );
    assert_eq!(killed.all("claim.recorded").len(), 1);
    lab.verify();
}

#[test]
fn the_terminal_check_rejects_and_the_run_is_sealed_all_the_same() {
    let lab = Lab::new();
    let faults = [
        ("exit 7", "the agent exited with status 7"),
        ("kill -SEGV $$", "the agent was killed by signal 11"),
        ("rm submission/conclusions.md", "the required output submission/conclusions.md is missing"),
        (": > submission/conclusions.md", "the required output submission/conclusions.md is empty"),
        (
            "ln -sf /etc/passwd submission/conclusions.md",
            "the required output submission/conclusions.md is not a plain file or folder",
        ),
        ("rm -f TASK.md; echo mine > TASK.md", "the protected file TASK.md was changed"),
        ("rm -f inputs/test.csv; mkfifo inputs/test.csv", "the protected file inputs/test.csv was changed"),
    ];
    for (fault, problem) in faults {
        let run = lab.try_run(&[], &format!("ulimit -c 0; {HAND_IN}; {fault}")).exits(1).json();
        assert_eq!((&run["outcome"], &run["problems"]), (&json!("rejected"), &json!([problem])));
    }
    lab.verify();
}

#[test]
fn diagnostic_logs_never_block_acceptance() {
    let script = "scoreproof claim attempt-start E1; rm -r submission/diagnostics submission/status.json; mkfifo submission/diagnostics";
    assert_eq!(Lab::new().run(&[], script).all("claim.rewritten").len(), 1);
}
