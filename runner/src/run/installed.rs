//! Tells caches and installed packages, which can be had again, from an agent's own work.

use std::io::Read as _;
use std::path::Path;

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
/// From the agent's home.
pub(super) const IN_HOME: [&str; 12] = [
    ".cache",
    ".cargo/registry",
    ".conda",
    ".local/bin",
    ".local/include",
    ".local/lib",
    ".local/share/man",
    ".npm",
    ".nv",
    ".profile",
    ".rustup",
    ".triton",
];

/// A project may have its environment at its root, so only the environment's own parts count.
pub(super) fn is_installed(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let has_above =
        |levels, marker| folder.ancestors().nth(levels).is_some_and(|above| above.join(marker).exists());
    let is_tagged = || {
        let mut start = [0; 43];
        let tag = super::beneath::open_plain(&folder.join("CACHEDIR.TAG"));
        tag.and_then(|mut tag| tag.read_exact(&mut start)).is_ok() && start == *CACHE_SIGNATURE
    };
    matches!(&*name, "__pycache__" | "node_modules")
        || name == "site-packages" && has_above(3, "pyvenv.cfg")
        || CONDA_FOLDERS.contains(&&*name) && has_above(1, "conda-meta")
        // uv tags every environment that it makes.
        || is_tagged() && !has_above(0, "pyvenv.cfg") && !has_above(0, "conda-meta")
}
