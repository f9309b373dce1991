//! The paths that a sandbox may read and write, with the hidden ones cut out.

use std::path::{Path, PathBuf};

use super::Sandbox;

/// Programs, libraries and settings. `resolv.conf` is often a link into `/run`.
pub(super) const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt",
    "/proc",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/texmf",
];

/// Harmless devices, and the sockets that look up users and hosts.
const SHARED: &[&str] = &[
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
    "/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/var/lib/sss/pipes/nss",
];

/// Python's multiprocessing needs it.
pub(super) const SHARED_MEMORY: &str = "/dev/shm";

/// Each path is real: no part of it is a link.
#[derive(Default)]
pub(super) struct Grants {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Writable too, but nobody's to keep.
    pub devices: Vec<PathBuf>,
    /// Those that would be readable but for a hidden file in them.
    pub listable: Vec<PathBuf>,
    /// The links on the way to those, or among them.
    pub links: Vec<PathBuf>,
}

impl Grants {
    pub fn of(sandbox: &Sandbox) -> Self {
        let hidden: Vec<_> = sandbox.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut links = Vec::new();
        let mut grant = |defaults: &[&str], own: &[PathBuf]| {
            let mut granted = Vec::new();
            for path in defaults.iter().map(Path::new).chain(own.iter().map(PathBuf::as_path)) {
                let Ok(real) = path.canonicalize() else { continue };
                links.extend(
                    path.ancestors().filter(|part| real != path && part.is_symlink()).map(PathBuf::from),
                );
                around_hidden(real, &hidden, &mut granted, &mut links);
            }
            granted
        };
        let (readable, writable) = (grant(SYSTEM, &sandbox.readable), grant(&[], &sandbox.writable));
        let devices = grant(&[SHARED, &[SHARED_MEMORY]].concat(), &[]);
        let folders = hidden.iter().filter(|path| path.is_file()).filter_map(|file| file.parent());
        let listable = folders.filter(|folder| sandbox.readable.iter().any(|path| folder.starts_with(path)));
        Self { readable, writable, devices, listable: listable.map(Into::into).collect(), links }
    }
}

/// Landlock has no rule that denies. So a folder above a hidden path is granted child by child.
fn around_hidden(path: PathBuf, hidden: &[PathBuf], granted: &mut Vec<PathBuf>, links: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
        granted.push(path);
    } else if !hidden.contains(&path) {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            // A rule on a link would be a rule on its target.
            match entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                true => around_hidden(entry.path(), hidden, granted, links),
                false => links.push(entry.path()),
            }
        }
    }
}
