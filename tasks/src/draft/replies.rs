//! The steps of a draft, and what the model answers in each.

use scoreproof_fixtures::templates;
use scoreproof_ledger::task::{ClaimKind, ClaimOutcome, Role};
use scoreproof_rules::judge::ordered::{Json, from_fields};
use scoreproof_rules::judge::schema::one_of;
use scoreproof_rules::object;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub(super) struct Plan {
    pub system: String,
    pub outline: String,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
pub(super) struct Step {
    pub id: String,
    pub stage: String,
    pub instructions: String,
    /// The file name of the stage's paper-derived output, if this step writes it.
    pub answer: Option<String>,
    /// This step lists the required claims.
    #[serde(default)]
    pub claims: bool,
    /// With none, the model chooses the dimensions.
    #[serde(default)]
    pub dimensions: Vec<FixedDimension>,
}

#[derive(Deserialize)]
pub(super) struct FixedDimension {
    pub id: String,
    pub role: Option<Role>,
    pub only: Option<Vec<String>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outline {
    pub paper_title: String,
    pub identifiers: Vec<String>,
    pub names: Vec<String>,
    pub literature_cutoff: String,
    pub title: String,
    pub brief: String,
    pub data_card: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StepReply {
    #[serde(default)]
    pub claims: Vec<Claim>,
    #[serde(default)]
    pub answer: String,
    pub reference: Vec<Entry>,
    pub dimensions: Vec<Dimension>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Claim {
    id: String,
    kind: ClaimKind,
    statement: String,
    criterion: String,
    depends_on: Vec<String>,
    not_licensed: Vec<String>,
    outcome: ClaimOutcome,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub id: String,
    pub text: String,
    pub evidence: Vec<Quote>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Quote {
    /// `paper`, or the path of a source file.
    pub source: String,
    pub location: String,
    pub quote: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Dimension {
    pub id: String,
    pub title: String,
    pub items: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Item {
    id: String,
    title: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    claim: String,
    criterion: String,
    cites: Vec<String>,
    facets: Vec<String>,
    anchors: Vec<String>,
}

impl Plan {
    pub fn built_in() -> Self {
        toml::from_str(templates::DRAFT).expect("the built-in steps are valid")
    }
}

// Models write keys in the schema's order, so what is cited stands before what cites it.

pub(super) fn outline_schema() -> Json {
    record(vec![
        ("paper_title", text()),
        ("identifiers", list(text())),
        ("names", list(text())),
        ("literature_cutoff", text()),
        ("title", text()),
        ("brief", text()),
        ("data_card", text()),
    ])
}

impl Step {
    pub fn schema(&self) -> Json {
        let claim = record(vec![
            ("id", text()),
            ("kind", one_of(["method", "empirical"])),
            ("statement", text()),
            ("criterion", text()),
            ("depends_on", list(text())),
            ("not_licensed", list(text())),
            ("outcome", one_of(["supported", "mixed", "failed"])),
        ]);
        let source = object! { "type": "string", "description": "`paper`, or the path of a source file" };
        let quote = record(vec![("source", source), ("location", text()), ("quote", text())]);
        let entry = record(vec![("id", text()), ("text", text()), ("evidence", list(quote))]);
        let item = record(vec![
            ("id", text()),
            ("title", text()),
            ("claim", text()),
            ("criterion", text()),
            ("cites", list(text())),
            ("facets", list(text())),
            ("anchors", list(text())),
        ]);
        let fixed: Vec<_> = self.dimensions.iter().map(|dimension| dimension.id.as_str()).collect();
        let id = if fixed.is_empty() { text() } else { one_of(&fixed) };
        let dimension = record(vec![("id", id), ("title", text()), ("items", list(item))]);
        let mut fields = Vec::from_iter(self.claims.then(|| ("claims", list(claim))));
        fields.extend(self.answer.as_ref().map(|_| ("answer", text())));
        fields.extend([("reference", list(entry)), ("dimensions", list(dimension))]);
        record(fields)
    }
}

fn text() -> Json {
    object! { "type": "string" }
}

fn list(items: Json) -> Json {
    object! { "type": "array", "items": items }
}

fn record(fields: Vec<(&str, Json)>) -> Json {
    let required: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
    object! { "type": "object", "properties": from_fields(fields), "required": required, "additionalProperties": false }
}
