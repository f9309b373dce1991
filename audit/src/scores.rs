//! Audits a table of scores against a profile: recovers exact values, and folds them with the engine.

use std::collections::BTreeMap;

use num_traits::{ToPrimitive as _, Zero as _};
use rayon::prelude::*;
use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::{Profile, ScoreNode};
use scoreproof_rules::scoring;

use super::columns::{ScoreColumn, Scores};
use super::possible::{Possible, Ratio, brief, whole};
use super::printed::{Place, Printed};
use super::table::Table;
use super::{Check, Verdict};

/// What each node could be in one row, in points, by its id. Nodes that the row leaves open are absent.
pub(super) type RowValues = BTreeMap<String, Possible>;

/// A node of the profile, cut down to what the table can say of it.
struct Node<'a> {
    node: &'a ScoreNode,
    column: Option<&'a ScoreColumn>,
    kind: Kind<'a>,
}

enum Kind<'a> {
    /// Nothing below it is printed. It can be whatever its ratings can produce.
    Rated(Possible),
    Folded(Level, Vec<Node<'a>>),
}

/// A node with its children as leaves, for the engine to fold.
struct Level {
    profile: Profile,
    /// What a point of each child is worth in the node.
    factors: Vec<Ratio>,
}

impl Level {
    fn of(node: &ScoreNode) -> Self {
        let bare = |node: &ScoreNode, children| ScoreNode {
            id: node.id.clone(),
            title: String::new(),
            weight: node.weight.clone(),
            out_of: node.out_of.clone(),
            scale: None,
            children,
        };
        let root = bare(node, node.children.iter().map(|child| bare(child, Vec::new())).collect());
        let profile = Profile { name: String::new(), decimals: 0, root };
        let shares = scoring::fold(&profile, &|_| None).children;
        Self {
            factors: shares.iter().map(|child| &child.weight.0 * &node.out_of.0 / &child.out_of.0).collect(),
            profile,
        }
    }

    fn fold(&self, children: &[Possible]) -> Possible {
        let ids = self.profile.root.children.iter().map(|child| child.id.as_str());
        let exact: Option<BTreeMap<&str, &Ratio>> =
            ids.zip(children).map(|(id, child)| Some((id, child.exact()?))).collect();
        let folded = exact.and_then(|exact| {
            scoring::fold(&self.profile, &|node| {
                exact.get(node.id.as_str()).map(|value| Fraction((*value).clone()))
            })
            .exact
        });
        folded.map(|value| Possible::exactly(value.0)).unwrap_or_else(|| {
            let terms: Vec<_> =
                children.iter().zip(&self.factors).map(|(child, factor)| child.scaled(factor)).collect();
            Possible::sum(&terms)
        })
    }
}

/// Every value that some set of ratings gives a node.
fn producible(node: &ScoreNode) -> Possible {
    match node.scale {
        Some(scale) => {
            Possible::steps(node.out_of.0.clone(), (scale.max / scale.step).to_usize().unwrap_or(1))
        }
        None => Level::of(node).fold(&node.children.iter().map(producible).collect::<Vec<_>>()),
    }
}

impl<'a> Node<'a> {
    fn of(node: &'a ScoreNode, scores: &'a Scores) -> Self {
        let kind = if node.walk().skip(1).any(|below| scores.columns.contains_key(&below.id)) {
            Kind::Folded(Level::of(node), node.children.iter().map(|child| Self::of(child, scores)).collect())
        } else {
            Kind::Rated(producible(node))
        };
        Self { node, column: scores.columns.get(&node.id), kind }
    }
}

/// Audits one row, from the leaves up.
struct RowAudit<'a> {
    table: &'a Table,
    row: usize,
    /// The row is a mean of runs or tasks, so its values need not be sums of ratings.
    averaged: bool,
    values: RowValues,
    checks: Vec<(usize, Check)>,
}

impl RowAudit<'_> {
    /// Returns the node's possible points, and the titles of the parts that the row leaves open.
    fn visit<'n>(&mut self, node: &Node<'n>, feeds_another: bool) -> (Possible, Vec<&'n str>) {
        let printed = node.column.and_then(|column| Some((column, column.figures[self.row].as_ref()?)));
        let (allowed, mut open, parts) = match &node.kind {
            Kind::Rated(_) if self.averaged => {
                (Possible::up_to(node.node.out_of.0.clone()), vec![&*node.node.title], Vec::new())
            }
            Kind::Rated(values) => (values.clone(), vec![&*node.node.title], Vec::new()),
            Kind::Folded(level, children) => {
                let visited =
                    children.iter().map(|child| self.visit(child, feeds_another || printed.is_some()));
                let (parts, open): (Vec<_>, Vec<_>) = visited.unzip();
                let weighty = open.into_iter().zip(&level.factors).filter(|(_, factor)| !factor.is_zero());
                (level.fold(&parts), weighty.flat_map(|(open, _)| open).collect(), parts)
            }
        };
        let mut value = allowed;
        if let Some((column, printed)) = printed {
            let place = Place {
                table: &self.table.name,
                row: &self.table.rows[self.row].label,
                column: &column.title,
            };
            let in_units = value.scaled(&column.unit.recip());
            let check = match &node.kind {
                Kind::Rated(_) => rated(node.node, printed, place, &in_units, feeds_another),
                Kind::Folded(level, _) => {
                    Some(folded(printed, place, &in_units, arithmetic(level, &parts), &open))
                }
            };
            self.checks.extend(check.map(|check| (column.index, check)));
            // A cell that is contradicted still stands for itself in the cells that depend on it.
            let interval = printed.interval().scaled(&column.unit);
            value = value.narrowed_to(&interval).unwrap_or(interval);
            open.clear();
        }
        if open.is_empty() {
            self.values.insert(node.node.id.clone(), value.clone());
        }
        (value, open)
    }
}

fn folded(printed: &Printed, place: Place, allowed: &Possible, how: String, open: &[&str]) -> Check {
    let check = printed.check(place, allowed, how);
    if open.is_empty() {
        return check;
    }
    let lacks = format!("the row does not give {}", open.join(", "));
    match check.verdict {
        Verdict::Mismatch => {
            Check { recomputed: None, how: format!("{lacks}, but no value there would give it"), ..check }
        }
        _ => printed.unchecked(place, lacks),
    }
}

/// A cell with nothing printed below it. There is no check where any figure in range would pass.
fn rated(
    node: &ScoreNode,
    printed: &Printed,
    place: Place,
    producible: &Possible,
    feeds_another: bool,
) -> Option<Check> {
    let items = node.leaves().count();
    match producible.narrowed_to(&printed.interval()) {
        None => {
            let nearest: Vec<String> =
                producible.nearest(&printed.value).map(|value| brief(&value)).collect();
            let how = match producible.is_coarser_than(&Ratio::zero()) {
                true => format!(
                    "no set of {items} ratings produces it; the nearest that do give {}",
                    nearest.join(" and ")
                ),
                false => format!("it is outside 0 to {}", brief(&producible.high)),
            };
            Some(Check { verdict: Verdict::Mismatch, ..printed.unchecked(place, how) })
        }
        Some(found)
            if producible.is_coarser_than(&printed.unit())
                || found.exact().is_some_and(|_| producible.is_coarser_than(&Ratio::zero())) =>
        {
            Some(
                printed.check(
                    place,
                    &found,
                    sum_of_ratings(node, &found, producible)
                        .unwrap_or_else(|| format!("{items} ratings can produce it")),
                ),
            )
        }
        Some(_) => (!feeds_another)
            .then(|| printed.unchecked(place, "the table has no parts to recompute it from".into())),
    }
}

/// Where all items weigh the same, an exact value is one sum of ratings.
fn sum_of_ratings(node: &ScoreNode, found: &Possible, producible: &Possible) -> Option<String> {
    let (items, scale) = (node.leaves().count(), node.leaves().next()?.1);
    let most = Fraction::from(scale.max).0 * whole(items);
    let step = &producible.high * Fraction::from(scale.step).0 / &most;
    let alike = node.leaves().all(|(_, other)| other == scale)
        && producible.is_coarser_than(&(step * whole(999) / whole(1000)));
    let sum = found.exact().filter(|_| alike)? / &producible.high * &most;
    Some(format!("{items} ratings that sum to {} of {}", brief(&sum), brief(&most)))
}

fn arithmetic(level: &Level, parts: &[Possible]) -> String {
    let term = |(part, factor): (&Possible, &Ratio)| match brief(factor).as_str() {
        "1" => brief(&part.centre),
        factor => format!("{factor} × {}", brief(&part.centre)),
    };
    parts.iter().zip(&level.factors).map(term).collect::<Vec<_>>().join(" + ")
}

/// The checks of a table, and what each row's nodes could be. With `averaged`, every row is a mean.
pub(super) fn audit(table: &Table, scores: &Scores, averaged: bool) -> (Vec<Check>, Vec<RowValues>) {
    let root = Node::of(&scores.profile.profile.root, scores);
    let audit_row = |row: usize| {
        let spread = scores
            .columns
            .values()
            .any(|column| column.figures[row].as_ref().is_some_and(|printed| printed.spread));
        let averaged = averaged || scores.profile.averaged || spread || table.rows[row].mean;
        let mut audit = RowAudit { table, row, averaged, values: RowValues::new(), checks: Vec::new() };
        audit.visit(&root, false);
        (audit.checks, audit.values)
    };
    let (mut checks, values): (Vec<_>, Vec<_>) = (0..table.rows.len()).into_par_iter().map(audit_row).unzip();
    if table.rows.iter().any(|row| !row.mean) {
        for row in (0..table.rows.len()).filter(|row| table.rows[*row].mean) {
            checks[row] = means(table, scores, row, &|id, row| values[row].get(id).cloned());
        }
    }
    (in_order(checks), values)
}

/// Row by row, from left to right.
pub(super) fn in_order(rows: Vec<Vec<(usize, Check)>>) -> Vec<Check> {
    let sorted = rows.into_iter().flat_map(|mut row| {
        row.sort_by_key(|(column, _)| *column);
        row
    });
    sorted.map(|(_, check)| check).collect()
}

/// Checks a row of means against the points that `value` gives for a node in another row.
/// Where it could stand for several sets of rows, the set that explains most of it counts.
pub(super) fn means(
    table: &Table,
    scores: &Scores,
    row: usize,
    value: &dyn Fn(&str, usize) -> Option<Possible>,
) -> Vec<(usize, Check)> {
    let against = |rows: &Vec<usize>| -> Vec<(usize, Check)> {
        let check = |(id, column): (&String, &ScoreColumn)| {
            let printed = column.figures[row].as_ref()?;
            let place = Place { table: &table.name, row: &table.rows[row].label, column: &column.title };
            let terms: Option<Vec<Possible>> = rows.iter().map(|row| value(id, *row)).collect();
            let check = match terms {
                None => printed.unchecked(place, "a row that it averages has no value here".into()),
                Some(terms) => {
                    let sum = Possible::sum(&terms).scaled(&column.unit.recip());
                    let how = format!("the mean of {0} rows: {1} / {0}", rows.len(), brief(&sum.centre));
                    printed.check(place, &sum.scaled(&whole(rows.len()).recip()), how)
                }
            };
            Some((column.index, check))
        };
        scores.columns.iter().filter_map(check).collect()
    };
    let mismatches = |checks: &Vec<(usize, Check)>| {
        checks.iter().filter(|(_, check)| check.verdict == Verdict::Mismatch).count()
    };
    let sets = table.averaged_by(row);
    // A spreadsheet's sum takes all that is above it, rows of means too.
    let summed = sets.iter().cloned().chain([(0..row).collect()]).filter(|_| table.rows[row].total);
    let sums = summed.map(|rows| sums(table, scores, row, &rows));
    sums.chain(sets.iter().map(against)).min_by_key(mismatches).unwrap_or_default()
}

/// Checks a row of totals against the printed figures of `rows`.
fn sums(table: &Table, scores: &Scores, row: usize, rows: &[usize]) -> Vec<(usize, Check)> {
    let check = |column: &ScoreColumn| {
        let place = Place { table: &table.name, row: &table.rows[row].label, column: &column.title };
        let terms: Vec<Possible> =
            rows.iter().flat_map(|row| &column.figures[*row]).map(Printed::interval).collect();
        let how = format!("the sum of {} rows", terms.len());
        Some((column.index, column.figures[row].as_ref()?.check(place, &Possible::sum(&terms), how)))
    };
    scores.columns.values().filter_map(check).collect()
}
