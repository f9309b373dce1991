//! An audit as text and as JSON.

use std::collections::BTreeMap;

use scoreproof_audit::{Audit, Check, Score, Source, Verdict};
use scoreproof_ledger::Fraction;
use scoreproof_ledger::event::JudgeFailures;
use scoreproof_replay::imported;
use scoreproof_rules::words::figure;
use serde::Serialize;

use crate::failure::Exit;
use crate::terminal::{self, one_line};

const VERDICTS: [Verdict; 4] = [Verdict::Match, Verdict::Mismatch, Verdict::Incomplete, Verdict::Unsupported];
/// With more checks than this, matches are counted and not listed.
const SHORT: usize = 40;

#[derive(Serialize)]
pub struct Report<'a> {
    verdict: Verdict,
    counts: BTreeMap<Verdict, usize>,
    sources: &'a [Source],
    checks: Vec<Placed<'a>>,
}

#[derive(Serialize)]
struct Placed<'a> {
    file: &'a str,
    #[serde(flatten)]
    check: &'a Check,
}

impl<'a> Report<'a> {
    pub fn of(audit: &'a Audit) -> Self {
        let count = |verdict| (verdict, audit.checks().filter(|check| check.verdict == verdict).count());
        let placed = audit
            .sources
            .iter()
            .flat_map(|source| source.checks.iter().map(|check| Placed { file: &source.path, check }));
        Self {
            verdict: audit.verdict(),
            counts: VERDICTS.map(count).into(),
            sources: &audit.sources,
            checks: placed.collect(),
        }
    }
}

pub fn text(audit: &Audit, all: bool) -> String {
    let checks: Vec<&Check> = audit.checks().collect();
    let all = all || checks.len() <= SHORT;
    let sources: String = audit.sources.iter().map(|source| self::source(source, all) + "\n").collect();
    let advice = match checks.len() {
        0 if audit.sources.iter().any(|source| !source.scores.is_empty()) => {
            "; --expect holds a published figure against the score"
        }
        _ if all => "",
        _ => " (--all lists every one)",
    };
    format!("{sources}{}: {}{advice}", audit.verdict(), counts(&checks),)
}

fn source(source: &Source, all: bool) -> String {
    let mut tables = Vec::<Vec<&Check>>::new();
    let mut positions = BTreeMap::new();
    for check in &source.checks {
        let position = *positions.entry(&check.table).or_insert(tables.len());
        tables.resize_with(positions.len(), Vec::new);
        tables[position].push(check);
    }
    let mut text = format!(
        "{} ({}): {}\n",
        one_line(&source.path),
        source.format,
        counts(&source.checks.iter().collect::<Vec<_>>())
    );
    for Score { system, main, .. } in &source.scores {
        let variants = main.variants.iter().map(|(how, value)| format!("; {} {how}", figure(*value)));
        let system = system.as_ref().map(|system| format!("{system}: ")).unwrap_or_default();
        let line = format!(
            "{system}{} is {}, from {}{}",
            main.metric,
            figure(main.value),
            main.basis.in_words(),
            String::from_iter(variants)
        );
        text += &format!("  {}\n", one_line(&line));
    }
    text += &notes(&source.notes, &source.judge_failures);
    for checks in &tables {
        if tables.len() > 1 {
            text += &format!("\n{}: {}\n", one_line(&checks[0].table), counts(checks));
        }
        // A lone table's last column, or a result file's first figure, is what its reader came for.
        let is_headline = |check: &Check| match source.format {
            "table" => {
                checks.len() <= SHORT * SHORT && checks.last().is_some_and(|last| last.column == check.column)
            }
            _ => std::ptr::eq(check, checks[0]),
        };
        let shown = |check: &&Check| {
            all || check.verdict != Verdict::Match || (tables.len() == 1 && is_headline(check))
        };
        text += &table(&checks.iter().copied().filter(shown).collect::<Vec<_>>());
    }
    text
}

pub fn notes(notes: &[String], failures: &[JudgeFailures]) -> String {
    imported::notes(notes, failures).iter().map(|line| format!("  {}\n", one_line(line))).collect()
}

pub fn table(checks: &[&Check]) -> String {
    let row = |check: &&Check| {
        let spelled =
            |exact: &Fraction| exact.to_decimal().map_or(exact.to_string(), |decimal| decimal.to_string());
        let exact = check
            .exact
            .as_ref()
            .filter(|exact| check.printed.parse().ok().as_ref() != Some(*exact))
            .map(spelled);
        let range = check
            .range
            .as_ref()
            .filter(|[low, high]| low != high)
            .map(|[low, high]| format!("; allows {low} to {high}"));
        let detail =
            exact.filter(|exact| exact.len() < 24).map(|exact| format!("; exactly {exact}")).or(range);
        let (recomputed, how) =
            (check.recomputed.clone().unwrap_or("-".into()), check.how.clone() + &detail.unwrap_or_default());
        vec![
            format!("  {}", check.verdict),
            check.row.clone(),
            check.column.clone(),
            check.printed.clone(),
            recomputed,
            how,
        ]
    };
    match checks {
        [] => String::new(),
        _ => terminal::table(
            &["  verdict", "row", "column", "printed", "recomputed", "how"],
            checks.iter().map(row),
            &[3, 4],
        ),
    }
}

fn counts(checks: &[&Check]) -> String {
    let count = |verdict: &Verdict| {
        let count = checks.iter().filter(|check| check.verdict == *verdict).count();
        (count > 0).then(|| format!("{count} {verdict}"))
    };
    let counts: Vec<String> = VERDICTS.iter().filter_map(count).collect();
    if counts.is_empty() { "no number to check".into() } else { counts.join(", ") }
}

pub fn exit(verdict: Verdict) -> Exit {
    match verdict {
        Verdict::Match => Exit::Done,
        Verdict::Mismatch => Exit::Contradicted,
        Verdict::Incomplete | Verdict::Unsupported => Exit::NotEstablished,
    }
}
