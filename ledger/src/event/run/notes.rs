//! What a run records only where it applies: a preset's receipt, redactions, and limits that were met.

use serde::{Deserialize, Serialize};

use super::Channel;
use crate::{BlobId, TreeId};

/// The task's data assets had the sizes and SHA-256 digests of its data card.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataChecked {
    pub files: u64,
    pub bytes: u64,
}

/// The Slurm job that the run is part of, as Slurm's variables give it. The time from the stream's
/// opening to its first entry was spent in the queue, and is no part of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobAssigned {
    pub cluster: Option<String>,
    /// `123`, or `123_4` for a task of an array.
    pub job: String,
    pub partition: Option<String>,
    pub node: Option<String>,
    /// The node's own numbers for the GPUs that Slurm gave, such as `0,2`.
    pub gpus: Option<String>,
}

/// The runner died or could not write, and what follows was recorded by a later command, from what was on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenLate {}

/// What the operator added to the default isolation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IsolationAdjusted {
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    /// The command that the agent was started through.
    pub wrapper: Vec<String>,
}

/// The capability receipt of a preset. Model, effort and context are what it was asked to use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentDescribed {
    pub preset: String,
    /// What the program printed when asked for its version.
    pub version: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub context_tokens: Option<u64>,
    /// The BLAKE3 of the program, which is not stored.
    pub binary: BlobId,
    /// The skills that were installed in its private home.
    pub skills: Option<TreeId>,
}

/// The agent's native session logs. Paths start with `home/` or `workspace/`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentLogged {
    pub tree: TreeId,
    /// The models that its transcript and logs name as having answered.
    pub models: Vec<String>,
}

/// A channel passed its limit. What followed was counted and hashed, and only its end was kept,
/// as the channel's last `agent.output`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputCut {
    pub channel: Channel,
    /// Where the gap is in the stored channel.
    pub offset: u64,
    pub dropped_bytes: u64,
    /// The BLAKE3 of everything from `offset` on, the kept end included.
    pub hash: BlobId,
}

/// The claim log in the workspace no longer held what the recorder wrote, and was put back.
/// The `claim.recorded` entries before this one stand.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimLogRewritten {
    /// The first line that differed, from 1.
    pub line: u64,
    /// What stood in its place, unless that was missing or too large.
    pub found: Option<BlobId>,
}

/// A sample was above the memory that the task allows. It is recorded once for each GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuExceeded {
    pub uuid: String,
    pub memory_mib: u64,
    pub limit_mib: u64,
}

/// Credentials were replaced by `[redacted:NAME]` before hashing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretsRedacted {
    pub count: u64,
    /// One [`Redacted`] a line.
    pub places: BlobId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redacted {
    /// `stdout`, `stderr`, `command`, `claim 7`, `file PATH`, `name PATH` and the like.
    pub place: String,
    /// The variable that held the credential.
    pub name: String,
    pub count: u64,
    /// Where the first thousand markers start in the stored bytes.
    pub offsets: Vec<u64>,
}

/// Parts of `submission` and `work` whose content is not in the frozen tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FilesLeftOut {
    pub count: u64,
    /// One [`LeftOut`] a line.
    pub list: BlobId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}
