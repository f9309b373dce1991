//! Many small blobs in one file, because a file and a sync for each would cost far more than their bytes.
//!
//! A pack is the blobs end to end; then a row for each, sorted by id (32 bytes of id, 8 of offset,
//! 4 of size); then the number of rows in 8 bytes. Numbers are big-endian. Its name is the BLAKE3 of
//! its rows. Bundles hold no packs.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek as _, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard};

use rawzip::{FileReader, RangeReader};

use crate::files::{Files, Folder, is_under};
use crate::{BlobId, layout};

pub(crate) const ROW_BYTES: usize = 44;
pub(crate) const MAX_ROWS: usize = 1 << 20;
const UNPOISONED: &str = "no panic while packs are read";

pub(crate) type Row = [u8; ROW_BYTES];

/// The rows of a ledger's packs. A pack never changes, so each is read once.
#[derive(Default)]
pub(crate) struct Packs(RwLock<Loaded>);

#[derive(Default)]
struct Loaded {
    /// By the numbers that `runs` give them.
    paths: Vec<PathBuf>,
    names: HashSet<OsString>,
    /// Each is sorted and under half as long as the one before, so a search costs little however many
    /// packs there are.
    runs: Vec<Vec<(Row, u32)>>,
}

pub(crate) struct Place {
    pack: PathBuf,
    offset: u64,
    size: u64,
}

impl Packs {
    fn loaded(&self) -> RwLockReadGuard<'_, Loaded> {
        self.0.read().expect(UNPOISONED)
    }

    /// Among the packs that were there at the last [`Self::refresh`].
    pub fn find(&self, id: BlobId) -> Option<Place> {
        let loaded = self.loaded();
        let (row, pack) = loaded.runs.iter().find_map(|run| {
            run.binary_search_by_key(&Some(id), |(row, _)| row.first_chunk().copied().map(BlobId))
                .ok()
                .map(|found| &run[found])
        })?;
        let (offset, size) =
            (u64::from_be_bytes(*row[32..].first_chunk()?), u32::from_be_bytes(*row.last_chunk()?));
        Some(Place { pack: loaded.paths[*pack as usize].clone(), offset, size: size.into() })
    }

    /// Reads the packs that are new to it. One whose rows cannot be read holds nothing.
    pub fn refresh(&self, root: &Path) {
        let Ok(entries) = root.join(layout::PACKS).read_dir() else { return };
        let Loaded { paths, names, runs } = &mut *self.0.write().expect(UNPOISONED);
        for entry in entries.flatten() {
            if names.contains(&entry.file_name()) {
                continue;
            }
            let Ok(rows) = read_rows(&entry.path()) else { continue };
            let mut run: Vec<_> = rows.into_iter().map(|row| (row, paths.len() as u32)).collect();
            while let Some(last) = runs.pop_if(|last| last.len() <= 2 * run.len()) {
                run.extend(last);
            }
            // This sort merges the parts that are in order already.
            run.sort();
            runs.push(run);
            names.insert(entry.file_name());
            paths.push(entry.path());
        }
    }

    /// The paths that packed blobs would have under `folder`.
    fn list(&self, folder: &str) -> Vec<String> {
        let listed: Vec<_> =
            (0..=255).map(|byte| is_under(&layout::blob(BlobId([byte; 32])), folder)).collect();
        let loaded = self.loaded();
        let ids = loaded.runs.iter().flatten().filter_map(|(row, _)| row.first_chunk().copied().map(BlobId));
        ids.filter(|id| listed[usize::from(id.0[0])]).map(layout::blob).collect()
    }
}

fn read_rows(pack: &Path) -> io::Result<Vec<Row>> {
    if !pack.is_file() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let (mut file, mut count) = (File::open(pack)?, [0; 8]);
    file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut count)?;
    let count = usize::try_from(u64::from_be_bytes(count)).ok().filter(|&count| count <= MAX_ROWS);
    let count = count.ok_or(io::ErrorKind::InvalidData)?;
    file.seek(SeekFrom::End(-8 - (count * ROW_BYTES) as i64))?;
    let mut rows = vec![[0; ROW_BYTES]; count];
    file.read_exact(rows.as_flattened_mut()).map(|()| rows)
}

/// A ledger folder in which a packed blob reads as if it had a file of its own.
pub struct PackedFolder {
    folder: Folder,
    packs: Arc<Packs>,
    /// Blobs that were written together are mostly read together.
    last_opened: Mutex<Option<(PathBuf, Arc<FileReader>)>>,
}

impl PackedFolder {
    pub fn new(root: &Path) -> Self {
        Self::sharing(root, Arc::default())
    }

    pub(crate) fn sharing(root: &Path, packs: Arc<Packs>) -> Self {
        Self { folder: Folder(root.into()), packs, last_opened: Mutex::default() }
    }

    fn open_pack(&self, pack: PathBuf) -> io::Result<Arc<FileReader>> {
        let mut last = self.last_opened.lock().expect(UNPOISONED);
        if let Some((_, file)) = last.as_ref().filter(|(path, _)| path.as_os_str() == pack.as_os_str()) {
            return Ok(file.clone());
        }
        let file = Arc::new(FileReader::from(File::open(&pack)?));
        Ok(last.insert((pack, file)).1.clone())
    }

    fn place(&self, path: &str) -> Option<Place> {
        let id = path.rsplit('/').next()?.parse().ok().filter(|&id| layout::blob(id) == path)?;
        self.packs.find(id).or_else(|| {
            self.packs.refresh(self.location());
            self.packs.find(id)
        })
    }
}

impl Files for PackedFolder {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        match self.folder.open(path) {
            Err(absent) if absent.kind() == io::ErrorKind::NotFound => {
                let Place { pack, offset, size } = self.place(path).ok_or(absent)?;
                Ok(Box::new(RangeReader::new(self.open_pack(pack)?, offset..offset.saturating_add(size))))
            }
            loose => loose,
        }
    }

    fn size(&self, path: &str) -> Option<u64> {
        self.folder.size(path).or_else(|| Some(self.place(path)?.size))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut paths = self.folder.list(folder)?;
        if folder.is_empty() || folder.starts_with(layout::BLOBS) {
            self.packs.refresh(self.location());
            paths.extend(self.packs.list(folder));
        }
        paths.sort_unstable();
        paths.dedup();
        Ok(paths)
    }

    fn location(&self) -> &Path {
        self.folder.location()
    }

    fn on_disk(&self, path: &str) -> Option<PathBuf> {
        self.folder.on_disk(path)
    }
}
