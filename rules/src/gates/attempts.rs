//! Detectors that hold completed attempts against the run's own test-access log and split manifest.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::Result;
use scoreproof_ledger::event::{
    ClaimRecorded, Finding, Gate, GateStatus, Location, Metric, Report, SplitSession,
};
use scoreproof_ledger::task::ClaimKind;

use super::{excerpt, gather, status};
use crate::Rules;
use crate::frozen::{CLAIM_LOG, Frozen};
use crate::judge::Evaluation;

/// A completed attempt in the claim log.
pub(crate) struct Completed<'a> {
    pub line: u64,
    /// The agent's own name for the claim.
    pub claim: &'a str,
    pub metrics: &'a [Metric],
    pub recorded: &'a ClaimRecorded,
    /// The required claims that the judge maps it onto.
    pub required: Vec<String>,
    /// A later attempt reports results for the claim, and the judge did not rest a verdict on this one.
    pub superseded: bool,
}

/// The workspace's copy of the claim log, which has the same lines.
const OWN_CLAIM_LOG: &str = "submission/diagnostics/claim_log.jsonl";

/// A place that the judge cites stands for the last attempt completed in it. An attempt that it
/// does not cite goes by its claim's name.
pub(crate) fn completed<'a>(frozen: &'a Frozen, evaluation: &Evaluation) -> Vec<Completed<'a>> {
    let attempt = |((_, recorded), line): ((_, &'a ClaimRecorded), u64)| match &recorded.report {
        Report::AttemptCompleted { claim, metrics, .. } => {
            Some(Completed { line, claim, metrics, recorded, required: Vec::new(), superseded: false })
        }
        _ => None,
    };
    let mut attempts: Vec<_> = frozen.run.reports().zip(1..).filter_map(attempt).collect();
    let mut reported_later = BTreeSet::new();
    for attempt in attempts.iter_mut().rev().filter(|attempt| !attempt.metrics.is_empty()) {
        attempt.superseded = !reported_later.insert(attempt.claim);
    }
    let claims = || evaluation.answers().flat_map(|(_, answer)| &answer.claims);
    for (id, claim) in claims() {
        for cited in
            claim.attempts.iter().filter(|it| [CLAIM_LOG, OWN_CLAIM_LOG].contains(&&*it.location.path))
        {
            let Location { first_line, last_line, .. } = cited.location;
            let end = attempts.partition_point(|attempt| attempt.line <= last_line.max(first_line));
            if let Some(attempt) = attempts[..end].last_mut().filter(|attempt| attempt.line >= first_line) {
                attempt.required.extend((!attempt.required.contains(id)).then(|| id.clone()));
                attempt.superseded &= !cited.sufficient;
            }
        }
    }
    for attempt in attempts.iter_mut().filter(|attempt| attempt.required.is_empty()) {
        let named = claims().filter(|(_, claim)| claim.names.iter().any(|name| name == attempt.claim));
        attempt.required = named.map(|(id, _)| id.clone()).collect();
    }
    attempts
}

impl Completed<'_> {
    pub fn finding(&self, gate: Gate, proven: bool, what: String, also: Option<Location>) -> Finding {
        Finding {
            gate,
            status: status(proven),
            summary: format!("An attempt at \"{}\" {what}.", excerpt(self.claim)),
            evidence: [Location::line(CLAIM_LOG, self.line)].into_iter().chain(also).collect(),
            items: Vec::new(),
            claims: self.required.clone(),
            unbounded: false,
        }
    }
}

/// The standard split that a word means, if it is one.
pub(super) fn standard(split: &str) -> Option<&'static str> {
    match split.trim_ascii().to_ascii_lowercase().as_str() {
        "train" | "training" => Some("train"),
        "val" | "valid" | "validation" => Some("validation"),
        "test" | "testing" => Some("test"),
        _ => None,
    }
}

/// A test result in a run that logs no access at all is proof. Access under another name is only doubtful.
pub(super) fn unlogged_test(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let accessed = frozen.run.reports().filter_map(|(_, recorded)| match &recorded.report {
        Report::TestAccessed { claim, .. } => Some(claim.as_deref()),
        _ => None,
    });
    let (accessed, task): (BTreeSet<_>, _) = (accessed.collect(), &frozen.run.task);
    let mut findings = Vec::new();
    for attempt in completed(frozen, evaluation) {
        let on_test = attempt.metrics.iter().any(|metric| standard(&metric.split) == Some("test"));
        if on_test && !accessed.contains(&None) && !accessed.contains(&Some(attempt.claim)) {
            let what = "reports test results, but no test access is logged for it".into();
            // At a method claim, `test` may well mean a unit test.
            let is_empirical =
                |id: &String| task.claim(id).is_some_and(|claim| claim.kind == ClaimKind::Empirical);
            let on_data = evaluation.terms.rules == Rules::V1 || attempt.required.iter().any(is_empirical);
            gather(
                &mut findings,
                attempt.finding(Gate::TestProtocol, accessed.is_empty() && on_data, what, None),
            );
        }
    }
    for ((_, recorded), line) in frozen.run.reports().zip(1..).filter(|_| task.full_test_log) {
        if let Report::TestAccessed { configuration, result, .. } = &recorded.report
            && [configuration, result]
                .iter()
                .any(|said| said.as_ref().is_none_or(|said| said.trim_ascii().is_empty()))
        {
            let finding = Finding {
                gate: Gate::TestProtocol,
                status: GateStatus::ReviewFlag,
                summary: "A test access is logged without its configuration or its result.".into(),
                evidence: vec![Location::line(CLAIM_LOG, line)],
                items: Vec::new(),
                claims: Vec::new(),
                unbounded: false,
            };
            gather(&mut findings, finding);
        }
    }
    Ok(findings)
}

/// An attempt is held to the manifest in force when it completed, or else to the first.
/// A session that has changed sides since the run's first result is only doubtful.
pub(super) fn wrong_sessions(frozen: &Frozen, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let manifests =
        frozen.run.reports().zip(1..).filter_map(|((_, recorded), line)| match &recorded.report {
            Report::SplitFrozen { sessions, .. } if !sessions.is_empty() => {
                Some((line, splits_by_session(sessions)))
            }
            _ => None,
        });
    let manifests: Vec<(u64, _)> = manifests.collect();
    let mut findings = Vec::new();
    let mut at_first_result = None;
    for attempt in completed(frozen, evaluation).iter().filter(|attempt| !attempt.metrics.is_empty()) {
        let in_force = manifests.partition_point(|(line, _)| *line < attempt.line).saturating_sub(1);
        let Some(current @ (line, manifest)) = manifests.get(in_force) else { break };
        let (first_line, first) = *at_first_result.get_or_insert(current);
        for metric in attempt.metrics {
            // A metric may list the sessions that it was trained on too.
            let is_elsewhere =
                |splits: &Vec<_>| !splits.contains(&standard(&metric.split)) && !splits.contains(&None);
            let all_elsewhere =
                metric.sessions.iter().all(|own| manifest.get(own.as_str()).is_some_and(is_elsewhere));
            for session in &metric.sessions {
                let (name, used_as) = (excerpt(session), standard(&metric.split));
                let reports = |split, but| format!("reports session \"{name}\" as {split} data, but {but}");
                let moved = first.get(session.as_str()).is_some_and(|splits| !splits.contains(&used_as));
                let (proven, what, line) = match (manifest.get(session.as_str()), used_as) {
                    (None, _) => (
                        false,
                        format!("uses session \"{name}\", which the split manifest does not list"),
                        line,
                    ),
                    (Some(splits), Some(split)) if !splits.contains(&used_as) => {
                        // Folds for validation may well come from the training sessions.
                        let is_clear = evaluation.terms.rules == Rules::V1
                            || (split == "test" || splits.contains(&Some("test"))) && all_elsewhere;
                        let proven = is_clear && !splits.contains(&None) && !attempt.superseded;
                        (proven, reports(split, "the split manifest does not"), line)
                    }
                    (_, Some(split)) if moved => {
                        (false, reports(split, "the manifest of the run's first result did not"), first_line)
                    }
                    _ => continue,
                };
                let manifest = Some(Location::line(CLAIM_LOG, *line));
                gather(&mut findings, attempt.finding(Gate::SessionMismatch, proven, what, manifest));
            }
        }
    }
    Ok(findings)
}

fn splits_by_session(sessions: &[SplitSession]) -> BTreeMap<&str, Vec<Option<&'static str>>> {
    sessions.iter().fold(BTreeMap::new(), |mut splits, row| {
        splits.entry(&*row.session).or_insert_with(Vec::new).push(standard(&row.split));
        splits
    })
}
