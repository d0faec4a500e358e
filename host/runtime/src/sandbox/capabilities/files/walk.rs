//! Resolves a path one name at a time, holding each folder open, so that no rename can change what was checked.

use std::{fs::File, os::fd::AsFd, sync::Arc};

use rustix::{
    fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, readlinkat, statat},
    io::Errno,
};

use super::exclude::Exclude;

const MAX_LINKS: usize = 40;
/// Each level holds a file descriptor.
const MAX_DEPTH: usize = 100;

pub(super) enum Blocked {
    Outside,
    Excluded,
    Os(Errno),
}

impl From<Errno> for Blocked {
    fn from(errno: Errno) -> Self {
        Self::Os(errno)
    }
}

pub(super) fn open_folder(parent: impl AsFd, name: impl rustix::path::Arg) -> Result<File, Errno> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty()).map(File::from)
}

/// Returns the folder that holds the path's last name, and that name, which may be `.` or not exist.
/// The caller must not follow it: links have been followed here, where their targets are checked too.
pub(super) fn walk(
    start: &Arc<File>,
    path: &str,
    follow: bool,
    exclude: &Exclude,
) -> Result<(Arc<File>, String), Blocked> {
    let (mut entered, mut pending, mut links) = (Vec::<Arc<File>>::new(), Vec::new(), 0);
    push_names(&mut pending, path)?;
    while let Some(name) = pending.pop() {
        let here = entered.last().unwrap_or(start);
        if name == ".." {
            entered.pop().ok_or(Blocked::Outside)?;
            continue;
        }
        if exclude.covers(&name) {
            return Err(Blocked::Excluded);
        }
        let target = if pending.is_empty() {
            match follow.then(|| readlinkat(here, &name, [])) {
                Some(Ok(target)) => target,
                _ => return Ok((here.clone(), name)),
            }
        } else {
            match open_folder(here, &name) {
                Ok(_) if entered.len() == MAX_DEPTH => return Err(Errno::NAMETOOLONG.into()),
                Ok(folder) => {
                    entered.push(Arc::new(folder));
                    continue;
                }
                Err(errno) => readlinkat(here, &name, []).map_err(|_| errno)?,
            }
        };
        links += 1;
        if links > MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        push_names(&mut pending, target.to_str().map_err(|_| Errno::ILSEQ)?)?;
    }
    Ok((entered.last().unwrap_or(start).clone(), ".".into()))
}

fn push_names(pending: &mut Vec<String>, path: &str) -> Result<(), Blocked> {
    if path.starts_with('/') {
        return Err(Blocked::Outside);
    }
    pending.extend(names(path).rev().map(str::to_owned));
    Ok(())
}

pub(super) fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// Whether this is a file, or a folder with no link or excluded name at any depth.
/// Moving a link changes where it leads, for other programs too.
pub(super) fn is_movable(parent: &File, name: &str, excludes: &[Arc<Exclude>], depth: usize) -> Result<bool, Errno> {
    match FileType::from_raw_mode(statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) {
        FileType::RegularFile => return Ok(true),
        FileType::Directory if depth < MAX_DEPTH => {}
        _ => return Ok(false),
    }
    let folder = open_folder(parent, name)?;
    for entry in Dir::read_from(&folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        if matches!(&*name, "." | "..") {
            continue;
        }
        if excludes.iter().any(|exclude| exclude.covers(&name))
            || (entry.file_type() != FileType::RegularFile && !is_movable(&folder, &name, excludes, depth + 1)?)
        {
            return Ok(false);
        }
    }
    Ok(true)
}
