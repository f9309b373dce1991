//! Another tool's results, as an import stream has them.
//!
//! The files are the evidence, and the current readers give the score. The other entries are the archivist's history.

mod results;

use jiff::Timestamp;
pub use results::{Detail, Readers, Results, Rubric, Sample, Unread, content, read};
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{
    AuditVerdict, ImportEvent, ImportedCheck, ImportedFile, ImportedResults, Purpose,
};
use scoreproof_ledger::{Event, Evidence, PublicKey, Reader, Result, StreamId};
use serde::Serialize;

use crate::external::Basis;

pub struct Import {
    pub id: StreamId,
    pub format: String,
    /// Of the result file.
    pub name: String,
    /// As the catalog has them.
    pub task: Option<String>,
    pub system: Option<String>,
    pub archived: Timestamp,
    pub archivist: PublicKey,
    /// Its writer sealed it.
    pub whole: bool,
    pub events: Vec<ImportEvent>,
    /// The kinds of entries that do not belong in an import.
    pub strays: Vec<String>,
}

/// An import in one line.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub run: StreamId,
    pub format: String,
    pub name: String,
    pub task: Option<String>,
    pub model: Option<String>,
    pub system: String,
    /// When it was run, or else archived.
    pub date: String,
    pub archived: Timestamp,
    pub archivist: PublicKey,
    /// That of its main score, such as `match accuracy`.
    pub metric: Option<String>,
    pub stated: Option<String>,
    /// That figure from the samples. `None` unless they establish it and nothing in the files disagrees.
    pub score: Option<String>,
    pub basis: Option<Basis>,
    pub caveats: Vec<String>,
    pub verdict: AuditVerdict,
}

macro_rules! each {
    ($import:expr, $kind:ident) => {
        $import.events.iter().filter_map(|event| match event {
            ImportEvent::$kind(body) => Some(body),
            _ => None,
        })
    };
}

impl Import {
    /// `None` if the stream is no import.
    pub fn load(evidence: &Evidence, id: StreamId) -> Result<Option<Self>> {
        let (_, info) = evidence.stream(id)?;
        let Purpose::Import { format, name, task, system } = &info.purpose else { return Ok(None) };
        let (mut events, mut strays) = (Vec::new(), Vec::new());
        evidence.entries(id)?.into_iter().for_each(|entry| match entry.event {
            Event::Import(event) => events.push(event),
            Event::Seal => {}
            other => strays.push(other.kind().into()),
        });
        Ok(Some(Self {
            id,
            format: format.clone(),
            name: name.clone(),
            task: task.clone(),
            system: system.clone(),
            archived: info.opened,
            archivist: info.key,
            whole: info.is_complete(),
            events,
            strays,
        }))
    }

    /// The imports whose entries are here, in the order of their opening. One that was cut off and then made
    /// again is passed over: it gave no score.
    pub fn ids(evidence: &Evidence) -> Vec<StreamId> {
        let here = || {
            evidence.streams().filter(|(ledger, info)| {
                matches!(info.purpose, Purpose::Import { .. }) && ledger.includes(info.id)
            })
        };
        let made_again = |ledger: &Reader, info: &StreamInfo| {
            let mut later = here()
                .filter(|(its, later)| std::ptr::eq(*its, ledger) && later.opened_seq > info.opened_seq);
            info.seal.is_some()
                && !info.is_complete()
                && later.any(|(_, later)| file_of(later) == file_of(info) && later.is_complete())
        };
        here().filter(|(ledger, info)| !made_again(ledger, info)).map(|(_, info)| info.id).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &ImportedFile> {
        each!(self, ImportedFile)
    }

    pub fn results(&self) -> Option<&ImportedResults> {
        each!(self, ImportedResults).next()
    }

    pub fn checks(&self) -> impl Iterator<Item = &ImportedCheck> {
        each!(self, ImportedCheck)
    }

    /// Reads its files again.
    pub fn read(
        &self,
        evidence: &Evidence,
        readers: Option<&dyn Readers>,
        detail: Detail,
    ) -> Result<Results, Unread> {
        if !self.whole {
            return Err(Unread::Unfinished);
        }
        read(evidence, readers, &self.format, &Vec::from_iter(self.files().cloned()), detail)
    }

    /// Without what its files give, it has only the archivist's word, and no score.
    pub fn summary(&self, read: Option<&Results>) -> Summary {
        let (about, main) =
            (read.map(|read| &read.summary).or(self.results()), read.and_then(|read| read.main.as_ref()));
        let first = read
            .map_or(self.checks().next(), |read| read.checks.first())
            .filter(|check| check.printed != "-");
        let (score, model) =
            (read.and_then(|read| read.score().ok()), about.and_then(|about| about.model.clone()));
        let started = about.and_then(|about| about.started.as_ref());
        Summary {
            run: self.id,
            format: self.format.clone(),
            name: self.name.clone(),
            task: self.task.clone().or(about.map(|about| about.task.clone())),
            system: self.system.clone().or(model.clone()).unwrap_or(self.name.clone()),
            model,
            date: started.cloned().unwrap_or(format!("{:.0}", self.archived)),
            archived: self.archived,
            archivist: self.archivist,
            metric: main
                .map(|main| main.metric.clone())
                .or(first.map(|check| format!("{} {}", check.row, check.column))),
            stated: main.map_or(first.map(|check| check.printed.clone()), |main| main.stated.clone()),
            score: score.map(|main| crate::words::figure(main.value)),
            basis: score.map(|main| main.basis),
            caveats: read.map(|read| read.caveats(main)).unwrap_or_default(),
            verdict: read.map_or(AuditVerdict::Incomplete, Results::verdict),
        }
    }
}

fn file_of(info: &StreamInfo) -> Option<(&str, &str)> {
    if let Purpose::Import { format, name, .. } = &info.purpose { Some((format, name)) } else { None }
}
