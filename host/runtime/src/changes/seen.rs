//! What a call has seen of the files that it could write. A merge starts from there.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use super::{FileVersion, contents::MAX_STORED_BYTES, entry::Content, lines::is_text};

const MAX_FILES: usize = 200_000;

/// Why a file's bytes are copied into memory. Each reason has a largest file, and stops once the call has
/// copied some total, so that the cheaper reasons leave room for the better ones.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// The call may write the file next, and a merge needs the very bytes that it saw.
    Read,
    /// The diff shows what is deleted.
    Delete,
    Edit,
}

impl Purpose {
    fn allows(self, size: u64, copied: u64) -> bool {
        match self {
            Self::Read => size <= 256 << 10 && copied < 8 << 20,
            Self::Delete => size <= 1 << 20 && copied < 32 << 20,
            Self::Edit => size <= MAX_STORED_BYTES && copied < 128 << 20,
        }
    }
}

#[derive(Default)]
pub(super) struct Seen {
    /// Each file as it was when the call first opened it.
    files: HashMap<PathBuf, FileVersion>,
    copied: u64,
}

impl Seen {
    pub fn get(&self, path: &Path) -> Option<&FileVersion> {
        self.files.get(path)
    }

    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        self.files.into_keys()
    }

    /// `read` fills a buffer from the start of the real file.
    pub fn note(&mut self, path: &Path, now: FileVersion, read: impl FnOnce(&mut [u8]) -> io::Result<()>) {
        if let Some(seen) = self.files.get_mut(path) {
            if !seen.matches(&now) {
                // Nobody can tell which of the two versions the call goes by, so there is nothing to merge from.
                seen.content = Content::NotKept;
            }
        } else if self.files.len() < MAX_FILES {
            let first = self.with_bytes(now, Purpose::Read, read);
            self.files.insert(path.into(), first);
        }
    }

    /// The version with a copy of its bytes, if only the real file has them and they are worth the memory.
    pub fn with_bytes(
        &mut self,
        version: FileVersion,
        why: Purpose,
        read: impl FnOnce(&mut [u8]) -> io::Result<()>,
    ) -> FileVersion {
        if !version.is_original() || !why.allows(version.size, self.copied) {
            return version;
        }
        let mut bytes = vec![0; version.size as usize];
        self.copied += version.size;
        let is_of_no_use = |bytes: &[u8]| matches!(why, Purpose::Delete) && bytes.len() > 64 << 10 && !is_text(bytes);
        if read(&mut bytes).is_err() || is_of_no_use(&bytes) {
            return version;
        }
        FileVersion { content: Content::Memory(bytes.into()), ..version }
    }
}
