//! Which calls to a model go through, and the little that is changed in them.

use hyper::{Method, StatusCode};
use jiff::civil::Date;
use scoreproof_ledger::event::Service;
use scoreproof_ledger::json;
use serde_json::json;

use super::body::{Fields, refuse_any, set, value};
use super::local::{self, WEB_FIELDS};
use crate::gateway::exchange::Call;
use crate::gateway::server::Refusal;
use crate::gateway::{Settings, default_url};

/// The calls that name their model. Files, batches and the rest would spend the key out of sight.
const ANTHROPIC_CALLS: &[&str] = &["/v1/messages", "/v1/messages/count_tokens"];
const OPENAI_CALLS: &[&str] = &[
    "/chat/completions",
    "/completions",
    "/embeddings",
    "/responses",
    "/responses/compact",
    "/responses/input_tokens",
];
/// Codex's web search and image tools, which a confined agent does not get.
const OPENAI_WEB_CALLS: &[&str] = &["/alpha/search", "/images/edits", "/images/generations"];
/// They let another model answer.
const FALLBACK_FIELDS: &[&str] = &["fallbacks", "models"];
const READ_FIELDS: &[&str] = &["input", "messages", "model", "prompt", "stream", "tool_choice", "tools"];

/// Returns whether the reply will end with a count that the caller did not ask for.
pub fn check(settings: &Settings, call: &mut Call) -> Result<bool, Refusal> {
    let path = call.path.split('?').next().unwrap_or_default();
    let (calls, web_calls, listing) = match call.service {
        Service::Anthropic => (ANTHROPIC_CALLS, [].as_slice(), "/v1/models"),
        _ => (OPENAI_CALLS, OPENAI_WEB_CALLS, "/models"),
    };
    if settings.confined && web_calls.contains(&path) {
        return Err(Refusal::rule(format!("{path} {}", local::WHY)));
    }
    let calls = [calls, if settings.confined { &[] } else { web_calls }].concat();
    // With its own key and no rule to keep, a caller may do all that it could do without the gateway.
    let is_free = call.upstream(settings).key.is_none() && settings.models.is_empty() && !settings.confined;
    let is_call =
        call.method == Method::POST && calls.iter().any(|own| path == *own || is_free && path.ends_with(own));
    if call.method == Method::GET && path.strip_prefix(listing).is_some_and(is_all_or_one_model)
        || is_free && !is_call
    {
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
    call.model = value(&fields, "model").as_str().filter(|model| model.len() <= 200).map(String::from);
    if !settings.models.is_empty() {
        let asked = call.model.take().unwrap_or_default();
        let Some(pinned) = pinned_for(settings, &asked) else {
            let pinned = settings.models.join(", ");
            return Err(Refusal::rule(format!("the model `{asked}` is not pinned; use {pinned}")));
        };
        if *pinned != asked {
            set(&mut fields, "model", pinned);
            call.changes.push(format!("asked `{pinned}` in place of `{asked}`"));
        }
        call.model = Some(pinned.clone());
        refuse_any(&fields, FALLBACK_FIELDS, "would let another model answer")?;
    }
    if settings.confined {
        local::keep_off_the_web(&mut fields, &mut call.changes)?;
    }
    let mut options = value(&fields, "stream_options");
    // Some other hosts refuse the option, which must not break a caller that the gateway only records.
    let may_ask = !is_free || call.upstream(settings).url == default_url(call.service);
    let uncounted =
        may_ask && completes && value(&fields, "stream") == true && options["include_usage"] != true;
    if uncounted {
        options = if options.is_object() { options } else { json!({}) };
        options["include_usage"] = true.into();
        set(&mut fields, "stream_options", &options);
        call.changes.push("asked for the token count".into());
    }
    if !call.changes.is_empty() {
        call.body = json::encode(&fields).into();
    }
    Ok(uncounted)
}

fn is_ruled(name: &str) -> bool {
    let name = name.to_uppercase().to_lowercase();
    [READ_FIELDS, FALLBACK_FIELDS, WEB_FIELDS].concat().contains(&&*name)
}

fn is_all_or_one_model(rest: &str) -> bool {
    let is_plain =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte));
    rest.is_empty() || rest.strip_prefix('/').is_some_and(|name| !name.starts_with('.') && is_plain(name))
}

/// The pinned model that a name stands for. Two dates are two models.
fn pinned_for<'a>(settings: &'a Settings, asked: &str) -> Option<&'a String> {
    let (mut pinned, undated) = (settings.models.iter(), without_date(asked));
    let exact = pinned.clone().find(|pinned| *pinned == asked);
    exact
        .or_else(|| pinned.find(|pinned| *pinned == undated || without_date(pinned) == asked))
        .or_else(|| settings.model_aliases.get(asked).or(settings.model_aliases.get(undated)))
}

/// OpenAI's snapshots end in `-2024-08-06`, and Anthropic's in `-20250805`.
fn without_date(model: &str) -> &str {
    let mut cuts = model.match_indices('-').map(|(at, _)| model.split_at(at));
    cuts.find(|(_, end)| end.len() <= "-YYYY-MM-DD".len() && end[1..].parse::<Date>().is_ok())
        .map_or(model, |(name, _)| name)
}
