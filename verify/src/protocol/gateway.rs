//! A run's gateway went by the task's rules, and its token account is what the replies say.

use scoreproof_ledger::event::{Accuracy, GatewayEvent, GatewayStarted};
use scoreproof_ledger::{Evidence, Result};
use scoreproof_rules::gateway::{Reading, Traffic, added_hosts, events, spends_tokens};
use scoreproof_rules::{Run, first_event};

use crate::report::StreamReport;

pub(super) fn check(evidence: &Evidence, run: &Run, report: StreamReport) -> Result<()> {
    let (traffic, network) = (Traffic::of(run), &run.task.resources.network);
    let Some(agent) = first_event!(run, AgentStarted) else { return Ok(()) };
    match (&traffic.rules, traffic.cutoff) {
        (Some(rules), _) => {
            report.note("gateway", traffic.summary().join("; "));
            check_rules(run, rules, report);
        }
        (None, Some(cutoff)) if !agent.scripted => report.note("cutoff-only-stated", cutoff.to_string()),
        (None, _) => {}
    }
    if network.confine && !traffic.rules.as_ref().is_some_and(|rules| rules.confined) {
        report.note("network-open", "its task confines the network, and the operator left it open");
    } else if traffic.rules.is_none() && !network.models.is_empty() {
        report.note("models-unchecked", "its task pins the models, and no gateway held the agent to them");
    }
    check_exchanges(evidence, run, report)?;
    let seen = (traffic.input_tokens, traffic.output_tokens);
    if let Some(counted) = first_event!(run, TokensCounted).filter(|_| traffic.model_calls > 0)
        && (counted.input < seen.0
            || counted.output < seen.1
            || counted.accuracy == Accuracy::Exact
                && ((counted.input, counted.output) != seen || traffic.uncounted_calls > 0))
    {
        let message =
            format!("its token account is not the {} in and {} out that the gateway saw", seen.0, seen.1);
        report.fail("token-account", message);
    }
    Ok(())
}

fn check_rules(run: &Run, rules: &GatewayStarted, report: StreamReport) {
    let network = &run.task.resources.network;
    let kinds = run.entries.iter().map(|entry| entry.event.kind());
    if !kinds
        .filter(|kind| ["gateway.started", "agent.started"].contains(kind))
        .eq(["gateway.started", "agent.started"])
    {
        report.fail("run-order", "its gateway's rules were not on record once, before the agent started");
    }
    if rules.cutoff != run.task.literature_cutoff
        || !network.models.is_empty() && rules.models != network.models
    {
        report.fail("gateway-rules", "its gateway went by another cutoff or other models than the task's");
    }
    let applied = first_event!(run, IsolationApplied);
    if rules.confined && !applied.is_some_and(|applied| applied.enforced.iter().any(|name| name == "network"))
    {
        report.fail(
            "gateway-rules",
            "its gateway says that the network was confined, and its isolation does not",
        );
    }
    let added = added_hosts(run, rules);
    if network.confine && !added.is_empty() {
        report.note("hosts-added", format!("the operator let it reach {}, unfiltered", added.join(", ")));
    }
}

fn check_exchanges(evidence: &Evidence, run: &Run, report: StreamReport) -> Result<()> {
    let (mut rules, mut charged) = (None, std::collections::BTreeSet::new());
    for (entry, event) in events(&run.entries) {
        match event {
            GatewayEvent::GatewayStarted(started) => rules = rules.or(Some(started)),
            _ if rules.is_none() => report.fail("run-order", "it has a gateway's entries before its rules"),
            GatewayEvent::GatewayRequested(request)
                if request.evaluator_only
                    && (!request.service.is_model() || run.task.paper_derived.is_empty()) =>
            {
                let message =
                    format!("entry {} hides a request that can hold no evaluator's text", entry.seq);
                report.fail("gateway-rules", message);
            }
            GatewayEvent::GatewayRequested(request) if spends_tokens(request) => {
                charged.insert(request.exchange);
                let pinned = rules.map_or(&[][..], |rules| &rules.models);
                if !pinned.is_empty() && !request.model.as_ref().is_some_and(|model| pinned.contains(model)) {
                    report.fail(
                        "unpinned-model",
                        format!("entry {} calls a model that is not pinned", entry.seq),
                    );
                }
            }
            GatewayEvent::GatewayAnswered(answer) if charged.remove(&answer.exchange) => {
                let succeeded = answer.status.is_some_and(|status| (200..300).contains(&status));
                // One that is absent has been named by the integrity level.
                let Some(reply) =
                    answer.reply.filter(|reply| succeeded && evidence.blob_size(*reply).is_some())
                else {
                    continue;
                };
                if answer.usage
                    != Some(Reading::of(&evidence.blob_within(reply, Reading::MAX_BYTES)?).usage())
                {
                    let message = format!("entry {} gives other token counts than its reply", entry.seq);
                    report.fail("token-account", message);
                }
            }
            GatewayEvent::GatewayRequested(_)
            | GatewayEvent::GatewayAnswered(_)
            | GatewayEvent::GatewayRefused(_)
            | GatewayEvent::GatewayHashed(_)
            | GatewayEvent::GatewayConnected(_) => {}
        }
    }
    Ok(())
}
