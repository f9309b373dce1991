//! The catalog's events: what exists in a ledger, and since when.

use serde::{Deserialize, Serialize};

use super::{Purpose, Reference, event_family};
use crate::task::{JudgeSettings, JudgeSpec, Mode};
use crate::{BlobId, EntryId, PublicKey, Signature, StreamId, TaskId};

event_family!(CatalogEvent in Catalog {
    "ledger.created" => LedgerCreated,
    "task.frozen" => TaskFrozen,
    "judge.amended" => JudgeAmended,
    "plan.made" => PlanMade,
    "stream.opened" => StreamOpened,
    "stream.sealed" => StreamSealed,
    "run.retracted" => RunRetracted,
    "key.rotated" => KeyRotated,
    "bundle.imported" => BundleImported,
});

impl CatalogEvent {
    pub(super) fn references(&self) -> Vec<Reference> {
        match self {
            Self::TaskFrozen(frozen) => vec![Reference::Task(frozen.task)],
            Self::PlanMade(made) => vec![Reference::Blob(made.plan)],
            Self::LedgerCreated(_)
            | Self::JudgeAmended(_)
            | Self::StreamOpened(_)
            | Self::StreamSealed(_)
            | Self::RunRetracted(_)
            | Self::KeyRotated(_)
            | Self::BundleImported(_) => Vec::new(),
        }
    }
}

/// The first entry. Its signer is the ledger's first key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerCreated {
    /// The ledger's name in checkpoints and trust policies.
    pub origin: String,
}

impl LedgerCreated {
    pub(crate) fn is_valid_origin(origin: &str) -> bool {
        (1..=255).contains(&origin.len())
            && origin.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'+')
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskFrozen {
    pub name: String,
    pub task: TaskId,
}

/// Replaces a task's pinned judge in this ledger. It holds only if that judge never gave a readable rating.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeAmended {
    pub task: TaskId,
    pub replaces: JudgeSpec,
    pub judge: JudgeSpec,
    pub settings: JudgeSettings,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanMade {
    /// A [`Plan`].
    pub plan: BlobId,
}

/// Workflows that were promised before any of them started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub workflows: Vec<PlannedWorkflow>,
}

/// One end-to-end run, or one run for each stage of the task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlannedWorkflow {
    pub system: String,
    pub task: TaskId,
    pub mode: Mode,
    /// Counts from 1.
    pub repeat: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamOpened {
    /// The only key that may sign the stream.
    pub key: PublicKey,
    pub purpose: Purpose,
}

/// Whatever is written to the stream after this is no part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamSealed {
    pub stream: StreamId,
    pub length: u64,
    pub head: Option<EntryId>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The stream ends with its writer's own seal.
    Complete,
    Interrupted,
}

/// Takes a run, a wrapped run or an import out of the tables. It stays listed, and so does its score.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunRetracted {
    pub run: StreamId,
    pub reason: String,
}

/// Signed by the old key. Later catalog entries are signed by the new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyRotated {
    pub key: PublicKey,
    /// The new key's signature on [`KeyRotated::message`], so that nobody can enrol another's key.
    pub proof: Signature,
}

impl KeyRotated {
    /// It names the entry before the rotation, so the proof holds in one history only.
    pub fn message(prev: EntryId) -> Vec<u8> {
        [b"scoreproof rotation v1\0".as_slice(), &prev.0].concat()
    }
}

/// Another ledger's streams were taken in. They keep their own signer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BundleImported {
    /// The other ledger's first entry.
    pub ledger: EntryId,
    pub origin: String,
    pub length: u64,
    pub head: EntryId,
}
