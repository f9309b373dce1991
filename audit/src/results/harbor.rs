//! Harbor's jobs, as of its version 0.26: a `result.json`, and one in the folder of each trial.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use scoreproof_rules::external::Basis;
use scoreproof_rules::words::{count, name_key};

use super::figures::{Copies, Recomputed, agree, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, Outcomes, Told};
use super::{Detail, Files, Format, Recognised, Results, Store, above, clip_name};
use crate::{Check, Fault};

pub(super) const FORMAT: Format = Format { name: "harbor", recognise, read };
const RESULT: &str = "result.json";

fn recognise(store: &Store, path: &Path, head: &str) -> Recognised {
    let is_job = json::starts_object_with_all(head, &["n_total_trials", "stats"]);
    let is_trial =
        || path.ends_with(RESULT) && json::starts_object_with_all(head, &["trial_name", "task_checksum"]);
    (is_job || is_trial()).then(|| {
        let folder = above(path, if is_job { 1 } else { 2 });
        let job = if is_job { path.into() } else { folder.join(RESULT) };
        Ok(store
            .is_file(&job)
            .then_some(job)
            .into_iter()
            .chain(store.one_level_down(&folder, RESULT))
            .collect())
    })
}

struct Trial {
    folder: String,
    name: String,
    task: String,
    system: String,
    source: String,
    /// Of the entry in the job's file that counts it.
    key: String,
    rewards: Json,
    /// Versions before 0.26 do not say, and count every trial.
    is_valid: Option<bool>,
    exception: Option<String>,
}

impl Trial {
    fn read(path: &str, file: Json) -> Option<Self> {
        let agent = file.at("agent_info");
        let names = Vec::from_iter(
            [agent.at("name"), agent.at("model_info").at("name")].into_iter().filter_map(Json::text),
        );
        let source = file.at("source").text().unwrap_or("adhoc");
        Some(Self {
            folder: path.rsplit_once('/').map_or("", |(folder, _)| folder).into(),
            name: file.at("trial_name").text()?.into(),
            task: file.at("task_name").spelled(),
            system: names.join(" / "),
            key: name_key(&format!("{}__{source}", names.join("__"))),
            source: source.into(),
            rewards: file.at("verifier_result").at("rewards").clone(),
            is_valid: file.at("reward_valid").number().map(|valid| valid == 1.0),
            exception: file.at("exception_info").at("exception_type").text().map(Into::into),
        })
    }

    fn reward(&self, name: &str) -> Option<f64> {
        self.rewards.members().next().filter(|_| self.is_valid != Some(false))?;
        Some(self.rewards.at(name).number().unwrap_or(0.0))
    }
}

fn outcomes(trials: &[&Trial], reward: &str) -> Outcomes {
    Outcomes(trials.iter().map(|trial| (trial.task.clone(), trial.reward(reward))).collect())
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (job, trials) = (files.tree(&files.main)?, files.each(RESULT, Trial::read)?);
    let (table, mut results) = (files.stem(), Results::default());
    let failures =
        if trials.iter().any(|trial| trial.is_valid.is_some()) { Failures::Dropped } else { Failures::Zero };
    let names =
        BTreeSet::from_iter(trials.iter().flat_map(|trial| trial.rewards.members()).map(|(name, _)| name));
    let reward = names.get("reward").or(names.first()).copied().unwrap_or("reward");
    let (stats, is_finished) = (job.at("stats"), !job.at("finished_at").is_null());
    let evals = Vec::from_iter(stats.at("evals").members());
    let counted = stats.at("n_completed_trials").number().or(stats.at("n_trials").number());
    let is_short = counted.is_some_and(|counted| (trials.len() as f64) < counted);
    let shortfall = is_short.then(|| {
        format!("only {} of the job's {} trials are here", trials.len(), show(counted.unwrap_or(0.0)))
    });
    let has_more = counted.is_some_and(|counted| trials.len() as f64 > counted);
    let doubt = (!is_finished)
        .then_some("the job did not finish, so its file may lag behind its trials")
        .or(has_more.then_some("more trials are here than the job counts"));
    for (key, eval) in &evals {
        let own =
            Vec::from_iter(trials.iter().filter(|trial| evals.len() == 1 || trial.key == name_key(key)));
        let of_source = Vec::from_iter(own.iter().copied().filter(|trial| trial.key == name_key(key)));
        let mut check = |column: &str, stated: &Json, figure: &dyn Fn(&[&Trial]) -> Recomputed| {
            let Some(stated) = stated.number() else { return };
            let holds = |trials: &[&Trial]| figure(trials).value().is_some_and(|value| agree(value, stated));
            let trials = if holds(&of_source) { &of_source } else { &own };
            let recomputed =
                shortfall.clone().map_or_else(|| figure(trials).doubted(doubt), Recomputed::Incomplete);
            results.checks.push(recomputed.check(
                &table,
                key,
                column,
                stated,
                &format!("from {}", count(trials.len(), "trial")),
            ));
        };
        for (metric, stated) in eval.at("metrics").items().iter().flat_map(Json::members) {
            check(metric, stated, &|trials| {
                let outcomes = outcomes(trials, if names.contains(metric) { metric } else { reward });
                let values = || {
                    outcomes
                        .0
                        .iter()
                        .filter_map(|(_, value)| value.or((failures == Failures::Zero).then_some(0.0)))
                };
                match metric {
                    "mean" => Recomputed::Value(outcomes.mean(failures)),
                    "sum" => Recomputed::Value(values().sum()),
                    "min" => Recomputed::Value(values().fold(f64::NAN, f64::min)),
                    "max" => Recomputed::Value(values().fold(f64::NAN, f64::max)),
                    _ if names.contains(metric) => Recomputed::Likely(
                        outcomes.mean(failures),
                        "the job does not say that it is the mean".into(),
                    ),
                    _ => Recomputed::Unsupported("it is a metric of the job's own".into()),
                }
            });
        }
        for (k, stated) in
            eval.at("pass_at_k").members().filter_map(|(k, stated)| Some((k.parse().ok()?, stated)))
        {
            check(&format!("pass@{k}"), stated, &|trials| {
                Recomputed::Value(outcomes(trials, reward).passes(failures).any_of(k))
            });
        }
        let listed = listed(eval, &own, is_finished && !is_short);
        results.checks.extend(listed.check(&table, key, "trials against reward_stats"));
    }
    let mut folders = Copies::default();
    for trial in trials.iter().filter(|trial| !trial.folder.is_empty()) {
        folders.compare(trial.folder == trial.name, || {
            format!("folder {} holds trial {}", trial.folder, trial.name)
        });
    }
    results.checks.extend(folders.check(&table, "trials", "names against folders"));
    if results.checks.is_empty() && trials.is_empty() {
        results.checks.push(Check::incomplete(
            &table,
            "the job",
            "mean",
            "-".into(),
            "it has no trial".into(),
        ));
    }

    let mut systems = BTreeMap::<_, Vec<_>>::new();
    trials.iter().filter(|_| !is_short).for_each(|trial| {
        systems
            .entry(if evals.len() == 1 { &trials[0].system } else { &trial.system })
            .or_default()
            .push(trial)
    });
    for (system, trials) in systems {
        let outcomes = outcomes(&trials, reward);
        let passes = outcomes.passes(failures);
        let Some(mut main) = outcomes.main(&format!("mean {reward}"), Basis::StatedGrades, failures) else {
            continue;
        };
        main.others =
            (1..=passes.least_trials().min(64)).map(|k| (format!("pass@{k}"), passes.any_of(k))).collect();
        main.stated = results
            .checks
            .first()
            .filter(|check| evals.len() == 1 && check.column == "mean")
            .map(|check| check.printed.clone());
        main.doubts.extend(doubt.filter(|_| counted.is_some()).map(|doubt| (doubt.into(), None)));
        results.systems.push((clip_name(system), main));
    }
    results.summary.notes.extend(match job.at("n_total_trials").number() {
        None => Some("the job's own file is not here, so nothing shows that these are all its trials".into()),
        Some(planned) => (planned != trials.len() as f64)
            .then(|| format!("it has {} of {} planned trials", trials.len(), show(planned))),
    });
    results.summary.task = clip_name(trials.first().map_or("harbor", |trial| &trial.source));
    results.summary.started = job.at("started_at").text().map(clip_name);
    let told = |trial: &Trial| {
        Told { question: Some(&trial.task), explanation: trial.exception.as_deref(), ..Told::default() }
            .sample(&trial.name, reward, trial.reward(reward))
    };
    results.samples.extend(trials.iter().filter(|_| detail == Detail::Samples).map(told));
    Ok(results.settled())
}

/// The job lists each trial under its reward. Unless the job `is_whole`, a trial that one side lacks is no proof.
fn listed(eval: &Json, trials: &[&Trial], is_whole: bool) -> Copies {
    let mut copies = Copies::default();
    for (reward, by_value) in eval.at("reward_stats").members() {
        let mut unlisted = BTreeMap::from_iter(trials.iter().map(|trial| (&*trial.name, trial)));
        for (value, name) in by_value.members().flat_map(|(value, names)| {
            names.items().iter().filter_map(Json::text).map(move |name| (value, name))
        }) {
            match unlisted.remove(name).map(|trial| trial.rewards.at(reward).number()) {
                Some(own) => copies.compare(Some(own.unwrap_or(0.0)) == value.parse().ok(), || {
                    format!(
                        "{name} is listed under {value}, and has {}",
                        own.map_or("no reward".into(), show)
                    )
                }),
                None if is_whole => copies.compare(false, || format!("{name} is listed, and is not here")),
                None => {}
            }
        }
        for (name, _) in unlisted
            .iter()
            .filter(|(_, trial)| trial.reward(reward).is_some() && !trial.rewards.at(reward).is_null())
        {
            copies.compare_unless(false, !is_whole, || format!("{name} is here, and is not listed"));
        }
    }
    copies
}
