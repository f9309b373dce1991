//! Floating-point figures that a tool stated, held against ours.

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

/// To twelve significant digits, which every machine agrees on.
pub(super) fn show(value: f64) -> String {
    as_stated(format!("{value:.11e}").parse().unwrap_or(value))
}

fn as_stated(value: f64) -> String {
    match value.abs() {
        size if size == 0.0 || (1e-7..1e16).contains(&size) => (value + 0.0).to_string(),
        _ => format!("{value:e}"),
    }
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
    // A fixed congruential generator, because a released version of these rules never changes its answers.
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
        if let Self::Value(value) = self { Some(*value) } else { None }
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
            Self::Value(value) => {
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
    compared: usize,
    differing: usize,
    examples: Vec<String>,
}

impl Copies {
    const EXAMPLES: usize = 3;

    pub fn compare(&mut self, same: bool, difference: impl FnOnce() -> String) {
        self.compared += 1;
        self.differing += usize::from(!same);
        if !same && self.examples.len() < Self::EXAMPLES {
            self.examples.push(clip_name(&difference()));
        }
    }

    /// `None` if the file holds no such copies.
    pub fn check(self, table: &str, row: &str, column: &str) -> Option<Check> {
        let how = match self.differing {
            0 => "all agree".into(),
            differing => format!("{differing} disagree: {}", self.examples.join("; ")),
        };
        let agreeing = Recomputed::Value((self.compared - self.differing) as f64);
        (self.compared > 0).then(|| agreeing.check(table, row, column, self.compared as f64, &how))
    }
}
