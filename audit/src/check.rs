//! What an audit finds: one check for each published number.

use std::path::Path;

use scoreproof_ledger::event::JudgeFailures;
pub use scoreproof_ledger::event::{AuditVerdict as Verdict, ImportedCheck as Check};
use scoreproof_rules::external::Main;
use scoreproof_rules::imported::Rubric;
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
    /// What its samples give, for each system in it.
    pub scores: Vec<Score>,
    #[serde(skip)]
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub task: String,
    pub system: Option<String>,
    #[serde(flatten)]
    pub main: Main,
}

impl Source {
    pub(super) fn new(path: &Path, format: &'static str, notes: Vec<String>, checks: Vec<Check>) -> Self {
        Self {
            path: path.display().to_string(),
            format,
            notes,
            judge_failures: Vec::new(),
            rubric: None,
            scores: Vec::new(),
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
