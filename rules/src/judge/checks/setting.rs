//! Finds a named setting in a JSON file, and compares it with a paper's value as a number or a name.

use std::collections::BTreeMap;

use num_traits::{Signed as _, Zero as _};
use scoreproof_ledger::Fraction;
use serde_json::value::RawValue;

use super::citations::title_key;

const MAX_DEPTH: usize = 8;

/// A value that code can compare.
#[derive(Debug, PartialEq, Eq)]
pub enum Setting {
    Number(Fraction),
    Name(String),
}

impl Setting {
    /// `None` for a range, a list, a formula or a description, which take a judge.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let is_name = text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        // `32/64` and `128,256` may each be two values.
        let has_thousands = text.ends_with("00") || text.find(',') == Some(1);
        let is_one = !text.contains('/') && (!text.contains(',') || has_thousands);
        number(text).filter(|_| is_one).map(Self::Number).or_else(|| is_name.then(|| Self::Name(name(text))))
    }

    /// Whether `given` is this value. A number may also be up to `factor` times as large, or as small.
    pub(super) fn admits(&self, given: &str, factor: &Fraction) -> bool {
        match self {
            Self::Name(own) => *own == name(given),
            Self::Number(Fraction(own)) => number(given.trim_ascii()).is_some_and(|Fraction(given)| {
                let same_side = !own.is_zero() && own.signum() == given.signum();
                let (own, given) = (own.abs(), given.abs());
                own.is_zero() && given.is_zero()
                    || same_side && given <= &own * &factor.0 && own <= given * &factor.0
            }),
        }
    }
}

fn name(text: &str) -> String {
    let key = title_key(text);
    let usual = match key.as_str() {
        "bf16" => "bfloat16",
        "fp16" => "float16",
        "fp32" => "float32",
        "yes" | "on" | "enabled" => "true",
        "no" | "off" | "disabled" => "false",
        "null" => "none",
        "meansquarederror" => "mse",
        other => other,
    };
    usual.into()
}

/// Also reads `20,000`, `16k`, `150M`, `10^6` and `1×10⁻⁵`.
fn number(text: &str) -> Option<Fraction> {
    let mut plain = String::new();
    for character in text.chars().filter(|character| !" {}$_".contains(*character)) {
        let raised =
            "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().zip("0123456789-".chars()).find(|(raised, _)| *raised == character);
        plain.extend((raised.is_some() && !plain.contains('^')).then_some('^'));
        plain.push(raised.map_or(if character == '−' { '-' } else { character }, |(_, level)| level));
    }
    // `32, 128` is a list, and so is `1,4`.
    let whole = plain.split('.').next().unwrap_or_default();
    if whole.contains(',') && !text.contains(' ') && whole.split(',').skip(1).all(|group| group.len() == 3) {
        plain = plain.replace(',', "");
    }
    if let Some((factor, exponent)) = plain.split_once("10^") {
        let factor = if factor.is_empty() { Some("1") } else { factor.strip_suffix(['×', 'x', '*', '·']) };
        plain = format!("{}e{exponent}", factor?);
    }
    let suffixes = [(['k', 'K'], "e3"), (['M', 'M'], "e6"), (['B', 'B'], "e9")];
    let scaled =
        suffixes.iter().find_map(|(suffix, power)| Some(format!("{}{power}", plain.strip_suffix(*suffix)?)));
    // Two numbers with a space between them are not one.
    let spaced =
        text.split(' ').filter(|part| part.bytes().all(|byte| b"0123456789.".contains(&byte))).count() > 1;
    scaled.unwrap_or(plain).parse().ok().filter(|_| !spaced || text.contains(['/', '×', '*', 'x']))
}

/// A file's settings by their keys, which are joined with dots where objects nest.
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn parse(text: &str) -> Result<Self, String> {
        let fields = serde_json::from_str(text).map_err(|_| "is not a JSON object")?;
        let mut settings = Self(BTreeMap::new());
        settings.add("", fields, MAX_DEPTH);
        Ok(settings)
    }

    fn add(&mut self, prefix: &str, fields: BTreeMap<String, &RawValue>, depth: usize) {
        for (key, value) in fields {
            let key = format!("{prefix}{key}");
            match serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get()) {
                Ok(inner) => match inner.get("value") {
                    Some(value) => self.insert(key, value),
                    None if depth > 0 => self.add(&format!("{key}."), inner, depth - 1),
                    None => {}
                },
                Err(_) => self.insert(key, value),
            }
        }
    }

    /// A number keeps the digits that were written.
    fn insert(&mut self, key: String, value: &RawValue) {
        self.0.insert(key, serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().into()));
    }

    /// The one setting of this name, however it is spelled. The name may leave out outer keys.
    pub fn find(&self, name: &str) -> Option<(&str, &str)> {
        let wanted = Some(title_key(name)).filter(|wanted| !wanted.is_empty())?;
        let only = |ends_so: &dyn Fn(&str) -> bool| {
            let mut found = self.0.iter().filter(|(key, _)| ends_so(key));
            found.next().filter(|_| found.next().is_none())
        };
        let inner = |key: &str| key.match_indices('.').any(|(dot, _)| title_key(&key[dot..]) == wanted);
        let found = self.0.get_key_value(name);
        let found = found.or_else(|| only(&|key| title_key(key) == wanted)).or_else(|| only(&inner));
        found.map(|(key, value)| (key.as_str(), value.as_str()))
    }
}
