//! Read-only access to a ledger's files, wherever they are kept.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{At as _, Result};

/// Paths are relative to the ledger's root, as [`crate::layout`] gives them.
pub trait Files: Send + Sync {
    /// Fails with `NotFound` for a file that is not there.
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>>;

    /// The file's size, or `None` if it is not there.
    fn size(&self, path: &str) -> Option<u64>;

    /// The path of every file under `folder`, at any depth, sorted. `""` is the root.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;

    /// Where these files are, for messages.
    fn location(&self) -> &Path;

    /// Set where the file is a plain one on disk, which several threads can read in parts.
    fn on_disk(&self, _path: &str) -> Option<PathBuf> {
        None
    }
}

/// Whether `path` belongs in the listing of `folder`.
pub fn is_under(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

pub struct Folder(pub PathBuf);

impl Files for Folder {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        // A folder from someone else could hold a FIFO, or a link to a device.
        let path = self.0.join(path);
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        Ok(Box::new(File::open(path)?))
    }

    fn size(&self, path: &str) -> Option<u64> {
        self.0.join(path).metadata().ok().map(|metadata| metadata.len())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut paths = Vec::new();
        for found in walkdir::WalkDir::new(self.0.join(folder)).min_depth(1) {
            match found.map_err(io::Error::from) {
                Ok(found) if found.file_type().is_dir() => {}
                Ok(found) => {
                    let parts = found.path().strip_prefix(&self.0).unwrap_or(found.path()).iter();
                    paths.push(parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"));
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        paths.sort_unstable();
        Ok(paths)
    }

    fn location(&self) -> &Path {
        &self.0
    }

    fn on_disk(&self, path: &str) -> Option<PathBuf> {
        Some(self.0.join(path)).filter(|path| path.is_file())
    }
}

pub(crate) fn open_if_there<'a>(
    files: &'a dyn Files,
    path: &str,
) -> Result<Option<Box<dyn Read + Send + 'a>>> {
    match files.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some).at(files.location().join(path)),
    }
}

/// The last part of `path`, as text.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
