//! lm-evaluation-harness: `results_DATE.json`, with a `samples_TASK_DATE.jsonl` beside it for each task.

mod metrics;
mod samples;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use scoreproof_ledger::event::{ImportEvent, ImportedScore};
use scoreproof_ledger::files::name_of;

use self::samples::Samples;
use super::figures::{Copies, Recomputed, agree, show};
use super::json::{self, Json, JsonExt as _};
use super::{Detail, Files, Format, Results, clip_name};
use crate::{Check, Fault, Verdict};

pub(super) const FORMAT: Format = Format { name: "lm-eval", recognise, read };
const DEFAULT_RESAMPLES: f64 = 100_000.0;

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"_([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9.-]*[0-9])\.jsonl?$").expect("the pattern is valid")
});

fn date(name: &str) -> Option<&str> {
    Some(DATE.captures(name)?.get(1)?.as_str())
}

/// The task of a samples file, if the file could belong to the results called `main`.
fn task_of<'a>(name: &'a str, main: &str) -> Option<&'a str> {
    let rest = name.strip_prefix("samples_")?.strip_suffix(".jsonl")?;
    match (date(name), date(main)) {
        (Some(own), Some(wanted)) if own != wanted => None,
        (Some(own), _) => rest.strip_suffix(own)?.strip_suffix('_'),
        (None, _) => Some(rest),
    }
}

fn recognise(path: &Path, head: &str) -> Option<Result<Vec<PathBuf>, Fault>> {
    let is_samples = json::starts_object_with(head, "doc_id")
        && json::shows(head, &["doc"])
        && path.extension().is_some_and(|extension| extension == "jsonl");
    let is_results = [("results", "alias"), ("results", "configs"), ("configs", "output_type")]
        .iter()
        .any(|(own, below)| json::starts_object_with(head, own) && json::shows(head, &[below]));
    (is_samples || is_results).then(|| {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut names: Vec<String> =
            folder.read_dir()?.flatten().map(|entry| name_of(&entry.path())).collect();
        names.retain(|name| folder.join(name).is_file());
        names.sort();
        let given = name_of(path);
        let owns = |name: &&String| {
            name.ends_with(".json")
                && (date(name).is_some() || *name == "results.json")
                && task_of(&given, name).is_some()
        };
        let main = if is_samples { names.iter().find(owns).ok_or(Fault::SamplesAlone)? } else { &given };
        let companions = names.iter().filter(|name| task_of(name, main).is_some());
        Ok(std::iter::once(main).chain(companions).map(|name| path.with_file_name(name)).collect())
    })
}

/// A stated figure. Its key is `metric,filter`, or `metric_stderr,filter`.
struct Figure<'a> {
    key: &'a str,
    metric: &'a str,
    filter: &'a str,
    is_error: bool,
    stated: f64,
}

fn figures(entry: &Json) -> Vec<Figure<'_>> {
    let figure = |(key, value)| {
        let (name, filter) = str::split_once(key, ',')?;
        let metric = name.strip_suffix("_stderr").unwrap_or(name);
        Some(Figure { key, metric, filter, is_error: metric != name, stated: Json::number(value)? })
    };
    entry.members().filter_map(figure).collect()
}

struct Run<'a> {
    table: String,
    files: &'a Files,
    file: &'a Json,
    /// The members of the file's sections, by section and task.
    sections: BTreeMap<(&'a str, &'a str), &'a Json>,
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let file = json::document(files.open(&files.main)?)?;
    let sections = file
        .members()
        .flat_map(|(section, tasks)| tasks.members().map(move |(task, value)| ((section, task), value)));
    let run = Run { table: files.stem(), files, file: &file, sections: sections.collect() };
    let (groups, tasks): (Vec<&str>, Vec<&str>) = file
        .at("results")
        .members()
        .map(|(name, _)| name)
        .partition(|name| !run.get("group_subtasks", name).items().is_empty());
    let mut results = Results::default();
    let mut task_checks = Vec::new();
    for (checks, samples) in
        tasks.par_iter().map(|task| run.task(task, detail)).collect::<Result<Vec<_>, _>>()?
    {
        task_checks.extend(checks);
        results.samples.extend(samples);
    }
    let established = task_checks
        .iter()
        .filter(|check| check.verdict == Verdict::Match)
        .map(|check| (&*check.row, &*check.column))
        .collect();
    results.checks = groups.iter().flat_map(|group| run.group(group, &established)).collect();
    results.checks.extend(task_checks);
    let mut copies = Copies::default();
    for (group, entry) in file.at("groups").members() {
        for figure in figures(entry) {
            let other = run.get("results", group).at(figure.key).number();
            copies.compare(other.is_some_and(|other| agree(other, figure.stated)), || {
                format!("{group} {}", figure.key)
            });
        }
    }
    results.checks.extend(copies.check(&run.table, "copies", "groups against results"));
    if results.checks.is_empty() {
        results.checks.push(Check::incomplete(
            &run.table,
            "the file",
            "score",
            "-".into(),
            "it states no `metric,filter` figure".into(),
        ));
    }
    results.summary.task = clip_name(&if groups.is_empty() { tasks } else { groups }.join(", "));
    results.summary.model =
        file.at("model_name").text().or(file.at("config").at("model").text()).map(clip_name);
    results.summary.started = file
        .at("date")
        .number()
        .and_then(|date| jiff::Timestamp::from_second(date as i64).ok())
        .map(|time| time.to_string());
    if let Some(limit) = file.at("config").at("limit").number() {
        results
            .summary
            .notes
            .push(format!("it was run with a limit of {}, so not on whole tasks", show(limit)));
    }
    Ok(results)
}

impl Run<'_> {
    fn get<'s>(&'s self, section: &'s str, task: &'s str) -> &'s Json {
        self.sections.get(&(section, task)).copied().unwrap_or(self.file.at(""))
    }

    /// How many documents the task was run on.
    fn size(&self, task: &str) -> Option<f64> {
        self.get("results", task)
            .at("sample_len")
            .number()
            .or(self.get("n-samples", task).at("effective").number())
    }

    fn samples(
        &self,
        task: &str,
        figures: &[Figure],
        detail: Detail,
    ) -> Result<Result<Samples, String>, Fault> {
        let names: Vec<&String> =
            self.files.contents.keys().filter(|name| task_of(name, &self.files.main) == Some(task)).collect();
        let filters: Vec<&str> = self
            .get("configs", task)
            .at("filter_list")
            .items()
            .iter()
            .filter_map(|filter| filter.at("name").text())
            .collect();
        Ok(match names[..] {
            [] => Err("there is no samples file for this task".into()),
            [name] => {
                let samples = Samples::read(
                    self.files.open(name)?,
                    &figures.iter().map(|figure| figure.metric).collect(),
                    &filters,
                    detail,
                );
                Ok(samples.map_err(|fault| Fault::Damaged(format!("{name}: {fault}")))?)
            }
            _ => {
                Err("several samples files could be this task's; keep the date in the results file's name"
                    .into())
            }
        })
    }

    fn task(&self, task: &str, detail: Detail) -> Result<(Vec<Check>, Vec<ImportEvent>), Fault> {
        let figures = figures(self.get("results", task));
        let samples = self.samples(task, &figures, detail)?;
        let stated_hash = self.get("task_hashes", task).text();
        let shortfall = |samples: &Samples, filter: &str| match (self.size(task), samples.documents(filter)) {
            (_, found) if samples.cut_off => {
                Some(format!("its samples file is cut off after {found} samples"))
            }
            (Some(size), found) if (found as f64) < size => {
                Some(format!("its samples file has {found} of {size} samples"))
            }
            (None, _) if stated_hash != Some(&samples.hash.to_string()) => {
                Some("nothing shows that its samples are all there".into())
            }
            _ => None,
        };
        let check = |figure: &Figure| {
            let found = samples.as_ref().map_err(String::clone).and_then(|samples| {
                match shortfall(samples, figure.filter) {
                    Some(why) => Err(why),
                    None => Ok(samples.values(figure.metric, figure.filter)),
                }
            });
            let resamples = figure
                .is_error
                .then(|| self.file.at("config").at("bootstrap_iters").number().unwrap_or(DEFAULT_RESAMPLES));
            let (recomputed, how) = match (found, self.aggregation(task, figure.metric)) {
                (Err(why), _) => (Recomputed::Incomplete(why), String::new()),
                (Ok(_), None) => (
                    Recomputed::Unsupported(format!(
                        "the file does not say how `{}` is aggregated",
                        figure.metric
                    )),
                    String::new(),
                ),
                (Ok(values), Some(aggregation)) => {
                    let error = if figure.is_error { "the standard error of " } else { "" };
                    (
                        metrics::aggregate(aggregation, &values, resamples),
                        format!("{error}the {aggregation} of {} samples", values.len()),
                    )
                }
            };
            recomputed.check(&self.table, task, figure.key, figure.stated, &how)
        };
        let mut checks: Vec<Check> = figures.iter().map(check).collect();
        let Ok(samples) = &samples else { return Ok((checks, Vec::new())) };
        if let Some(stated) =
            stated_hash.filter(|_| figures.iter().all(|figure| shortfall(samples, figure.filter).is_none()))
        {
            let how = format!("the SHA-256 of the hashes in {} rows", samples.rows.len());
            let check =
                Check::incomplete(&self.table, &clip_name(task), "task hash", format!("{stated:.12}"), how);
            let verdict = if stated == samples.hash.to_string() { Verdict::Match } else { Verdict::Mismatch };
            checks.push(Check { recomputed: Some(samples.hash.short()), verdict, ..check });
        }
        Ok((checks, if detail == Detail::Samples { events(task, samples) } else { Vec::new() }))
    }

    fn aggregation<'s>(&'s self, task: &'s str, metric: &'s str) -> Option<&'s str> {
        let listed = self
            .get("configs", task)
            .at("metric_list")
            .items()
            .iter()
            .find(|entry| entry.at("metric").text() == Some(metric));
        listed.and_then(|entry| entry.at("aggregation").text()).or(metrics::default_aggregation(metric))
    }

    /// A group's figures follow from its tasks' stated ones. They match only if those do.
    fn group(&self, group: &str, established: &BTreeSet<(&str, &str)>) -> Vec<Check> {
        let (mut pending, mut seen, mut tasks) = (vec![group], BTreeSet::from([group]), Vec::new());
        while let Some(name) = pending.pop() {
            let below = self.get("group_subtasks", name).items();
            tasks.extend(below.is_empty().then_some(name));
            pending.extend(below.iter().filter_map(Json::text).filter(|name| seen.insert(name)));
        }
        let check = |figure: &Figure| {
            let stated = |task: &&str| self.get("results", task).at(figure.key).number();
            let tasks: Vec<&str> = tasks
                .iter()
                .copied()
                .filter(|task| stated(task).is_some() || self.get("results", task).is_null())
                .collect();
            let parts: Option<Vec<_>> = tasks
                .iter()
                .map(|task| Some(metrics::Part { value: stated(task)?, size: self.size(task)? }))
                .collect();
            let Some(parts) = parts.filter(|parts| !parts.is_empty()) else {
                return Recomputed::Incomplete("a task of the group lacks this figure or its size".into())
                    .check(&self.table, group, figure.key, figure.stated, "");
            };
            let ways = metrics::of_group(&parts, figure.is_error);
            let (value, way) =
                ways.into_iter().find(|(value, _)| agree(*value, figure.stated)).unwrap_or(ways[0]);
            let how = format!("{way} of {} tasks", parts.len());
            let recomputed =
                match tasks.iter().filter(|task| !established.contains(&(**task, figure.key))).count() {
                    open @ 1.. if agree(value, figure.stated) => Recomputed::Incomplete(format!(
                        "it is {how}, but samples do not establish {open} of them"
                    )),
                    _ => Recomputed::Value(value),
                };
            recomputed.check(&self.table, group, figure.key, figure.stated, &how)
        };
        figures(self.get("results", group)).iter().map(check).collect()
    }
}

fn events(task: &str, samples: &Samples) -> Vec<ImportEvent> {
    let scores = samples.rows.iter().flat_map(|row| {
        row.metrics.iter().map(|(metric, value)| ImportedScore {
            sample: clip_name(&format!("{task}/{}", row.doc)),
            epoch: None,
            scorer: clip_name(&format!("{metric},{}", row.filter)),
            value: Some(clip_name(&value.spelled())),
            time: None,
            question: None,
            answer: row.answer.clone(),
            explanation: row.target.as_ref().map(|target| format!("target: {target}")),
        })
    });
    scores.map(ImportEvent::ImportedScore).collect()
}
