//! The correlations that rounded figures allow.
//!
//! The narrow reading spans correlations of values that were really found inside the figures'
//! intervals. The wide reading is a bound that no such values can pass.

use num_traits::ToPrimitive as _;
use scoreproof_replay::statistics;

use crate::possible::{Possible, Ratio};
use crate::printed::Reading;

/// More than floating point can be wrong by.
const SLACK: f64 = 1e-9;
const SEARCH_ROUNDS: usize = 64;

#[derive(Clone, Copy)]
struct Span {
    low: f64,
    centre: f64,
    high: f64,
}

fn spans(values: &[Possible]) -> Option<Vec<Span>> {
    let span = |value: &Possible| {
        Some(Span { low: value.low.to_f64()?, centre: value.centre.to_f64()?, high: value.high.to_f64()? })
    };
    values.iter().map(span).collect()
}

fn centres(spans: &[Span]) -> Vec<f64> {
    spans.iter().map(|span| span.centre).collect()
}

fn possible(centre: f64, others: impl IntoIterator<Item = f64>) -> Option<Possible> {
    let (low, high) = others.into_iter().fold((centre, centre), |(low, high), r| (low.min(r), high.max(r)));
    Some(Possible::between(
        Ratio::from_float(low - SLACK)?,
        Ratio::from_float(centre)?,
        Ratio::from_float(high + SLACK)?,
    ))
}

pub(super) fn pearson(x: &[Possible], y: &[Possible], reading: Reading) -> Option<Possible> {
    let (x, y) = (spans(x)?, spans(y)?);
    let r = statistics::pearson(&centres(&x), &centres(&y))?;
    match reading {
        Reading::Narrow => {
            possible(r, [-1.0, 1.0].into_iter().flat_map(|direction| search(&x, &y, direction)))
        }
        Reading::Wide => possible(r, bound(r, &x, &y)),
    }
}

pub(super) fn spearman(x: &[Possible], y: &[Possible], reading: Reading) -> Option<Possible> {
    let (x, y) = (rank_spans(&spans(x)?), rank_spans(&spans(y)?));
    let rho = statistics::pearson(&centres(&x), &centres(&y))?;
    if reading == Reading::Wide {
        return possible(rho, bound(rho, &x, &y));
    }
    // Figures that print alike may really lie in the other side's order, or against it.
    let untied = |own: &[Span], other: &[f64], direction: f64| -> Vec<f64> {
        let nudge = |index: usize| {
            direction * (other[index] + index as f64 / own.len() as f64 / 4.0) / (8 * own.len()) as f64
        };
        own.iter()
            .enumerate()
            .map(|(index, span)| span.centre + if span.low < span.high { nudge(index) } else { 0.0 })
            .collect()
    };
    let found = [-1.0, 1.0].into_iter().filter_map(|direction| {
        let first = statistics::ranks(&untied(&x, &centres(&y), direction));
        statistics::spearman(&first, &untied(&y, &first, direction))
    });
    possible(rho, found)
}

/// The places that each value could take. Figures that print differently keep their order.
fn rank_spans(values: &[Span]) -> Vec<Span> {
    let sorted = |bound: fn(&Span) -> f64| {
        let mut bounds: Vec<f64> = values.iter().map(bound).collect();
        bounds.sort_by(f64::total_cmp);
        bounds
    };
    let (lows, highs) = (sorted(|span| span.low), sorted(|span| span.high));
    let all_exact = values.iter().all(|span| span.low == span.high);
    let span = |(value, centre): (&Span, f64)| {
        if all_exact {
            return Span { low: centre, centre, high: centre };
        }
        let low = 1 + highs.partition_point(|high| *high <= value.low && *high < value.centre);
        let high = lows.partition_point(|low| *low < value.high || *low <= value.centre);
        Span { low: centre.min(low as f64), centre, high: centre.max(high as f64) }
    };
    values.iter().zip(statistics::ranks(&centres(values))).map(span).collect()
}

/// Moves the values towards the ends of their intervals that push r in `direction`, in shrinking steps.
fn search(x: &[Span], y: &[Span], direction: f64) -> Vec<f64> {
    let (mut first, mut second, mut found) = (centres(x), centres(y), Vec::new());
    let advance = |own: &[f64], other: &[f64], spans: &[Span], stride: f64| -> Vec<f64> {
        let (a, b) = (statistics::centred(own), statistics::centred(other));
        let slope = a.iter().zip(&b).map(|(a, b)| a * b).sum::<f64>() / a.iter().map(|a| a * a).sum::<f64>();
        let end = |index: usize| {
            if direction * (b[index] - slope * a[index]) > 0.0 { spans[index].high } else { spans[index].low }
        };
        (0..own.len()).map(|index| own[index] + stride * (end(index) - own[index])).collect()
    };
    for round in 0..SEARCH_ROUNDS {
        let stride = (4.0 / (round + 1) as f64).min(1.0);
        first = advance(&first, &second, x, stride);
        second = advance(&second, &first, y, stride);
        found.extend(statistics::pearson(&first, &second));
    }
    found
}

/// r is the cosine of the angle between the centred vectors, and the intervals can turn each only so far.
fn bound(r: f64, x: &[Span], y: &[Span]) -> [f64; 2] {
    let length = |parts: Vec<f64>| parts.iter().map(|part| part * part).sum::<f64>().sqrt();
    let turn = |spans: &[Span]| {
        let reach =
            length(spans.iter().map(|span| (span.high - span.centre).max(span.centre - span.low)).collect());
        let sine = reach / length(statistics::centred(&centres(spans)));
        if sine < 1.0 { sine.asin() } else { std::f64::consts::PI }
    };
    let turn = turn(x) + turn(y);
    [(r.acos() + turn).min(std::f64::consts::PI).cos(), (r.acos() - turn).max(0.0).cos()]
}
