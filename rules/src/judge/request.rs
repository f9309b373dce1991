//! Builds what is sent to a judge, from the frozen task and the frozen record and nothing else.

use scoreproof_ledger::event::{JudgeRequested, Part, ToolAnswered};
use scoreproof_ledger::task::{Backend, JudgeSpec};
use scoreproof_ledger::{BlobId, EntryId, Error, Evidence, Result};

use super::answer::Question;
use super::ordered::Json;
use super::progress::{CallProgress, FollowUp};
use super::prompt::{self, Selection};
use super::tools::{self, Invocation, ToolCall};
use super::wire::{self, Block, Conversation, Turn};
use crate::frozen::Frozen;
use crate::object;

/// The requests of one call.
pub struct Requests<'a> {
    frozen: &'a Frozen<'a>,
    question: Question<'a>,
    schema: Json,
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
    pub fn new(frozen: &'a Frozen<'a>, question: Question<'a>) -> Result<Self> {
        let Question { task, call, .. } = question;
        let schema = super::schema::answer_schema(question);
        let mut parts = Vec::new();
        if *question.judge == JudgeSpec::Checks {
            parts.push(Draft::new("checks", true, Content::Stored(task.wording)));
            let tree = frozen.run.frozen().map(|tree| tree.to_string()).unwrap_or_default();
            parts.push(Draft::new("submission", false, Content::Derived(tree)));
            return Ok(Self { frozen, question, schema, parts });
        }
        let selection = Selection::new(frozen, question);
        parts.push(Draft::new("system", false, Content::Stored(task.prompts.system)));
        parts.push(Draft::new("rubric", true, Content::Stored(call.rubric)));
        parts.push(Draft::new("format", false, Content::Derived(prompt::format(question, schema.get()))));
        if selection.quotes_evaluator_only() {
            parts.push(Draft::derived("inputs", true, selection.quotes(true))?);
        }
        parts.push(Draft::derived("submission", false, selection.submission())?);
        for (path, blob) in &selection.attached {
            let evaluator_only = frozen.file(path).is_some_and(|file| frozen.is_evaluator_only(file));
            parts.push(Draft::new(path, evaluator_only, Content::Pdf(*blob)));
        }
        Ok(Self { frozen, question, schema, parts })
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

    /// The one request that may come next in `progress`.
    pub fn next(&self, progress: &CallProgress) -> Result<Request> {
        let parts: Vec<Part> = self.parts.iter().map(Draft::part).collect::<Result<_>>()?;
        let body = match self.question.judge {
            JudgeSpec::Checks => object! { "call": &self.question.call.id, "parts": &parts }.get().into(),
            JudgeSpec::Model(backend, model) => {
                wire::encode(*backend, &self.conversation(*backend, model, progress)?)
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
        Ok(Request { event, body })
    }

    fn conversation(&self, backend: Backend, model: &str, progress: &CallProgress) -> Result<Conversation> {
        let task = self.question.task;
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
        let settings = task.judge_settings.clone();
        // A conversation that outgrew the model's context could never be finished by resending it.
        let has_room = tool_bytes < settings.inline_bytes.saturating_mul(2).max(64_000);
        let offered = settings.tool_turns > 0 && backend != Backend::ClaudeCode;
        Ok(Conversation {
            model: model.into(),
            system: text(task.prompts.system)?,
            opening: self.parts[1..].iter().map(block).collect::<Result<_>>()?,
            turns,
            schema: self.schema.clone(),
            tools: if offered { tools::definitions() } else { Vec::new() },
            tools_open: has_room && progress.may_use_tools(&settings),
            settings,
        })
    }

    /// Whether the result of `tool` is withheld with the task's evaluator-only text.
    pub fn tool_is_evaluator_only(&self, tool: &ToolCall) -> bool {
        Invocation::new(self.frozen, self.question.call, tool).is_evaluator_only()
    }

    /// Runs tool call `index` of `response` against the frozen record.
    pub fn answer_tool(
        &self,
        response: EntryId,
        index: u32,
        tool: &ToolCall,
    ) -> Result<(ToolAnswered, String)> {
        let invocation = Invocation::new(self.frozen, self.question.call, tool);
        let (text, evaluator_only) = (invocation.result()?, invocation.is_evaluator_only());
        Ok((ToolAnswered { response, index, result: BlobId::of(text.as_bytes()), evaluator_only }, text))
    }
}
