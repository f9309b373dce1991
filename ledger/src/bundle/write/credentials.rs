//! Finds what must not go out, in input of any size: credentials, and quotes of evaluator-only text.

use std::io::{self, Read};

use regex::bytes::Regex;

use self::Test::{Always, HasDigit, StartsWord, WholeWord};
use super::fingerprints::Fingerprints;
use super::quotes::HiddenText;
use super::unpacking;
use crate::SecretKey;

/// What else must hold of a match for it to count.
#[derive(Clone, Copy)]
enum Test {
    Always,
    /// It does not start inside a word, as in `task-...`.
    StartsWord,
    /// Nor does it end inside one, as a stretch of base64 would.
    WholeWord,
    /// It has a digit, unlike a variable's name or a placeholder.
    HasDigit,
}

/// Each pattern starts with fixed text, which is what makes the search fast.
const SHAPES: &[(&str, Test, &str)] = &[
    ("an Anthropic key", StartsWord, r"sk-ant-[\w-]{20,200}"),
    (
        "an OpenAI-style key",
        StartsWord,
        r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,200}|[[:alnum:]]{20,200})",
    ),
    ("an AWS access key", WholeWord, r"(?:AKIA|ASIA)[A-Z0-9]{16}"),
    ("a Google API key", WholeWord, r"AIzaSy[\w-]{33}"),
    ("a GitHub token", StartsWord, r"gh[pousr]_[[:alnum:]]{36,200}|github_pat_\w{22,200}"),
    ("a GitLab token", StartsWord, r"glpat-[\w-]{20,200}"),
    ("a Hugging Face token", WholeWord, r"hf_[[:alnum:]]{34,40}"),
    ("a Groq key", WholeWord, r"gsk_[[:alnum:]]{48,56}"),
    ("a Slack token", StartsWord, r"xox[abprs]-[\w-]{20,200}"),
    ("a private key", Always, r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\w+/=\s\\]{0,200}"),
    ("a bearer token", HasDigit, r"Bearer [\w.~+/-]{24,200}"),
    ("a password in an address", Always, r"://[\w.%-]{1,64}:[\w.~%!+=-]{6,128}@[[:alnum:]]"),
    (
        "a secret in a setting",
        HasDigit,
        r#"(?:API_KEY|api_key|_TOKEN|ACCESS_KEY|access_key)\\?["']? ?[=:] ?\\?["']?[\w/+-]{24,200}"#,
    ),
];
/// Longer than any match or quote, with the byte on either side of it.
const OVERLAP_BYTES: usize = 1024;
pub(super) const QUOTE: &str = "a quote of evaluator-only text";
const CHUNK_BYTES: u64 = 1 << 20;

pub struct Scanner {
    any: Regex,
    shapes: Vec<(&'static str, Test, Regex)>,
    pub(super) handed_out: Option<Fingerprints>,
    pub(super) hidden: HiddenText,
}

pub struct Sighting {
    /// The member that it is in, where the input is an archive.
    pub member: Option<String>,
    pub what: &'static str,
    /// Counts from 1.
    pub line: u64,
    /// Stands for the text, which is never shown.
    pub fingerprint: String,
}

impl Scanner {
    /// It also looks for `keys` themselves, which an agent without isolation could have read.
    pub fn new(keys: &[SecretKey]) -> Self {
        let keys = keys.iter().map(|key| ("this ledger's private key", Always, hex::encode(key.seed())));
        let shapes: Vec<_> =
            SHAPES.iter().map(|&(what, test, pattern)| (what, test, pattern.into())).chain(keys).collect();
        let compile = |pattern: &str| Regex::new(&format!("(?-u){pattern}")).expect("the patterns are fixed");
        Self {
            any: compile(&shapes.iter().map(|(.., pattern)| &**pattern).collect::<Vec<_>>().join("|")),
            shapes: shapes
                .iter()
                .map(|(what, test, pattern)| (*what, *test, compile(&format!("^(?:{pattern})$"))))
                .collect(),
            handed_out: None,
            hidden: HiddenText::default(),
        }
    }

    /// Reads all of `input`, which has `size` bytes, and whatever is packed inside it.
    pub fn scan(&self, input: impl Read, size: u64, mut seen: impl FnMut(Sighting)) -> io::Result<()> {
        let mut window = Vec::with_capacity(size.min(CHUNK_BYTES) as usize + OVERLAP_BYTES + 2);
        let whole = unpacking::search_all(input, size, &mut |member, text| {
            self.scan_text(text, &mut window, &mut |what, line, fingerprint| {
                seen(Sighting { member: member.map(Into::into), what, line, fingerprint });
            })
        })?;
        if !whole && (self.handed_out.is_some() || !self.hidden.is_empty()) {
            let what = "an archive that unpacks too far to be searched";
            seen(Sighting { member: None, what, line: 1, fingerprint: fingerprint(&size.to_le_bytes()) });
        }
        Ok(())
    }

    fn scan_text(
        &self,
        input: &mut dyn Read,
        window: &mut Vec<u8>,
        seen: &mut dyn FnMut(&'static str, u64, String),
    ) -> io::Result<()> {
        let overlap = OVERLAP_BYTES.max(self.handed_out.as_ref().map_or(0, Fingerprints::reach));
        // `line` is that of `window[0]`, and the search for shapes goes on at `from`.
        let (mut from, mut line) = (0, 1);
        window.clear();
        loop {
            let ended = input.take(CHUNK_BYTES).read_to_end(window)? < CHUNK_BYTES as usize;
            let settled = if ended { window.len() } else { window.len().saturating_sub(overlap).max(2) };
            let mut found = Vec::new();
            while let Some(shape) = self.any.find_at(window, from).filter(|shape| shape.start() < settled) {
                let what = self.classify(window, shape.range());
                from = if what.is_some() { shape.end() } else { shape.start() + 1 };
                found.extend(what.map(|what| (shape.start(), what, fingerprint(shape.as_bytes()))));
            }
            for (at, name) in self.handed_out.iter().flat_map(|known| known.find(window)) {
                found.push((at, "a credential that an agent was given", name.into()));
            }
            if !self.hidden.is_empty() {
                let quotes = self.hidden.find(window).into_iter();
                found.extend(quotes.map(|(at, words)| (at, QUOTE, fingerprint(&words.to_le_bytes()))));
            }
            found.sort();
            let (mut counted, mut its_line) = (0, line);
            for (at, what, fingerprint) in found {
                its_line += newlines(&window[std::mem::replace(&mut counted, at)..at]);
                seen(what, its_line, fingerprint);
            }
            if ended {
                return Ok(());
            }
            let dropped = settled - 2;
            line += newlines(&window[..dropped]);
            from = from.max(settled) - dropped;
            window.drain(..dropped);
        }
    }

    fn classify(&self, window: &[u8], range: std::ops::Range<usize>) -> Option<&'static str> {
        let (before, text) = (&window[..range.start], &window[range.clone()]);
        let (what, test, _) = self.shapes.iter().find(|(.., shape)| shape.is_match(text))?;
        // Inside a JSON string, a line starts after the letter of `\n`.
        let starts_word = !before.last().is_some_and(u8::is_ascii_alphanumeric)
            || matches!(before, [.., b'\\', b'n' | b'r' | b't']);
        let counts = match test {
            Always => true,
            StartsWord => starts_word,
            WholeWord => starts_word && !window.get(range.end).is_some_and(u8::is_ascii_alphanumeric),
            HasDigit => text.iter().any(u8::is_ascii_digit),
        };
        counts.then_some(what)
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

fn fingerprint(text: &[u8]) -> String {
    hex::encode(&blake3::derive_key("scoreproof credential", text)[..6])
}
