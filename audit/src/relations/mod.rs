//! An audit file: a paper's tables, how they relate, and the figures that its prose quotes.

mod correlation;
mod formula;
mod functions;
mod series;
mod sheet;

use std::collections::BTreeMap;
use std::path::Path;

use scoreproof_ledger::Fraction;
use serde::Deserialize;
use toml::Spanned;

use self::formula::Formula;
use self::series::{Series, Value};
use self::sheet::{Sheet, Trouble};
use super::columns::NamedProfile;
use super::possible::Possible;
use super::printed::{Place, Reading, under_both_readings};
use super::table::{self, Table, column_key, row_key};
use super::{Audit, Check, Fault, Options, Result, Source, scores};

const MISSING: &str = "a figure that it depends on is missing, or it has no defined value";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AuditFile {
    title: Option<String>,
    tables: BTreeMap<String, TableRow>,
    /// By name, then by the key column, then by its row.
    #[serde(default)]
    values: BTreeMap<String, BTreeMap<String, BTreeMap<String, Fraction>>>,
    #[serde(default, rename = "check")]
    relations: Vec<Relation>,
    #[serde(default, rename = "figure")]
    figures: Vec<Figure>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableRow {
    file: Spanned<String>,
    /// Which table of a file that has several: a sheet's name, or a number from 1.
    sheet: Option<String>,
    profile: Option<String>,
    #[serde(default)]
    means: bool,
    #[serde(default)]
    exact: bool,
    #[serde(default)]
    transposed: bool,
    decimals: Option<u32>,
    #[serde(default)]
    split: Vec<String>,
}

/// Printed cells that should follow from others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Relation {
    #[serde(default)]
    columns: Vec<String>,
    cells: Spanned<String>,
    equals: Spanned<String>,
}

/// A number in the prose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Figure {
    source: String,
    what: String,
    printed: Spanned<String>,
    equals: Spanned<String>,
}

/// Audits the file `text`. `load` gives the bytes at a path beside `path`.
pub fn audit_relations(
    path: &Path,
    text: &str,
    load: &dyn Fn(&Path) -> Result<Vec<u8>>,
    options: &Options,
) -> Result<Audit> {
    let file: AuditFile =
        toml::from_str(text).map_err(|error| Fault::AuditFile(error.to_string()).at(path.display()))?;
    let at = |value: &Spanned<String>| {
        format!("{}, line {}", path.display(), 1 + text[..value.span().start].matches('\n').count())
    };
    let folder = path.parent().unwrap_or(path);
    let mut tables = Vec::new();
    for (name, row) in &file.tables {
        let profile =
            row.profile.as_ref().map(|profile| options.profile_named(profile, folder)).transpose()?;
        let path = folder.join(row.file.get_ref());
        let table = row.pick(table::read(&path, &load(&path)?)?, &at(&row.file))?;
        tables.push((name, row, table, profile));
    }
    tables.sort_by_key(|(_, row, ..)| row.file.span().start);
    let checks = under_both_readings(|reading| {
        let (mut checks, mut sheets) = (Vec::new(), BTreeMap::new());
        for (name, row, table, profile) in &tables {
            sheets.insert(name.as_str(), row.sheet(table, profile.as_ref(), reading, &mut checks)?);
        }
        let scope = Scope { file: &file, sheets, reading, at: &at };
        for relation in &file.relations {
            let columns = relation.columns.iter().map(|column| Some(column.as_str()));
            for column in columns.chain(relation.columns.is_empty().then_some(None)) {
                checks.extend(scope.relation(relation, column)?);
            }
        }
        for figure in &file.figures {
            checks.push(scope.figure(figure)?);
        }
        Ok(checks)
    })?;
    Ok(Source::new(path, "audit", file.title.into_iter().collect(), checks).into())
}

impl TableRow {
    fn pick(&self, mut tables: Vec<Table>, place: &str) -> Result<Table> {
        if let (Some(sheet), 2..) = (&self.sheet, tables.len()) {
            tables.retain(|table| {
                table.name.rsplit_once('#').is_some_and(|(_, name)| table::same_name(name, sheet))
            });
        }
        let count = tables.len();
        let Ok([mut table]) = <[Table; 1]>::try_from(tables) else {
            return Err(Fault::AuditFile(format!("{count} tables fit; name one of the file's with `sheet`"))
                .at(place));
        };
        if self.transposed {
            table = table.transposed()?.ok_or_else(|| Fault::NoTable.at(&table.place))?;
        }
        table.split(&self.split);
        Ok(table)
    }

    /// Also makes the profile's own checks of the table.
    fn sheet<'a>(
        &self,
        table: &'a Table,
        profile: Option<&'a NamedProfile>,
        reading: Reading,
        checks: &mut Vec<Check>,
    ) -> Result<Sheet<'a>> {
        let mut sheet = Sheet {
            table,
            profile: None,
            recovered: Vec::new(),
            decimals: self.decimals,
            exact: self.exact,
            reading,
        };
        if let Some(profile) = profile {
            let columns = profile.columns(table)?;
            if columns.is_empty() {
                return Err(super::no_columns(table, &format!("the profile {}", profile.name())));
            }
            let (found, recovered) =
                scores::audit(table, &profile.figures(table, &columns, reading)?, self.means);
            checks.extend(found);
            sheet = Sheet {
                decimals: self.decimals.or(Some(profile.profile.decimals)),
                profile: Some((profile, columns)),
                recovered,
                ..sheet
            };
        }
        Ok(sheet)
    }
}

struct Scope<'a> {
    file: &'a AuditFile,
    sheets: BTreeMap<&'a str, Sheet<'a>>,
    reading: Reading,
    /// The file and line of a value.
    at: &'a dyn Fn(&Spanned<String>) -> String,
}

impl Scope<'_> {
    fn relation(&self, relation: &Relation, column: Option<&str>) -> Result<Vec<Check>> {
        let (sheet, selection) = self.within(&relation.cells, |formula| {
            let Formula::Cells(cells) = formula else {
                return Err("`cells` must look like `table[column]`".to_owned().into());
            };
            let sheet = self.sheet(&cells.table)?;
            Ok((sheet, sheet.select(cells, column)?))
        })?;
        self.within(&relation.equals, |formula| {
            let expected = self.evaluate(formula, column)?;
            let lookup = expected.lookup(&selection.keys)?;
            let origin = self.origin(formula).filter(|origin| *origin != sheet.table.name);
            let checks = selection.cells.iter().filter_map(|cell| {
                let place = Place {
                    table: &sheet.table.name,
                    row: &sheet.table.rows[cell.row].label,
                    column: &cell.column,
                };
                let printed = cell.printed.as_ref()?;
                Some(match (lookup(&cell.key), origin) {
                    (Some(value), Some(origin)) => {
                        printed.check(place, &value.possible, format!("from {origin}: {}", value.shown))
                    }
                    (Some(value), None) => printed.check(place, &value.possible, value.shown),
                    (None, _) => printed.unchecked(place, MISSING.into()),
                })
            });
            Ok(checks.collect())
        })
    }

    fn figure(&self, figure: &Figure) -> Result<Check> {
        let printed = table::figure(figure.printed.get_ref())
            .map_err(|why| Fault::AuditFile(why).at((self.at)(&figure.printed)))?;
        self.within(&figure.equals, |formula| {
            let place = Place {
                table: self.origin(formula).unwrap_or("prose"),
                row: &figure.source,
                column: &figure.what,
            };
            Ok(match self.evaluate(formula, None)?.lookup(&[])?(&[]) {
                Some(value) => printed.check(place, &value.possible, value.shown),
                None => printed.unchecked(place, MISSING.into()),
            })
        })
    }

    /// Parses a formula for `work`, and places any mistake at its line.
    fn within<T>(
        &self,
        text: &Spanned<String>,
        work: impl FnOnce(&Formula) -> std::result::Result<T, Trouble>,
    ) -> Result<T> {
        let result = Formula::parse(text.get_ref()).map_err(Trouble::from).and_then(|formula| work(&formula));
        result.map_err(|trouble| trouble.at(&(self.at)(text)))
    }

    fn origin(&self, formula: &Formula) -> Option<&str> {
        Some(&self.sheets.get(formula.table()?)?.table.name)
    }

    fn sheet(&self, name: &str) -> std::result::Result<&Sheet<'_>, String> {
        self.sheets.get(name).ok_or_else(|| format!("there is no `[tables.{name}]`"))
    }

    fn evaluate(&self, formula: &Formula, column: Option<&str>) -> std::result::Result<Series, Trouble> {
        let number = |number| Some(Value::plain(Possible::exactly(number)));
        Ok(match formula {
            Formula::Number(value) => Series::single(number(value.clone())),
            Formula::Named(name) => {
                let found = self
                    .file
                    .values
                    .get(name)
                    .filter(|keys| keys.len() == 1)
                    .and_then(|keys| keys.first_key_value());
                let (key, rows) =
                    found.ok_or_else(|| format!("there is no `[values.{name}]` with one key column"))?;
                let rows = rows.iter().map(|(row, value)| (vec![row_key(row)], number(value.0.clone())));
                Series { keys: vec![column_key(key)], rows: rows.collect() }
            }
            Formula::Cells(cells) => {
                let sheet = self.sheet(&cells.table)?;
                sheet.select(cells, column)?.series(sheet.table)?
            }
            Formula::Chain(first, rest) => {
                let mut result = self.evaluate(first, column)?;
                for (operator, operand) in rest {
                    result = result.combine(&self.evaluate(operand, column)?, |left, right| {
                        functions::apply(*operator, left, right)
                    })?;
                }
                result
            }
            Formula::Call { function, arguments, over } => {
                let arguments = arguments.iter().map(|argument| self.evaluate(argument, column));
                let arguments = arguments.collect::<std::result::Result<Vec<_>, _>>()?;
                let over = over.as_deref().map(column_key);
                functions::call(function, &arguments, over.as_ref().map(std::slice::from_ref), self.reading)?
            }
        })
    }
}
