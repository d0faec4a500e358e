//! Temporary folders in the place of those that a test could change.

use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result};
use toolward_policy::Config;

use crate::terminal::usage;

/// Holds each replaced folder at its own absolute path, so that grants which overlap still do.
pub struct ScratchFolders {
    root: PathBuf,
    workspace: PathBuf,
    /// The real paths of the folders that are replaced.
    replaced: Vec<PathBuf>,
}

impl ScratchFolders {
    /// Replaces each folder that a component may write, or that one of `files` lies in, and writes those files.
    pub fn replace(
        root: PathBuf,
        workspace: &Path,
        config: &mut Config,
        files: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut scratch = Self { root, workspace: workspace.to_owned(), replaced: Vec::new() };
        let given: Vec<PathBuf> = files.keys().map(|path| scratch.absolute(path)).collect();
        for grant in config.components.values().flat_map(|grants| &grants.files) {
            let folder = scratch.shared_folder(&grant.path);
            if grant.write || given.iter().any(|file| file.starts_with(&folder)) {
                scratch.replaced.push(folder);
            }
        }
        for grant in config.components.values_mut().flat_map(|grants| &mut grants.files) {
            if let Some(path) = scratch.in_place_of(&grant.path) {
                fs::create_dir_all(scratch.under_root(&scratch.shared_folder(&grant.path)))?;
                grant.path = path.to_string_lossy().into_owned();
            }
        }
        for (path, text) in files {
            let file = scratch.file(path)?;
            let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, text));
            written.with_context(|| format!("cannot make {path} of [files]"))?;
        }
        Ok(scratch)
    }

    /// Where a test's file is, given its path from the workspace.
    pub fn file(&self, path: &str) -> Result<PathBuf> {
        let outside =
            || usage(format!("{path} is in no folder that is granted to a component, and that a test may change"));
        self.in_place_of(path).ok_or_else(outside)
    }

    fn in_place_of(&self, path: &str) -> Option<PathBuf> {
        let real = self.absolute(path);
        self.replaced.iter().any(|folder| real.starts_with(folder)).then(|| self.under_root(&real))
    }

    fn under_root(&self, real: &Path) -> PathBuf {
        self.root.join(real.strip_prefix("/").unwrap_or(real))
    }

    /// The part of a grant's path that is the same for every user.
    fn shared_folder(&self, path: &str) -> PathBuf {
        self.absolute(path).iter().take_while(|name| !name.to_string_lossy().contains("{user}")).collect()
    }

    /// Without `..`, which would lead out of the temporary folder.
    fn absolute(&self, path: &str) -> PathBuf {
        let mut absolute = PathBuf::new();
        for component in self.workspace.join(path).components() {
            match component {
                Component::ParentDir => drop(absolute.pop()),
                other => absolute.push(other),
            }
        }
        absolute
    }
}
