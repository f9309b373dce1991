//! One cell's text: its marks, and the number in it.

use std::sync::LazyLock;

use regex::Regex;
use scoreproof_ledger::Fraction;

use crate::printed::Printed;

/// A spreadsheet's last digits are the noise of binary floating point.
const SIGNIFICANT_DIGITS: usize = 12;
const MAX_NUMBER_BYTES: usize = 80;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ [↑↓▲▼~≈]? \s* (?<sign>[-+−–]?) \s*
        (?<digits> [0-9]{1,3} (?:[\s'’][0-9]{3})+ (?:[.,][0-9]+)? | [0-9][0-9.,]* | [.,][0-9]+ )
        (?: [eE] (?<exponent>[-+]?[0-9]{1,2}) )? \s* (?<percent>%?) \s*
        (?<spread> \(? (?:±|\+/?-) \s* [0-9.,]+ \s* %? \)? )?
        (?: \s* (?: [*†‡§¶↑↓▲▼¹²³⁴⁵ᵃᵇᶜ] | \[\^?[0-9a-z]{1,3}\] | \([-+−↑↓][0-9.,]+%?\) ) )* $";
    Regex::new(pattern).expect("the pattern is valid")
});
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)<sup>[^<]*</sup>|</?(?:b|i|u|em|strong|ins|mark|span|sub|br)\b[^<>]*>|&nbsp;")
        .expect("the pattern is valid")
});

/// Which of `.` and `,` a table uses as its decimal mark.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Notation {
    point: bool,
    comma: bool,
}

/// The text without emphasis, a spreadsheet's quoting or odd spaces.
pub(super) fn plain(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.') {
        return text.into();
    }
    let text = TAG.replace_all(text, " ").replace("**", "").replace(['\u{200b}', '\u{feff}', '\u{200e}'], "");
    // East Asian keyboards type full-width forms, which stand at a fixed distance from ASCII.
    let narrow =
        |wide| if ('！'..='～').contains(&wide) { char::from((wide as u32 - 0xfee0) as u8) } else { wide };
    let text: String = text.chars().map(narrow).collect();
    let mut text = text.trim();
    for (open, close) in
        [("=\"", "\""), ("\"", "\""), ("__", "__"), ("_", "_"), ("*", "*"), ("`", "`"), ("$", "$"), ("'", "")]
    {
        text = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).unwrap_or(text);
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether it is one of the ways to say that there is no value.
pub(super) fn is_missing(text: &str) -> bool {
    const WORDS: &[&str] = &["n/a", "#n/a", "n.a.", "na", "n.d.", "nan", "null", "none", "nil", "tbd", "\\n"];
    text.chars().all(|character| "-–—−?./×✗ ".contains(character))
        || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// A number, or several with slashes between them.
pub(super) fn is_numeric(text: &str) -> bool {
    text.len() <= MAX_NUMBER_BYTES
        && (NUMBER.is_match(text) || text.split('/').all(|part| NUMBER.is_match(part.trim())))
}

/// `1,234` and `1.234` mean one thing in English and another in German.
fn could_group_thousands(digits: &str, mark: char) -> bool {
    let mut groups = digits.split(mark);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|group| group.len() == 3)
}

/// The last `.` or `,`, and whether the digits alone settle that it is the decimal mark.
fn last_mark(digits: &str) -> Option<(char, bool)> {
    let mark = digits.chars().rfind(|character| matches!(character, '.' | ','))?;
    Some((mark, (digits.contains('.') && digits.contains(',')) || !could_group_thousands(digits, mark)))
}

impl Notation {
    pub fn of<'a>(cells: impl Iterator<Item = &'a String>) -> Self {
        let mut notation = Self::default();
        for parts in cells.filter_map(|text| NUMBER.captures(text)) {
            match last_mark(&parts["digits"]) {
                Some(('.', true)) => notation.point = true,
                Some((_, true)) => notation.comma = true,
                _ => {}
            }
        }
        notation
    }

    /// `None` for a missing value. The error says why the text is no number, or more than one.
    pub fn read(self, text: &str) -> Result<Option<Printed>, String> {
        if is_missing(text) {
            return Ok(None);
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err("it is not UTF-8 text; save the file as CSV UTF-8".into());
        }
        let no_number = || format!("`{text:.40}` is not a number");
        let parts = NUMBER.captures(text).filter(|_| text.len() <= MAX_NUMBER_BYTES).ok_or_else(no_number)?;
        let digits: String = parts["digits"].chars().filter(|c| matches!(c, '0'..='9' | '.' | ',')).collect();
        let (whole, part) = match last_mark(&digits) {
            Some((mark, settled)) if settled || self.is_decimal(mark, &digits)? => {
                digits.rsplit_once(mark).ok_or_else(no_number)?
            }
            _ => (digits.as_str(), ""),
        };
        if whole.chars().find(|c| !c.is_ascii_digit()).is_some_and(|mark| !could_group_thousands(whole, mark))
        {
            return Err(no_number());
        }
        let sign = if matches!(&parts["sign"], "" | "+") { "" } else { "-" };
        let exponent: i32 =
            parts.name("exponent").and_then(|exponent| exponent.as_str().parse().ok()).unwrap_or(0);
        let whole = whole.replace(['.', ','], "");
        let mut value: Fraction =
            format!("{sign}0{whole}.{part}e{exponent}").parse().map_err(|_| no_number())?;
        let mut decimals = (part.len() as i32 - exponent).max(0) as u32;
        let noise = format!("{whole}{part}").trim_start_matches('0').len().saturating_sub(SIGNIFICANT_DIGITS);
        if noise > 0 {
            let cleaned = value.rounded(decimals.saturating_sub(noise as u32));
            decimals = cleaned.split_once('.').map_or(0, |(_, part)| part.trim_end_matches('0').len() as u32);
            value = cleaned.parse().map_err(|_| no_number())?;
        }
        let (percent, spread) = (!parts["percent"].is_empty(), parts.name("spread").is_some());
        Ok(Some(Printed {
            text: value.rounded(decimals) + &parts["percent"],
            value: value.0,
            decimals,
            percent,
            spread,
        }))
    }

    /// Decides a mark that could also group thousands, by the rest of the table.
    fn is_decimal(self, mark: char, digits: &str) -> Result<bool, String> {
        match (mark, self.point, self.comma) {
            _ if digits.matches(mark).count() > 1 => Ok(false),
            ('.', _, false) | (',', false, true) => Ok(true),
            ('.', false, true) | (',', true, false) => Ok(false),
            _ => Err(format!(
                "`{digits}` is ambiguous: its `{mark}` may be a decimal mark or may group thousands"
            )),
        }
    }
}
