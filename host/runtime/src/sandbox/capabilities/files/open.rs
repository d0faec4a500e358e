//! Opens, makes and moves files and folders.

use std::{fs, sync::Arc};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, mkdirat, openat, renameat, statat};
use wasmtime_wasi::{
    OpenMode,
    filesystem::{Descriptor, Dir, File},
    p2::{
        FsError, FsResult,
        bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags},
    },
};

use super::{
    Fd, View,
    locate::{Intent, Located, Target, os_error},
    meter::MAX_OPEN,
    walk::is_movable,
};

/// Guests move 4 KiB at a time, and handing that to another thread costs ten times the work itself.
/// Only regular files are opened, so nothing here waits on another program.
pub(super) const IN_PLACE: bool = true;

impl Located {
    fn kind(&self) -> Option<FileType> {
        let stat = statat(&self.parent.dir, &self.name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(FileType::from_raw_mode(stat.st_mode))
    }
}

impl View<'_> {
    pub(super) fn open(
        &mut self,
        fd: &Fd,
        path: &str,
        follow: bool,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        let writes = access.contains(DescriptorFlags::WRITE) || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        let intent = match how.contains(OpenFlags::DIRECTORY) {
            true if writes => return Err(ErrorCode::IsDirectory.into()),
            true => Intent::Look,
            false if writes => Intent::Write,
            false => Intent::Read,
        };
        let entry = match self.locate(fd, path, follow && !how.contains(OpenFlags::EXCLUSIVE), intent)? {
            Target::Lobby(path) => return self.push_lobby(path).map_err(FsError::trap),
            Target::Located(entry) => entry,
        };
        self.make_room()?;
        match entry.kind() {
            None if how.contains(OpenFlags::CREATE) => self.files.meter.create(self.call).map_err(FsError::trap)?,
            // Opening says what is wrong with a missing name or a link.
            None | Some(FileType::RegularFile | FileType::Directory | FileType::Symlink) => {}
            Some(_) => return Err(self.refuse_special(&entry)),
        }

        let (mut flags, mode) = match (access.contains(DescriptorFlags::READ), writes) {
            (true, true) => (OFlags::RDWR, OpenMode::all()),
            (false, true) => (OFlags::WRONLY, OpenMode::WRITE),
            (_, false) => (OFlags::RDONLY, OpenMode::READ),
        };
        flags |= OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        flags.set(OFlags::CREATE, how.contains(OpenFlags::CREATE));
        flags.set(OFlags::EXCL, how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE));
        flags.set(OFlags::TRUNC, how.contains(OpenFlags::TRUNCATE));
        flags.set(OFlags::DIRECTORY, how.contains(OpenFlags::DIRECTORY));
        let opened = openat(&entry.parent.dir, &entry.name, flags, Mode::from_raw_mode(0o666)).map_err(os_error)?;
        let opened = fs::File::from(opened);

        let (kind, perms) = (opened.metadata()?.file_type(), entry.parent.perms);
        if kind.is_file() {
            let file = File::new(opened, perms, mode, IN_PLACE);
            self.files.meter.opened(&file.file);
            Ok(self.table.push(Descriptor::File(file))?)
        } else if kind.is_dir() {
            let folder = Dir::new(opened, perms, entry.parent.open_mode, IN_PLACE);
            self.files.meter.opened(&folder.dir);
            self.push_folder(folder, entry.path, entry.mount).map_err(FsError::trap)
        } else {
            Err(self.refuse_special(&entry))
        }
    }

    pub(super) fn make_room(&mut self) -> FsResult<()> {
        match self.files.meter.has_room() {
            true => Ok(()),
            false => Err(self.forbid(&format!("hold more than {MAX_OPEN} files open"), "This limit is fixed.")),
        }
    }

    fn refuse_special(&self, entry: &Located) -> FsError {
        let action = format!("open {}: it is not a regular file or a folder", entry.path);
        self.forbid(&action, "Pipes, sockets and devices are never opened.")
    }

    pub(super) fn make_folder(&mut self, fd: &Fd, path: &str) -> FsResult<()> {
        // Making each folder along a path is common, and those before the grant exist already.
        if self.in_lobby(fd).is_some() && matches!(self.locate(fd, path, false, Intent::Look), Ok(Target::Lobby(_))) {
            return Err(ErrorCode::Exist.into());
        }
        let entry = self.locate_to_write(fd, path, false)?;
        if entry.kind().is_none() {
            self.files.meter.create(self.call).map_err(FsError::trap)?;
        }
        mkdirat(&entry.parent.dir, &entry.name, Mode::from_raw_mode(0o777)).map_err(os_error)
    }

    pub(super) async fn rename(&mut self, from: Located, to: Located) -> FsResult<()> {
        let movable = if from.kind() == Some(FileType::RegularFile) {
            true
        } else {
            let (parent, name) = (Arc::clone(&from.parent.dir), from.name.clone());
            let excludes = [from.mount.exclude.clone(), to.mount.exclude.clone()];
            let searched = tokio::task::spawn_blocking(move || is_movable(&parent, &name, &excludes, 0)).await;
            searched.map_err(FsError::trap)?.map_err(os_error)?
        };
        if !movable {
            let action = format!("move {}: it is or holds a link, a special file or an excluded name", from.path);
            return Err(self.forbid(&action, "A link that is moved could lead out of the folder."));
        }
        renameat(&from.parent.dir, &from.name, &to.parent.dir, &to.name).map_err(os_error)
    }
}
