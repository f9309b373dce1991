//! Finds text that looks like a credential, in input of any size.

use std::io::{self, Read};

use regex::bytes::Regex;

use self::Test::{Always, HasDigit, StartsWord, WholeWord};
use crate::SecretKey;
use crate::bundle::unzip::unpacked_limit;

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
/// Longer than any match, with the byte on either side of it.
const OVERLAP_BYTES: usize = 512;
const CHUNK_BYTES: u64 = 1 << 20;
/// A larger archive is searched only as the bytes that it is.
const MAX_ARCHIVE_BYTES: u64 = 1 << 30;

pub struct Scanner {
    any: Regex,
    shapes: Vec<(&'static str, Test, Regex)>,
}

pub struct Sighting {
    /// The member that it is in, where the input is a zip.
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
        }
    }

    /// Reads all of `input`, which has `size` bytes. It also looks one level into zip and gzip files.
    pub fn scan(&self, mut input: impl Read, size: u64, mut seen: impl FnMut(Sighting)) -> io::Result<()> {
        let mut magic = Vec::new();
        (&mut input).take(4).read_to_end(&mut magic)?;
        let mut input = magic.chain(input);
        let is_gzip = magic.starts_with(b"\x1f\x8b\x08");
        if !is_gzip && magic != b"PK\x03\x04" || size > MAX_ARCHIVE_BYTES {
            return self.scan_text(input, size, &mut seen);
        }
        let mut copy = tempfile::NamedTempFile::new()?;
        io::copy(&mut input, &mut copy)?;
        self.scan_text(copy.reopen()?, size, &mut seen)?;
        // A damaged archive is evidence like any other, so what unpacks of it is all that is searched.
        if is_gzip {
            let unpacked = flate2::read::MultiGzDecoder::new(copy.reopen()?).take(unpacked_limit(size));
            self.scan_text(UntilError(unpacked), size, &mut seen)?;
        } else if let Ok(mut zip) = zip::ZipArchive::new(io::BufReader::new(copy.reopen()?)) {
            let mut room = unpacked_limit(size);
            for index in 0..zip.len() {
                let Ok(member) = zip.by_index(index) else { continue };
                let name = String::from_utf8_lossy(member.name_raw()).into_owned();
                let mut seen = |sighting| seen(Sighting { member: Some(name.clone()), ..sighting });
                let mut member = member.take(room);
                self.scan_text(UntilError(&mut member), 0, &mut seen)?;
                room = member.limit();
            }
        }
        Ok(())
    }

    fn scan_text(&self, mut input: impl Read, size: u64, seen: &mut impl FnMut(Sighting)) -> io::Result<()> {
        let mut window = Vec::with_capacity(size.min(CHUNK_BYTES) as usize + OVERLAP_BYTES + 2);
        // `line` is that of `window[counted]`, and the search goes on at `from`.
        let (mut from, mut line) = (0, 1);
        loop {
            let ended = (&mut input).take(CHUNK_BYTES).read_to_end(&mut window)? < CHUNK_BYTES as usize;
            let settled = if ended { window.len() } else { window.len() - OVERLAP_BYTES };
            let mut counted = 0;
            while let Some(found) = self.any.find_at(&window, from).filter(|found| found.start() < settled) {
                let Some(what) = self.classify(&window, found.range()) else {
                    from = found.start() + 1;
                    continue;
                };
                line += newlines(&window[counted..found.start()]);
                (counted, from) = (found.start(), found.end());
                let fingerprint =
                    hex::encode(&blake3::derive_key("scoreproof credential", found.as_bytes())[..6]);
                seen(Sighting { member: None, what, line, fingerprint });
            }
            if ended {
                return Ok(());
            }
            let dropped = settled - 2;
            line = line + newlines(&window[counted.min(dropped)..dropped])
                - newlines(&window[dropped..counted.max(dropped)]);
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

struct UntilError<R>(R);

impl<R: Read> Read for UntilError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).unwrap_or(0))
    }
}
