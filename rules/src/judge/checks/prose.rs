//! Seeks a section or a phrase in a text, a line at a time.

use std::collections::VecDeque;
use std::io::{self, BufRead as _, Read as _};

use scoreproof_ledger::{At as _, Error, Result};

use crate::frozen::{MAX_READ_BYTES, Text};

/// The first thing that `find` makes of a line and its number. The rest is read too, so that damage shows.
fn find_in_lines(mut text: Text, mut find: impl FnMut(u64, &str) -> Option<u64>) -> Result<Option<u64>> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        match text.by_ref().take(MAX_READ_BYTES + 1).read_until(b'\n', &mut line).at("a text")? as u64 {
            0 => break,
            read if read > MAX_READ_BYTES => {
                return Err(Error::PastLimit("a text has a line of over 64 MiB".into()));
            }
            _ => {}
        }
        if let Some(found) = find(number, &String::from_utf8_lossy(&line)) {
            return io::copy(&mut text, &mut io::sink()).at("a text").map(|_| Some(found));
        }
    }
    Ok(None)
}

fn same_words(one: &str, other: &str) -> bool {
    let words = |text| str::split_ascii_whitespace(text).map(str::to_ascii_lowercase);
    words(one).eq(words(other))
}

/// The line of a Markdown heading that has text under it. Numbering such as `2.1` and emphasis are passed over.
pub(super) fn section(text: Text, wanted: &str) -> Result<Option<u64>> {
    let mut open: Option<(u64, usize)> = None;
    find_in_lines(text, |number, line| {
        let line = line.trim_ascii();
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        if level == 0 {
            return open.filter(|_| !line.is_empty()).map(|(number, _)| number);
        }
        open = open.filter(|(_, open_level)| level > *open_level);
        let title = title.trim_matches(['#', '*', '_', ':', ' ']);
        let unnumbered = title
            .trim_start_matches(|character: char| character.is_ascii_digit() || ".) *_".contains(character));
        if same_words(title, wanted) || same_words(unnumbered, wanted) {
            open = open.or(Some((number, level)));
        }
        None
    })
}

fn squeeze(text: &str, into: &mut Vec<u8>) {
    for word in text.split_ascii_whitespace() {
        into.extend(word.bytes().map(|byte| byte.to_ascii_lowercase()).chain([b' ']));
    }
}

/// The line on which `wanted` starts, even if it runs over a line break.
pub(super) fn phrase(text: Text, wanted: &str) -> Result<Option<u64>> {
    let mut needle = Vec::new();
    squeeze(wanted.trim_end(), &mut needle);
    let finder = memchr::memmem::Finder::new(needle.trim_ascii_end());
    // The last lines, as far back as the phrase could reach, each with its length there and its number.
    let (mut recent, mut lines) = (Vec::new(), VecDeque::new());
    find_in_lines(text, |number, line| {
        let before = recent.len();
        squeeze(line, &mut recent);
        lines.push_back(Some((recent.len() - before, number)).filter(|(length, _)| *length > 0)?);
        if let Some(mut start) = finder.find(&recent) {
            let mut holds_it = |length| start.checked_sub(length).map(|left| start = left).is_none();
            return lines.iter().find(|(length, _)| holds_it(*length)).map(|(_, number)| *number);
        }
        while let Some((length, _)) = lines.pop_front_if(|(length, _)| recent.len() - *length >= needle.len())
        {
            recent.drain(..length);
        }
        None
    })
}
