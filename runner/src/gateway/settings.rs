//! Where a gateway forwards to, with which keys, and by which rules.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::{Captures, Regex};
use reqwest::Url;
use scoreproof_ledger::Home;
use scoreproof_ledger::event::{GatewayStarted, Service};
use scoreproof_ledger::task::{Backend, ForbiddenSource, Host};

use crate::run::{is_ordinary, looks_secret};

/// The variables that hold each service's key, the preferred one first.
pub const KEY_VARIABLES: [(&str, Service); 8] = [
    ("ANTHROPIC_API_KEY", Service::Anthropic),
    ("ANTHROPIC_AUTH_TOKEN", Service::Anthropic),
    ("CLAUDE_CODE_OAUTH_TOKEN", Service::Anthropic),
    ("OPENAI_API_KEY", Service::Openai),
    ("KIMI_MODEL_API_KEY", Service::Openai),
    ("OPENALEX_API_KEY", Service::Openalex),
    ("SEMANTIC_SCHOLAR_API_KEY", Service::SemanticScholar),
    ("S2_API_KEY", Service::SemanticScholar),
];

/// The variable that gives a client the service's base address.
pub(crate) fn base_variable(service: Service) -> &'static str {
    match service {
        Service::Anthropic => "ANTHROPIC_BASE_URL",
        Service::Openai => "OPENAI_BASE_URL",
        Service::Arxiv => "SCOREPROOF_ARXIV_URL",
        Service::Openalex => "SCOREPROOF_OPENALEX_URL",
        Service::SemanticScholar => "SCOREPROOF_SEMANTIC_SCHOLAR_URL",
    }
}

pub fn default_url(service: Service) -> Url {
    let url = match service {
        Service::Anthropic => Backend::Anthropic.endpoint(),
        Service::Openai => Backend::OpenAi.endpoint(),
        Service::Arxiv => "https://export.arxiv.org",
        Service::Openalex => "https://api.openalex.org",
        Service::SemanticScholar => "https://api.semanticscholar.org",
    };
    Url::parse(url).expect("these are addresses")
}

/// The hosts at which programs look for the search services.
pub(super) const SEARCH_HOSTS: [(&str, Service); 5] = [
    ("api.openalex.org", Service::Openalex),
    ("api.semanticscholar.org", Service::SemanticScholar),
    ("arxiv.org", Service::Arxiv),
    ("export.arxiv.org", Service::Arxiv),
    ("www.arxiv.org", Service::Arxiv),
];

/// An upstream's address is recorded, so it may hold nothing secret.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
    };
    let url =
        Url::parse(text.trim()).ok().filter(|url| plain(url) && url.query().is_none() && text.len() <= 500);
    url.ok_or("an upstream's address starts with http:// or https://, and has no password or query".into())
}

/// None of these has `Debug`, so that no secret slips into a message.
pub struct Settings {
    pub upstreams: BTreeMap<Service, Upstream>,
    /// Further upstreams of a service, which [`super::Gateway::other_url`] leads to by their place here.
    pub others: Vec<(Service, Upstream)>,
    /// It keeps the hash of each request from another scoreproof, so that the two records can be matched.
    pub attests: bool,
    /// Empty to let any model through.
    pub models: Vec<String>,
    /// For the name of a model that a system's source fixes, the pinned one that answers in its place.
    pub model_aliases: BTreeMap<String, String>,
    /// A setting that a model refuses is changed, and the request sent again.
    pub adapts: bool,
    /// Where the search services' replies are kept, to answer the same query again.
    pub kept_searches: Option<PathBuf>,
    pub cutoff: Option<Date>,
    pub forbidden: Vec<ForbiddenSource>,
    pub confined: bool,
    pub hosts: Vec<Host>,
    /// Requests to models may quote evaluator-only text.
    pub evaluator_only: bool,
    pub token: Token,
}

#[derive(Clone)]
pub struct Upstream {
    pub url: Url,
    /// Without one, the caller's own goes through.
    pub key: Option<Key>,
}

#[derive(Clone)]
pub struct Key {
    pub variable: String,
    pub value: String,
}

pub struct Token(String);

impl Token {
    pub const NAME: &str = "SCOREPROOF_GATEWAY_TOKEN";

    pub fn generate() -> Self {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
        Self(blake3::Hash::from(bytes).to_hex()[..32].into())
    }

    /// `None` for one that could be guessed, or would not pass through an address.
    pub fn given(text: &str) -> Option<Self> {
        let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        (plain && text.len() >= 16).then(|| Self(text.into()))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// Hashes compare in constant time.
    pub(super) fn is(&self, offered: &str) -> bool {
        blake3::hash(offered.as_bytes()) == blake3::hash(self.0.as_bytes())
    }
}

/// An address as it is recorded. That of another gateway holds its token, and a proxy's may hold a key.
pub(crate) fn without_token(url: &str) -> String {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"/[\w-]{16,}(/(openai|anthropic)\b)").expect("the pattern is valid"));
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(https?://[^/\s]+)(/[^\s,"']*)"#).expect("the pattern is valid"));
    let hidden = |found: &Captures| {
        let segments =
            found[2].split('/').map(|segment| if looks_secret(segment) { "SECRET" } else { segment });
        found[1].to_owned() + &Vec::from_iter(segments).join("/")
    };
    PATH.replace_all(&TOKEN.replace_all(url.trim_end_matches('/'), "/TOKEN$1"), hidden).into()
}

impl Settings {
    /// It lets everything through, with the caller's own keys.
    pub fn open(upstreams: impl IntoIterator<Item = (Service, Url)>, token: Token) -> Self {
        Self {
            upstreams: upstreams
                .into_iter()
                .map(|(service, url)| (service, Upstream { url, key: None }))
                .collect(),
            others: Vec::new(),
            attests: false,
            models: Vec::new(),
            model_aliases: BTreeMap::new(),
            adapts: false,
            kept_searches: None,
            cutoff: None,
            forbidden: Vec::new(),
            confined: false,
            hosts: Vec::new(),
            // A judge's prompt holds the reference answer.
            evaluator_only: true,
            token,
        }
    }

    /// With searches answered again from what `home` has kept of earlier ones.
    pub fn keeping_searches(self, home: &Home) -> Self {
        Self { kept_searches: Some(home.cache.join("searches")), ..self }
    }

    /// What must stay out of the record, by name.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let keys = self.upstreams.values().filter_map(|upstream| upstream.key.as_ref());
        let keys = keys.map(|key| (&*key.variable, &*key.value)).filter(|(_, value)| !is_ordinary(value));
        keys.chain([(Token::NAME, self.token.text())])
    }

    pub(super) fn rules(&self) -> GatewayStarted {
        let base = |upstream: &Upstream| without_token(upstream.url.as_str());
        GatewayStarted {
            upstreams: self.upstreams.iter().map(|(service, upstream)| (*service, base(upstream))).collect(),
            models: self.models.clone(),
            cutoff: self.cutoff,
            confined: self.confined,
            hosts: self.hosts.iter().map(Host::to_string).collect(),
        }
    }
}
