//! Arena-Hard's judgments, of versions 0.1 and 2.0. The model is B in a question's first game, and A in its second.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use jiter::{Jiter, JiterResult};
use regex::Regex;
use scoreproof_ledger::event::JudgeFailures;
use scoreproof_rules::external::{Basis, Main};
use scoreproof_rules::words::count;

use super::figures::{Copies, show};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::Told;
use super::{Detail, Files, Format, Recognised, Results, Store, alone, clip_name};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "arena-hard", recognise, read };
const KEYS: [&str; 7] = ["question_id", "uid", "model", "judge", "category", "baseline", "games"];

static LABELS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"\[\[([ABab<>=]+)\]\]", r"\[([ABab<>=]+)\]"]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    alone(path, json::starts_object_with_all(head, &["model", "judge", "games"]))
}

fn row(json: &mut Jiter) -> JiterResult<(Json, Vec<Json>)> {
    let (mut members, mut games) = (Vec::new(), Vec::new());
    json::pick(json, &KEYS, |json, key| match key {
        "games" => json::each_item(json, |json| {
            json::only(json, &["score", "judgment"]).map(|game| games.push(game))
        }),
        _ => json.next_value_owned().map(|value| members.push((key.into(), value))),
    })?;
    Ok((Json::Object(members.into()), games))
}

fn reply(game: &Json) -> Option<&str> {
    game.at("judgment").text().or(game.at("judgment").at("answer").text())
}

fn label(reply: &str, is_second_version: bool) -> Option<String> {
    let found = |pattern: &'static Regex| pattern.captures_iter(reply).map(|found| found[1].to_owned());
    if is_second_version {
        return LABELS.iter().find_map(|pattern| found(pattern).last()).map(|label| label.to_uppercase());
    }
    let mut labels = found(&LABELS[0]).filter(|label| !label.contains(['a', 'b']));
    labels.next().filter(|first| labels.all(|other| other == *first))
}

/// A's wins, and the battles that a label counts for.
fn battles(label: &str, is_second_version: bool) -> Option<[f64; 2]> {
    Some(match (label, is_second_version) {
        ("A>>B", _) | ("B<<A", true) => [3.0, 3.0],
        ("A>B", _) | ("B<A", true) => [1.0, 1.0],
        ("A=B", _) | ("B=A", true) => [0.5, 1.0],
        ("B>A", _) | ("A<B", true) => [0.0, 1.0],
        ("B>>A", _) | ("A<<B", true) => [0.0, 3.0],
        _ => return None,
    })
}

#[derive(Default)]
struct Tally {
    wins: f64,
    battles: f64,
    games: usize,
    failures: usize,
    /// The wins and battles of games whose twin failed.
    lone: [f64; 2],
    samples: Vec<(String, f64)>,
}

impl Tally {
    fn score(&self) -> f64 {
        100.0 * self.wins / self.battles
    }
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (mut results, mut replies, mut stream) = (Results::default(), Copies::default(), files.stream()?);
    let (mut models, mut is_second_version) = (BTreeMap::<String, Vec<(String, Tally)>>::new(), false);
    stream.records(row, |(row, games)| {
        is_second_version = !row.at("uid").is_null();
        let (id, judge) =
            (row.at(if is_second_version { "uid" } else { "question_id" }).spelled(), row.at("judge").text());
        let outcomes = [0, 1].map(|place| {
            let game = games.get(place)?;
            let (stated, read) =
                (game.at("score").text(), reply(game).map(|reply| label(reply, is_second_version)));
            if let Some(read) = read.as_ref().map(Option::as_deref) {
                let difference = || {
                    format!(
                        "{id} has {}, and its judge said {}",
                        stated.unwrap_or("no label"),
                        read.unwrap_or("none")
                    )
                };
                replies.compare_unless(read == stated, read.is_none(), difference);
            }
            let [wins, battles] = battles(read.flatten().as_deref().or(stated)?, is_second_version)?;
            Some([if place == 0 { battles - wins } else { wins }, battles])
        });
        let (categories, category) = (
            models.entry(clip_name(&row.at("model").spelled())).or_default(),
            row.at("category").text().unwrap_or_default(),
        );
        let place = categories.iter().position(|(name, _)| name == category).unwrap_or(categories.len());
        categories.extend((place == categories.len()).then(|| (category.into(), Tally::default())));
        let (tally, failures) =
            (&mut categories[place].1, outcomes.iter().filter(|game| game.is_none()).count());
        let counted = outcomes.iter().flatten().filter(|_| failures == 0 || !is_second_version);
        let [wins, battles] = counted.fold([0.0; 2], |sum, game| [sum[0] + game[0], sum[1] + game[1]]);
        (tally.wins, tally.battles, tally.games, tally.failures) =
            (tally.wins + wins, tally.battles + battles, tally.games + 2, tally.failures + failures);
        if failures == 1 {
            tally.lone = [tally.lone[0] + wins, tally.lone[1] + battles];
        }
        let value = (battles > 0.0).then(|| 100.0 * wins / battles);
        let told = Told { judge, replies: games.iter().filter_map(reply).collect(), ..Told::default() };
        results.samples.extend((detail == Detail::Samples).then(|| told.sample(&id, "wins", value)));
        tally.samples.extend(value.map(|value| (id, value)));
        if results.summary.task.is_empty() {
            results.summary.task = clip_name(&format!("{} {}", FORMAT.name, judge.unwrap_or_default()));
        }
    })?;
    stream.finish()?;
    let basis = Basis::of(
        replies.compared,
        models.values().flatten().map(|(_, tally)| tally.games - tally.failures).sum(),
    );
    results.checks.extend(replies.check(&files.stem(), "labels", "judge's replies"));
    for (model, mut categories) in models {
        let others = categories
            .iter()
            .map(|(category, tally)| (category.clone(), tally.score()))
            .filter(|(name, _)| !name.is_empty())
            .collect();
        let (category, tally) = categories
            .swap_remove(categories.iter().position(|(name, _)| name == "hard_prompt").unwrap_or(0));
        let as_lost =
            (tally.failures > 0).then(|| 100.0 * tally.wins / (tally.battles + tally.failures as f64));
        let (failures, of) = (tally.failures as u64, tally.games as u64);
        results.summary.judge_failures.push(JudgeFailures {
            row: model.clone(),
            column: "score".into(),
            failures,
            of,
            as_zero: as_lost.map(show),
        });
        let twinned = (tally.lone[1] > 0.0)
            .then(|| 100.0 * (tally.wins + tally.lone[0]) / (tally.battles + tally.lone[1]));
        let variants = [
            (format!("with {} as 0", count(tally.failures, "failure")), as_lost),
            ("with a failed game as its twin".into(), twinned),
        ];
        let mut doubts = vec![("the baseline is given 50, whatever its games say".to_owned(), Some(50.0))];
        doubts.extend(is_second_version.then(|| {
            ("version 2's main table controls for style, which is not recomputed here".into(), None)
        }));
        let main = Main {
            metric: format!("{category} score").trim().into(),
            value: tally.score(),
            basis,
            // Version 2 prints the mean of 100 random resamples.
            margin: if is_second_version { (30.0 / tally.battles.sqrt()).max(0.5) } else { 0.0 },
            variants: variants.into_iter().filter_map(|(how, value)| Some((how, value?))).collect(),
            doubts,
            others,
            samples: tally.samples,
            ..Main::default()
        };
        results.systems.extend(main.value.is_finite().then_some((model, main)));
    }
    Ok(results.settled())
}
