//! Keeps two processes from applying changes in one folder at once, whichever workspace or user they serve.

use std::{fs::File, path::Path, time::Duration};

use backon::{BlockingRetryable, ExponentialBuilder};
use rustix::{
    fs::{FlockOperation, flock},
    io::Errno,
};

use crate::changes::{ChangeError, disk};

const TIMEOUT: Duration = Duration::from_secs(60);

/// An exclusive lock on a folder, and a shared one on each folder above it. So a folder waits for those in it
/// and above it, and for no others. The locks are on the folders themselves, and end with the process.
pub(super) struct FolderLock {
    _folders: Vec<File>,
}

impl FolderLock {
    /// A folder that is gone, or cannot be opened, is stood in for by the nearest one above it.
    pub fn take(folder: &Path) -> Result<Self, ChangeError> {
        let folders = Vec::from_iter(folder.ancestors().filter_map(|folder| disk::open_folder(folder).ok()));
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(1))
            .with_max_delay(Duration::from_millis(16))
            .with_jitter()
            .without_max_times()
            .with_total_delay(Some(TIMEOUT));
        // From the top down, so that no two processes wait for each other.
        for (height, folder) in folders.iter().enumerate().rev() {
            let kind = match height {
                0 => FlockOperation::NonBlockingLockExclusive,
                _ => FlockOperation::NonBlockingLockShared,
            };
            let lock = || flock(folder, kind);
            let taken = lock.retry(backoff).sleep(std::thread::sleep).when(|errno| *errno == Errno::WOULDBLOCK).call();
            // Where a file system has no locks, each step still checks that its file is as expected.
            if taken == Err(Errno::WOULDBLOCK) {
                return Err(ChangeError::Locked);
            }
        }
        Ok(Self { _folders: folders })
    }
}
