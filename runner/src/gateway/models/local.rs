//! Keeps a confined agent's requests to what is known to stay off the web.
//!
//! A provider's own search would see past the cutoff. Agents offer it unasked, so it is taken out of a list
//! of tools. Anything else that is not known to be local is refused.

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::body::{Fields, refuse_any, set, value};
use crate::gateway::server::Refusal;

pub const WHY: &str = "could have the provider reach the web, which this task does not allow";
pub const WEB_FIELDS: &[&str] =
    &["enable_search", "mcp_servers", "plugins", "search_parameters", "web_search_options"];
/// The types of tools that the caller runs, or that only choose among its own. Anthropic's end in a date.
const TOOLS: &[&str] = &[
    "apply_patch",
    "bash",
    "browser_toolset",
    "clock",
    "computer",
    "computer_toolset",
    "computer_use_preview",
    "custom",
    "function",
    "local_shell",
    "memory",
    "namespace",
    "shell",
    "text_editor",
    "tool_search",
    "tool_search_tool_bm25",
    "tool_search_tool_regex",
    "wait",
];
/// The types of Responses' input items, beside the calls of those tools and their outputs.
const ITEMS: &[&str] = &[
    "additional_tools",
    "agent_message",
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "context_compaction",
    "current_time_reminder",
    "custom_tool_call",
    "custom_tool_call_output",
    "item_reference",
    "message",
    "reasoning",
    "reasoning_deadline",
    "tool_search_output",
];
/// The types of a message's parts, in Messages and in Chat Completions.
const PARTS: &[&str] = &[
    "compaction",
    "document",
    "file",
    "image",
    "image_url",
    "input_audio",
    "redacted_thinking",
    "refusal",
    "search_result",
    "text",
    "thinking",
    "tool_addition",
    "tool_removal",
    "tool_result",
    "tool_search_tool_result",
    "tool_use",
    "video_url",
];
/// Ways to choose among the tools, beside naming one.
const CHOICES: &[&str] = &["allowed_tools", "any", "auto", "none", "tool"];
/// What they hold is the caller's own business, whatever it is named.
const OPAQUE: &[&str] =
    &["arguments", "input_examples", "input_schema", "metadata", "output_schema", "parameters", "schema"];
const MAX_CHANGES: usize = 20;

pub fn keep_off_the_web(fields: &mut Fields, changes: &mut Vec<String>) -> Result<(), Refusal> {
    refuse_any(fields, WEB_FIELDS, WHY)?;
    let mut removed = Vec::new();
    if remove_hosted(fields, &mut removed) == Some(0) {
        return Err(Refusal::rule(format!("its only tools {WHY}")));
    }
    remove_hosted_from_items(fields, &mut removed);
    changes.extend(
        removed.iter().take(MAX_CHANGES).map(|kind| format!("removed the provider's tool `{kind:.100}`")),
    );

    // What is too deep to be read could hold anything.
    let read = fields.iter().map(|(name, raw)| Some((name.clone(), serde_json::from_str(raw.get()).ok()?)));
    let body = read.collect::<Option<_>>().map(Value::Object);
    let body = body.ok_or_else(|| Refusal::rule("the body is nested too deeply to be checked"))?;
    let stored = body["prompt"].is_object().then(|| "a stored prompt".into());
    let found = stored.or_else(|| unknown_item(&body)).or_else(|| hosted_within(&body));
    found.map_or(Ok(()), |what| Err(Refusal::rule(format!("{what} {WHY}"))))
}

/// Takes hosted tools out of `holder`'s list. If there were any, it says how many tools are left.
fn remove_hosted(holder: &mut Fields, removed: &mut Vec<String>) -> Option<usize> {
    let tools = value(holder, "tools");
    let hosted = Vec::from_iter(tools.as_array()?.iter().map(hosted_kind));
    hosted.iter().any(Option::is_some).then_some(())?;
    let raw: Vec<Box<RawValue>> = serde_json::from_str(holder["tools"].get()).ok()?;
    let local =
        Vec::from_iter(raw.iter().zip(&hosted).filter(|(_, hosted)| hosted.is_none()).map(|(tool, _)| tool));
    set(holder, "tools", &local);
    removed.extend(hosted.iter().flatten().cloned());
    Some(local.len())
}

fn remove_hosted_from_items(fields: &mut Fields, removed: &mut Vec<String>) {
    let items = fields.get("input").and_then(|raw| serde_json::from_str(raw.get()).ok());
    let (mut items, before): (Vec<Box<RawValue>>, _) = (items.unwrap_or_default(), removed.len());
    for item in &mut items {
        if let Ok(mut members) = serde_json::from_str::<Fields>(item.get())
            && remove_hosted(&mut members, removed).is_some()
        {
            *item = to_raw_value(&members).expect("it is JSON");
        }
    }
    if removed.len() > before {
        set(fields, "input", &items);
    }
}

/// The type of a tool that may run at the provider, or of one such within it.
fn hosted_kind(tool: &Value) -> Option<String> {
    let Some(kind) = tool["type"].as_str() else {
        // Anthropic's own tools need no type, and Gemini's hosted ones have no name.
        return (!tool["name"].is_string()).then(|| "unnamed".into());
    };
    let is_dated =
        |date: &str| date.len() == "YYYYMMDD".len() && date.bytes().all(|byte| byte.is_ascii_digit());
    let undated =
        kind.rsplit_once('_').filter(|(_, date)| is_dated(date)).map_or(kind, |(undated, _)| undated);
    match TOOLS.contains(&undated) && !runs_in_a_container(tool) {
        true => elements(&tool["tools"]).find_map(hosted_kind),
        false => Some(kind.into()),
    }
}

fn runs_in_a_container(shell: &Value) -> bool {
    shell["environment"].is_object() && shell["environment"]["type"] != "local"
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn unknown_item(body: &Value) -> Option<String> {
    let is_item = |item: &Value, kind: &str| {
        let tool = kind.strip_suffix("_call").or(kind.strip_suffix("_call_output"));
        ITEMS.contains(&kind) || tool.is_some_and(|tool| TOOLS.contains(&tool)) && !runs_in_a_container(item)
    };
    let is_part = |part: &Value, kind: &str| {
        let searches_tools = part["name"].as_str().is_some_and(|name| name.starts_with("tool_search_tool"));
        PARTS.contains(&kind) || kind == "server_tool_use" && searches_tools
    };
    let is_choice = |_: &Value, kind: &str| CHOICES.contains(&kind) || TOOLS.contains(&kind);
    let unknown = |value: &Value, is_known: &dyn Fn(&Value, &str) -> bool| {
        let kind = value["type"].as_str().filter(|kind| !is_known(value, kind))?;
        Some(format!("an item of the type `{kind:.100}`"))
    };
    let mut parts = elements(&body["messages"]).flat_map(|message| elements(&message["content"]));
    (elements(&body["input"]).find_map(|item| unknown(item, &is_item)))
        .or_else(|| parts.find_map(|part| unknown(part, &is_part)))
        .or_else(|| unknown(&body["tool_choice"], &is_choice))
}

/// A hosted tool or a web address, wherever it stands.
fn hosted_within(value: &Value) -> Option<String> {
    let members = match value {
        Value::Array(items) => return items.iter().find_map(hosted_within),
        Value::Object(members) if value["type"] != "tool_use" && value["type"] != "server_tool_use" => {
            members
        }
        _ => return None,
    };
    let is_address = |given: &Value| {
        given.as_str().or(given["url"].as_str()).is_some_and(|text| !text.starts_with("data:"))
    };
    if value["source"]["type"] == "url"
        || ["file_url", "image_url", "video_url"].iter().any(|name| is_address(&value[name]))
    {
        return Some("a document or image given by its address".into());
    }
    let lists = [&value["tools"], &value["tools"]["add"], &value["tools"]["replace"]];
    let defined = Some(&value["definition"]).filter(|_| value["type"] == "tool_definition");
    let hosted = lists.into_iter().flat_map(elements).chain(defined).find_map(hosted_kind);
    let mut open = members.iter().filter(|(name, _)| !OPAQUE.contains(&name.as_str()));
    hosted
        .map(|kind| format!("the tool `{kind:.100}`"))
        .or_else(|| open.find_map(|(_, member)| hosted_within(member)))
}
