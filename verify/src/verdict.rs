//! What verification reports.

use jiff::Timestamp;
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::tlog::{AttestedTime, Policy, StreamAttestation};
use scoreproof_ledger::{BlobId, EntryId, StreamId};
use scoreproof_rules::external::External;
use scoreproof_rules::imported::Summary;
use scoreproof_rules::score::{StatedScore, StatedWorkflow};
use serde::Serialize;
use serde::ser::SerializeMap as _;

use crate::{Attestation, Caveat, Level, Problem, Status};

/// What even the best verdict leaves open.
pub const NOT_ESTABLISHED: [&str; 3] = [
    "that a provider really sent a recorded reply",
    "that hardware readings are true",
    "that no run happened outside this ledger",
];

#[derive(Clone, Debug, Serialize)]
#[serde(remote = "Self")]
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
    #[serde(skip)]
    pub scores: Vec<RunScore>,
    #[serde(skip)]
    pub wrapped: Vec<WrappedScore>,
    pub workflows: Vec<WorkflowScore>,
    /// Other tools' result files, each read again.
    pub imports: Vec<Summary>,
    /// Worst first.
    pub problems: Vec<Problem>,
    pub withheld: Vec<WithheldBlob>,
    #[serde(flatten, serialize_with = "by_subject")]
    pub caveats: Vec<Caveat>,
    pub left_out: Vec<Registered>,
    pub unsealed: Vec<Registered>,
    pub retracted: Vec<Registered>,
    pub never_started: Vec<NeverStarted>,
    pub not_established: [&'static str; 3],
}

/// In JSON, `scores` has the wrapped runs too.
impl Serialize for Verdict {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Score<'a> {
            Run(&'a RunScore),
            Wrapped(&'a WrappedScore),
        }
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten, with = "Verdict")]
            rest: &'a Verdict,
            scores: Vec<Score<'a>>,
        }
        let scores =
            self.scores.iter().map(Score::Run).chain(self.wrapped.iter().map(Score::Wrapped)).collect();
        Whole { rest: self, scores }.serialize(serializer)
    }
}

/// `--json` has three lists of them: unchecked for withheld text, about a stream, and about an input.
fn by_subject<S: serde::Serializer>(caveats: &[Caveat], serializer: S) -> Result<S::Ok, S::Error> {
    let (of_streams, of_inputs): (Vec<_>, Vec<_>) =
        caveats.iter().partition(|caveat| caveat.stream.is_some());
    let (unchecked, others): (Vec<_>, Vec<_>) =
        of_streams.into_iter().partition(|caveat| caveat.is_unchecked());
    let mut lists = serializer.serialize_map(None)?;
    lists.serialize_entry("limited", &unchecked)?;
    lists.serialize_entry("notes", &others)?;
    lists.serialize_entry("remarks", &Vec::from_iter(of_inputs.iter().map(|caveat| &caveat.message)))?;
    lists.end()
}

/// Why evidence may not be imported into another ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Failed,
    /// The importer has a policy, and it is not met.
    Untrusted,
    /// A level was skipped, as for a later format.
    Unread,
}

impl Verdict {
    /// `None` if the evidence may be imported. Without a policy, any signer's may.
    pub fn refusal(&self, policy: Option<&Policy>) -> Option<Refusal> {
        match self.status {
            Status::Failed => Some(Refusal::Failed),
            Status::Untrusted if policy.is_some() => Some(Refusal::Untrusted),
            _ => (!self.skipped.is_empty()).then_some(Refusal::Unread),
        }
    }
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
    /// It has a score, and the evidence that its ratings rest on is here.
    pub recomputed: bool,
    #[serde(flatten)]
    pub attestation: StreamAttestation,
    /// Second parties' word on its judge's replies.
    pub attested: Vec<Attestation>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WrappedScore {
    #[serde(flatten)]
    pub score: External,
    #[serde(flatten)]
    pub attestation: StreamAttestation,
    pub attested: Vec<Attestation>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkflowScore {
    #[serde(flatten)]
    pub workflow: StatedWorkflow,
    /// Those of all its runs.
    pub caveats: Vec<String>,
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
    /// Whether it had been judged by then, and the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retraction: Option<String>,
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
