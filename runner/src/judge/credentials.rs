//! A model server's key and extra headers, from the variables that the providers' own SDKs read.
//!
//! No option takes them, since a command line is seen by other users and saved with a Slurm job.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use scoreproof_ledger::task::Backend;

use super::Error;
use crate::secrets::Secrets;

/// Local servers take any key, and replacing one such as `x` would wreck every reply.
const SHORTEST_SECRET: usize = 5;
/// A header's value may be a common word, so a shorter one is replaced only in an error.
const SHORTEST_VALUE_IN_ANSWERS: usize = 12;

/// It has no `Debug`, so that it cannot slip into a message.
#[derive(Clone, Default)]
pub(super) struct Credentials {
    /// The variable that held it, and its value.
    pub key: Option<(&'static str, String)>,
    pub headers: HeaderMap,
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Credentials {
    pub(crate) const BEARER_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

    /// Only a provider's own endpoint requires a key. Another host is given a token before Anthropic's own key.
    pub fn from_environment(backend: Backend, is_provider: bool) -> Result<Self, Error> {
        let (keys, headers): (&[_], _) = match backend {
            Backend::OpenAi => (&["OPENAI_API_KEY"], "OPENAI_CUSTOM_HEADERS"),
            Backend::Anthropic if is_provider => {
                (&["ANTHROPIC_API_KEY", Self::BEARER_TOKEN], "ANTHROPIC_CUSTOM_HEADERS")
            }
            Backend::Anthropic => (&[Self::BEARER_TOKEN, "ANTHROPIC_API_KEY"], "ANTHROPIC_CUSTOM_HEADERS"),
            Backend::ClaudeCode => (&["ANTHROPIC_API_KEY"], "ANTHROPIC_CUSTOM_HEADERS"),
        };
        let key = keys.iter().find_map(|name| Some((*name, variable(name)?)));
        match &key {
            None if is_provider || backend == Backend::ClaudeCode => return Err(Error::NoKey(keys[0])),
            Some((name, key)) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(Error::BadKey(name));
            }
            _ => {}
        }
        let header = |(line, number): (&str, usize)| {
            let parsed = line.split_once(':').and_then(|(name, value)| {
                let mut value =
                    HeaderValue::from_str(value.trim()).ok().filter(|value| value.to_str().is_ok())?;
                value.set_sensitive(true);
                Some((HeaderName::from_bytes(name.trim().as_bytes()).ok()?, value))
            });
            parsed.ok_or(Error::BadHeader { variable: headers, line: number })
        };
        let lines = variable(headers).unwrap_or_default();
        let lines = lines.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        Ok(Self { key, headers: lines.map(header).collect::<Result<_, _>>()? })
    }

    pub(crate) fn header_lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()))
    }

    pub(crate) fn key_secret(&self) -> Secrets {
        Secrets::new(
            self.key.iter().filter(|(_, key)| key.len() >= SHORTEST_SECRET).map(|(name, key)| (*name, key)),
        )
    }

    /// What is replaced in a reply from `model`. A header that only names the model is no secret.
    pub fn secrets(&self, model: &str, is_answer: bool) -> Secrets {
        let shortest = if is_answer { SHORTEST_VALUE_IN_ANSWERS } else { SHORTEST_SECRET };
        let values =
            self.header_lines().map(|(name, value)| (name, value.strip_prefix("Bearer ").unwrap_or(value)));
        self.key_secret()
            .and(Secrets::new(values.filter(|(_, value)| value.len() >= shortest && !model.contains(value))))
    }
}
