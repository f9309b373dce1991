//! Posts a request to a model server, once.

use std::io::Read as _;
use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use scoreproof_ledger::event::{Api, Delivery};
use scoreproof_rules::judge::wire::ANTHROPIC_VERSION;

use super::credentials::Credentials;
use super::{Error, Received};

/// The longest silence, before the reply or within it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: u64 = 48 << 20;
const IN_MODEL_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');

pub(super) struct Http {
    client: reqwest::blocking::Client,
    endpoint: String,
    credentials: Credentials,
}

impl Http {
    pub fn new(endpoint: &str, credentials: &Credentials) -> Result<Self, Error> {
        let client = crate::http::builder().timeout(IDLE_TIMEOUT).build();
        let client = client.map_err(|error| Error::Http(crate::http::describe(&error)))?;
        Ok(Self { client, endpoint: endpoint.into(), credentials: credentials.clone() })
    }

    pub fn send(&self, delivery: &Delivery, body: &[u8]) -> Result<Received, String> {
        let url = match delivery.api {
            Api::Responses => self.openai_url("responses"),
            Api::Chat => self.openai_url("chat/completions"),
            Api::Messages | Api::ClaudeCode => {
                format!("{}/v1/messages", self.endpoint.trim_end_matches("/v1"))
            }
            Api::Vertex => {
                let model = utf8_percent_encode(&delivery.model, IN_MODEL_NAMES);
                format!("{}/publishers/anthropic/models/{model}:streamRawPredict", self.endpoint)
            }
        };
        self.post(&url, delivery.api == Api::Messages, body)
    }

    pub(crate) fn embed(&self, body: &[u8]) -> Result<Received, String> {
        self.post(&self.openai_url("embeddings"), false, body)
    }

    /// People give a server's address with and without `/v1`.
    fn openai_url(&self, route: &str) -> String {
        let has_path = self.endpoint.splitn(4, '/').nth(3).is_some();
        format!("{}{}/{route}", self.endpoint, if has_path { "" } else { "/v1" })
    }

    fn request(&self, url: &str, is_messages: bool) -> RequestBuilder {
        let mut request = self.client.post(url).header(CONTENT_TYPE, "application/json");
        if is_messages {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        let request = match &self.credentials.key {
            Some((name, key)) if is_messages && *name != Credentials::BEARER_TOKEN => {
                request.header("x-api-key", key)
            }
            Some((_, key)) => request.bearer_auth(key),
            None => request,
        };
        // These replace any of the same name.
        request.headers(self.credentials.headers.clone())
    }

    fn post(&self, url: &str, is_messages: bool, body: &[u8]) -> Result<Received, String> {
        let response = self.request(url, is_messages).body(body.to_vec()).send();
        let response =
            response.map_err(|error| format!("no reply from {url}: {}", crate::http::describe(&error)))?;
        let (status, headers) = (response.status().as_u16().into(), response.headers().clone());
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let mut reply = Vec::new();
        // What arrived before a break is evidence too, and reads as a reply that was cut off.
        let _ = response.take(MAX_REPLY_BYTES).read_to_end(&mut reply);
        Ok(Received {
            request_id: header("request-id")
                .or(header("x-request-id"))
                .map(|id| id.chars().take(200).collect()),
            retry_after: retry_after(header("retry-after-ms"), header("retry-after")),
            should_retry: header("x-should-retry").and_then(|value| value.parse().ok()),
            ..Received::new(status, reply)
        })
    }
}

/// `Retry-After` is seconds or a date.
fn retry_after(milliseconds: Option<&str>, header: Option<&str>) -> Option<Duration> {
    let seconds =
        |text: &str, scale: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * scale).ok();
    let until = |text: &str| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    milliseconds
        .and_then(|text| seconds(text, 0.001))
        .or_else(|| header.and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
}
