//! Finds evaluator-only text where other evidence quotes it, whatever its case, spacing and line numbers.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::bytes::{Captures, Regex};

/// A shorter text is not sought: anyone could have written it.
const SHINGLE_WORDS: usize = 12;
/// Of a longer text that an agent was given, so many words in a row make a quote. A title has fewer.
const GIVEN_WORDS: usize = 24;
/// Of any other. A citation has fewer, and honest work shares those with a hidden answer.
const UNSEEN_WORDS: usize = 60;

#[derive(Default)]
pub struct HiddenText {
    /// For each run of words, how many such runs in a row make a quote of its text.
    shingles: HashMap<u64, usize>,
}

/// Python's JSON writes every letter outside ASCII as an escape.
fn unescaped(text: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\\u([[:xdigit:]]{4})").expect("the pattern is fixed"));
    ESCAPE.replace_all(text, |found: &Captures| {
        let code = u32::from_str_radix(&String::from_utf8_lossy(&found[1]), 16).ok().and_then(char::from_u32);
        code.map(String::from).unwrap_or_default()
    })
}

/// Gives `visit` the hash of each run of words, and where its last word ends.
fn shingles(text: &[u8], mut visit: impl FnMut(u64, usize)) {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    // The first bytes of their characters, each of which counts as a word.
    const CHINESE_OR_JAPANESE: std::ops::RangeInclusive<u8> = 0xe3..=0xe9;
    const OLDEST: u64 = BASE.wrapping_pow(SHINGLE_WORDS as u32);
    let (mut words, mut count, mut run, mut word, mut last) = ([0_u64; SHINGLE_WORDS], 0, 0_u64, 0_u64, b' ');
    for (at, &byte) in unescaped(text).iter().chain(b" ").enumerate() {
        // Inside a JSON string, a line ends with `\n`.
        let is_escape = std::mem::replace(&mut last, byte) == b'\\' && matches!(byte, b'n' | b'r' | b't');
        let is_letter = (byte.is_ascii_alphabetic() || !byte.is_ascii()) && !is_escape;
        if byte < b'\t' {
            (words, count, run, word) = Default::default();
        } else if word != 0 && (!is_letter || CHINESE_OR_JAPANESE.contains(&byte)) {
            let dropped = std::mem::replace(&mut words[count % SHINGLE_WORDS], word);
            run = run.wrapping_mul(BASE).wrapping_add(word).wrapping_sub(dropped.wrapping_mul(OLDEST));
            (count, word) = (count + 1, 0);
            if count >= SHINGLE_WORDS {
                visit(run, at);
            }
        }
        if is_letter {
            word = (word.rotate_left(5) ^ u64::from(byte | 0x20)).wrapping_mul(BASE);
        }
    }
}

impl HiddenText {
    pub fn add(&mut self, text: &[u8], was_given: bool) {
        let mut runs = Vec::new();
        shingles(text, |run, _| runs.push(run));
        let needed = runs.len().min(if was_given { GIVEN_WORDS } else { UNSEEN_WORDS } - SHINGLE_WORDS + 1);
        for run in runs {
            let known = self.shingles.entry(run).or_insert(needed);
            *known = needed.min(*known);
        }
    }

    /// What the task shows to everyone is no secret, even where a hidden text says it too.
    pub fn exempt(&mut self, public: &[u8]) {
        shingles(public, |run, _| _ = self.shingles.remove(&run));
    }

    pub fn is_empty(&self) -> bool {
        self.shingles.is_empty()
    }

    /// A place within each quote in `text`, with a hash of some of its words.
    pub fn find(&self, text: &[u8]) -> Vec<(usize, u64)> {
        let (mut found, mut streak) = (Vec::new(), 0);
        shingles(text, |run, at| match self.shingles.get(&run) {
            Some(&needed) if streak + 1 >= needed => {
                found.push((at - 1, run));
                streak = 0;
            }
            Some(_) => streak += 1,
            None => streak = 0,
        });
        found
    }
}
