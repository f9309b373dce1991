//! The library of Academic Cognition Skills: what reviewers in a field ask of a piece of research.

mod distill;
pub(super) mod lexical;
mod rerank;
mod search;
mod talk;
pub mod themes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use distill::{Distilled, distill};
pub use rerank::{Reranked, rerank};
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{BlobId, json};
use scoreproof_rules::judge::checks::citations::title_key;
pub use search::{Hit, Index};
use serde::{Deserialize, Serialize};

/// The file in a folder of imported tasks that holds the library.
pub(crate) const LIBRARY_FILE: &str = "acs-library.json";
/// How many skills a proposal is rated by.
pub const TOP: usize = 5;
/// Ten times the benchmark's own library of 7,000 papers.
const MAX_LIBRARY_MIB: u64 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
    #[error(transparent)]
    Model(#[from] crate::model::Error),
    #[error("{} {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("the embeddings server {0}")]
    Embeddings(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Principle {
    pub title: String,
    pub definition: String,
    pub criteria: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub principle: Principle,
    pub theme: String,
    pub sub_theme: Option<String>,
    /// The paper that it was drawn from.
    pub source: String,
    /// That paper's core scientific question.
    pub question: Option<String>,
    /// The model that wrote it. `None` for the data set's own principles.
    pub written_by: Option<JudgeSpec>,
}

/// In the order of theme, sub-theme and source.
#[derive(Clone, Debug, Default)]
pub struct Library {
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LibraryFile<Entries> {
    /// Someone who edits the entries leaves it out.
    version: Option<BlobId>,
    entries: Entries,
}

impl Principle {
    pub fn text(&self) -> String {
        let criteria: String = self.criteria.iter().map(|criterion| format!("\n- {criterion}")).collect();
        format!("{}\n{}{criteria}", self.title, self.definition)
    }
}

impl Library {
    /// Of principles that differ only in case and punctuation, the first is kept.
    pub fn new(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut seen = BTreeSet::new();
        let is_new = |entry: &Entry| seen.insert(BlobId::of(title_key(&entry.principle.text()).as_bytes()));
        let mut entries: Vec<Entry> = entries.into_iter().filter(is_new).collect();
        entries.sort_by(|a, b| (&a.theme, &a.sub_theme, &a.source).cmp(&(&b.theme, &b.sub_theme, &b.source)));
        Self { entries }
    }

    /// The hash of its entries.
    pub fn version(&self) -> BlobId {
        BlobId::of(&json::encode(&self.entries))
    }

    /// The libraries in these files, or in these folders of imported tasks, as one.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Error> {
        let read = |path: &PathBuf| {
            let path = if path.is_dir() { path.join(LIBRARY_FILE) } else { path.clone() };
            Self::read(&path).map_err(|reason| Error::Unreadable { path, reason })
        };
        let mut libraries: Vec<Self> = paths.iter().map(read).collect::<Result<_, _>>()?;
        match libraries.len() {
            1 => Ok(libraries.remove(0)),
            _ => Ok(Self::new(libraries.into_iter().flat_map(|library| library.entries))),
        }
    }

    fn read(path: &Path) -> Result<Self, String> {
        let file: LibraryFile<Vec<Entry>> =
            serde_json::from_str(&crate::text_file::read_within(path, MAX_LIBRARY_MIB)?)
                .map_err(|error| format!("is not an ACS library ({error})"))?;
        let library = Self { entries: file.entries };
        match file.version.is_none_or(|stated| stated == library.version()) {
            true => Ok(library),
            false => Err("was edited, so it is not the version that it states: remove its `version`".into()),
        }
    }

    /// Replaces `path` in one step.
    pub fn save(&self, path: &Path) -> scoreproof_ledger::Result<()> {
        let file = LibraryFile { version: Some(self.version()), entries: &self.entries };
        let text = serde_json::to_string_pretty(&file).expect("entries are plain data") + "\n";
        scoreproof_ledger::disk::save(path, text)
    }
}

pub fn read_topic(path: &Path) -> Result<String, Error> {
    crate::text_file::read(path).map_err(|reason| Error::Unreadable { path: path.into(), reason })
}
