//! How long old bytes are kept, and how many.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};

use super::{ChangeError, ChangeSet, Changes, contents::Area, disk, wait};

pub const KEPT_DAYS: i64 = 30;
/// For a whole workspace. Past it, the oldest go first.
pub const KEPT_BYTES: u64 = 4 << 30;

const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);
/// Expiry does not wait for its hour after about this much has been kept.
const LARGE_BYTES: u64 = KEPT_BYTES / 64;
/// A file that is younger may belong to a call or a transaction that is under way.
const ABANDONED_AFTER_SECONDS: i64 = 24 * 3600;

impl ChangeSet {
    /// The size of each file whose old bytes `undo` would need.
    fn old_sizes(&self) -> impl Iterator<Item = (&PathBuf, u64)> {
        let moved = self.merely_moved();
        let lost = self.changes.iter().filter(move |(path, _)| !moved.contains(path.as_path()));
        lost.filter_map(|(path, change)| Some((path, change.before.file()?.size)))
    }

    fn old_bytes(&self) -> u64 {
        self.old_sizes().map(|(_, size)| size).sum()
    }
}

impl Changes {
    /// Whether the old bytes of this set can be kept, so that it could be undone. It looks at the disk.
    pub fn can_keep(&self, set: &ChangeSet) -> bool {
        let total = set.old_bytes();
        if total <= LARGE_BYTES || total > KEPT_BYTES {
            return total <= KEPT_BYTES;
        }
        let Ok(kept) = self.make_area(Area::Kept) else { return false };
        let (Ok(folder), Ok(space)) = (rustix::fs::stat(&kept), rustix::fs::statvfs(&kept)) else { return false };
        // On the same file system, keeping a file takes no room that it did not have.
        let is_elsewhere = |path: &Path| matches!(disk::stat(path), Ok(Some(file)) if file.st_dev != folder.st_dev);
        let copied: u64 = set.old_sizes().filter(|(path, _)| is_elsewhere(path)).map(|(_, size)| size).sum();
        copied < space.f_bavail.saturating_mul(space.f_frsize)
    }

    /// After a prune of the store, forgets the changes of the sessions that went, with their old bytes.
    /// Returns how many sets that was. What is newer than `before`, or still waits for a yes, stays.
    pub async fn prune(&self, before: Timestamp) -> Result<u64, ChangeError> {
        // A journal is settled by whether its set is in the store.
        self.recover().await?;
        let deleted = self.store().delete_finished_sets(before).await?;
        self.blocking(|changes| changes.expire()).await?;
        Ok(deleted)
    }

    /// Runs after each transaction, and does its work about once an hour.
    pub(super) fn expire_if_due(&self, applied: &ChangeSet) {
        let stored =
            applied.changes.values().filter_map(|change| change.after.file()).filter(|file| !file.is_original());
        let just_kept = applied.old_bytes() + stored.map(|file| file.size).sum::<u64>();
        // Drawing lots adds up what many short-lived processes keep, with no counter for them to share.
        let has_grown = rand::random_range(0..LARGE_BYTES) < just_kept;
        let marker = self.folder().join("expired");
        let age = marker.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if !has_grown && age.is_some_and(|age| age < EXPIRY_INTERVAL) {
            return;
        }
        if let Err(error) = fs::write(marker, "\n").map_err(ChangeError::Scratch).and_then(|()| self.expire()) {
            tracing::warn!("old changes to files were not cleared away: {error}");
        }
    }

    fn expire(&self) -> Result<(), ChangeError> {
        let now = Timestamp::now();
        let before = now - SignedDuration::from_hours(24 * KEPT_DAYS);
        let released = wait(self.store().expire_changes(before, KEPT_BYTES))?;
        let is_abandoned = |file: &fs::DirEntry| {
            file.metadata().is_ok_and(|found| found.ctime() < now.as_second() - ABANDONED_AFTER_SECONDS)
        };
        let files_of = |area| fs::read_dir(self.area(area)).into_iter().flatten().flatten();
        // Whatever cannot be removed now is met again next time.
        for name in released {
            let _ = fs::remove_file(self.area(Area::Kept).join(name));
        }
        for draft in files_of(Area::Drafts).filter(is_abandoned) {
            let _ = fs::remove_file(draft.path());
        }
        for kept in files_of(Area::Kept).filter(is_abandoned) {
            if !wait(self.store().has_content(kept.file_name().to_string_lossy().into_owned()))? {
                let _ = fs::remove_file(kept.path());
            }
        }
        Ok(())
    }
}
