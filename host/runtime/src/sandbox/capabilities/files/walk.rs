//! Resolves a path one name at a time, holding each folder open, so that no rename can change what was checked.

use std::{fs::File, os::fd::AsFd, path::PathBuf, sync::Arc};

use rustix::{
    fs::{Mode, OFlags, openat, readlinkat},
    io::Errno,
};

use super::Mount;
use crate::changes::{Base, Entry, Shadow};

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

/// A folder as the call sees it.
#[derive(Clone)]
pub(super) struct OpenFolder {
    pub mount: Arc<Mount>,
    /// On the host, with no link in it.
    pub host: PathBuf,
    /// Absent if the folder is not on disk yet.
    pub real: Option<Arc<File>>,
}

/// Where a path leads. Nothing need be there.
pub(super) struct Reached {
    pub mount: Arc<Mount>,
    pub host: PathBuf,
    /// The real folder that holds it, and its name there. The name is `.` if the path ends at a folder that
    /// was entered, and must not be followed: links have been, where their targets are checked too.
    pub parent: Option<Arc<File>>,
    pub name: String,
    pub shadow: Option<Shadow>,
}

pub(super) fn open_folder(parent: impl AsFd, name: impl rustix::path::Arg) -> Result<File, Errno> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty()).map(File::from)
}

impl Reached {
    /// The real folder of this name, if there is one.
    pub fn real_folder(&self) -> Result<File, Errno> {
        open_folder(self.parent.as_ref().ok_or(Errno::NOENT)?, &self.name)
    }
}

pub(super) fn walk(start: &OpenFolder, path: &str, follow: bool, view: &Base) -> Result<Reached, Blocked> {
    let mount = &start.mount;
    let mut host = start.host.clone();
    let mut entered = Vec::<Option<Arc<File>>>::new();
    let mut pending = Vec::new();
    let mut links = 0;
    push_names(&mut pending, path)?;
    while let Some(name) = pending.pop() {
        if name == ".." {
            entered.pop().ok_or(Blocked::Outside)?;
            host.pop();
            continue;
        }
        host.push(&name);
        if mount.excludes(&host) {
            return Err(Blocked::Excluded);
        }
        let here = entered.last().unwrap_or(&start.real);
        let shadow = view.shadow(&host);
        let read_link = || readlinkat(here.as_ref().filter(|_| shadow.is_none())?, &name, []).ok();
        let target = if pending.is_empty() {
            match follow.then(read_link).flatten() {
                Some(target) => target,
                None => return Ok(Reached { mount: mount.clone(), host, parent: here.clone(), name, shadow }),
            }
        } else {
            let open_real = || open_folder(here.as_ref().ok_or(Errno::NOENT)?, &name).map(Arc::new);
            let next = match &shadow {
                None => open_real().map(Some),
                Some(Shadow::Entry(Entry::Folder(_))) => Ok(open_real().ok()),
                Some(Shadow::Entry(Entry::Absent)) => Err(Errno::NOENT),
                Some(_) => Err(Errno::NOTDIR),
            };
            match next {
                Ok(_) if entered.len() == MAX_DEPTH => return Err(Errno::NAMETOOLONG.into()),
                Ok(folder) => {
                    entered.push(folder);
                    continue;
                }
                Err(errno) => read_link().ok_or(errno)?,
            }
        };
        host.pop();
        links += 1;
        if links > MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        push_names(&mut pending, target.to_str().map_err(|_| Errno::ILSEQ)?)?;
    }
    let parent = entered.last().unwrap_or(&start.real).clone();
    let shadow = parent.is_none().then_some(Shadow::Entry(Entry::Folder(None)));
    Ok(Reached { mount: mount.clone(), host, parent, name: ".".into(), shadow })
}

fn push_names(pending: &mut Vec<String>, path: &str) -> Result<(), Blocked> {
    /// The layer would take a name that no file system does, and the call would fail only when it is applied.
    const MAX_NAME_BYTES: usize = 255;
    if path.starts_with('/') {
        return Err(Blocked::Outside);
    }
    if path.contains('\0') {
        return Err(Errno::INVAL.into());
    }
    if names(path).any(|name| name.len() > MAX_NAME_BYTES) {
        return Err(Errno::NAMETOOLONG.into());
    }
    pending.extend(names(path).rev().map(str::to_owned));
    Ok(())
}

pub(super) fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}
