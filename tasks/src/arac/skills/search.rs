//! Ranks a library's entries for a topic.
//!
//! A principle such as "report variance over seeds" says little of the field that it was written for.
//! The other principles from its paper do, so an entry is ranked by its own words and by all of theirs.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::lexical::{Bm25, Term, Vocabulary};
use super::{Entry, Library};

const TITLE_WEIGHT: usize = 3;
const QUERY_SATURATION: f32 = 1.0;
/// How much of an entry's score is its paper's.
const PAPER_SHARE: f32 = 0.75;

pub struct Index<'a> {
    pub library: &'a Library,
    entries: Bm25,
    papers: Bm25,
    /// For each entry.
    paper_of: Vec<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit<'a> {
    /// Up to 1. It compares only with the other hits of one search.
    pub score: f32,
    #[serde(flatten)]
    pub entry: &'a Entry,
}

/// From 0 for the lowest to 1 for the highest.
fn scaled(mut scores: Vec<f32>) -> Vec<f32> {
    let lowest = scores.iter().copied().fold(f32::INFINITY, f32::min);
    let highest = scores.iter().copied().fold(lowest, f32::max);
    for score in &mut scores {
        *score =
            if highest > lowest { (*score - lowest) / (highest - lowest) } else { f32::from(*score > 0.0) };
    }
    scores
}

impl<'a> Index<'a> {
    pub fn new(library: &'a Library) -> Self {
        let terms = |vocabulary: &mut Vocabulary, entry: &Entry| {
            let mut terms = vocabulary.terms(&entry.principle.title).repeat(TITLE_WEIGHT - 1);
            terms.extend(vocabulary.terms(&entry.principle.text()));
            terms.extend(entry.question.iter().flat_map(|question| vocabulary.terms(question)));
            terms
        };
        let entries = library.entries.par_iter().with_min_len(128).map_init(Vocabulary::default, terms);
        let entries: Vec<Vec<Term>> = entries.collect();
        let (mut numbers, mut papers, mut paper_of) = (BTreeMap::new(), Vec::<Vec<Term>>::new(), Vec::new());
        for (entry, terms) in library.entries.iter().zip(&entries) {
            let paper = *numbers.entry(&entry.source).or_insert(papers.len());
            papers.resize_with(numbers.len(), Vec::new);
            papers[paper].extend(terms);
            paper_of.push(paper);
        }
        Self { library, entries: Bm25::new(&entries), papers: Bm25::new(&papers), paper_of }
    }

    /// Every entry that has anything to do with `query`, best first.
    pub fn search(&self, query: &str) -> Vec<Hit<'a>> {
        self.ranked(self.lexical(query, PAPER_SHARE))
    }

    /// As [`Self::search`], but by each entry's own words alone.
    pub(crate) fn search_alone(&self, query: &str) -> Vec<Hit<'a>> {
        self.ranked(self.lexical(query, 0.0))
    }

    /// As [`Self::search`], with equal weight for `similarity`: that of each entry's embedding to the query's.
    pub fn search_with(&self, query: &str, similarity: Vec<f32>) -> Vec<Hit<'a>> {
        let mut sums = vec![(0.0, 0.0); self.paper_of.iter().max().map_or(0, |last| last + 1)];
        for (paper, similarity) in self.paper_of.iter().zip(&similarity) {
            sums[*paper] = (sums[*paper].0 + similarity, sums[*paper].1 + 1.0);
        }
        let semantic =
            self.blend(similarity, sums.iter().map(|(sum, count)| sum / count).collect(), PAPER_SHARE);
        self.ranked(
            semantic.iter().zip(self.lexical(query, PAPER_SHARE)).map(|(a, b)| (a + b) / 2.0).collect(),
        )
    }

    fn lexical(&self, query: &str, paper_share: f32) -> Vec<f32> {
        let terms = Vocabulary::default().terms(query);
        let scores = |index: &Bm25| index.scores(&terms, QUERY_SATURATION);
        self.blend(scores(&self.entries), scores(&self.papers), paper_share)
    }

    fn blend(&self, entries: Vec<f32>, papers: Vec<f32>, paper_share: f32) -> Vec<f32> {
        let (related, papers) = (papers.iter().map(|score| *score > 0.0).collect::<Vec<_>>(), scaled(papers));
        let blend = |(own, paper): (f32, &usize)| {
            let score = (1.0 - paper_share) * own + paper_share * papers[*paper];
            // The weakest match is still a match.
            if related[*paper] { score.max(f32::MIN_POSITIVE) } else { score }
        };
        scaled(entries).into_iter().zip(&self.paper_of).map(blend).collect()
    }

    pub(crate) fn ranked(&self, scores: Vec<f32>) -> Vec<Hit<'a>> {
        let hits = self.library.entries.iter().zip(scores).map(|(entry, score)| Hit { score, entry });
        let mut hits: Vec<_> = hits.filter(|hit| hit.score > 0.0).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits
    }
}
