//! Reads a table a row at a time, so that its size costs no memory.

use std::io::{self, BufRead, Cursor, Read as _, Take};

use csv::ByteRecord;
use scoreproof_ledger::{At as _, Error, Result};

use crate::frozen::{MAX_READ_BYTES, Text};

/// What the parser may have read ahead of a row.
const BUFFER_BYTES: usize = 256 << 10;
const PLACE: &str = "a table";

pub(super) struct Rows<'a> {
    reader: csv::Reader<Take<io::Chain<Cursor<Vec<u8>>, Text<'a>>>>,
    record: ByteRecord,
    pub delimiter: u8,
}

/// Its cells are trimmed, and the empty ones at its end dropped: a spreadsheet may end each line with a separator.
#[derive(Clone, Copy)]
pub(super) struct Row<'r> {
    record: &'r ByteRecord,
    pub width: usize,
}

pub(super) fn any_number(cell: &[u8]) -> Option<f64> {
    str::from_utf8(cell).ok()?.parse().ok()
}

pub(super) fn number(cell: &[u8]) -> Option<f64> {
    any_number(cell).filter(|number| number.is_finite())
}

impl<'a> Rows<'a> {
    /// Cells are parted by the first of tab, semicolon and comma that the first line has.
    pub fn new(mut text: Text<'a>) -> Result<Self> {
        let (mut head, mut start) = (Vec::new(), 0);
        let mut within_limit = text.by_ref().take(MAX_READ_BYTES);
        while within_limit.read_until(b'\n', &mut head).at(PLACE)? > 0
            && head[start..].trim_ascii().is_empty()
        {
            start = head.len();
        }
        let delimiter = [b'\t', b';'].into_iter().find(|byte| head[start..].contains(byte)).unwrap_or(b',');
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter).buffer_capacity(BUFFER_BYTES);
        Ok(Self {
            reader: builder.from_reader(Cursor::new(head).chain(text).take(0)),
            record: ByteRecord::new(),
            delimiter,
        })
    }

    /// Empty rows are passed over.
    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        loop {
            self.reader.get_mut().set_limit(MAX_READ_BYTES + 2 * BUFFER_BYTES as u64);
            let read =
                self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => io::Error::other(format!("{other:?}")),
                });
            if self.reader.get_ref().limit() == 0 {
                return Err(Error::PastLimit("a table has a row of over 64 MiB".into()));
            } else if !read.at(PLACE)? {
                return Ok(None);
            } else if let Some(last) = self.record.iter().rposition(|cell| !cell.trim_ascii().is_empty()) {
                return Ok(Some(Row { record: &self.record, width: last + 1 }));
            }
        }
    }

    /// The text itself, for a quicker reader to take from before the first call of [`Self::next`].
    pub fn text(&mut self) -> &mut (impl io::Read + Send + use<'a>) {
        self.reader.get_mut().get_mut()
    }

    /// Puts back what that reader took and did not use.
    pub fn put_back(&mut self, mut bytes: Vec<u8>) {
        let head = self.reader.get_mut().get_mut().get_mut().0;
        bytes.extend(&head.get_ref()[head.position() as usize..]);
        let text = std::mem::replace(self.reader.get_mut().get_mut().get_mut().1, Box::new(io::empty()));
        *self.reader.get_mut().get_mut() = Cursor::new(bytes).chain(text);
    }

    /// Reads the rest unparsed. Only at its end is a blob known to be undamaged.
    pub fn drain(&mut self) -> Result<()> {
        io::copy(self.text(), &mut io::sink()).map(drop).at(PLACE)
    }
}

impl<'r> Row<'r> {
    pub fn of(record: &'r ByteRecord) -> Self {
        Self { record, width: record.len() }
    }

    pub fn cells(self) -> impl Iterator<Item = &'r [u8]> {
        self.record.iter().take(self.width).map(<[u8]>::trim_ascii)
    }

    pub fn is_words(self) -> bool {
        self.cells().all(|cell| any_number(cell).is_none())
    }

    pub fn is_same(self, label: Row) -> bool {
        let same = |(own, label): (&[u8], &[u8])| {
            own == label
                || number(own).is_some_and(|own| Some(own) == number(label))
                || !own.is_ascii() && String::from_utf8_lossy(own) == String::from_utf8_lossy(label)
        };
        self.width == label.width && self.cells().zip(label.cells()).all(same)
    }
}
