//! PaperBench's graded trees: a node is the mean of its children, weighted among siblings.

use std::path::Path;

use scoreproof_ledger::Sha256;
use scoreproof_ledger::event::JudgeFailures;
use scoreproof_rules::external::Basis;
use scoreproof_rules::imported::{Rubric, Sample};

use super::figures::{Copies, Recomputed, agree, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Told, first_figure};
use super::{Detail, Files, Format, Recognised, Results, Store, alone, clip_name};
use crate::{Check, Fault};

pub(super) const FORMAT: Format = Format { name: "paperbench", recognise, read };
const ROW: &str = "root";

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    alone(
        path,
        json::shows(head, &["sub_tasks", "requirements"]) || json::shows(head, &["paperbench_result"]),
    )
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let file = files.tree(&files.main)?;
    let (table, mut results) = (files.stem(), Results::default());
    // A run's result wraps the judge's output, which wraps the tree.
    let inside = |outer: &'_ Json, key| {
        Some(outer.at(key).clone()).filter(|inner| !inner.is_null()).unwrap_or(outer.clone())
    };
    let run = inside(&file, "paperbench_result");
    let judge = inside(&run, "judge_output");
    let root = inside(&judge, "graded_task_tree");
    results.summary.task =
        clip_name(run.at("paper_id").text().or(root.at("requirements").text()).unwrap_or(&table));
    results.summary.started = judge.at("graded_at").text().map(clip_name);
    if root.at("sub_tasks").is_null() {
        results.checks.push(Check::incomplete(
            &table,
            ROW,
            "score",
            file.at("score").spelled(),
            "the file holds no graded tree".into(),
        ));
        return Ok(results);
    }
    let mut leaves = Vec::new();
    let hash = |outline| Sha256::of(&scoreproof_ledger::json::encode(&outline));
    let sha256 = hash(outline(&root, true, &mut leaves)?);
    let structure = hash(outline(&root, false, &mut Vec::new())?);
    let graded = !root.at("score").is_null() || leaves.iter().any(|leaf| !leaf.at("score").is_null());
    results.rubric = Some(Rubric { id: root.at("id").spelled(), sha256, structure, graded });
    let kind = if graded { "graded under a rubric" } else { "a rubric without grades," };
    results.summary.notes.push(format!("{kind} of {} leaves, whose hash is {sha256}", leaves.len()));
    if !graded {
        return Ok(results);
    }
    if run.at("code_only").number() == Some(1.0) {
        results.summary.notes.push("it is a code-only run, so its rubric is pruned".into());
    }
    let ungraded = leaves.iter().filter(|leaf| leaf.at("score").number().is_none()).count();
    let mut nodes = Copies::default();
    let score = fold(&root, &|leaf| leaf.at("score").number().unwrap_or(0.0), &mut nodes);
    let recomputed = || match ungraded {
        0 => Recomputed::Value(score),
        _ => Recomputed::Incomplete(format!("{ungraded} of {} leaves have no score", leaves.len())),
    };
    let how = format!("{} leaves, weighted among siblings", leaves.len());
    let log = file
        .at("grader_log")
        .text()
        .and_then(|log| json::document(log.as_bytes()).ok())
        .unwrap_or(Json::Null);
    let failures = leaves.iter().filter(|leaf| failed(leaf)).count();
    results.checks.push(recomputed().check(
        &table,
        ROW,
        "score",
        root.at("score").number().unwrap_or(f64::NAN),
        &how,
    ));
    for (row, copy) in [("judge output", &judge), ("run result", &file), ("grader log", &log)] {
        let is_wrapper =
            copy.at("sub_tasks").is_null() && (row != "run result" || copy.at("graded_task_tree").is_null());
        let count = |count: usize| Recomputed::Value(count as f64);
        let figures = [
            ("score", recomputed(), &*how),
            ("num_leaf_nodes", count(leaves.len()), "counted"),
            ("num_invalid_leaf_nodes", count(failures), "counted"),
        ];
        for (column, value, how) in figures.into_iter().filter(|_| is_wrapper) {
            results
                .checks
                .extend(copy.at(column).number().map(|stated| value.check(&table, row, column, stated, how)));
        }
    }
    results.checks.extend(nodes.check(&table, "every node", "score").filter(|_| ungraded == 0));
    let as_zero = fold(
        &root,
        &|leaf| leaf.at("score").number().filter(|_| !failed(leaf)).unwrap_or(0.0),
        &mut Copies::default(),
    );
    let (failures, of) = (failures as u64, leaves.len() as u64);
    results.summary.judge_failures.push(JudgeFailures {
        row: ROW.into(),
        column: "score".into(),
        failures,
        of,
        as_zero: (failures > 0).then(|| show(as_zero)),
    });
    if detail == Detail::Samples {
        results.samples = leaves.iter().map(|leaf| sample(leaf, judge.at("model_name").text())).collect();
    }
    let graded = leaves.iter().filter_map(|leaf| Some((leaf.at("id").spelled(), leaf.at("score").number()?)));
    results.main = first_figure(&results.checks[..1], Basis::StatedGrades, graded.collect());
    Ok(results)
}

fn failed(leaf: &Json) -> bool {
    leaf.at("valid_score").number() == Some(0.0)
}

/// The rubric under the grades, as `[id, requirements, weight, [children]]`. It also lists the leaves.
fn outline<'a>(node: &'a Json, worded: bool, leaves: &mut Vec<&'a Json>) -> Result<serde_json::Value, Fault> {
    let weight = node.at("weight").number().filter(|weight| weight.is_finite() && *weight >= 0.0);
    let weight = weight
        .ok_or_else(|| Fault::Damaged(format!("node {:.40} has no weight", node.at("id").spelled())))?;
    let children = node.at("sub_tasks").items();
    leaves.extend(children.is_empty().then_some(node));
    let children =
        children.iter().map(|child| outline(child, worded, leaves)).collect::<Result<Vec<_>, _>>()?;
    Ok(serde_json::json!([
        node.at("id").spelled(),
        node.at("requirements").text().filter(|_| worded),
        show(weight),
        children
    ]))
}

/// Also holds each node's stated score against the one that its leaves give.
fn fold(node: &Json, grade: &dyn Fn(&Json) -> f64, nodes: &mut Copies) -> f64 {
    let weight = |child: &Json| child.at("weight").number().unwrap_or(0.0);
    let children = node.at("sub_tasks").items();
    let total: f64 = children.iter().map(weight).sum();
    let weighted: f64 = children.iter().map(|child| fold(child, grade, nodes) * weight(child)).sum();
    let score = match children {
        [] => grade(node),
        _ if total == 0.0 => 0.0,
        _ => weighted / total,
    };
    let stated = node.at("score").number().unwrap_or(f64::NAN);
    nodes.compare(agree(stated, score) && (!children.is_empty() || (0.0..=1.0).contains(&score)), || {
        match children {
            [] => format!("leaf {} has {stated}, outside 0 to 1", node.at("id").spelled()),
            _ => format!(
                "node {} has {}, and its leaves give {}",
                node.at("id").spelled(),
                show(stated),
                show(score)
            ),
        }
    });
    score
}

fn sample(leaf: &Json, judge: Option<&str>) -> Sample {
    let replies = Vec::from_iter(leaf.at("judge_metadata").at("full_judge_response").text());
    let told = Told {
        question: leaf.at("requirements").text(),
        explanation: leaf.at("explanation").text(),
        judge,
        replies,
        answer: None,
    };
    let value = leaf.at("score").number().filter(|_| !failed(leaf));
    told.sample(&leaf.at("id").spelled(), leaf.at("task_category").text().unwrap_or("leaf"), value)
}
