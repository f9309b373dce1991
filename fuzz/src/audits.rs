//! What people publish without a ledger.

use std::path::Path;
use std::sync::LazyLock;

use scoreproof_audit::{self as audit, NamedProfile, Options, ResultFile};
use scoreproof_fixtures::{audits, profiles};

use crate::folder_of;

static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    let files = profiles::names().filter_map(profiles::find);
    let known = files.map(|file| NamedProfile::new(&file, &file.name).unwrap()).collect();
    Options { known, ..Options::default() }
});

/// As a table, and as an audit file over the papers' tables.
pub fn tables(input: &[u8]) {
    let _ = audit::audit_table(Path::new("table"), input, &OPTIONS);
    let published = |path: &Path| Ok(audits::table(path).unwrap_or_default().into());
    if let Ok(text) = str::from_utf8(input) {
        let _ = audit::audit_relations(Path::new("audit.toml"), text, &published, &OPTIONS);
    }
}

/// A form feed before a brace or a bracket parts a main file from one that belongs with it, such as lm-eval's samples.
pub fn result_files(input: &[u8]) {
    let parted = input.windows(2).position(|pair| pair == b"\x0c{" || pair == b"\x0c[");
    let (results, samples) = parted.map_or((input, &[][..]), |at| (&input[..at], &input[at + 1..]));
    let folder = folder_of(&[
        ("results_2026-01-01T00-00-00.000000.json", results),
        ("samples_synthetic_2026-01-01T00-00-00.000000.jsonl", samples),
        ("stats.json", results),
        ("per_instance_stats.json", samples),
        ("trial/result.json", samples),
        ("instance/report.json", samples),
    ]);
    for file in ResultFile::find(folder.path()).into_iter().flatten().flatten() {
        let _ = file.prepare(true);
    }
}
