//! How far the systems' order agrees with one that people gave: ARAC-Bench's Table 4.

use scoreproof_ledger::task::ScoreNode;
use scoreproof_rules::judge::checks::citations::title_key;

use super::{League, System};
use crate::statistics::{ranks, spearman};
use crate::table::{Cell, Column, Table};

const DECIMALS: u32 = 4;

/// A table of ranks, with 1 for the best.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    pub systems: Vec<String>,
    /// Each title, with a rank for each system.
    pub columns: Vec<(String, Vec<Option<f64>>)>,
}

impl League {
    /// `codex` also names `codex/gpt-5.5`, if there is no other.
    fn named(&self, name: &str) -> Option<&System> {
        let only = |key: fn(&str) -> &str| {
            let mut found =
                self.systems.iter().filter(|system| title_key(key(&system.name)) == title_key(name));
            found.next().filter(|_| found.next().is_none())
        };
        self.find(name)
            .or_else(|| only(|whole| whole))
            .or_else(|| only(|whole| whole.split('/').next().unwrap_or(whole)))
    }

    /// The node that a column's title names, such as `Ph.D. Proposal`. A plain `Rank` is of the total.
    fn ranked_by(&self, title: &str) -> Option<&ScoreNode> {
        let (key, root) = (title_key(title), &self.profile.root);
        let named = root.walk().flat_map(|node| {
            [&*node.title, node.id.rsplit('.').next().unwrap_or_default()].map(|name| (title_key(name), node))
        });
        let named = named
            .filter(|(name, _)| !name.is_empty() && key.contains(name))
            .max_by_key(|(name, _)| name.len());
        named
            .map(|(_, node)| node)
            .or(["rank", "overall"].iter().any(|word| key.contains(word)).then_some(root))
    }
}

pub fn agreement(league: &League, readings: &[Ranking]) -> Option<Table> {
    let known =
        |ranking: &&Ranking| ranking.systems.iter().filter(|name| league.named(name).is_some()).count();
    let ranking = readings.iter().filter(|ranking| known(ranking) > 1).max_by_key(known)?;
    let systems: Vec<Option<&System>> = ranking.systems.iter().map(|name| league.named(name)).collect();
    let mut columns = vec![Column::text("System")];
    let mut rows: Vec<Vec<Cell>> = ranking.systems.iter().map(|name| vec![name.as_str().into()]).collect();
    let (mut correlations, mut notes) = (Vec::new(), Vec::new());
    for (title, given) in &ranking.columns {
        let Some(node) = league.ranked_by(title) else {
            notes.push(format!("The column {title} names no stage or component, and is left out."));
            continue;
        };
        let pair = |(row, (system, given)): (usize, (&Option<&System>, &Option<f64>))| {
            let mean = system.filter(|system| league.has_all(system, node))?.estimate(node).mean?;
            Some((row, ((*given)?, -mean.approximate())))
        };
        let (compared, (theirs, ours)): (Vec<usize>, (Vec<f64>, Vec<f64>)) =
            systems.iter().zip(given).enumerate().filter_map(pair).unzip();
        let (theirs, ours) = (ranks(&theirs), ranks(&ours));
        for (row, cells) in rows.iter_mut().enumerate() {
            let rank = |ranks: &[f64]| {
                let rank = compared.iter().position(|own| *own == row).map(|place| ranks[place]);
                Cell::float(rank, rank.is_some_and(|rank| rank.fract() > 0.0).into())
            };
            cells.extend([rank(&theirs), rank(&ours)]);
        }
        columns.extend([Column::number(title), Column::number(format!("{} here", node.title))]);
        correlations.push(spearman(&theirs, &ours));
    }
    let mut table = Table::new("agreement", league.title("agreement with the supplied ranking"), columns);
    rows.into_iter().for_each(|cells| table.push(cells));
    let cells = correlations.iter().flat_map(|rho| [Cell::default(), Cell::float(*rho, DECIMALS)]);
    table.push_summary(["Correlation".into()].into_iter().chain(cells));
    let sum = correlations.iter().copied().sum::<Option<f64>>().filter(|_| correlations.len() > 1);
    notes.extend(sum.map(|sum| format!("The mean correlation is {:.4}.", sum / correlations.len() as f64)));
    let unknown = ranking.systems.iter().zip(&systems).filter(|(_, system)| system.is_none());
    notes.extend(unknown.map(|(name, _)| format!("No system here is called {name}.")));
    table.notes = [league.conditions_in_words()].into_iter().chain(notes).collect();
    let method = "Both sides are ranked among the systems that have every task. The correlation is Pearson's of those ranks, which is Spearman's.";
    Some(table.note(method)).filter(|_| !correlations.is_empty())
}
