//! What a bundle's signer states: an in-toto statement about its manifests, in a DSSE envelope.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::dsse::{self, EnvelopeFault};
use super::paths;
use crate::catalog::Catalog;
use crate::{BlobId, EntryId, PublicKey, Sha256, json};

/// The predicate's type, and with it the version of the bundle format.
pub const FORMAT: &str = "urn:scoreproof:bundle:v1";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct InToto<Subjects, Predicate> {
    #[serde(rename = "_type")]
    statement_type: String,
    subject: Subjects,
    #[serde(rename = "predicateType")]
    predicate_type: String,
    predicate: Predicate,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Subject {
    name: String,
    digest: Digest,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Digest {
    sha256: Sha256,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Predicate {
    pub ledger: LedgerHead,
    /// Every blob that an included entry leads to and the bundle lacks.
    pub withheld: Vec<Withheld>,
    /// A claim, never an input: the verifier computes them again.
    pub scores: Box<RawValue>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerHead {
    /// The catalog's first entry.
    pub id: EntryId,
    pub origin: String,
    pub length: u64,
    pub head: EntryId,
}

impl LedgerHead {
    pub fn of(catalog: &Catalog) -> Self {
        let (id, head) = (catalog.id(), catalog.head());
        Self { id, origin: catalog.origin().into(), length: head.length, head: head.last.unwrap_or(id) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Withheld {
    pub blob: BlobId,
    /// `None` where it is withheld as evaluator-only. The verifier works the class out for itself.
    pub reason: Option<String>,
}

/// A statement with both manifests' digests.
#[derive(Clone, Debug)]
pub struct Statement {
    pub manifest: Sha256,
    pub tag_manifest: Sha256,
    pub predicate: Predicate,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum StatementFault {
    #[error("{0}")]
    Envelope(#[from] EnvelopeFault),
    #[error("it has the format `{0}`, which this release does not know")]
    UnknownFormat(String),
    #[error("{0}")]
    Malformed(String),
}

impl Statement {
    /// The envelope's bytes.
    #[cfg(feature = "write")]
    pub fn sign(&self, key: &crate::SecretKey) -> Vec<u8> {
        let subject = [(paths::MANIFEST, self.manifest), (paths::TAG_MANIFEST, self.tag_manifest)]
            .map(|(name, sha256)| Subject { name: name.into(), digest: Digest { sha256 } });
        let statement = InToto {
            statement_type: STATEMENT_TYPE.into(),
            subject,
            predicate_type: FORMAT.into(),
            predicate: &self.predicate,
        };
        dsse::sign(PAYLOAD_TYPE, &json::encode(&statement), key)
    }

    /// Checks the envelope's signature, and returns the key that made it.
    pub fn open(envelope: &[u8]) -> Result<(Self, PublicKey), StatementFault> {
        let malformed = |error: serde_json::Error| StatementFault::Malformed(error.to_string());
        let (payload, signer) = dsse::open(envelope, PAYLOAD_TYPE)?;
        let statement: InToto<&RawValue, &RawValue> = json::parse(&payload).map_err(malformed)?;
        if statement.predicate_type != FORMAT {
            return Err(StatementFault::UnknownFormat(statement.predicate_type));
        }
        let [manifest, tags]: [Subject; 2] =
            serde_json::from_str(statement.subject.get()).map_err(malformed)?;
        if [&*statement.statement_type, &manifest.name, &tags.name]
            != [STATEMENT_TYPE, paths::MANIFEST, paths::TAG_MANIFEST]
        {
            return Err(StatementFault::Malformed(
                "it is no in-toto statement about the two manifests".into(),
            ));
        }
        let predicate = serde_json::from_str(statement.predicate.get()).map_err(malformed)?;
        Ok((Self { manifest: manifest.digest.sha256, tag_manifest: tags.digest.sha256, predicate }, signer))
    }
}
