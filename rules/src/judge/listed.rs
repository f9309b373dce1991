//! Turns an answer as a model writes it, in lists, into one that is keyed by id.
//!
//! A schema with a key for each item grows with the rubric, and providers refuse large schemas. A list
//! cannot keep a model from repeating or missing an id, so that is checked here and in [`super::answer`].

use std::collections::BTreeMap;

use scoreproof_ledger::json;
use scoreproof_ledger::task::Call;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ordered::{Json, json as to_json};

type Fields = BTreeMap<String, Json>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cell {
    column: String,
    value: String,
}

/// A part that is keyed already stays as it is.
pub(super) fn keyed(call: &Call, text: &str) -> Result<Json, String> {
    let mut answer: Fields = json::parse(unfenced(text).as_bytes()).map_err(|error| error.to_string())?;
    for (name, list) in answer.iter_mut().filter(|(_, value)| value.get().starts_with('[')) {
        let by_id = match name.as_str() {
            "items" | "claims" => by_id(list, |_, fields| Ok(to_json(fields))),
            "outcomes" => by_id(list, |_, fields| only("outcome", fields)),
            "worksheets" => by_id(list, |id, fields| rows(call, id, &only("rows", fields)?)),
            _ => continue,
        };
        *list = by_id.map_err(|fault| format!("in `{name}`, {fault}"))?;
    }
    Ok(to_json(answer))
}

/// Where nothing enforces the schema, most models put their JSON in a Markdown fence.
pub fn unfenced(text: &str) -> &str {
    let inner = text.trim_ascii().strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    inner.map_or(text, |inner| inner.strip_prefix("json").unwrap_or(inner))
}

fn by_id(list: &RawValue, value: impl Fn(&str, Fields) -> Result<Json, String>) -> Result<Json, String> {
    let elements: Vec<Fields> = serde_json::from_str(list.get()).map_err(|_| "an element is no object")?;
    let entry = |mut fields: Fields| {
        let id = fields.remove("id").and_then(|id| serde_json::from_str::<String>(id.get()).ok());
        let id = id.ok_or("an element has no `id`")?;
        value(&id, fields).map(|value| (id, value))
    };
    each_once(elements.into_iter().map(entry).collect::<Result<_, String>>()?)
}

fn each_once(entries: Vec<(String, Json)>) -> Result<Json, String> {
    let mut keyed = Fields::new();
    for (id, value) in entries {
        if keyed.insert(id.clone(), value).is_some() {
            return Err(format!("`{id:.100}` stands twice"));
        }
    }
    Ok(to_json(keyed))
}

fn only(name: &str, mut fields: Fields) -> Result<Json, String> {
    let value = fields.remove(name).filter(|_| fields.is_empty());
    value.ok_or_else(|| format!("an element must have an `id` and `{name}`, and nothing else"))
}

fn rows(call: &Call, worksheet: &str, rows: &RawValue) -> Result<Json, String> {
    let rows: Vec<Vec<Cell>> = serde_json::from_str(rows.get()).map_err(|_| "a row is no list of cells")?;
    let row =
        |cells: Vec<Cell>| each_once(cells.into_iter().map(|it| (it.column, to_json(it.value))).collect());
    let mut rows = rows.into_iter().map(row).collect::<Result<Vec<_>, _>>()?;
    let single = call.worksheets.iter().any(|sheet| sheet.id == worksheet && sheet.single);
    Ok(if single && rows.len() == 1 { rows.remove(0) } else { to_json(rows) })
}
