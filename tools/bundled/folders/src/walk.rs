//! Visits the files under a folder, in order of name.

use std::{
    cell::Cell,
    fs, io,
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toolward_sdk::{Context, Result};

use crate::{Folders, Kind, OpenFile, OpenFolder, Reason, Skipped};

const IGNORE_FILE: &str = ".gitignore";
/// The host's default.
const ASSUMED_TIME_LIMIT: Duration = Duration::from_secs(30);
/// Reading the clock is a call to the host.
const CHECKS_PER_READING: u32 = 32;

/// When long work must stop, to return what it has before the host ends the call.
pub struct Deadline {
    at: Instant,
    checks: Cell<u32>,
    has_passed: Cell<bool>,
}

impl Deadline {
    pub fn of(context: &Context) -> Self {
        let limit = context.time_limit.unwrap_or(ASSUMED_TIME_LIMIT);
        Self { at: Instant::now() + limit * 2 / 3, checks: Cell::new(0), has_passed: Cell::new(false) }
    }

    /// Cheap enough to ask for each file, and for each piece of one.
    pub fn has_passed(&self) -> bool {
        self.checks.set(self.checks.get() + 1);
        if self.checks.get().is_multiple_of(CHECKS_PER_READING) {
            self.has_passed.set(Instant::now() >= self.at);
        }
        self.has_passed.get()
    }
}

/// A file that a walk has come to.
pub struct Visit<'a> {
    pub path: &'a Path,
    pub name: &'a str,
    /// Its path from where the walk started.
    pub relative: &'a str,
    folders: &'a Folders,
    /// The folder that holds it, unless it may be a link.
    parent: Option<&'a OpenFolder>,
}

impl Visit<'_> {
    pub fn open(&self) -> io::Result<OpenFile> {
        match self.parent {
            Some(parent) => parent.open_to_read(self.name),
            None => self.folders.open_to_read(self.path),
        }
    }
}

type Visitor<'a> = &'a mut dyn FnMut(&Visit<'_>, &mut Skipped) -> ControlFlow<()>;

/// One folder's `.gitignore`.
struct Rules {
    /// It is given paths from that folder, since finding them by their components takes longer than matching does.
    matcher: Gitignore,
    prefix_length: usize,
}

struct Walk<'a> {
    folders: &'a Folders,
    deadline: &'a Deadline,
    visit: Visitor<'a>,
    skipped: Skipped,
    /// The rules of each folder above the one being read, the innermost last.
    rules: Vec<Rules>,
    /// How many bytes of a path lead to where the walk started.
    root_length: usize,
}

impl Folders {
    /// Visits each file under `roots` that no `.gitignore` names, until `visit` breaks or the deadline passes.
    pub fn walk(
        &self,
        roots: &[PathBuf],
        deadline: &Deadline,
        mut visit: impl FnMut(&Visit<'_>, &mut Skipped) -> ControlFlow<()>,
    ) -> Result<Skipped> {
        let skipped = Skipped::default();
        let mut walk = Walk { folders: self, deadline, visit: &mut visit, skipped, rules: Vec::new(), root_length: 0 };
        for root in roots {
            let flow = if fs::metadata(root).map_err(|error| self.failure(root, &error))?.is_dir() {
                let above = root.ancestors().skip(1).filter(|folder| self.holds(folder));
                walk.rules = above.filter_map(rules_of).collect();
                walk.rules.reverse();
                let mut path = root.to_string_lossy().into_owned();
                walk.root_length = prefix_length(root);
                walk.enter(&mut path)
            } else {
                let name = root.file_name().unwrap_or_default().to_string_lossy();
                let file = Visit { path: root, name: &name, relative: &name, folders: self, parent: None };
                (walk.visit)(&file, &mut walk.skipped)
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(walk.skipped)
    }
}

impl Walk<'_> {
    /// `path` is one buffer for the whole walk, to which each entry's name is added in turn.
    fn enter(&mut self, path: &mut String) -> ControlFlow<()> {
        let opened = self.folders.open_folder(path.as_ref());
        let Ok((entries, folder)) = opened.and_then(|folder| Ok((folder.entries()?, folder))) else {
            self.skipped.add(Reason::Unreadable, || self.folders.show(path.as_ref()));
            return ControlFlow::Continue(());
        };
        let outer_rules = self.rules.len();
        if entries.iter().any(|entry| entry.name == IGNORE_FILE) {
            self.rules.extend(rules_of(path.as_ref()));
        }
        let folder_length = path.trim_end_matches('/').len();
        for entry in &entries {
            path.truncate(folder_length);
            path.push('/');
            path.push_str(&entry.name);
            if self.is_ignored(path, entry.kind) {
                continue;
            }
            if entry.kind == Kind::Folder {
                self.enter(path)?;
            } else {
                let file = Visit {
                    path: path.as_ref(),
                    name: &entry.name,
                    relative: &path[self.root_length..],
                    folders: self.folders,
                    parent: (entry.kind == Kind::File).then_some(&folder),
                };
                (self.visit)(&file, &mut self.skipped)?;
            }
            if self.deadline.has_passed() {
                self.skipped.add(Reason::OutOfTime, || self.folders.show(path.as_ref()));
                return ControlFlow::Break(());
            }
        }
        self.rules.truncate(outer_rules);
        ControlFlow::Continue(())
    }

    /// The innermost file with a rule that matches decides.
    fn is_ignored(&self, path: &str, kind: Kind) -> bool {
        let is_folder = kind == Kind::Folder;
        let mut verdicts =
            self.rules.iter().rev().map(|rules| rules.matcher.matched(&path[rules.prefix_length..], is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Like Git, this passes over a file or a line that it cannot read.
fn rules_of(folder: &Path) -> Option<Rules> {
    let mut builder = GitignoreBuilder::new("");
    builder.add(folder.join(IGNORE_FILE));
    let matcher = builder.build().ok().filter(|matcher| !matcher.is_empty())?;
    Some(Rules { matcher, prefix_length: prefix_length(folder) })
}

/// How many bytes of a path under `folder` lead to it, with the slash.
fn prefix_length(folder: &Path) -> usize {
    folder.to_string_lossy().trim_end_matches('/').len() + 1
}
