//! `scoreproof score`.

use std::path::PathBuf;

use scoreproof_audit::read_profile_file;
use scoreproof_ledger::event::{FindingSource, Purpose};
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Evidence, StreamId};
use scoreproof_rules::Scorecard;
use scoreproof_rules::judge::answer::Verdict;
use scoreproof_rules::score::{CallSummary, RunFinding, Standing, Workflow, find_run};
use scoreproof_rules::scoring::Scored;
use serde::Serialize;

use crate::commands::audit::imported::Request;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, one_line};
use crate::words::count;

/// Show a run's score, recomputed from the recorded replies
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof score 3f2a
  scoreproof score 3f2a --ledger evidence.zip --json")]
pub struct Arguments {
    /// The run: its id or the start of it, its system's name for the newest, or `latest`
    run: String,
    /// Show every item's rating too
    #[arg(long)]
    items: bool,
    /// Show a what-if: the same ratings under the weights in this profile
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    card: Scorecard,
    workflow: Option<Composed>,
}

/// The stagewise workflow that a run is part of.
#[derive(Serialize)]
struct Composed {
    runs: Vec<StreamId>,
    /// Whether this run is the one that counts in its stage.
    counts: bool,
    #[serde(flatten)]
    tree: Scored,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let evidence = context.evidence()?;
        let id = find_run(&evidence, &self.run, Purpose::is_a_run)?;
        if self.profile.is_none()
            && let Some(exit) =
                super::wrapped::show(context, &evidence, id, Request::Score { items: self.items })?
        {
            return Ok(exit);
        }
        let mut card = Scorecard::of(&evidence, id)?;
        if let Some(path) = &self.profile {
            let hint = "give a TOML file in which each `[[node]]` has an `id` from `scoreproof score RUN` and a `weight`";
            let file = read_profile_file(path).map_err(|error| Failure::new(error).hint(hint))?;
            let task = evidence.task(card.task.id)?;
            card = card
                .what_if(&task, &file)
                .map_err(|reason| Failure::new(format!("{}: {reason}", path.display())).hint(hint))?;
        }
        report(context, &evidence, card, self.items)
    }
}

pub fn report(context: &Context, evidence: &Evidence, card: Scorecard, items: bool) -> Result {
    let shown = Shown { workflow: compose(evidence, &card)?, card };
    context.report(&shown, |shown| render(shown, items))?;
    Ok(if shown.card.exact.is_some() { Exit::Done } else { Exit::NotEstablished })
}

fn compose(evidence: &Evidence, card: &Scorecard) -> Result<Option<Composed>> {
    if card.mode != Mode::Stagewise || card.standing != Standing::Official {
        return Ok(None);
    }
    let Some(workflow) = Workflow::of(evidence, card.run)? else { return Ok(None) };
    let (ledger, _) = evidence.stream(card.run)?;
    let runs: Vec<_> = workflow.counted().collect();
    let cards = runs.iter().filter(|run| ledger.includes(**run)).map(|run| Scorecard::of(evidence, *run));
    let cards = cards.collect::<std::result::Result<Vec<_>, _>>()?;
    let tree = Workflow::compose(&*evidence.task(card.task.id)?, &cards.iter().collect::<Vec<_>>());
    Ok(Some(Composed { counts: runs.contains(&card.run), runs, tree }))
}

fn printed(node: &Scored) -> String {
    node.score.clone().unwrap_or("no score".into())
}

fn with_exact(node: &Scored) -> String {
    node.exact.as_ref().map_or_else(|| printed(node), |exact| format!("{} (exactly {exact})", printed(node)))
}

fn render(Shown { card, workflow }: &Shown, items: bool) -> String {
    let scope = card.stage.as_ref().map_or_else(|| "end to end".into(), |stage| format!("stage {stage}"));
    let standing = match card.standing {
        Standing::Official => "official",
        Standing::SecondOpinion => "a second opinion, not the official score",
        Standing::WhatIf => "a what-if under other weights, not the official score",
    };
    let mut facts =
        vec![("run", format!("{}  {} on {}, {scope}", card.run.short(), card.system, card.task.name))];
    facts.extend(
        card.evaluation.map(|id| ("evaluation", format!("{}  {}, {standing}", id.short(), card.judge))),
    );
    facts.push((
        "score",
        card.no_score.as_ref().map_or_else(|| with_exact(&card.tree), |why| format!("no score: {why}")),
    ));
    facts.extend(
        card.adjudicated
            .as_ref()
            .map(|tree| ("adjudicated", format!("{}, with people's overrides", with_exact(tree)))),
    );
    facts.extend(workflow.as_ref().map(|workflow| {
        let aside = if workflow.counts { "" } else { "; another run counts for this stage" };
        ("workflow", format!("{} over {} stage runs{aside}", with_exact(&workflow.tree), workflow.runs.len()))
    }));
    facts.extend((!card.caveats.is_empty()).then(|| ("note", card.caveats.join("; "))));
    facts.extend(card.bibliography.map(|works| ("bibliography", format!("{} listed", count(works, "work")))));
    let judged = |verdict| {
        card.claims
            .iter()
            .filter(move |claim| claim.verdict == Some(verdict))
            .map(|claim| &*claim.id)
            .collect::<Vec<_>>()
    };
    for (label, claims) in [("claims met", judged(Verdict::Met)), ("unmet", judged(Verdict::Unmet))] {
        facts.extend((!claims.is_empty()).then(|| (label, claims.join(" "))));
    }
    facts.extend(
        card.calls
            .iter()
            .filter(|_| card.exact.is_some())
            .flat_map(call_notes)
            .map(|note| ("on the way", note)),
    );
    facts.extend(card.other_evaluations.iter().map(|id| ("also judged", id.short())));
    let mut text = terminal::table(&[], facts.into_iter().map(|(label, fact)| vec![label.into(), fact]), &[]);

    if card.evaluation.is_some() {
        let mut rows = Vec::new();
        tree_rows(card, &card.tree, 0, items, &mut rows);
        text = text + "\n" + &terminal::table(&["", "id", "weight", "score", ""], rows, &[2, 3]);
    }
    let spot_checks = card.spot_checks.iter().map(|check| {
        let judged = card.item(&check.item).map_or("no rating".into(), |item| item.rating.to_string());
        format!(
            "spot check by {}: {} is {} (the judge gave {judged}): {}",
            check.author.short(),
            check.item,
            check.rating,
            check.note
        )
    });
    let notes: Vec<_> = card
        .findings
        .iter()
        .map(finding)
        .chain(card.calls.iter().filter(|_| card.exact.is_none()).flat_map(call_notes))
        .chain(spot_checks)
        .collect();
    text + if notes.is_empty() { "" } else { "\n" }
        + &notes.iter().map(|note| one_line(note) + "\n").collect::<String>()
}

/// A node with one child is shown as that child, whose score it shares.
fn tree_rows(card: &Scorecard, node: &Scored, depth: usize, items: bool, rows: &mut Vec<Vec<String>>) {
    let item = card.item(&node.id);
    let zeroed = item.and_then(|item| match &item.veto {
        _ if !item.zeroed_by.is_empty() => Some(format!("rated {}, zeroed by a gate", item.rating)),
        veto => Some(format!("rated {}, zeroed because {}", item.rating, veto.as_ref()?)),
    });
    if node.children.is_empty() && !items && zeroed.is_none() {
        return;
    }
    let weight =
        if depth == 0 { String::new() } else { format!("{:.0}%", node.weight.approximate() * 100.0) };
    let score = if node.children.is_empty() && node.score.is_some() {
        format!("{}/{}", printed(node), node.out_of)
    } else {
        printed(node)
    };
    let remark = zeroed.or(item.filter(|item| item.self_reported).map(|_| "self-reported".into()));
    rows.push(vec![
        format!("{}{}", "  ".repeat(depth), node.title),
        node.id.clone(),
        weight,
        score,
        remark.unwrap_or_default(),
    ]);
    let mut below = node;
    while let [only] = &below.children[..]
        && !only.children.is_empty()
    {
        below = only;
    }
    below.children.iter().for_each(|child| tree_rows(card, child, depth + 1, items, rows));
}

fn finding(found: &RunFinding) -> String {
    let source = match &found.source {
        FindingSource::Judge { call } => format!("the judge, call {call}"),
        FindingSource::Detector { name } => format!("detector {name}"),
        FindingSource::Person => {
            format!("person {}", found.author.map(|key| key.short()).unwrap_or_default())
        }
    };
    let remarks = [
        (found.status != found.finding.status).then(|| "its evidence does not resolve".to_owned()),
        (found.triggers() && found.invalidates()).then(|| "unbounded: the whole workflow is zero".into()),
        found.withdrawn.then(|| "withdrawn".into()),
        (!found.counts).then(|| "does not count: the task does not name this reviewer".into()),
        found.overridden.as_ref().map(|(status, reason)| format!("overridden as {status}: {reason}")),
    ];
    let remarks: String = remarks.into_iter().flatten().map(|remark| format!("; {remark}")).collect();
    let id = found.entry.map(|id| id.short() + " ").unwrap_or_default();
    format!("gate {id}{} {} ({source}{remarks}): {}", found.finding.gate, found.status, found.finding.summary)
}

fn call_notes(call: &CallSummary) -> Vec<String> {
    let id = &call.id;
    let mut notes: Vec<_> = call
        .failures
        .iter()
        .map(|failure| format!("call {id} failed ({}): {}", failure.kind, failure.reason))
        .collect();
    notes.dedup();
    notes.extend((call.resends > 0).then(|| format!("call {id}: resends: {}", call.resends)));
    notes.extend(call.repaired.then(|| format!("call {id} used its one format repair")));
    if !call.differing.is_empty() {
        let items = call.differing.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        notes.push(format!("call {id}: a failed reply rates {items} otherwise than the one that counts"));
    }
    notes
}
