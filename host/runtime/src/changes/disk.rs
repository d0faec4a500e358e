//! The real files, by paths in which no link is followed.
//!
//! A path was checked when a tool used it, and may be applied days later. A link that has appeared on the way
//! since must not lead the change elsewhere.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::{fd::OwnedFd, unix::ffi::OsStringExt},
    path::Path,
};

use rustix::{
    fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, RenameFlags, Stat, Uid},
    io::Errno,
};
use serde::{Deserialize, Serialize};

use super::{Entry, FileVersion};

/// Passing through a folder must not need the right to list it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// Tells cheaply whether a file is still the same. Moving a file leaves its stamp as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub inode: u64,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ownership {
    pub mode: u32,
    user: u32,
    group: u32,
}

#[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
impl Stamp {
    pub fn of(stat: &Stat) -> Self {
        let modified = (stat.st_mtime as i64).saturating_mul(1_000_000_000).saturating_add(stat.st_mtime_nsec as i64);
        Self { inode: stat.st_ino as u64, size: stat.st_size as u64, modified }
    }
}

#[allow(clippy::unnecessary_cast, reason = "the type of a mode differs between systems")]
impl Ownership {
    pub(super) fn of(stat: &Stat) -> Self {
        Self { mode: stat.st_mode as u32 & 0o7777, user: stat.st_uid, group: stat.st_gid }
    }

    /// Sets the mode, and the owner if this process may. Returns whether the owner is right.
    pub(super) fn give_to(self, file: &File) -> io::Result<bool> {
        let has = Self::of(&fs::fstat(file)?);
        let group = Some(Gid::from_raw(self.group));
        let is_owned = (has.user, has.group) == (self.user, self.group)
            || fs::fchown(file, Some(Uid::from_raw(self.user)), group).is_ok();
        if has.mode != self.mode {
            fs::fchmod(file, Mode::from_raw_mode(self.mode as _))?;
        }
        Ok(is_owned)
    }
}

pub(crate) fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// The folder that holds `path`, and the name in it.
pub(super) fn parent(path: &Path) -> Result<(OwnedFd, &OsStr), Errno> {
    let flags = PASS_THROUGH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let below_root = path.strip_prefix("/").map_err(|_| Errno::NOENT)?;
    let mut folder = fs::openat(CWD, "/", flags, Mode::empty())?;
    for name in below_root.parent().into_iter().flatten() {
        folder = fs::openat(&folder, name, flags, Mode::empty())?;
    }
    Ok((folder, path.file_name().unwrap_or(".".as_ref())))
}

pub(crate) fn stat(path: &Path) -> io::Result<Option<Stat>> {
    match parent(path).and_then(|(folder, name)| fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)) {
        Ok(stat) => Ok(Some(stat)),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        Err(errno) => Err(errno.into()),
    }
}

pub(super) fn stamp(path: &Path) -> io::Result<Option<Stamp>> {
    Ok(stat(path)?.as_ref().map(Stamp::of))
}

pub(super) fn entry(path: &Path) -> io::Result<Entry> {
    let Some(stat) = stat(path)? else { return Ok(Entry::Absent) };
    Ok(match kind(&stat) {
        FileType::RegularFile => Entry::File(FileVersion::of(&stat)),
        FileType::Directory => Entry::Folder(Some(Ownership::of(&stat))),
        FileType::Symlink => {
            let (folder, name) = parent(path)?;
            Entry::Link(OsString::from_vec(fs::readlinkat(folder, name, [])?.into_bytes()).into())
        }
        _ => Entry::Special,
    })
}

pub(super) fn open(path: &Path, flags: OFlags, mode: Mode) -> io::Result<File> {
    let (folder, name) = parent(path)?;
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(fs::openat(folder, name, flags, mode)?.into())
}

/// Opens a regular file for reading.
pub(crate) fn open_file(path: &Path) -> io::Result<File> {
    let file = open(path, OFlags::RDONLY, Mode::empty())?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(Errno::NOENT.into()) }
}

pub(super) fn open_folder(path: &Path) -> io::Result<File> {
    open(path, OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty())
}

pub(super) fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in fs::Dir::new(open_folder(folder)?)? {
        let name = entry?.file_name().to_bytes().to_vec();
        if name != b"." && name != b".." {
            names.push(OsString::from_vec(name));
        }
    }
    Ok(names)
}

/// Fails unless this process may write to the file or folder. Replacing a file by another would not ask.
pub(super) fn check_writable(path: &Path) -> io::Result<()> {
    let (folder, name) = parent(path)?;
    Ok(fs::accessat(folder, name, fs::Access::WRITE_OK, AtFlags::empty())?)
}

pub(super) fn rename(from: &Path, to: &Path, flags: RenameFlags) -> Result<(), Errno> {
    let (from_folder, from_name) = parent(from)?;
    let (to_folder, to_name) = parent(to)?;
    match flags.is_empty() {
        true => fs::renameat(from_folder, from_name, to_folder, to_name),
        false => fs::renameat_with(from_folder, from_name, to_folder, to_name, flags),
    }
}

/// Whether the file system lacks a kind of rename.
pub(super) fn is_unsupported(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&errno)
}

/// Renames, unless something is at `to`.
pub(super) fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    match rename(from, to, RenameFlags::NOREPLACE) {
        Err(errno) if is_unsupported(errno) && stat(to)?.is_some() => Err(Errno::EXIST.into()),
        Err(errno) if is_unsupported(errno) => Ok(rename(from, to, RenameFlags::empty())?),
        done => Ok(done?),
    }
}

pub(super) fn hard_link(from: &Path, to: &Path) -> io::Result<()> {
    let (from_folder, from_name) = parent(from)?;
    let (to_folder, to_name) = parent(to)?;
    Ok(fs::linkat(from_folder, from_name, to_folder, to_name, AtFlags::empty())?)
}

pub(super) fn remove(path: &Path, flags: AtFlags) -> Result<(), Errno> {
    parent(path).and_then(|(folder, name)| fs::unlinkat(folder, name, flags))
}

/// Writes files and folders through to the disk. Several at once share the file system's commits.
pub(super) fn sync_all(paths: &[&Path]) -> io::Result<()> {
    const THREADS: usize = 16;
    let sync = |paths: &[&Path]| {
        paths.iter().try_for_each(|path| match open(path, OFlags::RDONLY, Mode::empty()) {
            Ok(file) => file.sync_all(),
            // It has been removed, or is a link, or may be written but not read.
            Err(_) => Ok(()),
        })
    };
    if paths.len() < THREADS {
        return sync(paths);
    }
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(paths.chunks(paths.len() / THREADS).map(|part| scope.spawn(move || sync(part))));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|_| Err(Errno::IO.into())))
    })
}
