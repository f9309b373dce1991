//! A rule that reads ratings out of a judge's replies, and the score that they give.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use regex_lite::{Regex, RegexBuilder};
use scoreproof_ledger::event::RatingRule;
use scoreproof_ledger::{Evidence, Fraction, Result};
use serde_json::Value;

use super::{Basis, Main};
use crate::gateway::{Call, text};
use crate::words::count;

const MAX_RULE_BYTES: usize = 8 << 10;
/// Of a compiled pattern, whose size multiplies the time of a search.
const MAX_PATTERN_BYTES: usize = 64 << 10;
const MAX_NUMBER_BYTES: usize = 40;

pub struct Rule<'a> {
    stated: &'a RatingRule,
    /// `None` for a JSON pointer.
    pattern: Option<Regex>,
}

/// One choice of one reply.
pub struct Rating {
    /// Its place among the run's calls.
    pub call: usize,
    pub choice: usize,
    /// `None` where the rule finds none, which is never zero.
    pub value: Option<Fraction>,
    /// The reply also gives another.
    is_ambiguous: bool,
    /// The same request had been answered before.
    pub is_repeat: bool,
}

#[derive(Default)]
pub struct Ratings {
    pub each: Vec<Rating>,
    /// Different requests to the judge that never got a reply.
    unanswered: usize,
    cut_off: usize,
    split: usize,
}

impl<'a> Rule<'a> {
    /// The first rules with wrapped runs.
    pub const VERSION: u32 = 2;

    /// The error says why it is no rule.
    pub fn new(stated: &'a RatingRule) -> Result<Self, String> {
        let labels = BTreeSet::from_iter(stated.labels.keys().map(|label| label.to_ascii_lowercase()));
        if stated.rules != Self::VERSION {
            return Err(format!("it follows rules {}, which this release does not know", stated.rules));
        } else if scoreproof_ledger::json::encode(stated).len() > MAX_RULE_BYTES {
            return Err("it is longer than 8 KiB".into());
        } else if labels.len() < stated.labels.len() {
            return Err("two of its labels differ only in letter case".into());
        } else if stated.rating.starts_with('/') && !stated.rating.contains('(') {
            return Ok(Self { stated, pattern: None });
        }
        let pattern = RegexBuilder::new(&stated.rating).size_limit(MAX_PATTERN_BYTES).build();
        match pattern.map_err(|error| format!("its pattern cannot be read: {error}"))? {
            pattern if pattern.captures_len() == 2 => Ok(Self { stated, pattern: Some(pattern) }),
            _ => Err("its pattern needs exactly one group in round brackets, around the rating".into()),
        }
    }

    fn value(&self, word: &str) -> Option<Fraction> {
        let word = word.trim_ascii();
        if !self.stated.labels.is_empty() {
            return self
                .stated
                .labels
                .iter()
                .find(|(label, _)| label.eq_ignore_ascii_case(word))
                .map(|(_, it)| it.clone());
        }
        let digits = word.strip_prefix(['-', '+']).unwrap_or(word).replacen('.', "", 1);
        (word.len() <= MAX_NUMBER_BYTES && digits.bytes().all(|byte| byte.is_ascii_digit()))
            .then(|| word.parse().ok())?
    }

    /// The rating in `reply`, and whether it also holds a different one.
    pub fn read(&self, reply: &str) -> (Option<Fraction>, bool) {
        let Some(pattern) = &self.pattern else { return (self.pointed(reply), false) };
        let found = pattern.captures_iter(reply.trim_ascii()).map(|found| self.value(found.get(1)?.as_str()));
        let found: Vec<_> = found.collect();
        let rating = if self.stated.last { found.last() } else { found.first() }.cloned().flatten();
        let is_ambiguous =
            rating.is_some() && found.iter().flatten().any(|other| Some(other) != rating.as_ref());
        (rating, is_ambiguous)
    }

    /// Whether the pattern stops inside a number, as `(\d)` does in `10` and `4.5`.
    fn splits_a_number(&self, reply: &str) -> bool {
        let mut groups =
            self.pattern.iter().flat_map(|it| it.captures_iter(reply)).filter_map(|it| it.get(1));
        let is_digit = |character: char| character.is_ascii_digit();
        groups.any(|group| {
            let rest = &reply[group.end()..];
            let goes_on = match rest.strip_prefix('.') {
                Some(decimals) => decimals.trim_start_matches('0').starts_with(is_digit),
                None => rest.starts_with(is_digit),
            };
            group.as_str().ends_with(is_digit) && goes_on
        })
    }

    /// The JSON may stand in a fence, or among prose.
    fn pointed(&self, reply: &str) -> Option<Fraction> {
        let between = |open, close| {
            serde_json::from_str::<Value>(reply.get(reply.find(open)?..=reply.rfind(close)?)?).ok()
        };
        let whole =
            serde_json::from_str(reply).ok().or_else(|| between('{', '}')).or_else(|| between('[', ']'))?;
        match whole.pointer(&self.stated.rating)? {
            Value::String(word) => self.value(word),
            Value::Bool(truth) if self.stated.labels.is_empty() => Some(i64::from(*truth).into()),
            Value::Number(number) if self.stated.labels.is_empty() => number.to_string().parse().ok(),
            other => self.value(&other.to_string()),
        }
    }

    /// The places of the judge's calls among `calls`.
    pub fn judge_calls(&self, evidence: &Evidence, calls: &[Call]) -> Result<Vec<usize>> {
        let is_judges = |(place, call): (usize, &Call)| match &self.stated.judge_prompt {
            _ if !call.is_to(&self.stated.judge_model) => None,
            Some(prompt) => {
                call.body(evidence).map(|body| text::holds(&body, prompt).then_some(place)).transpose()
            }
            None => Some(Ok(place)),
        };
        calls.par_iter().enumerate().filter_map(is_judges).collect()
    }

    pub fn rate(&self, evidence: &Evidence, calls: &[Call]) -> Result<Ratings> {
        let read = |place: usize| {
            Ok((
                place,
                Vec::from_iter(
                    calls[place]
                        .said(evidence)?
                        .iter()
                        .map(|text| (self.read(text), self.splits_a_number(text))),
                ),
            ))
        };
        let read: Vec<_> =
            self.judge_calls(evidence, calls)?.into_par_iter().map(read).collect::<Result<_>>()?;
        let (mut ratings, mut answered) = (Ratings::default(), BTreeMap::new());
        for (call, choices) in read {
            let is_repeat: &mut bool = answered.entry(&calls[call].request.parts).or_default();
            ratings.cut_off += usize::from(calls[call].was_cut_off());
            for (choice, ((value, is_ambiguous), is_split)) in choices.into_iter().enumerate() {
                ratings.split += usize::from(is_split);
                ratings.each.push(Rating {
                    call,
                    choice,
                    value,
                    is_ambiguous,
                    is_repeat: std::mem::replace(is_repeat, true),
                });
            }
        }
        ratings.unanswered = answered.values().filter(|answered| !**answered).count();
        Ok(ratings)
    }
}

pub(super) fn in_words(rule: &RatingRule) -> String {
    let labels = rule.labels.iter().map(|(label, value)| format!(", {label}={value}"));
    let prompt = rule.judge_prompt.iter().map(|text| format!(", asked `{text}`"));
    let last = if rule.last { "the last " } else { "" };
    format!("{last}`{}` from {}{}", rule.rating, rule.judge_model, String::from_iter(prompt.chain(labels)))
}

impl Ratings {
    /// The score, and what must stand beside it.
    pub(super) fn score(&self, calls: &[Call]) -> (Option<Main>, Vec<String>) {
        let (zero, values) = (Fraction::default(), || self.each.iter().flat_map(|rating| &rating.value));
        let (mut caveats, mut variants) = (Vec::new(), Vec::new());
        let unread = self.each.len() - values().count();
        let as_zero = Fraction::mean(values().chain(std::iter::repeat_n(&zero, unread + self.unanswered)));
        let mut lacks = Vec::from_iter(
            (unread > 0).then(|| format!("{unread} of {} unreadable", count(self.each.len(), "reply"))),
        );
        lacks.extend(
            (self.unanswered > 0).then(|| format!("{} never answered", count(self.unanswered, "request"))),
        );
        if let Some(as_zero) = as_zero.filter(|_| !lacks.is_empty()) {
            caveats.push(format!("{} ({} with them as 0)", lacks.join(" and "), super::printed(&as_zero)));
            variants.push(("with failures as 0".to_owned(), as_zero.approximate()));
        }
        let repeats = self.each.iter().filter(|rating| rating.is_repeat);
        if let repeated @ 1.. =
            BTreeSet::from_iter(repeats.map(|rating| &calls[rating.call].request.parts)).len()
        {
            let first = Fraction::mean(
                self.each.iter().filter(|rating| !rating.is_repeat).flat_map(|rating| &rating.value),
            );
            let printed = first.as_ref().map_or("no score".into(), super::printed);
            caveats.push(format!(
                "{} judged more than once ({printed} by first replies alone)",
                count(repeated, "request")
            ));
            variants.extend(first.map(|first| ("by first replies alone".to_owned(), first.approximate())));
        }
        let ambiguous = self.each.iter().filter(|rating| rating.is_ambiguous).count();
        caveats.extend(
            (ambiguous > 0).then(|| format!("{} with more than one rating", count(ambiguous, "reply"))),
        );
        caveats.extend(
            (self.split > 0).then(|| {
                format!("the rule reads only the start of a number in {}", count(self.split, "reply"))
            }),
        );
        caveats.extend((self.cut_off > 0).then(|| format!("{} cut off", count(self.cut_off, "reply"))));
        let sample = |rating: &Rating| {
            Some((calls[rating.call].request.exchange.to_string(), rating.value.as_ref()?.approximate()))
        };
        let main = Fraction::mean(values()).map(|exact| Main {
            value: exact.approximate(),
            exact: Some(exact),
            variants,
            ..Main::mean("mean rating", Basis::RawReplies, self.each.iter().filter_map(sample).collect())
        });
        (main, caveats)
    }
}
