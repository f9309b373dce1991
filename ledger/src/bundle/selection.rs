//! What goes out of a ledger: the one choice behind bundles, publishing and reports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::snapshot::Snapshot;
use super::source::imported_files;
use super::{Inventory, Use, Withheld, paths};
use crate::catalog::StreamInfo;
use crate::chain::Chain;
use crate::event::Purpose;
use crate::files::Files;
use crate::{BlobId, Error, Evidence, Reader, Result, StreamId, layout};

pub(super) const NOT_HELD: &str = "the exporting ledger does not hold it";
pub(super) const ALSO_EVALUATOR_ONLY: &str = "it is a copy of evaluator-only text";

/// What the operator chose. The default is every stream but drafts, with evaluator-only text kept back.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// Runs or other streams. A run always comes with everything that is about it.
    pub streams: Vec<StreamId>,
    /// Carry evaluator-only text even if its task is not public.
    pub disclose: bool,
    /// Keep back what wrapped runs asked their models.
    pub withhold_requests: bool,
    /// Carry a model's drafts of tasks, even where they are not named.
    pub drafts: bool,
    /// Blobs to keep back, by the start of their ids, each with the reason that will be signed.
    pub withhold: Vec<(String, String)>,
    /// What may go out although it stops an export, by the start of an id that a [`super::Stop`] gives.
    pub allow: Vec<String>,
    /// Blobs that the destination already holds, which it is too late to call withheld.
    pub already_out: BTreeSet<BlobId>,
}

impl Choice {
    /// Too short a start would allow what nobody has looked at.
    const MIN_DIGITS: usize = 8;

    pub(super) fn takes_unasked(&self, stream: &StreamInfo) -> bool {
        self.streams.is_empty() && (self.drafts || !matches!(stream.purpose, Purpose::Draft { .. }))
    }

    pub fn allows(&self, id: impl ToString) -> bool {
        let id = id.to_string();
        self.allow
            .iter()
            .any(|start| start.len() >= Self::MIN_DIGITS && id.starts_with(&start.to_lowercase()))
    }
}

/// The blobs that go out because entries of one kind name them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Revealed {
    pub blobs: u64,
    pub bytes: u64,
    /// How many of them are evaluator-only text of a task that is not public.
    pub evaluator_only: u64,
}

/// A consistent snapshot of what goes out. Writers may go on meanwhile.
pub struct Selection {
    #[cfg_attr(not(feature = "write"), expect(dead_code))]
    pub(super) choice: Choice,
    pub(super) blobs: BTreeMap<BlobId, Use>,
    pub(super) source: Evidence,
    files: Arc<Snapshot>,
    evidence: Evidence,
    pub(super) streams: BTreeSet<StreamId>,
    withheld: Vec<Withheld>,
    revealed: BTreeMap<String, Revealed>,
}

impl Selection {
    /// The first ledger of `source` is the one that speaks; the others go along as its imports.
    pub fn new(source: &Evidence, choice: &Choice) -> Result<Self> {
        let streams = choose_streams(source, choice)?;
        let (mut files, mut inventory, mut tasks) =
            (Snapshot::new(source), Inventory::default(), BTreeSet::new());
        for (index, ledger) in source.ledgers().iter().enumerate() {
            let prefix = paths::of_ledger(index, ledger);
            files.add_catalog(&prefix, ledger)?;
            let chosen =
                Vec::from_iter(ledger.catalog().streams().iter().filter(|it| streams.contains(&it.id)));
            tasks.extend(chosen.iter().filter_map(|stream| Inventory::task_of(source, stream)));
            // Or several threads would each load a task, which may be a download.
            tasks.iter().for_each(|task| drop(source.task(*task)));
            let read = |part: &[&StreamInfo]| {
                let mut inventory = Inventory::default();
                let sizes =
                    part.iter().map(|stream| read_stream(source, ledger, stream, &streams, &mut inventory));
                Ok((sizes.collect::<Result<Vec<_>>>()?, inventory))
            };
            let per_job = chosen.len().div_ceil(4 * rayon::current_num_threads()).max(1);
            let parts: Vec<Result<_>> = chosen.par_chunks(per_job).map(read).collect();
            for (part, read) in chosen.chunks(per_job).zip(parts) {
                let (sizes, more) = read?;
                inventory.absorb(more);
                for (stream, size) in part.iter().zip(sizes) {
                    files.add_chain(&prefix, ledger, layout::stream(stream.id), size);
                }
            }
        }
        for ledger in source.ledgers() {
            let all = choice.streams.is_empty();
            let wanted = |task| tasks.contains(&task) || all && source.blob_size(task.blob()).is_some();
            inventory.note_catalog(ledger.catalog(), wanted);
        }
        let (blobs, errors) = inventory.finish(source);
        if let Some(error) = errors.into_iter().find(|error| !matches!(error, Error::MissingBlob(_))) {
            return Err(error);
        }

        let mut reasons = BTreeMap::new();
        for (start, reason) in &choice.withhold {
            reasons.insert(
                Evidence::find("blob of this export", start, blobs.keys().copied())?,
                reason.as_str(),
            );
        }
        let (mut withheld, mut revealed) = (Vec::new(), BTreeMap::<String, Revealed>::new());
        let wraps: BTreeSet<_> =
            source.streams().filter_map(|(_, info)| info.purpose.wrap().and(Some(info.id))).collect();
        let sizes: Vec<_> = blobs.par_iter().map(|(blob, _)| source.blob_size(*blob)).collect();
        for ((&blob, used), size) in blobs.iter().zip(sizes) {
            let is_wrapped = matches!(used.place.chain(), Chain::Stream(id) if wraps.contains(&id));
            let secret = used.is_secret() && size != Some(0) && (!is_wrapped || choice.withhold_requests);
            let released = choice.disclose && !is_wrapped || choice.already_out.contains(&blob);
            let kept_back = secret && !released && !(used.evidence && choice.allows(blob));
            let reason = match (reasons.get(&blob), size) {
                (Some(reason), _) => Some(*reason),
                (None, Some(size)) if !kept_back => {
                    files.add_blob(blob, size);
                    let kind = revealed.entry(used.place.kind().into()).or_default();
                    kind.blobs += 1;
                    kind.bytes += size;
                    kind.evaluator_only += u64::from(secret);
                    continue;
                }
                _ if used.may_be_withheld() => None,
                (None, Some(_)) => Some(ALSO_EVALUATOR_ONLY),
                (None, None) => Some(NOT_HELD),
            };
            withheld.push(Withheld { blob, reason: reason.map(Into::into) });
        }

        let files = Arc::new(files);
        let reopen = |(index, ledger): (usize, &Reader)| match index {
            0 => ledger.within(files.clone()),
            _ => ledger.within(imported_files(files.clone(), ledger.catalog().id())),
        };
        let evidence =
            Evidence::new(source.ledgers().iter().enumerate().map(reopen).collect()).with_parsed_of(source);
        let (choice, source) = (choice.clone(), source.clone());
        Ok(Self { choice, blobs, source, files, evidence, streams, withheld, revealed })
    }

    /// Exactly the files that go out, laid out as a ledger folder. Blobs are checked as they are read.
    pub fn files(&self) -> &dyn Files {
        &*self.files
    }

    /// What a reader will see. Anything that is shown beside a bundle is made from this.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// The same streams with nothing withheld, for computing the scores to state. Never for showing.
    pub fn with_withheld(&self) -> Evidence {
        self.evidence.clone().with_blobs_of(&self.source)
    }

    /// The streams that go out, in the order of their opening.
    pub fn included(&self) -> impl Iterator<Item = &StreamInfo> {
        self.evidence.streams().map(|(_, stream)| stream).filter(|stream| self.streams.contains(&stream.id))
    }

    /// The streams that a reader will see registered, and not get.
    pub fn left_out(&self) -> impl Iterator<Item = &StreamInfo> {
        self.evidence.streams().map(|(_, stream)| stream).filter(|stream| !self.streams.contains(&stream.id))
    }

    pub fn withheld(&self) -> &[Withheld] {
        &self.withheld
    }

    /// Whether what is withheld will make a reader's verdict incomplete.
    pub fn lacks_evidence(&self) -> bool {
        self.withheld.iter().any(|kept| !self.blobs[&kept.blob].may_be_withheld())
    }

    /// By the kind of entry that names them.
    pub fn revealed(&self) -> &BTreeMap<String, Revealed> {
        &self.revealed
    }
}

/// Notes what `stream` leads to, up to its seal or as far as it has got, and returns its size so far.
fn read_stream(
    source: &Evidence,
    ledger: &Reader,
    stream: &StreamInfo,
    chosen: &BTreeSet<StreamId>,
    inventory: &mut Inventory,
) -> Result<u64> {
    if !ledger.includes(stream.id) {
        return Ok(0);
    }
    let note = Inventory::noter(source, ledger.catalog(), stream, |run| chosen.contains(&run));
    let (mut size, mut kept) = (0, source.keeper(stream));
    ledger.visit(stream, |entry, line| {
        size += line.len() as u64 + 1;
        note(inventory, &entry);
        kept.push(entry);
    })?;
    kept.finish();
    Ok(size)
}

/// The named streams or all, the runs that they cite or retry, all that cites those, and their tasks'
/// sign-offs and superseded evaluations.
fn choose_streams(source: &Evidence, choice: &Choice) -> Result<BTreeSet<StreamId>> {
    let held = |&(ledger, stream): &(&Reader, &StreamInfo)| {
        // A writer registers its stream before it makes the file.
        let may_be_empty = stream.seal.as_ref().is_none_or(|seal| seal.length == 0);
        let own = source.ledgers()[0].catalog().id() == ledger.catalog().id();
        ledger.includes(stream.id) || may_be_empty && own && ledger.files().on_disk(layout::CATALOG).is_some()
    };
    let mut subjects = BTreeSet::new();
    for &id in &choice.streams {
        let (_, stream) = Some(source.stream(id)?).filter(held).ok_or(Error::MissingStream(id))?;
        let retried = |&run: &StreamId| source.stream(run).ok()?.1.purpose.run()?.retry_of;
        subjects.extend(std::iter::successors(
            Some(stream.purpose.cites().map_or(id, |run| run.stream)),
            retried,
        ));
    }
    let runs = subjects.iter().filter_map(|&id| source.stream(id).ok()?.1.purpose.run());
    let tasks: BTreeSet<_> = runs.map(|run| run.task).collect();
    let wanted = |&(ledger, stream): &(&Reader, &StreamInfo)| match (&stream.purpose, stream.purpose.cites())
    {
        _ if choice.takes_unasked(stream) || subjects.contains(&stream.id) => true,
        _ if ledger.catalog().superseded_by(stream).is_some_and(|it| tasks.contains(&it.body.task)) => true,
        (Purpose::SignOff { task }, _) => tasks.contains(task),
        (_, run) => run.is_some_and(|run| subjects.contains(&run.stream)),
    };
    Ok(source.streams().filter(wanted).filter(held).map(|(_, stream)| stream.id).collect())
}
