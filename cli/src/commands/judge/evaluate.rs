//! `scoreproof judge`.

use scoreproof_ledger::task::JudgeSpec;
use scoreproof_rules::Scorecard;
use scoreproof_runner::judge::{self, Options, Progress};
use serde_json::json;

use crate::commands::view::score;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;

/// Judge a frozen run. Called again, it resumes
#[derive(clap::Args)]
#[command(after_help = "Keys come from OPENAI_API_KEY and ANTHROPIC_API_KEY.

Examples:
  scoreproof judge 3f2a
  scoreproof judge 3f2a --judge openai:my-model --base-url http://127.0.0.1:8080/v1")]
pub struct Arguments {
    /// The run's id, or the start of it
    run: String,
    /// checks, openai:MODEL, anthropic:MODEL or claude-code:MODEL [default: the task's pinned judge]
    #[arg(long)]
    judge: Option<JudgeSpec>,
    /// The model server [default: the one on record, OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or the provider]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How often a failed request is sent again, for each call
    #[arg(long, value_name = "N", default_value_t = Options::default().max_resends)]
    max_resends: u32,
    /// Show the calls and their sizes, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Judge once more with a judge that has finished. The result is listed beside the first
    #[arg(long)]
    again: bool,
    /// Run the Claude Code CLI, and checks that execute a submission, without file isolation. This is recorded
    #[arg(long)]
    no_isolation: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { run, judge, base_url, max_resends, dry_run, again, no_isolation } = self;
        let options =
            Options { judge, base_url, max_resends, again, isolate: !no_isolation, ..Options::default() };
        let evidence = context.evidence()?;
        let run = scoreproof_rules::score::run_of(&evidence, evidence.find_stream(&run)?)?;
        if dry_run {
            let (judge, calls) = judge::dry_run(&evidence, run, &options)?;
            let row = |call: &judge::PlannedCall| {
                vec![call.call.clone(), call.items.to_string(), call.bytes.to_string(), call.parts.join(", ")]
            };
            let table = terminal::table(&["call", "items", "bytes", "parts"], calls.iter().map(row), &[1, 2]);
            let bytes: usize = calls.iter().map(|call| call.bytes).sum();
            let text = format!(
                "{table}{} calls to {judge}, {bytes} bytes before any tool turn. Nothing was sent.",
                calls.len()
            );
            return context
                .report(&json!({ "run": run, "judge": judge, "calls": calls }), |_| text)
                .map(|()| Exit::Done);
        }
        let ledger = context.existing_ledger()?;
        let quiet =
            *options.judge.as_ref().unwrap_or(&scoreproof_rules::Run::load(&evidence, run)?.task.judge)
                == JudgeSpec::Checks;
        let evaluation = judge::evaluate_in(&ledger, &evidence, run, &options, &mut |progress| {
            if !quiet {
                show(progress);
            }
        })?;
        let evidence = context.evidence()?;
        let exit = score::report(context, &evidence, Scorecard::of(&evidence, evaluation)?, false)?;
        if evidence.stream(evaluation)?.1.seal.is_none() {
            terminal::note("hint: run the same command again to resend only the calls that failed");
            return Ok(Exit::NotEstablished);
        }
        Ok(exit)
    }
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
    }));
}
