//! What a coordinator hands to the jobs of one array: a folder under the user's config folder, with
//! a key, an order and a log for each job. A job's files go when its run is sealed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read as _, Seek as _, Write as _};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{At as _, Home, Ledger, PublicKey, Result, SecretKey, StreamId, TaskId, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const MANIFEST: &str = "batch.json";
const RELEASED: &str = "released";
/// Held by the coordinator that attends to the array.
const LOCK: &str = "lock";

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub ledger: PathBuf,
    /// Each task's folder, or its built-in name.
    pub tasks: BTreeMap<TaskId, PathBuf>,
    /// The folders of all the sweep's tasks.
    pub hidden: Vec<PathBuf>,
}

/// A stream's opening, so that its job need not read the catalog.
#[derive(Serialize, Deserialize)]
struct Order {
    id: StreamId,
    opened_seq: u64,
    opened: Timestamp,
    key: PublicKey,
    purpose: Purpose,
}

pub struct Batch {
    pub folder: PathBuf,
    _lock: Option<File>,
}

fn spool(ledger: &Ledger) -> Result<PathBuf> {
    let folder = ledger.home().config.join("jobs").join(ledger.reader()?.catalog().id().to_string());
    fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).at(&folder)
}

impl Batch {
    pub fn create(ledger: &Ledger, manifest: &Manifest) -> Result<Self> {
        let spool = spool(ledger)?;
        // Under another name until it is locked, so that no other coordinator takes it for abandoned.
        let draft =
            tempfile::Builder::new().prefix(".new-").rand_bytes(12).tempdir_in(&spool).at(&spool)?.keep();
        let lock = File::create(draft.join(LOCK)).and_then(|file| file.lock().map(|()| file)).at(&draft)?;
        write(&draft.join(MANIFEST), manifest)?;
        let name = draft.file_name().unwrap_or_default().to_string_lossy().replace(".new-", "scoreproof-");
        fs::rename(&draft, spool.join(&name)).at(&draft)?;
        Ok(Self { folder: spool.join(name), _lock: Some(lock) })
    }

    /// The ledger's batches that no coordinator attends to. They are the caller's until it drops them.
    pub fn abandoned(ledger: &Ledger) -> Result<Vec<Self>> {
        let spool = spool(ledger)?;
        let take = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_prefix("scoreproof-")?;
            let lock = File::options().write(true).open(entry.path().join(LOCK)).ok()?;
            lock.try_lock().ok().map(|()| Self { folder: entry.path(), _lock: Some(lock) })
        };
        Ok(spool.read_dir().at(&spool)?.flatten().filter_map(take).collect())
    }

    /// As a job sees it.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), _lock: None }
    }

    /// Also the name of its array, by which Slurm is asked about it.
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().display().to_string()
    }

    pub fn manifest(&self) -> Result<Manifest> {
        let path = self.folder.join(MANIFEST);
        read(&path).at(path)
    }

    fn key_store(&self) -> Home {
        Home { config: self.folder.clone(), data: self.folder.clone(), cache: self.folder.clone() }
    }

    /// Made on first use, and durable before its stream is opened.
    pub fn key(&self, index: usize) -> Result<SecretKey> {
        self.key_store().named_key(&index.to_string())
    }

    pub fn keys(&self) -> Result<Vec<(usize, PublicKey)>> {
        let files = self.key_store().keys_folder().read_dir().into_iter().flatten().flatten();
        let indices = files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".key")?.parse().ok());
        indices.map(|index| Ok((index, self.key(index)?.public()))).collect()
    }

    fn path(&self, index: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{index}.{extension}"))
    }

    /// Tells job `index` which stream is its own.
    pub fn order(&self, index: usize, stream: &StreamInfo) -> Result<()> {
        if self.stream(index).is_ok_and(|ordered| ordered.is_some()) {
            return Ok(());
        }
        let StreamInfo { id, opened_seq, opened, key, purpose, .. } = stream.clone();
        write(&self.path(index, "json"), &Order { id, opened_seq, opened, key, purpose })
    }

    /// `None` if the job has nothing to do: its slot was taken, or its run has been sealed.
    pub fn stream(&self, index: usize) -> Result<Option<StreamInfo>> {
        match read(&self.path(index, "json")) {
            Ok(Order { id, opened_seq, opened, key, purpose }) => {
                Ok(Some(StreamInfo { id, opened_seq, opened, key, purpose, seal: None, retraction: None }))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.folder.is_dir() => Ok(None),
            Err(error) => Err(error).at(self.path(index, "json")),
        }
    }

    /// For `sbatch --output`.
    pub(crate) fn log_pattern(&self) -> String {
        format!("{}/%a.log", self.folder.display().to_string().replace('%', "%%"))
    }

    /// The last error or problem in a job's log, or else its last line.
    pub(crate) fn last_words(&self, index: usize) -> Option<String> {
        let (mut log, mut end) = (File::open(self.path(index, "log")).ok()?, Vec::new());
        log.seek(io::SeekFrom::Start(log.metadata().ok()?.len().saturating_sub(8 << 10))).ok()?;
        log.take(8 << 10).read_to_end(&mut end).ok()?;
        let end = String::from_utf8_lossy(&end);
        let ours = end
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix("error: ").or(line.strip_prefix("problem: ")));
        ours.or(end.lines().last()).map(Into::into)
    }

    pub(crate) fn is_released(&self) -> bool {
        self.folder.join(RELEASED).exists()
    }

    pub(crate) fn mark_released(&self) -> Result<()> {
        fs::write(self.folder.join(RELEASED), "").at(&self.folder)
    }

    /// The key of a sealed stream signs nothing that counts, so what cannot be removed does no harm.
    pub fn forget(&self, index: usize) {
        let key = self.key_store().key_path(&index.to_string());
        [self.path(index, "json"), key, self.path(index, "log")]
            .iter()
            .for_each(|path| drop(fs::remove_file(path)));
    }

    /// With a key left in it, the next coordinator looks at it again.
    pub(crate) fn remove_if_done(self) {
        if self.keys().is_ok_and(|keys| keys.is_empty()) {
            self.remove();
        }
    }

    pub fn remove(self) {
        let Self { folder, _lock: lock } = self;
        // On NFS, an open file keeps its folder from being removed.
        let _ = fs::remove_file(folder.join(MANIFEST));
        drop(lock);
        let _ = fs::remove_dir_all(folder);
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path));
    let written = draft.and_then(|mut file| file.write_all(&json::encode(value)).map(|()| file));
    written.and_then(|file| Ok(file.persist(path).map(drop)?)).at(path)
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
