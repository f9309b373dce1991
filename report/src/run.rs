//! One run's page: its score with the evidence for each item, and what happened when.

use std::collections::HashSet;

use scoreproof_ledger::event::Location;
use scoreproof_ledger::task::Role;
use scoreproof_ledger::{Evidence, Fraction, Result, StreamId};
use scoreproof_replay::compare::Opinions;
use scoreproof_replay::diagnostics::{Diagnostics, clock_zero, seconds_between};
use scoreproof_replay::explain::{Explainer, Quoting, Share, worksheets};
use scoreproof_replay::leaderboard::{Conditions, Setup, Usage};
use scoreproof_replay::words::source;
use scoreproof_rules::frozen::{CLAIM_LOG, Frozen};
use scoreproof_rules::gateway::Traffic;
use scoreproof_rules::score::{CallSummary, Reviewers, RunFinding};
use scoreproof_rules::scoring::Scored;
use scoreproof_rules::{Run, Scorecard, first_event};
use serde_json::{Value, json};

use crate::board::Glance;
use crate::chunk::offer;
use crate::stream::{Limits, StreamPage};
use crate::{Chunk, calls, course, events, files};

/// Of one claim. The timeline and the files have the rest.
const MAX_ATTEMPTS: usize = 500;

pub(crate) fn page(evidence: &Evidence, id: StreamId, limits: Limits) -> Result<StreamPage> {
    let run = Run::load(evidence, id)?;
    let rest = || -> Result<_> {
        let card = Scorecard::of_run(evidence, &run, None, Reviewers::Official)?;
        let diagnostics = Diagnostics::of(evidence, &run, &card.claims)?;
        let explainer = Explainer::new(evidence, &run, &card, Quoting::BRIEF)?;
        let score = Chunk::of(format!("page-{}", id.short()), &score(&explainer, &card, &diagnostics)?);
        let of_findings = card.findings.iter().flat_map(|found| &found.finding.evidence);
        let cited = card.items.iter().flat_map(|item| &item.evidence).chain(of_findings);
        let files = files::of_run(explainer.frozen(), &HashSet::from_iter(cited.map(|it| &*it.path)), limits);
        let calls = calls::of_judges(evidence, &card, limits)?;
        Ok(StreamPage {
            chunks: vec![score, course::chunk(&run, &diagnostics), files.chunk, calls.chunk],
            contents: [files.foremost, calls.words, calls.bytes, files.others]
                .into_iter()
                .flatten()
                .collect(),
            glance: Glance::of(&run, &diagnostics),
        })
    };
    let (events, page) =
        rayon::join(|| events::chunk(evidence, id, &run.entries, 0, limits.text_bytes), rest);
    let mut page = page?;
    page.chunks.push(events?);
    Ok(page)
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

fn score(explainer: &Explainer, card: &Scorecard, diagnostics: &Diagnostics) -> Result<Value> {
    let frozen @ &Frozen { evidence, run, .. } = explainer.frozen();
    let declared =
        run.task.calls_of(run.stage()).flat_map(|call| call.items.iter().map(move |id| (id, &call.id)));
    let item = |(id, call): (&String, &String)| {
        let veto = card.item(id).and_then(|item| Some(item.veto.as_ref()?.to_string()));
        Ok(
            json!({ "id": id, "call": call, "rated": card.item(id), "veto": veto, "grounds": explainer.grounds(id)? }),
        )
    };
    let finding = |found: &RunFinding| {
        let citations = explainer.cite_all(&found.finding.evidence)?;
        Ok(
            json!({ "standing": found, "by": source(&found.source), "triggers": found.triggers(), "citations": citations }),
        )
    };
    let call =
        |summary: &CallSummary| json!({ "summary": summary, "worksheets": worksheets(&run.task, summary) });
    let zero = clock_zero(run.info.opened, run.entries.first().map(|entry| entry.time));
    let times: Vec<f64> = run.reports().map(|(time, _)| seconds_between(zero, time)).collect();
    let time_of = |location: &Location| {
        let line = location.first_line.checked_sub(1).filter(|_| location.path == CLAIM_LOG);
        line.and_then(|line| times.get(line as usize))
    };
    let claims = card.claims.iter().zip(&diagnostics.required).map(|(claim, required)| {
        let attempts = claim.attempts.iter().take(MAX_ATTEMPTS).map(|attempt| {
            let (location, seconds) = (attempt.location.to_string(), time_of(&attempt.location));
            let folder = files::captured_folder(attempt.location.first_line);
            let captured = frozen.within(&folder).filter(|_| seconds.is_some()).map(|(path, _)| path);
            json!({
                "name": attempt.name,
                "sufficient": attempt.sufficient,
                "location": location,
                "seconds": seconds,
                "files": Vec::from_iter(captured),
            })
        });
        json!({
            "id": claim.id,
            "item": run.task.claim_item(&claim.id, Role::Completion).map(|item| &item.id),
            "verdict": claim.verdict,
            "names": claim.names,
            "reported": required.reported,
            "attemptCount": claim.attempts.len(),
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
        "traffic": Traffic::of_entries(&run.entries).summary(),
        "reported": diagnostics.reported.len(),
        "met": diagnostics.met,
        "attempts": diagnostics.attempts,
        "tree": tree(&card.tree, &Share::root(&card.tree)),
        "items": declared.map(item).collect::<Result<Vec<_>>>()?,
        "claims": claims.collect::<Vec<_>>(),
        "findings": card.findings.iter().map(finding).collect::<Result<Vec<_>>>()?,
        "calls": card.calls.iter().map(call).collect::<Vec<_>>(),
        "spotChecks": card.spot_checks,
        "tables": offer(Opinions::of(evidence, Some(card.run))?.tables()),
    }))
}
