//! Where a file comes from, and how to get it again.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use toolward_runtime::sandbox::WitDocs;

use super::{MAX_FILE_SIZE, registry};
use crate::terminal::usage;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// An `oci://` reference, or a path. In toolward.lock, a relative path starts at the workspace.
    pub source: String,
    /// The digest of the manifest that the reference stood for, which still finds these bytes when a tag has moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// Doc comments that were added to the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub docs: Option<WitDocs>,
}

pub struct Download {
    /// The file's stem, or the repository's last name.
    pub name: String,
    pub bytes: Vec<u8>,
    pub origin: Origin,
}

/// `source` is a path or an `oci://` reference.
pub async fn fetch(source: &Path) -> Result<Download> {
    match source.to_str().filter(|source| source.contains("://")) {
        Some(reference) => registry::pull(&registry::parse(reference)?).await,
        None => read(source),
    }
}

fn read(file: &Path) -> Result<Download> {
    let refused = |why: &dyn std::fmt::Display| usage(format!("{}: {why}", file.display()));
    let found = file.metadata().map_err(|error| refused(&error))?;
    if found.is_dir() {
        return Err(refused(&"this is a folder; `toolward build` makes a .wasm from a project"));
    }
    if !found.is_file() || found.len() > MAX_FILE_SIZE.0 {
        return Err(refused(&format!("this is not a file of at most {MAX_FILE_SIZE}")));
    }
    let bytes = fs::read(file).map_err(|error| refused(&error))?;
    // The name is kept as it is, so that a link to the latest build is followed again by an update.
    let absolute = std::path::absolute(file)?;
    let folder = absolute.parent().map(Path::canonicalize).transpose()?.unwrap_or_default();
    let source = folder.join(file.file_name().unwrap_or_default()).to_string_lossy().into_owned();
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Download { name, bytes, origin: Origin { source, manifest: None, docs: None } })
}

impl Download {
    pub fn with_docs(mut self, docs: Option<WitDocs>) -> Self {
        docs.iter().for_each(|docs| docs.append_to(&mut self.bytes));
        self.origin.docs = docs;
        self
    }
}

impl Origin {
    /// What the source holds now.
    pub async fn fetch_latest(&self, workspace: &Path) -> Result<Download> {
        let source =
            if self.source.contains("://") { PathBuf::from(&self.source) } else { workspace.join(&self.source) };
        Ok(fetch(&source).await?.with_docs(self.docs.clone()))
    }

    /// What the source held when it was recorded, as far as it still can be had.
    pub async fn fetch_recorded(&self, workspace: &Path) -> Result<Download> {
        let Some(manifest) = &self.manifest else { return self.fetch_latest(workspace).await };
        let reference = registry::parse(&self.source)?.clone_with_digest(manifest.clone());
        Ok(registry::pull(&reference).await?.with_docs(self.docs.clone()))
    }

    /// A path inside the workspace is recorded from there, so that it holds in a clone.
    pub(super) fn relative_to(&self, workspace: &Path) -> Self {
        let source = Path::new(&self.source).strip_prefix(workspace).ok().and_then(Path::to_str);
        Self { source: source.unwrap_or(&self.source).to_owned(), ..self.clone() }
    }
}
