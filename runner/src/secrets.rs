//! Replaces the exact values of credentials with `[redacted:NAME]`, and says where.
//!
//! A value is also found as JSON would escape it. Any other encoding of it stops an export.

use std::collections::BTreeMap;
use std::io::{self, Write};

use aho_corasick::{AhoCorasick, MatchKind};
use scoreproof_ledger::event::Redacted;

const MAX_OFFSETS: usize = 1000;

/// It has no `Debug`, so that it cannot slip into a message.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Each spelling of a value, with the name of its variable.
    pub(crate) spellings: Vec<(String, Vec<u8>)>,
    searcher: Option<AhoCorasick>,
}

/// The replacements in one text, by the name of the credential.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Redactions(pub BTreeMap<String, Hits>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hits {
    pub count: u64,
    /// Where the first thousand markers start in the scrubbed text.
    pub offsets: Vec<u64>,
}

impl Redactions {
    /// For the record, which calls the text `place`.
    pub fn at(self, place: impl std::fmt::Display) -> impl Iterator<Item = Redacted> {
        self.0.into_iter().map(move |(name, Hits { count, offsets })| Redacted {
            place: place.to_string(),
            name,
            count,
            offsets,
        })
    }
}

impl Secrets {
    /// Takes names and values. An empty value is ignored.
    pub fn new(secrets: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>) -> Self {
        let mut spellings = Vec::new();
        for (name, value) in secrets {
            // A key that was read from a file may carry its line end, which most programs drop.
            let (name, value) = (name.into(), value.as_ref().trim());
            let quoted = serde_json::Value::from(value).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            if escaped != value {
                spellings.push((name.clone(), escaped.into()));
            }
            if !value.is_empty() {
                spellings.push((name, value.into()));
            }
        }
        Self::of_spellings(spellings)
    }

    pub fn and(&self, more: Self) -> Self {
        Self::of_spellings([self.spellings.clone(), more.spellings].concat())
    }

    pub(crate) fn of_spellings(spellings: Vec<(String, Vec<u8>)>) -> Self {
        let searcher = (!spellings.is_empty()).then(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest);
            builder.build(spellings.iter().map(|(_, value)| value)).expect("an environment is small enough")
        });
        Self { spellings, searcher }
    }

    pub fn is_empty(&self) -> bool {
        self.searcher.is_none()
    }

    pub fn scrub(&self, bytes: &[u8]) -> (Vec<u8>, Redactions) {
        let mut scrubber = self.scrubber(Vec::with_capacity(bytes.len()));
        scrubber.write_all(bytes).and_then(|()| scrubber.finish()).expect("a vector takes every write")
    }

    pub(crate) fn scrub_text(&self, text: &str) -> (String, Redactions) {
        let (bytes, redactions) = self.scrub(text.as_bytes());
        (String::from_utf8(bytes).expect("values and markers are whole characters"), redactions)
    }

    /// Scrubs what passes through to `output`, however it is split into writes.
    pub fn scrubber<W: Write>(&self, output: W) -> Scrubber<'_, W> {
        Scrubber { secrets: self, output, held: Vec::new(), written: 0, redactions: Redactions::default() }
    }

    /// The first place, at or after `from`, where a value may start that `bytes` does not yet finish.
    fn undecided_from(&self, bytes: &[u8], from: usize) -> usize {
        let start = |(_, value): &(String, Vec<u8>)| {
            let earliest = from.max((bytes.len() + 1).saturating_sub(value.len()));
            (earliest..bytes.len()).find(|&start| value.starts_with(&bytes[start..]))
        };
        self.spellings.iter().filter_map(start).min().unwrap_or(bytes.len())
    }
}

/// It holds back only bytes that may be the start of a value, until [`Self::finish`].
pub struct Scrubber<'a, W> {
    secrets: &'a Secrets,
    output: W,
    held: Vec<u8>,
    written: u64,
    redactions: Redactions,
}

impl<W: Write> Scrubber<'_, W> {
    pub fn output(&mut self) -> &mut W {
        &mut self.output
    }

    /// The replacements since the last call.
    pub(crate) fn take_redactions(&mut self) -> Redactions {
        std::mem::take(&mut self.redactions)
    }

    /// Passes on what is held back. Call it only at the end of the text.
    pub fn release(&mut self) -> io::Result<()> {
        self.pass_on(true)
    }

    pub fn finish(mut self) -> io::Result<(W, Redactions)> {
        self.release()?;
        Ok((self.output, self.redactions))
    }

    fn pass_on(&mut self, at_end: bool) -> io::Result<()> {
        let Some(searcher) = &self.secrets.searcher else { return Ok(()) };
        let undecided_from =
            |from| if at_end { self.held.len() } else { self.secrets.undecided_from(&self.held, from) };
        let (mut done, mut undecided) = (0, undecided_from(0));
        for found in searcher.find_iter(&self.held) {
            if found.start() >= undecided {
                break;
            }
            let name = &self.secrets.spellings[found.pattern()].0;
            let marker = format!("[redacted:{name}]");
            self.output.write_all(&self.held[done..found.start()])?;
            self.output.write_all(marker.as_bytes())?;
            self.written += (found.start() - done) as u64;
            let hits = self.redactions.0.entry(name.clone()).or_default();
            hits.count += 1;
            if hits.offsets.len() < MAX_OFFSETS {
                hits.offsets.push(self.written);
            }
            self.written += marker.len() as u64;
            done = found.end();
            if done > undecided {
                undecided = undecided_from(done);
            }
        }
        self.output.write_all(&self.held[done..undecided])?;
        self.written += (undecided - done) as u64;
        self.held.drain(..undecided);
        Ok(())
    }
}

impl<W: Write> Write for Scrubber<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.secrets.is_empty() {
            return self.output.write(bytes);
        }
        self.held.extend_from_slice(bytes);
        self.pass_on(false).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
