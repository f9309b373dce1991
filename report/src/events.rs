//! A timeline in columns, which a browser parses several times faster than rows.

use std::collections::BTreeMap;

use scoreproof_ledger::{Entry, Evidence, Result, StreamId};
use scoreproof_replay::timeline::{Filter, Narrator, Topic};
use serde::Serialize;

use crate::Chunk;

/// For each kind of entry, so that no flood of one kind pushes out another.
const MAX_LINES: usize = 250_000;
const MAX_TEXT_BYTES: usize = 32 << 20;
const LINE_BYTES: usize = 2000;

#[derive(Default, Serialize)]
struct Events {
    topics: [&'static str; Topic::ALL.len()],
    seconds: Vec<f64>,
    topic: Vec<u8>,
    text: Vec<String>,
    entry: Vec<String>,
    /// By the system's own name for each claim, the lines that are about it.
    claims: BTreeMap<String, Vec<usize>>,
    /// Lines past the limits.
    omitted: usize,
}

/// `omitted` more entries follow `entries`.
pub(crate) fn chunk(
    evidence: &Evidence,
    stream: StreamId,
    entries: &[Entry],
    omitted: usize,
    transcript_bytes: u64,
) -> Result<Chunk> {
    let filter = Filter {
        text_bytes: Some(LINE_BYTES),
        transcript_bytes: Some(transcript_bytes),
        ..Filter::default()
    };
    let mut events = Events { topics: Topic::ALL.map(Topic::name), omitted, ..Events::default() };
    let mut used = BTreeMap::<String, (usize, usize)>::new();
    Narrator::new(stream, filter).tell(evidence, entries, &mut |moment| {
        // Another tool's kinds are without number.
        let kind = if moment.topic == Topic::Record { String::new() } else { moment.kind };
        let (lines, bytes) = used.entry(kind).or_default();
        if *lines >= MAX_LINES || *bytes >= MAX_TEXT_BYTES {
            events.omitted += 1;
            return;
        }
        (*lines, *bytes) = (*lines + 1, *bytes + moment.text.len());
        if let Some(claim) = moment.claim {
            events.claims.entry(claim).or_default().push(events.text.len());
        }
        // The page searches by time, and a judge's clock may be behind the runner's.
        events.seconds.push(moment.seconds.max(events.seconds.last().copied().unwrap_or(0.0)));
        events.topic.push(moment.topic as u8);
        events.text.push(moment.text);
        events.entry.push(moment.entry.short());
    })?;
    Ok(Chunk::of(format!("events-{}", stream.short()), &events))
}
