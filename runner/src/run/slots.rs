//! Gives each run its place in a planned workflow.
//!
//! The first run in a slot is the one that counts, so a slot is only ever taken again after an
//! interruption, and then as a retry.

use std::fs::File;

use scoreproof_ledger::catalog::{Catalog, CatalogFault, StreamInfo};
use scoreproof_ledger::event::{Outcome, Plan, PlannedWorkflow, Purpose, RunEvent, RunPurpose, Slot};
use scoreproof_ledger::task::{Mode, Task};
use scoreproof_ledger::{At as _, Event, Evidence, Ledger, Reader, StreamId, StreamWriter, TaskId, layout};

use super::{Error, Joining, Options, Recovered, Result, recover};

/// The runs that one call may do.
pub struct Scope {
    task: TaskId,
    system: String,
    pub mode: Mode,
    /// `None` is the end-to-end run.
    pub stages: Vec<Option<String>>,
    joining: Joining,
}

/// The stage that `name` means, in any letter case.
pub(crate) fn find_stage(task: &Task, name: &str) -> Result<String> {
    let known: Vec<_> = stagewise(task).collect();
    let found = known.iter().find(|id| *id == name).or(known.iter().find(|id| id.eq_ignore_ascii_case(name)));
    found.cloned().ok_or_else(|| Error::NoSuchStage { stage: name.into(), known })
}

fn stagewise(task: &Task) -> impl Iterator<Item = String> {
    task.stages
        .iter()
        .map(|stage| stage.id.clone())
        .filter(|id| task.workspace(Mode::Stagewise, Some(id)).is_some())
}

/// End to end, unless a stage is named or the task is only stagewise.
pub(crate) fn default_mode(task: &Task, stage_named: bool) -> Mode {
    if !stage_named && task.workspace(Mode::EndToEnd, None).is_some() {
        Mode::EndToEnd
    } else {
        Mode::Stagewise
    }
}

/// The runs of one workflow, by their stages. `None` is the end-to-end run.
pub fn stages(task: &Task, mode: Mode) -> Result<Vec<Option<String>>> {
    let stages: Vec<_> = match mode {
        Mode::EndToEnd => task.workspace(mode, None).map(|_| None).into_iter().collect(),
        Mode::Stagewise => stagewise(task).map(Some).collect(),
    };
    if stages.is_empty() { Err(Error::NoSuchMode(mode)) } else { Ok(stages) }
}

/// To be held from a look at the catalog to the entry that follows from it, so that no two runs choose one slot.
pub fn lock(ledger: &Ledger) -> Result<File> {
    let path = ledger.root().join(layout::STAGING).join("slots.lock");
    Ok(File::create(&path).and_then(|file| file.lock().map(|()| file)).at(&path)?)
}

/// `None` while the run goes on. One whose runner has died is frozen and sealed here.
pub fn outcome(ledger: &Ledger, run: StreamId) -> Result<Option<Outcome>> {
    let reader = ledger.reader()?;
    let stream = reader.catalog().stream(run).expect("the run is in the catalog");
    if stream.seal.is_some() {
        return sealed_outcome(&reader, stream).map(Some);
    }
    // Under a key of its own, it is a cluster job that may not have started yet.
    if !reader.catalog().keys().contains(&stream.key) {
        return Ok(None);
    }
    recover_if_abandoned(ledger, run)?;
    let reader = ledger.reader()?;
    let sealed = reader.catalog().stream(run).filter(|stream| stream.seal.is_some());
    sealed.map(|stream| sealed_outcome(&reader, stream)).transpose()
}

/// `None` if its runner is alive, or another command has sealed it meanwhile.
pub(super) fn recover_if_abandoned(ledger: &Ledger, run: StreamId) -> Result<Option<Recovered>> {
    use scoreproof_ledger::Error::{Refused, StreamBusy};
    match recover(ledger, run, None, false) {
        Err(Error::Ledger(StreamBusy(_) | Refused(CatalogFault::SealedTwice(_)))) => Ok(None),
        recovered => recovered.map(Some),
    }
}

pub(crate) fn sealed_outcome(reader: &Reader, stream: &StreamInfo) -> Result<Outcome> {
    let mut outcome = Outcome::Interrupted;
    reader.visit(stream, |entry, _| {
        if let Event::Run(RunEvent::TerminalChecked(checked)) = entry.event {
            outcome = checked.outcome;
        }
    })?;
    Ok(outcome)
}

impl Scope {
    pub fn of(ledger: &Ledger, task: &Task, options: &Options) -> Result<Self> {
        let system = options.system()?;
        options.stage_budgets.keys().try_for_each(|stage| find_stage(task, stage).map(drop))?;
        let (id, joining) = (task.id(), options.joining);
        if let Joining::Retry(run) = joining {
            let refuse = |reason| Error::NotRetryable { run, reason };
            let earlier =
                ledger.reader()?.catalog().stream(run).and_then(|stream| stream.purpose.run().cloned());
            let RunPurpose { task, system: named, mode, stage, .. } =
                earlier.ok_or(refuse("it is no run of this ledger"))?;
            return match () {
                () if task != id => Err(refuse("it ran another task, or another version of this one")),
                () if named != system => Err(refuse("it ran another system")),
                () => Ok(Self { task, system, mode, stages: vec![stage], joining }),
            };
        }
        let by_stage = options.stage.is_some() || !options.stage_budgets.is_empty();
        let mode = options.mode.unwrap_or(default_mode(task, options.stage.is_some()));
        let stages = match (stages(task, mode)?, &options.stage) {
            _ if by_stage && mode == Mode::EndToEnd => return Err(Error::StageEndToEnd),
            (_, Some(stage)) => vec![Some(find_stage(task, stage)?)],
            (all, None) => all,
        };
        Ok(Self { task: id, system, mode, stages, joining })
    }

    fn runs_in<'a>(&self, catalog: &'a Catalog) -> impl Iterator<Item = (&'a StreamInfo, &'a RunPurpose)> {
        let runs = catalog.streams().iter().filter_map(|stream| Some((stream, stream.purpose.run()?)));
        runs.filter(|(_, run)| (&run.task, &run.system, &run.mode) == (&self.task, &self.system, &self.mode))
    }

    /// Its runs that are not sealed, and were not handed to a job.
    pub(super) fn unsealed(&self, ledger: &Ledger) -> Result<Vec<(StreamId, RunPurpose)>> {
        let evidence = Evidence::new(vec![ledger.reader()?]);
        let catalog = evidence.ledgers()[0].catalog();
        let open = self.runs_in(catalog).filter(|(stream, run)| {
            stream.seal.is_none() && catalog.keys().contains(&stream.key) && self.stages.contains(&run.stage)
        });
        // A larger plan is a sweep's, which recovers its own runs.
        let is_alone = |slot: Slot| {
            evidence.plan(catalog.plans()[&slot.plan]).is_ok_and(|plan| plan.workflows.len() == 1)
        };
        Ok(open
            .filter(|(_, run)| run.slot.is_none_or(is_alone))
            .map(|(stream, run)| (stream.id, run.clone()))
            .collect())
    }

    pub(crate) fn has_more(&self, position: Option<(Option<Slot>, usize)>) -> bool {
        position.is_none_or(|(_, done)| done < self.stages.len())
    }

    /// Opens the next run, if any is left. `position` is the workflow and how far this call has got in it.
    pub(crate) fn open_next(
        &self,
        ledger: &Ledger,
        position: &mut Option<(Option<Slot>, usize)>,
    ) -> Result<Option<(StreamWriter, RunPurpose)>> {
        let _lock = lock(ledger)?;
        let runs = Runs::of(ledger, self)?;
        let (slot, done) = match *position {
            Some(position) => position,
            None => (runs.choose_workflow()?, 0),
        };
        for (stage, done) in self.stages.iter().zip(1..).skip(done) {
            let retry_of = match self.joining {
                Joining::Retry(run) => Some(run),
                Joining::New | Joining::Unfinished => match runs.latest(slot, stage) {
                    Some(latest) if !runs.was_interrupted(latest.id)? => continue,
                    latest => latest.map(|latest| latest.id),
                },
            };
            *position = Some((slot, done));
            let (task, system, mode, stage) = (self.task, self.system.clone(), self.mode, stage.clone());
            let purpose = RunPurpose { task, system, mode, stage, slot, retry_of };
            return Ok(Some((ledger.open_stream(Purpose::Run(purpose.clone()))?, purpose)));
        }
        Ok(None)
    }
}

/// The ledger's runs of one system, task and mode. It holds no reader, for which a write would copy the catalog.
struct Runs<'a> {
    ledger: &'a Ledger,
    streams: Vec<StreamInfo>,
    scope: &'a Scope,
}

impl<'a> Runs<'a> {
    fn of(ledger: &'a Ledger, scope: &'a Scope) -> Result<Self> {
        let streams = scope.runs_in(ledger.reader()?.catalog()).map(|(stream, _)| stream.clone()).collect();
        Ok(Self { ledger, streams, scope })
    }

    fn all(&self) -> impl Iterator<Item = (&StreamInfo, &RunPurpose)> {
        self.streams.iter().filter_map(|stream| Some((stream, stream.purpose.run()?)))
    }

    fn latest(&self, slot: Option<Slot>, stage: &Option<String>) -> Option<&StreamInfo> {
        self.all().filter(|(_, run)| run.slot == slot && run.stage == *stage).last().map(|(stream, _)| stream)
    }

    fn choose_workflow(&self) -> Result<Option<Slot>> {
        let Scope { task, system, mode, stages, joining } = self.scope;
        if let Joining::Retry(run) = *joining {
            let refuse = |reason| Err(Error::NotRetryable { run, reason });
            return match () {
                () if self.all().any(|(_, later)| later.retry_of == Some(run)) => {
                    refuse("it has been retried already")
                }
                () if !self.was_interrupted(run)? => refuse("it was not interrupted"),
                () => Ok(self.all().find(|(stream, _)| stream.id == run).and_then(|(_, run)| run.slot)),
            };
        }
        let evidence = Evidence::new(vec![self.ledger.reader()?]);
        let (mut own, mut repeats) = (Vec::new(), 0);
        for (&plan, &blob) in evidence.ledgers()[0].catalog().plans() {
            let workflows = evidence.plan(blob)?.workflows;
            let same = workflows
                .iter()
                .filter(|planned| (&planned.task, &planned.system, &planned.mode) == (task, system, mode));
            let Some(repeat) = same.map(|planned| planned.repeat).max() else { continue };
            repeats = repeats.max(repeat);
            // A larger plan is a sweep's, which fills its own slots.
            if workflows.len() == 1 {
                own.push((repeat, Some(Slot { plan, workflow: 0 })));
            }
        }
        drop(evidence);
        own.sort_unstable();
        if matches!(joining, Joining::Unfinished) {
            if let Some(&(_, slot)) = own.last() {
                for latest in stages.iter().filter_map(|stage| self.latest(slot, stage)) {
                    if self.was_interrupted(latest.id)? {
                        return Ok(slot);
                    }
                }
            }
            for &(_, slot) in &own {
                let latest: Vec<_> = stages.iter().map(|stage| self.latest(slot, stage)).collect();
                // With an unsealed run, it is being worked through by another call.
                if latest.iter().any(Option::is_none) && latest.iter().flatten().all(|run| run.seal.is_some())
                {
                    return Ok(slot);
                }
            }
        }
        let workflow =
            PlannedWorkflow { system: system.clone(), task: *task, mode: *mode, repeat: repeats + 1 };
        Ok(Some(Slot { plan: self.ledger.make_plan(&Plan { workflows: vec![workflow] })?, workflow: 0 }))
    }

    fn was_interrupted(&self, run: StreamId) -> Result<bool> {
        Ok(outcome(self.ledger, run)? == Some(Outcome::Interrupted))
    }
}
