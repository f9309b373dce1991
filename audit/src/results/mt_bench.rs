//! MT-Bench's judgments, as of FastChat 0.2.36: single grades, or pairs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use scoreproof_rules::external::Basis;
use scoreproof_rules::words::count;

use super::figures::{Copies, mean, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, Outcomes, Told};
use super::{Detail, Files, Format, Recognised, Results, Store, alone, clip_name};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "mt-bench", recognise, read };
const KEYS: [&str; 14] = [
    "question_id",
    "turn",
    "model",
    "judgment",
    "score",
    "model_1",
    "model_2",
    "g1_judgment",
    "g2_judgment",
    "g1_winner",
    "g2_winner",
    "judge",
    "question",
    "user_prompt",
];

static RATINGS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"\[\[([0-9]+\.?[0-9]*)\]\]", r"\[([0-9]+\.?[0-9]*)\]"]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    let has = |keys| json::starts_object_with_all(head, keys);
    alone(path, has(&["question_id", "model", "judgment", "score"]) || has(&["question_id", "g1_winner"]))
}

/// What a row gives its model. The stated grade stands where a fork could have written it.
fn single(row: &Json, id: &str, replies: &mut Copies) -> Option<f64> {
    let stated = row.at("score").figure().filter(|score| *score != -1.0);
    let Some(reply) = row.at("judgment").text() else { return stated };
    let read: Option<f64> =
        RATINGS.iter().find_map(|pattern| pattern.captures(reply)).and_then(|found| found[1].parse().ok());
    // Forks read other patterns, and lower the grade of an answer in the wrong language.
    let is_doubtful = read
        .is_none_or(|read| stated.is_some_and(|stated| stated == 0.0 || (stated - read.sqrt()).abs() < 0.01));
    let difference = || {
        format!(
            "{id} has {}, and its judge gave {}",
            row.at("score").spelled(),
            read.map_or("no rating".into(), show)
        )
    };
    replies.compare_unless(read == stated, is_doubtful, difference);
    if is_doubtful { stated } else { read }
}

/// What a row gives `model_1`: 1 for a win in both games, 0 for a loss in both, and else a half.
fn pair(row: &Json, id: &str, replies: &mut Copies) -> Option<f64> {
    let games = [
        ("g1_judgment", "g1_winner", ["model_1", "model_2", "tie"]),
        ("g2_judgment", "g2_winner", ["model_2", "model_1", "tie"]),
    ];
    let winners = games.map(|(reply, stated, names)| {
        let stated = row.at(stated).text().unwrap_or("error");
        let label = row
            .at(reply)
            .text()
            .and_then(|reply| ["[[A]]", "[[B]]", "[[C]]"].iter().position(|label| reply.contains(label)));
        let Some(read) = label.map(|label| names[label]) else { return stated };
        replies.compare(read == stated, || format!("{id} has {stated}, and its judge chose {read}"));
        read
    });
    match winners {
        ["error", _] | [_, "error"] => None,
        ["model_1", "model_1"] => Some(1.0),
        ["model_2", "model_2"] => Some(0.0),
        _ => Some(0.5),
    }
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (mut results, mut replies, mut stream) = (Results::default(), Copies::default(), files.stream()?);
    let (mut models, mut seen, mut rows, mut games) =
        (BTreeMap::<String, Outcomes>::new(), BTreeSet::new(), 0, 0);
    let keys = &KEYS[..if detail == Detail::Samples { KEYS.len() } else { 11 }];
    stream.records(
        |json| json::only(json, keys),
        |row| {
            let question =
                format!("{}/{}", row.at("question_id").spelled(), row.at("turn").figure().unwrap_or(1.0));
            let names =
                Vec::from_iter(["model", "model_1", "model_2"].iter().filter_map(|key| row.at(key).text()));
            let (id, is_pair) = (format!("{}/{question}", names.join(" v ")), !row.at("g1_winner").is_null());
            let value = if is_pair { pair(&row, &id, &mut replies) } else { single(&row, &id, &mut replies) };
            for (name, value) in names.iter().zip([value, value.map(|value| 1.0 - value)]) {
                models.entry(clip_name(name)).or_default().0.push((question.clone(), value));
            }
            if detail == Detail::Samples {
                let replies = ["judgment", "g1_judgment", "g2_judgment"]
                    .iter()
                    .filter_map(|key| row.at(key).text())
                    .collect();
                let (question, judge) = (
                    row.at("question").text().or(row.at("user_prompt").text()),
                    row.at("judge").items().first().and_then(Json::text),
                );
                results.samples.push(Told { question, judge, replies, ..Told::default() }.sample(
                    &id,
                    if is_pair { "first model wins" } else { "score" },
                    value,
                ));
            }
            (rows, games) = (rows + 1, games + 1 + usize::from(is_pair));
            seen.insert(id);
        },
    )?;
    stream.finish()?;
    let (basis, is_pairs) = (Basis::of(replies.compared, games), games > rows);
    results.checks.extend(replies.check(&files.stem(), "grades", "judge's replies"));
    results.summary.notes.extend(
        (rows > seen.len()).then(|| {
            format!("{} repeat an earlier one, and are averaged in", count(rows - seen.len(), "row"))
        }),
    );
    let questions =
        BTreeSet::from_iter(models.values().flat_map(|outcomes| &outcomes.0).map(|(question, _)| question));
    let turns =
        BTreeSet::from_iter(questions.iter().filter_map(|question| Some(question.rsplit_once('/')?.1)));
    let asked =
        BTreeSet::from_iter(questions.iter().filter_map(|question| Some(question.rsplit_once('/')?.0)));
    let missing = (models.len() * asked.len() * turns.len()).saturating_sub(seen.len());
    results.summary.notes.extend(
        (!is_pairs && missing > 0)
            .then(|| format!("{} of a model, question and turn are missing", count(missing, "row"))),
    );
    results.summary.task = if is_pairs { "mt-bench pairs" } else { FORMAT.name }.into();
    for (model, outcomes) in models {
        let metric = if is_pairs { "win_rate_adjusted" } else { "score" };
        results.summary.judge_failures.push(outcomes.judge_failures(&model, metric));
        let Some(mut main) = outcomes.main(metric, basis, Failures::Dropped) else { continue };
        let of = |value: &dyn Fn(&str, f64) -> Option<f64>| {
            mean(&Vec::from_iter(main.samples.iter().filter_map(|(id, own)| value(id, *own))))
        };
        let others = match is_pairs {
            true => [
                ("win_rate", of(&|_, own| Some(f64::from(own == 1.0)))),
                ("loss_rate", of(&|_, own| Some(f64::from(own == 0.0)))),
            ],
            false => [
                ("turn 1", of(&|id, own| id.ends_with("/1").then_some(own))),
                ("turn 2", of(&|id, own| id.ends_with("/2").then_some(own))),
            ],
        };
        main.others = others.map(|(name, value)| (name.into(), value)).into();
        results.systems.push((model, main));
    }
    Ok(results.settled())
}
