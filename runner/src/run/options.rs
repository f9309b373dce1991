//! What the operator chooses about a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use scoreproof_ledger::StreamId;
use scoreproof_ledger::task::{Mode, Task};
use serde::{Deserialize, Serialize};

use super::{Error, Network, Observer};
use crate::presets::Preset;
use crate::{gpu, sandbox};

const INTERPRETERS: &[&str] =
    &["bash", "dash", "julia", "node", "perl", "python", "Rscript", "ruby", "sh", "zsh"];
const SCRIPT_EXTENSIONS: &[&str] = &["jl", "js", "mjs", "pl", "py", "R", "rb", "sh"];

#[derive(Clone, Debug)]
pub enum Agent {
    Command {
        command: Vec<String>,
        /// One of our own fixed programs. It is labelled so, and runs even where isolation is unavailable.
        scripted: bool,
    },
    Preset(Box<Preset>),
}

impl Agent {
    /// How tables name it, unless the operator says otherwise.
    pub fn system(&self) -> String {
        match self {
            Self::Command { command, .. } => {
                let named = script_index(command).and_then(|index| command.get(index)).or(command.first());
                named.and_then(|path| Path::new(path).file_stem()).unwrap_or_default().display().to_string()
            }
            Self::Preset(preset) => preset.system(),
        }
    }
}

/// Where the script is in a command such as `python3 -u agent.py`, if it names a file from here.
pub(super) fn script_index(command: &[String]) -> Option<usize> {
    first_operand(command).filter(|&index| Path::new(&command[index]).is_file())
}

/// What is plainly an interpreter's script, and neither a file from here nor one of a workspace's inputs.
pub(super) fn missing_script(command: &[String]) -> Option<&String> {
    let script = &command[first_operand(command)?];
    let path = Path::new(script.trim_start_matches("./"));
    let plainly = SCRIPT_EXTENSIONS.contains(&path.extension()?.to_str()?) && !script.contains([' ', '(']);
    (plainly && !path.is_file() && !path.starts_with("inputs")).then_some(script)
}

fn first_operand(command: &[String]) -> Option<usize> {
    let name = Path::new(command.first()?).file_name()?.to_str()?;
    INTERPRETERS
        .contains(&name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
        .then_some(())?;
    let index = command.iter().skip(1).position(|argument| !argument.starts_with('-'))? + 1;
    let inline = command[1..index].iter().any(|flag| !flag.starts_with("--") && flag.ends_with(['c', 'm']));
    (!inline).then_some(index)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    Landlock,
    /// The wrapper command isolates the agent, and the runner checks that it hides what it must.
    Wrapper,
    None,
}

serde_plain::derive_display_from_serialize!(Isolation);

/// Which workflow a run belongs to.
#[derive(Clone, Copy, Debug)]
pub enum Joining {
    /// An unfinished one of the same system, task and mode, or else a new one.
    Unfinished,
    New,
    /// That of this interrupted run, which gives the system, the mode and the stage.
    Retry(StreamId),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// A larger file is frozen by hash and size.
    pub file_bytes: u64,
    /// For all the stored files of a run. Past it, the largest are frozen by hash and size.
    pub total_bytes: u64,
    /// For each of standard output and standard error.
    pub output_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 100 << 20, total_bytes: 16 << 30, output_bytes: 1 << 30 }
    }
}

#[derive(Clone)]
pub struct Options {
    pub agent: Agent,
    pub system: Option<String>,
    /// By default end to end, unless a stage is named or the task is only stagewise.
    pub mode: Option<Mode>,
    pub stage: Option<String>,
    pub joining: Joining,
    /// For each run, in place of the task's.
    pub budget: Option<Duration>,
    /// For the stagewise runs of these stages, in place of `budget`.
    pub stage_budgets: BTreeMap<String, Duration>,
    /// In place of the task's count.
    pub gpus: Option<u32>,
    pub gpu_settings: gpu::Settings,
    /// In place of the task's data folder.
    pub data_folder: Option<PathBuf>,
    /// Variables of this process to hand on. Those that are named or look like credentials are scrubbed.
    pub pass_env: Vec<String>,
    /// More credentials, by the name of the variable that gives them to the agent.
    pub credentials: BTreeMap<String, String>,
    /// Plain variables, whose values are not scrubbed.
    pub environment: BTreeMap<String, String>,
    pub isolation: Isolation,
    /// A command that the agent's is appended to. `{run}`, `{workspace}` and `{binary}` are filled in.
    pub wrapper: Vec<String>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub network: Network,
    pub limits: Limits,
    /// Where runs get their folders. By default, `runs` in the user's data folder.
    pub runs_folder: Option<PathBuf>,
    /// Keep the workspace even if all of it was frozen.
    pub keep_workspace: bool,
    /// The `scoreproof` binary, which is the supervisor and the agent's recorder.
    pub binary: PathBuf,
    /// Set it to stop the agent. What exists is frozen, and the run is `interrupted`.
    pub interrupt: Arc<AtomicBool>,
    pub observer: Observer,
}

impl Options {
    pub fn new(agent: Agent) -> Self {
        Self {
            agent,
            system: None,
            mode: None,
            stage: None,
            joining: Joining::Unfinished,
            budget: None,
            stage_budgets: BTreeMap::new(),
            gpus: None,
            gpu_settings: gpu::Settings::from_environment(),
            data_folder: None,
            pass_env: Vec::new(),
            credentials: BTreeMap::new(),
            environment: BTreeMap::new(),
            isolation: Isolation::Landlock,
            wrapper: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
            network: Network::default(),
            limits: Limits::default(),
            runs_folder: None,
            keep_workspace: false,
            binary: sandbox::own_binary(),
            interrupt: Arc::default(),
            observer: Arc::new(|_| {}),
        }
    }

    /// How tables name the system.
    pub fn system(&self) -> Result<String, Error> {
        let system = self.system.clone().unwrap_or_else(|| self.agent.system());
        let valid = !system.trim().is_empty() && system.len() <= 200 && !system.contains(char::is_control);
        if valid { Ok(system) } else { Err(Error::BadSystemName) }
    }

    /// The time for the run of `stage`, or for the end-to-end run.
    pub fn limit_seconds(&self, task: &Task, stage: Option<&str>) -> u64 {
        let is_this = |name: &str| stage.is_some_and(|stage| stage.eq_ignore_ascii_case(name));
        let own = self.stage_budgets.iter().find(|(name, _)| is_this(name)).map(|(_, budget)| *budget);
        own.or(self.budget).map_or_else(|| task.budget_seconds(stage), |budget| budget.as_secs())
    }

    pub(crate) fn gpu_count(&self, task: &Task) -> u32 {
        self.gpus.unwrap_or(task.resources.gpus)
    }

    /// Takes the GPUs for a run of `task`.
    pub fn lease(&self, task: &Task) -> Result<gpu::Lease, gpu::Error> {
        gpu::Lease::take(self.gpu_count(task), task.resources.gpu_memory_mib, &self.gpu_settings)
    }
}

/// Reads a budget such as `90m`, `4h` or `1d 12h`.
pub fn parse_budget(text: &str) -> Result<Duration, String> {
    const MAX: Duration = Duration::from_hours(366 * 24);
    let span = text.trim().to_lowercase().parse::<jiff::Span>().ok();
    let signed = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let budget = signed
        .and_then(|signed| Duration::try_from(signed).ok())
        .filter(|budget| budget.as_secs() > 0 && *budget <= MAX);
    budget.ok_or_else(|| format!("`{text}` is not a budget from 1s to 366d: write it like \"90m\" or \"4h\""))
}
