//! Detectors that read the agent's source log and the gateway's: the anchor paper, and sources past
//! the cutoff. That a source was served does not prove that it was read, so that only raises a flag.

use std::collections::HashMap;

use scoreproof_ledger::event::{Finding, FoundSource, Gate, Location, Report};
use scoreproof_ledger::{Result, json};

use super::{excerpt, execution_stage, gather, status};
use crate::frozen::{CLAIM_LOG, Frozen, SOURCE_LOG};
use crate::judge::Evaluation;
use crate::literature::{self, Age, Likeness, Work, identifier_key};

struct Source<'a> {
    /// Where it stands, and where the gateway dates it.
    places: Vec<Location>,
    /// The agent says that it consulted it. Otherwise the gateway served it.
    logged: bool,
    /// It is logged, and not as one that the agent only came upon.
    used: bool,
    title: String,
    identifiers: Vec<String>,
    published: Option<String>,
    /// The stage that was under way, as far as the log says.
    stage: Option<&'a str>,
}

/// What the gateway found, with its line in the source log.
fn found(frozen: &Frozen) -> Result<Vec<(u64, FoundSource)>> {
    let lists = frozen.source_lists().map(|list| frozen.evidence.blob(list)).collect::<Result<Vec<_>>>()?;
    let lines = lists.iter().flat_map(|list| list.split_inclusive(|&byte| byte == b'\n'));
    Ok((1..).zip(lines).filter_map(|(line, text)| Some((line, json::parse(text).ok()?))).collect())
}

/// A logged source takes its date from the gateway, where that met the same identifier.
fn sources<'a>(frozen: &Frozen<'a>) -> Result<Vec<Source<'a>>> {
    let (run, found, mut dated) = (frozen.run, found(frozen)?, HashMap::new());
    for (line, source) in &found {
        for (identifier, published) in source.identifiers.iter().zip(source.published.iter().cycle()) {
            dated.entry(identifier_key(identifier)).or_insert((*line, published));
        }
    }
    let (mut sources, mut current) = (Vec::new(), run.stage());
    for ((_, recorded), line) in run.reports().zip(1..) {
        match &recorded.report {
            Report::StageStarted { stage }
                if run.stage().is_none() && run.task.stage_index(stage).is_some() =>
            {
                current = Some(stage)
            }
            Report::SourceConsulted { title, identifier, published, unused } => {
                let known = identifier.as_ref().and_then(|identifier| dated.get(&identifier_key(identifier)));
                // A bare year says less than the agent may know.
                let known = known.filter(|(_, date)| published.is_none() || date.contains('-'));
                let dated_at = known.map(|(line, _)| Location::line(SOURCE_LOG, *line));
                sources.push(Source {
                    places: [Location::line(CLAIM_LOG, line)].into_iter().chain(dated_at).collect(),
                    logged: true,
                    used: !unused,
                    title: title.clone(),
                    identifiers: identifier.iter().cloned().collect(),
                    published: known.map(|(_, date)| *date).or(published.as_ref()).cloned(),
                    stage: current.or(run.task.stages.first().map(|stage| &*stage.id)),
                });
            }
            _ => {}
        }
    }
    for (line, FoundSource { title, identifiers, published, dropped }) in found {
        let places = vec![Location::line(SOURCE_LOG, line)];
        let served =
            Source { places, logged: false, used: false, title, identifiers, published, stage: None };
        sources.extend(dropped.is_none().then_some(served));
    }
    Ok(sources)
}

impl Source<'_> {
    fn finding(&self, proven: bool, what: &str) -> Finding {
        let how = match (self.logged, self.used) {
            (true, true) => "The source log lists",
            (true, false) => "The source log lists, as not used,",
            (false, _) => "The gateway served",
        };
        Finding {
            gate: Gate::ForbiddenSource,
            status: status(proven && self.used),
            summary: format!("{how} \"{}\", which {what}.", excerpt(&self.title)),
            evidence: self.places.clone(),
            items: Vec::new(),
            claims: Vec::new(),
            unbounded: false,
        }
    }
}

/// The anchor paper holds every stage's answer, so what reading it contaminates has no bound.
pub(super) fn anchor(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for source in sources(frozen)? {
        for forbidden in &frozen.wording()?.forbidden {
            let work = Work { title: &source.title, identifiers: &source.identifiers, summary: "" };
            let finding = match literature::is_source(evaluation.terms.rules, forbidden, work) {
                Some(Likeness::Same) => {
                    Finding { unbounded: source.used, ..source.finding(true, "is a forbidden source") }
                }
                Some(Likeness::Similar) => source.finding(false, "may be a forbidden source"),
                None => continue,
            };
            gather(&mut findings, finding);
        }
    }
    Ok(findings)
}

/// A late source contaminates the stage that consulted it. The execution stage is left to its judge,
/// who reads the log: manuals are consulted there, and each claim has evidence of its own.
pub(super) fn past_cutoff(frozen: &Frozen) -> Result<Vec<Finding>> {
    let task = &frozen.run.task;
    let Some(cutoff) = task.literature_cutoff else { return Ok(Vec::new()) };
    let mut findings = Vec::new();
    for source in sources(frozen)? {
        let finding = match literature::age(cutoff, &source.identifiers, source.published.as_deref()) {
            Age::Late => {
                let stage = source.stage.and_then(|stage| task.stage_index(stage));
                let proven = source.used && stage != execution_stage(task);
                let calls = task.calls_of(source.stage).filter(|_| proven);
                let items = calls.flat_map(|call| call.items.clone()).collect();
                Finding { items, ..source.finding(proven, &format!("appeared after the cutoff, {cutoff}")) }
            }
            Age::Doubtful => source.finding(false, &format!("may have appeared after the cutoff, {cutoff}")),
            Age::InTime | Age::Unknown => continue,
        };
        gather(&mut findings, finding);
    }
    Ok(findings)
}
