//! What passed through the gateway in one run or record: model calls, tokens, sources and refusals.

mod calls;
pub mod text;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use calls::Call;
use jiff::civil::Date;
use scoreproof_ledger::event::{
    Accuracy, Dropped, GatewayAnswered, GatewayEvent, GatewayRequested, GatewayStarted, TokensCounted,
};
use scoreproof_ledger::{Entry, Event};
use serde::Serialize;
pub use usage::Reading;

use crate::Run;
use crate::words::count;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Traffic {
    /// `None` where there was no gateway.
    pub rules: Option<GatewayStarted>,
    /// `None` where there is no cutoff.
    pub cutoff: Option<Cutoff>,
    pub model_calls: u64,
    /// Model calls with no final count, such as those that were cut off.
    pub uncounted_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// As their replies name them.
    pub models: BTreeSet<String>,
    pub searches: u64,
    /// A source counts each time that it is found.
    pub served: u64,
    pub dropped: BTreeMap<Dropped, u64>,
    pub refusals: u64,
    /// The named hosts that were reached.
    pub hosts: BTreeSet<String>,
    #[serde(skip)]
    awaited: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Cutoff {
    pub day: Date,
    /// The agent had no network but the gateway, which filtered by this day. Otherwise it was only told.
    pub enforced: bool,
}

impl fmt::Display for Cutoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.enforced { "enforced" } else { "only stated, as the agent's network was open" };
        write!(f, "the literature cutoff, {}, was {how}", self.day)
    }
}

/// Whether a provider charges tokens for it.
pub fn spends_tokens(request: &GatewayRequested) -> bool {
    let path = request.path.split('?').next().unwrap_or_default();
    let generates = ["/completions", "/embeddings", "/messages", "/responses", "/responses/compact"];
    request.service.is_model() && request.method == "POST" && generates.iter().any(|end| path.ends_with(end))
}

pub fn events(entries: &[Entry]) -> impl Iterator<Item = (&Entry, &GatewayEvent)> {
    entries.iter().filter_map(|entry| match &entry.event {
        Event::Gateway(event) => Some((entry, event)),
        _ => None,
    })
}

/// The rules of the gateway that was the agent's only network, if there was one.
pub fn confinement(run: &Run) -> Option<&GatewayStarted> {
    let rules = events(&run.entries).find_map(|(_, event)| match event {
        GatewayEvent::GatewayStarted(rules) => Some(rules),
        _ => None,
    });
    rules.filter(|rules| rules.confined)
}

/// The hosts that the operator let the agent reach, beyond the task's.
pub fn added_hosts<'a>(run: &Run, rules: &'a GatewayStarted) -> Vec<&'a str> {
    let is_declared =
        |host: &&str| run.task.resources.network.hosts.iter().any(|own| own.to_string() == *host);
    rules.hosts.iter().map(String::as_str).filter(|host| !is_declared(host)).collect()
}

impl Traffic {
    pub fn of(run: &Run) -> Self {
        Self::of_entries(&run.entries).held_to(run.task.literature_cutoff)
    }

    pub fn of_entries(entries: &[Entry]) -> Self {
        let mut traffic = Self::default();
        events(entries).for_each(|(_, event)| traffic.add(event));
        traffic
    }

    /// Says how the task's `cutoff` was kept.
    pub fn held_to(self, cutoff: Option<Date>) -> Self {
        let enforced = self.rules.as_ref().is_some_and(|rules| rules.confined && rules.cutoff == cutoff);
        Self { cutoff: cutoff.map(|day| Cutoff { day, enforced }), ..self }
    }

    pub fn add(&mut self, event: &GatewayEvent) {
        match event {
            GatewayEvent::GatewayStarted(rules) => drop(self.rules.get_or_insert(rules.clone())),
            GatewayEvent::GatewayRequested(request) if spends_tokens(request) => {
                self.model_calls += 1;
                self.uncounted_calls += 1;
                self.awaited.insert(request.exchange);
            }
            GatewayEvent::GatewayRequested(request) => {
                self.searches += u64::from(!request.service.is_model())
            }
            GatewayEvent::GatewayAnswered(answer) => self.add_answer(answer),
            GatewayEvent::GatewayRefused(_) => self.refusals += 1,
            GatewayEvent::GatewayHashed(_) => {}
            GatewayEvent::GatewayConnected(to) => drop(self.hosts.insert(format!("{}:{}", to.host, to.port))),
        }
    }

    fn add_answer(&mut self, answer: &GatewayAnswered) {
        let add = |total: &mut u64, more| *total = total.saturating_add(more);
        if self.awaited.remove(&answer.exchange) {
            self.uncounted_calls -= u64::from(answer.usage.is_none_or(|usage| usage.complete));
            let usage = answer.usage.unwrap_or_default();
            add(&mut self.input_tokens, usage.input);
            add(&mut self.output_tokens, usage.output);
            self.models.extend(answer.model.clone());
        }
        if let Some(sources) = &answer.sources {
            add(&mut self.served, sources.served);
            sources
                .dropped
                .iter()
                .for_each(|(why, count)| add(self.dropped.entry(*why).or_default(), *count));
        }
    }

    /// The run's account, given the agent's `own`. One that spent more than the gateway saw went around it.
    pub fn tokens(&self, own: TokensCounted) -> TokensCounted {
        let (input, output) = (self.input_tokens, self.output_tokens);
        if self.model_calls == 0 {
            return own;
        }
        let exact = self.uncounted_calls == 0 && own.input <= input && own.output <= output;
        let accuracy = if exact { Accuracy::Exact } else { Accuracy::LowerBound };
        TokensCounted { accuracy, input: input.max(own.input), output: output.max(own.output) }
    }

    /// One line for each thing worth saying, without capitals or full stops.
    pub fn summary(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.cutoff.iter().map(Cutoff::to_string).collect();
        if let Some(rules) = self.rules.as_ref().filter(|rules| rules.confined) {
            lines.push(match (rules.hosts.as_slice(), self.hosts.len()) {
                ([], _) => "the network was confined to the gateway".into(),
                (hosts, reached) => format!(
                    "the network was confined to the gateway and, unfiltered, {} ({reached} reached)",
                    hosts.join(", ")
                ),
            });
        }
        if self.model_calls > 0 {
            let models = Vec::from_iter(self.models.iter().map(String::as_str)).join(", ");
            let models = if models.is_empty() { models } else { format!(" ({models})") };
            let (calls, input, output) = (self.model_calls, self.input_tokens, self.output_tokens);
            let bound = match self.uncounted_calls {
                0 => String::new(),
                calls => format!(" at least, as {calls} gave no final count"),
            };
            let calls = count(calls as usize, "model call");
            lines.push(format!(
                "the gateway passed {calls}{models}: {input} tokens in and {output} out{bound}"
            ));
        }
        if self.searches > 0 {
            let searches = count(self.searches as usize, "search request");
            lines.push(format!("in {searches} it {}", sifted(self.served, &self.dropped)));
        }
        if self.refusals > 0 {
            lines.push(format!("the gateway refused {}", count(self.refusals as usize, "distinct request")));
        }
        lines
    }
}

/// What a search gave, in words.
pub fn sifted(served: u64, dropped: &BTreeMap<Dropped, u64>) -> String {
    let dropped: Vec<_> = dropped.iter().map(|(why, count)| format!("{count} {why}")).collect();
    let dropped = if dropped.is_empty() { "none".into() } else { dropped.join(", ") };
    format!("served {} and dropped {dropped}", count(served as usize, "source"))
}
