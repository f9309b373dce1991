//! A package's files, read so that the editor and system that saved them make no difference.

use std::path::{Path, PathBuf};

use scoreproof_fixtures::tasks::Files;
use scoreproof_ledger::tree::{is_safe_path, is_within};

use super::problem::{LIKELY, nearest};

/// Larger files are data assets, which are never loaded or copied.
const MAX_FILE_MIB: u64 = 64;
const MAX_LABELS_MIB: u64 = 2048;
const MAX_FILES: usize = 10_000;

pub(super) enum Source {
    /// A canonical path.
    Folder(PathBuf),
    Memory(Files),
}

/// A relative path with `/` between its parts, however it was typed.
pub(super) fn clean_path(typed: &str) -> Result<String, String> {
    let path = typed.trim().replace('\\', "/");
    let path = path.trim_start_matches("./").trim_end_matches('/');
    match is_safe_path(path) && !path.contains(char::is_control) {
        true => Ok(path.into()),
        false => Err(format!("`{typed}` must be a relative path without `..`")),
    }
}

/// Hidden files, and what editors and file managers leave behind.
pub(super) fn is_litter(name: &std::ffi::OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || name.ends_with('~') || ["Thumbs.db", "desktop.ini"].contains(&&*name)
}

/// Without a byte order mark, and with `\n` for each `\r\n`.
pub(super) fn plain_text(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

impl Source {
    pub fn folder(&self) -> Option<&Path> {
        if let Self::Folder(folder) = self { Some(folder) } else { None }
    }

    pub fn has(&self, path: &str) -> bool {
        match self {
            Self::Folder(folder) => folder.join(path).exists(),
            Self::Memory(files) => files.keys().any(|file| is_within(file, path)),
        }
    }

    /// Other systems ignore letter case, and spell accents otherwise, so a near miss is named.
    fn lacks(&self, path: &str) -> String {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let siblings =
            self.folder().and_then(|folder| folder.join(parent).read_dir().ok()).into_iter().flatten();
        let siblings: Vec<_> =
            siblings.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        let near = nearest(name, siblings.iter().map(String::as_str))
            .filter(|(near, likeness)| *likeness >= LIKELY && *near != name);
        let near = near.map(|(near, _)| format!("; its folder has `{near}`")).unwrap_or_default();
        format!("`{path}` is not in the package{near}")
    }

    /// The file at `path`, or the files under it, in order.
    pub fn list(&self, path: &str) -> Result<Vec<String>, String> {
        let mut paths = match self {
            _ if !self.has(path) => return Err(self.lacks(path)),
            Self::Memory(files) => files.keys().filter(|file| is_within(file, path)).cloned().collect(),
            Self::Folder(folder) => {
                let walk = walkdir::WalkDir::new(folder.join(path)).into_iter();
                let mut paths = Vec::new();
                for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_litter(entry.file_name())) {
                    let entry = entry.map_err(|error| error.to_string())?;
                    if !entry.file_type().is_dir() {
                        let name = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
                        paths.push(name.ok_or(format!("a file in `{path}` has no UTF-8 name"))?.to_owned());
                    }
                    if paths.len() > MAX_FILES {
                        return Err(format!(
                            "`{path}` has over {MAX_FILES} files: freeze it with `task data`"
                        ));
                    }
                }
                paths
            }
        };
        paths.sort();
        Ok(paths)
    }

    pub(crate) fn read_raw(&self, path: &str) -> Result<Vec<u8>, String> {
        Ok(match self {
            Self::Memory(files) => files.get(path).cloned().ok_or_else(|| self.lacks(path))?,
            Self::Folder(_) if !self.has(path) => return Err(self.lacks(path)),
            Self::Folder(folder) => read_inside(folder, path)?,
        })
    }

    /// Text comes back as [`plain_text`].
    pub fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let bytes = self.read_raw(path)?;
        Ok(match str::from_utf8(&bytes) {
            Ok(text) if !text.contains('\0') => plain_text(text).into(),
            _ => bytes,
        })
    }

    pub fn text(&self, path: &str) -> Result<String, String> {
        let text = String::from_utf8(self.read(path)?).ok().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| format!("`{path}` is not UTF-8 text: save it as UTF-8"))
    }
}

fn read_inside(folder: &Path, path: &str) -> Result<Vec<u8>, String> {
    let unreadable = |error: std::io::Error| format!("`{path}`: {error}");
    let file = folder.join(path).canonicalize().map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    let is_table = [".csv", ".tsv", ".txt"].iter().any(|extension| path.ends_with(extension));
    let limit = if is_table && path.starts_with("evaluator/") { MAX_LABELS_MIB } else { MAX_FILE_MIB };
    if !file.starts_with(folder) {
        Err(format!("`{path}` is a link that leaves the package: copy the file in"))
    } else if !metadata.is_file() {
        Err(format!("`{path}` is not a regular file"))
    } else if metadata.len() > limit << 20 {
        Err(format!("`{path}` is over {limit} MiB: freeze it with `task data`"))
    } else {
        std::fs::read(file).map_err(unreadable)
    }
}
