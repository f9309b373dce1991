//! `scoreproof run`.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::HumanBytes;
use scoreproof_fixtures::demo::ScriptedAgent;
use scoreproof_ledger::event::{Accuracy, Outcome};
use scoreproof_ledger::task::Mode;
use scoreproof_runner::presets;
use scoreproof_runner::run::{self, Agent, Finished, Isolation, Joining, Progress};
use scoreproof_tasks as task;
use serde::Serialize;

use super::claim;
use super::options::{Shared, mode_parser, refuse_scripted, stop_on_signals};
use crate::commands::judge::probe;
use crate::commands::ledger::seal;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;
use crate::words::spell;

pub const EXAMPLES: &str = "Examples:
  scoreproof run my-task -- python3 agent.py
  scoreproof run my-task --agent codex --model gpt-5.5 --budget 90m
  scoreproof run my-task --agent claude-code --mode stagewise --budget S5=12h

Run the same command again to retry an interrupted run, or to finish a stagewise workflow.";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("who").required(true).args(["agent", "command"])))]
pub struct Arguments {
    /// A task's folder, or a built-in task's name
    task: PathBuf,
    /// Any command, as the agent. It starts in the workspace
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// The name that tables give the system [default: the preset and model, or the command's name]
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    /// One run through all stages, or one run for each [default: end-to-end, if the task has it]
    #[arg(long, ignore_case = true, value_parser = mode_parser())]
    mode: Option<Mode>,
    /// Run only this stage of a stagewise workflow
    #[arg(long)]
    stage: Option<String>,
    /// Plan a new workflow, even if one is unfinished
    #[arg(long)]
    new: bool,
    /// Retry this interrupted run
    #[arg(long, value_name = "RUN", conflicts_with_all = ["new", "mode", "stage"])]
    retry: Option<String>,
    #[arg(long, value_name = "NAME", help = format!("A preset's .toml file, or one of {}", built_in_agents()))]
    agent: Option<String>,
    #[command(flatten)]
    shared: Shared,
}

/// The run that decides the exit status stands at the top: the worst, and of those the last.
#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    decisive: &'a Finished,
    runs: &'a [Finished],
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let task = task::load(&self.task)?;
        task.warnings.iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
        let mut options = match &self.agent {
            Some(name) => self.shared.preset(name, None)?,
            None => self.shared.options(Agent::Command { command: self.command, scripted: false })?,
        };
        self.shared.refuse_unused([&options])?;
        refuse_scripted(std::slice::from_ref(&options), std::slice::from_ref(&task))?;
        (options.system, options.mode, options.stage) =
            (self.system.or(options.system), self.mode, self.stage);
        options.observer = Arc::new(show_progress);
        let ledger = context.ledger()?;
        options.joining = match &self.retry {
            Some(run) => {
                Joining::Retry(scoreproof_rules::score::find_run(&ledger.evidence()?, run, |purpose| {
                    purpose.run().is_some()
                })?)
            }
            None if self.new => Joining::New,
            None => Joining::Unfinished,
        };
        stop_on_signals(&options.interrupt)?;
        probe::suggest(&ledger, [&task])?;

        let runs = run::execute(&ledger, &task, &options)?;
        let decisive =
            runs.iter().max_by_key(|run| exit(run.outcome) as u8).expect("there is at least one run");
        context.report(&Summary { decisive, runs: &runs }, render)?;
        Ok(exit(decisive.outcome))
    }
}

fn built_in_agents() -> String {
    presets::names().chain(ScriptedAgent::ALL.map(ScriptedAgent::name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn exit(outcome: Outcome) -> Exit {
    match outcome {
        Outcome::Accepted => Exit::Done,
        Outcome::Rejected | Outcome::TimedOut => Exit::Contradicted,
        Outcome::Interrupted => Exit::NotEstablished,
    }
}

pub(super) fn show_progress(progress: Progress) {
    terminal::note(&match progress {
        Progress::CheckingData { files, bytes } => {
            format!("checking {files} data file(s), {}", HumanBytes(bytes))
        }
        Progress::PreparingHome(folder) => {
            format!("preparing the agent's home, once, in {}", folder.display())
        }
        Progress::Started { run, stage, workspace, limit_seconds } => {
            let stage = stage.map(|stage| format!(" ({stage})")).unwrap_or_default();
            format!(
                "run {}{stage} started, with {}, in {}",
                run.short(),
                spell(limit_seconds),
                workspace.display()
            )
        }
        Progress::Reported(report) => format!("  {}", terminal::one_line(&claim::describe(report))),
        Progress::Warning(warning) => format!("warning: {warning}"),
        Progress::Recovered(run, recovered) => format!(
            "run {} had been cut off, and is now sealed{}",
            run.short(),
            seal::files(recovered.frozen_files, &recovered.kept)
        ),
        Progress::Sealed(run) if run.outcome != Outcome::Accepted && !run.stderr_tail.trim().is_empty() => {
            let lines: Vec<_> =
                run.stderr_tail.trim_end().lines().map(|line| format!("\n  | {line}")).collect();
            let unreachable = ["Permission denied", "No module named", "No such file"];
            let hint = match unreachable.iter().any(|words| run.stderr_tail.contains(words)) {
                true => {
                    "\nhint: it starts in its workspace and sees little else: give whole paths, and grant them with --read"
                }
                false => "",
            };
            format!(
                "the agent's last words on stderr:{}{hint}",
                lines[lines.len().saturating_sub(10)..].concat()
            )
        }
        Progress::Sealed(_) => return,
    });
}

fn render(Summary { decisive, runs }: &Summary) -> String {
    let mut text = String::new();
    for run in *runs {
        let stage = run.stage.as_ref().map(|stage| format!(" ({stage})")).unwrap_or_default();
        let total = run.tokens.input.saturating_add(run.tokens.output);
        let facts = [
            Some(spell(run.wall_milliseconds / 1000)),
            Some(format!("{} file(s) frozen", run.frozen_files)),
            (run.left_out > 0).then(|| format!("{} left out", run.left_out)),
            Some(format!("{} claim event(s)", run.claim_events)),
            match run.tokens.accuracy {
                Accuracy::Exact => Some(format!("{total} tokens")),
                Accuracy::LowerBound => Some(format!("at least {total} tokens")),
                Accuracy::Unknown => None,
            },
            (run.isolation != Isolation::Landlock).then(|| format!("isolation: {}", run.isolation)),
            run.retry_of.map(|earlier| format!("retries {}", earlier.short())),
        ];
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        text += &format!("run {}{stage} {}: {}\n", run.run.short(), run.outcome, facts.join(", "));
        let remarks = run.problems.iter().cloned().chain(run.gateway.summary());
        text.extend(remarks.map(|remark| format!("  {}\n", terminal::one_line(&remark))));
        text.extend(
            run.workspace.iter().map(|kept| format!("  the workspace is kept in {}\n", kept.display())),
        );
        for area in run
            .kept
            .iter()
            .flat_map(|root| [root.join("home"), root.join("tmp")])
            .filter(|area| area.exists())
        {
            text += &format!("  files that the agent wrote elsewhere are kept in {}\n", area.display());
        }
    }
    text + &match (decisive.outcome, runs) {
        (Outcome::Interrupted, _) => "next: run the same command again to retry it".into(),
        (_, [only]) => format!("next: scoreproof judge {}", only.run.short()),
        _ => "next: scoreproof judge RUN, for each".into(),
    }
}
