//! Other tools' result files. Each headline is recomputed from the samples, under that tool's own rules.
//!
//! A format is one module with a [`Format`], listed in [`FORMATS`].

mod alpaca_eval;
mod arena_hard;
mod figures;
mod files;
mod harbor;
mod healthbench;
mod helm;
mod inspect;
mod json;
mod lm_eval;
mod mt_bench;
mod outcomes;
mod paperbench;
mod swe_bench;
mod tau_bench;
mod terminal_bench;

use std::collections::{BTreeMap, HashSet};
use std::io::Read as _;
use std::path::{Path, PathBuf};

pub(crate) use files::{Content, Files};
use rayon::prelude::*;
use scoreproof_ledger::Evidence;
use scoreproof_ledger::event::ImportedFile;
use scoreproof_rules::imported::{Detail, Results};

use super::error::At as _;
use super::{Audit, Check, Fault, Result, Score, Source, Store};

const FORMATS: [&Format; 12] = [
    &inspect::FORMAT,
    &terminal_bench::FORMAT,
    &lm_eval::FORMAT,
    &paperbench::FORMAT,
    &harbor::FORMAT,
    &alpaca_eval::FORMAT,
    &swe_bench::FORMAT,
    &mt_bench::FORMAT,
    &arena_hard::FORMAT,
    &tau_bench::FORMAT,
    &healthbench::FORMAT,
    &helm::FORMAT,
];
/// To be raised with each release whose readers make anything else of some file, down to the wording of a check.
pub(crate) const VERSION: u32 = 2;
/// How much of a file is looked at to recognise it.
const HEAD_BYTES: u64 = 64 << 10;
const MAX_NAME_BYTES: usize = 300;

type Recognised = Option<std::result::Result<Vec<PathBuf>, Fault>>;

pub(super) struct Format {
    pub name: &'static str,
    /// Given the start of a file, the files that make up its results, the main one first.
    recognise: fn(store: &Store, path: &Path, head: &str) -> Recognised,
    pub read: fn(&Files, Detail) -> std::result::Result<Results, Fault>,
}

/// The readers of result files, for [`scoreproof_verify::Options::readers`].
pub struct Readers;

impl scoreproof_rules::imported::Readers for Readers {
    fn version(&self) -> u32 {
        VERSION
    }

    fn read(
        &self,
        evidence: &Evidence,
        format: &str,
        files: &[ImportedFile],
        detail: Detail,
    ) -> Option<std::result::Result<Results, String>> {
        let format = FORMATS.into_iter().find(|known| known.name == format)?;
        let files = Files::of(
            files.iter().map(|file| (file.name.clone(), Content::Blob(evidence.clone(), file.blob))),
        );
        Some((format.read)(&files, detail).map_err(|fault| fault.to_string()))
    }
}

/// A file whose format is known.
pub(super) struct Found {
    pub format: &'static Format,
    /// The main one first.
    pub paths: Vec<PathBuf>,
}

impl Found {
    pub(crate) fn recognise(store: &Store, path: &Path) -> Result<Option<Self>> {
        // A pipe can be read only once, and then it is a table.
        if !store.is_file(path) {
            return Ok(None);
        }
        let mut head = Vec::new();
        store.open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).at(path.display())?;
        let head = String::from_utf8_lossy(&head);
        let head = head.trim_start_matches('\u{feff}').trim_start();
        let Some((format, paths)) =
            FORMATS.into_iter().find_map(|format| Some((format, (format.recognise)(store, path, head)?)))
        else {
            return Ok(None);
        };
        Ok(Some(Self { format, paths: paths.at(path.display())? }))
    }

    /// The result files below a folder, each once, in the order of their names.
    pub fn below(store: &Store, folder: &Path) -> Result<Vec<(PathBuf, Result<Self>)>> {
        let (mut found, mut claimed) = (BTreeMap::new(), HashSet::new());
        // A run's own file stands above its trials', and claims them.
        for path in store.walk(folder).at(folder.display())? {
            if let Some(file) =
                (!claimed.contains(&path)).then(|| Self::recognise(store, &path).transpose()).flatten()
            {
                for companion in file.iter().flat_map(|file| &file.paths[1..]) {
                    found.remove(companion);
                    claimed.insert(companion.clone());
                }
                found.insert(file.as_ref().map_or(path, |file| file.paths[0].clone()), file);
            }
        }
        Ok(found.into_iter().collect())
    }

    pub fn audit(self, store: &Store) -> Result<Source> {
        let path = &self.paths[0];
        let results = (self.format.read)(&Files::at(store, &self.paths), Detail::Checks).at(path.display())?;
        let Results { summary, checks, main, systems, rubric, .. } = results;
        let each = main
            .map(|main| (summary.model, main))
            .into_iter()
            .chain(systems.into_iter().map(|(system, main)| (Some(system), main)));
        let scores = each.map(|(system, main)| Score { task: summary.task.clone(), system, main }).collect();
        let source = Source::new(path, self.format.name, summary.notes, checks);
        Ok(Source { judge_failures: summary.judge_failures, rubric, scores, ..source })
    }
}

/// For a file that stands alone.
fn alone(path: &Path, is_ours: bool) -> Recognised {
    is_ours.then(|| Ok(vec![path.into()]))
}

/// The folder that many levels above `path`.
fn above(path: &Path, levels: usize) -> PathBuf {
    let up = |mut folder: PathBuf, _| {
        if folder.file_name().is_none() || !folder.pop() {
            folder.push("..");
        }
        folder
    };
    (0..levels).fold(path.into(), up)
}

/// One file that cannot be read does not hide the others: it is incomplete.
pub(super) fn audit_folder(store: &Store, folder: &Path) -> Result<Audit> {
    let audit = |(path, found): (PathBuf, Result<Found>)| {
        found.and_then(|found| found.audit(store)).unwrap_or_else(|error| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let check =
                Check::incomplete(&stem, "the file", "every figure", "-".into(), error.fault.to_string());
            Source::new(&path, "unreadable", Vec::new(), vec![check])
        })
    };
    let found = Found::below(store, folder)?;
    if found.is_empty() {
        return Err(Fault::NoResultsInFolder.at(folder.display()));
    }
    Ok(Audit { sources: found.into_par_iter().map(audit).collect() })
}

/// At most `bytes` of a text, so that an entry can hold it.
fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

fn clip_name(text: &str) -> String {
    clip(text, MAX_NAME_BYTES)
}

/// A question or an answer.
fn clip_short(text: &str) -> String {
    clip(text, 1000)
}

/// A judge's words.
fn clip_long(text: &str) -> String {
    clip(text, 6000)
}
