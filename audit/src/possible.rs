//! The values that a printed or derived number could really have.
//!
//! A set here may be wider than the truth, never narrower, so a number outside it is contradicted.

use num_bigint::BigUint;
use num_integer::Integer as _;
use num_traits::{One as _, Signed as _, ToPrimitive as _, Zero as _};
use scoreproof_ledger::Fraction;

pub(super) type Ratio = num_rational::BigRational;

/// A sum whose grid would have more points than this, or cost more to build, becomes a plain range.
const MAX_GRID_POINTS: u64 = 1 << 20;
const MAX_GRID_WORK: u64 = 1 << 29;

#[derive(Clone, Debug)]
pub(super) struct Possible {
    pub low: Ratio,
    pub high: Ratio,
    /// What the figures give when they are taken exactly as printed.
    pub centre: Ratio,
    /// `None` if any value between the bounds is possible.
    grid: Option<Grid>,
}

/// Bit `i` of `members` says that `low + i × step` is possible.
#[derive(Clone, Debug)]
struct Grid {
    step: Ratio,
    members: BigUint,
}

pub(super) fn whole(number: usize) -> Ratio {
    Ratio::from_integer(number.into())
}

pub(super) fn rounded(value: &Ratio, decimals: u32) -> String {
    Fraction(value.clone()).rounded(decimals)
}

/// To four places, without trailing zeros.
pub(super) fn brief(value: &Ratio) -> String {
    rounded(value, 4).trim_end_matches('0').trim_end_matches('.').into()
}

impl Possible {
    pub fn exactly(value: Ratio) -> Self {
        Self::between(value.clone(), value.clone(), value)
    }

    pub fn between(low: Ratio, centre: Ratio, high: Ratio) -> Self {
        Self { low, high, centre, grid: None }
    }

    pub(crate) fn up_to(high: Ratio) -> Self {
        Self::between(Ratio::zero(), &high / whole(2), high)
    }

    /// From 0 to `high` in `count` equal steps.
    pub fn steps(high: Ratio, count: usize) -> Self {
        let grid = Grid { step: &high / whole(count), members: (BigUint::one() << (count + 1)) - 1u8 };
        Self { grid: Some(grid), ..Self::up_to(high) }
    }

    pub fn exact(&self) -> Option<&Ratio> {
        (self.low == self.high).then_some(&self.low)
    }

    /// Whether some number that is printed in units of `unit` falls between its points.
    pub(crate) fn is_coarser_than(&self, unit: &Ratio) -> bool {
        self.grid.as_ref().is_some_and(|grid| grid.step > *unit)
    }

    /// The part that lies from `low` to `high`.
    pub fn within(&self, low: &Ratio, high: &Ratio) -> Option<Self> {
        let (low, high) = (low.max(&self.low), high.min(&self.high));
        if low > high {
            return None;
        }
        let (low, high, grid) = match &self.grid {
            None => (low.clone(), high.clone(), None),
            Some(Grid { step, members }) => {
                let first = ((low - &self.low) / step).ceil().to_usize()?;
                let last = ((high - &self.low) / step).floor().to_usize()?;
                let kept = (members >> first) & ((BigUint::one() << (last + 1).checked_sub(first)?) - 1u8);
                let skipped = kept.trailing_zeros()? as usize;
                let point = |index: usize| &self.low + step * whole(first + index);
                let (low, high) = (point(skipped), point(kept.bits() as usize - 1));
                let grid = (low != high).then(|| Grid { step: step.clone(), members: kept >> skipped });
                (low, high, grid)
            }
        };
        Some(Self { centre: (&self.centre).clamp(&low, &high).clone(), low, high, grid })
    }

    /// The part that `printed` allows too, centred on it.
    pub(crate) fn narrowed_to(&self, printed: &Self) -> Option<Self> {
        let part = self.within(&printed.low, &printed.high)?;
        Some(Self { centre: (&printed.centre).clamp(&part.low, &part.high).clone(), ..part })
    }

    /// The closest possible values below and above `value`.
    pub fn nearest(&self, value: &Ratio) -> impl Iterator<Item = Ratio> {
        let below = self.within(&self.low, value).map(|part| part.high);
        below.into_iter().chain(self.within(value, &self.high).map(|part| part.low))
    }

    pub fn scaled(&self, factor: &Ratio) -> Self {
        let (low, centre, high) = (&self.low * factor, &self.centre * factor, &self.high * factor);
        if !factor.is_positive() {
            return Self::between(high, centre, low);
        }
        let grid =
            self.grid.as_ref().map(|grid| Grid { step: &grid.step * factor, members: grid.members.clone() });
        Self { low, high, centre, grid }
    }

    pub fn plus(&self, other: &Self) -> Self {
        if let (Some(first), Some(second)) = (self.exact(), other.exact()) {
            return Self::exactly(first + second);
        }
        let (low, high) = (&self.low + &other.low, &self.high + &other.high);
        let grid = match (&self.grid, &other.grid) {
            (Some(first), Some(second)) => first.plus(second, &(&high - &low)),
            (Some(grid), None) if other.exact().is_some() => Some(grid.clone()),
            (None, Some(grid)) if self.exact().is_some() => Some(grid.clone()),
            _ => None,
        };
        Self { low, high, centre: &self.centre + &other.centre, grid }
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(&-Ratio::one()))
    }

    pub fn times(&self, other: &Self) -> Self {
        match (self.exact(), other.exact()) {
            (_, Some(factor)) => self.scaled(factor),
            (Some(factor), _) => other.scaled(factor),
            (None, None) => {
                let (first, second) = (self.scaled(&other.low), self.scaled(&other.high));
                let centre = &self.centre * &other.centre;
                Self::between(first.low.min(second.low), centre, first.high.max(second.high))
            }
        }
    }

    /// `None` if `other` could be zero.
    pub fn over(&self, other: &Self) -> Option<Self> {
        (other.low.is_positive() || other.high.is_negative())
            .then(|| self.times(&Self::between(other.high.recip(), other.centre.recip(), other.low.recip())))
    }

    pub fn sum<'a>(terms: impl IntoIterator<Item = &'a Self>) -> Self {
        terms.into_iter().fold(Self::exactly(Ratio::zero()), |sum, term| sum.plus(term))
    }
}

impl Grid {
    fn plus(&self, other: &Self, span: &Ratio) -> Option<Self> {
        let step =
            Ratio::new(self.step.numer().gcd(other.step.numer()), self.step.denom().lcm(other.step.denom()));
        let points = (span / &step).to_u64().filter(|points| *points <= MAX_GRID_POINTS)?;
        let mut pair = [self, other];
        pair.sort_by_key(|grid| grid.members.count_ones());
        let [few, many] = pair;
        if few.members.count_ones() * points > MAX_GRID_WORK {
            return None;
        }
        let mut spread = BigUint::zero();
        many.offsets(&step)?.for_each(|offset| spread.set_bit(offset, true));
        let members =
            few.offsets(&step)?.fold(BigUint::zero(), |members, offset| members | (&spread << offset));
        Some(Self { step, members })
    }

    /// Its members, counted in the finer `step`.
    fn offsets(&self, step: &Ratio) -> Option<impl Iterator<Item = u64>> {
        let stride = (&self.step / step).to_u64()?;
        Some((0..self.members.bits()).filter(|bit| self.members.bit(*bit)).map(move |bit| bit * stride))
    }
}
