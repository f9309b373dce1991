//! Takes requests, checks the token, and sends each to its service.

use std::collections::HashSet;
use std::io::{self, Write as _};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, mpsc};

use axum::body::Body;
use axum::extract::Request;
use axum::handler::HandlerWithoutStateExt as _;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt as _;
use hyper::StatusCode;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, USER_AGENT, VIA};
use scoreproof_ledger::event::{GatewayRefused, Service};
use scoreproof_ledger::{BlobId, Event};
use serde_json::json;
use tokio::sync::{Semaphore, oneshot, watch};

use super::certificates::Certificates;
use super::exchange::{Call, OWN_VIA};
use super::records::{Content, Record};
use super::settings::SEARCH_HOSTS;
use super::{Settings, models, proxy, search};

/// More wait their turn.
pub(crate) const MAX_EXCHANGES: usize = 256;
pub(crate) const MAX_BODY_BYTES: usize = 128 << 20;
const MAX_PATH_BYTES: usize = 8 << 10;
/// Different refusals and connections that are recorded.
const MAX_NOTES: usize = 1000;

pub struct Server {
    pub settings: Arc<Settings>,
    pub client: reqwest::Client,
    pub adaptations: models::Adaptations,
    /// Only where the settings confine.
    pub certificates: Option<Certificates>,
    pub exchanges: AtomicU64,
    pub stopping: watch::Sender<bool>,
    records: mpsc::Sender<Record>,
    ringer: UnixStream,
    turns: Arc<Semaphore>,
    noted: Mutex<HashSet<Vec<u8>>>,
}

/// An answer of the gateway's own. Both providers' clients show its message.
pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    /// Clients take a 403 for a bad key, and hide its words.
    pub fn rule(reason: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, reason.into())
    }

    pub fn json(&self) -> String {
        let kind = if self.0.is_server_error() { "api_error" } else { "invalid_request_error" };
        let message = format!("scoreproof gateway: {}", self.1);
        json!({ "type": "error", "error": { "type": kind, "message": message } }).to_string()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, [(CONTENT_TYPE, "application/json")], self.json()).into_response()
    }
}

impl Server {
    pub fn new(
        settings: Arc<Settings>,
        records: mpsc::Sender<Record>,
        ringer: UnixStream,
    ) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let hosts = SEARCH_HOSTS.map(|(host, _)| host.into());
        Ok(Self {
            adaptations: models::Adaptations::default(),
            certificates: settings.confined.then(|| Certificates::generate(hosts.into())).transpose()?,
            settings,
            client: crate::http::async_builder().build()?,
            exchanges: AtomicU64::new(0),
            stopping: watch::Sender::new(false),
            records,
            ringer,
            turns: Arc::new(Semaphore::new(MAX_EXCHANGES)),
            noted: Mutex::default(),
        })
    }

    pub fn serve(self: Arc<Self>, listener: std::net::TcpListener) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let handler = move |request: Request| self.clone().answer(request);
        tokio::spawn(axum::serve(listener, handler.into_make_service()).into_future());
        Ok(())
    }

    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.turns.available_permits() == MAX_EXCHANGES
    }

    pub fn hand_over(&self, content: Content, durable: Option<oneshot::Sender<()>>) {
        // A bell that is full rings already, and a writer that has gone drops `durable`.
        let _ = self.records.send(Record { content, durable });
        let _ = (&self.ringer).write(&[0]);
    }

    /// Returns once `content` is durable. What cannot be recorded does not happen.
    pub async fn record(&self, content: Content) -> Result<(), Refusal> {
        let (durable, done) = oneshot::channel();
        self.hand_over(content, Some(durable));
        done.await
            .map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "the ledger cannot be written".into()))
    }

    /// Records `event`, unless the same is on record already.
    pub fn note(&self, event: impl Into<Event>) {
        let mut noted = self.noted.lock().expect("no panic while notes are locked");
        if let Event::Gateway(event) = event.into()
            && noted.len() < MAX_NOTES
            && noted.insert(scoreproof_ledger::json::encode(&event))
        {
            self.hand_over(Content::Note(event), None);
        }
    }

    pub fn refuse(&self, request: String, refusal: Refusal) -> Response {
        self.note(GatewayRefused {
            request: format!("{request:.300}"),
            reason: format!("{:.1000}", refusal.1),
        });
        refusal.into_response()
    }

    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let target = request.uri().path_and_query().map_or("", |target| target.as_str()).to_owned();
        let (token, rest) = first_segment(&target);
        if !self.settings.token.is(token) {
            return proxy::answer(self, request).await;
        }
        let (name, path) = first_segment(rest);
        let own = self.settings.upstreams.keys().map(|service| (*service, None));
        let others =
            self.settings.others.iter().enumerate().map(|(place, (service, _))| (*service, Some(place)));
        let is_named = |(service, other): &(Service, Option<usize>)| {
            name == other.map_or(service.to_string(), |place| format!("{service}-{place}"))
        };
        match own.chain(others).find(is_named) {
            Some((service, other)) => self.forward(service, other, path, request).await,
            None => {
                let reason = "it has no upstream of that name, or no key for it".into();
                self.refuse(format!("{} {rest}", request.method()), Refusal(StatusCode::NOT_FOUND, reason))
            }
        }
    }

    /// The exchange runs as a task of its own, so that it is recorded even if its caller leaves.
    pub async fn forward(
        self: Arc<Self>,
        service: Service,
        other: Option<usize>,
        path: &str,
        request: Request,
    ) -> Response {
        let path = if service == Service::Openai { path.strip_prefix("/v1").unwrap_or(path) } else { path };
        let name = format!("{} {service} {}", request.method(), path.split('?').next().unwrap_or(path));
        let turn = self.turns.clone().acquire_owned().await;
        let call = match self.read(service, path, request).await {
            Ok(call) => Call { other, ..call },
            Err(refusal) => return self.refuse(name, refusal),
        };
        let (respond, response) = oneshot::channel();
        tokio::spawn(async move {
            let mut respond = Some(respond);
            let done = match service.is_model() {
                true => models::relay(&self, call, &mut respond).await,
                false => search::answer(&self, call).await.map(Some),
            };
            let response = done.unwrap_or_else(|refusal| Some(self.refuse(name, refusal)));
            respond.zip(response).into_iter().for_each(|(respond, response)| _ = respond.send(response));
            drop(turn);
        });
        response.await.unwrap_or_else(|_| StatusCode::SERVICE_UNAVAILABLE.into_response())
    }

    async fn read(&self, service: Service, path: &str, request: Request) -> Result<Call, Refusal> {
        let (head, body) = request.into_parts();
        if *self.stopping.borrow() {
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "it is stopping".into()));
        } else if path.len() > MAX_PATH_BYTES {
            return Err(Refusal(StatusCode::URI_TOO_LONG, "an address has at most 8 KiB".into()));
        } else if head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(Refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the request uncompressed".into()));
        }
        let (method, headers, body) = (head.method, head.headers, read_body(body).await?);
        let is_from_ours = [USER_AGENT, VIA]
            .iter()
            .flat_map(|name| headers.get_all(name))
            .any(|value| value.as_bytes().starts_with(b"scoreproof/") || value == OWN_VIA);
        let hash = (self.settings.attests && is_from_ours).then(|| BlobId::of(&body));
        Ok(Call {
            other: None,
            hash,
            service,
            method,
            path: path.into(),
            headers,
            body,
            model: None,
            changes: Vec::new(),
        })
    }
}

pub async fn read_body(body: Body) -> Result<hyper::body::Bytes, Refusal> {
    let reason = "the request was cut off, or is past the limit of 128 MiB";
    axum::body::to_bytes(body, MAX_BODY_BYTES)
        .await
        .map_err(|_| Refusal(StatusCode::PAYLOAD_TOO_LARGE, reason.into()))
}

/// `/a/b?c` gives `a` and `/b?c`.
fn first_segment(path: &str) -> (&str, &str) {
    let path = path.strip_prefix('/').unwrap_or(path);
    path.split_at(path.find(['/', '?']).unwrap_or(path.len()))
}
