//! What a reader should know beside a score.

use std::collections::BTreeSet;

use scoreproof_ledger::catalog::Amendment;
use scoreproof_ledger::event::{IsolationAdjusted, Outcome, Purpose};
use scoreproof_ledger::task::{Backend, JudgeSpec, PdfHandling};
use scoreproof_ledger::tree::Node;
use scoreproof_ledger::{Evidence, Result, StreamId};

use super::{Reviewers, Scorecard};
use crate::judge::Evaluation;
use crate::judge::pin::Pins;
use crate::judge::wire::names;
use crate::words::{changes, count};
use crate::{Run, first_event, gateway};

/// How many paths a caveat names.
const NAMED: usize = 3;

pub(super) fn of_run(
    evidence: &Evidence,
    run: &Run,
    card: &Scorecard,
    reviewers: Reviewers,
) -> Result<Vec<String>> {
    let (operator, _) = evidence.stream(run.id())?;
    let signed_off = || {
        evidence.streams().any(|(ledger, info)| {
            info.purpose == Purpose::SignOff { task: run.purpose.task }
                && info.is_complete()
                && reviewers.include(&run.task, operator, ledger)
        })
    };
    let declared = run.task.budget_seconds(run.stage());
    let budget = first_event!(run, BudgetAssigned).filter(|budget| budget.limit_seconds != declared);
    let network = &run.task.resources.network;
    let reach = match gateway::confinement(run) {
        _ if !network.confine || first_event!(run, AgentStarted).is_none() => None,
        None => Some("network left open".into()),
        Some(rules) => Some(gateway::added_hosts(run, rules))
            .filter(|added| !added.is_empty())
            .map(|added| format!("could reach {}", added.join(", "))),
    };
    let self_reported = card.items.iter().filter(|item| item.self_reported).count();
    let gates = BTreeSet::from_iter(
        card.findings.iter().filter(|found| found.triggers()).map(|found| found.finding.gate),
    );
    let retry = |earlier: StreamId| {
        let choice = super::retried_by_choice(evidence, run).map(|why| format!(", which {why}"));
        format!("retry of {}{}", earlier.short(), choice.unwrap_or_default())
    };
    let caveats = [
        run.info.retraction.as_ref().map(ToString::to_string),
        run.task.notice.clone(),
        (run.task.model_written && !signed_off()).then(|| "model-written task, not signed off".into()),
        first_event!(run, AgentStarted).filter(|agent| agent.scripted).map(|_| "scripted agent".into()),
        card.outcome.filter(|outcome| *outcome != Outcome::Accepted).map(|outcome| format!("run {outcome}")),
        first_event!(run, FrozenLate).map(|_| "frozen afterwards".into()),
        first_event!(run, IsolationApplied)
            .filter(|isolation| isolation.method == "none")
            .map(|_| "no isolation".into()),
        budget.map(|budget| format!("budget {} s, not the task's {declared} s", budget.limit_seconds)),
        reach,
        run.purpose.retry_of.map(retry),
        only_hashed(evidence, run),
        (self_reported > 0).then(|| format!("self-reported ratings: {self_reported}")),
    ];
    let gates = gates.into_iter().map(|gate| format!("gate {gate}"));
    Ok(gates.chain(caveats.into_iter().flatten()).chain(grants(run)).collect())
}

/// The first few of `names`, which are the agent's or the operator's own text.
fn some_of<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter();
    let first = Vec::from_iter(names.by_ref().take(NAMED).map(|name| format!("{name:.100}"))).join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

fn grants(run: &Run) -> impl Iterator<Item = String> {
    let all = first_event!(run, IsolationAdjusted).into_iter().flat_map(
        |IsolationAdjusted { readable, writable, wrapper }| {
            [
                ("could also read", &readable[..]),
                ("could also write", writable),
                ("started through", &wrapper[..wrapper.len().min(1)]),
            ]
        },
    );
    all.filter(|(_, names)| !names.is_empty()).map(|(what, names)| format!("{what} {}", some_of(names)))
}

fn only_hashed(evidence: &Evidence, run: &Run) -> Option<String> {
    first_event!(run, FilesLeftOut)?;
    let tree = evidence.tree(run.frozen()?).ok()?;
    let paths = Vec::from_iter(
        tree.0.iter().filter(|(_, node)| matches!(node, Node::LeftOut { .. })).map(|(path, _)| path),
    );
    (!paths.is_empty()).then(|| format!("only hashed, never stored: {}", some_of(paths)))
}

/// The host of `endpoint`, unless it is the provider's own.
pub(crate) fn other_host(backend: Backend, endpoint: &str) -> Option<&str> {
    let host = |address| str::split(address, '/').nth(2).unwrap_or(address);
    (!endpoint.starts_with("https://") || host(endpoint) != host(backend.endpoint())).then(|| host(endpoint))
}

/// Every way in which the judge, or the way to it, was not the task's own.
pub(super) fn of_judging(
    evidence: &Evidence,
    run: &Run,
    card: &Scorecard,
    evaluation: Option<&Evaluation>,
) -> Result<Vec<String>> {
    let pins = Pins::of(evidence.stream(run.id())?.0.catalog(), run);
    let mut caveats: Vec<_> = pins.catalog.amendments(pins.id).iter().map(|it| amended(pins, it)).collect();
    let superseded = pins.catalog.citing(run.id()).filter(|info| pins.catalog.superseded_by(info).is_some());
    let superseded = superseded.filter_map(|info| Evaluation::load(evidence, info.id).ok()?);
    let seen: usize = superseded.map(|evaluation| evaluation.rated_failures()).sum();
    caveats.extend(
        (seen > 0)
            .then(|| format!("other models rated it before the amendment, in {}", count(seen, "response"))),
    );
    if matches!(card.judge, JudgeSpec::Model(Backend::ClaudeCode, _)) {
        caveats.push("judged through a CLI, whose wire bytes are not on record".into());
    }
    let Some(evaluation) = evaluation else { return Ok(caveats) };
    caveats.extend(
        evaluation.continues.iter().map(|id| format!("continues unfinished evaluation {}", id.short())),
    );
    let unrated = evaluation.answers().flat_map(|(_, answer)| &answer.unrated);
    caveats.extend(unrated.map(|(item, limit)| format!("{item} has no rating: {limit}")));
    let resent = card.calls.iter().filter(|call| call.response.is_some());
    let resent = resent.flat_map(|call| &call.failures).filter(|failure| failure.has_rated).count();
    caveats.extend((resent > 0).then(|| format!("{} after readable ratings", count(resent, "resend"))));
    if let JudgeSpec::Model(backend, pinned) = &card.judge {
        let hosts = BTreeSet::from_iter(
            evaluation.endpoints.iter().filter_map(|endpoint| other_host(*backend, endpoint)),
        );
        caveats.extend(hosts.into_iter().map(|host| format!("judge served by {host:.100}")));
        let mut answered = card.calls.iter().filter_map(|call| call.model.as_ref());
        let other = answered.find(|model| !names::is_same(pinned, model));
        caveats.extend(
            other.map(|name| format!("answered by {name}, which only the operator says is {pinned}")),
        );
    }
    let sent_as_text = evaluation.deliveries.iter().any(|set| set.delivery.pdf == PdfHandling::Text);
    if sent_as_text
        && evaluation.terms.settings.pdf == PdfHandling::Native
        && !evaluation.extracted.is_empty()
    {
        caveats.push("PDFs judged from their text".into());
    }
    Ok(caveats)
}

fn amended(pins: Pins, amendment: &Amendment) -> String {
    let (before, after) = (pins.before(amendment.seq), &amendment.body);
    let mut what = changes(before.settings, &after.settings);
    if *before.judge != after.judge {
        what.insert(0, format!("from {} to {}", before.judge, after.judge));
    }
    // Another judge's ratings would have told the operator what there was to choose from.
    let earlier = pins.catalog.evaluations(pins.id).take_while(|info| info.opened_seq < amendment.seq);
    let tried = earlier.filter(|info| pins.catalog.superseded_by(info).is_none());
    what.extend(
        Some(tried.count())
            .filter(|tried| *tried > 0)
            .map(|tried| format!("after {}", count(tried, "second opinion"))),
    );
    format!("judge amended {} ({:.200})", what.join(", "), after.reason)
}
