//! One table of an audit file, as formulas see it.

use std::collections::BTreeMap;

use super::formula::Cells;
use super::series::{Series, Value};
use crate::columns::{Columns, NamedProfile};
use crate::possible::Possible;
use crate::printed::{Printed, Reading};
use crate::scores::RowValues;
use crate::table::{Figures, Table, column_key, row_key};
use crate::{Error, Fault};

/// The key that tells apart the columns which a `*` matches.
const COLUMN_KEY: &str = "column";

pub(super) struct Sheet<'a> {
    pub table: &'a Table,
    pub profile: Option<(&'a NamedProfile, Columns)>,
    /// What the profile's audit recovered for each row.
    pub recovered: Vec<RowValues>,
    pub decimals: Option<u32>,
    /// Its figures are counts or ranks, so they were never rounded.
    pub exact: bool,
    pub reading: Reading,
}

/// The cells that `table[column, …]` picks.
pub(super) struct Selection {
    pub keys: Vec<String>,
    pub cells: Vec<Cell>,
}

pub(super) struct Cell {
    pub key: Vec<String>,
    pub row: usize,
    pub column: String,
    pub printed: Option<Printed>,
    value: Option<Value>,
}

/// A mistake in a formula, or a cell that cannot be read.
pub(super) enum Trouble {
    Formula(String),
    Table(Error),
}

impl From<String> for Trouble {
    fn from(why: String) -> Self {
        Self::Formula(why)
    }
}

impl Trouble {
    pub fn at(self, place: &str) -> Error {
        match self {
            Self::Formula(why) => Fault::AuditFile(why).at(place),
            Self::Table(error) => error,
        }
    }
}

impl Sheet<'_> {
    /// `current` is the column that `@` stands for. Rows of means are left out unless one is named.
    pub fn select(&self, cells: &Cells, current: Option<&str>) -> Result<Selection, Trouble> {
        let name = match current {
            None if cells.column.contains('@') => {
                return Err("`@` needs a list of `columns`".to_owned().into());
            }
            _ => cells.column.replace('@', current.unwrap_or_default()),
        };
        let (rows, kept) = self.rows(&cells.filters)?;
        let mut keys: Vec<String> =
            kept.iter().map(|key| column_key(&self.table.columns[self.table.keys[*key]].title)).collect();
        keys.extend(name.contains('*').then(|| COLUMN_KEY.into()));
        let mut selected = Vec::new();
        for (matched, index, node) in self.columns(&name)? {
            let figures: Figures = match index {
                Some(index) => self
                    .table
                    .figures(&[index], self.decimals, self.reading)
                    .map_err(Trouble::Table)?
                    .concat(),
                None => vec![None; self.table.rows.len()],
            };
            for row in rows.iter().copied() {
                let key = kept
                    .iter()
                    .map(|key| row_key(&self.table.rows[row].key[*key]))
                    .chain(matched.clone())
                    .collect();
                let printed = figures[row].clone();
                let value = match node {
                    Some(node) => self.recovered[row].get(node).cloned(),
                    None if self.exact => {
                        printed.as_ref().map(|printed| Possible::exactly(printed.value.clone()))
                    }
                    None => printed.as_ref().map(Printed::interval),
                };
                let column = index.map_or(&name, |index| &self.table.columns[index].title).clone();
                selected.push(Cell { key, row, column, printed, value: value.map(Value::plain) });
            }
        }
        Ok(Selection { keys, cells: selected })
    }

    /// The rows that pass the filters, and the keys that still tell them apart.
    fn rows(&self, filters: &[String]) -> Result<(Vec<usize>, Vec<usize>), String> {
        let table = self.table;
        let (mut rows, mut kept): (Vec<usize>, Vec<usize>) =
            ((0..table.rows.len()).collect(), (0..table.keys.len()).collect());
        for filter in filters {
            let (excluded, name) =
                filter.strip_prefix('!').map_or((false, filter.as_str()), |name| (true, name));
            let wanted = row_key(name);
            let has = |row: usize, key: usize| row_key(&table.rows[row].key[key]) == wanted;
            let key = (0..table.keys.len()).find(|key| (0..table.rows.len()).any(|row| has(row, *key)));
            let key = key.ok_or_else(|| format!("{} has no row `{name}`", table.name))?;
            rows.retain(|row| has(*row, key) != excluded);
            kept.retain(|other| excluded || *other != key);
        }
        if rows.iter().any(|row| !table.rows[*row].mean) {
            rows.retain(|row| !table.rows[*row].mean);
        }
        if rows.is_empty() {
            Err(format!("no row of {} is `{}`", table.name, filters.join(", ")))
        } else {
            Ok((rows, kept))
        }
    }

    /// For each column that `name` picks: what its `*` matched, its index if printed, and its node if it has one.
    fn columns(&self, name: &str) -> Result<Vec<Picked<'_>>, String> {
        let titles = || self.table.columns.iter().map(|column| column_key(&column.title)).enumerate();
        let node_of = |index: usize| {
            self.profile
                .as_ref()?
                .1
                .iter()
                .find(|(_, column)| **column == index)
                .map(|(node, _)| node.as_str())
        };
        let mut found: Vec<Picked> = match name.split_once('*') {
            Some((start, end)) => {
                let (start, end) = (column_key(start), column_key(end));
                let matched = titles().filter(|(index, _)| self.table.columns[*index].numeric).filter_map(
                    |(index, title)| {
                        Some((
                            Some(title.strip_prefix(&start)?.strip_suffix(&end)?.to_owned()),
                            Some(index),
                            node_of(index),
                        ))
                    },
                );
                matched.collect()
            }
            None => titles()
                .filter(|(_, title)| *title == column_key(name))
                .map(|(index, _)| (None, Some(index), node_of(index)))
                .collect(),
        };
        if let (true, Some((profile, columns))) = (found.is_empty(), &self.profile) {
            found.extend(
                profile
                    .nodes_named(name)
                    .first()
                    .map(|node| (None, columns.get(node).copied(), Some(node.as_str()))),
            );
        }
        if found.is_empty() {
            let titles: Vec<&str> = self.table.columns.iter().map(|column| column.title.as_str()).collect();
            return Err(format!("{} has no column `{name}`, only: {}", self.table.name, titles.join(", ")));
        }
        Ok(found)
    }
}

type Picked<'a> = (Option<String>, Option<usize>, Option<&'a str>);

impl Selection {
    pub fn series(self, table: &Table) -> Result<Series, String> {
        let mut rows = BTreeMap::new();
        for cell in self.cells {
            if rows.insert(cell.key, cell.value).is_some() {
                return Err(format!(
                    "{} has two cells for `{}` in column `{}`",
                    table.name, table.rows[cell.row].label, cell.column
                ));
            }
        }
        Ok(Series { keys: self.keys, rows })
    }
}
