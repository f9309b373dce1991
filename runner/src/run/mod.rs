//! Runs an agent on a task: builds its workspace, watches it, checks and freezes what it leaves.
//!
//! [`execute`] does all of it. A caller that opens streams itself, such as a cluster job with a
//! delegated key, uses [`Prepared`], which never touches the catalog.

mod beneath;
mod claim_log;
mod environment;
mod error;
mod folder;
mod freeze;
mod installed;
mod journal;
mod launch;
mod listing;
mod network;
mod options;
mod paths;
mod pending;
mod perform;
mod prepare;
mod prepared_home;
mod recording;
mod recovery;
pub(crate) mod slots;
mod terminal;
mod transcript;
mod watch;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(crate) use environment::{is_credential, is_ordinary, looks_secret};
pub use error::Error;
pub(crate) use journal::Journal;
pub use launch::Launch;
pub use network::{Network, NetworkError};
pub use options::{Agent, Isolation, Joining, Limits, Options, parse_budget};
pub(crate) use paths::impersonal;
pub(crate) use prepare::check_data;
pub use prepare::{DataFile, Prepared};
pub use recovery::{Recovered, recover};
use scoreproof_ledger::event::{Outcome, Report, TokensCounted};
use scoreproof_ledger::{Ledger, StreamId};
use scoreproof_rules::gateway::Traffic;
use scoreproof_tasks::LoadedTask;
use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A sealed run, or one that is ready to be.
#[derive(Clone, Debug, Serialize)]
pub struct Finished {
    pub run: StreamId,
    pub system: String,
    pub stage: Option<String>,
    pub retry_of: Option<StreamId>,
    pub outcome: Outcome,
    /// Why it was not accepted.
    pub problems: Vec<String>,
    pub isolation: Isolation,
    pub wall_milliseconds: u64,
    pub claim_events: u64,
    pub tokens: TokensCounted,
    pub gateway: Traffic,
    pub frozen_files: usize,
    /// Files and folders whose content is not in the ledger.
    pub left_out: usize,
    /// Where the workspace still is, if it was kept.
    pub workspace: Option<PathBuf>,
    /// The run's folder, if it was kept, with whichever of the workspace, home and temp folder hold more than the ledger.
    pub kept: Option<PathBuf>,
    /// The end of the agent's standard error, scrubbed.
    pub stderr_tail: String,
}

impl Finished {
    fn keeping(self, kept: Option<PathBuf>) -> Self {
        Self {
            workspace: kept.as_ref().map(|root| root.join("workspace")).filter(|path| path.exists()),
            kept,
            ..self
        }
    }

    /// Why it was not accepted, in one line.
    pub fn explanation(&self) -> Option<String> {
        let last_words =
            self.stderr_tail.trim_end().lines().last().map(|line| format!("; stderr: {line:.200}"));
        Some(format!("{}{}", self.problems.first()?, last_words.unwrap_or_default()))
    }
}

pub enum Progress<'a> {
    CheckingData {
        files: usize,
        bytes: u64,
    },
    /// A preset's home is being made in this folder, where later runs will find it.
    PreparingHome(&'a Path),
    Started {
        run: StreamId,
        stage: Option<&'a str>,
        workspace: &'a Path,
        limit_seconds: u64,
    },
    Reported(&'a Report),
    /// Something that the operator should know, which does not stop the run.
    Warning(String),
    /// An earlier run had been left unsealed.
    Recovered(StreamId, &'a Recovered),
    Sealed(&'a Finished),
}

pub type Observer = Arc<dyn Fn(Progress) + Send + Sync>;

/// Plans a workflow or joins an unfinished one, and does its runs in order: one end to end, or one
/// for each stage. It stops early only when a run is interrupted. Every run is sealed.
pub fn execute(ledger: &Ledger, task: &LoadedTask, options: &Options) -> Result<Vec<Finished>> {
    let scope = slots::Scope::of(ledger, &task.package.task, options)?;
    let launch = Launch::new(ledger.root(), ledger.home(), task.folder.as_slice(), options)?;
    let lease = options.lease(&task.package.task)?;
    let data = check_data(task, scope.stages.iter().map(|stage| (scope.mode, stage.as_deref())), options)?;
    Prepared::new(task, &launch, &lease, &data)?;
    ledger.freeze_task(&task.package)?;
    let (mut finished, mut slot) = (Vec::new(), None);
    for (run, purpose) in scope.unsealed(ledger)? {
        let Some(recovered) = slots::recover_if_abandoned(ledger, run)? else { continue };
        (options.observer)(Progress::Recovered(run, &recovered));
        let run = recovery::summary(ledger, run, recovered)?;
        // Only its freeze was left to do, so this call goes on with its workflow and starts no other.
        if run.outcome != Outcome::Interrupted && matches!(options.joining, Joining::Unfinished) {
            slot = Some((purpose.slot, 0));
            finished.push(run);
        }
    }
    while !options.interrupt.load(Ordering::Relaxed)
        && scope.has_more(slot)
        && let prepared = Prepared::new(task, &launch, &lease, &data)?
        && let Some((writer, purpose)) = scope.open_next(ledger, &mut slot)?
    {
        let run = prepared.perform_and_seal(ledger, writer, &purpose)?;
        (options.observer)(Progress::Sealed(&run));
        if finished.push_mut(run).outcome == Outcome::Interrupted {
            break;
        }
    }
    if finished.is_empty() { Err(Error::InterruptedEarly) } else { Ok(finished) }
}
