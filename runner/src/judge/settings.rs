//! Changes that an operator makes to a judge's delivery or settings, each written `KEY=VALUE`.

use scoreproof_ledger::event::{Api, Delivery, Enforcement};
use scoreproof_ledger::task::{Backend, JudgeSettings, JudgeSpec};
use scoreproof_rules::judge::pin::Pin;
use scoreproof_rules::judge::wire::names;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, Options};

/// Room for a model that thinks before it answers, as the largest do by default.
pub(super) const USUAL_OUTPUT_TOKENS: u32 = 64_000;

#[derive(Clone, Debug)]
pub struct Change {
    key: String,
    value: String,
}

impl std::str::FromStr for Change {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
        Ok(Self { key: key.trim().to_ascii_lowercase().replace('-', "_"), value: value.trim().into() })
    }
}

impl Change {
    /// An empty value unsets a field.
    fn apply<T: Serialize + DeserializeOwned>(&self, to: &T) -> Result<T, Error> {
        let Self { key, value } = self;
        let mut fields = serde_json::json!(to);
        if fields.get(key).is_none() {
            let keys = Vec::from_iter(fields.as_object().into_iter().flatten().map(|(key, _)| key.as_str()));
            return Err(Error::Setting(format!("`{key}` is not one of {}", keys.join(", "))));
        }
        let mut set = |value| {
            fields[key] = value;
            T::deserialize(&fields)
        };
        let literal = if value.is_empty() { Ok(Value::Null) } else { value.parse() };
        let changed = literal.and_then(&mut set).or_else(|_| set(value.as_str().into()));
        changed.map_err(|error| Error::Setting(format!("`{key}={value}`: {error}")))
    }
}

fn changed<T: Serialize + DeserializeOwned>(value: T, changes: &[Change]) -> Result<T, Error> {
    changes.iter().try_fold(value, |value, change| change.apply(&value))
}

/// The delivery on record, or else the usual one for `endpoint`, with the operator's changes. `None` for code.
pub(super) fn delivery(
    Pin { judge, settings }: Pin,
    recorded: Option<&Delivery>,
    endpoint: &str,
    options: &Options,
) -> Result<Option<Delivery>, Error> {
    let JudgeSpec::Model(backend, model) = judge else { return Ok(None) };
    let api = match backend {
        Backend::OpenAi
            if names::is_openai_model(model) || endpoint.starts_with("https://api.openai.com/") =>
        {
            Api::Responses
        }
        Backend::OpenAi => Api::Chat,
        Backend::Anthropic if endpoint.contains("/projects/") && endpoint.contains("/locations/") => {
            Api::Vertex
        }
        Backend::Anthropic => Api::Messages,
        Backend::ClaudeCode => Api::ClaudeCode,
    };
    // The default that tasks freeze is part of their ids, so it is raised here instead.
    let is_default = settings.max_output_tokens == JudgeSettings::default().max_output_tokens;
    let usual = Delivery {
        api,
        model: model.clone(),
        max_output_tokens: Some(if is_default { USUAL_OUTPUT_TOKENS } else { settings.max_output_tokens }),
        // Anthropic refuses every bound on a size, and long lists of values.
        schema: if *backend == Backend::OpenAi { Enforcement::Full } else { Enforcement::Shape },
        pdf: settings.pdf,
        cache: true,
    };
    changed_delivery(*backend, recorded.cloned().unwrap_or(usual), &options.delivery).map(Some)
}

pub(super) fn changed_delivery(
    backend: Backend,
    delivery: Delivery,
    changes: &[Change],
) -> Result<Delivery, Error> {
    let delivery = changed(delivery, changes)?;
    let name = format!("{}:{}", backend.name(), delivery.model);
    if !Api::all_of(backend).contains(&delivery.api) {
        let apis = serde_json::json!(Api::all_of(backend));
        Err(Error::Setting(format!("the `api` of {name} is one of {apis}")))
    } else if name.len() > 300 || name.parse::<JudgeSpec>().is_err() {
        Err(Error::Setting("`model` is the name that the server has for the judge".into()))
    } else if delivery.max_output_tokens == Some(0) {
        Err(Error::Setting("`max_output_tokens` must be above 0".into()))
    } else {
        Ok(delivery)
    }
}

pub(super) fn changed_settings(settings: &JudgeSettings, changes: &[Change]) -> Result<JudgeSettings, Error> {
    let new = changed(settings.clone(), changes)?;
    if (new.max_output_tokens, new.pdf) != (settings.max_output_tokens, settings.pdf) {
        Err(Error::Setting(
            "`max_output_tokens` and `pdf` need no amendment: give them with --delivery".into(),
        ))
    } else if new.temperature.is_some_and(|value| !(0.into()..=2.into()).contains(&value)) {
        Err(Error::Setting("`temperature` must be a decimal from 0 to 2".into()))
    } else {
        Ok(new)
    }
}
