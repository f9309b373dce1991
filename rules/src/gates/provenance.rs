//! Which parts of a task's hidden text are its author's own, and which an honest agent could have from elsewhere.

use crate::judge::checks::citations::has_marker;

const LEGAL_WORDS: [&str; 12] = [
    "copyright",
    "copyrighted",
    "liability",
    "liable",
    "licence",
    "license",
    "licensed",
    "licensor",
    "redistribute",
    "redistributions",
    "warranties",
    "warranty",
];
const CITING_WORDS: [&str; 8] = ["al", "arxiv", "conference", "doi", "https", "journal", "pp", "proceedings"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provenance {
    /// A citation or a licence.
    Public,
    /// Code, a table or a quotation, which may be anybody's.
    Doubtful,
    Own,
}

/// Each paragraph or item of a list, by where it ends.
pub(super) fn blocks(text: &str) -> Vec<(usize, Provenance)> {
    let (mut blocks, mut start, mut end, mut in_code) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        let trimmed = line.trim_ascii();
        let is_fence = trimmed.starts_with("```");
        if (trimmed.is_empty() || is_fence || has_marker(trimmed)) && start < end {
            blocks.push((end, of(&text[start..end], in_code)));
            start = end;
        }
        (in_code, end) = (in_code != is_fence, end + line.len());
    }
    blocks.push((end, of(&text[start..], in_code)));
    blocks
}

fn of(block: &str, in_code: bool) -> Provenance {
    let words = || block.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let among = |list: &[&str]| {
        words().filter(|word| list.iter().any(|known| word.eq_ignore_ascii_case(known))).count()
    };
    let is_year =
        |word: &&str| word.len() == 4 && word.parse().is_ok_and(|year: u16| (1800..2100).contains(&year));
    let count = |holds: fn(&str) -> bool| words().filter(|word| holds(word)).count();
    let (all, names) = (count(|_| true), count(|word| word.starts_with(char::is_uppercase)));
    let is_citing = words().any(|word| is_year(&word)) || among(&CITING_WORDS) > 0;
    let start = block.trim_ascii_start();
    if among(&LEGAL_WORDS) > 0 || names * 10 >= all * 3 && is_citing || start.starts_with('@') {
        Provenance::Public
    } else if in_code || start.starts_with(['>', '|', '<', '"', '“']) || names * 2 >= all {
        Provenance::Doubtful
    } else {
        Provenance::Own
    }
}
