//! `judge` by checks, beside a pandas script that computes the same mean absolute error.

use std::io::{BufWriter, Write as _};

use crate::Result;
use crate::inputs::HAND_IN;
use crate::lab::{Lab, quoted, row, target};

const ROWS: u64 = 40_000_000;
const PANDAS: &str = "import pandas; \
    own, labels = pandas.read_csv('predictions.csv', header=None), pandas.read_csv('task/evaluator/labels.csv'); \
    print(abs(own.values - labels.values).mean())";

pub fn predictions() -> Result {
    let lab = Lab::new()?;
    lab.run("task new task")?;
    let create = |path| std::fs::File::create(lab.path(path)).map(BufWriter::new);
    let (mut predictions, mut labels) = (create("predictions.csv")?, create("task/evaluator/labels.csv")?);
    writeln!(labels, "degrees")?;
    for row in 0..ROWS {
        let label = (row * 7919 % 400) as f64 / 10.0;
        writeln!(labels, "{label:.1}")?;
        // As `numpy.savetxt` writes them, 25 bytes a row.
        writeln!(predictions, "{:.18}e+00", (label + (row as f64).sin() / 4.0).abs())?;
    }
    predictions.flush().and_then(|()| labels.flush())?;
    let file = quoted(&lab.path("predictions.csv"))?;
    let ran =
        lab.run(&format!("--json run task --read {file} -- sh -ec '{HAND_IN}; cp {file} submission/'"))?;
    let ran: serde_json::Value = serde_json::from_str(&ran.printed)?;
    let ours = lab.run(&format!("judge {}", ran["run"].as_str().ok_or("no run")?))?;
    let theirs = lab.program(&format!("python3 -c \"{PANDAS}\""))?;
    let times = theirs.seconds / ours.seconds;
    row(
        "`judge` by checks, 1 GB of predictions against 40 million labels",
        &ours,
        format!("{times:.1}× as fast as a pandas script's {theirs}"),
        target("2×, 64 MiB", times >= 2.0 && ours.peak_mib < 64.0),
    );
    Ok(())
}
