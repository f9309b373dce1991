//! `scoreproof judge`.

use std::path::PathBuf;

use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{Evidence, StreamId};
use scoreproof_rules::judge::pin::Pins;
use scoreproof_rules::score::{Standing, find_run, run_of};
use scoreproof_rules::words::changes;
use scoreproof_rules::{Run, Scorecard};
use scoreproof_runner::judge::amend::{self, Amendment};
use scoreproof_runner::judge::{self, Change, Obstacle, Options, Progress};
use serde_json::json;

use super::advice::{self, Situation};
use super::reach::Reach;
use crate::commands::view::score;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// Judge a frozen run. Called again, it resumes
#[derive(clap::Args)]
#[command(
    after_help = "Keys come from OPENAI_API_KEY, and ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN. Extra headers come from
OPENAI_CUSTOM_HEADERS and ANTHROPIC_CUSTOM_HEADERS, one `Name: value` a line.

The keys of --delivery: api (responses, chat, messages or vertex), model (its name on this server),
max_output_tokens, schema (full, shape or off), pdf (native or text) and cache (true or false).
The keys of --set: effort, temperature, tool_turns, inline_bytes, rationale_characters and list_entries.
An empty value unsets a key.

Examples:
  scoreproof judge --probe my-task
  scoreproof judge 3f2a
  scoreproof judge 3f2a --judge openai:my-model --base-url http://127.0.0.1:8080/v1
  scoreproof judge 3f2a --delivery model=my-deployment
  scoreproof judge 3f2a --amend --judge openai:gpt-5.5 --reason 'The pinned name was misspelt'"
)]
#[command(group(clap::ArgGroup::new("change").multiple(true).args(["judge", "set"])))]
pub struct Arguments {
    /// The run's id, or the start of it
    #[arg(required_unless_present = "probe")]
    run: Option<String>,
    /// checks, openai:MODEL, anthropic:MODEL or claude-code:MODEL [default: the task's pinned judge]
    #[arg(long)]
    judge: Option<JudgeSpec>,
    #[command(flatten)]
    reach: Reach,
    /// Try this task's judge with its schemas, a tool and a PDF, on a tiny input
    #[arg(long, value_name = "TASK", conflicts_with_all = ["run", "dry_run", "again", "amend"])]
    probe: Option<PathBuf>,
    /// Show the calls and their sizes, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Judge once more with a judge that has finished. The result is listed beside the first
    #[arg(long)]
    again: bool,
    /// First replace the task's pinned judge with --judge or --set, if it never gave a readable rating
    #[arg(long, requires_all = ["change", "reason"], conflicts_with_all = ["dry_run", "again"])]
    amend: bool,
    /// With --amend: change one of the judge's settings
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', requires = "amend")]
    set: Vec<Change>,
    /// With --amend: why. It is signed, and stands beside every score of the task
    #[arg(long, value_name = "TEXT", requires = "amend")]
    reason: Option<String>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let options = Options { judge: self.judge, again: self.again, ..self.reach.options() };
        if let Some(task) = &self.probe {
            return super::probe::run(context, task, &options);
        }
        let mut evidence = context.evidence()?;
        let name = self.run.unwrap_or_default();
        let found = find_run(&evidence, &name, |purpose| purpose.run().is_some())
            .or_else(|_| find_run(&evidence, &name, Purpose::is_a_run))?;
        if evidence.stream(found)?.1.purpose.external().is_some() {
            return Err(Failure::new(format!(
                "run {} brings its own score, and needs no judge",
                found.short()
            ))
            .hint(format!("`scoreproof score {}` shows it", found.short())));
        }
        let run = run_of(&evidence, found)?;
        if self.dry_run {
            return dry_run(context, &evidence, run, &options);
        }
        let ledger = context.existing_ledger()?;
        if let Some(reason) = self.reason {
            let amendment = Amendment { judge: options.judge.clone(), settings: self.set, reason };
            if let Some(entry) = amend::amend(&ledger, run, &amendment, &options)? {
                terminal::note(&format!(
                    "amended the task's judge, for all its runs, in entry {}",
                    entry.short()
                ));
            }
            evidence = context.evidence()?;
        }
        let mut obstacles = Vec::new();
        let evaluation =
            judge::evaluate_in(&ledger, &evidence, run, &options, &mut |progress| match progress {
                Progress::GaveUp { obstacle, progress, .. } => {
                    obstacles.push((obstacle, progress.turn() > 0))
                }
                progress => show(progress),
            })?;
        let evidence = context.evidence()?;
        let card = Scorecard::of(&evidence, evaluation)?;
        let situation = match !obstacles.is_empty() && card.standing == Standing::Official {
            true => situation(&evidence, run)?,
            false => Situation::Fixed,
        };
        let exit = score::report(context, &evidence, card, false)?;
        obstacles.dedup();
        for (obstacle, after_tools) in &obstacles {
            let mut hint = advice::of(obstacle, &situation);
            if *obstacle == Obstacle::Context && *after_tools {
                hint += &format!(
                    ". After `scoreproof seal {}`, the call starts without what it has read",
                    evaluation.short()
                );
            }
            terminal::note(&terminal::one_line(&format!("hint: {hint}")));
        }
        Ok(if obstacles.is_empty() { exit } else { Exit::NotEstablished })
    }
}

/// Whether the pinned judge of `run` can still be amended.
pub fn situation(evidence: &Evidence, run: StreamId) -> Result<Situation> {
    let run = Run::load(evidence, run)?;
    let unrated = amend::check_never_rated(evidence, Pins::of(evidence.ledgers()[0].catalog(), &run)).is_ok();
    Ok(if unrated { Situation::Amendable(run.id()) } else { Situation::Fixed })
}

fn dry_run(context: &Context, evidence: &Evidence, run: StreamId, options: &Options) -> Result {
    let (judge, calls) = judge::dry_run(evidence, run, options)?;
    let row = |call: &judge::PlannedCall| {
        vec![call.call.clone(), call.items.to_string(), call.bytes.to_string(), call.parts.join(", ")]
    };
    let table = terminal::table(&["call", "items", "bytes", "parts"], calls.iter().map(row), &[1, 2]);
    let bytes: usize = calls.iter().map(|call| call.bytes).sum();
    let text = format!(
        "{table}{} calls to {judge}, {bytes} bytes before any tool turn. Nothing was sent.",
        calls.len()
    );
    context.report(&json!({ "run": run, "judge": judge, "calls": calls }), |_| text).map(|()| Exit::Done)
}

fn show(progress: Progress) {
    terminal::note(&terminal::one_line(&match progress {
        Progress::Sending { call, progress } if progress.is_repairing() => {
            format!("call {}: asking for a format repair", call.id)
        }
        Progress::Sending { call, progress } if progress.turn() > 0 => {
            format!("call {}: turn {}", call.id, progress.turn() + 1)
        }
        Progress::Sending { call, .. } => format!("call {}: sending", call.id),
        Progress::Failed { call, failure } => {
            format!("call {} failed ({}): {}", call.id, failure.kind, failure.reason)
        }
        Progress::Waiting(pause) => format!("waiting {:.1} s", pause.as_secs_f64()),
        Progress::Redelivering { before, after, reason } => {
            format!("{reason}, so from now on: {}", changes(before, after).join(", "))
        }
        Progress::GaveUp { .. } => return,
    }));
}
