//! Archives result files in a ledger, byte for byte, with the entries that follow from them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use scoreproof_ledger::bundle::{Scanner, Source};
use scoreproof_ledger::event::{ImportEvent, ImportedFile, Purpose, WrapResults};
use scoreproof_ledger::{BlobId, Error, Event, Evidence, Ledger, StreamId, StreamWriter};
use scoreproof_rules::imported::{Detail, Import, Results, Summary};
use serde::Serialize;
use tempfile::TempDir;

use super::error::At as _;
use super::results::{Content, Files, Found, VERSION};
use super::{Result, Store};

/// Those past this many show at export, once the first are dealt with.
const MAX_CREDENTIALS: usize = 20;
/// Entries are signed and synced in batches of this many.
const BATCH_ENTRIES: usize = 8192;

/// A result file, with those that belong with it.
pub struct ResultFile(Found);

/// Result files that were read whole, and are ready to be archived.
pub struct Prepared {
    /// The names to rank it under. They start as those that its files give.
    pub task: Option<String>,
    pub system: Option<String>,
    format: &'static str,
    files: Vec<(ImportedFile, PathBuf)>,
    events: Vec<ImportEvent>,
    /// Without its samples and calls.
    results: Results,
    credentials: Vec<Credential>,
    /// Holds copies, so that what is archived is what was read, even if a tool is still writing.
    _copies: TempDir,
}

#[derive(Serialize)]
pub struct Archived {
    #[serde(flatten)]
    pub summary: Summary,
    /// False if the ledger held it already.
    pub new: bool,
    pub credentials: Vec<Credential>,
}

/// Text that looks like a credential. The text itself is never given.
#[derive(Clone, Debug, Serialize)]
pub struct Credential {
    pub what: &'static str,
    pub place: String,
    pub blob: BlobId,
}

impl ResultFile {
    /// The result file at `path`, or those below a folder. Empty if there are none.
    pub fn find(path: &Path) -> Result<Vec<Result<Self>>> {
        // A ledger's blobs may well be result files.
        if !path.exists() || path.is_dir() && !matches!(Source::open(path), Err(Error::NoLedger(_))) {
            return Ok(Vec::new());
        } else if !path.is_dir() {
            return Ok(Found::recognise(&Store::Disk, path)?
                .map(|found| Ok(Self(found)))
                .into_iter()
                .collect());
        }
        Ok(Found::below(&Store::Disk, path)?.into_iter().map(|(_, found)| found.map(Self)).collect())
    }

    /// Its own path first.
    pub fn paths(&self) -> &[PathBuf] {
        &self.0.paths
    }

    /// With `quotes`, entries quote questions, answers and replies, unless a file holds a credential.
    /// `None` for a file that has no result in it, such as a bare rubric.
    pub fn prepare(&self, quotes: bool) -> Result<Option<Prepared>> {
        let Found { format, paths } = &self.0;
        let (copies, path) = (tempfile::tempdir().at("the temporary folder")?, &paths[0]);
        let copy = |(index, (name, path)): (usize, (String, &PathBuf))| {
            let copy = copies.path().join(index.to_string());
            let size = std::fs::copy(path, &copy).at(path.display())?;
            Ok((ImportedFile { name, blob: BlobId::of_file(&copy).at(path.display())?, size }, copy))
        };
        let files =
            Files::names(paths).into_iter().zip(paths).enumerate().map(copy).collect::<Result<Vec<_>>>()?;
        let contents = Files::of(
            files.iter().map(|(file, copy)| (file.name.clone(), Content::Path(Store::Disk, copy.clone()))),
        );
        let (results, credentials) =
            rayon::join(|| (format.read)(&contents, Detail::Samples), || credentials(&files));
        let (results, credentials) = (results.at(path.display())?, credentials.at(path.display())?);
        let mut events = results.events(files.iter().map(|(file, _)| file.clone()), VERSION);
        if !quotes || !credentials.is_empty() {
            events = events.into_iter().map(ImportEvent::unquoted).collect();
        }
        Ok(results.rubric.as_ref().is_none_or(|rubric| rubric.graded).then_some(Prepared {
            task: Some(results.summary.task.clone()).filter(|task| !task.is_empty()),
            system: results.summary.model.clone(),
            format: format.name,
            files,
            events,
            results: Results { samples: Vec::new(), calls: Vec::new(), ..results },
            credentials,
            _copies: copies,
        }))
    }
}

fn credentials(files: &[(ImportedFile, PathBuf)]) -> io::Result<Vec<Credential>> {
    let (scanner, mut found, mut seen) = (Scanner::new(&[]), Vec::new(), BTreeSet::new());
    for (file, path) in files {
        scanner.scan(File::open(path)?, file.size, |sighting| {
            if found.len() < MAX_CREDENTIALS && seen.insert((file.blob, sighting.fingerprint)) {
                let member = sighting.member.map(|name| format!("{name} inside ")).unwrap_or_default();
                let place = format!("line {} of {member}{}", sighting.line, file.name);
                found.push(Credential { what: sighting.what, place, blob: file.blob });
            }
        })?;
    }
    Ok(found)
}

impl Prepared {
    fn purpose(&self) -> Purpose {
        Purpose::Import {
            format: self.format.into(),
            name: self.files[0].0.name.clone(),
            task: self.task.clone(),
            system: self.system.clone(),
        }
    }

    /// Adds them to `ledger`, unless it has a whole import of these very files.
    pub fn archive(mut self, ledger: &Ledger) -> scoreproof_ledger::Result<Archived> {
        let earlier = self.earlier(ledger)?;
        let id = earlier.map_or_else(|| self.write(ledger), Ok)?;
        let evidence = Evidence::new(vec![ledger.reader()?]);
        let summary =
            Import::load(&evidence, id)?.expect("it was opened as an import").summary(Some(&self.results));
        Ok(Archived { summary, new: earlier.is_none(), credentials: self.credentials })
    }

    /// Adds the files to the stream of the wrapped run that wrote them.
    pub fn add_to(self, writer: &mut StreamWriter) -> scoreproof_ledger::Result<()> {
        self.store(writer.blobs())?;
        writer.stage(WrapResults { format: self.format.into() })?;
        self.files.iter().try_for_each(|(file, _)| writer.stage(file.clone()).map(drop))?;
        writer.commit().map(drop)
    }

    fn store(&self, blobs: &scoreproof_ledger::BlobBatch) -> scoreproof_ledger::Result<()> {
        for (_, path) in &self.files {
            let mut blob = blobs.writer()?;
            let copied = File::open(path).and_then(|mut file| io::copy(&mut file, &mut blob));
            scoreproof_ledger::At::at(copied, path)?;
            blob.finish();
        }
        blobs.commit()
    }

    fn earlier(&self, ledger: &Ledger) -> scoreproof_ledger::Result<Option<StreamId>> {
        let (evidence, purpose) = (Evidence::new(vec![ledger.reader()?]), self.purpose());
        let own = evidence.ledgers()[0].catalog().streams();
        let unnamed = Purpose::Import {
            format: self.format.into(),
            name: self.files[0].0.name.clone(),
            task: None,
            system: None,
        };
        let is_same = |earlier: &Purpose| *earlier == purpose || *earlier == unnamed;
        for info in own.iter().filter(|info| is_same(&info.purpose)) {
            if info.seal.is_none() {
                // It was cut off, unless another process is still at it.
                let _ = ledger.seal_abandoned(info.id);
                continue;
            }
            let same = |import: Import| {
                let mut pairs = import.events.iter().zip(&self.events);
                let is_older = import.results().is_some_and(|results| results.rules != VERSION);
                import.whole
                    && import.files().eq(self.files.iter().map(|(file, _)| file))
                    && (is_older || pairs.all(|(one, other)| one.is_same(other)))
            };
            if Import::load(&evidence, info.id)?.is_some_and(same) {
                return Ok(Some(info.id));
            }
        }
        Ok(None)
    }

    /// Writes one stream, and seals it.
    fn write(&mut self, ledger: &Ledger) -> scoreproof_ledger::Result<StreamId> {
        // The files go first: on a full disk, no stream is left half written.
        self.store(&ledger.blobs())?;
        let mut writer = ledger.open_stream(self.purpose())?;
        for (event, count) in std::mem::take(&mut self.events).into_iter().zip(1..) {
            writer.stage(Event::Import(event))?;
            if count % BATCH_ENTRIES == 0 {
                writer.commit()?;
            }
        }
        let id = writer.id();
        ledger.seal(writer).map(|_| id)
    }
}
