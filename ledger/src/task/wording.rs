//! A task's evaluator-only text: rubric wording, success criteria, the reference and checks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{Cell, Measure};
use crate::Fraction;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wording {
    /// Keeps a withheld blob from being confirmed by guessing its text.
    pub salt: String,
    pub items: BTreeMap<String, ItemWording>,
    pub claims: BTreeMap<String, ClaimWording>,
    pub reference: BTreeMap<String, ReferenceEntry>,
    /// The anchor paper, its code and its checkpoints.
    pub forbidden: Vec<ForbiddenSource>,
}

impl Wording {
    /// Its sentences. Titles and what checks look for are left out, since honest work holds those too.
    pub fn prose(&self) -> impl Iterator<Item = &String> {
        let items = self
            .items
            .values()
            .flat_map(|item| item.facets.iter().chain(&item.anchors).chain([&item.criterion]));
        let claims = self
            .claims
            .values()
            .flat_map(|claim| claim.not_licensed.iter().chain([&claim.statement, &claim.criterion]));
        items.chain(claims).chain(self.reference.values().map(|entry| &entry.text))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemWording {
    pub criterion: String,
    /// What the judge must consider. They are not sub-weights.
    pub facets: Vec<String>,
    /// From the lowest rating to the highest.
    pub anchors: Vec<String>,
    /// The `checks` judge gives the share of these that pass, rounded down onto the item's scale.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimWording {
    pub statement: String,
    pub criterion: String,
    /// Extrapolations that the claim does not license.
    pub not_licensed: Vec<String>,
    /// The criterion's numeric parts, all of which must hold.
    pub measures: Vec<Measure>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReferenceEntry {
    pub text: String,
    /// Where the anchor paper or its code supports it.
    pub evidence: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForbiddenSource {
    /// Empty where only its abstract is known.
    pub title: String,
    #[serde(default, rename = "abstract", skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// arXiv ids, DOIs and addresses.
    pub identifiers: Vec<String>,
}

/// Something that code can decide from the frozen files. Paths start at the workspace's root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "check", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Check {
    /// The file, or some file in the folder, is there and not empty.
    Exists { path: String },
    /// The Markdown file has this heading, with text under it.
    Section { path: String, heading: String },
    /// The text holds these words, whatever their ASCII case and spacing.
    Contains { path: String, text: String },
    /// A number that the agent wrote, at a JSON pointer. A rating that rests on it is self-reported.
    Value { path: String, pointer: String, is: Comparison, threshold: Fraction },
    /// A metric recomputed from a table of predictions and a held-back table of labels.
    /// With `minus`, what is compared is its lead over the same metric of that other table.
    Metric {
        metric: MetricKind,
        path: String,
        labels: String,
        minus: Option<String>,
        is: Comparison,
        threshold: Fraction,
    },
    /// Two tables of numbers have one shape, and differ nowhere by more than `tolerance`.
    Agree { path: String, with: String, tolerance: Fraction },
    /// The bibliography in this file or folder cites the work. One entry cites one of the task's titles at most.
    Cites { path: String, title: String },
    /// The JSON file gives the setting `name` this value, or a number within `factor` of it.
    /// Where it has no setting of that name, the judge says in `key_in` which key stands for it.
    /// Where the two values are not plainly the same, the judge says in `nearness_in` how near they are.
    Setting {
        path: String,
        name: String,
        value: String,
        factor: Fraction,
        key_in: Option<Cell>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        nearness_in: Option<Cell>,
    },
    /// The program is run in the sandbox, if `path` was handed in. It passes by the share of its tests that do.
    Runs {
        path: String,
        program: Program,
        /// Where the judge names the only tests that count.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        counted_in: Option<Cell>,
        /// So many passed tests earn it all, however many others fail.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        enough: Option<NonZeroU32>,
    },
}

/// It starts in a copy of the frozen submission, and prints its results in the Test Anything Protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub command: Vec<String>,
    /// Names in [`super::Task::held_back`], which are also their paths beside `submission`.
    pub files: Vec<String>,
    pub seconds: u32,
}

impl Check {
    /// The file that the check is about.
    pub fn path(&self) -> &str {
        match self {
            Self::Exists { path }
            | Self::Section { path, .. }
            | Self::Contains { path, .. }
            | Self::Value { path, .. }
            | Self::Metric { path, .. }
            | Self::Agree { path, .. }
            | Self::Cites { path, .. }
            | Self::Setting { path, .. }
            | Self::Runs { path, .. } => path,
        }
    }

    /// What it reads of a judge's answer.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        let cells = match self {
            Self::Setting { key_in, nearness_in, .. } => [key_in.as_ref(), nearness_in.as_ref()],
            Self::Runs { counted_in, .. } => [counted_in.as_ref(), None],
            _ => [None, None],
        };
        cells.into_iter().flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    AtLeast,
    AtMost,
    Above,
    Below,
}

impl Comparison {
    pub fn holds<T: PartialOrd>(self, value: &T, threshold: &T) -> bool {
        match self {
            Self::AtLeast => value >= threshold,
            Self::AtMost => value <= threshold,
            Self::Above => value > threshold,
            Self::Below => value < threshold,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MetricKind {
    /// Variance-weighted over the columns, with negative values kept.
    R2,
    MeanAbsoluteError,
    /// The share of rows that equal their label.
    Accuracy,
}
