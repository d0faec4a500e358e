//! Finds what a path means.

use std::{
    fs,
    io::ErrorKind,
    path::{Component, Path, PathBuf},
};

use toolward_sdk::{Failure, Result};
use wasip2::filesystem::types::{Descriptor, DescriptorFlags};

use crate::Folders;

impl Folders {
    /// The one path that was asked for, or else every folder that is not inside another.
    pub fn resolve_or_all(&self, path: Option<&str>) -> Result<Vec<PathBuf>> {
        if let Some(path) = path.filter(|path| !matches!(*path, "" | "/")) {
            return Ok(vec![self.resolve_existing(path)?]);
        }
        let is_outermost = |folder: &&PathBuf| !folder.parent().is_some_and(|parent| self.holds(parent));
        let outermost = self.distinct(self.granted.iter().filter(is_outermost));
        Ok(outermost.into_iter().cloned().collect())
    }

    /// Something that must be there. The failure suggests what may have been meant.
    pub fn resolve_existing(&self, path: &str) -> Result<PathBuf> {
        let resolved = self.resolve(path, self.granted.iter())?;
        match fs::symlink_metadata(&resolved) {
            Ok(_) => Ok(resolved),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Failure::invalid(format!("{}{}", self.failure(&resolved, &error), self.suggestion(&resolved))))
            }
            Err(error) => Err(self.failure(&resolved, &error)),
        }
    }

    /// Something that is to be made or replaced.
    pub fn resolve_to_write(&self, path: &str) -> Result<PathBuf> {
        let may_write = |folder: &&PathBuf| {
            let flags = self.descriptor(folder).and_then(|folder| folder.get_flags().ok());
            flags.is_some_and(|flags| flags.contains(DescriptorFlags::MUTATE_DIRECTORY))
        };
        self.resolve(path, self.granted.iter().filter(may_write))
    }

    /// A relative path means the first of these: what it names in the first folder; what it names if it starts with
    /// a folder's name; what it names in one of `candidates`; something new in the first of those.
    fn resolve<'a>(&'a self, path: &str, candidates: impl Iterator<Item = &'a PathBuf>) -> Result<PathBuf> {
        let first = &self.granted[0];
        let mut resolved = normalized(&first.join(path));
        if let Some(Component::Normal(name)) = Path::new(path).components().find(|part| *part != Component::CurDir) {
            if name == "~" {
                return Err(self.outside(path));
            }
            let mut named = self.granted.iter().filter(|folder| folder.file_name() == Some(name)).peekable();
            if named.peek().is_some() && !exists(&first.join(name)) {
                let parent = self.only(path, named)?.and_then(|folder| folder.parent());
                resolved = normalized(&parent.unwrap_or(first).join(path));
            } else if self.granted.len() > 1 && !exists(&resolved) {
                let candidates: Vec<&PathBuf> = candidates.collect();
                let holders = candidates.iter().copied().filter(|folder| exists(&normalized(&folder.join(path))));
                let folder = self.only(path, holders)?.or(candidates.first().copied());
                resolved = normalized(&folder.unwrap_or(first).join(path));
            }
        }
        if self.holds(&resolved) { Ok(resolved) } else { Err(self.outside(path)) }
    }

    fn only<'a>(&self, path: &str, folders: impl Iterator<Item = &'a PathBuf>) -> Result<Option<&'a PathBuf>> {
        match self.distinct(folders).as_slice() {
            [_, _, ..] => Err(Failure::invalid(format!("{path} is ambiguous: start it with one of {self}"))),
            one => Ok(one.first().copied()),
        }
    }

    /// A folder that was granted through a link is there under both of its paths, and counts once.
    fn distinct<'a>(&self, folders: impl Iterator<Item = &'a PathBuf>) -> Vec<&'a PathBuf> {
        let is_same = |one: &Path, other: &Path| {
            self.descriptor(one).zip(self.descriptor(other)).is_some_and(|(one, other)| one.is_same_object(other))
        };
        let mut distinct: Vec<&PathBuf> = Vec::new();
        for folder in folders {
            if !distinct.iter().any(|seen| is_same(seen, folder)) {
                distinct.push(folder);
            }
        }
        distinct
    }

    fn descriptor(&self, folder: &Path) -> Option<&Descriptor> {
        self.preopens.iter().find(|(_, at)| Path::new(at) == folder).map(|(descriptor, _)| descriptor)
    }

    fn outside(&self, path: &str) -> Failure {
        Failure::failed(format!("not permitted: {path} is outside the granted folders: {self}"))
    }
}

fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

fn normalized(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normalized.pop()),
            other => normalized.push(other),
        }
    }
    normalized
}
