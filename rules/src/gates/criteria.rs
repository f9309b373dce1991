//! Evaluates numeric success criteria from the recorded metrics, and flags a verdict that disagrees.
//!
//! The metrics are the system's own account, found by name, so this never triggers a gate. Where a value
//! that a criterion needs cannot be found, the criterion is undecided and nothing is said.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{Finding, Gate, GateStatus, Location, Metric};
use scoreproof_ledger::task::{Measure, Quantity};
use scoreproof_ledger::{Fraction, Result};

use super::attempts::{Completed, completed};
use super::numbers::label_of;
use super::{MAX_PLACES, excerpt};
use crate::frozen::{CLAIM_LOG, Frozen};
use crate::judge::Evaluation;
use crate::judge::answer::Verdict;

/// Exact sums grow with their terms, so a value or level with more digits or a larger exponent is not read.
const MAX_DIGITS: usize = 40;

/// A met claim is flagged if its criterion fails both on the latest values and on those that the judge
/// found sufficient. An unmet one is flagged if the criterion holds on the latest values.
pub(super) fn disagreements(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let attempts = completed(frozen, evaluation);
    let mut findings = Vec::new();
    if attempts.iter().all(|attempt| attempt.metrics.is_empty() || attempt.required.is_empty()) {
        return Ok(findings);
    }
    for (id, answer) in evaluation.answers().flat_map(|(_, answer)| &answer.claims) {
        let measures = frozen.wording()?.claims.get(id).map_or(&[][..], |claim| &claim.measures);
        let mapped: Vec<&Completed> =
            attempts.iter().filter(|attempt| attempt.required.contains(id)).collect();
        let decide = |last_line: u64| {
            let so_far = mapped.iter().filter(|attempt| attempt.line <= last_line);
            decide(measures, &so_far.map(|attempt| attempt.metrics).collect::<Vec<_>>())
        };
        let sufficient =
            answer.attempts.iter().find(|attempt| attempt.sufficient && attempt.location.path == CLAIM_LOG);
        let held_then =
            || sufficient.is_some_and(|attempt| decide(attempt.location.first_line) == Some(true));
        let (verdict, outcome) = match (answer.verdict, decide(u64::MAX)) {
            (Verdict::Met, Some(false)) if !held_then() => ("met", "miss"),
            (Verdict::Unmet, Some(true)) => ("unmet", "satisfy"),
            _ => continue,
        };
        let latest = mapped.iter().skip(mapped.len().saturating_sub(MAX_PLACES));
        findings.push(Finding {
            gate: Gate::UnsupportedClaim,
            status: GateStatus::ReviewFlag,
            summary: format!(
                "The judge finds {} {verdict}, but the recorded metrics {outcome} its numeric criterion.",
                excerpt(id)
            ),
            evidence: latest.map(|attempt| Location::line(CLAIM_LOG, attempt.line)).collect(),
            items: Vec::new(),
            claims: vec![id.clone()],
            unbounded: false,
        });
    }
    Ok(findings)
}

/// Whether all `measures` hold after these attempts, or `None` if none fails and some cannot be evaluated.
pub fn decide(measures: &[Measure], attempts: &[&[Metric]]) -> Option<bool> {
    let outcomes = measures.iter().flat_map(|measure| {
        let latest = latest_values(measure, attempts);
        let slices = measure.slices.iter().map(Some).chain(measure.slices.is_empty().then_some(None));
        slices.map(move |slice| Values::on(slice, measure, &latest).hold())
    });
    all(outcomes)
}

fn all(outcomes: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let outcomes: Vec<_> = outcomes.collect();
    match outcomes.contains(&Some(false)) {
        true => Some(false),
        false => (!outcomes.is_empty() && !outcomes.contains(&None)).then_some(true),
    }
}

/// For each slice and factor, the replicates in the last attempt that reported it.
fn latest_values<'a>(
    measure: &Measure,
    attempts: &[&'a [Metric]],
) -> BTreeMap<(&'a str, &'a str), Vec<&'a str>> {
    let mut latest = BTreeMap::new();
    for metrics in attempts {
        let mut own = BTreeMap::<_, Vec<_>>::new();
        for metric in *metrics {
            if matches(&measure.metric, &metric.name) && matches(&measure.split, &metric.split) {
                own.entry((&*metric.slice, &*metric.factor)).or_default().push(&*metric.value);
            }
        }
        latest.extend(own);
    }
    latest
}

fn words(text: &str) -> Vec<String> {
    label_of(text).split_ascii_whitespace().map(Into::into).collect()
}

fn matches(phrases: &[String], text: &str) -> bool {
    let text = words(text);
    phrases.is_empty() || phrases.iter().any(|phrase| words(phrase).iter().all(|word| text.contains(word)))
}

fn number(text: &str) -> Option<Fraction> {
    let exponent =
        text.split_once(['e', 'E']).map_or(Some(0), |(_, exponent)| exponent.parse::<i32>().ok())?;
    let modest =
        text.len() <= MAX_DIGITS && exponent.unsigned_abs() as usize <= MAX_DIGITS && !text.contains('/');
    modest.then(|| text.parse().ok()).flatten()
}

/// The values on one slice.
struct Values<'a> {
    measure: &'a Measure,
    /// The replicates under each factor. `None` where one of them is no finite number.
    by_factor: BTreeMap<&'a str, Option<Vec<Fraction>>>,
}

impl<'a> Values<'a> {
    fn on(
        slice: Option<&String>,
        measure: &'a Measure,
        latest: &BTreeMap<(&'a str, &'a str), Vec<&'a str>>,
    ) -> Self {
        let mut by_factor = BTreeMap::<_, Vec<&str>>::new();
        for ((own_slice, factor), values) in latest {
            if slice.is_none_or(|slice| matches(std::slice::from_ref(slice), own_slice)) {
                by_factor.entry(*factor).or_default().extend(values);
            }
        }
        let parse = |(factor, values): (_, Vec<&str>)| (factor, values.into_iter().map(number).collect());
        Self { measure, by_factor: by_factor.into_iter().map(parse).collect() }
    }

    fn hold(&self) -> Option<bool> {
        let Measure { of, is, times, against, threshold, .. } = self.measure;
        let own = self.quantity(of).or_else(|| self.only_other())?;
        let bounds = match against.as_slice() {
            [] => vec![Some(vec![Fraction::default()])],
            against => against.iter().map(|quantity| self.quantity(quantity)).collect(),
        };
        all(bounds.into_iter().map(|bounds| {
            let clears = |bound: &Fraction| {
                let bound = &times.0 * &bound.0 + &threshold.0;
                own.iter().all(|value| is.holds(&value.0, &bound))
            };
            bounds.map(|bounds| bounds.iter().all(clears))
        }))
    }

    /// The values that `quantity` stands for: at least one, or `None`.
    fn quantity(&self, quantity: &Quantity) -> Option<Vec<Fraction>> {
        let one = match quantity {
            Quantity::Each => {
                let values: Vec<_> = self.by_factor.values().cloned().collect::<Option<Vec<_>>>()?.concat();
                return (!values.is_empty()).then_some(values);
            }
            Quantity::Named(phrases) => {
                let is_own = *quantity == self.measure.of;
                self.only(|factor| matches(phrases, factor) && !(is_own && self.is_comparator(factor)))
            }
            Quantity::Level(level) => self.curve()?.remove(level),
            Quantity::Share(share) => {
                let mut curve = self.curve()?;
                curve.remove(&Fraction(&share.0 * &curve.keys().next_back()?.0))
            }
            Quantity::Lowest => self.curve()?.into_values().next(),
            Quantity::Highest => self.curve()?.into_values().next_back(),
            Quantity::Best => self.curve()?.into_values().max(),
            Quantity::Slope => slope(&self.curve()?),
            Quantity::SmallestStep => {
                let values: Vec<_> = self.curve()?.into_values().collect();
                values.windows(2).map(|pair| Fraction(&pair[1].0 - &pair[0].0)).min()
            }
        };
        one.map(|value| vec![value])
    }

    /// A system may call its own method anything, so the one value that is no comparator's is its own.
    fn only_other(&self) -> Option<Vec<Fraction>> {
        let named = matches!(self.measure.of, Quantity::Named(_));
        self.only(|factor| named && !self.is_comparator(factor)).map(|value| vec![value])
    }

    fn is_comparator(&self, factor: &str) -> bool {
        let names_it =
            |quantity: &Quantity| matches!(quantity, Quantity::Named(phrases) if matches(phrases, factor));
        self.measure.against.iter().any(names_it)
    }

    /// The mean under the one factor that is `wanted`. With several, it is not for code to choose.
    fn only(&self, wanted: impl Fn(&str) -> bool) -> Option<Fraction> {
        let mut found = self.by_factor.iter().filter(|(factor, _)| wanted(factor));
        let (_, values) = found.next().filter(|_| found.next().is_none())?;
        Fraction::mean(values.as_ref()?)
    }

    /// The mean at each level of the numeric factor. `None` without two levels, or if one is unreadable.
    fn curve(&self) -> Option<BTreeMap<Fraction, Fraction>> {
        let mut levels = BTreeMap::<Fraction, Vec<&Fraction>>::new();
        for (factor, values) in &self.by_factor {
            let mut settings = factor.split([',', ';']).filter_map(|setting| setting.split_once('='));
            if let Some((_, level)) = settings.find(|(name, _)| matches(&self.measure.factor, name)) {
                match number(level.trim_ascii()) {
                    Some(level) => levels.entry(level).or_default().extend(values.as_ref()?),
                    None if self.measure.factor.is_empty() => {}
                    None => return None,
                }
            }
        }
        let curve: BTreeMap<_, _> =
            levels.into_iter().filter_map(|(level, values)| Some((level, Fraction::mean(values)?))).collect();
        (curve.len() > 1).then_some(curve)
    }
}

fn slope(curve: &BTreeMap<Fraction, Fraction>) -> Option<Fraction> {
    let centre = Fraction::mean(curve.keys())?.0;
    let (mut rise, mut run) = (Fraction::default().0, Fraction::default().0);
    for (level, value) in curve {
        let offset = &level.0 - &centre;
        rise += &offset * &value.0;
        run += &offset * &offset;
    }
    Some(Fraction(rise / run))
}
