//! The next step for each way in which publishing or fetching can fail.

use scoreproof_ledger::tlog::CheckpointFault;
use scoreproof_runner::remote::Error;

use crate::commands::archive::outgoing::stopped;
use crate::failure::{Exit, Failure};

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let hint = match error {
            Error::Ledger(error) => return error.into(),
            Error::Stopped(stops) => return stopped(&stops),
            Error::BadAddress { .. } => "write it like s3://bucket/prefix or file:///srv/evidence",
            Error::ReadOnly(_) => "publish to the bucket or folder that the web host serves",
            Error::NoCredentials(_) => {
                "export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; `aws configure export-credentials --format env` prints a profile's"
            }
            Error::Transfer { .. } => {
                "check the address, the network and any AWS_ variables, then run the same command: it goes on where it stopped"
            }
            Error::Damaged { .. } => {
                "what came before it is kept; its publisher mends it with `scoreproof publish URL --repair`, and then this goes on"
            }
            Error::NothingPublished(_) => "give the address that `scoreproof publish` printed",
            Error::NotAPublication(_) => {
                "`publish` needs an address of its own, and `fetch` one that `publish` wrote; `verify` reads a ledger folder"
            }
            Error::Behind { fault: CheckpointFault::OtherLedger(_), .. } => {
                "an address holds one ledger: publish to another"
            }
            Error::Behind { .. } | Error::Rewritten { .. } => {
                "nothing was written; publish from the newest copy of the ledger"
            }
            Error::Overtaken(_) => "run the same command again: it goes on if this ledger extends that one",
            Error::AlreadyPublished { .. } => {
                "revoke any credential in it, publish to a new address, and delete this one"
            }
            Error::Untrusted(_) => "confirm the key with its owner, and add it to your policy",
            Error::Diverged(_) | Error::Withdrawn { .. } => {
                "your copy is unchanged; a stale mirror will catch up, and otherwise fetch into a new folder and keep both as proof"
            }
            Error::FolderInUse { .. } => "name a new folder",
        };
        let exit = match error {
            Error::Behind { fault: CheckpointFault::OtherLedger(_), .. } => Exit::CouldNotRun,
            Error::Behind { .. } | Error::Rewritten { .. } | Error::Damaged { .. } => Exit::Contradicted,
            Error::Diverged(_) | Error::Withdrawn { .. } => Exit::Contradicted,
            Error::Untrusted(_) => Exit::NotEstablished,
            _ => Exit::CouldNotRun,
        };
        Self::new(error).hint(hint).exit(exit)
    }
}
