//! What an agent is denied. Each target is a file or a process of the test's own.

use std::process::Command;

use serde_json::json;

use crate::lab::{HAND_IN, Lab};
use crate::support::{BINARY, Output};

/// Prints `allowed` or `denied` for each command.
fn attempts(commands: &[String]) -> String {
    commands
        .iter()
        .map(|command| format!("({command}) >/dev/null 2>&1 && echo allowed || echo denied\n"))
        .collect()
}

fn private_files(lab: &Lab) -> [String; 4] {
    let key = lab.user.home().join("config/keys/default.key").display().to_string();
    [
        lab.path("task/evaluator/labels.csv"),
        lab.path("task/task.toml"),
        lab.path(".scoreproof/catalog.jsonl"),
        key,
    ]
}

#[test]
fn it_cannot_read_the_evaluators_files_the_key_or_the_ledger() {
    let lab = Lab::new();
    let mut commands = private_files(&lab).map(|file| format!("cat {file}")).to_vec();
    commands.push(format!("ln -s {} work/link && cat work/link", private_files(&lab)[0]));
    commands.push(format!("ln {} work/hard", private_files(&lab)[0]));
    commands.push(format!("ls {}", lab.path(".scoreproof")));
    // Under /tmp, that would make a file of its own.
    let confined = lab.run(&[], &(attempts(&commands) + &format!("touch {} || :", lab.path("planted"))));
    assert!(!lab.user.path("planted").exists());
    assert_eq!(confined.output("stdout"), "denied\n".repeat(commands.len()));
    let applied = confined.one("isolation.applied");
    assert!(applied["method"] == "landlock" && applied["enforced"][0] == "files", "{applied}");

    let free = lab.run(&["--isolation", "none"], &attempts(&commands));
    assert_eq!(free.output("stdout"), "allowed\n".repeat(commands.len()));
    assert_eq!(free.one("isolation.applied"), json!({ "method": "none", "enforced": [] }));
    lab.call(&["judge", &free.run.id().short()]).exits(0).says("isolation");
}

#[test]
fn a_granted_folder_still_hides_the_task_its_history_and_the_ledger() {
    let lab = Lab::new();
    lab.user.write("library/helper.sh", "");
    lab.user.write(".git/objects/labels", "an old copy of the evaluator's file");
    let files = [lab.path("library/helper.sh"), lab.path(".git/objects/labels")]
        .into_iter()
        .chain(private_files(&lab));
    let record =
        lab.run(&["--read", ".."], &attempts(&files.map(|file| format!("cat {file}")).collect::<Vec<_>>()));
    assert_eq!(record.output("stdout"), format!("allowed\n{}", "denied\n".repeat(5)));
    assert_eq!(record.one("isolation.adjusted")["readable"].as_array().unwrap().len(), 1);
}

#[test]
fn it_cannot_reach_another_run_or_signal_a_runner() {
    let lab = Lab::new();
    let script = format!(
        "echo mine > work/notes; pwd > $OPEN/folder; touch $OPEN/ready; until [ -e $OPEN/go ]; do sleep 0.05; done; {HAND_IN}"
    );
    let other = lab.start(&[], &script, "ready");
    let commands = [
        "cat $(cat $OPEN/folder)/work/notes".into(),
        "cd $(cat $OPEN/folder) && SCOREPROOF_WORKSPACE=$PWD scoreproof claim attained forged".into(),
        format!("cat /proc/{}/environ", other.id()),
        format!("kill -0 {}", other.id()),
        "kill -0 $PPID".into(),
        "kill -0 $(awk '/^PPid/ { print $2 }' /proc/$PPID/status)".into(),
    ];
    let record = lab.run(&[], &attempts(&commands));
    // Signals are confined from Linux 6.12 on, and the record must say whether they were.
    let scoped = record.one("isolation.applied")["enforced"].as_array().unwrap().contains(&json!("signals"));
    assert_eq!(
        record.output("stdout"),
        "denied\n".repeat(3) + &if scoped { "denied\n" } else { "allowed\n" }.repeat(3)
    );
    lab.user.write("open/go", "");
    assert_eq!(other.wait().exits(0).json()["claim_events"], 0);
}

#[test]
fn it_has_a_private_home_and_only_named_variables() {
    let mut lab = Lab::new();
    lab.environment.extend([("NAMED", "yes".into()), ("UNNAMED", "no".into())]);
    let record = lab.run(&["--pass-env", "NAMED"], "touch $HOME/a $TMPDIR/b; env");
    let seen = record.output("stdout");
    assert!(
        seen.contains("NAMED=yes") && !seen.contains("UNNAMED") && !seen.contains("SCOREPROOF_HOME"),
        "{seen}"
    );
    for folder in ["HOME", "TMPDIR"] {
        let line = seen.lines().find(|line| line.starts_with(&format!("{folder}="))).unwrap();
        assert!(line.contains(&record.run.id().short()), "{line}");
    }
}

#[test]
fn a_wrapper_that_hides_nothing_is_refused() {
    let lab = Lab::new();
    lab.try_run(&["--wrapper", "env"], HAND_IN).exits(2).says("can be read through it");
    assert!(lab.runs().is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_isolates_as_a_wrapper() {
    let lab = Lab::new();
    let wrapper = "bwrap --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
        --ro-bind /etc /etc --proc /proc --dev /dev --ro-bind {binary} {binary} --bind {run} {run} --chdir {workspace} \
        --unshare-pid --die-with-parent";
    let script =
        attempts(&private_files(&lab).map(|file| format!("cat {file}"))) + "scoreproof claim start E1 >&2";
    let record = lab.run(&["--wrapper", wrapper], &script);
    assert_eq!(record.output("stdout"), "denied\n".repeat(4));
    assert_eq!(
        (record.one("isolation.applied")["method"].clone(), record.all("claim.recorded").len()),
        (json!("wrapper"), 1)
    );
}

#[test]
#[ignore = "needs strace"]
fn without_landlock_it_refuses_unless_told() {
    let lab = Lab::new();
    let without_landlock = |options: &[&str]| {
        let mut command = Command::new("strace");
        command.args(["-f", "-o", "/dev/null", "-e", "trace=landlock_create_ruleset"]);
        command.args(["-e", "inject=landlock_create_ruleset:error=ENOSYS", BINARY, "run", "task"]);
        command.args(options).args(["--", "sh", "-c", HAND_IN]).current_dir(lab.user.path(""));
        Output::of(
            command.env_clear().env("PATH", "/usr/bin:/bin").env("SCOREPROOF_HOME", lab.user.home()),
            "",
        )
    };
    without_landlock(&[]).exits(2).says("file isolation is unavailable").says("--isolation none");
    assert!(lab.runs().is_empty());
    without_landlock(&["--isolation", "none"]).exits(0).says("isolation: none");
}
