//! Where each run of a sweep stands, and whose turn it is. Both executors work from it.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use rayon::prelude::*;
use scoreproof_ledger::event::{Outcome, Plan, RunPurpose};
use scoreproof_ledger::{Evidence, Ledger, StreamId};

use super::matrix::{Places, Unit};
use super::{Pace, Progress, Result, Row, Sweep};
use crate::run::slots;

pub struct Board<'a> {
    pub sweep: &'a Sweep,
    pub ledger: &'a Ledger,
    pub units: Vec<Unit>,
    state: Mutex<State>,
}

struct State {
    places: Places,
    /// One for each unit.
    rows: Vec<Row>,
    retries: Vec<u32>,
    waiting: VecDeque<usize>,
    meter: Meter,
}

/// Estimates the time left from the share of the work that is done.
pub(crate) struct Meter {
    started: Instant,
    /// Each is what is done, and the whole.
    count: (usize, usize),
    weight: (u64, u64),
}

impl Meter {
    pub fn new(weights: impl Iterator<Item = u64>) -> Self {
        let mut meter = Self { started: Instant::now(), count: (0, 0), weight: (0, 0) };
        weights.for_each(|weight| meter.add(weight));
        meter
    }

    fn add(&mut self, weight: u64) {
        (self.count.1, self.weight.1) = (self.count.1 + 1, self.weight.1 + weight);
    }

    pub fn advance(&mut self, weight: u64) -> Pace {
        (self.count.0, self.weight.0) = (self.count.0 + 1, self.weight.0 + weight);
        let left = self.weight.1.saturating_sub(self.weight.0);
        let estimate =
            (left > 0).then(|| self.started.elapsed().mul_f64(left as f64 / self.weight.0.max(1) as f64));
        Pace { done: self.count.0, total: self.count.1, estimate }
    }
}

impl<'a> Board<'a> {
    pub fn new(sweep: &'a Sweep, ledger: &'a Ledger, units: Vec<Unit>) -> Result<Self> {
        let row = |unit: &Unit| Row {
            system: unit.workflow.system.clone(),
            task: sweep.tasks[unit.task].package.task.name.clone(),
            mode: unit.mode,
            stage: unit.stage.clone(),
            repeat: unit.workflow.repeat,
            run: None,
            outcome: None,
            retry_of: None,
            evaluation: None,
            problem: None,
            obstacle: None,
        };
        let state = State {
            places: Places::default(),
            rows: units.iter().map(row).collect(),
            retries: vec![0; units.len()],
            waiting: VecDeque::new(),
            meter: Meter::new(std::iter::empty()),
        };
        let board = Self { sweep, ledger, units, state: Mutex::new(state) };
        board.current().map(drop)?;
        Ok(board)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic while the board is locked")
    }

    /// The state, with what other processes have added to the catalog.
    fn current(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.places.catch_up(&Evidence::new(vec![self.ledger.reader()?]))?;
        Ok(state)
    }

    /// Each unit that has a run, with that run.
    pub fn runs(&self) -> Vec<(usize, StreamId)> {
        let state = self.state();
        self.units
            .iter()
            .enumerate()
            .filter_map(|(index, unit)| Some((index, state.places.run(unit)?)))
            .collect()
    }

    /// Brings the rows up to date, and returns the units that need a run.
    pub fn survey(&self) -> Result<Vec<&Unit>> {
        let (state, reader) = (&mut *self.current()?, self.ledger.reader()?);
        let places = &state.places;
        state.rows.par_iter_mut().zip(&self.units).try_for_each(|(row, unit)| -> Result<()> {
            let Some(stream) = places.run(unit).and_then(|run| reader.catalog().stream(run)) else {
                return Ok(());
            };
            if row.run != Some(stream.id) || row.outcome.is_none() {
                row.outcome = match stream.seal {
                    Some(_) => Some(slots::sealed_outcome(&reader, stream)?),
                    None => slots::outcome(self.ledger, stream.id)?,
                };
                (row.run, row.retry_of) =
                    (Some(stream.id), stream.purpose.run().and_then(|run| run.retry_of));
            }
            Ok(())
        })?;
        state.waiting = (0..self.units.len()).filter(|&index| is_vacant(&state.rows[index])).collect();
        Ok(state.waiting.iter().map(|&index| &self.units[index]).collect())
    }

    /// Freezes the tasks, and puts every workflow that no plan holds yet in one new plan.
    /// `attended` are the units whose runs are under way, and will be reported to [`Self::settle`].
    pub fn plan(&self, attended: &[usize]) -> Result<()> {
        let reader = self.ledger.reader()?;
        for task in &self.sweep.tasks {
            if !reader.catalog().tasks().contains_key(&task.package.task.id()) {
                self.ledger.freeze_task(&task.package)?;
            }
        }
        let lock = slots::lock(self.ledger)?;
        let (mut state, mut seen) = (self.current()?, HashSet::new());
        let new =
            self.units.iter().filter(|unit| state.places.slot(unit).is_none() && seen.insert(&unit.workflow));
        let workflows: Vec<_> = new.map(Unit::planned).collect();
        if !workflows.is_empty() {
            self.ledger.make_plan(&Plan { workflows })?;
        }
        drop(lock);
        state.meter =
            Meter::new(state.waiting.iter().chain(attended).map(|&index| self.units[index].limit_seconds));
        (self.sweep.observer)(Progress::Planned { runs: self.units.len(), left: state.meter.count.1 });
        Ok(())
    }

    /// The next unit that needs a run.
    pub fn next(&self) -> Option<usize> {
        self.state().waiting.pop_front().filter(|_| !self.sweep.is_interrupted())
    }

    /// Has `open` register the unit's run, unless another process has taken its slot since the survey.
    pub fn claim<T>(&self, index: usize, open: impl FnOnce(RunPurpose) -> Result<T>) -> Result<Option<T>> {
        let (unit, _lock) = (&self.units[index], slots::lock(self.ledger)?);
        let mut state = self.current()?;
        let (slot, retry_of) = (state.places.slot(unit), state.rows[index].run);
        if state.places.run(unit) != retry_of {
            state.meter.advance(unit.limit_seconds);
            return Ok(None);
        }
        state.rows[index].retry_of = retry_of;
        drop(state);
        let (task, system) = (unit.workflow.task, unit.workflow.system.clone());
        open(RunPurpose { task, system, mode: unit.mode, stage: unit.stage.clone(), slot, retry_of })
            .map(Some)
    }

    /// Takes note of a sealed run, and queues its retry if one is due.
    pub fn settle(&self, index: usize, run: StreamId, outcome: Outcome, problem: Option<String>) {
        let (state, weight) = (&mut *self.state(), self.units[index].limit_seconds);
        let row = &mut state.rows[index];
        (row.run, row.outcome, row.problem) = (Some(run), Some(outcome), problem);
        if outcome == Outcome::Interrupted
            && state.retries[index] < self.sweep.retries
            && !self.sweep.is_interrupted()
        {
            state.retries[index] += 1;
            state.waiting.push_back(index);
            state.meter.add(weight);
        }
        (self.sweep.observer)(Progress::Ran { row, pace: state.meter.advance(weight) });
    }

    pub(crate) fn with_rows<T>(&self, work: impl FnOnce(&mut [Row]) -> T) -> T {
        work(&mut self.state().rows)
    }

    pub(crate) fn into_rows(self) -> Vec<Row> {
        std::mem::take(&mut self.state().rows)
    }
}

fn is_vacant(row: &Row) -> bool {
    row.run.is_none() || row.outcome == Some(Outcome::Interrupted)
}
