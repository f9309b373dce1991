//! Runs and judges a matrix of systems, tasks, modes and repeats.
//!
//! The ledger is a sweep's only state. Each call reads from it what is planned, run and judged, and
//! does the rest, so that starting a sweep and resuming it are the same thing.

mod board;
mod judging;
mod local;
mod matrix;
pub mod slurm;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use board::Board;
use matrix::Unit;
pub use matrix::{Size, load_tasks};
use scoreproof_ledger::event::Outcome;
use scoreproof_ledger::task::Mode;
use scoreproof_ledger::{Ledger, StreamId};
use scoreproof_tasks::{LoadedTask, TaskError};
use serde::Serialize;

use crate::gpu::Lease;
use crate::judge;
use crate::run::{self, DataFile, Launch, Prepared};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
    #[error(transparent)]
    Run(#[from] run::Error),
    /// `subject` is the task or the system that it is about.
    #[error("{subject}: {cause}")]
    About { subject: String, cause: Box<run::Error> },
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Judge(#[from] judge::Error),
    #[error(transparent)]
    Slurm(#[from] slurm::Error),
    #[error("two systems are named `{0}`")]
    SameName(String),
    #[error("the sweep has more than {} runs", matrix::MAX_RUNS)]
    TooLarge,
}

fn about(subject: &str) -> impl FnOnce(run::Error) -> Error {
    move |cause| Error::About { subject: subject.into(), cause: cause.into() }
}

pub struct Sweep {
    pub tasks: Vec<LoadedTask>,
    /// Their modes, stages and ways of joining are not read.
    pub systems: Vec<run::Options>,
    /// If empty, each task's default.
    pub modes: Vec<Mode>,
    /// Of stagewise workflows, run only these stages. If empty, all.
    pub stages: Vec<String>,
    pub repeats: u32,
    /// How many runs go on at once: by default one here, and what Slurm allows there.
    pub jobs: Option<usize>,
    /// How often this call retries a run that is interrupted while it lasts.
    pub retries: u32,
    /// `None` runs on this machine.
    pub slurm: Option<slurm::Settings>,
    /// `None` leaves the runs unjudged.
    pub judge: Option<judge::Options>,
    pub judge_jobs: usize,
    /// Set it to start nothing more. It should also be each system's.
    pub interrupt: Arc<AtomicBool>,
    pub observer: Arc<dyn Fn(Progress) + Send + Sync>,
}

pub enum Progress<'a> {
    /// How many runs the matrix has, and how many of them this call has to do or to wait for.
    Planned {
        runs: usize,
        left: usize,
    },
    Submitted {
        job: &'a str,
        runs: usize,
    },
    Ran {
        row: &'a Row,
        pace: Pace,
    },
    Judged {
        row: &'a Row,
        pace: Pace,
    },
    Warning(String),
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub done: usize,
    pub total: usize,
    /// The time still to go, at the pace so far.
    pub estimate: Option<Duration>,
}

/// One place in the matrix, and the run that counts there.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub system: String,
    pub task: String,
    pub mode: Mode,
    pub stage: Option<String>,
    pub repeat: u32,
    /// `None` if none has started.
    pub run: Option<StreamId>,
    /// `None` until the run is sealed.
    pub outcome: Option<Outcome>,
    pub retry_of: Option<StreamId>,
    /// A finished evaluation by the sweep's judge.
    pub evaluation: Option<StreamId>,
    /// What went wrong during this call.
    pub problem: Option<String>,
    /// What kept its judge from finishing.
    pub obstacle: Option<judge::Obstacle>,
}

impl Row {
    /// Whether its run will never be done again.
    pub fn is_final(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome != Outcome::Interrupted)
    }
}

/// What was checked before anything was planned, by system and by task.
struct Checked<'a> {
    launches: Vec<Launch<'a>>,
    data: Vec<Vec<DataFile<'a>>>,
}

impl Sweep {
    /// Plans what is not planned, runs what has not run, and judges what is not judged.
    pub fn execute(&self, ledger: &Ledger) -> Result<Vec<Row>> {
        let units = matrix::units(self)?;
        let board = Board::new(self, ledger, units)?;
        let cluster = self.slurm.as_ref().map(|settings| slurm::Coordinator::resume(&board, settings));
        let cluster = cluster.transpose()?;
        let missing = board.survey()?;
        judging::check(&board)?;
        let checked = self.check(ledger, &missing)?;
        match cluster {
            _ if self.is_interrupted() => return Err(run::Error::InterruptedEarly.into()),
            Some(cluster) => cluster.run(&missing)?,
            None => local::run(&board, &checked, &missing)?,
        }
        board.survey()?;
        judging::run(&board)?;
        Ok(board.into_rows())
    }

    /// What [`Self::execute`] would do in `ledger`, or in a new one. Nothing is written.
    pub fn size(&self, ledger: Option<&scoreproof_ledger::Evidence>) -> Result<Size> {
        matrix::size(self, ledger)
    }

    /// Everything that would refuse one of the `missing` runs does so here.
    fn check(&self, ledger: &Ledger, missing: &[&Unit]) -> Result<Checked<'_>> {
        let mut checked = Checked { launches: Vec::new(), data: Vec::new() };
        if missing.is_empty() {
            return Ok(checked);
        }
        let folders = self.task_folders();
        for options in &self.systems {
            let launch = Launch::new(ledger.root(), ledger.home(), &folders, options);
            checked.launches.push(launch.map_err(about(&options.system()?))?);
        }
        let mut runs = vec![Vec::new(); self.tasks.len()];
        missing.iter().for_each(|unit| runs[unit.task].push((unit.mode, unit.stage.as_deref())));
        for (task, runs) in self.tasks.iter().zip(runs) {
            let name = &task.package.task.name;
            let data = run::check_data(task, runs, &self.systems[0]).map_err(about(name))?;
            for launch in &checked.launches {
                Prepared::new(task, launch, &Lease::default(), &data).map_err(about(name))?;
            }
            checked.data.push(data);
        }
        Ok(checked)
    }

    fn task_folders(&self) -> Vec<PathBuf> {
        self.tasks.iter().filter_map(|task| task.folder.clone()).collect()
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// Sleeps, and says whether the sweep goes on.
    fn pause(&self, duration: Duration) -> bool {
        const TICK: Duration = Duration::from_millis(250);
        let end = std::time::Instant::now() + duration;
        while !self.is_interrupted()
            && let Some(left) = end.checked_duration_since(std::time::Instant::now())
        {
            std::thread::sleep(left.min(TICK));
        }
        !self.is_interrupted()
    }

    fn warn(&self, warning: String) {
        (self.observer)(Progress::Warning(warning));
    }
}

/// Calls `step` on `workers` threads until it says that there is no more. After an error, the steps
/// in hand are finished and no other is begun.
fn share_out(workers: usize, step: impl Fn(&AtomicBool) -> Result<bool> + Sync) -> Result<()> {
    let failed = AtomicBool::new(false);
    let work = || {
        let mut more = true;
        while more && !failed.load(Ordering::Relaxed) {
            more = step(&failed).inspect_err(|_| failed.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a worker does not panic"))
    })
}
