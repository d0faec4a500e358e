//! Fetches a manifest. `oci-client` would read one of any size into memory.

use anyhow::{Context, Result, bail, ensure};
use http::{StatusCode, header::ACCEPT};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use oci_client::{
    RegistryOperation,
    manifest::{
        IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, ImageIndexEntry, OCI_IMAGE_INDEX_MEDIA_TYPE,
        OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest,
    },
    secrets::RegistryAuth,
};
use toolward_runtime::Digest;

use super::{Repository, TIMEOUT, is_loopback};

/// What the distribution specification tells registries and clients to expect.
const MAX_MANIFEST_MIB: usize = 4;
const MANIFEST_TYPES: [&str; 4] =
    [OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];

/// The manifest that the reference names, or the Wasm entry of the index that it names, with its digest.
pub(super) async fn fetch(repository: &Repository<'_>) -> Result<(OciImageManifest, String)> {
    let Repository { reference, client, auth } = repository;
    let token = client.auth(reference, auth, RegistryOperation::Pull).await;
    let token = token.map_err(|error| repository.explain(error))?;
    let mut version = reference.digest().or(reference.tag()).unwrap_or("latest").to_owned();
    // An index, and then one of its entries.
    for _ in 0..2 {
        let bytes = download(repository, token.as_deref(), &version).await?;
        let digest = format!("sha256:{}", Digest::of(&bytes));
        // A tag holds no colon.
        ensure!(!version.contains(':') || version == digest, "the manifest has the digest {digest}, and not {version}");
        match serde_json::from_slice(&bytes).context("the registry's answer is not a manifest")? {
            OciManifest::Image(manifest) => return Ok((manifest, digest)),
            OciManifest::ImageIndex(index) => {
                let entry = index.manifests.into_iter().find(is_wasm).context("its index has no entry for Wasm")?;
                let digits = entry.digest.strip_prefix("sha256:").and_then(|digits| digits.parse::<Digest>().ok());
                version = format!("sha256:{}", digits.context("its index has an entry with no SHA-256 digest")?);
            }
        }
    }
    bail!("its index leads to another index")
}

fn is_wasm(entry: &ImageIndexEntry) -> bool {
    entry.platform.as_ref().is_none_or(|platform| platform.architecture.to_string().starts_with("wasm"))
}

async fn download(repository: &Repository<'_>, token: Option<&str>, version: &str) -> Result<bytes::Bytes> {
    let registry = repository.reference.resolve_registry();
    let scheme = if is_loopback(registry) { "http" } else { "https" };
    let url = format!("{scheme}://{registry}/v2/{}/manifests/{version}", repository.reference.repository());
    let request =
        reqwest::Client::builder().timeout(TIMEOUT).build()?.get(url).header(ACCEPT, MANIFEST_TYPES.join(", "));
    let request = match (token, &repository.auth) {
        (Some(token), _) => request.bearer_auth(token),
        (None, RegistryAuth::Basic(name, password)) => request.basic_auth(name, Some(password)),
        (None, _) => request,
    };
    let response = request.send().await?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(repository.refusal()),
        StatusCode::NOT_FOUND => bail!("the registry has no such manifest\n  Check the name and the tag."),
        status => bail!("the registry answered {status}"),
    }
    match Limited::new(reqwest::Body::from(response), MAX_MANIFEST_MIB << 20).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => bail!("its manifest is larger than {MAX_MANIFEST_MIB} MiB"),
        Err(error) => Err(anyhow::Error::from_boxed(error)),
    }
}
