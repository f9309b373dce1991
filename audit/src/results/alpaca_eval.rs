//! AlpacaEval's `annotations.json`, as of its version 0.6.6. A preference runs from 1, the baseline, to 2, the model.

use std::collections::BTreeSet;
use std::path::Path;

use jiter::{Jiter, JiterResult, Peek};
use scoreproof_rules::external::Basis;
use scoreproof_rules::words::count;
use sha2::Digest as _;

use super::figures::{Copies, show, standard_error};
use super::json::{self, Json, JsonExt as _};
use super::outcomes::{Failures, Outcomes, Told};
use super::{Detail, Files, Format, Recognised, Results, Store, alone, clip_name};
use crate::Fault;

pub(super) const FORMAT: Format = Format { name: "alpaca-eval", recognise, read };
const KEYS: [&str; 6] =
    ["instruction", "generator_2", "annotator", "preference", "raw_completion", "output_2"];
/// Preferences are stored to ten decimals.
const TOLERANCE: f64 = 1e-6;

fn recognise(_: &Store, path: &Path, head: &str) -> Recognised {
    alone(
        path,
        json::starts_object_with_all(json::first_element(head), &["instruction", "output_1", "preference"]),
    )
}

/// Whether the judge saw the model's output first. The tool draws this from Python's generator, seeded with text.
fn was_swapped(instruction: &str) -> bool {
    let mut seed = format!("is_switched_outputs{instruction}0").into_bytes();
    seed.extend(sha2::Sha512::digest(&seed));
    let words = seed.rchunks(4).map(|bytes| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte)));
    rand_mt::Mt::new_with_key(words).next_u32() >> 31 == 1
}

/// The preference in the order that the judge saw, from the likelihoods of `m` and `M`.
fn from_likelihoods(json: &mut Jiter) -> JiterResult<Option<f64>> {
    let (mut tokens, mut chances) = (0, [0.0; 2]);
    let mut top = |json: &mut Jiter| {
        let token = json::only(json, &["token", "logprob"])?;
        if let Some(place) = ["m", "M"].iter().position(|name| token.at("token").text() == Some(name)) {
            chances[place] = token.at("logprob").number().map_or(0.0, f64::exp);
        }
        Ok(())
    };
    json::pick(json, &["logprobs"], |json, _| {
        json::pick(json, &["content"], |json, _| {
            json::each_item(json, |json| {
                tokens += 1;
                json::pick(json, &["top_logprobs"], |json, _| json::each_item(json, &mut top))
            })
        })
    })?;
    Ok(Some(2.0 - chances[0] / (chances[0] + chances[1])).filter(|seen| tokens == 1 && seen.is_finite()))
}

/// The same from a ranking, in Python's syntax or JSON's.
fn from_ranking(reply: &str) -> Option<f64> {
    let whole: serde_json::Value = json5::from_str(reply).ok()?;
    let first = whole
        .get("ordered_models")
        .unwrap_or(&whole)
        .as_array()?
        .iter()
        .find(|it| it["model"] == "model_1" || it["model"] == "m")?;
    first["rank"].as_f64().filter(|rank| [1.0, 2.0].contains(rank))
}

/// A row's other members, and the preference that its reply gives.
fn row(json: &mut Jiter, detail: Detail) -> JiterResult<(Json, Option<f64>)> {
    let (mut members, mut seen) = (Vec::new(), None);
    json::pick(json, &KEYS[..KEYS.len() - usize::from(detail == Detail::Checks)], |json, key| {
        if key == "raw_completion" && json.peek()? == Peek::Object {
            return from_likelihoods(json).map(|found| seen = found);
        }
        json.next_value_owned().map(|value| members.push((key.into(), value)))
    })?;
    let row = Json::Object(members.into());
    let seen = seen.or_else(|| from_ranking(row.at("raw_completion").text()?));
    let preference = seen
        .zip(row.at("instruction").text())
        .map(|(seen, instruction)| if was_swapped(instruction) { 3.0 - seen } else { seen });
    Ok((row, preference))
}

fn read(files: &Files, detail: Detail) -> Result<Results, Fault> {
    let (mut results, mut replies, mut stream) = (Results::default(), Copies::default(), files.stream()?);
    let (mut stated, mut read, mut models) = (Vec::new(), Outcomes::default(), BTreeSet::new());
    stream.records(
        |json| row(json, detail),
        |(row, replied)| {
            let (instruction, annotator) =
                (row.at("instruction").text().unwrap_or_default(), row.at("annotator").text());
            let own = row
                .at("preference")
                .number()
                .map(|own| if own == 0.0 { 1.5 } else { own })
                .filter(|own| (1.0..=2.0).contains(own));
            let id = format!("{:.12}", scoreproof_ledger::BlobId::of(instruction.as_bytes()).to_string());
            // Annotators that are not weighted round their likelihoods.
            let is_weighted = annotator.is_some_and(|name| name.contains("weighted"));
            let replied = replied.map(|replied| {
                if !is_weighted && own == Some(replied.round()) { replied.round() } else { replied }
            });
            let holds = replied.map(|replied| own.is_some_and(|own| (own - replied).abs() <= TOLERANCE));
            if let Some((holds, replied)) = holds.zip(replied) {
                let difference = || {
                    format!(
                        "row {} has {}, and its reply gives {}",
                        stated.len() + 1,
                        row.at("preference").spelled(),
                        show(replied)
                    )
                };
                replies.compare_unless(holds, own.is_none() && !is_weighted, difference);
            }
            let percent = |preference: Option<f64>| preference.map(|preference| 100.0 * (preference - 1.0));
            let value = percent(if holds == Some(false) { replied } else { own });
            if detail == Detail::Samples {
                let replies = Vec::from_iter(row.at("raw_completion").text());
                let told = Told {
                    question: Some(instruction),
                    answer: row.at("output_2").text(),
                    judge: annotator,
                    replies,
                    explanation: None,
                };
                results.samples.push(told.sample(&id, "win", value));
            }
            if stated.is_empty() {
                results.summary.task = clip_name(annotator.unwrap_or(FORMAT.name));
            }
            models.extend(row.at("generator_2").text().filter(|name| !models.contains(*name)).map(clip_name));
            stated.push(percent(own));
            read.0.push((id, value));
        },
    )?;
    stream.finish()?;
    // Under another seed, each order is ours as if by the toss of a coin.
    let (tosses, differing) = (replies.compared as f64, replies.differing as f64);
    let mut basis = Basis::of(replies.compared, read.values().filter(|value| *value != 50.0).count());
    if tosses >= 20.0 && differing > 0.25 * tosses && (differing - tosses / 2.0).abs() <= 2.0 * tosses.sqrt()
    {
        (replies, basis) = (replies.doubted(), Basis::StatedGrades);
        read.0.iter_mut().zip(stated).for_each(|((_, value), stated)| *value = stated);
    }
    results.checks.extend(replies.check(&files.stem(), "preferences", "judge's replies"));
    results.summary.judge_failures.push(read.judge_failures("preferences", "win_rate"));
    results
        .summary
        .notes
        .extend((models.len() > 1).then(|| format!("its rows name {}", count(models.len(), "model"))));
    results.summary.model = models.pop_first();
    let values = Vec::from_iter(read.values());
    let [losses, draws, wins] = [-1, 0, 1]
        .map(|side| values.iter().filter(|value| value.total_cmp(&50.0) as i32 == side).count() as f64);
    let all = values.len() as f64;
    let others = [
        ("standard_error", standard_error(&values)),
        ("n_wins", wins),
        ("n_wins_base", losses),
        ("n_draws", draws),
        ("n_total", all),
        ("discrete_win_rate", 100.0 * (wins + draws / 2.0) / all),
        ("length_controlled_winrate", f64::NAN),
    ];
    results.main = read.main("win_rate", basis, Failures::Dropped);
    results
        .main
        .iter_mut()
        .for_each(|main| main.others = others.map(|(name, value)| (name.into(), value)).into());
    Ok(results)
}
