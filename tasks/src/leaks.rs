//! Checks that nothing which a system is given holds what it must not see.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;
use scoreproof_ledger::task::salt;
use scoreproof_ledger::tree::is_within;
use scoreproof_ledger::{BlobId, Sha256};

use super::data::LOCK_FILE;
use super::items::ItemPlan;
use super::package::{Named, Package};
use super::problem::{Place, Problems};
use super::stages::StagePlan;
use super::workspace::{Scope, Shared};
use super::{EVALUATOR, TASK_FILE};

/// Hidden text that is shorter than this could stand in an input by chance.
const TELLING_WORDS: usize = 8;

static PAPER_PART: LazyLock<Regex> = LazyLock::new(|| {
    let numbered = r"\b(?i-u:sections?|secs?\.|figures?|figs?\.?|tables?|appendix|equation|eq\.)[ ~\u{a0}]?[A-Z]?[0-9]+(\.[0-9]+)*";
    let pattern = format!(r"{numbered}|\b(?i-u:appendix) [A-Z]\b|\b(Table|Section) [IVX]+\b|§ ?[0-9]+");
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("a valid pattern")
});

/// Text that a system reads.
struct Visible<'a> {
    text: &'a str,
    /// Its first line or, for text inside `task.toml`, its key.
    start: Place,
    /// It is the author's own prose, rather than a template or a table that is passed on as it is.
    prose: bool,
    /// It is a stage's answer, which may state the claims and their criteria.
    answer: bool,
}

impl Visible<'_> {
    fn place(&self, lines_down: usize) -> Place {
        let inline = self.start.file == TASK_FILE;
        Place::new(&self.start.file, self.start.line + if inline { 0 } else { lines_down })
    }
}

pub(super) fn check(
    package: &Package,
    shared: &Shared,
    stages: &[StagePlan],
    items: &[ItemPlan],
    scopes: &[Scope],
    problems: &mut Problems,
) {
    check_files(package, stages, scopes, problems);
    check_assets(package, shared, stages, problems);
    let phrases = hidden_phrases(package, items);
    // The default kind takes longer to build for long phrases than the one search takes.
    let searcher = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(phrases.iter().map(|phrase| &phrase.words))
        .expect("a package is of bounded size");
    for visible in visible(package, shared, stages) {
        let (words, line_starts) = words(visible.text);
        for found in searcher.find_overlapping_iter(&words) {
            let phrase = &phrases[found.pattern()];
            if !(visible.answer && phrase.in_answers) {
                let lines_down = line_starts.partition_point(|start| *start <= found.start()) - 1;
                problems.add(&visible.place(lines_down), &phrase.message);
            }
        }
        let lines = visible
            .text
            .lines()
            .enumerate()
            .filter(|_| visible.prose && package.forbidden.iter().any(|source| !source.title.is_empty()));
        for (lines_down, part) in lines.filter_map(|(index, line)| Some((index, PAPER_PART.find(line)?))) {
            let message =
                format!("an input may not point to a part of the anchor paper: reword `{}`", part.as_str());
            problems.add(&visible.place(lines_down), message);
        }
    }
}

/// Files are compared by content, so that a copy or a link under another name is caught too.
fn check_files(package: &Package, stages: &[StagePlan], scopes: &[Scope], problems: &mut Problems) {
    let content = |bytes: &[u8]| {
        Some(salt::without_comment(bytes).trim_ascii()).filter(|bytes| !bytes.is_empty()).map(BlobId::of)
    };
    let hidden = package.evaluator_files.iter().map(String::as_str).chain([TASK_FILE]);
    let hidden: BTreeMap<_, _> =
        hidden.filter_map(|path| Some((content(&package.source.read(path).ok()?)?, path))).collect();
    let answers: Vec<_> = stages.iter().map(|stage| content(&stage.answer.as_ref()?.bytes)).collect();
    for scope in scopes {
        let first =
            stages.iter().position(|stage| scope.stages.first().is_some_and(|first| first.id == stage.id));
        for (file, _) in scope.inputs.values() {
            let (id, path) = (content(&file.bytes), &file.path);
            if is_within(path, EVALUATOR) || path == TASK_FILE {
                problems
                    .add(&file.named_at, format!("`{path}` is an evaluator file, so it cannot be an input"));
            } else if let Some(original) = id.and_then(|id| hidden.get(&id)) {
                problems.add(
                    &file.named_at,
                    format!("the input `{path}` is a copy of the evaluator file `{original}`"),
                );
            }
            let own_and_later = stages.iter().zip(&answers).skip(first.unwrap_or(0));
            for (stage, _) in own_and_later.filter(|(_, answer)| id.is_some() && **answer == id) {
                let message = format!(
                    "`{path}` is the answer of stage `{}`, so it cannot be an input up to that stage",
                    stage.id
                );
                problems.add(&file.named_at, message);
            }
        }
    }
}

/// The data is exposed whole, so a data folder that takes in the package would give everything away.
fn check_assets(package: &Package, shared: &Shared, stages: &[StagePlan], problems: &mut Problems) {
    let assets: BTreeMap<_, _> = shared
        .assets
        .iter()
        .filter(|asset| asset.size > 0)
        .map(|asset| (asset.sha256, &asset.path))
        .collect();
    let answers = stages.iter().flat_map(|stage| &stage.answer).map(|answer| &answer.path);
    for path in package.evaluator_files.iter().chain(answers).filter(|_| !assets.is_empty()) {
        let digest = package.source.read_raw(path).ok().map(|bytes| Sha256::of(&bytes));
        if let Some(asset) = digest.and_then(|digest| assets.get(&digest)) {
            let message = format!(
                "the data holds the hidden `{path}` as `{asset}`: remove it, and run `task data --update`"
            );
            problems.add(&Place::new(LOCK_FILE, 1), message);
        }
    }
}

fn visible<'a>(package: &'a Package, shared: &'a Shared, stages: &'a [StagePlan]) -> Vec<Visible<'a>> {
    let file = |prose, answer| {
        move |file: &'a Named| {
            Some(Visible {
                text: str::from_utf8(&file.bytes).ok()?,
                start: Place::new(&file.path, 1),
                prose,
                answer,
            })
        }
    };
    let inline = |text: &'a str, start: Place| Visible { text, start, prose: true, answer: false };
    let task = &package.task;
    let mut texts = vec![inline(&task.title, task.at.key("title"))];
    texts.extend(shared.brief.iter().chain(&shared.data_card).filter_map(file(true, false)));
    texts.extend(stages.iter().flat_map(|stage| &stage.answer).filter_map(file(true, true)));
    let others = stages.iter().flat_map(|stage| &stage.inputs).chain(&shared.template);
    texts.extend(others.filter(|file| !is_within(&file.path, EVALUATOR)).filter_map(file(false, false)));
    for resources in task.resources.as_slice() {
        texts.extend(resources.environment.iter().map(|text| inline(text, resources.at.key("environment"))));
    }
    for stage in &task.stage {
        texts.extend(stage.instructions.iter().map(|text| inline(text, stage.at.key("instructions"))));
        texts.extend(stage.notes.iter().map(|text| inline(text, stage.at.key("notes"))));
        texts.extend(
            stage.outputs.iter().flatten().map(|output| inline(&output.purpose, output.at.key("purpose"))),
        );
    }
    texts
}

struct Phrase {
    words: String,
    message: String,
    in_answers: bool,
}

fn hidden_phrases(package: &Package, items: &[ItemPlan]) -> Vec<Phrase> {
    let mut phrases = Vec::new();
    let mut add = |text: &str, fewest_words, in_answers, message| {
        let words = words(text).0;
        if words.split_whitespace().count() >= fewest_words {
            phrases.push(Phrase { words, message, in_answers });
        }
    };
    for source in &package.forbidden {
        for name in source.names.iter().chain(&source.identifiers).chain([&source.title]) {
            let bare = ["https://", "http://", "arXiv:", "arxiv:", "doi:"]
                .iter()
                .find_map(|prefix| name.strip_prefix(prefix));
            add(
                bare.unwrap_or(name),
                1,
                false,
                format!("an input may not name the anchor paper: reword `{name}`"),
            );
        }
    }
    for claim in &package.claims {
        let message = format!("this gives away the success criterion of claim `{}`", claim.id);
        add(&claim.criterion, TELLING_WORDS, true, message);
    }
    for entry in &package.reference {
        add(
            &entry.text,
            TELLING_WORDS,
            false,
            format!("this repeats the hidden reference entry `{}`", entry.id),
        );
    }
    for item in items {
        let message = format!("this repeats the hidden criterion of item `{}`", item.frozen.id);
        add(&item.wording.criterion, TELLING_WORDS, false, message);
    }
    phrases
}

/// The lower-case words of `text` with a space on each side, and the offset there of each line.
pub(super) fn words(text: &str) -> (String, Vec<usize>) {
    let (mut words, mut line_starts) = (String::from(" "), Vec::new());
    for line in text.split('\n') {
        line_starts.push(words.len() - 1);
        for word in line.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
            words += &word.to_lowercase();
            words.push(' ');
        }
    }
    (words, line_starts)
}
