//! `wasi:filesystem`, kept to the granted folders.
//!
//! wasmtime has no hooks for exclusions or quotas, so paths are resolved and opened here. What is done
//! with a file once it is open is left to wasmtime.

mod boundaries;
mod exclude;
mod host;
mod listing;
mod locate;
mod meter;
mod open;
mod walk;

use std::{collections::HashMap, sync::Arc};

pub use boundaries::Boundaries;
use toolward_policy::config::FileGrant;
use wasmtime::component::{HasData, Linker, Resource, ResourceTable};
use wasmtime_wasi::{
    FsPerms, OpenMode,
    filesystem::{Descriptor, Dir, WasiFilesystemCtx, WasiFilesystemCtxView},
    p2::bindings::filesystem::{preopens, types},
};

use self::{exclude::Exclude, meter::Meter};
use super::{RunningCall, refusal::Remedy};
use crate::sandbox::{Guest, Permit};

type Fd = Resource<Descriptor>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    fn view(guest: &mut Guest) -> View<'_> {
        let files = guest.files.get_or_insert_with(|| Box::new(Files::mount(&guest.call)));
        View { files, call: &guest.call, table: &mut guest.table }
    }
    preopens::add_to_linker::<_, Files>(linker, view)?;
    types::add_to_linker::<_, Files>(linker, view)
}

/// One call's folders and descriptors. Made when the guest first asks for a file.
#[derive(Default)]
pub(crate) struct Files {
    mounts: Vec<Arc<Mount>>,
    /// Where each open folder is, by its descriptor.
    places: HashMap<u32, Place>,
    meter: Meter,
    wasi: WasiFilesystemCtx,
}

/// A granted folder.
struct Mount {
    root: Dir,
    at: String,
    exclude: Arc<Exclude>,
}

#[derive(Clone)]
struct Place {
    /// As the tool knows it, for messages.
    path: String,
    /// `None` in the lobby: a made-up root that holds only the ways to the grants. Without it, a
    /// guest's C library would answer "no such file" for any other path, and never ask the host.
    mount: Option<Arc<Mount>>,
}

/// What the resource table holds for a folder of the lobby.
struct Lobby;

impl Files {
    fn mount(call: &RunningCall) -> Self {
        let mut files = Self::default();
        let Some(permit) = &call.permit else { return files };
        for grant in &permit.capabilities.files {
            match Mount::open(grant, permit) {
                Ok(mount) => files.mounts.push(Arc::new(mount)),
                Err(why) => drop(call.refuse(&format!("use {}, which is unavailable", grant.at), Remedy::Advice(why))),
            }
        }
        files
    }
}

impl Mount {
    fn open(grant: &FileGrant, permit: &Permit) -> Result<Self, String> {
        let path = permit.boundaries.folder(grant, &permit.user)?;
        let folder = walk::open_folder(rustix::fs::CWD, &path)
            .map_err(|error| format!("The granted folder {} cannot be opened: {error}", path.display()))?;
        let (perms, mode) = match grant.write {
            true => (FsPerms::ReadWrite, OpenMode::all()),
            false => (FsPerms::ReadOnly, OpenMode::READ),
        };
        let at = locate::absolute(&grant.at.replace("{user}", permit.user.as_str()));
        Ok(Self { root: Dir::new(folder, perms, mode, open::IN_PLACE), at, exclude: permit.boundaries.exclude(grant)? })
    }
}

pub(crate) struct View<'a> {
    files: &'a mut Files,
    call: &'a Arc<RunningCall>,
    table: &'a mut ResourceTable,
}

impl HasData for Files {
    type Data<'a> = View<'a>;
}

impl View<'_> {
    fn wasi(&mut self) -> WasiFilesystemCtxView<'_> {
        WasiFilesystemCtxView { ctx: &mut self.files.wasi, table: self.table }
    }

    fn in_lobby(&self, fd: &Fd) -> Option<&str> {
        self.files.places.get(&fd.rep()).filter(|place| place.mount.is_none()).map(|place| place.path.as_str())
    }

    fn push_folder(&mut self, folder: Dir, path: String, mount: Arc<Mount>) -> wasmtime::Result<Fd> {
        let fd = self.table.push(Descriptor::Dir(folder))?;
        self.files.places.insert(fd.rep(), Place { path, mount: Some(mount) });
        Ok(fd)
    }

    fn push_lobby(&mut self, path: String) -> wasmtime::Result<Fd> {
        let rep = self.table.push(Lobby)?.rep();
        self.files.places.insert(rep, Place { path, mount: None });
        Ok(Resource::new_own(rep))
    }
}

impl preopens::Host for View<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut folders = Vec::new();
        for mount in self.files.mounts.clone() {
            folders.push((self.push_folder(mount.root.clone(), mount.at.clone(), mount.clone())?, mount.at.clone()));
        }
        if !folders.iter().any(|(_, at)| at == "/") {
            folders.push((self.push_lobby("/".into())?, "/".into()));
        }
        Ok(folders)
    }
}
