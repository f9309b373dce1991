//! Exit statuses, and errors as a person sees them: the fact, then the next step.

use scoreproof_ledger::Error;
use scoreproof_ledger::bundle::BundleFault;

pub const EXIT_STATUSES: &str = "Exit status:
  0  done, or everything holds
  1  something is contradicted or rejected
  2  could not run
  3  nothing is contradicted, but it is not established";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Contradicted = 1,
    CouldNotRun = 2,
    NotEstablished = 3,
}

pub type Result<T = Exit, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub hint: Option<String>,
    pub exit: Exit,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), hint: None, exit: Exit::CouldNotRun }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        const RESTORE: &str = "`scoreproof verify` lists all damage; restore the file from another copy";
        let hint = match &error {
            Error::Io { .. } => "check the path, its permissions and the free space, then try again",
            Error::NoLedger(path) if path.is_file() => {
                "a bundle can only be read: name a ledger's folder with --ledger, and take the bundle in with `scoreproof import FILE`"
            }
            Error::NoLedger(_) => "name a ledger or bundle with --ledger, or make one with `scoreproof init`",
            Error::Bundle { fault, .. } => bundle_advice(fault).1,
            Error::FolderInUse(_) => "give --ledger a new or empty folder",
            Error::BadOrigin(_) => "use a name such as example.org/lab",
            Error::NoHome => "set SCOREPROOF_HOME to a folder for keys",
            Error::NoKey { .. } => {
                "only its owner writes to a ledger: point SCOREPROOF_HOME at the key, or use your own ledger with --ledger"
            }
            Error::ExposedKey(_) => {
                "`chmod 600` it, and if anyone may have read it, run `scoreproof key rotate`"
            }
            Error::DamagedKey(_) => "restore the key from your backup",
            Error::DamagedEntry { .. } | Error::DamagedBlob(_) | Error::Malformed { .. } => RESTORE,
            Error::Checkpoint { .. } | Error::LostEntries { .. } | Error::DamagedAttestation { .. } => {
                "nothing is repaired or written over; restore the file from another copy"
            }
            Error::WouldFork { .. } => {
                "writing here would fork the ledger: use its newest copy, or start another with `scoreproof init --ledger DIR`"
            }
            Error::Unreadable { .. } => "flatten it, or store it as a file",
            Error::Refused(_) => "`scoreproof log` shows what the catalog holds",
            Error::EntryTooLarge { .. } | Error::BlobTooLarge { .. } | Error::PastLimit(_) => {
                "split or shorten it"
            }
            Error::MissingStream(_) | Error::MissingBlob(_) => {
                "ask the ledger's owner for a bundle that holds it"
            }
            Error::StreamBusy(_) => "wait for that process, or stop it",
            Error::Poisoned(_) => "free some space or mend the disk, then run the command again",
            Error::UnknownId { .. } | Error::UnknownRun(_) | Error::WrongKind { .. } => {
                "`scoreproof runs` lists runs and `scoreproof log` all else; `scoreproof show ID` prints an entry or a file"
            }
            Error::AmbiguousId { .. } => "give more of the id",
        };
        let exit = match &error {
            Error::Bundle { fault, .. } => bundle_advice(fault).0,
            Error::DamagedEntry { .. } | Error::DamagedBlob(_) | Error::Malformed { .. } => {
                Exit::Contradicted
            }
            Error::Checkpoint { .. } | Error::LostEntries { .. } => Exit::Contradicted,
            Error::DamagedAttestation { .. } | Error::WouldFork { .. } => Exit::Contradicted,
            Error::MissingStream(_) | Error::MissingBlob(_) => Exit::NotEstablished,
            _ => Exit::CouldNotRun,
        };
        Self::new(error).hint(hint).exit(exit)
    }
}

/// The exit status and the next step, for a file that is refused as a bundle.
fn bundle_advice(fault: &BundleFault) -> (Exit, &'static str) {
    match fault {
        BundleFault::NotAZip(_) => (
            Exit::CouldNotRun,
            "if it should be a bundle, download or copy it again; a policy goes after --trust",
        ),
        BundleFault::NotABundle => (Exit::CouldNotRun, "`scoreproof export` makes bundles"),
        BundleFault::Unsupported { .. } => {
            (Exit::CouldNotRun, "unpack it with the tool that made it, and name the folder")
        }
        BundleFault::Diverged(_) => {
            (Exit::Contradicted, "keep both copies: together they prove that the key signed two histories")
        }
        _ => (
            Exit::Contradicted,
            "do not unpack it; ask its publisher for the file that `scoreproof export` made",
        ),
    }
}
