//! `scoreproof runs`.

use std::path::PathBuf;

use jiff::Timestamp;
use scoreproof_ledger::StreamId;
use scoreproof_replay::leaderboard::State;
use scoreproof_replay::table::{Cell, Column, Table};
use serde::Serialize;

use super::filter::Narrowed;
use super::tables::Output;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;

/// List the runs with their dates and scores, the newest last
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof runs
  scoreproof runs evidence.zip --system model-a")]
pub struct Arguments {
    /// Bundles or ledger folders, read as one [default: the ledger]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    filter: Narrowed,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Listed<'a> {
    run: StreamId,
    /// When it was started or archived here.
    date: Timestamp,
    system: &'a str,
    task: &'a str,
    stage: Option<&'a str>,
    score: Option<String>,
    /// Why it is not ranked.
    reason: Option<String>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let evidence = context.evidence_of(&self.paths)?;
        let (leaderboard, mut runs) = (self.filter.leaderboard(&evidence)?, Vec::new());
        for workflow in &leaderboard.workflows {
            for (run, stage) in &workflow.runs {
                let exact = stage.as_ref().map_or(workflow.score(), |stage| workflow.points(stage));
                let score = exact.and_then(|exact| {
                    Some(exact.rounded(evidence.task(workflow.task).ok()?.profile.decimals))
                });
                let reason = workflow.reason.clone().filter(|_| workflow.state != State::Scored);
                let (date, stage) = (evidence.stream(*run)?.1.opened, stage.as_deref());
                runs.push(Listed {
                    run: *run,
                    date,
                    system: &workflow.system,
                    task: &workflow.task_name,
                    stage,
                    score,
                    reason,
                });
            }
        }
        for run in &leaderboard.externals {
            let (date, score, reason) =
                (evidence.stream(run.run)?.1.opened, run.score.clone(), run.reason.clone());
            runs.push(Listed {
                run: run.run,
                date,
                system: &run.system,
                task: &run.task,
                stage: None,
                score,
                reason,
            });
        }
        runs.sort_by_key(|run| run.date);
        let columns = ["Run", "Started (UTC)", "System", "Task", "Stage"].map(Column::text).into_iter();
        let mut table = Table::new(
            "runs",
            "Runs",
            columns.chain([Column::number("Score"), Column::text("Not ranked, because")]),
        );
        for Listed { run, date, system, task, stage, score, reason } in &runs {
            let (date, reason) =
                (date.strftime("%Y-%m-%d %H:%M").to_string(), reason.clone().unwrap_or_default());
            table.push([
                Cell::id(*run),
                date.into(),
                (*system).into(),
                (*task).into(),
                (*stage).into(),
                score.clone().into(),
                reason.into(),
            ]);
        }
        if runs.is_empty() {
            terminal::note("There are no runs here; `scoreproof wrap`, `run` and `import` add them.");
        }
        let tables = Vec::from_iter((!runs.is_empty()).then(|| table.without_blank_columns()));
        self.output.print(context, &tables, &serde_json::json!({ "runs": runs })).map(|()| Exit::Done)
    }
}
