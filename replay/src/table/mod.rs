//! The one table behind every view. It serialises as its JSON form, which is also what the report draws.

mod formats;
mod unicode;

pub use formats::{csv, latex, markdown};
use scoreproof_ledger::{Fraction, StreamId};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// What kind of table it is, such as `scores`. Several may share it.
    pub id: &'static str,
    pub title: String,
    /// The place among a leaderboard's boards of the one that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub board: Option<usize>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Column {
    pub title: String,
    /// Stands for the title where space is short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short: Option<String>,
    /// A heading that it shares with its neighbours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    pub numeric: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub cells: Vec<Cell>,
    /// It sums up the rows above.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub summary: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// What it sorts by. Set only where `text` is our own spelling of a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<Fraction>,
    /// From 0 to 1: how deeply a page colours it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shade: Option<f32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strong: bool,
    /// The run or evaluation whose evidence stands behind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<StreamId>,
    /// The node of that run's score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
}

impl Table {
    pub fn new(
        id: &'static str,
        title: impl Into<String>,
        columns: impl IntoIterator<Item = Column>,
    ) -> Self {
        let columns = columns.into_iter().collect();
        Self { id, title: title.into(), board: None, columns, rows: Vec::new(), notes: Vec::new() }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// A short row is filled up with blank cells.
    pub fn push(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut cells: Vec<Cell> = cells.into_iter().collect();
        assert!(cells.len() <= self.columns.len(), "a row of `{}` has too many cells", self.id);
        cells.resize_with(self.columns.len(), Cell::default);
        self.rows.push(Row { cells, summary: false });
    }

    pub(crate) fn push_summary(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push(cells);
        self.rows.last_mut().expect("a row was pushed").summary = true;
    }

    /// Marks the highest value in a column, unless no other is lower.
    pub(crate) fn mark_best(&mut self, column: usize) {
        let rows = self.rows.iter_mut().filter(|row| !row.summary);
        let cells: Vec<&mut Cell> = rows.map(|row| &mut row.cells[column]).collect();
        let values = || cells.iter().filter_map(|cell| cell.value);
        let best = values().reduce(f64::max).filter(|best| values().any(|value| value < *best));
        cells.into_iter().for_each(|cell| cell.strong = best.is_some() && cell.value == best);
    }

    /// Drops the columns in which no row has anything to say.
    pub fn without_blank_columns(mut self) -> Self {
        let used = |column: usize| self.rows.iter().any(|row| !row.cells[column].is_blank());
        let used: Vec<bool> = (0..self.columns.len()).map(used).collect();
        fn keep<T>(items: &mut Vec<T>, used: &[bool]) {
            let mut used = used.iter();
            items.retain(|_| used.next() == Some(&true));
        }
        keep(&mut self.columns, &used);
        self.rows.iter_mut().for_each(|row| keep(&mut row.cells, &used));
        self
    }

    /// What the short headings stand for.
    pub fn legend(&self) -> Option<String> {
        let spelled = |column: &Column| Some(format!("{}: {}", column.short.as_ref()?, column.title));
        let pairs: Vec<_> = self.columns.iter().filter_map(spelled).collect();
        (!pairs.is_empty()).then(|| pairs.join("; ") + ".")
    }
}

impl Column {
    pub fn text(title: impl Into<String>) -> Self {
        Self { title: title.into(), short: None, group: None, numeric: false }
    }

    pub fn number(title: impl Into<String>) -> Self {
        Self { numeric: true, ..Self::text(title) }
    }

    pub fn short(self, short: impl Into<String>) -> Self {
        Self { short: Some(short.into()).filter(|short| !short.eq_ignore_ascii_case(&self.title)), ..self }
    }

    pub fn group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    pub fn heading(&self) -> &str {
        self.short.as_ref().unwrap_or(&self.title)
    }
}

impl Cell {
    const ABSENT: &str = "–";

    /// There is no value, which is never zero.
    pub fn none() -> Self {
        Self::ABSENT.into()
    }

    pub fn count(count: usize) -> Self {
        Self::float(Some(count as f64), 0)
    }

    pub fn float(value: Option<f64>, decimals: u32) -> Self {
        let spell = |value| Self {
            text: format!("{value:.*}", decimals as usize),
            value: Some(value),
            ..Self::default()
        };
        value.filter(|value| value.is_finite()).map_or_else(Self::none, spell)
    }

    /// Rounded half to even.
    pub fn exact(exact: Option<&Fraction>, decimals: u32) -> Self {
        exact.map_or_else(Self::none, |exact| Self {
            text: exact.rounded(decimals),
            value: Some(exact.approximate()),
            exact: Some(exact.clone()),
            ..Self::default()
        })
    }

    /// With its sign.
    pub fn difference(exact: Option<&Fraction>, decimals: u32) -> Self {
        let cell = Self::exact(exact, decimals);
        if cell.value > Some(0.0) { Self { text: format!("+{}", cell.text), ..cell } } else { cell }
    }

    pub fn interval(bounds: Option<[f64; 2]>, decimals: u32) -> Self {
        let spell = |[low, high]: [f64; 2]| format!("[{low:.0$}, {high:.0$}]", decimals as usize).into();
        bounds.map_or_else(Self::none, spell)
    }

    /// A stream's short id, which leads to it.
    pub fn id(stream: StreamId) -> Self {
        Self::from(stream.short()).linked(stream, None)
    }

    pub(crate) fn shaded(self, share: f64) -> Self {
        Self { shade: Some(share as f32), ..self }
    }

    pub fn strong(self, strong: bool) -> Self {
        Self { strong, ..self }
    }

    pub fn linked(self, run: StreamId, node: Option<&str>) -> Self {
        Self { run: Some(run), node: node.map(Into::into), ..self }
    }

    fn is_blank(&self) -> bool {
        self.text.is_empty() || self.text == Self::ABSENT
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::none, Into::into)
    }
}
