//! What stops a selection from going out until the operator withholds or allows it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::credentials::{QUOTE, Scanner, Sighting};
use super::fingerprints::Fingerprints;
use super::quotes::HiddenText;
use crate::bundle::selection::{ALSO_EVALUATOR_ONLY, NOT_HELD};
use crate::bundle::{Selection, paths};
use crate::catalog::StreamInfo;
use crate::chain::Chain;
use crate::task::{Task, salt};
use crate::{At as _, BlobId, Error, Home, Result, SecretKey, layout};

/// One file could hold a million keys. Those past this many show once the first are dealt with.
const MAX_STOPS_PER_FILE: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stop {
    /// What it looks like. The text itself is never given.
    pub what: &'static str,
    pub place: String,
    /// The blob to withhold, or to allow as a whole. An entry cannot be withheld.
    pub blob: Option<BlobId>,
    /// Allows just this text, wherever it stands.
    pub allow: String,
}

impl Selection {
    /// The key to sign it with, or what stops it from going out. Only files that are `new` there are searched.
    pub fn clear(&self, home: &Home, is_new: impl Fn(&str) -> bool) -> Result<Result<SecretKey, Vec<Stop>>> {
        self.check_nothing_lost()?;
        let key = home.find_key(self.evidence().ledgers()[0].catalog().key())?;
        let stops = self.stops(home, is_new)?;
        Ok(if stops.is_empty() { Ok(key) } else { Err(stops) })
    }

    /// It also searches for those of the ledger's private keys that `home` holds.
    pub fn stops(&self, home: &Home, is_new: impl Fn(&str) -> bool) -> Result<Vec<Stop>> {
        let copies = self.awaiting_ruling().chain(self.unsalted_copies()?).map(|blob| Stop {
            what: "a copy of evaluator-only text",
            place: format!("blob {}, {}", blob.short(), self.blobs[&blob].place),
            blob: Some(blob),
            allow: blob.short(),
        });
        let mut targets = Vec::new();
        for (index, ledger) in self.evidence().ledgers().iter().enumerate() {
            let streams = ledger.catalog().streams().iter().map(|stream| Chain::Stream(stream.id));
            for chain in [Chain::Catalog].into_iter().chain(streams) {
                targets.push((paths::of_ledger(index, ledger) + &chain.path(), Target::Chain(chain)));
            }
        }
        let blobs = self.blobs.keys().filter(|&&blob| !self.choice.allows(blob));
        targets.extend(blobs.map(|&blob| (layout::blob(blob), Target::Blob(blob))));
        targets.retain(|(path, _)| is_new(path));
        let keys = self.evidence().ledgers()[0].catalog().keys().iter();
        let mut scanner = Scanner::new(&keys.filter_map(|&key| home.find_key(key).ok()).collect::<Vec<_>>());
        (scanner.handed_out, scanner.hidden) = (Fingerprints::load(home)?, self.hidden_text()?);
        let found = targets.par_iter().map(|(path, target)| self.scan(&scanner, path, target));
        Ok(copies.chain(found.collect::<Result<Vec<_>>>()?.into_iter().flatten()).collect())
    }

    /// Evidence that is also evaluator-only text. It is kept back until the operator rules on it.
    fn awaiting_ruling(&self) -> impl Iterator<Item = BlobId> {
        let copies =
            self.withheld().iter().filter(|kept| kept.reason.as_deref() == Some(ALSO_EVALUATOR_ONLY));
        copies.map(|kept| kept.blob)
    }

    fn private_tasks(&self) -> impl Iterator<Item = Arc<Task>> {
        let tasks = self.evidence().ledgers().iter().flat_map(|ledger| ledger.catalog().tasks().keys());
        tasks.filter_map(|&id| self.evidence().task(id).ok()).filter(|task| !task.public)
    }

    fn is_kept_back(&self, blob: BlobId) -> bool {
        self.evidence().blob_size(blob).is_none() && self.source.blob_size(blob).is_some()
    }

    /// Files that go out, and are a task's held-back file but for its salt.
    fn unsalted_copies(&self) -> Result<Vec<BlobId>> {
        let mut copies = BTreeSet::new();
        for task in self.private_tasks() {
            for &blob in task.held_back.values().filter(|&&blob| self.is_kept_back(blob)) {
                let mut hasher = blake3::Hasher::new();
                hasher.update_reader(self.source.open_held_back(blob)?).at(layout::blob(blob))?;
                copies.extend((hasher.count() > 0).then(|| BlobId(hasher.finalize().into())));
            }
        }
        copies.retain(|&copy| self.evidence().blob_size(copy).is_some() && !self.choice.allows(copy));
        Ok(copies.into_iter().collect())
    }

    /// The prose that is kept back: wording, references and paper-derived answers.
    fn hidden_text(&self) -> Result<HiddenText> {
        let (mut hidden, mut public) = (HiddenText::default(), BTreeSet::new());
        for task in self.private_tasks() {
            let id = task.id();
            let runs = self.included().filter_map(|stream| stream.purpose.run()).filter(|run| run.task == id);
            let trees = BTreeSet::from_iter(
                runs.filter_map(|run| Some(task.workspace(run.mode, run.stage.as_deref())?.tree)),
            );
            let trees: Vec<_> = trees.into_iter().filter_map(|tree| self.source.tree(tree).ok()).collect();
            let given = BTreeSet::from_iter(trees.iter().flat_map(|tree| tree.blobs()));
            if self.is_kept_back(task.wording) {
                self.source.wording(&task)?.prose().for_each(|text| hidden.add(text.as_bytes(), false));
            }
            for &blob in task.paper_derived.iter().filter(|&&blob| self.is_kept_back(blob)) {
                hidden.add(salt::without_comment(&self.source.blob(blob)?), given.contains(&blob));
            }
            public.extend([id.blob(), task.prompts.system]);
            let trees = task.workspaces.iter().filter_map(|workspace| self.source.tree(workspace.tree).ok());
            trees.for_each(|tree| public.extend(tree.blobs()));
        }
        for blob in public {
            // One that is withheld is not here, and exempts nothing.
            hidden.exempt(&self.evidence().blob(blob).unwrap_or_default());
        }
        Ok(hidden)
    }

    /// Fails if the first ledger has lost something of its own. An import may never have held it.
    fn check_nothing_lost(&self) -> Result<()> {
        let own = self.source.ledgers()[0].catalog();
        let wanted = |stream: &&StreamInfo| {
            let cites_included = stream.purpose.cites().is_some_and(|run| self.streams.contains(&run.stream));
            own.stream(stream.id).is_some() && (self.choice.takes_unasked(stream) || cites_included)
        };
        if let Some(stream) = self.left_out().find(wanted) {
            return Err(Error::MissingStream(stream.id));
        }
        let is_own = |blob| match self.blobs[&blob].place.chain() {
            Chain::Catalog => self.source.ledgers().len() == 1,
            Chain::Stream(stream) => own.stream(stream).is_some(),
        };
        let mut absent = self.withheld().iter().filter(|kept| kept.reason.as_deref() == Some(NOT_HELD));
        absent.find(|kept| is_own(kept.blob)).map_or(Ok(()), |kept| Err(Error::MissingBlob(kept.blob)))
    }

    fn scan(&self, scanner: &Scanner, path: &str, target: &Target) -> Result<Vec<Stop>> {
        let (files, mut stops, mut seen) = (self.files(), Vec::new(), BTreeSet::new());
        let Some(size) = files.size(path) else { return Ok(stops) };
        let note = |Sighting { member, what, line, fingerprint }| {
            // One long quote would be a hundred stops, so a file's quotes are allowed together.
            let fingerprint = match target {
                Target::Blob(blob) if what == QUOTE => blob.short(),
                _ => fingerprint,
            };
            if stops.len() < MAX_STOPS_PER_FILE
                && !self.choice.allows(&fingerprint)
                && seen.insert(fingerprint.clone())
            {
                let (place, blob) = match *target {
                    Target::Chain(chain) => (format!("entry {} of {chain}", line - 1), None),
                    Target::Blob(blob) => {
                        let member = member.map(|name| format!("{name:?} inside ")).unwrap_or_default();
                        let place = &self.blobs[&blob].place;
                        (format!("line {line} of {member}blob {}, {place}", blob.short()), Some(blob))
                    }
                };
                stops.push(Stop { what, place, blob, allow: fingerprint });
            }
        };
        let scanned = files.open(path).and_then(|input| scanner.scan(input, size, note));
        scanned.map(|()| stops).at(files.location().join(path))
    }
}

enum Target {
    Chain(Chain),
    Blob(BlobId),
}
