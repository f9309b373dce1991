//! What the runner and a sweep cost, with small shell commands as the agents of the starter task.

use std::os::unix::fs::MetadataExt as _;

use crate::Result;
use crate::inputs::HAND_IN;
use crate::lab::{BUNDLE, LEDGER, Lab, heading, median, row, target, within};

pub fn runner() -> Result {
    const IDLE_SECONDS: f64 = 60.0;
    let lab = Lab::new()?;
    lab.run("task new task")?;
    let run = |script: &str| lab.run(&format!("run task -- sh -ec '{script}; {HAND_IN}'"));
    let empty = median(31, || run("true"))?;
    within("`run`, an empty agent", &empty, 0.2);
    let idle =
        100.0 * (run(&format!("sleep {IDLE_SECONDS}"))?.cpu_seconds - empty.cpu_seconds) / IDLE_SECONDS;
    row("`run`, while it waits", format!("{:.2}% of a core", idle.max(0.0)), "", target("1%", idle < 1.0));
    for (what, script) in [
        ("1,000 claim events", "for n in $(seq 1000); do scoreproof claim attempt-start E1; done"),
        ("a sparse checkpoint of 10 GB", "truncate -s 10GB work/model.pt"),
        ("5 GB on stdout", "yes a line of output | head -c 5GB"),
    ] {
        row(format!("`run`, {what}"), run(script)?, "", "");
    }
    Ok(())
}

/// What a ledger's size adds to the next run, and to publishing it.
pub fn one_more() -> Result {
    let labs = [100, 10_000].map(|runs| -> Result<Lab> {
        let lab = Lab::new()?;
        lab.run("task new task")?;
        lab.run(&sweep_of(runs))?;
        lab.run("publish site")?;
        Ok(lab)
    });
    let [small, large] = labs;
    let (labs, run) = ([small?, large?], format!("run task -- sh -c '{HAND_IN}'"));
    let running = |lab: &Lab| lab.median(11, &run);
    let publishing = |lab: &Lab| median(5, || lab.run(&run).and_then(|_| lab.run("publish site")));
    for (work, [small, large]) in [
        ("One more `run`", labs.each_ref().map(running)),
        ("`publish` again", labs.each_ref().map(publishing)),
    ] {
        let (small, large) = (small?, large?);
        let times = large.seconds / small.seconds;
        let beside = format!("{times:.1}× its {small} at 100 runs");
        row(format!("{work}, at 10,000 runs"), large, beside, target("2×", times <= 2.0));
    }
    Ok(())
}

fn sweep_of(runs: usize) -> String {
    let agents: String = (0..10).map(|n| format!(r#" --agent 'system-{n}=sh -c "{HAND_IN}"'"#)).collect();
    format!("sweep --task task --repeat {} --jobs {}{agents}", runs / 10, rayon::current_num_threads())
}

pub fn sweep() -> Result {
    let (small, large) = (campaign(1000)?, campaign(10_000)?);
    heading(["Campaign", "1,000 runs", "10,000 runs", ""]);
    small.iter().zip(large).for_each(|((work, small), (_, large))| row(work, small, large, ""));
    Ok(())
}

fn campaign(runs: usize) -> Result<Vec<(&'static str, String)>> {
    let lab = Lab::new()?;
    lab.run("task new task")?;
    let sweep = sweep_of(runs);
    let steps = [
        ("`sweep`, running", format!("{sweep} --no-judge")),
        ("`sweep`, judging by checks", sweep.clone()),
        ("`sweep`, with nothing left to do", sweep),
        ("`leaderboard`, filling the index", "leaderboard".into()),
        ("`leaderboard` again", "leaderboard".into()),
        ("`verify`", "verify --trust trust.policy".into()),
        ("`export`", format!("export --disclose --out {BUNDLE}")),
        ("`publish` to a folder", "publish site --disclose".into()),
        ("`fetch`, with its verification", "fetch site copy --trust trust.policy".into()),
    ];
    let time = |(work, arguments): (&'static str, String)| Ok((work, lab.run(&arguments)?.to_string()));
    let mut rows = steps.into_iter().map(time).collect::<Result<Vec<_>>>()?;
    let files = walkdir::WalkDir::new(lab.path(LEDGER)).into_iter().map(|found| found?.metadata());
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let megabytes = files.iter().map(|file| file.blocks() * 512).sum::<u64>() / 1_000_000;
    rows.push(("The ledger on disk", format!("{megabytes} MB in {} files", files.len())));
    for (what, path) in [("Its catalog", ".scoreproof/catalog.jsonl"), ("The bundle", BUNDLE)] {
        rows.push((what, format!("{} MB", lab.path(path).metadata()?.len() / 1_000_000)));
    }
    Ok(rows)
}
