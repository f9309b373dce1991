//! Tells caches and installed packages, which can be had again, from an agent's own work.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use super::beneath::open_plain;

/// See <https://bford.info/cachedir/>.
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
const CONDA_FOLDERS: [&str; 14] = [
    "bin",
    "compiler_compat",
    "conda-meta",
    "condabin",
    "etc",
    "include",
    "lib",
    "libexec",
    "man",
    "pkgs",
    "sbin",
    "share",
    "ssl",
    "x86_64-conda-linux-gnu",
];
/// From the agent's home. Not all of `.cache`: an agent may save its own work beside a download.
pub(super) const IN_HOME: [&str; 21] = [
    ".cache/claude-cli-nodejs",
    ".cache/fontconfig",
    ".cache/huggingface/datasets",
    ".cache/huggingface/hub",
    ".cache/huggingface/xet",
    ".cache/matplotlib",
    ".cache/node-gyp",
    ".cache/pip",
    ".cache/torch/hub",
    ".cache/torch_extensions",
    ".cache/uv",
    ".cache/venv",
    ".cache/typescript",
    ".cargo/registry",
    ".conda/pkgs",
    ".local/lib",
    ".npm",
    ".nv",
    ".profile",
    ".rustup",
    ".triton",
];

/// The programs and data that pip has put in `home` beside its packages, as their `RECORD` files list them.
pub(super) fn beside_packages(home: &Path) -> Vec<PathBuf> {
    let (local, mut files) = (home.join(".local"), Vec::new());
    let found = walkdir::WalkDir::new(local.join("lib")).min_depth(4).max_depth(4).into_iter().flatten();
    for record in found.filter(|entry| entry.file_name() == "RECORD") {
        let text = open_plain(record.path())
            .and_then(|file| std::io::read_to_string(file.take(64 << 20)))
            .unwrap_or_default();
        files.extend(
            text.lines()
                .filter_map(|line| Some(local.join(line.strip_prefix("../../../")?.split(',').next()?))),
        );
    }
    files
}

fn is_only_conda(folder: &Path) -> bool {
    let is_its_own = |name: &str| name.starts_with('.') || CONDA_FOLDERS.contains(&name);
    folder.join("conda-meta").exists()
        && folder.read_dir().is_ok_and(|entries| {
            entries.flatten().all(|entry| is_its_own(&entry.file_name().to_string_lossy()))
        })
}

/// A project may have its environment at its root, so only the environment's own parts count.
pub(super) fn is_installed(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let has_above =
        |levels, marker| folder.ancestors().nth(levels).is_some_and(|above| above.join(marker).exists());
    let is_tagged = || {
        let mut start = [0; 43];
        let tag = open_plain(&folder.join("CACHEDIR.TAG"));
        tag.and_then(|mut tag| tag.read_exact(&mut start)).is_ok() && start == *CACHE_SIGNATURE
    };
    matches!(&*name, "__pycache__" | "node_modules")
        || name == "site-packages" && (has_above(3, "pyvenv.cfg") || has_above(3, "conda-meta"))
        || CONDA_FOLDERS.contains(&&*name) && folder.parent().is_some_and(is_only_conda)
        // uv tags every environment that it makes.
        || is_tagged() && !has_above(0, "pyvenv.cfg") && !has_above(0, "conda-meta")
}
