//! What verification can find wrong, and the verdict that follows.

use scoreproof_ledger::chain::EntryFault;
use scoreproof_ledger::{Error, StreamId};
use serde::Serialize;

/// From worst to best. A verdict is the worst status among its problems.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Failed,
    Untrusted,
    Incomplete,
    Verified,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["failed", "untrusted", "incomplete", "verified"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Signer,
    Integrity,
    Protocol,
    Score,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub status: Status,
    pub level: Level,
    /// A stable name for programs, such as `second-sample`.
    pub code: &'static str,
    /// Names the entry, file or call.
    pub message: String,
    pub stream: Option<StreamId>,
}

impl Problem {
    pub fn failed(level: Level, code: &'static str, message: impl Into<String>) -> Self {
        Self { status: Status::Failed, level, code, message: message.into(), stream: None }
    }

    pub fn incomplete(level: Level, code: &'static str, message: impl Into<String>) -> Self {
        Self { status: Status::Incomplete, ..Self::failed(level, code, message) }
    }

    /// Absent evidence leaves a check undone. Evidence that cannot be read contradicts its signature.
    pub fn unreadable(level: Level, error: &Error) -> Self {
        match error {
            Error::MissingBlob(_)
            | Error::MissingStream(_)
            | Error::UnknownId { .. }
            | Error::BlobTooLarge { .. } => Self::incomplete(level, "absent-evidence", error.to_string()),
            Error::DamagedEntry { fault: EntryFault::UnknownVersion(_), .. } => {
                Self::incomplete(level, "unknown-version", error.to_string())
            }
            _ => Self::failed(level, "unreadable-evidence", error.to_string()),
        }
    }

    pub(crate) fn in_stream(self, stream: StreamId) -> Self {
        Self { stream: Some(stream), ..self }
    }
}

/// What breaks no rule and lowers no status, but a reader should know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Caveat {
    /// `None` where it is about a bundle or folder itself.
    pub stream: Option<StreamId>,
    pub code: &'static str,
    pub message: String,
}

impl Caveat {
    pub(crate) const WITHHELD: &'static str = "withheld";

    /// Whether it names a check that withheld evaluator-only text put out of reach.
    pub fn is_unchecked(&self) -> bool {
        self.code == Self::WITHHELD
    }
}
