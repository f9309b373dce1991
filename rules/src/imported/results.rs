//! What a reader makes of result files. The readers themselves are handed in, so that a verdict need not link them.

use std::fmt;

use scoreproof_ledger::event::{
    AuditVerdict, ImportEvent, ImportedCall, ImportedCheck, ImportedFile, ImportedResults, ImportedScore,
};
use scoreproof_ledger::{BlobId, Error, Evidence, Sha256};
use serde::Serialize;

use crate::external::{LoggedCall, Main};

/// So that the summary fits one entry. Those with failures come first.
const MAX_FAILURE_COUNTS: usize = 64;

pub trait Readers: Send + Sync {
    /// It changes whenever they make other entries of some file.
    fn version(&self) -> u32;

    /// `None` for an unknown format. The main file comes first.
    fn read(
        &self,
        evidence: &Evidence,
        format: &str,
        files: &[ImportedFile],
        detail: Detail,
    ) -> Option<Result<Results, String>>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Checks,
    /// Also every call and sample.
    Samples,
}

#[derive(Default)]
pub struct Results {
    pub summary: ImportedResults,
    pub checks: Vec<ImportedCheck>,
    /// `None` where the samples do not establish one.
    pub main: Option<Main>,
    /// In its place, where the files hold several systems.
    pub systems: Vec<(String, Main)>,
    pub samples: Vec<Sample>,
    pub calls: Vec<LoggedCall>,
    /// Its tool writes down every model call, so a lack of them counts.
    pub logs_calls: bool,
    pub rubric: Option<Rubric>,
}

/// The rubric that a file was graded under, or that it is.
#[derive(Clone, Debug, Serialize)]
pub struct Rubric {
    /// It outlives edits to the rubric.
    pub id: String,
    pub sha256: Sha256,
    /// Of its ids and weights, without the wording.
    pub structure: Sha256,
    pub graded: bool,
}

/// One sample, or one leaf of a rubric. Long text is cut short.
#[derive(Clone, Default, Serialize)]
pub struct Sample {
    pub judge_calls: Vec<ImportedCall>,
    pub scores: Vec<ImportedScore>,
    pub choices: Vec<String>,
    pub target: Option<String>,
}

#[derive(Debug)]
pub enum Unread {
    Unfinished,
    NoReaders,
    UnknownFormat(String),
    Absent(BlobId),
    Fault(String),
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfinished => write!(f, "it was never finished; import its files again"),
            Self::NoReaders => write!(f, "no readers of result files were given"),
            Self::UnknownFormat(format) => write!(f, "the format `{format:.60}` is not known"),
            Self::Absent(blob) => Error::MissingBlob(*blob).fmt(f),
            Self::Fault(fault) => write!(f, "its file cannot be read: {fault}"),
        }
    }
}

pub fn read(
    evidence: &Evidence,
    readers: Option<&dyn Readers>,
    format: &str,
    files: &[ImportedFile],
    detail: Detail,
) -> Result<Results, Unread> {
    if let Some(file) = files.iter().find(|file| evidence.blob_size(file.blob).is_none()) {
        return Err(Unread::Absent(file.blob));
    }
    let read = readers.ok_or(Unread::NoReaders)?.read(evidence, format, files, detail);
    read.ok_or_else(|| Unread::UnknownFormat(format.into()))?.map_err(Unread::Fault)
}

/// The same for the same files, under any names.
pub fn content<'a>(files: impl Iterator<Item = &'a ImportedFile>) -> BlobId {
    BlobId::of(&Vec::from_iter(files.flat_map(|file| file.blob.0)))
}

impl Results {
    /// Where its `systems` are only one, that one's score is the main one.
    pub fn settled(mut self) -> Self {
        if let Some((system, main)) = self.systems.pop() {
            match self.systems.is_empty() {
                true => (self.summary.model, self.main) = (Some(system), Some(main)),
                false => self.systems.push((system, main)),
            }
        }
        self
    }

    pub fn verdict(&self) -> AuditVerdict {
        // Files that state no figure have none that could be wrong.
        if self.checks.is_empty() { AuditVerdict::Match } else { AuditVerdict::worst(&self.checks) }
    }

    pub fn contradiction(&self) -> Option<&ImportedCheck> {
        self.checks.iter().find(|check| check.verdict == AuditVerdict::Mismatch)
    }

    /// The error says why there is none.
    pub fn score(&self) -> Result<&Main, String> {
        if let Some(check) = self.contradiction() {
            return Err(format!("its own figures disagree, in {} {}", check.row, check.column));
        } else if !self.systems.is_empty() {
            return Err(format!(
                "it holds {} systems, which `scoreproof leaderboard` ranks",
                self.systems.len()
            ));
        }
        let open = self.checks.iter().find(|check| check.verdict != AuditVerdict::Match);
        self.main
            .as_ref()
            .ok_or_else(|| open.map_or("its files give no score".into(), |check| check.how.clone()))
    }

    /// What must stand beside one of its scores.
    pub fn caveats(&self, main: Option<&Main>) -> Vec<String> {
        let variants = main.iter().flat_map(|main| &main.variants);
        let variants = variants.map(|(how, value)| format!("{} {how}", crate::words::figure(*value)));
        self.summary.notes.iter().cloned().chain(variants).collect()
    }

    /// The entries of an import of `files`, after readers of that `version`.
    pub fn events(&self, files: impl Iterator<Item = ImportedFile>, version: u32) -> Vec<ImportEvent> {
        let mut summary = ImportedResults { rules: version, ..self.summary.clone() };
        summary.judge_failures.sort_by_key(|count| count.failures == 0);
        summary.judge_failures.truncate(MAX_FAILURE_COUNTS);
        let samples = self.samples.iter().flat_map(|sample| {
            let calls = sample.judge_calls.iter().cloned().map(ImportEvent::ImportedCall);
            calls.chain(sample.scores.iter().cloned().map(ImportEvent::ImportedScore))
        });
        let files = files.map(ImportEvent::ImportedFile).chain([ImportEvent::ImportedResults(summary)]);
        files.chain(self.checks.iter().cloned().map(ImportEvent::ImportedCheck)).chain(samples).collect()
    }
}
