//! `acs measure`

use std::path::PathBuf;

use scoreproof_tasks::arac::skills::Index;
use scoreproof_tasks::arac::{self, Measured, Share};
use serde_json::json;

use super::embeddings::EmbeddingsOptions;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;

/// Measure how fitting the skills are that each task's topic and inspiration retrieve, beside plain BM25
#[derive(clap::Args)]
#[command(after_help = "Example:\n  scoreproof acs measure ARAC-Bench")]
pub struct Arguments {
    /// The ARAC-Bench data set's folder
    source: PathBuf,
    #[command(flatten)]
    embeddings: EmbeddingsOptions,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let papers = arac::dataset::read(&self.source)?;
        let library = arac::library_of(&papers);
        let methods = arac::measure(&papers, &Index::new(&library), self.embeddings.of(&library)?)?;
        let share = |Share { found, of, .. }: Share| match of {
            0 => "-".into(),
            _ => format!("{:.1}% ({found}/{of})", 100.0 * found as f64 / of as f64),
        };
        let row = |row: &Measured| {
            vec![row.method.into(), share(row.same_theme), share(row.all), share(row.held_out)]
        };
        let header =
            ["method", "of its theme, own paper left out", "own paper found again", "on held-out tasks"];
        let table = terminal::table(&header, methods.iter().map(row), &[1, 2, 3]);
        let report = json!({ "library": library.version(), "methods": methods });
        let counts =
            format!("Tasks: {}, of which held out: {}.", methods[0].all.tasks, methods[0].held_out.tasks);
        context.report(&report, |_| table + &counts).map(|()| Exit::Done)
    }
}
