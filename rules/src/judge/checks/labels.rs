//! Checks held-back labels before their task is frozen. Unusable ones would fail every submission.

use scoreproof_ledger::task::MetricKind;

use super::table::{Table, number};

/// How many rows and columns predictions must have, or what is wrong. Empty rows are not counted.
pub fn shape(text: &str, metric: MetricKind) -> Result<(usize, usize), String> {
    let table = Table::parse(text)?;
    let (first, numeric) = (table.rows.first().ok_or("has no rows")?, metric != MetricKind::Accuracy);
    let header =
        usize::from(if numeric { table.has_words_on_top() } else { table.is_header_of_classes(first) });
    for (row, number_of_row) in table.rows.iter().zip(1..).skip(header) {
        if row.len() != first.len() {
            return Err(format!(
                "has {} cells in row {number_of_row}, but {} in row 1: keep one header, and write decimals with a point",
                row.len(),
                first.len()
            ));
        }
        if let Some(cell) = row.iter().find(|cell| cell.is_empty() || numeric && number(cell).is_none()) {
            return Err(format!(
                "has `{cell:.40}` in row {number_of_row}: under one header, it may hold only the labels"
            ));
        }
    }
    let rows = &table.rows[header..];
    let counts_up =
        rows.windows(2).all(|pair| number(&pair[0][0]).map(|last| last + 1.0) == number(&pair[1][0]));
    if rows.is_empty() {
        Err("has only a header".into())
    } else if numeric && first.len() > 1 && rows.len() > 2 && counts_up {
        Err("numbers its rows in its first column, which would be scored too: remove that column".into())
    } else if table.metric(metric, &table).is_err() {
        Err("has labels that do not vary, so R2 is undefined".into())
    } else {
        Ok((rows.len(), first.len()))
    }
}
