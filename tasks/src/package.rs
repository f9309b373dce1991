//! A package's TOML files, read and put together.

use std::collections::BTreeMap;

use scoreproof_fixtures::profiles;
use scoreproof_ledger::task::ProfileFile;
use serde_json::json;

use super::format::{ClaimTable, DimensionTable, EvaluatorFile, ForbiddenTable, ReferenceTable, TaskFile};
use super::problem::{Place, Problems, suggestion};
use super::source::{Source, clean_path};
use super::{EVALUATOR, Schema, TASK_FILE, document, questions, schema};

const OWN: &str = "own";

pub(super) struct Package<'a> {
    pub source: &'a Source,
    pub task: TaskFile,
    pub profile: ProfileFile,
    pub forbidden: Vec<ForbiddenTable>,
    pub claims: Vec<ClaimTable>,
    pub reference: Vec<ReferenceTable>,
    pub dimensions: Vec<DimensionTable>,
    /// By stage: its questions, without their answers.
    pub questions: BTreeMap<String, Named>,
    /// The path of every file under `evaluator/`.
    pub evaluator_files: Vec<String>,
}

/// A file of the package that a key names.
#[derive(Clone, Debug)]
pub(super) struct Named {
    pub path: String,
    pub bytes: Vec<u8>,
    pub named_at: Place,
}

pub(super) fn task_file(source: &Source, problems: &mut Problems) -> Option<TaskFile> {
    let text = problems.ok(&Place::new(TASK_FILE, 1), source.text(TASK_FILE))?;
    document::read(TASK_FILE, &text, &schema(Schema::Task), problems)
}

impl<'a> Package<'a> {
    /// `None` if a file cannot be read at all, since all that refers to it would then look wrong too.
    pub fn read(source: &'a Source, problems: &mut Problems) -> Option<Self> {
        let task = task_file(source, problems);
        let profile =
            task.as_ref().and_then(|task| problems.ok(&task.at.key("profile"), profile(source, task)));
        let own_profile = task.as_ref().and_then(|task| clean_path(task.profile.as_ref()?).ok());
        let evaluator_files = problems.ok(&Place::new(TASK_FILE, 1), source.list(EVALUATOR))?;
        let schema = schema(Schema::Evaluator);
        let files: Vec<Option<EvaluatorFile>> = evaluator_files
            .iter()
            .filter(|path| path.to_lowercase().ends_with(".toml") && Some(*path) != own_profile.as_ref())
            .map(|path| {
                let text = problems.ok(&Place::new(path, 1), source.text(path))?;
                document::read(path, &text, &schema, problems)
            })
            .collect();
        let mut package = Self {
            source,
            task: task?,
            profile: profile?,
            forbidden: Vec::new(),
            claims: Vec::new(),
            reference: Vec::new(),
            dimensions: Vec::new(),
            questions: BTreeMap::new(),
            evaluator_files,
        };
        for file in files {
            let file = file?;
            package.forbidden.extend(file.forbidden);
            package.claims.extend(file.claim);
            package.reference.extend(file.reference);
            package.dimensions.extend(file.dimension);
        }
        for stage in package.task.stage.iter().filter(|stage| stage.questions.is_some()) {
            let (given, dimensions) = questions::read(source, stage, problems)?;
            package.questions.insert(stage.id.clone(), given);
            package.dimensions.extend(dimensions);
        }
        Some(package)
    }

    /// The file that `typed` names, or the files in that folder.
    pub fn files(&self, typed: &str, named_at: &Place, problems: &mut Problems) -> Vec<Named> {
        let paths = problems.ok(named_at, clean_path(typed).and_then(|path| self.source.list(&path)));
        let read = |path: String| {
            let bytes = problems.ok(named_at, self.source.read(&path))?;
            Some(Named { path, bytes, named_at: named_at.clone() })
        };
        paths.into_iter().flatten().filter_map(read).collect()
    }

    /// A text file that must say something.
    pub fn document(&self, typed: &str, named_at: &Place, problems: &mut Problems) -> Option<Named> {
        let path = problems.ok(named_at, clean_path(typed))?;
        let text = problems.ok(named_at, self.source.text(&path))?;
        if text.trim().is_empty() {
            problems.add(named_at, format!("`{path}` is empty"));
        }
        Some(Named { path, bytes: text.into(), named_at: named_at.clone() })
    }
}

/// The task's stages, with equal weights.
fn own_profile(task: &TaskFile) -> String {
    let stages = task.stage.iter().map(|stage| json!({ "id": stage.id, "parent": "score", "items": 1 }));
    let nodes = Vec::from_iter([json!({ "id": "score", "title": "Score" })].into_iter().chain(stages));
    toml::to_string(&json!({ "name": OWN, "node": nodes })).expect("it is plain data")
}

fn profile(source: &Source, task: &TaskFile) -> Result<ProfileFile, String> {
    let name = task.profile.as_deref().unwrap_or("researchflow");
    if name.ends_with(".toml") || name == OWN {
        let file = ProfileFile::parse(&if name == OWN {
            own_profile(task)
        } else {
            source.text(&clean_path(name)?)?
        });
        return file
            .and_then(|file| file.profile().map(|_| file))
            .map_err(|error| format!("{name}: {error}"));
    }
    let unknown = || {
        format!(
            "there is no profile `{name}`{}",
            suggestion(name, profiles::names().map(|name| -> &str { name }).chain([OWN]))
        )
    };
    profiles::find(name).ok_or_else(unknown)
}
