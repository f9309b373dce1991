//! Decides one check against the frozen files, and says what it saw.
//!
//! What it says is never withheld from a bundle, so it quotes a check only where the task is public.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{BufReader, Cursor, Read as _};
use std::sync::Arc;

use scoreproof_ledger::event::Location;
use scoreproof_ledger::task::{Cell, Check, Comparison, MetricKind};
use scoreproof_ledger::{At as _, Error, Fraction, Result, json};
use serde_json::value::RawValue;

use super::citations::{MAX_ENTRIES, Matcher};
use super::setting::{Setting, Settings};
use super::table::{Seen, Table};
use super::{index, prose, tap};
use crate::Rules;
use crate::frozen::{self, File, Frozen, MAX_READ_BYTES, Text};
use crate::judge::Evaluation;

const HIDDEN: &str = "[hidden]";
const SHOWN_DECIMALS: u32 = 6;
/// For a bibliography in all its files, and for a file of settings.
const MAX_LIST_BYTES: u64 = 16 << 20;
/// A longer text is read again for each check.
const MAX_KEPT_BYTES: usize = 64 << 10;

pub(super) struct Tested {
    /// 0 or 1, but for a program's tests and a setting that is near.
    pub share: Fraction,
    pub finding: String,
    pub place: Option<Location>,
}

impl Tested {
    pub fn passed(&self) -> bool {
        self.share == 1.into()
    }
}

/// What one bibliography cites of the titles that the task seeks in it.
struct Cited<'a> {
    places: BTreeMap<&'a str, Location>,
    entries: usize,
    works: u64,
}

pub(super) struct Tester<'a> {
    frozen: &'a Frozen<'a>,
    evaluation: &'a Evaluation,
    /// Many checks read the same predictions and labels, bibliography or settings.
    metrics: BTreeMap<(&'static str, String, String), Seen<Fraction>>,
    bibliographies: BTreeMap<String, Seen<Cited<'a>>>,
    settings: BTreeMap<String, Seen<Settings>>,
    last_text: Option<(String, Arc<[u8]>)>,
}

impl<'a> Tester<'a> {
    pub fn new(frozen: &'a Frozen<'a>, evaluation: &'a Evaluation) -> Self {
        Self {
            frozen,
            evaluation,
            metrics: BTreeMap::new(),
            bibliographies: BTreeMap::new(),
            settings: BTreeMap::new(),
            last_text: None,
        }
    }

    /// In the bibliographies that its checks have searched, if any has.
    pub fn works_listed(&self) -> Option<u64> {
        self.bibliographies
            .values()
            .map(|cited| cited.as_ref().map_or(0, |cited| cited.works))
            .reduce(|sum, more| sum + more)
    }

    /// `check` is check `index` of `item`. `locate` says where a path that it names stands in the record.
    pub fn test(
        &mut self,
        check: &Check,
        (item, index): (&str, u32),
        locate: &dyn Fn(&str) -> String,
    ) -> Result<Tested> {
        let path = locate(check.path());
        let (mut line, mut share, mut place) = (0, None, None);
        let public = self.frozen.run.task.public;
        let show = |words: &dyn Display| shown(public, words);
        let compare =
            |what: &str, value: &Fraction, is, threshold| compare(what, value, is, threshold, public);
        let seen = match check {
            Check::Exists { .. } => {
                let present = self.frozen.within(&path).any(|(_, file)| file.size > 0);
                Ok((present, if present { "is there" } else { "is missing or empty" }.to_owned()))
            }
            Check::Section { heading, .. } => self.seek(&path, prose::section, heading)?.map(|found| {
                line = found;
                let heading = show(heading);
                (
                    line > 0,
                    format!("has {} section \"{heading}\" with text", if line > 0 { "a" } else { "no" }),
                )
            }),
            Check::Contains { text: words, .. } => self.seek(&path, prose::phrase, words)?.map(|found| {
                line = found;
                let words = show(words);
                (line > 0, format!("{} \"{words}\"", if line > 0 { "says" } else { "does not say" }))
            }),
            Check::Value { pointer, is, threshold, .. } => {
                self.text(&path, MAX_READ_BYTES)?.and_then(|text| {
                    let (value, pointer) = (number_at(&text, pointer), show(pointer));
                    let value = value.ok_or_else(|| format!("has no number at {pointer}"))?;
                    Ok(compare(&format!("reports {pointer} as"), &value, *is, threshold))
                })
            }
            Check::Metric { metric, labels, minus, is, threshold, .. } => {
                let own = self.metric(*metric, &path, labels)?;
                let (other, lead) = match minus {
                    None => (Ok(Fraction::default()), String::new()),
                    Some(other) => {
                        let value = self.metric(*metric, &locate(other), labels)?;
                        (
                            value.map_err(|why| format!("is compared with {other}, which {why}")),
                            format!(" minus that of {other}"),
                        )
                    }
                };
                let what = format!("gives, recomputed, {}{lead} of", name(*metric));
                own.and_then(|own| Ok(compare(&what, &Fraction(own.0 - other?.0), *is, threshold)))
            }
            Check::Agree { with, tolerance, .. } => {
                let other =
                    self.table(&locate(with))?.map_err(|why| format!("is compared with {with}, which {why}"));
                let difference = match self.table(&path)?.and_then(|own| Ok((own, other?))) {
                    Ok((own, other)) => own.largest_difference(&other)?,
                    Err(why) => Err(why),
                };
                difference.map(|difference| {
                    compare(
                        &format!("differs from {with} by up to"),
                        &difference,
                        Comparison::AtMost,
                        tolerance,
                    )
                })
            }
            Check::Cites { title, .. } => self.cited(&path)?.as_ref().map_err(String::clone).map(|cited| {
                place = cited.places.get(title.as_str()).cloned();
                let title = show(title);
                match &place {
                    Some(_) => (true, format!("cites \"{title}\"")),
                    None if cited.entries < MAX_ENTRIES => (false, format!("does not cite \"{title}\"")),
                    None => (false, format!("does not cite \"{title}\" in its first {MAX_ENTRIES} entries")),
                }
            }),
            Check::Setting { name, value, factor, key_in, nearness_in, .. } => {
                self.setting(&path, name, key_in.as_ref())?.map(|(key, given)| {
                    let passed = Setting::parse(value).is_some_and(|wanted| wanted.admits(&given, factor));
                    let near = if *factor == 1.into() {
                        String::new()
                    } else {
                        format!("within a factor of {factor} of ")
                    };
                    let (name, wanted) = (show(name), show(&(near + value)));
                    let judged = nearness_in.as_ref().filter(|_| !passed);
                    share = judged.and_then(|cell| self.evaluation.share_in(cell));
                    let judged = judged.and_then(|cell| self.evaluation.cell(cell));
                    let judged =
                        judged.map(|word| format!(", and the judge finds it {word}")).unwrap_or_default();
                    (
                        passed,
                        format!("sets {key:.100} to {given:.100}, where {name} must be {wanted}{judged}"),
                    )
                })
            }
            Check::Runs { counted_in, enough, .. } => match self.evaluation.execution(item, index) {
                None => Err("is missing, so nothing was run".into()),
                Some(executed) => {
                    let printed = self.frozen.evidence.blob(executed.stdout)?;
                    let counted =
                        counted_in.as_ref().map(|cell| self.evaluation.cell(cell).unwrap_or_default());
                    let (earned, finding) =
                        tap::share(&String::from_utf8_lossy(&printed), counted, *enough, public);
                    let left_out = self.frozen.within(&path).find(|(_, file)| file.is_left_out());
                    if let Some((path, _)) =
                        left_out.filter(|_| earned < 1.into() && self.evaluation.terms.rules > Rules::V1)
                    {
                        return Err(Error::PastLimit(format!("{path:.300} is left out of the record")));
                    }
                    share = Some(earned);
                    Ok((false, finding + if executed.timed_out { "; it ran out of time" } else { "" }))
                }
            },
        };
        let (passed, finding) = seen.unwrap_or_else(|why| (false, why));
        Ok(Tested {
            share: share.unwrap_or(i64::from(passed).into()),
            finding: format!("{} {finding}", check.path()),
            place: place.or_else(|| self.frozen.within(&path).next().map(|_| Location::line(&path, line))),
        })
    }

    /// Every title is sought at once, so that no entry can count for two of them.
    fn cited(&mut self, root: &str) -> Result<&Seen<Cited<'a>>> {
        if !self.bibliographies.contains_key(root) {
            let cited = self.read_bibliography(root)?;
            self.bibliographies.insert(root.into(), cited);
        }
        Ok(&self.bibliographies[root])
    }

    fn read_bibliography(&self, root: &str) -> Result<Seen<Cited<'a>>> {
        let frozen = self.frozen;
        let mut room = MAX_LIST_BYTES;
        let fits =
            |(_, file): &(&str, &frozen::File)| room.checked_sub(file.size).map(|left| room = left).is_some();
        let files: Vec<_> = frozen.within(root).filter(fits).collect();
        // A folder of references may hold the papers too, which are no bibliography.
        let is_read = |path: &str| files.iter().any(|(read, file)| *read == path && !file.is_left_out());
        let mut unread = frozen
            .within(root)
            .filter(|(path, _)| *path == root || !path.to_ascii_lowercase().ends_with(".pdf"));
        if self.evaluation.terms.rules > Rules::V1 && unread.any(|(path, _)| !is_read(path)) {
            return Err(Error::PastLimit(format!("{root} is larger than 16 MiB, or was only hashed")));
        }
        if files.is_empty() {
            return Ok(Err("is missing, or larger than 16 MiB".into()));
        }
        let checks = frozen.wording()?.items.values().flat_map(|item| &item.checks);
        let titles: Vec<&str> = checks
            .filter_map(|check| match check {
                Check::Cites { path, title } if path == root => Some(title.as_str()),
                _ => None,
            })
            .collect();
        let (mut matcher, mut places) = (Matcher::new(titles.iter().copied()), BTreeMap::new());
        for (path, file) in files {
            for (title, line) in matcher.read(&frozen.text(file)?.unwrap_or_default()) {
                places.entry(titles[title]).or_insert_with(|| Location::line(path, line));
            }
        }
        Ok(Ok(Cited { places, entries: matcher.entries(), works: matcher.works() }))
    }

    /// The key that stands for `name`, and its value.
    fn setting(&mut self, path: &str, name: &str, key_in: Option<&Cell>) -> Result<Seen<(String, String)>> {
        if !self.settings.contains_key(path) {
            let text = self.text(path, MAX_LIST_BYTES)?;
            self.settings.insert(path.into(), text.and_then(|text| Settings::parse(&text)));
        }
        Ok(self.settings[path].as_ref().map_err(String::clone).and_then(|settings| {
            let judged = || settings.find(self.evaluation.cell(key_in?)?);
            let unset = || format!("does not set {}", shown(self.frozen.run.task.public, &name));
            let (key, value) = settings.find(name).or_else(judged).ok_or_else(unset)?;
            Ok((key.into(), value.into()))
        }))
    }

    /// Rules 1 fails a check whose file is past `limit`, or was only hashed. Later rules give its item no rating.
    fn file(&self, path: &str, limit: u64) -> Result<Seen<&'a File>> {
        let Some(file) = self.frozen.file(path) else { return Ok(Err("is missing".into())) };
        let is_first = self.evaluation.terms.rules == Rules::V1;
        let limit = if is_first { limit.min(MAX_READ_BYTES) } else { limit };
        let why = match file.size > limit {
            _ if file.is_left_out() && limit >= MAX_READ_BYTES.min(file.size) => {
                "is left out of the record".into()
            }
            true if file.extracted.is_none() || limit < MAX_READ_BYTES => {
                format!("is larger than {} MiB", limit >> 20)
            }
            _ => return Ok(Ok(file)),
        };
        if is_first { Ok(Err(why)) } else { Err(Error::PastLimit(format!("{path} {why}"))) }
    }

    fn text(&self, path: &str, limit: u64) -> Result<Seen<String>> {
        let text = match self.file(path, limit)? {
            Ok(file) => self.frozen.text(file)?.map_err(|why| format!("is {why}")),
            Err(why) => Err(why),
        };
        Ok(text.map(|text| text.trim_start_matches('\u{feff}').into()))
    }

    /// The line that `find` gives, or 0.
    fn seek(
        &mut self,
        path: &str,
        find: fn(Text, &str) -> Result<Option<u64>>,
        wanted: &str,
    ) -> Result<Seen<u64>> {
        match self.table(path)? {
            Ok(Table(open)) => Ok(Ok(find(open()?, wanted)?.unwrap_or(0))),
            Err(why) => Ok(Err(why)),
        }
    }

    fn table(&mut self, path: &str) -> Result<Seen<Table<'a>>> {
        let kept = |text: Arc<[u8]>| Table(Box::new(move || Ok(Box::new(Cursor::new(text.clone())))));
        if let Some((_, text)) = self.last_text.as_ref().filter(|(last, _)| last == path) {
            return Ok(Ok(kept(text.clone())));
        }
        let (frozen, file) = match self.file(path, u64::MAX)? {
            Ok(file) => (self.frozen, file),
            Err(why) => return Ok(Err(why)),
        };
        let mut start = Vec::new();
        match frozen.open(file)? {
            Ok(text) => text.take(MAX_KEPT_BYTES as u64 + 1).read_to_end(&mut start).at(path)?,
            Err(why) => return Ok(Err(format!("is {why}"))),
        };
        Ok(Ok(match start.len() {
            ..=MAX_KEPT_BYTES => kept(self.last_text.insert((path.into(), start.into())).1.clone()),
            _ => Table(Box::new(move || Ok(frozen.open(file)?.expect("it has been opened before")))),
        }))
    }

    fn metric(&mut self, metric: MetricKind, path: &str, labels: &str) -> Result<Seen<Fraction>> {
        let key = (name(metric), path.to_owned(), labels.to_owned());
        if let Some(known) = self.metrics.get(&key) {
            return Ok(known.clone());
        }
        let evidence = self.frozen.evidence;
        let labels = self.frozen.run.task.held_back.get(labels).map(|&blob| {
            Table(Box::new(move || Ok(Box::new(BufReader::new(evidence.open_held_back(blob)?)))))
        });
        // Withheld labels leave the check undecided, whatever the predictions are.
        labels.iter().try_for_each(|labels| labels.0().map(drop))?;
        let value = match (self.table(path)?, labels) {
            (Ok(predictions), Some(labels)) if self.evaluation.terms.rules == Rules::V1 => {
                predictions.metric(metric, &labels)?
            }
            (Ok(predictions), Some(labels)) => index::metric(metric, &predictions, &labels)?,
            (Ok(_), None) => Err("has labels that are not in the task".into()),
            (Err(why), _) => Err(why),
        };
        Ok(self.metrics.entry(key).or_insert(value).clone())
    }
}

fn name(metric: MetricKind) -> &'static str {
    match metric {
        MetricKind::R2 => "an R2",
        MetricKind::MeanAbsoluteError => "a mean absolute error",
        MetricKind::Accuracy => "an accuracy",
    }
}

fn shown(public: bool, words: &dyn Display) -> String {
    if public { words.to_string() } else { HIDDEN.into() }
}

fn compare(
    what: &str,
    value: &Fraction,
    is: Comparison,
    threshold: &Fraction,
    public: bool,
) -> (bool, String) {
    let needed = match is {
        Comparison::AtLeast => "at least",
        Comparison::AtMost => "at most",
        Comparison::Above => "above",
        Comparison::Below => "below",
    };
    let threshold_text =
        threshold.to_decimal().map_or_else(|| shown(public, threshold), |decimal| shown(public, &decimal));
    let value_text = value.rounded(SHOWN_DECIMALS);
    let value_text = value_text.trim_end_matches('0').trim_end_matches('.');
    (is.holds(value, threshold), format!("{what} {value_text}, where {needed} {threshold_text} is needed"))
}

/// Follows a JSON pointer by hand, since a parsed value would pass through a float.
fn number_at(text: &str, pointer: &str) -> Option<Fraction> {
    let mut value: &RawValue = json::parse(text.as_bytes()).ok()?;
    for token in pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~")) {
        value = match serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get()) {
            Ok(fields) => fields.get(&token).copied()?,
            Err(_) => serde_json::from_str::<Vec<&RawValue>>(value.get())
                .ok()?
                .get(token.parse::<usize>().ok()?)
                .copied()?,
        };
    }
    value.get().trim_matches('"').parse().ok()
}
