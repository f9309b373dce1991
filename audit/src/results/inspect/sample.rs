//! One sample of an Inspect log: its scores, and the copies of them in its events.

use jiter::{Jiter, JiterResult, Peek};
use scoreproof_ledger::event::{ImportEvent, ImportedCall, ImportedScore};

use crate::results::json::{self, Json, JsonExt as _};
use crate::results::{Detail, clip_long, clip_name, clip_short};

/// Longer metadata is not what samples are grouped or clustered by.
const MAX_METADATA_BYTES: usize = 1000;
/// Before Inspect had "unscored", this explanation came with the grade "incorrect".
const UNREAD_GRADE: &[u8] = b"Grade not found in model output";

#[derive(Default)]
pub(super) struct Sample {
    pub id: String,
    pub epoch: u32,
    pub scores: Vec<(String, Score)>,
    pub metadata: Vec<(String, String)>,
    pub errored: bool,
    /// Each final score event's value, with its scorer where the log names it.
    pub scored: Vec<(Option<String>, Json)>,
    pub events: Vec<ImportEvent>,
}

pub(super) struct Score {
    pub value: Json,
    /// It was left out on purpose, so it is no failure.
    pub excluded: bool,
    pub unread_grade: bool,
    /// The values in its declared edits, starting with the one that the scorer gave.
    pub history: Vec<Json>,
    pub tokens: f64,
    pub log_probability: f64,
    answer: Option<String>,
    explanation: Option<String>,
}

impl Sample {
    pub fn score(&self, scorer: &str) -> Option<&Score> {
        self.scores.iter().rev().find(|(name, _)| name == scorer).map(|(_, score)| score)
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn label(&self) -> String {
        format!("sample {} epoch {}", self.id, self.epoch)
    }

    /// Reads a sample, or the summary of one.
    pub fn read(json: &mut Jiter, detail: Detail) -> JiterResult<Self> {
        const KEYS: [&str; 9] =
            ["id", "epoch", "scores", "metadata", "error", "events", "input", "attachments", "completed_at"];
        let mut sample = Self::default();
        let (mut question, mut time, mut calls, mut attachments) = (None, None, Vec::new(), Json::Null);
        json::pick(json, &KEYS[..if detail == Detail::Samples { KEYS.len() } else { 6 }], |json, key| {
            match key {
                "id" => sample.id = json.next_value_owned()?.spelled(),
                "epoch" => sample.epoch = json.next_value_owned()?.number().unwrap_or(0.0) as u32,
                "scores" => json::each_member(json, |json, name| {
                    sample.scores.push((name, Score::read(json, detail)?));
                    Ok(())
                })?,
                "metadata" => json::each_member(json, |json, name| {
                    sample.metadata.extend(scalar(json)?.map(|value| (name, value)));
                    Ok(())
                })?,
                "error" => {
                    sample.errored = json.peek()? != Peek::Null;
                    json.next_skip()?;
                }
                "events" if detail == Detail::Samples => {
                    let start = json.current_index();
                    sample.scored = score_events(json)?;
                    calls =
                        judge_calls(json::parser(json.slice_to_current(start)).next_value_owned()?.items());
                }
                "events" => sample.scored = score_events(json)?,
                "input" => question = Some(clip_short(&last_text(&json.next_value_owned()?))),
                "attachments" => attachments = json.next_value_owned()?,
                _ => time = json::with_text(json, clip_name)?,
            }
            Ok(())
        })?;
        if detail == Detail::Samples {
            let (id, epoch) = (clip_name(&sample.id), Some(sample.epoch));
            let calls = calls.into_iter().map(|call| {
                let attached =
                    call.reply.strip_prefix("attachment://").and_then(|name| attachments.at(name).text());
                let reply = attached.map(clip_long).unwrap_or(call.reply);
                ImportEvent::ImportedCall(ImportedCall { sample: id.clone(), epoch, reply, ..call })
            });
            let scores = sample.scores.iter_mut().map(|(scorer, score)| {
                ImportEvent::ImportedScore(ImportedScore {
                    sample: id.clone(),
                    epoch,
                    scorer: clip_name(scorer),
                    value: (!is_unscored(&score.value)).then(|| clip_short(&score.value.spelled())),
                    time: time.clone(),
                    question: question.clone(),
                    answer: score.answer.take(),
                    explanation: score.explanation.take(),
                })
            });
            sample.events = calls.chain(scores).collect();
        }
        Ok(sample)
    }
}

/// Inspect's "unscored" is NaN, which some of its versions write as null.
pub(super) fn is_unscored(value: &Json) -> bool {
    value.is_null() || value.number().is_some_and(f64::is_nan)
}

fn scalar(json: &mut Jiter) -> JiterResult<Option<String>> {
    match json.peek()? {
        Peek::String => {
            Ok(json::with_text(json, |text| (text.len() <= MAX_METADATA_BYTES).then(|| text.into()))?
                .flatten())
        }
        peek @ (Peek::Object | Peek::Array) => json.known_skip(peek).map(|()| None),
        peek => Ok(Some(json.known_value_owned(peek)?.spelled())),
    }
}

impl Score {
    fn read(json: &mut Jiter, detail: Detail) -> JiterResult<Self> {
        let mut score = Self {
            value: Json::Null,
            excluded: false,
            unread_grade: false,
            history: Vec::new(),
            tokens: 0.0,
            log_probability: 0.0,
            answer: None,
            explanation: None,
        };
        json::pick(
            json,
            &["value", "reason", "history", "metadata", "explanation", "answer"],
            |json, key| {
                match key {
                    "value" => score.value = json.next_value_owned()?,
                    "reason" => {
                        score.excluded = json::with_text(json, |reason| reason == "excluded")? == Some(true)
                    }
                    "history" => {
                        let edits = json.next_value_owned()?;
                        score.history = edits
                            .items()
                            .iter()
                            .map(|edit| edit.at("value"))
                            .filter(|value| value.text() != Some("UNCHANGED"))
                            .cloned()
                            .collect();
                    }
                    "metadata" => json::pick(json, &["num_tokens", "sum_log_probs"], |json, key| {
                        let number = json.next_value_owned()?.number().unwrap_or(0.0);
                        *if key == "num_tokens" { &mut score.tokens } else { &mut score.log_probability } =
                            number;
                        Ok(())
                    })?,
                    "explanation" => {
                        json::with_text(json, |text| {
                            score.unread_grade = text.as_bytes().starts_with(UNREAD_GRADE);
                            score.explanation = (detail == Detail::Samples).then(|| clip_long(text));
                        })?;
                    }
                    _ if detail == Detail::Samples => score.answer = json::with_text(json, clip_short)?,
                    _ => json.next_skip()?,
                }
                Ok(())
            },
        )?;
        score.excluded &= is_unscored(&score.value);
        Ok(score)
    }
}

fn score_events(json: &mut Jiter) -> JiterResult<Vec<(Option<String>, Json)>> {
    let mut scored = Vec::new();
    json::each_item(json, |json| {
        let (mut is_score, mut intermediate, mut scorer, mut value) = (false, false, None, Json::Null);
        json::pick(json, &["event", "score", "scorer", "intermediate"], |json, key| {
            match key {
                "event" => is_score = json::with_text(json, |kind| kind == "score")? == Some(true),
                "scorer" => scorer = json::with_text(json, str::to_owned)?,
                "intermediate" => intermediate = json.next_value_owned()?.number() == Some(1.0),
                _ => json::pick(json, &["value"], |json, _| {
                    json.next_value_owned().map(|found| value = found)
                })?,
            }
            Ok(())
        })?;
        scored.extend((is_score && !intermediate).then_some((scorer, value)));
        Ok(())
    })?;
    Ok(scored)
}

/// The model calls that scorers made. Scoring comes last, so older logs show them by their place alone.
fn judge_calls(events: &[Json]) -> Vec<ImportedCall> {
    let (mut scoring, mut calls) = (false, Vec::new());
    for event in events {
        scoring |= matches!(event.at("type").text(), Some("scorer" | "scorers"));
        if event.at("event").text() == Some("model")
            && event.at("origin").text().map_or(scoring, |origin| origin == "scorer")
        {
            let output = event.at("output");
            let message = || {
                output
                    .at("choices")
                    .items()
                    .first()
                    .map(|choice| last_text(choice.at("message").at("content")))
            };
            calls.push(ImportedCall {
                sample: String::new(),
                epoch: None,
                model: event.at("model").text().map(clip_name),
                time: event.at("timestamp").text().map(clip_name),
                reply: clip_long(
                    &output.at("completion").text().map(String::from).or_else(message).unwrap_or_default(),
                ),
                error: event.at("error").text().map(clip_short),
            });
        }
    }
    calls
}

/// The text of a string, or of the last of a list of messages or parts.
fn last_text(content: &Json) -> String {
    let inner =
        |part: &Json| last_text(if part.at("text").is_null() { part.at("content") } else { part.at("text") });
    content
        .text()
        .map(String::from)
        .or_else(|| content.items().iter().rev().map(inner).find(|text| !text.is_empty()))
        .unwrap_or_default()
}
