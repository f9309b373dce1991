//! tau-bench's trajectories, and tau2-bench's simulations. pass^k is the chance that all of k trials succeed.

use std::collections::BTreeSet;
use std::path::Path;

use jiter::Jiter;
use scoreproof_rules::external::Basis;
use scoreproof_rules::words::count;

use super::figures::{Copies, Recomputed, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, Outcomes, Told};
use super::{Detail, Files, Format, Recognised, Results, Store, above, clip_name};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "tau-bench", recognise, read };
const KEYS: [&str; 5] = ["task_id", "trial", "reward", "reward_info", "termination_reason"];
const SUBMISSION: &str = "submission.json";
const TOLERANCE: f64 = 1e-6;

fn recognise(store: &Store, path: &Path, head: &str) -> Recognised {
    let is_second_version =
        json::starts_object_with(head, "info") && json::shows(head, &["num_trials", "agent_info"]);
    let is_first = || json::starts_object_with_all(json::first_element(head), &["task_id", "reward", "info"]);
    (is_second_version || is_first()).then(|| {
        // A voice run keeps a file for each simulation.
        let simulations = store
            .inside(&path.with_file_name("simulations"))
            .into_iter()
            .filter(|_| path.ends_with("results.json"));
        let beside = simulations
            .chain([above(path, 2).join(SUBMISSION)])
            .filter(|path| is_second_version && store.is_file(path));
        Ok([path.into()].into_iter().chain(beside).collect())
    })
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (table, mut results, mut stream) = (files.stem(), Results::default(), files.stream()?);
    let (mut outcomes, mut products, mut seen) = (Outcomes::default(), Copies::default(), BTreeSet::new());
    let mut add = |row: Json| {
        let (task, trial, ending) =
            (row.at("task_id").spelled(), row.at("trial").spelled(), row.at("termination_reason").text());
        let (id, info) = (format!("{task}/{trial}"), row.at("reward_info"));
        let mut reward = row.at("reward").figure().or(info.at("reward").figure());
        let parts = info.at("reward_breakdown").members().filter_map(|(_, part)| part.number());
        if let Some((stated, product)) = reward.zip(parts.reduce(|product, part| product * part)) {
            // An early end gives 0, whatever its parts.
            let is_early = stated == 0.0 && !matches!(ending, Some("user_stop" | "agent_stop"));
            products.compare(is_early || (stated - product).abs() <= TOLERANCE, || {
                format!("{id} has {}, and its parts give {}", show(stated), show(product))
            });
            reward = Some(if is_early { stated } else { product });
        }
        let value = (ending != Some("infrastructure_error"))
            .then(|| f64::from(reward.is_some_and(|reward| (reward - 1.0).abs() <= TOLERANCE)));
        results.samples.extend(
            (detail == Detail::Samples)
                .then(|| Told { explanation: ending, ..Told::default() }.sample(&id, "success", value)),
        );
        outcomes.0.push((task.clone(), value));
        seen.insert((task, trial));
    };
    let (row, is_first_version) = (|json: &mut Jiter| json::only(json, &KEYS), stream.peek()? == Some(b'['));
    let header = match is_first_version {
        true => stream.records(row, &mut add).map(|()| Json::Null)?,
        false => stream.object_with("simulations", |stream| stream.records(row, &mut add))?,
    };
    stream.finish()?;
    for name in files.contents.keys().filter(|name| name.contains("simulations/") && **name != files.main) {
        add(files.tree(name)?);
    }
    let mut notes = Vec::from_iter(
        (outcomes.0.len() > seen.len())
            .then(|| format!("{} repeat a task's trial", count(outcomes.0.len() - seen.len(), "row"))),
    );
    let tasks = BTreeSet::from_iter(seen.iter().map(|(task, _)| task));
    let unrun =
        header.at("tasks").items().iter().filter(|task| !tasks.contains(&task.at("id").spelled())).count();
    notes.extend(
        (unrun > 0)
            .then(|| format!("{} without a simulation, which the mean leaves out", count(unrun, "task"))),
    );
    if is_first_version {
        // A trial that a task lacks is a failure.
        let trials = BTreeSet::from_iter(seen.iter().map(|(_, trial)| trial));
        // Where most are absent, `trial` is no count of rounds.
        for task in tasks.iter().filter(|_| tasks.len() * trials.len() <= 4 * seen.len()) {
            let absent = trials.iter().filter(|trial| !seen.contains(&((*task).clone(), (**trial).clone())));
            outcomes.0.extend(absent.map(|_| ((*task).clone(), None)));
        }
    }
    let [own, other] = if is_first_version {
        [Failures::Zero, Failures::Dropped]
    } else {
        [Failures::Dropped, Failures::Zero]
    };
    let (passes, otherwise) = (outcomes.passes(own), outcomes.passes(other).all_of(1));
    let others =
        Vec::from_iter((1..=passes.least_trials().min(64)).map(|k| (format!("pass^{k}"), passes.all_of(k))));
    let info = header.at("info");
    let domain = info.at("environment_info").at("domain_name").text();
    for submission in files.each(SUBMISSION, |_, file| Some(file))? {
        for (k, (column, value)) in (1..).zip(&others) {
            let Some(stated) =
                submission.at("results").at(domain.unwrap_or_default()).at(&format!("pass_{k}")).number()
            else {
                continue;
            };
            let digits = show(stated).split_once('.').map_or(0, |(_, part)| part.len()).max(1);
            let is_rounding = (100.0 * value - stated).abs() <= 0.5001 / 10f64.powi(digits as i32);
            let recomputed = Recomputed::Likely(
                if is_rounding { stated } else { 100.0 * value },
                "the submission may rest on other files too".into(),
            );
            results.checks.push(recomputed.check(
                &table,
                SUBMISSION,
                column,
                stated,
                &format!("from {}", count(tasks.len(), "task")),
            ));
        }
    }
    results.checks.extend(products.check(&table, "rewards", "against their parts"));
    results.main = outcomes.main("pass^1", Basis::StatedGrades, own);
    if let Some(main) = &mut results.main {
        (main.value, main.others) = (passes.all_of(1), others);
        main.variants.iter_mut().for_each(|(_, value)| *value = otherwise);
    }
    results.summary.task =
        clip_name(&domain.map_or(FORMAT.name.into(), |domain| format!("tau2-bench {domain}")));
    results.summary.model = info.at("agent_info").at("llm").text().map(clip_name);
    (results.summary.started, results.summary.notes) = (header.at("timestamp").text().map(clip_name), notes);
    Ok(results)
}
