//! `task import`

use std::path::PathBuf;

use scoreproof_ledger::task::JudgeSpec;
use scoreproof_tasks::arac::skills::Library;
use scoreproof_tasks::arac::{self, Options, Report};

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;
use crate::words::{count, quoted};

#[derive(clap::Subcommand)]
pub enum Command {
    Arac(Arguments),
}

/// Make a task from each paper of the ARAC-Bench data set, and a library from their principles
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof task import arac ARAC-Bench tasks
  scoreproof task import arac ARAC-Bench ablation --no-inspiration")]
pub struct Arguments {
    /// The data set's folder, one theme's or one task's
    source: PathBuf,
    /// A new or empty folder
    destination: PathBuf,
    /// The judge to pin
    #[arg(long, default_value_t = Options::default().judge)]
    judge: JudgeSpec,
    /// The time for each stage
    #[arg(long, default_value_t = Options::default().budget)]
    budget: String,
    /// The last day on which a permitted source may have appeared
    #[arg(long, value_name = "YYYY-MM-DD", default_value_t = Options::default().cutoff)]
    cutoff: jiff::civil::Date,
    /// Give Proposal the topic alone
    #[arg(long)]
    no_inspiration: bool,
    /// Rate the code base as a whole (the arac-codebase profile), not module by module
    #[arg(long)]
    codebase: bool,
    /// More skills for tasks that have fewer than five
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// The only model that systems may call [default: any]
    #[arg(long, value_name = "MODEL")]
    base_model: Option<String>,
    /// A host that systems may reach beside the gateway. The cutoff does not hold there
    #[arg(long = "host", value_name = "HOST")]
    hosts: Vec<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        let Self::Arac(arguments) = self;
        let Arguments { source, destination, judge, budget, cutoff, codebase, base_model, hosts, .. } =
            arguments;
        let (inspiration, library) = (!arguments.no_inspiration, Library::open(&arguments.library)?);
        let options = Options { judge, budget, cutoff, inspiration, codebase, library, base_model, hosts };
        let report = arac::import(&source, &destination, &options)?;
        context.report(&report, |report| text(report, &destination))?;
        let sound =
            |task: &arac::Imported| task.task.is_some() && task.remarks.iter().all(|remark| !remark.fault);
        if report.imported.iter().all(sound) {
            return Ok(Exit::Done);
        }
        terminal::note("hint: mend the files that are marked as faults, and import into a new folder");
        Ok(Exit::NotEstablished)
    }
}

fn text(report: &Report, destination: &std::path::Path) -> String {
    let mut text = String::new();
    for task in &report.imported {
        for remark in &task.remarks {
            let kind = if remark.fault || task.task.is_none() { "fault" } else { "note" };
            text += &(terminal::one_line(&format!("{kind}: {}: {}", task.name, remark.message)) + "\n");
        }
    }
    let counts = [
        (report.modules, "module"),
        (report.principles, "principle"),
        (report.references, "reference"),
        (report.parameters, "parameter"),
    ];
    let counts = counts.map(|(number, noun)| count(number, noun)).join(", ");
    text += &format!("Imported {} into {}: {counts}.\n", count(report.tasks, "task"), quoted(destination));
    let unusable = report.imported.len() - report.tasks;
    text.extend((unusable > 0).then(|| format!("{} cannot be run.\n", count(unusable, "other folder"))));
    text + &format!(
        "The ACS library is {}, version {}.",
        quoted(&report.library),
        report.library_version.short()
    )
}

impl From<arac::Error> for Failure {
    fn from(error: arac::Error) -> Self {
        match error {
            arac::Error::Ledger(error) => error.into(),
            arac::Error::Task(error) => error.into(),
            arac::Error::NoTasks(_) => {
                Self::new(error).hint("name the folder that holds THEME/paper_N/IdeaDetails.md")
            }
            arac::Error::BadOption(_) => Self::new(error).hint("see `scoreproof task import arac --help`"),
        }
    }
}
