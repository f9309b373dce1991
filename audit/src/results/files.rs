//! The bytes that a reader reads, on disk or in a ledger.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek as _, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scoreproof_ledger::{BlobId, Evidence};

use super::json::{self, Json, Stream};
pub(super) use crate::store::Seekable;
use crate::{Fault, Store};

/// An archived zip is held in memory, since a blob can only be read from its start.
const MAX_ARCHIVED_ZIP_BYTES: u64 = 16 << 30;

/// A result file and those that belong with it, by the names that their tool gave them.
pub(crate) struct Files {
    pub main: String,
    pub contents: BTreeMap<String, Content>,
}

pub(crate) enum Content {
    Path(Store, PathBuf),
    Blob(Evidence, BlobId),
}

impl Files {
    /// The main file comes first.
    pub fn of(named: impl Iterator<Item = (String, Content)>) -> Self {
        let mut named = named.peekable();
        Self {
            main: named.peek().map(|(name, _)| name.clone()).unwrap_or_default(),
            contents: named.collect(),
        }
    }

    pub fn at(store: &Store, paths: &[PathBuf]) -> Self {
        let contents = paths.iter().map(|path| Content::Path(store.clone(), path.clone()));
        Self::of(Self::names(paths).into_iter().zip(contents))
    }

    /// Each one's path from the lowest folder that holds them all.
    pub fn names(paths: &[PathBuf]) -> Vec<String> {
        let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
        let shared = paths[0].ancestors().skip(1).find(holds_all).map_or(0, |folder| folder.iter().count());
        let name = |path: &PathBuf| {
            Vec::from_iter(path.iter().skip(shared).map(|part| part.to_string_lossy())).join("/")
        };
        paths.iter().map(name).collect()
    }

    /// A file that is one tree.
    pub(super) fn tree(&self, name: &str) -> Result<Json, Fault> {
        json::document(self.open(name)?).map_err(|fault| {
            if name == self.main { fault } else { Fault::Damaged(format!("{name}: {fault}")) }
        })
    }

    /// What `read` makes of each file whose name ends so, on all cores.
    pub(super) fn each<T: Send>(
        &self,
        ending: &str,
        read: impl Fn(&str, Json) -> Option<T> + Sync,
    ) -> Result<Vec<T>, Fault> {
        let names = Vec::from_iter(self.contents.keys().filter(|name| name.ends_with(ending)));
        names
            .into_par_iter()
            .filter_map(|name| self.tree(name).map(|tree| read(name, tree)).transpose())
            .collect()
    }

    pub(super) fn stream(&self) -> Result<Stream<Box<dyn Read + Send + '_>>, Fault> {
        Stream::new(self.open(&self.main)?)
    }

    pub(super) fn open(&self, name: &str) -> Result<Box<dyn Read + Send + '_>, Fault> {
        Ok(match self.contents.get(name).ok_or(Fault::NotResults)? {
            Content::Path(store, path) => store.open(path)?,
            Content::Blob(evidence, blob) => Box::new(evidence.open_blob(*blob).map_err(io::Error::other)?),
        })
    }

    /// The main file, with its size.
    pub(super) fn open_seekable(&self) -> Result<(Box<dyn Seekable>, u64), Fault> {
        Ok(match self.contents.get(&self.main).ok_or(Fault::NotResults)? {
            Content::Path(store, path) => {
                let mut file = store.open(path)?;
                let size = file.seek(SeekFrom::End(0))?;
                file.rewind()?;
                (file, size)
            }
            Content::Blob(evidence, blob) => {
                let bytes = evidence.blob_within(*blob, MAX_ARCHIVED_ZIP_BYTES).map_err(io::Error::other)?;
                let size = bytes.len() as u64;
                (Box::new(Cursor::new(bytes)), size)
            }
        })
    }

    /// What checks call the file.
    pub(super) fn stem(&self) -> String {
        Path::new(&self.main).file_stem().unwrap_or_default().to_string_lossy().into()
    }
}
