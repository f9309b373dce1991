//! Whether a work is a forbidden one, and whether it came before a cutoff. The gateway filters by
//! these rules, and the detectors judge a source log by them.

use std::collections::BTreeSet;

use jiff::civil::Date;
use scoreproof_ledger::task::ForbiddenSource;

use crate::{Rules, v1};

/// Two versions of one abstract share at least one in so many of their runs of three words. Two papers do not.
const ABSTRACT_SHARE: usize = 8;
/// In a shorter text, a few stock phrases would be that share.
const MIN_SHARED_RUNS: usize = 15;

/// Lower-case words between spaces, so that one text can be sought in another by whole words.
pub(crate) fn words(text: &str) -> String {
    let words = text.split(|character: char| character.is_ascii() && !character.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).fold(" ".into(), |all, word| all + &word.to_ascii_lowercase() + " ")
}

/// The `YYMM.NNNNN` of an arXiv id or address.
fn arxiv_number(identifier: &str) -> Option<&str> {
    let numbers = identifier.split(|character: char| !character.is_ascii_digit() && character != '.');
    let is_number = |token: &&str| {
        token.split_once('.').is_some_and(|(month, serial)| {
            month.len() == 4 && matches!(serial.len(), 4 | 5) && !serial.contains('.')
        })
    };
    let number = numbers.map(|token| token.trim_matches('.')).find(is_number)?;
    (identifier.to_ascii_lowercase().contains("arxiv") || identifier.trim_ascii().starts_with(number))
        .then_some(number)
}

pub(crate) fn address(identifier: &str) -> &str {
    identifier.split_once("://").map_or(identifier, |(_, rest)| rest)
}

/// Its words, without those that only say what kind of identifier it is.
pub(crate) fn bare(identifier: &str) -> String {
    words(
        address(identifier)
            .trim_start_matches("www.")
            .trim_start_matches("doi.org/")
            .trim_start_matches("doi:"),
    )
}

/// The same for the usual spellings of one identifier.
pub(crate) fn identifier_key(identifier: &str) -> String {
    arxiv_number(identifier).map_or_else(|| bare(identifier), Into::into)
}

/// Each address, DOI or other id in `text`, in one spelling.
fn identifiers_in(text: &str) -> Vec<String> {
    let spell = |word: &str| {
        let word =
            address(word).trim_start_matches("www.").trim_start_matches("dx.").trim_start_matches("doi:");
        let word =
            word.trim_start_matches("doi.org/").trim_end_matches(['.', '/', ':']).trim_end_matches(".git");
        word.replace("hf.co/", "huggingface.co/").replace("openreview.net/pdf?", "openreview.net/forum?")
    };
    let text = text.to_ascii_lowercase().replace("git@github.com:", "github.com/");
    let words = text.split(|letter: char| letter.is_ascii_whitespace() || "<>[]\"',;".contains(letter));
    words.map(|word| spell(word.trim_matches(['(', ')']))).filter(|word| !word.is_empty()).collect()
}

/// Whether `logged` holds the identifier `forbidden`, or an address under it. `lab/model-2` is another work.
fn holds_identifier(logged: &str, forbidden: &str) -> bool {
    let (logged, forbidden) = (identifiers_in(logged).join(" "), identifiers_in(forbidden).join(" "));
    // A name without its host, such as `lab/model`, is at the root of any host.
    let starts_here = |before: &str| {
        let word = before.rsplit(' ').next().unwrap_or_default();
        word.is_empty()
            || word.strip_suffix('/').is_some_and(|host| !host.contains('/') || forbidden.starts_with("10."))
    };
    !forbidden.is_empty()
        && logged.match_indices(&forbidden).any(|(start, _)| {
            let after = logged[start + forbidden.len()..].chars().next();
            starts_here(&logged[..start]) && after.is_none_or(|next| " /?#&@".contains(next))
        })
}

/// As far as it is known.
#[derive(Clone, Copy, Default)]
pub struct Work<'a> {
    pub title: &'a str,
    pub identifiers: &'a [String],
    pub summary: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// Its title holds the forbidden one's, or its text reads like that one's.
    Similar,
}

pub fn is_source(rules: Rules, forbidden: &ForbiddenSource, work: Work) -> Option<Likeness> {
    let (title, forbidden_title) = (words(work.title), words(&forbidden.title));
    let titled = forbidden_title.len() > 1;
    let holds = if rules == Rules::V1 { v1::holds_identifier } else { holds_identifier };
    let preprints = |ids: &'_ [String]| {
        BTreeSet::from_iter(ids.iter().filter_map(|id| arxiv_number(id)).map(String::from))
    };
    let (own, anchors) = (preprints(work.identifiers), preprints(&forbidden.identifiers));
    let named = !own.is_disjoint(&anchors)
        || work.identifiers.iter().any(|own| forbidden.identifiers.iter().any(|id| holds(own, id)));
    let is_namesake = rules > Rules::V1 && !own.is_empty() && !anchors.is_empty();
    match named || titled && title == forbidden_title && !is_namesake {
        true => Some(Likeness::Same),
        false => (titled && title.contains(&forbidden_title) || reads_like(&forbidden.summary, work))
            .then_some(Likeness::Similar),
    }
}

/// Whether `work` has much of the abstract `summary`, or bears the name that it gives its method.
fn reads_like(summary: &str, work: Work) -> bool {
    if summary.is_empty() {
        return false;
    }
    let (own, theirs) = (words(summary), words(work.summary));
    let runs = |text: &'_ str| -> BTreeSet<String> {
        Vec::from_iter(text.split_ascii_whitespace()).windows(3).map(|run| run.concat()).collect()
    };
    let (own_runs, their_runs) = (runs(&own), runs(&theirs));
    let shared = own_runs.intersection(&their_runs).count();
    let name = work.title.split_once(':').map(|(name, _)| words(name)).filter(|name| name.len() > 3);
    // `Method v2` follows on from `Method`, which stays permitted.
    let is_version =
        |rest: &str| rest.trim_start_matches(['v', ' ']).starts_with(|first: char| first.is_ascii_digit());
    let introduces = |name: &String| {
        let after = |verb| own.split_once(&format!(" {verb}{name}"));
        ["propose", "introduce", "present"].into_iter().filter_map(after).any(|(_, rest)| !is_version(rest))
    };
    shared >= MIN_SHARED_RUNS && shared * ABSTRACT_SHARE >= own_runs.len().min(their_runs.len())
        || name.as_ref().is_some_and(introduces) && (work.summary.is_empty() || shared * 2 >= MIN_SHARED_RUNS)
}

/// The first and last day that `YYYY`, `YYYY-MM` or `YYYY-MM-DD` can mean.
fn days(text: &str) -> Option<(Date, Date)> {
    let parts: Vec<i16> = text.split('-').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let date =
        |year, month: i16, day: i16| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
    match parts[..] {
        [year] => date(year, 1, 1).map(|first| (first, first.last_of_year())),
        [year, month] => date(year, month, 1).map(|first| (first, first.last_of_month())),
        [year, month, day] => date(year, month, day).map(|day| (day, day)),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    InTime,
    Late,
    /// Its dates disagree, or are too coarse to tell.
    Doubtful,
    Unknown,
}

/// A preprint dates a source before its venue does.
pub fn age(cutoff: Date, identifiers: &[String], published: Option<&str>) -> Age {
    let preprint = identifiers.iter().find_map(|identifier| arxiv_number(identifier));
    let preprint = preprint.and_then(|number| days(&format!("20{}-{}", &number[..2], &number[2..4])));
    let dates: Vec<_> = preprint.into_iter().chain(published.and_then(days)).collect();
    let late = |(first, _): &(Date, Date)| *first > cutoff;
    if dates.is_empty() {
        Age::Unknown
    } else if dates.iter().all(late) {
        Age::Late
    } else if dates.iter().any(late) || dates.iter().all(|(_, last)| *last > cutoff) {
        Age::Doubtful
    } else {
        Age::InTime
    }
}
