//! Finds which files a path in a call's arguments could mean, and every clean way to spell each, for rules to test.

use std::{
    cell::OnceCell,
    fs,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;
use toolward_policy::{PathReader, Spellings, UserId};

use crate::catalog::Tool;

const MAX_LINKS: usize = 40;
/// The sandbox opens no longer path.
const MAX_PATH_BYTES: usize = 4096;
const PATH_WORDS: [&str; 5] = ["path", "file", "folder", "dir", "directory"];

/// Whether the schema marks this argument with `"format": "path"`, or its name says so, as `path` and `outputDir` do.
pub(super) fn is_path_argument(schema: &Value, name: &str) -> bool {
    let property = schema.get("properties").and_then(|properties| properties.get(name));
    let is_marked = |schema: &Value| schema.get("format").is_some_and(|format| format == "path");
    let last_word = name.rfind(|c: char| c == '_' || c == '-' || c.is_ascii_uppercase()).and_then(|at| name.get(at..));
    let last_word = last_word.unwrap_or(name).trim_matches(['_', '-']).trim_end_matches('s').to_ascii_lowercase();
    PATH_WORDS.contains(&last_word.as_str())
        || property.is_some_and(|property| is_marked(property) || property.get("items").is_some_and(is_marked))
}

pub(super) fn path_reader<'a>(tool: &'a Tool, workspace: &'a Path, user: &'a UserId) -> Box<PathReader<'a>> {
    let folders = OnceCell::new();
    Box::new(move |name, path, literals| match is_path_argument(&tool.info.input_schema, name) {
        true => folders.get_or_init(|| GrantedFolders::of(tool, workspace, user)).readings(path, literals),
        false => Vec::new(),
    })
}

struct GrantedFolder {
    /// Where the tool sees it.
    at: PathBuf,
    /// Where it is on the host, with no link in it.
    real: PathBuf,
    is_writable: bool,
}

struct GrantedFolders(Vec<GrantedFolder>);

impl GrantedFolders {
    fn of(tool: &Tool, workspace: &Path, user: &UserId) -> Self {
        let folders = tool.capabilities.files.iter().map(|grant| GrantedFolder {
            at: without_dots(&Path::new("/").join(grant.at.replace("{user}", user.as_str()))),
            real: follow_links(&workspace.join(grant.path.replace("{user}", user.as_str()))),
            is_writable: grant.write,
        });
        Self(folders.collect())
    }

    /// One reading for each file that `path` could mean. The last also has the path as it was written, so a rule
    /// that names a link holds for what goes through that link.
    fn readings(&self, path: &str, literals: &[String]) -> Vec<Spellings> {
        let cleaned = without_dots(Path::new(path)).to_string_lossy().into_owned();
        let mut readings: Vec<_> = self.files(path).iter().map(|file| self.spellings(file, literals)).collect();
        if readings.is_empty() {
            readings.push(vec![cleaned.clone()]);
        }
        let as_written = [path.to_owned(), cleaned].into_iter().chain(readings.first().into_iter().flatten().cloned());
        readings.push(as_written.collect());
        readings
    }

    /// The host's paths of the granted files that `path` could mean. Tools differ on where a relative path starts,
    /// and on whether `link/..` follows the link.
    fn files(&self, path: &str) -> Vec<PathBuf> {
        let first_writable = self.0.iter().position(|folder| folder.is_writable);
        let mut files = Vec::new();
        for path in [without_dots(Path::new(path)), PathBuf::from(path)] {
            if path.as_os_str().len() > MAX_PATH_BYTES {
                continue;
            }
            for (index, folder) in self.0.iter().enumerate() {
                let is_default_start = index == 0 || Some(index) == first_writable;
                let inside = self.on_host(&folder.at.join(&path));
                files.extend(inside.filter(|file| is_default_start || file.exists()));
                let starts_with_its_name = folder.at.file_name().is_some_and(|name| path.starts_with(name));
                let beside = folder.at.parent().filter(|_| starts_with_its_name);
                files.extend(beside.and_then(|parent| self.on_host(&parent.join(&path))));
            }
            files.extend(self.on_host(&Path::new("/").join(&path)));
        }
        files.sort();
        files.dedup();
        files
    }

    /// Where a path that the tool sees really leads, if that is inside a grant.
    fn on_host(&self, seen: &Path) -> Option<PathBuf> {
        let through = |seen: &Path| {
            let folders = self.0.iter().filter_map(|folder| Some((folder, seen.strip_prefix(&folder.at).ok()?)));
            let (folder, rest) = folders.min_by_key(|(_, rest)| rest.as_os_str().len())?;
            Some(follow_links(&folder.real.join(rest))).filter(|file| file.starts_with(&folder.real))
        };
        through(seen).or_else(|| through(&without_dots(seen)))
    }

    /// In the words of the rule first, then from each granted folder that holds it.
    fn spellings(&self, file: &Path, literals: &[String]) -> Spellings {
        let mut spellings = Vec::new();
        let starts = literals.iter().flat_map(|literal| [literal.as_str(), folder_part(literal)]);
        for start in starts.filter(|start| !start.trim_matches(['.', '/']).is_empty()) {
            let rests = self.files(start).into_iter().filter_map(|base| Some(file.strip_prefix(base).ok()?.to_owned()));
            spellings.extend(rests.map(|rest| joined(Path::new(start), &rest)));
        }
        for folder in &self.0 {
            if let Ok(rest) = file.strip_prefix(&folder.real) {
                let relative = if rest == Path::new("") { Path::new(".") } else { rest };
                spellings.extend([relative.to_string_lossy().into_owned(), joined(&folder.at, rest)]);
            }
        }
        if file.is_dir() {
            let slashed: Vec<_> = spellings.iter().map(|path| format!("{}/", path.trim_end_matches('/'))).collect();
            spellings.extend(slashed);
        }
        spellings
    }
}

fn folder_part(path: &str) -> &str {
    path.rfind('/').and_then(|slash| path.get(..=slash)).unwrap_or_default()
}

fn joined(start: &Path, rest: &Path) -> String {
    let path = if rest == Path::new("") { start.to_owned() } else { start.join(rest) };
    path.to_string_lossy().into_owned()
}

/// Takes out `.`, and each `..` together with the name before it.
fn without_dots(path: &Path) -> PathBuf {
    let mut kept: Vec<Component<'_>> = Vec::new();
    for part in path.components() {
        match (part, kept.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    kept.iter().collect()
}

/// Like `canonicalize`, for an absolute path of which any part may not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let reversed = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
    let (mut real, mut waiting, mut links) = (PathBuf::new(), reversed(path), 0);
    while let Some(name) = waiting.pop() {
        if name == Path::new("..") {
            real.pop();
        } else if name != Path::new(".") {
            real.push(name);
            if let Some(target) = fs::read_link(&real).ok().filter(|_| links < MAX_LINKS) {
                links += 1;
                real.pop();
                waiting.extend(reversed(&target));
            }
        }
    }
    real
}
