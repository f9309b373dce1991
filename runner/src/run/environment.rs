//! The variables that an agent is handed, and which of them are credentials.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Agent, Error, Options, Progress, Result};

/// A shorter value would be found all over the evidence.
const MIN_BYTES: usize = 8;
/// From this length on, a value does not stand in a result by chance.
const DISTINCT_BYTES: usize = 16;
const CREDENTIAL_WORDS: [&str; 12] = [
    "AUTH",
    "AUTHORIZATION",
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "KEYS",
    "PASS",
    "PASSWD",
    "PASSWORD",
    "PWD",
    "SECRET",
    "TOKEN",
];
/// Their values look as random as a key does, and belong in results.
const IDENTIFIER_ENDINGS: [&str; 5] = ["_COMMIT", "_HASH", "_ID", "_REVISION", "_SHA"];

static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s:@]*:[^/\s@]+@").expect("the pattern is fixed"));

pub(super) struct Environment {
    pub variables: BTreeMap<String, String>,
    /// Those of them that are credentials.
    pub credentials: BTreeMap<String, String>,
}

/// `OPENAI_API_KEY` and `PGPASSWORD` are, and `MAX_TOKENS` is not. `KEY_COLUMN` is if its value is long.
fn is_named_as_credential(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '_');
    let has_word = || name.split('_').any(|part| part == "PAT" || CREDENTIAL_WORDS.contains(&part));
    CREDENTIAL_WORDS.iter().any(|word| name.ends_with(word)) || value.len() >= DISTINCT_BYTES && has_word()
}

/// A number, a file, a tokenizer's marker or a word: replacing it would damage results.
pub(crate) fn is_ordinary(value: &str) -> bool {
    let is_words = value.chars().all(|letter| letter.is_ascii_lowercase() || matches!(letter, '_' | '-'));
    value.len() < MIN_BYTES
        || value.len() < DISTINCT_BYTES && (is_words || value.parse::<f64>().is_ok())
        || value.starts_with(['<', '[']) && value.ends_with(['>', ']']) && !looks_secret(value)
        || value.starts_with('/') && Path::new(value).exists()
}

/// An address with a password, a UUID, or a long run of letters and digits.
pub(crate) fn looks_secret(value: &str) -> bool {
    let is_mixed = |run: &str| {
        run.len() >= DISTINCT_BYTES
            && run.contains(|it: char| it.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    };
    let is_uuid = value.len() == 36 && value.chars().all(|it| it.is_ascii_hexdigit() || it == '-');
    is_uuid || LOGIN.is_match(value) || value.split(|it: char| !it.is_ascii_alphanumeric()).any(is_mixed)
}

/// Whether a variable that nobody has named to us holds a credential.
pub(crate) fn is_credential(name: &str, value: &str) -> bool {
    is_named_as_credential(name, value) && !is_ordinary(value)
}

impl Environment {
    pub fn of(options: &Options) -> Result<Self> {
        let mut passed = options.credentials.clone();
        for name in &options.pass_env {
            let value = std::env::vars_os()
                .find(|(set, _)| set == name.as_str())
                .and_then(|(_, value)| value.into_string().ok());
            passed.insert(name.clone(), value.ok_or_else(|| Error::UnsetVariable(name.clone()))?);
        }
        if let Agent::Preset(preset) = &options.agent {
            let given = |name: &String| passed.contains_key(name) || options.environment.contains_key(name);
            if !preset.credentials.is_empty() && !preset.credentials.iter().any(given) {
                let set = |name: &String| {
                    Some((name.clone(), std::env::var(name).ok().filter(|value| !value.is_empty())?))
                };
                let missing =
                    || Error::NoCredential { preset: preset.name.clone(), names: preset.credentials.clone() };
                passed.extend([preset.credentials.iter().find_map(set).ok_or_else(missing)?]);
            }
        }
        let variables: BTreeMap<_, _> =
            options.environment.clone().into_iter().chain(passed.clone()).collect();
        let mut credentials = BTreeMap::new();
        for (name, value) in &variables {
            if ["PATH", "HOME", "TMPDIR", "CUDA_VISIBLE_DEVICES"].contains(&name.as_str())
                || name.starts_with("SCOREPROOF_")
            {
                return Err(Error::ReservedVariable(name.clone()));
            }
            let (named, was_passed) = (is_named_as_credential(name, value), passed.contains_key(name));
            let is_credential = match was_passed {
                true => {
                    named
                        || options.credentials.contains_key(name)
                        || looks_secret(value)
                            && !IDENTIFIER_ENDINGS.iter().any(|ending| name.to_uppercase().ends_with(ending))
                }
                // A key that was given as a plain value is a key all the same.
                false => named && value.len() >= DISTINCT_BYTES || LOGIN.is_match(value),
            };
            if is_credential && !is_ordinary(value.trim()) {
                credentials.insert(name.clone(), value.clone());
            } else if named && was_passed && !value.starts_with('/') {
                let warning = format!("the value of {name} is too short or too plain to be scrubbed");
                (options.observer)(Progress::Warning(warning));
            }
        }
        Ok(Self { variables, credentials })
    }
}
