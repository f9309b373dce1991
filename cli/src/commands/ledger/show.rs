//! `show`

use std::fmt::Write as _;
use std::io::{self, IsTerminal as _};

use scoreproof_ledger::event::{Ending, Purpose};
use scoreproof_ledger::index::{self, Found};
use scoreproof_ledger::{At as _, BlobId, Entry, Error, Evidence, StreamId};
use scoreproof_rules::score::find_run;
use serde_json::json;

use super::entry::Shown;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// The most of a blob that goes to a terminal or into JSON.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Print one entry or blob
///
/// A blob goes to a file or a pipe byte for byte, and to a terminal as harmless text.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  scoreproof show 7be41c09\n  scoreproof show 9d03aa51 > reply.json")]
pub struct Arguments {
    /// The id of an entry, a stream or a blob, or its first digits. A system's name or `latest` stands for a run
    id: String,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { id } = self;
        let evidence = context.evidence()?;
        let index = crate::context::index(&evidence);
        let found = index::find(&evidence, &id, &index).or_else(|error| {
            let run = find_run(&evidence, &id, Purpose::is_a_run).ok();
            match run.filter(|_| matches!(error, Error::UnknownId { .. })) {
                Some(run) => index::find(&evidence, &run.to_string(), &index),
                None => Err(error),
            }
        });
        match found? {
            Found::Entry(entry) => context.report(&Shown::from(&*entry), |_| describe(&entry, &evidence))?,
            Found::Blob(blob) => show_blob(blob, &evidence, context)?,
        }
        Ok(Exit::Done)
    }
}

fn describe(entry: &Entry, evidence: &Evidence) -> String {
    let mut rows = vec![
        ("entry", entry.id.to_string()),
        ("kind", entry.event.kind().into()),
        ("place", format!("entry {} of {}", entry.seq, entry.chain)),
        ("time", entry.time.to_string()),
        ("signer", entry.signer.to_string()),
    ];
    rows.extend(entry.prev.map(|prev| ("follows", prev.to_string())));
    if let Ok((_, stream)) = evidence.stream(StreamId::opened_by(entry.id)) {
        let state = stream.seal.as_ref().map_or("not sealed".into(), |seal| {
            let ending = if seal.ending == Ending::Interrupted { " as interrupted" } else { "" };
            format!("sealed{ending} at {} entries, by entry {}", seal.length, seal.id.short())
        });
        rows.push(("opens", format!("{} {}, {state}", stream.purpose.noun(), stream.id.short())));
    }
    for blob in entry.event.blobs() {
        let size = evidence.blob_size(blob).map_or("not here".into(), |size| format!("{size} bytes"));
        rows.push(("blob", format!("{blob} ({size})")));
    }
    let mut text = terminal::table(&[], rows.into_iter().map(|(name, value)| vec![name.into(), value]), &[]);
    // A recorded object is printed as it was written, so that its numbers stay exact.
    let _ = write!(text, "\n{}", serde_json::to_string_pretty(&entry.event).unwrap_or_default());
    text
}

fn show_blob(blob: BlobId, evidence: &Evidence, context: &Context) -> Result<()> {
    // Checked to its end first, so that no wrong byte is passed on.
    let size = evidence.check_blob(blob)?;
    if !context.json && !io::stdout().is_terminal() {
        return match io::copy(&mut evidence.open_blob(blob)?, &mut io::stdout().lock()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            copied => Ok(copied.and_then(|_| io::Write::flush(&mut io::stdout())).at("stdout")?),
        };
    }
    let bytes = (size <= MAX_TEXT_BYTES).then(|| evidence.blob_within(blob, MAX_TEXT_BYTES)).transpose()?;
    match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
        text if context.json => {
            terminal::print_json(&json!({ "id": blob, "kind": "blob", "size": size, "text": text }))
        }
        Some(text) => terminal::print(&text),
        None => {
            Err(Failure::new(format!("blob {} is {size} bytes that a terminal cannot show", blob.short()))
                .hint(format!("save it with `scoreproof show {} > FILE`", blob.short())))
        }
    }
}
