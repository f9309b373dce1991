//! The samples of result files, as `score` and `explain` show them.

use std::collections::BTreeSet;

use scoreproof_ledger::StreamId;
use scoreproof_ledger::event::{ImportedCall, ImportedFile, ImportedScore};
use scoreproof_replay::imported::sample_label;
use scoreproof_rules::imported::Sample;
use serde::Serialize;

use super::imported::Request;
use crate::failure::{Failure, Result};
use crate::terminal::{self, one_line};

/// Without being asked, `explain` lists this many.
pub const SHORT: usize = 20;

#[derive(Serialize)]
pub struct Samples<'a> {
    #[serde(skip)]
    whole: Vec<&'a Sample>,
    samples: Vec<&'a ImportedScore>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<&'a ImportedCall>>,
}

/// Somebody's text under a label, or nothing if it is empty.
pub fn quote(label: &str, text: &str) -> String {
    let lines = String::from_iter(text.lines().map(|line| format!("    {}\n", one_line(line))));
    if lines.is_empty() { lines } else { format!("  {}\n{lines}", one_line(label)) }
}

fn value(score: &ImportedScore) -> &str {
    score.value.as_deref().unwrap_or("no score")
}

impl<'a> Samples<'a> {
    /// `None` where none are asked for.
    pub fn asked(
        all: impl Iterator<Item = &'a Sample>,
        run: StreamId,
        request: Request,
    ) -> Result<Option<Self>> {
        let (mut whole, mut calls) = (Vec::from_iter(all.filter(|sample| !sample.scores.is_empty())), None);
        match request {
            Request::Score { items: false } => return Ok(None),
            Request::Explain(Some(name)) => {
                let (name, id) = (name.trim(), run.short());
                let started = BTreeSet::from_iter(
                    whole.iter().map(|sample| &sample.scores[0].sample).filter(|own| own.starts_with(name)),
                );
                let found = match started.first() {
                    Some(first) if *first == name || started.len() == 1 => Ok(*first),
                    Some(_) => Err(format!("{} samples of {id} start with `{name}`", started.len())),
                    None => Err(format!("{id} has no sample `{name}`")),
                };
                let found = found.map_err(|why| {
                    Failure::new(why).hint(format!("`scoreproof score {id} --items` lists its samples"))
                })?;
                whole.retain(|sample| sample.scores[0].sample == *found);
                calls = Some(whole.iter().flat_map(|sample| &sample.judge_calls).collect());
            }
            _ => {}
        }
        Ok(Some(Self { samples: whole.iter().flat_map(|sample| &sample.scores).collect(), whole, calls }))
    }

    pub fn list(&self, run: StreamId, all: bool) -> String {
        if self.samples.is_empty() {
            return String::new();
        }
        let row = |score: &&ImportedScore| {
            let epoch = score.epoch.map(|epoch| epoch.to_string()).unwrap_or_default();
            vec![score.sample.clone(), epoch, score.scorer.clone(), value(score).into()]
        };
        let (id, most) = (run.short(), if all { usize::MAX } else { SHORT });
        let table = terminal::table(
            &["sample", "epoch", "scorer", "value"],
            self.samples.iter().take(most).map(row),
            &[1],
        );
        let more = self.samples.len().checked_sub(most).filter(|more| *more > 0);
        let more = more
            .map(|more| format!("and {more} more, which `score {id} --items` lists\n"))
            .unwrap_or_default();
        format!("\n{table}{more}\n`explain {id} SAMPLE` shows what the judge said of one\n")
    }

    pub fn words(&self, files: &[&ImportedFile]) -> String {
        let (mut text, or_none) =
            (String::new(), |text: &'a Option<String>| text.as_deref().unwrap_or_default());
        for Sample { judge_calls, scores, choices, target } in &self.whole {
            text += &format!("\n{}\n", one_line(&sample_label(&scores[0].sample, scores[0].epoch)));
            text += &[
                ("question", or_none(&scores[0].question)),
                ("choices", &choices.join("\n")),
                ("target", or_none(target)),
            ]
            .map(|(label, text)| quote(label, text))
            .concat();
            for call in judge_calls {
                let judge = call.model.as_deref().unwrap_or("the judge");
                text += &(quote(&format!("reply of {judge}"), &call.reply)
                    + &quote(&format!("error of {judge}"), or_none(&call.error)));
            }
            for score in scores {
                text += &format!("  {} gave {}\n", one_line(&score.scorer), one_line(value(score)));
                text += &(quote("answer", or_none(&score.answer))
                    + &quote("explanation", or_none(&score.explanation)));
            }
        }
        let files = files.iter().map(|file| format!("{}  {}", file.blob.short(), file.name));
        text + &crate::words::section(
            "The whole text is in these blobs, which `scoreproof show` gives",
            files,
        )
    }
}
