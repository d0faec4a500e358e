//! The functions of `wasi:filesystem/types`, each passed to our checks or to wasmtime.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustix::fs::{AtFlags, readlinkat, unlinkat};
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
    Fd, Lobby, View,
    locate::{Intent, Located, Target, os_error},
    meter::Metered,
};

const LOBBY_STAT: DescriptorStat = DescriptorStat {
    type_: DescriptorType::Directory,
    link_count: 1,
    size: 0,
    data_access_timestamp: None,
    data_modification_timestamp: None,
    status_change_timestamp: None,
};

fn lobby_hash(path: &str) -> MetadataHashValue {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    MetadataHashValue { lower: hasher.finish(), upper: 0 }
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

/// Runs one of wasmtime's `…_at` functions on an entry that is already resolved, following no link.
macro_rules! at_entry {
    ($view:ident.$function:ident($entry:expr $(, $argument:expr)*)) => {{
        let Located { parent, name, .. } = $entry;
        let parent = $view.table.push(Descriptor::Dir(parent))?;
        let result = $view.wasi().$function(Fd::new_borrow(parent.rep()), PathFlags::empty(), name $(, $argument)*).await;
        $view.table.delete(parent)?;
        result
    }};
}

impl View<'_> {
    /// wasmtime's implementation, which knows nothing of the lobby.
    fn real(&mut self, fd: &Fd) -> FsResult<WasiFilesystemCtxView<'_>> {
        if self.in_lobby(fd).is_some() { Err(ErrorCode::BadDescriptor.into()) } else { Ok(self.wasi()) }
    }

    /// How far `offset` lies past the end of a file that is open for writing.
    fn gap(&self, fd: &Fd, offset: u64) -> FsResult<u64> {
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
        self.open(&fd, &path, follows(flags), how, access)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.make_folder(&fd, &path)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        self.list(&fd)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let (from, to) = (self.locate_to_write(&fd, &path, false)?, self.locate_to_write(&new_fd, &new_path, false)?);
        self.rename(from, to).await
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let entry = self.locate_to_write(&fd, &path, false)?;
        unlinkat(&entry.parent.dir, &entry.name, AtFlags::REMOVEDIR).map_err(os_error)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let entry = self.locate_to_write(&fd, &path, false)?;
        unlinkat(&entry.parent.dir, &entry.name, AtFlags::empty()).map_err(os_error)
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, _: String) -> FsResult<()> {
        self.refuse_link()
    }

    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        self.refuse_link()
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let Target::Located(entry) = self.locate(&fd, &path, false, Intent::Look)? else {
            return Err(ErrorCode::Invalid.into());
        };
        match readlinkat(&entry.parent.dir, &entry.name, []).map_err(os_error)?.into_string() {
            // It would tell the tool where things are on the host.
            Ok(target) if target.starts_with('/') => Err(ErrorCode::NotPermitted.into()),
            Ok(target) => Ok(target),
            Err(_) => Err(ErrorCode::IllegalByteSequence.into()),
        }
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        match self.locate(&fd, &path, follows(flags), Intent::Look)? {
            Target::Lobby(_) => Ok(LOBBY_STAT),
            Target::Located(entry) => at_entry!(self.stat_at(entry)),
        }
    }

    async fn metadata_hash_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        match self.locate(&fd, &path, follows(flags), Intent::Look)? {
            Target::Lobby(path) => Ok(lobby_hash(&path)),
            Target::Located(entry) => at_entry!(self.metadata_hash_at(entry)),
        }
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        read: NewTimestamp,
        written: NewTimestamp,
    ) -> FsResult<()> {
        at_entry!(self.set_times_at(self.locate_to_write(&fd, &path, follows(flags))?, read, written))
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

    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        let file = match self.table.get(&fd).map_err(|_| ErrorCode::BadDescriptor)? {
            Descriptor::File(file) => file.file.clone(),
            Descriptor::Dir(folder) => folder.dir.clone(),
        };
        Ok(tokio::task::spawn_blocking(move || file.sync_all()).await.map_err(FsError::trap)??)
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    async fn set_times(&mut self, fd: Fd, read: NewTimestamp, written: NewTimestamp) -> FsResult<()> {
        self.real(&fd)?.set_times(fd, read, written).await
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        match self.in_lobby(&fd) {
            Some(_) => Ok(DescriptorFlags::empty()),
            None => self.wasi().get_flags(fd).await,
        }
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        match self.in_lobby(&fd) {
            Some(_) => Ok(DescriptorType::Directory),
            None => self.wasi().get_type(fd).await,
        }
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        match self.in_lobby(&fd) {
            Some(_) => Ok(LOBBY_STAT),
            None => self.wasi().stat(fd).await,
        }
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        match self.in_lobby(&fd) {
            Some(path) => Ok(lobby_hash(path)),
            None => self.wasi().metadata_hash(fd).await,
        }
    }

    async fn is_same_object(&mut self, one: Fd, other: Fd) -> wasmtime::Result<bool> {
        match (self.in_lobby(&one), self.in_lobby(&other)) {
            (None, None) => self.wasi().is_same_object(one, other).await,
            (one, other) => Ok(one == other),
        }
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        match self.files.places.remove(&fd.rep()) {
            Some(place) if place.mount.is_none() => {
                Ok(self.table.delete(Resource::<Lobby>::new_own(fd.rep())).map(drop)?)
            }
            _ => HostDescriptor::drop(&mut self.wasi(), fd),
        }
    }
}
