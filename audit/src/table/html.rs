//! Rows of cells from the HTML tables that a README uses where cells span.

use std::sync::LazyLock;

use regex::Regex;

use super::cell::{is_numeric, plain};
use super::{Line, MAX_CELLS};

const MAX_SPAN: usize = 256;

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"(?is)<table\b.*?</table>",
        r"(?i)<(tr|td|th)\b([^<>]*)>",
        r#"(?i)(col|row)span\s*=\s*["']?([0-9]+)"#,
        r"(?i)<sup>[^<]*</sup>|<[^<>]*>",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

pub(super) fn tables(text: &str) -> Vec<Vec<Line>> {
    let [table, opening, span, tag] = &*PATTERNS;
    let (mut tables, mut number, mut counted, mut cells) = (Vec::new(), 1, 0, 0);
    for found in table.find_iter(text) {
        // By column: how many more rows a cell above covers.
        let (mut lines, mut covered) = (Vec::<Line>::new(), Vec::<usize>::new());
        let contents = opening.split(found.as_str()).skip(1);
        for (opened, content) in opening.captures_iter(found.as_str()).zip(contents) {
            if opened[1].eq_ignore_ascii_case("tr") || lines.is_empty() {
                let start = found.start() + opened.get_match().start();
                number += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
                lines.push(Line { number, cells: Vec::new() });
                covered.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
            }
            let Some(line) =
                lines.last_mut().filter(|_| !opened[1].eq_ignore_ascii_case("tr") && cells <= MAX_CELLS)
            else {
                continue;
            };
            let spans = |kind: &str| {
                span.captures_iter(&opened[2])
                    .find(|it| it[1].eq_ignore_ascii_case(kind))
                    .and_then(|it| it[2].parse().ok())
            };
            let [columns, rows] = ["col", "row"].map(|kind| spans(kind).unwrap_or(1usize).clamp(1, MAX_SPAN));
            let start = (line.cells.len()..)
                .find(|column| covered.get(*column).is_none_or(|rows| *rows == 0))
                .unwrap_or(0);
            let own = plain(&tag.replace_all(content, " ").replace("&amp;", "&").replace("&plusmn;", "±"));
            cells += start + columns - line.cells.len();
            line.cells.resize(start + columns, String::new());
            // A number across several columns belongs to none of them.
            line.cells[start] = if columns > 1 && is_numeric(&own) { String::new() } else { own };
            covered.resize(covered.len().max(start + columns), 0);
            covered[start..start + columns].fill(rows);
        }
        tables.push(lines);
    }
    tables
}
