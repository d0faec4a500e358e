//! The file system as a confined program sees it. Nothing is there unless it is listed here.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

const SYSTEM: [&str; 17] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/openssl.cnf",
    "/etc/timezone",
];
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Mount {
    Read(PathBuf),
    /// A granted folder. No link may be made in it, since a program outside could follow that anywhere.
    Write(PathBuf),
    /// A folder of the host that only this program uses.
    Own(PathBuf),
    /// What is written goes to a layer in memory.
    Scratch(PathBuf),
    Temporary,
    Link(PathBuf),
    Text(String),
    EmptyFolder,
    UnreadableFile,
}

/// Each place with what is there. A folder sorts before all that it holds, which is the order of mounting.
#[derive(Clone, Default)]
pub(super) struct MountView(pub BTreeMap<PathBuf, Mount>);

impl MountView {
    /// The system's programs and libraries, and places for temporary files.
    pub fn of_system() -> Self {
        let mut view = Self::default();
        SYSTEM.iter().for_each(|path| view.show(Path::new(path)));
        view.hide(Path::new("/usr/local/etc"));
        view.put("/tmp", Mount::Temporary);
        view.put("/dev/shm", Mount::Temporary);
        view
    }

    pub fn put(&mut self, at: impl Into<PathBuf>, mount: Mount) {
        self.0.insert(at.into(), mount);
    }

    /// Whether the host's own `path`, which has no links before its last name, is seen at that path.
    pub fn shows(&self, path: &Path) -> bool {
        match path.ancestors().find_map(|place| self.0.get_key_value(place)) {
            Some((at, Mount::Read(from) | Mount::Write(from) | Mount::Own(from) | Mount::Scratch(from))) => at == from,
            _ => false,
        }
    }

    /// The place of the mask that covers `path`, if one does.
    pub fn mask_over(&self, path: &Path) -> Option<&Path> {
        let (at, nearest) = path.ancestors().find_map(|place| self.0.get_key_value(place))?;
        matches!(nearest, Mount::EmptyFolder | Mount::UnreadableFile).then_some(at)
    }

    /// Makes a file or folder readable at its own path, if it exists.
    pub fn show(&mut self, path: &Path) {
        if let Some(real) = self.show_links_to(path).filter(|real| !self.shows(real) && !self.0.contains_key(real)) {
            self.put(&real, Mount::Read(real.clone()));
        }
    }

    pub fn hide(&mut self, path: &Path) {
        if self.shows(path) && !path.is_symlink() && path.exists() {
            self.put(path, if path.is_dir() { Mount::EmptyFolder } else { Mount::UnreadableFile });
        }
    }

    /// Repeats every link on the way to an absolute `path`, and returns where they lead.
    pub fn show_links_to(&mut self, path: &Path) -> Option<PathBuf> {
        path.exists().then(|| self.follow(path, &mut 0)).flatten()
    }

    fn follow(&mut self, path: &Path, links: &mut usize) -> Option<PathBuf> {
        let mut real = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => drop(real.pop()),
                name => real.push(name),
            }
            if let Ok(target) = real.read_link() {
                *links += 1;
                if *links > MAX_LINKS {
                    return None;
                }
                if !self.shows(&real) {
                    self.0.entry(real.clone()).or_insert_with(|| Mount::Link(target.clone()));
                }
                real = self.follow(&real.parent()?.join(target), links)?;
            }
        }
        Some(real)
    }

    /// Leaves out the links that a folder which was added later already holds.
    pub fn without_repeated_links(mut self) -> Self {
        let all = self.clone();
        self.0.retain(|at, mount| {
            !matches!(mount, Mount::Link(_)) || !at.parent().is_some_and(|folder| all.shows(folder))
        });
        self
    }
}
