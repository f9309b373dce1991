//! Carries a request's bytes to a model and its reply's bytes back. It reads neither.

use std::time::Duration;

use reqwest::Url;
use scoreproof_ledger::Ledger;
use scoreproof_ledger::event::JudgeConfigured;
use scoreproof_ledger::task::{Backend, Call, JudgeSpec};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::FailureKind;

use super::claude_code::ClaudeCode;
use super::http::Http;
use super::{Error, Options};
use crate::secrets::Secrets;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for more is left alone until the operator resumes.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Local servers take any key, and replacing one such as `x` would wreck every reply.
const SHORTEST_SECRET: usize = 5;

pub struct Client {
    endpoint: Option<String>,
    transport: Transport,
    secrets: Secrets,
}

enum Transport {
    Embedded,
    Http(Http),
    ClaudeCode(ClaudeCode),
}

/// A reply, with any credential in it replaced.
pub struct Received {
    pub status: i32,
    pub request_id: Option<String>,
    pub reply: Vec<u8>,
    pub transcript: Option<Vec<u8>>,
    pub redacted: Vec<u64>,
    pub(super) retry_after: Option<Duration>,
    /// The server's own word on whether a resend could help.
    pub(super) should_retry: Option<bool>,
}

impl Client {
    /// Keys come from `OPENAI_API_KEY` and `ANTHROPIC_API_KEY`. Only a provider's own endpoint requires one.
    pub fn new(judge: &JudgeSpec, options: &Options, ledger: &Ledger) -> Result<Self, Error> {
        let JudgeSpec::Model(backend, _) = *judge else {
            return Ok(Self { endpoint: None, transport: Transport::Embedded, secrets: Secrets::default() });
        };
        Self::connect(backend, options, |endpoint, key| match backend {
            Backend::OpenAi | Backend::Anthropic => Http::new(backend, endpoint, key).map(Transport::Http),
            Backend::ClaudeCode => ClaudeCode::new(endpoint, key.unwrap_or_default().into(), options, ledger)
                .map(Transport::ClaudeCode),
        })
    }

    /// A client whose requests go to an OpenAI-compatible server's embeddings.
    pub fn embeddings(options: &Options) -> Result<Self, Error> {
        Self::connect(Backend::OpenAi, options, |endpoint, key| {
            Ok(Transport::Http(Http::new(Backend::OpenAi, endpoint, key)?.for_embeddings()))
        })
    }

    fn connect(
        backend: Backend,
        options: &Options,
        transport: impl FnOnce(&str, Option<&str>) -> Result<Transport, Error>,
    ) -> Result<Self, Error> {
        let (key_variable, url_variable, provider) = match backend {
            Backend::OpenAi => ("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1"),
            Backend::Anthropic | Backend::ClaudeCode => {
                ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
            }
        };
        let variable = |name| {
            std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let endpoint = endpoint(
            &options.base_url.clone().or_else(|| variable(url_variable)).unwrap_or(provider.into()),
        )?;
        let key = variable(key_variable);
        match &key {
            None if endpoint == provider || backend == Backend::ClaudeCode => {
                return Err(Error::NoKey(key_variable));
            }
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(Error::BadKey(key_variable));
            }
            _ => {}
        }
        let secrets = Secrets::new(
            key.iter().filter(|key| key.len() >= SHORTEST_SECRET).map(|key| (key_variable, key)),
        );
        let transport = transport(&endpoint, key.as_deref())?;
        Ok(Self { endpoint: Some(endpoint), transport, secrets })
    }

    pub fn configuration(&self) -> JudgeConfigured {
        let client = if let Transport::ClaudeCode(client) = &self.transport {
            Some(client.version.clone())
        } else {
            None
        };
        JudgeConfigured {
            endpoint: self.endpoint.as_ref().map(|endpoint| self.secrets.scrub_text(endpoint).0),
            client,
        }
    }

    /// Sends `body`, as `wire::encode` makes it. The inner error says why no reply came.
    /// A command-line client can read the files that the call in `visible` may see.
    pub fn send(
        &self,
        body: &[u8],
        visible: Option<(&Frozen, &Call)>,
    ) -> Result<Result<Received, String>, Error> {
        let received = match &self.transport {
            Transport::Embedded => Err("the checks judge is not a model".into()),
            Transport::Http(http) => http.send(body),
            Transport::ClaudeCode(client) => Ok(client.send(body, visible)?),
        };
        Ok(received.map_err(|reason| self.secrets.scrub_text(&reason).0).map(|received| {
            let (reply, redactions) = self.secrets.scrub(&received.reply);
            Received {
                reply,
                redacted: redactions.0.into_values().flat_map(|hits| hits.offsets).collect(),
                transcript: received.transcript.as_ref().map(|transcript| self.secrets.scrub(transcript).0),
                request_id: received.request_id.as_ref().map(|id| self.secrets.scrub_text(id).0),
                ..received
            }
        }))
    }
}

/// It goes on record, so it may hold nothing that could be a credential.
fn endpoint(text: &str) -> Result<String, Error> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(Error::BadEndpoint("must start with http:// or https://"))?;
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        return Err(Error::BadEndpoint("may hold no user name, password or query, since it goes on record"));
    }
    Ok(url.as_str().trim_end_matches('/').into())
}

impl Received {
    pub(super) fn new(status: i32, reply: Vec<u8>) -> Self {
        Self {
            status,
            request_id: None,
            reply,
            transcript: None,
            redacted: Vec::new(),
            retry_after: None,
            should_retry: None,
        }
    }

    /// How long to wait before resend number `resends`, or `None` if the same request would only fail again.
    pub fn pause(received: Option<&Self>, failure: FailureKind, resends: u32) -> Option<Duration> {
        let backoff = FIRST_PAUSE.saturating_mul(1 << resends.min(8)).min(LONGEST_BACKOFF);
        let Some(received) = received else { return Some(backoff) };
        let hopeless = matches!(received.status, 300..=499) && !matches!(received.status, 408 | 409 | 429);
        let pause = match failure {
            FailureKind::ProviderError => received.retry_after.unwrap_or(backoff),
            _ => Duration::ZERO,
        };
        (received.should_retry.unwrap_or(!hopeless) && pause <= LONGEST_PAUSE).then_some(pause)
    }

    /// The key, the address or the rate limit is at fault, not this call.
    pub(super) fn blocks_other_calls(&self) -> bool {
        matches!(self.status, 300..=399 | 401..=405 | 429)
            || self.retry_after.is_some_and(|pause| pause > LONGEST_PAUSE)
    }
}
