//! The runner's side of the recorder: it answers one request at a time.

use std::io::{self, Read as _, Write as _};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use scoreproof_ledger::event::{CapturedFile, ClaimRecorded, Report};
use scoreproof_ledger::{Result, json};

use super::claim_log::{ClaimLog, MAX_LOG_BYTES};
use super::journal::Journal;
use super::workspace::Workspace;
use super::{Observer, Progress, terminal};
use crate::recorder::{
    Budget, Clock, Door, MAX_EVENT_BYTES, MAX_REQUEST_BYTES, Recorded, Refusal, Request, Status, Validation,
    parse,
};

const MAX_CAPTURE_BYTES: u64 = 64 << 20;
/// For all the captures of a run.
const MAX_CAPTURED_BYTES: u64 = 16 << 30;
/// For one caller to send its request, or to take its reply.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Recorder<'a> {
    pub door: Door,
    pub log: ClaimLog<'a>,
    workspace: &'a Workspace<'a>,
    budget: Budget,
    started: Instant,
    captured_bytes: u64,
    observer: &'a Observer,
}

/// A refusal is the agent's to mend. Any other error is the ledger's, and ends the run.
#[derive(Debug, thiserror::Error)]
enum NotRecorded {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
}

impl<'a> Recorder<'a> {
    pub fn new(door: Door, workspace: &'a Workspace, budget: Budget, observer: &'a Observer) -> Self {
        let log = ClaimLog::new(&workspace.files, workspace.stages.clone());
        Self { door, log, workspace, budget, started: Instant::now(), captured_bytes: 0, observer }
    }

    /// Serves the caller that is waiting, if there is one.
    pub fn serve(&mut self, journal: &mut Journal) -> Result<()> {
        let Ok((mut caller, _)) = self.door.listener.accept() else { return Ok(()) };
        self.log.glance(journal)?;
        let reply = match read_request(&caller, &self.door.password) {
            Ok(Request::Record { folder, event }) => match self.record(journal, &folder, &event) {
                Ok(recorded) => accepted(recorded),
                Err(NotRecorded::Refused(refusal)) => refused(refusal),
                Err(NotRecorded::Ledger(error)) => return Err(error),
            },
            Ok(Request::Status) => accepted(Status {
                events: self.log.events,
                claims: self.log.state.claims.clone(),
                clock: self.clock(),
            }),
            Ok(Request::Validate) => accepted(self.validate(journal)?),
            Err(error) => refused(Refusal::new(
                format!("unreadable request: {error}"),
                "send it with `scoreproof claim`",
            )),
        };
        // A caller that has gone away loses only its reply.
        let _ = caller.set_write_timeout(Some(PATIENCE)).and_then(|()| caller.write_all(&reply));
        Ok(())
    }

    fn clock(&self) -> Clock {
        let used_seconds = self.started.elapsed().as_secs();
        Clock {
            used_seconds,
            past_stop_line: used_seconds >= self.budget.stop_line_seconds,
            budget: self.budget,
        }
    }

    fn validate(&mut self, journal: &mut Journal) -> Result<Validation> {
        self.log.check(journal)?;
        let mut notes = Vec::new();
        if self.log.rewrites > 0 {
            notes.push("the claim log was changed by hand, which is on record; it has been put back".into());
        }
        for (claim, state) in &self.log.state.claims {
            notes.extend(
                state
                    .running
                    .iter()
                    .map(|attempt| format!("attempt `{attempt}` of `{claim}` has not completed")),
            );
        }
        Ok(Validation { problems: terminal::problems_so_far(self.workspace), notes })
    }

    fn record(&mut self, journal: &mut Journal, folder: &Path, event: &str) -> Result<Recorded, NotRecorded> {
        if self.log.is_full() {
            let reason = format!("the claim log has reached its limit of {} MiB", MAX_LOG_BYTES >> 20);
            return Err(
                Refusal::new(reason, "go on without the recorder, and keep your records in `work`").into()
            );
        }
        let mut report = parse::event(event)?;
        self.log.state.admit(&mut report)?;
        let file = match &mut report {
            Report::AttemptCompleted { result_file: Some(path), .. }
            | Report::SplitFrozen { manifest: path, .. } => Some(self.read(folder, path)?),
            // It may be a file's name, or the result itself.
            Report::TestAccessed { result: Some(path), .. } => self.read(folder, path).ok(),
            _ => None,
        };
        if let (Report::SplitFrozen { manifest, sessions }, Some((_, bytes))) = (&mut report, &file)
            && sessions.is_empty()
        {
            let remedy = r#"write it as {"sessions": [{"session": "day-1", "split": "train"}, ...]}"#;
            *sessions = parse::manifest(bytes)
                .map_err(|reason| Refusal::new(format!("{manifest}: {reason}"), remedy))?;
        }
        // In our own spelling, so that no way of escaping a credential gets it past.
        let (text, redactions) = journal.secrets.scrub(&json::encode(&report));
        if text.len() > MAX_EVENT_BYTES {
            return Err(Refusal::too_large().into());
        }
        let report: Report = serde_json::from_slice(&text)
            .map_err(|_| Refusal::new("it holds a credential", "leave that out"))?;
        let number = self.log.events + 1;
        journal.note(format_args!("claim {number}"), redactions);
        let mut captured = Vec::new();
        if let Some((path, bytes)) = file {
            let path = journal.secrets.scrub_text(&path).0;
            let stored = journal.store(
                format_args!("claim {number} file {path}"),
                bytes.as_slice(),
                bytes.len() as u64,
            )?;
            let (blob, size) = stored.expect("memory can be read");
            self.captured_bytes += size;
            captured.push(CapturedFile { path, blob, size });
        }
        journal.stage(ClaimRecorded { number, report: report.clone(), captured })?;
        journal.commit()?;
        self.log.add(&report);
        (self.observer)(Progress::Reported(&report));
        Ok(Recorded { number, report, clock: self.clock() })
    }

    /// Reads the file that an event names, and spells `path` from the workspace's root.
    fn read(&self, folder: &Path, path: &mut String) -> Result<(String, Vec<u8>), Refusal> {
        let root = &self.workspace.root;
        let inside = |start: &Path| {
            Some(start.join(&*path).canonicalize().ok()?.strip_prefix(root).ok()?.to_str()?.to_owned())
        };
        let fault =
            |reason: &dyn std::fmt::Display, remedy| Refusal::new(format!("{path}: {reason}"), remedy);
        let found = inside(&root.join(folder))
            .or_else(|| inside(root))
            .filter(|found| json::encode(found).len() <= 4096);
        let found = found.ok_or_else(|| {
            fault(&"there is no such file in the workspace", "write it under `work` or `submission` first")
        })?;
        let limit = MAX_CAPTURE_BYTES.min(MAX_CAPTURED_BYTES.saturating_sub(self.captured_bytes));
        let mut bytes = Vec::new();
        let read =
            self.workspace.files.open(&found).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
        if read.map_err(|error| fault(&error, "name a file that holds the values"))? as u64 > limit {
            let reason = "it is past the limit of 64 MiB for a captured file, or 16 GiB for them all";
            return Err(fault(&reason, "write the values to a small file of their own, and name that"));
        }
        path.clone_from(&found);
        Ok((found, bytes))
    }
}

fn accepted(answer: impl serde::Serialize) -> Vec<u8> {
    json::encode(&Ok::<_, Refusal>(answer))
}

fn refused(refusal: Refusal) -> Vec<u8> {
    json::encode(&Err::<(), _>(refusal))
}

fn read_request(mut caller: &UnixStream, password: &str) -> io::Result<Request> {
    let (deadline, mut request, mut buffer) = (Instant::now() + PATIENCE, Vec::new(), [0; 16 << 10]);
    while request.len() as u64 <= MAX_REQUEST_BYTES {
        // Once the time is up this is zero, which is refused.
        caller.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match caller.read(&mut buffer)? {
            0 => {
                let (given, request): (String, Request) = serde_json::from_slice(&request)?;
                // Hashes compare in constant time.
                let known = blake3::hash(given.as_bytes()) == blake3::hash(password.as_bytes());
                return if known { Ok(request) } else { Err(io::Error::other("it is from another run")) };
            }
            read => request.extend(&buffer[..read]),
        }
    }
    Err(io::Error::other("it is too large"))
}
