//! Does a sweep's runs on this machine.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use scoreproof_ledger::event::{Purpose, RunPurpose};

use super::board::Board;
use super::matrix::Unit;
use super::{Checked, Result, Sweep, about, share_out};
use crate::gpu::{self, Lease};
use crate::run::Prepared;

const GPU_POLL: Duration = Duration::from_millis(500);
/// After this long without a GPU, the operator is told why.
const GPU_PATIENCE: Duration = Duration::from_secs(600);

pub fn run(board: &Board, checked: &Checked, missing: &[&Unit]) -> Result<()> {
    let (sweep, ledger) = (board.sweep, board.ledger);
    let mut tried = BTreeSet::new();
    for unit in missing {
        let task = &sweep.tasks[unit.task].package.task;
        if tried.insert((unit.gpus, task.resources.gpu_memory_mib)) {
            let lease =
                sweep.systems[unit.system].lease(task).map_err(|error| about(&task.name)(error.into()))?;
            Prepared::new(&sweep.tasks[unit.task], &checked.launches[unit.system], &lease, &[])?;
        }
    }
    board.plan(&[])?;
    let gpu_queue = Mutex::new(());
    share_out(sweep.jobs.unwrap_or(1).min(missing.len()), |failed| {
        let Some(index) = board.next() else { return Ok(false) };
        let unit = &board.units[index];
        let Some(lease) = wait_for_gpus(sweep, unit, &gpu_queue, failed)? else { return Ok(false) };
        let (task, launch) = (&sweep.tasks[unit.task], &checked.launches[unit.system]);
        let prepared = Prepared::new(task, launch, &lease, &checked.data[unit.task])?;
        let open = |purpose: RunPurpose| Ok((ledger.open_stream(Purpose::Run(purpose.clone()))?, purpose));
        if let Some((writer, purpose)) = board.claim(index, open)? {
            let run = prepared.perform_and_seal(ledger, writer, &purpose).map_err(about(&purpose.system))?;
            if let Some(kept) = run.kept.as_ref().filter(|_| run.left_out > 0) {
                sweep.warn(format!(
                    "run {} left out {} file(s), which are kept in {}",
                    run.run.short(),
                    run.left_out,
                    kept.display()
                ));
            }
            board.settle(index, run.run, run.outcome, run.explanation());
        }
        Ok(true)
    })
}

/// One worker waits at a time, so that a run which needs several GPUs is not passed over for ever.
/// `None` if the sweep stops first.
fn wait_for_gpus(
    sweep: &Sweep,
    unit: &Unit,
    queue: &Mutex<()>,
    failed: &AtomicBool,
) -> Result<Option<Lease>> {
    if unit.gpus == 0 {
        return Ok(Some(Lease::default()));
    }
    let _first_in_line = queue.lock().expect("no panic while a GPU is awaited");
    let mut quiet_until = Some(Instant::now() + GPU_PATIENCE);
    while !failed.load(Ordering::Relaxed) && !sweep.is_interrupted() {
        match sweep.systems[unit.system].lease(&sweep.tasks[unit.task].package.task) {
            Err(busy @ gpu::Error::NotFree { .. }) => {
                if quiet_until.take_if(|until| Instant::now() > *until).is_some() {
                    sweep.warn(format!("waiting for a GPU: {busy}"));
                }
                sweep.pause(if quiet_until.is_some() { GPU_POLL } else { 20 * GPU_POLL });
            }
            lease => return Ok(Some(lease.map_err(crate::run::Error::from)?)),
        }
    }
    Ok(None)
}
