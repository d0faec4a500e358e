//! A change set: for each path, what was there and what is there afterwards.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ops::Bound,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::Entry;

/// The net changes of one call, or of several in a row.
///
/// It says nothing of what lies beneath it, so a set that was made on top of staged changes still holds
/// once those are applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangeSet {
    /// Paths sort by their parts, so all that lies in a folder comes straight after it.
    /// A folder is created or deleted with an entry for each thing in it, and is never moved as a whole.
    pub(super) changes: BTreeMap<PathBuf, Change>,
    /// The granted folders that the changes lie in.
    pub(super) roots: BTreeSet<PathBuf>,
    /// The files that one call read before it wrote these. Composing sets does not carry them over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) read: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Change {
    pub before: Entry,
    pub after: Entry,
    /// Where the file in `after` was before: here if it was edited, elsewhere if it was moved, nowhere if it
    /// is new. An origin always has a change of its own in the set.
    pub origin: Option<PathBuf>,
}

impl Change {
    pub fn new(before: Entry, after: Entry) -> Self {
        Self { before, after, origin: None }
    }

    pub fn moved_from(&self, path: &Path) -> Option<&Path> {
        self.origin.as_deref().filter(|origin| *origin != path)
    }

    /// A folder in the place of a folder changes only its mode or owner.
    pub fn keeps_folder(&self) -> bool {
        self.before.is_folder() && self.after.is_folder()
    }

    /// Whether a folder takes the place of a file or link, or the reverse.
    pub fn swaps_kind(&self) -> bool {
        self.before.is_folder() != self.after.is_folder() && !self.before.is_absent() && !self.after.is_absent()
    }

    fn keeps_ownership(&self) -> bool {
        self.after.ownership().is_none_or(|after| Some(after) == self.before.ownership())
    }

    fn does_nothing(&self, path: &Path) -> bool {
        match self.after.file() {
            Some(after) => self.origin.as_deref() == Some(path) && !after.dated && self.before.matches(&self.after),
            None => self.before.matches(&self.after) && self.keeps_ownership(),
        }
    }
}

impl FromIterator<(PathBuf, Change)> for ChangeSet {
    fn from_iter<T: IntoIterator<Item = (PathBuf, Change)>>(changes: T) -> Self {
        Self { changes: changes.into_iter().collect(), ..Self::default() }
    }
}

/// The deepest folder that holds all of these, or is one of them.
pub(super) fn common_folder<'a>(folders: impl IntoIterator<Item = &'a Path>) -> &'a Path {
    let shared = |one: &'a Path, other: &'a Path| one.ancestors().find(|up| other.starts_with(up)).unwrap_or(one);
    folders.into_iter().reduce(shared).unwrap_or("/".as_ref())
}

impl ChangeSet {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The granted folder that the changes lie in, or the folder that holds several. Shown paths start here.
    pub fn folder(&self) -> &Path {
        common_folder(self.roots.iter().map(PathBuf::as_path))
    }

    /// Whether anything changes in this folder, which is canonical.
    pub fn touches(&self, folder: &Path) -> bool {
        self.changes.contains_key(folder) || self.inside(folder).next().is_some()
    }

    /// A path from its own granted folder.
    pub fn short_path<'a>(&self, path: &'a Path) -> &'a Path {
        self.roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path)
    }

    pub(super) fn after(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &Change)> {
        self.changes.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded))
    }

    /// The changes in a folder, at any depth.
    pub(super) fn inside(&self, folder: &Path) -> impl Iterator<Item = (&PathBuf, &Change)> {
        self.after(folder).take_while(move |(path, _)| path.starts_with(folder))
    }

    /// Where each moved file went, by where it was.
    pub(super) fn destinations(&self) -> HashMap<&Path, &Path> {
        self.changes.iter().filter_map(|(path, change)| Some((change.moved_from(path)?, path.as_path()))).collect()
    }

    /// Where the file at `path` comes from, if it was moved and its bytes stayed as they were.
    pub(super) fn merely_moved_from(&self, path: &Path) -> Option<&Path> {
        let change = self.changes.get(path)?;
        let (origin, source) = self.changes.get_key_value(change.moved_from(path)?)?;
        let is_dated = change.after.file().is_some_and(|after| after.dated);
        (source.before.matches(&change.after) && !is_dated).then_some(origin)
    }

    /// The paths whose old files live on elsewhere, unchanged.
    pub(super) fn merely_moved(&self) -> HashSet<PathBuf> {
        self.changes.keys().filter_map(|path| self.merely_moved_from(path)).map(Path::to_owned).collect()
    }

    /// The paths at which `next` did not start from what this set leaves.
    pub(super) fn disagreements(&self, next: &Self) -> Vec<PathBuf> {
        let disagrees = |(path, next): &(&PathBuf, &Change)| {
            self.changes.get(*path).is_some_and(|own| {
                // A file that was only moved shows whatever is in the real one by now.
                let is_same_file =
                    own.after.file().is_some_and(|own| own.is_original()) && next.before.file().is_some();
                let both_make_folder = own.after.is_folder() && next.after.is_folder();
                !(own.after.matches(&next.before) || is_same_file || both_make_folder)
            })
        };
        next.changes.iter().filter(disagrees).map(|(path, _)| path.clone()).collect()
    }

    /// Makes this the net result of itself and then `next`, in time that depends only on `next`.
    pub(super) fn push(&mut self, next: Self) {
        self.roots.extend(next.roots);
        self.read.clear();
        for (path, change) in &next.changes {
            self.learn_original(path, &change.before);
        }
        let composed = Vec::from_iter(next.changes.into_iter().map(|(path, change)| self.composed(path, change)));
        for (path, change) in composed {
            if change.does_nothing(&path) {
                self.changes.remove(&path);
            } else {
                self.changes.insert(path, change);
            }
        }
    }

    /// A move reads no bytes. If a later change did read them, they are what the move started from.
    fn learn_original(&mut self, path: &Path, seen: &Entry) {
        let Some(own) = self.changes.get(path).filter(|own| own.after.file().is_some_and(|own| own.is_original()))
        else {
            return;
        };
        let origin = own.moved_from(path).filter(|_| seen.file().is_some()).map(Path::to_owned);
        if let Some(source) = origin.and_then(|origin| self.changes.get_mut(&origin)) {
            source.before = seen.clone();
        }
    }

    fn composed(&self, path: PathBuf, mut next: Change) -> (PathBuf, Change) {
        if let Some(own) = self.changes.get(&path) {
            next.before = own.before.clone();
            if let Entry::File(after) = &mut next.after {
                after.only_appends &= own.after.file().is_some_and(|earlier| earlier.only_appends);
            }
        }
        if let Some(earlier) = next.origin.as_ref().and_then(|origin| self.changes.get(origin)) {
            if next.after.file().is_some_and(|after| after.is_original()) && earlier.after.matches(&next.after) {
                next.after = earlier.after.clone();
            }
            next.origin.clone_from(&earlier.origin);
        }
        (path, next)
    }

    /// The net result of these sets, one after another.
    pub(super) fn net(sets: impl IntoIterator<Item = Self>) -> Self {
        let mut net = Self::default();
        sets.into_iter().for_each(|set| net.push(set));
        net.drop_idle();
        net
    }

    /// Drops the changes that leave a path as it was, such as a file that was replaced by its equal.
    pub(super) fn drop_idle(&mut self) {
        let sources: BTreeSet<PathBuf> = self.destinations().into_keys().map(Path::to_owned).collect();
        self.changes.retain(|path, change| {
            let is_equal = match (change.before.file(), change.after.file()) {
                (Some(before), Some(after)) if !after.dated => match before.digest.zip(after.digest) {
                    Some((before, after)) => before == after,
                    // A file that was deleted and then restored has its old date.
                    None => after.ownership.is_some() && !before.dated && before.matches(after),
                },
                _ => false,
            };
            let is_replaced = change.origin.is_none() && !sources.contains(path);
            !(change.does_nothing(path) || (is_replaced && is_equal && change.keeps_ownership()))
        });
    }

    /// The set that takes this one back.
    pub(super) fn inverse(&self) -> Self {
        let swapped = |change: &Change| Change::new(change.after.clone(), change.before.clone());
        let mut inverse = Self::from_iter(self.changes.iter().map(|(path, change)| (path.clone(), swapped(change))));
        for (path, change) in &self.changes {
            if let Some(source) = change.origin.as_ref().and_then(|origin| inverse.changes.get_mut(origin)) {
                source.origin = Some(path.clone());
            }
        }
        Self { roots: self.roots.clone(), ..inverse }
    }

    /// The changes whose paths pass the test, and the others.
    pub(super) fn split(mut self, test: impl Fn(&Path) -> bool) -> (Self, Self) {
        let passing = Self::from_iter(self.changes.extract_if(.., |path, _| test(path)));
        (Self { roots: self.roots.clone(), ..passing }, self)
    }
}
