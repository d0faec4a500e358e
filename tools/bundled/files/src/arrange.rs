//! `move_file`, `copy_file`, `delete_file` and `create_folder`.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use folders::{Entry, Folders, Kind};
use toolward_sdk::{Failure, Result, tool};

use crate::document::create_parent;

/// Moves or renames a file or a folder.
#[tool(risk = "low", needs = ["files:write"])]
pub fn move_file(
    #[schemars(extend("format" = "path"))] source: String,
    /// Its whole new path.
    #[schemars(extend("format" = "path"))]
    destination: String,
    overwrite: Option<bool>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let (from, to) = prepare(&folders, &source, &destination, overwrite)?;
    refuse_grant(&folders, &from)?;
    folders.rename(&from, &to).map_err(|error| match error.kind() {
        ErrorKind::CrossesDevices => {
            Failure::failed("the two paths are on different disks. Use copy_file, and then delete_file")
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Failure::failed(format!(
            "not permitted: {source} or {destination} is read-only, or is or holds a link or an excluded name"
        )),
        _ => folders.failure(&from, &error),
    })?;
    Ok(format!("Moved {} to {}.", from.display(), to.display()))
}

/// Copies a file or a folder.
#[tool(risk = "low", needs = ["files:write"])]
pub fn copy_file(
    #[schemars(extend("format" = "path"))] source: String,
    /// The copy's whole path.
    #[schemars(extend("format" = "path"))]
    destination: String,
    overwrite: Option<bool>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let (from, to) = prepare(&folders, &source, &destination, overwrite)?;
    let count = copy(&folders, &from, &to, if from.is_dir() { Kind::Folder } else { Kind::File })?;
    Ok(format!("Copied {} to {} ({}).", from.display(), to.display(), files(count)))
}

/// Deletes a file or a folder.
#[tool(risk = "low", needs = ["files:write"])]
pub fn delete_file(
    #[schemars(extend("format" = "path"))] path: String,
    /// Needed for a folder that is not empty.
    recursive: Option<bool>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let resolved = folders.resolve_existing(&path)?;
    refuse_grant(&folders, &resolved)?;
    // A link is deleted itself, and not what it leads to.
    let is_folder = fs::symlink_metadata(&resolved).is_ok_and(|metadata| metadata.is_dir());
    if is_folder && recursive != Some(true) && !entries(&folders, &resolved)?.is_empty() {
        return Err(Failure::invalid(format!("{path} is a folder that is not empty. To delete it all, set recursive")));
    }
    let count = delete(&folders, &resolved, is_folder)?;
    Ok(format!("Deleted {} ({}).", resolved.display(), files(count)))
}

/// Creates a folder, and those above it.
#[tool(risk = "low", idempotent, needs = ["files:write"])]
pub fn create_folder(#[schemars(extend("format" = "path"))] path: String) -> Result<String> {
    let folders = Folders::granted()?;
    let resolved = folders.resolve_to_write(&path)?;
    if resolved.is_dir() {
        return Ok(format!("{} is there already.", resolved.display()));
    }
    fs::create_dir_all(&resolved).map_err(|error| folders.failure(&resolved, &error))?;
    Ok(format!("Created {}.", resolved.display()))
}

/// Checks the two ends of a move or a copy, and makes the folders above the destination.
///
/// The destination is never taken as a folder to put the source in, so the path that rules see is the one written.
fn prepare(folders: &Folders, source: &str, destination: &str, overwrite: Option<bool>) -> Result<(PathBuf, PathBuf)> {
    let from = folders.resolve_existing(source)?;
    let to = folders.resolve_to_write(destination)?;
    if to.starts_with(&from) {
        return Err(Failure::invalid(format!("{destination} is {source} itself, or inside it")));
    }
    if to.is_dir() || (destination.ends_with('/') && !from.is_dir()) {
        let example = folders.show(&to.join(from.file_name().unwrap_or_default()));
        return Err(Failure::invalid(format!("{destination} is a folder. Give the whole new path, such as {example}")));
    }
    if fs::symlink_metadata(&to).is_ok() {
        if from.is_dir() {
            return Err(Failure::invalid(format!("{destination} is a file, which a folder cannot replace")));
        }
        if overwrite != Some(true) {
            return Err(Failure::invalid(format!("{destination} exists. Choose another path, or set overwrite")));
        }
    }
    create_parent(&to).map_err(|error| folders.failure(&to, &error))?;
    Ok((from, to))
}

fn refuse_grant(folders: &Folders, path: &Path) -> Result<()> {
    match folders.leads_to_grant(path) {
        true => Err(Failure::invalid(format!("{} is or holds a granted folder, which must stay", path.display()))),
        false => Ok(()),
    }
}

fn entries(folders: &Folders, path: &Path) -> Result<Vec<Entry>> {
    folders.open_folder(path).and_then(|folder| folder.entries()).map_err(|error| folders.failure(path, &error))
}

/// Returns the number of files.
fn copy(folders: &Folders, from: &Path, to: &Path, kind: Kind) -> Result<usize> {
    let failure = |error: io::Error| folders.failure(to, &error);
    match kind {
        Kind::File => {
            let file = folders.open_to_read(from).map_err(|error| folders.failure(from, &error))?;
            folders.write(to, file).map(|_| 1).map_err(failure)
        }
        Kind::Folder => {
            let entries = entries(folders, from)?;
            fs::create_dir(to).map_err(failure)?;
            entries.iter().map(|entry| copy(folders, &from.join(&entry.name), &to.join(&entry.name), entry.kind)).sum()
        }
        Kind::Other => {
            Err(Failure::failed(format!("{} is a link or a special file, which cannot be copied", from.display())))
        }
    }
}

/// Returns the number of files.
fn delete(folders: &Folders, path: &Path, is_folder: bool) -> Result<usize> {
    let failure = |error: io::Error| folders.failure(path, &error);
    if !is_folder {
        return fs::remove_file(path).map(|()| 1).map_err(failure);
    }
    let mut count = 0;
    for entry in entries(folders, path)? {
        count += delete(folders, &path.join(&entry.name), entry.kind == Kind::Folder)?;
    }
    folders.remove_folder(path).map(|()| count).map_err(failure)
}

fn files(count: usize) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
}
