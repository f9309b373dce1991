//! One task's `samples_*.jsonl`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use jiter::{Jiter, JiterResult};
use scoreproof_ledger::Sha256;
use sha2::Digest as _;

use crate::Fault;
use crate::results::json::{self, Json, JsonExt as _, Stream};
use crate::results::{Detail, clip_short};

const HASHES: [&str; 3] = ["doc_hash", "prompt_hash", "target_hash"];

#[derive(Default)]
pub(super) struct Row {
    pub doc: String,
    pub filter: String,
    pub metrics: Vec<(String, Json)>,
    pub answer: Option<String>,
    pub target: Option<String>,
}

pub(super) struct Samples {
    pub rows: Vec<Row>,
    /// As the results' `task_hashes` has it, for the rows that are here.
    pub hash: Sha256,
    /// The file ends in the middle of a row.
    pub cut_off: bool,
}

impl Samples {
    /// `filters` are the task's, in order. Older files do not name a row's filter, and list each filter's rows in turn.
    pub fn read(
        file: impl Read,
        metrics: &BTreeSet<&str>,
        filters: &[&str],
        detail: Detail,
    ) -> Result<Self, Fault> {
        let (mut stream, mut hasher) = (Stream::new(file)?, sha2::Sha256::new());
        let (mut rows, mut cut_off, mut seen) = (Vec::new(), false, BTreeMap::<String, usize>::new());
        while !cut_off && stream.peek()?.is_some() {
            match stream.value(|json| row(json, metrics, detail)) {
                Err(Fault::CutOff(_)) => cut_off = true,
                Err(other) => return Err(other),
                Ok((mut row, hashes)) => {
                    hasher.update(hashes.concat());
                    if row.filter.is_empty() {
                        let turn = seen.entry(row.doc.clone()).and_modify(|turn| *turn += 1).or_default();
                        row.filter = filters.get(*turn).or(filters.last()).copied().unwrap_or("none").into();
                    }
                    rows.push(row);
                }
            }
        }
        Ok(Self { rows, hash: Sha256(hasher.finalize().into()), cut_off })
    }

    pub fn documents(&self, filter: &str) -> usize {
        self.rows.iter().filter(|row| row.filter == filter).map(|row| &row.doc).collect::<BTreeSet<_>>().len()
    }

    pub fn values(&self, metric: &str, filter: &str) -> Vec<&Json> {
        let rows = self.rows.iter().filter(|row| row.filter == filter);
        rows.filter_map(|row| {
            row.metrics.iter().rev().find(|(name, _)| name == metric).map(|(_, value)| value)
        })
        .collect()
    }
}

fn row(json: &mut Jiter, metrics: &BTreeSet<&str>, detail: Detail) -> JiterResult<(Row, [String; 3])> {
    let (mut row, mut hashes) = (Row::default(), <[String; 3]>::default());
    json::each_member(json, |json, key| {
        match (key.as_str(), HASHES.iter().position(|hash| *hash == key)) {
            (_, Some(position)) => hashes[position] = json.next_value_owned()?.spelled(),
            ("doc_id", _) => row.doc = json.next_value_owned()?.spelled(),
            ("filter", _) => row.filter = json::with_text(json, str::to_owned)?.unwrap_or_default(),
            ("target", _) if detail == Detail::Samples => {
                row.target = Some(clip_short(&json.next_value_owned()?.spelled()))
            }
            ("filtered_resps", _) if detail == Detail::Samples => {
                row.answer = Some(clip_short(&json.next_value_owned()?.spelled()))
            }
            (name, _) if metrics.contains(name) => row.metrics.push((key, json.next_value_owned()?)),
            _ => json.next_skip()?,
        }
        Ok(())
    })?;
    Ok((row, hashes))
}
