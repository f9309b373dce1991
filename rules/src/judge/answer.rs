//! A judge's answer, read strictly. One that breaks a rule is malformed; it is never mended.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::event::{Finding, Location};
use scoreproof_ledger::task::{Call, ClaimOutcome, Item, JudgeSettings, JudgeSpec, Mode, Role, Scale, Task};
use scoreproof_ledger::{Decimal, Fraction, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::pin::Pin;
use super::worksheet::{self, Filled};
use super::{listed, ordered};
use crate::Rules;

/// A finding is copied into an entry, so it must fit one.
const MAX_FINDING_BYTES: usize = 32 * 1024;
const MAX_FINDINGS: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Answer {
    pub items: BTreeMap<String, ItemAnswer>,
    /// From the call that rates claim completion.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub claims: BTreeMap<String, ClaimAnswer>,
    /// From the call that rates the analysis of a system's own results.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outcomes: BTreeMap<String, ClaimOutcome>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub worksheets: BTreeMap<String, Filled>,
    pub findings: Vec<Finding>,
    /// From the `checks` judge: the items that its own limits kept it from rating, each with the limit.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unrated: BTreeMap<String, String>,
    /// From the `checks` judge: how many works the bibliographies that it searched list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bibliography: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct ItemAnswer {
    pub evidence: Vec<Location>,
    pub references: Vec<String>,
    pub rationale: String,
    pub rating: Rating,
    /// From the `checks` judge: the rating rests on a number that the agent wrote.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub self_reported: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct ClaimAnswer {
    /// The system's own names for this claim.
    pub names: Vec<String>,
    /// In the order in which they were made.
    pub attempts: Vec<Attempt>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Attempt {
    pub name: String,
    /// Its line in the claim log, or else its place in the system's own records.
    pub location: Location,
    /// Its evidence satisfies the claim's criterion.
    pub sufficient: bool,
}

scoreproof_ledger::serde_as_object!(Answer, ItemAnswer, ClaimAnswer, Attempt);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Met,
    Unmet,
}

serde_plain::derive_display_from_serialize!(Verdict);

/// A JSON number, taken from its digits and never through a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rating(pub Decimal);

impl Rating {
    pub(super) fn parse(digits: &str) -> Option<Self> {
        let plain = !digits.contains(['%', '/']);
        digits.parse::<Fraction>().ok().filter(|_| plain)?.to_decimal().map(Self)
    }
}

impl Serialize for Rating {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ordered::number(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Rating {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&RawValue>::deserialize(deserializer)?.get())
            .ok_or_else(|| serde::de::Error::custom("a rating must be a number"))
    }
}

/// What one call asks of its judge.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub task: &'a Task,
    pub call: &'a Call,
    pub mode: Mode,
    pub rules: Rules,
    /// Who answers it.
    pub judge: &'a JudgeSpec,
    pub settings: &'a JudgeSettings,
}

/// Everything in an answer that can move a score. A format repair must leave it as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Substance {
    pub ratings: BTreeMap<String, Decimal>,
    pub verdicts: BTreeMap<String, Verdict>,
    pub outcomes: BTreeMap<String, ClaimOutcome>,
    pub worksheets: BTreeMap<String, Filled>,
    /// Without their summaries.
    pub findings: Vec<Finding>,
}

impl Answer {
    pub fn substance(&self) -> Substance {
        Substance {
            ratings: self.items.iter().map(|(id, item)| (id.clone(), item.rating.0)).collect(),
            verdicts: self.claims.iter().map(|(id, claim)| (id.clone(), claim.verdict)).collect(),
            outcomes: self.outcomes.clone(),
            worksheets: self.worksheets.clone(),
            findings: self
                .findings
                .iter()
                .map(|found| Finding { summary: String::new(), ..found.clone() })
                .collect(),
        }
    }
}

impl<'a> Question<'a> {
    /// `pin` is the evaluation's, and so not always the one who answers.
    pub fn new(task: &'a Task, call: &'a Call, mode: Mode, rules: Rules, pin: Pin<'a>) -> Self {
        Self { task, call, mode, rules, judge: call.judge(pin.judge), settings: pin.settings }
    }

    /// The call's items, each with its scale.
    pub fn items(self) -> impl Iterator<Item = (&'a Item, Scale)> {
        let stage = self.task.profile.root.find(&self.call.stage);
        let scales: BTreeMap<_, _> =
            stage.iter().flat_map(|stage| stage.leaves()).map(|(leaf, scale)| (&leaf.id, scale)).collect();
        self.call.items.iter().filter_map(move |id| Some((self.task.item(id)?, *scales.get(id)?)))
    }

    /// The claims whose item in `role` this call rates.
    pub fn claims(self, role: Role) -> impl Iterator<Item = &'a str> {
        self.items()
            .filter(move |(item, _)| item.role == Some(role))
            .filter_map(|(item, _)| item.claim.as_deref())
    }

    /// Whether replies are evaluator-only, and entries say nothing in their words.
    pub fn withholds_prose(self) -> bool {
        self.rules > Rules::V1 && !self.task.public && *self.judge != JudgeSpec::Checks
    }

    /// Whether a repair left the substance as it was, as far as a gist would show it.
    pub(super) fn is_same(self, mut one: Substance, mut other: Substance) -> bool {
        if self.withholds_prose() {
            for said in [&mut one, &mut other] {
                super::gist::blank_prose(self, &mut said.worksheets);
            }
        }
        one == other
    }

    /// Stagewise analysis is of the paper-derived results, whose outcomes the task fixes.
    pub(crate) fn asks_outcomes(self) -> bool {
        self.mode == Mode::EndToEnd
    }

    /// Only where the evidence for claims is judged may a finding contaminate a whole claim.
    pub(crate) fn may_gate_claims(self) -> bool {
        self.task.stage_index(&self.call.stage) == crate::gates::execution_stage(self.task)
    }

    /// An answer's text, with its items, claims and worksheets keyed by id.
    pub(super) fn keyed(self, text: &str) -> Result<Cow<'_, str>, String> {
        match (self.rules, self.judge) {
            (Rules::V1, _) | (_, JudgeSpec::Checks) => Ok(text.into()),
            (Rules::V2, _) => {
                listed::keyed(self.call, text).map(|keyed| String::from(Box::<str>::from(keyed)).into())
            }
        }
    }

    pub fn read(self, text: &str) -> Result<Answer, String> {
        let answer: Answer = json::parse(self.keyed(text)?.as_bytes()).map_err(|error| error.to_string())?;
        if answer.findings.len() > MAX_FINDINGS
            || answer.findings.iter().any(|finding| json::encode(finding).len() > MAX_FINDING_BYTES)
        {
            return Err(format!("it has more than {MAX_FINDINGS} findings, or one longer than 32 KiB"));
        }
        if (self.rules == Rules::V1 || *self.judge != JudgeSpec::Checks)
            && let Some(field) = field_of_code(&self.keyed(text)?)
        {
            return Err(format!("unknown field `{field}`"));
        }
        self.check(&answer.substance()).map(|()| answer)
    }

    pub(super) fn check(self, substance: &Substance) -> Result<(), String> {
        let Substance { ratings, verdicts, outcomes, worksheets, findings } = substance;
        if let Some(extra) = ratings.keys().find(|id| !self.call.items.contains(id)) {
            return Err(format!("it rates `{extra}`, which is not an item of this call"));
        }
        let (mut need_verdict, mut need_outcome) = (BTreeSet::new(), BTreeSet::new());
        for (item, scale) in self.items() {
            let id = &item.id;
            let rating = match ratings.get(id) {
                Some(rating) if scale.ratings().any(|allowed| allowed == *rating) => *rating,
                Some(rating) => return Err(format!("{rating} is not on the scale of item `{id}`")),
                // Code rates only the items that declare checks.
                None if *self.judge == JudgeSpec::Checks => continue,
                None => return Err(format!("item `{id}` is missing")),
            };
            let Some(claim) = item.claim.as_ref().and_then(|claim| self.task.claim(claim)) else { continue };
            let top = rating == scale.max;
            if item.role == Some(Role::Completion) {
                need_verdict.insert(&claim.id);
                if verdicts.get(&claim.id).is_some_and(|verdict| (*verdict == Verdict::Met) != top) {
                    return Err(format!(
                        "item `{id}` is rated {rating}, but it is {} exactly when its claim is met",
                        scale.max
                    ));
                }
            } else if item.role == Some(Role::Analysis) {
                need_outcome.extend(self.asks_outcomes().then_some(&claim.id));
                let outcome = if self.asks_outcomes() {
                    outcomes.get(&claim.id)
                } else {
                    Some(&claim.reference_outcome)
                };
                if top && outcome.is_some_and(|outcome| *outcome != ClaimOutcome::Supported) {
                    return Err(format!(
                        "item `{id}` is rated {rating}, though its claim failed or is mixed"
                    ));
                }
            }
        }
        same_claims("verdict", &need_verdict, &verdicts.keys().collect())?;
        same_claims("outcome", &need_outcome, &outcomes.keys().collect())?;
        if *self.judge != JudgeSpec::Checks {
            worksheet::check(self.call, worksheets)?;
        }
        findings.iter().try_for_each(|finding| self.check_reach(finding))
    }

    fn check_reach(self, finding: &Finding) -> Result<(), String> {
        if !self.task.gates().contains(&finding.gate) {
            return Err(format!("a finding uses the gate `{}`, which this task does not have", finding.gate));
        }
        let item = finding.items.iter().find(|item| !self.call.items.contains(item));
        let claim =
            finding.claims.iter().find(|claim| !self.may_gate_claims() || self.task.claim(claim).is_none());
        item.or(claim)
            .map_or(Ok(()), |id| Err(format!("a finding names `{id}`, which this call does not judge")))
    }
}

/// A field that only the `checks` judge may give.
fn field_of_code(answer: &str) -> Option<&'static str> {
    let fields = serde_json::from_str::<BTreeMap<String, serde::de::IgnoredAny>>(answer).ok()?;
    ["unrated", "bibliography"].into_iter().find(|field| fields.contains_key(*field))
}

fn same_claims(what: &str, needed: &BTreeSet<&String>, given: &BTreeSet<&String>) -> Result<(), String> {
    match needed.symmetric_difference(given).next() {
        Some(claim) if needed.contains(claim) => Err(format!("claim `{claim}` has no {what}")),
        Some(claim) => Err(format!("it gives an unasked {what} for `{claim}`")),
        None => Ok(()),
    }
}
