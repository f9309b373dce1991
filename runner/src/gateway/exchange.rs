//! One request to an upstream and its reply, each recorded in its turn, with the key kept out of both.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hyper::body::Bytes;
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION, VIA};
use hyper::{Method, StatusCode};
use reqwest::Url;
use scoreproof_ledger::BlobId;
use scoreproof_ledger::event::{
    FoundSource, GatewayAnswered, GatewayEvent, GatewayHashed, GatewayRequested, GatewayUsage, Service,
};
use scoreproof_rules::gateway::spends_tokens;

use super::records::Content;
use super::server::{MAX_BODY_BYTES, Refusal, Server};
use super::settings::{Settings, Upstream, without_token};
use crate::run::is_ordinary;
use crate::secrets::{Redactions, Secrets};

/// How long a reply is still read after its caller has left, since its token count comes last.
const LINGER: Duration = Duration::from_secs(2);
/// Tells a second party's gateway that the request is on record here too.
pub(super) const OWN_VIA: &str = "1.1 scoreproof";
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];
/// They describe one connection or one encoding of the body, and so do not pass in either direction.
const OWN_HEADERS: [&str; 14] = [
    "accept-encoding",
    "connection",
    "content-length",
    "cookie",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "set-cookie",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A caller's request, as it is to be sent.
#[derive(Clone)]
pub struct Call {
    pub service: Service,
    /// Its place among the settings' `others`, if it goes to one of those.
    pub other: Option<usize>,
    /// Of its body as it came, if that is to be recorded.
    pub hash: Option<BlobId>,
    pub method: Method,
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub model: Option<String>,
    pub changes: Vec<String>,
}

impl Call {
    pub fn upstream<'a>(&self, settings: &'a Settings) -> &'a Upstream {
        self.other.map_or_else(|| &settings.upstreams[&self.service], |place| &settings.others[place].1)
    }
}

pub(crate) fn passing(mut headers: HeaderMap) -> HeaderMap {
    OWN_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
    headers
}

pub(crate) struct Exchange<'a> {
    server: &'a Server,
    /// `None` once it is sent.
    request: Option<reqwest::RequestBuilder>,
    started: Instant,
    key: Secrets,
    answer: GatewayAnswered,
    redactions: Vec<Redactions>,
    /// Where the reply redirects to, which no caller is told.
    pub location: Option<String>,
    /// What has come so far, scrubbed.
    pub reply: Vec<u8>,
}

impl<'a> Exchange<'a> {
    /// Records the request. Whoever gets an exchange must [`Self::end`] it.
    pub async fn begin(server: &'a Server, mut call: Call) -> Result<Self, Refusal> {
        let (upstream, mut headers) = (call.upstream(&server.settings), passing(call.headers));
        let recorded_url = without_token(upstream.url.as_str());
        if recorded_url.contains("/TOKEN/") {
            headers.append(VIA, HeaderValue::from_static(OWN_VIA));
        }
        call.changes.extend(call.other.map(|_| format!("{}{recorded_url}", GatewayRequested::SENT_TO)));
        let base = upstream.url.as_str().trim_end_matches('/');
        let url = Url::parse(&format!("{base}{}", call.path)).ok().filter(|_| call.path.starts_with('/'));
        let mut url = url.ok_or_else(|| Refusal::rule("that is not a path"))?;
        let mut secrets = Vec::new();
        if let Some(key) = &upstream.key {
            KEY_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
            let header = |text: &str| {
                let reason = || format!("{} holds characters that no key has", key.variable);
                HeaderValue::from_str(text).map_err(|_| Refusal::rule(reason()))
            };
            match call.service {
                Service::Openalex | Service::Arxiv => {
                    _ = url.query_pairs_mut().append_pair("api_key", &key.value)
                }
                Service::Anthropic if key.variable.ends_with("_KEY") => {
                    headers.insert("x-api-key", header(&key.value)?);
                }
                Service::SemanticScholar => _ = headers.insert("x-api-key", header(&key.value)?),
                Service::Anthropic | Service::Openai => {
                    headers.insert(AUTHORIZATION, header(&format!("Bearer {}", key.value))?);
                }
            }
            secrets.push((&*key.variable, &*key.value));
        } else {
            let own = KEY_HEADERS.iter().filter_map(|name| Some((*name, headers.get(*name)?.to_str().ok()?)));
            secrets.extend(own.map(|(name, value)| (name, value.trim_start_matches("Bearer "))));
        }
        let key = Secrets::new(secrets.into_iter().filter(|(_, value)| !is_ordinary(value)));
        let request = GatewayRequested {
            exchange: server.exchanges.fetch_add(1, Relaxed) + 1,
            service: call.service,
            method: call.method.to_string(),
            path: call.path,
            model: call.model,
            parts: Vec::new(),
            size: 0,
            evaluator_only: call.service.is_model() && server.settings.evaluator_only,
            changes: call.changes,
        };
        let answer = GatewayAnswered {
            exchange: request.exchange,
            status: None,
            reply: None,
            size: 0,
            milliseconds: 0,
            request_id: None,
            model: None,
            usage: spends_tokens(&request).then(GatewayUsage::default),
            sources: None,
            failure: None,
        };
        let recorded =
            if upstream.key.is_some() { call.body.clone() } else { key.scrub(&call.body).0.into() };
        server.record(Content::Request(request, recorded)).await?;
        if let Some(body) = call.hash {
            let hashed = GatewayHashed { exchange: answer.exchange, body };
            server.hand_over(Content::Note(GatewayEvent::GatewayHashed(hashed)), None);
        }
        let request = Some(server.client.request(call.method, url).headers(headers).body(call.body));
        Ok(Self {
            server,
            request,
            started: Instant::now(),
            key,
            answer,
            redactions: Vec::new(),
            location: None,
            reply: Vec::new(),
        })
    }

    /// The reply's head, with the headers that the caller may see.
    pub async fn send(&mut self) -> Result<reqwest::Response, String> {
        let sent = self.request.take().expect("an exchange is sent once").send().await;
        let mut response = sent.map_err(|error| {
            self.answer.usage.take_if(|_| error.is_connect());
            format!("the upstream did not answer: {}", crate::http::describe(&error))
        })?;
        self.answer.status = Some(response.status().as_u16());
        self.answer.usage.take_if(|_| !response.status().is_success());
        let mut headers = passing(std::mem::take(response.headers_mut()));
        let location = headers.remove(LOCATION).filter(|_| response.status().is_redirection());
        self.location = location.and_then(|location| location.to_str().ok().map(Into::into));
        let telling = headers.iter().filter(|(_, value)| !self.key.scrub(value.as_bytes()).1.0.is_empty());
        let telling: Vec<_> = telling.map(|(name, _)| name.clone()).collect();
        telling.into_iter().for_each(|name| drop(headers.remove(name)));
        let id = ["request-id", "x-request-id"].iter().find_map(|name| headers.get(*name)?.to_str().ok());
        self.answer.request_id = id.map(|id| format!("{id:.200}"));
        *response.headers_mut() = headers;
        Ok(response)
    }

    /// For a request that an earlier reply answers.
    pub fn answer_without_sending(&mut self) {
        self.answer.status = Some(StatusCode::OK.as_u16());
    }

    pub fn without_key(&self, bytes: &[u8]) -> Vec<u8> {
        self.key.scrub(bytes).0
    }

    /// Adds the next bytes of the reply to `pending`, and says whether there were any.
    pub async fn read(
        &self,
        response: &mut reqwest::Response,
        pending: &mut Vec<u8>,
    ) -> Result<bool, String> {
        let broken = |error| format!("the upstream's reply broke off: {}", crate::http::describe(&error));
        let Some(chunk) = response.chunk().await.map_err(broken)? else { return Ok(false) };
        pending.extend_from_slice(&chunk);
        match self.reply.len() + pending.len() > MAX_BODY_BYTES {
            true => Err("the upstream's reply is past the limit of 128 MiB".into()),
            false => Ok(true),
        }
    }

    /// Scrubs the next whole lines, or all that is left, into [`Self::reply`], and returns them.
    pub fn take(&mut self, bytes: &[u8]) -> &[u8] {
        let (start, (scrubbed, mut redactions)) = (self.reply.len(), self.key.scrub(bytes));
        if !redactions.0.is_empty() {
            redactions.0.values_mut().flat_map(|hits| &mut hits.offsets).for_each(|at| *at += start as u64);
            self.redactions.push(redactions);
        }
        self.reply.extend(scrubbed);
        &self.reply[start..]
    }

    /// Records the reply. A `failure` comes back as what to tell the caller.
    pub async fn end(self, failure: Option<String>, found: Option<Vec<FoundSource>>) -> Result<(), Refusal> {
        let Self { server, mut answer, reply, redactions, key, .. } = self;
        let failure = failure.map(|failure| format!("{:.500}", key.scrub_text(&failure).0));
        (answer.failure, answer.milliseconds) = (failure.clone(), self.started.elapsed().as_millis() as u64);
        server.record(Content::Answer { answer, reply, found, redactions }).await?;
        failure.map_or(Ok(()), |failure| Err(Refusal(StatusCode::BAD_GATEWAY, failure)))
    }
}

/// Does `work`, unless the gateway stops or the caller has `left` and it then takes too long.
pub async fn unless_abandoned<T>(
    server: &Server,
    left: impl Future<Output = ()>,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let abandoned = async {
        let mut stopping = server.stopping.subscribe();
        let reason = tokio::select! {
            () = left => "the caller left before the reply ended",
            _ = stopping.wait_for(|stopping| *stopping) => "the gateway stopped before the reply ended",
        };
        tokio::time::sleep(LINGER).await;
        reason
    };
    tokio::select! {
        done = work => done,
        reason = abandoned => Err(reason.into()),
    }
}
