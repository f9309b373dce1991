//! Faults in a package, each with the place at which its author can mend it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A mistyped name that is at least this like a valid one most likely means it.
pub(super) const LIKELY: f64 = 0.85;
/// Each one compares a name with all that are known.
const MAX_SUGGESTIONS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// From the package's folder.
    pub file: String,
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

pub(super) fn list(problems: &[Problem]) -> String {
    let count = problems.len();
    let lines: String = problems.iter().map(|problem| format!("\n  {problem}")).collect();
    format!("the task has {count} problem{}{lines}", if count == 1 { "" } else { "s" })
}

/// Where a TOML table and each of its keys stand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Place {
    pub file: String,
    pub line: usize,
    pub keys: BTreeMap<String, usize>,
}

impl Place {
    pub fn new(file: &str, line: usize) -> Self {
        Self { file: file.into(), line, keys: BTreeMap::new() }
    }

    /// The line of `key`, or of the table where the key is left out.
    pub fn key(&self, key: &str) -> Self {
        Self::new(&self.file, self.keys.get(key).copied().unwrap_or(self.line))
    }

    pub fn problem(&self, message: impl fmt::Display) -> Problem {
        Problem { file: self.file.clone(), line: self.line, message: message.to_string() }
    }
}

#[derive(Debug, Default)]
pub(super) struct Problems {
    found: Vec<Problem>,
    /// Those that a package in format 1 still runs with.
    pub tolerated: Vec<Problem>,
}

impl Problems {
    pub fn add(&mut self, place: &Place, message: impl fmt::Display) {
        self.found.push(place.problem(message));
    }

    /// For what release 0.1.0 let pass.
    pub fn add_new(&mut self, is_format_1: bool, place: &Place, message: impl fmt::Display) {
        if is_format_1 { &mut self.tolerated } else { &mut self.found }.push(place.problem(message));
    }

    pub fn ok<T>(&mut self, place: &Place, result: Result<T, impl fmt::Display>) -> Option<T> {
        result.map_err(|error| self.add(place, error)).ok()
    }

    /// Reports `name` unless it is one of `known`. An empty name has been reported as missing.
    pub(crate) fn require_known<'a>(
        &mut self,
        place: &Place,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str> + Clone,
    ) -> bool {
        let found = known.clone().into_iter().any(|candidate| candidate == name);
        if !found && !name.is_empty() {
            let nearest = (self.found.len() < MAX_SUGGESTIONS).then(|| suggestion(name, known));
            self.add(place, format!("there is no {what} `{name}`{}", nearest.unwrap_or_default()));
        }
        found
    }

    /// Reports each id that is malformed or that an earlier one repeats.
    pub(crate) fn require_unique<'a>(
        &mut self,
        what: &str,
        ids: impl IntoIterator<Item = (&'a str, &'a Place)>,
    ) {
        let mut seen = BTreeMap::new();
        for (id, place) in ids.into_iter().filter(|(id, _)| !id.is_empty()) {
            let place = place.key("id");
            if id.len() > 100 || !id.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
            {
                self.add(
                    &place,
                    format!("the id of {what} `{id}` must be 1 to 100 letters, digits, `-`, `_` or `.`"),
                );
            }
            if let Some(Place { file, line, .. }) = seen.insert(id, place.clone()) {
                self.add(&place, format!("{what} `{id}` is already defined at {file}:{line}"));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn sorted(mut self) -> Vec<Problem> {
        self.found.sort();
        self.found.dedup();
        self.found
    }
}

/// The candidate that is most like `name`, and how alike they are, from 0 to 1.
pub(super) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, f64)> {
    let plain = |text: &str| text.chars().take(100).collect::<String>().to_lowercase().replace('-', "_");
    let name = plain(name);
    let likeness = |candidate| (candidate, strsim::jaro_winkler(&name, &plain(candidate)));
    known.into_iter().map(likeness).min_by(|a, b| b.1.total_cmp(&a.1))
}

pub(super) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, known).map(|(nearest, _)| format!("; the nearest is `{nearest}`")).unwrap_or_default()
}
