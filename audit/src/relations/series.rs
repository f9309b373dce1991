//! Values under the keys of their rows, and the ways to combine them.

use std::collections::BTreeMap;

use crate::possible::Possible;

/// Arithmetic that is longer than this is shown by its result.
const MAX_SHOWN_BYTES: usize = 160;

#[derive(Clone)]
pub(super) struct Value {
    pub possible: Possible,
    /// The arithmetic that gave it, with the figures put in.
    pub shown: String,
}

impl Value {
    pub fn new(possible: Possible, shown: String) -> Self {
        let shown =
            if shown.len() > MAX_SHOWN_BYTES { crate::possible::brief(&possible.centre) } else { shown };
        Self { possible, shown }
    }

    pub fn plain(possible: Possible) -> Self {
        Self { shown: crate::possible::brief(&possible.centre), possible }
    }

    /// As an operand of a tighter operator.
    pub fn bracketed(&self) -> String {
        if self.shown.contains(' ') { format!("({})", self.shown) } else { self.shown.clone() }
    }
}

/// A single value is a series without keys. A row's value is `None` where a figure is missing.
#[derive(Clone)]
pub(super) struct Series {
    /// The names of the columns that tell its rows apart.
    pub keys: Vec<String>,
    pub rows: BTreeMap<Vec<String>, Option<Value>>,
}

impl Series {
    pub fn single(value: Option<Value>) -> Self {
        Self { keys: Vec::new(), rows: BTreeMap::from([(Vec::new(), value)]) }
    }

    /// Looks its values up by the rows of a series that has `keys`, which must include its own.
    pub fn lookup(&self, keys: &[String]) -> Result<impl Fn(&[String]) -> Option<Value>, String> {
        let position = |key: &String| {
            keys.iter().position(|other| other == key).ok_or_else(|| {
                format!("one side has a value for each `{key}` and the other does not; pick one, sum over it, or give both columns one name")
            })
        };
        let positions = self.keys.iter().map(position).collect::<Result<Vec<_>, _>>()?;
        Ok(move |row: &[String]| {
            let key: Vec<String> = positions.iter().map(|position| row[*position].clone()).collect();
            self.rows.get(&key).cloned().flatten()
        })
    }

    /// Pairs the rows of two series by the keys that they share.
    pub fn pairs(&self, other: &Self) -> Result<(Vec<String>, Vec<Pair>), String> {
        let wider = if other.keys.len() > self.keys.len() { other } else { self };
        let (first, second) = (self.lookup(&wider.keys)?, other.lookup(&wider.keys)?);
        Ok((
            wider.keys.clone(),
            wider.rows.keys().map(|row| (row.clone(), first(row).zip(second(row)))).collect(),
        ))
    }

    pub fn combine(
        &self,
        other: &Self,
        combine: impl Fn(&Value, &Value) -> Option<Value>,
    ) -> Result<Self, String> {
        let (keys, pairs) = self.pairs(other)?;
        let rows = pairs
            .into_iter()
            .map(|(row, pair)| (row, pair.and_then(|(first, second)| combine(&first, &second))));
        Ok(Self { keys, rows: rows.collect() })
    }

    /// Reduces all rows to one value, or the rows that differ only in the keys `over`.
    pub fn reduce(
        &self,
        over: Option<&[String]>,
        reduce: impl Fn(&[&Value]) -> Option<Value>,
    ) -> Result<Self, String> {
        let over = over.unwrap_or(&self.keys);
        if let Some(key) = over.iter().find(|key| !self.keys.contains(key)) {
            return Err(format!("there is no key `{key}` to run over, only: {}", self.keys.join(", ")));
        }
        let kept = |names: &[String]| -> Vec<String> {
            names
                .iter()
                .zip(&self.keys)
                .filter(|(_, key)| !over.contains(key))
                .map(|(name, _)| name.clone())
                .collect()
        };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (row, value) in &self.rows {
            groups.entry(kept(row)).or_default().push(value.as_ref());
        }
        let rows = groups.into_iter().map(|(row, values)| {
            (row, values.into_iter().collect::<Option<Vec<_>>>().and_then(|values| reduce(&values)))
        });
        Ok(Self { keys: kept(&self.keys), rows: rows.collect() })
    }
}

pub(super) type Pair = (Vec<String>, Option<(Value, Value)>);
