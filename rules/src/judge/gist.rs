//! What a score needs of a model's reply, apart from its prose.
//!
//! A rationale, an error or a search may quote a private task's rubric, so a bundle withholds the reply and
//! carries its gist. A call takes the same course on either.

use std::collections::BTreeMap;

use scoreproof_ledger::event::Usage;
use scoreproof_ledger::json;
use serde::{Deserialize, Serialize};

use super::answer::{Question, Rating};
use super::ordered::{Json, json as to_json};
use super::wire::{FailureKind, Reply, ToolCall};
use super::worksheet::Filled;
use super::{readable, tools};
use crate::object;

/// Stands where prose was.
pub const WITHHELD: &str = "[withheld with the task's evaluator-only text]";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Gist {
    model: Option<String>,
    usage: Option<Usage>,
    failure: Option<FailureKind>,
    out_of_tokens: bool,
    /// Each tool's name and arguments.
    tools: Vec<(String, String)>,
    text: String,
}

pub fn of(question: Question, reply: &Reply) -> Vec<u8> {
    let Reply { message, fault, .. } = reply;
    let is_final = fault.is_none() && message.tool_calls.is_empty();
    let text =
        is_final.then(|| answer(question, &message.text).or_else(|| repairable(question, &message.text)));
    json::encode(&Gist {
        model: reply.model.clone(),
        usage: reply.usage,
        failure: fault.as_ref().map(|(kind, _)| *kind),
        out_of_tokens: reply.out_of_tokens,
        tools: message.tool_calls.iter().map(tools::without_prose).collect(),
        text: text.flatten().unwrap_or_else(|| fragments(question, &message.text)),
    })
}

/// `None` if the bytes are no gist.
pub fn read(bytes: &[u8]) -> Option<Reply> {
    let Gist { model, usage, failure, out_of_tokens, tools, text } = json::parse(bytes).ok()?;
    let fault = failure.map(|kind| (kind, WITHHELD.into()));
    let mut reply = Reply { model, usage, fault, out_of_tokens, ..Reply::default() };
    reply.message.text = text;
    reply.message.tool_calls =
        tools.into_iter().map(|(name, arguments)| ToolCall { id: String::new(), name, arguments }).collect();
    Some(reply)
}

/// A valid answer, with its prose taken out.
fn answer(question: Question, text: &str) -> Option<String> {
    let mut answer = question.read(text).ok()?;
    for item in answer.items.values_mut() {
        item.rationale = WITHHELD.into();
        item.references.retain(|id| !id.contains(char::is_whitespace));
    }
    answer.findings.iter_mut().for_each(|finding| finding.summary = WITHHELD.into());
    blank_prose(question, &mut answer.worksheets);
    Some(to_json(answer).get().into())
}

/// The substance of an answer whose format may be repaired. With no rationales, it is no valid answer either.
fn repairable(question: Question, text: &str) -> Option<String> {
    let mut said = readable::substance(question, text)?;
    blank_prose(question, &mut said.worksheets);
    let by_id = |parts: &mut dyn Iterator<Item = (String, Json)>| parts.collect::<BTreeMap<_, _>>();
    let text = object! {
        "items": by_id(&mut said.ratings.into_iter().map(|(id, rating)| (id, object! { "rating": Rating(rating) }))),
        "claims": by_id(&mut said.verdicts.into_iter().map(|(id, verdict)| (id, object! { "verdict": verdict }))),
        "outcomes": said.outcomes,
        "worksheets": said.worksheets,
        "findings": said.findings
    };
    Some(text.get().into())
}

/// Whatever ratings show in any other text, and whether anything else in it decides one.
fn fragments(question: Question, text: &str) -> String {
    let rating = |(id, rating)| object! { "id": id, "rating": Rating(rating) };
    let decided = readable::decides_a_rating(question, text).then(|| object! { "verdict": "seen" });
    to_json(Vec::from_iter(readable::ratings(question, text).into_iter().map(rating).chain(decided)))
        .get()
        .into()
}

/// Every cell but those that hold one of their column's choices.
pub(super) fn blank_prose(question: Question, worksheets: &mut BTreeMap<String, Filled>) {
    let columns = || question.call.worksheets.iter().flat_map(|sheet| &sheet.columns);
    for filled in worksheets.values_mut() {
        let rows = match filled {
            Filled::Single(row) => std::slice::from_mut(row),
            Filled::Rows(rows) => rows,
        };
        let cells = rows.iter_mut().flat_map(|row| row.values_mut());
        cells
            .filter(|cell| !columns().any(|column| column.choices.contains(cell)))
            .for_each(|cell| *cell = WITHHELD.into());
    }
}
