//! lm-evaluation-harness's aggregations, as of its version 0.4.13.

use std::collections::BTreeMap;

use crate::results::figures::{self, Recomputed, mean};
use crate::results::json::{Json, JsonExt as _};

/// One row's value: a number, or a pair such as a log-likelihood and its weight, or gold and prediction.
type Item = (f64, f64);
type Statistic = fn(&[Item]) -> f64;

/// The aggregation that the harness registers for a metric, for a task that names none.
pub(super) fn default_aggregation(metric: &str) -> Option<&str> {
    match metric {
        "acc" | "acc_norm" | "acc_mutual_info" | "acc_bytes" | "exact_match" => Some("mean"),
        "word_perplexity" | "byte_perplexity" => Some("weighted_perplexity"),
        "mcc" => Some("matthews_corrcoef"),
        "perplexity" | "bits_per_byte" | "f1" | "brier_score" => Some(metric),
        _ => None,
    }
}

/// NumPy's scalars are written as strings.
pub(super) fn number(value: &Json) -> Option<f64> {
    match value.text() {
        Some("True") => Some(1.0),
        Some("False") => Some(0.0),
        Some(text) => text.parse().ok(),
        None => value.number(),
    }
}

fn single(value: &Json) -> Option<Item> {
    Some((number(value)?, 0.0))
}

fn pair(value: &Json) -> Option<Item> {
    if let [first, second] = value.items() { number(first).zip(number(second)) } else { None }
}

/// The squared distance of the predicted probabilities from the gold class.
fn brier(value: &Json) -> Option<Item> {
    let [gold, probabilities] = value.items() else { return None };
    let gold = number(gold)?;
    let miss = |(class, probability): (usize, &Json)| {
        number(probability).map(|probability| probability - f64::from(class as f64 == gold))
    };
    let misses: Vec<f64> = probabilities.items().iter().enumerate().map(miss).collect::<Option<_>>()?;
    (!misses.is_empty()).then(|| (misses.iter().map(|miss| miss * miss).sum(), 0.0))
}

fn firsts(items: &[Item]) -> Vec<f64> {
    items.iter().map(|(first, _)| *first).collect()
}

fn weighted_mean(items: &[Item]) -> f64 {
    items.iter().map(|(value, _)| value).sum::<f64>() / items.iter().map(|(_, weight)| weight).sum::<f64>()
}

fn f1(items: &[Item]) -> f64 {
    let positives = |count: fn(&Item) -> bool| items.iter().filter(|item| count(item)).count() as f64;
    let named = positives(|item| item.0 == 1.0) + positives(|item| item.1 == 1.0);
    if named == 0.0 { 0.0 } else { 2.0 * positives(|item| *item == (1.0, 1.0)) / named }
}

fn matthews(items: &[Item]) -> f64 {
    let mut classes = BTreeMap::<i64, (f64, f64)>::new();
    for (gold, predicted) in items {
        classes.entry(*gold as i64).or_default().0 += 1.0;
        classes.entry(*predicted as i64).or_default().1 += 1.0;
    }
    let (all, correct) =
        (items.len() as f64, items.iter().filter(|(gold, predicted)| gold == predicted).count() as f64);
    let sum = |term: fn(&(f64, f64)) -> f64| classes.values().map(term).sum::<f64>();
    let spread = (all * all - sum(|class| class.0 * class.0)) * (all * all - sum(|class| class.1 * class.1));
    if spread == 0.0 { 0.0 } else { (correct * all - sum(|class| class.0 * class.1)) / spread.sqrt() }
}

/// The metric, or with `resamples` its standard error.
pub(super) fn aggregate(aggregation: &str, values: &[&Json], resamples: Option<f64>) -> Recomputed {
    let (read, statistic): (fn(&Json) -> Option<Item>, Statistic) = match aggregation {
        "mean" => (single, |items| mean(&firsts(items))),
        "nanmean" => (single, |items| {
            mean(&firsts(items).into_iter().filter(|value| !value.is_nan()).collect::<Vec<_>>())
        }),
        "median" => {
            (single, |items| *firsts(items).select_nth_unstable_by(items.len() / 2, f64::total_cmp).1)
        }
        "perplexity" => (single, |items| (-mean(&firsts(items))).exp()),
        "weighted_perplexity" => (pair, |items| (-weighted_mean(items)).exp()),
        "bits_per_byte" => (pair, |items| -weighted_mean(items) / std::f64::consts::LN_2),
        "f1" => (pair, f1),
        "matthews_corrcoef" => (pair, matthews),
        "brier_score" => (brier, |items| mean(&firsts(items))),
        other => {
            let why =
                format!("its aggregation `{:.40}` is not known here", other.lines().next().unwrap_or(other));
            // Most are the mean, of numbers or of lists such as IFEval's instructions.
            let flat = values.iter().flat_map(|&value| {
                if let Json::Array(items) = value { &items[..] } else { std::slice::from_ref(value) }
            });
            let numbers: Option<Vec<f64>> = flat.map(number).collect();
            return match numbers.filter(|numbers| resamples.is_none() && !numbers.is_empty()) {
                Some(numbers) => Recomputed::Likely(mean(&numbers), why),
                None => Recomputed::Unsupported(why),
            };
        }
    };
    match (values.iter().map(|value| read(value)).collect::<Option<Vec<Item>>>(), resamples) {
        (None, _) => {
            Recomputed::Unsupported(format!("its samples hold values that `{aggregation}` does not take"))
        }
        (Some(items), _) if items.is_empty() => Recomputed::Incomplete("no sample holds this metric".into()),
        (Some(items), None) => Recomputed::Value(statistic(&items)),
        (Some(items), Some(_)) if aggregation == "mean" => {
            Recomputed::Value(figures::standard_error(&firsts(&items)))
        }
        (Some(items), Some(resamples)) => figures::bootstrap(&items, resamples, statistic),
    }
}

/// One task of a group.
pub(super) struct Part {
    pub value: f64,
    pub size: f64,
}

/// The results do not say whether a group weighs its tasks by size, so both ways are given.
pub(super) fn of_group(parts: &[Part], is_error: bool) -> [(f64, &'static str); 2] {
    let sum = |term: fn(&Part) -> f64| parts.iter().map(term).sum::<f64>();
    let (count, size) = (parts.len() as f64, sum(|part| part.size));
    if is_error {
        let pooled = sum(|part| (part.size - 1.0) * part.value * part.value * part.size) / (size - count);
        [
            ((pooled / size).sqrt(), "the pooled error"),
            (sum(|part| part.value * part.value).sqrt() / count, "the error of the plain mean"),
        ]
    } else {
        [
            (sum(|part| part.value * part.size) / size, "the size-weighted mean"),
            (sum(|part| part.value) / count, "the plain mean"),
        ]
    }
}
