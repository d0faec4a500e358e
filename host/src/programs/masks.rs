//! Puts a granted folder in a view, with what is excluded covered up.
//!
//! A mount can only cover what exists, so this walks the folder at each start.

use std::{
    fs,
    path::{Path, PathBuf},
};

use toolward_policy::config::{GitAccess, ProgramFolder};
use toolward_runtime::sandbox::capabilities::{Boundaries, Exclude};

use super::{
    StartError,
    view::{Mount, MountView},
};

/// bubblewrap takes longer for each further mount.
const MAX_MASKS: usize = 1000;

/// `real` is the folder's canonical path. Returns where the program sees it.
pub(super) fn add_folder(
    view: &mut MountView,
    boundaries: &Boundaries,
    folder: &ProgramFolder,
    real: &Path,
) -> Result<PathBuf, StartError> {
    let exclude = boundaries.exclude(&folder.grant()).map_err(StartError::BadFolder)?;
    let at = folder.at.as_ref().map_or(real, Path::new);
    let whole = match (folder.write, folder.scratch) {
        (true, _) => Mount::Write(real.to_owned()),
        (false, true) => Mount::Scratch(real.to_owned()),
        (false, false) => Mount::Read(real.to_owned()),
    };
    view.put(at, whole);
    for (below, mask) in find_masks(boundaries, folder, real, &exclude)? {
        // What is masked for its path, and not its name, would lose its mask if a folder above it were renamed. Those
        // folders become mounts, which cannot be.
        let moved = Path::new("moved").join(below.file_name().unwrap_or_default());
        if folder.write && !exclude.covers(&moved) && !below.ends_with(".git") {
            for above in below.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
                view.0.entry(at.join(above)).or_insert_with(|| Mount::Write(real.join(above)));
            }
        }
        view.put(at.join(below), mask);
    }
    Ok(at.to_owned())
}

fn find_masks(
    boundaries: &Boundaries,
    folder: &ProgramFolder,
    real: &Path,
    exclude: &Exclude,
) -> Result<Vec<(PathBuf, Mount)>, StartError> {
    let mut masks = Vec::new();
    let mut unread = vec![PathBuf::new()];
    while let Some(parent) = unread.pop() {
        // A folder that cannot be listed may still be passed through, to names that were not seen.
        let Ok(entries) = fs::read_dir(real.join(&parent)) else {
            masks.push((parent, Mount::EmptyFolder));
            continue;
        };
        for entry in entries {
            let entry = entry?;
            let below = parent.join(entry.file_name());
            // It has gone since it was listed. A link shows only what is visible anyway.
            let Some(kind) = entry.file_type().ok().filter(|kind| !kind.is_symlink()) else { continue };
            if exclude.covers(&below) || !(kind.is_dir() || kind.is_file()) {
                masks.push((below, if kind.is_dir() { Mount::EmptyFolder } else { Mount::UnreadableFile }));
                continue;
            }
            let is_git = entry.file_name() == ".git" && folder.git == GitAccess::Read;
            if folder.write && (is_git || boundaries.protects(&entry.path())) {
                masks.push((below.clone(), Mount::Read(entry.path())));
            }
            // Git's objects are many, and named by their digests.
            if kind.is_dir() && !below.ends_with(".git/objects") {
                unread.push(below);
            }
        }
        if masks.len() > MAX_MASKS {
            return Err(StartError::TooManyMasks(real.to_owned(), MAX_MASKS));
        }
    }
    Ok(masks)
}
