//! What tables need to know of one workflow. The index remembers it, so it must survive bincode.

use num_bigint::BigInt;
use num_rational::BigRational;
use scoreproof_ledger::event::Outcome;
use scoreproof_ledger::task::Role;
use scoreproof_ledger::{Evidence, Fraction, Result, StreamId};
use scoreproof_rules::judge::answer::Verdict;
use scoreproof_rules::score::{Reviewers, Workflow, retried_by_choice};
use scoreproof_rules::scoring::Scored;
use scoreproof_rules::{Run, Scorecard};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Conditions, Setup, Usage};
use crate::diagnostics::{Arrival, Diagnostics, execution_stage};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measures {
    /// Every node above the items, the root first.
    nodes: Vec<(String, Option<Points>)>,
    /// The first that is not acceptance. `None` while a run is unsealed.
    pub outcome: Option<Outcome>,
    pub no_score: Option<String>,
    pub caveats: Vec<String>,
    /// The gates that are triggered.
    pub gates: Vec<String>,
    /// Why one of its runs is a retry that may have been chosen by the outcome.
    pub retried_by_choice: Option<String>,
    pub bibliography: Option<u64>,
    pub conditions: Conditions,
    pub usage: Usage,
    pub setup: Setup,
    pub claims: Vec<ClaimRating>,
    /// `None` without a run of the stage that tests claims.
    pub progress: Option<Progress>,
}

/// After the gates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClaimRating {
    pub id: String,
    pub completion: Option<String>,
    pub quality: Option<String>,
    /// The completion rating, from 0 to 1.
    pub share: f64,
    pub met: bool,
    pub reported: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub reported: Vec<Arrival>,
    pub confirmed: Vec<Arrival>,
    pub end_seconds: f64,
    pub met: Option<usize>,
    pub attempts: Option<usize>,
}

/// Stored as two integers in lowest terms, which read far faster than a fraction's text.
#[derive(Clone, Debug)]
struct Points(Fraction);

impl Serialize for Points {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.0.0.numer(), self.0.0.denom()].map(BigInt::to_signed_bytes_le).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Points {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let [top, bottom] =
            <[Vec<u8>; 2]>::deserialize(deserializer)?.map(|bytes| BigInt::from_signed_bytes_le(&bytes));
        Ok(Self(Fraction(BigRational::new_raw(top, bottom))))
    }
}

impl Measures {
    /// Of at least one run. With `composed`, they are the stages of one workflow.
    pub(super) fn take(
        evidence: &Evidence,
        runs: impl Iterator<Item = StreamId>,
        composed: bool,
    ) -> Result<Self> {
        let runs = runs.map(|run| Run::load(evidence, run)).collect::<Result<Vec<_>>>()?;
        let cards = runs.iter().map(|run| Scorecard::of_run(evidence, run, None, Reviewers::Official));
        let (cards, task) = (cards.collect::<Result<Vec<_>>>()?, &runs[0].task);
        let whole = composed.then(|| Workflow::compose(task, &cards.iter().collect::<Vec<_>>()));
        let tree = whole.as_ref().unwrap_or(&cards[0].tree);
        let outcomes = runs.iter().map(Run::outcome).collect::<Option<Vec<_>>>();
        let why = |card: &Scorecard| {
            let stage = card.stage.as_ref().filter(|_| composed).map(|stage| format!("stage {stage}: "));
            Some(stage.unwrap_or_default() + card.no_score.as_ref()?)
        };
        let triggered = cards.iter().flat_map(|card| &card.findings).filter(|found| found.triggers());
        let mut measures = Self {
            outcome: outcomes.map(|all| {
                all.into_iter().find(|one| *one != Outcome::Accepted).unwrap_or(Outcome::Accepted)
            }),
            no_score: tree
                .exact
                .is_none()
                .then(|| cards.iter().find_map(why).unwrap_or("a stage is missing".into())),
            caveats: distinct(cards.iter().flat_map(|card| card.caveats.clone())),
            gates: distinct(triggered.map(|found| found.finding.gate.to_string())),
            retried_by_choice: runs.iter().find_map(|run| {
                Some(format!(
                    "run {} was retried after it {}",
                    run.purpose.retry_of?.short(),
                    retried_by_choice(evidence, run)?
                ))
            }),
            bibliography: cards.iter().find_map(|card| card.bibliography),
            conditions: Conditions::of(&runs.iter().collect::<Vec<_>>(), &cards[0].judge),
            usage: Usage::of(&runs),
            setup: Setup::of(&runs[0]),
            ..Self::default()
        };
        measures.add_nodes(tree);
        let executes =
            |(run, _): &(&Run, _)| run.stage().is_none_or(|stage| Some(stage) == execution_stage(task));
        if let Some((run, card)) = runs.iter().zip(&cards).find(executes).filter(|_| !task.claims.is_empty())
        {
            let mut claims = card.claims.clone();
            if cards.iter().any(|card| card.invalidated) {
                claims.iter_mut().for_each(|claim| claim.verdict = claim.verdict.and(Some(Verdict::Unmet)));
            }
            measures.add_claims(run, tree, Diagnostics::of(evidence, run, &claims)?);
        }
        Ok(measures)
    }

    fn add_nodes(&mut self, node: &Scored) {
        if self.nodes.is_empty() || !node.children.is_empty() {
            self.nodes.push((node.id.clone(), node.exact.clone().map(Points)));
            node.children.iter().for_each(|child| self.add_nodes(child));
        }
    }

    fn add_claims(&mut self, run: &Run, tree: &Scored, diagnostics: Diagnostics) {
        let Diagnostics { reported, confirmed, end_seconds, met, attempts, required, .. } = diagnostics;
        for claim in required {
            let rated = |role| tree.find(&run.task.claim_item(&claim.id, role)?.id);
            let (completion, quality) = (rated(Role::Completion), rated(Role::Quality));
            let share = |node: &Scored| Some(node.exact.as_ref()?.approximate() / node.out_of.approximate());
            self.claims.push(ClaimRating {
                completion: completion.and_then(|node| node.score.clone()),
                quality: quality.and_then(|node| node.score.clone()),
                share: completion.and_then(share).unwrap_or(0.0),
                met: claim.verdict == Some(Verdict::Met),
                reported: claim.reported,
                id: claim.id,
            });
        }
        self.progress = Some(Progress { reported, confirmed, end_seconds, met, attempts });
    }

    pub(super) fn points(&self, node: &str) -> Option<&Fraction> {
        Some(&self.nodes.iter().find(|(id, _)| id == node)?.1.as_ref()?.0)
    }

    pub(super) fn score(&self) -> Option<&Fraction> {
        Some(&self.nodes.first()?.1.as_ref()?.0)
    }
}

/// Each once, in the order of its first place.
pub(super) fn distinct<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
