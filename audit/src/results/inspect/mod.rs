//! Inspect's logs: every metric is computed again from the samples' scores.

mod buffered;
mod copies;
mod log;
mod metrics;
mod reduce;
mod sample;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scoreproof_ledger::event::JudgeFailures;

use self::log::{HEADERS, Log};
use self::metrics::{Metric, Scored};
use self::reduce::{Reducer, UNSCORED};
use self::sample::{Sample, is_unscored};
use super::figures::{Recomputed, show};
use super::json::{self, Json, JsonExt as _};
use super::{Detail, Files, Format, Results, clip_name};
use crate::{Check, Fault, Verdict};

pub(super) const FORMAT: Format = Format { name: "inspect", recognise, read };

fn recognise(path: &Path, head: &str) -> Option<Result<Vec<PathBuf>, Fault>> {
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
    (is_archive || is_json).then(|| Ok(vec![path.into()]))
}

/// What becomes of a score that a judge failed to give.
#[derive(Clone, Copy, PartialEq)]
enum Failures {
    /// Inspect's rule. It shrinks the denominator.
    Dropped,
    Zero,
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let mut log = Log::read(files, detail)?;
    let (table, mut results) = (files.stem(), Results::default());
    let eval = log.header.at("eval");
    let shortfall = log.shortfall();
    let own_metrics = own_metrics(eval);
    let check_metrics = || {
        for stated in log.header.at("results").at("scores").items() {
            let view = View { log: &log, stated, own_metrics: &own_metrics };
            results.checks.extend(view.checks(&table, shortfall.as_deref()));
            results.summary.judge_failures.extend(view.failures().filter(|_| shortfall.is_none()));
        }
    };
    let ((), copies) = rayon::join(check_metrics, || copies::check(&log, &table, shortfall.is_none()));
    if results.checks.is_empty() {
        let why = format!("the log states no score; it holds {} samples", log.samples.len());
        results.checks.push(Check::incomplete(&table, "the log", "score", "-".into(), why));
    }
    results.checks.extend(copies);
    results.summary.task = clip_name(eval.at("task").text().ok_or(Fault::NotResults)?);
    results.summary.model = eval.at("model").text().map(clip_name);
    results.summary.started = eval.at("created").text().map(clip_name);
    results.summary.notes = log.notes();
    results.samples = log.samples.iter_mut().flat_map(|sample| std::mem::take(&mut sample.events)).collect();
    // Freeing every sample takes long enough to notice, and nothing waits for it.
    rayon::spawn(move || drop(log));
    Ok(results)
}

/// A task's own metric may have a built-in one's name. The header tells them apart by their prefix.
fn own_metrics(eval: &Json) -> BTreeSet<&str> {
    let mut pending: Vec<&Json> = eval
        .at("scorers")
        .items()
        .iter()
        .map(|scorer| scorer.at("metrics"))
        .chain([eval.at("metrics")])
        .collect();
    let mut names = BTreeSet::new();
    while let Some(value) = pending.pop() {
        match value.at("name").text() {
            Some(name) if name.starts_with("inspect_ai/") => {}
            Some(name) => names.extend(name.rsplit('/').next()),
            None => pending.extend(value.items().iter().chain(value.members().map(|(_, value)| value))),
        }
    }
    names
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
            (with_score(|score| !score.history.is_empty()), "have a score with a declared edit"),
            (with_score(|score| score.excluded), "were excluded from scoring"),
        ];
        let mut notes: Vec<String> = counted
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} samples {what}"))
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
    fn reduced(&self, scorer: &str, reducer: Option<Reducer>, failures: Failures) -> Vec<Scored<'_>> {
        let zero = self
            .samples
            .iter()
            .filter_map(|sample| sample.score(scorer))
            .map(|score| &score.value)
            .find(|value| !is_unscored(value));
        let zero = zero.map_or(Json::Int(0), |value| fill(value, &|_| true));
        let value = |sample: &Sample| match (sample.score(scorer), failures) {
            (Some(score), _) if score.excluded => None,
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
                .find(|sample| sample.score(scorer).is_some())
                .or(values.first().and(epochs.first()))?;
            let value = match reducer {
                Some(reducer) => reducer.reduce(&values.iter().collect::<Vec<_>>()),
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

/// One entry of the results: a scorer under a reducer, or one key of its dict scores.
struct View<'a> {
    log: &'a Log,
    stated: &'a Json,
    own_metrics: &'a BTreeSet<&'a str>,
}

impl<'a> View<'a> {
    fn scorer(&self) -> &'a str {
        self.stated.at("scorer").text().or(self.stated.at("name").text()).unwrap_or_default()
    }

    fn key(&self) -> Option<&'a str> {
        self.stated.at("name").text().filter(|name| *name != self.scorer())
    }

    fn row(&self) -> String {
        let key = self.key().map(|key| format!(".{key}"));
        let reducer = self.stated.at("reducer").text().map(|reducer| format!(" ({reducer})"));
        format!("{}{}{}", self.scorer(), key.unwrap_or_default(), reducer.unwrap_or_default())
    }

    fn metrics(&self) -> impl Iterator<Item = (&'a str, Metric<'a>, f64)> {
        self.stated.at("metrics").members().map(|(column, stated)| {
            let part = stated.at("name").text().unwrap_or(column);
            let parameters = stated.at(if stated.at("params").is_null() { "options" } else { "params" });
            let metric = Metric { name: stated.at("group").text().unwrap_or(part), parameters, part };
            (column, metric, stated.at("value").number().unwrap_or(f64::NAN))
        })
    }

    /// The values that its metrics see.
    fn scored(&self, failures: Failures) -> Result<Vec<Scored<'a>>, String> {
        let named = self.stated.at("reducer").text();
        let unreduced = named.is_none() && self.metrics().any(|(_, metric, _)| metric.name == "frequency");
        let reducer = if unreduced { Ok(None) } else { self.log.reducer(named) };
        let reducer = reducer.map_err(|name| format!("the reducer `{name:.60}` is not known here"))?;
        let mut scored = self.log.reduced(self.scorer(), reducer, failures);
        if let Some(key) = self.key() {
            scored.iter_mut().for_each(|scored| scored.value = scored.value.at(key).clone());
        }
        scored.retain(|scored| !is_unscored(&scored.value));
        Ok(scored)
    }

    fn recompute(&self, metric: &Metric, scored: &Result<Vec<Scored>, String>) -> Recomputed {
        match scored {
            Err(why) => Recomputed::Unsupported(why.clone()),
            Ok(_) if self.own_metrics.contains(metric.name) => {
                Recomputed::Unsupported(format!("`{:.60}` is a metric of the task's own", metric.name))
            }
            Ok(scored) => metric.of(scored),
        }
    }

    fn checks(&self, table: &str, shortfall: Option<&str>) -> Vec<Check> {
        let (row, scored) = (self.row(), self.scored(Failures::Dropped));
        let count = scored.as_ref().map_or(0, Vec::len);
        let check = |(column, metric, stated)| {
            let recomputed = match (shortfall, self.recompute(&metric, &scored)) {
                (Some(why), Recomputed::Value(value)) if count > 0 => {
                    Recomputed::Incomplete(format!("{why}; those give {}", show(value)))
                }
                (Some(why), _) => Recomputed::Incomplete(why.into()),
                (None, recomputed) => recomputed,
            };
            recomputed.check(table, &row, column, stated, &format!("from {count} samples"))
        };
        let mut checks: Vec<Check> = self.metrics().map(check).collect();
        let recomputable =
            shortfall.is_none() && checks.iter().any(|check| check.verdict != Verdict::Unsupported);
        let stated = self
            .stated
            .at("scored_samples")
            .number()
            .filter(|stated| recomputable && *stated != count as f64);
        checks.extend(stated.map(|stated| {
            Recomputed::Value(count as f64).check(table, &row, "scored samples", stated, "counted")
        }));
        checks
    }

    fn failures(&self) -> Option<JudgeFailures> {
        let (column, metric, _) = self.metrics().next()?;
        let failed = |sample: &Sample| match sample.score(self.scorer()) {
            None => sample.errored.then_some(true),
            Some(score) if score.excluded => None,
            Some(score) => {
                let part = self.key().and_then(|key| score.value.at(key).number());
                Some(score.unread_grade || is_unscored(&score.value) || part.is_some_and(f64::is_nan))
            }
        };
        let outcomes: Vec<bool> = self.log.samples.iter().filter_map(failed).collect();
        let failures = outcomes.iter().filter(|failed| **failed).count() as u64;
        let as_zero =
            (failures > 0).then(|| self.recompute(&metric, &self.scored(Failures::Zero)).value()).flatten();
        Some(JudgeFailures {
            row: clip_name(&self.row()),
            column: clip_name(column),
            failures,
            of: outcomes.len() as u64,
            as_zero: as_zero.map(show),
        })
    }
}
