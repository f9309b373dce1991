//! The runs that a sweep stands for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scoreproof_ledger::event::{Outcome, PlannedWorkflow, Slot};
use scoreproof_ledger::task::{Mode, Task};
use scoreproof_ledger::{Evidence, StreamId, TaskId};
use scoreproof_tasks::{self as task, LoadedTask, TaskError};
use serde::Serialize;

use super::judging::finished_evaluation;
use super::{Error, Result, Sweep, about};
use crate::run::{self, slots};

/// Even with the longest names, their plan is a document that every reader takes.
pub(crate) const MAX_RUNS: usize = 100_000;
/// How far below a folder its tasks are looked for.
const MAX_DEPTH: usize = 4;

/// One run's place. `task` and `system` index the sweep's lists.
pub(crate) struct Unit {
    pub task: usize,
    pub system: usize,
    pub workflow: WorkflowKey,
    pub mode: Mode,
    pub stage: Option<String>,
    pub limit_seconds: u64,
    pub gpus: u32,
}

/// What makes a workflow the same one, in whichever plan it stands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct WorkflowKey {
    pub system: String,
    pub task: TaskId,
    stagewise: bool,
    pub repeat: u32,
}

impl WorkflowKey {
    fn of(PlannedWorkflow { system, task, mode, repeat }: PlannedWorkflow) -> Self {
        Self { system, task, stagewise: mode == Mode::Stagewise, repeat }
    }
}

impl Unit {
    pub fn planned(&self) -> PlannedWorkflow {
        let WorkflowKey { system, task, repeat, .. } = self.workflow.clone();
        PlannedWorkflow { system, task, mode: self.mode, repeat }
    }
}

/// Loads tasks, and folders of tasks. One that is named twice comes once.
pub fn load_tasks(names: &[PathBuf]) -> Result<Vec<LoadedTask>, TaskError> {
    let names: Vec<_> = names.iter().flat_map(|name| tasks_under(name)).collect();
    let loaded: Vec<_> = names.par_iter().map(task::load).collect();
    let (mut tasks, mut seen) = (loaded.into_iter().collect::<Result<Vec<_>, _>>()?, BTreeSet::new());
    tasks.retain(|task| seen.insert(task.package.task.id()));
    Ok(tasks)
}

fn tasks_under(name: &Path) -> Vec<PathBuf> {
    let mut walk =
        walkdir::WalkDir::new(name).max_depth(MAX_DEPTH).follow_links(true).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        if entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".") {
            walk.skip_current_dir();
        } else if entry.path().join("task.toml").is_file() {
            found.push(entry.into_path());
            walk.skip_current_dir();
        }
    }
    if found.is_empty() { vec![name.into()] } else { found }
}

/// Repeats come last, and systems first, so that a sweep which is cut short is as even as it can be.
pub fn units(sweep: &Sweep) -> Result<Vec<Unit>> {
    let names = sweep.systems.iter().map(run::Options::system).collect::<run::Result<Vec<_>>>()?;
    if let Some(index) = (1..names.len()).find(|&index| names[..index].contains(&names[index])) {
        return Err(Error::SameName(names[index].clone()));
    }
    let mut once = Vec::new();
    for (index, task) in sweep.tasks.iter().map(|task| &task.package.task).enumerate() {
        let id = task.id();
        let runs = runs_of(sweep, task).map_err(about(&task.name))?;
        once.extend(runs.into_iter().map(|(mode, stage)| (index, id, mode, stage)));
    }
    for stage in sweep.systems.iter().flat_map(|options| options.stage_budgets.keys()) {
        let mut known: Vec<_> = once.iter().filter_map(|(.., stage)| stage.clone()).collect();
        if known.is_empty() {
            return Err(run::Error::StageEndToEnd.into());
        } else if !known.iter().any(|known| known.eq_ignore_ascii_case(stage)) {
            known = known.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
            return Err(run::Error::NoSuchStage { stage: stage.clone(), known }.into());
        }
    }
    if once.len().saturating_mul(names.len()).saturating_mul(sweep.repeats as usize) > MAX_RUNS {
        return Err(Error::TooLarge);
    }
    let mut units = Vec::new();
    for repeat in 1..=sweep.repeats {
        for (task, id, mode, stage) in &once {
            let definition = &sweep.tasks[*task].package.task;
            units.extend(sweep.systems.iter().zip(&names).enumerate().map(|(system, (options, name))| {
                Unit {
                    task: *task,
                    system,
                    workflow: WorkflowKey::of(PlannedWorkflow {
                        system: name.clone(),
                        task: *id,
                        mode: *mode,
                        repeat,
                    }),
                    mode: *mode,
                    stage: stage.clone(),
                    limit_seconds: options.limit_seconds(definition, stage.as_deref()),
                    gpus: options.gpu_count(definition),
                }
            }));
        }
    }
    Ok(units)
}

fn runs_of(sweep: &Sweep, task: &Task) -> run::Result<Vec<(Mode, Option<String>)>> {
    let default = [slots::default_mode(task, !sweep.stages.is_empty())];
    let modes = if sweep.modes.is_empty() { default.as_slice() } else { &sweep.modes };
    if !sweep.stages.is_empty() && !modes.contains(&Mode::Stagewise) {
        return Err(run::Error::StageEndToEnd);
    }
    let mut runs = Vec::new();
    for mode in [Mode::EndToEnd, Mode::Stagewise].into_iter().filter(|mode| modes.contains(mode)) {
        let mut stages = slots::stages(task, mode)?;
        if mode == Mode::Stagewise && !sweep.stages.is_empty() {
            let chosen = sweep.stages.iter().map(|name| slots::find_stage(task, name).map(Some));
            let chosen = chosen.collect::<run::Result<Vec<_>>>()?;
            stages.retain(|stage| chosen.contains(stage));
        }
        runs.extend(stages.into_iter().map(|stage| (mode, stage)));
    }
    Ok(runs)
}

/// Which slot each workflow has, and the last run in each, as far as a catalog has been read.
#[derive(Default)]
pub struct Places {
    slots: HashMap<WorkflowKey, Slot>,
    latest: BTreeMap<(Slot, Option<String>), StreamId>,
    entries_read: usize,
    streams_read: usize,
}

impl Places {
    /// Reads what is new in the first ledger of `evidence`.
    pub(crate) fn catch_up(&mut self, evidence: &Evidence) -> Result<()> {
        let catalog = evidence.ledgers()[0].catalog();
        for entry in &catalog.entries()[self.entries_read..] {
            let Some(&blob) = catalog.plans().get(&entry.id) else { continue };
            for (planned, workflow) in evidence.plan(blob)?.workflows.into_iter().zip(0..) {
                self.slots.entry(WorkflowKey::of(planned)).or_insert(Slot { plan: entry.id, workflow });
            }
        }
        for stream in &catalog.streams()[self.streams_read..] {
            if let Some((run, slot)) = stream.purpose.run().and_then(|run| Some((run, run.slot?))) {
                self.latest.insert((slot, run.stage.clone()), stream.id);
            }
        }
        (self.entries_read, self.streams_read) = (catalog.entries().len(), catalog.streams().len());
        Ok(())
    }

    pub fn slot(&self, unit: &Unit) -> Option<Slot> {
        self.slots.get(&unit.workflow).copied()
    }

    /// A slot is only taken again by a retry, so its last run is the one that counts.
    pub fn run(&self, unit: &Unit) -> Option<StreamId> {
        self.latest.get(&(self.slot(unit)?, unit.stage.clone())).copied()
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Size {
    pub systems: usize,
    pub tasks: usize,
    pub runs: usize,
    /// Those that have not started, are unsealed, or were interrupted.
    pub left: usize,
    /// The sums of their time limits.
    pub budget_seconds: u64,
    pub gpu_seconds: u64,
    /// The judge calls that they and the unjudged runs will need, without resends.
    pub judge_calls: usize,
}

pub fn size(sweep: &Sweep, evidence: Option<&Evidence>) -> Result<Size> {
    let (units, mut places) = (units(sweep)?, Places::default());
    evidence.map(|evidence| places.catch_up(evidence)).transpose()?;
    let mut size =
        Size { systems: sweep.systems.len(), tasks: sweep.tasks.len(), runs: units.len(), ..Size::default() };
    for unit in &units {
        let task = &sweep.tasks[unit.task].package.task;
        let judge = sweep.judge.as_ref();
        let calls = judge.map_or(0, |_| task.calls_of(unit.stage.as_deref()).count());
        if let Some((evidence, run)) = evidence.zip(places.run(unit))
            && let (reader, stream) = evidence.stream(run)?
            && stream.seal.is_some()
            && slots::sealed_outcome(reader, stream)? != Outcome::Interrupted
        {
            if judge
                .is_some_and(|options| finished_evaluation(reader.catalog(), run, task, options).is_none())
            {
                size.judge_calls += calls;
            }
            continue;
        }
        size.left += 1;
        size.budget_seconds += unit.limit_seconds;
        size.gpu_seconds =
            size.gpu_seconds.saturating_add(unit.limit_seconds.saturating_mul(unit.gpus.into()));
        size.judge_calls += calls;
    }
    Ok(size)
}
