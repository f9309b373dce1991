//! What others have signed about a ledger's checkpoints: one line of JSON each, in order of arrival.
//!
//! The lines are not chained. Each stands on its own signatures, and losing one only loses a proof.

use std::io::{BufReader, Read as _};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use super::SignedCheckpoint;
use crate::chain::{self, Found};
use crate::files::{self, Files};
use crate::{At as _, Error, Result, json, layout};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attestation {
    /// With any cosignatures among its signature lines.
    pub checkpoint: SignedCheckpoint,
    /// An RFC 3161 reply for the SHA-256 of `checkpoint`'s bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Reply>,
}

/// DER, written as base64.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply(pub Vec<u8>);

impl std::fmt::Display for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        base64::display::Base64Display::new(&self.0, &BASE64_STANDARD).fmt(f)
    }
}

impl std::str::FromStr for Reply {
    type Err = base64::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

json::serde_as_text!(Reply);

impl Attestation {
    /// As stored, with its newline.
    pub fn line(&self) -> Vec<u8> {
        let mut line = json::encode(self);
        line.push(b'\n');
        line
    }
}

/// The whole lines within the file's first `bytes`.
pub(crate) fn read_attestations(files: &dyn Files, bytes: u64) -> Result<Vec<Attestation>> {
    let Some(file) = files::open_if_there(files, layout::ATTESTATIONS)? else { return Ok(Vec::new()) };
    let (mut input, mut line, mut all) = (BufReader::new(file.take(bytes)), Vec::new(), Vec::new());
    loop {
        let parsed = match chain::read_line(&mut input, &mut line).at(layout::ATTESTATIONS)? {
            Found::Line => json::parse(&line).map_err(|error| error.to_string()),
            Found::TooLong => Err("it is past the limit of 64 KiB".into()),
            Found::TornTail | Found::End => return Ok(all),
        };
        all.push(parsed.map_err(|reason| Error::DamagedAttestation { line: all.len() + 1, reason })?);
    }
}
