//! The places that no file grant may touch.

use std::{
    collections::HashMap,
    fs, io,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use toolward_policy::{UserId, config::FileGrant};

use super::exclude::{Exclude, is_workspace_file};

const USER: &str = "{user}";
const KEEP_APART: &str = "Grant a folder that is apart from it, or keep the workspace outside the folder";

/// Decides which folders may be granted.
pub struct Boundaries {
    workspace: PathBuf,
    private: Vec<PathBuf>,
    /// Files outside the workspace's own that are part of its configuration.
    configuration: Vec<PathBuf>,
    places: OnceLock<Vec<Place>>,
    excludes: Mutex<HashMap<Vec<String>, Arc<Exclude>>>,
}

struct Place {
    path: PathBuf,
    readable: bool,
}

impl Boundaries {
    /// `private` lists folders, beside the workspace's store, that a grant may neither contain nor lie inside.
    pub fn new(workspace: &Path, private: &[PathBuf]) -> Self {
        Self {
            workspace: workspace.into(),
            private: private.into(),
            configuration: Vec::new(),
            places: OnceLock::new(),
            excludes: Mutex::default(),
        }
    }

    /// Adds files, from the workspace, that decide what tools do. A grant may hold them, and no tool changes them.
    pub fn with_configuration<'a>(mut self, files: impl Iterator<Item = &'a str>) -> Self {
        self.configuration = files.filter_map(|file| canonical(&self.workspace.join(file)).ok()).collect();
        self
    }

    /// Whether no tool may change this path on the host, even in a folder that it may change.
    pub fn protects(&self, path: &Path) -> bool {
        is_workspace_file(path) || self.configuration.iter().any(|file| file == path)
    }

    /// Says why a grant is refused, as far as that is known before `{user}` is filled in.
    pub fn check(&self, grant: &FileGrant) -> Result<(), String> {
        let (fixed, per_user) = self.split(grant)?;
        if fixed.is_file() {
            return Err(format!("{} is a file, and a grant is a folder", fixed.display()));
        }
        self.keep_out(&fixed, grant.write, per_user.is_empty())
    }

    /// The folder that a grant gives this user. One that may be written is made if it is missing.
    pub fn folder(&self, grant: &FileGrant, user: &UserId) -> Result<PathBuf, String> {
        let (mut folder, per_user) = self.split(grant)?;
        let cannot = |folder: &Path, error| format!("{} cannot be used: {error}", folder.display());
        if !per_user.is_empty() {
            folder.extend(per_user.iter().map(|name| name.replace(USER, user.as_str())));
            // This also tells `Bob` from `bob` where the file system does not.
            if canonical(&folder).map_err(|error| cannot(&folder, error))? != folder {
                return Err(format!("{} leads elsewhere, and a user's own folder may not be a link", folder.display()));
            }
        }
        self.keep_out(&folder, grant.write, true)?;
        if grant.write {
            fs::create_dir_all(&folder).map_err(|error| cannot(&folder, error))?;
        }
        Ok(folder)
    }

    /// A grant's `exclude`, compiled once.
    pub fn exclude(&self, grant: &FileGrant) -> Result<Arc<Exclude>, String> {
        let mut compiled = self.excludes.lock();
        if let Some(exclude) = compiled.get(&grant.exclude) {
            return Ok(exclude.clone());
        }
        let exclude = Arc::new(Exclude::new(&grant.exclude).map_err(|error| error.to_string())?);
        compiled.insert(grant.exclude.clone(), exclude.clone());
        Ok(exclude)
    }

    /// The canonical part of a grant's path, and the names from the first `{user}` on.
    fn split<'a>(&self, grant: &'a FileGrant) -> Result<(PathBuf, Vec<&'a str>), String> {
        let before_user = grant.path.split_once(USER).map(|(before, _)| before.rfind('/').map_or(0, |slash| slash + 1));
        let (fixed, per_user) = grant.path.split_at(before_user.unwrap_or(grant.path.len()));
        let per_user: Vec<&str> = per_user.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        if per_user.contains(&"..") {
            return Err(format!("{} has `..` after {USER}, which would lead to other users' folders", grant.path));
        }
        let fixed = canonical(&self.workspace.join(fixed));
        Ok((fixed.map_err(|error| format!("{} cannot be used: {error}", grant.path))?, per_user))
    }

    fn keep_out(&self, folder: &Path, write: bool, whole: bool) -> Result<(), String> {
        for Place { path, readable } in self.places().iter().filter(|place| write || !place.readable) {
            let relation = match () {
                () if folder == path => "is",
                () if folder.starts_with(path) => "lies inside",
                () if whole && path.starts_with(folder) => "contains",
                () => continue,
            };
            let (folder, path, act) = (folder.display(), path.display(), if *readable { "change" } else { "reach" });
            return Err(format!("{folder} {relation} {path}, which no tool may {act}. {KEEP_APART}"));
        }
        Ok(())
    }

    fn places(&self) -> &[Place] {
        self.places.get_or_init(|| {
            // The configuration may hold credentials, and /proc holds the host's environment.
            let secret = [".toolward", ".env", "toolward.toml", "/proc"].map(|name| self.workspace.join(name));
            let tools = self.workspace.join("tools");
            let entries = fs::read_dir(&tools).into_iter().flatten().flatten();
            let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            let code = std::iter::once(tools).chain(links.map(|link| link.path()));
            let hidden = secret.into_iter().chain(self.private.iter().cloned()).map(|path| (path, false));
            let place = |(path, readable): (PathBuf, _)| Place { path: canonical(&path).unwrap_or(path), readable };
            hidden.chain(code.map(|path| (path, true))).map(place).collect()
        })
    }
}

/// Canonicalises a path whose last names may not exist yet.
fn canonical(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (fs::canonicalize(&path), path.parent(), path.components().next_back()) {
        (Err(error), Some(parent), Some(Component::Normal(name))) if error.kind() == io::ErrorKind::NotFound => {
            Ok(canonical(parent)?.join(name))
        }
        (found, ..) => found,
    }
}
