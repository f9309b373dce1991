//! ECDSA on P-384 with SHA-512. FreeTSA signs with this pair, which ring lacks.

use p384::ecdsa::signature::hazmat::PrehashVerifier as _;
use p384::ecdsa::{Signature, VerifyingKey};
use rustls_pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};
use sha2::{Digest as _, Sha512};

#[derive(Debug)]
pub(super) struct P384Sha512;

impl SignatureVerificationAlgorithm for P384Sha512 {
    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P384
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }

    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        VerifyingKey::from_sec1_bytes(key)
            .and_then(|key| key.verify_prehash(&Sha512::digest(message), &Signature::from_der(signature)?))
            .map_err(|_| InvalidSignature)
    }
}
