//! Rows of cells from delimited text and from Markdown.

use super::cell::{is_numeric, plain};
use super::{Line, MAX_CELLS};
use crate::Fault;

/// The lines that decide which separator a file uses.
const SAMPLE_ROWS: usize = 50;

pub(super) fn delimited(text: &str) -> Result<Vec<Line>, Fault> {
    let numbers = |separator| {
        let cells = lines(text, separator).take(SAMPLE_ROWS).flat_map(|line| line.cells);
        cells.filter(|cell| is_numeric(cell)).count()
    };
    // On a tie the later one wins: `name;44,5` also splits into one number at its comma.
    let separator = b",|;\t".iter().copied().max_by_key(|separator| numbers(*separator)).unwrap_or(b',');
    let mut cells = 0;
    lines(text, separator)
        .map(|line| {
            cells += line.cells.len();
            if cells > MAX_CELLS { Err(super::too_many_cells()) } else { Ok(line) }
        })
        .collect()
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    // Flexible records from valid text in memory cannot fail.
    reader.into_records().flatten().map(|record| {
        let position =
            record.position().map_or((0, 0), |position| (position.line() as usize, position.byte() as usize));
        let skipped = text[position.1..].bytes().take_while(|byte| matches!(byte, b'\r' | b'\n'));
        Line {
            number: position.0 + skipped.filter(|byte| *byte == b'\n').count(),
            cells: record.iter().map(plain).collect(),
        }
    })
}

/// Every pipe table in a Markdown text.
pub(super) fn markdown(text: &str) -> Vec<Vec<Line>> {
    let is_rule =
        |line: &str| line.contains('-') && line.chars().all(|character| "|-:+ \t".contains(character));
    let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    let blocks = lines
        .split(|(_, line)| !line.contains('|'))
        .filter(|block| block.iter().take(3).any(|(_, line)| is_rule(line)));
    let row = |(number, line): &(usize, &str)| {
        let line = line.trim().replace("\\|", "¦");
        let inner = line.strip_prefix('|').unwrap_or(&line);
        let cells = inner.strip_suffix('|').unwrap_or(inner).split('|');
        Line { number: *number, cells: cells.map(|cell| plain(&without_markup(cell))).collect() }
    };
    let table = |block: &[(usize, &str)]| {
        // As on GitHub, the rule under the header gives the width, and cells past it are not shown.
        let width = block.iter().take(2).map(|line| row(line).cells.len()).max().unwrap_or(0);
        let mut lines = Vec::from_iter(block.iter().filter(|(_, line)| !is_rule(line)).map(row));
        lines.iter_mut().for_each(|line| line.cells.truncate(width));
        lines
    };
    blocks.map(table).collect()
}

/// A link becomes its text, and escapes go.
fn without_markup(cell: &str) -> String {
    let link = cell.trim().strip_prefix('[').and_then(|rest| rest.split_once("]("));
    let text = link.map_or(cell, |(text, _)| text);
    text.replace("\\pm", "±")
        .replace('\\', "")
        .replace('¦', "|")
        .replace("&amp;", "&")
        .replace("&plusmn;", "±")
}
