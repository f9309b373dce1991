//! Checks held-back labels before their task is frozen. Unusable ones would fail every submission.

use scoreproof_ledger::Result;
use scoreproof_ledger::task::MetricKind;

use super::index::{self, Columns};
use super::rows::number;
use super::table::{Seen, Table};

pub struct Shape {
    /// How many rows and columns predictions must have. Empty rows and an index are not counted.
    pub size: (usize, usize),
    /// Why the file may not mean what it is read as.
    pub doubt: Option<String>,
}

pub fn shape(text: &[u8], metric: MetricKind) -> Seen<Shape> {
    let read = || {
        let table = Table(Box::new(move || Ok(Box::new(text))));
        let columns = Columns::of(&table)?;
        let doubt = match index::first_empty_row(&table)? {
            Some(line) => Some(format!("is empty in line {line}: give that row its label, or remove the line")),
            None => (columns.first_may_be_index && metric != MetricKind::Accuracy).then(|| {
                "may have an index in its first column: head that column `index`, or write its labels with a decimal point".into()
            }),
        };
        let size = size_of(&index::without(&table, &columns.index, true), metric)?;
        Ok(size.map(|size| Shape { size, doubt }))
    };
    read().unwrap_or_else(|error: scoreproof_ledger::Error| Err(format!("cannot be read: {error}")))
}

fn size_of(table: &Table, metric: MetricKind) -> Result<Seen<(usize, usize)>> {
    let (numeric, mut source) = (metric != MetricKind::Accuracy, table.rows()?);
    let (mut read, mut rows, mut width, mut counts_up, mut last) = (0, 0, 0, true, None);
    while let Some(row) = source.next()? {
        read += 1;
        if read == 1 {
            width = row.width;
            if numeric && row.is_words() || !numeric && table.is_header_of_classes(table)? {
                continue;
            }
        }
        if row.width != width {
            return Ok(Err(format!(
                "has {} cells in row {read}, but {width} in row 1: keep one header, and write decimals with a point",
                row.width
            )));
        }
        if let Some(cell) = row
            .cells()
            .find(|cell| cell.is_empty() || *cell == index::EMPTY || numeric && number(cell).is_none())
        {
            let cell = String::from_utf8_lossy(cell);
            return Ok(Err(format!(
                "has `{cell:.40}` in row {read}: under one header, it may hold only the labels"
            )));
        }
        let first = row.cells().next().and_then(number);
        counts_up &= rows == 0 || last.map(|last: f64| last + 1.0) == first;
        (rows, last) = (rows + 1, first);
    }
    Ok(if rows == 0 {
        Err(if read == 0 { "has no rows" } else { "has only a header" }.into())
    } else if numeric && width > 1 && rows > 2 && counts_up {
        Err("numbers its rows in its first column, which would be scored too: head that column `index`"
            .into())
    } else if metric == MetricKind::R2 && table.metric(metric, table)?.is_err() {
        Err("has labels that do not vary, so R2 is undefined".into())
    } else {
        Ok((rows, width))
    })
}
