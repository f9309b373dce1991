//! The JSON Schema of a call's answer, in the subset that providers enforce.
//!
//! It has at most 39 properties, whatever the rubric: items, claims and cells are lists.

use std::collections::BTreeSet;

use scoreproof_ledger::event::Enforcement;
use scoreproof_ledger::task::Role;
use serde::Serialize;

use super::answer::Question;
use super::ordered::{Json, from_fields, json, number};
use crate::{Rules, object, v1};

/// A longer list of ratings is left out of the shape, since large enums make a grammar too large.
const MAX_RATINGS_IN_SHAPE: usize = 21;

/// `None` where nothing is enforced.
pub fn answer_schema(question: Question, enforcement: Enforcement) -> Option<Json> {
    match (question.rules, enforcement) {
        (Rules::V1, _) => Some(v1::answer_schema(question)),
        (Rules::V2, Enforcement::Off) => None,
        (Rules::V2, _) => Some(Schema { question, full: enforcement == Enforcement::Full }.answer()),
    }
}

#[derive(Clone, Copy)]
struct Schema<'a> {
    question: Question<'a>,
    full: bool,
}

impl Schema<'_> {
    fn answer(self) -> Json {
        let Self { question, .. } = self;
        let analysed = question.claims(Role::Analysis).filter(|_| question.asks_outcomes());
        let outcome = vec![("outcome", one_of(["supported", "mixed", "failed"]))];
        // Ratings come late, so that a model which writes in order gives them after their grounds.
        let lists = [
            ("worksheets", self.each(question.call.worksheets.iter().map(|sheet| &*sheet.id), self.rows())),
            ("claims", self.each(question.claims(Role::Completion), self.claim())),
            ("outcomes", self.each(analysed, outcome)),
            ("items", self.each(question.items().map(|(item, _)| &*item.id), self.item())),
            ("findings", Some(self.bounded(self.finding()))),
        ];
        record(lists.into_iter().filter_map(|(name, list)| Some((name, list?))).collect())
    }

    /// A list with one element for each of `ids`, if there are any.
    fn each<'i>(self, ids: impl Iterator<Item = &'i str>, fields: Vec<(&str, Json)>) -> Option<Json> {
        let ids = Vec::from_iter(ids);
        let element = record([("id", self.id(&ids))].into_iter().chain(fields).collect());
        let length = self.full.then_some(ids.len());
        (!ids.is_empty())
            .then(|| object! { "type": "array", "items": element, "minItems": length, "maxItems": length })
    }

    fn rows(self) -> Vec<(&'static str, Json)> {
        let columns = self.question.call.worksheets.iter().flat_map(|sheet| &sheet.columns);
        let columns = Vec::from_iter(columns.map(|column| &column.id).collect::<BTreeSet<_>>());
        vec![("rows", list(list(record(vec![("column", self.id(&columns)), ("value", self.prose())]))))]
    }

    fn claim(self) -> Vec<(&'static str, Json)> {
        let attempt = record(vec![
            ("name", self.prose()),
            ("location", self.location()),
            ("sufficient", typed("boolean")),
        ]);
        vec![
            ("names", self.bounded(self.prose())),
            ("attempts", self.bounded(attempt)),
            ("verdict", one_of(["met", "unmet"])),
        ]
    }

    fn item(self) -> Vec<(&'static str, Json)> {
        let cited: BTreeSet<_> = self.question.items().flat_map(|(item, _)| &item.cites).collect();
        let ratings: BTreeSet<_> = self.question.items().flat_map(|(_, scale)| scale.ratings()).collect();
        let kind = if ratings.iter().all(|rating| rating.is_integer()) { "integer" } else { "number" };
        let listed = self.full || ratings.len() <= MAX_RATINGS_IN_SHAPE;
        let ratings = listed.then(|| ratings.into_iter().map(number).collect::<Vec<_>>());
        vec![
            ("evidence", self.bounded(self.location())),
            ("references", self.some_of(&Vec::from_iter(cited))),
            ("rationale", self.prose()),
            ("rating", object! { "type": kind, "enum": ratings }),
        ]
    }

    fn finding(self) -> Json {
        let Self { question, .. } = self;
        let claims =
            question.task.claims.iter().map(|claim| &claim.id).filter(|_| question.may_gate_claims());
        record(vec![
            ("gate", one_of(question.task.gates())),
            ("summary", self.prose()),
            ("evidence", self.bounded(self.location())),
            ("status", one_of(["triggered", "review-flag", "indeterminate"])),
            ("items", self.some_of(&question.call.items)),
            ("claims", self.some_of(&Vec::from_iter(claims))),
            ("unbounded", typed("boolean")),
        ])
    }

    fn location(self) -> Json {
        record(vec![
            ("path", self.prose()),
            ("first_line", typed("integer")),
            ("last_line", typed("integer")),
        ])
    }

    fn id(self, ids: &[impl Serialize]) -> Json {
        one_of(ids.iter().filter(|_| self.full))
    }

    fn prose(self) -> Json {
        let most = self.question.settings.rationale_characters;
        object! { "type": "string", "maxLength": most.filter(|_| self.full) }
    }

    fn bounded(self, element: Json) -> Json {
        let most = self.question.settings.list_entries;
        object! { "type": "array", "items": element, "maxItems": most.filter(|_| self.full) }
    }

    fn some_of(self, ids: &[impl Serialize]) -> Json {
        let most =
            ids.len().min(self.question.settings.list_entries.map_or(usize::MAX, |most| most as usize));
        object! { "type": "array", "items": self.id(ids), "maxItems": self.full.then_some(most) }
    }
}

pub fn typed(kind: &str) -> Json {
    object! { "type": kind }
}

pub fn list(element: Json) -> Json {
    object! { "type": "array", "items": element }
}

/// No provider takes an empty `enum`, so with no values any string passes here and is checked later.
pub fn one_of<T: Serialize>(values: impl IntoIterator<Item = T>) -> Json {
    let values: Vec<Json> = values.into_iter().map(json).collect();
    object! { "type": "string", "enum": (!values.is_empty()).then_some(values) }
}

/// An object that has exactly these fields.
pub fn record(fields: Vec<(&str, Json)>) -> Json {
    record_with(fields, None)
}

pub(crate) fn record_with(fields: Vec<(&str, Json)>, definitions: Option<Json>) -> Json {
    let required: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    object! {
        "type": "object",
        "properties": from_fields(fields),
        "required": required,
        "additionalProperties": false,
        "$defs": definitions,
    }
}
