//! `record`

use std::fs::File;
use std::io::{self, IsTerminal as _, Read};
use std::path::PathBuf;

use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::record::{self, Counts, Progress};
use scoreproof_ledger::{At as _, EntryId, StreamId};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const REJECTIONS_SHOWN: usize = 10;

/// Record another harness's events, one JSON object a line, into a new stream
///
/// As lines reach the disk it prints `durable N`, the count of input lines so far. The stream is
/// sealed at the end of the input. A line that is no JSON object is kept as it came and marked as
/// rejected; recording goes on, and the exit status is 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  my-harness --events | scoreproof record --label nightly")]
pub struct Arguments {
    /// The file to read [default: stdin]
    file: Option<PathBuf>,
    /// What the catalog calls the stream
    #[arg(long, default_value = "events")]
    label: String,
}

#[derive(Serialize)]
struct Report {
    stream: StreamId,
    seal: EntryId,
    #[serde(flatten)]
    counts: Counts,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { file, label } = self;
        let input = open(file)?;
        let ledger = context.ledger()?;
        let mut writer = ledger.open_stream(Purpose::Record { label })?;
        let stream = writer.id();
        terminal::note(&format!("recording into stream {}", stream.short()));
        let durable = |lines| match context.json {
            true => terminal::note(&format!("durable {lines}")),
            // A harness that has stopped listening is still recorded.
            false => drop(terminal::print(&format!("durable {lines}"))),
        };
        let mut shown = 0;
        let recorded = record::record(&mut writer, input, |progress| match progress {
            Progress::Durable(lines) => durable(lines),
            Progress::Rejected(line) if shown < REJECTIONS_SHOWN => {
                shown += 1;
                terminal::note(&format!("rejected line {}: {}", line.line, terminal::one_line(&line.reason)));
            }
            Progress::Rejected(_) => {}
        });
        let sealed = recorded.and_then(|counts| Ok(Report { stream, seal: ledger.seal(writer)?.id, counts }));
        let report = sealed.map_err(|error| {
            let hint = format!(
                "every line reported durable is safe; `scoreproof seal {}` closes the stream",
                stream.short()
            );
            Failure::from(error).hint(hint)
        })?;
        let Counts { lines, events, rejected } = report.counts;
        if lines == 0 {
            durable(0);
        }
        terminal::note(&format!(
            "sealed stream {} (events: {events}, rejected lines: {rejected})",
            stream.short()
        ));
        if rejected > 0 {
            terminal::note(&format!(
                "hint: give one JSON object a line, as `jq -c` writes them; `scoreproof log {} --kind record.rejected` \
             lists the rejected lines, which are kept",
                stream.short()
            ));
        }
        context.report(&report, |_| String::new())?;
        Ok(if rejected > 0 { Exit::Contradicted } else { Exit::Done })
    }
}

fn open(file: Option<PathBuf>) -> Result<Box<dyn Read + Send>> {
    match file.filter(|file| file.as_os_str() != "-") {
        Some(folder) if folder.is_dir() => {
            Err(Failure::new(format!("{} is a folder", folder.display())).hint("give a file of JSON lines"))
        }
        Some(file) => Ok(Box::new(File::open(&file).at(file)?)),
        None => {
            if io::stdin().is_terminal() {
                terminal::note("type one JSON object a line, and Ctrl-D to end");
            }
            Ok(Box::new(io::stdin()))
        }
    }
}
