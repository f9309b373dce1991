//! The report as a file: every view computed beforehand, within limits on its size.

use std::collections::BTreeMap;

use rayon::prelude::*;
use scoreproof_ledger::Result;
use scoreproof_ledger::bundle::Selection;
use scoreproof_replay::leaderboard::{Against, Leaderboard};

use crate::html::{self, Packed, Page};
use crate::stream::{Limits, StreamPage};
use crate::{Checked, Views, contents, contest};

/// Runs past this many are in the tables, but have no pages of their own. The same holds for other streams.
const MAX_PAGES: usize = 250;
const MAX_COMPARISONS: usize = 300;

pub struct Report {
    pub html: String,
    pub runs: usize,
    /// How many runs are in the tables only.
    pub without_page: usize,
    /// What its tables were made from.
    pub leaderboard: Leaderboard,
}

/// The same selection and checks give the same bytes.
pub fn render(selection: &Selection, checked: &Checked, against: Against) -> Result<Report> {
    let views = Views::new(selection.evidence().clone(), against)?;
    let paged =
        Vec::from_iter([&views.runs, &views.annexes].into_iter().flat_map(|all| all.iter().take(MAX_PAGES)));
    let limits = Limits::saved(paged.len());
    let page = |info| {
        let StreamPage { chunks, contents, glance } = StreamPage::of(&views, info, limits);
        let packed: Vec<_> = chunks.par_iter().map(Packed::of).collect();
        (packed, (contents::within(contents, limits.content_bytes), (info.id, glance)))
    };
    let (pages, (wanted, glances)): (Vec<_>, (Vec<_>, BTreeMap<_, _>)) =
        paged.into_par_iter().map(page).unzip();

    let glance = |run| glances.get(&run).cloned().unwrap_or_default();
    let pack = |chunk| Packed::of(&chunk);
    let mut packed = vec![pack(views.index(checked, selection.withheld().len()))];
    let boards = (0..views.leaderboard.boards.len()).into_par_iter();
    packed.par_extend(boards.map(|place| views.board(place, &glance)).map(pack));
    let rankings = views.rankings();
    packed.extend(rankings.iter().enumerate().map(|(place, ranking)| pack(contest::chunk(place, ranking))));
    let pairs = Vec::from_iter(contest::pairs(&rankings).take(MAX_COMPARISONS)).into_par_iter();
    packed
        .par_extend(pairs.filter_map(|pair| contest::comparison(&views.evidence, &rankings, pair)).map(pack));
    packed.extend(contents::pack(&views.evidence, wanted.into_iter().flatten()));
    packed.extend(pages.into_iter().flatten());
    let (title, plain) = (views.evidence.ledgers()[0].catalog().origin(), views.plain_scores());
    let page = Page { title, plain: &plain, ..html::REPORT };
    Ok(Report {
        html: page.assemble(&packed),
        runs: views.runs.len(),
        without_page: views.runs.len().saturating_sub(MAX_PAGES),
        leaderboard: views.leaderboard,
    })
}
