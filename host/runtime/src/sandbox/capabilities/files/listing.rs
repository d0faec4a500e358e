//! Lists a folder lazily, without its excluded names.

use std::{collections::BTreeSet, fs::File, sync::Arc};

use rustix::fs::{AtFlags, Dir, FileType, statat};
use wasmtime::component::Resource;
use wasmtime_wasi::{
    filesystem::Descriptor,
    p2::{
        FsResult,
        bindings::filesystem::types::{
            DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode, HostDirectoryEntryStream,
        },
    },
};

use super::{
    Fd, View,
    exclude::Exclude,
    locate::{below, os_error},
    walk::{names, open_folder},
};

/// What the resource table holds for a `directory-entry-stream`.
enum Listing {
    Lobby(BTreeSet<String>),
    Folder { entries: Dir, folder: Arc<File>, exclude: Arc<Exclude> },
}

impl View<'_> {
    pub(super) fn list(&mut self, fd: &Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let place = self.files.places.get(&fd.rep()).ok_or(ErrorCode::NotDirectory)?.clone();
        self.make_room()?;
        let listing = match (place.mount, self.table.get(fd)) {
            (Some(mount), Ok(Descriptor::Dir(open))) => {
                let folder = Arc::new(open_folder(&open.dir, ".").map_err(os_error)?);
                self.files.meter.opened(&folder);
                let entries = Dir::new(folder.try_clone()?).map_err(os_error)?;
                Listing::Folder { entries, folder, exclude: mount.exclude.clone() }
            }
            _ => {
                let ways = self.files.mounts.iter().filter_map(|mount| names(below(&mount.at, &place.path)?).next());
                Listing::Lobby(ways.map(str::to_owned).collect())
            }
        };
        Ok(Resource::new_own(self.table.push(listing)?.rep()))
    }
}

impl Listing {
    fn next(&mut self) -> FsResult<Option<DirectoryEntry>> {
        let (entries, folder, exclude) = match self {
            Self::Lobby(ways) => {
                return Ok(ways.pop_first().map(|name| DirectoryEntry { type_: DescriptorType::Directory, name }));
            }
            Self::Folder { entries, folder, exclude } => (entries, &**folder, exclude),
        };
        for entry in entries {
            let entry = entry.map_err(os_error)?;
            // WASI cannot spell a name that is not UTF-8, and one such name should not hide the others.
            let Ok(name) = entry.file_name().to_str() else { continue };
            if matches!(name, "." | "..") || exclude.covers(name) {
                continue;
            }
            let kind = match entry.file_type() {
                FileType::Unknown => statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
                    .map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode)),
                kind => kind,
            };
            let type_ = match kind {
                FileType::RegularFile => DescriptorType::RegularFile,
                FileType::Directory => DescriptorType::Directory,
                FileType::Symlink => DescriptorType::SymbolicLink,
                _ => DescriptorType::Unknown,
            };
            return Ok(Some(DirectoryEntry { type_, name: name.to_owned() }));
        }
        Ok(None)
    }
}

impl HostDirectoryEntryStream for View<'_> {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.table.get_mut(&Resource::<Listing>::new_borrow(stream.rep()))?.next()
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        Ok(())
    }
}
