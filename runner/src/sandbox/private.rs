//! Finds what is private inside the folders that every sandbox may read.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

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
    let (mut found, mut folders) = (Vec::new(), VecDeque::from(SHARED_FOLDERS.map(PathBuf::from)));
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        let entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES).collect();
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        if has("task.toml") && has("evaluator")
            || has(layout::CATALOG) && has(layout::STREAMS)
            || has("default.key")
        {
            // A repository's history holds the evaluator's files too.
            found.extend(
                folder.ancestors().map(|above| above.join(".git")).filter(|history| history.exists()),
            );
            found.push(folder);
            continue;
        }
        let inner = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(
            inner
                .filter(|entry| !NOT_SEARCHED.iter().any(|name| entry.file_name() == *name))
                .map(|entry| entry.path()),
        );
    }
    found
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
