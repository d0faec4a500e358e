//! Applies a set to the real files, all or nothing.
//!
//! 1. Lock the folder against other processes.
//! 2. Compare the set with the disk, and merge what has drifted (`reconcile`).
//! 3. Write each new file beside its place, under a hidden name (`prepare`). A full disk shows here.
//! 4. Write the steps to a journal, and sync it with those files.
//! 5. Take the steps, which are renames, and sync their folders.
//! 6. Record the set in the store. This is the commit.
//! 7. Delete what was set aside, and the journal.
//!
//! Whoever finds the journal of a dead process asks the store, and then does step 7 or takes the steps back.

mod journal;
mod lock;
mod prepare;
mod reconcile;
mod step;

use std::path::Path;

use self::{journal::Journal, lock::FolderLock};
use super::{
    ChangeError, ChangeSet, Changes, Entry,
    contents::{Area, new_set_id},
    disk,
    entry::Content,
    set::common_folder,
    wait,
};
use crate::store::{changes::SetUpdate, sql::Durability};

/// What to do about a file that is no longer as the set found it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnDrift {
    Merge,
    /// As `Merge`, for undoing: what is already as the set would leave it is no conflict.
    MergeBack,
    /// It is a conflict, unless it is already as the set would leave it.
    Refuse,
}

impl Changes {
    /// Applies `set`, and commits what `record` makes of the outcome. That must hold a set with the id given.
    pub(super) fn transact(
        &self,
        set: ChangeSet,
        on_drift: OnDrift,
        record: impl FnOnce(String, &mut ChangeSet) -> Result<SetUpdate, ChangeError>,
    ) -> Result<ChangeSet, ChangeError> {
        let commit = |update| wait(self.store().update_sets(Durability::Synced, update))?.ok_or(ChangeError::Answered);
        let id = new_set_id();
        if set.is_empty() {
            let mut nothing = set;
            return commit(record(id, &mut nothing)?).map(|_| nothing);
        }
        let folder = common_folder(set.changes.keys().filter_map(|path| path.parent())).to_owned();
        let lock = self.lock_when_settled(&folder)?;
        let mut set = self.reconcile(set, on_drift)?;

        let journals = self.make_area(Area::Journals).map_err(ChangeError::Scratch)?;
        let journal = self.new_draft().and_then(|draft| Journal::create(draft, &journals, &id, &folder));
        let mut journal = journal.map_err(ChangeError::Scratch)?;
        let done = self.prepare(&mut set, &mut journal).and_then(|steps| {
            journal.take_steps(steps)?;
            note_dates(&mut set)?;
            commit(record(id.clone(), &mut set)?)
        });
        // A store that failed may have committed first.
        let is_committed = match &done {
            Err(ChangeError::Store(_)) => wait(self.store().has_set(&id)).unwrap_or(false),
            done => done.is_ok(),
        };
        if let Err(error) = journal.settle(is_committed) {
            tracing::warn!("a change to files in {} will be settled at the next start: {error}", folder.display());
        }
        drop(lock);
        if !is_committed {
            done?;
        }
        self.expire_if_due(&set);
        Ok(set)
    }

    /// Locks a folder in which no transaction has been left half done.
    fn lock_when_settled(&self, folder: &Path) -> Result<FolderLock, ChangeError> {
        loop {
            let lock = FolderLock::take(folder)?;
            // Its owner would hold a lock that rules ours out, if it were alive.
            let overlaps = |other: &Path| other.starts_with(folder) || folder.starts_with(other);
            if !Journal::list(&self.area(Area::Journals)).iter().any(|(_, other)| overlaps(other)) {
                return Ok(lock);
            }
            drop(lock);
            self.settle_journals(overlaps)?;
        }
    }

    /// Finishes or takes back what a dead process was applying. A file that has changed since is left, and
    /// named in a warning.
    pub async fn recover(&self) -> Result<(), ChangeError> {
        if Journal::list(&self.area(Area::Journals)).is_empty() {
            return Ok(());
        }
        self.blocking(|changes| changes.settle_journals(|_| true)).await
    }

    fn settle_journals(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<(), ChangeError> {
        for (file, folder) in Journal::list(&self.area(Area::Journals)) {
            if !is_wanted(&folder) {
                continue;
            }
            let _lock = FolderLock::take(&folder)?;
            // If it has gone, its owner was alive, and has finished while this waited for the lock.
            let Some(journal) = Journal::read(&file).map_err(ChangeError::Scratch)? else { continue };
            let is_committed = wait(self.store().has_set(journal.id()))?;
            if !is_committed {
                tracing::warn!("an interrupted change to files in {} is being taken back", folder.display());
            }
            journal.settle(is_committed).map_err(ChangeError::at(&folder))?;
        }
        Ok(())
    }
}

/// A later move knows a file only by its size and date, and `undo` must be able to match the two.
fn note_dates(set: &mut ChangeSet) -> Result<(), ChangeError> {
    for (path, change) in &mut set.changes {
        if let Entry::File(after) = &mut change.after
            && !after.is_original()
            && let Some(stamp) = disk::stamp(path).map_err(ChangeError::at(path))?
        {
            after.modified = stamp.modified;
            if matches!(after.content, Content::Kept(_)) {
                // The real file has the bytes now.
                after.content = Content::NotKept;
            }
        }
    }
    Ok(())
}
