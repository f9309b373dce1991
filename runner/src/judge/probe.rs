//! Tries a task's judge before any run: its settings, tools, a PDF and each schema, on a tiny input.
//!
//! No rubric and no submission is sent, so a probe rates nothing.

use std::collections::BTreeSet;

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{Api, Delivery, DraftFinished, Enforcement, JudgeEvent, Purpose, Usage};
use scoreproof_ledger::task::{JudgeSpec, PdfHandling, Task};
use scoreproof_ledger::{Event, Evidence, Ledger, StreamId};
use scoreproof_rules::Rules;
use scoreproof_rules::judge::Requests;
use scoreproof_rules::judge::answer::Question;
use scoreproof_rules::judge::pin::{Pin, Pins};
use scoreproof_rules::judge::schema::{answer_schema, record, typed};
use scoreproof_rules::judge::wire::{Block, Conversation, Reply, ToolCall, Turn, Wire};
use scoreproof_rules::words::changes;
use serde::Serialize;

use super::{Caller, Error, Options};

const SYSTEM: &str = "This is a test of the connection to you. Be brief.";
const WORD_IN_PDF: &str = "marigold";
const WORD_IN_FILE: &str = "lantern";
const MAX_TOOL_TURNS: usize = 4;
/// A server takes or refuses a schema before it writes anything, so little of the answer is paid for.
const TOKENS_FOR_A_SCHEMA: u32 = 64;

#[derive(Debug, Serialize)]
pub struct Probed {
    pub judge: JudgeSpec,
    /// The stream that holds its requests and replies.
    pub stream: Option<StreamId>,
    pub endpoint: Option<String>,
    /// As its replies name it.
    pub model: Option<String>,
    /// The one that worked.
    pub delivery: Delivery,
    /// What had to be changed for that. `judge` will find the same by itself.
    pub changes: Vec<String>,
    /// `None` where it is offered no tool of ours.
    pub called_a_tool: Option<bool>,
    /// It gave the word that stood in the PDF, or in its text.
    pub read_the_pdf: bool,
    /// How many different schemas the task's calls have. The server took each, as `delivery` says.
    pub schemas: usize,
    pub requests: usize,
    pub usage: Usage,
}

fn stream_name(judge: &JudgeSpec) -> String {
    format!("probe of {judge}")
}

/// Probes the judge that `options` name, or else the one that is pinned for `task` in this ledger.
pub fn probe(ledger: &Ledger, task: &Task, options: &Options) -> Result<Probed, Error> {
    let reader = ledger.reader()?;
    let pins = Pins { catalog: reader.catalog(), id: task.id(), task };
    let pin = pins.asking(options.judge.as_ref().unwrap_or(pins.current().judge), u64::MAX);
    let questions = questions(task, pin);
    if questions.is_empty() {
        return Err(Error::NoModel);
    }
    let mut caller = Caller::new(ledger, &stream_name(pin.judge), pin, options)?;
    let probed = try_all(&mut caller, pin.judge, &questions);
    let stream = caller.close(probed.is_ok().then_some(DraftFinished { task: None }))?;
    Ok(Probed { stream: Some(stream), ..probed? })
}

/// The calls that a model answers, in each mode that the task has.
fn questions<'a>(task: &'a Task, pin: Pin<'a>) -> Vec<Question<'a>> {
    let modes: BTreeSet<_> = task.workspaces.iter().map(|workspace| workspace.mode).collect();
    let of_mode =
        |mode| task.calls.iter().map(move |call| Question::new(task, call, mode, Rules::LATEST, pin));
    modes.into_iter().flat_map(of_mode).filter(|question| *question.judge != JudgeSpec::Checks).collect()
}

fn try_all(caller: &mut Caller, judge: &JudgeSpec, questions: &[Question]) -> Result<Probed, Error> {
    let first = caller.delivery.clone();
    let mut probed = Probed {
        judge: judge.clone(),
        stream: None,
        endpoint: caller.endpoint(),
        model: None,
        delivery: first.clone(),
        changes: Vec::new(),
        called_a_tool: (questions[0].settings.tool_turns > 0 && first.api != Api::ClaudeCode)
            .then_some(false),
        read_the_pdf: false,
        schemas: 0,
        requests: 0,
        usage: Usage::default(),
    };
    try_tools_and_pdf(caller, questions[0], &mut probed)?;
    let cap = caller.delivery.max_output_tokens.replace(TOKENS_FOR_A_SCHEMA);
    let mut taken = BTreeSet::new();
    for question in questions {
        let schema =
            |delivery: &Delivery| answer_schema(*question, delivery.schema).map(|schema| schema.to_string());
        if schema(&caller.delivery).is_some_and(|schema| !taken.contains(&schema)) {
            try_schema(caller, *question)?;
            taken.extend(schema(&caller.delivery));
        }
    }
    let delivery = Delivery { max_output_tokens: cap, ..caller.delivery.clone() };
    let schemas = questions.iter().filter_map(|question| answer_schema(*question, delivery.schema));
    let schemas = schemas.map(|schema| schema.to_string()).collect::<BTreeSet<_>>().len();
    Ok(Probed {
        changes: changes(&first, &delivery),
        delivery,
        schemas,
        requests: caller.calls,
        usage: caller.usage,
        ..probed
    })
}

fn try_tools_and_pdf(caller: &mut Caller, question: Question, probed: &mut Probed) -> Result<(), Error> {
    let schema = record(vec![("word_in_pdf", typed("string")), ("word_in_file", typed("string"))]);
    let prompt = format!(
        "Give the word that stands in the PDF. If you have tools, read \"probe/word.txt\" first, and give its word \
         too. Answer in JSON.\nThe answer's JSON Schema:\n{schema}\n"
    );
    let mut turns: Vec<Turn> = Vec::new();
    for turn in 0..=MAX_TOOL_TURNS {
        let conversation = |wire: Wire| {
            let pdf = match wire.delivery.pdf {
                PdfHandling::Native => {
                    Block::Pdf { name: "probe.pdf".into(), bytes: synthetic::pdf(WORD_IN_PDF) }
                }
                PdfHandling::Text => Block::Text(format!("The PDF's text: {WORD_IN_PDF}")),
            };
            let blank = Requests::blank(question, wire);
            Conversation {
                system: SYSTEM.into(),
                opening: vec![Block::Text(prompt.clone()), pdf],
                turns: turns.clone(),
                schema: (wire.delivery.schema != Enforcement::Off).then(|| schema.clone()),
                tools_open: blank.tools_open && turn < MAX_TOOL_TURNS,
                ..blank
            }
        };
        let whole =
            |reply: &Reply| reply.fault.clone().map_or(Ok((reply.model.clone(), reply.message.clone())), Err);
        let (model, message) = caller.converse("tools and a PDF", conversation, whole)?;
        (probed.model, probed.read_the_pdf) = (model, message.text.to_lowercase().contains(WORD_IN_PDF));
        if message.tool_calls.is_empty() {
            break;
        }
        probed.called_a_tool = Some(true);
        let results = message.tool_calls.iter().map(|call| (call.id.clone(), tool_result(call))).collect();
        turns.extend([Turn::Assistant(message), Turn::ToolResults(results)]);
    }
    Ok(())
}

fn tool_result(call: &ToolCall) -> String {
    match call.name.as_str() {
        "list" => format!("\"probe/word.txt\" {} bytes\n", WORD_IN_FILE.len()),
        _ => format!("1|{WORD_IN_FILE}\n"),
    }
}

fn try_schema(caller: &mut Caller, question: Question) -> Result<(), Error> {
    let conversation = |wire: Wire| Conversation {
        system: SYSTEM.into(),
        opening: vec![Block::Text("Answer with any JSON that fits the schema.".into())],
        tools_open: false,
        ..Requests::blank(question, wire)
    };
    let begun = |reply: &Reply| reply.fault.clone().filter(|_| !reply.out_of_tokens).map_or(Ok(()), Err);
    caller.converse(&format!("the schema of call {}", question.call.id), conversation, begun)
}

/// Whether `judge` has ever answered in this ledger, in a probe or an evaluation.
pub fn has_answered(evidence: &Evidence, judge: &JudgeSpec) -> Result<bool, Error> {
    let probe = Purpose::Draft { name: stream_name(judge) };
    for info in evidence.ledgers()[0].catalog().streams().iter().rev() {
        if info.purpose != probe && info.purpose.evaluation().is_none_or(|purpose| purpose.judge != *judge) {
            continue;
        }
        let entries = evidence.entries(info.id)?;
        let is_answer = |[entry, next]: &[scoreproof_ledger::Entry; 2]| match &entry.event {
            Event::Judge(JudgeEvent::JudgeResponded(reply)) => {
                reply.model.is_some() && next.event.kind() != "judge.failed"
            }
            other => other.kind() == "draft.finished",
        };
        if entries.array_windows().any(is_answer) {
            return Ok(true);
        }
    }
    Ok(false)
}
