//! The operators and functions of a formula, on sets of possible values.

use num_traits::ToPrimitive as _;
use scoreproof_ledger::Fraction;

use super::correlation;
use super::formula::Operator;
use super::series::{Series, Value};
use crate::possible::{Possible, Ratio, brief, rounded, whole};
use crate::printed::Reading;

const FUNCTIONS: &str = "sum(x), count(x), mean(x), min(x), max(x), rank(x), round(x, decimals), weighted_mean(x, weights), \
    change(from, to), pearson(x, y), spearman(x, y)";

pub(super) fn apply(operator: Operator, left: &Value, right: &Value) -> Option<Value> {
    let (a, b) = (&left.possible, &right.possible);
    let loose = |sign| format!("{} {sign} {}", left.shown, right.bracketed());
    let tight = |sign| format!("{} {sign} {}", left.bracketed(), right.bracketed());
    let below = |a: &Possible, b: &Possible| truth(a.high < b.low, a.centre < b.centre, a.low < b.high);
    let at_most = |a: &Possible, b: &Possible| truth(a.high <= b.low, a.centre <= b.centre, a.low <= b.high);
    let (possible, shown) = match operator {
        Operator::Plus => (a.plus(b), loose("+")),
        Operator::Minus => (a.minus(b), loose("−")),
        Operator::Times => (a.times(b), tight("×")),
        Operator::Over => (a.over(b)?, tight("/")),
        Operator::Below => (below(a, b), tight("<")),
        Operator::Above => (below(b, a), tight(">")),
        Operator::AtMost => (at_most(a, b), tight("≤")),
        Operator::AtLeast => (at_most(b, a), tight("≥")),
        Operator::Equal => (at_most(a, b).times(&at_most(b, a)), tight("=")),
    };
    Some(Value::new(possible, shown))
}

/// 1 for true and 0 for false, or either where rounding hides which.
fn truth(surely: bool, as_printed: bool, possibly: bool) -> Possible {
    Possible::between(whole(surely.into()), whole(as_printed.into()), whole(possibly.into()))
}

pub(super) fn call(
    function: &str,
    arguments: &[Series],
    over: Option<&[String]>,
    reading: Reading,
) -> Result<Series, String> {
    match (function, arguments, over) {
        ("sum", [x], _) => x.reduce(over, |values| Some(sum(values))),
        ("count", [x], _) => x.reduce(over, |values| {
            let count = sum(values).possible;
            Some(Value::new(count.clone(), format!("{} of {}", brief(&count.centre), values.len())))
        }),
        ("mean", [x], _) => x.reduce(over, |values| {
            apply(Operator::Over, &sum(values), &Value::plain(Possible::exactly(whole(values.len()))))
        }),
        ("min", [x], _) => x.reduce(over, |values| extreme("least", values, Ratio::min)),
        ("max", [x], _) => x.reduce(over, |values| extreme("greatest", values, Ratio::max)),
        ("weighted_mean", [x, weights], _) => {
            let over = over.or(Some(&weights.keys));
            let present = x.combine(weights, |_, weight| Some(weight.clone()))?;
            let total = present.reduce(over, |weights| Some(Value::plain(sum(weights).possible)))?;
            let terms = x.combine(weights, |value, weight| apply(Operator::Times, weight, value))?;
            terms
                .reduce(over, |terms| Some(sum(terms)))?
                .combine(&total, |sum, total| apply(Operator::Over, sum, total))
        }
        // As `to / from − 1`, each figure enters once, so the range is no wider than it must be.
        ("change", [from, to], None) => from.combine(to, |from, to| {
            let change =
                to.possible.over(&from.possible)?.minus(&Possible::exactly(whole(1))).scaled(&whole(100));
            Some(Value::new(change, format!("100 × ({} / {} − 1)", to.bracketed(), from.bracketed())))
        }),
        ("round", [x, decimals], None) => x.combine(decimals, |value, decimals| {
            let decimals = decimals.possible.exact()?.to_u32().filter(|decimals| *decimals <= 12)?;
            let round = |value| rounded(value, decimals).parse().ok().map(|Fraction(value)| value);
            let Possible { low, centre, high, .. } = &value.possible;
            Some(Value::plain(Possible::between(round(low)?, round(centre)?, round(high)?)))
        }),
        ("rank", [x], None) => Ok(rank(x)),
        ("pearson" | "spearman", [x, y], None) => {
            let pairs: Option<Vec<_>> = x
                .pairs(y)?
                .1
                .into_iter()
                .map(|(_, pair)| pair.map(|(x, y)| (x.possible, y.possible)))
                .collect();
            let correlate = if function == "pearson" { correlation::pearson } else { correlation::spearman };
            let value = pairs.and_then(|pairs| {
                let (x, y): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
                Some(Value::new(correlate(&x, &y, reading)?, format!("{function} of {} pairs", x.len())))
            });
            Ok(Series::single(value))
        }
        _ => Err(format!("`{function}` cannot be called like that; the functions are {FUNCTIONS}")),
    }
}

fn sum(values: &[&Value]) -> Value {
    let shown: Vec<&str> = values.iter().map(|value| value.shown.as_str()).collect();
    Value::new(Possible::sum(values.iter().map(|value| &value.possible)), shown.join(" + "))
}

fn extreme(word: &str, values: &[&Value], pick: fn(Ratio, Ratio) -> Ratio) -> Option<Value> {
    let both = |a: Possible, b: Possible| {
        Possible::between(pick(a.low, b.low), pick(a.centre, b.centre), pick(a.high, b.high))
    };
    let possible = values.iter().map(|value| value.possible.clone()).reduce(both)?;
    Some(Value::new(possible, format!("the {word} of {}", values.len())))
}

/// 1 for the greatest. Values that may be equal may take each other's places.
fn rank(series: &Series) -> Series {
    let values: Option<Vec<&Value>> = series.rows.values().map(Option::as_ref).collect();
    let sorted = |bound: fn(&Possible) -> &Ratio| {
        let mut bounds: Vec<&Ratio> = values.iter().flatten().map(|value| bound(&value.possible)).collect();
        bounds.sort_by(|a, b| b.cmp(a));
        bounds
    };
    let (lows, centres, highs) =
        (sorted(|value| &value.low), sorted(|value| &value.centre), sorted(|value| &value.high));
    let place = |value: &Value| {
        let Possible { low, centre, high, .. } = &value.possible;
        let best = 1 + lows.partition_point(|other| *other > high);
        let as_printed = 1 + centres.partition_point(|other| *other > centre);
        let worst = highs.partition_point(|other| *other >= low);
        let shown = format!("the place of {} among {}", brief(centre), centres.len());
        Value::new(Possible::between(whole(best), whole(as_printed), whole(worst)), shown)
    };
    let rows = series
        .rows
        .iter()
        .map(|(row, value)| (row.clone(), value.as_ref().filter(|_| values.is_some()).map(place)));
    Series { keys: series.keys.clone(), rows: rows.collect() }
}
