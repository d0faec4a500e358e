//! Lists a folder lazily, as the call's layer has it and without its excluded names.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    sync::Arc,
};

use rustix::fs::{AtFlags, Dir, FileType, statat};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    FsResult,
    bindings::filesystem::types::{
        DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode, HostDirectoryEntryStream,
    },
};

use super::{
    Fd, View,
    locate::{below, os_error},
    stat::descriptor_type,
    walk::{OpenFolder, names, open_folder},
};
use crate::changes::{Entry, disk};

/// What the resource table holds for a `directory-entry-stream`.
struct Listing {
    /// `None` in the lobby.
    folder: Option<OpenFolder>,
    /// The entries on disk, which come first.
    real: Option<(Dir, Arc<File>)>,
    /// The names that are not as on disk.
    shadowed: BTreeMap<OsString, Entry>,
    /// Makes those names count toward what the call holds open.
    weight: Arc<()>,
}

const NAMES_PER_OPEN_FILE: usize = 1024;

impl View<'_> {
    pub(super) fn list(&mut self, fd: &Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let place = self.place(fd).ok_or(ErrorCode::NotDirectory)?.clone();
        self.make_room()?;
        let mut listing = Listing { folder: place.folder, real: None, shadowed: BTreeMap::new(), weight: Arc::new(()) };
        if let Some(folder) = &listing.folder {
            listing.shadowed = self.layer()?.view().shadowed_names(&folder.host);
            (0..listing.shadowed.len().div_ceil(NAMES_PER_OPEN_FILE))
                .for_each(|_| self.files.meter.opened(&listing.weight));
            if let Some(real) = &folder.real {
                let real = Arc::new(open_folder(real, ".").map_err(os_error)?);
                self.files.meter.opened(&real);
                listing.real = Some((Dir::new(real.try_clone()?).map_err(os_error)?, real));
            }
        }
        if listing.folder.as_ref().is_none_or(|folder| folder.mount.is_private()) {
            let ways = self.files.grants.iter().filter_map(|root| names(below(&root.mount.at, &place.path)?).next());
            listing.shadowed.extend(ways.map(|way| (way.into(), Entry::Folder(None))));
        }
        Ok(Resource::new_own(self.table.push(listing)?.rep()))
    }
}

impl Listing {
    fn next(&mut self) -> FsResult<Option<DirectoryEntry>> {
        let is_excluded = |name: &str| self.folder.as_ref().is_some_and(|it| it.mount.excludes(&it.host.join(name)));
        if let Some((entries, folder)) = &mut self.real {
            for entry in entries {
                let entry = entry.map_err(os_error)?;
                // WASI cannot spell a name that is not UTF-8, and one such name should not hide the others.
                let Ok(name) = entry.file_name().to_str() else { continue };
                if matches!(name, "." | "..") || self.shadowed.contains_key(OsStr::new(name)) || is_excluded(name) {
                    continue;
                }
                let kind = match entry.file_type() {
                    FileType::Unknown => statat(&*folder, name, AtFlags::SYMLINK_NOFOLLOW)
                        .map_or(FileType::Unknown, |stat| disk::kind(&stat)),
                    kind => kind,
                };
                return Ok(Some(DirectoryEntry { type_: descriptor_type(kind), name: name.to_owned() }));
            }
            self.real = None;
        }
        while let Some((name, entry)) = self.shadowed.pop_first() {
            let type_ = match entry {
                Entry::File(_) => DescriptorType::RegularFile,
                Entry::Folder(_) => DescriptorType::Directory,
                _ => continue,
            };
            if let Some(name) = name.into_string().ok().filter(|name| !is_excluded(name)) {
                return Ok(Some(DirectoryEntry { type_, name }));
            }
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
