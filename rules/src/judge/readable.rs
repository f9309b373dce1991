//! What can still be read in a malformed answer. None of it ever counts as a rating.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{Finding, Gate, GateStatus, Location};
use scoreproof_ledger::task::ClaimOutcome;
use scoreproof_ledger::{Decimal, json};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::answer::{Question, Rating, Substance, Verdict};
use super::worksheet::Filled;
use crate::Rules;

/// Each `{` costs a parse, so a reply full of them is given up on.
const MAX_OPENINGS: usize = 256;
const MAX_ELEMENT_BYTES: usize = 32 * 1024;

#[derive(Deserialize)]
struct Loose {
    items: BTreeMap<String, LooseItem>,
    #[serde(default)]
    claims: BTreeMap<String, LooseClaim>,
    #[serde(default)]
    outcomes: BTreeMap<String, ClaimOutcome>,
    #[serde(default)]
    worksheets: BTreeMap<String, Filled>,
    #[serde(default)]
    findings: Vec<LooseFinding>,
}

#[derive(Deserialize)]
struct LooseItem {
    rating: Box<RawValue>,
}

#[derive(Deserialize)]
struct LooseClaim {
    verdict: Verdict,
}

#[derive(Deserialize)]
struct LooseFinding {
    gate: Gate,
    status: GateStatus,
    #[serde(default)]
    evidence: Vec<Location>,
    #[serde(default)]
    items: Vec<String>,
    #[serde(default)]
    claims: Vec<String>,
    #[serde(default)]
    unbounded: bool,
}

/// The whole substance of an answer whose only fault is its format, such as prose around the JSON.
/// Without it, nothing could show that a repair changed no rating, so none is asked for.
pub fn substance(question: Question, text: &str) -> Option<Substance> {
    let loose: Loose = json::parse(question.keyed(only_answer(text)?).ok()?.as_bytes()).ok()?;
    let rating =
        |(id, item): (String, LooseItem)| Some((id, Rating::parse(item.rating.get().trim_matches('"'))?.0));
    let finding = |LooseFinding { gate, status, evidence, items, claims, unbounded }| Finding {
        gate,
        status,
        summary: String::new(),
        evidence,
        items,
        claims,
        unbounded,
    };
    let substance = Substance {
        ratings: loose.items.into_iter().map(rating).collect::<Option<_>>()?,
        verdicts: loose.claims.into_iter().map(|(id, claim)| (id, claim.verdict)).collect(),
        outcomes: loose.outcomes,
        worksheets: loose.worksheets,
        findings: loose.findings.into_iter().map(finding).collect(),
    };
    question.check(&substance).ok().map(|()| substance)
}

/// The one JSON object in `text` that has `items`. With two, nobody can say which was meant.
fn only_answer(mut text: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct HasItems {
        #[serde(rename = "items")]
        _items: serde::de::IgnoredAny,
    }
    let mut found = None;
    for _ in 0..MAX_OPENINGS {
        let Some(start) = text.find('{') else { return found };
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<HasItems>();
        let length = values.next().and_then(Result::ok).map(|_| values.byte_offset());
        if length.is_some_and(|length| found.replace(&text[start..start + length]).is_some()) {
            return None;
        }
        text = &text[start + length.unwrap_or(1)..];
    }
    None
}

/// Ratings that can be made out in any text, even one that was cut off. They only ever raise a flag.
pub fn ratings(question: Question, text: &str) -> BTreeMap<String, Decimal> {
    let mut ratings = after_their_ids(question, text);
    if question.rules > Rules::V1 {
        ratings.extend(in_whole_elements(question, text));
    }
    ratings
}

/// Whether a verdict, an outcome or a worksheet's cell can be made out. Answers give those before any rating.
pub(super) fn decides_a_rating(question: Question, text: &str) -> bool {
    let has_begun = |key: &str| {
        let mut values =
            text.split(key).skip(1).map(|rest| rest.trim_start_matches([':', '"', ' ', '\t', '\r', '\n']));
        values.any(|value| value.starts_with(char::is_alphanumeric))
    };
    question.rules > Rules::V1 && ["\"verdict\"", "\"outcome\"", "\"value\""].into_iter().any(has_begun)
}

/// The elements of a list that were written to their end, in whatever order their fields stand.
fn in_whole_elements<'a>(question: Question<'a>, text: &'a str) -> impl Iterator<Item = (String, Decimal)> {
    #[derive(Deserialize)]
    struct Element {
        id: String,
        rating: Box<RawValue>,
    }
    let element = move |(start, _)| {
        let rest: &str = &text[start..];
        let rest = &rest[..rest.floor_char_boundary(MAX_ELEMENT_BYTES)];
        let Element { id, rating } = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
        let rating = Rating::parse(rating.get().trim_matches('"'))?.0;
        question.call.items.contains(&id).then_some((id, rating))
    };
    text.match_indices('{').take(16 * MAX_OPENINGS).filter_map(element)
}

fn after_their_ids(question: Question, text: &str) -> BTreeMap<String, Decimal> {
    let key = |id: &String| Some((text.find(&format!("\"{id}\""))?, id.clone()));
    let starts: BTreeMap<usize, String> = question.call.items.iter().filter_map(key).collect();
    let ends = starts.keys().copied().skip(1).chain([text.len()]);
    let rating = |((start, id), end): ((&usize, &String), usize)| {
        let (_, rest) = text[*start..end].split_once("\"rating\"")?;
        let rest = rest.trim_start_matches([':', '"', ' ', '\t', '\r', '\n']);
        let digits = rest.split(|character: char| !character.is_ascii_digit() && character != '.').next()?;
        Some((id.clone(), Rating::parse(digits)?.0))
    };
    starts.iter().zip(ends).filter_map(rating).collect()
}
