//! Does a sweep's runs as Slurm job arrays, on a shared file system.
//!
//! The coordinator alone writes the catalog. It submits an array on hold, opens a stream for each of
//! its jobs under a key made for that job, and only then releases it. So a refused array leaves no
//! trace, and no job starts before its run is in the catalog. Slurm does all the scheduling.

mod batch;
mod commands;
mod job;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use batch::{Batch, Manifest};
pub use commands::Error;
pub use job::work;
use scoreproof_ledger::catalog::CatalogFault;
use scoreproof_ledger::event::{Outcome, Purpose, StreamOpened};
use scoreproof_ledger::{Error as LedgerError, StreamId};

use super::board::Board;
use super::matrix::Unit;
use super::{Progress, Result};
use crate::run::{self, slots};

/// Slurm's default `MaxArraySize` allows indices up to this.
const MAX_ARRAY: usize = 1000;
/// Slurm is asked every second at first, and less often as the sweep grows old.
const POLL: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// For a controller that does not answer, and for the lock of a dead node to lapse.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Settings {
    /// What each job runs, with its batch's folder appended. It must call [`work`] with the same systems.
    pub job_command: Vec<String>,
    /// More options for `sbatch`, such as a partition or an account.
    pub sbatch: Vec<String>,
    /// How many jobs are submitted and unfinished at a time.
    pub queue: usize,
}

struct Job {
    /// In its array.
    index: usize,
    run: StreamId,
    /// `None` for a run of another sweep, which shared its array.
    unit: Option<usize>,
    /// Since when it has been over, with its stream still locked.
    stuck_since: Option<Instant>,
}

pub(super) struct Coordinator<'a> {
    board: &'a Board<'a>,
    settings: &'a Settings,
    arrays: Vec<(Batch, Vec<Job>)>,
}

impl<'a> Coordinator<'a> {
    /// Takes over the arrays that an earlier call left with runs of this sweep, and seals what has ended.
    pub(super) fn resume(board: &'a Board<'a>, settings: &'a Settings) -> Result<Self> {
        let mut coordinator = Self { board, settings, arrays: Vec::new() };
        let (reader, units): (_, HashMap<_, _>) =
            (board.ledger.reader()?, board.runs().into_iter().map(|(unit, run)| (run, unit)).collect());
        let unsealed = reader.catalog().streams().iter().filter(|stream| stream.seal.is_none());
        let by_key: HashMap<_, _> = unsealed.map(|stream| (stream.key, stream)).collect();
        for batch in Batch::abandoned(board.ledger)? {
            let mut jobs = Vec::new();
            for (index, key) in batch.keys()? {
                let Some(stream) = by_key.get(&key) else { continue };
                batch.order(index, stream)?;
                jobs.push(Job {
                    index,
                    run: stream.id,
                    unit: units.get(&stream.id).copied(),
                    stuck_since: None,
                });
            }
            if jobs.is_empty() {
                commands::cancel(&batch.name())?;
                batch.remove();
            } else if jobs.iter().any(|job| job.unit.is_some()) {
                // If this fails, the array has gone, which the collecting below finds.
                if !batch.is_released() && commands::release(&batch.name()).is_ok() {
                    batch.mark_released()?;
                }
                coordinator.arrays.push((batch, jobs));
            }
        }
        coordinator.collect(&mut |_, _, _| {})?;
        Ok(coordinator)
    }

    /// Returns when no job is left. If the sweep is interrupted, it returns at once, and the jobs go on.
    pub(super) fn run(mut self, missing: &[&Unit]) -> Result<()> {
        let (board, sweep) = (self.board, self.board.sweep);
        let mut tried = std::collections::BTreeSet::new();
        for unit in missing.iter().filter(|unit| tried.insert((unit.gpus, unit.limit_seconds))) {
            commands::try_request(&self.request(unit))?;
        }
        board.plan(&self.jobs().filter_map(|job| job.unit).collect::<Vec<_>>())?;
        let (started, mut silent_since) = (Instant::now(), None);
        loop {
            while self.jobs().count() <= self.settings.queue / 2 && self.fill_queue()? {}
            if self.jobs().next().is_none() {
                return Ok(());
            } else if !sweep.pause((started.elapsed() / 60).clamp(POLL.0, POLL.1)) {
                sweep.warn(format!("{} job(s) stay with Slurm; `scancel` ends them", self.jobs().count()));
                return Ok(());
            }
            let settle = &mut |job: &Job, outcome, problem| {
                if let Some(unit) = job.unit {
                    board.settle(unit, job.run, outcome, problem);
                }
            };
            match self.collect(settle) {
                Ok(()) => silent_since = None,
                // Silence says nothing about the jobs, so none of them is given up for lost.
                Err(super::Error::Slurm(error)) if silent_since.is_none() => {
                    sweep.warn(format!("{error}; trying again"));
                    silent_since = Some(Instant::now());
                }
                Err(super::Error::Slurm(_))
                    if silent_since.is_some_and(|since| since.elapsed() < PATIENCE) => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.arrays.iter().flat_map(|(_, jobs)| jobs)
    }

    fn request(&self, unit: &Unit) -> commands::Request<'a> {
        commands::Request {
            gpus: unit.gpus,
            limit_seconds: unit.limit_seconds,
            options: &self.settings.sbatch,
        }
    }

    /// The jobs of one array share their GPU count and their time limit. False if no run was waiting.
    fn fill_queue(&mut self) -> Result<bool> {
        let (board, mut groups) = (self.board, BTreeMap::<_, Vec<usize>>::new());
        for index in
            std::iter::from_fn(|| board.next()).take(self.settings.queue.saturating_sub(self.jobs().count()))
        {
            let unit = &board.units[index];
            groups.entry((unit.gpus, unit.limit_seconds)).or_default().push(index);
        }
        groups.values().flat_map(|group| group.chunks(MAX_ARRAY)).try_for_each(|units| self.submit(units))?;
        Ok(!groups.is_empty())
    }

    fn submit(&mut self, units: &[usize]) -> Result<()> {
        let (board, sweep, ledger) = (self.board, self.board.sweep, self.board.ledger);
        let source = |&index: &usize| {
            let (unit, task) = (&board.units[index], &sweep.tasks[board.units[index].task]);
            (unit.workflow.task, task.folder.clone().unwrap_or_else(|| task.package.task.name.clone().into()))
        };
        let manifest = Manifest {
            ledger: ledger.root().into(),
            tasks: units.iter().map(source).collect(),
            hidden: sweep.task_folders(),
        };
        let batch = Batch::create(ledger, &manifest)?;
        let array = commands::Array {
            batch: &batch,
            jobs: units.len(),
            at_once: sweep.jobs,
            command: &self.settings.job_command,
        };
        // After a failure the batch stays, so that the next call cancels the array if it was made after all.
        let id = commands::submit_held(&self.request(&board.units[units[0]]), &array)?;
        let mut jobs = Vec::new();
        for (index, &unit) in units.iter().enumerate() {
            let key = batch.key(index)?.public();
            let open = |purpose| {
                Ok(StreamId::opened_by(
                    ledger.append(StreamOpened { key, purpose: Purpose::Run(purpose) })?.id,
                ))
            };
            if let Some(run) = board.claim(unit, open)? {
                batch
                    .order(index, ledger.reader()?.catalog().stream(run).expect("it has just been opened"))?;
                jobs.push(Job { index, run, unit: Some(unit), stuck_since: None });
            }
        }
        commands::release(&batch.name())?;
        batch.mark_released()?;
        (sweep.observer)(Progress::Submitted { job: &id, runs: jobs.len() });
        self.arrays.push((batch, jobs));
        Ok(())
    }

    /// Seals the run of each job that Slurm no longer has, and reports it with its outcome and any problem.
    fn collect(&mut self, report: &mut dyn FnMut(&Job, Outcome, Option<String>)) -> Result<()> {
        if self.arrays.is_empty() {
            return Ok(());
        }
        let (ledger, sweep) = (self.board.ledger, self.board.sweep);
        let states =
            commands::states(&self.arrays.iter().map(|(batch, _)| batch.name()).collect::<Vec<_>>())?;
        for (batch, jobs) in &mut self.arrays {
            for mut job in std::mem::take(jobs) {
                let state = states.get(&(batch.name(), job.index)).map(String::as_str);
                if state.is_some_and(|state| !commands::is_final(state)) {
                    jobs.push(job);
                    continue;
                }
                match run::recover(ledger, job.run, batch.key(job.index).ok(), true) {
                    Ok(recovered) => recovered.kept.iter().for_each(|kept| {
                        sweep.warn(format!("run {} keeps files in {}", job.run.short(), kept.display()));
                    }),
                    Err(run::Error::Ledger(LedgerError::Refused(CatalogFault::SealedTwice(_)))) => {}
                    Err(run::Error::Ledger(LedgerError::StreamBusy(_)))
                        if job.stuck_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE =>
                    {
                        jobs.push(job);
                        continue;
                    }
                    Err(run::Error::Ledger(LedgerError::StreamBusy(_))) => {
                        sweep.warn(format!(
                            "the job of run {} is over, but its node still locks the run's file",
                            job.run.short()
                        ));
                        continue;
                    }
                    Err(error) => return Err(error.into()),
                }
                let outcome = slots::outcome(ledger, job.run)?.unwrap_or(Outcome::Interrupted);
                let ending = state.map_or("Slurm no longer has its job".into(), |state| {
                    format!("its job ended as {state}")
                });
                let words = batch.last_words(job.index);
                let problem = match outcome {
                    Outcome::Accepted => None,
                    Outcome::Interrupted => {
                        Some([ending].into_iter().chain(words).collect::<Vec<_>>().join(": "))
                    }
                    Outcome::Rejected | Outcome::TimedOut => words,
                };
                batch.forget(job.index);
                report(&job, outcome, problem);
            }
        }
        self.arrays.extract_if(.., |(_, jobs)| jobs.is_empty()).for_each(|(batch, _)| batch.remove_if_done());
        Ok(())
    }
}
