//! HealthBench's `NAME_allresults.json`, as simple-evals writes it. Only ids and points are read, never its text.

use std::collections::BTreeMap;
use std::path::Path;

use jiter::{Jiter, JiterResult};
use scoreproof_rules::external::Basis;
use scoreproof_rules::words::count;

use super::figures::{Copies, Recomputed, agree, mean, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, Outcomes, Told};
use super::{Detail, Files, Format, Recognised, Results, Store, alone};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "healthbench", recognise, read };
const OVERALL: &str = "overall_score";

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    alone(path, json::starts_object_with_all(head, &["score", "metrics"]) && json::shows(head, &[OVERALL]))
}

#[derive(Default)]
struct Example {
    id: String,
    stated: Option<f64>,
    /// By tag: the points that it earned, negative ones included, and the positive points that there were.
    points: BTreeMap<String, [f64; 2]>,
}

fn example(json: &mut Jiter) -> JiterResult<Example> {
    let mut example = Example::default();
    json::pick(json, &["prompt_id", "score", "rubric_items"], |json, key| match key {
        "prompt_id" => json.next_value_owned().map(|id| example.id = id.spelled()),
        "score" => json.next_value_owned().map(|score| example.stated = score.number()),
        _ => json::each_item(json, |json| {
            let item = json::only(json, &["points", "tags", "criteria_met"])?;
            let points = item.at("points").number().unwrap_or(0.0);
            for tag in item.at("tags").items().iter().filter_map(Json::text).chain([OVERALL]) {
                let [earned, possible] = example.points.entry(tag.into()).or_default();
                *earned += if item.at("criteria_met").is_true() { points } else { 0.0 };
                *possible += points.max(0.0);
            }
            Ok(())
        }),
    })?;
    Ok(example)
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (table, mut results, mut stream) = (files.stem(), Results::default(), files.stream()?);
    let (mut outcomes, mut copies, mut tags) =
        (Outcomes::default(), Copies::default(), BTreeMap::<String, Vec<f64>>::new());
    let mut add = |Example { id, stated, points }| {
        let score = |[earned, possible]: [f64; 2]| (possible > 0.0).then(|| earned / possible);
        let value = points.get(OVERALL).copied().and_then(score);
        if let Some((stated, value)) = stated.zip(value) {
            copies.compare(agree(stated, value), || {
                format!("{id} has {}, and its items give {}", show(stated), show(value))
            });
        }
        points.into_iter().for_each(|(tag, points)| tags.entry(tag).or_default().extend(score(points)));
        results
            .samples
            .extend((detail == Detail::Samples).then(|| Told::default().sample(&id, "score", value)));
        outcomes.0.push((id, value));
    };
    let (mut score, mut metrics) = (Json::Null, Json::Null);
    stream.members(|stream, key| match &*key {
        "score" => stream.tree().map(|tree| score = tree),
        "metrics" => stream.tree().map(|tree| metrics = tree),
        "metadata" => {
            stream.object_with("example_level_metadata", |stream| stream.records(example, &mut add)).map(drop)
        }
        _ => stream.items(|stream| stream.skip()),
    })?;
    stream.finish()?;
    let (all, stated_count) = (outcomes.0.len(), metrics.at(&format!("{OVERALL}:n_samples")).number());
    let is_short = all == 0 || stated_count.is_some_and(|stated| (all as f64) < stated);
    let mut others = Vec::new();
    for (column, tag, stated) in [("score", OVERALL, &score)]
        .into_iter()
        .chain(metrics.members().map(|(tag, stated)| (tag, tag, stated)))
    {
        let values = tags.get(tag).filter(|values| !values.is_empty());
        let Some(stated) = stated.number().filter(|_| values.is_some() || tag == OVERALL) else { continue };
        let recomputed = match values.filter(|_| !is_short) {
            Some(values) => Recomputed::Value(mean(values).clamp(0.0, 1.0)),
            None => Recomputed::Incomplete(format!(
                "it holds {}, and not all that it counts",
                count(all, "example")
            )),
        };
        others.extend(recomputed.value().map(|value| (column.to_owned(), value)));
        let how = format!("the mean of {}, within 0 and 1", count(values.map_or(0, Vec::len), "example"));
        results.checks.push(recomputed.check(&table, "the run", column, stated, &how));
    }
    results.checks.extend(copies.check(&table, "examples", "against their items"));
    results.main = outcomes.main("score", Basis::StatedGrades, Failures::Dropped).filter(|_| !is_short);
    if let Some(main) = &mut results.main {
        (main.value, main.stated, main.others) =
            (main.value.clamp(0.0, 1.0), score.number().map(show), others);
    }
    results.summary.notes.extend(
        (![1000, 3671, 5000].contains(&all))
            .then(|| format!("it has {}; the whole benchmark has 5,000", count(all, "example"))),
    );
    results.summary.task = FORMAT.name.into();
    Ok(results)
}
