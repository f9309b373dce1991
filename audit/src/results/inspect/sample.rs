//! One sample of an Inspect log: its scores, and the copies of them in its events.

use jiter::{Jiter, JiterResult, Peek};
use scoreproof_ledger::event::ImportedScore;
use scoreproof_rules::external::LoggedCall;
use scoreproof_rules::imported;

use super::calls::{self, last_text};
use super::grades::Graders;
use super::reading::RESCORES_WHOLLY;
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
    /// Only with [`Detail::Samples`].
    pub told: Option<Box<(imported::Sample, Vec<LoggedCall>)>>,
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
    /// The grades that its judge's reply could be read as. Empty if that is not known.
    pub replied: Vec<String>,
    /// That reply, as the score keeps it.
    reply: Option<String>,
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
    pub fn read(json: &mut Jiter, detail: Detail, graders: &Graders) -> JiterResult<Self> {
        const KEYS: [&str; 7] = ["id", "epoch", "scores", "metadata", "error", "events", "attachments"];
        let (mut sample, start) = (Self::default(), json.current_index());
        let (mut replies, mut attachments) = (Vec::new(), Json::Null);
        json::pick(json, &KEYS[..KEYS.len() - usize::from(graders.is_empty())], |json, key| {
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
                "events" => (sample.scored, replies) = events(json, !graders.is_empty())?,
                _ if replies.iter().any(|reply| reply.starts_with(calls::ATTACHED)) => {
                    attachments = json.next_value_owned()?
                }
                _ => json.next_skip()?,
            }
            Ok(())
        })?;
        // The call itself is the better witness, where it can only be this scorer's.
        let is_sole = sample.scores.len() == 1
            && replies.len() == 1
            && graders.releases.iter().all(|it| *it >= RESCORES_WHOLLY);
        for (scorer, score) in sample.scores.iter_mut().filter(|(_, score)| !score.unread_grade) {
            if let Some(kept) = score.reply.take() {
                score.replied = graders.possible(
                    scorer,
                    if is_sole { calls::resolved(&replies[0], &attachments) } else { &kept },
                );
            }
        }
        if detail == Detail::Samples {
            const TOLD: [&str; 7] =
                ["input", "target", "choices", "events", "events_data", "attachments", "completed_at"];
            sample.tell(&json::only(&mut json::parser(json.slice_to_current(start)), &TOLD)?);
        }
        Ok(sample)
    }

    fn tell(&mut self, whole: &Json) {
        let (judge_calls, calls) = calls::of(whole, self);
        let scores = self.scores.iter_mut().map(|(scorer, score)| ImportedScore {
            sample: clip_name(&self.id),
            epoch: Some(self.epoch),
            scorer: clip_name(scorer),
            value: (!is_unscored(&score.value)).then(|| clip_short(&score.value.spelled())),
            time: whole.at("completed_at").text().map(clip_name),
            question: Some(clip_short(calls::resolved(
                &last_text(whole.at("input")),
                whole.at("attachments"),
            ))),
            answer: score.answer.take(),
            explanation: score.explanation.take(),
        });
        let texts = |list: &Json| {
            Vec::from_iter(list.items().iter().chain([list]).filter_map(Json::text).map(clip_short))
        };
        let target = Some(texts(whole.at("target")).join(" or ")).filter(|target| !target.is_empty());
        let told = imported::Sample {
            judge_calls,
            scores: scores.collect(),
            choices: texts(whole.at("choices")),
            target,
        };
        self.told = Some(Box::new((told, calls)));
    }
}

/// Inspect's "unscored" is NaN, which some of its versions write as null.
pub(super) fn is_unscored(value: &Json) -> bool {
    value.is_null() || value.number().is_some_and(f64::is_nan)
}

/// The text of the last of some messages, if it is a model's.
fn last_reply(json: &mut Jiter) -> JiterResult<Option<String>> {
    let mut last = None;
    json::each_item(json, |json| {
        let start = json.current_index();
        json.next_skip().map(|()| last = Some(start..json.current_index()))
    })?;
    let Some(last) = last else { return Ok(None) };
    let message = json::only(
        &mut json::parser(&json.slice_to_current(last.start)[..last.len()]),
        &["role", "content"],
    )?;
    Ok((message.at("role").text() == Some("assistant")).then(|| calls::whole_text(message.at("content"))))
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
            replied: Vec::new(),
            reply: None,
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
                    "metadata" => {
                        json::pick(json, &["num_tokens", "sum_log_probs", "grading"], |json, key| {
                            if key == "grading" {
                                return last_reply(json).map(|reply| score.reply = reply);
                            }
                            let number = json.next_value_owned()?.number().unwrap_or(0.0);
                            *if key == "num_tokens" {
                                &mut score.tokens
                            } else {
                                &mut score.log_probability
                            } = number;
                            Ok(())
                        })?
                    }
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

type ScoreEvents = Vec<(Option<String>, Json)>;

/// The final score events, and if they are wanted, the replies that scorers got.
fn events(json: &mut Jiter, wants_replies: bool) -> JiterResult<(ScoreEvents, Vec<String>)> {
    const KEYS: [&str; 7] = ["event", "score", "scorer", "intermediate", "type", "origin", "output"];
    let (mut scored, mut replies, mut scoring) = (Vec::new(), Vec::new(), false);
    json::each_item(json, |json| {
        let (mut is_score, mut intermediate, mut scorer, mut value, mut by_scorer) =
            (false, false, None, Json::Null, None);
        json::pick(json, &KEYS[..if wants_replies { KEYS.len() } else { 4 }], |json, key| {
            match key {
                "event" => is_score = json::with_text(json, |kind| kind == "score")? == Some(true),
                "scorer" => scorer = json::with_text(json, str::to_owned)?,
                "intermediate" => intermediate = json.next_value_owned()?.is_true(),
                "type" => scoring |= json::with_text(json, calls::is_scoring)? == Some(true),
                "origin" => by_scorer = json::with_text(json, calls::is_scoring)?,
                "output" if by_scorer.unwrap_or(scoring) => {
                    let output = json::only(json, &["completion", "choices"])?;
                    replies.extend((!output.at("choices").is_null()).then(|| calls::reply(&output)));
                }
                "output" => json.next_skip()?,
                _ => json::pick(json, &["value"], |json, _| {
                    json.next_value_owned().map(|found| value = found)
                })?,
            }
            Ok(())
        })?;
        scored.extend((is_score && !intermediate).then_some((scorer, value)));
        Ok(())
    })?;
    Ok((scored, replies))
}
