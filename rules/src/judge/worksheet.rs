//! Worksheets as a judge has filled them in, and the vetoes in them.

use std::collections::BTreeMap;

use scoreproof_ledger::task::{Call, Worksheet};
use serde::{Deserialize, Serialize};

/// Cells by their columns' ids.
pub type Row = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Filled {
    Single(Row),
    Rows(Vec<Row>),
}

/// A cell that zeroes an item, whatever its rating.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Veto {
    pub worksheet: String,
    /// Counts from 1.
    pub row: usize,
    pub column: String,
    pub choice: String,
}

impl std::fmt::Display for Veto {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is {} in row {} of {}", self.column, self.choice, self.row, self.worksheet)
    }
}

impl Filled {
    pub fn rows(&self) -> &[Row] {
        match self {
            Self::Single(row) => std::slice::from_ref(row),
            Self::Rows(rows) => rows,
        }
    }

    /// The first veto in it.
    pub fn veto(&self, worksheet: &Worksheet) -> Option<Veto> {
        self.rows().iter().zip(1..).find_map(|(cells, row)| {
            worksheet.columns.iter().find_map(|column| {
                let choice = cells.get(&column.id).filter(|cell| column.vetoes.contains(cell))?.clone();
                Some(Veto { worksheet: worksheet.id.clone(), row, column: column.id.clone(), choice })
            })
        })
    }

    fn check(&self, worksheet: &Worksheet) -> Result<(), String> {
        if matches!(self, Self::Single(_)) != worksheet.single || self.rows().is_empty() {
            return Err(if worksheet.single { "must be one object" } else { "must be a list of rows" }.into());
        }
        for row in self.rows() {
            for column in &worksheet.columns {
                let cell = row.get(&column.id).ok_or_else(|| format!("has a row without `{}`", column.id))?;
                if !column.choices.is_empty() && !column.choices.contains(cell) {
                    return Err(format!("has a `{}` that is not one of its choices", column.id));
                }
            }
            if row.len() > worksheet.columns.len() {
                return Err("has a column that was not asked for".into());
            }
        }
        Ok(())
    }
}

/// Whether `filled` is the worksheets of `call`, all of them and no others.
pub(super) fn check(call: &Call, filled: &BTreeMap<String, Filled>) -> Result<(), String> {
    for worksheet in &call.worksheets {
        let checked =
            filled.get(&worksheet.id).map_or(Err("is missing".into()), |rows| rows.check(worksheet));
        checked.map_err(|fault| format!("worksheet `{}` {fault}", worksheet.id))?;
    }
    match filled.len() > call.worksheets.len() {
        true => Err("it has a worksheet that was not asked for".into()),
        false => Ok(()),
    }
}
