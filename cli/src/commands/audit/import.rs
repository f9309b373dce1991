//! `import`, given another tool's result files.

use std::path::Path;

use scoreproof_audit::{Archived, Credential, ResultFile};
use scoreproof_rules::imported::Summary;
use serde::Serialize;

use super::imported;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::progress;
use crate::terminal::one_line;
use crate::words::name;

#[derive(clap::Args)]
#[group(id = "results")]
pub struct Options {
    /// Quote no questions, answers or replies of result files in entries, which cannot be withheld later
    #[arg(long)]
    no_quotes: bool,
    /// Rank result files under this task [default: the one that they name]
    #[arg(long, value_name = "NAME", value_parser = name)]
    task: Option<String>,
    /// Rank result files under this system [default: the model that they name]
    #[arg(long, value_name = "NAME", value_parser = name)]
    system: Option<String>,
}

#[derive(Default, Serialize)]
struct Report {
    imports: Vec<Archived>,
    /// Files that could not be read, each with the reason.
    refused: Vec<String>,
}

impl Options {
    /// `None` if `path` is no result file, and no folder of them.
    pub fn import(&self, context: &Context, path: &Path) -> Result<Option<Exit>> {
        let found = ResultFile::find(path)?;
        if found.is_empty() {
            return Ok(None);
        }
        let (alone, mut report, mut ledger) = (found.len() == 1, Report::default(), None);
        for file in found {
            match file.and_then(|file| progress::spinner("reading", || file.prepare(!self.no_quotes))) {
                Ok(Some(mut prepared)) => {
                    prepared.task = self.task.clone().or(prepared.task);
                    prepared.system = self.system.clone().or(prepared.system);
                    let opened = ledger.take().map_or_else(|| context.ledger(), Ok)?;
                    report.imports.push(prepared.archive(ledger.insert(opened))?);
                }
                Ok(None) => {}
                Err(error) if alone => return Err(error.into()),
                Err(error) => report.refused.push(error.to_string()),
            }
        }
        if report.imports.is_empty() && report.refused.is_empty() {
            return Err(Failure::new(format!("{} holds a rubric, and no grades", path.display()))
                .hint("give the graded tree that the judge wrote"));
        }
        context.report(&report, render)?;
        Ok(Some(if report.refused.is_empty() { Exit::Done } else { Exit::CouldNotRun }))
    }
}

fn render(Report { imports, refused }: &Report) -> String {
    let new = imports.iter().filter(|import| import.new).count();
    let held = match imports.len() - new {
        0 => String::new(),
        held => format!("; the ledger held {held} already"),
    };
    let summaries: Vec<Summary> = imports.iter().map(|import| import.summary.clone()).collect();
    let mut text = format!("Archived {new} of {} result files{held}\n", imports.len() + refused.len());
    text += &imported::overview(&summaries);
    let mut section = |heading: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            text += &format!("\n{heading}\n");
            text.extend(lines.iter().map(|line| format!("  {}\n", one_line(line))));
        }
    };
    let credential =
        |found: &Credential| format!("{}: {}, now blob {}", found.what, found.place, found.blob.short());
    section(
        "This looks like a credential. `export` stops at it, and no entry quotes such a file",
        imports.iter().flat_map(|import| &import.credentials).map(credential).collect(),
    );
    section("Not archived", refused.clone());
    section(
        "Next",
        imports
            .iter()
            .take(1)
            .map(|import| format!("scoreproof score {}", import.summary.run.short()))
            .collect(),
    );
    text
}
