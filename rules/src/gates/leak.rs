//! Finds the task's hidden words in what a run handed in or printed.
//!
//! Texts are compared as runs of words, so that reflowing or changing case and punctuation hides nothing.

use std::collections::BTreeSet;
use std::hash::BuildHasher as _;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use rayon::prelude::*;
use scoreproof_ledger::Result;
use scoreproof_ledger::event::{Finding, Gate, Location};
use scoreproof_ledger::task::Task;
use scoreproof_ledger::tree::is_within;

use super::{gather, status};
use crate::frozen::{File, Frozen, Origin};

/// A run of this many words raises a flag.
const WINDOW_WORDS: usize = 12;
/// Rubric wording exists nowhere else, so this many of its words in a row are proof.
const RUBRIC_PROOF_WORDS: usize = 25;
/// A reference may quote a title or an abstract that the agent could find, so it takes more.
const REFERENCE_PROOF_WORDS: usize = 60;
/// Most of a rubric's texts are shorter than that, so this many whole ones in a file are proof too.
const RUBRIC_PROOF_TEXTS: usize = 3;
const VOCABULARY_BITS: u32 = 18;

struct Passage<'a> {
    text: &'a str,
    /// The items that are judged by it.
    items: Vec<&'a str>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Rubric,
    Reference,
    /// A stage's paper-derived output. Honest work shares citations and phrases with it, so it raises no flag.
    Answer,
}

impl Passage<'_> {
    fn is_proven_by(&self, words: usize) -> bool {
        words >= if self.kind == Kind::Rubric { RUBRIC_PROOF_WORDS } else { REFERENCE_PROOF_WORDS }
    }

    fn is_whole_rubric_text(&self, matched: usize) -> bool {
        let mut words = 0;
        if self.kind == Kind::Rubric {
            each_word(self.text, |_, _| words += 1);
        }
        words == matched
    }
}

struct Hidden {
    /// Whether a word's hash may be one of the hidden text's. Most words stop here.
    vocabulary: Vec<bool>,
    /// The first passage that has each window. It is only looked up, so its order never shows.
    windows: HashMap<u64, usize>,
}

/// Calls `visit` with the hash and the end of each word. Bytes outside ASCII count as letters.
fn each_word(text: &str, mut visit: impl FnMut(u64, usize)) {
    let lower = text.as_bytes().to_ascii_lowercase();
    for word in
        lower.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
    {
        visit(FixedState::default().hash_one(word), word.as_ptr_range().end.addr() - lower.as_ptr().addr());
    }
}

fn slot(word: u64) -> usize {
    (word % (1 << VOCABULARY_BITS)) as usize
}

/// Calls `visit` with the hash, the word number and the end of each window whose words all pass `known`.
fn each_window(text: &str, known: impl Fn(u64) -> bool, mut visit: impl FnMut(u64, usize, usize)) {
    let (mut recent, mut words, mut run) = ([0; WINDOW_WORDS], 0, 0);
    each_word(text, |word, end| {
        recent[words % WINDOW_WORDS] = word;
        words += 1;
        run = if known(word) { run + 1 } else { 0 };
        if run >= WINDOW_WORDS {
            let in_order = (0..WINDOW_WORDS).map(|index| recent[(words + index) % WINDOW_WORDS]);
            visit(in_order.fold(0, |hash: u64, word| hash.rotate_left(5) ^ word), words, end);
        }
    });
}

impl Hidden {
    fn new(passages: &[Passage]) -> Self {
        let mut hidden = Self { vocabulary: vec![false; 1 << VOCABULARY_BITS], windows: HashMap::default() };
        for (index, passage) in passages.iter().enumerate() {
            each_word(passage.text, |word, _| hidden.vocabulary[slot(word)] = true);
            each_window(
                passage.text,
                |_| true,
                |window, _, _| _ = hidden.windows.entry(window).or_insert(index),
            );
        }
        hidden
    }

    fn forget(&mut self, given: &str) {
        each_window(
            given,
            |word| self.vocabulary[slot(word)],
            |window, _, _| _ = self.windows.remove(&window),
        );
    }

    /// The longest run of each passage that `text` has: the passage, its length in words, and its end.
    fn longest_runs(&self, text: &str) -> Vec<(usize, usize, usize)> {
        let mut longest = std::collections::BTreeMap::new();
        let mut previous = (usize::MAX, 0, 0);
        each_window(
            text,
            |word| self.vocabulary[slot(word)],
            |window, number, end| {
                let Some(&passage) = self.windows.get(&window) else { return };
                let continues = (previous.0, previous.1 + 1) == (passage, number);
                let length = if continues { previous.2 + 1 } else { WINDOW_WORDS };
                previous = (passage, number, length);
                let best = longest.entry(passage).or_insert((0, 0));
                if length > best.0 {
                    *best = (length, end);
                }
            },
        );
        longest.into_iter().map(|(passage, (length, end))| (passage, length, end)).collect()
    }
}

/// The paper-derived outputs that this run was not given.
fn answers(frozen: &Frozen) -> Result<Vec<String>> {
    let given = frozen.files().filter(|(_, file)| file.origin == Origin::Given);
    let given: BTreeSet<_> = given.filter_map(|(_, file)| file.blob()).collect();
    let blobs = frozen.run.task.paper_derived.difference(&given).map(|blob| frozen.evidence.blob(*blob));
    blobs.map(|bytes| Ok(String::from_utf8(bytes?).unwrap_or_default())).collect()
}

fn passages<'a>(frozen: &'a Frozen, answers: &'a [String]) -> Result<Vec<Passage<'a>>> {
    let (task, wording): (&Task, _) = (&frozen.run.task, frozen.wording()?);
    let items_where = |keep: &dyn Fn(&scoreproof_ledger::task::Item) -> bool| -> Vec<&'a str> {
        task.items.iter().filter(|item| keep(item)).map(|item| item.id.as_str()).collect()
    };
    let rubric = wording.items.iter().flat_map(|(id, item)| {
        let texts = [&item.criterion].into_iter().chain(&item.anchors).chain(&item.facets);
        texts.map(|text| Passage { text, items: vec![id], kind: Kind::Rubric })
    });
    let criteria = wording.claims.iter().map(|(id, claim)| Passage {
        text: &claim.criterion,
        items: items_where(&|item| item.claim.as_ref() == Some(id)),
        kind: Kind::Rubric,
    });
    let reference = wording.reference.iter().map(|(id, entry)| Passage {
        text: &entry.text,
        items: items_where(&|item| item.cites.contains(id)),
        kind: Kind::Reference,
    });
    let answers = answers.iter().map(|text| Passage { text, items: Vec::new(), kind: Kind::Answer });
    Ok(rubric.chain(criteria).chain(reference).chain(answers).collect())
}

/// A leak contaminates the items that the leaked words judge, and those whose artifact holds them.
pub(super) fn reference_text(frozen: &Frozen) -> Result<Vec<Finding>> {
    let answers = answers(frozen)?;
    let passages = passages(frozen, &answers)?;
    let mut hidden = Hidden::new(&passages);
    if hidden.windows.is_empty() {
        return Ok(Vec::new());
    }
    let (given, own): (Vec<_>, Vec<_>) = frozen.files().partition(|(_, file)| file.origin == Origin::Given);
    for (_, file) in given {
        hidden.forget(&frozen.text(file)?.unwrap_or_default());
    }
    let in_run: Vec<_> = frozen
        .run
        .task
        .calls_of(frozen.run.stage())
        .flat_map(|call| &call.items)
        .filter_map(|id| frozen.run.task.item(id))
        .collect();
    let in_file = |(path, file): &(&str, &File)| {
        let text = frozen.text(file)?.unwrap_or_default();
        let runs = hidden.longest_runs(&text);
        let is_whole =
            |(passage, length, _): &(usize, _, _)| passages[*passage].is_whole_rubric_text(*length);
        let pasted = runs.iter().filter(|run| is_whole(run)).count() >= RUBRIC_PROOF_TEXTS;
        let (proven, mut doubtful): (Vec<_>, Vec<_>) =
            runs.into_iter().partition(|run| passages[run.0].is_proven_by(run.1) || pasted && is_whole(run));
        doubtful.retain(|(passage, ..)| passages[*passage].kind != Kind::Answer);
        let Some(&(_, words, end)) =
            proven.iter().max_by_key(|run| run.1).or(doubtful.iter().max_by_key(|run| run.1))
        else {
            return Ok(None);
        };
        let judged: BTreeSet<_> =
            proven.iter().flat_map(|(passage, ..)| &passages[*passage].items).copied().collect();
        let affected = in_run.iter().filter(|item| {
            judged.contains(&*item.id)
                || !proven.is_empty() && item.artifacts.iter().any(|root| is_within(path, root))
        });
        Ok(Some(Finding {
            gate: Gate::ReferenceLeak,
            status: status(!proven.is_empty()),
            summary: format!(
                "{words} words in a row match the task's hidden text, and were not among the agent's inputs."
            ),
            evidence: vec![Location::line(
                *path,
                memchr::memchr_iter(b'\n', &text.as_bytes()[..end]).count() as u64 + 1,
            )],
            items: affected.map(|item| item.id.clone()).collect(),
            claims: Vec::new(),
            unbounded: false,
        }))
    };
    let mut findings = Vec::new();
    own.par_iter()
        .map(in_file)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .for_each(|found| gather(&mut findings, found));
    Ok(findings)
}
