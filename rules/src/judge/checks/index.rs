//! Scores tables as pandas, R and spreadsheets save them: an index is left out, and an empty row is not lost.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use scoreproof_ledger::task::MetricKind;
use scoreproof_ledger::{At as _, Fraction, Result};

use super::rows::{Rows, any_number};
use super::table::{Seen, Table};
use crate::frozen::{MAX_READ_BYTES, Text};

const INDEX_WORDS: [&str; 10] =
    ["id", "idx", "index", "key", "no", "number", "row", "sample", "unnamed", "uuid"];
/// So many rows show whether a column only tells rows apart.
const SAMPLED_ROWS: usize = 1000;
/// Stands in an empty cell. No label is like it.
pub(super) const EMPTY: &[u8] = b"(empty)";

pub(super) struct Columns {
    pub width: usize,
    /// Those that the header calls an index, or leaves unnamed.
    pub index: Vec<usize>,
    /// The first is not called an index, but holds distinct whole numbers where another column does not.
    pub first_may_be_index: bool,
}

impl Columns {
    pub fn of(table: &Table) -> Result<Self> {
        let (mut source, mut rows) = (table.rows()?, Vec::<Vec<Vec<u8>>>::new());
        let mut room = MAX_READ_BYTES as usize / 64;
        while let Some(row) =
            source.next()?.filter(|_| rows.len() <= SAMPLED_ROWS && (room > 0 || rows.len() < 2))
        {
            rows.push(row.cells().map(Vec::from).collect());
            room = room.saturating_sub(row.cells().map(|cell| cell.len() + 1).sum());
        }
        let Some((header, rows)) = rows.split_first() else {
            return Ok(Self { width: 0, index: Vec::new(), first_may_be_index: false });
        };
        let column = |place: usize| rows.iter().filter_map(move |row| row.get(place));
        let is_whole = |cell: &Vec<u8>| cell.iter().all(u8::is_ascii_digit);
        let tells_apart = |place| {
            BTreeSet::from_iter(column(place)).len() == rows.len()
                && column(place).all(|cell| is_whole(cell) || any_number(cell).is_none())
        };
        let is_index = |(place, name): &(usize, &Vec<u8>)| match crate::literature::words(
            &String::from_utf8_lossy(name),
        ) {
            _ if name.is_empty() || *name == b"#" => *place == 0 || tells_apart(*place),
            words => {
                let is_called = words.split(' ').any(|word| INDEX_WORDS.contains(&word))
                    || name.ends_with(b"Id")
                    || name.ends_with(b"ID");
                is_called && tells_apart(*place)
            }
        };
        let mut index: Vec<usize> =
            header.iter().enumerate().filter(is_index).map(|(place, _)| place).collect();
        index.truncate(header.len() - 1);
        let first_may_be_index = index.is_empty()
            && rows.len() > 1
            && tells_apart(0)
            && column(0).all(is_whole)
            && (1..header.len()).any(|place| !column(place).all(is_whole) || !tells_apart(place));
        Ok(Self { width: header.len(), index, first_may_be_index })
    }
}

/// Text that `next` gives a piece at a time, until it gives none.
struct Pieces<Next>(Next, Cursor<Vec<u8>>);

impl<Next: FnMut(&mut Vec<u8>) -> io::Result<()>> Read for Pieces<Next> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.fill_buf()?.is_empty() {
            self.1.set_position(0);
            self.1.get_mut().clear();
            self.0(self.1.get_mut())?;
        }
        self.1.read(buffer)
    }
}

fn pieces<'a>(next: impl FnMut(&mut Vec<u8>) -> io::Result<()> + Send + 'a) -> Text<'a> {
    Box::new(BufReader::new(Pieces(next, Cursor::default())))
}

/// `table` without the columns in `index`. With `has_header`, its first row becomes one that cannot pass for numbers.
pub(super) fn without<'a>(table: &'a Table<'_>, index: &'a [usize], has_header: bool) -> Table<'a> {
    Table(Box::new(move || {
        if index.is_empty() {
            return table.0().map(|text| text as Text);
        }
        let (mut rows, mut is_header): (Rows, _) = (table.rows()?, has_header);
        Ok(pieces(move |piece| {
            let mut writer =
                csv::WriterBuilder::new().flexible(true).delimiter(rows.delimiter).from_writer(piece);
            let mut room = 1_usize << 16;
            while room > 0
                && let Some(row) = rows.next().map_err(io::Error::other)?
            {
                let kept = row.cells().enumerate().filter(|(place, _)| !index.contains(place));
                let mut kept = kept.map(|(_, cell)| if is_header { b"(header)" } else { cell }).peekable();
                let filler = kept.peek().is_none().then_some(EMPTY);
                writer.write_record(
                    kept.chain(filler).inspect(|cell| room = room.saturating_sub(cell.len() + 1)),
                )?;
                is_header = false;
            }
            writer.flush()
        }))
    }))
}

fn is_empty_row(line: &[u8]) -> bool {
    line.iter().all(|byte| byte.is_ascii_whitespace() || b",;\"".contains(byte))
}

fn next_line(text: &mut Text, line: &mut Vec<u8>) -> io::Result<bool> {
    Ok(text.take(MAX_READ_BYTES).read_until(b'\n', line)? > 0)
}

/// The first line that is an empty row but may be meant as one: a quoted empty cell, or a gap among other rows.
pub(super) fn first_empty_row(table: &Table) -> Result<Option<u64>> {
    let (mut text, mut line) = (table.0()?, Vec::new());
    let (mut number, mut last_filled, mut gap, mut has_neighbours) = (0, None, None, false);
    // A gap under the first line sets off a header, and a row of several columns would keep its separators.
    let mut may_be_row = false;
    while next_line(&mut text, &mut line).at("a table")? {
        number += 1;
        if !is_empty_row(&line) {
            let before = last_filled.replace(number);
            has_neighbours |= before == Some(number - 1);
            gap = gap.or(before.map(|before| before + 1).filter(|after| may_be_row && *after < number));
            may_be_row = (before.is_some() || any_number(line.trim_ascii()).is_some())
                && !line.iter().any(|byte| b",;\t".contains(byte));
        } else if line.contains(&b'"') {
            return Ok(Some(number));
        }
        line.clear();
    }
    // A file with a gap after every row is only double-spaced.
    Ok(gap.filter(|_| has_neighbours))
}

pub(super) fn metric(metric: MetricKind, predictions: &Table, labels: &Table) -> Result<Seen<Fraction>> {
    let (own, theirs) = (Columns::of(predictions)?, Columns::of(labels)?);
    let own_index = match own.width {
        width if width + theirs.index.len() == theirs.width => &[][..],
        width if own.index.is_empty() && width == theirs.width => &theirs.index,
        _ => &own.index,
    };
    let labels = without(labels, &theirs.index, true);
    let score = |table: &Table| without(table, own_index, !own.index.is_empty()).metric(metric, &labels);
    let scored = score(predictions)?;
    let Some(empty) = scored.as_ref().err().map(|_| first_empty_row(predictions)).transpose()?.flatten()
    else {
        return Ok(scored);
    };
    // Where that gives each label a row, an empty one is an answer that is wrong.
    let filled = Table(Box::new(|| {
        let mut text = predictions.0()?;
        Ok(pieces(move |line| {
            if next_line(&mut text, line)? && is_empty_row(line) {
                *line = [EMPTY, b"\n"].concat();
            }
            Ok(())
        }))
    }));
    Ok(score(&filled)?.or(scored.map_err(|why| format!("{why}, and its line {empty} is empty"))))
}
