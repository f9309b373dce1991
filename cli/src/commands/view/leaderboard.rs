//! `scoreproof leaderboard`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Evidence, Fraction, StreamId, TaskId};
use scoreproof_replay::leaderboard::{Conditions, State, Summary, Usage, View};
use scoreproof_rules::external::External;
use serde::Serialize;

use super::against;
use super::filter::Narrowed;
use super::tables::Output;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;

/// Rank the systems, and list every run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof leaderboard
  scoreproof leaderboard --table claims,resources --format markdown
  scoreproof leaderboard evidence.zip --table correlations --without DeepScientist")]
pub struct Arguments {
    /// Bundles or ledger folders, read as one [default: the ledger]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The tables to show [default: the scores, and what is not ranked]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = views())]
    table: Vec<Vec<View>>,
    #[command(flatten)]
    filter: Narrowed,
    #[command(flatten)]
    against: against::Options,
    #[command(flatten)]
    output: Output,
}

fn views() -> impl TypedValueParser<Value = Vec<View>> {
    let names = View::ALL.iter().map(|(_, name, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(names.chain([PossibleValue::new("all")])).map(|asked| {
        let wanted = |name: &str| asked.eq_ignore_ascii_case(name) || asked.eq_ignore_ascii_case("all");
        View::ALL.iter().filter(|(_, name, _)| wanted(name)).map(|(view, ..)| *view).collect()
    })
}

#[derive(Serialize)]
struct Listed<'a> {
    workflows: Vec<Workflow<'a>>,
    /// Wrapped runs and imports.
    externals: &'a [External],
}

#[derive(Serialize)]
struct Workflow<'a> {
    system: &'a str,
    task: TaskId,
    task_name: &'a str,
    mode: Mode,
    stage: &'a Option<String>,
    repeat: Option<u32>,
    runs: Vec<StreamId>,
    state: State,
    reason: &'a Option<String>,
    score: Option<String>,
    exact: Option<&'a Fraction>,
    caveats: &'a [String],
    gates: &'a [String],
    conditions: Option<&'a Conditions>,
    usage: &'a Usage,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let evidence = context.evidence_of(&self.paths)?;
        let mut leaderboard = self.filter.leaderboard(&evidence)?;
        leaderboard.against = self.against.read()?;
        against::check(&leaderboard)?;
        let views = if self.table.is_empty() { View::defaults(&leaderboard) } else { self.table.concat() };
        let mut tables: Vec<_> = views.iter().flat_map(|view| view.tables(&leaderboard)).collect();
        if self.table.is_empty() {
            tables.retain(|table| {
                table.board.is_none_or(|at| !leaderboard.is_averaged(&leaderboard.boards[at]))
            });
        }
        let workflows = leaderboard.workflows.iter().filter(|_| self.output.is_json(context));
        self.output.print(
            context,
            &tables,
            &Listed {
                workflows: workflows.map(|it| listed(&evidence, it)).collect(),
                externals: &leaderboard.externals,
            },
        )?;
        let unranked = leaderboard.workflows.iter().filter(|workflow| workflow.state != State::Scored);
        match unranked.clone().count()
            + leaderboard.externals.iter().filter(|run| run.ranked().is_none()).count()
        {
            _ if leaderboard.workflows.is_empty() && leaderboard.externals.is_empty() => {
                terminal::note(match evidence.streams().any(|(_, info)| info.purpose.is_a_run()) {
                    true => "No run fits those options; `scoreproof runs` lists them all.",
                    false => "There are no runs here; `scoreproof wrap`, `run` and `import` add them.",
                })
            }
            _ if tables.is_empty() => terminal::note("These runs give that table no rows."),
            count if count > 0 && !views.contains(&View::Unranked) => {
                terminal::note(&format!("note: not ranked: {count}, which `--table unranked` lists"));
            }
            _ => {}
        }
        let unreadable = unranked.into_iter().any(|workflow| workflow.state == State::Unreadable);
        Ok(if unreadable { Exit::NotEstablished } else { Exit::Done })
    }
}

fn listed<'a>(evidence: &Evidence, summary: &'a Summary) -> Workflow<'a> {
    let decimals = || Some(evidence.task(summary.task).ok()?.profile.decimals);
    Workflow {
        system: &summary.system,
        task: summary.task,
        task_name: &summary.task_name,
        mode: summary.mode,
        stage: &summary.stage,
        repeat: summary.repeat,
        runs: summary.runs.iter().map(|(run, _)| *run).collect(),
        state: summary.state,
        reason: &summary.reason,
        score: summary.score().and_then(|exact| Some(exact.rounded(decimals()?))),
        exact: summary.score(),
        caveats: &summary.measures.caveats,
        gates: &summary.measures.gates,
        conditions: summary.measures.outcome.map(|_| &summary.measures.conditions),
        usage: &summary.measures.usage,
    }
}
