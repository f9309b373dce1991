//! Reads a hash chain: its lines, and the links between them.
//!
//! A chain cut short still links up. Detecting that takes its seal in the catalog, and for the
//! catalog itself, a checkpoint saved somewhere else.

use std::io::{self, BufRead, Read as _};
use std::ops::Range;

use jiff::Timestamp;

use crate::entry::{Line, MAX_LINE_BYTES, Unsigned};
pub use crate::fault::EntryFault;
pub use crate::id::Chain;
use crate::{At as _, Entry, EntryId, Error, Event, PublicKey, Result, parallel};

/// The end of a chain: what the next entry must link to.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub chain: Chain,
    pub length: u64,
    pub last: Option<EntryId>,
    pub time: Timestamp,
    /// The last entry is a stream's own seal.
    pub sealed: bool,
}

impl Default for Head {
    fn default() -> Self {
        Self::empty(Chain::Catalog)
    }
}

impl Head {
    pub fn empty(chain: Chain) -> Self {
        Self { chain, length: 0, last: None, time: Timestamp::MIN, sealed: false }
    }

    /// Moves past `entry`, if it is the next link and names `signer`.
    pub fn follow(&mut self, entry: &Entry, signer: PublicKey) -> Result<(), EntryFault> {
        if entry.chain != self.chain {
            Err(EntryFault::WrongChain(entry.chain))
        } else if entry.seq != self.length {
            Err(EntryFault::OutOfOrder(entry.seq))
        } else if entry.prev != self.last {
            Err(EntryFault::BrokenLink)
        } else if entry.signer != signer {
            Err(EntryFault::WrongSigner(entry.signer))
        } else if self.sealed {
            Err(EntryFault::AfterSeal)
        } else {
            self.length += 1;
            self.last = Some(entry.id);
            self.time = entry.time;
            self.sealed = matches!(entry.event, Event::Seal);
            Ok(())
        }
    }

    /// The entry that would come next. Its time never precedes the last, even if the clock is set back.
    pub fn next(&self, time: Timestamp, signer: PublicKey, event: Event) -> Result<Unsigned> {
        Unsigned::new(self.chain, self.length, self.last, time.max(self.time), signer, event)
    }

    /// Places `fault` at the entry that would come next.
    pub fn damaged(&self, fault: EntryFault) -> Error {
        Error::DamagedEntry { chain: self.chain, seq: self.length, fault }
    }
}

/// What [`read_line`] found.
#[derive(Debug, PartialEq, Eq)]
pub enum Found {
    /// A whole line, now in the buffer without its newline.
    Line,
    /// Bytes without a newline at the very end: a write in progress, or one that was cut off.
    TornTail,
    TooLong,
    End,
}

/// Reads one line into `line`, in bounded memory.
pub fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Found> {
    line.clear();
    let read = input.take(MAX_LINE_BYTES as u64).read_until(b'\n', line)?;
    Ok(match read {
        0 => Found::End,
        MAX_LINE_BYTES => Found::TooLong,
        _ if line.pop_if(|byte| *byte == b'\n').is_some() => Found::Line,
        _ => Found::TornTail,
    })
}

/// Whole lines, without their newlines.
struct Batch {
    bytes: Vec<u8>,
    /// Each with its number in the input.
    lines: Vec<(u64, Range<usize>)>,
    /// What ended the input, if anything has.
    end: Option<Found>,
}

impl Batch {
    const MAX_BYTES: usize = 1 << 20;
    /// Fewer are checked faster than a thread starts.
    const FEW_LINES: u64 = 128;

    /// Reads the lines with these `numbers`, or as many as fit. The input is to end at line `most`.
    fn read(input: &mut impl BufRead, numbers: Range<u64>, most: u64) -> io::Result<Self> {
        let (mut batch, mut line) = (Self { bytes: Vec::new(), lines: Vec::new(), end: None }, Vec::new());
        for number in numbers.start..numbers.end.min(most) {
            match read_line(input, &mut line)? {
                Found::Line => batch.lines.push((number, batch.bytes.len()..batch.bytes.len() + line.len())),
                end => return Ok(Self { end: Some(end), ..batch }),
            }
            batch.bytes.extend_from_slice(&line);
            if batch.bytes.len() >= Self::MAX_BYTES {
                return Ok(batch);
            }
        }
        if input.fill_buf()?.is_empty() {
            batch.end = Some(Found::End);
        } else if numbers.end >= most {
            batch.end = Some(Found::TornTail);
        }
        Ok(batch)
    }
}

/// As [`read`], where links are enough and no signature is checked.
pub(crate) fn parse(
    input: impl BufRead,
    chain: Chain,
    most: u64,
    visit: impl FnMut(Result<Entry, EntryFault>, &[u8]) -> Result<()>,
) -> Result<bool> {
    let parse = |lines: &[(u64, &[u8])]| lines.iter().map(|(_, line)| Line::split(line)?.parse()).collect();
    // Small batches use the same memory again, and fresh memory costs as much as parsing.
    read_in_batches(256, input, chain, most, parse, visit)
}

/// Reads at most `most` whole lines in bounded memory, and returns whether any bytes follow them.
///
/// `check` gets runs of lines with their numbers, on all cores. `visit` gets the results in order, with the lines.
pub fn read<T: Send>(
    input: impl BufRead,
    chain: Chain,
    most: u64,
    check: impl Fn(&[(u64, &[u8])]) -> Vec<Result<T, EntryFault>> + Sync,
    visit: impl FnMut(Result<T, EntryFault>, &[u8]) -> Result<()>,
) -> Result<bool> {
    // Signatures are cheaper to check the more there are together.
    read_in_batches(1024, input, chain, most, check, visit)
}

fn read_in_batches<T: Send>(
    batch_lines: u64,
    mut input: impl BufRead,
    chain: Chain,
    most: u64,
    check: impl Fn(&[(u64, &[u8])]) -> Vec<Result<T, EntryFault>> + Sync,
    mut visit: impl FnMut(Result<T, EntryFault>, &[u8]) -> Result<()>,
) -> Result<bool> {
    let (share, mut next, mut trailing) = (parallel::Share::new(), Some(0), false);
    let read = || {
        let from: u64 = next.take()?;
        // They start small where threads are free, so that a short chain is shared too.
        let lines = if share.threads() > 1 { from.clamp(Batch::FEW_LINES, batch_lines) } else { batch_lines };
        let batch = Batch::read(&mut input, from..from + lines, most);
        next = batch.as_ref().ok().filter(|it| it.end.is_none()).map(|it| from + it.lines.len() as u64);
        Some((batch, next.is_none()))
    };
    let check_all = |batch: io::Result<Batch>| {
        batch.map(|batch| {
            let lines = batch.lines.iter().map(|(number, range)| (*number, &batch.bytes[range.clone()]));
            (check(&Vec::from_iter(lines)), batch)
        })
    };
    share.map_in_order(std::iter::from_fn(read), check_all, |checked| {
        let (results, Batch { bytes, lines, end }) = checked.at(chain.path())?;
        results.into_iter().zip(lines).try_for_each(|(result, (_, range))| visit(result, &bytes[range]))?;
        trailing = end != Some(Found::End);
        if end == Some(Found::TooLong) { visit(Err(EntryFault::TooLong), &[]) } else { Ok(()) }
    })?;
    Ok(trailing)
}
