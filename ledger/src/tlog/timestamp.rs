//! RFC 3161 timestamps: the request, and the check of a reply against the reader's authorities.
//!
//! Certificates are checked at the token's own time, so a token outlives them. Revocation is not checked.

use std::sync::LazyLock;
use std::time::Duration;

use cms::cert::CertificateChoices;
use cms::content_info::ContentInfo;
use cms::signed_data::{SignedData, SignerIdentifier, SignerInfo};
use der::asn1::{Any, Int, OctetString};
use der::oid::ObjectIdentifier;
use der::oid::db::{rfc5280, rfc5911, rfc5912};
use der::{Decode as _, Encode as _, Sequence, Tag, Tagged as _};
use jiff::Timestamp;
use rustls_pki_types::SignatureVerificationAlgorithm;
use rustls_pki_types::alg_id::{ECDSA_SHA256, ECDSA_SHA384, ECDSA_SHA512};
use rustls_pki_types::pem::PemObject as _;
use rustls_pki_types::{CertificateDer, UnixTime};
use sha2::Digest as _;
use webpki::{EndEntityCert, KeyUsage};
use x509_cert::Certificate;
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::{ExtendedKeyUsage, SubjectKeyIdentifier};
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::Sha256;

static ALGORITHMS: LazyLock<Vec<&dyn SignatureVerificationAlgorithm>> = LazyLock::new(|| {
    let more: &[&dyn SignatureVerificationAlgorithm] = &[
        #[cfg(feature = "p384")]
        &super::p384_sha512::P384Sha512,
    ];
    [webpki::ALL_VERIFICATION_ALGS, more].concat()
});
const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");
static TIME_STAMPING: ObjectIdentifier = rfc5280::ID_KP_TIME_STAMPING;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimestampError {
    #[error("it holds no X.509 certificate, in PEM or DER")]
    NoCertificate,
    #[error("the timestamp is not an RFC 3161 reply: {0}")]
    Malformed(String),
    #[error("the authority refused the request, with status {0}")]
    Refused(u8),
    #[error("the timestamp is for other data")]
    OtherData,
    #[error("the timestamp's signature does not hold")]
    BadSignature,
    #[error("the timestamp's signature is of a kind that this build cannot check")]
    Unsupported,
    #[error("no trusted authority vouches for {0} at the timestamp's time")]
    Untrusted(String),
}

impl From<der::Error> for TimestampError {
    fn from(error: der::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

fn malformed(reason: &str) -> TimestampError {
    TimestampError::Malformed(reason.into())
}

#[derive(Sequence)]
struct Imprint {
    algorithm: AlgorithmIdentifierOwned,
    digest: OctetString,
}

#[derive(Sequence)]
struct Request {
    version: u8,
    imprint: Imprint,
    wants_certificate: bool,
}

#[derive(Sequence)]
struct Response {
    /// A number, then optional remarks.
    status: Vec<Any>,
    token: Option<ContentInfo>,
}

#[derive(Sequence)]
struct TokenInfo {
    version: u8,
    policy: ObjectIdentifier,
    imprint: Imprint,
    serial: Int,
    /// Unlike a certificate's time, it may have a fraction of a second, which `der` refuses.
    time: Any,
    accuracy: Option<Vec<Any>>,
    ordering: Option<bool>,
    nonce: Option<Int>,
    #[asn1(context_specific = "0", optional = "true")]
    authority: Option<Any>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    extensions: Option<Extensions>,
}

/// Asks for a timestamp on some bytes. It has no nonce: an old reply for the same bytes is as good.
pub struct TimestampRequest<'a>(pub &'a [u8]);

impl TimestampRequest<'_> {
    pub fn to_der(&self) -> Vec<u8> {
        let algorithm = AlgorithmIdentifierOwned { oid: rfc5912::ID_SHA_256, parameters: Some(Any::null()) };
        let request = OctetString::new(Sha256::of(self.0).0).and_then(|digest| {
            Request { version: 1, imprint: Imprint { algorithm, digest }, wants_certificate: true }.to_der()
        });
        request.expect("a request has a fixed, small size")
    }

    /// The time in a reply that answers this request and is signed. Whom to trust is the reader's question.
    pub fn check_reply(&self, reply: &[u8]) -> Result<Timestamp, TimestampError> {
        let token = Token::parse(reply, self.0, &[])?;
        token.check_signature().map(|()| token.time)
    }
}

/// The certificates that a reader trusts to vouch for time: roots, or an authority's own.
#[derive(Clone, Debug, Default)]
pub struct Authorities(Vec<CertificateDer<'static>>);

impl Authorities {
    /// Adds every certificate in a PEM file, or the one in a DER file.
    pub fn add(&mut self, file: &[u8]) -> Result<(), TimestampError> {
        let found: Vec<_> = match Certificate::from_der(file) {
            Ok(_) => vec![file.to_vec().into()],
            Err(_) => CertificateDer::pem_slice_iter(encoding_rs::UTF_8.decode(file).0.as_bytes())
                .collect::<Result<_, _>>()
                .map_err(|_| TimestampError::NoCertificate)?,
        };
        if found.is_empty() || found.iter().any(|found| webpki::anchor_from_trusted_cert(found).is_err()) {
            return Err(TimestampError::NoCertificate);
        }
        self.0.extend(found);
        Ok(())
    }

    /// Who stamped `data`, and when.
    pub fn verify(&self, reply: &[u8], data: &[u8]) -> Result<(String, Timestamp), TimestampError> {
        let token = Token::parse(reply, data, &self.0)?;
        token.check_signature()?;
        let name = token.certificate.tbs_certificate.subject.to_string();
        if self.vouch_for(&token)? { Ok((name, token.time)) } else { Err(TimestampError::Untrusted(name)) }
    }

    fn vouch_for(&self, token: &Token) -> Result<bool, TimestampError> {
        let time = Duration::from_secs(token.time.as_second().try_into().unwrap_or(0));
        let own = CertificateDer::from(token.certificate.to_der()?);
        if self.0.contains(&own) {
            let own = &token.certificate.tbs_certificate;
            let valid =
                own.validity.not_before.to_unix_duration()..=own.validity.not_after.to_unix_duration();
            let usage = own.get::<ExtendedKeyUsage>()?;
            return Ok(
                valid.contains(&time) && usage.is_some_and(|(_, usage)| usage.0.contains(&TIME_STAMPING))
            );
        }
        let anchors: Vec<_> = self.0.iter().flat_map(webpki::anchor_from_trusted_cert).collect();
        let (time, usage) = (UnixTime::since_unix_epoch(time), KeyUsage::required(TIME_STAMPING.as_bytes()));
        Ok(EndEntityCert::try_from(&own).is_ok_and(|own| {
            own.verify_for_usage(&ALGORITHMS, &anchors, &token.chain, time, usage, None, None).is_ok()
        }))
    }
}

struct Token {
    time: Timestamp,
    content: Vec<u8>,
    signer: SignerInfo,
    certificate: Certificate,
    chain: Vec<CertificateDer<'static>>,
}

impl Token {
    /// A token may leave out certificates that are `known`.
    fn parse(reply: &[u8], data: &[u8], known: &[CertificateDer]) -> Result<Self, TimestampError> {
        let Response { status, token } = Response::from_der(reply)?;
        let token = match (status.first().ok_or_else(|| malformed("no status"))?.decode_as()?, token) {
            (0 | 1, Some(token)) if token.content_type == rfc5911::ID_SIGNED_DATA => token,
            (0 | 1, _) => return Err(malformed("no signed token")),
            (status, _) => return Err(TimestampError::Refused(status)),
        };
        let SignedData { encap_content_info: content, certificates, signer_infos, .. } =
            token.content.decode_as()?;
        let content = content.econtent.filter(|_| content.econtent_type == TST_INFO);
        let content = content.ok_or_else(|| malformed("no token"))?.decode_as::<OctetString>()?.into_bytes();
        let TokenInfo { imprint, time, .. } = TokenInfo::from_der(&content)?;
        if imprint.algorithm.oid != rfc5912::ID_SHA_256 || imprint.digest.as_bytes() != Sha256::of(data).0 {
            return Err(TimestampError::OtherData);
        }
        let [signer] = signer_infos.0.as_slice() else { return Err(malformed("not exactly one signer")) };
        let certificates: Vec<_> = certificates
            .into_iter()
            .flat_map(|set| set.0.into_vec())
            .filter_map(|choice| match choice {
                CertificateChoices::Certificate(certificate) => Some(certificate),
                CertificateChoices::Other(_) => None,
            })
            .collect();
        let known = known.iter().flat_map(|known| Certificate::from_der(known));
        let own = certificates.iter().cloned().chain(known).find(|one| identifies(&signer.sid, one));
        Ok(Self {
            time: parse_time(&time).ok_or_else(|| malformed("an unreadable time"))?,
            content,
            signer: signer.clone(),
            certificate: own.ok_or_else(|| malformed("no certificate of its signer"))?,
            chain: certificates.iter().map(|one| one.to_der().map(Into::into)).collect::<der::Result<_>>()?,
        })
    }

    /// The signature covers a list of attributes, two of which give the content's type and digest.
    fn check_signature(&self) -> Result<(), TimestampError> {
        let attributes = self.signer.signed_attrs.as_ref().ok_or(TimestampError::BadSignature)?;
        let value =
            |oid| attributes.iter().find(|attribute| attribute.oid == oid)?.values.get(0).map(Any::value);
        let (digest, with_ecdsa) = match self.signer.digest_alg.oid {
            rfc5912::ID_SHA_256 => (sha2::Sha256::digest(&self.content).to_vec(), ECDSA_SHA256),
            rfc5912::ID_SHA_384 => (sha2::Sha384::digest(&self.content).to_vec(), ECDSA_SHA384),
            rfc5912::ID_SHA_512 => (sha2::Sha512::digest(&self.content).to_vec(), ECDSA_SHA512),
            _ => return Err(TimestampError::Unsupported),
        };
        let (own, signed) = (CertificateDer::from(self.certificate.to_der()?), attributes.to_der()?);
        let own = EndEntityCert::try_from(&own).map_err(|error| malformed(&error.to_string()))?;
        let signature = self.signer.signature.as_bytes();
        if value(rfc5911::ID_MESSAGE_DIGEST) != Some(&digest)
            || value(rfc5911::ID_CONTENT_TYPE) != Some(TST_INFO.as_bytes())
        {
            return Err(TimestampError::BadSignature);
        }
        let mut fault = TimestampError::Unsupported;
        for &kind in ALGORITHMS.iter() {
            // A curve is known with only some digests.
            let id = kind.signature_alg_id();
            let fits = id == with_ecdsa || ![ECDSA_SHA256, ECDSA_SHA384, ECDSA_SHA512].contains(&id);
            match own.verify_signature(kind, &signed, signature) {
                Ok(()) => return Ok(()),
                Err(webpki::Error::InvalidSignatureForPublicKey) if fits => {
                    fault = TimestampError::BadSignature
                }
                Err(_) => {}
            }
        }
        Err(fault)
    }
}

fn identifies(signer: &SignerIdentifier, certificate: &Certificate) -> bool {
    let certificate = &certificate.tbs_certificate;
    match signer {
        SignerIdentifier::IssuerAndSerialNumber(id) => {
            id.issuer == certificate.issuer && id.serial_number == certificate.serial_number
        }
        SignerIdentifier::SubjectKeyIdentifier(id) => {
            matches!(certificate.get::<SubjectKeyIdentifier>(), Ok(Some((_, own))) if own == *id)
        }
    }
}

fn parse_time(time: &Any) -> Option<Timestamp> {
    let text = str::from_utf8(time.value()).ok().filter(|_| time.tag() == Tag::GeneralizedTime)?;
    let (day, time_of_day) = text.split_at_checked("YYYYMMDD".len())?;
    format!("{day}T{time_of_day}").parse().ok()
}
