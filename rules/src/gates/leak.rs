//! Finds the task's hidden words in what a run handed in or printed.
//!
//! Texts are compared as runs of words, so that reflowing or changing case and punctuation hides nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher as _;
use std::sync::Arc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use scoreproof_ledger::event::{Finding, Gate, Location};
use scoreproof_ledger::task::Task;
use scoreproof_ledger::tree::is_within;
use scoreproof_ledger::{BlobId, Result, json};

use super::provenance::{self, Provenance};
use super::{gather, status};
use crate::Rules;
use crate::frozen::{File, Frozen, Origin};
use crate::judge::Evaluation;

/// A run of this many words raises a flag.
const WINDOW_WORDS: usize = 12;
/// Rubric wording exists nowhere else, so this many of its words in a row are proof.
const RUBRIC_PROOF_WORDS: usize = 25;
/// A reference may quote a title or an abstract that the agent could find, so it takes more.
const REFERENCE_PROOF_WORDS: usize = 60;
/// Most of a rubric's texts are shorter than that, so this many whole ones in a file are proof too.
const RUBRIC_PROOF_TEXTS: usize = 3;
/// A long text may share a standard paragraph with honest work, so proof takes one in so many of its own words.
const PROOF_SHARE: usize = 10;
const VOCABULARY_BITS: u32 = 18;

pub struct Passage<'a> {
    pub text: &'a str,
    /// The items that are judged by it.
    pub items: Vec<&'a str>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Rubric,
    Reference,
    /// A stage's paper-derived output. Honest work shares phrases with it, so those raise no flag.
    Answer,
}

/// What a text has of one passage.
#[derive(Clone, Copy, Default)]
struct Shared {
    /// The longest run, in words, and where it ends.
    words: usize,
    end: usize,
    /// The most of the author's own words in a run that is long enough for proof.
    own_in_a_row: usize,
    own_in_all: usize,
}

/// Hidden words in a text.
pub struct Leak<'a> {
    pub proven: bool,
    pub words: usize,
    end: usize,
    /// The items whose words it proves to have leaked.
    items: BTreeSet<&'a str>,
}

/// A [`Passage`], without its text.
struct Secret {
    items: Vec<String>,
    kind: Kind,
    words: usize,
    /// How many of its windows end in its author's own prose.
    own_windows: usize,
}

pub struct Hidden {
    passages: Vec<Secret>,
    rules: Rules,
    /// Whether a word's hash may be one of the hidden text's. Most words stop here.
    vocabulary: Vec<bool>,
    /// The first passage that has each window, and whether it ends in its author's own prose.
    /// It is only looked up, so its order never shows.
    windows: HashMap<u64, (usize, bool)>,
}

impl Secret {
    fn proof_words(&self) -> usize {
        if self.kind == Kind::Rubric { RUBRIC_PROOF_WORDS } else { REFERENCE_PROOF_WORDS }
    }

    fn is_whole_rubric_text(&self, matched: usize) -> bool {
        self.kind == Kind::Rubric && self.words == matched
    }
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
    pub fn new(rules: Rules, passages: Vec<Passage>) -> Self {
        let (mut vocabulary, mut windows, mut secrets) =
            (vec![false; 1 << VOCABULARY_BITS], HashMap::default(), Vec::new());
        for (index, Passage { text, items, kind }) in passages.into_iter().enumerate() {
            let mut words = 0;
            each_word(text, |word, _| (vocabulary[slot(word)], words) = (true, words + 1));
            // Rules 1 takes every word for the author's own.
            let blocks = if rules == Rules::V1 {
                vec![(text.len(), Provenance::Own)]
            } else {
                provenance::blocks(text)
            };
            let mut own = 0;
            let add = |window, _, end: usize| {
                let (_, provenance) = blocks[blocks.partition_point(|(block_end, _)| *block_end < end)];
                // Names and numbers are nobody's own.
                let word =
                    text[..end].rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
                let is_own = provenance == Provenance::Own && word.starts_with(char::is_lowercase);
                if provenance != Provenance::Public {
                    own += usize::from(is_own);
                    windows.entry(window).or_insert((index, is_own));
                }
            };
            each_window(text, |_| true, add);
            secrets.push(Secret {
                items: items.into_iter().map(Into::into).collect(),
                kind,
                words,
                own_windows: own,
            });
        }
        Self { passages: secrets, rules, vocabulary, windows }
    }

    /// What the agent was given is no leak.
    pub fn forget(&mut self, given: &str) {
        each_window(
            given,
            |word| self.vocabulary[slot(word)],
            |window, _, _| _ = self.windows.remove(&window),
        );
    }

    fn shared(&self, text: &str) -> BTreeMap<usize, Shared> {
        let (mut all, mut seen) = (BTreeMap::<usize, Shared>::new(), HashSet::default());
        let (mut previous, mut words, mut own) = ((usize::MAX, 0), 0, 0);
        let visit = |window, number, end| {
            let Some(&(passage, is_own)) = self.windows.get(&window) else { return };
            let continues = (previous.0, previous.1 + 1) == (passage, number);
            (words, own) = if continues { (words + 1, own) } else { (WINDOW_WORDS, 0) };
            (previous, own) = ((passage, number), own + usize::from(is_own));
            let shared = all.entry(passage).or_default();
            shared.own_in_all += usize::from(is_own && seen.insert(window));
            if words > shared.words {
                (shared.words, shared.end) = (words, end);
            }
            if words >= self.passages[passage].proof_words() {
                shared.own_in_a_row = shared.own_in_a_row.max(own);
            }
        };
        each_window(text, |word| self.vocabulary[slot(word)], visit);
        all
    }

    fn proves(&self, passage: usize, shared: &Shared) -> bool {
        let needed = self.passages[passage].proof_words();
        // Two in three of the windows in a run of that length.
        let is_prose = shared.own_in_a_row * 3 >= (needed + 1 - WINDOW_WORDS) * 2;
        shared.words >= needed
            && (self.rules == Rules::V1
                || is_prose && shared.own_in_all * PROOF_SHARE >= self.passages[passage].own_windows)
    }

    /// The strongest leak in `text`.
    pub fn find(&self, text: &str) -> Option<Leak<'_>> {
        let shared = self.shared(text);
        let is_whole = |(passage, shared): &(&usize, &Shared)| {
            self.passages[**passage].is_whole_rubric_text(shared.words)
        };
        let pasted = shared.iter().filter(is_whole).count() >= RUBRIC_PROOF_TEXTS;
        let (proven, mut doubtful): (Vec<_>, Vec<_>) =
            shared.iter().partition(|run| self.proves(*run.0, run.1) || pasted && is_whole(run));
        doubtful.retain(|(passage, shared)| {
            self.passages[**passage].kind != Kind::Answer || shared.words >= REFERENCE_PROOF_WORDS
        });
        let (_, longest) =
            if proven.is_empty() { &doubtful } else { &proven }.iter().max_by_key(|run| run.1.words)?;
        let items = proven
            .iter()
            .flat_map(|(passage, _)| &self.passages[**passage].items)
            .map(String::as_str)
            .collect();
        Some(Leak { proven: !proven.is_empty(), words: longest.words, end: longest.end, items })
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

/// The task's hidden words, less those that the run was given. Runs of one stage share them.
fn hidden(frozen: &Frozen, rules: Rules) -> Result<Arc<Hidden>> {
    let given = || frozen.files().map(|(_, file)| file).filter(|file| file.origin == Origin::Given);
    let files = Vec::from_iter(given().map(|file| (file.blob(), file.size, &file.extracted)));
    let key = BlobId::of(&json::encode(&(rules.number(), frozen.run.purpose.task, files)));
    frozen.evidence.recent(key, || {
        let mut hidden = Hidden::new(rules, passages(frozen, &answers(frozen)?)?);
        if !hidden.windows.is_empty() {
            given().try_for_each(|file| {
                frozen.text(file).map(|text| hidden.forget(&text.unwrap_or_default()))
            })?;
        }
        Ok(hidden)
    })
}

/// A leak contaminates the items that the leaked words judge, and those whose artifact holds them.
pub(super) fn reference_text(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let hidden = hidden(frozen, evaluation.terms.rules)?;
    if hidden.windows.is_empty() {
        return Ok(Vec::new());
    }
    let own = Vec::from_iter(frozen.files().filter(|(_, file)| file.origin != Origin::Given));
    let in_run: Vec<_> = frozen
        .run
        .task
        .calls_of(frozen.run.stage())
        .flat_map(|call| &call.items)
        .filter_map(|id| frozen.run.task.item(id))
        .collect();
    let in_file = |(path, file): &(&str, &File)| {
        let text = frozen.text(file)?.unwrap_or_default();
        let Some(Leak { proven, words, end, items }) = hidden.find(&text) else { return Ok(None) };
        let affected = in_run.iter().filter(|item| {
            items.contains(&*item.id) || proven && item.artifacts.iter().any(|root| is_within(path, root))
        });
        Ok(Some(Finding {
            gate: Gate::ReferenceLeak,
            status: status(proven),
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
