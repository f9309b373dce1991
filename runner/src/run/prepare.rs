//! What a run is given. Everything here can refuse, and does so before the run is in the catalog.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use scoreproof_ledger::task::{Asset, Mode};
use scoreproof_tasks::LoadedTask;
use scoreproof_tasks::data::{self, Mismatch};

use super::{Error, Isolation, Launch, Options, Progress, Result, network};
use crate::gateway;
use crate::gpu::{self, Lease};
use crate::secrets::Secrets;

/// A task, a checked agent, checked data and leased GPUs.
pub struct Prepared<'a> {
    pub(super) task: &'a LoadedTask,
    pub(super) options: &'a Options,
    pub(super) launch: &'a Launch<'a>,
    pub(super) lease: &'a Lease,
    pub(super) data: &'a [DataFile<'a>],
    pub(super) gateway: Option<Arc<gateway::Settings>>,
    pub(super) secrets: Secrets,
}

impl<'a> Prepared<'a> {
    pub fn new(
        task: &'a LoadedTask,
        launch: &'a Launch,
        lease: &'a Lease,
        data: &'a [DataFile<'a>],
    ) -> Result<Self> {
        // A program's hash would be wrong on record, and the terminal check would hold the data against the agent.
        let mut stamps = launch.stamps.iter().chain(data.iter().map(|file| &file.source));
        if let Some(changed) = stamps.find(|stamp| !stamp.holds()) {
            return Err(Error::Touched(changed.path.clone()));
        }
        let opens_proc = |paths: &[PathBuf]| paths.iter().any(|path| path == Path::new(gpu::PROC));
        if launch.isolation == Isolation::Landlock
            && opens_proc(&lease.device_paths())
            && !opens_proc(&launch.options.writable)
            && rustix::fs::access("/proc/sys/kernel/core_pattern", rustix::fs::Access::WRITE_OK).is_ok()
        {
            return Err(Error::RootWithGpu);
        }
        let gateway = network::settings(&task.package, launch)?;
        let secrets =
            launch.secrets.and(Secrets::new(gateway.iter().flat_map(|settings| settings.secrets())));
        Ok(Self { task, options: launch.options, launch, lease, data, gateway, secrets })
    }
}

/// A data asset that matched the task's data card.
pub struct DataFile<'a> {
    pub(super) asset: &'a Asset,
    pub(super) source: Stamp,
}

/// A file's size and time of last change, from just before it was hashed.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Stamp {
    pub path: PathBuf,
    seen: Option<(u64, std::time::SystemTime)>,
}

impl Stamp {
    pub fn take(path: PathBuf) -> Self {
        Self { seen: path.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?))), path }
    }

    pub fn holds(&self) -> bool {
        Self::take(self.path.clone()).seen == self.seen
    }
}

/// Hashes the task's data, if any of `runs` (each a mode and a stage) is given it.
pub(crate) fn check_data<'a, 's>(
    task: &'a LoadedTask,
    runs: impl IntoIterator<Item = (Mode, Option<&'s str>)>,
    options: &Options,
) -> Result<Vec<DataFile<'a>>> {
    let (definition, assets) = (&task.package.task, &task.package.task.data);
    let given_data = |(mode, stage)| definition.workspace(mode, stage).is_some_and(|declared| declared.data);
    if assets.is_empty() || !runs.into_iter().any(given_data) {
        return Ok(Vec::new());
    }
    let folder = options.data_folder.as_ref().or(task.data_folder.as_ref()).ok_or(Error::NoDataFolder)?;
    (options.observer)(Progress::CheckingData {
        files: assets.len(),
        bytes: assets.iter().map(|asset| asset.size).sum(),
    });
    let stamp = |asset: &'a Asset| DataFile {
        asset,
        source: Stamp::take(folder.join(&asset.path).canonicalize().unwrap_or_default()),
    };
    let files: Vec<_> = assets.iter().map(stamp).collect();
    for Stamp { path, .. } in files.iter().map(|file| &file.source) {
        if let Some(name) = task.given_away_by(path) {
            return Err(Error::TellingPath { path: path.clone(), name: name.into() });
        }
    }
    let mut mismatches = data::check(folder, assets, &()).map_err(Error::DataUnreadable)?;
    mismatches.retain(|mismatch| !matches!(mismatch, Mismatch::Extra { .. }));
    if mismatches.is_empty() {
        Ok(files)
    } else {
        Err(Error::DataChanged { folder: folder.clone(), mismatches })
    }
}
