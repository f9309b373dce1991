//! The front page's data for wrapped runs and imports: a ranking, and any two of its systems compared.

use scoreproof_ledger::Evidence;
use scoreproof_replay::external::{Comparison, Ranking};
use scoreproof_replay::imported::NOTICE;
use serde_json::json;

use crate::Chunk;
use crate::chunk::offer;

/// Every pair of eight systems, or the first few systems against all others.
const SAVED_PAIRS: usize = 30;
const MAX_FLIPS: usize = 500;

pub(crate) fn chunk(place: usize, ranking: &Ranking) -> Chunk {
    let entrants = ranking.entrants.iter().map(|entrant| {
        json!({ "runs": Vec::from_iter(entrant.runs.iter().map(|it| it.run)), "interval": entrant.interval })
    });
    let data = json!({ "table": offer([ranking.table.clone()]).pop(), "notice": NOTICE, "entrants": Vec::from_iter(entrants) });
    Chunk::of(format!("contest-{place}"), &data)
}

/// What a saved report compares: each a ranking's place, and two places in it. The leaders come first.
pub(crate) fn pairs(rankings: &[Ranking]) -> impl Iterator<Item = [usize; 3]> {
    let mut all = Vec::new();
    for (place, ranking) in rankings.iter().enumerate() {
        let count = ranking.entrants.len();
        let own = (0..count).flat_map(|first| (first + 1..count).map(move |second| [place, first, second]));
        all.extend(own.take(SAVED_PAIRS).enumerate());
    }
    all.sort_unstable();
    all.into_iter().map(|(_, pair)| pair)
}

pub(crate) fn comparison(
    evidence: &Evidence,
    rankings: &[Ranking],
    [place, first, second]: [usize; 3],
) -> Option<Chunk> {
    let entrants = &rankings.get(place)?.entrants;
    let sides = [entrants.get(first)?.runs.clone(), entrants.get(second)?.runs.clone()];
    let mut tables = Comparison::all(evidence, sides).pop()?.tables();
    for table in tables.iter_mut().filter(|table| table.rows.len() > MAX_FLIPS) {
        table.rows.truncate(MAX_FLIPS);
        table
            .notes
            .push(format!("The first {MAX_FLIPS} are listed. `scoreproof compare --json` has them all."));
    }
    Some(Chunk::of(format!("comparison-{place}-{first}-{second}"), &offer(tables)))
}
