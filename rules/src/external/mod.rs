//! Evaluations that scoreproof did not run itself: wrapped commands, and other tools' result files.

mod rating;
mod tie;
mod wrapped;

use std::collections::BTreeMap;

pub use rating::{Rating, Ratings, Rule};
use rayon::prelude::*;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{AuditVerdict, Purpose};
use scoreproof_ledger::{BlobId, Evidence, Fraction, StreamId};
use serde::Serialize;
pub use tie::{LoggedCall, Tie};
pub use wrapped::{Assessment, Wrapped};

use crate::imported::{Detail, Import, Readers, Results, Unread, content};
use crate::words::name_key;

/// What a score rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// Each grade was read again from a judge's reply.
    RawReplies,
    /// Some were, and the others are the tool's word.
    SomeRawReplies,
    #[default]
    StatedGrades,
}

impl Basis {
    /// Where `read` of `all` grades were read from replies.
    pub fn of(read: usize, all: usize) -> Self {
        match read {
            0 => Self::StatedGrades,
            _ if read < all => Self::SomeRawReplies,
            _ => Self::RawReplies,
        }
    }

    pub fn in_words(self) -> &'static str {
        ["raw replies", "raw replies and stated grades", "stated grades"][self as usize]
    }
}

/// The score that a leaderboard would print, computed from the samples.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Main {
    pub metric: String,
    pub value: f64,
    #[serde(skip)]
    pub exact: Option<Fraction>,
    /// As the files give it, if they do.
    pub stated: Option<String>,
    pub basis: Basis,
    /// How far a published figure may lie from it, where the tool draws at random.
    pub margin: f64,
    /// The same score, counted in other ways that are as good.
    pub variants: Vec<(String, f64)>,
    /// Why a published figure that differs is no proof: any figure, or only that one.
    #[serde(skip)]
    pub doubts: Vec<(String, Option<f64>)>,
    /// Other figures that are published beside it, by their usual names. NaN is one that cannot be recomputed.
    #[serde(skip)]
    pub others: Vec<(String, f64)>,
    /// By id. The trials of one question share it.
    #[serde(skip)]
    pub samples: Vec<(String, f64)>,
}

impl Main {
    pub fn mean(metric: &str, basis: Basis, samples: Vec<(String, f64)>) -> Self {
        let value = samples.iter().map(|(_, value)| value).sum::<f64>() / samples.len() as f64;
        Self { metric: metric.into(), value, basis, samples, ..Self::default() }
    }
}

/// A wrapped run's or an import's score, or its lack of one. A wrapped run has one for each set of results.
#[derive(Clone, Debug, Serialize)]
pub struct External {
    pub run: StreamId,
    /// `wrap` for a rule's score, or else the format of the results.
    pub tool: String,
    pub task: String,
    pub system: String,
    /// When it was run, or else archived.
    pub date: String,
    pub metric: Option<String>,
    pub rule: Option<String>,
    pub score: Option<String>,
    pub exact: Option<Fraction>,
    pub basis: Option<Basis>,
    pub caveats: Vec<String>,
    /// Why it has no score, or none that can be ranked.
    pub reason: Option<String>,
    /// Why it leaves open whether its system's score was chosen among several.
    #[serde(skip)]
    pub open_choice: Option<String>,
    /// Whether the figures that its result files state follow from their samples.
    #[serde(skip)]
    pub audit: Option<AuditVerdict>,
    /// Of its files together.
    #[serde(skip)]
    pub content: Option<BlobId>,
    #[serde(skip)]
    pub main: Option<Main>,
}

/// To four places, without trailing zeros.
pub fn printed(value: &Fraction) -> String {
    value.rounded(4).trim_end_matches('0').trim_end_matches('.').into()
}

impl External {
    pub const WRAP: &str = "wrap";

    /// As the catalog has it.
    fn registered(info: &StreamInfo) -> Self {
        let [task, system] =
            info.purpose.external().unwrap_or_default().map(|name| name.unwrap_or_default().into());
        let tool = if let Purpose::Import { format, .. } = &info.purpose { format } else { Self::WRAP };
        let retracted = info.retraction.as_ref().map(ToString::to_string);
        Self {
            run: info.id,
            tool: tool.into(),
            task,
            system,
            date: format!("{:.0}", info.opened),
            metric: None,
            rule: None,
            score: None,
            exact: None,
            basis: None,
            caveats: Vec::new(),
            reason: retracted.clone(),
            open_choice: retracted,
            audit: None,
            content: None,
            main: None,
        }
    }

    fn scored(self, main: Result<Main, String>) -> Self {
        match main {
            Ok(main) => Self {
                metric: Some(main.metric.clone()),
                score: main
                    .exact
                    .clone()
                    .or_else(|| main.value.to_string().parse().ok())
                    .as_ref()
                    .map(printed),
                exact: main.exact.clone(),
                basis: Some(main.basis),
                main: Some(main),
                ..self
            },
            Err(_) if self.reason.is_some() => self,
            Err(reason) => Self { open_choice: Some(reason.clone()), reason: Some(reason), ..self },
        }
    }

    /// `None` unless it can be ranked.
    pub fn ranked(&self) -> Option<&Main> {
        self.main.as_ref().filter(|_| self.reason.is_none())
    }

    /// Every one that the catalogs name, in their order. Names that differ only in spelling become the first.
    pub fn all(evidence: &Evidence, readers: Option<&dyn Readers>) -> Vec<Self> {
        let here = std::collections::BTreeSet::from_iter(Import::ids(evidence));
        let read = |info: &StreamInfo| -> scoreproof_ledger::Result<_> {
            if let Some(wrapped) = Wrapped::load(evidence, info.id)? {
                return Ok(wrapped.assess(evidence, readers)?.scores);
            }
            let import =
                here.contains(&info.id).then(|| Import::load(evidence, info.id)).transpose()?.flatten();
            Ok(import.map_or(Vec::new(), |import| {
                Self::of_import(info, &import, &import.read(evidence, readers, Detail::Checks))
            }))
        };
        let streams =
            Vec::from_iter(evidence.streams().filter(|(_, info)| info.purpose.external().is_some()));
        let each = streams.into_par_iter().flat_map_iter(|(ledger, info)| {
            let found = if ledger.includes(info.id) {
                read(info).map_err(|error| error.to_string())
            } else {
                Err("it is left out".into())
            };
            found.unwrap_or_else(|reason| vec![Self::registered(info).scored(Err(reason))])
        });
        let (mut all, mut spellings): (Vec<Self>, _) = (each.collect(), BTreeMap::new());
        for name in all.iter_mut().flat_map(|it| [(0, &mut it.task), (1, &mut it.system)]) {
            let first: &String =
                spellings.entry((name.0, name_key(name.1))).or_insert_with(|| name.1.clone());
            name.1.clone_from(first);
        }
        all
    }

    pub fn of_import(info: &StreamInfo, import: &Import, read: &Result<Results, Unread>) -> Vec<Self> {
        let summary = import.summary(read.as_ref().ok());
        let own = Self {
            task: summary.task.unwrap_or_default(),
            system: summary.system,
            date: summary.date,
            content: Some(content(import.files())),
            ..Self::registered(info)
        };
        own.of_results(read)
    }

    /// One for each system in the files.
    fn of_results(self, read: &Result<Results, Unread>) -> Vec<Self> {
        let results = match read {
            Ok(results) => results,
            Err(unread) => return vec![self.scored(Err(unread.to_string()))],
        };
        let audit = Some(results.verdict());
        let noted = |main| Self {
            audit,
            caveats: [results.caveats(main), self.caveats.clone()].concat(),
            ..self.clone()
        };
        if results.systems.is_empty() || results.contradiction().is_some() {
            return vec![noted(results.main.as_ref()).scored(results.score().cloned())];
        }
        let each = results.systems.iter();
        each.map(|(system, main)| {
            Self { system: system.clone(), content: None, ..noted(Some(main)) }.scored(Ok(main.clone()))
        })
        .collect()
    }
}
