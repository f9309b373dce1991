//! How an import reads, in tables and in a timeline.

use std::collections::BTreeSet;

use scoreproof_ledger::event::{AuditVerdict, ImportEvent, ImportedCheck, ImportedScore, JudgeFailures};
use scoreproof_rules::imported::Results;

use crate::external::is_error;
use crate::table::{Cell, Column, Table};

/// It stands beside every imported score.
pub const NOTICE: &str = "imported: the signature says who archived these files and when, not who ran them";

/// Scorers that give a preference or a rating, even where all they gave is 0 or 1.
const NOT_RIGHT_OR_WRONG: [&str; 4] = ["win", "wins", "first model wins", "score"];

/// The checks of one file, for a page.
pub fn checks(
    title: &str,
    checks: &[ImportedCheck],
    remarks: &[String],
    failures: &[JudgeFailures],
) -> Table {
    let columns = ["Verdict", "Table", "Row", "Column", "Stated", "Recomputed", "How"].map(Column::text);
    let mut table = Table::new("import-checks", title, columns);
    table.notes = notes(remarks, failures);
    let has_several = checks.iter().any(|check| check.table != checks[0].table);
    for check in checks {
        let verdict = Cell::from(check.verdict.to_string()).strong(check.verdict == AuditVerdict::Mismatch);
        let [row, column, printed, how] =
            [&check.row, &check.column, &check.printed, &check.how].map(|text| Cell::from(&**text));
        let place = has_several.then_some(&*check.table).into();
        table.push([verdict, place, row, column, printed, check.recomputed.clone().into(), how]);
    }
    table.without_blank_columns()
}

/// Knows which scorers say right or wrong, and which give a measure.
pub struct Grading<'a> {
    measures: BTreeSet<&'a str>,
}

impl<'a> Grading<'a> {
    pub fn of(results: &'a Results) -> Self {
        let scores = results.samples.iter().flat_map(|sample| &sample.scores);
        let is_measure = |value: &str| value != "P" && as_right_or_wrong(value).is_none();
        let measured = scores.filter(|score| score.value.as_deref().is_some_and(is_measure));
        Self { measures: measured.map(|score| &*score.scorer).chain(NOT_RIGHT_OR_WRONG).collect() }
    }

    /// `None` for a measure, for partial credit and where the judge failed.
    pub fn is_right(&self, score: &ImportedScore) -> Option<bool> {
        let is_measure = self.measures.contains(&*score.scorer) || is_error(&score.scorer);
        as_right_or_wrong(score.value.as_deref().filter(|_| !is_measure)?)
    }
}

/// Inspect's letters are correct, incorrect and no answer.
fn as_right_or_wrong(value: &str) -> Option<bool> {
    match (value, value.parse::<f64>()) {
        ("C" | "True", _) | (_, Ok(1.0)) => Some(true),
        ("I" | "N" | "False", _) | (_, Ok(0.0)) => Some(false),
        _ => None,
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
