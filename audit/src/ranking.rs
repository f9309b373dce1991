//! Reads people's ranks of systems, from a table in any form that an audit takes.

use std::path::Path;

use scoreproof_ledger::Fraction;
use scoreproof_replay::leaderboard::Ranking;

use super::printed::Reading;
use super::table::{self, Table};
use super::{Result, read_small};

/// The file's first table with its systems down the side and, if it can be, across the top.
pub fn read_ranking(path: &Path) -> Result<Vec<Ranking>> {
    let table = table::read(path, &read_small(&crate::Store::Disk, path)?)?.swap_remove(0);
    let across = table.transposed().ok().flatten().and_then(|table| ranking(&table).ok());
    Ok([ranking(&table)?].into_iter().chain(across).collect())
}

fn ranking(table: &Table) -> Result<Ranking> {
    let numeric: Vec<usize> =
        (0..table.columns.len()).filter(|index| table.columns[*index].numeric).collect();
    let figures = table.figures(&numeric, None, Reading::Narrow)?;
    let columns = numeric.iter().zip(figures).map(|(index, figures)| {
        let ranks = figures.into_iter().map(|printed| Some(Fraction(printed?.value).approximate()));
        (table.columns[*index].title.clone(), ranks.collect())
    });
    Ok(Ranking {
        systems: table.rows.iter().map(|row| row.label.clone()).collect(),
        columns: columns.collect(),
    })
}
