//! The user's private cache of native code and descriptions. Any part of it may be deleted at any time.

mod eviction;

use std::{
    fs::{self, DirBuilder, File, Metadata, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use anyhow::Context;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;
use wasmtime::component::Component;

use super::{compile::MAX_WAIT, engine::Engine};
use crate::call::Digest;

/// Raise its last number when records, the adapter or the host's imports change.
const FOLDER: &str = concat!("components-", env!("CARGO_PKG_VERSION"), "-3");
const FOLDER_PREFIX: &str = "components-";
/// File times advance in ticks. A second change within one tick would leave the same stamp.
const TICK: Duration = Duration::from_millis(25);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// Tells whether a file has changed, without reading it. Unlike the other times, `changed` cannot be set back.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SourceStamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl SourceStamp {
    pub fn of(file: &Metadata) -> Self {
        let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
        Self { device: file.dev(), inode: file.ino(), size: file.len(), modified, changed }
    }

    pub fn record_name(&self) -> String {
        format!("{:x}-{:x}.seen", self.device, self.inode)
    }

    /// Waits, if that is brief, until a further change would alter the stamp, and says whether it now would.
    pub async fn settle(&self) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let changed = Duration::new(seconds.unsigned_abs(), nanoseconds as u32);
        let tick = if nanoseconds == 0 { COARSE_TICK } else { TICK };
        let wait = changed.saturating_add(tick).saturating_sub(UNIX_EPOCH.elapsed().unwrap_or_default());
        if !wait.is_zero() && wait <= TICK {
            tokio::time::sleep(wait).await;
        }
        wait <= TICK
    }
}

pub(super) struct CodeCache {
    folder: PathBuf,
}

impl CodeCache {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let cache = Self { folder: root.join(FOLDER) };
        let advice = || format!("the cache, {}, cannot be used; XDG_CACHE_HOME moves it", cache.folder.display());
        cache.prepare().with_context(advice)?;
        Ok(cache)
    }

    /// Makes the folder if it is missing. Whoever can write to it can run native code as this user.
    fn prepare(&self) -> io::Result<()> {
        let folder = fs::symlink_metadata(&self.folder).or_else(|_| {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            fs::symlink_metadata(&self.folder)
        })?;
        match folder.is_dir() && is_private(&folder) {
            true => Ok(()),
            false => Err(io::Error::other("another user can write to it, so delete it")),
        }
    }

    /// A record that is missing or damaged is simply not there.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(name)).ok()?).ok()
    }

    /// A record only saves work, so failing to write one is not an error.
    pub fn write(&self, name: &str, record: &impl Serialize) {
        let written = self.draft().and_then(|mut draft| {
            draft.write_all(&serde_json::to_vec(record)?)?;
            Ok(draft.persist(self.folder.join(name))?)
        });
        if let Err(error) = written {
            tracing::debug!("could not cache {name}: {error}");
        }
    }

    pub fn draft(&self) -> io::Result<NamedTempFile> {
        self.prepare()?;
        NamedTempFile::new_in(&self.folder)
    }

    /// Publishes native code. This waits for the disk, so that a crash cannot leave half of it.
    pub async fn keep_code(&self, engine: &Engine, digest: Digest, draft: NamedTempFile) -> io::Result<()> {
        self.evict();
        let path = self.code_path(engine, digest);
        let keep = move || {
            let file = draft.as_file();
            file.set_modified(seal(file.metadata()?.len()))?;
            file.sync_all()?;
            Ok(draft.persist(path).map(drop)?)
        };
        tokio::task::spawn_blocking(keep).await?
    }

    /// Maps native code, if it is there and untouched since it was written.
    #[expect(unsafe_code, reason = "wasmtime cannot check that bytes are code of its own making")]
    pub fn code(&self, engine: &Engine, digest: Digest) -> Option<wasmtime::Result<Component>> {
        let path = self.code_path(engine, digest);
        let file = fs::symlink_metadata(&path).ok()?;
        let is_intact = file.is_file() && is_private(&file) && file.modified().ok()? == seal(file.len());
        // SAFETY: our compiler wrote the file, only this user can change it, and it is only ever replaced whole.
        is_intact.then(|| unsafe { Component::deserialize_file(engine.wasmtime(), &path) })
    }

    fn code_path(&self, engine: &Engine, digest: Digest) -> PathBuf {
        self.folder.join(format!("{digest}-{:016x}.code", engine.key))
    }

    /// Waits until nobody else, in any process, is working on these bytes. This only saves work,
    /// so where there is no lock to be had, the caller goes on without.
    pub async fn turn(&self, digest: Digest) -> Option<File> {
        self.prepare().ok()?;
        let (lock, asked) = (File::create(self.folder.join(format!("{digest}.lock"))).ok()?, Instant::now());
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && asked.elapsed() < MAX_WAIT {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Some(lock)
    }
}

fn is_private(file: &Metadata) -> bool {
    file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o022 == 0
}

/// The modification time that native code is given. Any later write or cut changes it, which shows
/// damage without reading tens of megabytes at each start. It is even, for file systems that round.
fn seal(length: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_000_000_000 + length % (1 << 27) * 2)
}
