//! Finds the header, the columns that name a row, and the rows of means among a file's lines.

use std::sync::LazyLock;

use regex::Regex;

use super::cell::{Notation, is_missing, is_numeric};
use super::{Column, Line, MAX_CELLS, Row, Table, column_key};
use crate::{Fault, Result};

/// Not every name that starts with "Mean": Mean Teacher is a method.
static MEAN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^\W*(?:(?:overall|grand|macro|column)[ -])?(?:mean|average|avg)s?(?:\W*$| ?\(| (?:over|of|across|score|all)\b)")
        .expect("the pattern is valid")
});

impl Line {
    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_numeric(cell)).count()
    }

    fn words(&self) -> usize {
        self.cells.iter().filter(|cell| !is_missing(cell) && !is_numeric(cell)).count()
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_header(&self) -> bool {
        self.numbers() == 0 && (self.words() >= 2 || (self.words() == 1 && self.cells[0].is_empty()))
    }

    /// It would otherwise pass for a heading, and go unchecked.
    fn is_row_in_one_cell(&self, width: usize) -> bool {
        let fits = |separator| {
            let parts: Vec<&str> = self.cell(0).rsplitn(width, separator).map(str::trim).collect();
            parts.len() == width && parts[..width - 1].iter().all(|part| is_numeric(part))
        };
        width > 2 && self.numbers() == 0 && self.filled() == 1 && [',', ';', '|', ' '].into_iter().any(fits)
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// `None` if the lines hold no table.
pub(super) fn table(name: &str, place: &str, mut lines: Vec<Line>) -> Result<Option<Table>> {
    lines.retain(|line| line.filled() > 0 && !(line.cell(0).starts_with("# ") && line.filled() < 3));
    let widest = lines.iter().map(Line::filled).max().unwrap_or(0);
    let mut header_seen = false;
    // A title such as `Exported,2026` is too narrow to be the first row of data.
    let Some(start) = lines.iter().position(|line| {
        header_seen |= line.is_header() && 2 * line.filled() >= widest.min(8);
        header_seen && line.numbers() > 0
    }) else {
        return Ok(None);
    };
    let mut body = lines.split_off(start);
    let headers: Vec<&Line> = lines.iter().filter(|line| line.is_header()).collect();
    let main = (0..headers.len()).max_by_key(|index| headers[*index].filled()).unwrap_or(0);
    let width = headers.iter().map(|line| line.cells.len()).max().unwrap_or(0);
    if width.saturating_mul(body.len() + headers.len()) > MAX_CELLS {
        return Err(super::too_many_cells().at(place));
    }
    let titles: Vec<String> = (0..width).map(|column| title(&headers, main, column)).collect();
    body.retain(|line| line.cells != headers[main].cells);
    if let Some(line) = body.iter().find(|line| line.cells.iter().skip(width).any(|cell| is_numeric(cell))) {
        let message = format!(
            "it has {} cells under a header of {width}; a decimal comma or a separator may lack its quotes",
            line.cells.len()
        );
        return Err(Fault::Unclear(message).at(format!("{place}, line {}", line.number)));
    }
    if let Some(line) = body.iter().find(|line| line.is_row_in_one_cell(width)) {
        let message = "it has another separator than the header".into();
        return Err(Fault::Unclear(message).at(format!("{place}, line {}", line.number)));
    }
    let data: Vec<&Line> = body.iter().filter(|line| line.numbers() > 0).collect();
    let column = |(index, title): (usize, String)| {
        let cells = || data.iter().map(|line| line.cell(index)).filter(|cell| !is_missing(cell));
        let numeric = 2 * cells().filter(|cell| is_numeric(cell)).count();
        Column { title, numeric: numeric >= cells().count() }
    };
    let columns: Vec<Column> = titles.into_iter().enumerate().map(column).collect();
    let mut keys: Vec<usize> = (0..width)
        .skip_while(|index| columns[*index].numeric)
        .take_while(|index| !columns[*index].numeric)
        .collect();
    let names_rows = |index: &usize| {
        !columns[*index].numeric
            && ["model", "system", "method", "agent"].contains(&&*column_key(&columns[*index].title))
    };
    if let Some(names) = (0..width).find(names_rows).filter(|names| !keys.contains(names)) {
        keys.insert(0, names);
    }
    let notation = Notation::of(body.iter().flat_map(|line| &line.cells));
    let heading = lines.last().filter(|line| line.filled() == 1).map(|line| line.cells.concat());
    let rows = rows(body, &keys, width, heading.unwrap_or_default());
    Ok(Some(Table { name: name.into(), place: place.into(), columns, keys, rows, notation }))
}

/// The lowest header that names the column. Those above group columns, or give a title.
fn title(headers: &[&Line], main: usize, column: usize) -> String {
    let is_unit = |text: &str| text.starts_with(['(', '[']) || !text.chars().any(char::is_alphanumeric);
    let mut order =
        headers[main..].iter().take(1).chain(&headers[main + 1..]).chain(headers[..main].iter().rev());
    order.find_map(|line| Some(line.cell(column)).filter(|text| !is_unit(text))).unwrap_or_default().into()
}

fn rows(body: Vec<Line>, keys: &[usize], width: usize, mut heading: String) -> Vec<Row> {
    let (mut rows, mut section, mut under_means) = (Vec::<Row>::new(), 0, false);
    for mut line in body {
        if line.numbers() == 0 {
            if line.filled() == 1 {
                under_means = line.cells.iter().any(|cell| MEAN.is_match(cell));
                heading = line.cells.concat();
                section += 1;
            }
            continue;
        }
        line.cells.resize(width, String::new());
        let mut key: Vec<String> = keys.iter().map(|column| line.cells[*column].clone()).collect();
        let total =
            key.iter().any(|cell| ["total", "totals", "sum", "grandtotal"].contains(&&*column_key(cell)));
        let mean = under_means || total || key.iter().any(|cell| MEAN.is_match(cell));
        // A name that spans rows is written only in the first of them.
        let spanned = key.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
        if let Some(above) = rows.last().filter(|above| !above.mean) {
            key[..spanned].clone_from_slice(&above.key[..spanned]);
        }
        let named: Vec<&str> = key.iter().map(String::as_str).filter(|cell| !cell.is_empty()).collect();
        let label = match named.split_first() {
            None => format!("line {}", line.number),
            Some((first, [])) => (*first).into(),
            Some((first, rest)) => format!("{first} ({})", rest.join(", ")),
        };
        rows.push(Row {
            line: line.number,
            label,
            key,
            cells: line.cells,
            mean,
            total,
            section,
            heading: heading.clone(),
        });
    }
    rows
}

impl Table {
    /// The sets of rows that a row of means could stand for, the likeliest first.
    pub(crate) fn averaged_by(&self, index: usize) -> Vec<Vec<usize>> {
        let mean = &self.rows[index];
        let in_group = |row: &Row| {
            let mut given = mean
                .key
                .iter()
                .zip(&row.key)
                .filter(|(own, _)| !is_missing(own) && !MEAN.is_match(own) && !mean.total);
            given.all(|(own, other)| super::same_name(own, other))
        };
        let select = |keep: &dyn Fn(usize, &Row) -> bool| -> Vec<usize> {
            self.rows
                .iter()
                .enumerate()
                .filter(|(at, row)| !row.mean && keep(*at, row))
                .map(|(at, _)| at)
                .collect()
        };
        let since = self.rows[..index].iter().rposition(|row| row.mean).map_or(0, |previous| previous + 1);
        let mut sets = vec![
            select(&|at, row| (since..index).contains(&at) && in_group(row)),
            select(&|_, row| row.section == mean.section && in_group(row)),
            select(&|_, row| in_group(row)),
        ];
        sets.retain(|set| !set.is_empty());
        let overall =
            mean.label.to_lowercase().contains("all") || self.rows.iter().skip(index).all(|row| row.mean);
        if sets.is_empty() || overall {
            sets.push(select(&|_, _| true));
        }
        sets.dedup();
        sets
    }

    /// For a table that has its systems across the top.
    pub(crate) fn transposed(&self) -> Result<Option<Self>> {
        let title =
            |column: &Column| if column.title.is_empty() { "name".into() } else { column.title.clone() };
        let line = |(index, column): (usize, &Column)| Line {
            number: index + 1,
            cells: std::iter::once(title(column))
                .chain(self.rows.iter().map(|row| row.cells[index].clone()))
                .collect(),
        };
        table(
            &self.name,
            &format!("{} (transposed)", self.place),
            self.columns.iter().enumerate().map(line).collect(),
        )
    }
}
