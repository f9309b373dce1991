//! Tables of predictions and labels, and the metrics that are recomputed from them.
//!
//! Sums run in file order with IEEE addition, multiplication and division only, which give the same
//! bits everywhere. The result is then taken at twelve decimal places and compared exactly.

use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::MetricKind;

/// Far above the sums' rounding error, so that 0.6 - 0.5 meets a threshold of 0.1.
const KEPT_DECIMALS: usize = 12;

pub(super) struct Table {
    pub rows: Vec<csv::StringRecord>,
}

pub(super) fn number(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}

fn exact(value: f64) -> Result<Fraction, String> {
    format!("{value:.KEPT_DECIMALS$}")
        .parse()
        .map_err(|_| "gives a result that is not a finite number".into())
}

impl Table {
    /// Cells are parted by the first of tab, semicolon and comma that the first line has.
    pub fn parse(text: &str) -> Result<Self, String> {
        let first_line = text.lines().find(|line| !line.trim_ascii().is_empty()).unwrap_or_default();
        let delimiter =
            [b'\t', b';'].into_iter().find(|byte| first_line.as_bytes().contains(byte)).unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(delimiter);
        let mut rows = Vec::new();
        for row in reader.from_reader(text.as_bytes()).into_records() {
            let row = row.map_err(|_| "is not a table")?;
            // A spreadsheet may end each line with a separator.
            let cells: Vec<_> = row.iter().map(str::trim_ascii).collect();
            if let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) {
                rows.push(cells[..=last].iter().collect());
            }
        }
        Ok(Self { rows })
    }

    pub(crate) fn has_words_on_top(&self) -> bool {
        self.rows.first().is_some_and(|row| row.iter().all(|cell| cell.parse::<f64>().is_err()))
    }

    /// The rows under a header of words, if there is one.
    fn numbers(&self) -> Result<Vec<Vec<f64>>, String> {
        let row = |(index, row): (usize, &csv::StringRecord)| {
            row.iter()
                .map(number)
                .collect::<Option<_>>()
                .ok_or_else(|| format!("has a cell in row {} that is not a finite number", index + 1))
        };
        self.rows.iter().enumerate().skip(self.has_words_on_top().into()).map(row).collect()
    }

    /// Each cell with its column and its counterpart in `other`.
    fn paired(&self, other: &Self) -> Result<Vec<(usize, f64, f64)>, String> {
        let (own, other) =
            (self.numbers()?, other.numbers().map_err(|why| format!("is compared with a table that {why}"))?);
        let columns = other.first().map_or(0, Vec::len);
        if own.is_empty()
            || own.len() != other.len()
            || own.iter().chain(&other).any(|row| row.len() != columns)
        {
            return Err(format!("does not have {} rows of {columns} numbers", other.len()));
        }
        let cells = own.iter().flatten().zip(other.iter().flatten()).enumerate();
        Ok(cells.map(|(index, (own, other))| (index % columns, *own, *other)).collect())
    }

    pub(crate) fn largest_difference(&self, other: &Self) -> Result<Fraction, String> {
        exact(self.paired(other)?.iter().map(|(_, own, other)| (own - other).abs()).fold(0.0, f64::max))
    }

    pub fn metric(&self, metric: MetricKind, labels: &Self) -> Result<Fraction, String> {
        match metric {
            MetricKind::Accuracy => self.accuracy(labels),
            MetricKind::MeanAbsoluteError => {
                let cells = self.paired(labels)?;
                exact(
                    cells.iter().map(|(_, own, label)| (own - label).abs()).sum::<f64>() / cells.len() as f64,
                )
            }
            MetricKind::R2 => {
                let cells = self.paired(labels)?;
                let mut sums = vec![0.0; cells.last().map_or(0, |(column, ..)| column + 1)];
                cells.iter().for_each(|(column, _, label)| sums[*column] += label);
                let rows = (cells.len() / sums.len()) as f64;
                let square = |difference: f64| difference * difference;
                let residual: f64 = cells.iter().map(|(_, own, label)| square(own - label)).sum();
                let spread: f64 =
                    cells.iter().map(|(column, _, label)| square(label - sums[*column] / rows)).sum();
                exact(1.0 - residual / spread)
            }
        }
    }

    /// Labels can be words, so a header is known otherwise: it is a first row that no label repeats.
    pub(crate) fn is_header_of_classes(&self, row: &csv::StringRecord) -> bool {
        row.iter().all(|cell| number(cell).is_none())
            && !self.rows.iter().skip(1).any(|label| same(row, label))
    }

    fn accuracy(&self, labels: &Self) -> Result<Fraction, String> {
        let is_header = |row| labels.is_header_of_classes(row);
        let expected = &labels.rows[usize::from(labels.rows.first().is_some_and(is_header))..];
        let own =
            &self.rows[usize::from(self.rows.len() == expected.len() + 1 && is_header(&self.rows[0]))..];
        if expected.is_empty() || own.len() != expected.len() {
            return Err(format!("does not have {} rows", expected.len()));
        }
        let right = own.iter().zip(expected).filter(|(own, label)| same(own, label)).count();
        Ok(Fraction::new(right as i64, expected.len() as i64))
    }
}

fn same(own: &csv::StringRecord, label: &csv::StringRecord) -> bool {
    let same_cell = |(own, label): (&str, &str)| {
        own == label || number(own).is_some_and(|own| Some(own) == number(label))
    };
    own.len() == label.len() && own.iter().zip(label).all(same_cell)
}
