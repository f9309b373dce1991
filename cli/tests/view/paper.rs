//! ResearchFlow-Eval's tables, from a ledger.
//!
//! The ledger is a synthetic reconstruction. Its ratings add up to the paper's printed scores, and its
//! counts, hours and tokens are the paper's. When things happen, and every metric value, is made up.

use std::collections::HashMap;

use scoreproof_fixtures::synthetic::{self, CLAIMS, STAGES};
use scoreproof_ledger::BlobId;
use scoreproof_ledger::event::{
    Accuracy, AgentDescribed, GpuSampled, Metric, Plan, PlannedWorkflow, Report, Slot, TokensCounted,
};
use scoreproof_ledger::task::Mode;

use crate::lab::{Grid, Lab, Script, attained, attempt, r2};

/// The nodes of Table 2's columns, with their item counts.
const DIMENSIONS: [(&str, u32); 10] = [
    ("S1", 12),
    ("S2", 10),
    ("S3", 8),
    ("S4", 12),
    ("S5.module", 7),
    ("S5.code", 10),
    ("S5.quality", 10),
    ("S5.completion", 10),
    ("S6", 10),
    ("S7", 10),
];
/// Where Table 15 has each of them, after the system and the mode.
const IN_TABLE_15: [usize; 10] = [2, 3, 4, 5, 9, 10, 11, 12, 7, 8];

fn published(number: u32) -> Vec<Vec<String>> {
    let bytes =
        scoreproof_fixtures::audits::table(format!("researchflow-table{number}.csv").as_ref()).unwrap();
    str::from_utf8(bytes)
        .unwrap()
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(Into::into).collect())
        .collect()
}

/// Table 16's own for the claims, and otherwise each dimension's sum, spread evenly.
fn ratings(lab: &Lab, printed: Vec<&String>, claims: &[String]) -> HashMap<String, u32> {
    let mut ratings = HashMap::new();
    for ((node, items), printed) in DIMENSIONS.into_iter().zip(printed) {
        let sum = (printed.parse::<f64>().unwrap() * f64::from(items) / 25.0).round() as u32;
        for ((leaf, _), place) in lab.task.profile.root.find(node).unwrap().leaves().zip(0..) {
            let of_claim = |side| claims[place as usize].split('/').nth(side).unwrap().parse().unwrap();
            let rating = match node {
                "S5.completion" => of_claim(0),
                "S5.quality" => of_claim(1),
                _ => sum / items + u32::from(place < sum % items),
            };
            ratings.insert(leaf.id.clone(), rating);
        }
    }
    ratings
}

/// Spreads the attempts over the claims that were worked on. Each claim is reported after its last.
fn execute(mut script: Script, claims: &[String], seconds: f64) -> Script {
    let [reported, attempts] = [13, 14].map(|column| claims[column].parse::<usize>().unwrap());
    let worked: Vec<_> =
        CLAIMS.iter().zip(&claims[2..]).filter(|(_, rated)| *rated != "0/0").map(|(id, _)| *id).collect();
    let named: Vec<_> =
        worked.iter().chain(CLAIMS.iter().filter(|id| !worked.contains(id))).take(reported).collect();
    let stage = || "S5".to_owned();
    let time = |step: f64| seconds * (0.2 + 0.6 * (step / (attempts + 1) as f64).powi(2));
    script = script.reports(time(0.0), Report::StageStarted { stage: stage() });
    for number in 0..attempts {
        let (claim, name, step) =
            (worked[number * worked.len() / attempts], (number + 1).to_string(), number as f64);
        let value = |slice: &str, top: f64| Metric {
            slice: slice.into(),
            ..r2(format!("{:.3}", top - 1.0 / (step + 3.0) + step.sin() / 40.0))
        };
        let sample = GpuSampled {
            uuid: "GPU-synthetic".into(),
            memory_mib: Some(9000 + 700 * (number as u64 % 7)),
            utilisation_percent: Some(40 + 9 * (number as u32 % 6)),
            energy_millijoules: Some(3_600_000 * (number as u64 + 1)),
        };
        script = script
            .reports(time(step + 0.3), Report::AttemptStarted { claim: claim.into(), attempt: name.clone() })
            .prints(time(step + 0.5), &format!("synthetic output of attempt {name}\n"))
            .at(time(step + 0.6), sample)
            .reports(time(step + 1.0), attempt(claim, &name, vec![value("M1", 0.7), value("H1", 0.4)]));
        if worked.get((number + 1) * worked.len() / attempts) != Some(&claim) && named.contains(&&claim) {
            script = script.reports(time(step + 1.2), attained(claim));
        }
    }
    for claim in named.into_iter().filter(|claim| !worked.contains(claim)) {
        script = script.reports(seconds * 0.8, attained(claim));
    }
    script.reports(seconds * 0.8, Report::StageEnded { stage: stage() })
}

fn spend(script: Script, seconds: f64, millions: Option<f64>, accuracy: Accuracy) -> Script {
    let input = (millions.unwrap_or(0.0) * 1e6).round() as u64;
    let (preset, model, effort) = ("synthetic".into(), Some("no-model".into()), Some("high".into()));
    let described = AgentDescribed {
        preset,
        version: Some("1.0".into()),
        model,
        effort,
        context_tokens: Some(272_000),
        binary: BlobId::of(b""),
        skills: None,
    };
    script.at(seconds, described).at(
        seconds,
        TokensCounted { accuracy: millions.map_or(Accuracy::Unknown, |_| accuracy), input, output: 0 },
    )
}

pub fn reconstruction() -> Lab {
    let lab = Lab::new();
    let (end_to_end, stagewise) = (published(2), published(15));
    for (resources, claims) in published(13).iter().zip(published(16)) {
        let system = &*resources[0];
        let (seconds, millions) =
            (resources[3].parse::<f64>().unwrap() * 3600.0, resources[4].parse::<f64>().ok());
        if resources[1] == "End to end" {
            let printed = end_to_end.iter().find(|row| row[0] == system).unwrap();
            let ratings = ratings(&lab, printed[1..].iter().collect(), &claims[2..]);
            let script = execute(lab.script(system, |item| ratings[item]), &claims, seconds);
            let accuracy = if system == "AutoResearchClaw" { Accuracy::LowerBound } else { Accuracy::Exact };
            lab.judged(spend(script, seconds, millions, accuracy));
            continue;
        }
        let printed = stagewise.iter().find(|row| row[..2] == resources[..2]).unwrap();
        let ratings = ratings(&lab, IN_TABLE_15.iter().map(|place| &printed[*place]).collect(), &claims[2..]);
        let planned =
            PlannedWorkflow { system: system.into(), task: lab.task_id, mode: Mode::Stagewise, repeat: 1 };
        let slot = Some(Slot {
            plan: lab.ledger.make_plan(&Plan { workflows: vec![planned] }).unwrap(),
            workflow: 0,
        });
        for stage in STAGES {
            let mut run = synthetic::Run::new(lab.task_id, system);
            (run.purpose.mode, run.purpose.stage, run.purpose.slot) =
                (Mode::Stagewise, Some(stage.into()), slot);
            let script = Script::new(run.earning(&lab.task, |item| ratings[item]));
            lab.judged(spend(script, seconds / 7.0, millions.map(|all| all / 7.0), Accuracy::Exact));
        }
    }
    lab
}

/// The `width` cells from the column `first` on, in the row of a system.
fn cells<'a>(grid: &'a Grid, system: &str, first: &str, width: usize) -> &'a [String] {
    let row = grid.column("System").iter().position(|name| *name == system).unwrap();
    &grid.rows[row][grid.columns.iter().position(|title| title == first).unwrap()..][..width]
}

#[test]
fn a_ledger_gives_the_papers_tables() {
    let lab = reconstruction();
    let all = lab.tables("all", &[]);
    let of = |id: &str, mode: &str| {
        let is_it = |grid: &&Grid| grid.id == id && grid.title.ends_with(&mode.to_lowercase());
        all.iter().find(is_it).unwrap()
    };

    let scores = of("scores", "End to end");
    for row in published(2) {
        assert_eq!(cells(scores, &row[0], "Literature review", 11), &row[1..], "Table 2, {}", row[0]);
    }
    assert_eq!(scores.column("System")[..2], ["Codex / GPT-6 Astra", "Kimi Code / K3"]);
    assert_eq!(
        cells(of("stages", "End to end"), "Mean", "Design and planning", 4),
        ["61.6", "43.0", "46.5", "49.3"]
    );

    for row in published(13) {
        let found = cells(of("resources", &row[1]), &row[0], "Overview", 3);
        let tokens = match &*row[0] {
            "AutoResearchClaw" => "≥0.8",
            _ => &row[4].replace("n/a", "–"),
        };
        assert_eq!(found, [&row[2], &row[3], tokens], "Table 13, {}", row[0]);
    }
    assert_eq!(
        cells(of("systems", ""), "ARIS", "Harness", 4),
        ["synthetic 1.0 (scripted)", "no-model", "high", "272K"]
    );

    let modes = of("modes", "");
    assert_eq!(modes.rows.len(), 6);
    for mut row in published(15) {
        row[1] = row[1].to_lowercase();
        assert!(modes.rows.contains(&row), "Table 15 has {row:?}, and we have {modes:?}");
    }

    for row in published(16) {
        let width = if row[1] == "Stagewise" { 11 } else { 13 };
        assert_eq!(
            cells(of("claims", &row[1]), &row[0], "MC1", width),
            &row[2..2 + width],
            "Table 16, {}",
            row[0]
        );
    }

    assert_eq!(of("correlations", "End to end").column("Spearman"), ["0.47", "0.23"]);
    let without = lab.tables("correlations", &["--mode", "end-to-end", "--without", "deepscientist"]);
    assert_eq!(without[0].column("Spearman"), ["0.79", "0.57"]);
}
