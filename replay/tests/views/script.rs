//! Synthetic runs whose events have chosen times. The command line's tests use these too.
#![allow(dead_code)]

use jiff::SignedDuration;
use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{
    AgentExited, AgentOutput, CapturedFile, Channel, ClaimRecorded, Metric, Outcome, Report,
    SubmissionFrozen, TerminalChecked,
};
use scoreproof_ledger::task::Task;
use scoreproof_ledger::tree::{Node, Tree};
use scoreproof_ledger::{BlobId, Event, Ledger, StreamId};

/// A run, and what happens in it by seconds from its opening. The runner's own start takes real
/// time, so nothing should happen in the first minutes.
pub struct Script {
    pub run: synthetic::Run,
    pub seconds: f64,
    events: Vec<(f64, Event)>,
    blobs: Vec<Vec<u8>>,
    reports: u64,
}

impl Script {
    pub fn new(run: synthetic::Run) -> Self {
        Self { run, seconds: 0.0, events: Vec::new(), blobs: Vec::new(), reports: 0 }
    }

    pub fn write(self, ledger: &Ledger, task: &Task) -> StreamId {
        let Self { run, seconds, events, blobs, .. } = self;
        let mut writer = run.start(ledger, task).unwrap();
        let id = writer.id();
        let opened = ledger.reader().unwrap().catalog().stream(id).unwrap().opened;
        let time = |seconds: f64| opened + SignedDuration::from_millis((seconds * 1000.0).round() as i64);
        for bytes in blobs.iter().chain(run.files.values()) {
            writer.blobs().put(bytes).unwrap();
        }
        for (seconds, event) in events {
            writer.stage_at(time(seconds), event).unwrap();
        }
        let tree = Tree(run.files.iter().map(|(path, bytes)| (path.clone(), Node::file(bytes))).collect());
        let tree = writer.blobs().put_tree(&tree).unwrap();
        let wall_milliseconds = (seconds * 1000.0).round() as u64;
        let exited = AgentExited {
            code: Some(0),
            signal: None,
            wall_milliseconds,
            cpu_milliseconds: None,
            peak_memory_kib: None,
        };
        writer.stage_at(time(seconds), exited).unwrap();
        writer.stage(TerminalChecked { outcome: Outcome::Accepted, problems: Vec::new() }).unwrap();
        writer.stage(SubmissionFrozen { tree }).unwrap();
        ledger.seal(writer).unwrap();
        id
    }

    pub fn at(mut self, seconds: f64, event: impl Into<Event>) -> Self {
        self.events.push((seconds, event.into()));
        self.seconds = self.seconds.max(seconds);
        self
    }

    pub fn reports(self, seconds: f64, report: Report) -> Self {
        self.captures(seconds, report, None)
    }

    /// With a result file, as it was at that moment.
    pub fn captures(mut self, seconds: f64, report: Report, file: Option<(&str, &str)>) -> Self {
        let capture = |(path, text): (&str, &str)| {
            self.blobs.push(text.into());
            CapturedFile { path: path.into(), blob: BlobId::of(text.as_bytes()), size: text.len() as u64 }
        };
        let captured = file.map(capture).into_iter().collect();
        self.reports += 1;
        let number = self.reports;
        self.at(seconds, ClaimRecorded { number, report, captured })
    }

    pub fn prints(mut self, seconds: f64, text: &str) -> Self {
        self.blobs.push(text.into());
        let (size, text) = (text.len() as u64, BlobId::of(text.as_bytes()));
        self.at(seconds, AgentOutput { channel: Channel::Stdout, text, size })
    }
}

pub fn attempt(claim: &str, attempt: &str, metrics: Vec<Metric>) -> Report {
    Report::AttemptCompleted { claim: claim.into(), attempt: attempt.into(), metrics, result_file: None }
}

pub fn attained(claim: &str) -> Report {
    Report::Attained { claim: claim.into() }
}

pub fn r2(value: impl ToString) -> Metric {
    let (name, direction, split) = ("R2".into(), "higher".into(), "validation".into());
    Metric { name, value: value.to_string(), direction, split, ..Metric::default() }
}
