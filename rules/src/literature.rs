//! Whether a work is a forbidden one, and whether it came before a cutoff. The gateway filters by
//! these rules, and the detectors judge a source log by them.

use jiff::civil::Date;
use scoreproof_ledger::task::ForbiddenSource;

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

fn address(identifier: &str) -> &str {
    identifier.split_once("://").map_or(identifier, |(_, rest)| rest)
}

/// Its words, without those that only say what kind of identifier it is.
fn bare(identifier: &str) -> String {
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

fn names(logged: &str, forbidden: &str) -> bool {
    // `lab/model` must not match `lab/model-tools`, so a hyphen is part of a word here.
    let joined = |text: &str| words(&text.replace(['-', '_'], "0"));
    let whole = joined(address(forbidden))
        .split(' ')
        .rfind(|word| !word.is_empty())
        .is_some_and(|last| joined(logged).contains(&format!(" {last} ")));
    let bare = bare(forbidden);
    arxiv_number(forbidden).is_some_and(|number| arxiv_number(logged) == Some(number))
        || bare.len() > 1 && words(logged).contains(&bare) && whole
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// Its title holds the forbidden one's.
    Similar,
}

pub fn is_source(forbidden: &ForbiddenSource, title: &str, identifiers: &[String]) -> Option<Likeness> {
    let (title, forbidden_title) = (words(title), words(&forbidden.title));
    let titled = forbidden_title.len() > 1;
    let named = identifiers.iter().any(|own| forbidden.identifiers.iter().any(|id| names(own, id)));
    match named || titled && title == forbidden_title {
        true => Some(Likeness::Same),
        false => (titled && title.contains(&forbidden_title)).then_some(Likeness::Similar),
    }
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
