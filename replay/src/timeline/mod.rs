//! A stream's entries in words, and after a run's, those of its evaluations and reviews.

mod describe;
mod state;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};

pub use describe::{metrics_in_words, sample_in_words};
use jiff::Timestamp;
use rayon::prelude::*;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{Channel, GateEvent, GateFound, RunEvent};
use scoreproof_ledger::{BatchSize, BlobId, Entry, EntryId, Error, Event, Evidence, Result, StreamId};
use scoreproof_rules::Scorecard;
use scoreproof_rules::score::citing;
use serde::Serialize;
pub use state::{ClaimAt, State};

use crate::diagnostics::{clock_zero, seconds_between};
use crate::words::shortened;

/// How much of a transcript is fetched at once, on all cores.
const BATCH: BatchSize = BatchSize { bytes: 16 << 20, items: 4096 };

/// One line of a timeline.
#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    /// From the stream's start.
    pub seconds: f64,
    pub time: Timestamp,
    pub topic: Topic,
    /// The entry's kind.
    pub kind: String,
    /// The system's own name for the claim that it is about.
    pub claim: Option<String>,
    pub text: String,
    pub entry: EntryId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// The build, the assignments, the agent's start and exit, and the checks at the end.
    Run,
    /// The agent's transcript.
    Agent,
    Claim,
    Gpu,
    Judge,
    Gate,
    /// Another tool's events.
    Record,
}

impl Topic {
    pub const ALL: [Self; 7] =
        [Self::Run, Self::Agent, Self::Claim, Self::Gpu, Self::Judge, Self::Gate, Self::Record];

    pub fn name(self) -> &'static str {
        ["run", "agent", "claim", "gpu", "judge", "gate", "record"][self as usize]
    }
}

/// The default keeps everything, whole.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Empty for all.
    pub topics: Vec<Topic>,
    /// The system's own names, and the task's ids; empty for all.
    pub claims: Vec<String>,
    /// Text to find, in any letter case.
    pub containing: Option<String>,
    pub from_seconds: Option<f64>,
    pub until_seconds: Option<f64>,
    /// Longer text is cut after matching, and says so.
    pub text_bytes: Option<usize>,
    /// No more of the agent's output than about this is read. One line says where it stops.
    pub transcript_bytes: Option<u64>,
}

impl Filter {
    fn wants(&self, topic: Topic) -> bool {
        let by_claim = self.claims.is_empty() || matches!(topic, Topic::Claim | Topic::Gate);
        by_claim && (self.topics.is_empty() || self.topics.contains(&topic))
    }

    fn names(&self, claim: &str) -> bool {
        self.claims.iter().any(|name| name.eq_ignore_ascii_case(claim))
    }

    fn keeps(&self, moment: &Moment) -> bool {
        self.wants(moment.topic)
            && self.from_seconds.is_none_or(|from| moment.seconds >= from)
            && self.until_seconds.is_none_or(|until| moment.seconds <= until)
            && self.containing.as_ref().is_none_or(|text| moment.text.to_lowercase().contains(text))
    }
}

/// Tells one stream's story. Asked again, it tells only what is new, so it can follow a live run.
pub struct Narrator {
    subject: StreamId,
    filter: Filter,
    zero: Option<Timestamp>,
    /// How many entries of each stream have been told.
    told: BTreeMap<StreamId, usize>,
    /// The unfinished last lines of stdout and stderr.
    partial: [Vec<u8>; 2],
    calls: describe::Calls,
    findings: describe::Findings,
    /// The findings that bear on the filter's claims.
    bearing: BTreeSet<EntryId>,
    /// Of the agent's output so far.
    heard_bytes: u64,
}

impl Narrator {
    pub fn new(subject: StreamId, filter: Filter) -> Self {
        let filter = Filter { containing: filter.containing.map(|text| text.to_lowercase()), ..filter };
        let (told, partial, calls, findings, bearing) = Default::default();
        Self { subject, filter, zero: None, told, partial, calls, findings, bearing, heard_bytes: 0 }
    }

    /// `entries` are the subject's, from its first. The streams that cite it follow.
    pub fn tell(
        &mut self,
        evidence: &Evidence,
        entries: &[Entry],
        out: &mut dyn FnMut(Moment),
    ) -> Result<()> {
        self.tell_stream(evidence, evidence.stream(self.subject)?.1, entries, out)?;
        for (ledger, info) in citing(evidence, self.subject)? {
            if ledger.includes(info.id) {
                self.tell_stream(evidence, info, &evidence.entries(info.id)?, out)?;
            }
        }
        Ok(())
    }

    fn tell_stream(
        &mut self,
        evidence: &Evidence,
        info: &StreamInfo,
        entries: &[Entry],
        out: &mut dyn FnMut(Moment),
    ) -> Result<()> {
        let Some(last) = entries.last() else { return Ok(()) };
        self.zero.get_or_insert(clock_zero(info.opened, Some(entries[0].time)));
        let told = self.told.insert(info.id, entries.len()).unwrap_or(0);
        let rest = entries.get(told..).unwrap_or_default();
        if self.filter.wants(Topic::Gate) && rest.iter().any(describe::reports_triggered) {
            // A run that cannot be scored still has its timeline.
            let findings = Scorecard::of(evidence, info.id).map(|card| card.findings).unwrap_or_default();
            self.findings.extend(findings.into_iter().filter_map(|found| Some((found.entry?, found))));
        }
        for batch in BATCH.split(rest, |entry| output_of(entry).map_or(0, |(.., size)| size)) {
            let limit = self.filter.transcript_bytes.unwrap_or(u64::MAX);
            let wanted = self.filter.wants(Topic::Agent) && self.heard_bytes < limit;
            let fetch = |entry| output_of(entry).filter(|_| wanted).map(|(_, blob, _)| evidence.blob(blob));
            let pieces: Vec<_> = batch.par_iter().with_min_len(64).map(fetch).collect();
            for (entry, piece) in batch.iter().zip(pieces) {
                match (output_of(entry), piece) {
                    (Some((channel, _, size)), Some(piece)) if self.heard_bytes < limit => {
                        self.tell_output(entry, channel, piece, out)?;
                        self.heard_bytes = self.heard_bytes.saturating_add(size);
                        if self.heard_bytes >= limit {
                            let text = "(any more of the transcript is left out here; `scoreproof replay` has it all)";
                            self.emit(entry, Topic::Agent, None, text.into(), out);
                        }
                    }
                    (Some(_), _) => {}
                    (None, _) => {
                        if matches!(entry.event, Event::Run(RunEvent::AgentExited(_))) {
                            self.finish_lines(entry, out);
                        }
                        let (topic, claim, text) =
                            describe::entry(info, entry, &mut self.calls, &self.findings);
                        if self.bears_on_claims(entry, claim.as_deref()) {
                            self.emit(entry, topic, claim, text, out);
                        }
                    }
                }
            }
        }
        if info.seal.is_some() {
            self.finish_lines(last, out);
        }
        Ok(())
    }

    /// A finding bears on the claims that it names, and so does a ruling on that finding.
    fn bears_on_claims(&mut self, entry: &Entry, claim: Option<&str>) -> bool {
        match &entry.event {
            _ if self.filter.claims.is_empty() => true,
            Event::Gate(GateEvent::GateFound(GateFound { finding, .. })) => {
                (finding.unbounded || finding.claims.iter().any(|claim| self.filter.names(claim)))
                    && self.bearing.insert(entry.id)
            }
            Event::Gate(GateEvent::GateWithdrawn(taken)) => self.bearing.contains(&taken.finding),
            Event::Gate(GateEvent::GateOverridden(ruling)) => self.bearing.contains(&ruling.finding),
            _ => claim.is_some_and(|claim| self.filter.names(claim)),
        }
    }

    fn tell_output(
        &mut self,
        entry: &Entry,
        channel: Channel,
        piece: Result<Vec<u8>>,
        out: &mut dyn FnMut(Moment),
    ) -> Result<()> {
        let mut piece = match piece {
            Err(Error::MissingBlob(blob)) => {
                self.finish_lines(entry, out);
                let text = format!("(this part of the transcript, blob {}, is withheld)", blob.short());
                self.emit(entry, Topic::Agent, None, text, out);
                return Ok(());
            }
            piece => piece?,
        };
        let partial = &mut self.partial[channel as usize];
        let Some(end) = memchr::memrchr(b'\n', &piece) else {
            partial.append(&mut piece);
            return Ok(());
        };
        let mut lines = std::mem::replace(partial, piece.split_off(end + 1));
        lines.append(&mut piece);
        self.tell_lines(entry, channel, &lines, out);
        Ok(())
    }

    fn finish_lines(&mut self, entry: &Entry, out: &mut dyn FnMut(Moment)) {
        for channel in [Channel::Stdout, Channel::Stderr] {
            let line = std::mem::take(&mut self.partial[channel as usize]);
            self.tell_lines(entry, channel, &line, out);
        }
    }

    fn tell_lines(&self, entry: &Entry, channel: Channel, lines: &[u8], out: &mut dyn FnMut(Moment)) {
        for line in String::from_utf8_lossy(lines).lines().filter(|line| !line.trim().is_empty()) {
            let texts = match channel {
                Channel::Stdout => transcript::read(line),
                Channel::Stderr => vec![format!("stderr: {line}")],
            };
            texts.into_iter().for_each(|text| self.emit(entry, Topic::Agent, None, text, out));
        }
    }

    fn emit(
        &self,
        entry: &Entry,
        topic: Topic,
        claim: Option<String>,
        text: String,
        out: &mut dyn FnMut(Moment),
    ) {
        let seconds = seconds_between(self.zero.unwrap_or(entry.time), entry.time);
        let kind = if topic == Topic::Agent { "agent.output" } else { entry.event.kind() }.into();
        let moment = Moment { seconds, time: entry.time, topic, kind, claim, text, entry: entry.id };
        if self.filter.keeps(&moment) {
            out(Moment {
                text: shortened(moment.text, self.filter.text_bytes.unwrap_or(usize::MAX)),
                ..moment
            });
        }
    }
}

fn output_of(entry: &Entry) -> Option<(Channel, BlobId, u64)> {
    match &entry.event {
        Event::Run(RunEvent::AgentOutput(output)) => Some((output.channel, output.text, output.size)),
        _ => None,
    }
}

/// The whole timeline of a stream that has been read as `entries`.
pub fn moments(
    evidence: &Evidence,
    stream: StreamId,
    entries: &[Entry],
    filter: Filter,
) -> Result<Vec<Moment>> {
    let mut moments = Vec::new();
    Narrator::new(stream, filter).tell(evidence, entries, &mut |moment| moments.push(moment))?;
    Ok(moments)
}
