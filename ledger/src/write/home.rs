//! The user's own folders: private keys under config, runs under data, the index under cache.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy as _;
use tempfile::NamedTempFile;

use crate::error::At as _;
use crate::{Error, PublicKey, Result, SecretKey, StreamId, disk};

#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    /// `SCOREPROOF_HOME`, else the platform's config, data and cache folders.
    pub fn from_environment() -> Result<Self> {
        if let Some(folder) = std::env::var_os("SCOREPROOF_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(Path::new(&folder)));
        }
        let platform = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
        Ok(Self {
            config: platform.config_dir().join("scoreproof"),
            data: platform.data_dir().join("scoreproof"),
            cache: platform.cache_dir().join("scoreproof"),
        })
    }

    pub fn at(folder: &Path) -> Self {
        Self { config: folder.join("config"), data: folder.join("data"), cache: folder.join("cache") }
    }

    pub fn folders(&self) -> [PathBuf; 3] {
        [self.config.clone(), self.data.clone(), self.cache.clone()]
    }

    /// Where runs get their folders, unless the operator names another place.
    pub fn runs_folder(&self) -> PathBuf {
        self.data.join("runs")
    }

    /// The folder of a run that is going or was kept, or a link to it.
    pub fn run_folder(&self, run: StreamId) -> PathBuf {
        self.runs_folder().join(run.short())
    }

    pub fn keys_folder(&self) -> PathBuf {
        self.config.join("keys")
    }

    /// The key that signs new ledgers, made on first use.
    pub fn default_key(&self) -> Result<SecretKey> {
        self.named_key("default")
    }

    /// The key kept under `name`, made on first use. Of two racing processes, one's key wins.
    pub fn named_key(&self, name: &str) -> Result<SecretKey> {
        let path = self.key_path(name);
        loop {
            match read_key(&path)? {
                Some(key) => return Ok(key),
                None => self.write_key(&path, &SecretKey::generate())?,
            }
        }
    }

    /// Keeps `key` where [`Self::find_key`] looks.
    pub(crate) fn save_key(&self, key: &SecretKey) -> Result<()> {
        self.write_key(&self.key_path(&key.public().to_string()), key)
    }

    pub fn find_key(&self, public: PublicKey) -> Result<SecretKey> {
        for name in [&public.to_string(), "default"] {
            if let Some(key) = read_key(&self.key_path(name))?.filter(|key| key.public() == public) {
                return Ok(key);
            }
        }
        Err(Error::NoKey { key: public, folder: self.keys_folder() })
    }

    /// Makes `new` the default in place of any of the `retired` keys, which other ledgers still find.
    /// A rotation that was cut off may have left an older one than the last as the default.
    pub(crate) fn retire_default(&self, retired: &[PublicKey], new: &SecretKey) -> Result<()> {
        let path = self.key_path("default");
        let Some(old) = read_key(&path)?.filter(|default| retired.contains(&default.public())) else {
            return Ok(());
        };
        self.save_key(&old)?;
        self.key_file(new)?.persist(&path).map_err(|failure| failure.error).at(&path)?;
        disk::sync_folder(&self.keys_folder())
    }

    /// Holds, by ledger id, the last checkpoint that was signed from this home.
    pub(crate) fn checkpoints_folder(&self) -> PathBuf {
        self.config.join("checkpoints")
    }

    pub fn key_path(&self, name: &str) -> PathBuf {
        self.keys_folder().join(format!("{name}.key"))
    }

    /// Never replaces a key.
    fn write_key(&self, path: &Path, key: &SecretKey) -> Result<()> {
        match self.key_file(key)?.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                Err(failure.error).at(path)
            }
            _ => disk::sync_folder(&self.keys_folder()),
        }
    }

    /// A temporary file has mode 0600 from its first byte.
    fn key_file(&self, key: &SecretKey) -> Result<NamedTempFile> {
        let folder = self.keys_folder();
        disk::create_folder(&folder)?;
        let mut file = NamedTempFile::new_in(&folder).at(&folder)?;
        writeln!(file, "{}", hex::encode(key.seed())).and_then(|()| file.as_file().sync_all()).at(folder)?;
        Ok(file)
    }
}

fn read_key(path: &Path) -> Result<Option<SecretKey>> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        text => text.at(path)?,
    };
    #[cfg(unix)]
    {
        let mode =
            |path: &Path| path.metadata().map(|file| std::os::unix::fs::MetadataExt::mode(&file)).at(path);
        let (file, folder) = (mode(path)?, mode(path.parent().unwrap_or(path))?);
        // The group, or anyone, may both enter the folder and read the file.
        if (file >> 2) & folder & 0o011 != 0 {
            return Err(Error::ExposedKey(path.into()));
        }
    }
    let mut seed = [0; 32];
    hex::decode_to_slice(text.trim(), &mut seed).map_err(|_| Error::DamagedKey(path.into()))?;
    Ok(Some(SecretKey::from_seed(seed)))
}
