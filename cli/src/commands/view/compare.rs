//! `scoreproof compare`.

use std::path::{Path, PathBuf};

use scoreproof_ledger::bundle::Source;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Evidence, StreamId};
use scoreproof_replay::compare::{self, Opinions, Pair};
use scoreproof_replay::external::Comparison;
use scoreproof_replay::leaderboard::View;
use scoreproof_rules::external::External;
use scoreproof_rules::score::{find_run, run_of};
use scoreproof_rules::words::name_key;

use super::filter::Chosen;
use super::tables::Output;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, one_line};

/// Compare two evaluations, two runs or two systems
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof compare 3f2a 9c01                  two runs, or two evaluations
  scoreproof compare codex claude-code          two systems
  scoreproof compare 3f2a                       a run's second opinions and spot checks
  scoreproof compare evidence.zip second.zip    those of every run in these bundles")]
pub struct Arguments {
    /// Up to two runs, evaluations or systems, and any bundles to read in place of the ledger
    #[arg(value_name = "A B")]
    names: Vec<String>,
    /// Also read this bundle or ledger folder
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    chosen: Chosen,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let is_path = |name: &&String| name.ends_with(".zip") || Source::open(Path::new(name)).is_ok();
        let (paths, names): (Vec<_>, Vec<_>) = self.names.iter().partition(is_path);
        let mut paths: Vec<PathBuf> = paths.into_iter().map(Into::into).collect();
        paths.extend(paths.is_empty().then(|| context.ledger.clone()));
        let evidence = Evidence::open_all(&[paths, self.with.clone()].concat())?;
        match names[..] {
            [] => self.opinions(context, &evidence, None),
            [run] => self.opinions(
                context,
                &evidence,
                Some(run_of(&evidence, find_run(&evidence, run, Purpose::is_a_run)?)?),
            ),
            [a, b] => {
                if let Some(exit) = self.externals(context, &evidence, [a, b])? {
                    return Ok(exit);
                } else if is_system(&evidence, a) || is_system(&evidence, b) {
                    return self.systems(context, &evidence, a, b);
                }
                let pair = Pair::of(
                    &evidence,
                    find_run(&evidence, a, Purpose::is_a_run)?,
                    find_run(&evidence, b, Purpose::is_a_run)?,
                )?;
                self.output.print(context, &pair.tables(), &pair)?;
                Ok(if pair.difference.is_some() { Exit::Done } else { Exit::NotEstablished })
            }
            _ => Err(Failure::new("compare takes at most two runs, evaluations or systems")
                .hint("`scoreproof leaderboard` ranks any number of them")),
        }
    }

    fn opinions(&self, context: &Context, evidence: &Evidence, run: Option<StreamId>) -> Result {
        let opinions = Opinions::of(evidence, run)?;
        let tables = opinions.tables();
        self.output.print(context, &tables, &opinions)?;
        if tables.is_empty() {
            terminal::note(
                "There is no second opinion or spot check here. `scoreproof judge RUN --judge …` gives one.",
            );
        }
        Ok(if tables.is_empty() { Exit::NotEstablished } else { Exit::Done })
    }

    /// `None` unless both names are of wrapped or imported runs, or of their systems.
    fn externals(&self, context: &Context, evidence: &Evidence, names: [&String; 2]) -> Result<Option<Exit>> {
        let all = External::all(evidence, Some(&scoreproof_audit::Readers));
        let sides = names.map(|name| {
            let named = Vec::from_iter(all.iter().filter(|run| name_key(&run.system) == name_key(name)));
            let id = find_run(evidence, name, Purpose::is_a_run).ok().filter(|_| named.is_empty());
            let runs = named.into_iter().chain(all.iter().filter(|run| Some(run.run) == id));
            Vec::from_iter(runs.filter(|run| self.chosen.has_task(&run.task)))
        });
        if sides.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let comparisons = Comparison::all(evidence, sides);
        if comparisons.is_empty() && names.iter().all(|name| is_system(evidence, name)) {
            return Ok(None);
        } else if comparisons.is_empty() {
            return Err(Failure::new(one_line(&format!("{} and {} have no scores on one task, by one metric and rule", names[0], names[1])))
                .hint("`scoreproof leaderboard` shows the task and metric of each; `import --task` gives files the same task")
                .exit(Exit::NotEstablished));
        }
        let tables = Vec::from_iter(comparisons.iter().flat_map(Comparison::tables));
        self.output
            .print(context, &tables, &serde_json::json!({ "comparisons": comparisons }))
            .map(|()| Some(Exit::Done))
    }

    fn systems(&self, context: &Context, evidence: &Evidence, a: &str, b: &str) -> Result {
        let leaderboard = self.chosen.leaderboard(evidence, &[a.into(), b.into()], &[])?;
        let mut tables = compare::systems(&leaderboard, a, b);
        if tables.is_empty() {
            let message =
                format!("{a} and {b} have no scores on one task, in one mode, under the same conditions");
            return Err(Failure::new(one_line(&message))
                .hint("`scoreproof leaderboard` shows how they differ; two runs can still be compared by their ids")
                .exit(Exit::NotEstablished));
        }
        tables.extend(View::Unranked.tables(&leaderboard));
        self.output.print(context, &tables, &serde_json::json!({ "a": a, "b": b })).map(|()| Exit::Done)
    }
}

/// Another ledger's systems are named `SYSTEM (ORIGIN)`.
fn is_system(evidence: &Evidence, name: &str) -> bool {
    let bare = name.rsplit_once(" (").map_or(name, |(system, _)| system);
    let mut systems = evidence.streams().filter_map(|(_, info)| info.purpose.run()).map(|run| &run.system);
    systems.any(|system| system.eq_ignore_ascii_case(name.trim()) || system.eq_ignore_ascii_case(bare))
}
