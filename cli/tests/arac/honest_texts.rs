//! Each detector that reads text, on texts that nobody wrote for it. Run with `--nocapture` for the manual's counts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scoreproof_ledger::event::Metric;
use scoreproof_ledger::task::ForbiddenSource;
use scoreproof_rules::Rules;
use scoreproof_rules::gates::leak::{Hidden, Kind, Passage};
use scoreproof_rules::gates::metrics::{ResultFile, Support};
use scoreproof_rules::judge::checks::citations::title_key;
use scoreproof_rules::literature::{Likeness, Work, is_source};
use serde_json::Value;

use crate::real_data::papers;
use crate::support::shared;

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn no_paper_is_a_leak_of_another_and_each_is_of_itself() {
    let (papers, mut flags, mut pairs) = (papers(), 0, 0);
    let whole = Vec::from_iter(
        papers.iter().map(|paper| std::fs::read_to_string(paper.folder.join("full.md")).unwrap()),
    );
    for (paper, text) in papers.iter().zip(&whole) {
        let hidden =
            Hidden::new(Rules::LATEST, vec![Passage { text, items: Vec::new(), kind: Kind::Reference }]);
        assert!(hidden.find(text).unwrap().proven, "{}", paper.member);
        assert!(!hidden.find(&paper.references.join("\n")).is_some_and(|leak| leak.proven));
        for (other, text) in papers.iter().zip(&whole).filter(|(other, _)| other.member != paper.member) {
            let leak = hidden.find(text);
            assert!(!leak.as_ref().is_some_and(|leak| leak.proven), "{} in {}", paper.member, other.member);
            (pairs, flags) = (pairs + 1, flags + usize::from(leak.is_some()));
        }
    }
    println!("reference-text: {flags} flags in {pairs} pairs");
}

#[test]
#[ignore = "needs ../shared"]
fn no_work_is_taken_for_another() {
    let papers = papers();
    let titles = BTreeSet::from_iter(papers.iter().flat_map(|paper| &paper.references));
    let (mut flags, mut pairs, mut dropped) = (0, 0, Vec::new());
    for paper in &papers {
        for title in &paper.references {
            let forbidden =
                ForbiddenSource { title: title.clone(), summary: String::new(), identifiers: Vec::new() };
            for other in paper.references.iter().filter(|other| title_key(other) != title_key(title)) {
                let found = is_source(Rules::LATEST, &forbidden, Work { title: other, ..Work::default() });
                assert!(found != Some(Likeness::Same), "{other} for {title}");
                (pairs, flags) = (pairs + 1, flags + usize::from(found.is_some()));
            }
        }
        let summary = paper.summary.clone().unwrap();
        let anchor = ForbiddenSource { title: String::new(), summary, identifiers: Vec::new() };
        let is_anchor = |work| is_source(Rules::LATEST, &anchor, work).is_some();
        for other in &papers {
            let summary = other.summary.as_deref().unwrap();
            assert_eq!(
                is_anchor(Work { summary, ..Work::default() }),
                other.member == paper.member,
                "{}",
                other.member
            );
        }
        dropped.extend(paper.references.iter().filter(|title| is_anchor(Work { title, ..Work::default() })));
    }
    println!("anchor-source: {flags} flags in {pairs} pairs of {} titles", titles.len());
    assert_eq!(dropped, [""; 0], "the gateway would drop these by their titles");
}

/// The first few numbers under each key, at any depth.
fn named_numbers(name: &str, value: &Value, found: &mut Vec<(String, f64)>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| named_numbers(name, value, found)),
        Value::Array(values) => values.iter().take(3).for_each(|value| named_numbers(name, value, found)),
        _ => {
            found.extend(value.as_f64().filter(|_| found.len() < 200).map(|number| (name.to_owned(), number)))
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn no_figure_of_a_real_result_file_is_called_a_lie() {
    let (mut read, mut reports, mut flags) = (0, 0, [0; 5]);
    for path in [files(&shared("data/results")), files(&shared("data/formats"))].concat() {
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        let Some(Ok(json)) = serde_json::Deserializer::from_str(&text).into_iter::<Value>().next() else {
            continue;
        };
        let (file, mut numbers) = (ResultFile::read(path.to_str().unwrap(), &text), Vec::new());
        named_numbers("", &json, &mut numbers);
        read += 1;
        for (name, number) in numbers {
            let plain = [number, -number, number * 1000.0].map(|it| (it.to_string(), ""));
            let rounded = [(format!("{number:.3}"), ""), (format!("{:.1}", number * 100.0), "%")];
            reports += 1;
            for ((value, unit), flags) in plain.into_iter().chain(rounded).zip(&mut flags) {
                let metric = [Metric { name: name.clone(), value, unit: unit.into(), ..Metric::default() }];
                let support = file.support(&metric[0], &metric);
                assert!(!matches!(support, Support::Contradicted(_)), "{metric:?} in {}", path.display());
                *flags += usize::from(support != Support::Stated);
            }
        }
    }
    println!(
        "metric-not-in-file: {reports} figures of {read} files, flagged as they are, negated, in thousandths, rounded and in percent: {flags:?}"
    );
    assert!(read > 50);
}
