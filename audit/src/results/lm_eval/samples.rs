//! One task's `samples_*.jsonl`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use jiter::{Jiter, JiterResult};
use scoreproof_ledger::Sha256;
use scoreproof_ledger::event::ImportedScore;
use scoreproof_rules::external::LoggedCall;
use scoreproof_rules::imported::Sample;
use sha2::Digest as _;

use super::metrics::number;
use crate::Fault;
use crate::results::json::{self, Json, JsonExt as _, Stream};
use crate::results::{Detail, clip_name, clip_short};

const HASHES: [&str; 3] = ["doc_hash", "prompt_hash", "target_hash"];

#[derive(Default)]
pub(super) struct Row {
    pub doc: String,
    pub filter: String,
    pub metrics: Vec<(String, Json)>,
    /// What was asked and answered, only with [`Detail::Samples`].
    pub told: Option<Json>,
}

pub(super) struct Samples {
    pub rows: Vec<Row>,
    /// As the results' `task_hashes` has it, for the rows that are here.
    pub hash: Sha256,
    /// The file ends in the middle of a row.
    pub cut_off: bool,
}

impl Samples {
    /// `filters` are the task's, in order. Older files do not name a row's filter, and list each filter's rows in turn.
    pub fn read(
        file: impl Read,
        metrics: &BTreeSet<&str>,
        filters: &[&str],
        detail: Detail,
    ) -> Result<Self, Fault> {
        let (mut stream, mut hasher) = (Stream::new(file)?, sha2::Sha256::new());
        let (mut rows, mut cut_off, mut seen) = (Vec::new(), false, BTreeMap::<String, usize>::new());
        while !cut_off && stream.peek()?.is_some() {
            match stream.value(|json| row(json, metrics, detail)) {
                Err(Fault::CutOff(_)) => cut_off = true,
                Err(other) => return Err(other),
                Ok((mut row, hashes)) => {
                    hasher.update(hashes.concat());
                    if row.filter.is_empty() {
                        let turn = seen.entry(row.doc.clone()).and_modify(|turn| *turn += 1).or_default();
                        row.filter = filters.get(*turn).or(filters.last()).copied().unwrap_or("none").into();
                    }
                    rows.push(row);
                }
            }
        }
        Ok(Self { rows, hash: Sha256(hasher.finalize().into()), cut_off })
    }

    pub fn documents(&self, filter: &str) -> usize {
        self.rows.iter().filter(|row| row.filter == filter).map(|row| &row.doc).collect::<BTreeSet<_>>().len()
    }

    pub fn values(&self, metric: &str, filter: &str) -> Vec<&Json> {
        let rows = self.rows.iter().filter(|row| row.filter == filter);
        rows.filter_map(|row| {
            row.metrics.iter().rev().find(|(name, _)| name == metric).map(|(_, value)| value)
        })
        .collect()
    }
}

fn row(json: &mut Jiter, metrics: &BTreeSet<&str>, detail: Detail) -> JiterResult<(Row, [String; 3])> {
    let (mut row, mut hashes) = (Row::default(), <[String; 3]>::default());
    let mut told = Vec::new();
    json::each_member(json, |json, key| {
        match (key.as_str(), HASHES.iter().position(|hash| *hash == key)) {
            (_, Some(position)) => hashes[position] = json.next_value_owned()?.spelled(),
            ("doc_id", _) => row.doc = json.next_value_owned()?.spelled(),
            ("filter", _) => row.filter = json::with_text(json, str::to_owned)?.unwrap_or_default(),
            ("target" | "filtered_resps" | "resps" | "arguments", _) if detail == Detail::Samples => {
                told.push((key.into(), json.next_value_owned()?));
            }
            (name, _) if metrics.contains(name) => row.metrics.push((key, json.next_value_owned()?)),
            _ => json.next_skip()?,
        }
        Ok(())
    })?;
    row.told = (!told.is_empty()).then(|| Json::Object(told.into()));
    Ok((row, hashes))
}

/// A prompt is text, or else a conversation as JSON inside a list.
fn last_said(prompt: &Json) -> String {
    let chat =
        prompt.items().first().and_then(Json::text).and_then(|chat| json::document(chat.as_bytes()).ok());
    let last = |chat: Json| {
        Some(
            chat.items().iter().rfind(|turn| turn.at("role").text() == Some("user"))?.at("content").spelled(),
        )
    };
    chat.and_then(last).unwrap_or_else(|| prompt.spelled())
}

impl Row {
    /// Each request's prompt, with its settings or the continuation whose likelihood it asks for.
    fn requests(told: &Json) -> impl Iterator<Item = (&Json, &Json)> {
        told.at("arguments").members().map(|(_, request)| (request.at("arg_0"), request.at("arg_1")))
    }

    pub fn calls(&self, task: &str) -> Vec<LoggedCall> {
        let Some(told) = &self.told else { return Vec::new() };
        let each =
            Self::requests(told).zip(told.at("resps").items()).flat_map(|((prompt, settings), replies)| {
                replies.items().iter().map(move |reply| LoggedCall {
                    place: format!("sample {task}/{}", self.doc),
                    model: None,
                    prompt: last_said(prompt),
                    reply: reply.text().filter(|_| matches!(settings, Json::Object(_))).map(Into::into),
                })
            });
        each.collect()
    }

    pub fn sample(&self, task: &str) -> Sample {
        let told = self.told.as_ref().unwrap_or(&Json::Null);
        let choices = Vec::from_iter(
            Self::requests(told)
                .filter_map(|(_, choice)| choice.text())
                .map(|choice| clip_short(choice.trim())),
        );
        // The question ends a prompt, after any examples.
        let question = Self::requests(told).next().map(|(prompt, _)| last_said(prompt));
        let question = question
            .map(|text| String::from(&text[text.ceil_char_boundary(text.len().saturating_sub(1000))..]));
        let replies = told.at("filtered_resps");
        let likelihoods = replies
            .items()
            .iter()
            .zip(&choices)
            .filter_map(|(reply, choice)| Some((number(reply.items().first()?)?, choice)));
        let likeliest = likelihoods.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice.clone());
        let answer = likeliest.unwrap_or_else(|| {
            clip_short(&if let [only] = replies.items() { only } else { replies }.spelled())
        });
        let target = clip_short(&told.at("target").spelled());
        let target =
            target.parse().ok().and_then(|place: usize| choices.get(place).cloned()).unwrap_or(target);
        let score = |(metric, value): &(String, Json)| ImportedScore {
            sample: clip_name(&format!("{task}/{}", self.doc)),
            epoch: None,
            scorer: clip_name(&format!("{metric},{}", self.filter)),
            value: Some(clip_name(&value.spelled())),
            time: None,
            question: question.clone(),
            answer: Some(answer.clone()),
            explanation: None,
        };
        Sample {
            judge_calls: Vec::new(),
            scores: self.metrics.iter().map(score).collect(),
            choices,
            target: Some(target),
        }
    }
}
