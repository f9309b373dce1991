//! BM25 over word stems and pairs of neighbouring stems.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

const K1: f32 = 1.2;
const B: f32 = 0.75;
const STOP_WORDS: [&str; 35] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "has", "have",
    "how", "in", "is", "it", "its", "not", "of", "on", "or", "such", "than", "that", "the", "their", "these",
    "this", "to", "which", "while", "with",
];

/// The hash of a stem, or of two.
pub(crate) type Term = u64;

/// Remembers each word's term, since stemming costs far more than a look-up.
#[derive(Default)]
pub(crate) struct Vocabulary(HashMap<String, Option<Term>>);

/// The lower-case words of `text`.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

pub fn term(word: &str) -> Term {
    let hash = blake3::hash(word.as_bytes());
    Term::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

impl Vocabulary {
    pub fn terms(&mut self, text: &str) -> Vec<Term> {
        let stemmer = Stemmer::create(Algorithm::English);
        let stem = |word: &String| (!STOP_WORDS.contains(&word.as_str())).then(|| term(&stemmer.stem(word)));
        let stems = words(text).into_iter().filter_map(|word| *self.0.entry(word).or_insert_with_key(stem));
        let stems: Vec<Term> = stems.collect();
        let pairs = stems.windows(2).map(|pair| pair[0].rotate_left(17) ^ pair[1]);
        stems.iter().copied().chain(pairs).collect()
    }
}

/// Each distinct term in order, with how often it occurs.
fn counted(terms: &[Term]) -> Vec<(Term, f32)> {
    let mut sorted = terms.to_vec();
    sorted.sort_unstable();
    sorted.chunk_by(PartialEq::eq).map(|same| (same[0], same.len() as f32)).collect()
}

pub(crate) struct Bm25 {
    documents: usize,
    /// Each term of each document with its weight there, in the order of the terms.
    postings: Vec<(Term, u32, f32)>,
}

impl Bm25 {
    pub fn new(documents: &[Vec<Term>]) -> Self {
        use rayon::prelude::*;
        let average = documents.iter().map(Vec::len).sum::<usize>() as f32 / documents.len() as f32;
        let postings = documents.par_iter().enumerate().flat_map_iter(|(index, terms)| {
            let damping = K1 * (1.0 - B + B * terms.len() as f32 / average);
            let weigh = move |(term, count): (Term, f32)| {
                (term, index as u32, count * (K1 + 1.0) / (count + damping))
            };
            counted(terms).into_iter().map(weigh)
        });
        let mut postings: Vec<_> = postings.collect();
        postings.par_sort_unstable_by_key(|(term, document, _)| (*term, *document));
        Self { documents: documents.len(), postings }
    }

    /// Each document's score. A term that the query repeats counts at most `saturation` + 1 times.
    pub fn scores(&self, query: &[Term], saturation: f32) -> Vec<f32> {
        let mut scores = vec![0.0; self.documents];
        for (term, count) in counted(query) {
            let from = &self.postings[self.postings.partition_point(|posting| posting.0 < term)..];
            let found = &from[..from.partition_point(|posting| posting.0 == term)];
            let holders = found.len() as f32;
            let rarity = (1.0 + (self.documents as f32 - holders + 0.5) / (holders + 0.5)).ln();
            let emphasis = count * (saturation + 1.0) / (count + saturation);
            found
                .iter()
                .for_each(|(_, document, weight)| scores[*document as usize] += rarity * emphasis * weight);
        }
        scores
    }
}
