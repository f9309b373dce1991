//! Terminal-Bench 1, as of its version 0.2.18: a run's `results.json`.

use std::collections::BTreeSet;
use std::path::Path;

use scoreproof_rules::external::Basis;
use scoreproof_rules::words::count;

use super::figures::{Copies, Recomputed, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, Outcomes, Told};
use super::{Detail, Files, Format, Recognised, Results, Store, alone};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "terminal-bench", recognise, read };
const KEYS: [&str; 5] = ["task_id", "trial_name", "is_resolved", "parser_results", "failure_mode"];

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    alone(
        path,
        json::starts_object_with(head, "results")
            && json::shows(head, &["task_id", "trial_name", "is_resolved"]),
    )
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (table, mut results) = (files.stem(), Results::default());
    let (mut outcomes, mut tests, mut stream) = (Outcomes::default(), Copies::default(), files.stream()?);
    let totals = stream.object_with("results", |stream| {
        stream.records(
            |json| json::only(json, &KEYS),
            |row| {
                let (task, name, stated) =
                    (row.at("task_id").spelled(), row.at("trial_name").spelled(), row.at("is_resolved"));
                let parsed = row.at("parser_results");
                let passed = (!parsed.is_null())
                    .then(|| parsed.members().all(|(_, status)| status.text() == Some("passed")));
                if let Some(passed) = passed {
                    tests.compare(passed == stated.is_true(), || {
                        format!("{name} has is_resolved {}, and its tests say otherwise", stated.spelled())
                    });
                }
                let value = passed.map(f64::from).or(stated.number());
                let told = Told {
                    question: Some(&task),
                    explanation: row.at("failure_mode").text().filter(|mode| *mode != "unset"),
                    ..Told::default()
                };
                results
                    .samples
                    .extend((detail == Detail::Samples).then(|| told.sample(&name, "resolved", value)));
                outcomes.0.push((task, value));
            },
        )
    })?;
    stream.finish()?;
    let (all, resolved, passes) =
        (outcomes.0.len(), outcomes.values().sum::<f64>(), outcomes.passes(Failures::Zero));
    let mut figures = vec![("accuracy".to_owned(), totals.at("accuracy"), resolved / all.max(1) as f64)];
    figures.extend(
        [("n_resolved", resolved), ("n_unresolved", all as f64 - resolved)]
            .map(|(name, value)| (name.into(), totals.at(name), value)),
    );
    figures.extend(
        totals
            .at("pass_at_k")
            .members()
            .filter_map(|(k, stated)| Some((format!("pass@{k}"), stated, passes.any_of(k.parse().ok()?)))),
    );
    for (column, stated, value) in &figures {
        let how = format!("from {}", count(all, "trial"));
        results.checks.extend(
            stated
                .number()
                .map(|stated| Recomputed::Value(*value).check(&table, "the run", column, stated, &how)),
        );
    }
    results.checks.extend(tests.check(&table, "trials", "against their tests"));
    if let Json::Array(listed) = totals.at("resolved_ids") {
        let own = BTreeSet::from_iter(
            outcomes.0.iter().filter(|(_, value)| *value == Some(1.0)).map(|(task, _)| &**task),
        );
        let listed = BTreeSet::from_iter(listed.iter().filter_map(Json::text));
        results.checks.extend(Copies::of_sets(&listed, &own).check(&table, "trials", "against resolved_ids"));
    }
    results.main = outcomes.main("accuracy", Basis::StatedGrades, Failures::Zero);
    if let Some(main) = &mut results.main {
        main.stated = totals.at("accuracy").number().map(show);
        main.others = figures.into_iter().map(|(name, _, value)| (name, value)).collect();
    }
    results.summary.task = FORMAT.name.into();
    Ok(results)
}
