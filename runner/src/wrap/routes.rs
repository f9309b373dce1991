//! Finds where a command would send its model calls, so that each address can lead through the gateway.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use scoreproof_ledger::event::Service;

use super::Error;
use crate::gateway::{self, Gateway, Settings, Token, Upstream, Url};

/// Each service's variables. The first is its SDK's, and the second LiteLLM's.
const VARIABLES: [(Service, [&str; 2]); 2] = [
    (Service::Openai, ["OPENAI_BASE_URL", "OPENAI_API_BASE"]),
    (Service::Anthropic, ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"]),
];
/// lm-eval takes the whole address of a call as its base.
const CALLS: [&str; 3] = ["/chat/completions", "/completions", "/v1/messages"];

/// It is matched against a word with the one before it.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:base[-_]?url|api[-_]?base)["']?(?:[=\x00]|: ?)["']?(https?://[^\s,"'\x00]+)"#)
        .expect("the pattern is valid")
});

#[derive(Clone, Copy)]
enum Route {
    Own(Service),
    Other(usize),
}

pub(super) struct Routes {
    pub settings: Settings,
    variables: BTreeMap<String, Route>,
    /// Which bytes of which word of the command are a base address.
    words: Vec<(usize, Range<usize>, Route)>,
}

impl Routes {
    pub fn find(variables: &BTreeMap<String, String>, command: &[String]) -> Result<Self, Error> {
        let parse = |place: &str, text: &str| {
            gateway::parse_url(text).map_err(|why| Error::Address(format!("{place}: {why}")))
        };
        let mut upstreams = Vec::new();
        for (service, names) in VARIABLES {
            let given = names.iter().find_map(|name| Some(parse(name, variables.get(*name)?)));
            upstreams.push((service, given.unwrap_or_else(|| Ok(gateway::default_url(service)))?));
        }
        let mut routes = Self {
            settings: Settings::open(upstreams, Token::generate()),
            variables: BTreeMap::new(),
            words: Vec::new(),
        };
        for (service, names) in VARIABLES {
            routes.variables.extend(names.map(|name| (name.into(), Route::Own(service))));
        }
        for (name, value) in
            variables.iter().filter(|(name, _)| name.ends_with("_BASE_URL") || name.ends_with("_API_BASE"))
        {
            let known =
                VARIABLES.iter().find(|(_, names)| names.contains(&&**name)).map(|(service, _)| *service);
            // Such a variable may as well name a database or a web site.
            let like_openai =
                value.trim_end_matches('/').ends_with("/v1") && gateway::parse_url(value).is_ok();
            if let Some(service) = known.or(like_openai.then_some(Service::Openai)) {
                let route = routes.to(service, parse(name, value)?);
                routes.variables.insert(name.clone(), route);
            }
        }
        for (place, pair) in command.windows(2).enumerate() {
            let (joined, start) = (pair.join("\0"), pair[0].len() + 1);
            for address in OPTION
                .captures_iter(&joined)
                .filter_map(|found| found.get(1))
                .filter(|it| it.start() >= start)
            {
                let text = address.as_str();
                let base = CALLS
                    .iter()
                    .find_map(|call| text.trim_end_matches('/').strip_suffix(call))
                    .unwrap_or(text);
                let is_anthropic = text.contains("anthropic") || text.ends_with("/messages");
                let route = routes.to(
                    if is_anthropic { Service::Anthropic } else { Service::Openai },
                    parse("the command", base)?,
                );
                routes.words.push((
                    place + 1,
                    address.start() - start..address.start() - start + base.len(),
                    route,
                ));
            }
        }
        Ok(routes)
    }

    fn to(&mut self, service: Service, url: Url) -> Route {
        if self.settings.upstreams[&service].url == url {
            return Route::Own(service);
        }
        self.settings.others.push((service, Upstream { url, key: None }));
        Route::Other(self.settings.others.len() - 1)
    }

    /// Starts the gateway, and gives the variables and the command that lead to it.
    pub fn serve(
        self,
        command: &[String],
    ) -> std::io::Result<(Gateway, BTreeMap<String, String>, Vec<String>)> {
        let gateway = Gateway::start(self.settings.into(), std::net::TcpListener::bind("127.0.0.1:0")?)?;
        let url = |route| match route {
            Route::Own(service) => gateway.url(service),
            Route::Other(place) => gateway.other_url(place),
        };
        let mut command = command.to_vec();
        self.words
            .into_iter()
            .rev()
            .for_each(|(word, bytes, route)| command[word].replace_range(bytes, &url(route)));
        let variables = self.variables.into_iter().map(|(name, route)| (name, url(route))).collect();
        Ok((gateway, variables, command))
    }
}
