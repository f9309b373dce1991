//! Inspect's logs: every metric is computed again from the samples' scores.

mod buffered;
mod calls;
mod copies;
mod grades;
mod log;
mod metrics;
mod reading;
mod reduce;
mod sample;
mod view;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use scoreproof_rules::external::Basis;
use scoreproof_rules::words;

use self::log::{HEADERS, Log};
use self::metrics::Scored;
use self::reading::{COUNTS_ERRORED, READS_SIGNED_TEXT, Reading};
use self::reduce::{Reducer, UNSCORED};
use self::sample::{Sample, is_unscored};
use self::view::View;
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, first_figure};
use super::{Detail, Files, Format, Recognised, Results, Store, alone, clip_name};
use crate::{Check, Fault};

pub(super) const FORMAT: Format = Format { name: "inspect", recognise, read };

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    // A zip names its first member at the start, even when its end is lost.
    let first_member = head
        .get(..head.floor_char_boundary(200))
        .filter(|start| start.as_bytes().starts_with(crate::ZIP_MAGIC));
    let is_archive = first_member.is_some_and(|start| {
        HEADERS
            .iter()
            .chain(&["_journal/", "samples/", "summaries.json", "reductions.json"])
            .any(|name| start.contains(name))
    });
    let is_json = json::starts_object_with(head, "eval") && json::shows(head, &["task"]);
    alone(path, is_archive || is_json)
}

fn under(log: &Log, reading: &Reading, table: &str) -> Results {
    let (mut results, shortfall, views) = (Results::default(), log.shortfall(), View::all(log, reading));
    let check_metrics = || {
        for view in &views {
            results.checks.extend(view.checks(table, shortfall.as_deref()));
            results.summary.judge_failures.extend(view.failures().filter(|_| shortfall.is_none()));
            results.summary.notes.extend(view.note());
        }
    };
    let ((), (copies, note)) =
        rayon::join(check_metrics, || copies::check(log, reading, table, shortfall.is_none()));
    if let Some(view) = views.first() {
        let scores = Vec::from_iter(
            log.samples
                .iter()
                .filter_map(|sample| sample.score(view.scorer()))
                .filter(|score| !is_unscored(&score.value)),
        );
        let read = scores
            .iter()
            .filter(|score| {
                score.replied.iter().any(|grade| grade.eq_ignore_ascii_case(&score.value.spelled()))
            })
            .count();
        results.main = first_figure(&results.checks, Basis::of(read, scores.len()), view.samples());
        results.main.iter_mut().for_each(|main| main.variants = view.variants(main.value));
    }
    if results.checks.is_empty() {
        let why = format!("the log states no score; it holds {} samples", log.samples.len());
        results.checks.push(Check::incomplete(table, "the log", "score", "-".into(), why));
    }
    results.checks.extend(copies);
    results.summary.notes.extend(reading.note.clone().into_iter().chain(note));
    results
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let mut log = Log::read(files, detail)?;
    let (table, plain, eval) = (files.stem(), Reading::plain(&log), log.header.at("eval"));
    let mut results = under(&log, &plain, &table);
    if results.contradiction().is_some() {
        let mut others = plain.others(&log).into_iter().map(|reading| under(&log, &reading, &table));
        results = others.find(|other| other.contradiction().is_none()).unwrap_or(results);
    }
    results.logs_calls = true;
    results.summary.task = clip_name(eval.at("task").text().ok_or(Fault::NotResults)?);
    results.summary.model = eval.at("model").text().map(clip_name);
    results.summary.started = eval.at("created").text().map(clip_name);
    results.summary.notes.splice(0..0, log.notes());
    for (sample, calls) in log.samples.iter_mut().filter_map(|sample| sample.told.take().map(|told| *told)) {
        results.samples.push(sample);
        results.calls.extend(calls);
    }
    // Freeing every sample takes long enough to notice, and nothing waits for it.
    rayon::spawn(move || drop(log));
    Ok(results)
}

impl Log {
    /// Why the samples here are not all that the stated scores rest on.
    fn shortfall(&self) -> Option<String> {
        let (eval, results) = (self.header.at("eval"), self.header.at("results"));
        let planned = eval.at("dataset").at("sample_ids").items().len() as f64
            * eval.at("config").at("epochs").number().unwrap_or(1.0);
        let stopped_early = results.at("early_stopping").at("early_stops").items().len() as f64;
        let summarised =
            self.summaries.iter().map(|summary| (&summary.id, summary.epoch)).collect::<BTreeSet<_>>().len()
                as f64;
        let expected = (results.at("total_samples").number().unwrap_or(0.0).max(planned) - stopped_early)
            .max(summarised);
        let found = self.samples.len();
        (found == 0 || (found as f64) < expected)
            .then(|| format!("the log holds {found} of {expected} samples"))
    }

    fn notes(&self) -> Vec<String> {
        let count =
            |counts: &dyn Fn(&Sample) -> bool| self.samples.iter().filter(|sample| counts(sample)).count();
        let with_score = |test: fn(&sample::Score) -> bool| {
            count(&|sample| sample.scores.iter().any(|(_, score)| test(score)))
        };
        let counted = [
            (count(&|sample| sample.errored), "ended in an error"),
            (with_score(|score| !score.history.is_empty()), "had a score edited, as the log declares"),
            (with_score(|score| score.excluded), "had a score excluded"),
        ];
        let mut notes: Vec<String> = counted
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{} {what}", words::count(*count, "sample")))
            .collect();
        match self.header.at("status").text().unwrap_or("started") {
            "success" => {}
            status => notes.push(format!("the run did not finish: its status is `{status:.40}`")),
        }
        if self.header.at("invalidated").number() == Some(1.0) {
            notes.push("the log marks some samples as invalidated".into());
        }
        notes
    }

    /// `None` where epochs are not reduced. The error is a name that is not known.
    fn reducer<'a>(&'a self, name: Option<&'a str>) -> Result<Option<Reducer>, &'a str> {
        let name = match (name, self.header.at("eval").at("config").at("epochs_reducer")) {
            (Some(name), _) => name,
            (None, Json::Array(names)) if names.is_empty() => return Ok(None),
            (None, names) => names.items().first().and_then(Json::text).unwrap_or("mean"),
        };
        Reducer::named(name).map(Some).ok_or(name)
    }

    /// One value for each sample id, or for each epoch if there is no reducer.
    fn reduced(
        &self,
        reading: &Reading,
        scorer: &str,
        reducer: Option<Reducer>,
        failures: Failures,
    ) -> Vec<Scored<'_>> {
        let scorer = reading.stand_in.as_deref().unwrap_or(scorer);
        let is_unread = |value: &Json| {
            let is_number = |text: &&str| text.trim().parse::<f64>().is_ok();
            value
                .text()
                .filter(is_number)
                .is_some_and(|text| !text.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit()))
        };
        let zero = self
            .samples
            .iter()
            .filter_map(|sample| sample.score(scorer))
            .map(|score| &score.value)
            .find(|value| !is_unscored(value));
        let zero = zero.map_or(Json::Int(0), |value| fill(value, &|_| true));
        let value = |sample: &Sample| match (sample.score(scorer), failures) {
            (Some(score), _) if score.excluded => None,
            (_, Failures::Dropped) if sample.errored && reading.release < COUNTS_ERRORED => None,
            (Some(score), Failures::Dropped) if reading.release < READS_SIGNED_TEXT => {
                Some(fill(&score.value, &is_unread))
            }
            (Some(score), Failures::Dropped) => Some(score.value.clone()),
            (Some(score), Failures::Zero) if !is_unscored(&score.value) => {
                Some(fill(&score.value, &|value| is_unscored(value) && !value.is_null()))
            }
            (None, _) if failures == Failures::Dropped || !sample.errored => None,
            _ => Some(zero.clone()),
        };
        let groups = self.samples.chunk_by(|a, b| reducer.is_some() && a.id == b.id);
        let reduced = groups.filter_map(|epochs| {
            let values: Vec<Json> = epochs.iter().filter_map(value).collect();
            let sample = epochs
                .iter()
                .find(|sample| sample.score(scorer).is_some() && !values.is_empty())
                .or(epochs.iter().find(|sample| {
                    !values.is_empty() || sample.score(scorer).is_some_and(|score| score.excluded)
                }))?;
            let value = match reducer {
                Some(reducer) => reducer.reduce(&values.iter().collect::<Vec<_>>(), reading.threshold),
                None => values.into_iter().next().unwrap_or(UNSCORED),
            };
            Some(Scored { value, sample, score: sample.score(scorer) })
        });
        reduced.collect()
    }
}

/// The value with a zero for each scalar in it that `replaced` picks.
fn fill(value: &Json, replaced: &dyn Fn(&Json) -> bool) -> Json {
    match value {
        Json::Object(members) => Json::Object(Arc::new(
            members.iter().map(|(key, value)| (key.clone(), fill(value, replaced))).collect(),
        )),
        Json::Array(items) => {
            Json::Array(Arc::new(items.iter().map(|value| fill(value, replaced)).collect()))
        }
        _ if replaced(value) => Json::Int(0),
        _ => value.clone(),
    }
}
