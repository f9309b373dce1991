//! One run's score, with everything that it rests on and everything that should stand beside it.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{EvaluationPurpose, Location, Outcome, Usage};
use scoreproof_ledger::task::{JudgeSpec, Mode, Profile, ProfileFile, Role, ScoreNode, Task};
use scoreproof_ledger::{BlobId, Decimal, EntryId, Evidence, Fraction, Result, StreamId, TaskId};
use serde::{Deserialize, Serialize};

use super::caveats;
use super::findings::{self, Reviewers, RunFinding, SpotCheck};
use crate::judge::answer::{Attempt, Verdict};
use crate::judge::pin::Pins;
use crate::judge::worksheet::{Filled, Veto};
use crate::judge::{Evaluation, Failure};
use crate::scoring::{self, Scored};
use crate::{Run, gates};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scorecard {
    pub run: StreamId,
    pub system: String,
    pub task: TaskLabel,
    pub mode: Mode,
    pub stage: Option<String>,
    /// `None` while the run is unsealed.
    pub outcome: Option<Outcome>,
    pub evaluation: Option<StreamId>,
    pub judge: JudgeSpec,
    pub standing: Standing,
    /// The overview, or a stagewise run's own stage. `None` is no score.
    pub score: Option<String>,
    pub exact: Option<Fraction>,
    pub no_score: Option<String>,
    /// The score with people's overrides of findings, where that differs.
    pub adjudicated: Option<Scored>,
    /// An unbounded severe gate zeroes this run, and the workflow that it is part of.
    pub invalidated: bool,
    /// What a reader should know beside the score.
    pub caveats: Vec<String>,
    /// How many works its bibliography lists, where recall is computed from one.
    pub bibliography: Option<u64>,
    pub tree: Scored,
    pub items: Vec<RatedItem>,
    pub claims: Vec<ClaimResult>,
    pub findings: Vec<RunFinding>,
    pub spot_checks: Vec<SpotCheck>,
    pub calls: Vec<CallSummary>,
    pub other_evaluations: Vec<StreamId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskLabel {
    pub id: TaskId,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Official,
    /// Another judge's, or a later evaluation. It is listed beside the official one, never in its place.
    SecondOpinion,
    /// The same ratings under other weights.
    WhatIf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RatedItem {
    pub id: String,
    pub call: String,
    /// As the judge gave it. The tree holds it after the gates and vetoes.
    pub rating: Decimal,
    pub rationale: String,
    pub evidence: Vec<Location>,
    pub references: Vec<String>,
    /// It rests on a number that the agent wrote.
    pub self_reported: bool,
    /// Indices into [`Scorecard::findings`].
    pub zeroed_by: Vec<usize>,
    /// The cell of a worksheet that zeroes it.
    pub veto: Option<Veto>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClaimResult {
    pub id: String,
    /// After the gates. `None` where the claim has not been judged.
    pub verdict: Option<Verdict>,
    /// The system's own names for it.
    pub names: Vec<String>,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallSummary {
    pub id: String,
    /// The `judge.responded` entry that counts, and its raw reply.
    pub response: Option<EntryId>,
    pub reply: Option<BlobId>,
    pub model: Option<String>,
    pub requests: u32,
    pub resends: u32,
    pub repaired: bool,
    pub failures: Vec<Failure>,
    /// Items on which a failed reply's readable rating differs from the one that counted.
    pub differing: BTreeSet<String>,
    pub usage: Usage,
    pub worksheets: BTreeMap<String, Filled>,
}

impl Scorecard {
    /// The official score of a run, or the score that one evaluation gives its run.
    pub fn of(evidence: &Evidence, id: StreamId) -> Result<Self> {
        let run = Run::load(evidence, super::run_of(evidence, id)?)?;
        Self::of_run(evidence, &run, Some(id), Reviewers::Official)
    }

    /// As [`Self::of`], for a run that is already loaded. `chosen` may name one of its evaluations.
    pub fn of_run(
        evidence: &Evidence,
        run: &Run,
        chosen: Option<StreamId>,
        reviewers: Reviewers,
    ) -> Result<Self> {
        let mut citing = super::citing(evidence, run.id())?.into_iter().map(|(_, info)| info);
        let chosen = citing.find(|info| Some(info.id) == chosen && info.purpose.evaluation().is_some());
        let info = chosen.or(super::official_evaluation(evidence, run)?);
        let evaluation = info.map(|info| Evaluation::load(evidence, info.id)).transpose()?.flatten();
        Self::of_evaluation(evidence, run, info, evaluation, reviewers)
    }

    /// `evaluation` is what the stream `info` holds, if this release knows its rules.
    pub fn of_evaluation(
        evidence: &Evidence,
        run: &Run,
        info: Option<&StreamInfo>,
        evaluation: Option<Evaluation>,
        reviewers: Reviewers,
    ) -> Result<Self> {
        let (official, citing) =
            (super::official_evaluation(evidence, run)?, super::citing(evidence, run.id())?);
        let evaluations =
            citing.iter().map(|(_, info)| *info).filter(|info| info.purpose.evaluation().is_some());
        let purpose = info.and_then(|info| info.purpose.evaluation());
        let pinned = Pins::of(evidence.stream(run.id())?.0.catalog(), run).current().judge;
        let (findings, spot_checks) = findings::gather(evidence, run, evaluation.as_ref(), reviewers)?;

        let items = rated_items(&run.task, evaluation.as_ref(), &findings);
        let fold = |triggers| fold(&run.task, &run.task.profile, run.stage(), &items, &findings, triggers);
        let (tree, adjudicated) = (fold(RunFinding::triggers), fold(RunFinding::triggers_when_adjudicated));
        let id = info.map(|info| info.id);
        let mut card = Self {
            run: run.id(),
            system: run.purpose.system.clone(),
            task: TaskLabel { id: run.purpose.task, name: run.task.name.clone() },
            mode: run.purpose.mode,
            stage: run.purpose.stage.clone(),
            outcome: run.outcome(),
            evaluation: id,
            judge: purpose.map_or(pinned, |purpose| &purpose.judge).clone(),
            standing: if id == official.map(|info| info.id) {
                Standing::Official
            } else {
                Standing::SecondOpinion
            },
            score: tree.score.clone(),
            exact: tree.exact.clone(),
            no_score: None,
            adjudicated: (adjudicated != tree).then(|| Scored { children: Vec::new(), ..adjudicated }),
            invalidated: findings.iter().any(|found| found.triggers() && found.invalidates()),
            caveats: Vec::new(),
            bibliography: evaluation
                .iter()
                .flat_map(Evaluation::answers)
                .find_map(|(_, answer)| answer.bibliography),
            claims: claim_results(run, evaluation.as_ref(), &tree),
            calls: evaluation.as_ref().map(call_summaries).unwrap_or_default(),
            other_evaluations: evaluations
                .map(|info| info.id)
                .filter(|other| {
                    Some(*other) != id && !evaluation.iter().any(|it| it.continues.contains(other))
                })
                .collect(),
            tree,
            items,
            findings,
            spot_checks,
        };
        card.no_score = card.exact.is_none().then(|| card.why_no_score(purpose, evaluation.is_some()));
        card.caveats = caveats::of_run(evidence, run, &card, reviewers)?;
        card.caveats.extend(caveats::of_judging(evidence, run, &card, evaluation.as_ref())?);
        Ok(card)
    }

    /// The same ratings and gates, with the weights that `file` gives. It need not list every node.
    pub fn what_if(mut self, task: &Task, file: &ProfileFile) -> Result<Self, String> {
        let mut reweighted =
            Profile { name: file.name.clone(), decimals: file.decimals, root: task.profile.root.clone() };
        // A node with `items` is one of the published task's dimensions, which this task need not have.
        for row in &file.nodes {
            match (reweighted.root.find_mut(&row.id), &row.weight) {
                (Some(own), Some(weight)) => own.weight = weight.clone(),
                (None, _) if row.items.is_none() => {
                    return Err(format!("task `{}` has no node `{}`", task.name, row.id));
                }
                _ => {}
            }
        }
        reweighted.check_structure()?;
        self.tree =
            fold(task, &reweighted, self.stage.as_deref(), &self.items, &self.findings, RunFinding::triggers);
        (self.score, self.exact) = (self.tree.score.clone(), self.tree.exact.clone());
        self.no_score = self.no_score.filter(|_| self.exact.is_none());
        Ok(Self { standing: Standing::WhatIf, adjudicated: None, ..self })
    }

    pub fn item(&self, id: &str) -> Option<&RatedItem> {
        self.items.iter().find(|item| item.id == id)
    }

    fn why_no_score(&self, purpose: Option<&EvaluationPurpose>, known: bool) -> String {
        let unanswered: Vec<_> =
            self.calls.iter().filter(|call| call.response.is_none()).map(|call| &*call.id).collect();
        match purpose {
            None if self.outcome.is_none() => "the run is not sealed".into(),
            None => format!("it has not been judged by the task's pinned judge, {}", self.judge),
            Some(EvaluationPurpose { judge, rules, .. }) if !known => {
                format!(
                    "it was judged by {judge} under rules version {rules}, which this release does not know"
                )
            }
            Some(_) if unanswered.is_empty() => {
                "some items declare no checks, so the checks judge cannot rate them".into()
            }
            Some(_) => format!("the judge gave no valid reply to call {}", unanswered.join(", ")),
        }
    }
}

fn rated_items(task: &Task, evaluation: Option<&Evaluation>, findings: &[RunFinding]) -> Vec<RatedItem> {
    let triggered = findings.iter().enumerate().filter(|(_, found)| found.triggers());
    let reach: Vec<_> = triggered
        .map(|(index, found)| (index, found.invalidates(), gates::contaminated(task, &found.finding)))
        .collect();
    let mut vetoes = evaluation.map(Evaluation::vetoes).unwrap_or_default();
    let mut items = Vec::new();
    for (call, answer) in evaluation.iter().flat_map(|evaluation| evaluation.answers()) {
        for (id, item) in call.items.iter().filter_map(|id| answer.items.get_key_value(id)) {
            items.push(RatedItem {
                id: id.clone(),
                call: call.id.clone(),
                rating: item.rating.0,
                rationale: item.rationale.clone(),
                evidence: item.evidence.clone(),
                references: item.references.clone(),
                self_reported: item.self_reported,
                veto: vetoes.remove(id.as_str()),
                zeroed_by: reach
                    .iter()
                    .filter(|(_, all, items)| *all || items.contains(&**id))
                    .map(|(index, ..)| *index)
                    .collect(),
            });
        }
    }
    items
}

/// A gate zeroes ratings; it never stands in for one that the judge failed to give.
fn fold(
    task: &Task,
    profile: &Profile,
    stage: Option<&str>,
    items: &[RatedItem],
    findings: &[RunFinding],
    triggers: fn(&RunFinding) -> bool,
) -> Scored {
    let triggered = || findings.iter().filter(|found| triggers(found));
    let invalidated = triggered().any(RunFinding::invalidates);
    let zeroed: BTreeSet<_> =
        triggered().flat_map(|found| gates::contaminated(task, &found.finding)).collect();
    let after_veto = |item: &RatedItem| if item.veto.is_some() { Decimal::ZERO } else { item.rating };
    let ratings: BTreeMap<_, _> = items.iter().map(|item| (&*item.id, after_veto(item))).collect();
    let rating = |node: &ScoreNode| {
        let rating = ratings.get(&*node.id)?;
        let kept = if invalidated || zeroed.contains(&*node.id) { Decimal::ZERO } else { *rating };
        Some(Fraction(Fraction::from(kept).0 / Fraction::from(node.scale?.max).0 * &node.out_of.0))
    };
    match stage.and_then(|stage| profile.root.find(stage)) {
        Some(root) => scoring::fold(
            &Profile { name: profile.name.clone(), decimals: profile.decimals, root: root.clone() },
            &rating,
        ),
        None => scoring::fold(profile, &rating),
    }
}

/// A claim is met exactly when its completion item, after the gates, is at the top of its scale.
fn claim_results(run: &Run, evaluation: Option<&Evaluation>, tree: &Scored) -> Vec<ClaimResult> {
    let result = |id: &String| {
        let completion = tree.find(&run.task.claim_item(id, Role::Completion)?.id)?;
        let answer = evaluation
            .and_then(|evaluation| evaluation.answers().find_map(|(_, answer)| answer.claims.get(id)));
        Some(ClaimResult {
            id: id.clone(),
            verdict: completion
                .exact
                .as_ref()
                .map(|exact| if *exact == completion.out_of { Verdict::Met } else { Verdict::Unmet }),
            names: answer.map(|answer| answer.names.clone()).unwrap_or_default(),
            attempts: answer.map(|answer| answer.attempts.clone()).unwrap_or_default(),
        })
    };
    run.task.claims.iter().filter_map(|claim| result(&claim.id)).collect()
}

fn call_summaries(evaluation: &Evaluation) -> Vec<CallSummary> {
    let summaries = evaluation.calls().map(|(call, progress)| CallSummary {
        id: call.id.clone(),
        response: progress.counted.as_ref().map(|counted| counted.response),
        reply: progress.counted.as_ref().map(|counted| counted.reply),
        model: progress.counted.as_ref().and_then(|counted| counted.model.clone()),
        requests: progress.requests,
        resends: progress.resends,
        repaired: progress.repair_used,
        failures: progress.failures.clone(),
        differing: progress
            .failures
            .iter()
            .flat_map(|failure| progress.differing(failure))
            .cloned()
            .collect(),
        usage: progress.usage,
        worksheets: progress.counted.iter().flat_map(|counted| counted.answer.worksheets.clone()).collect(),
    });
    summaries.collect()
}
