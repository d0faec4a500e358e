//! Brings a set up to date with the disk, or finds that it cannot be.

use std::{
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::OnDrift;
use crate::changes::{
    ChangeError, ChangeSet, Changes, Entry, FileVersion,
    contents::{MAX_STORED_BYTES, digest_of},
    disk,
    entry::{Content, Draft},
    lines::merge,
    set::Change,
    wait,
};

/// What is at a path now. A file is read only if `known` has a digest to compare it with.
fn on_disk(path: &Path, known: &Change) -> io::Result<Entry> {
    let now = match disk::entry(path)? {
        Entry::File(now) => now,
        other => return Ok(other),
    };
    let known = Vec::from_iter([&known.before, &known.after].into_iter().filter_map(Entry::file));
    let has_digest = |known: &&FileVersion| known.digest.is_some();
    Ok(Entry::File(if !known.iter().any(has_digest) {
        now
    } else if now.size <= MAX_STORED_BYTES {
        let mut bytes = Vec::new();
        disk::open_file(path)?.take(MAX_STORED_BYTES).read_to_end(&mut bytes)?;
        now.holding(bytes)
    } else if known.iter().any(|known| known.size == now.size && known.modified != now.modified) {
        FileVersion { digest: Some(digest_of(disk::open_file(path)?)?), ..now }
    } else {
        now
    }))
}

/// The version in the set, with what only the disk knows: its present date and ownership.
fn refreshed(before: &Entry, now: Entry) -> Entry {
    match (before, now) {
        (Entry::File(before), Entry::File(now)) => {
            let is_in_store = matches!(before.content, Content::Stored) && now.digest.is_some();
            let content = if is_in_store { Content::Stored } else { now.content.clone() };
            Entry::File(FileVersion { digest: now.digest.or(before.digest), content, ..now })
        }
        (_, now) => now,
    }
}

/// Whether the folders that a change needs are there, and the folder that it deletes is empty by then.
fn fits_its_folder(set: &ChangeSet, path: &Path, change: &Change) -> io::Result<bool> {
    if change.before.is_folder() && !change.after.is_folder() {
        let goes = |name| set.changes.get(&path.join(name)).is_some_and(|inner| inner.after.is_absent());
        if !disk::names(path)?.into_iter().all(goes) {
            return Ok(false);
        }
    }
    let Some(parent) = path.parent().filter(|_| !change.after.is_absent()) else { return Ok(true) };
    match set.changes.get(parent) {
        Some(parent) => Ok(parent.after.is_folder()),
        None => Ok(disk::entry(parent)?.is_folder()),
    }
}

impl Changes {
    /// Returns the set whose `before` is what the disk has now.
    pub(super) fn reconcile(&self, set: ChangeSet, on_drift: OnDrift) -> Result<ChangeSet, ChangeError> {
        let destinations = set.destinations();
        let mut current = set.clone();
        let mut conflicts = Vec::new();
        for (path, change) in &set.changes {
            let now = on_disk(path, change).map_err(ChangeError::at(path))?;
            let destination = destinations.get(path.as_path()).copied();
            let is_merely_moved = destination.is_some_and(|to| set.merely_moved_from(to).is_some());
            // Where the old file's bytes go on, edited or not.
            let heir = destination.or(change.moved_from(path).is_none().then_some(path));
            let is_as_expected = change.before.matches(&now);
            let may_merge = on_drift != OnDrift::Refuse && now.file().is_some();

            let mut inherited = None;
            let before = if is_as_expected { refreshed(&change.before, now) } else { now };
            if is_merely_moved && (is_as_expected || may_merge) {
                // A move takes the file as it is, and so loses nobody's edit.
                inherited = Some(before.clone());
            } else if !is_as_expected {
                // Two calls that write the same bytes may each have added one to a count, and both must count.
                let is_done =
                    change.after.file().is_none_or(|after| after.digest.is_some() && on_drift != OnDrift::Merge);
                if heir == Some(path) && is_done && change.after.matches(&before) {
                    current.changes.remove(path);
                    continue;
                }
                let appended = change.after.file().filter(|after| after.only_appends && heir == Some(path));
                if let Some(after) = appended.filter(|_| may_merge && on_drift == OnDrift::Merge) {
                    inherited = Some(self.appended(path, &change.before, after).map_err(ChangeError::at(path))?);
                } else if let Some(heir) = heir.and_then(|heir| set.changes.get(heir)).filter(|_| may_merge) {
                    inherited = self.merged(&change.before, &heir.after, &before)?;
                }
                if inherited.is_none() {
                    conflicts.push(path.clone());
                }
            }
            if let Some((heir, after)) = heir.and_then(|heir| current.changes.get_mut(heir)).zip(inherited) {
                heir.after = after;
            }
            if let Some(change) = current.changes.get_mut(path) {
                change.before = before;
            }
        }
        current.drop_idle();
        for (path, change) in &current.changes {
            if !fits_its_folder(&current, path, change).map_err(ChangeError::at(path))? {
                conflicts.push(path.clone());
            }
        }
        conflicts.sort();
        conflicts.dedup();
        if !conflicts.is_empty() {
            return Err(ChangeError::Conflict(conflicts));
        }
        let missing = self.missing_bytes(&current)?;
        if missing.is_empty() { Ok(current) } else { Err(ChangeError::NotKept(missing)) }
    }

    /// The file as it is now, and then what the call added, just as if the call had written to the real one.
    fn appended(&self, path: &Path, before: &Entry, after: &FileVersion) -> io::Result<Entry> {
        let mut added = wait(self.open(after))?;
        added.seek(SeekFrom::Start(before.file().map_or(0, |before| before.size)))?;
        let (mut file, draft) = self.new_draft()?.into_parts();
        let size = io::copy(&mut disk::open_file(path)?, &mut file)? + io::copy(&mut added, &mut file)?;
        file.rewind()?;
        let content = Content::Draft(Arc::new(Draft { path: draft, layer: 0 }));
        Ok(Entry::File(FileVersion { size, digest: Some(digest_of(file)?), ..FileVersion::unowned(content) }))
    }

    fn merged(&self, base: &Entry, ours: &Entry, theirs: &Entry) -> Result<Option<Entry>, ChangeError> {
        let bytes = |entry: &Entry| entry.file().map_or(Ok(None), |version| wait(self.bytes(version)));
        let (Some(base), Some(ours), Some(theirs)) = (bytes(base)?, bytes(ours)?, bytes(theirs)?) else {
            return Ok(None);
        };
        let merged = merge(&base, &ours, &theirs);
        Ok(merged.map(|bytes| Entry::File(FileVersion::unowned(Content::NotKept).holding(bytes))))
    }

    fn missing_bytes(&self, set: &ChangeSet) -> Result<Vec<PathBuf>, ChangeError> {
        let mut missing = Vec::new();
        for (path, change) in &set.changes {
            if let Some(after) = change.after.file().filter(|_| set.merely_moved_from(path).is_none())
                && !wait(self.has_bytes(after))?
            {
                missing.push(path.clone());
            }
        }
        Ok(missing)
    }
}
