//! Another tool's results, as an import stream has them.
//!
//! These are the archivist's entries. Verification reads the archived files again, and compares.

use jiff::Timestamp;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{
    AuditVerdict, ImportEvent, ImportedCall, ImportedCheck, ImportedFile, ImportedResults, ImportedScore,
    Purpose,
};
use scoreproof_ledger::{Event, Evidence, PublicKey, Reader, Result, StreamId};
use serde::Serialize;

pub struct Import {
    pub id: StreamId,
    pub format: String,
    /// Of the result file.
    pub name: String,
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
    pub archived: Timestamp,
    pub archivist: PublicKey,
    /// The first figure that the file states, such as `match accuracy`.
    pub metric: Option<String>,
    pub stated: Option<String>,
    /// That figure from the samples. `None` unless they establish it and nothing in the files disagrees.
    pub score: Option<String>,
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
        let Purpose::Import { format, name } = &info.purpose else { return Ok(None) };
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
                && later.any(|(_, later)| later.purpose == info.purpose && later.is_complete())
        };
        here().filter(|(ledger, info)| !made_again(ledger, info)).map(|(_, info)| info.id).collect()
    }

    pub fn all(evidence: &Evidence) -> Result<Vec<Self>> {
        Self::ids(evidence).into_iter().filter_map(|id| Self::load(evidence, id).transpose()).collect()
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

    pub fn scores(&self) -> impl Iterator<Item = &ImportedScore> {
        each!(self, ImportedScore)
    }

    pub fn calls(&self) -> impl Iterator<Item = &ImportedCall> {
        each!(self, ImportedCall)
    }

    pub fn summary(&self) -> Summary {
        let headline = self.checks().next().filter(|check| check.printed != "-");
        let verdict = AuditVerdict::worst(self.checks());
        let established = headline
            .filter(|check| check.verdict == AuditVerdict::Match && verdict != AuditVerdict::Mismatch);
        let summary = Summary {
            run: self.id,
            format: self.format.clone(),
            name: self.name.clone(),
            task: self.results().map(|results| results.task.clone()),
            model: self.results().and_then(|results| results.model.clone()),
            archived: self.archived,
            archivist: self.archivist,
            metric: headline.map(|check| format!("{} {}", check.row, check.column)),
            stated: headline.map(|check| check.printed.clone()),
            score: established.and_then(|check| check.recomputed.clone()),
            verdict,
        };
        if self.whole { summary } else { summary.unestablished() }
    }
}

impl Summary {
    /// For an import whose files could not be read again.
    pub fn unestablished(self) -> Self {
        Self { score: None, verdict: self.verdict.min(AuditVerdict::Incomplete), ..self }
    }
}
