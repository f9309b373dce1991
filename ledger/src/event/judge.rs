//! An evaluation's events. Raw replies are the record; ratings are parsed from them on every view.

use serde::{Deserialize, Serialize};

use super::{Reference, event_family};
use crate::task::{Backend, PdfHandling};
use crate::{BlobId, EntryId};

event_family!(JudgeEvent in Judge {
    "judge.configured" => JudgeConfigured,
    "judge.delivery" => DeliverySet,
    "judge.extracted" => TextExtracted,
    "judge.executed" => CheckExecuted,
    "judge.sized" => PromptSized,
    "judge.requested" => JudgeRequested,
    "judge.responded" => JudgeResponded,
    "judge.failed" => JudgeFailed,
    "judge.tool-answered" => ToolAnswered,
});

impl JudgeEvent {
    pub(super) fn references(&self) -> Vec<Reference> {
        let classed = |blob, evaluator_only| match evaluator_only {
            true => Reference::EvaluatorOnly(blob),
            false => Reference::Blob(blob),
        };
        match self {
            Self::JudgeConfigured(_) | Self::DeliverySet(_) | Self::PromptSized(_) => Vec::new(),
            Self::TextExtracted(extracted) => extracted.text.into_iter().map(Reference::Blob).collect(),
            Self::CheckExecuted(executed) => {
                [executed.stdout, executed.stderr].map(Reference::EvaluatorOnly).into()
            }
            Self::JudgeRequested(request) => {
                let parts = request.parts.iter().map(|part| classed(part.blob, part.evaluator_only));
                parts.chain([Reference::EvaluatorOnly(request.body)]).collect()
            }
            Self::JudgeResponded(response) => response
                .transcript
                .into_iter()
                .chain(response.received)
                .map(Reference::EvaluatorOnly)
                .chain([Reference::Blob(response.reply)])
                .collect(),
            Self::JudgeFailed(_) => Vec::new(),
            Self::ToolAnswered(answer) => vec![classed(answer.result, answer.evaluator_only)],
        }
    }
}

/// Where requests go. It stands before the first call, and again wherever a resume changes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeConfigured {
    /// Without credentials. `None` for the embedded judge.
    pub endpoint: Option<String>,
    /// The version of a judge's command-line client.
    pub client: Option<String>,
}

/// How the requests after it reach the judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeliverySet {
    pub delivery: Delivery,
    /// The names of the extra headers. Their values are never recorded.
    pub headers: Vec<String>,
    /// Why the runner changed it by itself. It is for people: rules never rest on it.
    pub reason: Option<String>,
}

/// What may be put right after a task is frozen, since it changes nothing that the judge is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delivery {
    pub api: Api,
    /// The model's name on this host, such as a deployment's.
    pub model: String,
    /// `None` leaves it to the server.
    pub max_output_tokens: Option<u32>,
    pub schema: Enforcement,
    pub pdf: PdfHandling,
    /// Mark the prompt for the provider's cache.
    pub cache: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// OpenAI's Responses.
    Responses,
    /// OpenAI's Chat Completions, which most other servers speak too.
    Chat,
    /// Anthropic's Messages.
    Messages,
    /// Messages, as Google's Vertex AI serves it.
    Vertex,
    ClaudeCode,
}

impl Api {
    /// Those through which a back end's models can be asked.
    pub fn all_of(backend: Backend) -> &'static [Self] {
        match backend {
            Backend::OpenAi => &[Self::Responses, Self::Chat],
            Backend::Anthropic => &[Self::Messages, Self::Vertex, Self::Chat],
            Backend::ClaudeCode => &[Self::ClaudeCode],
        }
    }
}

/// How much of the answer's schema the server is asked to enforce. The prompt always has all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Enforcement {
    Full,
    /// Its fields and their types, without the lists of ids or any bound on a size.
    Shape,
    Off,
}

/// It stands just before a request to a server that may cut a prompt without a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PromptSized {
    /// No tokenizer makes fewer of the request's text. It is on record because that text may be withheld.
    pub least_tokens: u64,
}

/// A PDF's text. It is recorded because extraction changes from one release to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextExtracted {
    pub path: String,
    /// `None` where the file could not be read as a PDF.
    pub text: Option<BlobId>,
    pub pages: u32,
    pub extractor: String,
}

/// What a check's program did with the submission. A verifier reads this, and never runs the program.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckExecuted {
    pub item: String,
    /// Which of the item's checks, from 0.
    pub check: u32,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub timed_out: bool,
    pub wall_milliseconds: u64,
    /// The restrictions that the kernel accepted. Empty without isolation.
    pub enforced: Vec<String>,
    /// Its first MiB.
    pub stdout: BlobId,
    /// Its last MiB.
    pub stderr: BlobId,
}

/// Durable before it is sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeRequested {
    pub call: String,
    /// Counts from 0 within the call. A resend repeats its turn.
    pub turn: u32,
    /// This turn asks for the one format repair.
    pub repair: bool,
    /// What the call's first turn is made of, in order. Later turns add replies and tool results.
    pub parts: Vec<Part>,
    /// The exact bytes sent.
    pub body: BlobId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub name: String,
    pub blob: BlobId,
    pub evaluator_only: bool,
}

/// Whatever came back, usable or not. Durable before it is used.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeResponded {
    pub request: EntryId,
    /// The HTTP status, or a client's exit code.
    pub status: i32,
    pub request_id: Option<String>,
    /// The bytes received or, where `received` has those, what they say without their prose.
    pub reply: BlobId,
    /// From rules 2 on, for a model's reply about a task that is not public, since it may quote the rubric.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received: Option<BlobId>,
    /// A client's whole output, where `reply` holds only the lines that carry no rubric text.
    pub transcript: Option<BlobId>,
    /// Offsets in the bytes received at which a credential was replaced.
    pub redacted: Vec<u64>,
    /// The model that answered, as the reply names it.
    pub model: Option<String>,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// Cached input included.
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn add(&mut self, more: Option<Self>) {
        let more = more.unwrap_or_default();
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

/// A request came to nothing. The reason is for people: rules never rest on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeFailed {
    pub request: EntryId,
    pub reason: String,
}

/// What a read-only tool gave the judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolAnswered {
    pub response: EntryId,
    /// Which of the response's tool calls, from 0.
    pub index: u32,
    pub result: BlobId,
    pub evaluator_only: bool,
}
