//! Blobs that a bundle withheld, handed over later as loose files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Source;
use crate::files::{Files, Folder, is_under};
use crate::{At as _, BlobId, Result, layout};

/// Each file under the path that its content would have in a ledger. Its own name counts for nothing.
struct Loose {
    location: PathBuf,
    files: BTreeMap<String, PathBuf>,
}

/// The blobs in a file, a folder of files, a bundle or a ledger, for [`crate::Evidence::with_blobs`].
pub fn supplied(path: &Path) -> Result<Arc<dyn Files>> {
    if let Ok(source) = Source::open(path) {
        return Ok(source.files);
    }
    let found: Vec<PathBuf> = match path.metadata().at(path)?.is_dir() {
        true => Folder(path.into()).list("").at(path)?.iter().map(|name| path.join(name)).collect(),
        false => vec![path.into()],
    };
    let identify = |file: PathBuf| Ok((layout::blob(BlobId::of_file(&file).at(&file)?), file));
    let files = found.into_par_iter().filter(|file| file.is_file()).map(identify).collect::<Result<_>>()?;
    Ok(Arc::new(Loose { location: path.into(), files }))
}

impl Files for Loose {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(File::open(self.files.get(path).ok_or(io::ErrorKind::NotFound)?)?))
    }

    fn size(&self, path: &str) -> Option<u64> {
        Some(self.files.get(path)?.metadata().ok()?.len())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self.files.keys().filter(|path| is_under(path, folder)).cloned().collect())
    }

    fn location(&self) -> &Path {
        &self.location
    }
}
