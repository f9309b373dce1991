//! The metrics that are recomputed from tables of predictions and labels.
//!
//! Sums run in file order with IEEE addition, multiplication and division only, which give the same
//! bits everywhere. The result is then taken at twelve decimal places and compared exactly.

use csv::ByteRecord;
use scoreproof_ledger::task::MetricKind;
use scoreproof_ledger::{Fraction, Result};

use super::plain::Plain;
use super::rows::{Row, Rows, number};
use crate::frozen::Text;

/// Far above the sums' rounding error, so that 0.6 - 0.5 meets a threshold of 0.1.
const KEPT_DECIMALS: usize = 12;
/// The two tables are parsed side by side, so many numbers at a time.
const BATCH_CELLS: usize = 1 << 17;

/// What a check saw, or why it could see nothing.
pub(super) type Seen<T> = std::result::Result<T, String>;

/// Opens its text, once for each pass over it.
pub(super) struct Table<'a>(pub Box<dyn Fn() -> Result<Text<'a>> + 'a>);

fn exact(value: f64) -> Seen<Fraction> {
    format!("{value:.KEPT_DECIMALS$}")
        .parse()
        .map_err(|_| "gives a result that is not a finite number".into())
}

/// The numbers under a header of words, if there is one.
struct Numbers<'a> {
    source: Rows<'a>,
    /// Reads in its place, up to the first block that is not plain.
    plain: Option<Plain>,
    /// Parsed, and not yet used.
    cells: Vec<f64>,
    rows_read: u64,
    rows: u64,
    /// Of the first row of numbers.
    width: usize,
    ragged: bool,
    fault: Option<String>,
    ended: bool,
}

impl Numbers<'_> {
    fn fill(&mut self) -> Result<()> {
        while let Some(plain) = self.plain.as_mut().filter(|_| self.cells.len() < BATCH_CELLS) {
            let Some(pieces) = plain.next(self.source.text())? else {
                // The general reader takes a byte order mark off what it reads first, which is right only at the top.
                let empty_line = Vec::from_iter((self.rows_read > 0).then_some(b'\n'));
                self.source.put_back([empty_line, std::mem::take(&mut plain.ahead)].concat());
                self.plain = None;
                break;
            };
            let rows = (pieces.iter().map(Vec::len).sum::<usize>() / plain.width) as u64;
            (self.width, self.rows, self.rows_read) = (plain.width, self.rows + rows, self.rows_read + rows);
            pieces.iter().for_each(|piece| self.cells.extend(piece));
        }
        while self.cells.len() < BATCH_CELLS && !self.ended {
            let Some(row) = self.source.next()? else {
                self.ended = true;
                break;
            };
            self.rows_read += 1;
            if self.rows_read == 1 && row.is_words() {
                continue;
            }
            let before = self.cells.len();
            self.cells.extend(row.cells().map_while(number));
            if self.rows == 0 {
                self.width = row.width;
            }
            self.rows += 1;
            self.ragged |= row.width != self.width;
            if self.cells.len() - before < row.width {
                self.fault =
                    Some(format!("has a cell in row {} that is not a finite number", self.rows_read));
                self.ended = true;
                self.source.drain()?;
            }
        }
        Ok(())
    }
}

impl<'a> Table<'a> {
    pub fn rows(&self) -> Result<Rows<'a>> {
        Rows::new(self.0()?)
    }

    fn numbers(&self) -> Result<Numbers<'a>> {
        let (mut source, cells) = (self.rows()?, Vec::new());
        let delimiter = source.delimiter;
        let (plain, has_header) = Plain::start(source.text(), delimiter)?;
        Ok(Numbers {
            source,
            cells,
            plain: Some(plain),
            rows_read: has_header.into(),
            rows: 0,
            width: 0,
            ragged: false,
            fault: None,
            ended: false,
        })
    }

    /// Visits each cell with its column and its counterpart in `other`, and returns how many there are.
    fn paired(&self, other: &Table, mut visit: impl FnMut(usize, f64, f64)) -> Result<Seen<u64>> {
        let (mut own, mut other, mut column) = (self.numbers()?, other.numbers()?, 0);
        while !(own.ended && other.ended) {
            let filled = rayon::join(|| own.fill(), || other.fill());
            filled.0.and(filled.1)?;
            let pairs = own.cells.len().min(other.cells.len());
            for (own_cell, other_cell) in own.cells.drain(..pairs).zip(other.cells.drain(..pairs)) {
                visit(column, own_cell, other_cell);
                column = if column + 1 < other.width { column + 1 } else { 0 };
            }
            // The longer table is read on only for its faults and its length.
            if own.ended && own.cells.is_empty() || other.ended && other.cells.is_empty() {
                own.cells.clear();
                other.cells.clear();
            }
        }
        let fits = own.rows > 0
            && (own.rows, own.width) == (other.rows, other.width)
            && !own.ragged
            && !other.ragged;
        Ok(match (own.fault, other.fault) {
            (Some(fault), _) => Err(fault),
            (_, Some(fault)) => Err(format!("is compared with a table that {fault}")),
            _ if fits => Ok(own.rows * own.width as u64),
            _ => Err(format!("does not have {} rows of {} numbers", other.rows, other.width)),
        })
    }

    fn column_means(&self) -> Result<Vec<f64>> {
        let (mut numbers, mut sums) = (self.numbers()?, Vec::new());
        while !numbers.ended {
            numbers.fill()?;
            sums.resize(numbers.width, 0.0);
            for row in numbers.cells.chunks(numbers.width.max(1)) {
                sums.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
            }
            numbers.cells.clear();
        }
        Ok(sums.into_iter().map(|sum| sum / numbers.rows as f64).collect())
    }

    pub fn largest_difference(&self, other: &Table) -> Result<Seen<Fraction>> {
        let mut largest = 0.0_f64;
        let cells = self.paired(other, |_, own, other| largest = largest.max((own - other).abs()))?;
        Ok(cells.and_then(|_| exact(largest)))
    }

    pub fn metric(&self, metric: MetricKind, labels: &Table) -> Result<Seen<Fraction>> {
        let (mut residual, mut spread) = (0.0, 0.0);
        match metric {
            MetricKind::Accuracy => self.accuracy(labels),
            MetricKind::MeanAbsoluteError => {
                let cells = self.paired(labels, |_, own, label| residual += (own - label).abs())?;
                Ok(cells.and_then(|cells| exact(residual / cells as f64)))
            }
            MetricKind::R2 => {
                let (means, square) = (labels.column_means()?, |difference: f64| difference * difference);
                let cells = self.paired(labels, |column, own, label| {
                    residual += square(own - label);
                    spread += square(label - means[column]);
                })?;
                Ok(cells.and_then(|_| exact(1.0 - residual / spread)))
            }
        }
    }

    /// Labels can be words, so a header is known otherwise: it is a first row of `table` that no label repeats.
    pub fn is_header_of_classes(&self, table: &Table) -> Result<bool> {
        let first = table.rows()?.next()?.map(|row| row.cells().collect::<ByteRecord>());
        let Some(first) = first.filter(|first| first.iter().all(|cell| number(cell).is_none())) else {
            return Ok(false);
        };
        let mut labels = self.rows()?;
        labels.next()?;
        while let Some(label) = labels.next()? {
            if Row::of(&first).is_same(label) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn accuracy(&self, labels: &Table) -> Result<Seen<Fraction>> {
        let labels_have_header = labels.is_header_of_classes(labels)?;
        let compare = |has_header| -> Result<(bool, i64, i64)> {
            let (mut own, mut labels) = (self.rows()?, labels.rows()?);
            for (rows, _) in
                [(&mut own, has_header), (&mut labels, labels_have_header)].into_iter().filter(|it| it.1)
            {
                rows.next()?;
            }
            let (mut as_many, mut right, mut expected) = (true, 0, 0);
            while let Some(label) = labels.next()? {
                expected += 1;
                match own.next()? {
                    Some(own) => right += i64::from(own.is_same(label)),
                    None => as_many = false,
                }
            }
            as_many &= own.next()?.is_none();
            own.drain().map(|()| (as_many, right, expected))
        };
        let past_header = labels.is_header_of_classes(self)?.then(|| compare(true)).transpose()?;
        Ok(match past_header.filter(|(as_many, ..)| *as_many).map_or_else(|| compare(false), Ok)? {
            (true, right, expected @ 1..) => Ok(Fraction::new(right, expected)),
            (.., expected) => Err(format!("does not have {expected} rows")),
        })
    }
}
