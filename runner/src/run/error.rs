//! Why a run could not be done. A run that the terminal check rejects is no error.

use std::path::PathBuf;

use scoreproof_ledger::StreamId;
use scoreproof_ledger::task::Mode;
use scoreproof_tasks::TaskError;
use scoreproof_tasks::data::Mismatch;

use crate::{gpu, presets, sandbox};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error(transparent)]
    Gpu(#[from] gpu::Error),
    #[error(transparent)]
    Preset(#[from] presets::Error),
    #[error(transparent)]
    Network(#[from] super::NetworkError),
    #[error("this task cannot be run in {0} mode")]
    NoSuchMode(Mode),
    #[error("this task has no stage `{stage}` that can be run alone; it has {}", known.join(", "))]
    NoSuchStage { stage: String, known: Vec<String> },
    #[error("an end-to-end run has no stage or stage budget of its own")]
    StageEndToEnd,
    #[error("a system's name is one line of 1 to 200 bytes")]
    BadSystemName,
    #[error("there is no program `{0}` that can be started")]
    NoProgram(String),
    #[error("there is no script `{0}`")]
    NoScript(String),
    #[error("the variable {0} is not set, or is not text")]
    UnsetVariable(String),
    #[error("the runner sets {0} itself")]
    ReservedVariable(String),
    #[error("the preset `{preset}` needs one of {}", names.join(", "))]
    NoCredential { preset: String, names: Vec<String> },
    #[error("{} lies in {}, which an agent must not reach", path.display(), hidden.display())]
    Hidden { path: PathBuf, hidden: PathBuf },
    #[error("CUDA needs /proc to be writable, through which root could change the kernel's settings")]
    RootWithGpu,
    #[error("`--isolation wrapper` needs a wrapper command")]
    NoWrapper,
    #[error("the wrapper does not isolate the agent: {0}")]
    WrapperFails(String),
    #[error("this task needs data, and its data folder is not known")]
    NoDataFolder,
    #[error("the agent would see the path {}, which names the anchor paper (`{name}`)", path.display())]
    TellingPath { path: PathBuf, name: String },
    #[error("the task's data cannot be read: {0}")]
    DataUnreadable(TaskError),
    #[error("the data in {} is not what the task froze: {}{}", folder.display(), mismatches[0], more(mismatches.len() - 1))]
    DataChanged { folder: PathBuf, mismatches: Vec<Mismatch> },
    #[error("{} has changed since it was checked", .0.display())]
    Touched(PathBuf),
    #[error("run {} cannot be retried: {reason}", run.short())]
    NotRetryable { run: StreamId, reason: &'static str },
    #[error("run {} was cut off, and its files in {} are not there to be frozen", run.short(), folder.display())]
    OutOfReach { run: StreamId, folder: PathBuf },
    #[error("interrupted before the run began")]
    InterruptedEarly,
    #[error("{cause}; the run's files are kept in {}", workspace.display())]
    Unfinished { cause: Box<Error>, workspace: PathBuf },
}

fn more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(", and {count} more") }
}
