//! ARAC-Bench at its published size. The data set is in `ARAC_BENCH`, or else in `../shared/data/arac`.

use std::path::{Path, PathBuf};

use scoreproof_rules::Rules;
use scoreproof_tasks::arac::dataset;

use crate::lab::{BUNDLE, Cost, LEDGER, Lab, quoted, row, within};
use crate::{Result, arac_campaign};

const SYSTEMS: usize = 11;
const TASKS: usize = 200;

fn data_set() -> PathBuf {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/arac");
    std::env::var_os("ARAC_BENCH").map_or(beside, Into::into)
}

/// Copies the data set's tasks into `data`, over and over until there are `tasks`.
pub fn repeat_tasks(lab: &Lab, tasks: usize) -> Result {
    for (paper, number) in dataset::read(&data_set())?.iter().cycle().take(tasks).zip(1..) {
        let copy = lab.path(&format!("data/{}/paper_{number}", paper.theme));
        std::fs::create_dir_all(&copy)?;
        for file in paper.folder.read_dir()?.flatten().filter(|file| file.path().is_file()) {
            std::fs::copy(file.path(), copy.join(file.file_name()))?;
        }
    }
    Ok(())
}

pub fn fill(lab: &Lab, rules: Rules) -> Result {
    repeat_tasks(lab, TASKS)?;
    lab.run("task import arac data tasks")?;
    arac_campaign::write(&lab.ledger, &lab.path("tasks"), SYSTEMS, rules)
}

pub fn campaign() -> Result {
    let lab = Lab::new()?;
    let import = lab.run(&format!("--json task import arac {} published", quoted(&data_set())?))?;
    let tasks = &serde_json::from_str::<serde_json::Value>(&import.printed)?["tasks"];
    within(format!("`task import arac`, {tasks} tasks"), &import, 5.0);

    fill(&lab, Rules::LATEST)?;
    row("`export`, 11 systems × 200 ARAC tasks × 3 stages", lab.export()?, "", "");
    for (name, place) in [("folder", LEDGER), ("bundle", BUNDLE)] {
        lab.forget_index();
        let verifying = lab.verify(1, place)?;
        let tables =
            lab.run(&format!("leaderboard {place} --table components,themes,gains --base system-0"))?;
        if tables.printed.matches(&format!(" {TASKS} of {TASKS} ")).count() < SYSTEMS {
            return Err(format!("some systems lack tasks:\n{}", tables.printed).into());
        }
        let (seconds, peak_mib) =
            (verifying.seconds + tables.seconds, verifying.peak_mib.max(tables.peak_mib));
        within(
            format!("`verify` and `leaderboard` of those, {name}"),
            &Cost { seconds, peak_mib, ..tables },
            30.0,
        );
    }
    Ok(())
}
