//! Streams one channel of the agent's output into the ledger, in bounded memory.

use std::io::Write as _;

use scoreproof_ledger::event::{AgentOutput, Channel, OutputCut};
use scoreproof_ledger::{BlobId, Result};

use super::journal::Journal;
use crate::secrets::{Scrubber, Secrets};

const PIECE_BYTES: usize = 4 << 20;
/// How much of its end is kept of a channel that has passed its limit.
const TAIL_BYTES: usize = 1 << 20;
/// How much of its end is shown to the operator.
const SHOWN_BYTES: usize = 2000;

pub(crate) struct Transcript<'a> {
    channel: Channel,
    /// Its output is what has not been staged yet.
    scrubber: Scrubber<'a, Vec<u8>>,
    stored_bytes: u64,
    limit_bytes: u64,
    /// What came after the limit, and the end of that.
    overflow: (blake3::Hasher, Vec<u8>),
    shown: Vec<u8>,
}

fn keep_end(kept: &mut Vec<u8>, more: &[u8], limit: usize) {
    kept.extend(&more[more.len().saturating_sub(limit)..]);
    kept.drain(..kept.len().saturating_sub(limit));
}

impl<'a> Transcript<'a> {
    pub fn new(channel: Channel, secrets: &'a Secrets, limit_bytes: u64) -> Self {
        let scrubber = secrets.scrubber(Vec::new());
        Self {
            channel,
            scrubber,
            stored_bytes: 0,
            limit_bytes,
            overflow: Default::default(),
            shown: Vec::new(),
        }
    }

    /// Returns whether a whole piece is waiting.
    pub fn add(&mut self, bytes: &[u8]) -> bool {
        self.scrubber.write_all(bytes).expect("a vector takes every write");
        self.scrubber.output().len() >= PIECE_BYTES
    }

    /// Stages what is waiting, up to its last line end if it has one, so that a piece reads by itself.
    pub fn stage(&mut self, journal: &mut Journal) -> Result<()> {
        let waiting = self.scrubber.output();
        let whole_characters = || match waiting.utf8_chunks().last() {
            Some(last) => waiting.len() - last.invalid().len(),
            None => 0,
        };
        let end =
            waiting.iter().rposition(|&byte| byte == b'\n').map_or_else(whole_characters, |last| last + 1);
        let mut waiting = std::mem::take(waiting);
        if self.stored_bytes < self.limit_bytes {
            journal.note(self.place(), self.scrubber.take_redactions());
        }
        let taken = self.take(&waiting[..end], journal);
        // The buffer goes back, since fresh memory for each piece costs as much as storing it.
        waiting.drain(..end);
        *self.scrubber.output() = waiting;
        taken
    }

    /// Stages all that is left, and returns the channel's last lines.
    pub fn finish(mut self, journal: &mut Journal) -> Result<String> {
        self.scrubber.release().expect("a vector takes every write");
        journal.note(self.place(), self.scrubber.take_redactions());
        let rest = std::mem::take(self.scrubber.output());
        self.take(&rest, journal)?;
        let (hasher, tail) = std::mem::take(&mut self.overflow);
        let dropped_bytes = hasher.count() - tail.len() as u64;
        if dropped_bytes > 0 {
            let hash = BlobId(hasher.finalize().into());
            journal.stage(OutputCut {
                channel: self.channel,
                offset: self.stored_bytes,
                dropped_bytes,
                hash,
            })?;
        }
        self.store(&tail, journal)?;
        Ok(String::from_utf8_lossy(&self.shown).into())
    }

    fn place(&self) -> &'static str {
        match self.channel {
            Channel::Stdout => "stdout",
            Channel::Stderr => "stderr",
        }
    }

    fn take(&mut self, piece: &[u8], journal: &mut Journal) -> Result<()> {
        keep_end(&mut self.shown, piece, SHOWN_BYTES);
        let room = self.limit_bytes.saturating_sub(self.stored_bytes).min(piece.len() as u64);
        let (within, beyond) = piece.split_at(room as usize);
        self.overflow.0.update(beyond);
        keep_end(&mut self.overflow.1, beyond, TAIL_BYTES);
        self.store(within, journal)
    }

    fn store(&mut self, piece: &[u8], journal: &mut Journal) -> Result<()> {
        if piece.is_empty() {
            return Ok(());
        }
        self.stored_bytes += piece.len() as u64;
        journal.stage(AgentOutput {
            channel: self.channel,
            text: journal.writer.blobs().put(piece)?,
            size: piece.len() as u64,
        })
    }
}
