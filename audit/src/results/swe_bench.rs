//! SWE-bench, as of its version 5.0: a run's report, a submission's lists, instances' reports, and the site's leaderboards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use scoreproof_ledger::files::name_of;
use scoreproof_rules::external::{Basis, Main};
use scoreproof_rules::words::count;

use super::figures::{Copies, Recomputed, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::Told;
use super::{Detail, Files, Format, Recognised, Results, Store, above, alone, clip_name};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "swe-bench", recognise, read };
const SPLITS: [(f64, &str); 4] =
    [(300.0, "Lite or Multilingual"), (500.0, "Verified"), (517.0, "Multimodal"), (2294.0, "the full set")];
const REPORT: &str = "report.json";
const BY_REPOSITORY: &str = "resolved_by_repo.json";
const METRIC: &str = "% resolved";

fn recognise(store: &Store, path: &Path, head: &str) -> Recognised {
    let with = |others: Vec<PathBuf>| {
        Some(Ok([path.into()]
            .into_iter()
            .chain(others.into_iter().filter(|other| other != path && store.is_file(other)))
            .collect()))
    };
    if json::starts_object_with_all(head, &["total_instances", "submitted_instances"]) {
        let models = store
            .inside(&path.with_file_name("logs").join("run_evaluation"))
            .into_iter()
            .flat_map(|run| store.inside(&run));
        let own = models.filter(|model| {
            format!("{}.{}.json", name_of(model), name_of(&above(model, 1))) == name_of(path)
        });
        with(own.flat_map(|model| store.one_level_down(&model, REPORT)).collect())
    } else if json::starts_object_with(head, "no_generation") {
        let beside = [
            vec![path.with_file_name(BY_REPOSITORY)],
            store.one_level_down(&above(path, 2).join("logs"), REPORT),
        ]
        .concat();
        with(if path.ends_with("results/results.json") { beside } else { Vec::new() })
    } else if path.ends_with(REPORT) && json::shows(head, &["patch_exists", "resolved"]) {
        with(store.one_level_down(&above(path, 2), REPORT))
    } else {
        alone(path, json::starts_object_with(head, "leaderboards") && json::shows(head, &["folder"]))
    }
}

struct Instance {
    id: String,
    folder: Option<String>,
    stated: bool,
    /// By its tests, if it lists them.
    resolved: Option<bool>,
    tests_nothing: bool,
}

fn instance(path: &str, file: Json) -> Option<Instance> {
    let (id, report) = file.members().find(|(_, report)| !report.at("resolved").is_null())?;
    let tests = report.at("tests_status");
    let none = |kind, outcome| tests.at(kind).at(outcome).items().is_empty();
    let resolved =
        (!tests.is_null()).then(|| none("FAIL_TO_PASS", "failure") && none("PASS_TO_PASS", "failure"));
    let (folder, stated) = (path.rsplit('/').nth(1).map(Into::into), report.at("resolved").is_true());
    Some(Instance {
        id: id.into(),
        folder,
        stated,
        resolved,
        tests_nothing: resolved == Some(true) && none("FAIL_TO_PASS", "success"),
    })
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (table, file) = (files.stem(), files.tree(&files.main)?);
    let mut results = if file.at("leaderboards").is_null() {
        run(files, &file, &table)?
    } else {
        leaderboards(&file, &table)
    };
    let samples = results.main.iter().flat_map(|main| &main.samples).filter(|_| detail == Detail::Samples);
    results.samples =
        samples.map(|(id, value)| Told::default().sample(id, "resolved", Some(value / 100.0))).collect();
    results.summary.task = FORMAT.name.into();
    Ok(results)
}

fn run(files: &Files, file: &Json, table: &str) -> Result<Results, Fault> {
    let (mut results, instances) = (Results::default(), files.each(REPORT, instance)?);
    let list = |kind: &str| {
        [file.at(&format!("{kind}_ids")), file.at(kind)]
            .into_iter()
            .find(|list| matches!(list, Json::Array(_)))
    };
    let ids =
        |kind: &str| BTreeSet::from_iter(list(kind).into_iter().flat_map(Json::items).filter_map(Json::text));
    for kind in ["resolved", "unresolved", "submitted", "completed", "empty_patch", "error"] {
        let (column, counted) = (format!("{kind}_instances"), Recomputed::Value(ids(kind).len() as f64));
        let stated = file.at(&column).number().filter(|_| list(kind).is_some());
        results.checks.extend(
            stated.map(|stated| {
                counted.check(table, "the run", &column, stated, "the different ids in its list")
            }),
        );
    }
    let (mut resolved, [mut apart, mut reports, mut tests]) =
        (ids("resolved"), [(); 3].map(|()| Copies::default()));
    for kind in ["unresolved", "empty_patch", "incomplete", "no_generation"]
        .into_iter()
        .filter(|kind| list(kind).is_some())
    {
        let others = ids(kind);
        // A submission lists a patch that was made twice both as absent and as made.
        resolved.iter().for_each(|id| {
            apart.compare_unless(!others.contains(id), kind == "no_generation", || {
                format!("{id} is both resolved and {kind}")
            })
        });
    }
    let submitted = ids("submitted");
    resolved.iter().filter(|_| !submitted.is_empty()).for_each(|id| {
        apart.compare(submitted.contains(id), || format!("{id} is resolved, and was not submitted"))
    });
    for Instance { id, folder, stated, resolved: by_tests, .. } in &instances {
        if let Some(by_tests) = by_tests {
            tests.compare(by_tests == stated, || {
                format!("{id} has resolved {stated}, and its tests say otherwise")
            });
        }
        if list("resolved").is_some() {
            reports.compare(resolved.contains(&**id) == *stated, || {
                format!("{id} has resolved {stated} in its report, and not in the run's list")
            });
        }
        if let Some(folder) = folder {
            reports.compare(folder == id, || format!("folder {folder} holds the report of {id}"));
        }
        _ = if by_tests.unwrap_or(*stated) { resolved.insert(id) } else { resolved.remove(&**id) };
    }
    let copies = [
        ("lists against each other", apart),
        ("against their reports", reports),
        ("against their tests", tests),
    ];
    results
        .checks
        .extend(copies.into_iter().filter_map(|(column, copies)| copies.check(table, "instances", column)));

    let (passed, mut total) = (resolved.len() as f64, file.at("total_instances").number());
    for by_repository in files.each(BY_REPOSITORY, |_, file| Some(file))? {
        let sum =
            |key| by_repository.members().filter_map(|(_, counts)| counts.at(key).number()).sum::<f64>();
        results.checks.push(Recomputed::Value(passed).check(
            table,
            BY_REPOSITORY,
            "resolved",
            sum("resolved"),
            "the different ids in its list",
        ));
        total = Some(sum("total"));
    }
    let listed = file
        .members()
        .filter(|(key, _)| !key.starts_with("unstopped") && !key.starts_with("unremoved"))
        .flat_map(|(_, list)| list.items());
    let all = BTreeSet::from_iter(
        listed.filter_map(Json::text).chain(instances.iter().map(|instance| &*instance.id)),
    );
    let (named, share) = (all.len() as f64, |total: f64| 100.0 * passed / total);
    let names_all = !file.at("generated").is_null();
    let mut splits = SPLITS
        .iter()
        .filter(|(size, _)| total.is_none() && *size >= named && (!names_all || named >= 0.98 * size));
    // Empty patches and errors leave no report, and a submission's lists leave out what merely failed.
    let denominator = total.or_else(|| splits.next().map(|(size, _)| *size)).unwrap_or(named);
    let mut variants = Vec::from_iter(
        splits
            .map(|(size, name)| (format!("of the {size} in {name}"), share(*size)))
            .filter(|_| denominator != named),
    );
    let submitted = file
        .at("submitted_instances")
        .number()
        .or((names_all || list("resolved").is_none()).then_some(named));
    variants.extend(
        submitted
            .filter(|count| *count != denominator && *count > 0.0)
            .map(|count| (format!("of the {} submitted", show(count)), share(count))),
    );
    let doubt = "its files do not say how many instances there were";
    let notes = &mut results.summary.notes;
    notes.push(format!(
        "{} of {} resolved{}",
        show(passed),
        show(denominator),
        if total.is_none() { format!("; {doubt}") } else { String::new() }
    ));
    let empty = instances.iter().filter(|instance| instance.tests_nothing).count();
    notes.extend(
        (empty > 0).then(|| format!("{} resolved with no test that had to pass", count(empty, "instance"))),
    );
    let reported = BTreeSet::from_iter(instances.iter().map(|instance| &*instance.id));
    let unreported = resolved.difference(&reported).count();
    notes.extend(
        (!reported.is_empty() && unreported > 0)
            .then(|| format!("{} resolved without a report here", count(unreported, "instance"))),
    );
    results.main = (denominator > 0.0).then(|| Main {
        metric: METRIC.into(),
        value: share(denominator),
        variants,
        doubts: Vec::from_iter(total.is_none().then(|| (doubt.into(), None))),
        others: vec![("resolved instances".into(), passed)],
        samples: all.iter().map(|id| (clip_name(id), 100.0 * f64::from(resolved.contains(id)))).collect(),
        ..Main::default()
    });
    results.summary.model =
        file.at("total_instances").number().and(table.rsplit_once('.')).map(|(model, _)| clip_name(model));
    Ok(results)
}

fn leaderboards(file: &Json, table: &str) -> Results {
    let (mut results, mut systems) = (Results::default(), BTreeMap::new());
    for board in file.at("leaderboards").items() {
        for entry in board.at("results").items() {
            let details = entry.at("per_instance_details").members();
            let samples = Vec::from_iter(
                details
                    .map(|(id, detail)| (clip_name(id), 100.0 * f64::from(detail.at("resolved").is_true()))),
            );
            let Some(stated) = entry.at("resolved").number().filter(|_| !samples.is_empty()) else {
                continue;
            };
            let name =
                clip_name(&format!("{} ({})", entry.at("folder").spelled(), board.at("name").spelled()));
            let main = Main::mean(METRIC, Basis::StatedGrades, samples);
            let is_split = SPLITS.iter().any(|(size, _)| *size == main.samples.len() as f64);
            let recomputed =
                Recomputed::Value(if (main.value - stated).abs() <= 0.05001 { stated } else { main.value });
            let recomputed =
                recomputed.doubted((!is_split).then_some("its details do not cover a whole split"));
            results.checks.push(recomputed.check(
                table,
                &name,
                METRIC,
                stated,
                &format!("from {}", count(main.samples.len(), "instance")),
            ));
            systems.insert(name, main);
        }
    }
    results.systems.extend(systems);
    results.settled()
}
