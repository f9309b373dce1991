//! Holds a paper's table against real evidence, cell by cell.
//!
//! A row stands for every run of its system that counts, never for the one that suits it best.

mod entrant;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use scoreproof_ledger::Evidence;
use scoreproof_ledger::task::Profile;
use scoreproof_replay::leaderboard::{Leaderboard, State, Summary};
use scoreproof_rules::words::name_key;

use self::entrant::{Entrant, Field, Found, Mean};
use super::columns::{NamedProfile, ScoreColumn, Scores};
use super::possible::{Possible, Ratio, whole};
use super::printed::{Place, Reading, under_both_readings};
use super::published::{self, Entry};
use super::table::{Table, column_key};
use super::{Audit, Check, Fault, Result, Source, Verdict, scores};

type Measure = fn(&Summary) -> Option<Ratio>;

/// What else a table may print beside its scores, by the names that it goes by.
const MEASURES: [(&[&str], Measure); 5] = [
    (&["Met", "Claims met"], |workflow| Some(whole(workflow.measures.progress.as_ref()?.met?))),
    (&["Rep.", "Reported"], |workflow| Some(whole(workflow.measures.progress.as_ref()?.reported.len()))),
    (&["Att.", "Attempts"], |workflow| Some(whole(workflow.measures.progress.as_ref()?.attempts?))),
    (&["Wall-clock (h)", "Time (h)", "Hours"], |workflow| {
        Ratio::from_float(workflow.measures.usage.seconds? / 3600.0)
    }),
    (&["Tokens (M)"], |workflow| {
        let usage = &workflow.measures.usage;
        Some(Ratio::new(usage.tokens.filter(|_| !usage.tokens_at_least)?.into(), 1_000_000.into()))
    }),
];

/// Checks the tables at `path` against `leaderboard`. The `known` profiles lend their aliases.
pub fn audit_against(
    path: &Path,
    evidence: &Evidence,
    leaderboard: &Leaderboard,
    known: &[NamedProfile],
) -> Result<Audit> {
    let bytes = super::read_small(&crate::Store::Disk, path)?;
    let mut distinct = Vec::<&Profile>::new();
    for board in &leaderboard.boards {
        distinct.extend(Some(&board.task.profile).filter(|profile| !distinct.contains(profile)));
    }
    let entries = Vec::from_iter(leaderboard.externals.iter().filter_map(Entry::of_run));
    if distinct.is_empty() && leaderboard.externals.is_empty() {
        return Err(Fault::NoRuns.at(path.display()));
    }
    let profiles: Vec<_> =
        distinct.into_iter().map(|profile| NamedProfile::of_task(profile, known)).collect();
    let mut shown = BTreeSet::new();
    let counted = || leaderboard.workflows.iter().filter(|workflow| workflow.state != State::NotCounted);
    let check = |table: &Table, found: &mut Source| {
        let before = found.checks.len();
        published::hold(table, &entries, found);
        if found.checks.len() > before {
            let is_shown = |system: &&String| {
                table.rows.iter().flat_map(|row| &row.key).any(|cell| name_key(cell) == name_key(system))
            };
            shown.extend(leaderboard.externals.iter().map(|run| &run.system).filter(is_shown).cloned());
            return Ok(());
        }
        let Some((table, profile)) = super::fitting(table, &profiles, 1) else { return Ok(()) };
        let Source { checks, notes, .. } = found;
        let field =
            Field::new(evidence, &profile.profile, leaderboard.workflows.iter().map(|workflow| &**workflow));
        let entrants = field.entrants(&table);
        let columns = profile.columns(&table)?;
        let measures = measures(&table);
        let also: Vec<usize> = measures.iter().map(|(column, _)| *column).collect();
        notes.extend(profile.figures(&table, &columns, Reading::Narrow)?.notes(&table, &also));
        notes.extend(entrants.iter().flatten().filter_map(|entrant| entrant.remark.clone()));
        shown.extend(entrants.iter().flatten().map(|entrant| entrant.system.to_owned()));
        checks.extend(under_both_readings(|reading| {
            let scores = profile.figures(&table, &columns, reading)?;
            let measure = |(index, measure): &(usize, Measure)| {
                let figures = table.figures(&[*index], None, reading)?.concat();
                let (title, unit) = (table.columns[*index].title.clone(), super::possible::whole(1));
                Ok((ScoreColumn { title, index: *index, figures, unit }, *measure))
            };
            let measures = measures.iter().map(measure).collect::<Result<Vec<_>>>()?;
            Ok(compare(&table, &scores, &measures, &entrants))
        })?);
        Ok(())
    };
    let unfit = |table: &Table| match &Vec::from_iter(profiles.iter().map(NamedProfile::name))[..] {
        [] => published::no_rows(table).at(&table.place),
        names => Fault::NoEntries(
            super::no_columns(
                table,
                &format!("the runs' scores, which follow the profile {}", names.join(" or ")),
            )
            .fault
            .to_string(),
        )
        .at(&table.place),
    };
    let mut found = super::each_table(path, &bytes, check, unfit)?;
    let systems = counted()
        .map(|workflow| &*workflow.system)
        .chain(leaderboard.externals.iter().map(|run| &*run.system));
    let absent: BTreeSet<&str> = systems.filter(|system| !shown.contains(*system)).collect();
    if !absent.is_empty() {
        found.notes.push(format!(
            "the evidence also has, and the table does not: {}",
            Vec::from_iter(absent).join(", ")
        ));
    }
    Ok(found.into())
}

fn measures(table: &Table) -> Vec<(usize, Measure)> {
    let measure = |(index, column): (usize, &super::table::Column)| {
        let named = |names: &[&str]| names.iter().any(|name| column_key(name) == column_key(&column.title));
        MEASURES
            .iter()
            .find(|(names, _)| column.numeric && named(names))
            .map(|(_, measure)| (index, *measure))
    };
    table.columns.iter().enumerate().filter_map(measure).collect()
}

fn compare(
    table: &Table,
    scores: &Scores,
    measures: &[(ScoreColumn, Measure)],
    entrants: &[Found<Entrant>],
) -> Vec<Check> {
    let mut values = BTreeMap::new();
    let mut rows = vec![Vec::new(); table.rows.len()];
    for (row, entrant) in entrants.iter().enumerate().filter(|(row, _)| !table.rows[*row].mean) {
        let entrant = || entrant.as_ref().map_err(String::clone);
        for (node, column) in &scores.columns {
            let mean = entrant().and_then(|entrant| entrant.points(node));
            values.extend(
                mean.iter().map(|mean| ((node.as_str(), row), Possible::exactly(mean.value.clone()))),
            );
            rows[row].extend(check(table, row, column, mean));
        }
        for (column, measure) in measures {
            rows[row].extend(check(
                table,
                row,
                column,
                entrant().and_then(|entrant| entrant.mean(None, measure)),
            ));
        }
    }
    for row in (0..rows.len()).filter(|row| table.rows[*row].mean) {
        rows[row] = scores::means(table, scores, row, &|node, row| values.get(&(node, row)).cloned());
    }
    scores::in_order(rows)
}

/// `None` for an empty cell.
fn check(table: &Table, row: usize, column: &ScoreColumn, mean: Found<Mean>) -> Option<(usize, Check)> {
    let printed = column.figures[row].as_ref()?;
    let place = Place { table: &table.name, row: &table.rows[row].label, column: &column.title };
    let against = |value: &Ratio, how| printed.check(place, &Possible::exactly(value / &column.unit), how);
    let check = mean.map_or_else(
        |why| printed.unchecked(place, why),
        |Mean { value, how, terms }| {
            let holds = |value| against(value, String::new()).verdict == Verdict::Match;
            match terms.iter().find(|(_, own)| holds(own)).filter(|_| !holds(&value)) {
                Some((run, _)) => {
                    against(&value, format!("{how}; {run} alone would give the printed figure"))
                }
                None => against(&value, how),
            }
        },
    );
    Some((column.index, check))
}
