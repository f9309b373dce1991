//! lm-evaluation-harness: `results_DATE.json`, with a `samples_TASK_DATE.jsonl` beside it for each task.

mod metrics;
mod samples;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use scoreproof_ledger::files::name_of;
use scoreproof_rules::external::Basis;

use self::samples::Samples;
use super::figures::{Copies, Recomputed, agree, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::first_figure;
use super::{Detail, Files, Format, Recognised, Results, Store, above, clip_name};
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

fn recognise(store: &Store, path: &Path, head: &str) -> Recognised {
    let is_samples = json::starts_object_with(head, "doc_id")
        && json::shows(head, &["doc"])
        && path.extension().is_some_and(|extension| extension == "jsonl");
    let is_results =
        [("results", "alias"), ("results", "configs"), ("results", "versions"), ("configs", "output_type")]
            .iter()
            .any(|(own, below)| json::starts_object_with(head, own) && json::shows(head, &[below]))
            || json::starts_object_with(head, "results")
                && ["_stderr\"", ",none\""].iter().any(|end| head.contains(end));
    // lighteval's files look much the same.
    (is_samples || is_results && !json::shows(head, &["config_general"])).then(|| {
        let names = Vec::from_iter(
            store.inside(&above(path, 1)).iter().filter(|path| store.is_file(path)).map(|path| name_of(path)),
        );
        let given = name_of(path);
        let owns = |name: &&String| {
            name.ends_with(".json")
                && (date(name).is_some() || *name == "results.json")
                && task_of(&given, name).is_some()
        };
        let main = if is_samples { names.iter().rfind(owns).ok_or(Fault::SamplesAlone)? } else { &given };
        let mut companions = Vec::from_iter(names.iter().filter(|name| task_of(name, main).is_some()));
        let paths = |companions: &[&String]| {
            Vec::from_iter([main].iter().chain(companions).map(|name| path.with_file_name(name)))
        };
        if companions.iter().any(|name| date(name) != date(main)) {
            let used = read_with_names(&Files::at(store, &paths(&companions)), Detail::Checks)?.1;
            companions.retain(|name| used.contains(name));
        }
        Ok(paths(&companions))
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
    // Before 0.4 there were no filters.
    let is_old = entry.at("alias").is_null() && entry.members().all(|(key, _)| !key.contains(','));
    let figure = |(key, value)| {
        let (name, filter) = str::split_once(key, ',').or(is_old.then_some((key, "none")))?;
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
    read_with_names(files, detail).map(|(results, _)| results)
}

/// With the names of the samples files that are this run's.
fn read_with_names(files: &Files, detail: Detail) -> Result<(Results, Vec<String>), Fault> {
    let file = files.tree(&files.main)?;
    let sections = file
        .members()
        .flat_map(|(section, tasks)| tasks.members().map(move |(task, value)| ((section, task), value)));
    let run = Run { table: files.stem(), files, file: &file, sections: sections.collect() };
    let (mut groups, tasks): (Vec<&str>, Vec<&str>) = file
        .at("results")
        .members()
        .map(|(name, _)| name)
        .partition(|name| !run.get("group_subtasks", name).items().is_empty());
    // The main score is the outermost group's.
    groups.sort_by_cached_key(|group| {
        file.at("group_subtasks")
            .members()
            .any(|(_, below)| below.items().iter().any(|name| name.text() == Some(group)))
    });
    let mut results = Results { logs_calls: true, ..Results::default() };
    let mut task_checks = Vec::new();
    let mut read = Vec::new();
    for (task, (checks, samples)) in
        tasks.iter().zip(tasks.par_iter().map(|task| run.task(task, detail)).collect::<Result<Vec<_>, _>>()?)
    {
        task_checks.extend(checks);
        read.extend(samples.map(|(name, samples)| (*task, name, samples)));
    }
    for (task, _, samples) in read.iter().filter(|_| detail == Detail::Samples) {
        results.samples.extend(samples.rows.iter().map(|row| row.sample(task)));
        // Each filter has a row of its own for the same calls.
        let once = samples.rows.iter().filter(|row| row.filter == samples.rows[0].filter);
        results.calls.extend(once.flat_map(|row| row.calls(task)));
    }
    let established = task_checks
        .iter()
        .filter(|check| check.verdict == Verdict::Match)
        .map(|check| (&*check.row, &*check.column))
        .collect();
    results.checks = groups.iter().flat_map(|group| run.group(group, &established)).collect();
    results.checks.extend(task_checks);
    if let Some(first) = results.checks.first() {
        let (metric, filter) = first.column.split_once(',').unwrap_or((&first.column, "none"));
        let leaves = run.leaves(&first.row);
        let rows = read
            .iter()
            .filter(|(task, ..)| leaves.contains(task))
            .flat_map(|(task, _, samples)| samples.rows.iter().map(move |row| (task, row)));
        let values = rows.filter(|(_, row)| row.filter == filter).filter_map(|(task, row)| {
            Some((
                format!("{task}/{}", row.doc),
                metrics::number(&row.metrics.iter().rfind(|(name, _)| name == metric)?.1)?,
            ))
        });
        results.main = first_figure(&results.checks, Basis::StatedGrades, values.collect());
    }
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
    Ok((results, read.into_iter().map(|(_, name, _)| name).collect()))
}

/// A samples file, with its name.
type Named = (String, Samples);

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
    ) -> Result<Result<Named, String>, Fault> {
        let mut names: Vec<&String> =
            self.files.contents.keys().filter(|name| task_of(name, &self.files.main) == Some(task)).collect();
        if let Some(own) = names.iter().find(|name| date(name) == date(&self.files.main)) {
            names = vec![own];
        }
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
                Ok((name.clone(), samples.map_err(|fault| Fault::Damaged(format!("{name}: {fault}")))?))
            }
            _ => {
                Err("several samples files could be this task's; keep the date in the results file's name"
                    .into())
            }
        })
    }

    fn task(&self, task: &str, detail: Detail) -> Result<(Vec<Check>, Option<Named>), Fault> {
        let figures = figures(self.get("results", task));
        let named = self.samples(task, &figures, detail)?;
        let checks = self.checks(task, &figures, named.as_ref().map(|(_, samples)| samples));
        match named {
            Ok((name, _))
                if date(&name) != date(&self.files.main) && Verdict::worst(&checks) == Verdict::Mismatch =>
            {
                let why = format!("{name} gives other figures, and no date shows that it is this run's");
                Ok((self.checks(task, &figures, Err(&why)), None))
            }
            named => Ok((checks, named.ok())),
        }
    }

    fn checks(&self, task: &str, figures: &[Figure], samples: Result<&Samples, &String>) -> Vec<Check> {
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
            let found =
                samples.map_err(String::clone).and_then(|samples| match shortfall(samples, figure.filter) {
                    Some(why) => Err(why),
                    None => Ok(samples.values(figure.metric, figure.filter)),
                });
            let resamples = figure
                .is_error
                .then(|| self.file.at("config").at("bootstrap_iters").number().unwrap_or(DEFAULT_RESAMPLES));
            let (recomputed, how) = match (found, self.aggregation(task, figure.metric)) {
                (Err(why), _) => (Recomputed::Incomplete(why), String::new()),
                (Ok(values), aggregation) => {
                    let error = if figure.is_error { "the standard error of " } else { "" };
                    let doubt = aggregation.is_none().then_some("the file does not say how it is aggregated");
                    let aggregation = aggregation.unwrap_or("mean");
                    let name = if aggregation.contains(char::is_whitespace) { "mean" } else { aggregation };
                    (
                        metrics::aggregate(aggregation, &values, resamples).doubted(doubt),
                        format!("{error}the {name} of {} samples", values.len()),
                    )
                }
            };
            recomputed.check(&self.table, task, figure.key, figure.stated, &how)
        };
        let mut checks: Vec<Check> = figures.iter().map(check).collect();
        let Ok(samples) = samples else { return checks };
        if let Some(stated) =
            stated_hash.filter(|_| figures.iter().all(|figure| shortfall(samples, figure.filter).is_none()))
        {
            let how = format!("the SHA-256 of the hashes in {} rows", samples.rows.len());
            let check =
                Check::incomplete(&self.table, &clip_name(task), "task hash", format!("{stated:.12}"), how);
            let verdict = if stated == samples.hash.to_string() { Verdict::Match } else { Verdict::Mismatch };
            checks.push(Check { recomputed: Some(samples.hash.short()), verdict, ..check });
        }
        checks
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

    /// The tasks below a group, or a task itself.
    fn leaves<'s>(&'s self, group: &'s str) -> Vec<&'s str> {
        let (mut pending, mut seen, mut tasks) = (vec![group], BTreeSet::from([group]), Vec::new());
        while let Some(name) = pending.pop() {
            let below = self.get("group_subtasks", name).items();
            tasks.extend(below.is_empty().then_some(name));
            pending.extend(below.iter().filter_map(Json::text).filter(|name| seen.insert(name)));
        }
        tasks
    }

    /// A group's figures follow from its tasks' stated ones. They match only if those do.
    fn group(&self, group: &str, established: &BTreeSet<(&str, &str)>) -> Vec<Check> {
        // Some versions work from the subgroups, and others from the tasks below those.
        let children =
            Vec::from_iter(self.get("group_subtasks", group).items().iter().filter_map(Json::text));
        let check = |figure: &Figure| {
            let stated = |name: &str| self.get("results", name).at(figure.key).number();
            let has_it = |name: &&str| stated(name).is_some() || self.get("results", name).is_null();
            let part = |name: &str| {
                let size = self.leaves(name).into_iter().map(|task| self.size(task)).sum::<Option<f64>>()?;
                Some(metrics::Part { value: stated(name)?, size })
            };
            let ways = |(names, noun): (&[&str], &'static str)| {
                let parts: Vec<_> = names
                    .iter()
                    .copied()
                    .filter(has_it)
                    .map(part)
                    .collect::<Option<_>>()
                    .filter(|parts: &Vec<_>| !parts.is_empty())?;
                Some(
                    metrics::of_group(&parts, figure.is_error)
                        .map(|(value, way)| (value, format!("{way} of {} {noun}", parts.len()))),
                )
            };
            let tasks = Vec::from_iter(self.leaves(group).into_iter().filter(has_it));
            let ways = Vec::from_iter(
                [(&tasks[..], "tasks"), (&children, "subgroups")].into_iter().map_while(ways).flatten(),
            );
            let Some((value, how)) =
                ways.iter().find(|(value, _)| agree(*value, figure.stated)).or(ways.first())
            else {
                return Recomputed::Incomplete("a task of the group lacks this figure or its size".into())
                    .check(&self.table, group, figure.key, figure.stated, "");
            };
            let recomputed =
                match tasks.iter().filter(|task| !established.contains(&(**task, figure.key))).count() {
                    open @ 1.. if agree(*value, figure.stated) => Recomputed::Incomplete(format!(
                        "it is {how}, but samples do not establish {open} of them"
                    )),
                    _ => Recomputed::Value(*value).doubted(
                        figure.is_error.then_some("versions differ in how they find a group's error"),
                    ),
                };
            recomputed.check(&self.table, group, figure.key, figure.stated, how)
        };
        figures(self.get("results", group)).iter().map(check).collect()
    }
}
