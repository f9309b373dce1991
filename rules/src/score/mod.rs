//! Scores as views: ratings parsed from the raw replies, gates applied, weights folded.

mod card;
mod caveats;
mod findings;
mod naming;
mod stated;
mod workflow;

pub use card::{CallSummary, ClaimResult, RatedItem, Scorecard, Standing, TaskLabel};
pub(crate) use caveats::other_host;
pub use findings::{Reviewers, RunFinding, SpotCheck};
pub use naming::{find_any_run, find_run};
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::{Evidence, Reader, Result, StreamId};
pub use stated::{StatedScore, StatedScores, StatedWorkflow, Unreadable, each_run, scores_by, stated_scores};
pub use workflow::{Workflow, WorkflowRun};

use crate::Run;
use crate::judge::pin::Pins;

/// The evaluations, reviews and spot checks of `run`, in every ledger that is here, the run's own first.
pub fn citing(evidence: &Evidence, run: StreamId) -> Result<Vec<(&Reader, &StreamInfo)>> {
    let (own, info) = evidence.stream(run)?;
    let seal = info.seal.as_ref().map(|seal| seal.id);
    let others = evidence.ledgers().iter().filter(|ledger| ledger.catalog().id() != own.catalog().id());
    let streams = [own]
        .into_iter()
        .chain(others)
        .flat_map(|ledger| ledger.catalog().citing(run).map(move |info| (ledger, info)));
    let mut seen = std::collections::BTreeSet::new();
    Ok(streams
        .filter(|(_, info)| info.purpose.cites().map(|cited| cited.seal) == seal && seen.insert(info.id))
        .collect())
}

/// A run's first evaluation under its task's pinned judge, in its own ledger, or the last that continues it.
pub fn official_evaluation<'a>(evidence: &'a Evidence, run: &'a Run) -> Result<Option<&'a StreamInfo>> {
    let pins = Pins::of(evidence.stream(run.id())?.0.catalog(), run);
    Ok(pins.counting(run.id(), pins.current()))
}

/// The run that `id` is, or that the evaluation or review `id` is about.
pub fn run_of(evidence: &Evidence, id: StreamId) -> Result<StreamId> {
    Ok(evidence.stream(id)?.1.purpose.cites().map_or(id, |cited| cited.stream))
}

/// What the operator could know of the run that `retry` replaces, if that was enough to choose by.
pub fn retried_by_choice(evidence: &Evidence, retry: &Run) -> Option<&'static str> {
    let (earlier, (ledger, _)) = (retry.purpose.retry_of?, evidence.stream(retry.id()).ok()?);
    let came_first =
        |info: &StreamInfo| info.purpose.evaluation().is_some() && info.opened_seq < retry.info.opened_seq;
    if ledger.catalog().citing(earlier).any(came_first) {
        return Some("had been judged");
    }
    let earlier = Run::load(evidence, earlier).ok()?;
    let frozen = evidence.tree(earlier.frozen()?).ok()?;
    earlier.task.missing_output(earlier.stage(), &frozen).is_none().then_some("had handed in every output")
}
