//! Which of a paper's references a submitted bibliography cites.
//!
//! A title counts where it stands whole between two pieces of punctuation, so that authors and a
//! venue around it do no harm and a longer title that contains it does not pass for it.

mod bibliography;
mod spelling;

use std::collections::BTreeSet;

pub(crate) use bibliography::has_marker;
pub use spelling::title_key;
use spelling::{Edge, Spelled};

/// Later entries are not read, so that a dump of a whole field's titles is no survey.
pub const MAX_ENTRIES: usize = 2_000;
/// An entry counts once for each of these, so that titles packed into long lines gain nothing.
const USUAL_ENTRY_BYTES: usize = 300;
/// Room for a citation that lists a thousand authors.
const MAX_ENTRY_BYTES: usize = 20_000;

/// Matches the entries of one bibliography, which may be spread over several files.
pub struct Matcher {
    keys: Vec<String>,
    seen: BTreeSet<String>,
    entries: usize,
    works: u64,
}

impl Matcher {
    pub fn new<'a>(titles: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            keys: titles.into_iter().map(title_key).collect(),
            seen: BTreeSet::new(),
            entries: 0,
            works: 0,
        }
    }

    /// The distinct entries read so far.
    pub fn entries(&self) -> usize {
        self.entries
    }

    /// The works that were listed so far, read or not. A repeat of one that was read is not counted.
    pub fn works(&self) -> u64 {
        self.works
    }

    /// Each title that `text` cites, by its place among the titles, with the line that cites it.
    /// An entry cites one title at most.
    pub fn read(&mut self, text: &str) -> Vec<(usize, u64)> {
        let mut cited = Vec::new();
        for paragraph in bibliography::paragraphs(text) {
            let before = cited.len();
            for entry in &paragraph {
                cited.extend(self.entry(&entry.text).map(|title| (title, entry.line)));
            }
            // Lines without list markers may be one citation that an editor wrapped.
            if let [first, _, ..] = &paragraph[..]
                && cited.len() == before
                && self.entries < MAX_ENTRIES
            {
                let lines: Vec<_> = paragraph.iter().map(|entry| entry.text.as_str()).collect();
                let joined = Some(lines.join("\n")).filter(|joined| joined.len() <= MAX_ENTRY_BYTES);
                let title = joined.and_then(|joined| self.longest(&Spelled::new(&joined)));
                cited.extend(title.map(|title| (title, first.line)));
            }
        }
        cited
    }

    fn entry(&mut self, text: &str) -> Option<usize> {
        if self.entries >= MAX_ENTRIES || text.len() > MAX_ENTRY_BYTES {
            self.works += 1;
            return None;
        }
        let spelled = Spelled::new(text);
        let title = self.longest(&spelled);
        if !spelled.letters.is_empty() && self.seen.insert(spelled.letters) {
            self.entries += text.len().div_ceil(USUAL_ENTRY_BYTES);
            self.works += u64::from(!text.starts_with('#'));
        }
        title
    }

    fn longest(&self, entry: &Spelled) -> Option<usize> {
        let mut best: Option<usize> = None;
        for start in entry.edges.iter().filter(|edge| edge.opens) {
            let rest = &entry.letters[start.offset..];
            for (index, key) in self.keys.iter().enumerate() {
                let longer = key.len() > best.map_or(0, |best| self.keys[best].len());
                if longer && rest.starts_with(key) && stands_alone(entry, start, key.len()) {
                    best = Some(index);
                }
            }
        }
        best
    }
}

fn stands_alone(entry: &Spelled, start: &Edge, length: usize) -> bool {
    /// A book or a model can be called what a journal is called, such as Machine Learning.
    const VENUE_WORDS: usize = 3;
    let end = entry.edges.binary_search_by_key(&(start.offset + length), |edge| edge.offset);
    end.map(|end| &entry.edges[end])
        .is_ok_and(|end| end.closes && !(end.before_volume && end.words - start.words <= VENUE_WORDS))
}
