//! The TLS of a connection, from the options that libpq has for it.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;

#[derive(Default)]
pub(super) struct TlsOptions {
    /// `sslrootcert`. Without one, the system's roots are trusted.
    pub root_file: Option<String>,
    /// `sslcert` and `sslkey`.
    pub certificate_file: Option<String>,
    pub key_file: Option<String>,
    /// `sslmode=verify-ca`. It counts only with `root_file`, since a public CA signs for anyone's name.
    pub accepts_any_name: bool,
}

fn read_certificates(option: &str, path: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let certificates = certificates.with_context(|| format!("cannot read {option} {path}"))?;
    ensure!(!certificates.is_empty(), "{option} {path} holds no PEM certificate");
    Ok(certificates)
}

impl TlsOptions {
    pub fn client_config(&self) -> anyhow::Result<ClientConfig> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let builder = match self.root_file.as_deref().filter(|path| *path != "system") {
            None => builder.with_platform_verifier()?,
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(read_certificates("sslrootcert", path)?);
                let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build()?;
                if self.accepts_any_name {
                    builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName(verifier)))
                } else {
                    builder.with_webpki_verifier(verifier)
                }
            }
        };
        match (&self.certificate_file, &self.key_file) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(key)) => {
                let chain = read_certificates("sslcert", certificate)?;
                let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read sslkey {key}"))?;
                builder.with_client_auth_cert(chain, key).context("sslcert and sslkey do not belong together")
            }
            _ => bail!("a client certificate needs both sslcert=FILE and sslkey=FILE"),
        }
    }
}

/// Checks all but the name, which the inner verifier comes to only after the chain has passed.
#[derive(Debug)]
struct AnyName(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.0.verify_server_cert(own, chain, name, ocsp, now) {
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
