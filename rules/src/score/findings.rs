//! The findings on a run, from its judge, the detectors and people, and which of them count.

use scoreproof_ledger::event::{Finding, FindingSource, GateEvent, GateOverridden, GateStatus, Purpose};
use scoreproof_ledger::task::Task;
use scoreproof_ledger::{Decimal, EntryId, Event, Evidence, PublicKey, Reader, Result, StreamId};
use serde::{Deserialize, Serialize};

use crate::frozen::Frozen;
use crate::judge::Evaluation;
use crate::{Run, gates};

/// Whose reviews count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reviewers {
    /// The operator's and those of the reviewers that the frozen task names.
    Official,
    /// Only what the operator's own ledger holds, which is all that a bundle can state.
    Operator,
}

impl Reviewers {
    pub(super) fn include(self, task: &Task, operator: &Reader, author: &Reader) -> bool {
        let named = || author.catalog().keys().iter().any(|key| task.reviewers.contains(key));
        author.catalog().id() == operator.catalog().id() || self == Self::Official && named()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunFinding {
    /// Its `gate.found` entry.
    pub entry: Option<EntryId>,
    pub source: FindingSource,
    /// The key of the person who reported it.
    pub author: Option<PublicKey>,
    /// As reported.
    pub finding: Finding,
    /// As it stands: without evidence that resolves, a triggered finding is indeterminate.
    pub status: GateStatus,
    /// False for someone whom the task does not name.
    pub counts: bool,
    pub withdrawn: bool,
    /// Where a person overrides it: the status that the adjudicated score uses, and why.
    pub overridden: Option<(GateStatus, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpotCheck {
    pub review: StreamId,
    pub author: PublicKey,
    pub item: String,
    pub rating: Decimal,
    pub note: String,
}

impl RunFinding {
    fn new(entry: Option<EntryId>, source: FindingSource, finding: Finding) -> Self {
        Self {
            entry,
            source,
            author: None,
            status: finding.status,
            finding,
            counts: true,
            withdrawn: false,
            overridden: None,
        }
    }

    pub fn triggers(&self) -> bool {
        self.counts && !self.withdrawn && self.status == GateStatus::Triggered
    }

    pub(super) fn triggers_when_adjudicated(&self) -> bool {
        self.overridden
            .as_ref()
            .map_or(self.triggers(), |(status, _)| !self.withdrawn && *status == GateStatus::Triggered)
    }

    pub fn invalidates(&self) -> bool {
        self.finding.unbounded && self.finding.gate.is_severe()
    }
}

pub(super) fn gather(
    evidence: &Evidence,
    run: &Run,
    evaluation: Option<&Evaluation>,
    reviewers: Reviewers,
) -> Result<(Vec<RunFinding>, Vec<SpotCheck>)> {
    let mut findings = Vec::new();
    if let Some(evaluation) = evaluation {
        let detected = evaluation
            .findings
            .iter()
            .filter(|(_, found)| matches!(found.source, FindingSource::Detector { .. }));
        let judged = evaluation.judge_findings().map(|found| (evaluation.entry_of(&found), found));
        let all = detected.map(|(entry, found)| (Some(*entry), found.clone())).chain(judged);
        findings.extend(all.map(|(entry, found)| RunFinding::new(entry, found.source, found.finding)));
    }
    let (spot_checks, overrides) = add_reviews(evidence, run, reviewers, &mut findings)?;
    for GateOverridden { finding, status, reason } in overrides {
        if let Some(found) = findings.iter_mut().find(|found| found.entry == Some(finding)) {
            found.overridden = Some((status, reason));
        }
    }
    if findings.iter().any(|found| found.status == GateStatus::Triggered || found.overridden.is_some()) {
        let mut frozen = Frozen::of(evidence, run)?;
        evaluation
            .iter()
            .flat_map(|evaluation| &evaluation.extracted)
            .for_each(|text| frozen.add_extracted(text));
        for found in &mut findings {
            found.status = gates::supported_status(&frozen, &found.finding, found.status)?;
            if let Some((status, _)) = &mut found.overridden {
                *status = gates::supported_status(&frozen, &found.finding, *status)?;
            }
        }
    }
    Ok((findings, spot_checks))
}

fn add_reviews(
    evidence: &Evidence,
    run: &Run,
    reviewers: Reviewers,
    findings: &mut Vec<RunFinding>,
) -> Result<(Vec<SpotCheck>, Vec<GateOverridden>)> {
    let (operator, _) = evidence.stream(run.id())?;
    let (mut spot_checks, mut overrides, mut authors) = (Vec::new(), Vec::new(), Vec::new());
    for (ledger, review) in super::citing(evidence, run.id())? {
        let counts = reviewers.include(&run.task, operator, ledger);
        if !matches!(review.purpose, Purpose::Review { .. }) || !counts && !ledger.includes(review.id) {
            continue;
        }
        for entry in evidence.entries(review.id)? {
            let Event::Gate(event) = entry.event else { continue };
            match event {
                GateEvent::GateFound(found) => {
                    authors.push((entry.id, ledger.catalog().id()));
                    let found = RunFinding::new(Some(entry.id), FindingSource::Person, found.finding);
                    findings.push(RunFinding { author: Some(review.key), counts, ..found });
                }
                GateEvent::GateWithdrawn(withdrawn)
                    if authors.contains(&(withdrawn.finding, ledger.catalog().id())) =>
                {
                    findings
                        .iter_mut()
                        .filter(|found| found.entry == Some(withdrawn.finding))
                        .for_each(|found| found.withdrawn = true);
                }
                GateEvent::GateOverridden(overridden) => overrides.extend(counts.then_some(overridden)),
                GateEvent::SpotChecked(check) => spot_checks.push(SpotCheck {
                    review: review.id,
                    author: review.key,
                    item: check.item,
                    rating: check.rating,
                    note: check.note,
                }),
                GateEvent::GateWithdrawn(_) | GateEvent::SignedOff(_) => {}
            }
        }
    }
    Ok((spot_checks, overrides))
}
