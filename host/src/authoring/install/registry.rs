//! Pulls a Wasm artifact from an OCI registry.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
    errors::{DigestError, OciDistributionError as OciError, OciErrorCode},
    manifest::{ImageIndexEntry, OciDescriptor, WASM_LAYER_MEDIA_TYPE},
    secrets::RegistryAuth,
};
use toolward_policy::units::Size;

use super::{MAX_FILE_BYTES, docker};

/// The standard layout's type, then those that older publishers use.
const LAYER_TYPES: [&str; 3] =
    ["application/wasm", WASM_LAYER_MEDIA_TYPE, "application/vnd.module.wasm.content.layer.v1+wasm"];
const TIMEOUT: Duration = Duration::from_secs(60);

/// `address` is what follows `oci://`. Returns the repository's last name, and the verified bytes.
pub async fn pull(address: &str) -> Result<(String, Vec<u8>)> {
    let reference: Reference = address.parse().map_err(|error| {
        anyhow!("oci://{address} is not a reference ({error})\n  Write oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:…")
    })?;
    let registry = reference.resolve_registry();
    let auth = docker::credentials(registry)?;
    let client = Client::try_from(ClientConfig {
        protocol: if is_loopback(registry) { ClientProtocol::Http } else { ClientProtocol::Https },
        platform_resolver: Some(Box::new(wasm_entry)),
        connect_timeout: Some(TIMEOUT),
        read_timeout: Some(TIMEOUT),
        ..ClientConfig::default()
    })?;
    let manifest = client.pull_image_manifest(&reference, &auth).await;
    let (manifest, _) = manifest.map_err(|error| explain(error, &reference, &auth))?;
    let mut layers = manifest.layers.iter().filter(|layer| LAYER_TYPES.contains(&layer.media_type.as_str()));
    let (Some(layer), None) = (layers.next(), layers.next()) else {
        bail!("{reference} is not a Wasm artifact: it must have exactly one layer of the type application/wasm");
    };
    let bytes = download(&client, &reference, layer).await.with_context(|| format!("cannot pull {reference}"))?;
    Ok((reference.repository().rsplit('/').next().unwrap_or_default().to_owned(), bytes))
}

/// Like Docker, we speak plain HTTP only to this machine.
fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    toolward_policy::is_loopback(host)
}

fn wasm_entry(entries: &[ImageIndexEntry]) -> Option<String> {
    let is_wasm = |entry: &&ImageIndexEntry| {
        entry.platform.as_ref().is_none_or(|platform| platform.architecture.to_string().starts_with("wasm"))
    };
    entries.iter().find(is_wasm).map(|entry| entry.digest.clone())
}

async fn download(client: &Client, reference: &Reference, layer: &OciDescriptor) -> Result<Vec<u8>> {
    const TAMPERED: &str = "the layer does not match the size and digest in its manifest: it is damaged or was altered";
    let size = u64::try_from(layer.size).ok().filter(|size| *size <= MAX_FILE_BYTES);
    let size = size.with_context(|| format!("its layer is larger than {}", Size::mib(MAX_FILE_BYTES >> 20)))?;
    // Given only the digest, the client cannot be sent on to the other hosts that a manifest may list.
    let mut stream = client.pull_blob_stream(reference, layer.digest.as_str()).await?;
    let bar =
        ProgressBar::new(size).with_style(ProgressStyle::with_template("pulling {bar:30} {bytes}/{total_bytes}")?);
    let mut bytes = Vec::new();
    while let Some(chunk) = stream.next().await {
        match chunk {
            Ok(chunk) => bytes.extend_from_slice(&chunk),
            Err(error) if error.get_ref().is_some_and(|cause| cause.is::<DigestError>()) => bail!(TAMPERED),
            Err(error) => return Err(error.into()),
        }
        ensure!(bytes.len() as u64 <= size, TAMPERED);
        bar.set_position(bytes.len() as u64);
    }
    bar.finish_and_clear();
    ensure!(bytes.len() as u64 == size, TAMPERED);
    Ok(bytes)
}

fn explain(error: OciError, reference: &Reference, auth: &RegistryAuth) -> anyhow::Error {
    let registry = reference.registry();
    let says = |codes: &[OciErrorCode]| match &error {
        OciError::RegistryError { envelope, .. } => envelope.errors.iter().any(|error| codes.contains(&error.code)),
        _ => false,
    };
    let is_refusal = matches!(error, OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_));
    if is_refusal || says(&[OciErrorCode::Unauthorized, OciErrorCode::Denied]) {
        let cause = if *auth == RegistryAuth::Anonymous { "wants a password" } else { "refused the stored password" };
        anyhow!("{registry} {cause} for {}\n  Run `docker login {registry}`.", reference.repository())
    } else if says(&[OciErrorCode::ManifestUnknown, OciErrorCode::NameUnknown, OciErrorCode::NotFound]) {
        anyhow!("the registry has no {reference}\n  Check the name and the tag.")
    } else {
        anyhow::Error::new(error).context(format!("cannot pull {reference}"))
    }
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
