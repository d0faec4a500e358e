//! The granted folders as the bundled tools see them: paths, errors and walks.
//!
//! The host enforces the grants. This crate only finds what a path means, and explains a refusal.

mod near;
mod open;
mod resolve;
mod skipped;
mod walk;

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

pub use open::{Entry, Kind, OpenFile, OpenFolder};
pub use skipped::{Reason, Skipped};
use toolward_sdk::{Failure, Result};
pub use walk::{Deadline, Visit};
use wasip2::filesystem::{preopens, types::Descriptor};

pub struct Folders {
    /// At least one.
    granted: Vec<PathBuf>,
    /// Where paths start, with the place of each. The host also lists a root that only leads to the grants.
    preopens: Vec<(Descriptor, String)>,
}

impl Folders {
    pub fn granted() -> Result<Self> {
        let folders = toolward_sdk::folders();
        if folders.is_empty() {
            return Err(Failure::failed("not permitted: no folder has been granted to this tool"));
        }
        Ok(Self { granted: folders, preopens: preopens::get_directories() })
    }

    /// Whether `path` is a granted folder or holds one.
    pub fn leads_to_grant(&self, path: &Path) -> bool {
        self.granted.iter().any(|folder| folder.starts_with(path))
    }

    fn holds(&self, path: &Path) -> bool {
        self.granted.iter().any(|folder| path.starts_with(folder))
    }

    /// The shortest form that `resolve` takes back.
    pub fn show(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.granted[0]).ok().filter(|relative| !relative.as_os_str().is_empty());
        relative.unwrap_or(path).display().to_string()
    }

    pub fn failure(&self, path: &Path, error: &io::Error) -> Failure {
        let path = path.display();
        match error.kind() {
            ErrorKind::NotFound => Failure::invalid(format!("{path} does not exist. The granted folders are: {self}")),
            ErrorKind::IsADirectory => Failure::invalid(format!("{path} is a folder, not a file")),
            ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
                Failure::invalid(format!("{path} has a file where a folder must be"))
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Failure::failed(format!(
                "not permitted: {path} is excluded, read-only, or a link out of the granted folders: {self}"
            )),
            ErrorKind::DirectoryNotEmpty => {
                Failure::failed(format!("not permitted: {path} holds an excluded name, such as .git or .env"))
            }
            _ => Failure::failed(format!("{path}: {error}")),
        }
    }
}

impl std::fmt::Display for Folders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.granted.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>().join(", "))
    }
}

/// Whether a file that starts with these bytes is not text. UTF-16 counts as text only once it is decoded.
pub fn is_binary(start: &[u8]) -> bool {
    start.starts_with(b"%PDF-") || start[..start.len().min(8192)].contains(&0)
}
