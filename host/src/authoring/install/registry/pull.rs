//! Pulls a Wasm artifact.

use anyhow::{Context, Result, bail, ensure};
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use oci_client::{
    Client, Reference,
    errors::DigestError,
    manifest::{OciDescriptor, WASM_LAYER_MEDIA_TYPE},
};

use super::{LAYER_TYPE, Repository, SCHEME, TIMEOUT, manifest};
use crate::authoring::install::{Download, MAX_FILE_SIZE, Origin};

/// The standard layout's type, then those that older publishers use.
const LAYER_TYPES: [&str; 3] = [LAYER_TYPE, WASM_LAYER_MEDIA_TYPE, "application/vnd.module.wasm.content.layer.v1+wasm"];

/// The bytes have been checked against the manifest.
pub async fn pull(reference: &Reference) -> Result<Download> {
    let repository = Repository::new(reference, TIMEOUT)?;
    let cannot_pull = || format!("cannot pull {reference}");
    let (manifest, digest) = manifest::fetch(&repository).await.with_context(cannot_pull)?;
    let mut layers = manifest.layers.iter().filter(|layer| LAYER_TYPES.contains(&layer.media_type.as_str()));
    let (Some(layer), None) = (layers.next(), layers.next()) else {
        bail!("{reference} is not a Wasm artifact: it must have exactly one layer of the type application/wasm");
    };
    Ok(Download {
        name: reference.repository().rsplit('/').next().unwrap_or_default().to_owned(),
        bytes: download(&repository.client, reference, layer).await.with_context(cannot_pull)?,
        origin: Origin { source: format!("{SCHEME}{reference}"), manifest: Some(digest), docs: None },
    })
}

async fn download(client: &Client, reference: &Reference, layer: &OciDescriptor) -> Result<Vec<u8>> {
    const TAMPERED: &str = "the layer does not match the size and digest in its manifest: it is damaged or was altered";
    let size = u64::try_from(layer.size).ok().filter(|size| *size <= MAX_FILE_SIZE.0);
    let size = size.with_context(|| format!("its layer is larger than {MAX_FILE_SIZE}"))?;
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
