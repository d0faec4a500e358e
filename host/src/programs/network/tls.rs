//! Ends a program's TLS at the host, with certificates that only sandboxes trust.

use std::{fs, io, path::Path, sync::Arc};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer, server::Acceptor};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio_rustls::{LazyConfigAcceptor, server::TlsStream};

use crate::workspace::write_privately;

/// Only sandboxes trust it, and their connections lead nowhere but to the host, so its key is of no use to a thief.
#[derive(Serialize, Deserialize)]
pub struct Authority {
    pub certificate: String,
    key: String,
}

fn authority_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "toolward's gateway");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

impl Authority {
    /// It is kept in the cache, since making a process's first key takes longer than making the whole sandbox.
    pub fn open(cache: &Path) -> io::Result<Self> {
        let file = cache.join("sandboxes/authority.json");
        if let Some(kept) = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(kept);
        }
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let certificate = authority_params().self_signed(&key).map_err(io::Error::other)?.pem();
        let authority = Self { certificate, key: key.serialize_pem() };
        write_privately(&file, &serde_json::to_vec(&authority)?)?;
        Ok(authority)
    }

    pub(super) async fn accept(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let address = stream.local_addr()?.ip().to_canonical();
        let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
        // A client that was given an address sends no name.
        let name = handshake.client_hello().server_name().map_or_else(|| address.to_string(), str::to_owned);
        let config = self.config_for(name).map_err(io::Error::other)?;
        handshake.into_stream(Arc::new(config)).await
    }

    fn config_for(&self, name: String) -> anyhow::Result<ServerConfig> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new([name])?;
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let certificate = params.signed_by(&key, &Issuer::new(authority_params(), KeyPair::from_pem(&self.key)?))?;
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(config)
    }
}
