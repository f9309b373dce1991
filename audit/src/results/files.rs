//! The bytes that a reader reads, on disk or in a ledger.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use scoreproof_ledger::{BlobId, Evidence};

use crate::Fault;

/// An archived zip is held in memory, since a blob can only be read from its start.
const MAX_ARCHIVED_ZIP_BYTES: u64 = 16 << 30;

/// A result file and those that belong with it, by the names that their tool gave them.
pub(crate) struct Files {
    pub main: String,
    pub contents: BTreeMap<String, Content>,
}

pub(crate) enum Content {
    Path(PathBuf),
    Blob(Evidence, BlobId),
}

pub(super) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

impl Files {
    pub(super) fn open(&self, name: &str) -> Result<Box<dyn Read + Send + '_>, Fault> {
        Ok(match self.contents.get(name).ok_or(Fault::NotResults)? {
            Content::Path(path) => Box::new(File::open(path)?),
            Content::Blob(evidence, blob) => Box::new(evidence.open_blob(*blob).map_err(io::Error::other)?),
        })
    }

    /// The main file, with its size.
    pub(super) fn open_seekable(&self) -> Result<(Box<dyn Seekable>, u64), Fault> {
        Ok(match self.contents.get(&self.main).ok_or(Fault::NotResults)? {
            Content::Path(path) => (Box::new(File::open(path)?), path.metadata()?.len()),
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
