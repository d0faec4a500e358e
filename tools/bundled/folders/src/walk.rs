//! Visits the files under a folder, in order of name.

use std::{
    fs::{self, File},
    io::{self, Read},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use toolward_sdk::Result;

use crate::{Folders, ignore, is_binary};

const MAX_FILE_MIB: u64 = 32;

/// A folder's entries, each with whether it is itself a folder. A link never counts as one, so walks end.
pub fn entries(folder: &Path) -> io::Result<Vec<(PathBuf, bool)>> {
    let describe = |entry: io::Result<fs::DirEntry>| entry.and_then(|e| Ok((e.path(), e.file_type()?.is_dir())));
    let mut entries = fs::read_dir(folder)?.map(describe).collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable();
    Ok(entries)
}

/// What a walk could not read, so that an empty result is never mistaken for a complete one.
#[derive(Default)]
pub struct Skipped(Vec<String>);

impl Skipped {
    /// A file's text, or `None` if it has none that can be searched.
    pub fn read(&mut self, folders: &Folders, path: &Path) -> Option<String> {
        let text = read_text(path);
        if text.is_none() {
            self.0.push(folders.show(path));
        }
        text
    }

    /// A closing line for the result, or nothing.
    pub fn note(&self) -> String {
        let names = match self.0.len() {
            0 => return String::new(),
            1..=3 => self.0.join(", "),
            count => format!("{} and {} more", self.0[..3].join(", "), count - 3),
        };
        format!("\n[Skipped as binary, UTF-16, unreadable or over {MAX_FILE_MIB} MiB: {names}]")
    }
}

fn read_text(path: &Path) -> Option<String> {
    let mut file = File::open(path).ok()?;
    let size = file.metadata().ok()?.len();
    let mut bytes = Vec::new();
    file.by_ref().take(8192).read_to_end(&mut bytes).ok()?;
    if size > MAX_FILE_MIB << 20 || is_binary(&bytes) {
        return None;
    }
    file.read_to_end(&mut bytes).ok()?;
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Some(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

impl Folders {
    /// Visits each file under `roots` that no `.gitignore` names, with its path from its root.
    pub fn walk(
        &self,
        roots: &[PathBuf],
        mut visit: impl FnMut(&Path, &Path, &mut Skipped) -> ControlFlow<()>,
    ) -> Result<Skipped> {
        let mut skipped = Skipped::default();
        for root in roots {
            let is_folder = fs::metadata(root).map_err(|error| self.failure(root, &error))?.is_dir();
            let base = if is_folder { root } else { root.parent().unwrap_or(root) };
            let above: Vec<_> = root.ancestors().skip(1).filter(|folder| self.holds(folder)).collect();
            let mut rules: Vec<_> = above.into_iter().rev().flat_map(ignore::rules_of).collect();
            let mut pending = vec![(root.clone(), is_folder, rules.len())];
            while let Some((path, is_folder, rule_count)) = pending.pop() {
                if !is_folder {
                    if visit(&path, path.strip_prefix(base).unwrap_or(&path), &mut skipped).is_break() {
                        return Ok(skipped);
                    }
                    continue;
                }
                let Ok(entries) = entries(&path) else {
                    skipped.0.push(self.show(&path));
                    continue;
                };
                rules.truncate(rule_count);
                rules.extend(ignore::rules_of(&path));
                let kept =
                    entries.into_iter().filter(|(path, is_folder)| !ignore::is_ignored(&rules, path, *is_folder));
                pending.extend(kept.rev().map(|(path, is_folder)| (path, is_folder, rules.len())));
            }
        }
        Ok(skipped)
    }
}
