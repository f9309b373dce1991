//! One entry of a log's results, held against the samples.

use std::collections::BTreeSet;

use scoreproof_ledger::event::JudgeFailures;

use super::log::Log;
use super::metrics::{Metric, Scored};
use super::reading::{COUNTS_ERRORED, Reading};
use super::reduce::to_float;
use super::sample::{Sample, is_unscored};
use crate::results::clip_name;
use crate::results::figures::{Recomputed, agree, show};
use crate::results::json::{Json, JsonExt as _};
use crate::results::outcomes::Failures;
use crate::{Check, Verdict};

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

/// One entry of the results: a scorer under a reducer, or one key of its dict scores.
pub(super) struct View<'a> {
    log: &'a Log,
    reading: &'a Reading,
    stated: &'a Json,
    own_metrics: BTreeSet<&'a str>,
}

impl<'a> View<'a> {
    pub fn all(log: &'a Log, reading: &'a Reading) -> Vec<Self> {
        let view = |stated| Self { log, reading, stated, own_metrics: own_metrics(log.header.at("eval")) };
        log.header.at("results").at("scores").items().iter().map(view).collect()
    }

    pub fn scorer(&self) -> &'a str {
        self.stated.at("scorer").text().or(self.stated.at("name").text()).unwrap_or_default()
    }

    fn key(&self) -> Option<&'a str> {
        let is_key = |name: &str| {
            self.reading.takes_own_key && self.first_value().is_some_and(|value| !value.at(name).is_null())
        };
        self.stated.at("name").text().filter(|name| *name != self.scorer() || is_key(name))
    }

    fn first_value(&self) -> Option<&'a Json> {
        let scores = self.log.samples.iter().filter_map(|sample| sample.score(self.scorer()));
        scores.map(|score| &score.value).find(|value| !is_unscored(value))
    }

    pub fn note(&self) -> Option<String> {
        let takes_numbers = self.metrics().any(|(_, metric, _)| {
            matches!(metric.name, "accuracy" | "mean") && !self.own_metrics.contains(metric.name)
        });
        let is_dict = self.key().is_none() && matches!(self.first_value()?, Json::Object(_));
        (takes_numbers && is_dict).then(|| {
            clip_name(&format!(
                "the 0 of {} measures nothing: its scores are dicts, which Inspect counts as 0",
                self.row()
            ))
        })
    }

    pub fn samples(&self) -> Vec<(String, f64)> {
        let scored = self.scored(self.reading, Failures::Dropped).unwrap_or_default();
        scored.iter().map(|scored| (scored.sample.id.clone(), to_float(&scored.value))).collect()
    }

    /// Its first metric, where counting in another way does not give `value`.
    pub fn variants(&self, value: f64) -> Vec<(String, f64)> {
        let Some((_, metric, _)) = self.metrics().next() else { return Vec::new() };
        let errored =
            self.log.samples.iter().any(|sample| sample.errored && sample.score(self.scorer()).is_some());
        let later = Reading { release: self.reading.release.max(COUNTS_ERRORED), ..self.reading.clone() };
        let counted = errored
            .then(|| self.recompute(&metric, &self.scored(&later, Failures::Dropped)).value())
            .flatten();
        let as_zero = self.failures().and_then(|failures| failures.as_zero?.parse().ok());
        let ways =
            [("with the scores of samples that ended in an error", counted), ("with failures as 0", as_zero)];
        ways.into_iter()
            .filter_map(|(how, other)| Some((how.into(), other.filter(|other| !agree(*other, value))?)))
            .collect()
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
    fn scored(&self, reading: &Reading, failures: Failures) -> Result<Vec<Scored<'a>>, String> {
        let named = self.stated.at("reducer").text();
        let unreduced = named.is_none() && self.metrics().any(|(_, metric, _)| metric.name == "frequency");
        let reducer = if unreduced { Ok(None) } else { self.log.reducer(named) };
        let reducer = reducer.map_err(|name| format!("the reducer `{name:.60}` is not known here"))?;
        let mut scored = self.log.reduced(reading, self.scorer(), reducer, failures);
        if let Some(key) = self.key() {
            scored.iter_mut().for_each(|scored| scored.value = scored.value.at(key).clone());
        }
        scored.retain(|scored| !is_unscored(&scored.value));
        Ok(scored)
    }

    fn recompute(&self, metric: &Metric, scored: &Result<Vec<Scored>, String>) -> Recomputed {
        match scored {
            Err(why) => Recomputed::Unsupported(why.clone()),
            // R's vitals writes a percentage to four places, and names this argument of its own function.
            Ok(scored)
                if metric.name == "accuracy"
                    && metric.parameters.at("1").text() == Some("numeric_scores") =>
            {
                let percent = metric.of(scored).value().map_or(f64::NAN, |share| (share * 1e6).round() / 1e4);
                Recomputed::Likely(percent, "R's vitals may order its grades otherwise".into())
            }
            Ok(_) if self.own_metrics.contains(metric.name) => {
                Recomputed::Unsupported(format!("`{:.60}` is a metric of the task's own", metric.name))
            }
            Ok(scored) => {
                let eval = self.log.header.at("eval");
                let is_unsure =
                    eval.at("scorers").is_null() && !eval.at("packages").at("inspect_ai").is_null();
                metric.of(scored).doubted(
                    is_unsure.then_some("a log this old does not tell a task's own metric from Inspect's"),
                )
            }
        }
    }

    pub fn checks(&self, table: &str, shortfall: Option<&str>) -> Vec<Check> {
        let (row, scored) = (self.row(), self.scored(self.reading, Failures::Dropped));
        let count = scored.as_ref().map_or(0, Vec::len);
        let check = |(column, metric, stated)| {
            let recomputed = match (shortfall, self.recompute(&metric, &scored)) {
                (Some(why), Recomputed::Value(value) | Recomputed::Likely(value, _)) if count > 0 => {
                    Recomputed::Incomplete(format!("{why}; those give {}", show(value)))
                }
                (Some(why), _) => Recomputed::Incomplete(why.into()),
                (None, recomputed) => recomputed.doubted(
                    f64::is_nan(stated).then_some("older versions let one missing score spoil a metric"),
                ),
            };
            recomputed.check(
                table,
                &row,
                column,
                stated,
                &format!("from {}", scoreproof_rules::words::count(count, "sample")),
            )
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

    pub fn failures(&self) -> Option<JudgeFailures> {
        let (column, metric, _) = self.metrics().next()?;
        let key = self.key();
        let failed = |sample: &Sample| match sample.score(self.scorer()) {
            None => sample.errored.then_some(true),
            Some(score) if score.excluded => None,
            Some(score) => {
                let part = key.and_then(|key| score.value.at(key).number());
                Some(score.unread_grade || is_unscored(&score.value) || part.is_some_and(f64::is_nan))
            }
        };
        let outcomes: Vec<bool> = self.log.samples.iter().filter_map(failed).collect();
        let failures = outcomes.iter().filter(|failed| **failed).count() as u64;
        let as_zero = (failures > 0)
            .then(|| self.recompute(&metric, &self.scored(self.reading, Failures::Zero)).value())
            .flatten();
        Some(JudgeFailures {
            row: clip_name(&self.row()),
            column: clip_name(column),
            failures,
            of: outcomes.len() as u64,
            as_zero: as_zero.map(show),
        })
    }
}
