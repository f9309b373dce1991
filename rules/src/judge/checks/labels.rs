//! Checks held-back labels before their task is frozen. Unusable ones would fail every submission.

use scoreproof_ledger::Result;
use scoreproof_ledger::task::MetricKind;

use super::rows::number;
use super::table::{Seen, Table};

/// How many rows and columns predictions must have, or what is wrong. Empty rows are not counted.
pub fn shape(text: &[u8], metric: MetricKind) -> Seen<(usize, usize)> {
    let table = Table(Box::new(move || Ok(Box::new(text))));
    shape_of(&table, metric).unwrap_or_else(|error| Err(format!("cannot be read: {error}")))
}

fn shape_of(table: &Table, metric: MetricKind) -> Result<Seen<(usize, usize)>> {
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
        if let Some(cell) = row.cells().find(|cell| cell.is_empty() || numeric && number(cell).is_none()) {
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
        Err("numbers its rows in its first column, which would be scored too: remove that column".into())
    } else if metric == MetricKind::R2 && table.metric(metric, table)?.is_err() {
        Err("has labels that do not vary, so R2 is undefined".into())
    } else {
        Ok((rows, width))
    })
}
