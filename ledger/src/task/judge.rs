//! Who judges a task, in which calls, and with which words and settings.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Worksheet;
use crate::BlobId;

/// Written `checks`, `openai:MODEL`, `anthropic:MODEL` or `claude-code:MODEL`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JudgeSpec {
    /// Code rates the items that declare checks.
    Checks,
    Model(Backend, String),
    /// A later release's, as it was stored. Only a reader meets one.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    OpenAi,
    Anthropic,
    ClaudeCode,
}

impl Backend {
    const ALL: [Self; 3] = [Self::OpenAi, Self::Anthropic, Self::ClaudeCode];

    /// The provider's own.
    pub fn endpoint(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic | Self::ClaudeCode => "https://api.anthropic.com",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::ClaudeCode => "claude-code",
        }
    }
}

impl fmt::Display for JudgeSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checks => f.write_str("checks"),
            Self::Model(backend, model) => write!(f, "{}:{model}", backend.name()),
            Self::Unknown(text) => f.write_str(text),
        }
    }
}

impl std::str::FromStr for JudgeSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let model = text.split_once(':').and_then(|(name, model)| {
            let backend = Backend::ALL.into_iter().find(|backend| backend.name() == name)?;
            let plain = !model.is_empty() && !model.starts_with('-') && !model.contains(char::is_control);
            plain.then(|| Self::Model(backend, model.into()))
        });
        model.or((text == "checks").then_some(Self::Checks)).ok_or_else(|| {
            format!("`{text}` is not a judge: use checks, openai:MODEL, anthropic:MODEL or claude-code:MODEL")
        })
    }
}

serde_plain::derive_serialize_from_display!(JudgeSpec);

impl<'de> Deserialize<'de> for JudgeSpec {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(text.parse().unwrap_or(Self::Unknown(text)))
    }
}

/// Frozen with the task. `max_output_tokens` and `pdf` only say where a [`crate::event::Delivery`] starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeSettings {
    pub max_output_tokens: u32,
    pub effort: Option<String>,
    /// Sent only to OpenAI-compatible servers.
    pub temperature: Option<crate::Decimal>,
    /// How many turns of a call may use the read-only tools. With 0, none are offered.
    pub tool_turns: u32,
    /// How much of the expected artifacts is quoted in a call's first turn. The rest is named.
    pub inline_bytes: u64,
    /// Bounds on each text and each list in a reply, for small models that would not stop.
    pub rationale_characters: Option<u32>,
    pub list_entries: Option<u32>,
    pub pdf: PdfHandling,
}

impl Default for JudgeSettings {
    fn default() -> Self {
        Self {
            max_output_tokens: 32_000,
            effort: None,
            temperature: None,
            tool_turns: 40,
            inline_bytes: 200_000,
            rationale_characters: None,
            list_entries: None,
            pdf: PdfHandling::Native,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PdfHandling {
    /// The file itself is attached.
    Native,
    /// Its extracted text is recorded and sent, for servers that take no files.
    Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompts {
    pub system: BlobId,
    /// Asks for the one format repair.
    pub repair: BlobId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub id: String,
    pub stage: String,
    pub items: Vec<String>,
    /// If set, the judge sees these paths and nothing else.
    pub only: Option<Vec<String>>,
    /// The judge also sees `work` and the operator's logs.
    pub logs: bool,
    /// The items' wording with the claims and reference entries that they cite, as the judge reads it.
    pub rubric: BlobId,
    /// Code answers it from its items' checks, whoever judges the other calls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_code: bool,
    /// Earlier calls whose worksheets its checks read. It is made only once they are answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub worksheets: Vec<Worksheet>,
}

impl Call {
    /// Who answers this call in an evaluation by `judge`.
    pub fn judge<'a>(&self, judge: &'a JudgeSpec) -> &'a JudgeSpec {
        if self.by_code { &JudgeSpec::Checks } else { judge }
    }
}
