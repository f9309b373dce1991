//! The statistics that formats share: a mean with its failures counted both ways, and passes in k trials.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{ImportedCall, ImportedScore, JudgeFailures};
use scoreproof_rules::external::{Basis, Main};
use scoreproof_rules::imported::Sample;
use scoreproof_rules::words::count;

use super::figures::show;
use super::{clip_long, clip_name, clip_short};
use crate::{Check, Verdict};

/// What becomes of a sample that has no value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failures {
    /// It shrinks the denominator.
    Dropped,
    Zero,
}

/// Each sample's value by its id, which the trials of one question share. `None` is a failure.
#[derive(Default)]
pub(super) struct Outcomes(pub Vec<(String, Option<f64>)>);

impl Outcomes {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().filter_map(|(_, value)| *value)
    }

    pub fn failures(&self) -> usize {
        self.0.len() - self.values().count()
    }

    pub fn mean(&self, failures: Failures) -> f64 {
        self.values().sum::<f64>()
            / (self.0.len() - if failures == Failures::Zero { 0 } else { self.failures() }) as f64
    }

    /// Their mean as the tool counts it, with the other way beside it.
    pub fn main(self, metric: &str, basis: Basis, failures: Failures) -> Option<Main> {
        let (other, words) = if failures == Failures::Zero {
            (Failures::Dropped, "left out")
        } else {
            (Failures::Zero, "as 0")
        };
        let variant = (format!("with {} {words}", count(self.failures(), "failure")), self.mean(other));
        let variants = Vec::from_iter((self.failures() > 0 && variant.1.is_finite()).then_some(variant));
        let counted = self
            .0
            .into_iter()
            .filter_map(|(id, value)| Some((id, value.or((failures == Failures::Zero).then_some(0.0))?)));
        Some(Main { variants, ..Main::mean(metric, basis, counted.collect()) })
            .filter(|main| main.value.is_finite())
    }

    pub fn judge_failures(&self, row: &str, column: &str) -> JudgeFailures {
        let (failures, of) = (self.failures() as u64, self.0.len() as u64);
        let as_zero = (failures > 0).then(|| show(self.mean(Failures::Zero)));
        JudgeFailures { row: clip_name(row), column: column.into(), failures, of, as_zero }
    }

    /// For each id, how many of its trials gave 1, and how many count.
    pub fn passes(&self, failures: Failures) -> Passes {
        let mut ids = BTreeMap::<&str, (usize, usize)>::new();
        for (id, value) in self.0.iter().filter(|(_, value)| value.is_some() || failures == Failures::Zero) {
            let (passes, trials) = ids.entry(id).or_default();
            (*passes, *trials) = (*passes + usize::from(*value == Some(1.0)), *trials + 1);
        }
        Passes(ids.into_values().collect())
    }
}

pub(super) struct Passes(pub Vec<(usize, usize)>);

impl Passes {
    pub fn least_trials(&self) -> usize {
        self.0.iter().map(|(_, trials)| *trials).min().unwrap_or(0)
    }

    /// pass@k: one of k trials passes.
    pub fn any_of(&self, k: usize) -> f64 {
        self.mean(|(passes, trials)| 1.0 - all_from(trials - passes, trials, k))
    }

    /// pass^k: all k trials pass.
    pub fn all_of(&self, k: usize) -> f64 {
        self.mean(|(passes, trials)| all_from(passes, trials, k))
    }

    fn mean(&self, chance: impl Fn((usize, usize)) -> f64) -> f64 {
        self.0.iter().copied().map(chance).sum::<f64>() / self.0.len() as f64
    }
}

/// The chance that k of `all`, drawn without replacement, come from `some` of them.
pub(super) fn all_from(some: usize, all: usize, k: usize) -> f64 {
    if k > some { 0.0 } else { (0..k).map(|drawn| (some - drawn) as f64 / (all - drawn) as f64).product() }
}

/// The main score of a file that states its own figures: the first, if the samples establish it.
pub(super) fn first_figure(checks: &[Check], basis: Basis, samples: Vec<(String, f64)>) -> Option<Main> {
    let value = |check: &Check| {
        check
            .recomputed
            .as_ref()
            .filter(|_| matches!(check.verdict, Verdict::Match | Verdict::Mismatch))?
            .parse()
            .ok()
    };
    let (first, mut others) = (checks.first()?, Vec::new());
    for row in checks.chunk_by(|a, b| a.row == b.row) {
        others.extend(value(&row[0]).map(|value| (row[0].row.clone(), value)));
        for (check, value) in row.iter().filter_map(|check| Some((check, value(check)?))) {
            others.push((format!("{} {}", check.row, check.column), value));
            let bare = check.column.strip_suffix(",none").unwrap_or(&check.column);
            others.extend((check.row == first.row).then(|| (bare.to_owned(), value)));
        }
    }
    let (metric, stated) = (format!("{} {}", first.row, first.column), Some(first.printed.clone()));
    Some(Main { metric, value: value(first)?, stated, basis, others, samples, ..Main::default() })
}

/// One sample with one score, and with what was said about it.
#[derive(Default)]
pub(super) struct Told<'a> {
    pub question: Option<&'a str>,
    pub answer: Option<&'a str>,
    pub explanation: Option<&'a str>,
    pub judge: Option<&'a str>,
    pub replies: Vec<&'a str>,
}

impl Told<'_> {
    pub fn sample(self, id: &str, scorer: &str, value: Option<f64>) -> Sample {
        let (sample, model) = (clip_name(id), self.judge.map(clip_name));
        let call = |reply: &&str| ImportedCall {
            sample: sample.clone(),
            epoch: None,
            model: model.clone(),
            time: None,
            reply: clip_long(reply),
            error: None,
        };
        let judge_calls = self.replies.iter().map(call).collect();
        let score = ImportedScore {
            sample,
            epoch: None,
            scorer: clip_name(scorer),
            value: value.map(show),
            time: None,
            question: self.question.map(clip_short),
            answer: self.answer.map(clip_short),
            explanation: self.explanation.map(clip_long),
        };
        Sample { judge_calls, scores: vec![score], ..Sample::default() }
    }
}
