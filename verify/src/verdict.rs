//! What verification reports.

use jiff::Timestamp;
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::tlog::{AttestedTime, StreamAttestation};
use scoreproof_ledger::{BlobId, EntryId, StreamId};
use scoreproof_replay::imported::Summary;
use scoreproof_rules::score::{StatedScore, StatedWorkflow};
use serde::Serialize;

use crate::protocol::Note;
use crate::{Level, Problem, Status};

/// What even the best verdict leaves open.
pub const NOT_ESTABLISHED: [&str; 3] = [
    "that a provider really sent a recorded reply",
    "that hardware readings are true",
    "that no run happened outside this ledger",
];

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub status: Status,
    /// Signed entries whose signatures and links hold.
    pub entries: u64,
    pub blobs: u64,
    pub blob_bytes: u64,
    /// Members of bundles that match their signed manifests.
    pub members: u64,
    /// Levels that were not checked, because the evidence is damaged or could not be read.
    pub skipped: Vec<Level>,
    pub ledgers: Vec<LedgerVerdict>,
    /// Computed again from the replies. They mean no more than [`Self::status`] allows.
    pub scores: Vec<RunScore>,
    pub workflows: Vec<StatedWorkflow>,
    /// Other tools' result files, each read again.
    pub imports: Vec<Summary>,
    /// Worst first.
    pub problems: Vec<Problem>,
    pub withheld: Vec<WithheldBlob>,
    /// Checks that withheld evaluator-only text put out of reach.
    pub limited: Vec<Note>,
    /// What broke no rule, but an operator could abuse.
    pub notes: Vec<Note>,
    /// Remarks on the bundles and folders themselves.
    pub remarks: Vec<String>,
    pub left_out: Vec<Registered>,
    pub unsealed: Vec<Registered>,
    pub never_started: Vec<NeverStarted>,
    pub not_established: [&'static str; 3],
}

#[derive(Clone, Debug, Serialize)]
pub struct LedgerVerdict {
    pub origin: String,
    pub id: EntryId,
    /// As a policy's `log` line takes it.
    pub key: String,
    pub trust: Trust,
    /// It came inside another ledger.
    pub imported: bool,
    /// The verdict is as of this many catalog entries.
    pub checkpoint: u64,
    /// Of the catalog's last entry, by the signer's own clock.
    pub time: Timestamp,
    /// The last word of each witness and authority that the reader has named.
    pub attested: Vec<AttestedTime>,
    pub unchecked_attestations: usize,
    /// The earlier checkpoints that it is proved to extend.
    pub grew_from: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// The reader's policy names its key.
    Policy,
    /// A trusted ledger's frozen task names its key as a reviewer's.
    NamedReviewer,
    /// It is an imported second opinion, on which no official score rests.
    NotNeeded,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunScore {
    #[serde(flatten)]
    pub score: StatedScore,
    pub task_name: String,
    #[serde(flatten)]
    pub attestation: StreamAttestation,
}

#[derive(Clone, Debug, Serialize)]
pub struct WithheldBlob {
    pub blob: BlobId,
    pub place: String,
    /// As the verifier works it out, whatever the bundle says.
    pub evaluator_only: bool,
    /// The signer's.
    pub reason: Option<String>,
    /// It was handed over separately, and checked.
    pub supplied: bool,
}

/// A stream, as the catalog describes it.
#[derive(Clone, Debug, Serialize)]
pub struct Registered {
    pub stream: StreamId,
    pub kind: &'static str,
    /// The run that an evaluation or a review is about.
    pub about: Option<StreamId>,
    pub system: Option<String>,
    pub task: Option<String>,
    pub stage: Option<String>,
    pub opened: Timestamp,
}

/// A planned workflow without its runs.
#[derive(Clone, Debug, Serialize)]
pub struct NeverStarted {
    pub plan: EntryId,
    pub system: String,
    pub task: String,
    pub mode: Mode,
    pub repeat: u32,
    /// Set where only these stages are missing.
    pub stages: Vec<String>,
}
