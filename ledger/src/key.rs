//! Ed25519 keys. Checking is always `verify_strict`, so that no two verifiers disagree.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};

use crate::id::hex_value;

hex_value!(
    /// An Ed25519 public key.
    PublicKey
);

impl PublicKey {
    /// `None` for bytes that are no key, or a weak key under which anyone could sign.
    pub fn verifier(&self) -> Option<Verifier> {
        VerifyingKey::from_bytes(&self.0).ok().filter(|key| !key.is_weak()).map(Verifier)
    }

    /// The only origin under which Sigsum's witnesses accept this key.
    pub fn sigsum_origin(&self) -> String {
        format!("sigsum.org/v1/tree/{}", crate::Sha256::of(&self.0))
    }
}

/// A public key, unpacked once for many checks.
#[derive(Clone, Debug)]
pub struct Verifier(VerifyingKey);

impl Verifier {
    #[must_use]
    pub fn accepts(&self, message: &[u8], signature: &Signature) -> bool {
        self.0.verify_strict(message, &ed25519_dalek::Signature::from_bytes(&signature.0)).is_ok()
    }
}

/// A private key. It has no `Serialize` and no `Display`, so it cannot slip into a record.
#[derive(Clone)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    #[cfg(feature = "write")]
    pub fn generate() -> Self {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the operating system supplies random bytes");
        Self::from_seed(seed)
    }

    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    #[cfg(feature = "write")]
    pub(crate) fn seed(&self) -> [u8; 32] {
        self.0.to_bytes()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretKey(for {})", self.public().short())
    }
}

/// An Ed25519 signature, written as padded standard base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub [u8; 64]);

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
