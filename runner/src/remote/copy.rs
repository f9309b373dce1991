//! A folder that is being fetched into, seen as the ledger that it is to become.
//!
//! Blobs go straight into its store. Chains gather in `incoming`, and take their places only when
//! all is there, so an interrupted fetch leaves the earlier copy as it was.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use scoreproof_ledger::bundle::Publication;
use scoreproof_ledger::files::Files;
use scoreproof_ledger::pack::PackedFolder;
use scoreproof_ledger::{At as _, BlobId, disk, layout};
use scoreproof_verify::Progress;

use super::contents::{Contents, read_up_to};
use super::listing::{self, Piece};
use super::{Error, Remote, Result, count};

pub(crate) const OWN: &str = "publication";
const INCOMING: &str = "publication/incoming";

pub struct Copy {
    pub root: PathBuf,
    pub remote: Arc<Remote>,
    pub index: Publication,
    pub contents: Contents,
    pub progress: Arc<Progress>,
    pub held: PackedFolder,
    /// The chains that are whole, and whether each is in `incoming`.
    pub ready: Mutex<std::collections::BTreeMap<String, bool>>,
    /// A download that failed behind [`Files::open`], which can only pass on its words.
    pub failure: Mutex<Option<Error>>,
}

impl Copy {
    fn incoming(&self, path: &str) -> PathBuf {
        self.root.join(INCOMING).join(path)
    }

    fn ready(&self) -> std::sync::MutexGuard<'_, std::collections::BTreeMap<String, bool>> {
        self.ready.lock().expect("no panic while it is locked")
    }

    /// The pieces of `path` that `file` lacks.
    fn lacking(&self, path: &str, file: &Path) -> Result<Vec<Piece>> {
        let (pieces, mut at) = (self.contents.pieces(path), 0);
        if !pieces.iter().all(|piece| std::mem::replace(&mut at, piece.end()) == piece.offset) {
            return Err(self.remote.damaged(listing::PACKS, format!("the pieces of {path} leave a gap")));
        }
        let Ok(mut file) = File::open(file) else { return Ok(pieces.into()) };
        let mut holds = |piece: &Piece| {
            read_up_to(&mut file, piece.size.into()).is_ok_and(|bytes| BlobId::of(&bytes) == piece.hash)
        };
        Ok(pieces.iter().filter(|piece| !holds(piece)).copied().collect())
    }

    /// Starts `path` in `incoming` from what is already here. `None` if it is here whole.
    fn begin(&self, path: &str) -> Result<Option<Vec<Piece>>> {
        let (held, incoming) = (self.root.join(path), self.incoming(path));
        let size = self.contents.size(path).unwrap_or(0);
        if self.held.size(path) == Some(size) && self.lacking(path, &held)?.is_empty() {
            return Ok(None);
        }
        let prepare = || {
            fs::create_dir_all(incoming.parent().unwrap_or(&incoming))?;
            if held.is_file() && !incoming.exists() {
                fs::copy(&held, &incoming)?;
            }
            let file = File::options().append(true).create(true).open(&incoming)?;
            if file.metadata()?.len() > size { file.set_len(size) } else { Ok(()) }
        };
        prepare().at(&incoming)?;
        self.lacking(path, &incoming).map(Some)
    }

    /// Downloads whatever is not yet here of `paths`.
    pub fn gather(&self, paths: impl IntoIterator<Item = String>) -> Result<()> {
        let (mut wanted, mut long) = (Vec::new(), Vec::new());
        for path in paths {
            match (listing::blob_at(&path), self.contents.pieces(&path)) {
                (_, []) => {}
                (Some(blob), [piece]) if piece.hash == blob => wanted.push((None, *piece)),
                _ if self.ready().contains_key(&path) => {}
                _ => long.push(path),
            }
        }
        let begun = long.par_iter().map(|path| self.begin(path)).collect::<Result<Vec<_>>>()?;
        for (path, pieces) in long.iter().zip(&begun) {
            wanted.extend(pieces.iter().flatten().map(|piece| (Some(path), *piece)));
        }
        count(&self.progress.total_bytes, wanted.iter().map(|(_, piece)| u64::from(piece.size)).sum());
        self.contents.download(&self.remote, wanted, |pieces| {
            let blobs = scoreproof_ledger::BlobBatch::of_copy(&self.root)?;
            for (path, piece, bytes) in pieces {
                count(&self.progress.done_bytes, piece.size.into());
                match path.map(|path| self.incoming(path)) {
                    None => drop(blobs.put(bytes)?),
                    Some(path) => {
                        let file = File::options().write(true).open(&path);
                        file.and_then(|file| file.write_all_at(bytes, piece.offset)).at(&path)?;
                    }
                }
            }
            Ok(blobs.commit()?)
        })?;
        self.ready().extend(long.into_iter().zip(begun.iter().map(Option::is_some)));
        Ok(())
    }

    /// Moves what was gathered into place, catalogs last. Returns how many files that were.
    pub fn settle(&self, index: &[u8], checkpoint: &[u8]) -> Result<usize> {
        let moved: Vec<_> =
            self.ready().iter().filter(|(_, moved)| **moved).map(|(path, _)| path.clone()).collect();
        moved.par_iter().try_for_each(|path| {
            File::open(self.incoming(path)).and_then(|file| file.sync_data()).at(self.incoming(path))
        })?;
        let (catalogs, others): (Vec<_>, Vec<_>) =
            moved.iter().partition(|path| listing::within_ledger(path) == layout::CATALOG);
        for paths in [others, catalogs] {
            let folders: BTreeSet<_> = paths.iter().filter_map(|path| Path::new(path).parent()).collect();
            folders.iter().try_for_each(|folder| disk::create_folder(&self.root.join(folder)))?;
            for path in &paths {
                fs::rename(self.incoming(path), self.root.join(path)).at(self.root.join(path))?;
            }
            folders.iter().try_for_each(|folder| disk::sync_folder(&self.root.join(folder)))?;
        }
        disk::create_folder(&self.root.join(layout::STAGING))?;
        let checkpoints = self.index.checkpoints.iter().map(|(path, text)| (path.as_str(), text.as_bytes()));
        for (path, bytes) in
            checkpoints.chain([(Publication::INDEX, index), (Publication::CHECKPOINT, checkpoint)])
        {
            disk::replace(&self.root, path, bytes)?;
        }
        // What is left there belongs to files that are no longer wanted.
        let _ = fs::remove_dir_all(self.root.join(INCOMING));
        Ok(moved.len())
    }
}

/// It has every published file, and downloads one when it is first opened.
impl Files for Copy {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        if let Some(text) = self.index.checkpoints.get(path) {
            return Ok(Box::new(text.as_bytes()));
        }
        self.contents.size(path).ok_or(io::ErrorKind::NotFound)?;
        if listing::blob_at(path).is_none() || self.held.size(path).is_none() {
            self.gather([path.into()]).map_err(|error| {
                let passed_on = io::Error::other(error.to_string());
                self.failure.lock().expect("no panic while it is locked").get_or_insert(error);
                passed_on
            })?;
        }
        match self.ready().get(path) {
            Some(true) => Ok(Box::new(File::open(self.incoming(path))?)),
            _ => self.held.open(path),
        }
    }

    fn size(&self, path: &str) -> Option<u64> {
        self.index.checkpoints.get(path).map(|text| text.len() as u64).or_else(|| self.contents.size(path))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let paths = self.contents.paths().chain(self.index.checkpoints.keys().cloned());
        Ok(Vec::from_iter(BTreeSet::from_iter(paths.filter(|path| Path::new(path).starts_with(folder)))))
    }

    fn location(&self) -> &Path {
        Path::new(&self.remote.address)
    }
}
