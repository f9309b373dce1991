//! A run's events, as the runner observes them from outside the workspace.

mod notes;

pub use notes::*;
use serde::{Deserialize, Serialize};

use super::{ClaimRecorded, Reference, event_family};
use crate::{BlobId, TreeId};

event_family!(RunEvent in Run {
    "runner.build" => RunnerBuild,
    "workspace.built" => WorkspaceBuilt,
    "budget.assigned" => BudgetAssigned,
    "gpu.assigned" => GpuAssigned,
    "gpu.sampled" => GpuSampled,
    "isolation.applied" => IsolationApplied,
    "agent.started" => AgentStarted,
    "agent.output" => AgentOutput,
    "claim.recorded" => ClaimRecorded,
    "agent.exited" => AgentExited,
    "tokens.counted" => TokensCounted,
    "terminal.checked" => TerminalChecked,
    "submission.frozen" => SubmissionFrozen,
    "data.checked" => DataChecked,
    "isolation.adjusted" => IsolationAdjusted,
    "agent.described" => AgentDescribed,
    "agent.logged" => AgentLogged,
    "output.cut" => OutputCut,
    "claim.rewritten" => ClaimLogRewritten,
    "gpu.exceeded" => GpuExceeded,
    "secrets.redacted" => SecretsRedacted,
    "files.omitted" => FilesLeftOut,
    "job.assigned" => JobAssigned,
    "freeze.late" => FrozenLate,
});

impl RunEvent {
    pub(super) fn references(&self) -> Vec<Reference> {
        match self {
            Self::WorkspaceBuilt(built) => [built.declared, built.tree].map(Reference::Tree).into(),
            Self::AgentOutput(output) => vec![Reference::Blob(output.text)],
            Self::ClaimRecorded(recorded) => {
                recorded.captured.iter().map(|file| Reference::Blob(file.blob)).collect()
            }
            Self::SubmissionFrozen(frozen) => vec![Reference::Tree(frozen.tree)],
            Self::AgentDescribed(receipt) => receipt.skills.map(Reference::Tree).into_iter().collect(),
            Self::AgentLogged(logged) => vec![Reference::Tree(logged.tree)],
            Self::ClaimLogRewritten(rewritten) => rewritten.found.map(Reference::Blob).into_iter().collect(),
            Self::SecretsRedacted(redacted) => vec![Reference::Blob(redacted.places)],
            Self::FilesLeftOut(left_out) => vec![Reference::Blob(left_out.list)],
            Self::RunnerBuild(_)
            | Self::JobAssigned(_)
            | Self::FrozenLate(_)
            | Self::DataChecked(_)
            | Self::IsolationAdjusted(_)
            | Self::OutputCut(_)
            | Self::GpuExceeded(_)
            | Self::BudgetAssigned(_)
            | Self::GpuAssigned(_)
            | Self::GpuSampled(_)
            | Self::IsolationApplied(_)
            | Self::AgentStarted(_)
            | Self::AgentExited(_)
            | Self::TokensCounted(_)
            | Self::TerminalChecked(_) => Vec::new(),
        }
    }
}

/// The program that writes this stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunnerBuild {
    pub version: String,
    /// The BLAKE3 of its executable, which is not stored.
    pub binary: BlobId,
    pub platform: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceBuilt {
    /// What the frozen task declares for this mode and stage.
    pub declared: TreeId,
    /// The whole workspace: the declared files, and the runner's own under `operator`.
    pub tree: TreeId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BudgetAssigned {
    pub limit_seconds: u64,
    /// What the task gives. It differs from the limit where the operator overrode it.
    pub declared_seconds: u64,
}

/// An empty list records that the run had no GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuAssigned {
    pub gpus: Vec<Gpu>,
    pub driver: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    pub uuid: String,
    pub model: String,
    pub memory_mib: Option<u64>,
}

/// `None` is a reading that the device does not support.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuSampled {
    pub uuid: String,
    pub memory_mib: Option<u64>,
    pub utilisation_percent: Option<u32>,
    /// Since the run began.
    pub energy_millijoules: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IsolationApplied {
    /// `landlock`, `wrapper` or `none`. It is shown beside the score.
    pub method: String,
    /// The restrictions that the kernel really enforced.
    pub enforced: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentStarted {
    pub command: Vec<String>,
    /// Names only.
    pub environment: Vec<String>,
    /// A fixed program that stands in for a research agent.
    pub scripted: bool,
}

/// The next piece of the agent's transcript.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentOutput {
    pub channel: Channel,
    pub text: BlobId,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentExited {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub wall_milliseconds: u64,
    pub cpu_milliseconds: Option<u64>,
    pub peak_memory_kib: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokensCounted {
    pub accuracy: Accuracy,
    /// Cached input included.
    pub input: u64,
    pub output: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Accuracy {
    Exact,
    LowerBound,
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TerminalChecked {
    pub outcome: Outcome,
    /// Why the run was not accepted.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Accepted,
    Rejected,
    TimedOut,
    Interrupted,
}

serde_plain::derive_display_from_serialize!(Outcome);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubmissionFrozen {
    /// Paths are as in the workspace: `submission/...` and `work/...`.
    pub tree: TreeId,
}
