//! What a call's layer lies on.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::RwLock;

use super::{ChangeSet, Entry};

pub(super) type SharedSet = Arc<RwLock<ChangeSet>>;

/// The disk, under any sets that are not applied yet. The default is the disk alone.
#[derive(Clone, Default)]
pub struct Base {
    /// The lowest first. There are only a few, since a session's staged sets are composed into one.
    sets: Vec<SharedSet>,
}

/// What stands in for the disk's own entry at a path.
pub(crate) enum Shadow {
    Entry(Entry),
    /// The real file that is at this other path.
    Moved(PathBuf),
}

impl Base {
    /// Whether a call on this base sees the disk as it is.
    pub fn is_empty(&self) -> bool {
        self.sets.iter().all(|set| set.read().is_empty())
    }

    /// Whether anything differs from the disk in this folder, which is canonical.
    pub fn touches(&self, folder: &Path) -> bool {
        self.sets.iter().any(|set| set.read().touches(folder))
    }

    pub(super) fn under(mut self, set: SharedSet) -> Self {
        self.sets.push(set);
        self
    }

    pub(crate) fn shadow(&self, path: &Path) -> Option<Shadow> {
        let mut moved_from: Option<PathBuf> = None;
        for set in self.sets.iter().rev() {
            let set = set.read();
            let Some(change) = set.changes.get(moved_from.as_deref().unwrap_or(path)) else { continue };
            match change.after.file() {
                Some(file) if file.is_original() && change.origin.is_some() => moved_from = change.origin.clone(),
                _ => return Some(Shadow::Entry(change.after.clone())),
            }
        }
        moved_from.map(Shadow::Moved)
    }

    /// The names in a folder that are shadowed, without a look at what lies deeper.
    pub(crate) fn shadowed_names(&self, folder: &Path) -> BTreeMap<OsString, Entry> {
        let mut names = BTreeMap::new();
        for set in &self.sets {
            let set = set.read();
            let mut passed = folder.to_owned();
            while let Some(name) = next_name(&set, folder, &passed) {
                if let Some(change) = set.changes.get(&folder.join(&name)) {
                    names.insert(name.clone(), change.after.clone());
                }
                // No name has a NUL, so this sorts after all that is under `name`, and before the next name.
                passed = folder.join(name);
                passed.as_mut_os_string().push("\0");
            }
        }
        names
    }
}

fn next_name(set: &ChangeSet, folder: &Path, passed: &Path) -> Option<OsString> {
    let (path, _) = set.after(passed).next()?;
    Some(path.strip_prefix(folder).ok()?.iter().next()?.to_owned())
}
