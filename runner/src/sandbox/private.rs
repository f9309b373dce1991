//! Finds what is private inside the folders that every sandbox may read.

use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::bytes::Regex;
use scoreproof_ledger::layout;
use walkdir::WalkDir;

/// The system's folders in which people put things of their own.
const SHARED_FOLDERS: [&str; 5] = ["/opt", "/usr/local", "/usr/src", "/usr/share", "/etc"];
/// What installations are made of. Nobody keeps a task there, and they hold most of a system's folders.
const NOT_SEARCHED: [&str; 14] = [
    ".git",
    "conda-meta",
    "doc",
    "fonts",
    "icons",
    "include",
    "lib",
    "lib64",
    "locale",
    "man",
    "node_modules",
    "pkgs",
    "texmf-dist",
    "zoneinfo",
];
/// A folder is private if it has both names of a pair.
const MARKS: [[&str; 2]; 3] =
    [["task.toml", "evaluator"], [layout::CATALOG, layout::STREAMS], ["default.key"; 2]];
/// The shallowest come first.
const MAX_FOLDERS: usize = 4000;
const MAX_ENTRIES: usize = 2000;
const MAX_SETTINGS_BYTES: u64 = 64 << 10;

/// Where conda keeps the variables that it sets for an environment.
const CONDA_VARIABLES: [&str; 3] = ["conda-meta/state", "etc/conda/activate.d", "etc/conda/deactivate.d"];
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?im-u)^[^#\n]*((key|token|secret|password|passwd|auth)["']?[ \t]*[=:][ \t]*["']?[\w/+-]{4}|://[^/\s:@]+:[^/\s@]+@)"#;
    Regex::new(pattern).expect("the pattern is fixed")
});

/// Other tasks, ledgers, keys and runs under the system's folders.
pub(crate) fn evaluators_folders() -> Vec<PathBuf> {
    let (mut found, mut level, mut room) =
        (Vec::new(), Vec::from(SHARED_FOLDERS.map(PathBuf::from)), MAX_FOLDERS);
    while !level.is_empty() {
        room -= level.len();
        let inner: Vec<_> = level.par_iter().map(|folder| folders_unless_private(folder)).collect();
        for (folder, _) in level.iter().zip(&inner).filter(|(_, inner)| inner.is_none()) {
            // A repository's history holds the evaluator's files too.
            found.extend(
                folder.ancestors().map(|above| above.join(".git")).filter(|history| history.exists()),
            );
            found.push(folder.clone());
        }
        level = inner.into_iter().flatten().flatten().take(room).collect();
    }
    found
}

fn folders_unless_private(folder: &Path) -> Option<Vec<PathBuf>> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    let entries = Vec::from_iter(entries.map(|entry| (entry.file_name(), entry)));
    let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
    if MARKS.iter().any(|names| names.iter().all(|name| has(name))) {
        return None;
    }
    let inner = entries.iter().filter(|(_, entry)| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    // Most folders have none inside, and asking those for the marks is cheaper than listing them.
    // Their count of links shows that, on a file system where this folder's own count is right.
    let counting = folder.metadata().ok().filter(|own| own.nlink() == 2 + inner.clone().count() as u64);
    let is_leaf = |entry: &DirEntry| {
        counting
            .as_ref()
            .is_some_and(|own| entry.metadata().is_ok_and(|it| (it.dev(), it.nlink()) == (own.dev(), 2)))
    };
    let searched = inner.filter(|(name, entry)| {
        !NOT_SEARCHED.iter().any(|skipped| name == skipped)
            && (!is_leaf(entry)
                || MARKS.iter().any(|[mark, _]| entry.path().join(mark).symlink_metadata().is_ok()))
    });
    Some(searched.map(|(_, entry)| entry.path()).collect())
}

/// The files in which the installation at `prefix`, and its environments, keep credentials.
pub(super) fn credentials_in(prefix: &Path) -> Vec<PathBuf> {
    let children =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut found = Vec::new();
    for prefix in
        children(prefix.join("envs")).chain(children(prefix.join("versions"))).chain([prefix.into()])
    {
        found.extend(CONDA_VARIABLES.map(|path| prefix.join(path)).into_iter().filter(|path| path.exists()));
        let named = [".condarc", ".env", ".npmrc", "condarc", "conda-meta/history", "pip.conf"]
            .map(|name| prefix.join(name));
        let scripts = ["activate", "activate.csh", "activate.fish", "postactivate"]
            .map(|name| prefix.join("bin").join(name));
        // OpenSSL's sample settings hold sample passwords, and it does not start without them.
        let settings = WalkDir::new(prefix.join("etc"))
            .max_depth(3)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "ssl");
        let holds_one = |path: &PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SETTINGS_BYTES)
                && std::fs::read(path).is_ok_and(|text| CREDENTIAL.is_match(&text))
        };
        found.extend(
            named
                .into_iter()
                .chain(scripts)
                .chain(settings.flatten().map(|entry| entry.into_path()))
                .filter(holds_one),
        );
    }
    found
}
