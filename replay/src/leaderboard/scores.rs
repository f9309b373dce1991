//! Tables of scores: by column of the paper's main table, by stage, by mode and by claim.

use std::collections::BTreeMap;

use rayon::prelude::*;
use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::{Mode, Role, ScoreNode};

use super::measures::distinct;
use super::{Board, Entrant, Progress, Summary};
use crate::diagnostics::execution_stage;
use crate::table::{Cell, Column, Table};

/// A task with no more stages than this has room for all their dimensions.
const FEW_STAGES: usize = 3;

/// A node that has a column, and the heading that it stands under.
type Place<'a> = (&'a ScoreNode, Option<&'a str>);

impl Board {
    /// In the order of work, each under its part.
    pub fn stages(&self) -> Vec<Place<'_>> {
        let root = self.root();
        let place = |stage| {
            let part = root.children.iter().find(|part| part.id != stage && part.find(stage).is_some());
            Some((root.find(stage)?, part.map(|part| &*part.title)))
        };
        self.task.stages.iter().filter_map(|stage| place(&*stage.id)).collect()
    }

    /// The stages, with the one that tests claims split into its dimensions.
    fn main_columns(&self) -> Vec<Place<'_>> {
        let stages = self.stages();
        let few = stages.len() <= FEW_STAGES;
        let mut places = Vec::new();
        for (stage, part) in stages {
            match dimensions(stage) {
                split if !split.is_empty() && (few || Some(&*stage.id) == execution_stage(&self.task)) => {
                    places.extend(split)
                }
                _ => places.push((stage, part)),
            }
        }
        places.retain(|(node, _)| node.id != self.root().id);
        places
    }

    /// The nodes between the root and the stages.
    fn parts(&self) -> Vec<Place<'_>> {
        let is_part = |node: &&ScoreNode| self.stage_of(&node.id).is_none() && !node.children.is_empty();
        self.root().children.iter().filter(is_part).map(|part| (part, Some("Part"))).collect()
    }

    fn conditions_in_words(&self) -> String {
        let conditions = self.conditions.iter().flat_map(|conditions| conditions.in_words());
        let words: Vec<_> =
            [format!("Task {}", self.task_id.short())].into_iter().chain(conditions).collect();
        let apart = if self.apart.is_empty() { "" } else { " Runs under other conditions are ranked apart." };
        format!("{}.{apart}", words.join(", "))
    }

    /// The caveats that every scored workflow has.
    pub fn common_caveats(&self) -> Vec<&str> {
        let mut scored =
            self.entrants.iter().flat_map(Entrant::scored).map(|workflow| &workflow.measures.caveats);
        let mut common: Vec<&str> = scored.next().into_iter().flatten().map(String::as_str).collect();
        scored.for_each(|caveats| common.retain(|caveat| caveats.iter().any(|own| own == caveat)));
        common
    }
}

impl Entrant {
    /// What must stand beside its score, beyond the board's `common` caveats.
    pub fn remarks(&self, common: &[&str]) -> Vec<String> {
        let caveats = distinct(self.scored().flat_map(|workflow| &workflow.measures.caveats)).into_iter();
        let unscored = self.score.is_none().then(|| self.first().state.name().to_owned());
        unscored.into_iter().chain(caveats.filter(|it| !common.contains(&&***it)).cloned()).collect()
    }
}

fn dimensions(stage: &ScoreNode) -> Vec<Place<'_>> {
    let splits = stage.children.len() > 1 && stage.children.iter().all(|child| !child.children.is_empty());
    stage.children.iter().filter(|_| splits).map(|child| (child, Some(&*stage.title))).collect()
}

fn column((node, group): &Place) -> Column {
    let column = Column::number(&node.title).short(node.id.rsplit('.').next().unwrap_or_default());
    Column { group: group.map(Into::into), ..column }
}

/// One row for each entrant. One that has a single workflow shows whatever parts of it are scored.
fn node_rows(board: &Board, places: &[Place]) -> Vec<Vec<Cell>> {
    let makers: Vec<_> = places.iter().map(|(node, _)| (&node.id, board.cells(node))).collect();
    let row = |entrant: &Entrant| {
        let cells = makers.iter().map(|(node, cell)| match &entrant.workflows[..] {
            [only] => cell(only.points(node), only),
            _ => cell(entrant.mean(node).as_ref(), entrant.first()),
        });
        cells.collect()
    };
    board.entrants.par_iter().map(row).collect()
}

/// Each system weighs the same, however often it ran.
fn mean_of_systems(board: &Board, node: &ScoreNode) -> Cell {
    let means: Vec<Fraction> = board.entrants.iter().filter_map(|entrant| entrant.mean(&node.id)).collect();
    Cell::exact(Fraction::mean(&means).as_ref(), board.task.profile.decimals)
}

/// Marks the best of each node's column, and adds their means.
fn finish(mut table: Table, board: &Board, places: &[Place], first_column: usize) -> Table {
    (first_column..first_column + places.len()).for_each(|column| table.mark_best(column));
    if board.entrants.iter().filter(|entrant| entrant.score.is_some()).count() > 1 {
        let label = table.columns[..first_column]
            .iter()
            .map(|it| if it.title == "System" { "Mean" } else { "" }.into());
        let means: Vec<_> = places.par_iter().map(|(node, _)| mean_of_systems(board, node)).collect();
        table.push_summary(label.chain(means).collect::<Vec<Cell>>());
    }
    table.without_blank_columns()
}

fn mean_count(entrant: &Entrant, count: fn(&Progress) -> Option<usize>) -> Cell {
    let counts = entrant.scored().filter_map(|workflow| count(workflow.measures.progress.as_ref()?));
    let mean = Fraction::mean(&counts.map(|count| Fraction::from(count as i64)).collect::<Vec<_>>());
    Cell::exact(mean.as_ref(), u32::from(entrant.scored().count() > 1))
}

/// The mean size of some bibliographies, to stand beside their recall.
pub(super) fn works_listed(sizes: impl Iterator<Item = u64>) -> Cell {
    let mean = Fraction::mean(&Vec::from_iter(sizes.map(|size| Fraction::from(size as i64))));
    mean.map_or_else(Cell::default, |mean| Cell::exact(Some(&mean), 0))
}

pub(super) fn main(board: &Board) -> Table {
    let (root, common) = (board.root(), board.common_caveats());
    let places = [board.main_columns(), vec![(root, None)]].concat();
    let before = [Column::number("Rank"), Column::text("System"), Column::text("Run")];
    let claims = |title| Column::number(title).group("Claims");
    let after = [
        Column::number("95% interval"),
        Column::number("Scored"),
        Column::number("Works listed"),
        claims("Reported"),
        claims("Met"),
        Column::text("Notes"),
    ];
    let columns = before.into_iter().chain(places.iter().map(column)).chain(after);
    let mut table = Table::new("scores", board.title(), columns).note(board.conditions_in_words());
    table.notes.extend((!common.is_empty()).then(|| format!("Every score: {}.", common.join("; "))));
    let repeated = board.entrants.iter().any(|entrant| entrant.workflows.len() > 1);
    for (entrant, nodes) in board.entrants.iter().zip(node_rows(board, &places)) {
        let run = if entrant.workflows.len() == 1 { entrant.first().id_cell() } else { Cell::default() };
        let scored = repeated.then(|| format!("{} of {}", entrant.scored().count(), entrant.workflows.len()));
        let after = [
            Cell::interval(entrant.interval(&root.out_of), board.task.profile.decimals),
            scored.into(),
            works_listed(entrant.scored().filter_map(|workflow| workflow.measures.bibliography)),
            mean_count(entrant, |progress| Some(progress.reported.len())),
            mean_count(entrant, |progress| progress.met),
            entrant.remarks(&common).join("; ").into(),
        ];
        let before = [entrant.rank.map(Cell::count).into(), entrant.system.as_str().into(), run];
        table.push(before.into_iter().chain(nodes).chain(after));
    }
    table.notes.extend(
        repeated.then(|| "A system's row is the mean of its scored runs, with Student's interval.".into()),
    );
    finish(table, board, &places, 3)
}

pub(super) fn stages(board: &Board) -> Table {
    let mut places = [board.stages(), board.parts()].concat();
    places.retain(|(node, _)| node.id != board.root().id);
    places.push((board.root(), None));
    let columns = [Column::text("System")].into_iter().chain(places.iter().map(column));
    let mut table = Table::new("stages", format!("Stages and parts: {}", board.title()), columns);
    for (entrant, nodes) in board.entrants.iter().zip(node_rows(board, &places)) {
        table.push([entrant.system.as_str().into()].into_iter().chain(nodes));
    }
    finish(table, board, &places, 1)
}

/// The systems of an end-to-end board that also ran its task stagewise.
pub(super) fn modes(board: &Board, all: &[Board]) -> Table {
    let executed = execution_stage(&board.task).and_then(|stage| board.root().find(stage));
    let places =
        [board.stages(), executed.map(dimensions).unwrap_or_default(), vec![(board.root(), None)]].concat();
    let columns = [Column::text("System"), Column::text("Mode")].into_iter().chain(places.iter().map(column));
    let mut table =
        Table::new("modes", format!("End to end against stagewise: {}", board.task.name), columns);
    let is_twin = |twin: &&Board| {
        (board.mode, twin.mode, &twin.stage, twin.task_id)
            == (Mode::EndToEnd, Mode::Stagewise, &None, board.task_id)
    };
    let mut stagewise = BTreeMap::<&str, Vec<_>>::new();
    for twin in all.iter().filter(is_twin) {
        let unlike =
            board.conditions.iter().zip(&twin.conditions).flat_map(|(own, other)| own.differences(other));
        table
            .notes
            .extend(unlike.map(|(own, other)| format!("End to end had {own}; stagewise had {other}.")));
        for (entrant, nodes) in twin.entrants.iter().zip(node_rows(twin, &places)) {
            stagewise.entry(&entrant.system).or_default().push((twin.scope(), nodes));
        }
    }
    for (entrant, nodes) in board.entrants.iter().zip(node_rows(board, &places)) {
        let Some(others) = stagewise.remove(&*entrant.system) else { continue };
        for (mode, nodes) in [(board.scope(), nodes)].into_iter().chain(others) {
            table.push([entrant.system.as_str().into(), mode.into()].into_iter().chain(nodes));
        }
    }
    table
}

pub(super) fn claims(board: &Board) -> Table {
    let task = &board.task;
    let counts = ["Met", "Reported", "Attempts"].map(Column::number);
    let claims = task.claims.iter().map(|claim| Column::number(&claim.id).group("Claim"));
    let columns = [Column::text("System"), Column::text("Run")].into_iter().chain(claims).chain(counts);
    let mut table = Table::new("claims", format!("Claims: {}", board.title()), columns).note(
        "Each claim shows its completion rating, then its result quality, after the gates. \
         It is met at the top rating for completion. Reported counts what the system itself called attained.",
    );
    let row = |workflow: &Summary| {
        let (progress, run) = (workflow.measures.progress.as_ref()?, workflow.run_of(execution_stage(task))?);
        let ratings = workflow.measures.claims.iter().map(|claim| {
            let Some(completion) = &claim.completion else { return Cell::none() };
            let text = claim
                .quality
                .as_ref()
                .map_or_else(|| completion.clone(), |quality| format!("{completion}/{quality}"));
            let item = task.claim_item(&claim.id, Role::Completion).map(|item| &*item.id);
            Cell::from(text).shaded(claim.share).strong(claim.met).linked(run, item)
        });
        let counts = [progress.met, Some(progress.reported.len()), progress.attempts]
            .map(|it| it.map(Cell::count).into());
        Some(
            [workflow.system.as_str().into(), Cell::id(run)]
                .into_iter()
                .chain(ratings)
                .chain(counts)
                .collect::<Vec<_>>(),
        )
    };
    board.workflows().filter_map(row).for_each(|cells| table.push(cells));
    table
}
