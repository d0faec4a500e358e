//! The files of a new workspace.

use std::{io::Write, os::unix::fs::PermissionsExt, path::Path};

use anyhow::Context;
use toolward_runtime::component_files;

use super::CONFIG_FILE;
use crate::workspace::bundled;

/// Replaces `path` in one step, so that no reader sees half of it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let permissions = path.metadata().map_or(PermissionsExt::from_mode(0o666), |old| old.permissions());
        let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        draft.write_all(bytes)?;
        anyhow::Ok(draft.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes what `folder` lacks, and returns the names of those files.
pub fn write(folder: &Path, update_tools: bool) -> anyhow::Result<Vec<String>> {
    let present = component_files(&folder.join("tools"))?;
    let mut files: Vec<(String, &[u8])> = Vec::new();
    for tool in bundled::TOOLS.iter().filter(|tool| update_tools || !present.contains_key(tool.name)) {
        files.push((format!("tools/{}.wasm", tool.name), tool.wasm));
    }
    // The configuration comes last: it marks the user's own workspace as complete.
    if folder.join(CONFIG_FILE).symlink_metadata().is_err() {
        files.push((CONFIG_FILE.to_owned(), include_bytes!("starter.toml")));
    }
    files.into_iter().map(|(name, bytes)| write_atomically(&folder.join(&name), bytes).map(|()| name)).collect()
}
