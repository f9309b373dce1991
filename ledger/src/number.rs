//! Exact numbers. Nothing is rounded until it is printed.

use std::fmt;
use std::str::FromStr;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Pow, Signed, ToPrimitive, Zero};
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, de};

/// Longer text or a larger exponent would let a few bytes of input cost minutes of arithmetic.
const MAX_CHARACTERS: usize = 4096;
const MAX_EXPONENT: u32 = 400;

/// An exact fraction. It is stored as `"12627/280"`, and also read from `0.3`, `1e-5` or `30%`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fraction(pub BigRational);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a number such as 3, 0.25, 1e-5, 30% or 1/3")]
pub struct NumberError(String);

impl Fraction {
    /// Exact. `None` of no values.
    pub fn mean<'a>(values: impl IntoIterator<Item = &'a Fraction>) -> Option<Fraction> {
        // Scores share a few denominators, and reducing a fraction costs far more than adding a numerator.
        let (mut sums, mut count) = (std::collections::BTreeMap::<&BigInt, BigInt>::new(), 0u64);
        for value in values {
            *sums.entry(value.0.denom()).or_default() += value.0.numer();
            count += 1;
        }
        let shares = sums.into_iter().map(|(denominator, sum)| BigRational::new(sum, denominator * count));
        shares.reduce(|total, share| total + share).map(Fraction)
    }

    pub fn new(numerator: i64, denominator: i64) -> Self {
        Self(BigRational::new(numerator.into(), denominator.into()))
    }

    /// Rounds half to even: 56.25 prints as 56.2, and 68.75 as 68.8.
    pub fn rounded(&self, decimals: u32) -> String {
        // Whole numbers, since each step with fractions would reduce them.
        let (scaled, denominator) =
            (self.0.numer().abs() * BigInt::from(10).pow(decimals), self.0.denom().abs());
        let floor = &scaled / &denominator;
        let up = match (scaled % &denominator * 2u8).cmp(&denominator) {
            std::cmp::Ordering::Equal => floor.bit(0),
            order => order.is_gt(),
        };
        let units = floor + u8::from(up);
        let sign = if self.0.is_negative() && !units.is_zero() { "-" } else { "" };
        let digits = format!("{units:0>width$}", width = decimals as usize + 1);
        let (whole, part) = digits.split_at(digits.len() - decimals as usize);
        if part.is_empty() { format!("{sign}{whole}") } else { format!("{sign}{whole}.{part}") }
    }

    /// `None` unless twenty decimal places hold it exactly.
    pub fn to_decimal(&self) -> Option<Decimal> {
        if let Some(whole) = self.0.is_integer().then(|| self.0.numer().to_i32()).flatten() {
            return Some(whole.into());
        }
        let decimal = self.rounded(20).parse::<Decimal>().ok()?.normalize();
        (Self::from(decimal) == *self).then_some(decimal)
    }

    /// For charts and statistics, never for a score.
    pub fn approximate(&self) -> f64 {
        self.0.to_f64().unwrap_or(f64::NAN)
    }
}

fn parse_decimal(text: &str) -> Option<BigRational> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let (whole, part) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let unsigned = whole.strip_prefix(['-', '+']).unwrap_or(whole);
    let only_digits = unsigned.bytes().chain(part.bytes()).all(|byte| byte.is_ascii_digit());
    if !only_digits || exponent.unsigned_abs() > MAX_EXPONENT {
        return None;
    }
    let digits: BigInt = format!("{whole}{part}").parse().ok()?;
    Some(BigRational::from(BigInt::from(10)).pow(exponent - part.len() as i32) * digits)
}

impl FromStr for Fraction {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        let quotient = |top: &str, bottom: &str| {
            let bottom = parse_decimal(bottom.trim()).filter(|bottom| !bottom.is_zero())?;
            Some(parse_decimal(top.trim())? / bottom)
        };
        let value = match (text.trim().strip_suffix('%'), text.split_once('/')) {
            _ if text.len() > MAX_CHARACTERS => None,
            (Some(percent), _) => quotient(percent, "100"),
            (None, Some((top, bottom))) => quotient(top, bottom),
            (None, None) => parse_decimal(text.trim()),
        };
        value.map(Self).ok_or_else(|| NumberError(text.chars().take(40).collect()))
    }
}

impl From<Decimal> for Fraction {
    fn from(decimal: Decimal) -> Self {
        Self(BigRational::new(decimal.mantissa().into(), BigInt::from(10).pow(decimal.scale())))
    }
}

impl From<i64> for Fraction {
    fn from(whole: i64) -> Self {
        Self::new(whole, 1)
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_plain::derive_serialize_from_display!(Fraction);

/// People leave the quotes off in TOML, so bare numbers are read too, by their shortest spelling.
impl<'de> Deserialize<'de> for Fraction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number such as 3, 0.25, \"30%\" or \"1/3\"")]
        enum Spelling {
            Text(String),
            Number(serde_json::Number),
        }

        match Spelling::deserialize(deserializer)? {
            Spelling::Text(text) => text.parse().map_err(de::Error::custom),
            Spelling::Number(number) => number.to_string().parse().map_err(de::Error::custom),
        }
    }
}
