//! Every blob that a set of entries leads to, and which of them are evaluator-only.
//!
//! Export and verification share this, so that what one may withhold is what the other excuses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use crate::catalog::{Catalog, StreamInfo};
use crate::chain::Chain;
use crate::event::{CatalogEvent, GatewayEvent, JudgeEvent, Purpose, Reference, RunEvent};
use crate::task::Task;
use crate::tree::Node;
use crate::{BatchSize, BlobId, Entry, Error, Event, Evidence, StreamId, TaskId, TreeId};

const TREES_AT_ONCE: BatchSize = BatchSize { bytes: 2 << 20, items: usize::MAX };

/// The entry that names a blob.
#[derive(Debug, PartialEq, Eq)]
struct Origin {
    stream: Chain,
    seq: u64,
    kind: String,
}

/// Where a blob is used: in an entry, or in a tree that an entry names. It reads on from "blob ID,".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    origin: Arc<Origin>,
    path: Option<Box<str>>,
}

impl Place {
    pub fn of(entry: &Entry) -> Self {
        let origin = Origin { stream: entry.chain, seq: entry.seq, kind: entry.event.kind().into() };
        Self { origin: Arc::new(origin), path: None }
    }

    pub fn chain(&self) -> Chain {
        self.origin.stream
    }

    pub fn kind(&self) -> &str {
        &self.origin.kind
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "the file {path:?} of ")?,
            None => f.write_str("named by ")?,
        }
        write!(
            f,
            "entry {} (`{}`) of {}",
            self.origin.seq,
            self.origin.kind.escape_debug(),
            self.origin.stream
        )
    }
}

/// The ways in which entries lead to one blob.
#[derive(Clone, Debug)]
pub struct Use {
    /// Where it is ordinary evidence, if it is anywhere.
    pub place: Place,
    /// Somewhere it is ordinary evidence, such as a reply or a frozen file. Then no class excuses its absence.
    pub evidence: bool,
    /// The least and the most that the record gives as its size. Judges and detectors skip a file by that.
    stated_sizes: Option<(u64, u64)>,
    /// Somewhere it is evaluator-only text of a task that is not public.
    private: bool,
    /// Somewhere it is what a judge sent, got or read, and may quote such text. "0 matches" is no secret for that.
    may_quote: bool,
    /// Somewhere it is evaluator-only text of a public task.
    public: bool,
}

impl Use {
    /// Whether a bundle keeps it back unless it is disclosed.
    pub(crate) fn is_secret(&self) -> bool {
        (self.private || self.may_quote && !self.evidence) && !self.public
    }

    /// Whether a bundle may lack it and still verify.
    pub fn may_be_withheld(&self) -> bool {
        self.is_secret() && !self.evidence
    }

    /// A size that the record gives it, other than `size`.
    pub fn misstated_size(&self, size: u64) -> Option<u64> {
        <[u64; 2]>::from(self.stated_sizes?).into_iter().find(|stated| *stated != size)
    }

    fn state_sizes(&mut self, (least, most): (u64, u64)) {
        let (known_least, known_most) = self.stated_sizes.unwrap_or((least, most));
        self.stated_sizes = Some((known_least.min(least), known_most.max(most)));
    }

    fn absorb(&mut self, other: Self) {
        other.stated_sizes.into_iter().for_each(|sizes| self.state_sizes(sizes));
        if other.evidence && !self.evidence {
            (self.place, self.evidence) = (other.place, true);
        }
        self.private |= other.private;
        self.may_quote |= other.may_quote;
        self.public |= other.public;
    }
}

#[derive(Default)]
pub struct Inventory {
    blobs: BTreeMap<BlobId, Use>,
    /// Trees still to be listed, each with the task whose workspace it is, if it is one.
    trees: BTreeMap<(TreeId, Option<TaskId>), Place>,
    tasks: BTreeMap<TaskId, Place>,
}

impl Inventory {
    /// The task that `stream` is about.
    pub fn task_of(evidence: &Evidence, stream: &StreamInfo) -> Option<TaskId> {
        let cited = stream.purpose.cites().and_then(|run| evidence.stream(run.stream).ok());
        match &cited.map_or(stream, |(_, run)| run).purpose {
            Purpose::Run(run) => Some(run.task),
            Purpose::SignOff { task } => Some(*task),
            _ => None,
        }
    }

    /// Adds what the catalog names, but of its tasks only the `wanted` ones.
    pub fn note_catalog(&mut self, catalog: &Catalog, wanted: impl Fn(TaskId) -> bool) {
        for entry in catalog.entries() {
            match &entry.event {
                Event::Catalog(CatalogEvent::TaskFrozen(frozen)) if !wanted(frozen.task) => {}
                _ => self.note(entry, None),
            }
        }
    }

    /// Adds what `entry` names. `task` is the one that its stream is about.
    fn note(&mut self, entry: &Entry, task: Option<(TaskId, &Task)>) {
        let references = entry.event.references();
        if !references.is_empty() {
            let is_workspace = matches!(entry.event, Event::Run(RunEvent::WorkspaceBuilt(_)));
            let public = task.is_some_and(|(_, task)| task.public);
            self.add(references, &Place::of(entry), public, task.filter(|_| is_workspace).map(|(id, _)| id));
        }
        match &entry.event {
            Event::Run(RunEvent::AgentOutput(output)) => self.state_size(output.text, output.size),
            Event::Run(RunEvent::ClaimRecorded(recorded)) => {
                recorded.captured.iter().for_each(|file| self.state_size(file.blob, file.size));
            }
            Event::Gateway(GatewayEvent::GatewayAnswered(answer)) => {
                answer.sources.iter().for_each(|sources| self.state_size(sources.list, sources.size));
            }
            _ => {}
        }
    }

    /// What adds each entry of `stream`, which `catalog` lists. `is_here` says which runs go with it.
    pub fn noter(
        evidence: &Evidence,
        catalog: &Catalog,
        stream: &StreamInfo,
        is_here: impl Fn(StreamId) -> bool,
    ) -> impl Fn(&mut Self, &Entry) {
        let task = Self::task_of(evidence, stream).and_then(|id| Some((id, evidence.task(id).ok()?)));
        // Its requests quote a run that was not chosen, so only its replies go along.
        let is_only_for_amendment = catalog.superseded_by(stream).is_some()
            && stream.purpose.cites().is_some_and(|run| !is_here(run.stream));
        move |inventory, entry| {
            if !is_only_for_amendment {
                inventory.note(entry, task.as_ref().map(|(id, task)| (*id, &**task)));
            } else if let Event::Judge(JudgeEvent::JudgeResponded(response)) = &entry.event {
                inventory.add_blob(response.reply, Place::of(entry), false, false);
            }
        }
    }

    fn state_size(&mut self, blob: BlobId, size: u64) {
        self.blobs.entry(blob).and_modify(|used| used.state_sizes((size, size)));
    }

    fn add(&mut self, references: Vec<Reference>, place: &Place, public: bool, workspace_of: Option<TaskId>) {
        for reference in references {
            match reference {
                Reference::Tree(tree) => _ = self.trees.entry((tree, workspace_of)).or_insert(place.clone()),
                Reference::Task(task) => _ = self.tasks.entry(task).or_insert(place.clone()),
                Reference::Blob(_) | Reference::EvaluatorOnly(_) => {}
            }
            let evaluator_only = matches!(reference, Reference::EvaluatorOnly(_));
            self.add_blob(reference.blob(), place.clone(), evaluator_only, public);
        }
    }

    fn add_blob(&mut self, blob: BlobId, place: Place, evaluator_only: bool, public: bool) {
        let (private, public) = (evaluator_only && !public, evaluator_only && public);
        let may_quote = private && matches!(place.kind(), "judge.tool-answered" | "judge.executed");
        let private = private && !may_quote;
        self.add_use(
            blob,
            Use { place, evidence: !evaluator_only, stated_sizes: None, private, may_quote, public },
        );
    }

    fn add_use(&mut self, blob: BlobId, new: Use) {
        match self.blobs.get_mut(&blob) {
            Some(known) => known.absorb(new),
            None => drop(self.blobs.insert(blob, new)),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.blobs.into_iter().for_each(|(blob, new)| self.add_use(blob, new));
        other.trees.into_iter().for_each(|(tree, place)| _ = self.trees.entry(tree).or_insert(place));
        other.tasks.into_iter().for_each(|(task, place)| _ = self.tasks.entry(task).or_insert(place));
    }

    /// Follows tasks and trees to their files. It also returns an error for each that it could not read.
    pub fn finish(mut self, evidence: &Evidence) -> (BTreeMap<BlobId, Use>, Vec<Error>) {
        let mut errors = Vec::new();
        for (id, place) in std::mem::take(&mut self.tasks) {
            match evidence.task(id) {
                Ok(task) => self.add(task.references(), &place, task.public, Some(id)),
                Err(error) => errors.push(error),
            }
        }
        let trees = Vec::from_iter(std::mem::take(&mut self.trees));
        let read = |((tree, _), _): &((TreeId, _), _)| evidence.tree(*tree);
        let batches =
            TREES_AT_ONCE.split(&trees, |((tree, _), _)| evidence.blob_size(tree.blob()).unwrap_or(0));
        let lists = batches.flat_map(|batch| batch.par_iter().map(read).collect::<Vec<_>>());
        for (((_, task), place), tree) in trees.iter().zip(lists) {
            let task = task.and_then(|task| evidence.task(task).ok());
            let none = BTreeSet::new();
            let (derived, public) =
                task.as_ref().map_or((&none, false), |task| (&task.paper_derived, task.public));
            for (path, node) in tree.map_err(|error| errors.push(error)).into_iter().flat_map(|tree| tree.0) {
                let Node::File { blob, size, .. } = node else { continue };
                let place = Place { origin: place.origin.clone(), path: Some(path.into()) };
                self.add_blob(blob, place, derived.contains(&blob), public);
                self.state_size(blob, size);
            }
        }
        (self.blobs, errors)
    }
}
