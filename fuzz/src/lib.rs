//! What `fuzz/run` feeds arbitrary bytes to. An error is a fine answer; a panic, a hang or a flood is not.

mod audits;
mod evidence;
mod replies;

pub type Target = fn(&[u8]);

/// Panics on an unknown name.
pub fn target(name: &str) -> Target {
    match name {
        "entries" => evidence::entries,
        "bundles" => evidence::bundles,
        "notes" => evidence::notes,
        "replies" => replies::judge_replies,
        "claims" => replies::claim_events,
        "tables" => audits::tables,
        "results" => audits::result_files,
        _ => panic!("no fuzz target is named `{name}`"),
    }
}

/// A fresh folder that holds `files`.
fn folder_of(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, bytes) in files.iter().map(|(name, bytes)| (folder.path().join(name), bytes)) {
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, bytes)).unwrap();
    }
    folder
}
