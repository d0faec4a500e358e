//! What a tool is told about a file or folder, real or in the layer.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    time::{Duration, SystemTime},
};

use rustix::fs::{AtFlags, FileType, Stat, fstat, statat};
use wasmtime_wasi::p2::{
    FsResult,
    bindings::filesystem::types::{
        Datetime, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
    },
};

use super::{
    Fd, Place, View,
    locate::{OpenIntent, Target, os_error},
};
use crate::changes::{Entry, Shadow, disk};

const NANOS: i64 = 1_000_000_000;

/// Equal for two paths or descriptors of one thing. What is not on disk is known by its path.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum FileIdentity {
    Real { device: u64, inode: u64 },
    Path(u64),
}

type Described = (DescriptorStat, FileIdentity);

fn hash(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish()
}

impl FileIdentity {
    pub fn of(path: &Path) -> Self {
        Self::Path(hash(path))
    }

    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
    pub fn of_real(stat: &Stat) -> Self {
        Self::Real { device: stat.st_dev as u64, inode: stat.st_ino as u64 }
    }
}

impl From<FileIdentity> for MetadataHashValue {
    fn from(identity: FileIdentity) -> Self {
        Self { lower: hash(identity), upper: 0 }
    }
}

pub(super) fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    }
}

fn datetime(seconds: impl TryInto<u64>, nanoseconds: impl TryInto<u32>) -> Option<Datetime> {
    Some(Datetime { seconds: seconds.try_into().ok()?, nanoseconds: nanoseconds.try_into().ok()? })
}

#[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
fn real(stat: &Stat) -> Described {
    let described = DescriptorStat {
        type_: descriptor_type(disk::kind(stat)),
        link_count: stat.st_nlink as u64,
        size: stat.st_size as u64,
        data_access_timestamp: datetime(stat.st_atime, stat.st_atime_nsec),
        data_modification_timestamp: datetime(stat.st_mtime, stat.st_mtime_nsec),
        status_change_timestamp: datetime(stat.st_ctime, stat.st_ctime_nsec),
    };
    (described, FileIdentity::of_real(stat))
}

fn made_up(type_: DescriptorType, size: u64, modified: i64, path: &Path) -> Described {
    let time = datetime(modified / NANOS, modified % NANOS);
    let described = DescriptorStat {
        type_,
        link_count: 1,
        size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    };
    (described, FileIdentity::of(path))
}

fn made_up_folder(path: &Path) -> Described {
    made_up(DescriptorType::Directory, 0, 0, path)
}

impl Place {
    pub(super) fn describe(&self) -> FsResult<Described> {
        let Some(folder) = &self.folder else { return Ok(made_up_folder(self.path.as_ref())) };
        match &folder.real {
            Some(file) => Ok(real(&fstat(file).map_err(os_error)?)),
            None => Ok(made_up_folder(&folder.host)),
        }
    }
}

impl View<'_> {
    pub(super) fn describe_path(&self, fd: &Fd, path: &str, follow: bool) -> FsResult<Described> {
        let at = match self.locate(fd, path, follow, OpenIntent::Look)? {
            Target::Lobby(path) => return Ok(made_up_folder(path.as_ref())),
            Target::Located(entry) => entry.at,
        };
        let on_disk = || {
            let parent = at.parent.as_ref().ok_or(ErrorCode::NoEntry)?;
            statat(parent, &at.name, AtFlags::SYMLINK_NOFOLLOW).map(|stat| real(&stat)).map_err(os_error)
        };
        match &at.shadow {
            None => on_disk(),
            Some(Shadow::Moved(origin)) => Ok(real(&disk::stat(origin)?.ok_or(ErrorCode::NoEntry)?)),
            Some(Shadow::Entry(Entry::Folder(_))) => {
                let folder = on_disk().ok().filter(|(stat, _)| stat.type_ == DescriptorType::Directory);
                Ok(folder.unwrap_or_else(|| made_up_folder(&at.host)))
            }
            Some(Shadow::Entry(_)) => match self.layer()?.entry(&at.host)? {
                Entry::File(file) => Ok(made_up(DescriptorType::RegularFile, file.size, file.modified, &at.host)),
                _ => Err(ErrorCode::NoEntry.into()),
            },
        }
    }

    pub(super) async fn set_modified(&mut self, host: &Path, time: NewTimestamp) -> FsResult<()> {
        let time = match time {
            NewTimestamp::NoChange => return Ok(()),
            NewTimestamp::Now => SystemTime::now(),
            NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
                let since = Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanoseconds.into()));
                SystemTime::UNIX_EPOCH.checked_add(since).ok_or(ErrorCode::Overflow)?
            }
        };
        Ok(self.layer()?.set_modified(host, time).await?)
    }
}
