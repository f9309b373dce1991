//! A stream in outline: enough about each block of its entries to read only the blocks that matter.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek as _, SeekFrom};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Index, Key};
use crate::catalog::StreamInfo;
use crate::chain::{self, Chain, EntryFault, Head};
use crate::{At as _, Entry, EntryId, Error, Reader, Result, layout};

const BLOCK_ENTRIES: u64 = 256;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outline {
    pub blocks: Vec<Block>,
    /// The first two bytes of each entry's id. Every command hashes the whole index, so more would cost
    /// more than the few blocks that are read in vain.
    #[serde(with = "serde_bytes")]
    ids: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Block {
    end_offset: u64,
    end_seq: u64,
    last: [u8; 32],
    pub earliest: Timestamp,
    pub latest: Timestamp,
    pub kinds: Vec<String>,
}

impl Outline {
    /// Checks the whole stream, unless the index shows that it is as it was when last checked.
    pub fn of(ledger: &Reader, stream: &StreamInfo, index: &Index) -> Result<Self> {
        index.memo(Key::new("outline").stream(ledger, stream), || {
            let mut builder = Builder::default();
            ledger.visit(stream, |entry, line| builder.push(&entry, line)).map(|_| builder.outline)
        })
    }

    /// The blocks that may hold an id with this start, in order. `prefix` is hex.
    pub(crate) fn blocks_with(&self, prefix: &str) -> Vec<usize> {
        let digits = prefix.len().min(4);
        let wanted = u16::from_str_radix(&prefix[..digits], 16).expect("the prefix is hex");
        let holds =
            |ids: &[[u8; 2]]| ids.iter().any(|id| u16::from_be_bytes(*id) >> (16 - 4 * digits) == wanted);
        let ids = |number: usize| {
            let start = self.blocks[..number].last().map_or(0, |before| before.end_seq as usize);
            &self.ids.as_chunks().0[start..self.blocks[number].end_seq as usize]
        };
        (0..self.blocks.len()).filter(|&number| holds(ids(number))).collect()
    }

    /// Passes on the entries of some blocks, in rising order, for as long as `visit` returns true.
    /// A block is passed on only once its links lead to the id that the outline has for its end.
    pub fn read(
        &self,
        ledger: &Reader,
        stream: &StreamInfo,
        blocks: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(Entry) -> bool,
    ) -> Result<()> {
        let (path, mut source) = (layout::stream(stream.id), None);
        for number in blocks {
            let (before, block) = (self.blocks[..number].last(), &self.blocks[number]);
            let source = match &mut source {
                Some(source) => source,
                None => source.insert(Source::open(ledger, &path).at(&path)?),
            };
            let bytes =
                source.read(before.map_or(0, |block| block.end_offset), block.end_offset).at(&path)?;
            let mut head = Head::empty(Chain::Stream(stream.id));
            (head.length, head.last) =
                (before.map_or(0, |block| block.end_seq), before.map(|block| EntryId(block.last)));
            let mut entries = Vec::new();
            chain::parse(bytes.as_slice(), head.chain, u64::MAX, |entry, _| {
                let entry = entry.map_err(|fault| head.damaged(fault))?;
                head.follow(entries.push_mut(entry), stream.key).map_err(|fault| head.damaged(fault))
            })?;
            if head.last != Some(EntryId(block.last)) {
                return Err(Error::DamagedEntry {
                    chain: head.chain,
                    seq: head.length,
                    fault: EntryFault::BrokenLink,
                });
            }
            if !entries.into_iter().all(&mut visit) {
                break;
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Builder {
    outline: Outline,
    /// The last entry of each kind.
    last_seen: HashMap<String, u64>,
    /// How many more entries the last block takes.
    room: u64,
}

impl Builder {
    /// An entry of a rare kind gets a block of its own, since those are what filters look for.
    fn push(&mut self, entry: &Entry, line: &[u8]) {
        let (Outline { blocks, ids }, kind) = (&mut self.outline, entry.event.kind());
        let rare = match self.last_seen.get_mut(kind) {
            Some(last) => entry.seq - std::mem::replace(last, entry.seq) > BLOCK_ENTRIES,
            None => self.last_seen.insert(kind.into(), entry.seq).is_none(),
        };
        let end_offset = blocks.last().map_or(0, |block| block.end_offset) + line.len() as u64 + 1;
        let (end_seq, time, last) = (entry.seq + 1, entry.time, entry.id.0);
        if rare || self.room == 0 {
            blocks.push(Block { end_offset, end_seq, last, earliest: time, latest: time, kinds: Vec::new() });
            self.room = if rare { 1 } else { BLOCK_ENTRIES };
        }
        self.room -= 1;
        let block = blocks.last_mut().expect("the first entry starts a block");
        (block.end_offset, block.end_seq, block.last) = (end_offset, end_seq, last);
        (block.earliest, block.latest) = (block.earliest.min(time), block.latest.max(time));
        if !block.kinds.iter().any(|known| known == kind) {
            block.kinds.push(kind.into());
        }
        ids.extend_from_slice(&entry.id.0[..2]);
    }
}

/// A plain file can be entered anywhere. A member of a zip has to be read up to the place.
enum Source<'a> {
    File(File),
    Member { input: Box<dyn Read + Send + 'a>, offset: u64 },
}

impl<'a> Source<'a> {
    fn open(ledger: &'a Reader, path: &str) -> io::Result<Self> {
        match ledger.files().on_disk(path) {
            Some(file) => File::open(file).map(Self::File),
            None => Ok(Self::Member { input: ledger.files().open(path)?, offset: 0 }),
        }
    }

    fn read(&mut self, start: u64, end: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (end - start) as usize];
        match self {
            Self::File(file) => {
                file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes))?
            }
            Self::Member { input, offset } => {
                io::copy(&mut input.take(start - std::mem::replace(offset, end)), &mut io::sink())?;
                input.read_exact(&mut bytes)?;
            }
        }
        Ok(bytes)
    }
}
