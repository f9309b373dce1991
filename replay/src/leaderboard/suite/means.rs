//! Each system's means over tasks: by component, with their intervals, and by theme.

use std::collections::BTreeSet;

use scoreproof_ledger::task::{ScoreNode, Task};

use super::{Estimate, League, System};
use crate::leaderboard::scores::works_listed;
use crate::table::{Cell, Column, Table};
use crate::words::count;

impl League {
    pub(super) fn columns(&self) -> impl Iterator<Item = Column> {
        let column = |node: &ScoreNode| {
            Column::number(&node.title).short(node.id.rsplit('.').next().unwrap_or_default())
        };
        let components =
            self.components().map(move |(component, stage)| column(component).group(&stage.title));
        components.chain([Column::number(&self.profile.root.title)])
    }

    pub(super) fn mean_cell(&self, estimate: &Estimate, node: &ScoreNode) -> Cell {
        let cell = Cell::exact(estimate.mean.as_ref(), self.profile.decimals);
        match cell.value {
            Some(value) => cell.shaded(value / node.out_of.approximate()),
            None => cell,
        }
    }

    pub(super) fn interval_cell(&self, estimate: &Estimate) -> Cell {
        Cell::interval(estimate.interval, self.profile.decimals)
    }

    /// The means over the tasks that `keep` takes: how many have a total, each component, and the total's interval.
    fn mean_cells(&self, system: &System, keep: &dyn Fn(&Task) -> bool) -> Vec<Cell> {
        let estimate = |node: &ScoreNode| {
            let kept = system.values(node).filter(|(member, _)| keep(&self.members[*member]));
            Estimate::of(kept.map(|(_, value)| value)).within(node)
        };
        let root = &self.profile.root;
        let (total, possible) =
            (estimate(root), self.tasks_with(root).filter(|(_, task)| keep(task)).count());
        let means = self.components_and_total().map(|node| self.mean_cell(&estimate(node), node));
        [tasks_cell(total.tasks, possible)]
            .into_iter()
            .chain(means)
            .chain([self.interval_cell(&total)])
            .collect()
    }

    /// The caveats that every workflow has.
    fn common_caveats(&self) -> Vec<&String> {
        let everywhere =
            |caveat: &&String| self.systems.iter().all(|it| it.caveats.get(*caveat) == Some(&it.workflows));
        self.systems.iter().take(1).flat_map(|system| system.caveats.keys()).filter(everywhere).collect()
    }

    fn remarks(&self, system: &System, common: &[&String]) -> String {
        let short = self.stages().filter(|stage| !self.has_all(system, stage)).map(|stage| {
            format!(
                "{} on {} of {}",
                stage.title,
                system.values(stage).count(),
                self.tasks_with(stage).count()
            )
        });
        let caveats = system.caveats.iter().filter(|(caveat, _)| !common.contains(caveat));
        short
            .chain(caveats.map(|(caveat, times)| format!("{caveat} ({times})")))
            .collect::<Vec<_>>()
            .join("; ")
    }
}

pub(super) fn tasks_cell(scored: usize, possible: usize) -> Cell {
    format!("{scored} of {possible}").into()
}

/// ARAC-Bench's Table 3.
pub fn components(league: &League) -> Table {
    let head = [Column::number("Rank"), Column::text("System"), Column::number("Tasks")];
    let columns = head.into_iter().chain(league.columns()).chain([
        Column::number("95% interval"),
        Column::number("Works listed"),
        Column::text("Notes"),
    ]);
    let mut table = Table::new("components", league.title("means over tasks"), columns);
    let (root, common) = (&league.profile.root, league.common_caveats());
    let is_whole = |system: &&System| league.stages().all(|stage| league.has_all(system, stage));
    let (whole, partial): (Vec<_>, Vec<_>) = league.systems.iter().partition(is_whole);
    let totals: Vec<_> = whole.iter().map(|system| system.estimate(root).mean).collect();
    let row = |rank: Cell, system: &System| {
        let cells =
            [rank, system.name.as_str().into()].into_iter().chain(league.mean_cells(system, &|_| true));
        cells
            .chain([
                works_listed(system.bibliographies.iter().copied()),
                league.remarks(system, &common).into(),
            ])
            .collect::<Vec<_>>()
    };
    for (system, total) in whole.iter().zip(&totals) {
        table.push(row(Cell::count(1 + totals.iter().filter(|other| *other > total).count()), system));
    }
    (3..3 + league.columns().count()).for_each(|column| table.mark_best(column));
    partial.iter().for_each(|system| table.push(row(Cell::none(), system)));
    let noticed = league.members.values().filter(|task| task.notice.is_some()).count();
    let notes = [
        Some(league.conditions_in_words()),
        (!partial.is_empty()).then(|| {
            "A system that lacks a task is not ranked, and its means cover only the tasks that it has.".into()
        }),
        (!common.is_empty()).then(|| {
            format!("Of every run: {}.", common.iter().map(|it| it.as_str()).collect::<Vec<_>>().join("; "))
        }),
        (noticed > 0)
            .then(|| format!("With a notice, which `--table scores` shows: {}.", count(noticed, "task"))),
    ];
    table.notes.extend(notes.into_iter().flatten());
    table.without_blank_columns()
}

pub fn intervals(league: &League) -> Table {
    let numbers = ["Tasks", "Mean", "95% interval"].map(Column::number);
    let columns = ["System", "Score"].map(Column::text).into_iter().chain(numbers);
    let mut table = Table::new("intervals", league.title("each mean with its interval over tasks"), columns);
    for (system, node) in
        league.systems.iter().flat_map(|system| league.profile.root.walk().map(move |node| (system, node)))
    {
        let estimate = system.estimate(node);
        table.push([
            system.name.as_str().into(),
            node.title.as_str().into(),
            tasks_cell(estimate.tasks, league.tasks_with(node).count()),
            league.mean_cell(&estimate, node),
            league.interval_cell(&estimate),
        ]);
    }
    table.note(league.conditions_in_words())
}

/// ARAC-Bench's Table 7.
pub fn themes(league: &League) -> Table {
    fn theme_of(task: &Task) -> Option<&String> {
        task.suite.as_ref()?.theme.as_ref()
    }
    let head = [Column::text("System"), Column::text("Theme"), Column::number("Tasks")];
    let columns = head.into_iter().chain(league.columns()).chain([Column::number("95% interval")]);
    let mut table = Table::new("themes", league.title("means by theme"), columns);
    let themes: BTreeSet<&String> = league.members.values().filter_map(|task| theme_of(task)).collect();
    for (system, theme) in
        league.systems.iter().flat_map(|system| themes.iter().map(move |theme| (system, *theme)))
    {
        let means = league.mean_cells(system, &|task| theme_of(task) == Some(theme));
        table.push([system.name.as_str().into(), theme.as_str().into()].into_iter().chain(means));
    }
    table
        .note(league.conditions_in_words())
        .note("Tasks counts those with a total. A component's mean covers those with its stage.")
}
