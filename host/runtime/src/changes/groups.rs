//! Which changes cannot be applied without each other.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{ChangeSet, Entry};

/// The paths of one set, joined into groups.
pub(super) struct Groups<'a> {
    set: &'a ChangeSet,
    /// For a path that has joined a group, one that is nearer to the path that stands for the group.
    joined: HashMap<&'a Path, &'a Path>,
}

impl<'a> Groups<'a> {
    /// Joins the two ends of each move, and a folder that becomes a file, or the reverse, with all that is in it.
    pub fn new(set: &'a ChangeSet) -> Self {
        let mut groups = Self { set, joined: HashMap::new() };
        for (path, change) in &set.changes {
            if let Some(origin) = change.moved_from(path) {
                groups.join(path, origin);
            }
            if change.swaps_kind() {
                set.inside(path).for_each(|(inner, _)| groups.join(path, inner));
            }
        }
        groups
    }

    /// Joins a file that is deleted or overwritten with what may be the only other copy of its bytes: a file
    /// that now has the same ones, or the files that a call wrote after it had read the deleted one.
    pub fn join_copies(&mut self, calls: &[ChangeSet]) {
        let digest = |entry: &Entry| entry.file().filter(|file| file.size > 0).and_then(|file| file.digest);
        let mut by_old_digest = HashMap::<_, Vec<&Path>>::new();
        for (path, change) in &self.set.changes {
            if let Some(old) = digest(&change.before) {
                by_old_digest.entry(old).or_default().push(path);
            }
        }
        for (path, change) in &self.set.changes {
            let sources = digest(&change.after).and_then(|new| by_old_digest.remove(&new));
            sources.into_iter().flatten().for_each(|source| self.join(path, source));
        }
        let set = self.set;
        let find = |path: &PathBuf| set.changes.get_key_value(path);
        for call in calls {
            let deleted = call.read.iter().filter_map(find).filter(|(_, change)| change.after.is_absent());
            let written = call.changes.keys().filter_map(find).filter(|(_, change)| change.after.file().is_some());
            let mut deleted = deleted.map(|(path, _)| path).peekable();
            let written = Vec::from_iter(written.map(|(path, _)| path));
            if let Some(first) = deleted.peek().copied().filter(|_| !written.is_empty()) {
                deleted.chain(written).for_each(|path| self.join(first, path));
            }
        }
    }

    fn leader(&mut self, path: &'a Path) -> &'a Path {
        let mut leader = path;
        while let Some(&nearer) = self.joined.get(leader) {
            // Each visit halves the way, so that long chains do not build up.
            if let Some(&nearer_still) = self.joined.get(nearer) {
                self.joined.insert(leader, nearer_still);
            }
            leader = nearer;
        }
        leader
    }

    fn join(&mut self, one: &'a Path, other: &'a Path) {
        let one = self.leader(one);
        let other = self.leader(other);
        if one != other {
            self.joined.insert(other, one);
        }
    }

    /// Every path is in one group, except that a folder that is made or deleted for what is in it is in none.
    pub fn list(mut self) -> Vec<Vec<PathBuf>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (path, change) in &self.set.changes {
            if change.swaps_kind() || self.set.inside(path).next().is_none() {
                groups.entry(self.leader(path)).or_default().push(path.clone());
            }
        }
        groups.into_values().collect()
    }
}

impl ChangeSet {
    /// Splits off these paths with the folders that they need or leave empty. `chosen` holds whole groups.
    pub(super) fn choose(self, mut chosen: BTreeSet<PathBuf>) -> (Self, Self) {
        // Backwards, so that what is in a folder is settled before the folder is.
        for (path, change) in self.changes.iter().rev() {
            let mut inside = self.inside(path).map(|(inner, _)| chosen.contains(inner)).peekable();
            let follows = inside.peek().is_some()
                && if change.after.is_folder() { inside.any(|is| is) } else { inside.all(|is| is) };
            if follows {
                chosen.insert(path.clone());
            }
        }
        self.split(|path| chosen.contains(path))
    }

    /// Splits off all that can be applied without the blocked paths.
    pub(super) fn without(self, is_blocked: impl Fn(&Path) -> bool) -> (Self, Self) {
        if !self.changes.keys().any(|path| is_blocked(path)) {
            return (self, Self::default());
        }
        let cannot_be_made =
            |folder: &Path| is_blocked(folder) && self.changes.get(folder).is_some_and(|it| it.after.is_folder());
        let is_free = |path: &PathBuf| !is_blocked(path) && !path.ancestors().any(cannot_be_made);
        let free = Groups::new(&self).list().into_iter().filter(|group| group.iter().all(is_free));
        let chosen = free.flatten().collect();
        let (possible, mut rest) = self.choose(chosen);
        // A folder that somebody else has put a file in stays, though all that was ours in it goes.
        let (blocked, possible) = possible.split(|path| is_blocked(path));
        rest.changes.extend(blocked.changes);
        (possible, rest)
    }
}
