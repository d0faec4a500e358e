//! Finds what a guest's path names, or refuses it.

use std::{borrow::Cow, io, path::Path};

use rustix::io::Errno;
use toolward_policy::{Need, text::clip};
use wasmtime_wasi::p2::{FsError, FsResult, bindings::filesystem::types::ErrorCode};

use super::{
    Fd, Mount, Place, TMP, View,
    walk::{Blocked, OpenFolder, Reached, names, walk},
};
use crate::sandbox::capabilities::refusal::Remedy;

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OpenIntent {
    /// Asks whether something is there, or lists it.
    Look,
    Read,
    Write,
}

pub(super) enum Target {
    Lobby(String),
    Located(Located),
}

pub(super) struct Located {
    /// As the tool knows it.
    pub path: String,
    pub at: Reached,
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
    pub(super) fn locate(&self, fd: &Fd, path: &str, follow: bool, intent: OpenIntent) -> FsResult<Target> {
        let Place { path: base, folder } = self.place(fd).ok_or(ErrorCode::NotDirectory)?;
        if path.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        }
        let asked = absolute(&format!("{base}/{path}"));
        // A grant may lie under /tmp, so the private one is entered as the lobby is.
        let (start, path) = match folder.as_ref().filter(|folder| !(folder.mount.is_private() && base == TMP)) {
            Some(start) => (Cow::Borrowed(start), path),
            None => match self.mount_of(&asked) {
                Some(found) => found,
                None if intent != OpenIntent::Write && self.leads_to_a_grant(&asked) => {
                    return Ok(Target::Lobby(asked));
                }
                None => return Err(self.refuse_ungranted(&asked, intent)),
            },
        };
        let (mount, verb) = (&start.mount, intent.verb());
        if intent == OpenIntent::Write && !mount.write {
            let advice = Some(format!("# in the grant at {}\nwrite = true", mount.at));
            self.call.refuse(&format!("write {asked}: the folder is read-only"), Remedy::Grant(intent.need(), advice));
            return Err(ErrorCode::NotPermitted.into());
        }
        let walked = walk(&start, path, follow, self.layer()?.view());
        let is_missing = walked.as_ref().map_or(true, |at| at.shadow.is_none());
        if mount.is_private() && intent == OpenIntent::Read && is_missing {
            // The tool may have meant the host's /tmp, or what an earlier call left in its own.
            self.refuse_ungranted(&asked, intent);
        }
        match walked {
            // The path as it was asked counts too, since `tools` may be a link to a folder of another name.
            Ok(at)
                if intent == OpenIntent::Write && [&at.host, Path::new(&asked)].iter().any(|it| mount.protects(it)) =>
            {
                Err(self.forbid(
                    &format!("write {asked}: it would be a workspace's configuration or one of its tools"),
                    "No tool writes a toolward.toml, the .env beside it, a `spec`, or a .wasm in a folder named tools.",
                ))
            }
            Ok(at) => Ok(Target::Located(Located { path: clip(&asked, MAX_PATH_BYTES), at })),
            Err(Blocked::Os(errno)) => Err(os_error(errno)),
            Err(Blocked::Outside) => Err(self.forbid(
                &format!("{verb} {}/{path}: it leads out of the granted folder", base.trim_end_matches('/')),
                "`..` and links are followed only within one grant.",
            )),
            Err(Blocked::Excluded) => Err(self.forbid(
                &format!("{verb} {asked}: it leads to an excluded name"),
                "The grant's `exclude` in toolward.toml lists such names: by default .git, .env and the usual \
                 credential files.",
            )),
        }
    }

    /// The folder that a path from the guest's root lies in, and the rest of the path.
    fn mount_of<'p>(&self, path: &'p str) -> Option<(Cow<'_, OpenFolder>, &'p str)> {
        let within = self.files.grants.iter().filter_map(|root| Some((root, below(path, &root.mount.at)?)));
        if let Some((root, rest)) = within.min_by_key(|(_, rest)| rest.len()) {
            return Some((Cow::Borrowed(root), rest));
        }
        let rest = below(path, TMP)?;
        // A file that was meant for a grant's neighbour must be refused, and not vanish with the call.
        if names(rest).next().is_some_and(|first| self.leads_to_a_grant(&format!("{TMP}/{first}"))) {
            return None;
        }
        Some((Cow::Owned(Mount::private_tmp(self.layer().ok()?)), rest))
    }

    /// Locates something that is to be changed or made.
    pub(super) fn locate_to_write(&self, fd: &Fd, path: &str, follow: bool) -> FsResult<Located> {
        match self.locate(fd, path, follow, OpenIntent::Write)? {
            Target::Located(entry) => Ok(entry),
            Target::Lobby(_) => Err(ErrorCode::NotPermitted.into()),
        }
    }

    /// Locates a name that is to be removed or replaced, which a folder's own `.` cannot be.
    pub(super) fn locate_to_remove(&self, fd: &Fd, path: &str) -> FsResult<Located> {
        let entry = self.locate_to_write(fd, path, false)?;
        if entry.at.name == "." { Err(ErrorCode::Invalid.into()) } else { Ok(entry) }
    }

    /// Refuses what no further grant would allow.
    pub(super) fn forbid(&self, action: &str, advice: &str) -> FsError {
        self.call.refuse(action, Remedy::Advice(advice.into()));
        ErrorCode::NotPermitted.into()
    }

    fn leads_to_a_grant(&self, path: &str) -> bool {
        path == "/" || self.files.grants.iter().any(|root| below(&root.mount.at, path).is_some())
    }

    fn refuse_ungranted(&self, path: &str, intent: OpenIntent) -> FsError {
        let granted: Vec<&str> = self.files.grants.iter().map(|root| root.mount.at.as_str()).collect();
        let mut why = match granted.as_slice() {
            [] => "it has no folder".to_owned(),
            _ => format!("it has only {}", granted.join(", ")),
        };
        if below(path, TMP).is_some() {
            why.push_str(", and its own /tmp starts empty in each call");
        }
        let action = format!("{} {}: {why}", intent.verb(), clip(path, 200));
        let entry = || {
            format!("# in the component's `files`\n{{ path = \"FOLDER\", write = {} }}", intent == OpenIntent::Write)
        };
        let remedy = Remedy::Grant(intent.need(), (!granted.is_empty()).then(entry));
        // To print a traceback, Python opens its sources, and names such as `<string>`.
        let is_source = intent == OpenIntent::Read && (path.ends_with(".py") || path.ends_with('>'));
        self.call.note_refusal(&action, remedy, intent == OpenIntent::Look || is_source);
        ErrorCode::NotPermitted.into()
    }
}

impl OpenIntent {
    fn verb(self) -> &'static str {
        if self == Self::Write { "write" } else { "read" }
    }

    fn need(self) -> Need {
        Need::Files { write: self == Self::Write }
    }
}
