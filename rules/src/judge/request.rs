//! Builds what is sent to a judge, from the frozen task and the frozen record and nothing else.

use scoreproof_ledger::event::{Api, JudgeRequested, Part, PromptSized, ToolAnswered};
use scoreproof_ledger::task::{Backend, JudgeSpec, PdfHandling};
use scoreproof_ledger::{BlobId, EntryId, Error, Evidence, Result};

use super::answer::Question;
use super::progress::{CallProgress, FollowUp};
use super::prompt::{self, Selection};
use super::schema::answer_schema;
use super::tools::{self, Invocation};
use super::wire::{Block, Conversation, ToolCall, Turn, Wire};
use crate::frozen::Frozen;
use crate::object;

/// The requests of one call.
pub struct Requests<'a> {
    frozen: &'a Frozen<'a>,
    question: Question<'a>,
    /// The parts depend on it, and on nothing else of a delivery.
    pub pdf: PdfHandling,
    /// The system prompt, then the first user turn.
    pub parts: Vec<Draft>,
}

/// One part of a request.
pub struct Draft {
    pub name: String,
    pub evaluator_only: bool,
    content: Content,
}

enum Content {
    Stored(BlobId),
    Pdf(BlobId),
    Derived(String),
    /// It quotes this blob, which the evidence lacks.
    Lacking(BlobId),
}

pub struct Request {
    /// The entry that stands just before it.
    pub sized: Option<PromptSized>,
    pub event: JudgeRequested,
    pub body: Vec<u8>,
}

impl Draft {
    fn new(name: &str, evaluator_only: bool, content: Content) -> Self {
        Self { name: name.into(), evaluator_only, content }
    }

    fn derived(name: &str, evaluator_only: bool, text: Result<String>) -> Result<Self> {
        match text {
            Ok(text) => Ok(Self::new(name, evaluator_only, Content::Derived(text))),
            Err(Error::MissingBlob(blob)) => Ok(Self::new(name, evaluator_only, Content::Lacking(blob))),
            Err(error) => Err(error),
        }
    }

    /// Fails with `MissingBlob` if the part quotes something that is withheld.
    pub fn part(&self) -> Result<Part> {
        let blob = match &self.content {
            Content::Stored(blob) | Content::Pdf(blob) => *blob,
            Content::Derived(text) => BlobId::of(text.as_bytes()),
            Content::Lacking(blob) => return Err(Error::MissingBlob(*blob)),
        };
        Ok(Part { name: self.name.clone(), blob, evaluator_only: self.evaluator_only })
    }

    pub fn bytes(&self, evidence: &Evidence) -> Result<Vec<u8>> {
        match &self.content {
            Content::Stored(blob) | Content::Pdf(blob) | Content::Lacking(blob) => evidence.blob(*blob),
            Content::Derived(text) => Ok(text.clone().into()),
        }
    }
}

impl<'a> Requests<'a> {
    pub fn new(frozen: &'a Frozen<'a>, question: Question<'a>, pdf: PdfHandling) -> Result<Self> {
        let Question { task, call, .. } = question;
        let mut parts = Vec::new();
        if *question.judge == JudgeSpec::Checks {
            parts.push(Draft::new("checks", true, Content::Stored(task.wording)));
            let tree = frozen.run.frozen().map(|tree| tree.to_string()).unwrap_or_default();
            parts.push(Draft::new("submission", false, Content::Derived(tree)));
            return Ok(Self { frozen, question, pdf, parts });
        }
        let selection = Selection::new(frozen, question, pdf);
        parts.push(Draft::new("system", false, Content::Stored(task.prompts.system)));
        parts.push(Draft::new("rubric", true, Content::Stored(call.rubric)));
        parts.push(Draft::new("format", false, Content::Derived(prompt::format(question))));
        if selection.quotes_evaluator_only() {
            let quotes = selection.quotes(true).and_then(|quotes| frozen.salted(question.rules, quotes));
            parts.push(Draft::derived("inputs", true, quotes)?);
        }
        parts.push(Draft::derived("submission", false, selection.submission())?);
        for (path, blob) in &selection.attached {
            let evaluator_only = frozen.file(path).is_some_and(|file| frozen.is_evaluator_only(file));
            parts.push(Draft::new(path, evaluator_only, Content::Pdf(*blob)));
        }
        Ok(Self { frozen, question, pdf, parts })
    }

    pub fn attaches_pdf(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.content, Content::Pdf(_)))
    }

    /// The PDFs whose text must be on record before this call is made.
    pub fn pdfs(frozen: &'a Frozen<'a>, question: Question<'a>) -> Vec<(&'a str, BlobId)> {
        let expected =
            prompt::expected(question).into_iter().filter(|_| *question.judge != JudgeSpec::Checks);
        let is_pdf = |path: &str| {
            path.to_ascii_lowercase().ends_with(".pdf") && frozen.is_visible(question.call, path)
        };
        let files = expected
            .flat_map(|root| frozen.within(root))
            .filter(|(path, file)| is_pdf(path) && !frozen.is_evaluator_only(file));
        files.filter_map(|(path, file)| Some((path, file.blob()?))).collect()
    }

    /// The one request that may come next in `progress`. Code is asked over no wire.
    pub fn next(&self, progress: &CallProgress, wire: Option<Wire>) -> Result<Request> {
        let parts: Vec<Part> = self.parts.iter().map(Draft::part).collect::<Result<_>>()?;
        let (body, least_tokens) = match wire {
            None => (object! { "call": &self.question.call.id, "parts": &parts }.get().into(), None),
            Some(wire) => {
                let conversation = self.conversation(wire, progress)?;
                (wire.encode(&conversation), wire.least_tokens(&conversation))
            }
        };
        let (turn, repair) = (progress.turn(), progress.is_repairing());
        let event = JudgeRequested {
            call: self.question.call.id.clone(),
            turn,
            repair,
            parts,
            body: BlobId::of(&body),
        };
        Ok(Request { sized: least_tokens.map(|least_tokens| PromptSized { least_tokens }), event, body })
    }

    fn conversation(&self, wire: Wire, progress: &CallProgress) -> Result<Conversation> {
        let Question { task, settings, .. } = self.question;
        let text =
            |blob| Ok::<_, Error>(String::from_utf8_lossy(&self.frozen.evidence.blob(blob)?).into_owned());
        let block = |draft: &Draft| match &draft.content {
            Content::Stored(blob) | Content::Lacking(blob) => text(*blob).map(Block::Text),
            Content::Derived(text) => Ok(Block::Text(text.clone())),
            Content::Pdf(blob) => {
                Ok(Block::Pdf { name: draft.name.clone(), bytes: self.frozen.evidence.blob(*blob)? })
            }
        };
        let mut turns = Vec::new();
        let mut tool_bytes = 0;
        for (message, follow_up) in progress.history() {
            turns.push(Turn::Assistant(message.clone()));
            turns.push(match follow_up {
                FollowUp::Tools { results, .. } => {
                    let results: Vec<String> =
                        results.iter().map(|blob| text(*blob)).collect::<Result<_>>()?;
                    tool_bytes += results.iter().map(|result| result.len() as u64).sum::<u64>();
                    Turn::ToolResults(
                        message.tool_calls.iter().map(|call| call.id.clone()).zip(results).collect(),
                    )
                }
                FollowUp::Repair { .. } => Turn::User(text(task.prompts.repair)?),
            });
        }
        // A conversation that outgrew the model's context could never be finished by resending it.
        let has_room = tool_bytes < settings.inline_bytes.saturating_mul(2).max(64_000);
        Ok(Conversation {
            system: text(task.prompts.system)?,
            opening: self.parts[1..].iter().map(block).collect::<Result<_>>()?,
            turns,
            tools_open: has_room && progress.may_use_tools(settings),
            ..Self::blank(self.question, wire)
        })
    }

    /// A conversation with this call's settings, schema and tools, in which nothing is said yet.
    pub fn blank(question: Question, wire: Wire) -> Conversation {
        let Question { judge, settings, .. } = question;
        let offered = settings.tool_turns > 0 && wire.delivery.api != Api::ClaudeCode;
        Conversation {
            effort: settings.effort.clone(),
            temperature: settings
                .temperature
                .filter(|_| matches!(judge, JudgeSpec::Model(Backend::OpenAi, _))),
            schema: answer_schema(question, wire.delivery.schema),
            tools: if offered { tools::definitions() } else { Vec::new() },
            tools_open: offered,
            tool_turns: settings.tool_turns,
            ..Conversation::default()
        }
    }

    /// Whether the result of `tool` is withheld with the task's evaluator-only text.
    pub fn tool_is_evaluator_only(&self, tool: &ToolCall) -> bool {
        Invocation::new(self.frozen, self.question, tool).is_evaluator_only()
    }

    /// Runs tool call `index` of `response` against the frozen record.
    pub fn answer_tool(
        &self,
        response: EntryId,
        index: u32,
        tool: &ToolCall,
    ) -> Result<(ToolAnswered, String)> {
        let invocation = Invocation::new(self.frozen, self.question, tool);
        let (text, evaluator_only) = (invocation.result()?, invocation.is_evaluator_only());
        let text = if evaluator_only { self.frozen.salted(self.question.rules, text)? } else { text };
        Ok((ToolAnswered { response, index, result: BlobId::of(text.as_bytes()), evaluator_only }, text))
    }
}
