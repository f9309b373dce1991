//! Proves that a ledger has only grown since a checkpoint or bundle that the reader kept.

use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};

use scoreproof_ledger::bundle::{Divergence, Source, check_growth};
use scoreproof_ledger::tlog::{MAX_NOTE_BYTES, SignedCheckpoint};
use scoreproof_ledger::{At as _, Error, Evidence, Reader, Result};

use crate::LedgerVerdict;
use crate::report::{Report, checkpoint_code, divergence_code};

/// An earlier state of a ledger.
#[derive(Clone)]
pub struct Earlier {
    path: PathBuf,
    state: State,
}

#[derive(Clone)]
enum State {
    Checkpoint(SignedCheckpoint),
    Copy(Reader),
}

impl Earlier {
    /// Opens a checkpoint file, a bundle or a ledger folder.
    pub fn open(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        if !path.is_dir() {
            let file = File::open(path).at(path)?;
            file.take(MAX_NOTE_BYTES as u64 + 1).read_to_end(&mut start).at(path)?;
        }
        let state = if path.is_dir() || start.starts_with(b"PK\x03\x04") {
            State::Copy(Reader::new(Source::open(path)?.files)?)
        } else {
            let parsed = SignedCheckpoint::parse(&start);
            State::Checkpoint(parsed.map_err(|fault| Error::Checkpoint { path: path.into(), fault })?)
        };
        Ok(Self { path: path.into(), state })
    }

    fn origin(&self) -> &str {
        match &self.state {
            State::Checkpoint(signed) => &signed.checkpoint.origin,
            State::Copy(ledger) => ledger.catalog().origin(),
        }
    }

    /// The size that `ledger` grew from.
    fn check(&self, ledger: &Reader, report: &Report) -> Option<u64> {
        let (code, fault) = match &self.state {
            State::Checkpoint(signed) => match signed.check_against(ledger.catalog()) {
                Ok(()) => return Some(signed.checkpoint.size),
                Err(fault) => (checkpoint_code(&fault), fault.to_string()),
            },
            State::Copy(earlier) => {
                match check_growth(earlier, ledger).inspect_err(|error| report.damage(error)).ok()? {
                    Ok(()) => return Some(earlier.catalog().head().length),
                    Err(divergence) => (divergence_code(&divergence), divergence.to_string()),
                }
            }
        };
        report.fail(code, format!("{}: {fault}", self.path.display()));
        None
    }
}

/// `verdicts` are in the order of the evidence's ledgers.
pub(crate) fn check(evidence: &Evidence, since: &[Earlier], verdicts: &mut [LedgerVerdict], report: &Report) {
    let ledgers = evidence.ledgers();
    for (index, ledger) in ledgers.iter().enumerate() {
        for fork in ledgers[..index].iter().filter_map(|other| Divergence::of_namesakes(other, ledger)) {
            report.fail("fork", fork.to_string());
        }
    }
    for earlier in since {
        match ledgers.iter().position(|ledger| ledger.catalog().origin() == earlier.origin()) {
            Some(index) => verdicts[index].grew_from.extend(earlier.check(&ledgers[index], report)),
            None => {
                let (path, origin) = (earlier.path.display(), earlier.origin());
                report
                    .fail("other-ledger", format!("{path}: it is of the ledger {origin}, which is not here"));
            }
        }
    }
}
