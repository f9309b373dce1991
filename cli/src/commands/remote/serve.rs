//! `gateway serve`.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::Arc;

use jiff::civil::Date;
use scoreproof_ledger::event::{Purpose, Service};
use scoreproof_ledger::{At as _, Home};
use scoreproof_runner::gateway::{self, Gateway, Key, Settings, Token, Url};
use serde_json::json;

use super::network::upstream;
use crate::commands::run::stop_on_signals;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// Serve until Ctrl-C, recording every call and its reply
///
/// Point a harness at the base address that this prints. Its own key goes through, unless
/// --hold-key takes one from this environment. Keys are never recorded.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof gateway serve --model gpt-5.2 --label 'judge calls'
  scoreproof gateway serve --upstream openai=http://localhost:8000/v1

Set SCOREPROOF_GATEWAY_TOKEN and --listen to keep the same base address from one start to the next.")]
pub struct Arguments {
    /// Let only these models through [default: any]
    #[arg(long, value_name = "MODEL", value_delimiter = ',')]
    model: Vec<String>,
    /// Where a service is: anthropic, openai, arxiv, openalex or semantic-scholar [default: at its maker]
    #[arg(long, value_name = "SERVICE=URL", value_parser = upstream)]
    upstream: Vec<(Service, Url)>,
    /// Send the key in this variable, such as OPENAI_API_KEY, so that callers need none
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    hold_key: Vec<String>,
    /// Searches serve only what had appeared by this day
    #[arg(long, value_name = "YYYY-MM-DD")]
    cutoff: Option<Date>,
    /// Names the recording
    #[arg(long, default_value = "gateway")]
    label: String,
    /// It speaks plain HTTP, so it listens only on this machine
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: std::net::SocketAddr,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let (settings, stop) =
            (self.settings()?.keeping_searches(&Home::from_environment()?), Arc::default());
        let listener = TcpListener::bind(self.listen).map_err(|error| {
            Failure::new(format!("cannot listen on {}: {error}", self.listen))
                .hint("give --listen a free port")
        })?;
        stop_on_signals(&stop)?;
        let gateway = Gateway::start(Arc::new(settings), listener).at("the gateway")?;
        let ledger = context.ledger()?;
        let mut writer = ledger.open_stream(Purpose::Record { label: self.label })?;
        let (stream, variables) = (writer.id(), BTreeMap::from_iter(gateway.environment()));
        context.report(&json!({ "stream": stream, "environment": variables }), |_| {
            variables.iter().map(|(name, url)| format!("export {name}={url}\n")).collect()
        })?;
        terminal::note(&format!("Recording {} has begun. Ctrl-C ends it.", stream.short()));
        let traffic = gateway.record_until(&mut writer, &stop)?;
        ledger.seal(writer)?;
        let lines = [format!("recording {} is finished; `scoreproof export` bundles it", stream.short())]
            .into_iter()
            .chain(traffic.summary());
        lines.for_each(|line| terminal::note(&terminal::one_line(&line)));
        Ok(Exit::Done)
    }

    fn settings(&self) -> Result<Settings> {
        if !self.listen.ip().is_loopback() {
            return Err(Failure::new("keys would cross the network in plain HTTP")
                .hint("give --listen a loopback address, and reach it through SSH or an HTTPS proxy"));
        } else if self.model.len() > 100 || self.model.iter().any(|model| model.len() > 200) {
            return Err(
                Failure::new("a gateway takes at most 100 models, each in 200 bytes").hint("name fewer")
            );
        }
        let token =
            std::env::var(Token::NAME).map_or_else(|_| Some(Token::generate()), |text| Token::given(&text));
        let token = token.ok_or_else(|| {
            Failure::new(format!("{} must be 16 or more letters and digits", Token::NAME))
                .hint("`openssl rand -hex 16` makes one")
        })?;
        let defaults = Service::ALL.map(|service| (service, gateway::default_url(service)));
        let mut settings = Settings::open(defaults.into_iter().chain(self.upstream.clone()), token);
        for name in &self.hold_key {
            let known = gateway::KEY_VARIABLES.iter().find(|(known, _)| known == name);
            let (_, service) = known.ok_or_else(|| {
                Failure::new("--hold-key takes the name of a variable that holds a service's key")
                    .hint(format!("they are {}", gateway::KEY_VARIABLES.map(|(name, _)| name).join(", ")))
            })?;
            let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
            let value =
                value.ok_or_else(|| Failure::new(format!("{name} is not set")).hint("export it first"))?;
            let key = Key { variable: name.clone(), value: value.trim().into() };
            settings.upstreams.entry(*service).and_modify(|upstream| upstream.key = Some(key));
        }
        let models = self.model.iter().map(|model| model.trim().into()).collect();
        Ok(Settings { models, cutoff: self.cutoff, attests: true, ..settings })
    }
}
