//! Task packages: folders of TOML and Markdown that people write, and the frozen task that each gives.
//!
//! Loading reads a package, reports all its problems at once, and renders every workspace and rubric.
//! It depends on nothing but the package's text, so one package always gives one task id.
//!
//! ```
//! let spint = scoreproof_tasks::load_built_in("spint")?;
//! assert_eq!(spint.package.task.items.len(), 99);
//! # Ok::<(), scoreproof_tasks::TaskError>(())
//! ```

pub mod arac;
mod assemble;
mod claims;
pub mod data;
mod document;
pub mod draft;
mod format;
mod items;
mod leaks;
pub mod model;
mod package;
mod problem;
mod questions;
mod remarks;
mod rubric;
mod scaffold;
mod scoring_tree;
mod source;
mod stages;
mod text_file;
mod worksheets;
mod workspace;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub use format::{Schema, schema};
pub use problem::Problem;
pub use scaffold::scaffold;
use scoreproof_fixtures::tasks;
use scoreproof_ledger::task::TaskPackage;
use source::Source;
pub use stages::seconds;

const TASK_FILE: &str = "task.toml";
/// Nothing in this folder of a package may enter a workspace.
const EVALUATOR: &str = "evaluator";
/// Starts a piece of evidence whose quote is not in its source. `task check` warns while it stands.
const UNFOUND: &str = "QUOTE NOT FOUND";

#[derive(Clone, Debug)]
pub struct LoadedTask {
    pub package: TaskPackage,
    /// `None` for a built-in task.
    pub folder: Option<PathBuf>,
    /// Where the task's data assets should be.
    pub data_folder: Option<PathBuf>,
    /// What would give the anchor paper away.
    telling_names: Vec<String>,
    /// What `task check` refuses, though a package in format 1 still runs with it. These are among the warnings.
    pub tolerated: Vec<Problem>,
    /// What its author should know, though the task is valid.
    pub warnings: Vec<Problem>,
    /// What may be a slip, but may well be meant.
    pub notes: Vec<String>,
    /// The rows and columns that were read from each file of labels.
    pub labels: BTreeMap<String, (usize, usize)>,
}

impl LoadedTask {
    /// A name of the anchor paper that stands in `path`.
    pub fn given_away_by(&self, path: &Path) -> Option<&str> {
        let words = |text: &str| leaks::words(text).0;
        let path = words(&path.to_string_lossy());
        self.telling_names
            .iter()
            .find(|name| words(name).len() > 1 && path.contains(&words(name)))
            .map(String::as_str)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("`{0}` is neither a folder with a task.toml nor a built-in task")]
    NotFound(String),
    #[error("{}", problem::list(.0))]
    Invalid(Vec<Problem>),
    #[error("{} is not empty", .0.display())]
    FolderInUse(PathBuf),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl TaskError {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}

/// Loads the package in a folder or, if there is none, the built-in task of that name.
pub fn load(name_or_folder: impl AsRef<Path>) -> Result<LoadedTask, TaskError> {
    assemble::task(&find(name_or_folder.as_ref())?)
}

/// Loads a built-in task, even where a folder has the same name.
pub fn load_built_in(name: &str) -> Result<LoadedTask, TaskError> {
    assemble::task(&built_in(name)?)
}

fn built_in(name: &str) -> Result<Source, TaskError> {
    tasks::find(name).map(Source::Memory).ok_or_else(|| TaskError::NotFound(name.into()))
}

fn find(name_or_folder: &Path) -> Result<Source, TaskError> {
    let file = match name_or_folder.ends_with(TASK_FILE) {
        true => name_or_folder.into(),
        false => name_or_folder.join(TASK_FILE),
    };
    if file.is_file() {
        let file = std::path::absolute(&file).map_err(TaskError::at(&file))?;
        let folder = file.parent().unwrap_or(&file);
        return folder.canonicalize().map(Source::Folder).map_err(TaskError::at(folder));
    }
    built_in(&name_or_folder.to_string_lossy())
}
