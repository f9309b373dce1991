//! The data set's JSON files. People edited them, so shapes and spellings are read loosely.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use scoreproof_rules::judge::checks::citations::title_key;
use serde_json::Value;

/// JSON5 is read by recursion without a limit, so a file with more of these must be strict JSON.
const MAX_BRACKETS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The data set's own if those are distinct numbers, else its place in the list.
    pub id: String,
    pub name: String,
    pub description: String,
}

/// Also reads a code fence around it, comments, stray backslashes, and commas too many or too few.
fn parse(text: &str) -> Result<Value, String> {
    static NO_COMMA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(["}\]0-9])[ \t，]*(\n\s*["{\[])"#).expect("a valid pattern"));
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\\["\\/]|\\u[0-9a-fA-F]{4})|\\"#).expect("a valid pattern"));
    serde_json::from_str(text).or_else(|error| {
        let inside =
            text.strip_prefix("```").and_then(|rest| rest.split_once('\n')).map_or(text, |(_, rest)| rest);
        let mended = NO_COMMA.replace_all(inside.trim_end_matches('`'), "$1,$2");
        let escape = |found: &regex::Captures| found.get(1).map_or(r"\\", |valid| valid.as_str()).to_owned();
        let mended = ESCAPE.replace_all(&mended, escape);
        let shallow = mended.matches(['[', '{']).count() <= MAX_BRACKETS;
        shallow
            .then(|| json5::from_str(&mended).ok())
            .flatten()
            .ok_or_else(|| format!("is not JSON ({error})"))
    })
}

/// The value of the first of `names` that `object` has, in any letter case.
fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let fields = object.as_object()?;
    names
        .iter()
        .find_map(|name| fields.iter().find(|(key, _)| title_key(key) == *name))
        .map(|(_, value)| value)
}

/// The file's list: the file itself, the field of that name, or else its only list.
fn list(text: &str, names: &[&str]) -> Result<Vec<Value>, String> {
    let file = parse(text)?;
    let lists: Vec<&Value> = file.as_object().into_iter().flatten().map(|(_, value)| value).collect();
    let lists: Vec<&Value> = lists.into_iter().filter(|value| value.is_array()).collect();
    match field(&file, names).or(lists.first().copied().filter(|_| lists.len() == 1)).unwrap_or(&file) {
        Value::Array(values) => Ok(values.clone()),
        Value::Null => Ok(Vec::new()),
        _ => Err(format!("has no list called `{}`", names[0])),
    }
}

/// A value on one line.
fn words(value: &Value) -> String {
    match value {
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The distinct names in a list of texts or objects.
fn names(values: &[Value]) -> Vec<String> {
    let mut seen = BTreeSet::from([String::new()]);
    let name = |value| words(field(value, &["title", "name"]).unwrap_or(value));
    values.iter().map(name).filter(|name| seen.insert(title_key(name))).collect()
}

pub(super) fn references(text: &str) -> Result<Vec<String>, String> {
    Ok(names(&list(text, &["references"])?))
}

/// `MBPP` and `MBPP+` are two benchmarks, so these are not merged as titles are.
pub(super) fn benchmarks(text: &str) -> Result<Vec<String>, String> {
    Ok(list(text, &["list", "benchmarks"])?.iter().map(words).filter(|name| !name.is_empty()).collect())
}

pub(super) fn modules(text: &str) -> Result<Vec<Module>, String> {
    let module = |value: &Value| Module {
        id: field(value, &["id"]).map(words).unwrap_or_default(),
        name: words(field(value, &["name", "modulename", "module", "title"]).unwrap_or(value)),
        description: field(value, &["description", "function", "details"]).map(words).unwrap_or_default(),
    };
    let mut modules: Vec<Module> = list(text, &["modules"])?.iter().map(module).collect();
    modules.retain(|module| !module.name.is_empty() || !module.description.is_empty());
    let ids: BTreeSet<u16> = modules.iter().filter_map(|module| module.id.parse().ok()).collect();
    let usable = ids.len() == modules.len();
    for (module, place) in modules.iter_mut().zip(1_u16..=u16::MAX) {
        module.id = module.id.parse().ok().filter(|_| usable).unwrap_or(place).to_string();
    }
    Ok(modules)
}

/// Names with their values as written. Groups are flattened, with dots between their names.
pub(super) fn parameters(text: &str) -> Result<Vec<(String, String)>, String> {
    let file = parse(text)?;
    let mut parameters = Vec::new();
    match field(&file, &["parameters", "hyperparameters"]).unwrap_or(&file) {
        Value::Array(rows) => rows.iter().for_each(|row| flatten("", row, &mut parameters)),
        group => flatten("", group, &mut parameters),
    }
    Ok(parameters)
}

fn flatten(name: &str, value: &Value, parameters: &mut Vec<(String, String)>) {
    match (field(value, &["value"]), value) {
        (Some(inner), _) => flatten(&field(value, &["name"]).map_or(name.into(), words), inner, parameters),
        (None, Value::Object(group)) => group.iter().for_each(|(key, inner)| {
            flatten(format!("{name}.{key}").trim_start_matches('.').trim(), inner, parameters);
        }),
        (None, _) => parameters.extend(
            Some((name.into(), words(value))).filter(|(_, value)| !name.is_empty() && !value.is_empty()),
        ),
    }
}
