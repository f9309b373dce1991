//! What an audit finds: one check for each published number.

use std::path::Path;

use scoreproof_ledger::Sha256;
use scoreproof_ledger::event::JudgeFailures;
pub use scoreproof_ledger::event::{AuditVerdict as Verdict, ImportedCheck as Check};
use serde::Serialize;

/// The checks of one or several files.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub sources: Vec<Source>,
}

/// A file that was audited.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub path: String,
    /// `table`, `audit`, or the name of a result format.
    pub format: &'static str,
    /// How the file was read, and what else a reviewer should know of it.
    pub notes: Vec<String>,
    pub judge_failures: Vec<JudgeFailures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rubric: Option<Rubric>,
    #[serde(skip)]
    pub checks: Vec<Check>,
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

impl Source {
    pub(super) fn new(path: &Path, format: &'static str, notes: Vec<String>, checks: Vec<Check>) -> Self {
        Self {
            path: path.display().to_string(),
            format,
            notes,
            judge_failures: Vec::new(),
            rubric: None,
            checks,
        }
    }
}

impl From<Source> for Audit {
    fn from(source: Source) -> Self {
        Self { sources: vec![source] }
    }
}

impl Audit {
    /// Joins audits, and says of each graded file whether a rubric among them is the one it was graded under.
    pub fn joined(audits: impl IntoIterator<Item = Self>) -> Self {
        let mut sources: Vec<Source> = audits.into_iter().flat_map(|audit| audit.sources).collect();
        let bare = |source: &Source| {
            Some((source.path.clone(), source.rubric.clone().filter(|rubric| !rubric.graded)?))
        };
        let rubrics: Vec<(String, Rubric)> = sources.iter().filter_map(bare).collect();
        for source in &mut sources {
            let Some(own) = source.rubric.as_ref().filter(|rubric| rubric.graded) else { continue };
            for (path, rubric) in rubrics.iter().filter(|(_, rubric)| rubric.id == own.id) {
                let relation = match (rubric.sha256 == own.sha256, rubric.structure == own.structure) {
                    (true, _) => "is the one in",
                    (false, true) => "differs only in wording from",
                    (false, false) => "differs in items or weights from",
                };
                source.notes.push(format!("its rubric {relation} {path}"));
            }
        }
        Self { sources }
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.sources.iter().flat_map(|source| &source.checks)
    }

    /// The worst verdict. An audit that could check nothing is incomplete.
    pub fn verdict(&self) -> Verdict {
        Verdict::worst(self.checks())
    }
}
