//! Ed25519 keys, and the one rule that decides a signature.
//!
//! It is RFC 8032's equation with the cofactor, the only one under which a batch and a single check agree.
//! The key and `R` must also be canonical and not of small order, and `S` reduced.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ed25519_zebra::{VerificationKey, batch};

use crate::id::hex_value;

/// The `y` of the points of order 8, little-endian. Those of order 1, 2 and 4 have 1, −1 and 0.
const ORDER_EIGHT: [[u8; 32]; 2] = [
    point(b"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05"),
    point(b"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a"),
];

const fn point(digits: &[u8]) -> [u8; 32] {
    match hex::const_decode_to_array(digits) {
        Ok(bytes) => bytes,
        Err(_) => panic!("it is 32 bytes in hex"),
    }
}

fn is_sound(mut y: [u8; 32]) -> bool {
    y[31] &= 0x7f;
    let is_zero_or_one = y[0] <= 1 && y[1..] == [0; 31];
    let is_minus_one_or_more = y[0] >= 0xec && y[1..31] == [0xff; 30] && y[31] == 0x7f;
    !is_zero_or_one && !is_minus_one_or_more && !ORDER_EIGHT.contains(&y)
}

hex_value!(
    /// An Ed25519 public key.
    PublicKey
);

impl PublicKey {
    /// `None` for bytes that are no key, or a weak key under which anyone could sign.
    pub fn verifier(&self) -> Option<Verifier> {
        VerificationKey::try_from(self.0).ok().filter(|_| is_sound(self.0)).map(Verifier)
    }

    /// The only origin under which Sigsum's witnesses accept this key.
    pub fn sigsum_origin(&self) -> String {
        format!("sigsum.org/v1/tree/{}", crate::Sha256::of(&self.0))
    }
}

/// A public key, unpacked once for many checks.
#[derive(Clone, Debug)]
pub struct Verifier(VerificationKey);

impl Verifier {
    #[must_use]
    pub fn accepts(&self, message: &[u8], signature: &Signature) -> bool {
        signature.is_sound() && self.0.verify(&signature.0.into(), message).is_ok()
    }

    /// What [`Self::accepts`] says of each, several times as fast where all hold.
    pub fn accepts_each(signed: &[(&Self, &[u8], &Signature)]) -> Vec<bool> {
        let (mut all, mut transcript) =
            (batch::Verifier::new(), blake3::Hasher::new_derive_key("scoreproof batch weights v1"));
        for (Self(key), message, signature) in signed {
            all.queue(((*key).into(), signature.0.into(), message));
            transcript
                .update(key.as_ref())
                .update(&signature.0)
                .update(&(message.len() as u64).to_le_bytes())
                .update(message);
        }
        let is_sound = signed.len() > 1 && signed.iter().all(|(.., signature)| signature.is_sound());
        let all_hold = is_sound && all.verify(Weights(transcript.finalize_xof())).is_ok();
        signed.iter().map(|(key, message, signature)| all_hold || key.accepts(message, signature)).collect()
    }
}

/// A batch's weights follow from all that is in it, so no signer can choose them, and every machine draws the same.
struct Weights(blake3::OutputReader);

impl rand_core::CryptoRng for Weights {}

impl rand_core::RngCore for Weights {
    fn next_u32(&mut self) -> u32 {
        rand_core::impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        rand_core::impls::next_u64_via_fill(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.0.fill(bytes);
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(bytes);
        Ok(())
    }
}

/// An Ed25519 signature, written as padded standard base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub [u8; 64]);

impl Signature {
    fn is_sound(&self) -> bool {
        self.0.first_chunk().copied().is_some_and(is_sound)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        base64::display::Base64Display::new(&self.0, &BASE64_STANDARD).fmt(f)
    }
}

impl std::str::FromStr for Signature {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = BASE64_STANDARD.decode(text).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or("expected 64 bytes in base64")
    }
}

crate::json::serde_as_text!(Signature);
