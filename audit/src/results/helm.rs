//! HELM's runs, as of its version 0.5.16: `stats.json`, from `per_instance_stats.json`.

use std::collections::BTreeMap;
use std::path::Path;

use jiter::{Jiter, JiterResult};
use scoreproof_rules::external::Basis;
use scoreproof_rules::words::count;

use super::figures::{Recomputed, mean};
use super::json::{self, Json, JsonExt as _, Stream};
use super::outcomes::{Told, first_figure};
use super::{Detail, Files, Format, Recognised, Results, Store, clip_name};
use crate::{Check, Fault};

pub(super) const FORMAT: Format = Format { name: "helm", recognise, read };
const FILES: [&str; 3] = ["stats.json", "per_instance_stats.json", "run_spec.json"];
/// No file says which metric is a scenario's main one, so it is the first of these that the run has.
const MAIN: [&str; 10] = [
    "chain_of_thought_correctness",
    "math_equiv_chain_of_thought",
    "math_equiv",
    "final_number_exact_match",
    "ifeval_strict_accuracy",
    "wildbench_score_rescaled",
    "rouge_2",
    "f1_score",
    "exact_match",
    "bleu_4",
];

fn recognise(store: &Store, path: &Path, head: &str) -> Recognised {
    let first = json::first_element(head);
    let is_stats =
        path.ends_with(FILES[0]) && json::starts_object_with_all(first, &["name", "count", "sum_squared"]);
    let is_instances = || {
        path.ends_with(FILES[1])
            && json::shows(first, &["train_trial_index"])
            && store.is_file(&path.with_file_name(FILES[0]))
    };
    (is_stats || is_instances()).then(|| {
        Ok(FILES.iter().map(|name| path.with_file_name(name)).filter(|path| store.is_file(path)).collect())
    })
}

/// A stat's name, and the split and perturbation that it is of.
fn key(name: &Json) -> (String, String) {
    let parts = ["split", "sub_split", "perturbation"].map(|part| name.at(part));
    (
        name.at("name").spelled(),
        Vec::from_iter(parts.iter().filter(|part| !part.is_null()).map(|part| part.spelled())).join(" "),
    )
}

type Stat = ((String, String), [f64; 2]);

fn instance(json: &mut Jiter) -> JiterResult<(String, i64, Vec<Stat>)> {
    let (mut id, mut trial, mut stats) = (String::new(), 0, Vec::new());
    json::pick(json, &["instance_id", "train_trial_index", "stats"], |json, field| match field {
        "instance_id" => json.next_value_owned().map(|value| id = value.spelled()),
        "train_trial_index" => {
            json.next_value_owned().map(|value| trial = value.number().unwrap_or(0.0) as i64)
        }
        _ => json::each_item(json, |json| {
            let stat = json::only(json, &["name", "sum", "count"])?;
            stats.push((
                key(stat.at("name")),
                ["sum", "count"].map(|part| stat.at(part).number().unwrap_or(0.0)),
            ));
            Ok(())
        }),
    })?;
    Ok((id, trial, stats))
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (table, mut results, file) = (files.stem(), Results::default(), files.tree(&files.main)?);
    let mut stated = Vec::from_iter(
        file.items().iter().filter_map(|stat| Some((key(stat.at("name")), stat.at("mean").number()?))),
    );
    let rank = |(name, split): &(String, String)| {
        (MAIN.iter().position(|main| main == name).unwrap_or(MAIN.len()), split != "test", split.len())
    };
    stated.sort_by_key(|(key, _)| rank(key));
    let (mut sums, mut samples) = (BTreeMap::<_, BTreeMap<i64, [f64; 2]>>::new(), Vec::new());
    if files.contents.contains_key(FILES[1]) {
        let mut stream = Stream::new(files.open(FILES[1])?)?;
        stream.records(instance, |(id, trial, stats)| {
            for (key, [sum, count]) in stats.into_iter().filter(|(_, [_, count])| *count > 0.0) {
                if stated.first().is_some_and(|(main, _)| *main == key) {
                    results.samples.extend(
                        (detail == Detail::Samples)
                            .then(|| Told::default().sample(&id, &key.0, Some(sum / count))),
                    );
                    samples.push((id.clone(), sum / count));
                }
                let total = sums.entry(key).or_default().entry(trial).or_default();
                *total = [total[0] + sum, total[1] + count];
            }
        })?;
        stream.finish()?;
    }
    let counted = |split: &str| {
        stated.iter().find(|(key, _)| key.0 == "num_instances" && key.1 == split).map(|(_, count)| *count)
    };
    for (key, stated) in &stated {
        let Some(trials) = sums.get(key) else { continue };
        let (means, found) = (
            Vec::from_iter(trials.values().map(|[sum, count]| sum / count)),
            mean(&Vec::from_iter(trials.values().map(|[_, count]| *count))),
        );
        let doubt =
            counted(&key.1).filter(|counted| found < *counted).map(|_| "not all of its instances are here");
        let how = format!("from {}", count(found as u64, "instance"));
        results.checks.push(
            Recomputed::Value(mean(&means)).doubted(doubt).check(&table, &key.1, &key.0, *stated, &how),
        );
    }
    match results.checks.len() {
        0 => results.checks.push(Check::incomplete(
            &table,
            "the run",
            "every stat",
            "-".into(),
            format!("no instance of {} has them", FILES[1]),
        )),
        checked => results.summary.notes.extend((checked < stated.len()).then(|| {
            format!("{} that no instance has are not checked", count(stated.len() - checked, "derived stat"))
        })),
    }
    results.main = first_figure(&results.checks, Basis::StatedGrades, samples)
        .filter(|main| !main.samples.is_empty() && rank(&stated[0].0).0 < MAIN.len());
    let spec = files.each(FILES[2], |_, spec| Some(spec))?.pop().unwrap_or(Json::Null);
    let (scenario, arguments) =
        spec.at("name").text().map_or((FORMAT.name, ""), |name| name.split_once(':').unwrap_or((name, "")));
    let own = arguments.split(',').filter(|argument| !argument.is_empty() && !argument.starts_with("model"));
    results.summary.task = clip_name(&Vec::from_iter([scenario].into_iter().chain(own)).join(" "));
    results.summary.model = spec.at("adapter_spec").at("model").text().map(clip_name);
    Ok(results)
}
