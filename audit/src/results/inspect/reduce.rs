//! Inspect's score values and epoch reducers, as of its version 0.3.299.

use std::sync::Arc;

use super::sample::is_unscored;
use crate::results::figures::{agree, mean};
use crate::results::json::{Json, JsonExt as _};
use crate::results::outcomes::all_from;

pub(super) const UNSCORED: Json = Json::Float(f64::NAN);

/// Inspect's `value_to_float`. What it cannot convert is 0.
pub(super) fn to_float(value: &Json) -> f64 {
    match value.text() {
        None => value.number().unwrap_or(0.0),
        Some("C") => 1.0,
        Some("P") => 0.5,
        Some(text) if text.eq_ignore_ascii_case("yes") || text.eq_ignore_ascii_case("true") => 1.0,
        Some(text) => {
            text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(0.0)
        }
    }
}

/// Python's equality, with room for the last digits of a float.
pub(super) fn same(first: &Json, second: &Json) -> bool {
    match (first, second) {
        (Json::Array(first), Json::Array(second)) => {
            first.len() == second.len() && first.iter().zip(second.iter()).all(|(a, b)| same(a, b))
        }
        (Json::Object(own), Json::Object(other)) => {
            own.len() == other.len() && first.members().all(|(key, value)| same(value, second.at(key)))
        }
        _ if is_unscored(first) => is_unscored(second),
        _ => first
            .number()
            .zip(second.number())
            .map_or_else(|| first.text().is_some() && first.text() == second.text(), |(a, b)| agree(a, b)),
    }
}

#[derive(Clone, Copy)]
pub(super) enum Reducer {
    Mean,
    Median,
    Mode,
    Majority,
    Max,
    Min,
    Collect,
    AtLeast(usize),
    PassAt(usize),
    PassAll(usize),
}

impl Reducer {
    pub fn named(name: &str) -> Option<Self> {
        let with_k = name.rsplit_once('_').and_then(|(name, k)| Some((name, k.parse().ok()?)));
        Some(match (name, with_k) {
            ("mean", _) => Self::Mean,
            ("median", _) => Self::Median,
            ("mode", _) => Self::Mode,
            ("majority", _) => Self::Majority,
            ("max", _) => Self::Max,
            ("min", _) => Self::Min,
            ("collect", _) => Self::Collect,
            (_, Some(("at_least", k))) => Self::AtLeast(k),
            (_, Some(("pass_at", k))) => Self::PassAt(k),
            (_, Some(("pass_k", k))) => Self::PassAll(k),
            _ => return None,
        })
    }

    /// Reduces one sample's epochs, dicts and lists element by element. Unscored epochs are dropped.
    /// From `threshold` on, an epoch counts as correct.
    pub fn reduce(self, epochs: &[&Json], threshold: f64) -> Json {
        let element = |pick: &dyn Fn(&Json) -> &Json| {
            self.scalars(&epochs.iter().map(|epoch| pick(epoch)).collect::<Vec<_>>(), threshold)
        };
        match epochs.iter().find(|value| !is_unscored(value)) {
            Some(Json::Object(members)) => Json::Object(Arc::new(
                members.iter().map(|(key, _)| (key.clone(), element(&|epoch| epoch.at(key)))).collect(),
            )),
            Some(Json::Array(items)) => {
                let at = |index: usize| element(&|epoch| epoch.items().get(index).unwrap_or(epoch.at("")));
                Json::Array(Arc::new((0..items.len()).map(at).collect()))
            }
            _ => self.scalars(epochs, threshold),
        }
    }

    fn scalars(self, epochs: &[&Json], threshold: f64) -> Json {
        let scored: Vec<&Json> = epochs.iter().copied().filter(|value| !is_unscored(value)).collect();
        let Some(first) = scored.first().copied() else { return UNSCORED };
        let mut numbers: Vec<f64> = scored.iter().map(|value| to_float(value)).collect();
        let (total, correct) = (numbers.len(), numbers.iter().filter(|number| **number >= threshold).count());
        // Python keeps the first of several that are equally good.
        let best = |merit: &dyn Fn(&Json) -> f64| {
            scored.iter().fold(first, |best, value| if merit(value) > merit(best) { value } else { best })
        };
        let commonest = || {
            let key = |value: &Json| {
                (value.text().map(String::from), value.number().map(|number| (number + 0.0).to_bits()))
            };
            let mut votes = std::collections::BTreeMap::<_, usize>::new();
            scored.iter().for_each(|value| *votes.entry(key(value)).or_default() += 1);
            let winner = best(&|value| votes[&key(value)] as f64);
            (winner, votes[&key(winner)])
        };
        match self {
            Self::Mean => Json::Float(mean(&numbers)),
            Self::Median => {
                numbers.sort_by(f64::total_cmp);
                Json::Float(mean(&numbers[(total - 1) / 2..=total / 2]))
            }
            Self::Mode => commonest().0.clone(),
            Self::Majority => Some(commonest())
                .filter(|(_, votes)| 2 * votes > epochs.len())
                .map_or(UNSCORED, |(value, _)| value.clone()),
            Self::Max => best(&to_float).clone(),
            Self::Min => best(&|value| -to_float(value)).clone(),
            Self::Collect => Json::Array(Arc::new(scored.iter().copied().cloned().collect())),
            Self::AtLeast(k) => Json::Int((correct >= k).into()),
            Self::PassAt(k) | Self::PassAll(k) if total < k => UNSCORED,
            Self::PassAt(k) => Json::Float(1.0 - all_from(total - correct, total, k)),
            Self::PassAll(k) => Json::Float(all_from(correct, total, k)),
        }
    }
}
