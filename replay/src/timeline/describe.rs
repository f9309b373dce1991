//! One entry in words. A kind that has no words here is shown as its fields.

use std::collections::HashMap;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{
    Accuracy, AgentExited, GateEvent, GateStatus, GatewayEvent, GatewayRequested, GpuSampled, JudgeEvent,
    Metric, Report, RunEvent, WrapEvent,
};
use scoreproof_ledger::{Entry, EntryId, Event};
use scoreproof_rules::gateway::{Cutoff, sifted};
use scoreproof_rules::score::RunFinding;
use scoreproof_rules::words::changes;
use serde_json::Value;

use super::Topic;
use crate::words::{count, duration, source};

/// The call that each request and reply belongs to.
pub(super) type Calls = HashMap<EntryId, String>;

/// How the score takes each finding.
pub(super) type Findings = HashMap<EntryId, RunFinding>;

pub(super) fn reports_triggered(entry: &Entry) -> bool {
    matches!(&entry.event, Event::Gate(GateEvent::GateFound(found)) if found.finding.status == GateStatus::Triggered)
}

/// The topic, the claim that it is about, and the text.
pub(super) fn entry(
    stream: &StreamInfo,
    entry: &Entry,
    calls: &mut Calls,
    findings: &Findings,
) -> (Topic, Option<String>, String) {
    let (topic, text) = match &entry.event {
        Event::Run(RunEvent::ClaimRecorded(recorded)) => {
            let (claim, text) = report(&recorded.report);
            let text = claim.map_or_else(|| text.clone(), |claim| format!("{claim}: {text}"));
            return (Topic::Claim, claim.map(Into::into), text);
        }
        Event::Run(event @ (RunEvent::GpuSampled(_) | RunEvent::GpuExceeded(_))) => (Topic::Gpu, run(event)),
        Event::Run(event) => (Topic::Run, run(event)),
        Event::Judge(event) => (Topic::Judge, judge(stream, entry.id, event, calls)),
        Event::Gate(event) => (Topic::Gate, Some(gate(event, findings.get(&entry.id)))),
        Event::Gateway(event) => (Topic::Agent, Some(gateway(event))),
        Event::Import(event) => (Topic::Record, Some(crate::imported::describe(event))),
        Event::Wrap(WrapEvent::WrapStarted(started)) => {
            let commit = started.commit.as_ref().map(|commit| format!("at commit {commit:.12}"));
            let changes = started.changes.map(|_| "with changes that are not committed".into());
            (
                Topic::Run,
                Some(listed([
                    Some(format!("command started: {}", started.command.join(" "))),
                    commit,
                    changes,
                ])),
            )
        }
        Event::Wrap(WrapEvent::WrapResults(results)) => {
            (Topic::Record, Some(format!("it wrote results of {}", results.format)))
        }
        Event::Seal => {
            let topic = match stream.purpose.cites() {
                Some(_) if stream.purpose.evaluation().is_some() => Topic::Judge,
                Some(_) => Topic::Gate,
                None => Topic::Run,
            };
            (topic, Some(format!("{} {} sealed", stream.purpose.noun(), stream.id.short())))
        }
        _ => (Topic::Record, None),
    };
    (topic, None, text.unwrap_or_else(|| fields(&entry.event)))
}

fn fields(event: &Event) -> String {
    let body = match serde_json::to_string(event) {
        Ok(body) if event.kind() == "record.event" => return body,
        body => body.and_then(|body| serde_json::from_str(&body)).unwrap_or(Value::Null),
    };
    let present = body.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let fields: Vec<_> = present.map(|(name, value)| format!("{name} {value}")).collect();
    format!("{}: {}", event.kind(), fields.join(", "))
}

fn listed(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn run(event: &RunEvent) -> Option<String> {
    Some(match event {
        RunEvent::RunnerBuild(build) => {
            format!("runner {} on {}, binary {}", build.version, build.platform, build.binary.short())
        }
        RunEvent::WorkspaceBuilt(built) => format!("workspace built, tree {}", built.tree.short()),
        RunEvent::BudgetAssigned(budget) => listed([
            Some(format!("budget {}", duration(budget.limit_seconds as f64))),
            (budget.limit_seconds != budget.declared_seconds)
                .then(|| format!("not the task's {}", duration(budget.declared_seconds as f64))),
        ]),
        RunEvent::GpuAssigned(assigned) if assigned.gpus.is_empty() => "no GPU assigned".into(),
        RunEvent::GpuAssigned(assigned) => {
            let gpus = assigned.gpus.iter().map(|gpu| Some(format!("{} ({})", gpu.model, gpu.uuid)));
            format!("assigned {}", listed(gpus))
        }
        RunEvent::GpuSampled(sample) => sample_in_words(sample),
        RunEvent::GpuExceeded(over) => {
            format!("{} uses {} MiB, above the task's {} MiB", over.uuid, over.memory_mib, over.limit_mib)
        }
        RunEvent::IsolationApplied(isolation) => {
            let enforced = isolation.enforced.iter().cloned().map(Some);
            listed([Some(format!("isolation: {}", isolation.method))].into_iter().chain(enforced))
        }
        RunEvent::DataChecked(data) => format!("data checked: {}", count(data.files as usize, "file")),
        RunEvent::AgentStarted(agent) => {
            let scripted = if agent.scripted { "scripted " } else { "" };
            format!("{scripted}agent started: {}", agent.command.join(" "))
        }
        RunEvent::AgentDescribed(receipt) => listed([
            Some(format!("preset {}", receipt.preset)),
            receipt.version.clone(),
            receipt.model.as_ref().map(|model| format!("model {model}")),
            receipt.effort.as_ref().map(|effort| format!("effort {effort}")),
        ]),
        RunEvent::AgentExited(AgentExited { code, signal, wall_milliseconds, .. }) => listed([
            Some(format!("agent exited after {}", duration(*wall_milliseconds as f64 / 1000.0))),
            code.map(|code| format!("status {code}")),
            signal.map(|signal| format!("signal {signal}")),
        ]),
        RunEvent::TokensCounted(tokens) => match tokens.accuracy {
            Accuracy::Exact => format!("tokens: {} in, {} out", tokens.input, tokens.output),
            Accuracy::LowerBound => format!("tokens: at least {} in, {} out", tokens.input, tokens.output),
            Accuracy::Unknown => "tokens: not known".into(),
        },
        RunEvent::TerminalChecked(check) => {
            let problems = check.problems.iter().cloned().map(Some);
            listed([Some(format!("terminal check: {}", check.outcome))].into_iter().chain(problems))
        }
        RunEvent::SubmissionFrozen(frozen) => format!("submission frozen, tree {}", frozen.tree.short()),
        RunEvent::FrozenLate(_) => "the runner had stopped, and a later command froze its files".into(),
        RunEvent::OutputCut(cut) => format!("{} bytes of output were past the limit", cut.dropped_bytes),
        RunEvent::ClaimLogRewritten(rewritten) => {
            format!("the claim log was altered from line {}, and put back", rewritten.line)
        }
        RunEvent::SecretsRedacted(redacted) => {
            format!("{} replaced", count(redacted.count as usize, "credential"))
        }
        _ => return None,
    })
}

pub fn sample_in_words(sample: &GpuSampled) -> String {
    listed([
        Some(sample.uuid.clone()),
        sample.utilisation_percent.map(|percent| format!("{percent}% busy")),
        sample.memory_mib.map(|memory| format!("{memory} MiB")),
    ])
}

/// Raw values, each with as much of its identity as tells it from its neighbours.
pub fn metrics_in_words(metrics: &[Metric]) -> String {
    let differs =
        |field: fn(&Metric) -> &String| metrics.iter().any(|other| field(other) != field(&metrics[0]));
    let fields: [fn(&Metric) -> &String; 3] = [|it| &it.split, |it| &it.slice, |it| &it.factor];
    let telling: Vec<_> = fields.into_iter().filter(|field| differs(*field)).collect();
    listed(metrics.iter().map(|metric| {
        let labels = telling.iter().map(|field| field(metric)).chain(&metric.replicate);
        let labels = listed(labels.map(|label| Some(label.clone()).filter(|label| !label.is_empty())));
        let labels = if labels.is_empty() { labels } else { format!(" ({labels})") };
        Some(format!("{} = {}{labels}", metric.name, metric.value))
    }))
}

fn report(report: &Report) -> (Option<&str>, String) {
    let with = |head: &str, tail: &Option<String>| listed([Some(head.into()), tail.clone()]);
    match report {
        Report::StageStarted { stage } => (None, format!("stage {stage} started")),
        Report::StageEnded { stage } => (None, format!("stage {stage} ended")),
        Report::ClaimStarted { claim, statement } => (Some(claim), with("started", statement)),
        Report::AttemptStarted { claim, attempt } => (Some(claim), format!("attempt {attempt} started")),
        Report::AttemptCompleted { claim, attempt, metrics, .. } => {
            let values = (!metrics.is_empty()).then(|| metrics_in_words(metrics));
            (Some(claim), with(&format!("attempt {attempt} completed"), &values))
        }
        Report::Diagnosed { claim, diagnosis, revision } => {
            (Some(claim), format!("diagnosis: {diagnosis} Revision: {revision}"))
        }
        Report::Attained { claim } => (Some(claim), "reported as attained".into()),
        Report::Reopened { claim, reason } => (Some(claim), with("reopened", reason)),
        Report::BudgetStop { claim } => (claim.as_deref(), "stopped for lack of budget".into()),
        Report::DependencyBlocked { claim, on } => (Some(claim), format!("blocked on {}", on.join(", "))),
        Report::SourceConsulted { title, identifier, published, unused } => {
            let did = if *unused { "came upon, and did not use," } else { "consulted" };
            (None, listed([Some(format!("{did} {title}")), identifier.clone(), published.clone()]))
        }
        Report::TestAccessed { claim, purpose, .. } => (claim.as_deref(), format!("test access: {purpose}")),
        Report::SplitFrozen { manifest, sessions } => {
            (None, format!("split frozen: {manifest}, {}", count(sessions.len(), "session")))
        }
    }
}

fn judge(stream: &StreamInfo, id: EntryId, event: &JudgeEvent, calls: &mut Calls) -> Option<String> {
    let call_of = |entry| calls.get(entry).cloned().unwrap_or_default();
    let (call, text) = match event {
        JudgeEvent::JudgeConfigured(configured) => {
            let judge = &stream.purpose.evaluation()?.judge;
            let head = format!("evaluation {} by {judge}", stream.id.short());
            return Some(listed([Some(head), configured.endpoint.clone(), configured.client.clone()]));
        }
        JudgeEvent::DeliverySet(set) => {
            let headers = set.headers.iter().map(|name| format!("header {name}"));
            let facts = Vec::from_iter(changes(&(), &set.delivery).into_iter().chain(headers)).join(", ");
            let reason = set.reason.as_ref().map(|reason| format!(", as {reason}"));
            return Some(format!("delivery: {facts}{}", reason.unwrap_or_default()));
        }
        JudgeEvent::PromptSized(sized) => {
            return Some(format!("the next prompt has at least {}", count(sized.least_tokens, "token")));
        }
        JudgeEvent::TextExtracted(extracted) => {
            return Some(format!("read {} of {}", count(extracted.pages as usize, "page"), extracted.path));
        }
        JudgeEvent::CheckExecuted(executed) => {
            let ran = format!("ran a check of {}", executed.item);
            let output = format!("output {}", executed.stdout.short());
            return Some(listed([Some(ran), executed.timed_out.then(|| "out of time".into()), Some(output)]));
        }
        JudgeEvent::JudgeRequested(request) => {
            let turn = (request.turn > 0).then(|| format!("turn {}", request.turn + 1));
            let repair = request.repair.then(|| "the format repair".into());
            (request.call.clone(), listed([Some("sent".into()), turn, repair]))
        }
        JudgeEvent::JudgeResponded(response) => {
            let tokens = response
                .usage
                .map(|used| format!("{} tokens in, {} out", used.input_tokens, used.output_tokens));
            let reply = Some(format!("reply {}", response.reply.short()));
            (call_of(&response.request), listed([reply, response.model.clone(), tokens]))
        }
        JudgeEvent::JudgeFailed(failed) => (call_of(&failed.request), format!("failed: {}", failed.reason)),
        JudgeEvent::ToolAnswered(answered) => {
            (call_of(&answered.response), format!("tool result {}", answered.result.short()))
        }
    };
    let text = format!("call {call}: {text}");
    calls.insert(id, call);
    Some(text)
}

fn gate(event: &GateEvent, standing: Option<&RunFinding>) -> String {
    match event {
        GateEvent::GateFound(found) => {
            let source = source(&found.source);
            let finding = &found.finding;
            let status = match standing {
                Some(standing) if standing.status != finding.status => {
                    format!("{}, as its evidence does not resolve", standing.status)
                }
                Some(standing) if !standing.counts => format!("{}, which does not count", finding.status),
                Some(standing) if standing.withdrawn => format!("{} and later withdrawn", finding.status),
                _ => finding.status.to_string(),
            };
            format!("{} {status}, by {source}: {}", finding.gate, finding.summary)
        }
        GateEvent::GateWithdrawn(taken) => {
            format!("finding {} withdrawn: {}", taken.finding.short(), taken.reason)
        }
        GateEvent::GateOverridden(ruling) => {
            format!("finding {} overridden as {}: {}", ruling.finding.short(), ruling.status, ruling.reason)
        }
        GateEvent::SpotChecked(check) => {
            format!("spot check: {} is {}: {}", check.item, check.rating, check.note)
        }
        GateEvent::SignedOff(signed) => format!("signed off: {}", signed.note),
    }
}

fn gateway(event: &GatewayEvent) -> String {
    match event {
        GatewayEvent::GatewayStarted(rules) => {
            let cutoff = rules.cutoff.map(|day| format!("; {}", Cutoff { day, enforced: rules.confined }));
            let network = if rules.confined { "confined" } else { "open" };
            format!("gateway started, with the network {network}{}", cutoff.unwrap_or_default())
        }
        GatewayEvent::GatewayRequested(GatewayRequested { exchange, service, path, model, .. }) => {
            format!("gateway request {exchange} to {service}: {:.160}", model.as_ref().unwrap_or(path))
        }
        GatewayEvent::GatewayAnswered(answer) => {
            let usage = answer.usage.map(|usage| format!("{} tokens in, {} out", usage.input, usage.output));
            let sources = answer.sources.as_ref().map(|sources| sifted(sources.served, &sources.dropped));
            let status = answer.status.map(|status| format!("status {status}"));
            let facts =
                Vec::from_iter([status, usage, sources, answer.failure.clone()].into_iter().flatten());
            format!("gateway reply {}: {}", answer.exchange, facts.join("; "))
        }
        GatewayEvent::GatewayRefused(refused) => {
            format!("gateway refused {}: {}", refused.request, refused.reason)
        }
        GatewayEvent::GatewayHashed(hashed) => {
            format!("request {} has the hash {}", hashed.exchange, hashed.body.short())
        }
        GatewayEvent::GatewayConnected(to) => format!("gateway connected to {}:{}", to.host, to.port),
    }
}
