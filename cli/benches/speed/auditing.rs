//! `audit` beside Inspect, on a log that Inspect writes with its mock model.

use crate::Result;
use crate::lab::{Lab, duration, row, source, target};

pub fn inspect() -> Result {
    let (lab, script) = (Lab::new()?, source("tests/audit/inspect_logs.py")?);
    lab.program(&format!("python3 {script} large logs/large.eval"))?;
    // It times its own read and `recompute_metrics`, without starting Python.
    let theirs = lab.program(&format!("python3 {script} time logs/large.eval"))?;
    let (seconds, ours) = (theirs.printed.trim().parse::<f64>()?, lab.median(11, "audit logs/large.eval")?);
    let times = seconds / ours.seconds;
    row(
        "`audit`, an Inspect log of 2,000 samples and 2 epochs",
        &ours,
        format!("{times:.0}× as fast as Inspect's {}, {:.0} MiB", duration(seconds), theirs.peak_mib),
        target("100×, 64 MiB", times >= 100.0 && ours.peak_mib < 64.0),
    );
    Ok(())
}

/// Each other reader on a large synthetic input, and on a tenth of it for its memory.
pub fn readers() -> Result {
    let script = format!(
        "{}/result-tools/bin/python {}",
        std::env::var("SCOREPROOF_TOOLS")?,
        source("benches/speed/result_files.py")?
    );
    for format in [
        "harbor",
        "terminal-bench",
        "alpaca-eval",
        "swe-bench",
        "mt-bench",
        "helm",
        "arena-hard",
        "tau-bench",
        "healthbench",
    ] {
        let lab = Lab::new()?;
        let size = lab.program(&format!("{script} write {format} large 10"))?.printed;
        lab.program(&format!("{script} write {format} small 1"))?;
        let [ours, small] =
            ["large", "small"].map(|folder| lab.median(5, &format!("audit {folder} --expect 50")));
        let (ours, theirs) = (ours?, lab.program(&format!("{script} time {format} large"))?);
        let work = format!("`audit`, {format}, {}", size.trim());
        let measured = format!("{ours}; {:.0} MiB at a tenth", small?.peak_mib);
        match theirs.printed.lines().last().and_then(|line| line.parse::<f64>().ok()) {
            Some(own) => {
                let [whole, work_alone] = [theirs.seconds, own].map(|seconds| seconds / ours.seconds);
                let beside = format!(
                    "{whole:.0}× as fast as its tool's {theirs}; {work_alone:.1}× without starting Python"
                );
                row(work, measured, beside, target("10×", whole >= 10.0));
            }
            None => row(work, measured, "Its tool is not packaged", ""),
        }
    }
    Ok(())
}
