//! Judges a sweep's runs: several evaluations at once, each with its calls one after another.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use scoreproof_ledger::StreamId;
use scoreproof_ledger::catalog::Catalog;
use scoreproof_ledger::task::Task;
use scoreproof_rules::judge::pin::{Pin, Pins};

use super::board::{Board, Meter};
use super::{Progress, Result, share_out};
use crate::judge::{self, Client, Options};

/// By then it is the provider that is failing, and the rest would only add to the resends on record.
const MAX_FAILURES_IN_A_ROW: usize = 10;

/// The judge that `options` name, or else the pinned one, as it stands amended.
fn pin_for<'a>(pins: Pins<'a>, options: &'a Options) -> Pin<'a> {
    pins.asking(options.judge.as_ref().unwrap_or(pins.current().judge), u64::MAX)
}

fn task_of<'a>(board: &'a Board, index: usize) -> &'a Task {
    &board.sweep.tasks[board.units[index].task].package.task
}

pub(super) fn finished_evaluation(
    catalog: &Catalog,
    run: StreamId,
    task: &Task,
    options: &Options,
) -> Option<StreamId> {
    let pins = Pins { catalog, id: catalog.stream(run)?.purpose.run()?.task, task };
    pins.counting(run, pin_for(pins, options)).filter(|info| info.is_complete()).map(|info| info.id)
}

/// Notes the finished evaluations in the rows, and returns the units that have none.
fn unjudged(board: &Board, options: &Options) -> Result<Vec<usize>> {
    let reader = board.ledger.reader()?;
    Ok(board.with_rows(|rows| {
        for (index, row) in rows.iter_mut().enumerate() {
            row.evaluation = row
                .run
                .and_then(|run| finished_evaluation(reader.catalog(), run, task_of(board, index), options));
        }
        (0..rows.len()).filter(|&index| rows[index].evaluation.is_none()).collect()
    }))
}

/// A missing key should be heard of before the runs, and not days later.
pub fn check(board: &Board) -> Result<()> {
    let Some(options) = &board.sweep.judge else { return Ok(()) };
    let tasks: BTreeSet<_> =
        unjudged(board, options)?.into_iter().map(|index| board.units[index].task).collect();
    let (reader, mut tried) = (board.ledger.reader()?, Vec::new());
    for task in tasks.into_iter().map(|index| &board.sweep.tasks[index].package.task) {
        let pin = pin_for(Pins { catalog: reader.catalog(), id: task.id(), task }, options);
        if !tried.contains(&pin.judge) {
            Client::new(tried.push_mut(pin.judge), options, board.ledger)?.delivery(pin, None, options)?;
        }
    }
    Ok(())
}

pub fn run(board: &Board) -> Result<()> {
    let (sweep, ledger) = (board.sweep, board.ledger);
    let Some(options) = &sweep.judge else { return Ok(()) };
    let due = unjudged(board, options)?;
    let due: Vec<_> = board.with_rows(|rows| {
        due.into_iter()
            .filter_map(|index| Some((index, rows[index].run.filter(|_| rows[index].is_final())?)))
            .collect()
    });
    if due.is_empty() {
        return Ok(());
    }
    let (evidence, meter) = (ledger.evidence()?, Mutex::new(Meter::new(due.iter().map(|_| 1))));
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let is_failing = || failures.load(Ordering::Relaxed) >= MAX_FAILURES_IN_A_ROW;
    share_out(sweep.judge_jobs.min(due.len()), |_| {
        let turn = due.get(next.fetch_add(1, Ordering::Relaxed));
        let Some(&(index, run)) = turn.filter(|_| !sweep.is_interrupted() && !is_failing()) else {
            return Ok(false);
        };
        let (mut problem, mut obstacle) = (None, None);
        let evaluated = judge::evaluate_in(ledger, &evidence, run, options, &mut |progress| match progress {
            judge::Progress::Failed { call, failure } => {
                problem =
                    Some(format!("judge call {} failed ({}): {}", call.id, failure.kind, failure.reason));
            }
            judge::Progress::GaveUp { obstacle: met, .. } => obstacle = Some(met),
            _ => {}
        });
        let evaluation = finished_evaluation(ledger.reader()?.catalog(), run, task_of(board, index), options);
        match evaluation {
            Some(_) => failures.store(0, Ordering::Relaxed),
            None => drop(failures.fetch_add(1, Ordering::Relaxed)),
        }
        board.with_rows(|rows| {
            let row = &mut rows[index];
            row.evaluation = evaluation;
            if evaluation.is_none() {
                row.problem = evaluated.err().map(|error| error.to_string()).or(problem);
                row.obstacle = obstacle;
            }
            let pace = meter.lock().expect("no panic while the meter is locked").advance(1);
            (sweep.observer)(Progress::Judged { row, pace });
        });
        Ok(true)
    })?;
    if is_failing() {
        sweep.warn(format!("judging stopped after {MAX_FAILURES_IN_A_ROW} failed evaluations in a row"));
    }
    Ok(())
}
