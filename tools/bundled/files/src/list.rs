//! `list_files`.

use std::{
    fs,
    io::{self, BufRead},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use folders::{Deadline, Folders};
use sha2::{Digest, Sha256};
use toolward_sdk::{Context, Result, tool};

use crate::{MAX_RESULT_BYTES, glob::Glob};

/// Lists a folder.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
pub fn list_files(
    #[schemars(extend("format" = "path"))] path: Option<String>,
    /// Finds files at any depth, such as *.md.
    glob: Option<String>,
    /// Adds when each was last changed.
    dates: Option<bool>,
    /// Adds each file's SHA-256.
    digests: Option<bool>,
    skip: Option<usize>,
    context: &Context,
) -> Result<String> {
    let folders = Folders::granted()?;
    let roots = folders.resolve_or_all(path.as_deref())?;
    let deadline = Deadline::of(context);
    let mut listing = Listing {
        folders: &folders,
        deadline: &deadline,
        dates: dates == Some(true),
        digests: digests == Some(true),
        skip: skip.unwrap_or(0),
        count: 0,
        text: String::new(),
    };
    let Some(glob) = Glob::parse(glob.as_deref())? else {
        let _ = entries(&folders, &roots)?.iter().try_for_each(|path| listing.add(path));
        return Ok(listing.or("No files.").to_owned());
    };
    let skipped = folders.walk(&roots, &deadline, |file, _| {
        if glob.matches(file) { listing.add(file.path) } else { ControlFlow::Continue(()) }
    })?;
    Ok(format!("{}{}", listing.or("No files match, outside what .gitignore names."), skipped.note()))
}

fn entries(folders: &Folders, roots: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for root in roots {
        let is_file = root.is_file();
        // Among several folders, an empty one must still be seen.
        if is_file || roots.len() > 1 {
            paths.push(root.clone());
        }
        if !is_file {
            let entries = folders.open_folder(root).and_then(|folder| folder.entries());
            let entries = entries.map_err(|error| folders.failure(root, &error))?;
            paths.extend(entries.iter().map(|entry| root.join(&entry.name)));
        }
    }
    Ok(paths)
}

struct Listing<'a> {
    folders: &'a Folders,
    deadline: &'a Deadline,
    dates: bool,
    digests: bool,
    skip: usize,
    /// The entries so far, with those that were skipped.
    count: usize,
    text: String,
}

impl Listing<'_> {
    fn add(&mut self, path: &Path) -> ControlFlow<()> {
        if self.text.len() > MAX_RESULT_BYTES || (!self.text.is_empty() && self.deadline.has_passed()) {
            let note = format!("[There are more. Go on with skip={}, or narrow the path or the glob.]", self.count);
            self.text.push_str(&note);
            return ControlFlow::Break(());
        }
        self.count += 1;
        if self.count > self.skip {
            let details = self.details(path).unwrap_or_else(|_| " (not readable)".to_owned());
            self.text.push_str(&format!("{}{details}\n", self.folders.show(path)));
        }
        ControlFlow::Continue(())
    }

    fn details(&self, path: &Path) -> io::Result<String> {
        let metadata = fs::metadata(path)?;
        let mut facts = Vec::new();
        if !metadata.is_dir() {
            facts.push(format!("{} bytes", metadata.len()));
        }
        if self.dates {
            facts.extend(metadata.modified().ok().and_then(date));
        }
        if self.digests && !metadata.is_dir() {
            facts.push(self.digest(path)?);
        }
        let slash = if metadata.is_dir() { "/" } else { "" };
        Ok(if facts.is_empty() { slash.to_owned() } else { format!("{slash} ({})", facts.join(", ")) })
    }

    fn digest(&self, path: &Path) -> io::Result<String> {
        let mut file = self.folders.open_to_read(path)?;
        let mut hash = Sha256::new();
        while !self.deadline.has_passed() {
            let piece = file.fill_buf()?;
            let length = piece.len();
            if length == 0 {
                let digits: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
                return Ok(format!("sha256:{digits}"));
            }
            hash.update(piece);
            file.consume(length);
        }
        Ok("time ran out before its digest".to_owned())
    }

    fn or<'a>(&'a self, nothing: &'a str) -> &'a str {
        if self.text.is_empty() { nothing } else { self.text.trim_end() }
    }
}

/// `None` past the year 9999, which RFC 3339 cannot write.
fn date(time: std::time::SystemTime) -> Option<String> {
    let mut text = String::new();
    std::fmt::write(&mut text, format_args!("{}", humantime::format_rfc3339_seconds(time))).ok().map(|()| text)
}
