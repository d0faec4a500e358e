//! The functions of `wasi:filesystem/types`, each passed to our checks or to wasmtime.

use rustix::fs::readlinkat;
use wasmtime::component::Resource;
use wasmtime_wasi::{
    filesystem::{Descriptor, WasiFilesystemCtxView},
    p2::{
        DynInputStream, DynOutputStream, FsError, FsResult,
        bindings::filesystem::types::{
            self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream, ErrorCode,
            HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
        },
    },
};

use super::{
    Fd, FolderHandle, View,
    locate::{OpenIntent, Target, os_error},
    meter::Metered,
    stat::FileIdentity,
};
use crate::changes::{Entry, Shadow};

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

impl View<'_> {
    /// wasmtime's implementation, which knows only files.
    fn real(&mut self, fd: &Fd) -> FsResult<WasiFilesystemCtxView<'_>> {
        if self.place(fd).is_some() { Err(ErrorCode::BadDescriptor.into()) } else { Ok(self.wasi()) }
    }

    /// How far `offset` lies past the end of a file that is about to be written or cut there.
    fn gap(&self, fd: &Fd, offset: u64) -> FsResult<u64> {
        if let Some(file) = self.files.open_files.get(&fd.rep()) {
            self.layer()?.note_edit(&file.host);
        }
        match self.table.get(fd) {
            Ok(Descriptor::File(file)) if file.perms.write_not_permitted() => Err(ErrorCode::NotPermitted.into()),
            Ok(Descriptor::File(file)) => Ok(offset.saturating_sub(file.file.metadata()?.len())),
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    fn metered(&mut self, stream: Resource<DynOutputStream>, gap: u64) -> FsResult<Resource<DynOutputStream>> {
        let metered = Metered { stream: self.table.delete(stream)?, call: self.call.clone(), gap };
        Ok(self.table.push(Box::new(metered) as DynOutputStream)?)
    }

    fn identity(&self, fd: &Fd) -> FsResult<FileIdentity> {
        match self.place(fd) {
            Some(place) => Ok(place.describe()?.1),
            None => Ok(self.files.open_files.get(&fd.rep()).ok_or(ErrorCode::BadDescriptor)?.identity),
        }
    }

    fn refuse_link(&self) -> FsResult<()> {
        Err(self.forbid("create a link", "Another program could follow it out of the folder."))
    }
}

impl types::Host for View<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        self.wasi().filesystem_error_code(error)
    }
}

impl HostDescriptor for View<'_> {
    async fn open_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        self.open(&fd, &path, follows(flags), how, access).await
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.make_folder(&fd, &path)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        self.list(&fd)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.rename(self.locate_to_remove(&fd, &path)?, self.locate_to_remove(&new_fd, &new_path)?).await
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.layer()?.remove_folder(&self.locate_to_remove(&fd, &path)?.at.host)?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.layer()?.remove_file(&self.locate_to_remove(&fd, &path)?.at.host)?)
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, _: String) -> FsResult<()> {
        self.refuse_link()
    }

    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        self.refuse_link()
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let Target::Located(entry) = self.locate(&fd, &path, false, OpenIntent::Look)? else {
            return Err(ErrorCode::Invalid.into());
        };
        let parent = match (&entry.at.shadow, &entry.at.parent) {
            (None, Some(parent)) => parent,
            (None | Some(Shadow::Entry(Entry::Absent)), _) => return Err(ErrorCode::NoEntry.into()),
            _ => return Err(ErrorCode::Invalid.into()),
        };
        match readlinkat(parent, &entry.at.name, []).map_err(os_error)?.into_string() {
            // It would tell the tool where things are on the host.
            Ok(target) if target.starts_with('/') => Err(ErrorCode::NotPermitted.into()),
            Ok(target) => Ok(target),
            Err(_) => Err(ErrorCode::IllegalByteSequence.into()),
        }
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(self.describe_path(&fd, &path, follows(flags))?.0)
    }

    async fn metadata_hash_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        Ok(self.describe_path(&fd, &path, follows(flags))?.1.into())
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        _read: NewTimestamp,
        written: NewTimestamp,
    ) -> FsResult<()> {
        let entry = self.locate_to_write(&fd, &path, follows(flags))?;
        self.set_modified(&entry.at.host, written).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.call.charge_disk(self.gap(&fd, size)?).map_err(FsError::trap)?;
        self.wasi().set_size(fd, size).await
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.call.charge_disk(self.gap(&fd, offset)?.saturating_add(bytes.len() as u64)).map_err(FsError::trap)?;
        self.wasi().write(fd, bytes, offset).await
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let gap = self.gap(&fd, offset)?;
        let stream = self.wasi().write_via_stream(fd, offset)?;
        self.metered(stream, gap)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.real(&fd)?.append_via_stream(fd)?;
        self.metered(stream, 0)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.real(&fd)?.read_via_stream(fd, offset)
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        self.real(&fd)?.read(fd, length, offset).await
    }

    /// Only a hint, and one with which a guest could churn the host's page cache.
    async fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    /// What a call writes is synced when it is applied, and counts for nothing before.
    async fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    async fn set_times(&mut self, fd: Fd, _read: NewTimestamp, written: NewTimestamp) -> FsResult<()> {
        let host = match self.place(&fd) {
            Some(place) => place.folder.as_ref().filter(|it| it.mount.write).map(|folder| folder.host.clone()),
            None => self.files.open_files.get(&fd.rep()).and_then(|file| file.writable_at()),
        };
        self.set_modified(&host.ok_or(ErrorCode::NotPermitted)?, written).await
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        match self.place(&fd).map(|place| &place.folder) {
            Some(None) => Ok(DescriptorFlags::empty()),
            Some(Some(folder)) if folder.mount.write => Ok(DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY),
            Some(Some(_)) => Ok(DescriptorFlags::READ),
            None => self.wasi().get_flags(fd).await,
        }
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(if self.place(&fd).is_some() { DescriptorType::Directory } else { DescriptorType::RegularFile })
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        match self.place(&fd) {
            Some(place) => Ok(place.describe()?.0),
            None => self.wasi().stat(fd).await,
        }
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(self.identity(&fd)?.into())
    }

    async fn is_same_object(&mut self, one: Fd, other: Fd) -> wasmtime::Result<bool> {
        Ok(matches!((self.identity(&one), self.identity(&other)), (Ok(one), Ok(other)) if one == other))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        if self.files.places.remove(&fd.rep()).is_some() {
            return Ok(self.table.delete(Resource::<FolderHandle>::new_own(fd.rep())).map(drop)?);
        }
        self.files.open_files.remove(&fd.rep());
        HostDescriptor::drop(&mut self.wasi(), fd)
    }
}
