//! OpenAlex and Semantic Scholar, whose replies are JSON with works at any depth.

use std::collections::BTreeMap;

use hyper::{Method, StatusCode};
use jiff::civil::Date;
use serde_json::Value;

use super::{Query, Route, Sieve};
use crate::gateway::exchange::Call;
use crate::gateway::server::Refusal;

const OPENALEX_FIELDS: [&str; 6] =
    ["id", "doi", "title", "publication_date", "publication_year", "locations"];
const OPENALEX_ABSTRACT: &str = "abstract_inverted_index";
const SCHOLAR_FIELDS: [&str; 4] = ["title", "externalIds", "publicationDate", "year"];

pub(super) fn route_openalex(
    call: &Call,
    query: &mut Query,
    cutoff: Option<Date>,
    needs_abstracts: bool,
) -> Result<Route, Refusal> {
    if call.method != Method::GET || query.path()[0] != "works" {
        return Err(Refusal(StatusCode::NOT_FOUND, "for OpenAlex it serves /works and /works/ID".into()));
    }
    let filter = query.get("filter").map(String::from);
    let follows = |name| {
        filter.iter().flat_map(|filter| filter.split(',')).any(|one| {
            one.split(':').next().is_some_and(|key| key.trim().replace('-', "_").eq_ignore_ascii_case(name))
        })
    };
    // These would give away what a work that is dropped cites.
    if follows("cited_by") || follows("related_to") {
        return Err(Refusal::rule("look the work up, and follow its `referenced_works` or `related_works`"));
    } else if query.parameters.keys().any(|name| name.starts_with("group")) {
        return Err(Refusal::rule("groups cannot be filtered by date; list the works instead"));
    }
    if let Some(cutoff) = cutoff.filter(|_| query.segments.len() == 1) {
        let filters = filter.into_iter().chain([format!("to_publication_date:{cutoff}")]);
        query.set("filter", filters.collect::<Vec<_>>().join(","), "to end at the cutoff");
    }
    if query.get("select").is_some() {
        query.require(
            "select",
            OPENALEX_FIELDS.into_iter().chain(needs_abstracts.then_some(OPENALEX_ABSTRACT)),
        );
    }
    Ok(Route::default())
}

/// The same request for the work that OpenAlex's `location` names. Only that work's id is taken from it.
pub(super) fn merged_into(path: &str, location: &str) -> Option<String> {
    let id = location.split('?').next()?.rsplit('/').next()?;
    id.strip_prefix('W')?.parse::<u64>().ok()?;
    Some(format!("/works/{id}{}", path.find('?').map_or("", |query| &path[query..])))
}

pub(super) fn route_semantic_scholar(
    call: &Call,
    query: &mut Query,
    cutoff: Option<Date>,
    needs_abstracts: bool,
) -> Result<Route, Refusal> {
    let (original, mut route) = (query.clone(), Route::default());
    let needed = || SCHOLAR_FIELDS.into_iter().chain(needs_abstracts.then_some("abstract"));
    let lists_papers = match (&call.method, &original.path()[..]) {
        (&Method::POST, ["graph", "v1", kind @ ("paper" | "author"), "batch"]) => *kind == "paper",
        (&Method::GET, ["graph", "v1", "paper", "search", ..]) => {
            if let Some(cutoff) =
                cutoff.filter(|_| query.get("year").or(query.get("publicationDateOrYear")).is_none())
            {
                query.set("publicationDateOrYear", format!(":{cutoff}"), "to end at the cutoff");
            }
            true
        }
        // What a work that is dropped cites, or who wrote it, is dropped with it.
        (&Method::GET, [paper @ .., list @ ("references" | "citations" | "authors")])
            if paper.starts_with(&["graph", "v1", "paper"]) =>
        {
            route.gate.insert(Query::at(paper.iter().copied())).require("fields", needed());
            *list != "authors"
        }
        (&Method::GET, ["graph", "v1", "paper", _, ..] | ["graph", "v1", "author", _, "papers"]) => true,
        (&Method::GET, ["graph", "v1", "author", _]) => false,
        _ => {
            let reason = "for Semantic Scholar it serves /graph/v1/paper and /graph/v1/author".into();
            return Err(Refusal(StatusCode::NOT_FOUND, reason));
        }
    };
    if lists_papers {
        query.require("fields", needed());
    }
    let asked = original.get("fields").into_iter().flat_map(|fields| fields.split(','));
    let asked: Vec<_> = asked.filter_map(|field| field.trim().split('.').next()).collect();
    let nested = ["citations", "references", "papers"].into_iter().filter(|list| asked.contains(list));
    query.require("fields", nested.flat_map(|list| needed().map(move |field| format!("{list}.{field}"))));
    Ok(route)
}

/// `None` where the reply is one work, and that is dropped.
pub(super) fn filter(body: &[u8], sieve: &mut Sieve) -> Result<Option<Vec<u8>>, String> {
    let mut reply: Value =
        serde_json::from_slice(body).map_err(|error| format!("the reply is not JSON: {error}"))?;
    let kept = match &mut reply {
        // A batch answers by position, with null for a work that it does not know.
        Value::Array(batch) => {
            batch.iter_mut().for_each(|work| _ = keep(work, sieve) || work.take().is_null());
            true
        }
        reply => keep(reply, sieve),
    };
    Ok(kept.then(|| scoreproof_ledger::json::encode(&reply)))
}

/// Drops works from lists. An object goes with a work that it holds, as a citation's context does.
fn keep(value: &mut Value, sieve: &mut Sieve) -> bool {
    let is_work = value.get("paperId").or(value.get("title")).is_some()
        || value["id"].as_str().is_some_and(|id| id.contains("openalex.org/W"));
    if is_work && !admits(value, sieve) {
        return false;
    }
    match value {
        Value::Array(items) => items.retain_mut(|item| keep(item, sieve)),
        Value::Object(members) => {
            // An abstract's words are the keys of its index, and one may be "title".
            let mut members = members.iter_mut().filter(|(name, _)| *name != OPENALEX_ABSTRACT);
            return members.all(|(_, member)| keep(member, sieve));
        }
        _ => {}
    }
    true
}

fn admits(work: &Value, sieve: &mut Sieve) -> bool {
    let pages = work["locations"].as_array().into_iter().flatten().map(|place| &place["landing_page_url"]);
    let plain =
        [&work["id"], &work["paperId"], &work["doi"], &work["externalIds"]["DOI"]].into_iter().chain(pages);
    let preprint = work["externalIds"]["ArXiv"].as_str().map(|id| format!("arXiv:{id}"));
    let mut identifiers: Vec<_> = plain.filter_map(Value::as_str).map(String::from).chain(preprint).collect();
    identifiers.dedup();
    let day = work["publication_date"].as_str().or(work["publicationDate"].as_str());
    // Where only the year is known, the first of January stands in for the day.
    let day = day.map(|day| day.trim_end_matches("-01-01").to_owned());
    let year = work["publication_year"].as_u64().or(work["year"].as_u64()).map(|year| year.to_string());
    let title = work["title"].as_str().or(work["display_name"].as_str()).unwrap_or_default();
    sieve.admits(title, &summary(work), identifiers, day.or(year).as_deref())
}

/// OpenAlex gives an abstract as the places of each of its words.
fn summary(work: &Value) -> String {
    let index = work[OPENALEX_ABSTRACT].as_object().into_iter().flatten();
    let places = index.flat_map(|(word, places)| {
        places.as_array().into_iter().flatten().map(move |at| (at.as_u64(), &**word))
    });
    let words = BTreeMap::from_iter(places).into_values().chain(work["abstract"].as_str());
    Vec::from_iter(words).join(" ")
}
