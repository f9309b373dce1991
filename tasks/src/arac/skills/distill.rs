//! Has a model draw skills from papers with their reviews and rebuttals, and merge those that repeat.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scoreproof_ledger::files::name_of;
use scoreproof_ledger::{At as _, StreamId};
use scoreproof_rules::judge::ordered::Json;
use scoreproof_rules::judge::schema::{list, one_of, record, typed};
use serde::Deserialize;

use super::talk::{Prompts, Talk, list_of, numbered, talk};
use super::{Entry, Error, Library, Principle, TOP, themes};
use crate::model::Model;
use crate::text_file;

/// Of the paper, and again of its discussion. What is past it is cut off, and reported.
const MAX_PART_BYTES: usize = 200_000;
const MAX_PDF_BYTES: u64 = 64 << 20;
/// How many skills of a sub-theme are compared in one call.
const MERGED_AT_ONCE: usize = 100;
const DISCUSSION: [&str; 7] =
    ["review", "rebuttal", "response", "comment", "discussion", "decision", "forum"];

pub struct Distilled {
    pub library: Library,
    pub papers: usize,
    pub duplicates: usize,
    /// What was left out or cut short.
    pub remarks: Vec<String>,
    pub stream: StreamId,
}

#[derive(Deserialize)]
struct Extracted {
    question: String,
    sub_theme: SubTheme,
    skills: Vec<Principle>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct SubTheme(String, String);

fn sub_themes() -> impl Iterator<Item = (String, SubTheme)> {
    let all = themes::all()
        .iter()
        .flat_map(|theme| theme.sub_themes.iter().map(|name| SubTheme(theme.id.clone(), name.clone())));
    all.map(|sub_theme| (format!("{}: {}", sub_theme.0, sub_theme.1), sub_theme))
}

impl TryFrom<String> for SubTheme {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        sub_themes().find(|(name, _)| *name == text).map(|(_, sub_theme)| sub_theme).ok_or("not a sub-theme")
    }
}

/// `folder` has one folder for each paper. `watch` hears of each step as it starts.
pub fn distill(model: &dyn Model, folder: &Path, watch: &mut dyn FnMut(&str)) -> Result<Distilled, Error> {
    let (mut remarks, mut papers) = (Vec::new(), Vec::new());
    for paper in entries(folder)?.into_iter().filter(|entry| entry.is_dir()) {
        let (discussion, text): (Vec<_>, Vec<_>) =
            documents(&paper).partition(|file| is_discussion(&paper, file));
        match (text.is_empty(), discussion.is_empty()) {
            (false, false) => papers.push((name_of(&paper), [text, discussion])),
            (true, _) => remarks.push(format!("{} is left out: it has no paper", name_of(&paper))),
            (_, true) => remarks
                .push(format!("{} is left out: no file is named as a review or rebuttal", name_of(&paper))),
        }
    }
    if papers.is_empty() {
        let reason = "has no folder that holds a paper and a file such as reviews.md".into();
        return Err(Error::Unreadable { path: folder.into(), reason });
    }
    let ((library, drawn), stream) = talk(model, "acs-distill", |talk, prompts| {
        let mut drawn = Vec::new();
        for (name, parts) in &papers {
            watch(name);
            let material =
                parts.iter().map(|files| part(files, model, &mut remarks)).collect::<Result<String, _>>()?;
            let extracted =
                talk.ask(&format!("extract {name}"), &material, &prompts.extract, extraction_schema())?;
            drawn.extend(cleaned(extracted, name, model));
        }
        watch("merging duplicates");
        let count = drawn.len();
        Ok((merged(Library::new(drawn), talk, prompts)?, count))
    })?;
    Ok(Distilled {
        duplicates: drawn - library.entries.len(),
        library,
        papers: papers.len(),
        remarks,
        stream,
    })
}

fn entries(folder: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let entries = folder.read_dir().at(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let mut entries: BTreeSet<PathBuf> = entries.collect::<Result<_, _>>().at(folder)?;
    entries.retain(|entry| !name_of(entry).starts_with('.'));
    Ok(entries)
}

fn has_extension(file: &Path, known: &[&str]) -> bool {
    file.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn documents(paper: &Path) -> impl Iterator<Item = PathBuf> {
    let files = walkdir::WalkDir::new(paper)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    files.filter(|file| {
        has_extension(file, &["md", "txt", "tex", "json", "pdf"]) && !name_of(file).starts_with('.')
    })
}

fn is_discussion(paper: &Path, file: &Path) -> bool {
    let path = file.strip_prefix(paper).unwrap_or(file).to_string_lossy().to_lowercase();
    DISCUSSION.iter().any(|word| path.contains(word))
}

fn part(files: &[PathBuf], model: &dyn Model, remarks: &mut Vec<String>) -> Result<String, Error> {
    let mut text = String::new();
    for file in files {
        let content = read(file, model).map_err(|reason| Error::Unreadable { path: file.clone(), reason })?;
        let kept = content.floor_char_boundary(MAX_PART_BYTES.saturating_sub(text.len()));
        remarks.extend(
            (kept < content.len()).then(|| format!("only {kept} bytes of {} were sent", file.display())),
        );
        text += &format!("\n## File: {}\n{}\n", name_of(file), &content[..kept]);
    }
    Ok(text)
}

fn read(file: &Path, model: &dyn Model) -> Result<String, String> {
    if !has_extension(file, &["pdf"]) {
        return text_file::read(file);
    }
    let small = file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_PDF_BYTES);
    let bytes = small
        .then(|| std::fs::read(file).ok())
        .flatten()
        .ok_or("is not a readable file of at most 64 MiB")?;
    let pages = model.read_pdf(bytes).map_err(|error| format!("cannot be read ({error})"))?;
    pages.map(|pages| pages.join("\n")).ok_or("cannot be read as a PDF: give its text instead".into())
}

fn extraction_schema() -> Json {
    let text = || typed("string");
    let skill = record(vec![("title", text()), ("definition", text()), ("criteria", list(text()))]);
    let sub_theme = one_of(sub_themes().map(|(name, _)| name));
    record(vec![("question", text()), ("sub_theme", sub_theme), ("skills", list(skill))])
}

fn cleaned(extracted: Extracted, source: &str, model: &dyn Model) -> Vec<Entry> {
    let tidy = |text: &String| text.replace("**", "").split_whitespace().collect::<Vec<_>>().join(" ");
    let entry = |skill: &Principle| Entry {
        principle: Principle {
            title: tidy(&skill.title),
            definition: tidy(&skill.definition),
            criteria: skill.criteria.iter().map(tidy).filter(|criterion| !criterion.is_empty()).collect(),
        },
        theme: extracted.sub_theme.0.clone(),
        sub_theme: Some(extracted.sub_theme.1.clone()),
        source: source.into(),
        question: Some(tidy(&extracted.question)),
        written_by: Some(model.spec().clone()),
    };
    let whole = |entry: &Entry| !entry.principle.title.is_empty() && !entry.principle.definition.is_empty();
    extracted.skills.iter().map(entry).filter(whole).take(TOP).collect()
}

fn merged(library: Library, talk: &mut Talk, prompts: &Prompts) -> Result<Library, Error> {
    #[derive(Deserialize)]
    struct Duplicates {
        duplicates: Vec<Vec<usize>>,
    }
    let mut kept = Vec::new();
    let sub_themes = library.entries.chunk_by(|a, b| (&a.theme, &a.sub_theme) == (&b.theme, &b.sub_theme));
    for batch in sub_themes.flat_map(|entries| entries.chunks(MERGED_AT_ONCE)) {
        let mut dropped = BTreeSet::new();
        if batch.iter().any(|entry| entry.source != batch[0].source) {
            let schema = list_of("duplicates", list(typed("integer")));
            let Duplicates { duplicates } =
                talk.ask("merge", &numbered(batch.iter()), &prompts.merge, schema)?;
            for mut group in duplicates {
                // One of each group stays, however the groups overlap.
                group.retain(|number| (1..=batch.len()).contains(number) && !dropped.contains(number));
                dropped.extend(group.iter().copied().filter(|number| *number != group[0]));
            }
        }
        kept.extend(
            batch
                .iter()
                .zip(1..)
                .filter(|(_, number)| !dropped.contains(number))
                .map(|(entry, _)| entry.clone()),
        );
    }
    Ok(Library { entries: kept })
}
