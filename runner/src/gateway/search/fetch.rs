//! Gets one query answered: from an earlier reply, or from the service, in its turn and with patience.

use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse as _, Response};
use futures_util::FutureExt as _;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use scoreproof_ledger::event::Service;

use super::kept::{Kept, Reply};
use super::pace::{MAX_PAUSE, Turn};
use super::{NOT_FOUND, Sieve, arxiv, graph, only};
use crate::gateway::exchange::{Call, Exchange, unless_abandoned};
use crate::gateway::server::{Refusal, Server};

const MAX_ATTEMPTS: u32 = 4;
/// Every run on the machine waits behind a request.
const TIMEOUT: Duration = Duration::from_secs(120);

/// A reply as the service gave it.
struct Raw {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

/// What to tell the caller, and whether it serves any work. A `document` is one work's own text.
pub async fn fetch(server: &Server, mut call: Call, document: bool) -> Result<(Response, bool), Refusal> {
    let (service, upstream) = (call.service, call.upstream(&server.settings).url.clone());
    let kept = server.settings.kept_searches.as_ref().map(|folder| Kept::of(folder, &upstream, &call));
    let unavailable = |reason| Refusal(StatusCode::SERVICE_UNAVAILABLE, reason);
    let (mut turn, mut attempt) = (None::<Turn>, 0);
    loop {
        if let Some((Reply { content_type, body }, time)) = kept.as_ref().and_then(Kept::find) {
            drop(turn);
            call.changes.push(format!("answered from the service's reply of {time:.0}"));
            let mut exchange = Exchange::begin(server, call).await?;
            exchange.answer_without_sending();
            let headers = HeaderValue::from_bytes(&content_type).map(|kind| (CONTENT_TYPE, kind));
            let raw = Raw { status: StatusCode::OK, headers: headers.into_iter().collect(), body };
            return Ok(serve(server, service, exchange, Ok(raw), document, None).await);
        }
        let Some(turn) = &turn else {
            // Whoever is ahead may be asking the same, so the kept replies get another look.
            let taken = Turn::take(service, &upstream);
            let taken = async { taken.await.map_err(|error| format!("searches cannot be paced: {error}")) };
            turn = Some(unless_abandoned(server, std::future::pending(), taken).await.map_err(unavailable)?);
            continue;
        };
        let waited = turn.wait().map(Ok);
        unless_abandoned(server, std::future::pending(), waited).await.map_err(unavailable)?;
        let mut exchange = Exchange::begin(server, call.clone()).await?;
        let raw = unless_abandoned(server, std::future::pending(), receive(&mut exchange)).await;
        attempt += 1;

        let pause = raw.as_ref().ok().and_then(|raw| pause_asked(service, raw, attempt));
        turn.pause(pause.unwrap_or_default());
        let moved = exchange.location.as_deref().filter(|_| service == Service::Openalex);
        let moved = moved.and_then(|location| graph::merged_into(&call.path, location));
        if attempt == MAX_ATTEMPTS || pause.is_none() && moved.is_none() {
            return Ok(serve(server, service, exchange, raw, document, kept.as_ref()).await);
        }
        exchange.end(None, None).await?;
        if let Some(path) = moved {
            call.path = path;
            call.changes.push("followed the work to its new id".into());
        }
    }
}

async fn receive(exchange: &mut Exchange<'_>) -> Result<Raw, String> {
    let received = tokio::time::timeout(TIMEOUT, async {
        let (mut response, mut body) = (exchange.send().await?, Vec::new());
        while exchange.read(&mut response, &mut body).await? {}
        let headers = only(response.headers(), &[CONTENT_TYPE.as_str(), RETRY_AFTER.as_str()]);
        Ok(Raw { status: response.status(), headers, body })
    });
    received.await.unwrap_or_else(|_| Err("the upstream did not answer in two minutes".into()))
}

/// How long to wait, if the service turned the request away as one too many and will take it soon.
fn pause_asked(service: Service, raw: &Raw, attempt: u32) -> Option<Duration> {
    let stated = raw.headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let is_busy = match (service, raw.status) {
        // There, 403 asks for a slower pace, and 429 says that the day's allowance is spent.
        (Service::Openalex, StatusCode::TOO_MANY_REQUESTS) => stated.is_some(),
        (Service::Openalex, StatusCode::FORBIDDEN) => true,
        (_, status) => [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&status),
    };
    Some(Duration::from_secs(stated.unwrap_or(1 << attempt))).filter(|pause| is_busy && *pause <= MAX_PAUSE)
}

/// Filters and records a reply. Only one that the filter could read is kept.
async fn serve(
    server: &Server,
    service: Service,
    mut exchange: Exchange<'_>,
    raw: Result<Raw, String>,
    document: bool,
    kept: Option<&Kept>,
) -> (Response, bool) {
    let mut sieve = Sieve { settings: &server.settings, found: Vec::new() };
    let filtered = raw.and_then(|Raw { status, headers, body }| {
        let served = match status {
            StatusCode::NOT_FOUND => None,
            _ if document || status.is_client_error() || status.is_server_error() => Some(body.clone()),
            _ if service == Service::Arxiv => Some(arxiv::filter(&body, &mut sieve)?),
            _ => graph::filter(&body, &mut sieve)?,
        };
        if let Some(kept) = kept.filter(|_| status == StatusCode::OK) {
            let content_type =
                headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default().into();
            tokio::task::block_in_place(|| {
                kept.keep(&Reply { content_type, body: exchange.without_key(&body) })
            });
        }
        let status = if served.is_some() { status } else { StatusCode::NOT_FOUND };
        Ok((status, headers, exchange.take(&served.unwrap_or(NOT_FOUND.into())).to_vec()))
    });
    let serves = filtered.is_ok() && sieve.found.iter().any(|source| source.dropped.is_none());
    let found = Some(sieve.found).filter(|found| filtered.is_ok() && !found.is_empty());
    match (exchange.end(filtered.as_ref().err().cloned(), found).await, filtered) {
        (Ok(()), Ok((status, headers, body))) => {
            ((status, headers, Body::from(body)).into_response(), serves)
        }
        (ended, _) => (ended.into_response(), false),
    }
}
