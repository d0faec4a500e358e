//! Changes to files, as transactions.
//!
//! A call writes to a private [`Layer`], which lies on a [`Base`]: the disk, perhaps under changes that are not
//! applied yet. If the call ends `ok`, the layer is sealed into a [`ChangeSet`]. That can be applied at once,
//! staged in its session, or held apart. What has been applied can be undone.
//!
//! Paths here are the host's own, with no link in them. A relative one lies in a call's private `/tmp`.

mod apply;
mod base;
mod contents;
pub(crate) mod disk;
mod entry;
mod error;
mod groups;
mod history;
mod layer;
mod lines;
mod patch;
mod seal;
mod seen;
mod set;
mod summary;
#[cfg(test)]
mod tests;
mod undo;
mod upkeep;
mod waiting;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

pub use base::Base;
pub(crate) use base::Shadow;
pub(crate) use entry::{Entry, FileVersion};
pub use error::ChangeError;
pub use history::ChangeState;
pub(crate) use layer::{Layer, MoveError};
pub use patch::Patch;
use rustix::fs::{Access, access};
pub use set::ChangeSet;
pub use summary::FileSummary;
use tokio::sync::{Mutex, Semaphore};
pub use undo::{LeftBecause, Restored, UndoScope};
pub use upkeep::{KEPT_BYTES, KEPT_DAYS};
pub use waiting::{Author, Proposal, Waiting};

pub use crate::store::changes::{ChangeKind, ChangedPath};
use crate::{call::Digest, store::Store};

/// A job holds a blocking thread while it waits for the store, which needs such threads too.
const MAX_JOBS: usize = 32;

type StagedCache = HashMap<String, waiting::Staged>;

/// One workspace's changes to files.
#[derive(Clone)]
pub struct Changes(Arc<ChangesState>);

struct ChangesState {
    store: Store,
    workspace: PathBuf,
    cache: PathBuf,
    folder: OnceLock<PathBuf>,
    /// What each session has staged, composed once and not for each call.
    staged: Mutex<StagedCache>,
    jobs: Arc<Semaphore>,
}

impl Changes {
    /// Drafts, journals and large old files lie in the workspace's `.toolward/`, or in `cache` if that is read-only.
    pub fn new(store: Store, workspace: &Path, cache: &Path) -> Self {
        Self(Arc::new(ChangesState {
            store,
            workspace: workspace.into(),
            cache: cache.into(),
            folder: OnceLock::new(),
            staged: Mutex::default(),
            jobs: Semaphore::new(MAX_JOBS).into(),
        }))
    }

    fn store(&self) -> &Store {
        &self.0.store
    }

    fn folder(&self) -> &Path {
        self.0.folder.get_or_init(|| {
            let ChangesState { workspace, cache, .. } = &*self.0;
            // These files belong with the store that lists them, which for `toolward test` is a temporary one.
            let own = self.store().sqlite_folder().map_or_else(|| workspace.join(".toolward"), Path::to_owned);
            match access(if own.exists() { &own } else { own.parent().unwrap_or(workspace) }, Access::WRITE_OK) {
                Ok(()) => own.join("changes"),
                Err(_) => cache.join("changes").join(Digest::of(workspace.as_os_str().as_encoded_bytes()).to_string()),
            }
        })
    }

    /// Runs `job` off the async threads. It runs to its end even if the caller stops waiting.
    async fn blocking<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self) -> Result<T, ChangeError> + Send + 'static,
    ) -> Result<T, ChangeError> {
        let slot = self.0.jobs.clone().acquire_owned().await;
        let changes = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            job(&changes)
        });
        done.await.map_err(|error| ChangeError::Scratch(error.into()))?
    }
}

/// Waits for the store from inside a [`Changes::blocking`] job.
fn wait<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(work)
}
