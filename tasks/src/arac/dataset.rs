//! Finds and reads the data set's task folders. What one lacks is noted, and never ends the import.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scoreproof_ledger::At as _;
use scoreproof_ledger::files::name_of;
use scoreproof_rules::judge::checks::citations::title_key;
use serde::Serialize;

pub use super::annotations::Module;
use super::skills::{Principle, themes};
use super::{Error, annotations, markdown};
use crate::text_file;

const TOPIC: &str = "GivenTopic-Inspiration.md";
const METHOD: &str = "IdeaDetails.md";
const PAPER: &str = "full.md";
const PRINCIPLES: &str = "Principle.md";
const REFERENCES: &str = "RelatedWork.json";
const MODULES: &str = "CodingModule.json";
const PARAMETERS: &str = "Parameter.json";
const BENCHMARKS: &str = "Benchmark.json";
const ANNOTATIONS: [&str; 7] = [TOPIC, METHOD, PRINCIPLES, REFERENCES, MODULES, PARAMETERS, BENCHMARKS];
/// From the folder that is named down to a task's.
const MAX_DEPTH: usize = 4;

#[derive(Debug, Default)]
pub struct Paper {
    pub folder: PathBuf,
    pub theme: String,
    /// `THEME/FOLDER`
    pub member: String,
    pub topic: Option<String>,
    pub inspiration: Option<String>,
    pub method: Option<String>,
    /// Without its bibliography.
    pub text: Option<String>,
    /// Its abstract, by which the gateway knows it.
    pub summary: Option<String>,
    pub tables: Option<String>,
    pub principles: Vec<Principle>,
    /// Each title once.
    pub references: Vec<String>,
    pub modules: Vec<Module>,
    pub parameters: Vec<(String, String)>,
    pub benchmarks: Vec<String>,
    /// The files under `tests/`, by their paths there.
    pub tests: BTreeMap<String, Vec<u8>>,
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub message: String,
    /// The data is there but cannot be used, so someone should mend it.
    pub fault: bool,
}

impl Remark {
    pub(super) fn lack(message: impl Display) -> Self {
        Self { message: message.to_string(), fault: false }
    }

    pub(super) fn fault(message: impl Display) -> Self {
        Self { message: message.to_string(), fault: true }
    }
}

impl Paper {
    /// What skills are retrieved by.
    pub fn query(&self) -> String {
        self.topic.iter().chain(&self.inspiration).map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

/// `source` is the data set, one theme's folder or one task's.
pub fn read(source: &Path) -> Result<Vec<Paper>, Error> {
    let mut folders = Vec::new();
    find(&source.canonicalize().at(source)?, MAX_DEPTH, &mut folders)?;
    let mut papers: Vec<Paper> = folders.par_iter().map(Folder::paper).collect();
    papers.sort_by_key(|paper| (paper.theme.clone(), paper.member.len(), paper.member.clone()));
    Some(papers).filter(|papers| !papers.is_empty()).ok_or_else(|| Error::NoTasks(source.into()))
}

/// Alike for `RelatedWork.json`, `related_works.json` and `Related Work.JSON`, and with `&` for a dash.
fn file_key(name: &str) -> String {
    title_key(name.split('.').next().unwrap_or_default()).replace("and", "").trim_end_matches('s').into()
}

struct Folder {
    path: PathBuf,
    files: Vec<PathBuf>,
}

fn find(path: &Path, depth: usize, found: &mut Vec<Folder>) -> Result<(), Error> {
    let entries = path.read_dir().at(path)?.map(|entry| entry.map(|entry| entry.path()));
    let mut entries: Vec<PathBuf> = entries.collect::<Result<_, _>>().at(path)?;
    entries.retain(|entry| !name_of(entry).starts_with(['.', '_']));
    entries.sort();
    let (folders, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.is_dir());
    let folder = Folder { path: path.into(), files };
    let key = title_key(&name_of(path));
    let numbered = key.strip_prefix("paper").is_some_and(|number| number.parse::<u32>().is_ok());
    if numbered || ANNOTATIONS.iter().any(|name| folder.file(name).is_some()) {
        found.push(folder);
    } else if depth > 0 {
        folders.iter().try_for_each(|inner| find(inner, depth - 1, found))?;
    }
    Ok(())
}

impl Folder {
    fn file(&self, name: &str) -> Option<&PathBuf> {
        let exact = self.files.iter().find(|file| file.ends_with(name));
        exact.or_else(|| self.files.iter().find(|file| file_key(&name_of(file)) == file_key(name)))
    }

    /// The file as `parse` reads it. Where that gives nothing, a remark says so, and what follows from it.
    fn read<T: Default + PartialEq>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
        consequence: &str,
        remarks: &mut Vec<Remark>,
    ) -> T {
        let text = self.file(name).map(|file| text_file::read(file));
        let (state, fault) = match text {
            None => ("is missing".into(), false),
            Some(Ok(text)) if text.trim().is_empty() => ("is empty".into(), false),
            Some(text) => match text.and_then(|text| parse(text.trim())) {
                Ok(parsed) if parsed != T::default() => return parsed,
                Ok(_) => ("lists nothing".into(), false),
                Err(reason) => (reason, true),
            },
        };
        remarks.push(Remark { message: format!("{name} {state}, so {consequence}"), fault });
        T::default()
    }

    fn paper(&self) -> Paper {
        let theme = themes::id(&self.path.parent().map(name_of).unwrap_or_default());
        let mut remarks = Vec::new();
        let whole = |text: &str| Ok(Some(text.to_owned()));
        let (topic, inspiration) =
            self.read(TOPIC, markdown::topic, "there is no Proposal stage", &mut remarks);
        let method = self.read(METHOD, whole, "there are no Experiment and Synthesis stages", &mut remarks);
        let paper = self.read(
            PAPER,
            whole,
            "Synthesis has no results or paper to compare with, and the gateway cannot keep the paper out",
            &mut remarks,
        );
        let tables = paper.as_deref().and_then(markdown::tables);
        if topic.is_some() && inspiration.is_none() {
            remarks
                .push(Remark::lack(format!("{TOPIC} has no inspiration, so Proposal gets the topic alone")));
        }
        let summary = paper.as_deref().and_then(markdown::summary);
        if paper.is_some() && summary.is_none() {
            remarks.push(Remark::lack(format!(
                "{PAPER} has no abstract, so the gateway cannot keep the paper out"
            )));
        }
        if paper.is_some() && tables.is_none() {
            remarks.push(Remark::lack(format!("{PAPER} has no tables, so Synthesis is given no results")));
        }
        let modules = self.read(MODULES, annotations::modules, "the code is rated as a whole", &mut remarks);
        Paper {
            folder: self.path.clone(),
            member: format!("{theme}/{}", name_of(&self.path)),
            theme,
            topic,
            inspiration,
            method,
            text: paper.as_deref().map(markdown::without_bibliography),
            summary,
            tables,
            principles: self.read(PRINCIPLES, markdown::principles, "its skills are retrieved", &mut remarks),
            references: self.read(
                REFERENCES,
                annotations::references,
                "related work is judged",
                &mut remarks,
            ),
            parameters: self.read(
                PARAMETERS,
                annotations::parameters,
                "settings are judged as a whole",
                &mut remarks,
            ),
            benchmarks: self.read(
                BENCHMARKS,
                annotations::benchmarks,
                "fit is judged by the paper",
                &mut remarks,
            ),
            tests: self.tests(&modules, &mut remarks),
            modules,
            remarks,
        }
    }

    /// `tests/interface.md`, and what is under `tests/ID/` for each module.
    fn tests(&self, modules: &[Module], remarks: &mut Vec<Remark>) -> BTreeMap<String, Vec<u8>> {
        let root = self.path.join("tests");
        let walk = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter();
        let walk = walk.filter_entry(|entry| !name_of(entry.path()).starts_with(['.', '_']));
        let mut tests = BTreeMap::new();
        for file in walk.flatten().filter(|entry| entry.file_type().is_file()) {
            let path = file.path().strip_prefix(&root).unwrap_or(file.path()).to_string_lossy().into_owned();
            let of_module = |module: &Module| path.split_once('/').is_some_and(|(id, _)| id == module.id);
            match std::fs::read(file.path()) {
                Ok(bytes) if path == "interface.md" || modules.iter().any(of_module) => {
                    drop(tests.insert(path, bytes))
                }
                Ok(_) => remarks.push(Remark::fault(format!("tests/{path} is in no module's folder"))),
                Err(error) => remarks.push(Remark::fault(format!("tests/{path}: {error}"))),
            }
        }
        tests
    }
}
