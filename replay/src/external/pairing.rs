//! Finds the judge's requests that are about the same question, in two wrapped runs.
//!
//! No id says so, and the answers in them differ. But few requests share a question's runs of words.

use std::collections::{BTreeMap, HashMap, HashSet};

use scoreproof_ledger::{Evidence, StreamId};
use scoreproof_rules::external::{Main, Wrapped};
use scoreproof_rules::gateway::text;

/// Words that more requests than this share belong to the template.
const MOST_SHARED: usize = 8;

/// By sample id, what the judge was asked. Requests that are withheld are absent.
pub(super) fn requests(evidence: &Evidence, run: StreamId, main: &Main) -> BTreeMap<String, String> {
    let rated = HashSet::<&String>::from_iter(main.samples.iter().map(|(id, _)| id));
    let calls = Wrapped::load(evidence, run).ok().flatten().map(|wrapped| wrapped.calls).unwrap_or_default();
    let asked = calls.iter().filter_map(|call| {
        let id = Some(call.request.exchange.to_string()).filter(|id| rated.contains(id))?;
        Some((
            id,
            Vec::from_iter(text::asked(&call.body(evidence).ok()?).into_iter().map(|turn| turn.text))
                .join("\n"),
        ))
    });
    asked.collect()
}

/// For each of `theirs`, the id of the one in `ours` that shares most with it, where that holds both ways.
pub(super) fn partners<'a>(
    ours: &'a BTreeMap<String, String>,
    theirs: &'a BTreeMap<String, String>,
) -> HashMap<&'a str, &'a str> {
    // A request that was judged again stands once, under its first id.
    let distinct =
        [ours, theirs].map(|side| BTreeMap::from_iter(side.iter().rev().map(|(id, text)| (&**text, &**id))));
    let mut holders = HashMap::<[&str; 3], [Vec<&str>; 2]>::new();
    for (side, (text, id)) in
        (0..2).flat_map(|side| distinct[side].iter().map(move |request| (side, request)))
    {
        for words in Vec::from_iter(text.split_whitespace()).array_windows() {
            let own = &mut holders.entry(*words).or_default()[side];
            if own.last() != Some(id) && own.len() <= MOST_SHARED {
                own.push(id);
            }
        }
    }
    let mut shared = HashMap::<[&str; 2], u64>::new();
    for [first, second] in holders.values().filter(|sides| sides.iter().all(|ids| ids.len() <= MOST_SHARED)) {
        for pair in first.iter().flat_map(|a| second.iter().map(move |b| [*a, *b])) {
            *shared.entry(pair).or_default() += (1 << 20) / (first.len() * second.len()) as u64;
        }
    }
    // By side and id: the most that it shares with another, and with how many.
    let mut best = HashMap::<(usize, &str), (u64, usize)>::new();
    for (pair, weight) in &shared {
        for (side, id) in pair.iter().enumerate() {
            let (most, ties) = best.entry((side, id)).or_default();
            (*most, *ties) =
                if weight > most { (*weight, 1) } else { (*most, *ties + usize::from(weight == most)) };
        }
    }
    let mutual =
        shared.iter().filter(|([a, b], weight)| [best[&(0, *a)], best[&(1, *b)]] == [(**weight, 1); 2]);
    let firsts = HashMap::<_, _>::from_iter(mutual.map(|([a, b], _)| (*b, *a)));
    theirs.iter().filter_map(|(id, text)| Some((&**id, *firsts.get(distinct[1][&**text])?))).collect()
}

/// The lines of a request that not all have.
pub(super) fn own_lines(requests: &BTreeMap<String, String>, id: &str) -> Option<String> {
    let is_own = |line: &&str| requests.values().take(MOST_SHARED).any(|other| !other.contains(line));
    Some(Vec::from_iter(requests.get(id)?.lines().filter(is_own).take(2)).join(" "))
}
