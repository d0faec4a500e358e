//! Opens, makes and moves files and folders.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, fstat, openat, statat};
use wasmtime_wasi::{
    FsPerms, OpenMode,
    filesystem::{Descriptor, File},
    p2::{
        FsError, FsResult,
        bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags},
    },
};

use super::{
    Fd, Mount, View,
    locate::{Located, OpenIntent, Target, os_error},
    meter::MAX_OPEN,
    stat::FileIdentity,
    walk::{OpenFolder, Reached},
};
use crate::changes::{Entry, MoveError, Shadow, disk};

/// Guests move 4 KiB at a time, and handing that to another thread costs ten times the work itself.
/// Only regular files are opened, so nothing here waits on another program.
const IN_PLACE: bool = true;

/// What wasmtime's descriptor of a file does not say.
pub(super) struct OpenFile {
    pub identity: FileIdentity,
    mount: Arc<Mount>,
    pub host: PathBuf,
}

impl OpenFile {
    pub fn writable_at(&self) -> Option<PathBuf> {
        (self.mount.write && !self.mount.protects(&self.host)).then(|| self.host.clone())
    }
}

impl Reached {
    /// `None` if nothing is there.
    fn kind(&self) -> FsResult<Option<FileType>> {
        Ok(match (&self.shadow, &self.parent) {
            (Some(Shadow::Moved(_) | Shadow::Entry(Entry::File(_))), _) => Some(FileType::RegularFile),
            (Some(Shadow::Entry(Entry::Folder(_))), _) => Some(FileType::Directory),
            (Some(_), _) | (None, None) => None,
            (None, Some(parent)) => match statat(parent, &self.name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(rustix::io::Errno::NOENT) => None,
                stat => Some(disk::kind(&stat.map_err(os_error)?)),
            },
        })
    }
}

impl View<'_> {
    pub(super) async fn open(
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
            true => OpenIntent::Look,
            false if writes => OpenIntent::Write,
            false => OpenIntent::Read,
        };
        let entry = match self.locate(fd, path, follow && !how.contains(OpenFlags::EXCLUSIVE), intent)? {
            Target::Lobby(path) => return self.push_folder(path, None).map_err(FsError::trap),
            Target::Located(entry) => entry,
        };
        self.make_room()?;
        match entry.at.kind()? {
            None if how.contains(OpenFlags::CREATE) => self.files.meter.create(self.call).map_err(FsError::trap)?,
            None => return Err(ErrorCode::NoEntry.into()),
            Some(_) if how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE) => return Err(ErrorCode::Exist.into()),
            Some(FileType::Directory) if writes => return Err(ErrorCode::IsDirectory.into()),
            Some(FileType::Directory) => return self.open_folder(entry),
            Some(_) if intent == OpenIntent::Look => return Err(ErrorCode::NotDirectory.into()),
            Some(FileType::RegularFile) => {}
            Some(FileType::Symlink) => return Err(ErrorCode::Loop.into()),
            Some(_) => return Err(self.refuse_special(&entry)),
        }

        let (file, identity) = if writes {
            let draft = self.layer()?.open_to_write(&entry.at.host, how.contains(OpenFlags::TRUNCATE)).await?;
            if access.contains(DescriptorFlags::READ) || how.intersects(OpenFlags::TRUNCATE | OpenFlags::EXCLUSIVE) {
                self.layer()?.note_edit(&entry.at.host);
            }
            let mode = if access.contains(DescriptorFlags::READ) { OpenMode::all() } else { OpenMode::WRITE };
            (File::new(draft, FsPerms::ReadWrite, mode, IN_PLACE), FileIdentity::of(&entry.at.host))
        } else {
            let (file, identity) = self.open_to_read(&entry).await?;
            (File::new(file, FsPerms::ReadOnly, OpenMode::READ, IN_PLACE), identity)
        };
        self.files.meter.opened(&file.file);
        let fd = self.table.push(Descriptor::File(file))?;
        self.files.open_files.insert(fd.rep(), OpenFile { identity, mount: entry.at.mount, host: entry.at.host });
        Ok(fd)
    }

    async fn open_to_read(&mut self, entry: &Located) -> FsResult<(fs::File, FileIdentity)> {
        let Reached { mount, host, parent, name, shadow } = &entry.at;
        let layer = self.layer()?;
        let file = match (shadow, parent) {
            (Some(Shadow::Entry(Entry::File(version))), _) => {
                if mount.write {
                    layer.note_read_of_shadow(host, version);
                }
                return Ok((layer.changes().open(version).await?, FileIdentity::of(host)));
            }
            (Some(Shadow::Moved(origin)), _) => disk::open_file(origin)?,
            (None, Some(parent)) => {
                let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
                openat(parent, name, flags, Mode::empty()).map_err(os_error)?.into()
            }
            _ => return Err(ErrorCode::NoEntry.into()),
        };
        let stat = fstat(&file).map_err(os_error)?;
        if disk::kind(&stat) != FileType::RegularFile {
            return Err(self.refuse_special(entry));
        }
        if mount.write {
            layer.note_read(host, &file, &stat);
        }
        Ok((file, FileIdentity::of_real(&stat)))
    }

    fn open_folder(&mut self, Located { path, at }: Located) -> FsResult<Fd> {
        let real = match at.real_folder() {
            Err(errno) if at.shadow.is_none() => return Err(os_error(errno)),
            real => real.ok().map(Arc::new),
        };
        real.iter().for_each(|real| self.files.meter.opened(real));
        self.push_folder(path, Some(OpenFolder { mount: at.mount, host: at.host, real })).map_err(FsError::trap)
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
        let is_in_lobby = self.place(fd).is_some_and(|place| place.folder.is_none());
        if is_in_lobby && matches!(self.locate(fd, path, false, OpenIntent::Look), Ok(Target::Lobby(_))) {
            return Err(ErrorCode::Exist.into());
        }
        let entry = self.locate_to_write(fd, path, false)?;
        if entry.at.kind()?.is_some() {
            return Err(ErrorCode::Exist.into());
        }
        self.files.meter.create(self.call).map_err(FsError::trap)?;
        Ok(self.layer()?.make_folder(&entry.at.host)?)
    }

    pub(super) async fn rename(&mut self, from: Located, to: Located) -> FsResult<()> {
        let is_folder = from.at.kind()? == Some(FileType::Directory);
        let layer = self.layer()?.clone();
        let rename = move || {
            let is_open = |mount: &Mount, path: &Path| !mount.excludes(path) && !mount.protects(path);
            let may_move = |old: &Path, new: &Path| is_open(&from.at.mount, old) && is_open(&to.at.mount, new);
            layer.rename(&from.at.host, &to.at.host, &may_move)
        };
        match if is_folder { tokio::task::spawn_blocking(rename).await.map_err(FsError::trap)? } else { rename() } {
            Ok(()) => Ok(()),
            Err(MoveError::Os(error)) => Err(error.into()),
            Err(MoveError::Refused) => Err(self.forbid(
                &format!(
                    "move {}: it is or holds a link, a special file, an excluded name or a workspace's own file",
                    from.path
                ),
                "A link that is moved could lead out of the folder, and the others must stay as they are.",
            )),
        }
    }
}
