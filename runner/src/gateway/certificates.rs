//! Lets the gateway answer for the search services' own HTTPS addresses, which most systems fix in their source.
//!
//! Each gateway has an authority of its own, which only its agent trusts. That signs one certificate, for
//! those hosts alone, and its key is then dropped.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio_rustls::TlsAcceptor;

/// Each names the file of roots for some clients: OpenSSL, Python's requests, curl and Node.js.
pub(crate) const ROOTS_VARIABLES: [&str; 4] =
    ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

pub struct Certificates {
    pub acceptor: TlsAcceptor,
    authority: String,
}

impl Certificates {
    pub fn generate(hosts: Vec<String>) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "scoreproof gateway");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let (mut own, key) = (CertificateParams::new(hosts)?, KeyPair::generate()?);
        own.distinguished_name.push(DnType::CommonName, "literature search");
        own.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 insists on it.
        own.use_authority_key_identifier_extension = true;
        let own: Certificate = own.signed_by(&key, &authority)?;

        let config = ServerConfig::builder_with_provider(crate::http::cryptography().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![own.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        Ok(Self { acceptor: Arc::new(config).into(), authority: authority.pem() })
    }

    /// The authority in PEM, and this machine's own roots if the agent has other hosts to reach.
    pub fn roots(&self, with_machines: bool) -> String {
        let machines = with_machines.then(|| rustls_native_certs::load_native_certs().certs);
        let encoded =
            machines.iter().flatten().map(|root| pem::encode(&pem::Pem::new("CERTIFICATE", &**root)));
        self.authority.clone() + &encoded.collect::<String>()
    }
}
