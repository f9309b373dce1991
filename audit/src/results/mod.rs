//! Other tools' result files. Each headline is recomputed from the samples, under that tool's own rules.
//!
//! A format is one module with a [`Format`], listed in [`FORMATS`].

pub(crate) mod entries;
mod figures;
mod files;
mod inspect;
mod json;
mod lm_eval;
mod paperbench;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};

pub(crate) use files::Content;
use files::Files;
use rayon::prelude::*;
use scoreproof_ledger::event::{ImportEvent, ImportedResults};
use scoreproof_ledger::files::name_of;

use super::error::At as _;
use super::{Audit, Check, Fault, Result, Rubric, Source};

const FORMATS: [&Format; 3] = [&inspect::FORMAT, &lm_eval::FORMAT, &paperbench::FORMAT];
/// How much of a file is looked at to recognise it.
const HEAD_BYTES: u64 = 64 << 10;
const MAX_NAME_BYTES: usize = 300;

type Recognised = Option<std::result::Result<Vec<PathBuf>, Fault>>;

pub(super) struct Format {
    pub name: &'static str,
    /// Given the start of a file, the files that make up its results, the main one first.
    recognise: fn(path: &Path, head: &str) -> Recognised,
    read: fn(&Files, Detail) -> std::result::Result<Results, Fault>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Checks,
    /// Also every judge call and score.
    Samples,
}

#[derive(Default)]
pub(super) struct Results {
    pub summary: ImportedResults,
    pub checks: Vec<Check>,
    pub samples: Vec<ImportEvent>,
    rubric: Option<Rubric>,
}

/// A file whose format is known.
pub(super) struct Found {
    pub format: &'static Format,
    pub path: PathBuf,
    /// With those that belong with it, by their names.
    pub paths: BTreeMap<String, PathBuf>,
}

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.into_iter().find(|format| format.name == name)
    }
}

impl Found {
    pub(crate) fn recognise(path: &Path) -> Result<Option<Self>> {
        // A pipe can be read only once, and then it is a table.
        if !path.metadata().at(path.display())?.is_file() {
            return Ok(None);
        }
        let mut head = Vec::new();
        File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).at(path.display())?;
        let head = String::from_utf8_lossy(&head);
        let head = head.trim_start_matches('\u{feff}').trim_start();
        let Some((format, paths)) =
            FORMATS.into_iter().find_map(|format| Some((format, (format.recognise)(path, head)?)))
        else {
            return Ok(None);
        };
        let paths = paths.at(path.display())?;
        let path = paths[0].clone();
        Ok(Some(Self { format, path, paths: paths.into_iter().map(|path| (name_of(&path), path)).collect() }))
    }

    /// The result files below a folder, each once, in the order of their names.
    pub fn below(folder: &Path) -> Result<Vec<(PathBuf, Result<Self>)>> {
        let visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        let mut found = BTreeMap::new();
        for entry in walkdir::WalkDir::new(folder).into_iter().filter_entry(visible) {
            let path = entry.map_err(std::io::Error::from).at(folder.display())?.into_path();
            if let Some(file) = Self::recognise(&path).transpose() {
                found.insert(file.as_ref().map_or(path, |file| file.path.clone()), file);
            }
        }
        Ok(found.into_iter().collect())
    }

    pub fn audit(self) -> Result<Source> {
        let contents = self.paths.into_iter().map(|(name, path)| (name, Content::Path(path))).collect();
        let files = Files { main: name_of(&self.path), contents };
        let results = (self.format.read)(&files, Detail::Checks).at(self.path.display())?;
        let source = Source::new(&self.path, self.format.name, results.summary.notes, results.checks);
        Ok(Source { judge_failures: results.summary.judge_failures, rubric: results.rubric, ..source })
    }
}

/// One file that cannot be read does not hide the others: it is incomplete.
pub(super) fn audit_folder(folder: &Path) -> Result<Audit> {
    let audit = |(path, found): (PathBuf, Result<Found>)| {
        found.and_then(Found::audit).unwrap_or_else(|error| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let check =
                Check::incomplete(&stem, "the file", "every figure", "-".into(), error.fault.to_string());
            Source::new(&path, "unreadable", Vec::new(), vec![check])
        })
    };
    let found = Found::below(folder)?;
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
