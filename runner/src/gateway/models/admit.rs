//! Which calls to a model go through, and the little that is changed in them.

use std::collections::BTreeMap;

use hyper::{Method, StatusCode};
use scoreproof_ledger::event::Service;
use scoreproof_ledger::json;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::gateway::Settings;
use crate::gateway::exchange::Call;
use crate::gateway::server::Refusal;

/// The calls that name their model. Files, batches and the rest would spend the key out of sight.
const ANTHROPIC_CALLS: &[&str] = &["/v1/messages", "/v1/messages/count_tokens"];
const OPENAI_CALLS: &[&str] =
    &["/chat/completions", "/completions", "/embeddings", "/responses", "/responses/compact"];
/// They let another model answer.
const FALLBACK_FIELDS: &[&str] = &["fallbacks", "models"];
/// They have the provider reach the web.
const WEB_FIELDS: &[&str] =
    &["enable_search", "mcp_servers", "plugins", "search_parameters", "web_search_options"];
/// How the types of tools start that the caller runs itself. Any other may run at the provider.
const OWN_TOOLS: &[&str] = &[
    "apply_patch",
    "bash_",
    "computer",
    "custom",
    "function",
    "local_shell",
    "memory_",
    "namespace",
    "text_editor_",
    "tool_search",
];
const MAX_CHANGES: usize = 20;

/// A body's members, each as its own bytes.
type Fields = BTreeMap<String, Box<RawValue>>;

/// Returns whether the reply will end with a count that the caller did not ask for.
pub fn check(settings: &Settings, call: &mut Call) -> Result<bool, Refusal> {
    let path = call.path.split('?').next().unwrap_or_default();
    let (calls, listing) = match call.service {
        Service::Anthropic => (ANTHROPIC_CALLS, "/v1/models"),
        _ => (OPENAI_CALLS, "/models"),
    };
    // With its own key and no rule to keep, a caller may do all that it could do without the gateway.
    let is_free = call.upstream(settings).key.is_none() && settings.models.is_empty() && !settings.confined;
    let is_call =
        call.method == Method::POST && calls.iter().any(|own| path == *own || is_free && path.ends_with(own));
    if call.method == Method::GET && path == listing || is_free && !is_call {
        return Ok(false);
    } else if !is_call {
        return Err(Refusal(StatusCode::NOT_FOUND, format!("it forwards only {}", calls.join(", "))));
    }
    let completes = path.ends_with("/completions");
    let mut fields: Fields = json::parse(&call.body)
        .map_err(|error| Refusal::rule(format!("the body is not a JSON object: {error}")))?;
    // Some servers read field names in any letter case.
    if let Some(name) =
        fields.keys().find(|name| name.to_uppercase().to_lowercase() != **name && is_ruled(name))
    {
        return Err(Refusal::rule(format!("write `{name}` in lower case")));
    }
    let model = value(&fields, "model").as_str().filter(|model| model.len() <= 200).map(String::from);
    if !settings.models.is_empty() {
        let (asked, pinned) = (model.as_deref().unwrap_or_default(), settings.models.join(", "));
        if !settings.models.iter().any(|pinned| pinned == asked) {
            return Err(Refusal::rule(format!("the model `{asked}` is not pinned; use {pinned}")));
        }
        refuse_any(&fields, FALLBACK_FIELDS, "would let another model answer")?;
    }
    call.model = model;
    if settings.confined {
        keep_off_the_web(&mut fields, &mut call.changes)?;
    }
    let mut options = value(&fields, "stream_options");
    let uncounted = completes && value(&fields, "stream") == true && options["include_usage"] != true;
    if uncounted {
        options = if options.is_object() { options } else { json!({}) };
        options["include_usage"] = true.into();
        fields.insert("stream_options".into(), to_raw_value(&options).expect("it is JSON"));
        call.changes.push("asked for the token count".into());
    }
    if !call.changes.is_empty() {
        call.body = json::encode(&fields).into();
    }
    Ok(uncounted)
}

fn is_ruled(name: &str) -> bool {
    let name = name.to_uppercase().to_lowercase();
    [&["model", "stream", "tools"], FALLBACK_FIELDS, WEB_FIELDS].concat().contains(&&*name)
}

fn value(fields: &Fields, name: &str) -> Value {
    fields.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn refuse_any(fields: &Fields, names: &[&str], why: &str) -> Result<(), Refusal> {
    let is_set =
        |name: &&&str| fields.get(**name).is_some_and(|raw| !matches!(raw.get(), "null" | "false" | "[]"));
    names.iter().find(is_set).map_or(Ok(()), |name| Err(Refusal::rule(format!("`{name}` {why}"))))
}

/// A provider's own search would see past the cutoff. Agents offer it unasked, so it is only removed.
fn keep_off_the_web(fields: &mut Fields, changes: &mut Vec<String>) -> Result<(), Refusal> {
    const WHY: &str = "would have the provider reach the web, which this task does not allow";
    refuse_any(fields, WEB_FIELDS, WHY)?;
    if ["messages", "input", "system"].iter().any(|name| names_an_address(&value(fields, name))) {
        return Err(Refusal::rule(format!("a document or image given by its address {WHY}")));
    }
    let Some(raw) = fields.get("tools").cloned() else { return Ok(()) };
    let mut tools: Vec<&RawValue> = serde_json::from_str(raw.get()).unwrap_or_default();
    tools.retain(|tool| {
        let tool: Value = serde_json::from_str(tool.get()).unwrap_or_default();
        let hosted = tool["type"].as_str().filter(|kind| !OWN_TOOLS.iter().any(|own| kind.starts_with(own)));
        let change = hosted.filter(|_| changes.len() < MAX_CHANGES);
        changes.extend(change.map(|kind| format!("removed the provider's tool `{kind:.100}`")));
        hosted.is_none()
    });
    match (changes.is_empty(), tools.is_empty()) {
        (true, _) => {}
        (false, true) => return Err(Refusal::rule(format!("its only tools {WHY}"))),
        (false, false) => drop(fields.insert("tools".into(), to_raw_value(&tools).expect("it is JSON"))),
    }
    Ok(())
}

/// The arguments of a tool call are the caller's own business, whatever they are named.
fn names_an_address(value: &Value) -> bool {
    let is_address = |value: &Value| value.as_str().is_some_and(|text| !text.starts_with("data:"));
    match value {
        Value::Array(items) => items.iter().any(names_an_address),
        Value::Object(members) if value["type"] != "tool_use" => {
            value["source"]["type"] == "url"
                || [&value["file_url"], &value["image_url"], &value["image_url"]["url"]]
                    .into_iter()
                    .any(is_address)
                || members.values().any(names_an_address)
        }
        _ => false,
    }
}
