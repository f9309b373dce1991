//! The numbers in a result file of any layout, each with the words that say what it is.

use std::collections::BTreeMap;

/// A label keeps only its end, so that deep nesting costs no more than the file's size.
const MAX_LABEL_BYTES: usize = 240;
/// Numbers under further labels are kept without one.
const MAX_LABELS: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) struct Printed {
    pub value: f64,
    /// One in its last printed place.
    pub unit: f64,
}

impl Printed {
    pub fn parse(text: &str) -> Option<Self> {
        let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let decimals = mantissa.split_once('.').map_or(0, |(_, part)| part.len() as i64);
        // Parsed, since a power may differ in its last bit from one machine to the next.
        let unit = format!("1e{}", exponent.parse::<i64>().ok()?.saturating_sub(decimals)).parse().ok()?;
        Some(Self { value, unit })
    }
}

#[derive(Default)]
pub(super) struct Numbers {
    /// A label is lower-case words, with a space on each side of each.
    pub by_label: BTreeMap<String, Vec<Printed>>,
    /// The words that no number follows.
    pub rest: String,
}

enum Token<'a> {
    Word(&'a str),
    Number(Printed),
    Mark(u8),
}

impl Numbers {
    /// With a `delimiter`, the first line names the columns.
    pub fn read(text: &str, delimiter: Option<u8>) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace('−', "-").replace('²', "2").replace("^2", "2");
        let (text, mut numbers) = (text.to_ascii_lowercase(), Self::default());
        match delimiter {
            Some(delimiter) => numbers.read_table(&text, delimiter),
            None => numbers.read_text(&text),
        }
        numbers
    }

    fn add(&mut self, label: &str, number: Printed) {
        let label = &label[label.ceil_char_boundary(label.len().saturating_sub(MAX_LABEL_BYTES))..];
        let has_room = self.by_label.len() < MAX_LABELS;
        match self.by_label.get_mut(label) {
            Some(known) => known.push(number),
            None => self.by_label.entry(if has_room { label } else { " " }.into()).or_default().push(number),
        }
    }

    /// A key labels what follows it and all that it opens. In prose, a line's words so far do.
    fn read_text(&mut self, text: &str) {
        let (mut label, mut opened) = (String::from(" "), Vec::<(usize, u8)>::new());
        // Where the words since the last number start, if any have come.
        let (mut fresh, mut line_ended) = (None, false);
        let (mut rest, mut is_word_end) = (text, false);
        while let Some(token) =
            next_token(&mut rest, opened.last().is_none_or(|(_, mark)| *mark != b'['), is_word_end)
        {
            let outer = opened.last().map_or(1, |(length, _)| *length);
            is_word_end = !matches!(token, Token::Mark(_));
            match token {
                Token::Word(word) => {
                    if fresh.is_none() && (line_ended || !opened.is_empty()) {
                        label.truncate(outer);
                    }
                    (fresh, line_ended) = (fresh.or(Some(label.len())), false);
                    label.extend([word, " "]);
                }
                Token::Number(number) => {
                    self.add(&label, number);
                    fresh = None;
                }
                Token::Mark(b':' | b'=') => {
                    if let Some(start) = &mut fresh {
                        label.drain(outer..std::mem::replace(start, outer));
                    }
                }
                Token::Mark(mark @ (b'{' | b'[')) => {
                    opened.push((label.len(), mark));
                    fresh = None;
                }
                Token::Mark(b'}' | b']') => {
                    self.rest += fresh.take().map_or("", |start| &label[start..]);
                    opened.pop();
                    label.truncate(opened.last().map_or(1, |(length, _)| *length));
                }
                // A key whose value is no number.
                Token::Mark(b',') if !opened.is_empty() => {
                    self.rest += fresh.take().map_or("", |start| &label[start..])
                }
                Token::Mark(mark) => line_ended |= mark == b'\n',
            }
        }
        self.rest += fresh.map_or("", |start| &label[start..]);
    }

    fn read_table(&mut self, text: &str, delimiter: u8) {
        let mut builder = csv::ReaderBuilder::new();
        let reader =
            builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
        let (mut header, mut cells) = (None, Vec::new());
        for row in reader.into_records().map_while(Result::ok) {
            let (mut names, mut words) = (Vec::new(), String::from(" "));
            for (column, mut cell) in row.iter().enumerate() {
                let (start, mut is_word_end) = (words.len(), false);
                while let Some(token) = next_token(&mut cell, true, is_word_end) {
                    is_word_end = !matches!(token, Token::Mark(_));
                    match token {
                        Token::Word(word) => words.extend([word, " "]),
                        Token::Number(number) => cells.push((column, number)),
                        Token::Mark(_) => {}
                    }
                }
                names.extend(header.is_none().then(|| words[start..].to_owned()));
            }
            words.truncate(words.floor_char_boundary(MAX_LABEL_BYTES));
            for (column, number) in cells.drain(..) {
                let name =
                    header.as_ref().and_then(|names: &Vec<String>| names.get(column)).map_or("", |name| name);
                self.add(&format!("{words}{name:.MAX_LABEL_BYTES$}"), number);
            }
            if header.is_none() {
                (self.rest, header) = (words, Some(names));
            }
        }
    }
}

/// The words of a metric's name, as a label has them.
pub(super) fn label_of(name: &str) -> String {
    crate::literature::words(&name.replace('²', "2").replace("^2", "2"))
}

/// `grouped` reads `1,234` as one number. A hyphen at a word's end is no sign.
fn next_token<'a>(rest: &mut &'a str, grouped: bool, is_word_end: bool) -> Option<Token<'a>> {
    let (text, first) = (*rest, *rest.as_bytes().first()?);
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let is_hyphen = is_word_end && !first.is_ascii_digit();
    let (token, length) = match number(text, grouped).filter(|_| !is_hyphen) {
        // It is a key, or the end of one such as `pass@1`.
        Some((_, length)) if text[length..].trim_start_matches(['"', '\'']).starts_with([':', '=']) => {
            (Token::Word(&text[..length]), length)
        }
        Some((number, length)) => (Token::Number(number), length),
        None if is_letter(&first) => {
            let length = text.bytes().take_while(is_letter).count();
            (Token::Word(&text[..length]), length)
        }
        None => (Token::Mark(first), 1),
    };
    *rest = &text[length..];
    Some(token)
}

/// The number that `text` starts with, and its length. `45/60` is one.
fn number(text: &str, grouped: bool) -> Option<(Printed, usize)> {
    let plain = |text: &str| {
        let is_digits = text.trim_start_matches(['-', '.']).starts_with(|first: char| first.is_ascii_digit());
        let (_, length) = is_digits.then(|| fast_float2::parse_partial::<f64, _>(text).ok())??;
        Some(length)
    };
    // Only a sign and a point may stand before the first digit.
    text.bytes().take(3).find(u8::is_ascii_digit)?;
    let mut length = plain(&text[..text.floor_char_boundary(400)])?;
    let is_group = |rest: &[u8]| {
        rest.first() == Some(&b',')
            && rest[1..].iter().take(4).take_while(|byte| byte.is_ascii_digit()).count() == 3
    };
    if grouped && length <= 3 && !text[..length].contains('.') {
        while length < 40 && is_group(&text.as_bytes()[length..]) {
            length += 1 + plain(&text[length + 1..])?;
        }
    }
    let own = Printed::parse(&text[..length].replace(',', ""))?;
    let below = text[length..].strip_prefix('/').and_then(|rest| Some(&rest[..plain(rest)?]));
    match below.and_then(|below| Some((Printed::parse(below)?.value, below.len()))) {
        Some((below, more)) if below != 0.0 => {
            Some((Printed { value: own.value / below, unit: 0.0 }, length + 1 + more))
        }
        _ => Some((own, length)),
    }
}
