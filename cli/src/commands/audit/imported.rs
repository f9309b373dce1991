//! `score`, `explain` and `verify`, for imported result files.

use scoreproof_audit::{Check, Readers};
use scoreproof_ledger::event::{ImportedFile, JudgeFailures};
use scoreproof_ledger::{Evidence, Fraction, StreamId};
use scoreproof_replay::imported::NOTICE;
use scoreproof_rules::imported::{Import, Summary};
use scoreproof_rules::words::figure;
use scoreproof_verify::Status;
use scoreproof_verify::imported::{change, read_again};
use serde::Serialize;

use super::render;
use super::samples::Samples;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    summary: Summary,
    /// These tools compute in floating point, so there is no exact fraction.
    exact: Option<Fraction>,
    imported: bool,
    notice: &'static str,
    notes: Vec<String>,
    judge_failures: &'a [JudgeFailures],
    files: Vec<&'a ImportedFile>,
    checks: Vec<&'a Check>,
    #[serde(flatten)]
    samples: Option<Samples<'a>>,
}

impl Shown<'_> {
    fn heading(&self) -> String {
        let Summary { run, format, name, archived, archivist, .. } = &self.summary;
        let metric = self.summary.metric.as_ref().map(|metric| format!(" ({metric})")).unwrap_or_default();
        let score = match &self.summary.score {
            Some(score) => {
                format!("{score}{metric}, from {}", self.summary.basis.unwrap_or_default().in_words())
            }
            None => format!("no score{metric}: {}", self.summary.verdict),
        };
        let facts = [
            ("import", Some(format!("{}  {name} ({format})", run.short()))),
            ("task", self.summary.task.clone()),
            ("system", Some(self.summary.system.clone())),
            ("date", Some(self.summary.date.clone())),
            ("archived", Some(format!("{archived:.0} by key {}", archivist.short()))),
            ("score", Some(score)),
            ("note", Some(NOTICE.into())),
        ];
        let rows = facts.into_iter().filter_map(|(label, fact)| Some(vec![label.into(), fact?]));
        terminal::table(&[], rows, &[])
    }

    fn text(&self, request: Request) -> String {
        let (id, heading) = (self.summary.run, self.heading());
        match (request, &self.samples) {
            (Request::Explain(Some(_)), Some(samples)) => heading + &samples.words(&self.files),
            (_, samples) => {
                let samples = samples
                    .as_ref()
                    .map(|samples| samples.list(id, matches!(request, Request::Score { .. })));
                format!(
                    "{heading}\n{}{}{}",
                    render::notes(&self.notes, self.judge_failures),
                    render::table(&self.checks),
                    samples.unwrap_or_default()
                )
            }
        }
    }
}

/// What `score` or `explain` was asked.
#[derive(Clone, Copy)]
pub enum Request<'a> {
    Score {
        items: bool,
    },
    /// Perhaps about one sample or leaf, by its id or the start of it.
    Explain(Option<&'a str>),
}

/// `None` if the stream is no import. A score is never an input, so the files are read again here too.
pub fn show(context: &Context, evidence: &Evidence, id: StreamId, request: Request) -> Result<Option<Exit>> {
    let Some(import) = Import::load(evidence, id)? else { return Ok(None) };
    let read = match read_again(evidence, &import, Some(&Readers)) {
        Err(problem) if problem.status == Status::Failed => {
            let hint = "do not rely on this import; `scoreproof verify` lists all that is wrong";
            return Err(Failure::new(problem.message).hint(hint).exit(Exit::Contradicted));
        }
        read => read,
    };
    let (results, summary) = (read.as_ref().ok(), import.summary(read.as_ref().ok()));
    let about = results.map(|results| &results.summary).or(import.results());
    let mut notes = results.map_or_else(
        || about.map(|about| about.notes.clone()).unwrap_or_default(),
        |_| summary.caveats.clone(),
    );
    notes.extend(
        read.as_ref()
            .err()
            .map(|problem| format!("the checks below are only the archivist's word: {}", problem.message)),
    );
    notes.extend(results.and_then(|results| change(&import, results)));
    let systems = results.iter().flat_map(|results| &results.systems);
    notes
        .extend(systems.map(|(system, main)| format!("{system}: {} is {}", main.metric, figure(main.value))));
    let samples = Samples::asked(results.iter().flat_map(|results| &results.samples), id, request)?;
    let shown = Shown {
        summary,
        exact: None,
        imported: true,
        notice: NOTICE,
        notes,
        judge_failures: about.map_or(&[], |about| &about.judge_failures),
        files: import.files().collect(),
        checks: results.map_or_else(|| import.checks().collect(), |results| results.checks.iter().collect()),
        samples,
    };
    context.report(&shown, |shown| shown.text(request))?;
    Ok(Some(render::exit(shown.summary.verdict)))
}

/// A table of imports, or nothing if there are none.
pub fn overview(imports: &[Summary]) -> String {
    if imports.is_empty() {
        return String::new();
    }
    let row = |import: &Summary| {
        let or = |text: &Option<String>, absent: &str| text.clone().unwrap_or(absent.into());
        vec![
            import.run.short(),
            import.name.clone(),
            or(&import.metric, "-"),
            or(&import.stated, "-"),
            or(&import.score, "no score"),
            import.verdict.to_string(),
            import.basis.map_or("", |basis| basis.in_words()).into(),
        ]
    };
    let header = ["Import", "File", "Metric", "Stated", "Score", "Audit", "Rests on"];
    format!("\n{}{NOTICE}\n", terminal::table(&header, imports.iter().map(row), &[3, 4]))
}
