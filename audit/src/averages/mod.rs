//! Checks the averages and totals in a table that no profile describes.
//!
//! The table does not say how they were made, so the definition is the one that explains most of them.

mod definitions;

use std::sync::LazyLock;

use num_traits::ToPrimitive as _;
use regex::Regex;
use scoreproof_rules::words::count;

use self::definitions::{Case, Definition, Figure};
use crate::printed::{Place, Printed};
use crate::table::Table;
use crate::{Check, Verdict};

const WORD: &str = r"(?:w?avg|ave|average[ds]?|mean|total|sum|overall|平均|均分|总分)";
/// A title that can be nothing else.
static ONLY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(
        r"(?i)^\W*(?:(?:overall|grand|macro|micro|weighted)\W*)?{WORD}(?:\W*(?:score|acc|accuracy|all))?\W*(?:[(\[].*)?$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
/// One such as `Avg. tokens` counts only where a definition is found for it.
static PARTLY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)(?:^|[^a-z]){WORD}(?:$|[^a-z])")).expect("the pattern is valid")
});
/// Lines of differences, spreads or sizes, whose own summaries follow other rules.
static DERIVED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^line [0-9]+$|[Δ∆±#σ]|^n$|\(n\)|\b(?:delta|diff|difference|gain|gap|improv[a-z]*|change|std[a-z]*|var|variance|error|rank|weight|count|size|num|number|param|parameter|vs)s?\b";
    Regex::new(pattern).expect("the pattern is valid")
});
static SUM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i)total|sum|overall|总").expect("the pattern is valid"));

/// A table's figures. Each line has its own averages, in the places that summarise the others.
struct Grid<'a> {
    lines: Vec<(&'a str, Vec<Option<&'a Printed>>)>,
    places: Vec<&'a str>,
    is_summary: Vec<bool>,
    /// What a place is called: `column` or `row`.
    noun: &'static str,
}

pub(crate) fn audit(table: &Table) -> Vec<Check> {
    let columns = Vec::from_iter((0..table.columns.len()).filter(|column| table.columns[*column].numeric));
    let figures = Vec::from_iter(columns.iter().map(|column| table.readable(*column)));
    let titles = Vec::from_iter(columns.iter().map(|column| &*table.columns[*column].title));
    let labels = Vec::from_iter(table.rows.iter().map(|row| &*row.label));
    let across = Grid {
        lines: labels
            .iter()
            .enumerate()
            .map(|(row, label)| (*label, figures.iter().map(|column| column[row].as_ref()).collect()))
            .collect(),
        is_summary: titles.iter().map(|title| PARTLY.is_match(title)).collect(),
        places: titles.clone(),
        noun: "column",
    };
    let down = Grid {
        lines: titles
            .iter()
            .zip(&figures)
            .map(|(title, column)| (*title, column.iter().map(Option::as_ref).collect()))
            .collect(),
        is_summary: table
            .rows
            .iter()
            .map(|row| row.mean || row.key.iter().any(|cell| ONLY.is_match(cell)))
            .collect(),
        places: labels,
        noun: "row",
    };
    [across, down]
        .iter()
        .flat_map(|grid| {
            (0..grid.places.len())
                .filter(|place| grid.is_summary[*place])
                .flat_map(|place| grid.checks(&table.name, place))
        })
        .collect()
}

impl Grid<'_> {
    fn checks(&self, table: &str, summary: usize) -> Vec<Check> {
        let title = self.places[summary];
        let figure = |printed: &Printed| {
            Some(Figure { value: printed.value.to_f64()?, half: printed.unit().to_f64()? / 2.0 })
        };
        let lines = Vec::from_iter(self.lines.iter().filter(|(_, cells)| cells[summary].is_some()));
        let case = |cells: &[Option<&Printed>]| Case(cells.iter().map(|cell| figure((*cell)?)).collect());
        let cases = Vec::from_iter(lines.iter().map(|(_, cells)| case(cells)));
        let sizes = Vec::from_iter(self.lines.iter().take(3).map(|(_, cells)| case(cells)));
        let found = Definition::best(&cases, &sizes, summary, &self.is_summary, SUM.is_match(title));
        if found.is_none() && self.noun == "column" && !ONLY.is_match(title) {
            return Vec::new();
        }
        let breaks = |definition: &Definition| {
            cases.iter().filter(|case| definition.holds(case) == Some(false)).count()
        };
        let (words, broken) = found
            .as_ref()
            .map(|found| (found.in_words(&self.places, self.noun), breaks(found)))
            .unwrap_or_default();
        let check = |((label, cells), case): (&&(&str, Vec<Option<&Printed>>), &Case)| {
            let (printed, (row, column)) =
                (cells[summary]?, if self.noun == "column" { (*label, title) } else { (title, *label) });
            let unchecked = |why| printed.unchecked(Place { table, row, column }, why);
            let Some(found) = &found else {
                return Some(unchecked(format!(
                    "no mean or sum of other {}s explains most of these figures",
                    self.noun
                )));
            };
            // Columns are often different quantities, each summed up in its own way.
            let has_own_rule = || self.noun == "row" && found.may_have_own_rule(case, &cases);
            let (verdict, how) = match found.holds(case) {
                Some(true) => (Verdict::Match, words.clone()),
                None => (Verdict::Incomplete, format!("it lacks a figure for {words}")),
                Some(false)
                    if broken == 1
                        && !DERIVED.is_match(label)
                        && found.is_proof_against(case)
                        && !has_own_rule() =>
                {
                    let is_whole = cases.iter().all(|case| found.holds(case).is_some());
                    let others = if is_whole { "every other" } else { "every other that lacks no figure" };
                    (Verdict::Mismatch, format!("{words}, which explains {others}"))
                }
                Some(false) => (
                    Verdict::Incomplete,
                    format!(
                        "{words} explains all but {}, which may follow another rule",
                        count(broken, "figure")
                    ),
                ),
            };
            let recomputed =
                found.of(case).map(|figure| format!("{:.*}", printed.decimals as usize, figure.value));
            Some(Check { recomputed, verdict, ..unchecked(how) })
        };
        lines.iter().zip(&cases).filter_map(check).collect()
    }
}
