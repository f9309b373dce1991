//! Durable writes. The two sides take turns, so that other load on the machine falls on both alike.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write as _;

use rayon::prelude::*;
use scoreproof_ledger::event::Recorded;
use scoreproof_rules::{Run, first_event};
use serde_json::value::RawValue;

use crate::Result;
use crate::inputs::{self, HAND_IN, event};
use crate::lab::{Lab, duration, row, seconds, target};

pub fn record() -> Result {
    const ROUND: u64 = 100_000;
    let lab = Lab::new()?;
    let (key, message, mut bare, mut ours) = (lab.ledger.key()?, event(0), 0.0, 0.0);
    fs::write(lab.path("input"), inputs::events(ROUND))?;
    for _ in 0..10 {
        bare += seconds(|| {
            (0..ROUND).into_par_iter().for_each(|_| _ = black_box(key.sign(black_box(message.as_bytes()))));
            Ok(())
        })?;
        ours += lab.run("record input")?.seconds;
    }
    let share = 100.0 * bare / ours;
    row(
        "`record`, 1M events",
        duration(ours),
        format!("{share:.0}% of bare signing"),
        target("75%", share >= 75.0),
    );
    Ok(())
}

pub fn append() -> Result {
    const ROUND: usize = 100;
    let lab = Lab::new()?;
    let (mut file, mut writer) = (File::create(lab.path("bare"))?, inputs::recording(&lab)?);
    let (line, body, mut bare, mut ours) = (event(0), Recorded(RawValue::from_string(event(0))?), 0.0, 0.0);
    for _ in 0..100 {
        bare += seconds(|| {
            Ok((0..ROUND).try_for_each(|_| file.write_all(line.as_bytes()).and(file.sync_data()))?)
        })?;
        ours += seconds(|| Ok((0..ROUND).try_for_each(|_| writer.append(body.clone()).map(drop))?))?;
    }
    let share = 100.0 * bare / ours;
    let beside = format!("{share:.0}% of a bare write and `fdatasync`");
    row(
        "10,000 appends, each synced, through the library",
        duration(ours),
        beside,
        target("80%", share >= 80.0),
    );
    Ok(())
}

/// A whole `run`, whose agent moves the files into its workspace. git runs with its defaults, under which it
/// does not sync loose objects, and without its upkeep.
pub fn freeze() -> Result {
    let lab = Lab::new()?;
    for folder in ["ours/files", "theirs"].map(|name| lab.path(name)) {
        (0..100).try_for_each(|n| fs::create_dir_all(folder.join(n.to_string())))?;
        for n in 0..100_000 {
            fs::write(folder.join(format!("{}/{n}.json", n % 100)), event(n).repeat(1 + n as usize % 8))?;
        }
    }
    lab.run("task new task")?;
    lab.program("sync")?;
    let files = lab.path("ours/files");
    let agent = format!("mv {files:?} work; {HAND_IN}; sync");
    let mut ours = lab.run(&format!("run task --write ours --keep-workspace -- sh -c '{agent}'"))?;
    // The sandbox has its own mounts, so that move is a copy, and it is the agent's work.
    let evidence = lab.ledger.evidence()?;
    let run = Run::load(&evidence, evidence.ledgers()[0].catalog().streams()[0].id)?;
    ours.seconds -= first_event!(run, AgentExited).ok_or("it did not end")?.wall_milliseconds as f64 / 1000.0;
    let git = |arguments: &str| {
        let settings =
            "-c gc.auto=0 -c maintenance.auto=false -c user.name=bench -c user.email=bench@example.org";
        lab.program(&format!("git -C theirs {settings} {arguments}")).map(|cost| cost.seconds)
    };
    git("init")?;
    let peer = git("add .")? + git("commit --quiet --message frozen")?;
    let times = peer / ours.seconds;
    let beside = format!("{times:.1}× as fast as `git add` and `git commit`");
    row("`run` that freezes 100,000 small files", ours, beside, target("2×", times >= 2.0));
    Ok(())
}
