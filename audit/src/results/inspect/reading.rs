//! What a log leaves open of the rules that wrote it, and the ways to read it.

use std::collections::BTreeSet;

use super::log::Log;
use super::reduce::to_float;
use crate::results::figures::show;
use crate::results::json::{Json, JsonExt as _};

// The releases 0.3.N from which Inspect does each of these.
pub(super) const READS_SIGNED_TEXT: u32 = 133;
pub(super) const RESCORES_WHOLLY: u32 = 139;
pub(super) const TAKES_LAST_GRADE: u32 = 221;
pub(super) const COUNTS_ERRORED: u32 = 248;
const MAX_TRIED: usize = 32;

#[derive(Clone)]
pub(super) struct Reading {
    /// The N of 0.3.N.
    pub release: u32,
    /// The value from which reducers count an epoch as correct. No log records it.
    pub threshold: f64,
    /// The scorer whose scores the results are, under another's name.
    pub stand_in: Option<String>,
    /// A metric under the scorer's own name takes that key of a dict, and not the dict as 0.
    pub takes_own_key: bool,
    pub note: Option<String>,
}

/// The releases whose rules may have written it, the likeliest first.
pub(super) fn releases(eval: &Json) -> Vec<u32> {
    let version = eval.at("packages").at("inspect_ai").text().unwrap_or_default();
    let rest = version.strip_prefix("0.3.").unwrap_or_default();
    match rest
        .split(|letter: char| !letter.is_ascii_digit())
        .next()
        .and_then(|digits| digits.parse::<u32>().ok())
    {
        Some(release) if rest.parse::<u32>().is_ok() => vec![release],
        // A build from a checkout stands between two releases.
        Some(release) => vec![release, release.saturating_sub(1), release.saturating_add(1)],
        None => vec![u32::MAX, COUNTS_ERRORED - 1],
    }
}

impl Reading {
    pub fn plain(log: &Log) -> Self {
        Self {
            release: releases(log.header.at("eval"))[0],
            threshold: 1.0,
            stand_in: None,
            takes_own_key: true,
            note: None,
        }
    }

    /// Those that are as good, should the log not hold under this one.
    pub fn others(&self, log: &Log) -> Vec<Self> {
        let mut others = Vec::from_iter(
            releases(log.header.at("eval"))[1..].iter().map(|&release| Self { release, ..self.clone() }),
        );
        let scores = || log.samples.iter().flat_map(|sample| &sample.scores);
        if scores().any(|(name, score)| !score.value.at(name).is_null()) {
            others.push(Self { takes_own_key: false, ..self.clone() });
        }
        let stated = log.header.at("results").at("scores").items();
        if self.release < RESCORES_WHOLLY {
            let unstated = BTreeSet::from_iter(scores().map(|(name, _)| name));
            let unstated = unstated
                .into_iter()
                .filter(|name| stated.iter().all(|it| it.at("scorer").text() != Some(name)));
            others.extend(unstated.take(MAX_TRIED).map(|name| Self {
                note: Some(format!("its results are those of the scorer `{name:.60}`; in this version, rescoring keeps the first scorer's name")),
                stand_in: Some(name.clone()),
                ..self.clone()
            }));
        }
        if stated
            .iter()
            .filter_map(|it| it.at("reducer").text())
            .any(|name| name.starts_with("at_least") || name.starts_with("pass_"))
        {
            let mut values = Vec::from_iter(
                scores().map(|(_, score)| to_float(&score.value)).filter(|value| value.is_finite()),
            );
            values.sort_by(f64::total_cmp);
            values.dedup();
            // The lowest would make every epoch correct.
            others.extend(values.into_iter().skip(1).take(MAX_TRIED).map(|threshold| Self {
                note: Some(format!(
                    "its reducer counts {} and more as correct, which the log shows and does not state",
                    show(threshold)
                )),
                threshold,
                ..self.clone()
            }));
        }
        others
    }
}
