//! Agent presets: how to start a known system, where it logs and where it leaves its results.
//!
//! A preset is a TOML file. Its arguments, variables and files are templates.

mod checkout;
mod skills;
pub mod tokens;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use minijinja::{Environment, UndefinedBehavior, context};
use scoreproof_fixtures::presets::PRESETS;
use scoreproof_ledger::tree::{is_safe_path, is_within};
use serde::Deserialize;

pub(crate) use self::checkout::Checkout;

const MAX_PRESET_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no preset `{0}`; the built-in ones are {names}", names = names().collect::<Vec<_>>().join(", "))]
    Unknown(String),
    #[error("the preset `{preset}` is not valid: {reason}")]
    Invalid { preset: String, reason: String },
    #[error("the preset `{preset}` needs a folder of skills{}", if skill.is_empty() { String::new() } else { format!(", with `{skill}` among them") })]
    NoSkills { preset: String, skill: String },
    #[error("the skills in {} cannot be used: {reason}", folder.display())]
    BadSkills { folder: PathBuf, reason: String },
    #[error("the preset `{preset}` needs a checkout of its system, which holds `{file}`")]
    NoCheckout { preset: String, file: String },
    #[error("the checkout in {} cannot be used: {reason}", folder.display())]
    BadCheckout { folder: PathBuf, reason: String },
    #[error("the home of `{preset}` could not be prepared: {reason}")]
    Unprepared { preset: String, reason: String },
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    #[serde(skip)]
    pub name: String,
    pub program: String,
    /// Other programs that it starts, which must be on `PATH`.
    pub also_runs: Vec<String>,
    /// Where `program` is a launcher in an npm package: the name of the real executable in that package.
    pub executable: Option<String>,
    /// One that comes out empty is dropped.
    pub arguments: Vec<String>,
    pub version_arguments: Vec<String>,
    /// The first message, made from the task's `prompt`.
    pub prompt: Option<String>,
    pub model: Option<String>,
    /// Names of models that the system's source fixes. The gateway sends those requests to `model`.
    pub model_aliases: Vec<String>,
    pub effort: Option<String>,
    pub context_tokens: Option<u64>,
    pub base_url: Option<String>,
    /// The first of these variables that is set is handed on as a credential.
    pub credentials: Vec<String>,
    /// One that comes out empty is not set.
    pub environment: BTreeMap<String, String>,
    /// Written in the agent's home before it starts.
    pub files: BTreeMap<String, String>,
    /// A file by which a checkout of the system is known. It runs from a copy of that, in its home.
    pub checkout_holds: Option<String>,
    /// The operator's checkouts, of this system and of others.
    #[serde(skip)]
    pub checkouts: Vec<PathBuf>,
    /// The folder of skills in its checkout.
    pub checkout_skills: Option<String>,
    /// A shell script that fills its home once, with the network open, for all runs to copy.
    pub prepare: Option<String>,
    /// Where skills go in the agent's home.
    pub skills_home: Option<String>,
    /// A skill that it cannot run without.
    pub skill: Option<String>,
    /// The operator's folder of skills.
    #[serde(skip)]
    pub skills: Option<PathBuf>,
    pub transcript: Option<tokens::Format>,
    /// Its logs may not cover all that it spends, so a count is at best a lower bound.
    pub partial_usage: bool,
    /// Folders of native logs, from the run's folder.
    pub logs: Vec<String>,
    /// For places in `submission` or `work`, what is frozen there, from the run's folder.
    pub outputs: BTreeMap<String, String>,
    /// For the name of a task's output, what this system calls it.
    pub aliases: BTreeMap<String, Vec<String>>,
}

/// A preset's templates, filled in for one run.
#[derive(Default)]
pub struct Rendered {
    pub prompt: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name)
}

fn built_in(name: &str) -> Result<(&'static str, &'static str), Error> {
    PRESETS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
        .copied()
        .ok_or_else(|| Error::Unknown(name.into()))
}

/// Parses a preset over the built-in one that it `extends`. Tables are merged, and all else replaced.
fn table(name: &str, text: &str) -> Result<toml::Table, Error> {
    let invalid = |reason: String| Error::Invalid { preset: name.into(), reason };
    let mut own: toml::Table = text.parse().map_err(|error: toml::de::Error| invalid(error.to_string()))?;
    let Some(base) = own.remove("extends") else { return Ok(own) };
    let (base, text) =
        built_in(base.as_str().ok_or_else(|| invalid("`extends` names a built-in preset".into()))?)?;
    let mut merged = table(base, text)?;
    for (key, value) in own {
        match (merged.get_mut(&key), value) {
            (Some(toml::Value::Table(inherited)), toml::Value::Table(more)) => inherited.extend(more),
            (_, value) => drop(merged.insert(key, value)),
        }
    }
    Ok(merged)
}

impl Preset {
    /// A built-in preset by its name, or the file at a path that ends in `.toml`.
    pub fn load(name_or_path: &str) -> Result<Self, Error> {
        let invalid = |reason: String| Error::Invalid { preset: name_or_path.into(), reason };
        let path = Path::new(name_or_path);
        let (name, text) = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        {
            let read = std::fs::File::open(path)
                .and_then(|file| std::io::read_to_string(std::io::Read::take(file, MAX_PRESET_BYTES)));
            let text = read.map_err(|error| invalid(format!("it must be a UTF-8 file: {error}")))?;
            (path.file_stem().unwrap_or_default().display().to_string(), text.replace("\r\n", "\n"))
        } else {
            built_in(name_or_path).map(|(name, text)| (name.to_owned(), text.to_owned()))?
        };
        if text.len() as u64 >= MAX_PRESET_BYTES {
            return Err(invalid("it is past the limit of 1 MiB".into()));
        }
        let preset: Self = table(name_or_path, &text)?
            .try_into()
            .map_err(|error| invalid(error.to_string().trim().into()))?;
        let preset = Self { name, ..preset };
        preset.check_paths().map_err(invalid)?;
        preset.render("", "", Path::new("/"), 1).map(|_| preset)
    }

    fn check_paths(&self) -> Result<(), String> {
        let under = |path: &&String, roots: &[&str]| {
            is_safe_path(path) && roots.iter().any(|root| is_within(path, root) && path != root)
        };
        if self.program.is_empty() {
            Err("it has no `program`".into())
        } else if let Some(path) = self.files.keys().chain(&self.skills_home).find(|path| !is_safe_path(path))
        {
            Err(format!("`{path}` must be a path inside the agent's home"))
        } else if let Some(path) =
            self.checkout_holds.iter().chain(&self.checkout_skills).find(|path| !is_safe_path(path))
        {
            Err(format!("`{path}` must be a path inside the checkout"))
        } else if let Some(path) =
            self.logs.iter().chain(self.outputs.values()).find(|path| !under(path, &["home", "workspace"]))
        {
            Err(format!("`{path}` must start with `home/` or `workspace/`"))
        } else if let Some(path) = self.outputs.keys().find(|path| !under(path, &["submission", "work"])) {
            Err(format!("`{path}` must start with `submission/` or `work/`"))
        } else {
            Ok(())
        }
    }

    /// How tables name it.
    pub fn system(&self) -> String {
        self.model.as_ref().map_or(self.name.clone(), |model| format!("{}/{model}", self.name))
    }

    /// `documents` is the text of the task's instructions and inputs, for a system that reads no files.
    pub fn render(
        &self,
        prompt: &str,
        documents: &str,
        run_folder: &Path,
        budget_seconds: u64,
    ) -> Result<Rendered, Error> {
        let mut engine = Environment::new();
        engine.set_undefined_behavior(UndefinedBehavior::Strict);
        // A JSON string is also one in TOML and in YAML.
        engine.add_filter("quoted", |text: String| serde_json::Value::from(text).to_string());
        let fill = |template: &str, prompt: &str| {
            let text = |value: &Option<String>| value.clone().unwrap_or_default();
            let values = context! {
                prompt, documents, budget_seconds,
                model => text(&self.model), effort => text(&self.effort), base_url => text(&self.base_url),
                context_tokens => self.context_tokens.map(|tokens| tokens.to_string()).unwrap_or_default(),
                workspace => run_folder.join("workspace").display().to_string(),
                home => run_folder.join("home").display().to_string(),
                temp => run_folder.join("tmp").display().to_string(),
            };
            let reason = |error| format!("{error}, in `{template:.60}`");
            engine
                .render_str(template, values)
                .map_err(|error| Error::Invalid { preset: self.name.clone(), reason: reason(error) })
        };
        let prompt = self.prompt.as_ref().map_or(Ok(prompt.into()), |template| fill(template, prompt))?;
        let fill_all = |templates: &BTreeMap<String, String>| {
            templates
                .iter()
                .map(|(name, template)| Ok((name.clone(), fill(template, &prompt)?)))
                .collect::<Result<BTreeMap<_, _>, _>>()
        };
        let (mut environment, files) = (fill_all(&self.environment)?, fill_all(&self.files)?);
        environment.retain(|_, value| !value.is_empty());
        let mut arguments =
            self.arguments.iter().map(|template| fill(template, &prompt)).collect::<Result<Vec<_>, _>>()?;
        arguments.retain(|argument| !argument.is_empty());
        Ok(Rendered { prompt, arguments, environment, files })
    }

    /// The file that does the work, for the receipt to hash.
    pub(crate) fn real_program(&self, found: &Path) -> PathBuf {
        let real = found.canonicalize().unwrap_or(found.into());
        let package = real.ancestors().skip(1).take(2).find(|folder| folder.join("package.json").is_file());
        let inner = package.zip(self.executable.as_ref()).and_then(|(package, name)| {
            let mut files = walkdir::WalkDir::new(package).sort_by_file_name().into_iter().flatten();
            files.find(|entry| entry.file_type().is_file() && entry.file_name() == name.as_str())
        });
        inner.map_or(real, walkdir::DirEntry::into_path)
    }
}
