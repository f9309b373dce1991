//! Somebody's own evaluation, run unchanged behind the gateway.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Reference, event_family};
use crate::{BlobId, Fraction};

event_family!(WrapEvent in Wrap {
    "wrap.started" => WrapStarted,
    "wrap.results" => WrapResults,
});

impl WrapEvent {
    pub(super) fn references(&self) -> Vec<Reference> {
        match self {
            Self::WrapStarted(started) => Vec::from_iter(started.packages.map(Reference::Blob)),
            Self::WrapResults(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrapPurpose {
    pub task: String,
    pub system: String,
    pub rule: Option<RatingRule>,
    /// It is to archive the result files that its command writes.
    pub results: bool,
}

/// Which calls are the judge's, and where a reply has its rating.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RatingRule {
    /// The version of the rules that give it its meaning.
    pub rules: u32,
    pub judge_model: String,
    /// Text that only the judge's requests hold.
    pub judge_prompt: Option<String>,
    /// A pattern with one group, or a JSON pointer.
    pub rating: String,
    /// The pattern's last match counts, not its first.
    pub last: bool,
    /// Where there are any, a rating is one of them.
    pub labels: BTreeMap<String, Fraction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrapStarted {
    pub command: Vec<String>,
    pub commit: Option<String>,
    /// A hash of what is not committed, if anything is not.
    pub changes: Option<BlobId>,
    /// A line for each installed Python package.
    pub packages: Option<BlobId>,
}

/// The `import.file` entries that follow are one set of results, its main file first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrapResults {
    pub format: String,
}
