//! `scoreproof sweep`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use scoreproof_ledger::event::Outcome;
use scoreproof_ledger::task::{JudgeSpec, Mode};
use scoreproof_ledger::{Error as LedgerError, Evidence, Home};
use scoreproof_runner::run::{self, Agent, Options};
use scoreproof_runner::sweep::{self, Pace, Progress, Row, Size, Sweep, slurm};
use scoreproof_runner::{judge, sandbox};
use serde::Serialize;

use super::options::{Shared, mode_parser, refuse_scripted, split_words, stop_on_signals};
use super::start;
use crate::commands::judge::advice::{self, Situation};
use crate::commands::judge::{evaluate, probe};
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;
use crate::words::spell;

pub const EXAMPLES: &str = "Examples:
  scoreproof sweep --task my-task --agent mine='python3 agent.py' --repeat 3 --jobs 2
  scoreproof sweep --task tasks/ --agent codex/gpt-5.5 --agent claude-code --executor slurm \\
    --sbatch='--partition=gpu --mem=64G'

Run the same command again to do only what is missing.";

/// How many unfinished runs the text lists.
const MAX_LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// A task's folder, a folder of tasks, or a built-in task's name
    #[arg(long, required = true, num_args = 1.., value_name = "TASK")]
    task: Vec<PathBuf>,
    /// A system: PRESET, PRESET/MODEL, a preset's .toml file, or NAME=COMMAND
    #[arg(long, required = true, num_args = 1.., value_name = "NAME[=COMMAND]")]
    agent: Vec<String>,
    /// One mode or both [default: end-to-end, where the task has it]
    #[arg(long, ignore_case = true, value_delimiter = ',', value_parser = mode_parser())]
    mode: Vec<Mode>,
    /// Run only these stages of stagewise workflows
    #[arg(long, value_delimiter = ',')]
    stage: Vec<String>,
    /// How many workflows each system has for each task and mode, those in the ledger included
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// How many runs go on at once; on Slurm, in each array [default: 1; on Slurm, no limit]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How often an interrupted run is retried without the command being given again
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Show how much there is to do, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Where the runs are done
    #[arg(long, value_enum, ignore_case = true, default_value = "local")]
    executor: Executor,
    /// More options for sbatch, such as '--partition=gpu --account=lab'
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// How many Slurm jobs are submitted and unfinished at a time
    #[arg(long, value_name = "N", default_value = "1000")]
    queue: NonZeroUsize,
    /// Be one job of the array whose batch is in this folder
    #[arg(long, hide = true)]
    job: Option<PathBuf>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Executor {
    Local,
    Slurm,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Judging")]
struct Judging {
    /// checks, openai:MODEL, anthropic:MODEL or claude-code:MODEL [default: each task's pinned judge]
    #[arg(long)]
    judge: Option<JudgeSpec>,
    /// The judge's model server
    #[arg(long, value_name = "URL")]
    judge_base_url: Option<String>,
    /// Change how requests reach the judge, as `judge --delivery` does
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    judge_delivery: Vec<judge::Change>,
    /// How often a failed request is sent again, for each call
    #[arg(long, value_name = "N", default_value_t = judge::Options::default().max_resends)]
    max_resends: u32,
    /// How many evaluations go on at once. Within each, calls are serial
    #[arg(long, value_name = "N", default_value = "4")]
    judge_jobs: NonZeroUsize,
    /// Leave the runs unjudged
    #[arg(long, conflicts_with_all = ["judge", "judge_base_url", "judge_delivery"])]
    no_judge: bool,
}

#[derive(Serialize)]
struct Summary {
    /// Every run is final and, unless that was not asked for, judged.
    complete: bool,
    runs: Vec<Row>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let interrupt = Arc::default();
        let system = |text: &String| Ok(Options { interrupt: Arc::clone(&interrupt), ..self.system(text)? });
        let systems = self.agent.iter().map(system).collect::<Result<Vec<_>>>()?;
        self.shared.refuse_unused(&systems)?;
        if let Some(folder) = &self.job {
            stop_on_signals(&interrupt)?;
            let finished = slurm::work(folder, &systems, &Home::from_environment()?)?;
            finished
                .and_then(|run| run.explanation())
                .inspect(|problem| terminal::note(&format!("problem: {}", terminal::one_line(problem))));
            return Ok(Exit::Done);
        }
        let (slurm, judging) = (self.slurm()?, self.judging);
        let judge = judge::Options {
            judge: judging.judge,
            base_url: judging.judge_base_url,
            delivery: judging.judge_delivery,
            max_resends: judging.max_resends,
            ..judge::Options::default()
        };
        let sweep = Sweep {
            tasks: sweep::load_tasks(&self.task)?,
            systems,
            modes: self.mode.into_iter().collect(),
            stages: self.stage,
            repeats: self.repeat.get(),
            jobs: self.jobs.map(NonZeroUsize::get),
            retries: self.retries,
            slurm,
            judge: (!judging.no_judge).then_some(judge),
            judge_jobs: judging.judge_jobs.get(),
            interrupt,
            observer: Arc::new(show_progress),
        };
        refuse_scripted(&sweep.systems, &sweep.tasks)?;
        for task in &sweep.tasks {
            task.warnings.iter().for_each(|warning| {
                terminal::note(&format!("warning: {}: {warning}", task.package.task.name))
            });
        }
        if self.dry_run {
            let evidence = match Evidence::open(&context.ledger) {
                Err(LedgerError::NoLedger(_)) => None,
                evidence => Some(evidence?),
            };
            return context.report(&sweep.size(evidence.as_ref())?, render_size).map(|()| Exit::Done);
        }
        stop_on_signals(&sweep.interrupt)?;
        let (ledger, pinned) = (context.ledger()?, sweep.judge.as_ref().is_none_or(|it| it.judge.is_none()));
        probe::suggest(&ledger, sweep.tasks.iter().filter(|_| pinned))?;
        let runs = sweep.execute(&ledger)?;
        let blocked =
            runs.iter().find_map(|row| row.obstacle.as_ref().filter(|it| !it.may_pass()).zip(row.run));
        let next = match blocked {
            Some((obstacle, run)) if pinned => {
                advice::of(obstacle, &evaluate::situation(&ledger.evidence()?, run)?)
            }
            Some((obstacle, _)) => advice::of(obstacle, &Situation::Fixed),
            None => "run the same command again to do what is missing".into(),
        };
        let next = terminal::one_line(&next)
            .replace("`--delivery", "`--judge-delivery")
            .replace(" --base-url", " --judge-base-url");
        let is_done = |row: &Row| row.is_final() && (row.evaluation.is_some() || sweep.judge.is_none());
        let summary = Summary { complete: runs.iter().all(is_done), runs };
        context.report(&summary, |summary| render(summary, is_done, &next))?;
        let exits = summary
            .runs
            .iter()
            .map(|row| row.outcome.filter(|_| is_done(row)).map_or(Exit::NotEstablished, start::exit));
        Ok(exits.max_by_key(|exit| *exit as u8).unwrap_or(Exit::Done))
    }

    fn system(&self, text: &str) -> Result<Options> {
        let options = match (text.split_once('='), text.split_once('/')) {
            (Some((name, command)), _) => {
                let agent = Agent::Command { command: split_words(command)?, scripted: false };
                Options { system: Some(name.trim().into()), ..self.shared.options(agent)? }
            }
            (None, Some((preset, model))) if !text.to_lowercase().ends_with(".toml") => {
                self.shared.preset(preset, Some(model))?
            }
            (None, _) => self.shared.preset(text, None)?,
        };
        let observer = |progress: run::Progress| {
            if matches!(
                progress,
                run::Progress::Warning(_)
                    | run::Progress::PreparingHome(_)
                    | run::Progress::CheckingData { .. }
            ) {
                start::show_progress(progress);
            }
        };
        Ok(Options { observer: Arc::new(observer), ..options })
    }

    fn slurm(&self) -> Result<Option<slurm::Settings>> {
        if self.executor == Executor::Local {
            let unused = Failure::new("--sbatch is for Slurm").hint("add --executor slurm");
            return if self.sbatch.is_empty() { Ok(None) } else { Err(unused) };
        }
        // A job reads its options from this same command line, so that the two cannot differ.
        let arguments = std::env::args_os().skip(1).map(|argument| argument.display().to_string());
        let job_command = [sandbox::own_binary().display().to_string()]
            .into_iter()
            .chain(arguments)
            .chain(["--job".into()])
            .collect();
        let sbatch =
            self.sbatch.iter().map(|options| split_words(options)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Some(slurm::Settings { job_command, sbatch, queue: self.queue.get() }))
    }
}

fn place(Row { system, task, stage, repeat, .. }: &Row) -> String {
    let stage = stage.as_ref().map(|stage| format!(" {stage}")).unwrap_or_default();
    format!("{system} on {task}{stage}, repeat {repeat}")
}

fn standing(row: &Row) -> String {
    let state = match (row.run, row.outcome) {
        (None, _) => "not started".into(),
        (Some(run), None) => format!("run {} queued or running", run.short()),
        (Some(run), Some(outcome)) => format!("run {} {outcome}", run.short()),
    };
    let problem = row.problem.as_ref().map(|problem| format!(" ({problem:.400})")).unwrap_or_default();
    terminal::one_line(&format!("{}: {state}{problem}", place(row)))
}

fn show_progress(progress: Progress) {
    let count = |verb: &str, Pace { done, total, estimate }: Pace| {
        // Minutes are precise enough for anything that takes hours.
        let rounded = |seconds: u64| if seconds > 600 { seconds.next_multiple_of(60) } else { seconds };
        let estimate = estimate.map(|left| format!(", about {} left", spell(rounded(left.as_secs() + 1))));
        format!("[{verb} {done}/{total}{}]", estimate.unwrap_or_default())
    };
    terminal::note(&match progress {
        Progress::Planned { runs, left } => format!("{runs} run(s) planned, {left} to do"),
        Progress::Submitted { job, runs } => format!("submitted {runs} run(s) as job array {job}"),
        Progress::Ran { row, pace } => format!("{} {}", count("ran", pace), standing(row)),
        Progress::Judged { row, pace } if row.evaluation.is_none() => {
            format!("{} failed for {}", count("judged", pace), standing(row))
        }
        Progress::Judged { row, pace } => {
            format!("{} {}", count("judged", pace), terminal::one_line(&place(row)))
        }
        Progress::Warning(warning) => format!("warning: {warning}"),
    });
}

fn render_size(size: &Size) -> String {
    let Size { systems, tasks, runs, left, budget_seconds, gpu_seconds, judge_calls } = size;
    let hours = |seconds: &u64| *seconds as f64 / 3600.0;
    format!(
        "{systems} system(s), {tasks} task(s), {runs} run(s), {left} to do\n\
         at most {:.1} hours of runs and {:.1} GPU hours, then {judge_calls} judge call(s). Nothing was started.",
        hours(budget_seconds),
        hours(gpu_seconds)
    )
}

fn render(Summary { complete, runs }: &Summary, is_done: impl Fn(&Row) -> bool, next: &str) -> String {
    const HEADER: [&str; 8] =
        ["system", "runs", "accepted", "rejected", "timed out", "interrupted", "pending", "judged"];
    let mut counts = BTreeMap::<&str, [usize; 7]>::new();
    for row in runs {
        let counts = counts.entry(&row.system).or_default();
        let column = match row.outcome {
            Some(Outcome::Accepted) => 1,
            Some(Outcome::Rejected) => 2,
            Some(Outcome::TimedOut) => 3,
            Some(Outcome::Interrupted) => 4,
            None => 5,
        };
        [0, column].into_iter().chain(row.evaluation.map(|_| 6)).for_each(|column| counts[column] += 1);
    }
    let rows = counts.into_iter().map(|(system, counts)| {
        [system.into()].into_iter().chain(counts.map(|count| count.to_string())).collect()
    });
    let mut text = terminal::table(&HEADER, rows, &[1, 2, 3, 4, 5, 6, 7]);
    let unfinished: Vec<_> = runs.iter().filter(|row| !is_done(row)).collect();
    for row in unfinished.iter().take(MAX_LISTED) {
        text += &format!("{}{}\n", standing(row), if row.is_final() { ", not judged" } else { "" });
    }
    if unfinished.len() > MAX_LISTED {
        text += &format!("and {} more, which --json lists\n", unfinished.len() - MAX_LISTED);
    }
    text + "next: " + if *complete { "scoreproof leaderboard" } else { next }
}
