//! The recorder's files in the workspace, and the watch on the claim log.
//!
//! They are diagnostic, so a failure to write one never stops a run: the ledger has every event.

use std::io::Read as _;
use std::os::unix::fs::MetadataExt as _;

use scoreproof_ledger::event::{ClaimLogRewritten, Report};
use scoreproof_ledger::task::Stage;
use scoreproof_ledger::{BlobId, Result, json};
use serde_json::json;

use super::beneath::Beneath;
use super::journal::Journal;
use crate::recorder::state::State;
use crate::recorder::{DIAGNOSTICS, STATUS_FILE};

pub(crate) const MAX_LOG_BYTES: usize = 64 << 20;
/// Later rewrites are recorded without what was found.
const MAX_KEPT_REWRITES: u64 = 16;
const FILES: [&str; 5] = [LOG, CLAIM_STATE, SOURCES, TEST_ACCESSES, SPLIT];
const LOG: &str = "claim_log.jsonl";
const CLAIM_STATE: &str = "claim_state.json";
const SOURCES: &str = "source_log.jsonl";
const TEST_ACCESSES: &str = "test_access_log.jsonl";
const SPLIT: &str = "split_manifest.json";

/// Whether the recorder, and not the agent, writes the file at `path`.
pub(crate) fn is_kept_by_recorder(path: &str) -> bool {
    path == STATUS_FILE
        || path.rsplit_once('/').is_some_and(|(folder, name)| folder == DIAGNOSTICS && FILES.contains(&name))
}

fn diagnostic(name: &str) -> String {
    format!("{DIAGNOSTICS}/{name}")
}

/// A file's inode, size and time of last change, which a process cannot set.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(crate) struct ClaimLog<'a> {
    workspace: &'a Beneath,
    stages: Vec<&'a Stage>,
    pub state: State,
    pub events: u64,
    pub rewrites: u64,
    /// The log as it should be.
    text: Vec<u8>,
    previous: Option<BlobId>,
    stamp: Stamp,
    /// The log could not be put back, and that has been recorded.
    lost: bool,
}

impl<'a> ClaimLog<'a> {
    pub fn new(workspace: &'a Beneath, stages: Vec<&'a Stage>) -> Self {
        let state = State::new(stages.iter().map(|stage| stage.id.clone()));
        let log = Self {
            workspace,
            stages,
            state,
            events: 0,
            rewrites: 0,
            text: Vec::new(),
            previous: None,
            stamp: None,
            lost: false,
        };
        log.write_status();
        log
    }

    pub(crate) fn is_full(&self) -> bool {
        self.text.len() >= MAX_LOG_BYTES
    }

    pub fn add(&mut self, report: &Report) {
        #[derive(serde::Serialize)]
        struct Line<'a> {
            number: u64,
            previous: Option<BlobId>,
            report: &'a Report,
        }
        self.events += 1;
        let mut line = json::encode(&Line { number: self.events, previous: self.previous, report });
        self.previous = Some(BlobId::of(&line));
        line.push(b'\n');
        self.text.extend(&line);
        if self.lost || self.workspace.append(&diagnostic(LOG), &line).is_err() {
            self.put_back();
        }
        self.stamp = self.stamp_now();
        self.state.apply(report);
        match report {
            Report::SourceConsulted { .. } => drop(self.workspace.append(&diagnostic(SOURCES), &line)),
            Report::TestAccessed { .. } => drop(self.workspace.append(&diagnostic(TEST_ACCESSES), &line)),
            Report::SplitFrozen { sessions, .. } => {
                self.write(&diagnostic(SPLIT), json!({ "sessions": sessions }))
            }
            Report::StageStarted { .. } | Report::StageEnded { .. } => self.write_status(),
            _ => self.write(&diagnostic(CLAIM_STATE), json!({ "claims": self.state.claims })),
        }
    }

    /// As [`Self::check`], but it reads the log only if its stamp has changed.
    pub(crate) fn glance(&mut self, journal: &mut Journal) -> Result<()> {
        if self.stamp_now() == self.stamp { Ok(()) } else { self.check(journal) }
    }

    /// Records any difference between the log and what was written to it, and puts the log back.
    pub fn check(&mut self, journal: &mut Journal) -> Result<()> {
        let mut found = Vec::new();
        let file = self.workspace.open(&diagnostic(LOG));
        let read = file.and_then(|file| file.take(2 * MAX_LOG_BYTES as u64).read_to_end(&mut found));
        if found != self.text {
            if !self.lost {
                let same = self.text.iter().zip(&found).take_while(|(ours, theirs)| ours == theirs);
                let line = same.filter(|(byte, _)| **byte == b'\n').count() as u64 + 1;
                let keep =
                    read.is_ok_and(|size| size < 2 * MAX_LOG_BYTES) && self.rewrites < MAX_KEPT_REWRITES;
                let stored =
                    keep.then(|| journal.store("rewritten claim log", found.as_slice(), found.len() as u64));
                let found = stored.transpose()?.and_then(|stored| stored.ok()).map(|(blob, _)| blob);
                journal.stage(ClaimLogRewritten { line, found })?;
                journal.commit()?;
                self.rewrites += 1;
            }
            self.put_back();
        }
        self.stamp = self.stamp_now();
        Ok(())
    }

    fn put_back(&mut self) {
        self.lost = self.workspace.replace(&diagnostic(LOG), &self.text).is_err();
    }

    fn stamp_now(&self) -> Stamp {
        let file = self.workspace.open(&diagnostic(LOG)).and_then(|file| file.metadata()).ok()?;
        Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }

    fn write_status(&self) {
        let row = |(stage, (_, state)): (&&Stage, &(String, _))| json!({ "id": stage.id, "state": state, "outputs": stage.outputs });
        let stages: Vec<_> = self.stages.iter().zip(&self.state.stages).map(row).collect();
        self.write(STATUS_FILE, json!({ "stages": stages }));
    }

    fn write(&self, path: &str, value: serde_json::Value) {
        let _ = self.workspace.replace(path, format!("{value:#}\n").as_bytes());
    }
}
