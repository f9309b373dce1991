//! A dimension's worksheets: their structure for the task, and their words for the rubric.

use scoreproof_ledger::task::{Check, Column, Worksheet};

use super::format::{ColumnTable, WorksheetTable};
use super::items::ItemPlan;
use super::package::Package;
use super::problem::Problems;

pub(super) fn check(package: &Package, items: &[ItemPlan], problems: &mut Problems) {
    let all = || package.dimensions.iter().flat_map(|dimension| &dimension.worksheet);
    problems.require_unique("worksheet", all().map(|table| (table.id.as_str(), &table.at)));
    for dimension in &package.dimensions {
        let in_stage = items.iter().filter(|item| item.dimension.stage() == dimension.stage());
        let judged = items.iter().any(|item| std::ptr::eq(item.dimension, dimension) && !item.computed);
        for table in &dimension.worksheet {
            if !judged || table.column.is_empty() {
                problems
                    .add(&table.at, "a worksheet needs a column, and an item beside it that a model rates");
            }
            problems
                .require_unique("column", table.column.iter().map(|column| (column.id.as_str(), &column.at)));
            for id in &table.zeroes {
                let known = in_stage.clone().map(|item| item.frozen.id.as_str());
                problems.require_known(&table.at.key("zeroes"), "item in this stage named", id, known);
            }
            for (column, veto) in
                table.column.iter().flat_map(|column| column.vetoes.iter().map(move |veto| (column, veto)))
            {
                problems.require_known(
                    &column.at.key("vetoes"),
                    "choice",
                    veto,
                    column.choices.iter().map(String::as_str),
                );
            }
            if table.zeroes.is_empty() == table.column.iter().any(|column| !column.vetoes.is_empty()) {
                problems.add(&table.at, "`zeroes` and a column's `vetoes` each need the other");
            }
        }
    }
    for item in items {
        for cell in item.wording.checks.iter().flat_map(Check::cells) {
            let in_stage =
                package.dimensions.iter().filter(|dimension| dimension.stage() == item.dimension.stage());
            let is_graded_in =
                |check: &Check| matches!(check, Check::Setting { nearness_in: Some(own), .. } if own == cell);
            let grades = item.wording.checks.iter().any(is_graded_in);
            let holds = |table: &WorksheetTable| {
                table.single
                    && table.id == cell.worksheet
                    && table
                        .column
                        .iter()
                        .any(|column| column.id == cell.column && (!grades || column.choices.len() > 1))
            };
            if !item.computed || !in_stage.flat_map(|dimension| &dimension.worksheet).any(holds) {
                let message = format!(
                    "only a computed item reads a cell, and `{}/{}` must be a column of a `single` worksheet in its stage{}",
                    cell.worksheet,
                    cell.column,
                    if grades { ", with two or more choices" } else { "" }
                );
                problems.add(item.at, message);
            }
        }
    }
}

pub(super) fn frozen(table: &WorksheetTable) -> Worksheet {
    let column = |column: &ColumnTable| Column {
        id: column.id.clone(),
        choices: column.choices.clone(),
        vetoes: column.vetoes.clone(),
    };
    Worksheet {
        id: table.id.clone(),
        single: table.single,
        columns: table.column.iter().map(column).collect(),
        zeroes: table.zeroes.clone(),
    }
}

pub(super) fn text(table: &WorksheetTable) -> String {
    let mut text = format!("\n### {}\n{}\n", table.id, table.instructions);
    for column in &table.column {
        text += &format!("- {}: {}\n", column.id, column.asks);
    }
    for column in table.column.iter().filter(|column| !column.vetoes.is_empty()) {
        let (vetoes, items) = (column.vetoes.join(" or "), table.zeroes.join(", "));
        text += &format!("Veto: where {} is {vetoes}, these count as 0: {items}.\n", column.id);
    }
    text
}
