//! DSSE envelopes: a payload and its type, signed together.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use crate::{PublicKey, Signature};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    #[serde(rename = "payloadType")]
    payload_type: String,
    payload: String,
    signatures: [Signed; 1],
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Signed {
    keyid: PublicKey,
    sig: Signature,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeFault {
    #[error("it is not an envelope as this format writes one")]
    Malformed,
    #[error("its signature does not hold")]
    BadSignature,
}

/// The bytes that are signed.
pub fn pre_authentication_encoding(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

#[cfg(feature = "write")]
pub fn sign(payload_type: &str, payload: &[u8], key: &crate::SecretKey) -> Vec<u8> {
    let sig = key.sign(&pre_authentication_encoding(payload_type, payload));
    let signatures = [Signed { keyid: key.public(), sig }];
    let envelope =
        Envelope { payload_type: payload_type.into(), payload: BASE64_STANDARD.encode(payload), signatures };
    [crate::json::encode(&envelope), b"\n".into()].concat()
}

/// The payload, and the key under which its signature holds. That key is not yet trusted.
///
/// No signature covers the envelope itself, so it may be laid out in any way, and may hold nothing more.
pub fn open(bytes: &[u8], payload_type: &str) -> Result<(Vec<u8>, PublicKey), EnvelopeFault> {
    let envelope: Envelope = serde_json::from_slice(bytes).map_err(|_| EnvelopeFault::Malformed)?;
    if envelope.payload_type != payload_type {
        return Err(EnvelopeFault::Malformed);
    }
    let payload = BASE64_STANDARD.decode(envelope.payload).map_err(|_| EnvelopeFault::Malformed)?;
    let [Signed { keyid, sig }] = envelope.signatures;
    let message = pre_authentication_encoding(payload_type, &payload);
    match keyid.verifier().is_some_and(|key| key.accepts(&message, &sig)) {
        true => Ok((payload, keyid)),
        false => Err(EnvelopeFault::BadSignature),
    }
}
