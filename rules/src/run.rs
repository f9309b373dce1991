//! One run, read from its stream.

use std::sync::Arc;

use jiff::Timestamp;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{Citation, ClaimRecorded, Outcome, RunEvent, RunPurpose};
use scoreproof_ledger::task::Task;
use scoreproof_ledger::{Entry, Error, Event, Evidence, Result, StreamId, TreeId};

pub struct Run {
    pub info: StreamInfo,
    pub purpose: RunPurpose,
    pub task: Arc<Task>,
    pub entries: Arc<Vec<Entry>>,
}

/// The body of a run's first event of one kind, if there is one: `first_event!(run, BudgetAssigned)`.
#[macro_export]
macro_rules! first_event {
    ($run:expr, $kind:ident) => {
        $run.events().find_map(|(_, event)| match event {
            scoreproof_ledger::event::RunEvent::$kind(body) => Some(body),
            _ => None,
        })
    };
}

impl Run {
    pub fn load(evidence: &Evidence, id: StreamId) -> Result<Self> {
        let (_, info) = evidence.stream(id)?;
        let purpose = info.purpose.run().ok_or_else(|| Error::wrong_kind(info, "agent's run"))?.clone();
        Ok(Self {
            info: info.clone(),
            task: evidence.task(purpose.task)?,
            purpose,
            entries: evidence.shared_entries(id)?,
        })
    }

    pub fn id(&self) -> StreamId {
        self.info.id
    }

    /// The one stage of a stagewise run.
    pub fn stage(&self) -> Option<&str> {
        self.purpose.stage.as_deref()
    }

    /// How other streams cite it, once it is sealed.
    pub fn citation(&self) -> Option<Citation> {
        Some(Citation { stream: self.id(), seal: self.info.seal.as_ref()?.id })
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = (Timestamp, &RunEvent)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Run(event) => Some((entry.time, event)),
            _ => None,
        })
    }

    /// What the agent said through the recorder, with the runner's times.
    pub fn reports(&self) -> impl Iterator<Item = (Timestamp, &ClaimRecorded)> {
        self.events().filter_map(|(time, event)| match event {
            RunEvent::ClaimRecorded(recorded) => Some((time, recorded)),
            _ => None,
        })
    }

    /// `None` while the run is unsealed. A run sealed before its terminal check was interrupted.
    pub fn outcome(&self) -> Option<Outcome> {
        self.info.seal.as_ref()?;
        Some(first_event!(self, TerminalChecked).map_or(Outcome::Interrupted, |check| check.outcome))
    }

    pub fn frozen(&self) -> Option<TreeId> {
        first_event!(self, SubmissionFrozen).map(|frozen| frozen.tree)
    }
}
