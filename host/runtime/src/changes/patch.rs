//! A set as a diff in git's format.

use std::path::{Path, PathBuf};

use similar::{DiffTag, group_diff_ops};

use super::{
    ChangeError, ChangeKind, ChangeSet, Changes, Entry,
    lines::{difference, is_text, lines},
    summary::{Listed, Sides},
};

const CONTEXT_LINES: usize = 3;

/// What `git apply` takes.
#[derive(Default)]
pub struct Patch {
    /// The files' own bytes, so not always UTF-8.
    pub bytes: Vec<u8>,
    /// The files that are too large for a diff, or whose bytes were not kept.
    pub left_out: Vec<PathBuf>,
}

/// Quotes a name as git does, if it could be misread.
fn quoted(prefix: &str, path: &Path, from: &Path) -> String {
    let name = format!("{prefix}{}", path.strip_prefix(from).unwrap_or(path).display());
    let is_odd = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !name.contains(is_odd) {
        return name;
    }
    let escaped = name.chars().map(|c| if is_odd(c) { format!("\\{:03o}", u32::from(c)) } else { c.into() });
    format!("\"{}\"", escaped.collect::<String>())
}

fn mode(entry: &Entry) -> &'static str {
    match entry {
        Entry::Link(_) => "120000",
        Entry::File(file) if file.ownership.is_some_and(|ownership| ownership.mode & 0o100 != 0) => "100755",
        _ => "100644",
    }
}

impl Patch {
    fn write(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    fn add_file(&mut self, line: &Listed<'_>, [old, new]: &Sides, from: &Path) {
        let old_path = line.from.unwrap_or(line.path);
        let mut old_name = quoted("a/", old_path, from);
        let mut new_name = quoted("b/", line.path, from);
        self.write(&format!("diff --git {old_name} {new_name}\n"));
        match line.kind {
            ChangeKind::Modified => {}
            ChangeKind::Created => {
                self.write(&format!("new file mode {}\n", mode(line.new)));
                old_name = "/dev/null".into();
            }
            ChangeKind::Deleted => {
                self.write(&format!("deleted file mode {}\n", mode(line.old)));
                new_name = "/dev/null".into();
            }
            ChangeKind::Moved => {
                self.write(&format!("rename from {}\n", quoted("", old_path, from)));
                self.write(&format!("rename to {}\n", quoted("", line.path, from)));
            }
        }
        if old != new {
            for (marker, name) in [("---", old_name), ("+++", new_name)] {
                // The tab shows where a name with spaces ends.
                self.write(&format!("{marker} {name}{}\n", if name.contains(' ') { "\t" } else { "" }));
            }
            self.add_hunks(&lines(old), &lines(new));
        }
    }

    fn add_hunks(&mut self, old: &[&[u8]], new: &[&[u8]]) {
        for hunk in group_diff_ops(difference(old, new), CONTEXT_LINES) {
            self.write(&format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&hunk)));
            for op in hunk {
                let is_equal = op.tag() == DiffTag::Equal;
                self.add_lines(if is_equal { " " } else { "-" }, old.get(op.old_range()));
                self.add_lines("+", new.get(op.new_range()).filter(|_| !is_equal));
            }
        }
    }

    fn add_lines(&mut self, marker: &str, lines: Option<&[&[u8]]>) {
        for line in lines.unwrap_or_default() {
            self.write(marker);
            self.bytes.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                self.write("\n\\ No newline at end of file\n");
            }
        }
    }
}

impl Changes {
    /// The diff for a person, with paths from [`ChangeSet::folder`]. It needs only the store.
    ///
    /// It ends after the file that takes it past `max_bytes`. It holds the files' own text, so scrub it of
    /// secrets and keep it from commanding a terminal.
    pub async fn diff(&self, set: &ChangeSet, max_bytes: usize) -> Result<String, ChangeError> {
        let set = set.clone();
        let patch = self.blocking(move |changes| changes.write_patch(&set, set.folder(), Some(max_bytes))).await?;
        Ok(String::from_utf8_lossy(&patch.bytes).into_owned())
    }

    /// The diff for a program, binary files included, with paths from the folder `from`.
    pub async fn patch(&self, set: &ChangeSet, from: &Path) -> Result<Patch, ChangeError> {
        let set = set.clone();
        let from = from.to_owned();
        self.blocking(move |changes| changes.write_patch(&set, &from, None)).await
    }

    fn write_patch(&self, set: &ChangeSet, from: &Path, shown_bytes: Option<usize>) -> Result<Patch, ChangeError> {
        let mut patch = Patch::default();
        let listed = set.listed();
        for (index, line) in listed.iter().enumerate() {
            if shown_bytes.is_some_and(|max| patch.bytes.len() > max) {
                patch.write(&format!("# and {} more\n", listed.len() - index));
                break;
            }
            let name = quoted("", line.path, from);
            let can_show = |sides: &Sides| shown_bytes.is_none() || sides.iter().all(|side| is_text(side));
            // git passes over the lines that start with `#`.
            match self.sides(line)?.filter(can_show) {
                _ if line.old.is_folder() || line.new.is_folder() => {
                    patch.write(&format!("# {}: the empty folder {name}\n", line.kind));
                }
                Some([old, new]) if old == new && line.kind == ChangeKind::Modified => {
                    patch.write(&format!("# modified: only the date of {name}\n"));
                }
                Some(sides) => patch.add_file(line, &sides, from),
                None => {
                    patch.write(&format!("# {}: {name}, which is binary, very large or no longer kept\n", line.kind));
                    patch.left_out.push(line.path.into());
                }
            }
        }
        Ok(patch)
    }
}
