//! The list of a stream's files.

use std::collections::{BTreeMap, HashSet};

use scoreproof_ledger::event::{ImportedFile, Report};
use scoreproof_ledger::tree::is_within;
use scoreproof_ledger::{BlobId, Evidence, StreamId};
use scoreproof_rules::frozen::{File, Frozen, Origin};
use serde::Serialize;

use crate::Chunk;
use crate::contents::{Content, MAX_SAVED_BYTES, log_key};
use crate::stream::Limits;

#[derive(Default, Serialize)]
struct Listing<'a> {
    files: Vec<Listed<'a>>,
    /// Files past the limit.
    omitted: usize,
    /// By the folder of each attempt's result files, which attempt that is.
    attempts: BTreeMap<String, String>,
}

#[derive(Default, Serialize)]
struct Listed<'a> {
    path: &'a str,
    size: u64,
    origin: &'static str,
    /// `None` where it has no bytes here, and `remark` says why.
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    /// A PDF's text, as the judge got it.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<BlobId>,
}

pub(crate) struct Files {
    pub chunk: Chunk,
    /// What is cited or submitted.
    pub foremost: Vec<Content>,
    pub others: Vec<Content>,
}

/// Where the files stand that were captured with that line of the claim log.
pub(crate) fn captured_folder(line: u64) -> String {
    format!("operator/captured/{line}")
}

pub(crate) fn of_run(frozen: &Frozen, cited: &HashSet<&str>, limits: Limits) -> Files {
    let rank = |path: &str, file: &File| match file.origin {
        _ if cited.contains(path) => 0,
        _ if is_within(path, "submission") => 1,
        Origin::Logged => 2,
        Origin::Given | Origin::HandedIn => 3,
    };
    let mut ranked = Vec::from_iter(frozen.files().map(|(path, file)| (rank(path, file), path, file)));
    ranked.sort_by_key(|(rank, _, file)| (*rank, file.size));
    let mut listing = Listing { omitted: ranked.len().saturating_sub(limits.files), ..Listing::default() };
    let (mut foremost, mut others) = (Vec::new(), Vec::new());
    for (rank, path, file) in ranked.into_iter().take(limits.files) {
        let contents = if rank < 2 { &mut foremost } else { &mut others };
        listing.files.push(listed(frozen, path, file, limits, contents));
    }
    listing.files.sort_by_key(|file| file.path);
    let attempts = frozen.run.reports().zip(1..).filter_map(|((_, recorded), line)| match &recorded.report {
        Report::AttemptCompleted { claim, attempt, .. } if !recorded.captured.is_empty() => {
            Some((captured_folder(line), format!("{claim:.60}, attempt {attempt:.60}")))
        }
        _ => None,
    });
    listing.attempts = attempts.take(limits.files).collect();
    Files { chunk: listing.chunk(frozen.run.id()), foremost, others }
}

/// Adds what it can open to `contents`.
fn listed<'a>(
    frozen: &Frozen,
    path: &'a str,
    file: &File,
    limits: Limits,
    contents: &mut Vec<Content>,
) -> Listed<'a> {
    let origin = match file.origin {
        Origin::Given => "given to the system",
        Origin::HandedIn => "handed in",
        Origin::Logged => "recorded by the runner",
    };
    let text = file.extracted.as_ref().and_then(|extracted| extracted.text);
    contents.extend(text.and_then(|text| Content::blob(frozen.evidence, text)));
    let key = match file.blob() {
        Some(blob) => blob_key(frozen.evidence, blob, contents),
        None if file.origin == Origin::Logged && file.size > limits.content_bytes.min(MAX_SAVED_BYTES) => {
            Ok(log_key(frozen.run, path))
        }
        None => frozen.bytes(file).unwrap_or_else(|error| Err(error.to_string())).map(|bytes| {
            contents.push(Content::Log { key: log_key(frozen.run, path), bytes });
            log_key(frozen.run, path)
        }),
    };
    Listed { path, size: file.size, origin, key: key.clone().ok(), remark: key.err(), text }
}

fn blob_key(evidence: &Evidence, blob: BlobId, contents: &mut Vec<Content>) -> Result<String, String> {
    contents.push(Content::blob(evidence, blob).ok_or("withheld")?);
    Ok(blob.to_string())
}

pub(crate) fn archived(
    evidence: &Evidence,
    stream: StreamId,
    files: &[ImportedFile],
    limits: Limits,
) -> Files {
    let mut listing = Listing { omitted: files.len().saturating_sub(limits.files), ..Listing::default() };
    let mut others = Vec::new();
    for ImportedFile { name, blob, size } in files.iter().take(limits.files) {
        let key = blob_key(evidence, *blob, &mut others);
        let (key, remark) = (key.clone().ok(), key.err());
        listing.files.push(Listed { path: name, size: *size, origin: "archived", key, remark, text: None });
    }
    Files { chunk: listing.chunk(stream), foremost: Vec::new(), others }
}

impl Listing<'_> {
    fn chunk(&self, stream: StreamId) -> Chunk {
        Chunk::of(format!("files-{}", stream.short()), self)
    }
}
