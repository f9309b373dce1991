//! Floating-point figures that a tool stated, held against ours.

use std::collections::BTreeSet;

pub(super) use scoreproof_rules::words::figure as show;
use scoreproof_rules::words::whole_figure as as_stated;

use super::clip_name;
use crate::{Check, Verdict};

/// Sums in another order differ in their last digits.
const RELATIVE_TOLERANCE: f64 = 1e-9;
const ABSOLUTE_TOLERANCE: f64 = 1e-12;
const RESAMPLES: usize = 1000;
/// A true bootstrap estimate lies further off than this about twice in a billion.
const STANDARD_DEVIATIONS: f64 = 6.0;

pub(super) enum Recomputed {
    Value(f64),
    /// The tool drew random resamples, so only a range can be expected.
    Estimate {
        centre: f64,
        margin: f64,
    },
    /// By the likeliest rule. The text says why another figure is no proof.
    Likely(f64, String),
    Incomplete(String),
    Unsupported(String),
}

pub(super) fn agree(first: f64, second: f64) -> bool {
    let close =
        (first - second).abs() <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * first.abs().min(second.abs());
    first == second
        || (first.is_finite() && second.is_finite() && close)
        || (first.is_nan() && second.is_nan())
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(super) fn sample_variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (values.len() as f64 - 1.0)
}

pub(super) fn standard_error(values: &[f64]) -> f64 {
    (sample_variance(values) / values.len() as f64).sqrt()
}

/// The bootstrap standard error of `statistic`, as a tool that drew `theirs` resamples could have found it.
pub(super) fn bootstrap<T: Copy>(items: &[T], theirs: f64, statistic: impl Fn(&[T]) -> f64) -> Recomputed {
    // A fixed congruential generator, so that every machine gets the same.
    let mut state = 1u64;
    let mut draw = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        items[(((state >> 32) * items.len() as u64) >> 32) as usize]
    };
    let results: Vec<f64> =
        (0..RESAMPLES).map(|_| statistic(&items.iter().map(|_| draw()).collect::<Vec<T>>())).collect();
    let (middle, variance) = (mean(&results), sample_variance(&results));
    if variance.sqrt() <= ABSOLUTE_TOLERANCE || !variance.is_finite() {
        return Recomputed::Value(if variance.is_finite() { 0.0 } else { f64::NAN });
    }
    let fourth_power =
        |value: &f64| ((value - middle) * (value - middle)) * ((value - middle) * (value - middle));
    let kurtosis = mean(&results.iter().map(fourth_power).collect::<Vec<_>>()) / (variance * variance);
    let noise = ((kurtosis.max(3.0) - 1.0) / 4.0 * (1.0 / RESAMPLES as f64 + 1.0 / theirs.max(2.0))).sqrt();
    Recomputed::Estimate { centre: variance.sqrt(), margin: STANDARD_DEVIATIONS * noise * variance.sqrt() }
}

impl Recomputed {
    pub fn value(&self) -> Option<f64> {
        if let Self::Value(value) | Self::Likely(value, _) = self { Some(*value) } else { None }
    }

    pub fn doubted(self, why: Option<&str>) -> Self {
        match (self, why) {
            (Self::Value(value), Some(why)) => Self::Likely(value, why.into()),
            (other, _) => other,
        }
    }

    /// `how` says what it was computed from.
    pub fn check(self, table: &str, row: &str, column: &str, stated: f64, how: &str) -> Check {
        let check = |how: &str| {
            Check::incomplete(
                table,
                &clip_name(row),
                &clip_name(column),
                as_stated(stated),
                super::clip_short(how),
            )
        };
        let verdict = |holds| if holds { Verdict::Match } else { Verdict::Mismatch };
        match self {
            Self::Likely(value, why) if !agree(stated, value) => Check {
                recomputed: Some(show(value)),
                verdict: Verdict::Unsupported,
                ..check(&format!("{how}; {why}"))
            },
            Self::Value(value) | Self::Likely(value, _) => {
                Check { recomputed: Some(show(value)), verdict: verdict(agree(stated, value)), ..check(how) }
            }
            Self::Estimate { centre, margin } => Check {
                recomputed: Some(format!("{centre:.6}")),
                range: Some([centre - margin, centre + margin].map(|bound| format!("{:.6}", bound.max(0.0)))),
                verdict: verdict((stated - centre).abs() <= margin),
                ..check(&format!("{how}, by a bootstrap of our own"))
            },
            Self::Incomplete(why) => check(&why),
            Self::Unsupported(why) => Check { verdict: Verdict::Unsupported, ..check(&why) },
        }
    }
}

/// Counts how many copies of a figure agree, and keeps the first few that do not.
#[derive(Default)]
pub(super) struct Copies {
    pub compared: usize,
    pub differing: usize,
    /// Those of them that another version or fork of the tool could have written.
    doubtful: usize,
    examples: Vec<String>,
}

impl Copies {
    const EXAMPLES: usize = 3;

    pub fn compare(&mut self, same: bool, difference: impl FnOnce() -> String) {
        self.compare_unless(same, false, difference);
    }

    /// Where it `is_doubtful`, a difference is no proof.
    pub fn compare_unless(&mut self, same: bool, is_doubtful: bool, difference: impl FnOnce() -> String) {
        self.compared += 1;
        if same {
            return;
        }
        if !is_doubtful && self.differing == self.doubtful {
            self.examples.clear();
        }
        self.differing += 1;
        self.doubtful += usize::from(is_doubtful);
        if self.examples.len() < Self::EXAMPLES && (!is_doubtful || self.differing == self.doubtful) {
            self.examples.push(clip_name(&difference()));
        }
    }

    /// A list of ids, against those that should be on it.
    pub fn of_sets(listed: &BTreeSet<&str>, own: &BTreeSet<&str>) -> Self {
        let mut copies = Self::default();
        for id in listed.union(own) {
            let how = if listed.contains(id) {
                "is listed, and should not be"
            } else {
                "should be listed, and is not"
            };
            copies.compare(listed.contains(id) == own.contains(id), || format!("{id} {how}"));
        }
        copies
    }

    pub fn doubted(self) -> Self {
        Self { doubtful: self.differing, ..self }
    }

    /// `None` if the file holds no such copies.
    pub fn check(self, table: &str, row: &str, column: &str) -> Option<Check> {
        let how = match self.differing {
            0 => "all agree".into(),
            differing => format!("{differing} disagree: {}", self.examples.join("; ")),
        };
        let doubt = (self.doubtful == self.differing)
            .then_some("another version or setting of the tool could have written that");
        let agreeing = Recomputed::Value((self.compared - self.differing) as f64).doubted(doubt);
        (self.compared > 0).then(|| agreeing.check(table, row, column, self.compared as f64, &how))
    }
}
