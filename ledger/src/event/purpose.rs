//! What a stream is for, as the catalog registers it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::WrapPurpose;
use crate::task::{JudgeSpec, Mode};
use crate::{EntryId, StreamId, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Purpose {
    Run(RunPurpose),
    Evaluation(EvaluationPurpose),
    /// A person's findings on a run, or their spot check.
    Review {
        run: Citation,
    },
    /// A person's sign-off on a task.
    SignOff {
        task: TaskId,
    },
    /// Another harness's own events.
    Record {
        label: String,
    },
    /// Another tool's result files. The signature says who archived them, not who ran them.
    Import {
        format: String,
        name: String,
        /// So that one which is left out of a bundle can still be told.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        system: Option<String>,
    },
    Wrap(WrapPurpose),
    /// A model's work on a task package or a skill library.
    Draft {
        name: String,
    },
    /// A later release's. It leaves its own stream incomplete, and no other.
    #[serde(skip)]
    Unknown {
        kind: String,
        body: Value,
    },
}

impl Serialize for Purpose {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown { kind, body } => serializer.collect_map([(kind, body)]),
            known => Self::serialize(known, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Purpose {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = <&serde_json::value::RawValue>::deserialize(deserializer)?.get();
        Self::deserialize(&mut serde_json::Deserializer::from_str(stored)).or_else(|_| {
            let mut fields: BTreeMap<String, Value> = serde_json::from_str(stored).unwrap_or_default();
            match fields.pop_first().filter(|_| fields.is_empty()) {
                Some((kind, body)) => Ok(Self::Unknown { kind, body }),
                None => Err(serde::de::Error::custom("a purpose is an object with one key")),
            }
        })
    }
}

impl Purpose {
    pub fn run(&self) -> Option<&RunPurpose> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    pub fn evaluation(&self) -> Option<&EvaluationPurpose> {
        if let Self::Evaluation(evaluation) = self { Some(evaluation) } else { None }
    }

    pub fn wrap(&self) -> Option<&WrapPurpose> {
        if let Self::Wrap(wrap) = self { Some(wrap) } else { None }
    }

    /// Of our own, wrapped or imported.
    pub fn is_a_run(&self) -> bool {
        self.run().is_some() || self.external().is_some()
    }

    /// The system of a run of any kind, if the catalog has it.
    pub fn system(&self) -> Option<&str> {
        self.run().map(|run| &*run.system).or_else(|| self.external()?[1])
    }

    /// The task and the system of a wrapped run or an import, as far as the catalog has them.
    pub fn external(&self) -> Option<[Option<&str>; 2]> {
        match self {
            Self::Wrap(wrap) => Some([Some(&wrap.task), Some(&wrap.system)]),
            Self::Import { task, system, .. } => Some([task.as_deref(), system.as_deref()]),
            _ => None,
        }
    }

    /// The sealed run that this stream is about.
    pub fn cites(&self) -> Option<Citation> {
        match self {
            Self::Evaluation(EvaluationPurpose { run, .. }) | Self::Review { run } => Some(*run),
            // So a later release's word on a run cannot be left out of that run's bundle.
            Self::Unknown { body, .. } => Citation::deserialize(&body["run"]).ok(),
            Self::Run(_)
            | Self::SignOff { .. }
            | Self::Record { .. }
            | Self::Import { .. }
            | Self::Wrap(_)
            | Self::Draft { .. } => None,
        }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::Run(_) | Self::Wrap(_) => "run",
            Self::Evaluation(_) => "evaluation",
            Self::Review { .. } => "review",
            Self::SignOff { .. } => "sign-off",
            Self::Record { .. } => "record",
            Self::Import { .. } => "import",
            Self::Draft { .. } => "draft",
            Self::Unknown { .. } => "stream",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunPurpose {
    pub task: TaskId,
    /// The system under evaluation, as tables name it.
    pub system: String,
    pub mode: Mode,
    /// Set exactly in stagewise mode.
    pub stage: Option<String>,
    pub slot: Option<Slot>,
    /// The interrupted run that this one replaces.
    pub retry_of: Option<StreamId>,
}

/// A place in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    /// The `plan.made` entry.
    pub plan: EntryId,
    /// An index into [`Plan::workflows`].
    pub workflow: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvaluationPurpose {
    pub run: Citation,
    pub judge: JudgeSpec,
    /// The version of the rules that build its requests, read its replies and fold its score.
    pub rules: u32,
}

/// A sealed stream, in this ledger or another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Citation {
    pub stream: StreamId,
    /// Its `stream.sealed` entry.
    pub seal: EntryId,
}
