//! Reads a TOML file against its JSON Schema, so that one pass finds every wrong key and value.
//!
//! What is wrong is reported, then replaced by the likeliest intent or a blank, so that the checks of
//! meaning still run. Each table gains an `@` key, which holds its [`Place`].

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::problem::{LIKELY, Place, Problems, nearest, suggestion};

/// What word processors put in place of spaces and quotes.
const LOOKALIKES: [char; 5] = ['\u{a0}', '“', '”', '‘', '’'];

/// `None` if the file is not TOML.
pub(super) fn read<T: DeserializeOwned>(
    file: &str,
    text: &str,
    schema: &Value,
    problems: &mut Problems,
) -> Option<T> {
    let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut reader = Reader { file, line_ends, root: schema, problems };
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut lines = std::collections::BTreeSet::new();
    for error in &errors {
        let place = reader.place(error.span().map_or(0, |span| span.start));
        if lines.len() < 20 && lines.insert(place.line) {
            let pasted = text.lines().nth(place.line - 1).is_some_and(|line| line.contains(LOOKALIKES));
            let cause = if pasted { "; this line has a no-break space or a curly quote" } else { "" };
            reader.problems.add(&place, format!("not valid TOML: {}{cause}", error.message()));
        }
    }
    let value = errors.is_empty().then(|| reader.table(table.get_ref(), 0, schema))?;
    problems.ok(&Place::new(file, 1), serde_json::from_value(value))
}

struct Reader<'a> {
    file: &'a str,
    line_ends: Vec<usize>,
    root: &'a Value,
    problems: &'a mut Problems,
}

impl<'a> Reader<'a> {
    fn place(&self, offset: usize) -> Place {
        Place::new(self.file, 1 + self.line_ends.partition_point(|end| *end < offset))
    }

    /// Looks through references, and through the `null` alternative of an optional key.
    fn resolve(&self, schema: &'a Value) -> &'a Value {
        let referred = schema["$ref"].as_str().and_then(|pointer| self.root.pointer(&pointer[1..]));
        referred.or(schema["anyOf"].get(0)).map_or(schema, |inner| self.resolve(inner))
    }

    fn table(&mut self, table: &DeTable, offset: usize, schema: &'a Value) -> Value {
        let properties = &schema["properties"];
        let names = || properties.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let mut place = self.place(offset);
        let mut object = Map::new();
        for (key, value) in table {
            let at = self.place(key.span().start);
            let mut name: &str = key.get_ref();
            if properties.get(name).is_none() {
                self.problems.add(&at, format!("unknown key `{name}`{}", suggestion(name, names())));
                match nearest(name, names()) {
                    Some((meant, likeness)) if likeness >= LIKELY && !table.contains_key(meant) => {
                        name = meant
                    }
                    _ => continue,
                }
            }
            place.keys.insert(name.into(), at.line);
            object.extend(self.value(name, value, &properties[name]).map(|value| (name.into(), value)));
        }
        for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            if !place.keys.contains_key(name) {
                self.problems.add(&place, format!("`{name}` is missing"));
            } else if object.get(name).is_some_and(|value| value == "") {
                self.problems.add(&place.key(name), format!("`{name}` is empty"));
            }
            object.entry(name).or_insert_with(|| blank(self.resolve(&properties[name])));
        }
        object.insert("@".into(), json!(place));
        object.into()
    }

    fn value(&mut self, name: &str, value: &Spanned<DeValue>, schema: &'a Value) -> Option<Value> {
        let schema = self.resolve(schema);
        let (offset, choices) = (value.span().start, choices(schema));
        let read = match (kind(schema), value.get_ref()) {
            ("object", DeValue::Table(table)) => Some(self.table(table, offset, schema)),
            ("array", DeValue::Array(values)) => {
                Some(values.iter().filter_map(|value| self.value(name, value, &schema["items"])).collect())
            }
            ("array", _) => return Some(self.value(name, value, &schema["items"]).into_iter().collect()),
            ("boolean", DeValue::Boolean(flag)) => Some(json!(flag)),
            ("integer", value) => text(value).and_then(|text| text.parse::<u32>().ok()).map(Value::from),
            ("string", value) if choices.is_empty() => text(value).map(Value::from),
            ("string", value) => text(value).and_then(|text| {
                let text = text.to_lowercase().replace(['_', ' '], "-");
                choices.contains(&text.as_str()).then(|| text.into())
            }),
            _ => None,
        };
        if read.is_none() {
            let expected = match kind(schema) {
                "object" => "a table",
                "boolean" => "true or false, without quotes",
                "integer" => "a whole number from 0 to 4294967295",
                _ if choices.is_empty() => "text or a number",
                _ => &format!("one of {}", choices.join(", ")),
            };
            self.problems.add(&self.place(offset), format!("`{name}` must be {expected}"));
        }
        read
    }
}

/// Numbers and dates keep the digits that were typed.
fn text(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.trim().into()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Datetime(date) => Some(date.to_string()),
        DeValue::Boolean(_) | DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

fn kind(schema: &Value) -> &str {
    schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("string")
}

fn choices(schema: &Value) -> Vec<&str> {
    schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn blank(schema: &Value) -> Value {
    match kind(schema) {
        "array" => json!([]),
        "integer" => json!(0),
        _ => json!(choices(schema).first().unwrap_or(&"")),
    }
}
