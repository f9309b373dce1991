//! Freezes and seals a run whose runner died, or could not write.

use std::path::PathBuf;

use scoreproof_ledger::event::{AgentExited, FrozenLate, Outcome};
use scoreproof_ledger::{At as _, Entry, Evidence, Ledger, SecretKey, StreamId, StreamWriter};
use scoreproof_rules::{Run, first_event};

use super::beneath::Beneath;
use super::journal::Journal;
use super::pending::Pending;
use super::workspace::{Workspace, unsalted};
use super::{Error, Finished, Isolation, Result, freeze};
use crate::presets::tokens::Counter;
use crate::secrets::Secrets;

pub struct Recovered {
    /// The catalog's entry.
    pub seal: Entry,
    /// How many files were frozen now, if it got that far.
    pub frozen_files: Option<usize>,
    /// The run's folder, if it holds anything that the ledger may not.
    pub kept: Option<PathBuf>,
}

/// Seals a stream that has no live writer. A run's files are frozen first, and it fails if they are out of reach,
/// unless `even_without_files`. `key` is that of a cluster job.
pub fn recover(
    ledger: &Ledger,
    id: StreamId,
    key: Option<SecretKey>,
    even_without_files: bool,
) -> Result<Recovered> {
    let (home, evidence) = (ledger.home(), ledger.evidence()?);
    let info = evidence.stream(id)?.1;
    let key = key
        .or_else(|| home.find_key(info.key).ok())
        .filter(|_| info.purpose.run().is_some() && info.seal.is_none());
    let writer = key.map(|key| ledger.resume_stream_as(id, Some(key))).transpose()?;
    let (mut frozen_files, mut kept) = (None, None);
    if let Some(mut writer) = writer
        && let Some(pending) = Pending::find(home, id)
    {
        let run = Run::load(&evidence, id)?;
        let is_unfrozen =
            first_event!(run, AgentStarted).is_some() && run.frozen().is_none() && !writer.head().sealed;
        let frozen = if is_unfrozen { freeze_late(&evidence, &run, &mut writer, &pending) } else { Ok(None) };
        let frozen = frozen.map_err(|cause| Error::Unfinished {
            cause: cause.into(),
            workspace: pending.folder.root.clone(),
        })?;
        frozen_files = frozen.as_ref().map(|frozen| frozen.files);
        // It may be on another machine's own disk, or on one that is not mounted yet.
        let elsewhere = Some(pending.folder.root.clone()).filter(|root| is_unfrozen && !root.exists());
        if let Some(folder) = elsewhere.clone().filter(|_| !even_without_files) {
            return Err(Error::OutOfReach { run: id, folder });
        }
        let unsaved = frozen.map_or_else(|| pending.folder.areas().into(), |frozen| frozen.unsaved);
        kept = pending.finish(home, id, unsaved).or(elsewhere);
    }
    let seal = ledger.seal_abandoned(id)?;
    Ok(Recovered { seal, frozen_files, kept: kept.or_else(|| home.run_folder(id).canonicalize().ok()) })
}

/// What `run` would have said of it.
pub(super) fn summary(ledger: &Ledger, id: StreamId, recovered: Recovered) -> Result<Finished> {
    let run = Run::load(&ledger.evidence()?, id)?;
    let method =
        first_event!(run, IsolationApplied).and_then(|applied| serde_plain::from_str(&applied.method).ok());
    let finished = Finished {
        run: id,
        system: run.purpose.system.clone(),
        stage: run.purpose.stage.clone(),
        retry_of: run.purpose.retry_of,
        outcome: run.outcome().unwrap_or(Outcome::Interrupted),
        problems: first_event!(run, TerminalChecked)
            .map(|checked| checked.problems.clone())
            .unwrap_or_default(),
        isolation: method.unwrap_or(Isolation::None),
        wall_milliseconds: first_event!(run, AgentExited).map_or(0, |exited| exited.wall_milliseconds),
        claim_events: run.reports().count() as u64,
        tokens: first_event!(run, TokensCounted).cloned().unwrap_or(Counter::new(None).total(false)),
        gateway: Default::default(),
        frozen_files: recovered.frozen_files.unwrap_or(0),
        left_out: first_event!(run, FilesLeftOut).map_or(0, |left_out| left_out.count as usize),
        workspace: None,
        kept: None,
        stderr_tail: String::new(),
    };
    Ok(finished.keeping(recovered.kept))
}

/// `None` if its workspace is not here.
fn freeze_late(
    evidence: &Evidence,
    run: &Run,
    writer: &mut StreamWriter,
    pending: &Pending,
) -> Result<Option<freeze::Frozen>> {
    let root = pending.folder.workspace();
    let Some(built) = first_event!(run, WorkspaceBuilt).filter(|_| root.is_dir()) else { return Ok(None) };
    let (stages, tree) = (run.task.stages_of(run.stage()).collect(), evidence.tree(built.tree)?);
    let unsalted = unsalted(&run.task, &tree, |blob| evidence.blob(blob))?;
    let workspace = Workspace {
        files: Beneath::new(&root).at(&root)?,
        root,
        stages,
        tree,
        unsalted,
        data: &pending.data,
    };
    let secrets = Secrets::of_spellings(pending.secrets.clone());
    let mut journal = Journal::new(writer, &secrets);
    journal.folder = Some(&pending.folder.root);
    journal.stage(FrozenLate {})?;
    if let Some(exit) = pending.exit.as_ref().filter(|_| first_event!(run, AgentExited).is_none()) {
        journal.stage(AgentExited::from(exit))?;
    }
    let logs = first_event!(run, AgentLogged)
        .is_none()
        .then(|| freeze::logs(&mut journal, pending, &mut Counter::new(None)));
    let logs = logs.transpose()?.unwrap_or_default();
    let mut frozen =
        freeze::submission(&mut journal, pending, &workspace, first_event!(run, TerminalChecked).cloned())?;
    frozen.unsaved.extend(logs);
    Ok(Some(frozen))
}
