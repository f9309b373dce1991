//! The page of a stream that is no run: a wrapped run, another tool's results or events, a draft or a sign-off.

use scoreproof_audit::Readers;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{AuditVerdict, ImportEvent, Purpose, WrapEvent};
use scoreproof_ledger::{Event, Evidence, Result, StreamId, json};
use scoreproof_replay::imported::{self, Grading, NOTICE};
use scoreproof_rules::external::{External, Wrapped};
use scoreproof_rules::gateway::Traffic;
use scoreproof_rules::imported::{Detail, Import, Results, Sample, Unread};
use serde::Serialize;
use serde_json::{Value, json};

use crate::chunk::offer;
use crate::stream::{Limits, StreamPage};
use crate::{Chunk, Views, calls, events, files};

/// A recording can have millions, and every bundle holds a report.
const MAX_ENTRIES: usize = 10_000;

/// Result files as they were read, by the name of each main file.
type Sets = [(String, Result<Results, Unread>)];

pub(crate) fn is_contradicted(scores: &[&External]) -> bool {
    scores.iter().any(|score| score.audit == Some(AuditVerdict::Mismatch))
}

/// Its line in the index.
pub(crate) fn entry(info: &StreamInfo, scores: &[&External]) -> Value {
    let title = match &info.purpose {
        Purpose::Record { label } => label.clone(),
        Purpose::Import { format, .. }
            if let [only] = scores
                && !only.task.is_empty() =>
        {
            format!("{} on {} ({format})", only.system, only.task)
        }
        Purpose::Import { format, name, .. } => format!("{name} ({format})"),
        Purpose::Wrap(wrap) => format!("{} on {}", wrap.system, wrap.task),
        Purpose::Draft { name } => name.clone(),
        Purpose::SignOff { task } => format!("task {}", task.short()),
        Purpose::Unknown { kind, .. } => format!("{kind}, which this release does not know"),
        Purpose::Run(_) | Purpose::Evaluation(_) | Purpose::Review { .. } => info.id.short(),
    };
    json!({
        "id": info.id.short(),
        "kind": info.purpose.noun(),
        "title": title,
        "opened": info.opened,
        "isExternal": info.purpose.external().is_some(),
        "isContradicted": is_contradicted(scores),
    })
}

pub(crate) fn page(views: &Views, info: &StreamInfo, limits: Limits) -> Result<StreamPage> {
    let (evidence, mut page) = (&views.evidence, StreamPage::default());
    let scores = views.leaderboard.externals.iter().filter(|it| it.run == info.id);
    let mut data = json!({ "scores": Vec::from_iter(scores.map(score)), "tables": [], "unread": [] });
    let mut add_results = |page: &mut StreamPage, sets: &Sets, archived: Vec<_>| {
        let read = || sets.iter().filter_map(|(name, read)| Some((name, read.as_ref().ok()?)));
        let unread = sets.iter().filter_map(|(name, read)| Some(format!("{name}: {}", read.as_ref().err()?)));
        let checks = |(name, results): (&String, &Results)| {
            imported::checks(name, &results.checks, &results.summary.notes, &results.summary.judge_failures)
        };
        data["tables"] = json!(offer(read().map(checks).filter(|table| !table.rows.is_empty())));
        data["unread"] = unread.collect();
        let files = files::archived(evidence, info.id, &archived, limits);
        page.chunks.extend([samples(info.id, read().map(|(_, results)| results), limits), files.chunk]);
        page.contents.extend(files.others);
    };
    if let Some(import) = Import::load(evidence, info.id)? {
        let read = import.read(evidence, Some(&Readers), Detail::Samples);
        add_results(&mut page, &[(import.name.clone(), read)], import.files().cloned().collect());
        data["notice"] = NOTICE.into();
    } else if let Some(wrapped) = Wrapped::load(evidence, info.id)? {
        let assessment = wrapped.assess(evidence, Some(&Readers))?;
        let (mut archived, mut started) = (Vec::new(), None);
        wrapped.entries.iter().for_each(|entry| match &entry.event {
            Event::Import(ImportEvent::ImportedFile(file)) => archived.push(file.clone()),
            Event::Wrap(WrapEvent::WrapStarted(body)) => started = Some(body),
            _ => {}
        });
        let calls = calls::of_wrapped(evidence, &wrapped, &assessment, limits);
        page.chunks.push(calls.chunk);
        page.contents = calls.bytes;
        add_results(&mut page, &assessment.results, archived);
        data["started"] = json!(started);
        data["traffic"] = json!(Traffic::of_entries(&wrapped.entries).summary());
        data["tie"] = json!(assessment.tie);
        data["calls"] = wrapped.calls.len().into();
    }
    page.chunks.extend([Chunk::of(format!("page-{}", info.id.short()), &data), timeline(evidence, info)?]);
    Ok(page)
}

fn score(external: &External) -> Value {
    let mut score = json!(external);
    score["audit"] = json!(external.audit);
    score["basis"] = json!(external.basis.map(|basis| basis.in_words()));
    score["samples"] = json!(external.main.as_ref().map(|main| main.samples.len()));
    score["stated"] = json!(external.main.as_ref().map(|main| &main.stated));
    score
}

#[derive(Serialize)]
struct Graded<'a> {
    task: &'a str,
    #[serde(flatten)]
    sample: &'a Sample,
    /// For each of its scores, where that says right or wrong.
    right: Vec<Option<bool>>,
}

fn samples<'a>(stream: StreamId, sets: impl Iterator<Item = &'a Results>, limits: Limits) -> Chunk {
    let (mut kept, mut omitted) = (Vec::new(), 0);
    for results in sets {
        let grading = Grading::of(results);
        for sample in results.samples.iter().filter(|sample| !sample.scores.is_empty()) {
            if kept.len() as u64 >= limits.text_bytes {
                omitted += 1;
                continue;
            }
            let right = sample.scores.iter().map(|score| grading.is_right(score)).collect();
            kept.extend((!kept.is_empty()).then_some(b','));
            kept.extend(json::encode(&Graded { task: &results.summary.task, sample, right }));
        }
    }
    let head = format!(r#"{{"omitted":{omitted},"samples":["#);
    Chunk { name: format!("samples-{}", stream.short()), bytes: [head.as_bytes(), &kept, b"]}"].concat() }
}

fn timeline(evidence: &Evidence, info: &StreamInfo) -> Result<Chunk> {
    let (mut entries, mut more) = (Vec::new(), 0);
    let keep = |entry, _: &[u8]| if entries.len() < MAX_ENTRIES { entries.push(entry) } else { more += 1 };
    evidence.stream(info.id)?.0.visit(info, keep)?;
    events::chunk(evidence, info.id, &entries, more, 0)
}
