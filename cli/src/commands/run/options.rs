//! The options that `run` and `sweep` share.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use scoreproof_fixtures::demo::ScriptedAgent;
use scoreproof_ledger::task::Mode;
use scoreproof_runner::presets::Preset;
use scoreproof_runner::run::{self, Agent, Isolation, Options};
use scoreproof_runner::sandbox;
use scoreproof_tasks::LoadedTask;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::commands::remote::network::NetworkArguments;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "What a run is given")]
pub struct Shared {
    /// The time for each run, such as 90m, or for one stage's run, such as S5=12h [default: the task's]
    #[arg(long, value_name = "[STAGE=]TIME", value_parser = budget)]
    budget: Vec<(Option<String>, Duration)>,
    /// How many GPUs to lease [default: the task's]
    #[arg(long, value_name = "N")]
    gpus: Option<u32>,
    /// Where the task's data assets are [default: the task's data folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    preset: PresetArguments,
    #[command(flatten)]
    access: AccessArguments,
    #[command(flatten)]
    network: NetworkArguments,
    #[command(flatten)]
    keeping: KeepingArguments,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Presets")]
struct PresetArguments {
    /// The model, in place of the preset's
    #[arg(long)]
    model: Option<String>,
    /// The reasoning effort, in place of the preset's
    #[arg(long)]
    effort: Option<String>,
    /// The context window [default: the program's own]
    #[arg(long, value_name = "TOKENS")]
    context: Option<u64>,
    /// The model API's address, in place of its maker's
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// A folder of skills to install for the agent
    #[arg(long, value_name = "DIR")]
    skills: Option<PathBuf>,
    /// A Git checkout of a system that runs from its source. A sweep takes one for each such system
    #[arg(long, value_name = "DIR")]
    checkout: Vec<PathBuf>,
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "What the agent may reach")]
struct AccessArguments {
    /// Hand on this variable. If it is a credential, its value is kept out of the ledger
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = variable_name)]
    pass_env: Vec<String>,
    /// Set a plain variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,
    /// Let it read this too
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Let it write here too
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// It is recorded, and shown beside the score [default: landlock, or wrapper if there is one]
    #[arg(long, value_enum, ignore_case = true)]
    isolation: Option<IsolationName>,
    /// Start the agent through this command, with {run}, {workspace} and {binary} filled in
    #[arg(long, value_name = "COMMAND", env = "SCOREPROOF_WRAPPER")]
    wrapper: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What is kept")]
struct KeepingArguments {
    /// Where workspaces are made [default: runs in the user's data folder]
    #[arg(long, value_name = "DIR", env = "SCOREPROOF_RUNS")]
    runs_folder: Option<PathBuf>,
    /// Keep the workspace, even if all of it was frozen
    #[arg(long)]
    keep_workspace: bool,
    /// Freeze a larger file by hash and size only
    #[arg(long, value_name = "MIB", default_value_t = (run::Limits::default().file_bytes >> 20) as u32)]
    max_file_mib: u32,
    /// Keep this much of each of stdout and stderr, and then only its end
    #[arg(long, value_name = "MIB", default_value_t = (run::Limits::default().output_bytes >> 20) as u32)]
    max_output_mib: u32,
}

pub fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    let names =
        PossibleValuesParser::new([PossibleValue::new("end-to-end").alias("e2e"), "stagewise".into()]);
    names.map(|name| if name.eq_ignore_ascii_case("stagewise") { Mode::Stagewise } else { Mode::EndToEnd })
}

#[derive(Clone, Copy, ValueEnum)]
enum IsolationName {
    Landlock,
    Wrapper,
    None,
}

fn budget(text: &str) -> std::result::Result<(Option<String>, Duration), String> {
    let (stage, time) =
        text.split_once('=').map_or((None, text), |(stage, time)| (Some(stage.trim().into()), time));
    Ok((stage, run::parse_budget(time)?))
}

fn variable_name(text: &str) -> std::result::Result<String, &'static str> {
    let valid = !text.is_empty() && !text.contains('=');
    valid.then(|| text.into()).ok_or("give only the variable's name, and export its value")
}

fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

pub fn split_words(text: &str) -> Result<Vec<String>> {
    let unbalanced =
        || Failure::new(format!("`{text}` has an unclosed quote")).hint("write it as you would in a shell");
    shlex::split(text).ok_or_else(unbalanced)
}

/// A run stays on record for good, so one that can only fail is not started.
pub fn refuse_scripted(systems: &[Options], tasks: &[LoadedTask]) -> Result<()> {
    let is_scripted =
        systems.iter().any(|system| matches!(system.agent, Agent::Command { scripted: true, .. }));
    match tasks.iter().find(|task| is_scripted && !ScriptedAgent::can_work_on(&task.package)) {
        Some(task) => Err(Failure::new(format!(
            "the scripted agents work only on `demo`, not on `{}`",
            task.package.task.name
        ))
        .hint("give `demo` as the task, or name another agent")),
        None => Ok(()),
    }
}

impl Shared {
    /// `model` is this system's own, in place of `--model`.
    pub fn preset(&self, name: &str, model: Option<&str>) -> Result<Options> {
        if let Some(agent) = ScriptedAgent::named(name).filter(|_| model.is_none()) {
            let command = Agent::Command { command: agent.command(&sandbox::own_binary()), scripted: true };
            return Ok(Options { system: Some(agent.name().into()), ..self.options(command)? });
        }
        let (preset, chosen) = (Preset::load(name)?, &self.preset);
        self.options(Agent::Preset(Box::new(Preset {
            model: model.map(Into::into).or(chosen.model.clone()).or(preset.model),
            effort: chosen.effort.clone().or(preset.effort),
            context_tokens: chosen.context.or(preset.context_tokens),
            base_url: chosen.base_url.clone().or(preset.base_url),
            skills: chosen.skills.clone(),
            checkouts: chosen.checkout.clone(),
            ..preset
        })))
    }

    /// A preset's options would be dropped in silence where every agent is a command.
    pub fn refuse_unused<'a>(&self, systems: impl IntoIterator<Item = &'a Options>) -> Result<()> {
        let presets = Vec::from_iter(systems.into_iter().filter_map(|options| match &options.agent {
            Agent::Preset(preset) => Some(preset),
            Agent::Command { .. } => None,
        }));
        if !self.preset.checkout.is_empty() && presets.iter().all(|preset| preset.checkout_holds.is_none()) {
            return Err(Failure::new("--checkout is for a preset that runs from its source")
                .hint("leave it out; docs/agents.md says what each preset needs"));
        } else if !presets.is_empty() || self.preset == PresetArguments::default() {
            return Ok(());
        }
        Err(Failure::new("--model, --effort, --context, --base-url and --skills are for a preset")
            .hint("name one with --agent, or give your command its own options"))
    }

    pub fn options(&self, agent: Agent) -> Result<Options> {
        let (mut options, keeping) = (Options::new(agent), &self.keeping);
        self.access.clone().apply(&mut options)?;
        options.network = self.network.clone().into();
        for (stage, time) in self.budget.iter().cloned() {
            match stage {
                Some(stage) => drop(options.stage_budgets.insert(stage, time)),
                None => options.budget = Some(time),
            }
        }
        (options.gpus, options.data_folder) = (self.gpus, self.data.clone());
        (options.runs_folder, options.keep_workspace) = (keeping.runs_folder.clone(), keeping.keep_workspace);
        options.limits.file_bytes = u64::from(keeping.max_file_mib) << 20;
        options.limits.output_bytes = u64::from(keeping.max_output_mib) << 20;
        Ok(options)
    }
}

impl AccessArguments {
    fn apply(self, options: &mut Options) -> Result<()> {
        options.wrapper = split_words(&self.wrapper.unwrap_or_default())?;
        options.isolation = match self.isolation {
            Some(IsolationName::Landlock) => Isolation::Landlock,
            None if options.wrapper.is_empty() => Isolation::Landlock,
            Some(IsolationName::Wrapper) | None => Isolation::Wrapper,
            Some(IsolationName::None) => Isolation::None,
        };
        (options.pass_env, options.environment) = (self.pass_env, self.env.into_iter().collect());
        (options.readable, options.writable) = (self.read, self.write);
        Ok(())
    }
}

/// The first signal ends the work in good order, and a second Ctrl-C ends this process at once.
pub fn stop_on_signals(interrupt: &Arc<AtomicBool>) -> Result<()> {
    signal_hook::flag::register_conditional_default(SIGINT, interrupt.clone()).map_err(Failure::new)?;
    // Under `nohup`, a hang-up is meant to go unheard.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let hang_up = (ignored.unwrap_or(0) & (1 << (SIGHUP - 1)) == 0).then_some(SIGHUP);
    let mut signals = [SIGINT, SIGTERM].into_iter().chain(hang_up);
    signals
        .try_for_each(|signal| signal_hook::flag::register(signal, interrupt.clone()).map(drop))
        .map_err(Failure::new)
}
