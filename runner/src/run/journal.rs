//! A run's stream, with the credentials kept out of it.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Mutex;

use scoreproof_ledger::event::{Redacted, SecretsRedacted};
use scoreproof_ledger::{At as _, BlobId, Event, Result, StreamWriter, json, layout};

use crate::secrets::{Redactions, Secrets};

/// A file up to this size is read whole, so that one which is already stored is not written again.
const SMALL_BYTES: u64 = 1 << 20;
/// A list in an entry is cut to about this. The whole command is in the build record.
const MAX_LIST_BYTES: usize = 16 << 10;
/// Past this many places in one entry, each keeps only its first offset.
const MAX_DETAILED_PLACES: usize = 1000;

pub struct Journal<'a> {
    pub writer: &'a mut StreamWriter,
    pub secrets: &'a Secrets,
    /// The run's, if the stream is a run.
    pub folder: Option<&'a Path>,
    redacted: Mutex<Vec<Redacted>>,
}

/// A hash and a size, or why the agent's file could not be read. That is no fault of the ledger's.
pub type Taken = io::Result<(BlobId, u64)>;

impl<'a> Journal<'a> {
    pub fn new(writer: &'a mut StreamWriter, secrets: &'a Secrets) -> Self {
        Self { writer, secrets, folder: None, redacted: Mutex::default() }
    }

    pub fn stage(&mut self, event: impl Into<Event>) -> Result<()> {
        self.writer.stage(event).map(drop)
    }

    /// Makes everything durable, with a record of the redactions so far.
    pub fn commit(&mut self) -> Result<()> {
        self.stage_redactions()?;
        self.writer.commit()
    }

    pub(crate) fn stage_redactions(&mut self) -> Result<()> {
        let mut redacted = std::mem::take(&mut *self.places());
        if !redacted.is_empty() {
            redacted.sort_by(|a, b| (&a.place, &a.name).cmp(&(&b.place, &b.name)));
            let count = redacted.iter().map(|place| place.count).sum();
            self.stage(SecretsRedacted { count, places: self.put_lines(&redacted)? })?;
        }
        Ok(())
    }

    pub(crate) fn put_lines(&self, rows: &[impl serde::Serialize]) -> Result<BlobId> {
        let lines: Vec<u8> =
            rows.iter().flat_map(|row| json::encode(row).into_iter().chain([b'\n'])).collect();
        self.writer.blobs().put(&lines)
    }

    pub fn note(&self, place: impl Display, redactions: Redactions) {
        for mut redacted in redactions.at(place) {
            let mut places = self.places();
            if places.len() >= MAX_DETAILED_PLACES {
                redacted.offsets = redacted.offsets[..1].into();
            }
            places.push(redacted);
        }
    }

    /// `text`, fit to be recorded.
    pub fn text(&self, place: impl Display, text: &str) -> String {
        let (text, redactions) = self.secrets.scrub_text(text);
        self.note(place, redactions);
        self.folder.map(|folder| super::paths::impersonal(&text, folder)).unwrap_or(text)
    }

    /// Scrubs a list of words, and cuts it to fit an entry, saying so.
    pub fn fit(&self, place: &str, words: &[String]) -> Vec<String> {
        let (mut fitted, mut room) = (Vec::new(), MAX_LIST_BYTES);
        for (index, word) in words.iter().enumerate() {
            let word = self.text(format_args!("{place} word {index}"), word);
            match room.checked_sub(json::encode(&word).len() + 1) {
                Some(left) => room = left,
                None => {
                    fitted.push(format!("[cut: {} more, which did not fit this entry]", words.len() - index));
                    break;
                }
            }
            fitted.push(word);
        }
        fitted
    }

    /// Stores the first `size` bytes of `file`.
    pub fn store(&self, place: impl Display, file: impl Read, size: u64) -> Result<Taken> {
        let blobs = self.writer.blobs();
        if size > SMALL_BYTES {
            return Ok(self.pour(place, file, size, blobs.writer()?)?.map(|blob| blob.finish()));
        }
        match self.pour(place, file, size, Vec::with_capacity(size as usize))? {
            Ok(bytes) => Ok(Ok((blobs.put(&bytes)?, bytes.len() as u64))),
            Err(error) => Ok(Err(error)),
        }
    }

    /// What [`Self::store`] would return, with nothing stored.
    pub fn hash(&self, place: impl Display, file: impl Read, size: u64) -> Result<Taken> {
        let hasher = self.pour(place, file, size, blake3::Hasher::new())?;
        Ok(hasher.map(|hasher| (BlobId(hasher.finalize().into()), hasher.count())))
    }

    fn pour<W: Write>(
        &self,
        place: impl Display,
        file: impl Read,
        size: u64,
        output: W,
    ) -> Result<io::Result<W>> {
        let (mut file, mut scrubber) = (file.take(size), self.secrets.scrubber(output));
        let mut buffer = vec![0; size.min(256 << 10) as usize];
        loop {
            match file.read(&mut buffer) {
                Ok(0) => break,
                Ok(read) => scrubber.write_all(&buffer[..read]).at(layout::STAGING)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Ok(Err(error)),
            }
        }
        let (output, redactions) = scrubber.finish().at(layout::STAGING)?;
        self.note(place, redactions);
        Ok(Ok(output))
    }

    fn places(&self) -> std::sync::MutexGuard<'_, Vec<Redacted>> {
        self.redacted.lock().expect("no panic while the redactions are locked")
    }
}
