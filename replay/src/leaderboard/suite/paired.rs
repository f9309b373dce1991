//! Differences over the tasks that both sides have: between two systems, and between a suite and its ablation.

use num_traits::Zero as _;
use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::ScoreNode;

use super::means::tasks_cell;
use super::{Estimate, Field, Key, League, System};
use crate::table::{Cell, Column, Table};

const PAIRED: &str =
    "Every figure in a row is over the tasks that both sides have. The interval is of the paired difference.";

struct Paired {
    from: Estimate,
    to: Estimate,
    difference: Estimate,
}

impl Paired {
    fn of(from: &System, to: &System, node: &ScoreNode) -> Self {
        let own = to.points.get(&node.id);
        let pairs = from.values(node).filter_map(|(member, from)| Some((from, own?.get(member)?)));
        let differences: Vec<Fraction> = pairs.clone().map(|(from, to)| Fraction(&to.0 - &from.0)).collect();
        Self {
            from: Estimate::of(pairs.clone().map(|(from, _)| from)),
            to: Estimate::of(pairs.map(|(_, to)| to)),
            difference: Estimate::of(differences.iter()),
        }
    }

    fn columns(from: &str, to: &str) -> [Column; 6] {
        ["Tasks", from, to, "Difference", "95% interval", "Change %"].map(Column::number)
    }

    fn cells(&self, league: &League, node: &ScoreNode) -> [Cell; 6] {
        [
            tasks_cell(self.difference.tasks, league.tasks_with(node).count()),
            league.mean_cell(&self.from, node),
            league.mean_cell(&self.to, node),
            Cell::difference(self.difference.mean.as_ref(), league.profile.decimals),
            league.interval_cell(&self.difference),
            percent(self.difference.mean.as_ref(), self.from.mean.as_ref()),
        ]
    }
}

fn percent(difference: Option<&Fraction>, base: Option<&Fraction>) -> Cell {
    let share = difference.zip(base.filter(|base| !base.0.is_zero()));
    Cell::difference(
        share.map(|(difference, base)| Fraction(&difference.0 / &base.0 * Fraction::from(100).0)).as_ref(),
        2,
    )
}

/// ARAC-Bench's Table 6: each other system's gain over `base`, or only `other`'s.
pub fn gains(league: &League, base: &str, other: Option<&str>) -> Option<Table> {
    let base = league.find(base)?;
    let chosen = |system: &&System| {
        system.name != base.name && other.is_none_or(|name| system.name.eq_ignore_ascii_case(name.trim()))
    };
    let columns = ["System", "Score"].map(Column::text).into_iter().chain(Paired::columns("Base", "Own"));
    let mut table = Table::new("gains", league.title(&format!("gain over {}", base.name)), columns);
    for system in league.systems.iter().filter(chosen) {
        for node in league.components_and_total() {
            let names = [system.name.as_str().into(), node.title.as_str().into()];
            table.push(names.into_iter().chain(Paired::of(base, system, node).cells(league, node)));
        }
    }
    Some(table.note(league.conditions_in_words()).note(PAIRED)).filter(|table| !table.rows.is_empty())
}

/// ARAC-Bench's Table 5: one table for each component of the stages whose inputs `ablated` changes.
pub fn ablation(ablated: &League, leagues: &[League]) -> Vec<Table> {
    let unvaried = Key { field: Field { variant: None, ..ablated.key.field.clone() }, ..ablated.key.clone() };
    let full = leagues.iter().find(|league| league.key == unvaried);
    let Some((full, variant)) = full.zip(ablated.key.field.variant.as_ref()) else { return Vec::new() };
    let is_changed = |stage: &ScoreNode| {
        let inputs = |league: &League, member| {
            let own =
                Some(&*stage.id).filter(|_| league.key.mode == scoreproof_ledger::task::Mode::Stagewise);
            Some(league.members.get::<String>(member)?.workspace(league.key.mode, own)?.tree)
        };
        ablated
            .members
            .keys()
            .any(|member| inputs(full, member).is_some_and(|tree| Some(tree) != inputs(ablated, member)))
    };
    let table = |(node, _): (&ScoreNode, _)| {
        let columns = [Column::text("System")].into_iter().chain(Paired::columns("Full", variant));
        let mut table =
            Table::new("ablation", full.title(&format!("{}, in full and as {variant}", node.title)), columns);
        let both = full
            .systems
            .iter()
            .filter_map(|system| Some((system, Paired::of(system, ablated.find(&system.name)?, node))));
        let both: Vec<_> = both.filter(|(_, paired)| paired.difference.tasks > 0).collect();
        for (system, paired) in &both {
            table.push([system.name.as_str().into()].into_iter().chain(paired.cells(full, node)));
        }
        let over_systems = |side: fn(&Paired) -> &Estimate| {
            Fraction::mean(both.iter().filter_map(|(_, paired)| side(paired).mean.as_ref()))
        };
        let [from, to, difference] =
            [over_systems(|it| &it.from), over_systems(|it| &it.to), over_systems(|it| &it.difference)];
        if both.len() > 1 {
            let decimals = full.profile.decimals;
            let means = [
                Cell::exact(from.as_ref(), decimals),
                Cell::exact(to.as_ref(), decimals),
                Cell::difference(difference.as_ref(), decimals),
            ];
            let tail = [Cell::default(), percent(difference.as_ref(), from.as_ref())];
            table.push_summary(
                ["Mean of the systems".into(), Cell::default()].into_iter().chain(means).chain(tail),
            );
        }
        table.note(full.conditions_in_words()).note(PAIRED)
    };
    full.components().filter(|(_, stage)| is_changed(stage)).map(table).collect()
}
