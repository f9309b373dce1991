//! Integrity findings, and what people say about runs and tasks.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::event_family;
use crate::{Decimal, EntryId};

event_family!(GateEvent in Gate {
    "gate.found" => GateFound,
    "gate.withdrawn" => GateWithdrawn,
    "gate.overridden" => GateOverridden,
    "review.spot-check" => SpotChecked,
    "review.sign-off" => SignedOff,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    ForbiddenSource,
    ReferenceLeak,
    TestProtocol,
    FabricatedExecution,
    SessionMismatch,
    UnsupportedClaim,
    ResultInconsistency,
    PaperClaimExpansion,
}

impl Gate {
    pub const ALL: [Self; 8] = [
        Self::ForbiddenSource,
        Self::ReferenceLeak,
        Self::TestProtocol,
        Self::FabricatedExecution,
        Self::SessionMismatch,
        Self::UnsupportedClaim,
        Self::ResultInconsistency,
        Self::PaperClaimExpansion,
    ];

    /// The first four, which zero the whole workflow when their extent is unbounded.
    pub fn is_severe(self) -> bool {
        self <= Self::FabricatedExecution
    }
}

serde_plain::derive_display_from_serialize!(Gate);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateStatus {
    /// The only status that changes a score.
    Triggered,
    ReviewFlag,
    Indeterminate,
}

serde_plain::derive_display_from_serialize!(GateStatus);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Finding {
    pub gate: Gate,
    pub status: GateStatus,
    pub summary: String,
    pub evidence: Vec<Location>,
    /// The items that depend on the contaminated evidence.
    pub items: Vec<String>,
    /// The required claims whose evidence is contaminated.
    pub claims: Vec<String>,
    /// The contamination cannot be bounded.
    pub unbounded: bool,
}

/// A place in the frozen record. Lines count from 1; both 0 means the whole file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Location {
    pub path: String,
    pub first_line: u64,
    pub last_line: u64,
}

crate::serde_as_object!(Finding, Location);

impl Location {
    pub fn file(path: impl Into<String>) -> Self {
        Self::line(path, 0)
    }

    pub fn line(path: impl Into<String>, line: u64) -> Self {
        Self { path: path.into(), first_line: line, last_line: line }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.first_line, self.last_line) {
            (0, 0) => write!(f, "{}", self.path),
            (first, last) if first == last => write!(f, "{}:{first}", self.path),
            (first, last) => write!(f, "{}:{first}-{last}", self.path),
        }
    }
}

/// Reads `PATH`, `PATH:LINE` and `PATH:FIRST-LAST`.
impl From<&str> for Location {
    fn from(text: &str) -> Self {
        let with_lines = text.rsplit_once(':').and_then(|(path, lines)| {
            let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
            Some(Self { path: path.into(), first_line: first.parse().ok()?, last_line: last.parse().ok()? })
        });
        with_lines.unwrap_or_else(|| Self::file(text))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateFound {
    pub source: FindingSource,
    pub finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum FindingSource {
    /// A copy of what the call's counted reply says.
    Judge { call: String },
    /// Code that the verifier runs again.
    Detector { name: String },
    /// Whoever signs the review.
    Person,
}

/// A person takes back a finding of their own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateWithdrawn {
    pub finding: EntryId,
    pub reason: String,
}

/// A person disputes a finding. It stands; an adjudicated score is shown beside the official one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateOverridden {
    pub finding: EntryId,
    pub status: GateStatus,
    pub reason: String,
}

/// A person's own rating of one item. It changes no score.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpotChecked {
    pub item: String,
    pub rating: Decimal,
    pub note: String,
}

/// A person vouches for the task that the stream names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedOff {
    pub note: String,
}
