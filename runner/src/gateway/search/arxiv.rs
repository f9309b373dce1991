//! arXiv, whose replies are Atom feeds. See <https://info.arxiv.org/help/api/user-manual.html>.

use hyper::{Method, StatusCode};
use jiff::civil::Date;

use super::{Query, Route, Sieve};
use crate::gateway::exchange::Call;
use crate::gateway::server::Refusal;

pub(super) fn route(call: &Call, query: &mut Query, cutoff: Option<Date>) -> Result<Route, Refusal> {
    match (&call.method, &query.path()[..]) {
        (&Method::GET | &Method::POST, ["api", "query"]) => {
            if call.body.len() > 8 << 10 {
                return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "a query has at most 8 KiB".into()));
            }
            query.add_parameters(&String::from_utf8_lossy(&call.body));
            if let Some((search, cutoff)) = query.get("search_query").zip(cutoff) {
                let last = cutoff.strftime("%Y%m%d2359");
                let narrowed = format!("({search}) AND submittedDate:[199101010000 TO {last}]");
                query.set("search_query", narrowed, "to end at the cutoff");
            }
            Ok(Route::default())
        }
        // Only the first version is as old as the date that the paper is admitted by.
        (&Method::GET, ["pdf", id @ ..]) => {
            let id = id.join("/");
            let id = id.trim_end_matches(".pdf");
            let id = id
                .rsplit_once('v')
                .filter(|(_, version)| version.parse::<u32>().is_ok())
                .map_or(id, |(id, _)| id);
            if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./-".contains(&byte))
            {
                return Err(Refusal::rule("that is not an arXiv id"));
            }
            let mut gate = Query::at(["api", "query"]);
            gate.parameters.insert("id_list".into(), id.into());
            *query = Query::at(format!("pdf/{id}v1").split('/'));
            query.changes.push("asked for the first version".into());
            Ok(Route { gate: Some(gate), document: true })
        }
        _ => Err(Refusal(StatusCode::NOT_FOUND, "for arXiv it serves /api/query and /pdf/ID".into())),
    }
}

/// The feed byte for byte, without the entries that are dropped.
pub(super) fn filter(body: &[u8], sieve: &mut Sieve) -> Result<Vec<u8>, String> {
    let unreadable = |reason: &dyn std::fmt::Display| format!("arXiv's reply is not a feed: {reason}");
    let text = str::from_utf8(body).map_err(|error| unreadable(&error))?;
    let document = roxmltree::Document::parse(text).map_err(|error| unreadable(&error))?;
    if document.root_element().tag_name().name() != "feed" {
        return Err(unreadable(&"it is another kind of document"));
    }
    let (mut served, mut from) = (Vec::new(), 0);
    for entry in document.root_element().children().filter(|node| node.tag_name().name() == "entry") {
        let field =
            |name: &str| entry.children().find(|node| node.tag_name().name() == name)?.text().map(str::trim);
        let identifiers = [field("id"), field("doi")].into_iter().flatten().map(Into::into).collect();
        let is_error = field("id").is_some_and(|id| id.contains("/api/errors"));
        let published = field("published").and_then(|time| time.get(..10));
        let [title, summary] = ["title", "summary"].map(|name| field(name).unwrap_or_default());
        if !is_error && !sieve.admits(title, summary, identifiers, published) {
            served.extend_from_slice(&body[from..entry.range().start]);
            from = entry.range().end;
        }
    }
    served.extend_from_slice(&body[from..]);
    Ok(served)
}
