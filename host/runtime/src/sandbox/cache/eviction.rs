//! Keeps the cache from growing. Whatever is deleted here and wanted again is simply made again.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

use super::{CodeCache, FOLDER_PREFIX, SourceStamp};
use crate::call::Digest;

const UNUSED_FOR: Duration = Duration::from_secs(30 * 86_400);
const MAX_BYTES: u64 = 2 << 30;
/// Of the builds of one file that loaded, and again of those that did not. A server that has yet to see the newest
/// may still need the one before.
const KEPT_BUILDS: usize = 2;

#[derive(Serialize, Deserialize)]
struct Build {
    digest: Digest,
    stamp: SourceStamp,
}

impl CodeCache {
    /// Notes that `file` now holds other bytes, and deletes what is kept of its older builds.
    pub fn note_build(&self, file: &Path, digest: Digest, stamp: SourceStamp, has_loaded: bool) {
        let name = format!("{}-{has_loaded}.builds", Digest::of(file.as_os_str().as_encoded_bytes()));
        let mut builds: Vec<Build> = self.read(&name).unwrap_or_default();
        builds.retain(|build| build.digest != digest);
        builds.insert(0, Build { digest, stamp });
        for old in builds.split_off(KEPT_BUILDS.min(builds.len())) {
            let prefix = old.digest.to_string();
            for (path, _) in entries(&self.folder).filter(|(path, _)| name_starts_with(path, &prefix)) {
                fs::remove_file(path).ok();
            }
            // A file that is written in place keeps its record's name.
            if builds.iter().all(|kept| kept.stamp.record_name() != old.stamp.record_name()) {
                fs::remove_file(self.folder.join(old.stamp.record_name())).ok();
            }
        }
        self.write(&name, &builds);
    }

    /// Deletes what has long been unused, then the least recently used while there is too much. That takes in the
    /// folders of other versions of toolward.
    pub(super) fn evict(&self) {
        let folders = self.folder.parent().into_iter().flat_map(entries);
        let folders = folders.filter(|(path, found)| found.is_dir() && name_starts_with(path, FOLDER_PREFIX));
        let last_use = |file: &Metadata| file.atime().max(file.ctime()).unsigned_abs();
        let mut files: Vec<_> = folders.flat_map(|(folder, _)| entries(&folder)).collect();
        files.sort_by_key(|(_, file)| std::cmp::Reverse(last_use(file)));

        let cutoff = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(UNUSED_FOR).as_secs();
        let mut bytes = 0;
        for (path, file) in files {
            bytes += file.len();
            if bytes > MAX_BYTES || last_use(&file) < cutoff {
                fs::remove_file(path).ok();
            }
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

fn name_starts_with(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}
