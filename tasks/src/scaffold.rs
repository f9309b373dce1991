//! Writes a new package, from the starter or from a built-in task.

use std::path::Path;

use scoreproof_fixtures::tasks::{self, Files};

use super::package::Package;
use super::{Schema, TASK_FILE, TaskError, schema};

/// Writes into `folder`, which must be new or empty, and returns the paths of the files for people to edit.
pub fn scaffold(folder: &Path, built_in: Option<&str>) -> Result<Vec<String>, TaskError> {
    let found = tasks::template(built_in.unwrap_or("starter")).or_else(|| tasks::find(built_in?));
    let mut files = found.ok_or_else(|| TaskError::NotFound(built_in.unwrap_or_default().into()))?;
    let text = String::from_utf8_lossy(&files[TASK_FILE])
        .replace("{name}", &name_of(folder))
        .replace("{salt}", &fresh_salt());
    files.insert(TASK_FILE.into(), text.into());
    require_unused(folder)?;
    write(folder, &files).map(|()| files.into_keys().collect())
}

/// Whether all that `package` could keep from readers is still a template's own, which anyone can read anyway.
pub(super) fn hides_only_an_example(package: &Package) -> bool {
    let hidden =
        || package.evaluator_files.iter().chain(package.task.stage.iter().flat_map(|stage| &stage.answer));
    let is_from = |template: Files| {
        hidden().all(|path| {
            template.get(path).is_some_and(|own| {
                package.source.text(path).is_ok_and(|text| text.as_bytes().eq_ignore_ascii_case(own))
            })
        })
    };
    tasks::TEMPLATES.into_iter().filter_map(tasks::template).any(is_from)
}

pub(super) fn require_unused(folder: &Path) -> Result<(), TaskError> {
    match folder.exists() && folder.read_dir().map_err(TaskError::at(folder))?.next().is_some() {
        true => Err(TaskError::FolderInUse(folder.into())),
        false => Ok(()),
    }
}

/// Writes a package's files, and the schemas that their first lines point editors to.
pub(super) fn write(folder: &Path, files: &Files) -> Result<(), TaskError> {
    let schemas = [(".schema/task.json", Schema::Task), (".schema/evaluator.json", Schema::Evaluator)];
    let schemas =
        Files::from(schemas.map(|(path, which)| (path.into(), format!("{:#}\n", schema(which)).into())));
    for (path, bytes) in files.iter().chain(&schemas) {
        let path = folder.join(path);
        let parent = path.parent().unwrap_or(folder);
        std::fs::create_dir_all(parent)
            .and_then(|()| std::fs::write(&path, bytes))
            .map_err(TaskError::at(&path))?;
    }
    Ok(())
}

/// A valid task name that is like the folder's.
pub(super) fn name_of(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().map_or("task".into(), |name| name.to_string_lossy());
    name.chars()
        .take(25)
        .map(|letter| if letter.is_alphanumeric() || letter == '_' { letter } else { '-' })
        .collect()
}

pub(super) fn fresh_salt() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_le_bytes(bytes))
}
