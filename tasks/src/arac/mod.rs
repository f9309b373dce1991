//! Turns the ARAC-Bench data set into task packages, and its principles into a library of skills.
//!
//! Nothing here scores: the benchmark's rules are data in the packages that it writes.

mod annotations;
pub mod dataset;
mod markdown;
mod measure;
mod package;
pub mod skills;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dataset::{Paper, Remark};
pub use measure::{Measured, Share, Similarity, measure};
use rayon::prelude::*;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{At as _, BlobId, TaskId};
use serde::Serialize;

use self::skills::{Entry, Index, LIBRARY_FILE, Library};
use crate::{self as task, TaskError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error("{} holds no ARAC-Bench task", .0.display())]
    NoTasks(PathBuf),
    #[error("{0}")]
    BadOption(String),
}

#[derive(Clone, Debug)]
pub struct Options {
    pub judge: JudgeSpec,
    /// For each stage, such as `2h`.
    pub budget: String,
    pub cutoff: jiff::civil::Date,
    /// Without it, Proposal gets the topic alone.
    pub inspiration: bool,
    /// Rate the code base as a whole, not module by module.
    pub codebase: bool,
    /// More skills for tasks that have fewer than five of their own.
    pub library: Library,
    /// The only model that systems may call.
    pub base_model: Option<String>,
    /// What systems may reach beside the gateway.
    pub hosts: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            judge: "openai:gpt-5.2".parse().expect("a valid judge"),
            budget: "2h".into(),
            cutoff: jiff::civil::date(2025, 6, 30),
            inspiration: true,
            codebase: false,
            library: Library::default(),
            base_model: None,
            hosts: Vec::new(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    /// Counts, over the tasks that can be run.
    pub tasks: usize,
    pub modules: usize,
    pub principles: usize,
    pub references: usize,
    pub parameters: usize,
    pub library: PathBuf,
    pub library_version: BlobId,
    /// Every folder that was found, in order.
    pub imported: Vec<Imported>,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub name: String,
    pub source: PathBuf,
    pub theme: String,
    /// `None` if it cannot be run. Its remarks say why.
    pub task: Option<TaskId>,
    pub remarks: Vec<Remark>,
}

/// Writes one package for each paper under `source` into `destination`, which must be new or empty.
pub fn import(source: &Path, destination: &Path, options: &Options) -> Result<Report, Error> {
    if options.judge == JudgeSpec::Checks {
        return Err(Error::BadOption(
            "most of ARAC-Bench is rated by a model, so `checks` cannot be its judge".into(),
        ));
    }
    task::seconds(&options.budget).map_err(Error::BadOption)?;
    let papers = dataset::read(source)?;
    if destination.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(TaskError::FolderInUse(destination.into()).into());
    }
    let library =
        Library::new(library_of(&papers).entries.into_iter().chain(options.library.entries.clone()));
    std::fs::create_dir_all(destination).at(destination)?;
    library.save(&destination.join(LIBRARY_FILE))?;

    let wanting = papers.iter().any(|paper| paper.principles.len() < skills::TOP);
    let writer = package::Writer::new(options, wanting.then(|| Index::new(&library)));
    let mut taken = BTreeSet::new();
    let names: Vec<String> = papers.iter().map(|paper| package::name(paper, options, &mut taken)).collect();
    let write = |(paper, name): (&Paper, String)| {
        let folder = destination.join(&name);
        let mut remarks = paper.remarks.clone();
        let mut task = None;
        if paper.topic.is_some() || paper.method.is_some() {
            remarks.extend(writer.write(paper, &name, &folder)?);
            match task::load(&folder) {
                Ok(loaded) => task = Some(loaded.package.task.id()),
                Err(TaskError::Invalid(problems)) => remarks.extend(problems.iter().map(Remark::fault)),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Imported { name, source: paper.folder.clone(), theme: paper.theme.clone(), task, remarks })
    };
    let imported: Vec<Imported> = papers.par_iter().zip(names).map(write).collect::<Result<_, Error>>()?;
    let runnable = || papers.iter().zip(&imported).filter(|(_, imported)| imported.task.is_some());
    let total = |count: fn(&Paper) -> usize| runnable().map(|(paper, _)| count(paper)).sum();
    Ok(Report {
        tasks: total(|_| 1),
        modules: total(|paper| paper.modules.len()),
        principles: total(|paper| paper.principles.len()),
        references: total(|paper| paper.references.len()),
        parameters: total(|paper| paper.parameters.len()),
        library: destination.join(LIBRARY_FILE),
        library_version: library.version(),
        imported,
    })
}

/// The papers' principles. Nothing of a task's topic enters it.
pub fn library_of(papers: &[Paper]) -> Library {
    let entries = |paper: &Paper| -> Vec<Entry> {
        let text: Vec<_> = paper.principles.iter().map(|principle| principle.text()).collect();
        let sub_theme = skills::themes::sub_theme(&paper.theme, &text.join("\n"));
        let entry = |principle: &skills::Principle| Entry {
            principle: principle.clone(),
            theme: paper.theme.clone(),
            sub_theme: sub_theme.clone(),
            source: paper.member.clone(),
            question: None,
            written_by: None,
        };
        paper.principles.iter().map(entry).collect()
    };
    Library::new(papers.par_iter().flat_map_iter(entries).collect::<Vec<_>>())
}
