//! What a run is given, and how runs take their places in a workflow.

use serde_json::json;

use crate::lab::{HAND_IN, Lab};

#[test]
fn the_starter_task_is_run_judged_and_verified() {
    let lab = Lab::new();
    let run = lab.user.json(&["run", "task", "--", "sh", "task/example-agent.sh"]);
    assert_eq!((&run["outcome"], &run["system"]), (&json!("accepted"), &json!("example-agent")));
    assert_eq!(lab.user.json(&["judge", run["run"].as_str().unwrap()])["exact"], "100");
    assert_eq!(lab.verify()["scores"][0]["exact"], "100");
    let record = lab.record(&run["run"]);
    assert_eq!(record.one("gpu.assigned")["gpus"], json!([]));
    assert_eq!(record.one("tokens.counted")["accuracy"], "unknown");
    let exited = record.one("agent.exited");
    assert!(exited["cpu_milliseconds"].is_u64() && exited["peak_memory_kib"].as_u64() > Some(0), "{exited}");
    assert_eq!(lab.user.home().join("data/runs").read_dir().unwrap().count(), 0);
}

#[test]
fn the_workspace_holds_the_declared_files_and_the_runners_own() {
    let lab = Lab::new();
    let record = lab.run(&[], "find . -type f | sort");
    insta::assert_snapshot!(record.output("stdout"), @r"
    ./AGENTS.md
    ./OUTPUTS.md
    ./RESOURCES.md
    ./TASK.md
    ./inputs/runtime/README.md
    ./inputs/runtime/record_claim_event.py
    ./inputs/test.csv
    ./inputs/train.csv
    ./inputs/upstream/brief.md
    ./operator/budget.json
    ./operator/build_record.json
    ./operator/initial_prompt.md
    ./submission/status.json
    ");
}

#[test]
fn an_override_is_recorded_beside_the_same_declared_inputs() {
    let lab = Lab::new();
    let plain = lab.run(&[], "");
    let hurried =
        lab.run(&["--budget", "100s"], "cat operator/budget.json; test $SCOREPROOF_BUDGET_SECONDS = 100");
    assert_eq!(plain.one("workspace.built")["declared"], hurried.one("workspace.built")["declared"]);
    assert_eq!(hurried.one("budget.assigned"), json!({ "limit_seconds": 100, "declared_seconds": 900 }));
    let seen: serde_json::Value = serde_json::from_str(&hurried.output("stdout")).unwrap();
    assert_eq!(seen["stop_line_seconds"], 90);
}

#[test]
fn stagewise_runs_get_their_own_inputs_and_budgets_and_share_one_slot() {
    let lab = Lab::new();
    lab.try_run(&["--mode", "stagewise", "--budget", "s6=2m"], &format!("ls -R inputs; {HAND_IN}")).exits(0);
    let [execution, analysis] = lab.runs().try_into().ok().unwrap();
    assert!(
        execution.output("stdout").contains("train.csv")
            && !execution.output("stdout").contains("results.md")
    );
    assert!(analysis.output("stdout").contains("results.md"));
    let limits = [&execution, &analysis].map(|run| run.one("budget.assigned")["limit_seconds"].clone());
    assert_eq!(limits, [600, 120]);
    assert!(execution.run.purpose.slot.is_some() && execution.run.purpose.slot == analysis.run.purpose.slot);
    lab.verify();
}

#[test]
fn stages_that_are_run_one_by_one_fill_a_workflow_before_another_is_planned() {
    let lab = Lab::new();
    let slots = ["S6", "S5", "S5"].map(|stage| lab.run(&["--stage", stage], "").run.purpose.slot);
    assert_eq!(slots[0], slots[1]);
    assert_ne!(slots[1], slots[2]);
}

#[test]
fn data_is_checked_linked_and_read_only() {
    let lab = Lab::new();
    lab.user.write("task/data/day/spikes.bin", "spikes");
    lab.add_to_task("\n[data]\nfolder = \"data\"\n");
    lab.call(&["task", "data", "task"]).exits(0);
    lab.user.write("task/data/day/labels.bin", "not on the card");
    let script = format!(
        "test -L inputs/data/day/spikes.bin; cat inputs/data/day/spikes.bin
         if echo x >> inputs/data/day/spikes.bin || cat {}; then exit 1; fi",
        lab.path("task/data/day/labels.bin")
    );
    let record = lab.run(&[], &script);
    assert_eq!(
        (record.output("stdout"), record.one("data.checked")),
        ("spikes".into(), json!({ "files": 1, "bytes": 6 }))
    );
    lab.user.write("task/data/day/spikes.bin", "spokes");
    lab.try_run(&[], HAND_IN).exits(2).says("day/spikes.bin").says("restore the data");
    assert_eq!(lab.runs().len(), 1);
}

#[test]
fn a_run_that_cannot_start_is_refused_before_it_is_in_the_catalog() {
    let lab = Lab::new();
    let refusals: [(&[&str], &str); 11] = [
        (&["--", "sh", "missing.sh"], "there is no script `missing.sh`"),
        (&["--", "no-such-program"], "there is no program `no-such-program`"),
        (&["--stage", "S9", "--", "true"], "it has S5, S6"),
        (&["--budget", "soon", "--", "true"], "write it like \"90m\""),
        (&["--budget", "S5=1h", "--", "true"], "give --mode stagewise"),
        (&["--pass-env", "UNSET", "--", "true"], "UNSET is not set"),
        (&["--env", "HOME=/", "--", "true"], "the runner sets HOME"),
        (&["--read", "task/evaluator", "--", "true"], "which an agent must not reach"),
        (&["--model", "m", "--", "true"], "are for a preset"),
        (&["--agent", "cotex"], "the built-in ones are"),
        (&["--agent", "aris"], "needs a checkout of its system"),
    ];
    for (arguments, message) in refusals {
        lab.call(&[&["run", "task"], arguments].concat()).exits(2).says(message);
    }
    assert!(lab.runs().is_empty());
}
