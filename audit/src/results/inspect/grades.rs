//! Reads the grades of `model_graded_qa` and `model_graded_fact` out of the judge's replies again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::reading::{TAKES_LAST_GRADE, releases};
use crate::results::json::{Json, JsonExt as _};

/// Wider than the default pattern of any release.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"((?i:grade)[^0-9A-Za-z]{0,20}:[^0-9A-Za-z]{0,40})(?i)([CPI])").expect("the pattern is valid")
});

/// The scorers whose pattern is known. One that is given is in the log.
#[derive(Default)]
pub(super) struct Graders {
    patterns: BTreeMap<String, Option<Regex>>,
    pub releases: Vec<u32>,
}

impl Graders {
    pub fn of(header: &Json) -> Self {
        let pattern = |stated: &Json| {
            let name = stated.at("scorer").text()?;
            let built_in = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
            ["model_graded_qa", "model_graded_fact"].contains(&built_in).then_some(())?;
            let given = stated.at("params").at("grade_pattern").text();
            Some((
                name.into(),
                given.map(|given| RegexBuilder::new(given).size_limit(1 << 20).build()).transpose().ok()?,
            ))
        };
        let patterns = header.at("results").at("scores").items().iter().filter_map(pattern).collect();
        Self { patterns, releases: releases(header.at("eval")) }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The grades that the scorer could have read in `reply`. Empty if that is not known.
    pub fn possible(&self, scorer: &str, reply: &str) -> Vec<String> {
        match self.patterns.get(scorer) {
            None => Vec::new(),
            // Python's `$` also matches before a last line break.
            Some(Some(given)) => {
                let found = [reply, reply.trim_end_matches('\n')]
                    .into_iter()
                    .filter_map(|text| given.captures(text)?.get(1));
                found.map(|grade| grade.as_str().into()).collect()
            }
            Some(None) => {
                let found = Vec::from_iter(MENTION.captures_iter(reply));
                let mut grades = Vec::from_iter(found.iter().map(|found| found[2].to_uppercase()));
                if let ([release], true) =
                    (&self.releases[..], found.iter().all(|found| &found[1] == "GRADE: "))
                {
                    grades = Vec::from_iter(
                        if *release < TAKES_LAST_GRADE { grades.first() } else { grades.last() }.cloned(),
                    );
                }
                grades
            }
        }
    }
}
