//! Holds what code found against what an evaluation recorded of it.
//!
//! Only facts must agree, so that a release can reword a summary or a rationale without failing a bundle.

use scoreproof_ledger::event::{Finding, GateFound};
use scoreproof_ledger::json;

use super::answer::Answer;
use crate::Rules;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Differs,
    Reworded,
    Same,
}

impl Agreement {
    fn of(rules: Rules, same_bytes: bool, same_facts: impl FnOnce() -> bool) -> Self {
        match rules {
            _ if same_bytes => Self::Same,
            // Rules 1 compares the words too.
            Rules::V2 if same_facts() => Self::Reworded,
            Rules::V1 | Rules::V2 => Self::Differs,
        }
    }

    pub fn of_findings(rules: Rules, one: &GateFound, other: &GateFound) -> Self {
        let facts = |found: &GateFound| Finding { summary: String::new(), ..found.finding.clone() };
        Self::of(rules, one == other, || one.source == other.source && facts(one) == facts(other))
    }

    /// For two replies of the `checks` judge.
    pub fn of_replies(rules: Rules, one: &[u8], other: &[u8]) -> Self {
        let facts = |reply| {
            let mut answer: Answer = json::parse(reply).ok()?;
            answer.items.values_mut().for_each(|item| item.rationale.clear());
            answer.unrated.values_mut().for_each(String::clear);
            Some(json::encode(&answer))
        };
        Self::of(rules, one == other, || facts(one).is_some_and(|one| facts(other) == Some(one)))
    }
}
