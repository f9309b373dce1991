//! `scoreproof explain`.

use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Fraction, StreamId};
use scoreproof_replay::explain::{Citation, Explainer, Grounds, Quoting, Share, find_node, worksheets};
use scoreproof_replay::table::Table;
use scoreproof_replay::words::{count, shortened, source};
use scoreproof_rules::score::{
    CallSummary, ClaimResult, RatedItem, Reviewers, RunFinding, SpotCheck, Standing, find_run, run_of,
};
use scoreproof_rules::scoring::Scored;
use scoreproof_rules::{Run, Scorecard};
use serde::Serialize;

use crate::commands::audit::imported::Request;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, facts, one_line};

const LOSSES_SHOWN: usize = 8;

/// Go from a score down to the rating, the judge's words and the cited lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof explain 3f2a
  scoreproof explain 3f2a S5
  scoreproof explain 3f2a E1 --raw")]
pub struct Arguments {
    /// The run: its id or the start of it, its system's name for the newest, or `latest`
    run: String,
    /// A part, stage, dimension, item or claim, by its id or title [default: the whole score]
    item: Option<String>,
    /// Also show the judge's raw reply
    #[arg(long)]
    raw: bool,
    /// Quote cited files and lines whole, however long
    #[arg(long)]
    full: bool,
}

#[derive(Serialize)]
struct Explanation<'a> {
    run: StreamId,
    evaluation: Option<StreamId>,
    standing: Standing,
    node: &'a str,
    score: &'a Option<String>,
    exact: &'a Option<Fraction>,
    no_score: Option<&'a String>,
    caveats: &'a [String],
    /// From the root down to the node.
    path: Vec<Share>,
    children: Vec<Share>,
    /// The items below it that fall short, the dearest first.
    losses: Vec<Share>,
    item: Option<&'a RatedItem>,
    #[serde(flatten)]
    grounds: Option<Grounds>,
    verdict: Option<&'a ClaimResult>,
    findings: Vec<Cited<'a>>,
    spot_checks: Vec<&'a SpotCheck>,
    calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Cited<'a> {
    #[serde(flatten)]
    found: &'a RunFinding,
    citations: Vec<Citation>,
}

#[derive(Serialize)]
struct Call<'a> {
    #[serde(flatten)]
    summary: &'a CallSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_reply: Option<String>,
    #[serde(skip)]
    worksheets: Vec<Table>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let evidence = context.evidence()?;
        let chosen = find_run(&evidence, &self.run, Purpose::is_a_run)?;
        if let Some(exit) =
            super::wrapped::show(context, &evidence, chosen, Request::Explain(self.item.as_deref()))?
        {
            return Ok(exit);
        }
        let run = Run::load(&evidence, run_of(&evidence, chosen)?)?;
        let card = Scorecard::of_run(&evidence, &run, Some(chosen), Reviewers::Official)?;
        let node = match &self.item {
            None => &card.tree,
            Some(name) => find_node(&run, &card.tree, name).ok_or_else(|| {
                Failure::new(format!("run {} has no item `{}`", run.id().short(), one_line(name)))
                    .hint(format!("`scoreproof score {} --items` lists them", run.id().short()))
            })?,
        };
        let explainer =
            Explainer::new(&evidence, &run, &card, if self.full { Quoting::WHOLE } else { Quoting::BRIEF })?;
        let explanation = self.explain(&run, &card, node, &explainer)?;
        context.report(&explanation, |explanation| render(&card, explanation))?;
        Ok(if node.exact.is_some() { Exit::Done } else { Exit::NotEstablished })
    }

    fn explain<'a>(
        &self,
        run: &Run,
        card: &'a Scorecard,
        node: &'a Scored,
        explainer: &Explainer,
    ) -> Result<Explanation<'a>> {
        let path = Share::path(&card.tree, &node.id);
        let own = path.last().expect("the node is in the tree");
        let is_below = |item: &String| node.find(item).is_some();
        let grounds = node.children.is_empty().then(|| explainer.grounds(&node.id)).transpose()?;
        let claim = grounds.as_ref().and_then(|grounds| grounds.claim.as_ref());
        let mut findings = Vec::new();
        for (index, found) in card.findings.iter().enumerate() {
            let zeroes = |item: &RatedItem| item.zeroed_by.contains(&index) && is_below(&item.id);
            if path.len() == 1
                || found.finding.items.iter().any(is_below)
                || claim.is_some_and(|claim| found.finding.claims.contains(claim))
                || card.items.iter().any(zeroes)
            {
                findings.push(Cited { found, citations: explainer.cite_all(&found.finding.evidence)? });
            }
        }
        let rates_below =
            |id: &String| run.task.calls.iter().any(|call| call.id == *id && call.items.iter().any(is_below));
        let mut calls = Vec::new();
        for summary in card.calls.iter().filter(|call| rates_below(&call.id)) {
            let raw_reply = if self.raw { explainer.raw_reply(&summary.id)? } else { None };
            calls.push(Call { summary, raw_reply, worksheets: worksheets(&run.task, summary) });
        }
        Ok(Explanation {
            run: card.run,
            evaluation: card.evaluation,
            standing: card.standing,
            node: &node.id,
            score: &node.score,
            exact: &node.exact,
            no_score: card.no_score.as_ref().filter(|_| node.exact.is_none()),
            caveats: &card.caveats,
            children: node.children.iter().map(|child| own.child(child)).collect(),
            losses: own.losses(node),
            item: card.item(&node.id),
            verdict: card.claims.iter().find(|result| Some(&result.id) == claim),
            spot_checks: card.spot_checks.iter().filter(|check| is_below(&check.item)).collect(),
            grounds,
            path,
            findings,
            calls,
        })
    }
}

fn render(card: &Scorecard, shown: &Explanation) -> String {
    let aside = if card.standing == Standing::Official { "official" } else { "a second opinion" };
    let mut head = vec![("run", format!("{}  {} on {}", card.run.short(), card.system, card.task.name))];
    head.extend(card.evaluation.map(|id| ("evaluation", format!("{}  {}, {aside}", id.short(), card.judge))));
    head.extend(shown.exact.as_ref().map(|exact| (shown.node, format!("exactly {exact}"))));
    head.extend(shown.no_score.map(|why| ("no score", why.clone())));
    head.extend((!card.caveats.is_empty()).then(|| ("note", card.caveats.join("; "))));
    let mut sections = vec![facts(head), shares(shown)];
    if !shown.children.is_empty() && !shown.losses.is_empty() {
        sections.push(losses(card, &shown.losses));
    }
    if let Some(grounds) = &shown.grounds {
        sections.extend(item(shown, grounds));
    }
    sections.extend(shown.findings.iter().map(|cited| finding(cited, shown.children.is_empty())));
    sections.extend(shown.spot_checks.iter().map(|check| {
        let title = format!("Spot check by {}: {} is {}", check.author.short(), check.item, check.rating);
        section(&title, [check.note.clone()])
    }));
    if let [only] = &shown.calls[..] {
        sections.extend(only.worksheets.chunks(1).map(super::tables::text));
    }
    if !shown.calls.is_empty() {
        sections.push(section(
            "Replies that count (`scoreproof show ID` prints each)",
            shown.calls.iter().flat_map(call),
        ));
    }
    let raw = |call: &Call| {
        Some(section(&format!("Raw reply to call {}", call.summary.id), [call.raw_reply.clone()?]))
    };
    sections.extend(shown.calls.iter().filter_map(raw));
    let next = shown.losses.first().or(shown.children.first()).filter(|_| !shown.children.is_empty());
    let subject = card.evaluation.filter(|_| card.standing != Standing::Official).unwrap_or(card.run);
    sections.extend(
        next.map(|next| one_line(&format!("Go deeper: scoreproof explain {} {}", subject.short(), next.id))),
    );
    sections.join("\n")
}

/// Every line of the body is indented, so that recorded text cannot pose as a heading.
fn section(title: &str, body: impl IntoIterator<Item = String>) -> String {
    let mut text = one_line(title) + "\n";
    for paragraph in body {
        text.extend(paragraph.lines().map(|line| format!("  {line}\n")));
    }
    text
}

fn rating(share: &Share) -> String {
    share.score.as_ref().map_or_else(|| "no score".into(), |score| format!("{score} of {}", share.out_of))
}

fn shares(shown: &Explanation) -> String {
    let depths = (0..shown.path.len()).chain(std::iter::repeat(shown.path.len()));
    let row = |(share, depth): (&Share, usize)| {
        let weight =
            if depth == 0 { String::new() } else { format!("{:.0}%", share.weight.approximate() * 100.0) };
        let gives =
            share.gives.as_ref().map(|gives| format!("{} of {}", gives.rounded(2), share.worth.rounded(2)));
        vec![
            "  ".repeat(depth) + &share.title,
            share.id.clone(),
            weight,
            rating(share),
            gives.unwrap_or_default(),
        ]
    };
    let rows = shown.path.iter().chain(&shown.children).zip(depths).map(row);
    terminal::table(&["", "id", "weight", "score", "points"], rows, &[2, 3, 4])
}

fn losses(card: &Scorecard, losses: &[Share]) -> String {
    let row = |share: &Share| {
        let why = card.item(&share.id).map(|item| match item.zeroed_by.first() {
            Some(&index) => {
                format!("rated {}, zeroed by gate {}", item.rating, card.findings[index].finding.gate)
            }
            None => match &item.veto {
                Some(veto) => format!("rated {}, zeroed because {veto}", item.rating),
                None => shortened(item.rationale.clone(), 90),
            },
        });
        vec![
            share.id.clone(),
            rating(share),
            format!("-{}", share.lost().rounded(2)),
            why.unwrap_or_default(),
        ]
    };
    let mut lines = vec![terminal::table(&[], losses.iter().take(LOSSES_SHOWN).map(row), &[1, 2])];
    let more = losses.len().saturating_sub(LOSSES_SHOWN);
    lines.extend((more > 0).then(|| format!("and {}", count(more, "more item"))));
    section("Where the points went", lines)
}

fn item(shown: &Explanation, grounds: &Grounds) -> Vec<String> {
    let criterion = match &grounds.criterion {
        None => vec!["withheld, as evaluator-only text".into()],
        Some(criterion) => {
            let claim =
                criterion.claim.iter().flat_map(|claim| [claim.statement.clone(), claim.criterion.clone()]);
            let facets = criterion.item.facets.iter().map(|facet| format!("- {facet}"));
            let references = criterion.references.iter().map(|(id, text)| format!("reference {id}: {text}"));
            let checks = criterion.item.checks.iter().map(|check| serde_json::json!(check).to_string());
            [criterion.item.criterion.clone()]
                .into_iter()
                .chain(claim)
                .chain(facets)
                .chain(checks)
                .chain(references)
                .collect()
        }
    };
    let mut sections = vec![section("Criterion", criterion)];
    if let Some(item) = shown.item {
        let zeroed = if item.zeroed_by.is_empty() { "" } else { ", then zeroed by a gate" };
        let vetoed =
            item.veto.as_ref().map(|veto| format!(", then zeroed because {veto}")).unwrap_or_default();
        let reported = if item.self_reported { ", on a number that the agent wrote" } else { "" };
        sections.push(section(
            &format!("Rated {}{reported}{zeroed}{vetoed}", item.rating),
            [item.rationale.clone()],
        ));
        let none = grounds.citations.is_empty().then(|| "none is cited".into());
        sections.push(section("Evidence", grounds.citations.iter().flat_map(citation).chain(none)));
    }
    if let Some(ClaimResult { id, verdict: Some(verdict), names, attempts }) = shown.verdict {
        let names = (!names.is_empty()).then(|| format!("the system calls it {}", names.join(", ")));
        let attempts = attempts.iter().map(|attempt| {
            let enough = if attempt.sufficient { "sufficient" } else { "not sufficient" };
            format!("attempt {} ({}): {enough}", attempt.name, attempt.location)
        });
        let lines = names.into_iter().chain(attempts).map(|line| one_line(&line));
        sections.push(section(&format!("Claim {id} is {verdict}"), lines));
    }
    sections
}

fn citation(citation: &Citation) -> Vec<String> {
    let blob = citation.blob.map(|blob| format!("  blob {}", blob.short())).unwrap_or_default();
    let broken = if citation.resolves == Some(false) { "  DOES NOT RESOLVE" } else { "" };
    let remark = citation.remark.as_ref().map(|remark| format!("  ({remark})")).unwrap_or_default();
    let mut lines = vec![one_line(&format!("{}{blob}{broken}{remark}", citation.location))];
    lines.extend(citation.lines.iter().map(|(number, line)| format!("{number:>6} | {line}")));
    let more = citation.more_lines as usize;
    lines.extend((more > 0).then(|| format!("       | … {}, which --full shows", count(more, "more line"))));
    lines
}

fn finding(Cited { found, citations }: &Cited, quoted: bool) -> String {
    let id = found.entry.map(|id| format!(", entry {}", id.short())).unwrap_or_default();
    let aside = match found {
        RunFinding { withdrawn: true, .. } => " (withdrawn)",
        RunFinding { counts: false, .. } => " (does not count)",
        _ => "",
    };
    let title =
        format!("Gate {} {}{aside}, by {}{id}", found.finding.gate, found.status, source(&found.source));
    let places = citations
        .iter()
        .flat_map(|cited| citation(cited).into_iter().take(if quoted { usize::MAX } else { 1 }));
    section(&title, [found.finding.summary.clone()].into_iter().chain(places))
}

fn call(Call { summary, .. }: &Call) -> Vec<String> {
    let counted = summary.response.zip(summary.reply).map(|(entry, reply)| {
        let model = summary.model.as_ref().map(|model| format!(", from {model}")).unwrap_or_default();
        format!("entry {}, reply {}{model}", entry.short(), reply.short())
    });
    let failures =
        summary.failures.iter().map(|failure| format!("  failed ({}): {}", failure.kind, failure.reason));
    let head = format!("call {}: {}", summary.id, counted.unwrap_or("no valid reply".into()));
    [head].into_iter().chain(failures).map(|line| one_line(&line)).collect()
}
