//! A printed number stands for an interval. This holds one against what its inputs allow.

use std::collections::BTreeMap;

use num_traits::Pow as _;
use scoreproof_ledger::Fraction;

use super::possible::{Possible, Ratio, rounded, whole};
use super::{Check, Result, Verdict};

#[derive(Clone, Debug)]
pub(super) struct Printed {
    /// As the table shows it, without bold or footnote marks.
    pub text: String,
    pub value: Ratio,
    pub decimals: u32,
    pub percent: bool,
    /// It came with a spread, as in `45.1 ± 2.0`, so it is a mean.
    pub spread: bool,
}

/// Where the input leaves a doubt, an audit is made under both readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// Only what is surely possible: a match here is a match.
    Narrow,
    /// All that might be possible: a mismatch here is a mismatch.
    Wide,
}

/// The cell that a check is about.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub table: &'a str,
    pub row: &'a str,
    pub column: &'a str,
}

impl Printed {
    /// The value of its last digit.
    pub fn unit(&self) -> Ratio {
        whole(10).pow(self.decimals).recip()
    }

    /// Both ends belong to it, since a tie may have been rounded either way.
    pub fn interval(&self) -> Possible {
        let half = self.unit() / whole(2);
        Possible::between(&self.value - &half, self.value.clone(), &self.value + &half)
    }

    /// Matches if `possible` holds a value that prints like this. `how` is the arithmetic.
    pub fn check(&self, place: Place, possible: &Possible, how: String) -> Check {
        let holds = possible.narrowed_to(&self.interval()).is_some();
        let bound = |value| rounded(value, self.decimals + 2);
        Check {
            recomputed: Some(rounded(&possible.centre, self.decimals)),
            exact: possible.exact().cloned().map(Fraction),
            range: possible.exact().is_none().then(|| [bound(&possible.low), bound(&possible.high)]),
            verdict: if holds { Verdict::Match } else { Verdict::Mismatch },
            ..self.unchecked(place, how)
        }
    }

    pub fn unchecked(&self, place: Place, why: String) -> Check {
        Check::incomplete(place.table, place.row, place.column, self.text.clone(), why)
    }
}

/// Keeps a mismatch only if it holds under the wide reading too.
pub(super) fn under_both_readings(audit: impl Fn(Reading) -> Result<Vec<Check>>) -> Result<Vec<Check>> {
    let mut checks = audit(Reading::Narrow)?;
    if checks.iter().all(|check| check.verdict != Verdict::Mismatch) {
        return Ok(checks);
    }
    let key = |check: &Check| [&check.table, &check.row, &check.column, &check.printed].map(String::clone);
    let mut sure = BTreeMap::<_, usize>::new();
    for check in audit(Reading::Wide)?.iter().filter(|check| check.verdict == Verdict::Mismatch) {
        *sure.entry(key(check)).or_default() += 1;
    }
    for check in checks.iter_mut().filter(|check| check.verdict == Verdict::Mismatch) {
        match sure.get_mut(&key(check)) {
            Some(left @ 1..) => *left -= 1,
            _ => {
                check.verdict = Verdict::Incomplete;
                check.how += "; undecided, because the precision of the figures is ambiguous: it fails if \
                    short figures only dropped their trailing zeros, and may hold if they were rounded further";
            }
        }
    }
    Ok(checks)
}
