//! `wasi:filesystem`, kept to the granted folders and a private `/tmp`.
//!
//! Paths are resolved and opened here, through the call's layer, which takes every write. What is done with a
//! file once it is open is left to wasmtime, which only ever gets to write to the layer's drafts.

mod boundaries;
mod exclude;
mod host;
mod listing;
mod locate;
mod meter;
mod open;
mod stat;
mod walk;

use std::{
    collections::HashMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use boundaries::Boundaries;
pub use exclude::{Exclude, is_workspace_file};
use toolward_policy::config::FileGrant;
use wasmtime::component::{HasData, Linker, Resource, ResourceTable};
use wasmtime_wasi::{
    filesystem::{Descriptor, WasiFilesystemCtx, WasiFilesystemCtxView},
    p2::{
        FsResult,
        bindings::filesystem::{
            preopens,
            types::{self, ErrorCode},
        },
    },
};

use self::{meter::Meter, open::OpenFile, walk::OpenFolder};
use super::{RunningCall, refusal::Remedy};
use crate::{
    changes::Layer,
    sandbox::{Guest, Permit},
};

type Fd = Resource<Descriptor>;

const TMP: &str = "/tmp";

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
    grants: Vec<OpenFolder>,
    /// Where each open folder is, by its descriptor.
    places: HashMap<u32, Place>,
    open_files: HashMap<u32, OpenFile>,
    meter: Meter,
    wasi: WasiFilesystemCtx,
}

/// A granted folder, or the private `/tmp`.
struct Mount {
    host: PathBuf,
    at: String,
    write: bool,
    /// What is hidden and what is protected. The private `/tmp` has neither.
    limits: Option<(Arc<Exclude>, Arc<Boundaries>)>,
}

#[derive(Clone)]
struct Place {
    /// As the tool knows it, for messages.
    path: String,
    /// `None` in the lobby: a made-up root that holds only the ways to the grants. Without it, a
    /// guest's C library would answer "no such file" for any other path, and never ask the host.
    folder: Option<OpenFolder>,
}

/// What the resource table holds for a folder. wasmtime never sees one.
struct FolderHandle;

impl Files {
    fn mount(call: &RunningCall) -> Self {
        let mut files = Self::default();
        let Some(permit) = &call.permit else { return files };
        for grant in &permit.capabilities.files {
            match Mount::open(grant, permit) {
                Ok(root) => files.grants.push(root),
                Err(why) => drop(call.refuse(&format!("use {}, which is unavailable", grant.at), Remedy::Advice(why))),
            }
        }
        files
    }
}

impl Mount {
    fn open(grant: &FileGrant, permit: &Permit) -> Result<OpenFolder, String> {
        let host = permit.boundaries.folder(grant, &permit.user)?;
        let real = walk::open_folder(rustix::fs::CWD, &host)
            .map_err(|error| format!("The granted folder {} cannot be opened: {error}", host.display()))?;
        if grant.write {
            permit.layer.add_root(&host);
        }
        let at = locate::absolute(&grant.at.replace("{user}", permit.user.as_str()));
        let limits = Some((permit.boundaries.exclude(grant)?, permit.boundaries.clone()));
        let mount = Arc::new(Self { host: host.clone(), at, write: grant.write, limits });
        Ok(OpenFolder { mount, host, real: Some(Arc::new(real)) })
    }

    /// It is reached through the lobby, and is no preopen, so that tools do not take it for a granted folder.
    fn private_tmp(layer: &Layer) -> OpenFolder {
        let host = layer.private_folder();
        let mount = Arc::new(Self { host: host.clone(), at: TMP.into(), write: true, limits: None });
        OpenFolder { mount, host, real: None }
    }

    fn is_private(&self) -> bool {
        self.limits.is_none()
    }

    fn excludes(&self, host: &Path) -> bool {
        let Some((exclude, _)) = &self.limits else { return false };
        // Each name of each path comes here, and comparing paths part by part would cost more than the globs.
        let below = host.as_os_str().as_bytes().get(self.host.as_os_str().len()..).unwrap_or_default();
        exclude.covers(OsStr::from_bytes(below.strip_prefix(b"/").unwrap_or(below)).as_ref())
    }

    /// Whether a tool may not change this path, though it may change the folder.
    fn protects(&self, host: &Path) -> bool {
        self.limits.as_ref().is_some_and(|(_, boundaries)| boundaries.protects(host))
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

impl<'a> View<'a> {
    fn wasi(&mut self) -> WasiFilesystemCtxView<'_> {
        WasiFilesystemCtxView { ctx: &mut self.files.wasi, table: self.table }
    }

    /// A component that describes itself has none, and has only the lobby.
    fn layer(&self) -> FsResult<&'a Arc<Layer>> {
        Ok(&self.call.permit.as_ref().ok_or(ErrorCode::NotPermitted)?.layer)
    }

    fn place(&self, fd: &Fd) -> Option<&Place> {
        self.files.places.get(&fd.rep())
    }

    fn push_folder(&mut self, path: String, folder: Option<OpenFolder>) -> wasmtime::Result<Fd> {
        let rep = self.table.push(FolderHandle)?.rep();
        self.files.places.insert(rep, Place { path, folder });
        Ok(Resource::new_own(rep))
    }
}

impl preopens::Host for View<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut folders = Vec::new();
        for root in self.files.grants.clone() {
            let at = root.mount.at.clone();
            folders.push((self.push_folder(at.clone(), Some(root))?, at));
        }
        if !folders.iter().any(|(_, at)| at == "/") {
            folders.push((self.push_folder("/".into(), None)?, "/".into()));
        }
        Ok(folders)
    }
}
