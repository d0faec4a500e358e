//! The steps that change real files. Each can be taken back by looking at the disk, whether it was taken or not.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, Mode, OFlags, RenameFlags, mkdirat},
    io::Errno,
};
use serde::{Deserialize, Serialize};

use crate::changes::disk::{self, Ownership, Stamp};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// Gives a file or link a hidden name. It is put somewhere by a later step, or deleted after the commit.
    SetAside {
        path: PathBuf,
        aside: PathBuf,
        stamp: Stamp,
        is_moved: bool,
    },
    RemoveFolder {
        path: PathBuf,
        ownership: Option<Ownership>,
    },
    MakeFolder {
        path: PathBuf,
        ownership: Option<Ownership>,
    },
    SetOwnership {
        path: PathBuf,
        before: Option<Ownership>,
        after: Option<Ownership>,
    },
    /// Renames a new file, or one that was set aside, to a free path.
    Put {
        from: PathBuf,
        path: PathBuf,
        stamp: Stamp,
        is_moved: bool,
    },
    /// Swaps a new file in, so that a reader sees the old bytes or the new. The old file is then at `old`.
    Replace {
        path: PathBuf,
        new: PathBuf,
        old: PathBuf,
        before: Stamp,
        after: Stamp,
    },
    /// Writes into the file itself. `new` and `old` are copies of its bytes.
    Overwrite {
        path: PathBuf,
        new: PathBuf,
        old: PathBuf,
        before: Stamp,
    },
}

fn has(path: &Path, stamp: &Stamp) -> io::Result<bool> {
    Ok(disk::stamp(path)?.as_ref() == Some(stamp))
}

/// Whether that very file is at the path, edited or not.
fn holds(path: &Path, stamp: &Stamp) -> io::Result<bool> {
    Ok(disk::stamp(path)?.is_some_and(|now| now.inode == stamp.inode))
}

fn exists(path: &Path) -> io::Result<bool> {
    Ok(disk::stat(path)?.is_some())
}

fn make_folder(path: &Path, ownership: Option<Ownership>) -> io::Result<()> {
    let (parent, name) = disk::parent(path)?;
    mkdirat(parent, name, if ownership.is_some() { Mode::RWXU } else { Mode::from_raw_mode(0o777) })?;
    set_ownership(path, ownership)
}

fn set_ownership(path: &Path, ownership: Option<Ownership>) -> io::Result<()> {
    ownership.map_or(Ok(()), |ownership| ownership.give_to(&disk::open_folder(path)?).map(drop))
}

fn overwrite(path: &Path, source: &Path) -> io::Result<File> {
    let mut file = disk::open(path, OFlags::WRONLY, Mode::empty())?;
    // Cutting it first would give up blocks that a full disk might not give back.
    let length = io::copy(&mut disk::open_file(source)?, &mut file)?;
    file.set_len(length)?;
    file.sync_all()?;
    Ok(file)
}

/// Whether a file could be what is left when writing one of the two over the other was cut short.
fn is_mix_of(path: &Path, old: &Path, new: &Path) -> io::Result<bool> {
    let bytes = |path| disk::open_file(path).map(|file| BufReader::new(file).bytes());
    let mut old = bytes(old)?;
    let mut new = bytes(new)?;
    for byte in bytes(path)? {
        if ![old.next().transpose()?, new.next().transpose()?].contains(&Some(byte?)) {
            return Ok(false);
        }
    }
    Ok(old.next().is_none() || new.next().is_none())
}

impl Step {
    pub fn path(&self) -> &Path {
        match self {
            Self::SetAside { path, .. }
            | Self::RemoveFolder { path, .. }
            | Self::MakeFolder { path, .. }
            | Self::SetOwnership { path, .. }
            | Self::Put { path, .. }
            | Self::Replace { path, .. }
            | Self::Overwrite { path, .. } => path,
        }
    }

    /// Where the step leaves the file that was at its path.
    pub fn old_file(&self) -> Option<&Path> {
        match self {
            Self::SetAside { aside: old, .. } | Self::Replace { old, .. } | Self::Overwrite { old, .. } => Some(old),
            _ => None,
        }
    }

    pub fn overwritten_inode(&self) -> Option<u64> {
        if let Self::Overwrite { before, .. } = self { Some(before.inode) } else { None }
    }

    /// Whether the file that the step is about to replace is still as expected.
    pub fn is_ready(&self) -> io::Result<bool> {
        match self {
            Self::SetAside { path, stamp, is_moved: true, .. } => holds(path, stamp),
            Self::SetAside { path, stamp: before, .. }
            | Self::Replace { path, before, .. }
            | Self::Overwrite { path, before, .. } => has(path, before),
            Self::Put { path, .. } | Self::MakeFolder { path, .. } => Ok(!exists(path)?),
            Self::RemoveFolder { path, .. } => Ok(disk::names(path)?.is_empty()),
            Self::SetOwnership { path, .. } => exists(path),
        }
    }

    pub fn take(&self) -> io::Result<()> {
        match self {
            Self::SetAside { path: from, aside: to, .. } | Self::Put { from, path: to, .. } => {
                disk::rename_to_free_name(from, to)
            }
            Self::RemoveFolder { path, .. } => Ok(disk::remove(path, AtFlags::REMOVEDIR)?),
            Self::MakeFolder { path, ownership } => make_folder(path, *ownership),
            Self::SetOwnership { path, after, .. } => set_ownership(path, *after),
            Self::Replace { path, new, old, .. } => match disk::rename(new, path, RenameFlags::EXCHANGE) {
                Ok(()) => disk::rename_to_free_name(new, old),
                Err(errno) if disk::is_unsupported(errno) => {
                    disk::hard_link(path, old).or_else(|_| disk::rename_to_free_name(path, old))?;
                    Ok(disk::rename(new, path, RenameFlags::empty())?)
                }
                Err(errno) => Err(errno.into()),
            },
            Self::Overwrite { path, new, .. } => overwrite(path, new).map(drop),
        }
    }

    /// Whether nobody wrote to the old file between the check and the step, or through a handle since.
    pub fn lost_nothing(&self) -> io::Result<bool> {
        match self {
            Self::SetAside { aside: old, stamp: before, .. } | Self::Replace { old, before, .. } => {
                Ok(disk::stamp(old)?.is_none_or(|now| now == *before))
            }
            _ => Ok(true),
        }
    }

    /// Takes the step back if it was taken. Returns false if somebody's later change is in the way.
    pub fn take_back(&self) -> io::Result<bool> {
        match self {
            Self::SetAside { path, aside, .. } if exists(aside)? => match exists(path)? {
                true => return Ok(false),
                false => disk::rename_to_free_name(aside, path)?,
            },
            Self::SetAside { path, .. } => return exists(path),
            Self::Put { from, path, stamp, is_moved } if !exists(from)? && holds(path, stamp)? => {
                if !is_moved && !has(path, stamp)? {
                    return Ok(false);
                }
                disk::rename_to_free_name(path, from)?;
            }
            Self::Put { from, path, is_moved, .. } => return Ok(*is_moved || exists(from)? || !exists(path)?),
            Self::RemoveFolder { path, ownership } if !exists(path)? => make_folder(path, *ownership)?,
            Self::RemoveFolder { .. } => {}
            Self::SetOwnership { path, before, .. } => set_ownership(path, *before)?,
            Self::MakeFolder { path, .. } => return Ok(disk::remove(path, AtFlags::REMOVEDIR) != Err(Errno::NOTEMPTY)),
            Self::Replace { path, new, old, before, after } => {
                if exists(new)? && !holds(new, after)? {
                    disk::rename_to_free_name(new, old)?;
                }
                if !exists(old)? {
                } else if holds(path, before)? && holds(old, before)? {
                    disk::remove(old, AtFlags::empty())?;
                } else if has(path, after)? || (!exists(path)? && exists(new)?) {
                    disk::rename(old, path, RenameFlags::empty())?;
                } else {
                    return Ok(false);
                }
            }
            Self::Overwrite { path, new, old, before } if exists(old)? && !has(path, before)? => {
                if !holds(path, before)? || !is_mix_of(path, old, new)? {
                    return Ok(false);
                }
                // Only its owner may date a file.
                let _ = overwrite(path, old)?.set_modified(disk::open_file(old)?.metadata()?.modified()?);
            }
            Self::Overwrite { .. } => {}
        }
        Ok(true)
    }
}
