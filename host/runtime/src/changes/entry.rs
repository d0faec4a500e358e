//! What lies at one path at one time.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use rustix::fs::Stat;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::disk::{Ownership, Stamp};
use crate::call::Digest;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Absent,
    /// A new folder has no ownership until it is made.
    Folder(Option<Ownership>),
    File(FileVersion),
    /// Tools only delete links. `undo` makes them again.
    Link(PathBuf),
    /// A pipe, socket or device, which no change touches.
    Special,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileVersion {
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// Tells apart two files of one size that were written within a tick of the clock. It is not stored.
    #[serde(skip)]
    pub(super) inode: Option<u64>,
    /// Whether the tool chose `modified`. Otherwise a file is dated when it is applied.
    pub(super) dated: bool,
    /// Whether the tool added to the end of the file without a look at it, as to a log.
    #[serde(default)]
    pub(super) only_appends: bool,
    /// Bytes that a tool wrote have none: they take that of the file that they replace.
    pub(super) ownership: Option<Ownership>,
    pub(super) digest: Option<Digest>,
    pub(super) content: Content,
}

/// Where the bytes of a version are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Content {
    /// In the real file, which was never copied. After a move, that is the file at the change's origin.
    Original,
    /// In the store, under their digest.
    Stored,
    /// In the workspace's folder of large files, under this name.
    Kept(String),
    NotKept,
    #[serde(skip)]
    Memory(Arc<[u8]>),
    #[serde(skip)]
    Draft(Arc<Draft>),
}

/// A file that a call writes to. It is deleted when the last change that refers to it is dropped.
#[derive(Debug)]
pub(super) struct Draft {
    pub path: TempPath,
    /// The one layer that may write to it.
    pub layer: u64,
}

impl Entry {
    pub(super) fn file(&self) -> Option<&FileVersion> {
        if let Self::File(version) = self { Some(version) } else { None }
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    pub(super) fn ownership(&self) -> Option<Ownership> {
        match self {
            Self::Folder(ownership) => *ownership,
            Self::File(version) => version.ownership,
            _ => None,
        }
    }

    /// Whether two sightings of one file, folder or link show the same thing.
    pub(super) fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Absent, Self::Absent) | (Self::Folder(_), Self::Folder(_)) => true,
            (Self::File(one), Self::File(other)) => one.matches(other),
            (Self::Link(one), Self::Link(other)) => one == other,
            _ => false,
        }
    }
}

impl FileVersion {
    pub(super) fn of(stat: &Stat) -> Self {
        let Stamp { size, modified, inode } = Stamp::of(stat);
        let ownership = Some(Ownership::of(stat));
        Self {
            size,
            modified,
            inode: Some(inode),
            dated: false,
            only_appends: false,
            ownership,
            digest: None,
            content: Content::Original,
        }
    }

    /// New bytes, which belong to no file yet.
    pub(super) fn unowned(content: Content) -> Self {
        Self {
            size: 0,
            modified: 0,
            inode: None,
            dated: false,
            only_appends: false,
            ownership: None,
            digest: None,
            content,
        }
    }

    pub(super) fn holding(self, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { size: bytes.len() as u64, digest: Some(Digest::of(&bytes)), content: Content::Memory(bytes), ..self }
    }

    /// Without digests it goes by size and date, which is sound only for two sightings of one file.
    pub(super) fn matches(&self, other: &Self) -> bool {
        let is_being_written = |version: &Self| matches!(version.content, Content::Draft(_));
        match (self.digest, other.digest) {
            (Some(one), Some(other)) => one == other,
            _ if is_being_written(self) || is_being_written(other) => false,
            _ if self.inode.zip(other.inode).is_some_and(|(one, other)| one != other) => false,
            _ => self.size == other.size && self.modified == other.modified,
        }
    }

    pub(super) fn is_original(&self) -> bool {
        matches!(self.content, Content::Original)
    }

    pub(super) fn modified_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.modified.try_into().unwrap_or(0))
    }
}
