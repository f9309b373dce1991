//! `score`, `explain` and `verify`, for imported result files.

use scoreproof_audit::Check;
use scoreproof_ledger::event::{ImportedCall, ImportedFile, ImportedScore, JudgeFailures};
use scoreproof_ledger::{Evidence, Fraction, StreamId};
use scoreproof_replay::imported::{NOTICE, sample_label};
use scoreproof_rules::imported::{Import, Summary};
use scoreproof_verify::Status;
use scoreproof_verify::imported::read_again;
use serde::Serialize;

use super::render;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, one_line};

/// Without being asked, `explain` lists this many samples' scores.
const SHORT: usize = 20;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<Vec<&'a ImportedScore>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<&'a ImportedCall>>,
}

impl<'a> Shown<'a> {
    /// A score is never an input, so the files are read again here too.
    fn of(evidence: &Evidence, import: &'a Import) -> Result<Self> {
        let mut summary = import.summary();
        let mut notes = import.results().map(|results| results.notes.clone()).unwrap_or_default();
        match read_again(evidence, import, Some(&scoreproof_audit::Readers)) {
            Ok(()) => {}
            Err(problem) if problem.status == Status::Failed => {
                let hint = "do not rely on this import; `scoreproof verify` lists all that is wrong";
                return Err(Failure::new(problem.message).hint(hint).exit(Exit::Contradicted));
            }
            Err(problem) => {
                summary = summary.unestablished();
                notes.push(format!("the checks below are only the archivist's word: {}", problem.message));
            }
        }
        Ok(Self {
            summary,
            exact: None,
            imported: true,
            notice: NOTICE,
            notes,
            judge_failures: import.results().map_or(&[], |results| &results.judge_failures),
            files: import.files().collect(),
            checks: import.checks().collect(),
            samples: None,
            calls: None,
        })
    }

    fn heading(&self) -> String {
        let Summary { run, format, name, archived, archivist, .. } = &self.summary;
        let metric = self.summary.metric.as_ref().map(|metric| format!(" ({metric})")).unwrap_or_default();
        let score = match &self.summary.score {
            Some(score) => format!("{score}{metric}"),
            None => format!("no score{metric}: {}", self.summary.verdict),
        };
        let facts = [
            ("import", Some(format!("{}  {name} ({format})", run.short()))),
            ("task", self.summary.task.clone()),
            ("model", self.summary.model.clone()),
            ("archived", Some(format!("{archived:.0} by key {}", archivist.short()))),
            ("score", Some(score)),
            ("note", Some(NOTICE.into())),
        ];
        let rows = facts.into_iter().filter_map(|(label, fact)| Some(vec![label.into(), fact?]));
        terminal::table(&[], rows, &[])
    }

    fn text(&self, most_samples: usize) -> String {
        let notes = render::notes(&self.notes, self.judge_failures);
        let mut text = format!("{}\n{notes}{}", self.heading(), render::table(&self.checks));
        if let Some(samples) = self.samples.as_ref().filter(|samples| !samples.is_empty()) {
            let row = |score: &&ImportedScore| {
                let epoch = score.epoch.map(|epoch| epoch.to_string()).unwrap_or_default();
                vec![score.sample.clone(), epoch, score.scorer.clone(), value(score)]
            };
            let rows = samples.iter().take(most_samples).map(row);
            text += &format!("\n{}", terminal::table(&["sample", "epoch", "scorer", "value"], rows, &[1]));
            let id = self.summary.run.short();
            if samples.len() > most_samples {
                text +=
                    &format!("and {} more, which `score {id} --items` lists\n", samples.len() - most_samples);
            }
            text += &format!("\n`explain {id} SAMPLE` shows what the judge said of one\n");
        }
        text
    }

    fn words(&self) -> String {
        let quote = |label: &str, text: Option<&String>| {
            let lines =
                text.iter().flat_map(|text| text.lines()).map(|line| format!("    {}\n", one_line(line)));
            let lines: String = lines.collect();
            if lines.is_empty() { lines } else { format!("  {}\n{lines}", one_line(label)) }
        };
        let mut text = self.heading();
        let scores = self.samples.as_deref().unwrap_or_default();
        for scores in scores.chunk_by(|a, b| (&a.sample, a.epoch) == (&b.sample, b.epoch)) {
            let ImportedScore { sample, epoch, question, .. } = scores[0];
            text += &format!("\n{}\n", one_line(&sample_label(sample, *epoch)));
            text += &quote("question", question.as_ref());
            for call in
                self.calls.iter().flatten().filter(|call| (&call.sample, call.epoch) == (sample, *epoch))
            {
                let judge = call.model.as_deref().unwrap_or("the judge");
                text += &quote(&format!("reply of {judge}"), Some(&call.reply));
                text += &quote(&format!("error of {judge}"), call.error.as_ref());
            }
            for score in scores {
                text += &format!("  {} gave {}\n", one_line(&score.scorer), one_line(&value(score)));
                text += &quote("answer", score.answer.as_ref());
                text += &quote("explanation", score.explanation.as_ref());
            }
        }
        let files =
            self.files.iter().map(|file| format!("  {}  {}\n", file.blob.short(), one_line(&file.name)));
        text + "\nThe whole text is in these blobs, which `scoreproof show` gives\n"
            + &files.collect::<String>()
    }
}

fn value(score: &ImportedScore) -> String {
    score.value.clone().unwrap_or("no score".into())
}

/// `None` if the stream is no import.
pub fn score(context: &Context, evidence: &Evidence, id: StreamId, items: bool) -> Result<Option<Exit>> {
    let Some(import) = Import::load(evidence, id)? else { return Ok(None) };
    let shown = Shown { samples: items.then(|| import.scores().collect()), ..Shown::of(evidence, &import)? };
    context.report(&shown, |shown| shown.text(usize::MAX))?;
    Ok(Some(render::exit(shown.summary.verdict)))
}

/// `None` if the stream is no import. `item` names a sample or a rubric's leaf, by its id or the start of it.
pub fn explain(
    context: &Context,
    evidence: &Evidence,
    id: StreamId,
    item: Option<&str>,
) -> Result<Option<Exit>> {
    let Some(import) = Import::load(evidence, id)? else { return Ok(None) };
    let mut shown = Shown::of(evidence, &import)?;
    match item.map(|item| find_sample(&import, item.trim())).transpose()? {
        None => {
            shown.samples = Some(import.scores().collect());
            context.report(&shown, |shown| shown.text(SHORT))?;
        }
        Some(sample) => {
            shown.samples = Some(import.scores().filter(|score| score.sample == sample).collect());
            shown.calls = Some(import.calls().filter(|call| call.sample == sample).collect());
            context.report(&shown, Shown::words)?;
        }
    }
    Ok(Some(render::exit(shown.summary.verdict)))
}

fn find_sample<'a>(import: &'a Import, name: &str) -> Result<&'a str> {
    let samples = || import.scores().map(|score| score.sample.as_str());
    let mut started: Vec<&str> = samples().filter(|sample| sample.starts_with(name)).collect();
    started.sort_unstable();
    started.dedup();
    let id = import.id.short();
    match started[..] {
        [first, ..] if first == name || started.len() == 1 => Ok(first),
        [] => Err(format!("import {id} has no sample `{name}`")),
        _ => Err(format!("{} samples of import {id} start with `{name}`", started.len())),
    }
    .map_err(|why| Failure::new(why).hint(format!("`scoreproof score {id} --items` lists its samples")))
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
        ]
    };
    let header = ["Import", "File", "Metric", "Stated", "Score", "Audit"];
    format!("\n{}{NOTICE}\n", terminal::table(&header, imports.iter().map(row), &[3, 4]))
}
