//! The part of a request's description that shows changes to files. Its texts are safe to print.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    description::{one_line, visible},
    staged::staged_fingerprint,
};
use crate::{
    call::Secrets,
    changes::{ChangeError, ChangeKind, ChangeSet, Changes, FileSummary, Waiting},
    store::Approval,
};

/// The diff ends with the file that takes it past this.
const MAX_DIFF_BYTES: usize = 4 << 20;
const MAX_SUMMARY_LINES: usize = 10;
const VERBS: [&str; 5] = ["deleted", "replaced", "modified", "created", "moved"];

#[derive(Clone, Debug, Serialize)]
pub struct FilesDescription {
    /// Where the files' names start.
    pub folder: String,
    /// Such as `3 files: 1 deleted, 2 modified`.
    pub counts: String,
    /// Deletions and replacements come first.
    pub files: Vec<FileDescription>,
    pub diff: String,
    /// Whether the answer may be a choice among them.
    pub can_choose: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileDescription {
    /// What names it in a choice. Unlike the rest, it is not safe to print.
    pub path: PathBuf,
    /// Files with the same number are chosen together. They are numbered from 0, in this list's order.
    pub group: usize,
    pub verb: &'static str,
    pub name: String,
    /// Lines added and removed, or else the size.
    pub amount: String,
}

impl FileDescription {
    fn new(file: FileSummary, folder: &Path, group: usize) -> Self {
        let short = |path: &Path| one_line(&path.strip_prefix(folder).unwrap_or(path).to_string_lossy());
        let verb = match file.kind {
            ChangeKind::Deleted => "deleted",
            ChangeKind::Modified if file.replaced => "replaced",
            ChangeKind::Modified => "modified",
            ChangeKind::Created => "created",
            ChangeKind::Moved => "moved",
        };
        let from = file.from.as_deref().map(|from| format!("{} → ", short(from))).unwrap_or_default();
        let name = format!("{from}{}{}", short(&file.path), if file.is_folder { "/" } else { "" });
        let amount = match (file.added, file.removed) {
            _ if file.is_folder => String::new(),
            _ if !file.is_text => format!("{} bytes", file.size),
            (0, 0) => String::new(),
            (added, removed) => format!("+{added} -{removed}"),
        };
        Self { path: file.path, group, verb, name, amount }
    }

    pub fn line(&self) -> String {
        format!("{:<8} {}  {}", self.verb, self.name, self.amount).trim_end().to_owned()
    }
}

impl FilesDescription {
    /// `None` if these approvals hold no changes. It is [`ChangeError::Answered`] if theirs no longer wait.
    pub(super) async fn read(
        approvals: &[Approval],
        changes: &Changes,
        secrets: Option<&Secrets>,
    ) -> Result<Option<Self>, ChangeError> {
        let staged = approvals.iter().find(|approval| approval.is_for_staged_changes());
        let held = Vec::from_iter(approvals.iter().filter_map(Approval::held_set).cloned());
        let waiting = match staged {
            Some(approval) => Waiting::Staged(approval.session.clone()),
            None if held.is_empty() => return Ok(None),
            None => Waiting::Held(held),
        };
        let proposal = changes.proposal(&waiting).await?;
        let set = &proposal.set;
        if staged.is_some_and(|one| one.fingerprint != staged_fingerprint(&one.user, &one.session, set)) {
            return Err(ChangeError::Answered);
        }
        let described = Self::of_set(set, &proposal.groups(), changes, secrets).await?;
        let can_choose = described.can_choose && matches!(approvals, [only] if only.lets_files_be_chosen());
        Ok(Some(Self { can_choose, ..described }))
    }

    /// `groups` are the paths that must be chosen together. With fewer than two, there is no choice.
    pub async fn of_set(
        set: &ChangeSet,
        groups: &[Vec<PathBuf>],
        changes: &Changes,
        secrets: Option<&Secrets>,
    ) -> Result<Self, ChangeError> {
        let group_of: HashMap<_, _> =
            groups.iter().enumerate().flat_map(|(index, group)| group.iter().map(move |path| (path, index))).collect();
        let mut numbers = HashMap::new();
        let describe = |file: FileSummary| {
            let next = numbers.len();
            let group = *numbers.entry(group_of.get(&file.path).copied()).or_insert(next);
            FileDescription::new(file, set.folder(), group)
        };
        let files = Vec::from_iter(changes.summary(set).await?.into_iter().map(describe));
        let mut diff = changes.diff(set, MAX_DIFF_BYTES).await?.replace("\r\n", "\n");
        secrets.iter().for_each(|secrets| secrets.scrub_in_place(&mut diff));
        Ok(Self {
            folder: one_line(&set.folder().to_string_lossy()),
            counts: counts(&files),
            can_choose: numbers.len() > 1,
            files,
            diff: visible(&diff),
        })
    }

    /// The counts and the first files, in a few lines however many there are.
    pub fn summary(&self) -> String {
        let mut lines = vec![format!("In {}, {}", self.folder, self.counts)];
        lines.extend(self.files.iter().take(MAX_SUMMARY_LINES).map(|file| format!("  {}", file.line())));
        let more = self.files.len().saturating_sub(MAX_SUMMARY_LINES);
        lines.extend((more > 0).then(|| format!("  and {more} more")));
        lines.join("\n")
    }
}

fn counts(files: &[FileDescription]) -> String {
    let counted = VERBS.iter().map(|verb| (files.iter().filter(|file| file.verb == *verb).count(), verb));
    let parts = Vec::from_iter(counted.filter(|(count, _)| *count > 0).map(|(count, verb)| format!("{count} {verb}")));
    match files.len() {
        0 => "no file changes in the end".to_owned(),
        1 => format!("1 file: {}", parts.join(", ")),
        count => format!("{count} files: {}", parts.join(", ")),
    }
}
