//! The granted folders as the bundled tools see them: paths, errors and walks.
//!
//! The host enforces the grants. This crate only finds what a path means, and explains a refusal.

mod ignore;
mod walk;

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
};

pub use ignore::glob_matches;
use toolward_sdk::{Failure, Result};
pub use walk::{Skipped, entries};

/// At least one folder.
pub struct Folders(Vec<PathBuf>);

impl Folders {
    pub fn granted() -> Result<Self> {
        let folders = toolward_sdk::folders();
        if folders.is_empty() {
            return Err(Failure::failed("not permitted: no folder has been granted to this tool"));
        }
        Ok(Self(folders))
    }

    /// The one path that was asked for, or else every folder that is not inside another.
    pub fn resolve_or_all(&self, path: Option<&str>) -> Result<Vec<PathBuf>> {
        match path {
            Some(path) if !matches!(path, "" | "/") => Ok(vec![self.resolve(path)?]),
            _ => {
                let is_covered = |(index, folder): &(usize, &PathBuf)| {
                    self.0[..*index].contains(folder) || folder.parent().is_some_and(|parent| self.holds(parent))
                };
                Ok(self.0.iter().enumerate().filter(|pair| !is_covered(pair)).map(|pair| pair.1.clone()).collect())
            }
        }
    }

    /// A relative path starts at the first folder. If its first name is not there, it may be a folder's name.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let first = &self.0[0];
        let base = match Path::new(path).components().next() {
            Some(Component::Normal(name)) if name == "~" => return Err(self.outside(path)),
            Some(Component::Normal(name)) if fs::symlink_metadata(first.join(name)).is_err() => {
                let mut named = self.0.iter().filter(|folder| folder.file_name() == Some(name));
                match (named.next(), named.next()) {
                    (Some(one), Some(other)) if one != other => {
                        return Err(Failure::invalid(format!("{path} is ambiguous: start it with one of {self}")));
                    }
                    (folder, _) => folder.and_then(|folder| folder.parent()).unwrap_or(first),
                }
            }
            _ => first,
        };
        let mut resolved = PathBuf::new();
        for component in base.join(path).components() {
            match component {
                Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
        }
        if self.holds(&resolved) { Ok(resolved) } else { Err(self.outside(path)) }
    }

    fn holds(&self, path: &Path) -> bool {
        self.0.iter().any(|folder| path.starts_with(folder))
    }

    fn outside(&self, path: &str) -> Failure {
        Failure::failed(format!("not permitted: {path} is outside the granted folders: {self}"))
    }

    /// The shortest form that `resolve` takes back.
    pub fn show(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.0[0]).ok().filter(|relative| !relative.as_os_str().is_empty());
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
            _ => Failure::failed(format!("{path}: {error}")),
        }
    }
}

impl std::fmt::Display for Folders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>().join(", "))
    }
}

/// Whether a file that starts with these bytes is binary, or text in UTF-16.
pub fn is_binary(start: &[u8]) -> bool {
    start.starts_with(b"%PDF-") || start[..start.len().min(8192)].contains(&0)
}
