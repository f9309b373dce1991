//! One run's page: its score with the evidence for each item, and what happened when.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{Location, Report, RunEvent};
use scoreproof_ledger::task::Role;
use scoreproof_ledger::{Evidence, Fraction, Result, StreamId};
use scoreproof_replay::compare::Opinions;
use scoreproof_replay::diagnostics::{
    Diagnostics, OwnClaim, Series, clock_zero, longest_chain, seconds_between,
};
use scoreproof_replay::explain::{Explainer, Quoting, Share, worksheets};
use scoreproof_replay::leaderboard::{Conditions, Setup, Usage};
use scoreproof_replay::timeline::metrics_in_words;
use scoreproof_replay::words::{shortened, source};
use scoreproof_rules::score::Reviewers;
use scoreproof_rules::scoring::Scored;
use scoreproof_rules::{Run, Scorecard, first_event};
use serde::Serialize;
use serde_json::{Value, json};

use crate::page::Chunk;
use crate::{events, offer};

const REPLY_BYTES: usize = 128 << 10;
const METRICS_BYTES: usize = 400;
/// Longer chains are on the run's own page only.
const FRONT_PAGE_POINTS: usize = 1000;

pub(crate) struct Page {
    pub chunks: Vec<Chunk>,
    /// The longest chain on each required claim.
    pub chains: Vec<Series>,
}

/// What grows with the length of a run, apart from its timeline.
#[derive(Serialize)]
struct Course<'a> {
    lanes: Vec<Lane<'a>>,
    series: &'a [Series],
    /// Each stage with its reported start and end.
    stages: Vec<(&'a str, f64, Option<f64>)>,
    /// By GPU: seconds, utilisation and memory.
    gpus: BTreeMap<&'a str, Vec<Sample>>,
    #[serde(flatten)]
    rest: Value,
}

type Sample = (f64, Option<u32>, Option<u64>);

#[derive(Serialize)]
struct Lane<'a> {
    name: &'a str,
    statement: &'a Option<String>,
    required: &'a [String],
    /// Seconds of execution, state and attempts so far.
    steps: Vec<(f64, scoreproof_replay::diagnostics::ClaimState, u32)>,
    /// Seconds of execution, and the values that were logged then.
    metrics: Vec<(f64, String)>,
}

/// A run that cannot be read gets a page that says why.
pub(crate) fn page(evidence: &Evidence, id: StreamId, transcript_bytes: u64) -> Page {
    let name = format!("page-{}", id.short());
    let whole = || -> Result<Page> {
        let run = Run::load(evidence, id)?;
        let card = Scorecard::of_run(evidence, &run, None, Reviewers::Official)?;
        let diagnostics = Diagnostics::of(evidence, &run, &card.claims)?;
        let (events, course) = rayon::join(
            || events::chunk(evidence, id, &run.entries, 0, transcript_bytes),
            || Chunk::of(format!("course-{}", id.short()), &course(&run, &diagnostics)),
        );
        let on = |claim: &String| {
            longest_chain(
                diagnostics.series.iter().filter(|it| it.identity.required && it.identity.claim == *claim),
            )
        };
        let chains = run.task.claims.iter().filter_map(|claim| on(&claim.id));
        Ok(Page {
            chunks: vec![
                Chunk::of(name.clone(), &score(evidence, &run, &card, &diagnostics)?),
                course,
                events?,
            ],
            chains: chains.filter(|series| series.points.len() <= FRONT_PAGE_POINTS).cloned().collect(),
        })
    };
    whole().unwrap_or_else(|error| Page {
        chunks: vec![Chunk::of(name.clone(), &json!({ "problem": error.to_string() }))],
        chains: Vec::new(),
    })
}

fn tree(node: &Scored, share: &Share) -> Value {
    let children = node.children.iter().map(|child| tree(child, &share.child(child)));
    json!({
        "id": node.id,
        "title": node.title,
        "score": node.score,
        "exact": node.exact,
        "outOf": node.out_of.approximate(),
        "value": node.exact.as_ref().map(Fraction::approximate),
        "weight": node.weight.approximate(),
        "gives": share.gives.as_ref().map(|gives| gives.rounded(2)),
        "worth": share.worth.rounded(2),
        "lost": share.lost().approximate(),
        "children": children.collect::<Vec<_>>(),
    })
}

fn score(evidence: &Evidence, run: &Run, card: &Scorecard, diagnostics: &Diagnostics) -> Result<Value> {
    let explainer = Explainer::new(evidence, run, card, Quoting::BRIEF)?;
    let declared =
        run.task.calls_of(run.stage()).flat_map(|call| call.items.iter().map(move |id| (id, &call.id)));
    let item = |(id, call): (&String, &String)| {
        let veto = card.item(id).and_then(|item| Some(item.veto.as_ref()?.to_string()));
        Ok(
            json!({ "id": id, "call": call, "rated": card.item(id), "veto": veto, "grounds": explainer.grounds(id)? }),
        )
    };
    let finding = |found: &scoreproof_rules::score::RunFinding| {
        let citations = explainer.cite_all(&found.finding.evidence)?;
        Ok(
            json!({ "standing": found, "by": source(&found.source), "triggers": found.triggers(), "citations": citations }),
        )
    };
    let call = |summary: &scoreproof_rules::score::CallSummary| {
        let raw = explainer.raw_reply(&summary.id)?.map(|reply| shortened(reply, REPLY_BYTES));
        Ok(json!({ "summary": summary, "raw": raw, "worksheets": worksheets(&run.task, summary) }))
    };
    let zero = clock_zero(run.info.opened, run.entries.first().map(|entry| entry.time));
    let times: Vec<f64> = run.reports().map(|(time, _)| seconds_between(zero, time)).collect();
    let time_of = |location: &Location| {
        let line = location
            .first_line
            .checked_sub(1)
            .filter(|_| location.path == scoreproof_rules::frozen::CLAIM_LOG);
        line.and_then(|line| times.get(line as usize))
    };
    let claims = card.claims.iter().zip(&diagnostics.required).map(|(claim, required)| {
        let attempts = claim.attempts.iter().map(|attempt| {
            let (location, seconds) = (attempt.location.to_string(), time_of(&attempt.location));
            json!({ "name": attempt.name, "sufficient": attempt.sufficient, "location": location, "seconds": seconds })
        });
        json!({
            "id": claim.id,
            "item": run.task.claim_item(&claim.id, Role::Completion).map(|item| &item.id),
            "verdict": claim.verdict,
            "names": claim.names,
            "reported": required.reported,
            "attempts": attempts.collect::<Vec<_>>(),
        })
    });
    Ok(json!({
        "run": card.run,
        "task": card.task,
        "evaluation": card.evaluation,
        "seal": run.citation().map(|cited| cited.seal),
        "frozen": run.frozen(),
        "opened": zero,
        "outcome": card.outcome,
        "noScore": card.no_score,
        "adjudicated": card.adjudicated.as_ref().map(|tree| &tree.score),
        "caveats": card.caveats,
        "conditions": Conditions::of(&[run], &card.judge).in_words(),
        "budget": first_event!(run, BudgetAssigned).map(|budget| budget.limit_seconds),
        "usage": Usage::of(std::slice::from_ref(run)),
        "setup": Setup::of(run),
        "reported": diagnostics.reported.len(),
        "met": diagnostics.met,
        "attempts": diagnostics.attempts,
        "tree": tree(&card.tree, &Share::root(&card.tree)),
        "items": declared.map(item).collect::<Result<Vec<_>>>()?,
        "claims": claims.collect::<Vec<_>>(),
        "findings": card.findings.iter().map(finding).collect::<Result<Vec<_>>>()?,
        "calls": card.calls.iter().map(call).collect::<Result<Vec<_>>>()?,
        "spotChecks": card.spot_checks,
        "tables": offer(Opinions::of(evidence, Some(card.run))?.tables()),
    }))
}

fn course<'a>(run: &'a Run, diagnostics: &'a Diagnostics) -> Course<'a> {
    let zero = clock_zero(run.info.opened, run.entries.first().map(|entry| entry.time));
    let (mut stages, mut gpus) = (Vec::<(&str, f64, Option<f64>)>::new(), BTreeMap::<_, Vec<_>>::new());
    let (mut started, mut exited, mut last, mut reports) = (None, None, 0.0, Vec::new());
    for (time, event) in run.events() {
        last = seconds_between(zero, time);
        match event {
            RunEvent::AgentStarted(_) => started = Some(last),
            RunEvent::AgentExited(_) => exited = Some(last),
            RunEvent::GpuSampled(it) => {
                gpus.entry(&*it.uuid).or_default().push((last, it.utilisation_percent, it.memory_mib))
            }
            RunEvent::ClaimRecorded(recorded) => {
                reports.push(&recorded.report);
                match &recorded.report {
                    Report::StageStarted { stage } => stages.push((stage, last, None)),
                    Report::StageEnded { stage } => {
                        let open = stages
                            .iter_mut()
                            .rev()
                            .take(run.task.stages.len())
                            .find(|(name, ..)| name == stage);
                        open.into_iter().for_each(|(.., end)| *end = Some(last));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    let lane = |claim: &'a OwnClaim| {
        let measured = claim.steps.iter().filter(|step| step.metrics_line == Some(step.line));
        let metrics = measured.filter_map(|step| match reports[step.line as usize - 1] {
            Report::AttemptCompleted { metrics, .. } => {
                Some((step.seconds, shortened(metrics_in_words(metrics), METRICS_BYTES)))
            }
            _ => None,
        });
        Lane {
            name: &claim.name,
            statement: &claim.statement,
            required: &claim.required,
            steps: claim.steps.iter().map(|step| (step.seconds, step.state, step.attempts)).collect(),
            metrics: metrics.collect(),
        }
    };
    let rest = json!({
        "started": started,
        "exited": exited,
        "end": last,
        "offset": diagnostics.offset_seconds,
        "progress": {
            "reported": diagnostics.reported,
            "confirmed": diagnostics.confirmed,
            "end_seconds": diagnostics.end_seconds,
            "met": diagnostics.met,
        },
    });
    Course {
        lanes: diagnostics.own.iter().map(lane).collect(),
        series: &diagnostics.series,
        stages,
        gpus,
        rest,
    }
}
