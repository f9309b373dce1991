//! `seal`

use std::path::PathBuf;

use scoreproof_ledger::catalog::CatalogFault;
use scoreproof_ledger::event::{CatalogEvent, Ending, StreamSealed};
use scoreproof_ledger::{Entry, Error, Event, Evidence, Ledger, StreamId};
use scoreproof_rules::score::find_any_run;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

/// Seal streams whose writer has died. A run's files are frozen first, so that it can be judged
///
/// A seal is final. An evaluation that was cut off can instead be resumed, by running `judge` again.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  scoreproof seal 3f2a\n  scoreproof seal --all")]
pub struct Arguments {
    /// The streams' ids, their first digits, a system's name or `latest`
    #[arg(value_name = "STREAM", required_unless_present = "all", conflicts_with = "all")]
    streams: Vec<String>,
    /// Every stream without a live writer, except evaluations and streams handed to another key
    #[arg(long)]
    all: bool,
    /// Seal a run even if its folder is gone. It can then never be judged
    #[arg(long)]
    without_files: bool,
}

#[derive(Default, Serialize)]
struct Report {
    sealed: Vec<Sealed>,
    left: Vec<Left>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Sealed {
    #[serde(flatten)]
    seal: StreamSealed,
    /// How many of a run's files were frozen now.
    frozen_files: Option<usize>,
    /// A run's folder, if it holds more than the ledger does.
    kept: Option<PathBuf>,
}

#[derive(Serialize)]
struct Left {
    stream: StreamId,
    reason: &'static str,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { streams, all, without_files } = self;
        let ledger = context.existing_ledger()?;
        let (evidence, mut report) = (Evidence::new(vec![ledger.reader()?]), Report::default());
        let catalog = evidence.ledgers()[0].catalog();
        let find = |name: &String| find_any_run(&evidence, name);
        let mut chosen = streams.iter().map(find).collect::<std::result::Result<Vec<_>, _>>()?;
        for stream in catalog.streams().iter().filter(|stream| all && stream.seal.is_none()) {
            let mut leave = |reason| report.left.push(Left { stream: stream.id, reason });
            if stream.purpose.evaluation().is_some() {
                leave("it is an evaluation, which `judge` can resume; name it to seal it");
            } else if !catalog.keys().contains(&stream.key) {
                leave("it was handed to a job, which may still be waiting; name it to seal it");
            } else {
                chosen.push(stream.id);
            }
        }
        let mut exit = Exit::Done;
        for stream in chosen {
            let mut leave = |reason| report.left.push(Left { stream, reason });
            match seal(&ledger, stream, without_files) {
                Ok(sealed) => report.sealed.push(sealed),
                Err(NotSealed::Twice) => leave("it is already sealed"),
                Err(NotSealed::Busy(_)) if all => leave("its writer is alive"),
                Err(NotSealed::Busy(failure) | NotSealed::Failed(failure)) => {
                    report.problems.push(failure.message.clone());
                    exit = Context { json: false, ..context.clone() }.show(failure);
                }
            }
        }
        context.report(&report, |Report { sealed, left, problems }| {
            let sealed = sealed.iter().map(
                |Sealed { seal: StreamSealed { stream, length, ending, .. }, frozen_files, kept }| {
                    let ending = if *ending == Ending::Interrupted { "interrupted" } else { "complete" };
                    format!(
                        "Sealed {} as {ending} (entries: {length}){}\n",
                        stream.short(),
                        files(*frozen_files, kept)
                    )
                },
            );
            let left =
                left.iter().map(|Left { stream, reason }| format!("Left {}: {reason}\n", stream.short()));
            let text: String = sealed.chain(left).collect();
            if text.is_empty() && problems.is_empty() { "Every stream is sealed.".into() } else { text }
        })?;
        Ok(exit)
    }
}

enum NotSealed {
    Twice,
    Busy(Failure),
    Failed(Failure),
}

impl From<Error> for NotSealed {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(CatalogFault::SealedTwice(_)) => Self::Twice,
            Error::StreamBusy(_) => Self::Busy(error.into()),
            _ => Self::Failed(error.into()),
        }
    }
}

impl Sealed {
    fn of(entry: Entry) -> Result<Self, NotSealed> {
        let Event::Catalog(CatalogEvent::StreamSealed(seal)) = entry.event else {
            return Err(NotSealed::Twice);
        };
        Ok(Self { seal, frozen_files: None, kept: None })
    }
}

#[cfg(feature = "runner")]
fn seal(ledger: &Ledger, stream: StreamId, without_files: bool) -> Result<Sealed, NotSealed> {
    match scoreproof_runner::run::recover(ledger, stream, None, without_files) {
        Ok(done) => Ok(Sealed { frozen_files: done.frozen_files, kept: done.kept, ..Sealed::of(done.seal)? }),
        Err(scoreproof_runner::run::Error::Ledger(error)) => Err(error.into()),
        Err(error) => Err(NotSealed::Failed(error.into())),
    }
}

/// A seal is final, and this build cannot freeze a run's files before it.
#[cfg(not(feature = "runner"))]
fn seal(ledger: &Ledger, stream: StreamId, without_files: bool) -> Result<Sealed, NotSealed> {
    let reader = ledger.reader()?;
    let info = reader.catalog().stream(stream);
    if !without_files && info.is_some_and(|it| it.purpose.run().is_some() && it.seal.is_none()) {
        let failure = Failure::new(format!("run {} may have files to freeze", stream.short()));
        return Err(NotSealed::Failed(failure.hint("seal it with the full build")));
    }
    Sealed::of(ledger.seal_abandoned(stream)?)
}

/// What became of a recovered run's files, to follow a few words on its seal.
pub fn files(frozen: Option<usize>, kept: &Option<PathBuf>) -> String {
    let frozen = frozen.map(|files| format!("; {} frozen afterwards", crate::words::count(files, "file")));
    frozen
        .into_iter()
        .chain(kept.iter().map(|kept| format!("; its folder is kept in {}", kept.display())))
        .collect()
}
