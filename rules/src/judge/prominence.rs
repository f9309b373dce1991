//! Which files a first turn names and quotes when it has no room for all. Only paths and sizes decide.
//!
//! Each folder shares its part of the judge's attention equally among its subfolders and its kinds of
//! file. So a thousand logs weigh as much as the one script beside them, and cannot crowd it out.

use std::collections::{BTreeSet, HashMap, HashSet};

/// Folders that tools fill: history, caches and installed packages.
const LITTER: [&str; 16] = [
    ".DS_Store",
    ".cache",
    ".git",
    ".hg",
    ".idea",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".tox",
    ".venv",
    ".vscode",
    "__pycache__",
    "node_modules",
    "site-packages",
];
/// They are named, but would use up room and show nothing.
const NOT_QUOTED: [&str; 28] = [
    "a",
    "arrow",
    "bin",
    "ckpt",
    "gif",
    "gz",
    "h5",
    "joblib",
    "jpeg",
    "jpg",
    "lock",
    "mat",
    "npy",
    "npz",
    "nwb",
    "o",
    "onnx",
    "parquet",
    "pickle",
    "pkl",
    "png",
    "pt",
    "pth",
    "pyc",
    "safetensors",
    "so",
    "tar",
    "zip",
];

/// The start of `path`, up to its first part that is litter.
pub(super) fn litter(path: &str) -> Option<&str> {
    let mut end = 0;
    path.split('/').find_map(|part| {
        end += part.len() + 1;
        LITTER.contains(&part).then(|| &path[..end - 1])
    })
}

pub(super) fn is_quotable(path: &str) -> bool {
    !NOT_QUOTED.contains(&&*folder_and_kind(path).1.to_ascii_lowercase())
}

fn folder_and_kind(path: &str) -> (&str, &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    (folder, name.rsplit_once('.').map_or("", |(_, extension)| extension))
}

/// `folder`, and each above it, up to the root.
fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| folder_and_kind(folder).0))
}

pub(super) struct Prominence<'a> {
    files_of_kind: HashMap<(&'a str, &'a str), u64>,
    branches: HashMap<&'a str, u64>,
    /// The folders of litter.
    pub passed_over: BTreeSet<&'a str>,
}

impl<'a> Prominence<'a> {
    pub fn among(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut found =
            Self { files_of_kind: HashMap::new(), branches: HashMap::new(), passed_over: BTreeSet::new() };
        for path in paths {
            match litter(path) {
                Some(folder) => drop(found.passed_over.insert(folder)),
                None => *found.files_of_kind.entry(folder_and_kind(path)).or_default() += 1,
            }
        }
        let mut known = HashSet::new();
        for (folder, _) in found.files_of_kind.keys() {
            for folder in upwards(folder) {
                *found.branches.entry(folder).or_default() += 1;
                // Only a folder that is new is one more branch of the one above it.
                if !known.insert(folder) {
                    break;
                }
            }
        }
        found
    }

    /// Among how many a file's share is one: the lower, the sooner it is shown. `None` for litter.
    pub fn crowd(&self, path: &str) -> Option<u64> {
        let (folder, kind) = folder_and_kind(path);
        let files = self.files_of_kind.get(&(folder, kind)).filter(|_| litter(path).is_none())?;
        Some(upwards(folder).map(|folder| self.branches[folder]).fold(*files, u64::saturating_mul))
    }
}
