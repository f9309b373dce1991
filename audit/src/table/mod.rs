//! Tables as people publish and save them: CSV, TSV, xlsx, Markdown and LaTeX.

mod cell;
mod html;
mod latex;
mod layout;
mod text;
mod workbook;

use std::path::Path;

use super::error::At as _;
use super::printed::{Printed, Reading};
use super::{Fault, Result};

const MAX_CELLS: usize = 1_000_000;
/// With this many figures, a last digit that is always zero is padding, not chance.
const ENOUGH_TO_SHOW_PADDING: usize = 8;

/// One row as its file has it.
struct Line {
    number: usize,
    cells: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Table {
    /// The file's stem, and the sheet or number where a file has several tables.
    pub name: String,
    /// For messages.
    pub place: String,
    pub columns: Vec<Column>,
    /// The columns that together name a row.
    pub keys: Vec<usize>,
    pub rows: Vec<Row>,
    notation: cell::Notation,
}

#[derive(Clone)]
pub(super) struct Column {
    pub title: String,
    pub numeric: bool,
}

#[derive(Clone)]
pub(super) struct Row {
    line: usize,
    pub label: String,
    pub key: Vec<String>,
    cells: Vec<String>,
    /// It is labelled as the mean of other rows.
    pub mean: bool,
    /// Its label leaves open whether it is their mean or their sum.
    pub total: bool,
    /// Counts the headings above it.
    section: usize,
    /// The last of them.
    pub heading: String,
}

/// The numbers of one column, row by row.
pub(super) type Figures = Vec<Option<Printed>>;

fn too_many_cells() -> Fault {
    Fault::TooLarge("a million cells in a table")
}

/// Every table in a file, whose kind is told by its content.
pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Vec<Table>> {
    read_each(path, bytes)?.into_iter().collect()
}

/// The same, where one that cannot be read hides no other. There is at least one.
pub(super) fn read_each(path: &Path, bytes: &[u8]) -> Result<Vec<Result<Table>>> {
    let place = path.display().to_string();
    let parts = if bytes.starts_with(super::ZIP_MAGIC) {
        workbook::sheets(bytes).at(&place)?
    } else {
        let text = super::decode(bytes).at(&place)?;
        if text
            .trim_start_matches(['[', ' ', '\r', '\n'])
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with('"'))
        {
            return Err(Fault::NotResults.at(place));
        }
        // One row alone could fill the memory. A cell may hold a decimal comma.
        if b",|;\t\n".iter().any(|mark| text.bytes().filter(|byte| byte == mark).count() > 2 * MAX_CELLS) {
            return Err(too_many_cells().at(place));
        }
        let mut found = Vec::from_iter(
            [latex::tables(&text), text::markdown(&text), html::tables(&text)].into_iter().flatten(),
        );
        found.sort_by_key(|lines| lines.first().map(|line| line.number));
        if found.iter().flatten().map(|line| line.cells.len()).sum::<usize>() > MAX_CELLS {
            return Err(too_many_cells().at(place));
        }
        if found.is_empty() && text.contains("\\begin{tabular") {
            return Err(Fault::CutOff("its `tabular` never ends".into()).at(place));
        }
        if found.is_empty() {
            found.push(text::delimited(&text).at(&place)?);
        }
        (1..).map(|number: usize| number.to_string()).zip(found).collect()
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let (mut tables, several) = (Vec::new(), parts.len() > 1);
    for (part, lines) in parts {
        let suffix = if several { format!("#{part}") } else { String::new() };
        tables.extend(
            layout::table(&format!("{stem}{suffix}"), &format!("{place}{suffix}"), lines).transpose(),
        );
    }
    match &mut tables[..] {
        [] => return Err(Fault::NoTable.at(place)),
        [Ok(only)] => only.name = stem.into(),
        _ => {}
    }
    Ok(tables)
}

/// A column's name without letter case, punctuation or `&`.
pub(super) fn column_key(title: &str) -> String {
    title.replace('&', "and").to_lowercase().chars().filter(|character| character.is_alphanumeric()).collect()
}

/// A row's name without letter case, spaces and dashes. Dots count: 5.5 is not 55.
pub(super) fn row_key(name: &str) -> String {
    name.to_lowercase()
        .chars()
        .filter(|character| character.is_alphanumeric() || ".+#".contains(*character))
        .collect()
}

pub(super) fn same_name(first: &str, second: &str) -> bool {
    row_key(first) == row_key(second)
}

impl Table {
    /// Reads several columns. `usual` is the number of decimals that such tables are known to print.
    ///
    /// A figure with fewer decimals than its column has dropped its zeros. Where the column's
    /// precision is not the usual one that is only likely, and the wide reading does not assume it.
    pub fn figures(&self, columns: &[usize], usual: Option<u32>, reading: Reading) -> Result<Vec<Figures>> {
        let mut figures =
            columns.iter().map(|column| self.read_column(*column)).collect::<Result<Vec<_>>>()?;
        let significant = |printed: &Printed| {
            printed.text.split_once('.').map_or(0, |(_, part)| part.trim_end_matches(['%', '0']).len() as u32)
        };
        if figures.iter().flatten().flatten().count() >= ENOUGH_TO_SHOW_PADDING {
            let most =
                figures.iter().flatten().flatten().map(significant).chain(usual).max().unwrap_or(0).max(1);
            figures
                .iter_mut()
                .flatten()
                .flatten()
                .for_each(|printed| printed.decimals = printed.decimals.min(most));
        }
        let decimals = |printed: &Option<Printed>| printed.as_ref().map_or(0, |printed| printed.decimals);
        for column in &mut figures {
            let body = column.iter().zip(&self.rows).filter(|(_, row)| !row.mean);
            let most = body.map(|(printed, _)| decimals(printed)).max().unwrap_or(0);
            if reading == Reading::Narrow || usual == Some(most) {
                column.iter_mut().flatten().for_each(|printed| printed.decimals = printed.decimals.max(most));
            }
        }
        Ok(figures)
    }

    /// A column's figures as they are printed, less those that are none.
    pub fn readable(&self, column: usize) -> Figures {
        self.rows.iter().map(|row| self.notation.read(&row.cells[column]).ok().flatten()).collect()
    }

    fn read_column(&self, column: usize) -> Result<Figures> {
        let read = |row: &Row| {
            self.notation.read(&row.cells[column]).map_err(|why| {
                Fault::Unclear(why)
                    .at(format!("{}, line {}, column `{}`", self.place, row.line, self.columns[column].title))
            })
        };
        self.rows.iter().map(read).collect()
    }

    /// Gives each part of cells such as `4/3` a column of its own, named `COLUMN PART`.
    pub fn split(&mut self, parts: &[String]) {
        for index in 0..self.columns.len() {
            let is_joined = |cell: &str| cell.split('/').count() == parts.len() && cell::is_numeric(cell);
            if parts.len() < 2 || !self.rows.iter().any(|row| is_joined(&row.cells[index])) {
                continue;
            }
            for (position, part) in parts.iter().enumerate() {
                self.columns
                    .push(Column { title: format!("{} {part}", self.columns[index].title), numeric: true });
                for row in &mut self.rows {
                    let whole = &row.cells[index];
                    // Anything else stays whole, so that reading it fails or finds it missing.
                    let text = match whole.split('/').nth(position).filter(|_| is_joined(whole)) {
                        Some(text) => text.trim().into(),
                        None if cell::is_missing(whole) => String::new(),
                        None => format!("{whole} (not {})", parts.join("/")),
                    };
                    row.cells.push(text);
                }
            }
        }
    }
}

/// A number that is quoted on its own.
pub(super) fn figure(text: &str) -> std::result::Result<Printed, String> {
    cell::Notation::default().read(&cell::plain(text))?.ok_or_else(|| format!("`{text}` is not a number"))
}
