//! A frozen task: everything that decides a score, fixed before any run.
//!
//! [`Task`] is the structure (ids, scales, weights), which every bundle shows. The words that a
//! system under evaluation must not see are in blobs of their own, which a bundle may withhold.

mod judge;
mod measure;
mod network;
mod profile;
mod profile_file;
pub mod salt;
mod structure;
mod wording;
mod worksheet;

use std::collections::{BTreeMap, BTreeSet};

pub use judge::*;
pub use measure::*;
pub use network::*;
pub use profile::*;
pub use profile_file::*;
use serde::{Deserialize, Serialize};
pub use wording::*;
pub use worksheet::*;

use crate::event::{Gate, Reference};
use crate::tree::Tree;
use crate::{BlobId, PublicKey, Sha256, TaskId, TreeId, json};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub name: String,
    pub title: String,
    /// Its evaluator-only text is no secret, so bundles carry it.
    pub public: bool,
    /// It stays so beside every score, until a person signs the task off.
    pub model_written: bool,
    /// A caveat that stands beside every score.
    pub notice: Option<String>,
    /// Its place in a benchmark whose score is a mean over tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<Suite>,
    /// The scoring tree, down to this task's items.
    pub profile: Profile,
    /// In the order of work.
    pub stages: Vec<Stage>,
    pub claims: Vec<Claim>,
    pub items: Vec<Item>,
    /// In the order in which they are made.
    pub calls: Vec<Call>,
    pub judge: JudgeSpec,
    pub judge_settings: JudgeSettings,
    /// The only gates that its judge may use and its detectors may trigger. `None` for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gates: Option<Vec<Gate>>,
    /// Each logged test access must give its configuration and its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub full_test_log: bool,
    pub prompts: Prompts,
    /// One for each mode and stage that the task can be run in.
    pub workspaces: Vec<Workspace>,
    pub data: Vec<Asset>,
    pub resources: Resources,
    /// The last day on which a permitted source may have appeared.
    pub literature_cutoff: Option<jiff::civil::Date>,
    /// People whose findings count towards the official score, beside the operator's.
    pub reviewers: Vec<PublicKey>,
    /// A [`Wording`].
    pub wording: BlobId,
    /// Gold data that checks compare predictions with, and programs that they run, by name.
    pub held_back: BTreeMap<String, BlobId>,
    /// Files in the workspaces that were derived from the anchor paper.
    pub paper_derived: BTreeSet<BlobId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    pub name: String,
    /// The same in every variant of the task, so that their scores can be paired.
    pub member: String,
    pub theme: Option<String>,
    /// What an ablation changes. `None` for the benchmark as published.
    pub variant: Option<String>,
    /// How many tasks the whole benchmark has.
    pub size: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    EndToEnd,
    Stagewise,
}

serde_plain::derive_display_from_serialize!(Mode);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// The id of its node in the scoring tree.
    pub id: String,
    pub budget_seconds: u64,
    pub outputs: Vec<Output>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// A file or folder, from the workspace's root: `submission/...`.
    pub path: String,
    pub required: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub id: String,
    pub kind: ClaimKind,
    pub depends_on: Vec<String>,
    /// How it came out in the paper-derived results, which stagewise analysis is held to.
    pub reference_outcome: ClaimOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimKind {
    Method,
    Empirical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimOutcome {
    Supported,
    Mixed,
    Failed,
}

/// A leaf of the scoring tree, which holds its weight and scale under the same id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub id: String,
    /// The required claim that it is about.
    pub claim: Option<String>,
    pub role: Option<Role>,
    /// Ids in [`Wording::reference`].
    pub cites: Vec<String>,
    /// Where its evidence is expected, from the workspace's root.
    pub artifacts: Vec<String>,
}

/// What an item rates about its claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Quality,
    /// At the top of its scale exactly when the claim is met.
    Completion,
    /// Below the top of its scale when the claim failed or is mixed.
    Analysis,
}

/// The files that a run starts with. The same task, mode and stage always give the same tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workspace {
    pub mode: Mode,
    pub stage: Option<String>,
    pub tree: TreeId,
    /// Whether the data assets are exposed.
    pub data: bool,
}

/// A data file that is checked and exposed read-only, never copied into the ledger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asset {
    pub path: String,
    pub size: u64,
    pub sha256: Sha256,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    pub gpus: u32,
    pub gpu_memory_mib: Option<u64>,
    #[serde(default, skip_serializing_if = "Network::is_open")]
    pub network: Network,
}

impl Task {
    pub fn id(&self) -> TaskId {
        TaskId(BlobId::of(&json::encode(self)).0)
    }

    pub fn stage_index(&self, id: &str) -> Option<usize> {
        self.stages.iter().position(|stage| stage.id == id)
    }

    pub fn gates(&self) -> &[Gate] {
        self.gates.as_deref().unwrap_or(&Gate::ALL)
    }

    pub fn item(&self, id: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.id == id)
    }

    pub fn claim(&self, id: &str) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.id == id)
    }

    /// The item that rates `claim` in `role`.
    pub fn claim_item(&self, claim: &str, role: Role) -> Option<&Item> {
        self.items.iter().find(|item| item.role == Some(role) && item.claim.as_deref() == Some(claim))
    }

    pub fn workspace(&self, mode: Mode, stage: Option<&str>) -> Option<&Workspace> {
        self.workspaces.iter().find(|workspace| workspace.mode == mode && workspace.stage.as_deref() == stage)
    }

    /// The stages of a run: one, or all.
    pub fn stages_of<'a>(&'a self, stage: Option<&'a str>) -> impl Iterator<Item = &'a Stage> {
        self.stages.iter().filter(move |candidate| stage.is_none_or(|stage| stage == candidate.id))
    }

    /// The first output that a run must hand in, and that `frozen` lacks or has empty.
    pub fn missing_output<'a>(&'a self, stage: Option<&'a str>, frozen: &Tree) -> Option<&'a str> {
        let required =
            self.stages_of(stage).flat_map(|stage| &stage.outputs).filter(|output| output.required);
        required
            .map(|output| &*output.path)
            .find(|path| !frozen.within(path).any(|(_, node)| node.is_filled()))
    }

    /// The time that the task gives a run.
    pub fn budget_seconds(&self, stage: Option<&str>) -> u64 {
        self.stages_of(stage).fold(0, |sum, stage| sum.saturating_add(stage.budget_seconds))
    }

    /// The judge calls of a run: one stage's, or all.
    pub fn calls_of<'a>(&'a self, stage: Option<&'a str>) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().filter(move |call| stage.is_none_or(|stage| stage == call.stage))
    }

    /// The blobs that a bundle withholds unless the task is public or disclosed.
    pub fn evaluator_only(&self) -> BTreeSet<BlobId> {
        let rubrics = self.calls.iter().map(|call| call.rubric);
        let files = self.held_back.values().chain(&self.paper_derived).copied();
        rubrics.chain(files).chain([self.wording]).collect()
    }

    pub fn references(&self) -> Vec<Reference> {
        let prompts = [self.prompts.system, self.prompts.repair].map(Reference::Blob);
        let trees = self.workspaces.iter().map(|workspace| Reference::Tree(workspace.tree));
        self.evaluator_only().into_iter().map(Reference::EvaluatorOnly).chain(prompts).chain(trees).collect()
    }
}

/// Blobs held in memory until their task is frozen.
#[derive(Clone, Debug, Default)]
pub struct Blobs(BTreeMap<BlobId, Vec<u8>>);

impl Blobs {
    pub fn add(&mut self, bytes: impl Into<Vec<u8>>) -> BlobId {
        let bytes = bytes.into();
        let id = BlobId::of(&bytes);
        self.0.insert(id, bytes);
        id
    }

    pub fn add_tree(&mut self, tree: &Tree) -> TreeId {
        TreeId(self.add(tree.encode()).0)
    }

    pub fn get(&self, id: BlobId) -> Option<&[u8]> {
        self.0.get(&id).map(Vec::as_slice)
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.0.values().map(Vec::as_slice)
    }
}

/// A task with every blob that it refers to, ready for [`crate::Ledger::freeze_task`].
#[derive(Clone, Debug)]
pub struct TaskPackage {
    pub task: Task,
    pub blobs: Blobs,
}
