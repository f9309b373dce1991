//! Measures retrieval: the share of a task's own principles in the top five for its topic and inspiration.

use serde::Serialize;

use super::dataset::Paper;
use super::skills::lexical::{Bm25, Term, term, words};
use super::skills::{Entry, Error, Hit, Index, TOP};

/// The cosine of a query's embedding with each entry's.
pub type Similarity<'a> = Box<dyn Fn(&str) -> Result<Vec<f32>, Error> + 'a>;

/// So high that a repeated term of the query counts every time, as in plain BM25.
const NO_SATURATION: f32 = 1e6;

#[derive(Debug, Serialize)]
pub struct Measured {
    pub method: &'static str,
    pub all: Share,
    /// The tasks that had no part in choosing the ranking's settings.
    pub held_out: Share,
    /// With a task's own principles taken out, as for a new topic: the top five that are of its theme.
    pub same_theme: Share,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Share {
    pub tasks: usize,
    pub found: usize,
    pub of: usize,
}

impl Share {
    fn add(&mut self, found: usize, of: usize) {
        *self = Self { tasks: self.tasks + 1, found: self.found + found, of: self.of + of };
    }
}

/// The settings were chosen on the folders numbered 2, 6, 10 and so on.
fn is_held_out(paper: &Paper) -> bool {
    paper
        .member
        .rsplit('_')
        .next()
        .and_then(|number| number.parse::<u32>().ok())
        .is_none_or(|number| number % 4 != 2)
}

/// The library of `index` must hold the papers' principles.
pub fn measure<'a>(
    papers: &[Paper],
    index: &Index<'a>,
    similarity: Option<Similarity>,
) -> Result<Vec<Measured>, Error> {
    let entries = &index.library.entries;
    let plain_terms = |text: &str| words(text).iter().map(|word| term(word)).collect::<Vec<Term>>();
    let plain =
        Bm25::new(&entries.iter().map(|entry| plain_terms(&entry.principle.text())).collect::<Vec<_>>());
    let run = |method, search: &dyn Fn(&str) -> Result<Vec<Hit<'a>>, Error>| {
        let mut measured = Measured {
            method,
            all: Share::default(),
            held_out: Share::default(),
            same_theme: Share::default(),
        };
        for paper in papers.iter().filter(|paper| paper.topic.is_some() && !paper.principles.is_empty()) {
            let ranked: Vec<&Entry> = search(&paper.query())?.into_iter().map(|hit| hit.entry).collect();
            let found = ranked.iter().take(TOP).filter(|entry| entry.source == paper.member).count();
            measured.all.add(found, paper.principles.len());
            if is_held_out(paper) {
                measured.held_out.add(found, paper.principles.len());
            }
            let others = ranked.iter().filter(|entry| entry.source != paper.member).take(TOP);
            measured.same_theme.add(others.filter(|entry| entry.theme == paper.theme).count(), TOP);
        }
        Ok(measured)
    };
    let mut rows = vec![
        run("plain BM25", &|query| Ok(index.ranked(plain.scores(&plain_terms(query), NO_SATURATION)))),
        run("each entry by its own words", &|query| Ok(index.search_alone(query))),
        run("acs search", &|query| Ok(index.search(query))),
    ];
    rows.extend(similarity.map(|similarity| {
        run("acs search --embeddings", &|query| Ok(index.search_with(query, similarity(query)?)))
    }));
    rows.into_iter().collect()
}
