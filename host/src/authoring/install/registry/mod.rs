//! Wasm artifacts in OCI registries.

mod docker;
mod manifest;
mod pull;
mod push;

use std::time::Duration;

use anyhow::{Result, anyhow};
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
    errors::{OciDistributionError as OciError, OciErrorCode},
    secrets::RegistryAuth,
};
pub use pull::pull;
pub use push::push;

use crate::terminal::usage;

const SCHEME: &str = "oci://";
/// The type of the one layer in the standard layout.
const LAYER_TYPE: &str = "application/wasm";
const TIMEOUT: Duration = Duration::from_secs(60);

pub fn parse(text: &str) -> Result<Reference> {
    let forms = "oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:…";
    let address = text.strip_prefix(SCHEME).ok_or_else(|| usage(format!("{text} is not of the form {forms}")))?;
    address.parse().map_err(|error| usage(format!("{text} is not a reference ({error})\n  Write {forms}")))
}

/// One repository of a registry, with the credentials for it.
struct Repository<'a> {
    reference: &'a Reference,
    client: Client,
    auth: RegistryAuth,
}

impl<'a> Repository<'a> {
    /// `read_timeout` is how long the registry may be silent.
    fn new(reference: &'a Reference, read_timeout: Duration) -> Result<Self> {
        let registry = reference.resolve_registry();
        let client = Client::try_from(ClientConfig {
            protocol: if is_loopback(registry) { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(TIMEOUT),
            read_timeout: Some(read_timeout),
            ..ClientConfig::default()
        })?;
        Ok(Self { reference, client, auth: docker::credentials(registry)? })
    }

    fn refusal(&self) -> anyhow::Error {
        let registry = self.reference.registry();
        let cause =
            if self.auth == RegistryAuth::Anonymous { "wants a password" } else { "refused the stored password" };
        anyhow!("{registry} {cause} for {}\n  Run `docker login {registry}`.", self.reference.repository())
    }

    fn explain(&self, error: OciError) -> anyhow::Error {
        let is_refusal = match &error {
            OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_) => true,
            OciError::ServerError { code, .. } => matches!(code, 401 | 403),
            OciError::RegistryError { envelope, .. } => envelope
                .errors
                .iter()
                .any(|error| matches!(error.code, OciErrorCode::Unauthorized | OciErrorCode::Denied)),
            _ => false,
        };
        if is_refusal { self.refusal() } else { error.into() }
    }
}

/// Like Docker, we speak plain HTTP only to this machine.
fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    toolward_policy::is_loopback(host)
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn only_this_machine_is_spoken_to_without_tls() {
        for registry in ["localhost", "localhost:5000", "127.0.0.1:5000"] {
            assert!(is_loopback(registry), "{registry}");
        }
        for registry in ["example.com", "localhost.example.com", "127.0.0.1.example.com:5000", "192.0.2.1:5000"] {
            assert!(!is_loopback(registry), "{registry}");
        }
    }
}
