//! Trust policies: the logs that a reader trusts, and the witnesses that must cosign them.
//!
//! See <https://c2sp.org/tlog-policy>. A key may also be bare hex, as in Sigsum's policies.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;

use super::{KeyKind, Note, NoteError, VerifierKey, log_key};
use crate::catalog::Catalog;
use crate::{EntryId, PublicKey, Reader};

pub const MAX_POLICY_BYTES: usize = 1 << 20;
/// Starts a line that pins entries from before a rotation. To other readers of policies it is a comment.
const EARLIER: &str = "#earlier";
/// As many as leave room in a policy.
const MAX_EARLIER: usize = 25_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyError {
    #[error("line {line}: {reason}")]
    Line { line: usize, reason: String },
    #[error("it has no `quorum` line; to require no witness, end it with `quorum none`")]
    NoQuorum,
    #[error("it is past the limit of 1 MiB, so it is no trust policy")]
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyKey {
    /// `None` for a bare key, which may sign under any name.
    pub name: Option<String>,
    pub kind: KeyKind,
    pub key: PublicKey,
}

impl PolicyKey {
    pub fn parse(text: &str, kind: KeyKind) -> Result<Self, String> {
        if let Ok(key) = text.to_ascii_lowercase().parse::<PublicKey>() {
            key.verifier().ok_or("the key is weak, or is no Ed25519 key")?;
            return Ok(Self { name: None, kind, key });
        }
        match (text.parse::<VerifierKey>()?, kind) {
            (VerifierKey { name, kind: found, key }, _) if found == kind => {
                Ok(Self { name: Some(name), kind, key })
            }
            (_, KeyKind::Log) => Err("this is a witness's key, where a log's belongs".into()),
            (_, KeyKind::Witness) => Err("this is a log's key, where a witness's belongs".into()),
        }
    }

    fn named(&self, name: &str) -> VerifierKey {
        VerifierKey { name: self.name.as_deref().unwrap_or(name).into(), kind: self.kind, key: self.key }
    }

    /// As [`Note::verify`], but `None` where the note has no line by this key.
    pub fn verify(&self, note: &Note) -> Option<Result<Option<Timestamp>, NoteError>> {
        let mut keys = note.signatures.iter().map(|line| (line, self.named(&line.name)));
        keys.find(|(line, key)| line.is_by(key)).map(|(_, key)| note.verify(&key))
    }
}

impl fmt::Display for PolicyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => self.named(name).fmt(f),
            None => self.key.fmt(f),
        }
    }
}

serde_plain::derive_serialize_from_display!(PolicyKey);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// Its name within the policy.
    pub name: String,
    pub key: PolicyKey,
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Member {
    /// An index into the witnesses.
    Witness(usize),
    /// Each of its members is an index into the members before it.
    Group { threshold: usize, members: Vec<usize> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    logs: Vec<PolicyKey>,
    witnesses: Vec<Witness>,
    members: Vec<Member>,
    quorum: Option<usize>,
    earlier: BTreeSet<String>,
}

/// The policy that pins a ledger's current key, and requires no witness.
pub fn policy_text(catalog: &Catalog) -> String {
    log_lines(catalog) + "quorum none\n"
}

/// Pins the current key, and what the retired ones signed while they were current, but not those keys:
/// whoever has one could sign another history.
pub fn log_lines(catalog: &Catalog) -> String {
    let retired = catalog.entries().iter().filter(|entry| entry.signer != catalog.key());
    let heads: Vec<_> = retired.rev().take(MAX_EARLIER).map(|entry| pin(entry.id)).collect();
    let earlier: String = heads.chunks(16).map(|heads| format!("{EARLIER} {}\n", heads.join(" "))).collect();
    format!("log {}\n{earlier}", log_key(catalog))
}

/// An entry's id fixes all that came before it, and half of it is still out of any forger's reach.
fn pin(entry: EntryId) -> String {
    hex::encode(&entry.0[..16])
}

impl Policy {
    /// Takes a file as editors and shells save it: with CRLF, a byte order mark, or as UTF-16.
    pub fn parse(bytes: &[u8]) -> Result<Self, PolicyError> {
        if bytes.len() > MAX_POLICY_BYTES {
            return Err(PolicyError::TooLarge);
        }
        let mut parser = Parser::default();
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        for (index, line) in text.split(['\n', '\r']).enumerate() {
            if let Some(heads) = line.trim_start().strip_prefix(EARLIER) {
                parser.policy.earlier.extend(heads.split_whitespace().map(str::to_ascii_lowercase));
            }
            let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            parser.line(&words).map_err(|reason| PolicyError::Line { line: index + 1, reason })?;
        }
        if parser.has_quorum { Ok(parser.policy) } else { Err(PolicyError::NoQuorum) }
    }

    pub fn logs(&self) -> &[PolicyKey] {
        &self.logs
    }

    pub fn witnesses(&self) -> &[Witness] {
        &self.witnesses
    }

    /// False under `quorum none`.
    pub fn requires_witnesses(&self) -> bool {
        self.quorum.is_some()
    }

    /// Whether the policy names this ledger with a key that it has had as of its checkpoint, or pins its last entry.
    ///
    /// An earlier key vouches for the later ones through the rotations that it signed. A later key
    /// vouches for what came before through the checkpoint.
    pub fn trusts(&self, ledger: &Reader) -> bool {
        let (catalog, size) =
            (ledger.catalog(), ledger.checkpoint().map_or(0, |signed| signed.checkpoint.size));
        self.logs.iter().any(|log| {
            log.name.as_deref().is_none_or(|name| name == catalog.origin())
                && catalog.keys_within(size).contains(&log.key)
        }) || catalog.head().last.is_some_and(|head| self.earlier.contains(&pin(head)))
    }

    /// When the quorum was complete, given when each of [`Self::witnesses`] vouched for something.
    /// Under `quorum none`, any one of them counts.
    pub fn quorum_time(&self, time_of: impl Fn(usize) -> Option<Timestamp>) -> Option<Timestamp> {
        let Some(quorum) = self.quorum else { return (0..self.witnesses.len()).filter_map(time_of).min() };
        let mut times: Vec<Option<Timestamp>> = Vec::new();
        for member in &self.members[..=quorum] {
            times.push(match member {
                Member::Witness(witness) => time_of(*witness),
                Member::Group { threshold, members } => {
                    let mut met: Vec<_> = members.iter().filter_map(|&member| times[member]).collect();
                    met.sort_unstable();
                    met.get(threshold - 1).copied()
                }
            });
        }
        times[quorum]
    }

    /// Whether one of the logs signed `note` and the quorum cosigned it. A known key that fails is an error.
    pub fn accepts(&self, note: &Note) -> Result<bool, NoteError> {
        let logs: Vec<_> = self.logs.iter().filter_map(|log| log.verify(note)).collect::<Result<_, _>>()?;
        let times = self.witnesses.iter().map(|witness| witness.key.verify(note).unwrap_or(Ok(None)));
        let times: Vec<_> = times.collect::<Result<_, _>>()?;
        Ok(!logs.is_empty() && (self.quorum.is_none() || self.quorum_time(|index| times[index]).is_some()))
    }
}

#[derive(Default)]
struct Parser {
    policy: Policy,
    names: BTreeMap<String, usize>,
    grouped: BTreeSet<usize>,
    logs: BTreeSet<(Option<String>, PublicKey)>,
    witness_keys: BTreeSet<PublicKey>,
    has_quorum: bool,
}

impl Parser {
    fn line(&mut self, words: &[&str]) -> Result<(), String> {
        let Some((keyword, arguments)) = words.split_first() else { return Ok(()) };
        match (keyword.to_ascii_lowercase().as_str(), arguments) {
            ("log", [key] | [key, _]) => self.log(key),
            ("log", _) => Err("expected `log KEY [URL]`".into()),
            ("witness", [name, key]) => self.witness(name, key, None),
            ("witness", [name, key, url]) => self.witness(name, key, Some(url)),
            ("witness", _) => Err("expected `witness NAME KEY [URL]`".into()),
            ("group", [name, threshold, members @ ..]) if !members.is_empty() => {
                self.group(name, threshold, members)
            }
            ("group", _) => Err("expected `group NAME all|any|NUMBER MEMBER...`".into()),
            ("quorum", [name]) => self.quorum(name),
            ("quorum", _) => Err("expected `quorum NAME` or `quorum none`".into()),
            _ => Err(format!("`{keyword:.40}` is not one of `log`, `witness`, `group` and `quorum`")),
        }
    }

    /// One key may stand under several origins, since a person's ledgers share their key.
    fn log(&mut self, key: &str) -> Result<(), String> {
        let key = PolicyKey::parse(key, KeyKind::Log)?;
        if !self.logs.insert((key.name.clone(), key.key)) {
            return Err("this log is already listed".into());
        }
        self.policy.logs.push(key);
        Ok(())
    }

    fn witness(&mut self, name: &str, key: &str, url: Option<&str>) -> Result<(), String> {
        let key = PolicyKey::parse(key, KeyKind::Witness)?;
        if !self.witness_keys.insert(key.key) {
            return Err("an earlier witness has the same key".into());
        }
        self.define(name, Member::Witness(self.policy.witnesses.len()))?;
        self.policy.witnesses.push(Witness { name: name.into(), key, url: url.map(Into::into) });
        Ok(())
    }

    fn group(&mut self, name: &str, threshold: &str, names: &[&str]) -> Result<(), String> {
        let count = names.len();
        let threshold = match threshold.to_ascii_lowercase().as_str() {
            "any" => Some(1),
            "all" => Some(count),
            number => number.parse().ok().filter(|number| (1..=count).contains(number)),
        };
        let threshold = threshold.ok_or(format!("the threshold must be `any`, `all`, or 1 to {count}"))?;
        let members = names.iter().map(|name| match self.find(name)? {
            member if self.grouped.insert(member) => Ok(member),
            _ => Err(format!("`{name}` is already in a group, and would count twice")),
        });
        let members = members.collect::<Result<_, String>>()?;
        self.define(name, Member::Group { threshold, members })
    }

    fn quorum(&mut self, name: &str) -> Result<(), String> {
        if std::mem::replace(&mut self.has_quorum, true) {
            return Err("a policy has exactly one `quorum` line".into());
        }
        if self.names.contains_key(name) || !name.eq_ignore_ascii_case("none") {
            self.policy.quorum = Some(self.find(name)?);
        }
        Ok(())
    }

    fn define(&mut self, name: &str, member: Member) -> Result<(), String> {
        if name == "none" || self.names.insert(name.into(), self.policy.members.len()).is_some() {
            return Err(format!("the name `{name}` is already taken"));
        }
        self.policy.members.push(member);
        Ok(())
    }

    fn find(&self, name: &str) -> Result<usize, String> {
        self.names.get(name).copied().ok_or_else(|| format!("no earlier line defines `{name}`"))
    }
}
