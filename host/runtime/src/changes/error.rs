//! Why changes were not applied, kept or read. Whichever it is, no file has changed.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::ChangeSet;
use crate::store::StoreError;

const MAX_NAMED: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("{} changed in the meantime, and the two changes overlap", named(.0))]
    Conflict(Vec<PathBuf>),
    #[error("the bytes of {} are not kept here", named(.0))]
    NotKept(Vec<PathBuf>),
    #[error("those changes have been applied or discarded already")]
    Answered,
    #[error("another process has kept the folder locked for a minute")]
    Locked,
    #[error("{} could not be changed: {error}", path.display())]
    Disk { path: PathBuf, error: io::Error },
    #[error("the host could not use its own folder for changes: {0}")]
    Scratch(io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn named(paths: &[PathBuf]) -> String {
    let first = Vec::from_iter(paths.iter().take(MAX_NAMED).map(|path| path.to_string_lossy())).join(", ");
    match paths.len().saturating_sub(MAX_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

impl ChangeError {
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Disk { path: path.into(), error }
    }

    /// The same error with each path spelled from its granted folder, since a model is told no host paths.
    pub fn within(self, set: &ChangeSet) -> Self {
        let shorten = |paths: Vec<PathBuf>| paths.iter().map(|path| set.short_path(path).into()).collect();
        match self {
            Self::Conflict(paths) => Self::Conflict(shorten(paths)),
            Self::NotKept(paths) => Self::NotKept(shorten(paths)),
            Self::Disk { path, error } => Self::Disk { path: set.short_path(&path).into(), error },
            other => other,
        }
    }
}

impl From<serde_json::Error> for ChangeError {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}
