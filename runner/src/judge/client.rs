//! Carries a request's bytes to a model and its reply's bytes back. It reads neither.

use std::time::Duration;

use reqwest::Url;
use scoreproof_ledger::Ledger;
use scoreproof_ledger::event::{Delivery, DeliverySet, JudgeConfigured};
use scoreproof_ledger::task::{Backend, Call, JudgeSpec};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::FailureKind;
use scoreproof_rules::judge::pin::Pin;

use super::claude_code::ClaudeCode;
use super::credentials::Credentials;
use super::http::Http;
use super::{Error, Options, settings};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for more is left alone until the operator resumes.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub struct Client {
    endpoint: Option<String>,
    transport: Transport,
    credentials: Credentials,
}

enum Transport {
    Embedded,
    Http(Http),
    ClaudeCode(ClaudeCode),
}

/// A reply, with any credential in it replaced.
pub(crate) struct Received {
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
    pub fn new(judge: &JudgeSpec, options: &Options, ledger: &Ledger) -> Result<Self, Error> {
        match *judge {
            JudgeSpec::Checks => Ok(Self {
                endpoint: None,
                transport: Transport::Embedded,
                credentials: Credentials::default(),
            }),
            JudgeSpec::Unknown(_) => Err(Error::UnknownJudge(judge.clone())),
            JudgeSpec::Model(backend @ Backend::ClaudeCode, _) => {
                Self::connect(backend, options, |endpoint, credentials| {
                    ClaudeCode::new(endpoint, credentials, options, ledger).map(Transport::ClaudeCode)
                })
            }
            JudgeSpec::Model(backend, _) => Self::over_http(backend, options),
        }
    }

    pub(crate) fn over_http(backend: Backend, options: &Options) -> Result<Self, Error> {
        Self::connect(backend, options, |endpoint, credentials| {
            Http::new(endpoint, credentials).map(Transport::Http)
        })
    }

    fn connect(
        backend: Backend,
        options: &Options,
        transport: impl FnOnce(&str, &Credentials) -> Result<Transport, Error>,
    ) -> Result<Self, Error> {
        let url_variable = if backend == Backend::OpenAi { "OPENAI_BASE_URL" } else { "ANTHROPIC_BASE_URL" };
        let provider = backend.endpoint();
        let given = options.base_url.clone().or_else(|| super::credentials::variable(url_variable));
        let endpoint = endpoint(given.as_deref().unwrap_or(provider))?;
        let credentials = Credentials::from_environment(backend, endpoint == provider)?;
        Ok(Self { transport: transport(&endpoint, &credentials)?, endpoint: Some(endpoint), credentials })
    }

    /// The delivery to start with at this endpoint. `None` for code.
    pub fn delivery(
        &self,
        pin: Pin,
        recorded: Option<&Delivery>,
        options: &Options,
    ) -> Result<Option<Delivery>, Error> {
        settings::delivery(pin, recorded, self.endpoint.as_deref().unwrap_or_default(), options)
    }

    /// The entry that puts `delivery` on record.
    pub(super) fn entry(&self, delivery: Delivery, reason: Option<&str>) -> DeliverySet {
        let headers = self.credentials.headers.keys().map(ToString::to_string).collect();
        DeliverySet { delivery, headers, reason: reason.map(Into::into) }
    }

    pub fn configuration(&self) -> JudgeConfigured {
        let client = if let Transport::ClaudeCode(client) = &self.transport {
            Some(client.version.clone())
        } else {
            None
        };
        JudgeConfigured {
            endpoint: self.endpoint.as_ref().map(|endpoint| {
                crate::gateway::without_token(&self.credentials.key_secret().scrub_text(endpoint).0)
            }),
            client,
        }
    }

    /// Sends `body`, as [`scoreproof_rules::judge::wire::Wire::encode`] makes it. The inner error says why
    /// no reply came. A command-line client can read the files that the call in `visible` may see.
    pub fn send(
        &self,
        delivery: &Delivery,
        body: &[u8],
        visible: Option<(&Frozen, &Call)>,
    ) -> Result<Result<Received, String>, Error> {
        let received = match &self.transport {
            Transport::Embedded => Err("the checks judge is not a model".into()),
            Transport::Http(http) => http.send(delivery, body),
            Transport::ClaudeCode(client) => Ok(client.send(body, visible)?),
        };
        Ok(self.scrubbed(received, &delivery.model))
    }

    /// Asks an OpenAI-compatible server for embeddings.
    pub(crate) fn embed(&self, model: &str, body: &[u8]) -> Result<Received, String> {
        let Transport::Http(http) = &self.transport else { return Err("no embeddings".into()) };
        self.scrubbed(http.embed(body), model)
    }

    fn scrubbed(&self, received: Result<Received, String>, model: &str) -> Result<Received, String> {
        let is_answer = received.as_ref().is_ok_and(|received| {
            received.status == 0 || received.status == 200 && is_answer(&received.reply)
        });
        let secrets = self.credentials.secrets(model, is_answer);
        let received = received.map_err(|reason| secrets.scrub_text(&reason).0)?;
        let (reply, redactions) = secrets.scrub(&received.reply);
        Ok(Received {
            reply,
            redacted: redactions.0.into_values().flat_map(|hits| hits.offsets).collect(),
            transcript: received.transcript.as_ref().map(|transcript| secrets.scrub(transcript).0),
            request_id: received.request_id.as_ref().map(|id| secrets.scrub_text(id).0),
            ..received
        })
    }
}

/// A stream of events, none of them an error. In a model's own text, quotes are escaped.
fn is_answer(reply: &[u8]) -> bool {
    let after = |key: &'static str| {
        memchr::memmem::find_iter(reply, key).map(move |start| &reply[start + key.len()..])
    };
    after("data:").next().is_some()
        && after("\"error\":").all(|value| value.trim_ascii_start().starts_with(b"null"))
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
        let pause = match failure {
            FailureKind::ProviderError => received.retry_after.unwrap_or(backoff),
            FailureKind::Refusal => backoff,
            _ => Duration::ZERO,
        };
        (received.should_retry.unwrap_or(!received.is_hopeless()) && pause <= LONGEST_PAUSE).then_some(pause)
    }

    pub(super) fn is_hopeless(&self) -> bool {
        matches!(self.status, 300..=499 | 501) && !matches!(self.status, 408 | 409 | 429)
    }
}
