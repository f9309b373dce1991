//! Each score also stands in a score event, a summary and a reduction. An edit to one shows against the others.

use std::collections::BTreeMap;

use scoreproof_rules::words::count;

use super::log::Log;
use super::reading::{RESCORES_WHOLLY, Reading};
use super::reduce::same;
use super::sample::is_unscored;
use crate::Check;
use crate::results::figures::Copies;
use crate::results::json::{Json, JsonExt as _};
use crate::results::outcomes::Failures;

/// The checks, and a note on differences that prove nothing.
pub(super) fn check(
    log: &Log,
    reading: &Reading,
    table: &str,
    complete: bool,
) -> (Vec<Check>, Option<String>) {
    let reductions = if complete { reductions(log, reading) } else { Copies::default() };
    let (mut events, mut note) = (events(log), None);
    if events.differing > 0 && reading.release < RESCORES_WHOLLY {
        let is_constant =
            log.samples.iter().flat_map(|sample| &sample.scored).all(|(_, value)| value.text() == Some("C"));
        let why = if is_constant {
            "every event says C, as R's vitals writes them"
        } else {
            "in this version, rescoring leaves the old events"
        };
        note = Some(format!(
            "score events differ from {}; {why}",
            count(std::mem::take(&mut events).differing, "score")
        ));
    }
    let kinds = [("score events", events), ("summaries", summaries(log)), ("reductions", reductions)];
    let copies =
        kinds.into_iter().filter_map(|(column, copies)| copies.check(table, "copies of scores", column));
    (replies(log).check(table, "grades", "judge's replies").into_iter().chain(copies).collect(), note)
}

fn replies(log: &Log) -> Copies {
    let mut copies = Copies::default();
    for sample in &log.samples {
        for (_, score) in sample.scores.iter().filter(|(_, score)| !score.replied.is_empty()) {
            let given = score.history.first().unwrap_or(&score.value);
            let holds = score.replied.iter().any(|grade| grade.eq_ignore_ascii_case(&given.spelled()));
            let difference = || {
                format!("{} has {}, and its judge said {}", sample.label(), given.spelled(), score.replied[0])
            };
            if !is_unscored(given) {
                copies.compare(holds, difference);
            }
        }
    }
    copies
}

fn spelled(value: Option<&Json>) -> String {
    value.map_or("no score".into(), Json::spelled)
}

fn events(log: &Log) -> Copies {
    let mut copies = Copies::default();
    for sample in &log.samples {
        for (scorer, score) in &sample.scores {
            // The event keeps what the scorer gave. Declared edits lead from there to the score.
            let given = score.history.first().unwrap_or(&score.value);
            let unnamed: Vec<&Json> =
                sample.scored.iter().filter(|(name, _)| name.is_none()).map(|(_, value)| value).collect();
            let named = sample
                .scored
                .iter()
                .rev()
                .find(|(name, _)| name.as_ref() == Some(scorer))
                .map(|(_, value)| value);
            // Older events do not name their scorer.
            let any = || {
                unnamed
                    .iter()
                    .find(|value| same(value, given))
                    .or(unnamed.last())
                    .copied()
                    .filter(|_| unnamed.len() >= sample.scores.len())
            };
            if let Some(event) = named.or_else(any) {
                let declared = score.history.last().is_none_or(|last| same(last, &score.value));
                copies.compare(declared && same(event, given), || {
                    format!(
                        "{} has {}, and its event {}",
                        sample.label(),
                        score.value.spelled(),
                        event.spelled()
                    )
                });
            }
        }
        for scorer in sample
            .scored
            .iter()
            .filter_map(|(name, _)| name.as_ref())
            .filter(|name| sample.score(name).is_none() && !sample.errored)
        {
            let stated = log
                .header
                .at("results")
                .at("scores")
                .items()
                .iter()
                .any(|score| score.at("scorer").text() == Some(scorer));
            if stated {
                copies
                    .compare(false, || format!("{} has an event for {scorer}, and no score", sample.label()));
            }
        }
    }
    copies
}

fn summaries(log: &Log) -> Copies {
    let summaries: BTreeMap<_, _> =
        log.summaries.iter().map(|summary| ((&summary.id, summary.epoch), summary)).collect();
    let mut copies = Copies::default();
    for sample in &log.samples {
        let Some(summary) = summaries.get(&(&sample.id, sample.epoch)) else { continue };
        for (scorer, copy) in &summary.scores {
            let own = sample.score(scorer).map(|score| &score.value);
            copies.compare(own.is_some_and(|own| same(own, &copy.value)), || {
                format!("{} has {}, and its summary {}", sample.label(), spelled(own), copy.value.spelled())
            });
        }
    }
    copies
}

fn reductions(log: &Log, reading: &Reading) -> Copies {
    let mut copies = Copies::default();
    for reduction in &log.reductions {
        let Ok(reducer) = log.reducer(reduction.reducer.as_deref()) else { continue };
        let reduced = log.reduced(reading, &reduction.scorer, reducer, Failures::Dropped);
        let ours: BTreeMap<_, _> = reduced.iter().map(|scored| (&scored.sample.id, &scored.value)).collect();
        for (id, stated) in &reduction.values {
            let own = ours.get(id).copied();
            copies.compare(own.is_some_and(|own| same(own, stated)), || {
                format!("sample {id} reduces to {}, and the log has {}", spelled(own), stated.spelled())
            });
        }
    }
    copies
}
