//! What can go wrong with a ledger. The facts are here; the command line adds the next step.

use std::io;
use std::path::{Path, PathBuf};

use crate::fault::{BundleFault, CatalogFault, CheckpointFault, EntryFault};
use crate::id::Chain;
use crate::{BlobId, PublicKey, StreamId};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("{0} holds no ledger")]
    NoLedger(PathBuf),
    #[error("{path}: {fault}")]
    Bundle { path: PathBuf, fault: BundleFault },
    #[error("{0} is not empty and holds no ledger")]
    FolderInUse(PathBuf),
    #[error(
        "`{0}` cannot name a ledger: an origin is 1 to 255 printable ASCII characters, without spaces or `+`"
    )]
    BadOrigin(String),
    #[error("this user has no home folder")]
    NoHome,
    #[error("the private key for {} is not in {folder}", key.short())]
    NoKey { key: PublicKey, folder: PathBuf },
    #[error("{0} is not a private key")]
    DamagedKey(PathBuf),
    #[error("other users can read the private key {0}")]
    ExposedKey(PathBuf),
    #[error("entry {seq} of {chain}: {fault}")]
    DamagedEntry { chain: Chain, seq: u64, fault: EntryFault },
    #[error("{path}: {fault}")]
    Checkpoint { path: PathBuf, fault: CheckpointFault },
    #[error("this folder is behind what its key has signed before, as {remembered} shows: {fault}")]
    WouldFork { remembered: PathBuf, fault: CheckpointFault },
    #[error("{path} holds {present} bytes of entries, but {acknowledged} were acknowledged")]
    LostEntries { path: PathBuf, acknowledged: u64, present: u64 },
    #[error("line {line} of attestations.jsonl: {reason}")]
    DamagedAttestation { line: usize, reason: String },
    #[error("a `{kind}` entry could not be read back, so it was not written: {fault}")]
    Unreadable { kind: String, fault: EntryFault },
    #[error("the catalog refuses this entry: {0}")]
    Refused(CatalogFault),
    #[error("a `{kind}` entry of {bytes} bytes is past the limit of 64 KiB")]
    EntryTooLarge { kind: String, bytes: usize },
    #[error("stream {} is registered, but its entries are not here", .0.short())]
    MissingStream(StreamId),
    #[error("stream {} is being written by another process", .0.short())]
    StreamBusy(StreamId),
    #[error("an earlier write to {0} failed, so it takes no more from this process")]
    Poisoned(Chain),
    #[error("blob {} is not here", .0.short())]
    MissingBlob(BlobId),
    #[error("blob {} does not hold the bytes that its id names", .0.short())]
    DamagedBlob(BlobId),
    #[error("blob {} is past the limit of {limit_bytes} bytes for its use", blob.short())]
    BlobTooLarge { blob: BlobId, limit_bytes: u64 },
    #[error("{0}, which is past what the evaluator reads")]
    PastLimit(String),
    #[error("blob {} is not a valid {what}: {reason}", blob.short())]
    Malformed { blob: BlobId, what: &'static str, reason: String },
    #[error("no {what} has an id that starts with `{prefix}`")]
    UnknownId { what: &'static str, prefix: String },
    #[error("`{prefix}` is the start of more than one {what}: {}", matches.join(", "))]
    AmbiguousId { what: &'static str, prefix: String, matches: Vec<String> },
    #[error("{id} is the id of {is}, and not of {}", with_article(wanted))]
    WrongKind { id: String, is: String, wanted: &'static str },
    #[error("there is no run `{0}`: no run's id starts so, and no system has that name")]
    UnknownRun(String),
}

fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" })
}

impl Error {
    pub fn wrong_kind(stream: &crate::catalog::StreamInfo, wanted: &'static str) -> Self {
        let about =
            stream.purpose.cites().map(|run| format!(" of run {}", run.stream.short())).unwrap_or_default();
        let noun = if stream.purpose.wrap().is_some() { "wrapped run" } else { stream.purpose.noun() };
        Self::WrongKind { id: stream.id.short(), is: with_article(noun) + &about, wanted }
    }
}

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        // A checked reader passes a damaged blob on inside an I/O error.
        self.map_err(|cause| {
            cause.downcast().unwrap_or_else(|cause| Error::Io { path: path.as_ref().into(), cause })
        })
    }
}
