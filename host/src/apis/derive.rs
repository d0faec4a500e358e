//! An API's tools, derived from its document once and then read from the cache.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolward_openapi::{
    DerivedOperations, Document, DocumentError, Endpoint, Operation, OperationOptions, Routes, SchemaObjection,
    SkippedOperation,
};
use toolward_policy::{Risk, config::Api};
use toolward_runtime::{Digest, SchemaError, ToolInfo, check_schema};

use crate::workspace::starter::write_atomically;

/// Raise its last number when what is derived from a document changes.
const CACHE_FOLDER: &str = concat!("apis-", env!("CARGO_PKG_VERSION"), "-2");
const MAX_DOCUMENT_MIB: u64 = 128;
/// The key of a tool's `extra` that says how to make its request. It stays text until the tool is called.
const ENDPOINT: &str = "endpoint";

#[derive(Debug, thiserror::Error)]
pub enum SpecError {
    #[error("it cannot be read: {0}; `spec` is a file's path, from the workspace")]
    Unreadable(#[from] io::Error),
    #[error("it is not a file")]
    NotAFile,
    #[error("it is over {MAX_DOCUMENT_MIB} MiB")]
    TooLarge,
    #[error(transparent)]
    Document(#[from] DocumentError),
}

#[derive(Serialize, Deserialize)]
pub struct DerivedApi {
    /// Of the document's bytes.
    pub digest: Digest,
    pub tools: Vec<ToolInfo>,
    pub skipped: Vec<SkippedTool>,
    pub routes: Arc<Routes>,
}

#[derive(Serialize, Deserialize)]
pub struct SkippedTool {
    pub name: Option<String>,
    pub label: String,
    pub why: String,
}

impl DerivedApi {
    pub fn load(file: &Path, api: &Api, cache: &Path) -> Result<Self, SpecError> {
        let bytes = read_document(file)?;
        let digest = Digest::of(&bytes);
        let options = OperationOptions {
            prefix: &api.prefix,
            supplied_headers: api.header_names(),
            supplied_query: api.query_names(),
            check_schema: &objection_to,
        };
        // One record for each use of a file, so an edited document replaces its old one.
        let settings = json!([options.prefix, options.supplied_headers, options.supplied_query]).to_string();
        let key = Digest::of_parts(&[&file.as_os_str().as_encoded_bytes(), &settings]);
        let folder = cache.join(CACHE_FOLDER);
        let record = folder.join(format!("{key:.32}.json"));

        let kept = fs::read_to_string(&record).ok().and_then(|text| serde_json::from_str::<Self>(&text).ok());
        if let Some(derived) = kept.filter(|derived| derived.digest == digest) {
            return Ok(derived);
        }
        let derived = Self::derive(&Document::parse(&bytes)?, digest, &options)?;
        let keep = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            write_atomically(&record, &serde_json::to_vec(&derived)?)
        };
        // A record only saves work.
        if let Err(error) = keep() {
            tracing::debug!("could not cache the tools of {}: {error:#}", file.display());
        }
        Ok(derived)
    }

    fn derive(document: &Document, digest: Digest, options: &OperationOptions<'_>) -> Result<Self, DocumentError> {
        let DerivedOperations { operations, skipped, routes } = document.operations(options)?;
        let tools = operations.into_iter().map(|operation| tool_of(operation, document.version())).collect();
        let explained = |SkippedOperation { name, label, cause }| SkippedTool { name, label, why: cause.to_string() };
        Ok(Self { digest, tools, skipped: skipped.into_iter().map(explained).collect(), routes: routes.into() })
    }
}

fn read_document(file: &Path) -> Result<Vec<u8>, SpecError> {
    match fs::metadata(file)? {
        found if !found.is_file() => Err(SpecError::NotAFile),
        found if found.len() > MAX_DOCUMENT_MIB << 20 => Err(SpecError::TooLarge),
        _ => Ok(fs::read(file)?),
    }
}

fn objection_to(schema: &Value) -> Result<(), SchemaObjection> {
    check_schema(schema).map_err(|error| match error {
        SchemaError::TooLarge => SchemaObjection::TooLarge,
        other => SchemaObjection::Invalid(other.to_string()),
    })
}

fn tool_of(operation: Operation, version: &str) -> ToolInfo {
    let only_reads = operation.endpoint.only_reads();
    ToolInfo {
        name: operation.name,
        version: version.to_owned(),
        description: operation.description,
        input_schema: operation.input_schema,
        output_schema: None,
        risk: if only_reads { Risk::Safe } else { Risk::High },
        idempotent: only_reads,
        needs: Some(Vec::new()),
        extra: json!({ "title": operation.summary, ENDPOINT: json!(operation.endpoint).to_string() }),
    }
}

pub fn endpoint_of(tool: &ToolInfo) -> Option<Endpoint> {
    serde_json::from_str(tool.extra.get(ENDPOINT)?.as_str()?).ok()
}
