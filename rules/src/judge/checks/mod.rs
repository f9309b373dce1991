//! The embedded judge: code rates the items that declare checks, and the verifier rates them again.

pub mod citations;
mod index;
pub mod labels;
mod plain;
mod prose;
mod rows;
mod setting;
mod table;
mod tap;
mod test;

use std::collections::BTreeSet;

use num_rational::BigRational;
use num_traits::ToPrimitive as _;
use scoreproof_ledger::event::{Location, Report};
use scoreproof_ledger::task::{Check, ClaimOutcome, Item, JudgeSpec, Program, Role, Scale};
use scoreproof_ledger::{Error, Fraction, Result, json};
pub use setting::Setting;
use test::{Tested, Tester};

use super::Evaluation;
use super::answer::{Answer, Attempt, ClaimAnswer, ItemAnswer, Question, Rating, Verdict};
use crate::Rules;
use crate::frozen::{CLAIM_LOG, Frozen, captured_path};

/// A check whose program must be run before its call is made.
pub struct Execution<'a> {
    pub item: &'a str,
    /// Which of the item's checks.
    pub check: u32,
    pub program: &'a Program,
}

/// The executions that `question` needs and `evaluation` does not hold yet.
pub fn pending<'a>(
    frozen: &'a Frozen,
    evaluation: &Evaluation,
    question: Question<'a>,
) -> Result<Vec<Execution<'a>>> {
    let mut pending = Vec::new();
    for item in question.call.items.iter().filter(|_| *question.judge == JudgeSpec::Checks) {
        let checks = frozen.wording()?.items.get(item).map_or(&[][..], |wording| &wording.checks);
        for (declared, check) in checks.iter().zip(0..) {
            if let Check::Runs { path, program, .. } = declared
                && frozen.within(path).next().is_some()
                && evaluation.execution(item, check).is_none()
            {
                pending.push(Execution { item, check, program });
            }
        }
    }
    Ok(pending)
}

/// The reply that the `checks` judge gives to a call. Items without checks are left out of it.
pub fn reply(frozen: &Frozen, evaluation: &Evaluation, question: Question) -> Result<Vec<u8>> {
    let mut judge = Judge { frozen, rules: question.rules, tester: Tester::new(frozen, evaluation) };
    let mut answer = Answer::default();
    for (item, scale) in question.items() {
        match judge.answer(question, item, scale, &mut answer) {
            Err(limit @ Error::PastLimit(_)) => {
                drop(answer.unrated.insert(item.id.clone(), limit.to_string()))
            }
            answered => answered?,
        }
    }
    answer.bibliography = judge.tester.works_listed().filter(|_| question.rules > Rules::V1);
    Ok(json::encode(&answer))
}

struct Judge<'a> {
    frozen: &'a Frozen<'a>,
    rules: Rules,
    tester: Tester<'a>,
}

impl<'a> Judge<'a> {
    fn checks(&self, item: &Item) -> Result<&'a [Check]> {
        Ok(self.frozen.wording()?.items.get(&item.id).map_or(&[], |wording| &wording.checks))
    }

    /// Adds all that `item` has in `answer`, or nothing.
    fn answer(&mut self, question: Question, item: &Item, scale: Scale, answer: &mut Answer) -> Result<()> {
        let Some(mut rated) = self.rate(item, scale)? else { return Ok(()) };
        match (item.claim.as_ref().and_then(|claim| question.task.claim(claim)), item.role) {
            (Some(claim), Some(Role::Completion)) => {
                let verdict = if rated.rating.0 == scale.max { Verdict::Met } else { Verdict::Unmet };
                answer.claims.insert(claim.id.clone(), self.map_attempts(&claim.id, item, verdict)?);
            }
            (Some(claim), Some(Role::Analysis)) => {
                let mut outcome = claim.reference_outcome;
                if question.asks_outcomes() {
                    outcome = self.outcome(&claim.id)?;
                    answer.outcomes.insert(claim.id.clone(), outcome);
                }
                if outcome != ClaimOutcome::Supported && rated.rating.0 == scale.max {
                    rated.rating = Rating(scale.max - scale.step);
                    rated.rationale +=
                        " The claim is not supported, so its analysis is below the top rating.";
                }
            }
            _ => {}
        }
        answer.items.insert(item.id.clone(), rated);
        Ok(())
    }

    fn rate(&mut self, item: &Item, scale: Scale) -> Result<Option<ItemAnswer>> {
        let checks = self.checks(item)?;
        if checks.is_empty() {
            return Ok(None);
        }
        let results = self.test(item, &str::to_owned)?;
        let passed = results.iter().filter(|result| result.passed()).count();
        let ratings: Vec<_> = scale.ratings().collect();
        let earned: BigRational = results.iter().map(|result| &result.share.0).sum();
        let steps = earned * Fraction::new(ratings.len() as i64 - 1, checks.len() as i64).0;
        let mut rationale = format!("{passed} of {} checks pass.", checks.len());
        let mut evidence = Vec::new();
        for result in results {
            rationale += &format!(" {}: {}.", if result.passed() { "Pass" } else { "Fail" }, result.finding);
            evidence.extend(result.place.filter(|place| !evidence.contains(place)));
        }
        Ok(Some(ItemAnswer {
            evidence,
            references: item.cites.clone(),
            rationale,
            rating: Rating(ratings[steps.to_integer().to_usize().unwrap_or(0)]),
            self_reported: checks.iter().any(|check| matches!(check, Check::Value { .. })),
        }))
    }

    fn test(&mut self, item: &Item, locate: &dyn Fn(&str) -> String) -> Result<Vec<Tested>> {
        let checks = self.checks(item)?.iter().zip(0..);
        checks.map(|(check, index)| self.tester.test(check, (&item.id, index), locate)).collect()
    }

    fn all_pass(&mut self, item: &Item, locate: &dyn Fn(&str) -> String) -> Result<bool> {
        let results = self.test(item, locate)?;
        Ok(!results.is_empty() && results.iter().all(Tested::passed))
    }

    fn outcome(&mut self, claim: &str) -> Result<ClaimOutcome> {
        let completion = self.frozen.run.task.claim_item(claim, Role::Completion);
        Ok(if completion.map_or(Ok(false), |item| self.all_pass(item, &str::to_owned))? {
            ClaimOutcome::Supported
        } else {
            ClaimOutcome::Failed
        })
    }

    /// An attempt belongs to a claim if it bears the claim's id, or its result file is one that the
    /// claim's completion checks are about. It is sufficient if they pass on the file as it was then.
    fn map_attempts(&mut self, claim: &str, completion: &Item, verdict: Verdict) -> Result<ClaimAnswer> {
        let checks = self.checks(completion)?;
        let (mut names, mut attempts, mut on_final_files) = (BTreeSet::new(), Vec::new(), None);
        for ((_, recorded), line) in self.frozen.run.reports().zip(1..) {
            let (own_name, attempt) = match &recorded.report {
                Report::AttemptCompleted { claim, attempt, .. } => (claim, attempt),
                Report::Attained { claim: own_name } if own_name == claim => {
                    names.insert(own_name.clone());
                    continue;
                }
                _ => continue,
            };
            let is_captured = |path: &str| recorded.captured.iter().any(|file| file.path == path);
            let has_result = checks.iter().any(|check| is_captured(check.path()));
            if own_name == claim || has_result {
                let as_it_was =
                    |path: &str| if is_captured(path) { captured_path(line, path) } else { path.into() };
                let sufficient = match on_final_files {
                    // Rules 1 lets the final files speak for it.
                    _ if !has_result && self.rules > Rules::V1 => false,
                    _ if !recorded.captured.is_empty() => self.all_pass(completion, &as_it_was)?,
                    Some(known) => known,
                    None => *on_final_files.insert(self.all_pass(completion, &as_it_was)?),
                };
                names.insert(own_name.clone());
                attempts.push(Attempt {
                    name: attempt.clone(),
                    location: Location::line(CLAIM_LOG, line),
                    sufficient,
                });
            }
        }
        Ok(ClaimAnswer { names: names.into_iter().collect(), attempts, verdict })
    }
}
