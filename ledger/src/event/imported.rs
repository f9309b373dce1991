//! Another tool's result files, and what they hold. The signature says who archived them, not who ran them.
//!
//! Only the files are evidence. Every other entry is read from them, and verification reads it again.

use serde::{Deserialize, Serialize};

use super::{Reference, event_family};
use crate::{BlobId, Fraction};

event_family!(ImportEvent in Import {
    "import.file" => ImportedFile,
    "import.results" => ImportedResults,
    "import.judge-call" => ImportedCall,
    "import.score" => ImportedScore,
    "import.check" => ImportedCheck,
});

impl ImportEvent {
    /// The entry without the text that it quotes. An entry cannot be withheld, as a file can.
    pub fn unquoted(self) -> Self {
        /// A longer value that is no number may be text, such as the pair of sentences that BLEU compares.
        const MAX_GRADE_BYTES: usize = 16;
        match self {
            Self::ImportedCall(call) => Self::ImportedCall(ImportedCall {
                reply: String::new(),
                error: call.error.as_ref().map(|_| String::new()),
                ..call
            }),
            Self::ImportedScore(score) => {
                let is_grade =
                    |value: &String| value.len() <= MAX_GRADE_BYTES || value.parse::<f64>().is_ok();
                let value =
                    score.value.clone().map(|value| if is_grade(&value) { value } else { "…".into() });
                Self::ImportedScore(ImportedScore {
                    value,
                    question: None,
                    answer: None,
                    explanation: None,
                    ..score
                })
            }
            other => other,
        }
    }

    /// Whether both would be stored as the same bytes.
    pub fn is_same(&self, other: &Self) -> bool {
        self.kind() == other.kind() && crate::json::encode(self) == crate::json::encode(other)
    }

    pub(super) fn references(&self) -> Vec<Reference> {
        match self {
            Self::ImportedFile(file) => vec![Reference::Blob(file.blob)],
            Self::ImportedResults(_)
            | Self::ImportedCall(_)
            | Self::ImportedScore(_)
            | Self::ImportedCheck(_) => Vec::new(),
        }
    }
}

/// A file, byte for byte. The first is the result file, and the others stood beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportedFile {
    pub name: String,
    pub blob: BlobId,
    pub size: u64,
}

/// What the files say of their run as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportedResults {
    /// The version of the rules that read the files.
    pub rules: u32,
    pub task: String,
    pub model: Option<String>,
    /// The tool's own time, as it wrote it.
    pub started: Option<String>,
    pub notes: Vec<String>,
    pub judge_failures: Vec<JudgeFailures>,
}

/// How many scores a judge failed to give, and what that does to one metric.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeFailures {
    pub row: String,
    pub column: String,
    pub failures: u64,
    pub of: u64,
    /// The metric if every failure counts as zero.
    pub as_zero: Option<String>,
}

/// A call to a judge model. Long text is cut short here, and whole in the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportedCall {
    pub sample: String,
    pub epoch: Option<u32>,
    pub model: Option<String>,
    pub time: Option<String>,
    pub reply: String,
    pub error: Option<String>,
}

/// What one scorer gave one sample, or one leaf of a rubric.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportedScore {
    pub sample: String,
    pub epoch: Option<u32>,
    pub scorer: String,
    /// `None` if the judge failed: no score, which is never zero.
    pub value: Option<String>,
    pub time: Option<String>,
    pub question: Option<String>,
    pub answer: Option<String>,
    pub explanation: Option<String>,
}

/// A published number, held against what it should follow from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportedCheck {
    pub table: String,
    pub row: String,
    pub column: String,
    pub printed: String,
    pub recomputed: Option<String>,
    pub exact: Option<Fraction>,
    /// The least and the most that rounded inputs allow.
    pub range: Option<[String; 2]>,
    pub verdict: AuditVerdict,
    /// The arithmetic, or why there is none.
    pub how: String,
}

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AuditVerdict {
    /// No underlying values explain the printed ones.
    Mismatch,
    /// Something that it depends on is missing.
    Incomplete,
    /// It was computed by a rule that is not known here.
    Unsupported,
    /// Some underlying values explain the printed ones.
    Match,
}

impl ImportedCheck {
    pub fn incomplete(table: &str, row: &str, column: &str, printed: String, how: String) -> Self {
        let (table, row, column) = (table.into(), row.into(), column.into());
        Self {
            table,
            row,
            column,
            printed,
            recomputed: None,
            exact: None,
            range: None,
            verdict: AuditVerdict::Incomplete,
            how,
        }
    }
}

impl AuditVerdict {
    /// Where nothing could be checked, nothing is established.
    pub fn worst<'a>(checks: impl IntoIterator<Item = &'a ImportedCheck>) -> Self {
        checks.into_iter().map(|check| check.verdict).min().unwrap_or(Self::Incomplete)
    }
}

serde_plain::derive_display_from_serialize!(AuditVerdict);
