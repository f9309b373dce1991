//! Signed notes: a text, a blank line, and lines of `— NAME base64(key id ‖ signature)`.
//!
//! See <https://c2sp.org/signed-note> and <https://c2sp.org/tlog-cosignature>.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;

use crate::{PublicKey, Sha256, Signature};

pub const MAX_NOTE_BYTES: usize = 128 * 1024;
const MAX_SIGNATURES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoteError {
    #[error("it is not a signed note: {0}")]
    Malformed(&'static str),
    #[error("it has no signature by {0}")]
    NotSigned(String),
    #[error("its signature by {0} does not hold")]
    BadSignature(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// Signs the text.
    Log = 1,
    /// Signs the text and a time.
    Witness = 4,
}

/// A named public key, written `NAME+ID+base64(kind ‖ key)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifierKey {
    pub name: String,
    pub kind: KeyKind,
    pub key: PublicKey,
}

impl VerifierKey {
    pub fn is_valid_name(name: &str) -> bool {
        !name.is_empty() && !name.contains(|c: char| c == '+' || c.is_whitespace() || c.is_control())
    }

    fn tagged(&self) -> Vec<u8> {
        [&[self.kind as u8], self.key.0.as_slice()].concat()
    }

    fn id(&self) -> [u8; 4] {
        let [a, b, c, d, ..] = Sha256::of(&[self.name.as_bytes(), b"\n", &self.tagged()].concat()).0;
        [a, b, c, d]
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}+{}", self.name, hex::encode(self.id()), BASE64_STANDARD.encode(self.tagged()))
    }
}

impl FromStr for VerifierKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const SHAPE: &str = "a verifier key has the form NAME+ID+BASE64";
        let (name, rest) = text.split_once('+').filter(|(name, _)| Self::is_valid_name(name)).ok_or(SHAPE)?;
        let (id, tagged) = rest.split_once('+').ok_or(SHAPE)?;
        let tagged = BASE64_STANDARD.decode(tagged).map_err(|_| "the key is cut short or is not base64")?;
        let (kind, key) = match tagged.split_first() {
            Some((1, key)) => (KeyKind::Log, key),
            Some((4, key)) => (KeyKind::Witness, key),
            _ => return Err("only Ed25519 keys are supported"),
        };
        let key = PublicKey(key.try_into().map_err(|_| "an Ed25519 key has 32 bytes")?);
        let parsed = Self { name: name.into(), kind, key };
        if !id.eq_ignore_ascii_case(&hex::encode(parsed.id())) {
            return Err("the key's id does not match its name and bytes, so a part of it has been changed");
        }
        key.verifier().map(|_| parsed).ok_or("the key is weak, or is no Ed25519 key")
    }
}

crate::json::serde_as_text!(VerifierKey);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignatureLine {
    pub name: String,
    id: [u8; 4],
    bytes: Vec<u8>,
}

impl SignatureLine {
    /// Parses lines that each end in a newline, such as a witness's reply.
    pub fn parse_all(lines: &str) -> Result<Vec<Self>, NoteError> {
        let parse = |line: &str| {
            let (name, encoded) = line.strip_prefix("— ")?.strip_suffix('\n')?.split_once(' ')?;
            let decoded = BASE64_STANDARD.decode(encoded).ok()?;
            let (&id, bytes) = decoded.split_first_chunk()?;
            let valid = VerifierKey::is_valid_name(name) && !bytes.is_empty();
            valid.then(|| Self { name: name.into(), id, bytes: bytes.into() })
        };
        match lines.split_inclusive('\n').map(parse).collect::<Option<Vec<_>>>() {
            Some(lines) if (1..=MAX_SIGNATURES).contains(&lines.len()) => Ok(lines),
            Some(_) => Err(NoteError::Malformed("it must have 1 to 100 signatures")),
            None => Err(NoteError::Malformed("a signature line is not `— NAME BASE64`")),
        }
    }

    pub(crate) fn is_by(&self, key: &VerifierKey) -> bool {
        self.name == key.name && self.id == key.id()
    }
}

impl fmt::Display for SignatureLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "— {} {}", self.name, BASE64_STANDARD.encode([&self.id, self.bytes.as_slice()].concat()))
    }
}

/// Parsing checks no signature, and `to_string` gives the parsed bytes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Ends in a newline.
    pub text: String,
    pub signatures: Vec<SignatureLine>,
}

impl Note {
    pub fn parse(bytes: &[u8]) -> Result<Self, NoteError> {
        if bytes.len() > MAX_NOTE_BYTES {
            return Err(NoteError::Malformed("it is past the limit of 128 KiB"));
        }
        let note = str::from_utf8(bytes).map_err(|_| NoteError::Malformed("it is not UTF-8"))?;
        if note.contains('\r') {
            return Err(NoteError::Malformed(
                "its line ends were changed to CRLF, and signed bytes are exact",
            ));
        }
        if note.contains(|c| c < ' ' && c != '\n') {
            return Err(NoteError::Malformed("it holds a control character"));
        }
        let (text, lines) =
            note.rsplit_once("\n\n").ok_or(NoteError::Malformed("no blank line ends its text"))?;
        Ok(Self { text: format!("{text}\n"), signatures: SignatureLine::parse_all(lines)? })
    }

    #[cfg(feature = "write")]
    pub fn sign(&mut self, name: &str, key: &crate::SecretKey) {
        let id = VerifierKey { name: name.into(), kind: KeyKind::Log, key: key.public() }.id();
        self.signatures.push(SignatureLine {
            name: name.into(),
            id,
            bytes: key.sign(self.text.as_bytes()).0.into(),
        });
    }

    /// A witness's line for this note.
    #[cfg(feature = "write")]
    pub fn cosignature(&self, name: &str, key: &crate::SecretKey, time: Timestamp) -> SignatureLine {
        let id = VerifierKey { name: name.into(), kind: KeyKind::Witness, key: key.public() }.id();
        let seconds = u64::try_from(time.as_second()).unwrap_or(0);
        let signature = key.sign(self.cosigned_text(seconds).as_bytes());
        SignatureLine {
            name: name.into(),
            id,
            bytes: [seconds.to_be_bytes().as_slice(), &signature.0].concat(),
        }
    }

    /// Checks every line that claims to be by `key`. For a witness, it returns the earliest time.
    pub fn verify(&self, key: &VerifierKey) -> Result<Option<Timestamp>, NoteError> {
        let lines = self.signatures.iter().filter(|line| line.is_by(key));
        let times: Option<Vec<_>> = lines.map(|line| self.verify_line(line, key)).collect();
        let times = times.ok_or_else(|| NoteError::BadSignature(key.name.clone()))?;
        times.into_iter().min().ok_or_else(|| NoteError::NotSigned(key.to_string()))
    }

    fn verify_line(&self, line: &SignatureLine, key: &VerifierKey) -> Option<Option<Timestamp>> {
        let holds = |text: &str, signature: &[u8]| {
            key.key.verifier()?.accepts(text.as_bytes(), &Signature(signature.try_into().ok()?)).then_some(())
        };
        match key.kind {
            KeyKind::Log => holds(&self.text, &line.bytes).map(|()| None),
            KeyKind::Witness => {
                let (&seconds, signature) = line.bytes.split_first_chunk()?;
                let seconds = u64::from_be_bytes(seconds);
                holds(&self.cosigned_text(seconds), signature)?;
                Timestamp::from_second(seconds.try_into().ok()?).ok().map(Some)
            }
        }
    }

    fn cosigned_text(&self, seconds: u64) -> String {
        format!("cosignature/v1\ntime {seconds}\n{}", self.text)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        self.signatures.iter().try_for_each(|line| line.fmt(f))
    }
}
