//! How an import reads, in tables and in a timeline.

use scoreproof_ledger::event::{AuditVerdict, ImportEvent, JudgeFailures};
use scoreproof_rules::imported::Results;

use crate::table::{Cell, Column, Table};

/// It stands beside every imported score.
pub const NOTICE: &str = "imported: the signature says who archived these files and when, not who ran them";

/// The checks and the samples' scores of one set of result files, for a page.
pub fn tables(title: &str, results: &Results) -> Vec<Table> {
    let text = |text: &Option<String>| Cell::from(text.clone());
    let columns = ["Verdict", "Row", "Column", "Stated", "Recomputed", "How"].map(Column::text);
    let mut checks = Table::new("import-checks", title, columns);
    checks.notes.extend(notes(&results.summary.notes, &results.summary.judge_failures));
    for check in &results.checks {
        let verdict = Cell::from(check.verdict.to_string()).strong(check.verdict == AuditVerdict::Mismatch);
        let [row, column, printed, how] =
            [&check.row, &check.column, &check.printed, &check.how].map(|text| Cell::from(&**text));
        checks.push([verdict, row, column, printed, text(&check.recomputed), how]);
    }
    let columns =
        ["Sample", "Epoch", "Scorer", "Value", "Question", "Choices", "Target", "Answer", "Explanation"];
    let mut scores = Table::new("import-scores", "Samples", columns.map(Column::text));
    for (sample, score) in
        results.samples.iter().flat_map(|sample| sample.scores.iter().map(move |score| (sample, score)))
    {
        scores.push([
            Cell::from(&*score.sample),
            score.epoch.map(|epoch| Cell::count(epoch as usize)).into(),
            Cell::from(&*score.scorer),
            score.value.as_deref().unwrap_or("no score").into(),
            text(&score.question),
            sample.choices.join(" | ").into(),
            text(&sample.target),
            text(&score.answer),
            text(&score.explanation),
        ]);
    }
    [checks, scores.without_blank_columns()].into_iter().filter(|table| !table.rows.is_empty()).collect()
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
