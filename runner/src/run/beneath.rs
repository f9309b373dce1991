//! Reads and writes in a folder that the agent controls.
//!
//! The runner is outside the isolation, so it follows no link there and opens nothing but plain files.

use std::fs::File;
use std::io::{self, Write as _};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self, AtFlags, Mode, OFlags};
use scoreproof_ledger::tree::is_safe_path;

#[cfg(target_os = "linux")]
const TO_PASS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const TO_PASS: OFlags = OFlags::RDONLY;
const FOLDER: OFlags = TO_PASS.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
/// Without `NONBLOCK`, opening a FIFO would wait for its other end.
const FILE: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

pub(crate) struct Beneath(OwnedFd);

/// Opens a file that a listing has just found, unless it has become something else.
pub(crate) fn open_plain(path: &Path) -> io::Result<File> {
    plain(fs::open(path, FILE, Mode::empty())?)
}

fn plain(file: OwnedFd) -> io::Result<File> {
    let file = File::from(file);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a plain file")) }
}

impl Beneath {
    pub fn new(root: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(root, FOLDER, Mode::empty())?))
    }

    pub fn open(&self, path: &str) -> io::Result<File> {
        let (folder, name) = self.folder_of(path, false)?;
        plain(fs::openat(folder, name, FILE, Mode::empty())?)
    }

    pub fn append(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let (folder, name) = self.folder_of(path, true)?;
        let flags = FILE | OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE;
        plain(fs::openat(folder, name, flags, Mode::from(0o644))?)?.write_all(bytes)
    }

    /// A reader sees the old content or the new.
    pub fn replace(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let (folder, name) = self.folder_of(path, true)?;
        let draft = format!(".{name}.new");
        let _ = fs::unlinkat(&folder, &draft, AtFlags::empty());
        let flags = FILE | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        File::from(fs::openat(&folder, &draft, flags, Mode::from(0o644))?).write_all(bytes)?;
        Ok(fs::renameat(&folder, &draft, &folder, name)?)
    }

    fn folder_of<'a>(&self, path: &'a str, create: bool) -> io::Result<(OwnedFd, &'a str)> {
        if !is_safe_path(path) {
            return Err(io::Error::other("it is not a path inside the workspace"));
        }
        let mut parts = path.split('/');
        let (name, mut folder) = (parts.next_back().unwrap_or(path), self.0.try_clone()?);
        for part in parts {
            if create {
                // If it fails for any reason but that it exists, so does the opening below.
                let _ = fs::mkdirat(&folder, part, Mode::from(0o755));
            }
            folder = fs::openat(&folder, part, FOLDER, Mode::empty())?;
        }
        Ok((folder, name))
    }
}
