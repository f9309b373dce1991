//! What the author of a valid task should know.

use scoreproof_rules::judge::wire::names::needs_an_effort;

use super::package::Package;
use super::problem::Problem;
use super::source::Source;
use super::stages::StagePlan;
use super::workspace::{Scope, Shared};
use super::{UNFOUND, data};

/// Work that is left undone. Every command that loads the task shows these.
pub(super) fn warnings(package: &Package, shared: &Shared) -> Vec<Problem> {
    let unfrozen = package.task.data.iter().filter(|_| shared.assets.is_empty());
    let remedy = match package.source {
        Source::Folder(_) => "",
        Source::Memory(_) => "copy the task with `scoreproof task new DIR --from NAME`, then ",
    };
    let unfrozen = unfrozen.map(|data| {
        data.at.problem(format!("no data is frozen, so runs get none: {remedy}see `scoreproof task data`"))
    });
    let unfound =
        package.reference.iter().filter(|entry| entry.evidence.iter().any(|text| text.starts_with(UNFOUND)));
    let unfound = unfound.map(|entry| {
        let message = format!("a quote for `{}` is not in its source: correct or remove it", entry.id);
        entry.at.key("evidence").problem(message)
    });
    unfrozen.chain(unfound).collect()
}

/// What may well be meant, so that only `task check` shows it.
pub(super) fn notes(package: &Package, stages: &[StagePlan], scopes: &[Scope]) -> Vec<String> {
    let runs_alone =
        |stage: &StagePlan| scopes.iter().any(|scope| matches!(scope.stages, [only] if only.id == stage.id));
    let cut_off = stages
        .windows(2)
        .filter(|pair| pair[0].answer.is_none() && pair[1].inputs.is_empty() && runs_alone(&pair[1]));
    let cut_off = cut_off.map(|pair| {
        format!("stagewise, {} gets nothing of {}, which has no `answer`", pair[1].id, pair[0].id)
    });
    let unsalted = package.task.public != Some(true) && package.task.salt.is_empty();
    let has_data = package.source.folder().is_some_and(|folder| data::folder(folder, &package.task).is_dir());
    let undeclared = has_data && package.task.data.is_none() && !package.source.has(data::LOCK_FILE);
    let pinned =
        package.task.judge.iter().filter(|judge| judge.effort.is_none()).flat_map(|judge| &judge.pinned);
    let unreasoning = pinned.filter(|pinned| pinned.strip_prefix("openai:").is_some_and(needs_an_effort));
    cut_off
        .chain(
            unreasoning.map(|pinned| format!("{pinned} does not reason unless `[judge]` gives an `effort`")),
        )
        .chain(
            undeclared
                .then(|| "no data is frozen: if data/ is for the runs, see `scoreproof task data`".into()),
        )
        .chain(unsalted.then(|| "without a `salt`, a guess at the withheld wording can be confirmed".into()))
        .chain((package.task.public != Some(true) && !unsalted && !package.task.salts_files()).then(|| {
            "without `format = 2`, a guess at withheld labels can be confirmed; adding it makes a new task".into()
        }))
        .collect()
}
