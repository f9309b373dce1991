//! One signed line of JSON: `{"sig":"BASE64","entry":{...}}`.
//!
//! The id is taken over the stored bytes of `entry`, and the signature over the id. The signature
//! stands outside the id, so a chain can be linked first and signed on all cores afterwards.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::fault::EntryFault;
use crate::id::Chain;
use crate::json::{self, Text};
use crate::{BlobId, EntryId, Error, Event, PublicKey, Result, Signature, Verifier};

pub(crate) const FORMAT_VERSION: u32 = 1;
/// A line, with its newline, is shorter than this. Anything larger is a blob.
pub const MAX_LINE_BYTES: usize = 64 * 1024;

const BEFORE_SIGNATURE: &str = r#"{"sig":""#;
const SIGNATURE_CHARACTERS: usize = 88;
const BEFORE_ENTRY: &str = r#"","entry":"#;
const FRAME_BYTES: usize = BEFORE_SIGNATURE.len() + SIGNATURE_CHARACTERS + BEFORE_ENTRY.len() + "}\n".len();
/// The NUL keeps entry signatures apart from the same key's signatures on text.
const SIGNING_PREFIX: &[u8; 20] = b"scoreproof entry v1\0";

/// A parsed entry. It has no `Deserialize`: entries come only from stored bytes.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: EntryId,
    pub chain: Chain,
    pub seq: u64,
    pub prev: Option<EntryId>,
    pub time: Timestamp,
    pub signer: PublicKey,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<Kind, Body> {
    v: u32,
    stream: Chain,
    seq: u64,
    #[serde(deserialize_with = "Option::deserialize")]
    prev: Option<EntryId>,
    time: Timestamp,
    signer: PublicKey,
    kind: Kind,
    body: Body,
    blobs: Vec<BlobId>,
}

fn signed_message(id: EntryId) -> [u8; 52] {
    let mut message = [0; 52];
    message[..20].copy_from_slice(SIGNING_PREFIX);
    message[20..].copy_from_slice(&id.0);
    message
}

/// A stored line, split and hashed but neither checked nor parsed.
pub struct Line<'a> {
    stored: &'a [u8],
    signature: Signature,
    pub id: EntryId,
}

impl<'a> Line<'a> {
    /// `line` comes without its newline.
    pub fn split(line: &'a [u8]) -> Result<Self, EntryFault> {
        let framed = || {
            let rest = line.strip_prefix(BEFORE_SIGNATURE.as_bytes())?;
            let (signature, rest) = rest.split_at_checked(SIGNATURE_CHARACTERS)?;
            let stored = rest.strip_prefix(BEFORE_ENTRY.as_bytes())?.strip_suffix(b"}")?;
            Some(Self {
                stored,
                signature: str::from_utf8(signature).ok()?.parse().ok()?,
                id: EntryId::of(stored),
            })
        };
        framed().ok_or(EntryFault::NotAnEntry)
    }

    pub fn check_signature(&self, key: &Verifier) -> Result<(), EntryFault> {
        key.accepts(&signed_message(self.id), &self.signature).then_some(()).ok_or(EntryFault::BadSignature)
    }

    /// Splits `lines`, and says of each whether its signature holds. They are checked together. `key` gives each one's by its number.
    pub fn check_each<'key>(
        lines: &[(u64, &'a [u8])],
        key: impl Fn(u64) -> Option<&'key Verifier>,
    ) -> Vec<Result<(Self, bool), EntryFault>> {
        let split = Vec::from_iter(lines.iter().map(|(number, line)| {
            Self::split(line).map(|line| (key(*number), signed_message(line.id), line))
        }));
        let signed = split
            .iter()
            .flatten()
            .filter_map(|(key, message, line)| Some(((*key)?, &message[..], &line.signature)));
        let mut holds = Verifier::accepts_each(&Vec::from_iter(signed)).into_iter();
        split
            .into_iter()
            .map(|split| split.map(|(key, _, line)| (line, key.is_some() && holds.next() == Some(true))))
            .collect()
    }

    pub fn parse(&self) -> Result<Entry, EntryFault> {
        let stored: Stored<Text, &RawValue> =
            json::parse(self.stored).map_err(|error| self.explain(&error))?;
        if stored.v != FORMAT_VERSION {
            return Err(EntryFault::UnknownVersion(stored.v));
        }
        let event = Event::decode(&stored.kind.0, stored.body, &stored.blobs)
            .map_err(|error| EntryFault::Malformed(format!("its `{}` body: {error}", stored.kind.0)))?;
        if event.blobs() != stored.blobs {
            return Err(EntryFault::Malformed("`blobs` differs from the blobs that its body names".into()));
        }
        let Stored { stream: chain, seq, prev, time, signer, .. } = stored;
        Ok(Entry { id: self.id, chain, seq, prev, time, signer, event })
    }

    /// A later format may have other fields; then its version is the news, not the field.
    fn explain(&self, error: &serde_json::Error) -> EntryFault {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        match serde_json::from_slice(self.stored) {
            Ok(Versioned { v }) if v != FORMAT_VERSION => EntryFault::UnknownVersion(v),
            _ => EntryFault::Malformed(error.to_string()),
        }
    }
}

/// An entry with its place in a chain and its id, not yet signed.
pub struct Unsigned {
    #[cfg_attr(not(feature = "write"), expect(dead_code))]
    stored: Vec<u8>,
    pub entry: Entry,
}

impl Unsigned {
    pub fn new(
        chain: Chain,
        seq: u64,
        prev: Option<EntryId>,
        time: Timestamp,
        signer: PublicKey,
        event: Event,
    ) -> Result<Self> {
        let (kind, body, blobs) = (event.kind(), &event, event.blobs());
        let mut stored = Vec::with_capacity(1000);
        let fields = Stored { v: FORMAT_VERSION, stream: chain, seq, prev, time, signer, kind, body, blobs };
        serde_json::to_writer(&mut stored, &fields).expect("events have string keys and no fallible fields");
        let bytes = stored.len() + FRAME_BYTES;
        if bytes >= MAX_LINE_BYTES {
            return Err(Error::EntryTooLarge { kind: kind.into(), bytes });
        }
        let entry = Entry { id: EntryId::of(&stored), chain, seq, prev, time, signer, event };
        Ok(Self { stored, entry })
    }

    /// Refuses an entry that readers would, since nothing can be taken out of a chain again.
    #[cfg(feature = "write")]
    pub(crate) fn read_back(self) -> Result<Self> {
        let line = Line { stored: &self.stored, signature: Signature([0; 64]), id: self.entry.id };
        match if self.stored.contains(&b'\n') { Err(EntryFault::NotAnEntry) } else { line.parse() } {
            Ok(_) => Ok(self),
            Err(fault) => Err(Error::Unreadable { kind: self.entry.event.kind().into(), fault }),
        }
    }

    /// The finished line, with its newline.
    #[cfg(feature = "write")]
    pub fn sign(&self, key: &crate::SecretKey) -> Vec<u8> {
        Self::sign_each(std::slice::from_ref(self), key)
    }

    /// The finished lines in order, signed on all cores.
    #[cfg(feature = "write")]
    pub(crate) fn sign_all(entries: &[Self], key: &crate::SecretKey) -> Vec<u8> {
        /// Fewer entries than this are signed faster than a thread starts.
        const SIGNATURES_PER_JOB: usize = 32;
        let sign = |entries: &[Self]| Self::sign_each(entries, key);
        crate::parallel::map_chunks(entries, SIGNATURES_PER_JOB, *crate::parallel::CORES, sign).concat()
    }

    #[cfg(feature = "write")]
    fn sign_each(entries: &[Self], key: &crate::SecretKey) -> Vec<u8> {
        let mut lines =
            Vec::with_capacity(entries.iter().map(|entry| entry.stored.len() + FRAME_BYTES).sum());
        for Self { stored, entry } in entries {
            let signature = key.sign(&signed_message(entry.id)).to_string();
            for part in
                [BEFORE_SIGNATURE.as_bytes(), signature.as_bytes(), BEFORE_ENTRY.as_bytes(), stored, b"}\n"]
            {
                lines.extend_from_slice(part);
            }
        }
        lines
    }
}

pub(crate) fn check_signature(line: &[u8], entry: &Entry) -> Result<()> {
    let key = entry.signer.verifier().ok_or(EntryFault::BadSignature);
    key.and_then(|key| Line::split(line)?.check_signature(&key)).map_err(|fault| Error::DamagedEntry {
        chain: entry.chain,
        seq: entry.seq,
        fault,
    })
}
