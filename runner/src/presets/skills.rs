//! Finds the skills in an operator's folder, to be copied into the agent's home.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Error, Preset};

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;

fn is_skill(folder: &Path) -> bool {
    folder.join("SKILL.md").is_file()
}

/// Links are not followed, and hidden files such as `.git` are no part of a skill.
fn walk(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let visible =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(visible)
}

impl Preset {
    /// Each file's path in the agent's home, and its source.
    ///
    /// Where the folder's own children are skills, it is copied as it is, with what they share.
    /// Otherwise each skill at any depth is copied under its folder's name.
    pub(crate) fn skill_files(&self) -> Result<BTreeMap<String, PathBuf>, Error> {
        let missing = |skill: &String| Error::NoSkills { preset: self.name.clone(), skill: skill.clone() };
        let own =
            self.checkout_folder()?.zip(self.checkout_skills.as_ref()).map(|(root, own)| root.join(own));
        let Some(folder) = &self.skills.clone().or(own) else {
            return self.skill.as_ref().map_or(Ok(BTreeMap::new()), |skill| Err(missing(skill)));
        };
        let unusable = |reason: &dyn std::fmt::Display| Error::BadSkills {
            folder: folder.clone(),
            reason: reason.to_string(),
        };
        let home = self
            .skills_home
            .as_ref()
            .ok_or_else(|| unusable(&format_args!("`{}` takes no skills", self.name)))?;
        let entries: Vec<_> =
            walk(folder).take(10 * MAX_FILES).collect::<Result<_, _>>().map_err(|error| unusable(&error))?;
        let skills: Vec<_> =
            entries.iter().filter(|entry| entry.file_type().is_dir() && is_skill(entry.path())).collect();
        if skills.is_empty() {
            return Err(unusable(&"no folder in it has a SKILL.md"));
        } else if let Some(skill) = &self.skill
            && !skills.iter().any(|found| found.file_name().to_string_lossy().contains(skill.as_str()))
        {
            return Err(missing(skill));
        }
        let flat = skills.iter().all(|skill| skill.depth() == 1);
        let (mut files, mut bytes) = (BTreeMap::new(), 0);
        for entry in entries.iter().filter(|entry| entry.file_type().is_file()) {
            let skill =
                entry.path().ancestors().skip(1).take(entry.depth()).filter(|folder| is_skill(folder)).last();
            let Some(base) = skill.and_then(Path::parent).or(flat.then_some(folder)) else { continue };
            let path = entry
                .path()
                .strip_prefix(base)
                .ok()
                .and_then(Path::to_str)
                .ok_or_else(|| unusable(&"a name is not UTF-8"))?;
            if files.insert(format!("{home}/{path}"), entry.path().into()).is_some() {
                return Err(unusable(&format_args!(
                    "two skills have the file {path}; name the folder of one set"
                )));
            }
            bytes += entry.metadata().map_or(0, |file| file.len());
        }
        if files.len() > MAX_FILES || bytes > MAX_BYTES || entries.len() == 10 * MAX_FILES {
            return Err(unusable(&"they are past the limit of 20,000 files or 256 MiB"));
        }
        Ok(files)
    }
}
