//! What an entry can say. Each family of events has a file, which lists its kinds.

mod catalog;
mod claim;
mod draft;
mod foreign;
mod gate;
mod gateway;
mod imported;
mod judge;
mod purpose;
mod run;
mod wrap;

pub use catalog::*;
pub use claim::*;
pub use draft::*;
pub use foreign::*;
pub use gate::*;
pub use gateway::*;
pub use imported::*;
pub use judge::*;
pub use purpose::*;
pub use run::*;
use serde::Serialize;
use serde_json::value::RawValue;
pub use wrap::*;

use crate::{BlobId, TaskId, TreeId};

/// Defines a family's enum from `"kind" => Body` pairs, where each body is a struct of that name.
macro_rules! event_family {
    ($(#[$doc:meta])* $family:ident in $outer:ident { $($kind:literal => $body:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, serde::Serialize)]
        #[serde(untagged)]
        pub enum $family {
            $($body($body),)*
        }

        impl $family {
            pub(crate) const KINDS: &[&str] = &[$($kind),*];

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$body(_) => $kind,)*
                }
            }

            pub(super) fn decode(kind: &str, body: &str) -> Option<serde_json::Result<super::Event>> {
                match kind {
                    $($kind => Some(serde_json::from_str::<$body>(body).map(Into::into)),)*
                    _ => None,
                }
            }
        }

        $(impl From<$body> for super::Event {
            fn from(body: $body) -> Self {
                Self::$outer($family::$body(body))
            }
        })*
    };
}
use event_family;

/// It serialises as its body; [`Event::kind`] stands beside that in an entry.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Event {
    Catalog(CatalogEvent),
    Run(RunEvent),
    Judge(JudgeEvent),
    Gate(GateEvent),
    Gateway(GatewayEvent),
    Foreign(ForeignEvent),
    Draft(DraftEvent),
    Import(ImportEvent),
    Wrap(WrapEvent),
    /// A writer's last word in its stream.
    #[serde(serialize_with = "empty_object")]
    Seal,
    /// A kind from a later release. It is kept, and makes a verdict incomplete.
    Unknown(UnknownEvent),
}

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct UnknownEvent {
    #[serde(skip)]
    pub kind: String,
    pub body: Box<RawValue>,
    #[serde(skip)]
    pub blobs: Vec<BlobId>,
}

#[derive(Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Empty {}

fn empty_object<S: serde::Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
    Empty {}.serialize(serializer)
}

/// A blob that an event names, and what else that blob brings with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    Blob(BlobId),
    /// A blob that embeds its task's evaluator-only text, and so may be withheld with it.
    EvaluatorOnly(BlobId),
    /// The list, and every stored file in it.
    Tree(TreeId),
    /// The definition, and all of [`crate::task::Task::references`].
    Task(TaskId),
}

impl Reference {
    pub fn blob(self) -> BlobId {
        match self {
            Self::Blob(blob) | Self::EvaluatorOnly(blob) => blob,
            Self::Tree(tree) => tree.blob(),
            Self::Task(task) => task.blob(),
        }
    }
}

impl Event {
    pub fn kind(&self) -> &str {
        match self {
            Self::Catalog(event) => event.kind(),
            Self::Run(event) => event.kind(),
            Self::Judge(event) => event.kind(),
            Self::Gate(event) => event.kind(),
            Self::Gateway(event) => event.kind(),
            Self::Foreign(event) => event.kind(),
            Self::Draft(event) => event.kind(),
            Self::Import(event) => event.kind(),
            Self::Wrap(event) => event.kind(),
            Self::Seal => "seal",
            Self::Unknown(event) => &event.kind,
        }
    }

    /// Every kind that this release knows.
    pub fn kinds() -> Vec<&'static str> {
        [
            CatalogEvent::KINDS,
            RunEvent::KINDS,
            JudgeEvent::KINDS,
            GateEvent::KINDS,
            GatewayEvent::KINDS,
            ForeignEvent::KINDS,
            DraftEvent::KINDS,
            ImportEvent::KINDS,
            WrapEvent::KINDS,
            &["seal"],
        ]
        .concat()
    }

    pub fn references(&self) -> Vec<Reference> {
        match self {
            Self::Catalog(event) => event.references(),
            Self::Run(event) => event.references(),
            Self::Judge(event) => event.references(),
            Self::Gateway(event) => event.references(),
            Self::Foreign(event) => event.references(),
            Self::Draft(event) => event.references(),
            Self::Import(event) => event.references(),
            Self::Wrap(event) => event.references(),
            Self::Gate(_) | Self::Seal => Vec::new(),
            Self::Unknown(event) => event.blobs.iter().copied().map(Reference::Blob).collect(),
        }
    }

    /// An entry's `blobs`: sorted, each once.
    pub fn blobs(&self) -> Vec<BlobId> {
        let mut blobs: Vec<_> = self.references().into_iter().map(Reference::blob).collect();
        blobs.sort_unstable();
        blobs.dedup();
        blobs
    }

    pub(crate) fn decode(kind: &str, body: &RawValue, blobs: &[BlobId]) -> serde_json::Result<Self> {
        let families = [
            ForeignEvent::decode,
            RunEvent::decode,
            JudgeEvent::decode,
            GateEvent::decode,
            GatewayEvent::decode,
            CatalogEvent::decode,
            DraftEvent::decode,
            ImportEvent::decode,
            WrapEvent::decode,
        ];
        match families.iter().find_map(|decode| decode(kind, body.get())) {
            Some(event) => event,
            None if kind == "seal" => serde_json::from_str::<Empty>(body.get()).map(|_| Self::Seal),
            None => Ok(Self::Unknown(UnknownEvent {
                kind: kind.into(),
                body: body.to_owned(),
                blobs: blobs.into(),
            })),
        }
    }
}
