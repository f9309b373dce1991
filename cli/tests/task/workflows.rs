//! The paper's twelve workflows, with synthetic ratings that have the sums in its tables.

use std::collections::BTreeMap;

use scoreproof_ledger::task::{Mode, Task};
use scoreproof_tasks as task;
use serde_json::Value;

use crate::export_and_verify;
use crate::spint::{STUB, judge, run_script, with_spint};
use crate::support::mock_judge::MockJudge;

type Row = BTreeMap<&'static str, &'static str>;

/// Each node of the scoring tree, with its column in Table 2 and in Table 15.
const COLUMNS: [(&str, &str, &str); 11] = [
    ("S1", "Lit.", "S1"),
    ("S2", "Claims", "S2"),
    ("S3", "Meth.", "S3"),
    ("S4", "Plan", "S4"),
    ("S5.module", "Module", "Mod."),
    ("S5.code", "Code", "Code"),
    ("S5.quality", "Result", "Qual."),
    ("S5.completion", "Claim", "Comp."),
    ("S6", "Anal.", "S6"),
    ("S7", "Writ.", "S7"),
    ("overview", "Overview", "Overview"),
];

struct Published {
    system: &'static str,
    mode: Mode,
    /// As printed, by node.
    scores: Row,
    /// Table 16's row.
    claims: Row,
}

fn rows(table: &'static str) -> impl Iterator<Item = Row> {
    let header = table.lines().next().unwrap();
    table.lines().skip(1).map(|line| header.split(',').zip(line.split(',')).collect())
}

fn published() -> Vec<Published> {
    let workflow = |claims: Row| {
        let (system, stagewise) = (claims["System"], claims["Mode"] == "Stagewise");
        let same_system = |row: &Row| row["System"] == system;
        let table2 = rows(include_str!("../../../fixtures/published/researchflow-table2.csv"))
            .find(same_system)
            .unwrap();
        let table15 = rows(include_str!("../../../fixtures/published/researchflow-table15.csv"))
            .find(|row| same_system(row) && row["Mode"] == claims["Mode"]);
        let printed = |(node, two, fifteen)| (node, table15.as_ref().map_or(table2[two], |row| row[fifteen]));
        let scores =
            COLUMNS.map(printed).into_iter().chain(table15.as_ref().map(|row| ("S5", row["S5"]))).collect();
        Published { system, mode: if stagewise { Mode::Stagewise } else { Mode::EndToEnd }, scores, claims }
    };
    rows(include_str!("../../../fixtures/published/researchflow-table16.csv")).map(workflow).collect()
}

/// Table 16's own ratings for the claims. Elsewhere, the one sum that prints right, spread evenly.
fn ratings(task: &Task, published: &Published) -> BTreeMap<String, u32> {
    let mut ratings = BTreeMap::new();
    for node in ["S1", "S2", "S3", "S4", "S5.module", "S5.code", "S6", "S7"] {
        let leaves: Vec<_> = task.profile.root.find(node).unwrap().leaves().collect();
        let count = leaves.len() as u32;
        let sum = (published.scores[node].parse::<f64>().unwrap() / 25.0 * f64::from(count)).round() as u32;
        ratings.extend(
            leaves.iter().zip(0..).map(|((leaf, _), index)| (leaf.id.clone(), (sum + index) / count)),
        );
    }
    for claim in &task.claims {
        let (completion, quality) = published.claims[&*claim.id].split_once('/').unwrap();
        ratings.insert(format!("S5.completion.{}", claim.id), completion.parse().unwrap());
        ratings.insert(format!("S5.quality.{}", claim.id), quality.parse().unwrap());
    }
    ratings
}

fn find<'a>(node: &'a Value, id: &str) -> Option<&'a Value> {
    if node["id"] == id {
        Some(node)
    } else {
        node["children"].as_array()?.iter().find_map(|child| find(child, id))
    }
}

#[test]
fn all_twelve_give_the_papers_stage_scores_overviews_and_met_counts() {
    let (user, published) = (with_spint(), published());
    let (ledger, task) = (user.ledger(), task::load(user.path("decoding")).unwrap());
    let work = |workflow: &Published| {
        let ratings = ratings(&task.package.task, workflow);
        let mock = MockJudge::rating(move |item| ratings[item]);
        let runs = run_script(&ledger, &task, STUB, |options| {
            (options.system, options.mode) = (Some(workflow.system.into()), Some(workflow.mode));
        });
        let cards: Vec<_> = runs.iter().map(|run| judge(&user, run, &mock)).collect();
        let (last, label) = (cards.last().unwrap(), format!("{}, {}", workflow.system, workflow.mode));
        let tree = if workflow.mode == Mode::Stagewise { &last["workflow"] } else { &last["tree"] };
        for (node, printed) in &workflow.scores {
            assert_eq!(find(tree, node).unwrap()["score"], *printed, "{node} of {label}");
        }
        let claims = cards.iter().flat_map(|card| card["claims"].as_array().unwrap());
        assert_eq!(
            claims.filter(|claim| claim["verdict"] == "met").count().to_string(),
            workflow.claims["Met"],
            "{label}"
        );
        assert_eq!(mock.requests().len(), 9, "{label}");
    };
    std::thread::scope(|scope| {
        for share in published.chunks(2) {
            scope.spawn(|| share.iter().for_each(work));
        }
    });

    let verdict = export_and_verify(&user, &[]);
    assert_eq!((published.len(), &verdict["status"]), (12, &Value::from("verified")));
    for workflow in &published {
        let stated = verdict[if workflow.mode == Mode::Stagewise { "workflows" } else { "scores" }]
            .as_array()
            .unwrap();
        let stated =
            stated.iter().find(|each| each["system"] == workflow.system && each["stage"].is_null()).unwrap();
        assert_eq!(stated["score"], workflow.scores["overview"], "{}", workflow.system);
    }
    assert!(verdict["scores"].as_array().unwrap().iter().any(|each| each["exact"] == "12627/280"));
}

#[test]
fn a_table_of_questions_is_a_task_with_a_call_for_each() {
    let user = crate::support::User::new();
    user.json(&["task", "new", "quiz", "--from", "qa"]);
    let run = user.json(&["run", "quiz", "--", "sh", "quiz/example-agent.sh"]);
    let card = user.json(&["judge", run["runs"][0]["run"].as_str().unwrap()]);
    assert_eq!((&card["exact"], card["calls"].as_array().unwrap().len()), (&"75".into(), 4));

    let id = |table: &str| {
        user.write("quiz/evaluator/questions.csv", table);
        user.run(&["task", "check", "quiz", "--json"])
    };
    let clean = id("question,answer\n\"Red, or blue?\",Red\nWhy?,Because\n").exits(0).json();
    assert_eq!(
        id("\u{feff}My quiz;\r\n\r\nQuestion;Answer\r\nRed, or blue?; Red\r\n;\r\nWhy?;Because")
            .exits(0)
            .json(),
        clean
    );
    id("question,answer\nWhy?,\n").exits(1).says("a row needs both");
    id("q,a\nWhy?,Because\n").exits(1).says("needs a header");
}
