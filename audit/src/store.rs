//! Where an audit finds its files: on disk, or among those that it was handed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scoreproof_ledger::bundle::ReaderAt;

#[derive(Clone, Debug, Default)]
pub enum Store {
    #[default]
    Disk,
    /// By relative paths, which imply their folders. The disk is never touched.
    Given(Arc<BTreeMap<PathBuf, GivenFile>>),
}

/// A file that is read in pieces, such as one that was dropped on a page.
#[derive(Clone)]
pub struct GivenFile {
    pub content: Arc<dyn ReaderAt + Send + Sync>,
    pub size: u64,
}

pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

impl Store {
    pub(crate) fn open(&self, path: &Path) -> io::Result<Box<dyn Seekable>> {
        let Self::Given(files) = self else { return Ok(Box::new(File::open(path)?)) };
        let file = files.get(path).ok_or(io::ErrorKind::NotFound)?.clone();
        Ok(Box::new(OpenFile { file, offset: 0 }))
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        if let Self::Given(files) = self { files.contains_key(path) } else { path.is_file() }
    }

    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        if let Self::Given(files) = self { under(files, path).next().is_some() } else { path.is_dir() }
    }

    /// What `folder` holds, in the order of their names. Nothing, if it cannot be listed.
    pub(crate) fn inside(&self, folder: &Path) -> Vec<PathBuf> {
        let names: BTreeSet<_> = match self {
            Self::Disk => {
                let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name()).collect()
            }
            Self::Given(files) => {
                under(files, folder).filter_map(|rest| rest.iter().next()).map(Into::into).collect()
            }
        };
        names.into_iter().map(|name| folder.join(name)).collect()
    }

    /// The file called `name` in each of a folder's folders.
    pub(crate) fn one_level_down(&self, folder: &Path, name: &str) -> Vec<PathBuf> {
        let paths = self.inside(folder).into_iter().map(|folder| folder.join(name));
        paths.filter(|path| self.is_file(path)).collect()
    }

    /// All that is below `folder` and not hidden. A folder's own files come before its folders'.
    pub(crate) fn walk(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let is_visible = |name: &std::ffi::OsStr| !name.to_string_lossy().starts_with('.');
        if let Self::Given(_) = self {
            let visible =
                self.inside(folder).into_iter().filter(|path| path.file_name().is_some_and(is_visible));
            let (mut paths, folders): (Vec<_>, Vec<_>) = visible.partition(|path| self.is_file(path));
            folders.iter().try_for_each(|folder| self.walk(folder).map(|below| paths.extend(below)))?;
            return Ok(paths);
        }
        let walk = walkdir::WalkDir::new(folder)
            .sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()));
        let visible =
            walk.into_iter().filter_entry(|entry| entry.depth() == 0 || is_visible(entry.file_name()));
        visible.map(|entry| Ok(entry?.into_path())).collect()
    }
}

/// The rest of each path that starts with `folder`.
fn under<'a>(files: &'a BTreeMap<PathBuf, GivenFile>, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
    let rests = files.range(folder.to_owned()..).map_while(move |(path, _)| path.strip_prefix(folder).ok());
    rests.filter(|rest| !rest.as_os_str().is_empty())
}

impl fmt::Debug for GivenFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.size)
    }
}

struct OpenFile {
    file: GivenFile,
    offset: u64,
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.content.read_at(buffer, self.offset).inspect(|&read| self.offset += read as u64)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.file.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.offset.checked_add_signed(by),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
