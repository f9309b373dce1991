//! Knows the credentials that were handed to agents, without keeping them.
//!
//! A fingerprint is a length, the last three bytes, which make it quick to seek, and a hash under a key of the
//! user's. They stand in the user's config folder, and never in a ledger.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write as _};
use std::path::PathBuf;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine as _};
use serde::{Deserialize, Serialize};

use crate::{At as _, BlobId, Home, Result, disk, json};

const KEY: &str = "fingerprints";
/// A long value is known by its parts, since a delta in a Git pack splits what it inserts.
const MIN_PART_BYTES: usize = 24;
const MAX_PARTS: usize = 4;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fingerprint {
    bytes: usize,
    end: [u8; 3],
    hash: BlobId,
    /// The same for every spelling of one value.
    credential: String,
}

pub struct Fingerprints {
    key: [u8; 32],
    known: Vec<Fingerprint>,
    ends: AhoCorasick,
}

fn path(home: &Home) -> PathBuf {
    home.config.join("fingerprints.jsonl")
}

fn read(home: &Home) -> Result<BTreeSet<Fingerprint>> {
    match std::fs::read_to_string(path(home)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeSet::new()),
        // A line that a crash cut off was written before any agent had its credential.
        text => Ok(text.at(path(home))?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()),
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// The text itself, and what base64 makes of it at each of the three places where it can start.
fn spellings(text: &[u8]) -> Vec<Vec<u8>> {
    let mut spellings = vec![text.iter().copied().filter(|byte| !is_line_end(byte)).collect()];
    for before in 0..3 {
        let shifted = [&[0; 2][..before], text].concat();
        let own = (before * 8).div_ceil(6)..shifted.len() * 8 / 6;
        spellings.extend(
            [BASE64_STANDARD, BASE64_URL_SAFE].map(|base64| base64.encode(&shifted)[own.clone()].into()),
        );
    }
    spellings
}

impl Fingerprints {
    /// Durably, so call it before an agent has any of `credentials`.
    pub fn remember(home: &Home, credentials: &[&str]) -> Result<()> {
        if credentials.is_empty() {
            return Ok(());
        }
        let (key, mut known, mut lines) = (home.named_key(KEY)?.seed(), read(home)?, Vec::new());
        let hash = |text: &[u8]| BlobId(blake3::keyed_hash(&key, text).into());
        for value in credentials.iter().map(|value| value.trim().as_bytes()).filter(|value| !value.is_empty())
        {
            let parts =
                value.chunks(value.len().div_ceil((value.len() / MIN_PART_BYTES).clamp(1, MAX_PARTS)));
            for text in parts.flat_map(spellings) {
                let Some(&end) = text.last_chunk() else { continue };
                let new = Fingerprint {
                    bytes: text.len(),
                    end,
                    hash: hash(&text),
                    credential: hash(value).short(),
                };
                let line = [b"\n".into(), json::encode(&new)].concat();
                if known.insert(new) {
                    lines.extend(line);
                }
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.append(true).create(true).open(path(home));
        file.and_then(|mut file| file.write_all(&lines).and_then(|()| file.sync_all())).at(path(home))?;
        disk::sync_folder(&home.config)
    }

    /// `None` if no agent was ever handed a credential from this home.
    pub(super) fn load(home: &Home) -> Result<Option<Self>> {
        let known = Vec::from_iter(read(home)?);
        if known.is_empty() {
            return Ok(None);
        }
        let ends = AhoCorasick::new(known.iter().map(|known| known.end)).expect("short patterns always fit");
        Ok(Some(Self { key: home.named_key(KEY)?.seed(), known, ends }))
    }

    /// Twice the longest, which leaves room for line ends within it.
    pub(super) fn reach(&self) -> usize {
        2 * self.known.iter().map(|known| known.bytes).max().unwrap_or(0)
    }

    /// Where each starts in `text`, with a name for its credential. Line ends are passed over, escaped or not, as base64 is wrapped.
    pub(super) fn find<'a>(&'a self, text: &'a [u8]) -> Vec<(usize, &'a str)> {
        let (mut joined, mut breaks, mut from) = (Vec::with_capacity(text.len()), Vec::new(), 0);
        for end in memchr::memchr3_iter(b'\r', b'\n', b'\\', text) {
            let length = match text[end..] {
                [b'\\', b'n' | b'r', ..] => 2,
                [b'\\', ..] => continue,
                _ => 1,
            };
            joined.extend_from_slice(&text[from..end]);
            breaks.extend(std::iter::repeat_n(joined.len(), length));
            from = end + length;
        }
        joined.extend_from_slice(&text[from..]);
        let confirm = |found: aho_corasick::Match| {
            let known = &self.known[found.pattern()];
            let start = found.end().checked_sub(known.bytes)?;
            (blake3::keyed_hash(&self.key, &joined[start..found.end()]) == known.hash.0)
                .then(|| (start + breaks.partition_point(|&at| at <= start), &*known.credential))
        };
        self.ends.find_overlapping_iter(&joined).filter_map(confirm).collect()
    }
}
