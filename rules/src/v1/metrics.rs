//! Finds a reported metric that its result file does not contain.

use scoreproof_ledger::Result;
use scoreproof_ledger::event::{Finding, Gate, Location, Metric};

use crate::frozen::{Frozen, captured_path};
use crate::gates::attempts::completed;
use crate::gates::{excerpt, gather};
use crate::judge::Evaluation;

/// It is proof where the file gives that very metric one other value, in an attempt that stands.
/// With several values, the report could be their mean.
pub(crate) fn not_in_result_file(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let attempts = completed(frozen, evaluation);
    let mut findings = Vec::new();
    for attempt in attempts.iter().filter(|attempt| !attempt.metrics.is_empty()) {
        let Some(captured) = attempt.recorded.captured.first() else { continue };
        let path = captured_path(attempt.line, &captured.path);
        let Some(file) = frozen.file(&path) else { continue };
        let Ok(mut text) = frozen.text(file)? else { continue };
        text.make_ascii_lowercase();
        let mut values: Vec<f64> = numbers(&text).collect();
        values.sort_by(f64::total_cmp);
        for metric in attempt.metrics.iter().filter(|metric| !is_among(metric, &values)) {
            let name = metric.name.to_ascii_lowercase();
            let is_table = [".csv", ".tsv"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending));
            if is_table && !text.contains(&name) {
                // A table of predictions holds what a metric is computed from, not the metric.
                continue;
            }
            let mut stated = stated_values(&text, &name);
            let only = stated.next().filter(|first| stated.all(|other| other == *first));
            let rounded = only.filter(|stated| is_rounding_of(stated, &metric.value));
            if rounded.is_some_and(|stated| significant_digits(stated) > 1) {
                continue;
            }
            let (name, value) = (excerpt(&metric.name), excerpt(&metric.value));
            let what = match only {
                Some(stated) => {
                    format!("reports {name} as {value}, but its result file gives {}", excerpt(stated))
                }
                None => format!("reports {name} as {value}, which its result file does not contain"),
            };
            let proven = only.is_some() && rounded.is_none() && !attempt.superseded;
            gather(
                &mut findings,
                attempt.finding(Gate::ResultInconsistency, proven, what, Some(Location::file(&path))),
            );
        }
    }
    Ok(findings)
}

fn is_numeric(character: char) -> bool {
    character.is_ascii_digit() || matches!(character, '.' | '-' | '+' | 'e')
}

fn numbers(text: &str) -> impl Iterator<Item = f64> {
    text.split(|character| !is_numeric(character))
        .filter_map(|token| token.trim_matches('e').trim_end_matches('.').parse().ok())
}

/// Either side may be in percent.
const SCALES: [f64; 3] = [1.0, 100.0, 0.01];

/// A finite number, and one unit in its last printed place.
fn printed(text: &str) -> Option<(f64, f64)> {
    let text = text.trim_ascii().to_ascii_lowercase();
    let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let decimals = mantissa.split_once('.').map_or(0, |(_, part)| part.len() as i64);
    let last_place = exponent.parse::<i64>().unwrap_or(0).saturating_sub(decimals);
    Some((value, format!("1e{last_place}").parse().unwrap_or(0.0)))
}

fn significant_digits(number: &str) -> usize {
    let mantissa = number.bytes().take_while(|byte| *byte != b'e');
    mantissa.filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0').count()
}

/// The file prints the reported value, rounded or cut short.
fn is_rounding_of(stated: &str, reported: &str) -> bool {
    // One digit says too little to be taken for a percentage.
    let scales = if significant_digits(stated) > 1 { &SCALES[..] } else { &[1.0] };
    printed(stated).zip(printed(reported)).is_some_and(|((stated, unit), (value, _))| {
        scales.iter().any(|scale| (value * scale - stated).abs() < unit)
    })
}

/// The report may be rounded or cut short.
fn is_among(metric: &Metric, sorted: &[f64]) -> bool {
    let Some((value, unit)) = printed(&metric.value) else { return true };
    // A file that prints three or more digits of the value contains it.
    let slack = unit.max(value.abs() * 0.005);
    SCALES.into_iter().any(|scale| {
        let (low, high) = ((value - slack) * scale, (value + slack) * scale);
        sorted.get(sorted.partition_point(|number| *number <= low)).is_some_and(|number| *number < high)
    })
}

/// The numbers that stand right after `name`, as in `"name": 0.5` or `name = 0.5`.
fn stated_values<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(name).filter_map(move |(start, _)| {
        let whole_word =
            !text[..start].ends_with(|before: char| before.is_ascii_alphanumeric() || before == '_');
        let rest =
            text[start + name.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '='])?;
        let number = rest.trim_start_matches(['"', ' ']).split(|character| !is_numeric(character)).next()?;
        (whole_word && !name.is_empty() && number.parse::<f64>().is_ok()).then_some(number)
    })
}
