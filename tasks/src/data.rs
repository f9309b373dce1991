//! Data assets: files too large for a ledger, frozen by size and SHA-256.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scoreproof_ledger::Sha256;
use scoreproof_ledger::task::Asset;
use serde::Serialize;
use sha2::Digest as _;

use super::format::TaskFile;
use super::problem::{Place, Problems};
use super::source::{Source, clean_path, is_litter};
use super::{TaskError, package};

/// Lists a package's assets, one a line: SHA-256, size and path.
pub const LOCK_FILE: &str = "data.lock";
const MAX_ASSETS: usize = 200_000;

/// Hears how many bytes there are to hash, and then of each piece that is done.
pub trait Progress: Sync {
    fn start(&self, _total_bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}

impl Progress for () {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "fault", rename_all = "kebab-case")]
pub enum Mismatch {
    #[error("{path} is missing")]
    Missing { path: String },
    #[error("{path} has {found} bytes, but {frozen} were frozen")]
    Size { path: String, frozen: u64, found: u64 },
    #[error("{path} has changed: its SHA-256 is not the frozen one")]
    Content { path: String },
    #[error("{path} is not among the frozen assets")]
    Extra { path: String },
}

/// A package's data, which can be frozen before the rest of the package is valid.
#[derive(Clone, Debug)]
pub struct TaskData {
    package: PathBuf,
    /// Where `task.toml` says that the assets are.
    pub folder: PathBuf,
    pub frozen: Vec<Asset>,
}

impl TaskData {
    /// `None` for a built-in task, which has no folder to record assets in.
    pub fn of(task: &Path) -> Result<Option<Self>, TaskError> {
        let source = super::find(task)?;
        let Some(package) = source.folder() else { return Ok(None) };
        let mut problems = Problems::default();
        let (file, frozen) = (package::task_file(&source, &mut problems), frozen(&source, &mut problems));
        let file =
            file.filter(|_| problems.is_empty()).ok_or_else(|| TaskError::Invalid(problems.sorted()))?;
        Ok(Some(Self { package: package.into(), folder: folder(package, &file), frozen }))
    }

    /// Hashes the files in [`Self::folder`], and writes the lock file.
    pub fn freeze(&mut self, progress: &impl Progress) -> Result<(), TaskError> {
        let files = list(&self.folder)?;
        if files.is_empty() {
            return Err(TaskError::at(&self.folder)(io::Error::other("the folder holds no files")));
        }
        progress.start(files.iter().map(|(_, size)| size).sum());
        let asset = |(path, _): &(String, u64)| hash(&self.folder, path, progress);
        self.frozen = files.par_iter().with_max_len(1).map(asset).collect::<Result<_, _>>()?;
        let row = |asset: &Asset| format!("{} {} {}\n", asset.sha256, asset.size, asset.path);
        let rows: String = self.frozen.iter().map(row).collect();
        let text = format!("# Written by `scoreproof task data`: SHA-256, bytes, path.\n{rows}");
        let lock = self.package.join(LOCK_FILE);
        scoreproof_ledger::disk::save(&lock, text)
            .map_err(std::io::Error::other)
            .map_err(TaskError::at(&lock))
    }
}

/// Every way in which `folder` differs from the frozen assets.
pub fn check(folder: &Path, assets: &[Asset], progress: &impl Progress) -> Result<Vec<Mismatch>, TaskError> {
    let mut found: std::collections::BTreeMap<_, _> = list(folder)?.into_iter().collect();
    let (mut mismatches, mut same_size) = (Vec::new(), Vec::new());
    for asset in assets {
        let (path, frozen) = (asset.path.clone(), asset.size);
        match found.remove(&path) {
            None => mismatches.push(Mismatch::Missing { path }),
            Some(found) if found != frozen => mismatches.push(Mismatch::Size { path, frozen, found }),
            Some(_) => same_size.push(asset),
        }
    }
    progress.start(same_size.iter().map(|asset| asset.size).sum());
    let hashed = same_size.par_iter().with_max_len(1).map(|asset| hash(folder, &asset.path, progress));
    let hashed: Vec<Asset> = hashed.collect::<Result<_, _>>()?;
    let changed = hashed.into_iter().zip(same_size).filter(|(now, frozen)| now != *frozen);
    mismatches.extend(changed.map(|(now, _)| Mismatch::Content { path: now.path }));
    mismatches.extend(found.into_keys().map(|path| Mismatch::Extra { path }));
    Ok(mismatches)
}

pub(super) fn folder(package: &Path, file: &TaskFile) -> PathBuf {
    package.join(file.data.as_ref().and_then(|data| data.folder.as_deref()).unwrap_or("data"))
}

pub(super) fn frozen(source: &Source, problems: &mut Problems) -> Vec<Asset> {
    let text = source.has(LOCK_FILE).then(|| problems.ok(&Place::new(LOCK_FILE, 1), source.text(LOCK_FILE)));
    let text = text.flatten().unwrap_or_default();
    let mut paths = BTreeSet::new();
    let mut parse = |line: &str| {
        let (sha256, rest) = line.split_once(' ')?;
        let (size, path) = rest.split_once(' ')?;
        let path = clean_path(path).ok().filter(|path| paths.insert(path.clone()))?;
        Some(Asset { path, size: size.parse().ok()?, sha256: sha256.parse().ok()? })
    };
    let rows = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    let damaged = "not a SHA-256, a size and a new path: restore this file, or delete it and run `task data`";
    rows.filter_map(|(line, number)| problems.ok(&Place::new(LOCK_FILE, number), parse(line).ok_or(damaged)))
        .collect()
}

/// The paths and sizes of the files under `folder`, in order. Links are followed.
fn list(folder: &Path) -> Result<Vec<(String, u64)>, TaskError> {
    folder.read_dir().map_err(TaskError::at(folder))?;
    let walk = walkdir::WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !is_litter(entry.file_name())) {
        let entry = entry.map_err(|error| TaskError::at(folder)(error.into()))?;
        let refuse = |reason: &str| TaskError::at(entry.path())(io::Error::other(reason));
        let metadata = entry.metadata().map_err(|error| TaskError::at(entry.path())(error.into()))?;
        if metadata.is_dir() {
            continue;
        } else if !metadata.is_file() {
            return Err(refuse("an asset must be a regular file"));
        } else if files.len() == MAX_ASSETS {
            return Err(refuse(&format!(
                "a task has at most {MAX_ASSETS} assets: pack small files together"
            )));
        }
        let path = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
        let path = path.filter(|path| clean_path(path).is_ok_and(|clean| clean == *path));
        files.push((
            path.ok_or_else(|| refuse("rename it: an asset's name must be plain UTF-8"))?.into(),
            metadata.len(),
        ));
    }
    files.sort();
    Ok(files)
}

fn hash(folder: &Path, path: &str, progress: &impl Progress) -> Result<Asset, TaskError> {
    let location = folder.join(path);
    let read = || {
        let mut file = File::open(&location)?;
        let mut buffer = vec![0; file.metadata()?.len().clamp(1, 256 << 10) as usize];
        let (mut hasher, mut size) = (sha2::Sha256::new(), 0);
        loop {
            let length = file.read(&mut buffer)?;
            if length == 0 {
                return Ok(Asset { path: path.into(), size, sha256: Sha256(hasher.finalize().into()) });
            }
            hasher.update(&buffer[..length]);
            size += length as u64;
            progress.advance(length as u64);
        }
    };
    read().map_err(TaskError::at(&location))
}
