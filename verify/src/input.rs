//! Bundles and ledger folders, opened as far as they can be.

use std::io::{self, Read as _};
use std::path::Path;
use std::sync::Arc;

use scoreproof_ledger::bundle::{Bag, BundleFault, Publication, Source, Statement, StatementFault, paths};
use scoreproof_ledger::files::Files;
use scoreproof_ledger::{At as _, Error, Evidence, PublicKey, Reader, Result, layout};

use crate::report::Report;
use crate::{Level, Problem};

const MAX_STATEMENT_BYTES: u64 = 64 << 20;

/// What can be verified: a path, or [`Bytes`].
pub trait Open {
    fn open(&self) -> Result<Source>;
}

impl<P: AsRef<Path>> Open for P {
    fn open(&self) -> Result<Source> {
        Source::open(self.as_ref())
    }
}

/// A bundle in memory.
pub struct Bytes {
    /// For messages.
    pub name: String,
    pub bytes: Arc<[u8]>,
}

impl Open for Bytes {
    fn open(&self) -> Result<Source> {
        Source::from_bytes(&self.name, self.bytes.clone(), self.bytes.len() as u64)
    }
}

pub(crate) struct Inputs {
    pub each: Vec<Input>,
    /// All of them as one, with the blobs that the reader supplied.
    pub evidence: Evidence,
    /// None was refused, and each has a catalog.
    pub all_open: bool,
}

impl Inputs {
    pub fn open(inputs: &[impl Open], supplied: &[Arc<dyn Files>], report: &Report) -> Result<Self> {
        let each = inputs.iter().filter_map(|input| Input::open(input, report).transpose());
        let mut each = each.collect::<Result<Vec<_>>>()?;
        let ledgers = each.iter().flat_map(|input| input.evidence.ledgers()).cloned().collect();
        let merged = Evidence::merged(ledgers).inspect_err(|error| report.damage(error));
        let evidence =
            supplied.iter().cloned().fold(merged.unwrap_or(Evidence::new(Vec::new())), Evidence::with_blobs);
        for input in &mut each {
            input.evidence = input.evidence.clone().with_blobs_of(&evidence);
        }
        let all_open =
            each.iter().filter(|input| !input.evidence.ledgers().is_empty()).count() == inputs.len();
        Ok(Self { each, evidence, all_open })
    }

    /// The ledgers that the reader pointed at. The rest came inside those.
    pub fn given(&self) -> impl Iterator<Item = &Reader> {
        self.each.iter().filter_map(|input| input.evidence.ledgers().first())
    }
}

pub(crate) struct Input {
    pub source: Source,
    /// A bundle's statement and its signer, if the signature holds.
    pub statement: Option<(Statement, PublicKey)>,
    /// What the signer published, where the folder is a fetched copy.
    pub publication: Option<Publication>,
    /// Its own ledger and its imports, or none if they could not be read.
    pub evidence: Evidence,
    /// In a folder, listed before the catalog was read, so that a live writer cannot be ahead of it.
    pub stream_files: Vec<String>,
}

impl Input {
    /// Damage is a finding, and `None` a bundle that is refused. An error is a path with nothing to check.
    fn open(input: &impl Open, report: &Report) -> Result<Option<Self>> {
        let source = match input.open() {
            Ok(source) => source,
            Err(error) if is_refusal(&error) => {
                report.damage(&error);
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let (statement, stream_files) = match &source.bag {
            Some(bag) => match open_statement(bag, report) {
                None => return Ok(None),
                statement => (statement, Vec::new()),
            },
            None => {
                // A writer makes an empty file just before the entry that opens its stream.
                let mut streams = source.files.list(layout::STREAMS).at(source.location())?;
                streams.retain(|stream| {
                    layout::stream_at(stream).is_some() && source.files.size(stream) > Some(0)
                });
                (None, streams)
            }
        };
        let ledgers = match source.ledgers() {
            Ok(ledgers) => ledgers,
            Err(error) if is_denied(&error) => return Err(error),
            Err(error) => {
                report.damage(&error);
                Vec::new()
            }
        };
        let own = ledgers.first().filter(|_| source.bag.is_none());
        let publication = own.and_then(|own| {
            Publication::of_copy(own.files(), own.catalog()).inspect_err(|error| report.damage(error)).ok()?
        });
        Ok(Some(Self { source, statement, publication, evidence: Evidence::new(ledgers), stream_files }))
    }
}

/// The statement and its signer, if its signature holds.
fn open_statement(bag: &Bag, report: &Report) -> Option<(Statement, PublicKey)> {
    let name = bag.files.location().join(paths::STATEMENT);
    let mut bytes = Vec::new();
    let read = match bag.files.size(paths::STATEMENT) {
        None => Err(io::Error::other("it is missing")),
        Some(size) if size > MAX_STATEMENT_BYTES => Err(io::Error::other("it is past the limit of 64 MiB")),
        Some(size) => {
            bag.files.open(paths::STATEMENT).and_then(|file| file.take(size).read_to_end(&mut bytes))
        }
    };
    let message = |fault: &dyn std::fmt::Display| format!("{}: {fault}", name.display());
    match read.map(|_| Statement::open(&bytes)) {
        Ok(Ok(signed)) => return Some(signed),
        Ok(Err(fault @ StatementFault::UnknownFormat(_))) => {
            report.add(Problem::incomplete(Level::Integrity, "unknown-version", message(&fault)));
        }
        Ok(Err(fault)) => report.fail("bad-statement", message(&fault)),
        Err(error) => report.fail("bad-statement", message(&error)),
    }
    None
}

fn is_refusal(error: &Error) -> bool {
    use BundleFault::{NotABundle, NotAZip, Unsupported};
    matches!(error, Error::Bundle { fault, .. } if !matches!(fault, NotAZip(_) | NotABundle | Unsupported { .. }))
}

/// That this user may not read a file says nothing about the evidence.
fn is_denied(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == io::ErrorKind::PermissionDenied)
}
