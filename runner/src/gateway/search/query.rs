//! A search's path and parameters, decoded once, so that the upstream reads what was ruled on.

use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::gateway::server::Refusal;

#[derive(Clone, Default)]
pub struct Query {
    pub segments: Vec<String>,
    pub parameters: BTreeMap<String, String>,
    /// What the gateway has changed, for the record.
    pub changes: Vec<String>,
}

fn scratch() -> Url {
    Url::parse("http://upstream.invalid").expect("it is an address")
}

impl Query {
    pub fn parse(target: &str) -> Result<Self, Refusal> {
        let (path, parameters) = target.split_once('?').unwrap_or((target, ""));
        let path = percent_decode_str(path).decode_utf8_lossy();
        let mut query = Self::at(path.trim_matches('/').split('/'));
        query.add_parameters(parameters);
        match query.segments.iter().any(|segment| segment.starts_with('.') || segment.contains(['\\', ';'])) {
            true => Err(Refusal::rule("that is not a plain path")),
            false => Ok(query),
        }
    }

    pub fn at(segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { segments: segments.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A caller's own key is dropped, since the address is recorded.
    pub(crate) fn add_parameters(&mut self, encoded: &str) {
        let mut url = scratch();
        url.set_query(Some(encoded));
        self.parameters.extend(url.query_pairs().into_owned().filter(|(name, _)| name != "api_key"));
    }

    pub fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    pub fn set(&mut self, name: &str, value: String, why: &str) {
        self.parameters.insert(name.into(), value);
        self.changes.push(format!("set `{name}` {why}"));
    }

    /// Adds to a list of fields those that it lacks.
    pub fn require(&mut self, name: &str, needed: impl IntoIterator<Item = impl Into<String>>) {
        let given = self.get(name).into_iter().flat_map(|list| list.split(','));
        let given: Vec<String> = given.map(|field| field.trim().into()).collect();
        let lacking: Vec<_> =
            needed.into_iter().map(Into::into).filter(|field| !given.contains(field)).collect();
        if !lacking.is_empty() {
            self.set(name, [given, lacking].concat().join(","), "to what the filter needs");
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut url = scratch();
        url.path_segments_mut().expect("it is a web address").clear().extend(&self.segments);
        if !self.parameters.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.parameters);
        }
        f.write_str(url.path())?;
        url.query().map_or(Ok(()), |query| write!(f, "?{query}"))
    }
}
