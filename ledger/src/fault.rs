//! The ways in which an entry, a catalog, a checkpoint or a bundle can be wrong.

use crate::id::Chain;
use crate::tlog::NoteError;
use crate::{EntryId, PublicKey, StreamId, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EntryFault {
    #[error("the line is not a signed entry")]
    NotAnEntry,
    #[error("the line is past the limit of 64 KiB")]
    TooLong,
    #[error("it has format version {0}, which this release does not know")]
    UnknownVersion(u32),
    #[error("{0}")]
    Malformed(String),
    #[error("its signature does not hold")]
    BadSignature,
    #[error("it names the signer {}, not the key that the catalog gives", .0.short())]
    WrongSigner(PublicKey),
    #[error("it belongs to {0}")]
    WrongChain(Chain),
    #[error("entry {0} stands in its place")]
    OutOfOrder(u64),
    #[error("it does not link to the entry before it")]
    BrokenLink,
    #[error("it follows the seal")]
    AfterSeal,
    #[error("it is missing: the stream was sealed at {0} entries")]
    CutShort(u64),
    #[error("it is not the entry that the catalog sealed")]
    WrongHead,
    #[error("{0}")]
    Catalog(CatalogFault),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CatalogFault {
    #[error("a catalog has exactly one `ledger.created`, as its first entry")]
    Creation,
    #[error("a `{0}` entry does not belong in the catalog")]
    Misplaced(String),
    #[error("key {} is weak or not a key", .0.short())]
    WeakKey(PublicKey),
    #[error("key {} has been this ledger's key before, and cannot return", .0.short())]
    UsedKey(PublicKey),
    #[error("an origin is 1 to 255 printable ASCII characters, without spaces or `+`")]
    BadOrigin,
    #[error("the new key {} has not signed its own enrolment", .0.short())]
    UnprovenKey(PublicKey),
    #[error("task {} was not frozen before its run or amendment", .0.short())]
    TaskNotFrozen(TaskId),
    #[error("plan {} was not made before its run", .0.short())]
    PlanNotMade(EntryId),
    #[error("stream {} was never opened", .0.short())]
    NotOpened(StreamId),
    #[error("stream {} is already sealed", .0.short())]
    SealedTwice(StreamId),
    #[error("the seal of stream {} must name a head exactly if it counts any entries", .0.short())]
    HeadlessSeal(StreamId),
    #[error("it cites a seal that stream {} does not have", .0.short())]
    WrongSeal(StreamId),
    #[error("it retries run {}, which is not an earlier run in the same slot", .0.short())]
    BadRetry(StreamId),
    #[error("it retracts {}, which is no finished run that still stands", .0.short())]
    BadRetraction(StreamId),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckpointFault {
    #[error("{0}")]
    Signature(#[from] NoteError),
    #[error("it is not a checkpoint: its lines must be an origin, a size and a root")]
    Malformed,
    #[error("it is a checkpoint of another ledger, {0}")]
    OtherLedger(String),
    #[error("rollback: it covers {signed} entries, but the catalog holds only {present}")]
    Rollback { signed: u64, present: u64 },
    #[error("fork: it covers {size} entries that are not the first {size} of this catalog")]
    Fork { size: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Divergence {
    #[error("the ledger {origin} was rolled back: its catalog had {earlier} entries, and has {later} here")]
    Rollback { origin: String, earlier: u64, later: u64 },
    #[error("the ledger {origin} has forked: two copies differ at entry {seq} of {chain}")]
    Fork { origin: String, chain: Chain, seq: u64 },
}

/// Why a file is refused as a bundle, before anything in it is read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BundleFault {
    #[error("it is not a zip file, or it is cut off ({0})")]
    NotAZip(String),
    #[error("it holds no bundle")]
    NotABundle,
    #[error("the member {0:?} would land outside its folder")]
    UnsafePath(String),
    #[error("the member {0:?} appears twice")]
    Duplicate(String),
    #[error("the member {0:?} has a second name, under which other tools would unpack it")]
    TwoNames(String),
    #[error("the member {0:?} is a link, not a file")]
    Link(String),
    #[error("the member {0:?} shares its bytes with another, as in a zip bomb")]
    Overlap(String),
    #[error("it unpacks to {unpacked} bytes, past the limit of {limit} for its size, as a zip bomb would")]
    Bomb { unpacked: u64, limit: u64 },
    #[error("it is past the limit of {0}")]
    PastLimit(&'static str),
    #[error("the member {member:?} is {how}, which this release does not read")]
    Unsupported { member: String, how: String },
    #[error("{0}")]
    Diverged(Divergence),
}
