//! Getting a file from elsewhere, and recording it in a workspace.

pub mod changes;
mod config_text;
mod docker;
mod pins;
mod registry;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
pub use pins::Pins;
use toolward_runtime::component_files;

use crate::terminal::usage;

const MAX_FILE_BYTES: u64 = 128 << 20;

/// The name and the bytes of a path or an `oci://` reference.
pub async fn fetch(source: &Path) -> Result<(String, Vec<u8>)> {
    match source.to_str().and_then(|source| source.split_once("://")) {
        Some(("oci", address)) => return registry::pull(address).await,
        Some((scheme, _)) => {
            return Err(usage(format!("{scheme}:// is not a source: give a path, or oci://HOST/NAME:TAG")));
        }
        None => {}
    }
    let refused = |why: &dyn std::fmt::Display| usage(format!("{}: {why}", source.display()));
    let found = source.metadata().map_err(|error| refused(&error))?;
    if found.is_dir() {
        return Err(refused(&"this is a folder; `toolward build` makes a .wasm from a project"));
    }
    if !found.is_file() || found.len() > MAX_FILE_BYTES {
        return Err(refused(&format!("this is not a file of at most {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let bytes = fs::read(source).map_err(|error| refused(&error))?;
    Ok((source.file_stem().unwrap_or_default().to_string_lossy().into_owned(), bytes))
}

/// A component's name must make a file that `tools/` shows, and nothing outside it.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_bad =
        name.is_empty() || name.starts_with('.') || name.contains(|c: char| c.is_control() || "/\\".contains(c));
    if is_bad { Err(format!("{name:?} cannot name a file in tools/")) } else { Ok(()) }
}

/// Where the component `name` is, in whatever letter case its extension has, or would be.
pub fn file_of(workspace: &Path, name: &str) -> Result<PathBuf> {
    let folder = workspace.join("tools");
    let mut files = component_files(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    match files.remove(name).as_deref() {
        None => Ok(folder.join(format!("{name}.wasm"))),
        Some([file]) => Ok(file.clone()),
        Some(_) => bail!("{} has several files named {name}; remove all but one", folder.display()),
    }
}
