//! A set as people see it: one line for each file.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use similar::DiffTag;

use super::{
    ChangeError, ChangeKind, ChangeSet, ChangedPath, Changes, Entry,
    lines::{difference, is_text, lines},
    wait,
};
use crate::call::Digest;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileSummary {
    /// On the host. [`ChangeSet::folder`] is the place to show it from.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Where a moved file was.
    pub from: Option<PathBuf>,
    /// Only an empty folder is listed. Any other is implied by what is in it.
    pub is_folder: bool,
    /// In bytes: afterwards, or before for a deletion.
    pub size: u64,
    /// Whether lines were counted. They are not for a binary or very large file.
    pub is_text: bool,
    pub added: usize,
    pub removed: usize,
    /// Whether most of the file's old content is gone, or nobody can tell.
    pub replaced: bool,
}

/// One line of a listing. A file that is moved onto another gives two: a deletion, and the move.
pub(super) struct Listed<'a> {
    pub path: &'a Path,
    pub kind: ChangeKind,
    pub from: Option<&'a Path>,
    pub old: &'a Entry,
    pub new: &'a Entry,
}

/// The bytes before and after.
pub(super) type Sides = [Arc<[u8]>; 2];

impl ChangeSet {
    /// Deletions first.
    pub(super) fn listed(&self) -> Vec<Listed<'_>> {
        let destinations = self.destinations();
        let mut listed = Vec::new();
        for (path, change) in self.changes.iter().filter(|(_, change)| !change.keeps_folder()) {
            let mut list = |kind, from, old, new| listed.push(Listed { path, kind, from, old, new });
            let from = change.moved_from(path);
            let old = if destinations.contains_key(path.as_path()) { &Entry::Absent } else { &change.before };
            if old.file().is_some() && change.after.file().is_some() && from.is_none() {
                list(ChangeKind::Modified, None, old, &change.after);
                continue;
            }
            let is_shown = |entry: &Entry| match entry {
                Entry::Folder(_) => self.inside(path).next().is_none(),
                _ => !entry.is_absent(),
            };
            if is_shown(old) {
                list(ChangeKind::Deleted, None, old, &Entry::Absent);
            }
            match from.and_then(|from| self.changes.get(from)) {
                Some(source) => list(ChangeKind::Moved, from, &source.before, &change.after),
                None if is_shown(&change.after) => list(ChangeKind::Created, None, &Entry::Absent, &change.after),
                None => {}
            }
        }
        listed.sort_by_key(|line| line.kind);
        listed
    }

    /// The paths with their digests, for the audit.
    pub fn changed_paths(&self) -> Vec<ChangedPath> {
        let digest = |entry: &Entry| entry.file().and_then(|file| file.digest);
        let named = |line: Listed<'_>| ChangedPath {
            path: line.path.into(),
            kind: line.kind,
            from: line.from.map(Path::to_owned),
            old_sha256: digest(line.old),
            new_sha256: digest(line.new),
        };
        self.listed().into_iter().map(named).collect()
    }

    /// Covers each path, and what is there before and after. It is the same whether or not the set was stored.
    pub fn digest(&self) -> Digest {
        let identity = |entry: &Entry| match entry {
            Entry::File(file) => match file.digest {
                Some(digest) => digest.to_string(),
                None => format!("{} bytes of {}", file.size, file.modified),
            },
            Entry::Link(target) => format!("link to {}", target.display()),
            Entry::Folder(_) => "folder".to_owned(),
            Entry::Absent | Entry::Special => String::new(),
        };
        self.changes.iter().fold(Digest::default(), |so_far, (path, change)| {
            let [path, from] = [Some(path.as_path()), change.moved_from(path)]
                .map(|path| path.map(|path| path.as_os_str().as_encoded_bytes()).unwrap_or_default());
            Digest::of_parts(&[&so_far, &path, &from, &identity(&change.before), &identity(&change.after)])
        })
    }
}

impl Changes {
    /// Deletions and replacements come first. It needs only the store.
    pub async fn summary(&self, set: &ChangeSet) -> Result<Vec<FileSummary>, ChangeError> {
        let set = set.clone();
        self.blocking(move |changes| {
            let summaries = set.listed().into_iter().map(|line| changes.summarise(&line));
            let mut summaries = summaries.collect::<Result<Vec<_>, _>>()?;
            summaries.sort_by_key(|file| (file.kind != ChangeKind::Deleted, !file.replaced));
            Ok(summaries)
        })
        .await
    }

    fn summarise(&self, line: &Listed<'_>) -> Result<FileSummary, ChangeError> {
        let mut summary = FileSummary {
            path: line.path.into(),
            kind: line.kind,
            from: line.from.map(Path::to_owned),
            is_folder: line.old.is_folder() || line.new.is_folder(),
            size: line.new.file().or(line.old.file()).map_or(0, |file| file.size),
            is_text: false,
            added: 0,
            removed: 0,
            replaced: line.old.file().is_some() && line.new.file().is_some(),
        };
        if let Some([old, new]) = self.sides(line)?.filter(|sides| sides.iter().all(|side| is_text(side))) {
            let old = lines(&old);
            for op in difference(&old, &lines(&new)).iter().filter(|op| op.tag() != DiffTag::Equal) {
                summary.removed += op.old_range().len();
                summary.added += op.new_range().len();
            }
            summary.is_text = true;
            summary.replaced &= summary.removed * 2 > old.len();
        }
        Ok(summary)
    }

    /// `None` if one side is too large or was not kept. Both are empty if the bytes did not change.
    pub(super) fn sides(&self, line: &Listed<'_>) -> Result<Option<Sides>, ChangeError> {
        if line.old.matches(line.new) {
            return Ok(Some(Sides::default()));
        }
        let bytes = |entry: &Entry| match entry {
            Entry::File(version) => wait(self.bytes(version)),
            Entry::Link(target) => Ok(Some(target.as_os_str().as_encoded_bytes().into())),
            _ => Ok(Some(Arc::default())),
        };
        Ok(bytes(line.old)?.zip(bytes(line.new)?).map(Sides::from))
    }
}
