//! Pushes a file in the standard layout of Wasm artifacts, which other clients read too.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use oci_client::{
    Reference,
    client::{Config, ImageLayer},
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest},
};
use serde_json::json;
use toolward_runtime::{Digest, sandbox::WorldOutline};

use super::{LAYER_TYPE, Repository};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const TITLE: &str = "org.opencontainers.image.title";
/// A registry says nothing until it has a whole piece of the upload.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// Returns the digest of the manifest.
pub async fn push(reference: &Reference, name: &str, wasm: Vec<u8>) -> Result<String> {
    let world = WorldOutline::of(&wasm);
    let config = json!({
        "created": jiff::Timestamp::now().round(jiff::Unit::Second)?,
        "architecture": "wasm",
        "os": if world.is_some() { "wasip2" } else { "wasip1" },
        "layerDigests": [format!("sha256:{}", Digest::of(&wasm))],
        "component": world,
    });
    let config = Config::new(config.to_string(), CONFIG_TYPE.to_owned(), None);
    let title = BTreeMap::from([(TITLE.to_owned(), format!("{name}.wasm"))]);
    let layers = [ImageLayer::new(wasm, LAYER_TYPE.to_owned(), Some(title))];
    let mut manifest = OciImageManifest::build(&layers, &config, None);
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());

    let repository = Repository::new(reference, UPLOAD_TIMEOUT)?;
    let pushed = async {
        repository.client.push(reference, &layers, config, &repository.auth, Some(manifest)).await?;
        repository.client.fetch_manifest_digest(reference, &repository.auth).await
    };
    pushed.await.map_err(|error| repository.explain(error)).with_context(|| format!("cannot push {reference}"))
}
