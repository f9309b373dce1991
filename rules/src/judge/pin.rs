//! Who judges a task in a ledger, and which of a run's evaluations counts. The catalog alone decides both.

use scoreproof_ledger::catalog::{Catalog, StreamInfo};
use scoreproof_ledger::event::{Ending, EvaluationPurpose};
use scoreproof_ledger::task::{JudgeSettings, JudgeSpec, Task};
use scoreproof_ledger::{StreamId, TaskId};

use crate::{Rules, Run};

/// A judge with the settings that it is asked under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin<'a> {
    pub judge: &'a JudgeSpec,
    pub settings: &'a JudgeSettings,
}

/// One task as one ledger has it, amendments included.
#[derive(Clone, Copy)]
pub struct Pins<'a> {
    pub catalog: &'a Catalog,
    pub id: TaskId,
    pub task: &'a Task,
}

impl<'a> Pins<'a> {
    pub fn of(catalog: &'a Catalog, run: &'a Run) -> Self {
        Self { catalog, id: run.purpose.task, task: &run.task }
    }

    pub fn current(self) -> Pin<'a> {
        self.before(u64::MAX)
    }

    /// The pin that held just before entry `seq` of the catalog.
    pub fn before(self, seq: u64) -> Pin<'a> {
        match self.catalog.amendments(self.id).iter().rfind(|amendment| amendment.seq < seq) {
            Some(amendment) => Pin { judge: &amendment.body.judge, settings: &amendment.body.settings },
            None => Pin { judge: &self.task.judge, settings: &self.task.judge_settings },
        }
    }

    /// How `judge` is asked from entry `seq` on. Amended settings are for the amended judge alone.
    pub fn asking(self, judge: &'a JudgeSpec, seq: u64) -> Pin<'a> {
        let own = Pin { judge, settings: &self.task.judge_settings };
        Some(self.before(seq)).filter(|pin| pin.judge == judge).unwrap_or(own)
    }

    pub fn of_evaluation(self, info: &StreamInfo, purpose: &'a EvaluationPurpose) -> Pin<'a> {
        // Rules 1 has no amendments.
        let seq = if purpose.rules == Rules::V1.number() { 0 } else { info.opened_seq };
        self.asking(&purpose.judge, seq)
    }

    /// The evaluations of `run` under `pin`, in series: each continues the one before it in its series.
    ///
    /// From rules 2 on, an evaluation continues the first series that was left unfinished. So an operator
    /// who gives one up keeps the answers that it has, and only its missing calls are made again.
    pub fn series(self, run: StreamId, pin: Pin) -> Vec<Vec<&'a StreamInfo>> {
        let mut all: Vec<Vec<&StreamInfo>> = Vec::new();
        for info in self.catalog.citing(run) {
            let purpose =
                info.purpose.evaluation().filter(|purpose| self.of_evaluation(info, purpose) == pin);
            let Some(purpose) = purpose else { continue };
            let was_left = |series: &&mut Vec<&StreamInfo>| {
                let seal = series.last().and_then(|last| last.seal.as_ref());
                seal.is_some_and(|seal| seal.ending == Ending::Interrupted && seal.seq < info.opened_seq)
            };
            match all.iter_mut().find(was_left).filter(|_| purpose.rules > Rules::V1.number()) {
                Some(series) => series.push(info),
                None => all.push(vec![info]),
            }
        }
        all
    }

    /// Whether the ledger has gone on without the unfinished evaluation `info`.
    pub fn is_replaced(self, info: &StreamInfo) -> bool {
        let is_continued = |purpose: &EvaluationPurpose| {
            let all = self.series(purpose.run.stream, self.of_evaluation(info, purpose));
            all.iter().any(|series| series.iter().rev().skip(1).any(|member| member.id == info.id))
        };
        self.catalog.superseded_by(info).is_some() || info.purpose.evaluation().is_some_and(is_continued)
    }

    /// The first evaluation of `run` under `pin`, or the last that continues it.
    pub fn counting(self, run: StreamId, pin: Pin) -> Option<&'a StreamInfo> {
        self.series(run, pin).into_iter().next()?.pop()
    }
}
