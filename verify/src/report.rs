//! Collects problems and caveats from many threads, without letting one kind flood the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use scoreproof_ledger::bundle::{BundleFault, Divergence};
use scoreproof_ledger::chain::{Chain, EntryFault};
use scoreproof_ledger::task::Task;
use scoreproof_ledger::tlog::CheckpointFault;
use scoreproof_ledger::{Error, Evidence, Result, StreamId};

use crate::{Caveat, Level, Problem, Status};

const MAX_PER_CODE: usize = 100;

type Kept = BTreeMap<(String, Option<StreamId>), Problem>;

#[derive(Default)]
pub(crate) struct Report(Mutex<Found>);

#[derive(Default)]
struct Found {
    /// The first few of each kind by their messages, whatever order threads find them in, and how many more.
    problems: BTreeMap<(Status, Level, &'static str), (Kept, u64)>,
    caveats: Vec<Caveat>,
    /// The streams of which something could not be checked, however many there are.
    unchecked: BTreeSet<StreamId>,
}

impl Report {
    pub fn add(&self, problem: Problem) {
        let mut found = self.found();
        found
            .unchecked
            .extend(problem.stream.filter(|_| ["absent-evidence", "unknown-rules"].contains(&problem.code)));
        let (kept, more) = found.problems.entry((problem.status, problem.level, problem.code)).or_default();
        kept.insert((problem.message.clone(), problem.stream), problem);
        if kept.len() > MAX_PER_CODE {
            kept.pop_last();
            *more += 1;
        }
    }

    /// A failure of integrity.
    pub fn fail(&self, code: &'static str, message: impl Into<String>) {
        self.add(Problem::failed(Level::Integrity, code, message));
    }

    /// Names the kind of damage that an error stands for.
    pub fn damage(&self, error: &Error) {
        let failed = |code| Problem::failed(Level::Integrity, code, error.to_string());
        self.add(match error {
            Error::DamagedEntry { chain, fault, .. } => {
                let problem = match fault {
                    EntryFault::UnknownVersion(_) => Problem::unreadable(Level::Integrity, error),
                    EntryFault::BadSignature => failed("bad-signature"),
                    EntryFault::WrongSigner(_) => failed("wrong-signer"),
                    EntryFault::CutShort(_) => failed("cut-off-stream"),
                    EntryFault::Catalog(_) => failed("catalog-rule"),
                    EntryFault::NotAnEntry | EntryFault::TooLong | EntryFault::Malformed(_) => {
                        failed("malformed-entry")
                    }
                    _ => failed("broken-chain"),
                };
                match chain {
                    Chain::Stream(stream) => problem.in_stream(*stream),
                    Chain::Catalog => problem,
                }
            }
            Error::DamagedBlob(_) => failed("damaged-blob"),
            Error::Checkpoint { fault, .. } => failed(checkpoint_code(fault)),
            Error::Bundle { fault: BundleFault::Diverged(divergence), .. } => {
                failed(divergence_code(divergence))
            }
            Error::Bundle { .. } => failed("unsafe-bundle"),
            Error::NoLedger(path) => {
                let message = format!("{}: the catalog is missing or empty", path.display());
                Problem::failed(Level::Integrity, "missing-catalog", message)
            }
            _ => Problem::unreadable(Level::Integrity, error),
        });
    }

    /// About a bundle or folder itself.
    pub fn note(&self, message: impl Into<String>) {
        self.found().caveats.push(Caveat { stream: None, code: "input", message: message.into() });
    }

    pub fn on(&self, stream: StreamId) -> StreamReport<'_> {
        StreamReport { stream, report: self }
    }

    pub(crate) fn lacks_evidence(&self, stream: StreamId) -> bool {
        self.found().unchecked.contains(&stream)
    }

    pub(crate) fn any_failed(&self) -> bool {
        self.found().problems.keys().any(|(status, ..)| *status == Status::Failed)
    }

    /// The problems, worst first, and the caveats, run by run.
    pub fn finish(self, evidence: &Evidence) -> (Vec<Problem>, Vec<Caveat>) {
        let Found { problems: kinds, mut caveats, .. } = std::mem::take(&mut *self.found());
        let mut problems = Vec::new();
        for ((status, level, code), (kept, more)) in kinds {
            problems.extend(kept.into_values());
            if more > 0 {
                let message = format!("and {more} more of this kind");
                problems.push(Problem { status, level, code, message, stream: None });
            }
        }
        let mut seen = BTreeSet::new();
        caveats.retain(|caveat| seen.insert(caveat.clone()));
        // One thread finds all that is about one run, so the order within each is settled.
        let place = |stream| {
            let cited = evidence.stream(stream).ok()?.1.purpose.cites();
            let (_, run) = evidence.stream(cited.map_or(stream, |run| run.stream)).ok()?;
            Some((run.opened, run.opened_seq, run.id))
        };
        caveats.sort_by_cached_key(|caveat| match caveat.stream {
            Some(stream) => Ok(place(stream)),
            None => Err(caveat.message.clone()),
        });
        (problems, caveats)
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.0.lock().expect("no panic while the findings are locked")
    }
}

/// Takes what the protocol level finds about one stream.
#[derive(Clone, Copy)]
pub(crate) struct StreamReport<'a> {
    stream: StreamId,
    report: &'a Report,
}

impl StreamReport<'_> {
    pub fn fail(self, code: &'static str, message: impl Into<String>) {
        self.report.add(Problem::failed(Level::Protocol, code, message).in_stream(self.stream));
    }

    pub fn incomplete(self, code: &'static str, message: impl Into<String>) {
        self.report.add(Problem::incomplete(Level::Protocol, code, message).in_stream(self.stream));
    }

    pub fn unreadable(self, error: &Error) {
        self.report.add(Problem::unreadable(Level::Protocol, error).in_stream(self.stream));
    }

    pub fn note(self, code: &'static str, message: impl Into<String>) {
        self.report.found().caveats.push(Caveat { stream: Some(self.stream), code, message: message.into() });
    }

    /// Where `result` lacks only the task's evaluator-only text, records that `check` was not made.
    pub(crate) fn unless_withheld<T>(self, task: &Task, check: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Error::MissingBlob(blob)) if task.evaluator_only().contains(&blob) => {
                self.unchecked(check);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub fn unchecked(self, check: &str) {
        self.note(Caveat::WITHHELD, format!("not checked: {check}"));
    }
}

pub(crate) fn checkpoint_code(fault: &CheckpointFault) -> &'static str {
    match fault {
        CheckpointFault::Rollback { .. } => "rollback",
        CheckpointFault::Fork { .. } => "fork",
        _ => "bad-checkpoint",
    }
}

pub(crate) fn divergence_code(divergence: &Divergence) -> &'static str {
    match divergence {
        Divergence::Rollback { .. } => "rollback",
        Divergence::Fork { .. } => "fork",
    }
}
