//! A request's members, each as its own bytes, so that what is not changed goes on exactly as it came.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::gateway::server::Refusal;

pub type Fields = BTreeMap<String, Box<RawValue>>;

pub fn value(fields: &Fields, name: &str) -> Value {
    fields.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

pub fn set(fields: &mut Fields, name: &str, value: &impl Serialize) {
    fields.insert(name.into(), to_raw_value(value).expect("it is JSON"));
}

pub fn refuse_any(fields: &Fields, names: &[&str], why: &str) -> Result<(), Refusal> {
    let is_set =
        |name: &&&str| fields.get(**name).is_some_and(|raw| !matches!(raw.get(), "null" | "false" | "[]"));
    names.iter().find(is_set).map_or(Ok(()), |name| Err(Refusal::rule(format!("`{name}` {why}"))))
}
