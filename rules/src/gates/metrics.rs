//! Holds each reported metric against its result file.

use scoreproof_ledger::Result;
use scoreproof_ledger::event::{Finding, Gate, Location, Metric};

use super::attempts::{completed, standard};
use super::numbers::{Numbers, Printed, label_of};
use super::{excerpt, gather};
use crate::frozen::{Frozen, captured_path};
use crate::judge::Evaluation;
use crate::{Rules, v1};

/// They have no unit, so no change of unit explains another value.
const PURE_NUMBERS: [&str; 12] = [
    "acc",
    "accuracy",
    "auc",
    "auroc",
    "bleu",
    "correlation",
    "em",
    "f1",
    "precision",
    "r2",
    "recall",
    "rouge",
];
const PURE_UNITS: [&str; 6] = [" fraction ", " pct ", " percent ", " percentage ", " proportion ", " ratio "];
/// An aggregate may be over more than one file holds.
const AGGREGATES: [&str; 10] =
    ["average", "averaged", "avg", "best", "max", "maximum", "mean", "median", "min", "minimum"];
const COUNTS: [&str; 5] = ["count", "n", "num", "rows", "samples"];
/// However few digits a number has, it stands for nothing further from it than this share.
const WIDEST_ROUNDING: f64 = 0.05;

#[derive(Debug, PartialEq)]
pub enum Support {
    Stated,
    /// The file does not plainly hold the value.
    Absent,
    /// The file gives the metric this other value, and something could explain that.
    Differs(f64),
    /// The file gives the metric this one other value, and says nothing that could explain it.
    Contradicted(f64),
}

pub struct ResultFile {
    numbers: Numbers,
    is_table: bool,
    sorted: Vec<f64>,
}

impl ResultFile {
    pub fn read(path: &str, text: &str) -> Self {
        let is_table = [".csv", ".tsv"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending));
        let header = text.trim_ascii_start().lines().next().unwrap_or_default().as_bytes();
        let delimiter = [b'\t', b';'].into_iter().find(|byte| header.contains(byte)).unwrap_or(b',');
        let numbers = Numbers::read(text, is_table.then_some(delimiter));
        let mut sorted: Vec<f64> = numbers.by_label.values().flatten().map(|number| number.value).collect();
        sorted.sort_by(f64::total_cmp);
        Self { numbers, is_table, sorted }
    }

    /// `all` are the metrics that were reported with this file, `metric` among them.
    pub fn support(&self, metric: &Metric, all: &[Metric]) -> Support {
        let Some(reported) = Printed::parse(metric.value.trim_ascii()) else { return Support::Stated };
        let (name, split) = (label_of(&metric.name), standard(&metric.split));
        let mut named = Vec::from_iter(
            self.numbers.by_label.iter().filter(|(label, _)| name.len() > 1 && label.contains(&name)),
        );
        let splits = |label: &'_ str| Vec::from_iter(label.split(' ').filter_map(standard));
        if named.iter().any(|(label, _)| split.is_some_and(|split| splits(label).contains(&split))) {
            named.retain(|(label, _)| {
                splits(label).is_empty() || split.is_some_and(|split| splits(label).contains(&split))
            });
        }
        let is_pure = name.split(' ').any(|word| PURE_NUMBERS.contains(&word))
            || metric.unit.trim_ascii() == "%"
            || PURE_UNITS.contains(&&*label_of(&metric.unit));
        let scales = if is_pure { &[1.0, 100.0, 0.01][..] } else { &[1.0] };
        let gives = |stated: Printed| scales.iter().any(|scale| agree(scaled(stated, *scale), reported));
        let values = || named.iter().flat_map(|(_, values)| *values);
        let means = named.iter().map(|(_, values)| mean(values.iter())).chain([mean(values())]);
        if values().copied().chain(means).any(gives) {
            return Support::Stated;
        }
        let mut direct = named.iter().filter(|(label, _)| label.ends_with(&name) || self.is_table);
        match direct.next().map(|(_, values)| values[0]) {
            Some(stated) if is_pure && self.says_only(metric, all) && !could_give(stated, reported) => {
                Support::Contradicted(stated.value)
            }
            Some(stated) => Support::Differs(stated.value),
            // A table of predictions holds what a metric is computed from, not the metric.
            None if self.is_table => Support::Stated,
            None if scales.iter().any(|scale| self.holds(scaled(reported, *scale))) => Support::Stated,
            None => Support::Absent,
        }
    }

    fn holds(&self, reported: Printed) -> bool {
        let place = self.sorted.partition_point(|number| *number < reported.value);
        let near = &self.sorted[place.saturating_sub(1)..self.sorted.len().min(place + 1)];
        // A file that prints three digits of a value holds it.
        near.iter().any(|value| agree(Printed { value: *value, unit: value.abs() * 0.005 }, reported))
    }

    /// Whether the file gives `metric` once, and has no word that could make that another quantity.
    fn says_only(&self, metric: &Metric, all: &[Metric]) -> bool {
        let name = label_of(&metric.name);
        let own =
            label_of(&[&*metric.split, &metric.slice, &metric.unit, &metric.factor, &metric.name].join(" "));
        let is_own = |label: &str| {
            let is_split = |word| standard(word).is_some_and(|split| Some(split) == standard(&metric.split));
            label.split_ascii_whitespace().all(|word| own.contains(&format!(" {word} ")) || is_split(word))
        };
        let names: Vec<String> = all.iter().map(|other| label_of(&other.name)).collect();
        let is_aside = |label: &String| {
            names.contains(label)
                || label.len() > 1 && label.split_ascii_whitespace().all(|word| COUNTS.contains(&word))
        };
        let mut said = self.numbers.by_label.iter().filter(|(label, _)| **label == name || !is_aside(label));
        said.next().is_some_and(|(label, values)| values.len() == 1 && is_own(label))
            && said.next().is_none()
            && is_own(&self.numbers.rest)
            && names.iter().filter(|other| **other == name).count() == 1
            && !label_of(&metric.aggregation).split(' ').any(|word| AGGREGATES.contains(&word))
    }
}

fn scaled(number: Printed, scale: f64) -> Printed {
    Printed { value: number.value * scale, unit: number.unit * scale.abs() }
}

fn mean<'a>(numbers: impl Iterator<Item = &'a Printed>) -> Printed {
    let (sum, unit, count) = numbers
        .fold((0.0, 0.0_f64, 0.0), |(sum, unit, count), it| (sum + it.value, unit.max(it.unit), count + 1.0));
    Printed { value: sum / count, unit }
}

/// One is the other, rounded or cut short.
fn agree(one: Printed, other: Printed) -> bool {
    let size = one.value.abs().max(other.value.abs());
    (one.value - other.value).abs()
        <= (one.unit.max(other.unit) * 0.999).min(size * WIDEST_ROUNDING) + size * 1e-9
}

/// By any rounding, power of ten or sign, as what is left of the whole, or as a count.
fn could_give(stated: Printed, reported: Printed) -> bool {
    let Printed { value, unit } = stated;
    let forms = [value, 1.0 - value, 100.0 - value].map(|value| Printed { value: value.abs(), unit });
    let powers = [1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4];
    let is_near = |form: Printed, power: f64| {
        let form = scaled(form, power);
        let rounded =
            power == 1.0 && (form.value - reported.value.abs()).abs() < form.unit.max(reported.unit);
        rounded || agree(form, Printed { value: reported.value.abs(), ..reported })
    };
    unit >= 1.0 && value > 1.0 || forms.iter().any(|form| powers.iter().any(|power| is_near(*form, *power)))
}

/// Only a contradiction in an attempt that stands is proof.
pub(super) fn not_in_result_file(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    if evaluation.terms.rules == Rules::V1 {
        return v1::metrics::not_in_result_file(frozen, evaluation);
    }
    let mut findings = Vec::new();
    for attempt in completed(frozen, evaluation).iter().filter(|attempt| !attempt.metrics.is_empty()) {
        let Some(captured) = attempt.recorded.captured.first() else { continue };
        let path = captured_path(attempt.line, &captured.path);
        let Some(Ok(text)) = frozen.file(&path).map(|file| frozen.text(file)).transpose()? else { continue };
        let file = ResultFile::read(&path, &text);
        for metric in attempt.metrics {
            let support = file.support(metric, attempt.metrics);
            let but = match support {
                Support::Stated => continue,
                Support::Absent => "which its result file does not contain".into(),
                Support::Differs(stated) | Support::Contradicted(stated) => {
                    format!("but its result file gives {stated:?}")
                }
            };
            let what = format!("reports {} as {}, {but}", excerpt(&metric.name), excerpt(&metric.value));
            let proven = matches!(support, Support::Contradicted(_)) && !attempt.superseded;
            gather(
                &mut findings,
                attempt.finding(Gate::ResultInconsistency, proven, what, Some(Location::file(&path))),
            );
        }
    }
    Ok(findings)
}
