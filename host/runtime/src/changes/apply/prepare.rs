//! Does all that could fail or take long before the first real file changes, and returns the steps that are left.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{self, Mode, OFlags, RenameFlags, XattrFlags},
    io::Errno,
};

use super::{journal::Journal, step::Step};
use crate::{
    call::random_id,
    changes::{
        ChangeError, ChangeSet, Changes, Entry, FileVersion,
        contents::Area,
        disk::{self, Ownership, Stamp},
        entry::Content,
        set::Change,
        wait,
    },
};

/// Linux allows no longer list of a file's extended attributes, and no longer value.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

struct Preparation<'a> {
    changes: &'a Changes,
    set: &'a ChangeSet,
    journal: &'a mut Journal,
    /// Where each path's old file is set aside.
    asides: HashMap<&'a Path, (PathBuf, Stamp)>,
    /// The files that are written in place, and so cannot be kept by a second name.
    overwritten: HashSet<&'a Path>,
    steps: Vec<Step>,
}

fn create(path: &Path, mode: Mode) -> io::Result<File> {
    disk::open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)
}

fn private_copy(source: &mut File, to: &Path) -> io::Result<()> {
    let mut copy = create(to, Mode::RUSR | Mode::WUSR)?;
    io::copy(source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

fn stamp_of(path: &Path) -> io::Result<Stamp> {
    Ok(disk::stamp(path)?.ok_or(Errno::NOENT)?)
}

/// These hold access control lists and security labels. Some can only be set by root, and are then lost.
fn copy_attributes(from: &File, to: &File) {
    let mut names = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = fs::flistxattr(from, &mut names).unwrap_or(0);
    // A write in place would have cleared a program's privileges too.
    let is_copied = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
    for name in names.split_at(length).0.split(|byte| *byte == 0).filter(is_copied) {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        if let Ok(length) = fs::fgetxattr(from, name, &mut value) {
            let _ = fs::fsetxattr(to, name, value.split_at(length).0, XattrFlags::empty());
        }
    }
}

impl Changes {
    pub(super) fn prepare(&self, set: &mut ChangeSet, journal: &mut Journal) -> Result<Vec<Step>, ChangeError> {
        let mut work = Preparation {
            changes: self,
            set,
            journal,
            asides: HashMap::new(),
            overwritten: HashSet::new(),
            steps: Vec::new(),
        };
        let kept = work.plan()?;
        let steps = work.steps;
        for (path, content) in kept {
            if let Some(Change { before: Entry::File(old), .. }) = set.changes.get_mut(&path) {
                old.content = content;
            }
        }
        Ok(steps)
    }
}

impl<'a> Preparation<'a> {
    /// Returns where the old files that the store will not hold have been kept.
    fn plan(&mut self) -> Result<Vec<(PathBuf, Content)>, ChangeError> {
        let set = self.set;
        let destinations = set.destinations();
        let is_edit = |path: &Path, change: &Change| {
            let stays = change.moved_from(path).is_none() && !destinations.contains_key(path);
            stays && change.before.file().is_some() && change.after.file().is_some()
        };
        let merely_moved = set.merely_moved();
        for (path, change) in &set.changes {
            if matches!(change.before, Entry::File(_) | Entry::Link(_)) && !is_edit(path, change) {
                self.set_aside(path, change, merely_moved.contains(path))?;
            }
        }
        for (path, change) in set.changes.iter().rev().filter(|(_, change)| !change.keeps_folder()) {
            if let Entry::Folder(ownership) = change.before {
                self.steps.push(Step::RemoveFolder { path: path.clone(), ownership });
            }
        }
        for (path, change) in &set.changes {
            let step = match &change.after {
                Entry::Absent | Entry::Special => continue,
                Entry::Folder(after) if change.keeps_folder() => {
                    Ok(Step::SetOwnership { path: path.clone(), before: change.before.ownership(), after: *after })
                }
                Entry::Folder(ownership) => Ok(Step::MakeFolder { path: path.clone(), ownership: *ownership }),
                Entry::Link(target) => self.make_link(path, target),
                Entry::File(new) if is_edit(path, change) => self.edit(path, new, self.expected_stamp(path, change)?),
                Entry::File(new) => self.put(path, change, new),
            };
            self.steps.push(step.map_err(ChangeError::at(path))?);
        }

        let can_keep = self.changes.can_keep(set);
        let mut kept = Vec::new();
        for (path, change) in set.changes.iter().filter(|(path, _)| !merely_moved.contains(*path)) {
            // Only the file itself can become one of several names again.
            let loses_a_name =
                || change.after.is_absent() && matches!(disk::stat(path), Ok(Some(it)) if it.st_nlink > 1);
            if change.before.file().is_some_and(|old| old.is_original() || loses_a_name()) {
                let content = if can_keep { self.keep(path) } else { Ok(Content::NotKept) };
                kept.push((path.clone(), content.map_err(ChangeError::at(path))?));
            }
        }
        Ok(kept)
    }

    /// The stamp of a file that must still be as it was when the set was compared with the disk.
    fn expected_stamp(&self, path: &Path, change: &Change) -> Result<Stamp, ChangeError> {
        let is_as_compared =
            |now: &Stamp| change.before.file().is_none_or(|old| old.size == now.size && old.modified == now.modified);
        let now = disk::stamp(path).map_err(ChangeError::at(path))?;
        now.filter(is_as_compared).ok_or_else(|| ChangeError::Conflict(vec![path.into()]))
    }

    /// The nearest folder above a path that is there both before and after. It is on the same file system.
    fn lasting_folder(&self, path: &'a Path) -> &'a Path {
        path.ancestors()
            .skip(1)
            .find(|folder| self.set.changes.get(*folder).is_none_or(Change::keeps_folder))
            .unwrap_or(path)
    }

    fn set_aside(&mut self, path: &'a Path, change: &Change, is_moved: bool) -> Result<(), ChangeError> {
        let stamp = self.expected_stamp(path, change)?;
        let aside = self.journal.hidden_name(self.lasting_folder(path));
        self.asides.insert(path, (aside.clone(), stamp));
        self.steps.push(Step::SetAside { path: path.into(), aside, stamp, is_moved });
        Ok(())
    }

    fn make_link(&mut self, path: &'a Path, target: &Path) -> io::Result<Step> {
        let from = self.journal.draft_in(self.lasting_folder(path))?;
        let (folder, name) = disk::parent(&from)?;
        fs::symlinkat(target, folder, name)?;
        Ok(Step::Put { stamp: stamp_of(&from)?, from, path: path.into(), is_moved: false })
    }

    fn put(&mut self, path: &'a Path, change: &Change, new: &FileVersion) -> io::Result<Step> {
        let folder = self.lasting_folder(path);
        let moved_from = self.set.merely_moved_from(path);
        if let Some((aside, stamp)) = moved_from.and_then(|origin| self.asides.get(origin)) {
            // Nothing is there yet, but the kernel looks at the two mounts first.
            let crosses_mounts =
                disk::rename(aside, &folder.join(".toolward"), RenameFlags::empty()) == Err(Errno::XDEV);
            let device = |path: &Path| disk::stat(path).map(|stat| stat.map(|stat| stat.st_dev));
            if !crosses_mounts && device(folder)? == device(aside.parent().unwrap_or(aside))? {
                return Ok(Step::Put { from: aside.clone(), path: path.into(), stamp: *stamp, is_moved: true });
            }
        }
        let from = self.journal.draft_in(folder)?;
        let model = change.origin.as_deref().or(change.before.file().map(|_| path));
        match moved_from {
            Some(origin) => {
                let copy = self.make_file(&from, new, Some(origin))?.0;
                io::copy(&mut disk::open_file(origin)?, &mut &copy)?;
                copy.set_modified(new.modified_time())?;
            }
            None => drop(self.write_file(&from, new, model)?),
        }
        Ok(Step::Put { stamp: stamp_of(&from)?, from, path: path.into(), is_moved: false })
    }

    fn edit(&mut self, path: &'a Path, version: &FileVersion, before: Stamp) -> io::Result<Step> {
        // A new file would part this one from its other names, or from an owner whom only root can give it.
        if disk::stat(path)?.is_some_and(|stat| stat.st_nlink == 1) {
            let folder = self.lasting_folder(path);
            let new = self.journal.draft_in(folder)?;
            match self.write_file(&new, version, Some(path)) {
                Ok(true) => {
                    let old = self.journal.hidden_name(folder);
                    return Ok(Step::Replace { path: path.into(), after: stamp_of(&new)?, new, old, before });
                }
                Err(error) if error.kind() != io::ErrorKind::PermissionDenied => return Err(error),
                _ => {}
            }
        }
        let journals = self.changes.make_area(Area::Journals)?;
        let new = self.journal.draft_in(&journals)?;
        let old = self.journal.draft_in(&journals)?;
        private_copy(&mut wait(self.changes.open(version))?, &new)?;
        private_copy(&mut disk::open_file(path)?, &old)?;
        self.overwritten.insert(path);
        Ok(Step::Overwrite { path: path.into(), new, old, before })
    }

    /// Writes a version's bytes to a new file. Returns whether that has the owner that it should.
    fn write_file(&mut self, path: &Path, version: &FileVersion, model: Option<&Path>) -> io::Result<bool> {
        let source = self.changes.file_of(version);
        let is_old_file = version.ownership.is_some() && matches!(version.content, Content::Kept(_));
        // A large file that was deleted comes back as the very same file, with no byte copied.
        if let Some(kept) = source.as_ref().filter(|_| is_old_file).map(|kept| kept.canonicalize()).transpose()?
            && disk::stat(&kept)?.map(|stat| Ownership::of(&stat)) == version.ownership
            && disk::hard_link(&kept, path).is_ok()
        {
            self.journal.note_returned(&kept)?;
            return Ok(true);
        }
        let (mut file, is_owned) = self.make_file(path, version, model)?;
        match source {
            Some(source) => drop(io::copy(&mut File::open(source)?, &mut file)?),
            None => {
                let bytes = wait(self.changes.bytes(version)).map_err(io::Error::other)?;
                file.write_all(&bytes.ok_or(Errno::NOENT)?)?;
            }
        }
        if version.dated || is_old_file {
            file.set_modified(version.modified_time())?;
        }
        Ok(is_owned)
    }

    /// Makes an empty file with the rights of `model`, or else those that the version had, or else the usual ones.
    fn make_file(&self, path: &Path, version: &FileVersion, model: Option<&Path>) -> io::Result<(File, bool)> {
        let of_model = model.map(disk::stat).transpose()?.flatten().map(|stat| Ownership::of(&stat));
        let Some(mut ownership) = version.ownership.or(of_model) else {
            return Ok((create(path, Mode::from_raw_mode(0o666))?, true));
        };
        if version.ownership.is_none() {
            // Bytes that a tool wrote never run as somebody else.
            ownership.mode &= 0o1777;
        }
        let file = create(path, Mode::RUSR | Mode::WUSR)?;
        if let Some(model) = model.and_then(|model| disk::open_file(model).ok()) {
            copy_attributes(&model, &file);
        }
        let is_owned = ownership.give_to(&file)?;
        Ok((file, is_owned))
    }

    /// Gives an old file a second name in the workspace, which copies nothing on the same file system.
    fn keep(&mut self, path: &Path) -> io::Result<Content> {
        let name = random_id("", 32);
        let kept = self.changes.make_area(Area::Kept)?.join(&name);
        self.journal.note_kept(&kept)?;
        if self.overwritten.contains(path) || disk::hard_link(path, &kept).is_err() {
            private_copy(&mut disk::open_file(path)?, &kept)?;
        }
        Ok(Content::Kept(name))
    }
}
