//! A buffered file that keeps its buffer across short seeks.
//!
//! The zip reader seeks twice for each member, and `BufReader` would read its buffer again each time.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::results::files::Seekable;

pub(super) struct Buffered {
    input: BufReader<Box<dyn Seekable>>,
    position: u64,
}

impl Buffered {
    /// `file` must be at its start.
    pub fn new(file: Box<dyn Seekable>) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, file), position: 0 }
    }
}

impl Read for Buffered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for Buffered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let step = match to {
            SeekFrom::Start(place) => place.checked_signed_diff(self.position),
            SeekFrom::Current(step) => Some(step),
            SeekFrom::End(_) => None,
        };
        self.position = match step {
            Some(step) => self.input.seek_relative(step).map(|()| self.position.wrapping_add_signed(step))?,
            None => self.input.seek(to)?,
        };
        Ok(self.position)
    }
}
