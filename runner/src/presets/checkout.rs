//! The operator's Git checkout of a system that runs from its source.
//!
//! Only tracked files count, so the operator's `.env`, environments and earlier results stay behind.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Error, Preset};

pub(crate) struct Checkout {
    pub folder: PathBuf,
    /// With `-dirty` if a tracked file differs from it.
    pub commit: String,
    /// From `folder`.
    pub files: Vec<PathBuf>,
}

impl Preset {
    /// The first of the operator's checkouts that is of this system, if it needs one.
    pub(super) fn checkout_folder(&self) -> Result<Option<&PathBuf>, Error> {
        let Some(file) = &self.checkout_holds else { return Ok(None) };
        let found = self.checkouts.iter().find(|folder| folder.join(file).exists());
        found.map(Some).ok_or_else(|| Error::NoCheckout { preset: self.name.clone(), file: file.clone() })
    }

    pub(crate) fn checkout(&self) -> Result<Option<Checkout>, Error> {
        let read = |folder: &PathBuf| {
            Checkout::read(folder).map_err(|reason| Error::BadCheckout { folder: folder.clone(), reason })
        };
        self.checkout_folder()?.map(read).transpose()
    }
}

impl Checkout {
    fn read(folder: &Path) -> Result<Self, String> {
        let folder = folder.canonicalize().map_err(|error| error.to_string())?;
        let commit = git(&folder, &["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"])?;
        let listed = git(&folder, &["ls-files", "-z", "--recurse-submodules"])?;
        let files = listed.split(|&byte| byte == 0).map(|name| PathBuf::from(OsStr::from_bytes(name)));
        let is_there =
            |file: &PathBuf| folder.join(file).symlink_metadata().is_ok_and(|found| !found.is_dir());
        let files = Vec::from_iter(files.filter(is_there));
        if files.is_empty() {
            return Err("Git tracks none of its files".into());
        }
        Ok(Self { commit: String::from_utf8_lossy(&commit).trim().into(), files, folder })
    }
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new("git").args(arguments).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("`git` did not start: {error}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!("{:.300}", String::from_utf8_lossy(&output.stderr).trim())),
    }
}
