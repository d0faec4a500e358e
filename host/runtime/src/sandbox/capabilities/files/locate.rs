//! Finds what a guest's path names, or refuses it.

use std::{io, sync::Arc};

use rustix::io::Errno;
use toolward_policy::{Need, text::clip};
use wasmtime_wasi::{
    filesystem::{Descriptor, Dir},
    p2::{FsError, FsResult, bindings::filesystem::types::ErrorCode},
};

use super::{
    Fd, Mount, Place, View,
    walk::{Blocked, names, walk},
};
use crate::sandbox::capabilities::refusal::Remedy;

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    /// Asks whether something is there, or lists it.
    Look,
    Read,
    Write,
}

pub(super) enum Target {
    Lobby(String),
    Located(Located),
}

/// A name in an open folder of a grant.
pub(super) struct Located {
    pub parent: Dir,
    pub name: String,
    /// As the tool knows it.
    pub path: String,
    pub mount: Arc<Mount>,
}

pub(super) fn os_error(errno: Errno) -> FsError {
    io::Error::from(errno).into()
}

/// Spells a path of the guest from its root, without `.` or `..`.
pub(super) fn absolute(path: &str) -> String {
    let mut kept = Vec::new();
    for name in names(path) {
        if name == ".." {
            kept.pop();
        } else {
            kept.push(name);
        }
    }
    format!("/{}", kept.join("/"))
}

/// The rest of `path`, if it is `folder` or lies in it. Both are [`absolute`].
pub(super) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(""))
}

impl View<'_> {
    pub(super) fn locate(&self, fd: &Fd, path: &str, follow: bool, intent: Intent) -> FsResult<Target> {
        let Place { path: base, mount } = self.files.places.get(&fd.rep()).ok_or(ErrorCode::NotDirectory)?;
        if path.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        }
        let asked = absolute(&format!("{base}/{path}"));
        let (mount, start, path) = match (mount, self.table.get(fd)) {
            (Some(mount), Ok(Descriptor::Dir(start))) => (mount, start, path),
            _ => {
                let within = self.files.mounts.iter().filter_map(|mount| Some((mount, below(&asked, &mount.at)?)));
                match within.min_by_key(|(_, rest)| rest.len()) {
                    Some((mount, rest)) => (mount, &mount.root, rest),
                    None if intent != Intent::Write && self.leads_to_a_grant(&asked) => {
                        return Ok(Target::Lobby(asked));
                    }
                    None => return Err(self.refuse_ungranted(&asked, intent)),
                }
            }
        };
        let verb = intent.verb();
        if intent == Intent::Write && start.perms.write_not_permitted() {
            let advice = Some(format!("# in the grant at {}\nwrite = true", mount.at));
            self.call.refuse(&format!("write {asked}: the folder is read-only"), Remedy::Grant(intent.need(), advice));
            return Err(ErrorCode::NotPermitted.into());
        }
        match walk(&start.dir, path, follow, &mount.exclude) {
            Ok((folder, name)) => {
                let mut parent = start.clone();
                parent.dir = folder;
                Ok(Target::Located(Located { parent, name, path: clip(&asked, MAX_PATH_BYTES), mount: mount.clone() }))
            }
            Err(Blocked::Os(errno)) => Err(os_error(errno)),
            Err(Blocked::Outside) => Err(self.forbid(
                &format!("{verb} {}/{path}: it leads out of the granted folder", base.trim_end_matches('/')),
                "`..` and links are followed only within one grant.",
            )),
            Err(Blocked::Excluded) => Err(self.forbid(
                &format!("{verb} {asked}: it leads to an excluded name"),
                "The grant's `exclude` in toolward.toml lists such names: by default .git, .env and .env.*.",
            )),
        }
    }

    /// Locates something that is to be changed or made.
    pub(super) fn locate_to_write(&self, fd: &Fd, path: &str, follow: bool) -> FsResult<Located> {
        match self.locate(fd, path, follow, Intent::Write)? {
            Target::Located(entry) => Ok(entry),
            Target::Lobby(_) => Err(ErrorCode::NotPermitted.into()),
        }
    }

    /// Refuses what no further grant would allow.
    pub(super) fn forbid(&self, action: &str, advice: &str) -> FsError {
        self.call.refuse(action, Remedy::Advice(advice.into()));
        ErrorCode::NotPermitted.into()
    }

    fn leads_to_a_grant(&self, path: &str) -> bool {
        path == "/" || self.files.mounts.iter().any(|mount| below(&mount.at, path).is_some())
    }

    fn refuse_ungranted(&self, path: &str, intent: Intent) -> FsError {
        let granted: Vec<&str> = self.files.mounts.iter().map(|mount| mount.at.as_str()).collect();
        let why = match granted.as_slice() {
            [] => "it has no folder".to_owned(),
            _ => format!("it has only {}", granted.join(", ")),
        };
        let action = format!("{} {}: {why}", intent.verb(), clip(path, 200));
        let entry =
            || format!("# in the component's `files`\n{{ path = \"FOLDER\", write = {} }}", intent == Intent::Write);
        let remedy = Remedy::Grant(intent.need(), (!granted.is_empty()).then(entry));
        // To print a traceback, Python opens its sources, and names such as `<string>`.
        let is_source = intent == Intent::Read && (path.ends_with(".py") || path.ends_with('>'));
        self.call.note_refusal(&action, remedy, intent == Intent::Look || is_source);
        ErrorCode::NotPermitted.into()
    }
}

impl Intent {
    fn verb(self) -> &'static str {
        if self == Self::Write { "write" } else { "read" }
    }

    fn need(self) -> Need {
        Need::Files { write: self == Self::Write }
    }
}
