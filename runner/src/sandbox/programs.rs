//! Finds programs, and the files that they need when they are installed outside the system's folders.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::private;

const PROGRAM_FOLDERS: &[&str] = &["bin", "sbin", "shims"];

/// The parts of an installation prefix: a virtual environment, conda, pyenv, nvm, CUDA, TeX Live.
/// The prefix as a whole is never granted, as it may be a home folder or hold credentials.
const INSTALLED: &[&str] = &[
    "bin",
    "conda-meta",
    "etc",
    "include",
    "lib",
    "lib64",
    "libexec",
    "nvvm",
    "plugins",
    "pyenv.d",
    "pyvenv.cfg",
    "sbin",
    "share",
    "shims",
    "ssl",
    "targets",
    "version",
    "versions",
    "x86_64-conda-linux-gnu",
];

/// The absolute folders on this process's `PATH`.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The absolute path of what a shell would start for `name`.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    match name.contains('/') {
        true => std::path::absolute(name).ok().filter(|path| is_executable(path)),
        false => search_path().into_iter().map(|folder| folder.join(name)).find(|path| is_executable(path)),
    }
}

/// The installations of some programs, and of whatever else is on `PATH`.
pub struct Installed {
    /// What they need to run.
    pub readable: Vec<PathBuf>,
    /// The credentials in that, and other evaluators' folders among the system's.
    pub hidden: Vec<PathBuf>,
}

pub fn installed<'a>(programs: impl IntoIterator<Item = &'a Path>) -> Installed {
    static EVALUATORS: LazyLock<Vec<PathBuf>> = LazyLock::new(private::evaluators_folders);
    let mut paths = BTreeSet::new();
    let mut programs: Vec<PathBuf> = programs.into_iter().map(Into::into).collect();
    for folder in search_path() {
        if !add_prefix_of(&folder, &mut paths) {
            // It may be any folder at all, so only its programs are granted.
            let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            paths.extend(files.filter(|file| is_executable(file)));
        }
    }
    // A virtual environment's interpreter is a link into another installation.
    programs.extend(["python3", "node"].into_iter().filter_map(find_program));
    for program in programs {
        for path in [program.canonicalize().ok(), Some(program)].into_iter().flatten() {
            path.parent().map(|folder| add_prefix_of(folder, &mut paths));
            paths.extend(path.ancestors().filter(|folder| folder.ends_with("node_modules")).map(Into::into));
            paths.insert(path);
        }
    }
    let prefixes = paths.iter().filter(|path| path.ends_with("etc")).filter_map(|path| path.parent());
    let credentials = prefixes.filter(|prefix| prefix.parent().is_some()).flat_map(private::credentials_in);
    let hidden = Vec::from_iter(credentials.chain(EVALUATORS.iter().cloned()));
    Installed { readable: paths.into_iter().collect(), hidden }
}

/// Adds the installation that `folder` is the program folder of, if it is one.
fn add_prefix_of(folder: &Path, paths: &mut BTreeSet<PathBuf>) -> bool {
    let Some(prefix) = folder.parent().filter(|_| PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name)))
    else {
        return false;
    };
    // `~/.local/share` and a home folder's own `etc` and `share` hold personal data.
    let personal = prefix.ends_with(".local") || std::env::home_dir().is_some_and(|home| home == prefix);
    let parts =
        if personal { &["bin", "lib", "share/pipx", "share/uv/python", "share/uv/tools"] } else { INSTALLED };
    paths.extend(parts.iter().map(|part| prefix.join(part)));
    true
}
