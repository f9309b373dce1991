//! Literature search, with what is forbidden, late or undated taken out of each reply.
//!
//! A query is narrowed to the cutoff so that pages come back full, but only the filter is relied
//! on. A reply that it cannot read is not served.

mod arxiv;
mod fetch;
mod graph;
mod kept;
mod pace;
mod query;

use axum::response::{IntoResponse as _, Response};
use hyper::header::{CONTENT_TYPE, HeaderMap};
use hyper::{Method, StatusCode};
use scoreproof_ledger::event::{Dropped, FoundSource, Service};
use scoreproof_rules::Rules;
use scoreproof_rules::literature::{self, Age, Work};

use self::fetch::fetch;
pub(super) use self::kept::remove_expired;
use self::query::Query;
use super::Settings;
use super::exchange::Call;
use super::server::{Refusal, Server};

/// The same whether a work is unknown or dropped.
const NOT_FOUND: &str = r#"{"error":"not found"}"#;

/// How a caller's request is served.
#[derive(Default)]
struct Route {
    /// A look-up that must first find a work that may be served.
    gate: Option<Query>,
    /// The reply is that work's own text, and not a list of works.
    document: bool,
}

/// Rules on each work in one reply.
struct Sieve<'a> {
    settings: &'a Settings,
    found: Vec<FoundSource>,
}

impl Sieve<'_> {
    fn admits(
        &mut self,
        title: &str,
        summary: &str,
        identifiers: Vec<String>,
        published: Option<&str>,
    ) -> bool {
        let Settings { cutoff, forbidden, .. } = self.settings;
        let age = cutoff.map(|cutoff| literature::age(cutoff, &identifiers, published));
        let work = Work { title, identifiers: &identifiers, summary };
        let dropped = match age {
            _ if forbidden
                .iter()
                .any(|source| literature::is_source(Rules::LATEST, source, work).is_some()) =>
            {
                self.found.push(FoundSource { dropped: Some(Dropped::Forbidden), ..FoundSource::default() });
                return false;
            }
            Some(Age::Late) => Some(Dropped::Late),
            Some(Age::Unknown | Age::Doubtful) => Some(Dropped::Undated),
            // Without its title it cannot be told from a forbidden work.
            _ if title.is_empty() && !forbidden.is_empty() => Some(Dropped::Undated),
            Some(Age::InTime) | None => None,
        };
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        self.found.push(FoundSource { title, identifiers, published: published.map(Into::into), dropped });
        dropped.is_none()
    }
}

pub async fn answer(server: &Server, mut call: Call) -> Result<Response, Refusal> {
    let (mut query, cutoff) = (Query::parse(&call.path)?, server.settings.cutoff);
    let needs_abstracts = server.settings.forbidden.iter().any(|source| !source.summary.is_empty());
    let route = match call.service {
        Service::Arxiv => arxiv::route(&call, &mut query, cutoff)?,
        Service::Openalex => graph::route_openalex(&call, &mut query, cutoff, needs_abstracts)?,
        _ => graph::route_semantic_scholar(&call, &mut query, cutoff, needs_abstracts)?,
    };
    if call.service == Service::Arxiv {
        (call.method, call.body) = (Method::GET, Default::default());
    }
    call.headers = only(&call.headers, &["content-type", "user-agent", "x-api-key"]);
    if let Some(gate) = route.gate {
        let look_up =
            Call { method: Method::GET, path: gate.to_string(), body: Default::default(), ..call.clone() };
        match fetch(server, look_up, false).await? {
            (_, true) => {}
            (response, _) if !response.status().is_success() => return Ok(response),
            _ => {
                return Ok(
                    (StatusCode::NOT_FOUND, [(CONTENT_TYPE, "application/json")], NOT_FOUND).into_response()
                );
            }
        }
    }
    (call.path, call.changes) = (query.to_string(), query.changes);
    Ok(fetch(server, call, route.document).await?.0)
}

fn only(headers: &HeaderMap, names: &[&str]) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}
