//! The answer's schema, with a key for each item, claim and column.

use std::collections::BTreeSet;

use scoreproof_ledger::event::Gate;
use scoreproof_ledger::task::{Column, Role, Scale, Worksheet};
use serde::Serialize;

use crate::judge::answer::Question;
use crate::judge::ordered::{Json, from_fields, number};
use crate::judge::schema::{one_of, record, record_with, typed};
use crate::object;

pub(crate) fn answer_schema(question: Question) -> Json {
    let mut scales: Vec<Scale> = Vec::new();
    let mut items = Vec::new();
    for (item, scale) in question.items() {
        let known = scales.iter().position(|other| *other == scale);
        let index = known.unwrap_or(scales.len());
        scales.extend(known.is_none().then_some(scale));
        items.push((item.id.as_str(), defined(&format!("item{index}"))));
    }
    let verdicts: Vec<_> = question.claims(Role::Completion).map(|claim| (claim, defined("claim"))).collect();
    let analysed = question.claims(Role::Analysis).filter(|_| question.asks_outcomes());
    let outcomes: Vec<_> = analysed.map(|claim| (claim, one_of(["supported", "mixed", "failed"]))).collect();

    let mut definitions = vec![("location".to_owned(), location(question))];
    definitions.extend(
        scales.iter().enumerate().map(|(index, scale)| (format!("item{index}"), item(question, *scale))),
    );
    definitions.extend((!verdicts.is_empty()).then(|| ("claim".to_owned(), claim(question))));

    // They come first, so that a model which writes in order rates after it has filled them in.
    let worksheets =
        question.call.worksheets.iter().map(|sheet| (sheet.id.as_str(), worksheet(question, sheet)));
    let keyed = [
        ("worksheets", worksheets.collect()),
        ("claims", verdicts),
        ("outcomes", outcomes),
        ("items", items),
    ];
    let keyed =
        keyed.into_iter().filter(|(_, keys)| !keys.is_empty()).map(|(name, keys)| (name, record(keys)));
    let fields = keyed.chain([("findings", bounded(question, finding(question)))]).collect();
    record_with(fields, Some(from_fields(definitions)))
}

fn item(question: Question, scale: Scale) -> Json {
    let cited: BTreeSet<_> = question.items().flat_map(|(item, _)| &item.cites).collect();
    let kind = if scale.step.is_integer() { "integer" } else { "number" };
    record(vec![
        ("evidence", bounded(question, defined("location"))),
        ("references", some_of(question, cited)),
        ("rationale", prose(question)),
        ("rating", object! { "type": kind, "enum": scale.ratings().map(number).collect::<Vec<_>>() }),
    ])
}

fn worksheet(question: Question, worksheet: &Worksheet) -> Json {
    let cell =
        |column: &Column| if column.choices.is_empty() { prose(question) } else { one_of(&column.choices) };
    let row = record(worksheet.columns.iter().map(|column| (column.id.as_str(), cell(column))).collect());
    if worksheet.single {
        row
    } else {
        object! { "type": "array", "items": row, "minItems": 1 }
    }
}

fn claim(question: Question) -> Json {
    let attempt = record(vec![
        ("name", prose(question)),
        ("location", defined("location")),
        ("sufficient", typed("boolean")),
    ]);
    record(vec![
        ("names", bounded(question, prose(question))),
        ("attempts", bounded(question, attempt)),
        ("verdict", one_of(["met", "unmet"])),
    ])
}

fn finding(question: Question) -> Json {
    let claims = question.task.claims.iter().map(|claim| &claim.id).filter(|_| question.may_gate_claims());
    record(vec![
        ("gate", one_of(Gate::ALL)),
        ("summary", prose(question)),
        ("evidence", bounded(question, defined("location"))),
        ("status", one_of(["triggered", "review-flag", "indeterminate"])),
        ("items", some_of(question, &question.call.items)),
        ("claims", some_of(question, claims)),
        ("unbounded", typed("boolean")),
    ])
}

fn location(question: Question) -> Json {
    record(vec![("path", prose(question)), ("first_line", typed("integer")), ("last_line", typed("integer"))])
}

fn prose(question: Question) -> Json {
    object! { "type": "string", "maxLength": question.settings.rationale_characters }
}

fn bounded(question: Question, element: Json) -> Json {
    object! { "type": "array", "items": element, "maxItems": question.settings.list_entries }
}

fn some_of<T: Serialize>(question: Question, values: impl IntoIterator<Item = T>) -> Json {
    let values = Vec::from_iter(values);
    let most = question.settings.list_entries.map(|most| values.len().min(most as usize));
    object! { "type": "array", "items": one_of(values), "maxItems": most }
}

fn defined(name: &str) -> Json {
    object! { "$ref": format!("#/$defs/{name}") }
}
