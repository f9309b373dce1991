//! `seal`

use scoreproof_ledger::catalog::CatalogFault;
use scoreproof_ledger::event::{CatalogEvent, Ending, StreamSealed};
use scoreproof_ledger::{Error, Event, Evidence, StreamId};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

/// Seal streams whose writer has died, as interrupted
///
/// A seal is final. An evaluation that was cut off can instead be resumed, by running `judge` again.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  scoreproof seal 3f2a\n  scoreproof seal --all")]
pub struct Arguments {
    /// The streams' ids, or their first digits
    #[arg(value_name = "STREAM", required_unless_present = "all", conflicts_with = "all")]
    streams: Vec<String>,
    /// Every stream without a live writer, except evaluations and streams handed to another key
    #[arg(long)]
    all: bool,
}

#[derive(Default, Serialize)]
struct Report {
    sealed: Vec<StreamSealed>,
    left: Vec<Left>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Left {
    stream: StreamId,
    reason: &'static str,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { streams, all } = self;
        let ledger = context.existing_ledger()?;
        let (reader, mut report) = (ledger.reader()?, Report::default());
        let catalog = reader.catalog();
        let find = |prefix: &String| {
            Evidence::find("stream", prefix, catalog.streams().iter().map(|stream| stream.id))
        };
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
            match ledger.seal_abandoned(stream).map(|entry| entry.event) {
                Ok(Event::Catalog(CatalogEvent::StreamSealed(sealed))) => report.sealed.push(sealed),
                Ok(_) | Err(Error::Refused(CatalogFault::SealedTwice(_))) => {
                    report.left.push(Left { stream, reason: "it is already sealed" });
                }
                Err(Error::StreamBusy(_)) if all => {
                    report.left.push(Left { stream, reason: "its writer is alive" })
                }
                Err(error) => {
                    report.problems.push(error.to_string());
                    exit = Context { json: false, ..context.clone() }.show(Failure::from(error));
                }
            }
        }
        context.report(&report, |Report { sealed, left, problems }| {
            let sealed = sealed.iter().map(|StreamSealed { stream, length, ending, .. }| {
                let ending = if *ending == Ending::Interrupted { "interrupted" } else { "complete" };
                format!("Sealed {} as {ending} (entries: {length})\n", stream.short())
            });
            let left =
                left.iter().map(|Left { stream, reason }| format!("Left {}: {reason}\n", stream.short()));
            let text: String = sealed.chain(left).collect();
            if text.is_empty() && problems.is_empty() { "Every stream is sealed.".into() } else { text }
        })?;
        Ok(exit)
    }
}
