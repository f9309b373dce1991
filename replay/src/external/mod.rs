//! Wrapped runs and imports, ranked and compared.

mod compare;
mod pairing;
mod replies;

use std::collections::{BTreeMap, BTreeSet};

pub use compare::Comparison;
pub use replies::Reply;
use scoreproof_rules::external::{External, Main};

use crate::statistics;
use crate::table::{Cell, Column, Table};
use crate::words::count;

const DECIMALS: u32 = 4;
/// Metrics with one of these words are better when lower.
const ERRORS: [&str; 9] = ["perplexity", "bits", "brier", "loss", "wer", "cer", "ter", "mse", "mae"];

/// The task, the metric and the rule. Only scores that share them are ranked together.
type Contest<'a> = (&'a str, &'a str, Option<&'a str>);

/// One system's runs in a contest.
struct Entrant<'a>(Vec<(&'a External, &'a Main)>);

impl Entrant<'_> {
    fn score(&self) -> f64 {
        self.0.iter().map(|(_, main)| main.value).sum::<f64>() / self.0.len() as f64
    }

    /// Over its samples, where the score is their mean.
    fn interval(&self) -> Option<[f64; 2]> {
        let [(_, main)] = self.0[..] else {
            return statistics::interval(&Vec::from_iter(self.0.iter().map(|(_, main)| main.value)));
        };
        let values = Vec::from_iter(by_id(main.samples.iter().map(|(id, value)| (id, *value))).into_values());
        let [low, high] = statistics::interval(&values)?;
        let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick));
        ((f64::midpoint(low, high) - main.value).abs() <= 1e-9 * main.value.abs())
            .then_some([low.max(least), high.min(most)])
    }
}

/// The mean of each id's values.
fn by_id<Id: Ord>(samples: impl Iterator<Item = (Id, f64)>) -> BTreeMap<Id, f64> {
    let mut sums = BTreeMap::<_, (f64, f64)>::new();
    for (id, value) in samples {
        let (sum, count) = sums.entry(id).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    sums.into_iter().map(|(id, (sum, count))| (id, sum / count)).collect()
}

fn contests<'a>(
    runs: impl IntoIterator<Item = &'a External>,
) -> BTreeMap<Contest<'a>, BTreeMap<&'a str, Entrant<'a>>> {
    let mut contests = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (run, main) in runs.into_iter().filter_map(|run| Some((run, run.ranked()?))) {
        let systems = contests.entry((&*run.task, &*main.metric, run.rule.as_deref())).or_default();
        let Entrant(own) = systems.entry(&*run.system).or_insert(Entrant(Vec::new()));
        // Files that were archived twice are one run.
        if run.content.is_none() || own.iter().all(|(earlier, _)| earlier.content != run.content) {
            own.push((run, main));
        }
    }
    contests
}

fn date(run: &External) -> Cell {
    format!("{:.10}", run.date).into()
}

/// The systems of one contest, the best first.
pub struct Ranking<'a> {
    pub table: Table,
    /// One for each row.
    pub entrants: Vec<Ranked<'a>>,
}

pub struct Ranked<'a> {
    pub runs: Vec<&'a External>,
    pub interval: Option<[f64; 2]>,
}

impl Ranking<'_> {
    pub const TABLE: &'static str = "external-scores";
}

/// Whether a metric of that name is better when lower.
pub(crate) fn is_error(metric: &str) -> bool {
    metric.split(|letter: char| !letter.is_alphanumeric()).any(|word| ERRORS.contains(&word))
}

pub fn rankings<'a>(runs: &'a [External]) -> Vec<Ranking<'a>> {
    let mut unscored = BTreeMap::<_, usize>::new();
    runs.iter()
        .filter(|run| run.ranked().is_none())
        .for_each(|run| *unscored.entry((&*run.task, &*run.system)).or_default() += 1);
    let board = |((task, metric, rule), systems): (Contest, BTreeMap<&str, Entrant<'a>>)| {
        let columns = [
            Column::number("Rank"),
            Column::text("System"),
            Column::number("Score"),
            Column::number("95% interval"),
        ];
        let more = ["Samples", "Runs"]
            .map(Column::number)
            .into_iter()
            .chain(["Rests on", "Date", "Run", "Remarks"].map(Column::text));
        let mut table =
            Table::new(Ranking::TABLE, format!("{task}: {metric}"), columns.into_iter().chain(more));
        let sign = if is_error(metric) { 1.0 } else { -1.0 };
        let mut ranked = Vec::from_iter(
            systems.iter().map(|(system, entrant)| (sign * entrant.score(), *system, entrant)),
        );
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (merit, system, entrant) in &ranked {
            let (run, main) = entrant.0[entrant.0.len() - 1];
            let others = unscored
                .get(&(task, system))
                .map(|runs| format!("{} without a score", count(*runs, "more run")));
            let remarks = BTreeSet::from_iter(entrant.0.iter().flat_map(|(run, _)| &run.caveats));
            let basis = entrant
                .0
                .iter()
                .map(|(_, main)| main.basis)
                .max_by_key(|basis| *basis as u8)
                .unwrap_or_default();
            table.push([
                Cell::count(1 + ranked.partition_point(|other| other.0 < *merit)),
                (*system).into(),
                Cell::float(Some(entrant.score()), DECIMALS)
                    .linked(run.run, None)
                    .strong(ranked.len() > 1 && *merit == ranked[0].0),
                Cell::interval(entrant.interval(), DECIMALS),
                Cell::count(main.samples.len()),
                Cell::count(entrant.0.len()),
                basis.in_words().into(),
                date(run),
                Cell::id(run.run),
                Vec::from_iter(others.iter().chain(remarks).map(String::as_str)).join("; ").into(),
            ]);
        }
        table.notes.extend(rule.map(|rule| format!("The ratings are {rule}.")));
        table.notes.extend((sign > 0.0).then(|| "Lower is better.".into()));
        table.notes.extend(
            systems
                .values()
                .any(|entrant| entrant.0.len() > 1)
                .then(|| "Several runs give their mean, and an interval over runs.".into()),
        );
        let entrants = ranked.iter().map(|(.., entrant)| Ranked {
            runs: entrant.0.iter().map(|(run, _)| *run).collect(),
            interval: entrant.interval(),
        });
        Ranking { table: table.without_blank_columns(), entrants: entrants.collect() }
    };
    contests(runs).into_iter().map(board).collect()
}

/// Those that have a score, or those that have none.
pub(crate) fn listed(runs: &[External], scored: bool) -> Table {
    let (id, title) = if scored {
        ("external-runs", "Wrapped and imported runs")
    } else {
        ("external-unranked", "Wrapped and imported runs that are not ranked")
    };
    let columns = ["Run", "Date", "System", "Task", "From", "Metric"].map(Column::text).into_iter().chain([
        Column::number("Score"),
        Column::text("Audit"),
        Column::text("Why"),
    ]);
    let mut table = Table::new(id, title, columns);
    for run in runs.iter().filter(|run| run.ranked().is_some() == scored) {
        let names = [&run.system, &run.task, &run.tool].map(|name| Cell::from(&**name));
        let score = Cell::float(run.main.as_ref().map(|main| main.value), DECIMALS);
        table.push([Cell::id(run.run), date(run)].into_iter().chain(names).chain([
            run.metric.clone().into(),
            score,
            run.audit.map(|verdict| verdict.to_string()).into(),
            run.reason.clone().into(),
        ]));
    }
    table.without_blank_columns()
}
