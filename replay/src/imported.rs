//! Another tool's results, as an import stream has them.
//!
//! These are the archivist's entries. Verification reads the archived files again, and compares.

use jiff::Timestamp;
use scoreproof_ledger::event::{
    AuditVerdict, ImportEvent, ImportedCall, ImportedCheck, ImportedFile, ImportedResults, ImportedScore,
    JudgeFailures, Purpose,
};
use scoreproof_ledger::{Event, Evidence, PublicKey, Result, StreamId};
use serde::Serialize;

use crate::table::{Cell, Column, Table};

/// It stands beside every imported score.
pub const NOTICE: &str = "imported: the signature says who archived these files and when, not who ran them";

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
        let (ledger, info) = evidence.stream(id)?;
        let Purpose::Import { format, name } = &info.purpose else { return Ok(None) };
        let (mut events, mut strays) = (Vec::new(), Vec::new());
        ledger.visit(info, |entry, _| match entry.event {
            Event::Import(event) => events.push(event),
            Event::Seal => {}
            other => strays.push(other.kind().into()),
        })?;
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

    /// The imports whose entries are here, in the order of their opening.
    pub fn ids(evidence: &Evidence) -> Vec<StreamId> {
        let here = evidence.streams().filter(|(ledger, info)| {
            matches!(info.purpose, Purpose::Import { .. }) && ledger.includes(info.id)
        });
        here.map(|(_, info)| info.id).collect()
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

impl Import {
    /// Its checks and its samples' scores, for a page.
    pub fn tables(&self) -> Vec<Table> {
        let text = |text: &Option<String>| Cell::from(text.clone());
        let columns = ["Verdict", "Row", "Column", "Stated", "Recomputed", "How"].map(Column::text);
        let mut checks = Table::new("import-checks", format!("{} ({})", self.name, self.format), columns);
        checks.notes.push(format!("It is {NOTICE}."));
        if let Some(results) = self.results() {
            checks.notes.extend(notes(&results.notes, &results.judge_failures));
        }
        for check in self.checks() {
            let verdict =
                Cell::from(check.verdict.to_string()).strong(check.verdict == AuditVerdict::Mismatch);
            let [row, column, printed, how] =
                [&check.row, &check.column, &check.printed, &check.how].map(|text| Cell::from(&**text));
            checks.push([verdict, row, column, printed, text(&check.recomputed), how]);
        }
        let columns = ["Sample", "Epoch", "Scorer", "Value", "Question", "Answer", "Explanation"];
        let mut scores = Table::new("import-scores", "Samples", columns.map(Column::text));
        for score in self.scores() {
            scores.push([
                Cell::from(&*score.sample),
                score.epoch.map(|epoch| Cell::count(epoch as usize)).into(),
                Cell::from(&*score.scorer),
                score.value.as_deref().unwrap_or("no score").into(),
                text(&score.question),
                text(&score.answer),
                text(&score.explanation),
            ]);
        }
        [checks, scores.without_blank_columns()].into_iter().filter(|table| !table.rows.is_empty()).collect()
    }
}

/// What a reader should know of a result file, and how often its judge failed.
pub fn notes(notes: &[String], counts: &[JudgeFailures]) -> Vec<String> {
    let failure = |JudgeFailures { row, column, failures, of, as_zero }: &JudgeFailures| {
        let zero = as_zero.as_ref().map(|value| format!("; with them counted as zero, {column} is {value}"));
        format!("{row}: the judge failed on {failures} of {of} scores{}", zero.unwrap_or_default())
    };
    let mut lines = notes.to_vec();
    lines.extend(counts.iter().filter(|count| count.failures > 0).map(failure));
    if !counts.is_empty() && lines.len() == notes.len() {
        lines.push("no judge failures".into());
    }
    lines
}

impl Summary {
    /// For an import whose files could not be read again.
    pub fn unestablished(self) -> Self {
        Self { score: None, verdict: self.verdict.min(AuditVerdict::Incomplete), ..self }
    }
}

/// `sample 7 epoch 2`.
pub fn sample_label(sample: &str, epoch: Option<u32>) -> String {
    format!("sample {sample}{}", epoch.map(|epoch| format!(" epoch {epoch}")).unwrap_or_default())
}

/// One entry, for a timeline. An entry's own time is that of its archiving, so the tool's is given too.
pub fn describe(event: &ImportEvent) -> String {
    let part = |before: &str, text: &Option<String>| {
        text.as_ref()
            .filter(|text| !text.is_empty())
            .map(|text| format!("{before}{text}"))
            .unwrap_or_default()
    };
    match event {
        ImportEvent::ImportedFile(file) => {
            format!("archived {} ({} bytes) as blob {}", file.name, file.size, file.blob.short())
        }
        ImportEvent::ImportedResults(results) => format!(
            "results of {}{}{}; {NOTICE}",
            results.task,
            part(" by ", &results.model),
            part(", dated ", &results.started)
        ),
        ImportEvent::ImportedCheck(check) => format!(
            "{}: {} {} is stated as {}{} ({})",
            check.verdict,
            check.row,
            check.column,
            check.printed,
            part(", recomputed as ", &check.recomputed),
            check.how
        ),
        ImportEvent::ImportedCall(call) => format!(
            "{}: judge{} {}{}{}",
            sample_label(&call.sample, call.epoch),
            part(" ", &call.model),
            if call.error.is_some() { "failed" } else { "replied" },
            part(" at ", &call.time),
            part(": ", &call.error.clone().or(Some(call.reply.clone())))
        ),
        ImportEvent::ImportedScore(score) => format!(
            "{}: {} gave {}{}",
            sample_label(&score.sample, score.epoch),
            score.scorer,
            score.value.as_deref().unwrap_or("no score"),
            part(" at ", &score.time)
        ),
    }
}
