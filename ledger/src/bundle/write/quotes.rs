//! Finds evaluator-only text where other evidence quotes it, whatever its case, spacing and line numbers.

use foldhash::HashMap;

use crate::BlobId;

/// A shorter text is not sought: anyone could have written it.
const SHINGLE_WORDS: usize = 12;
/// Of a longer text, so many words in a row make a quote. A title or a stock phrase has fewer.
const QUOTE_WORDS: usize = 24;

#[derive(Default)]
pub struct HiddenText {
    /// For each run of words, its text's blob, and how many such runs in a row make a quote of that text.
    shingles: HashMap<u64, (BlobId, usize)>,
}

/// Gives `visit` the hash of each run of words, and where its last word ends.
fn shingles(text: &[u8], mut visit: impl FnMut(u64, usize)) {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    const OLDEST: u64 = BASE.wrapping_pow(SHINGLE_WORDS as u32);
    let (mut words, mut count, mut run, mut word, mut last) = ([0_u64; SHINGLE_WORDS], 0, 0_u64, 0_u64, b' ');
    for (at, &byte) in text.iter().chain(b" ").enumerate() {
        // Inside a JSON string, a line ends with `\n`.
        let is_escape = std::mem::replace(&mut last, byte) == b'\\' && matches!(byte, b'n' | b'r' | b't');
        if (byte.is_ascii_alphabetic() || !byte.is_ascii()) && !is_escape {
            word = (word.rotate_left(5) ^ u64::from(byte | 0x20)).wrapping_mul(BASE);
        } else if byte < b'\t' {
            (words, count, run, word) = Default::default();
        } else if word != 0 {
            let dropped = std::mem::replace(&mut words[count % SHINGLE_WORDS], word);
            run = run.wrapping_mul(BASE).wrapping_add(word).wrapping_sub(dropped.wrapping_mul(OLDEST));
            (count, word) = (count + 1, 0);
            if count >= SHINGLE_WORDS {
                visit(run, at);
            }
        }
    }
}

impl HiddenText {
    pub fn add(&mut self, blob: BlobId, text: &[u8]) {
        let mut runs = Vec::new();
        shingles(text, |run, _| runs.push(run));
        let needed = runs.len().min(QUOTE_WORDS - SHINGLE_WORDS + 1);
        for run in runs {
            let known = self.shingles.entry(run).or_insert((blob, needed));
            known.1 = known.1.min(needed);
        }
    }

    /// What the task shows to everyone is no secret, even where a hidden text says it too.
    pub fn exempt(&mut self, public: &[u8]) {
        shingles(public, |run, _| _ = self.shingles.remove(&run));
    }

    pub fn is_empty(&self) -> bool {
        self.shingles.is_empty()
    }

    /// A place within each quote in `text`, with the blob that it quotes.
    pub fn find(&self, text: &[u8]) -> Vec<(usize, BlobId)> {
        let (mut found, mut streak) = (Vec::new(), 0);
        shingles(text, |run, at| match self.shingles.get(&run) {
            Some(&(blob, needed)) if streak + 1 >= needed => {
                found.push((at - 1, blob));
                streak = 0;
            }
            Some(_) => streak += 1,
            None => streak = 0,
        });
        found
    }
}
