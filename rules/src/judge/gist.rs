//! What a score needs of a model's reply, apart from its prose.
//!
//! A rationale, an error or a search may quote a private task's rubric, so a bundle withholds the reply and
//! carries its gist. A call takes the same course on either.

use scoreproof_ledger::event::Usage;
use scoreproof_ledger::{BlobId, json};
use serde::{Deserialize, Serialize};

use super::answer::{Question, Rating};
use super::ordered::{Json, json as to_json};
use super::wire::{FailureKind, Reply, ToolCall};
use super::worksheet::Filled;
use super::{readable, tools};
use crate::object;

/// Stands where prose was.
pub const WITHHELD: &str = "[withheld with the task's evaluator-only text]";
/// A longer cell of a worksheet is prose, unless it is one of its column's choices.
const MAX_CELL_BYTES: usize = 60;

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

pub(super) fn read(bytes: &[u8]) -> Option<Reply> {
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
    answer.worksheets.values_mut().for_each(|filled| hash_prose(question, filled));
    Some(to_json(answer).get().into())
}

/// The substance of an answer whose format may be repaired. With no rationales, it is no valid answer either.
fn repairable(question: Question, text: &str) -> Option<String> {
    let mut said = readable::substance(question, text)?;
    said.worksheets.values_mut().for_each(|filled| hash_prose(question, filled));
    let by_id =
        |parts: &mut dyn Iterator<Item = (String, Json)>| parts.collect::<std::collections::BTreeMap<_, _>>();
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

/// A repair must leave each cell as it was, which a hash still shows.
fn hash_prose(question: Question, filled: &mut Filled) {
    let columns = || question.call.worksheets.iter().flat_map(|sheet| &sheet.columns);
    let rows = match filled {
        Filled::Single(row) => std::slice::from_mut(row),
        Filled::Rows(rows) => rows,
    };
    for cell in rows.iter_mut().flat_map(|row| row.values_mut()) {
        if cell.len() > MAX_CELL_BYTES && !columns().any(|column| column.choices.contains(cell)) {
            *cell = format!("[withheld: {}]", BlobId::of(cell.as_bytes()).short());
        }
    }
}
