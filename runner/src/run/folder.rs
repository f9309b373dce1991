//! A run's own folder: its workspace, the agent's home and its temp folder.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt as _, PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use scoreproof_ledger::{At as _, Result};

use crate::recorder::SOCKET;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct RunFolder {
    pub root: PathBuf,
}

impl RunFolder {
    /// `root` must not exist.
    pub fn create(root: PathBuf, binary: &Path) -> Result<Self> {
        let folder = Self { root };
        for path in [folder.root.clone(), folder.workspace(), folder.home(), folder.temp(), folder.bin()] {
            DirBuilder::new().mode(0o700).create(&path).at(&path)?;
        }
        let link = folder.bin().join("scoreproof");
        symlink(binary, &link).at(&link)?;
        Ok(folder)
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn temp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn socket(&self) -> PathBuf {
        self.root.join(SOCKET)
    }

    /// Where the agent can write.
    pub fn areas(&self) -> [PathBuf; 3] {
        [self.workspace(), self.home(), self.temp()]
    }

    /// Where `link` leads, if that is something of the run's own.
    pub fn resolve(&self, link: &Path) -> Option<PathBuf> {
        let own = |path: &Path| {
            path.canonicalize().ok().filter(|real| self.areas().iter().any(|area| real.starts_with(area)))
        };
        // The agent may have seen its temp folder as `/tmp`.
        own(link).or_else(|| own(&self.temp().join(link.read_link().ok()?.strip_prefix("/tmp").ok()?)))
    }

    /// Removes each area that holds none of `unsaved`, and says whether any is left.
    pub fn clear(&self, unsaved: &[PathBuf]) -> bool {
        let spent =
            self.areas().into_iter().filter(|area| !unsaved.iter().any(|path| path.starts_with(area)));
        let _ = fs::remove_file(self.socket());
        for folder in spent.chain([self.bin()]).chain(unsaved.is_empty().then(|| self.root.clone())) {
            // What cannot be removed only takes up space.
            if fs::remove_dir_all(&folder).is_err() {
                // Some package caches make their folders read-only.
                let found = walkdir::WalkDir::new(&folder).follow_root_links(false).into_iter().flatten();
                found
                    .filter(|entry| entry.file_type().is_dir())
                    .for_each(|entry| drop(fs::set_permissions(entry.path(), Permissions::from_mode(0o700))));
                let _ = fs::remove_dir_all(&folder);
            }
        }
        !unsaved.is_empty()
    }
}
