//! The page of a stream that is no run: another tool's results or events, a draft or a sign-off.

use scoreproof_audit::Readers;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Evidence, Result};
use scoreproof_replay::imported::{self, NOTICE};
use scoreproof_replay::table::Table;
use scoreproof_rules::external::Wrapped;
use scoreproof_rules::imported::{Detail, Import};
use serde_json::{Value, json};

use crate::page::Chunk;
use crate::{events, offer};

/// A recording can have millions, and every bundle holds a report.
const MAX_ENTRIES: usize = 10_000;

/// Its line on the front page.
pub(crate) fn entry(info: &StreamInfo) -> Value {
    let title = match &info.purpose {
        Purpose::Record { label } => label.clone(),
        Purpose::Import { format, name, .. } => format!("{name} ({format})"),
        Purpose::Wrap(wrap) => format!("{} on {}", wrap.system, wrap.task),
        Purpose::Draft { name } => name.clone(),
        Purpose::SignOff { task } => format!("task {}", task.short()),
        Purpose::Unknown { kind, .. } => format!("{kind}, which this release does not know"),
        Purpose::Run(_) | Purpose::Evaluation(_) | Purpose::Review { .. } => info.id.short(),
    };
    json!({ "id": info.id.short(), "kind": info.purpose.noun(), "title": title, "opened": info.opened })
}

/// They stand above its timeline.
fn tables(evidence: &Evidence, info: &StreamInfo) -> Result<Vec<Table>> {
    let sets = match (Import::load(evidence, info.id)?, Wrapped::load(evidence, info.id)?) {
        (Some(import), _) => {
            vec![(import.name.clone(), import.read(evidence, Some(&Readers), Detail::Samples))]
        }
        (_, Some(wrapped)) => wrapped.assess(evidence, Some(&Readers))?.results,
        _ => Vec::new(),
    };
    let mut tables = Vec::from_iter(
        sets.iter().flat_map(|(name, read)| read.iter().flat_map(|results| imported::tables(name, results))),
    );
    tables
        .iter_mut()
        .take(1)
        .filter(|_| info.purpose.wrap().is_none())
        .for_each(|first| first.notes.insert(0, format!("It is {NOTICE}.")));
    Ok(tables)
}

pub(crate) fn chunks(evidence: &Evidence, info: &StreamInfo) -> Vec<Chunk> {
    let name = format!("page-{}", info.id.short());
    let whole = || -> Result<_> {
        let (mut entries, mut more) = (Vec::new(), 0);
        let keep =
            |entry, _: &[u8]| if entries.len() < MAX_ENTRIES { entries.push(entry) } else { more += 1 };
        evidence.stream(info.id)?.0.visit(info, keep)?;
        let events = events::chunk(evidence, info.id, &entries, more, 0)?;
        Ok(vec![Chunk::of(name.clone(), &json!({ "tables": offer(tables(evidence, info)?) })), events])
    };
    whole().unwrap_or_else(|error| vec![Chunk::of(name.clone(), &json!({ "problem": error.to_string() }))])
}
