//! The model calls among a sample's events.

use scoreproof_ledger::event::ImportedCall;
use scoreproof_rules::external::LoggedCall;

use super::sample::Sample;
use crate::results::json::{Json, JsonExt as _};
use crate::results::{clip_long, clip_name, clip_short};

/// Long text stands once in a sample, and is named like this elsewhere.
pub(super) const ATTACHED: &str = "attachment://";

pub(super) fn resolved<'a>(text: &'a str, attachments: &'a Json) -> &'a str {
    text.strip_prefix(ATTACHED).and_then(|name| attachments.at(name).text()).unwrap_or(text)
}

/// Of a span's type, or a call's origin. Scoring comes last, so older logs show a scorer's calls by their place alone.
pub(super) fn is_scoring(word: &str) -> bool {
    matches!(word, "scorer" | "scorers")
}

/// A string, or the texts of a list of parts.
fn parts(content: &Json) -> impl Iterator<Item = &str> {
    content.text().into_iter().chain(content.items().iter().filter_map(|part| part.at("text").text()))
}

pub(super) fn whole_text(content: &Json) -> String {
    Vec::from_iter(parts(content)).join("\n")
}

/// The text of a string, or of the last of a list of messages.
pub(super) fn last_text(input: &Json) -> String {
    let mut messages = input.items().iter().rev().map(|message| whole_text(message.at("content")));
    input.text().map(String::from).or_else(|| messages.find(|text| !text.is_empty())).unwrap_or_default()
}

fn said(output: &Json) -> &Json {
    output.at("choices").items().first().unwrap_or(output).at("message").at("content")
}

pub(super) fn reply(output: &Json) -> String {
    output.at("completion").text().map_or_else(|| whole_text(said(output)), String::from)
}

/// The scorers' calls, and all that a provider answered.
pub(super) fn of(whole: &Json, sample: &Sample) -> (Vec<ImportedCall>, Vec<LoggedCall>) {
    let (attachments, pool) = (whole.at("attachments"), whole.at("events_data").at("messages").items());
    let text = |content| String::from_iter(parts(content).map(|part| resolved(part, attachments)));
    let (mut scoring, mut judged, mut logged) = (false, Vec::new(), Vec::new());
    for event in whole.at("events").items() {
        scoring |= event.at("type").text().is_some_and(is_scoring);
        if event.at("event").text() != Some("model") {
            continue;
        }
        let (output, model, error) = (event.at("output"), event.at("model").text(), event.at("error").text());
        if event.at("origin").text().map_or(scoring, is_scoring) {
            judged.push(ImportedCall {
                sample: clip_name(&sample.id),
                epoch: Some(sample.epoch),
                model: model.map(clip_name),
                time: event.at("timestamp").text().map(clip_name),
                reply: clip_long(resolved(&reply(output), attachments)),
                error: error.map(clip_short),
            });
        }
        if error.is_none() && !event.at("pending").is_true() {
            let bound = |range: &Json, end: usize| Some(range.items().get(end)?.number()? as usize);
            let pooled = event
                .at("input_refs")
                .items()
                .iter()
                .filter_map(|range| pool.get(bound(range, 0)?..bound(range, 1)?));
            let asked = event
                .at("input")
                .items()
                .iter()
                .chain(pooled.flatten())
                .rfind(|message| message.at("role").text() == Some("user"));
            let prompt = asked.map(|message| text(message.at("content"))).unwrap_or_default();
            let model = model.and_then(|name| name.rsplit('/').next()).map(String::from);
            let further = output.at("choices").items().iter().skip(1);
            let replies =
                [said(output)].into_iter().chain(further.map(|choice| choice.at("message").at("content")));
            logged.extend(replies.map(|reply| LoggedCall {
                place: sample.label(),
                model: model.clone(),
                prompt: prompt.clone(),
                reply: Some(text(reply)),
            }));
        }
    }
    (judged, logged)
}
