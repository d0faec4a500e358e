//! Turns a layer into a change set when its call has ended `ok`, and adds an inner call's set to its outer call's.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::{
    ChangeError, ChangeSet, Entry, FileVersion, Layer,
    contents::{digest_of, parse},
    disk::Stamp,
    entry::Content,
    set::Change,
};
use crate::{call::Digest, store::changes::SetState};

/// Of a call that read more files than this, none is taken to be the source of what it wrote.
const MAX_READS: usize = 1000;
/// No file system's clock is coarser than this, in nanoseconds.
const CLOCK_TICK: i64 = 2_000_000_000;

impl FileVersion {
    /// Brings the size and date up to those of the draft, which a tool writes to directly.
    pub(super) fn measure_draft(&mut self) -> io::Result<()> {
        if let Content::Draft(draft) = &self.content {
            let stamp = Stamp::of(&rustix::fs::stat(&*draft.path)?);
            self.size = stamp.size;
            self.modified = stamp.modified;
        }
        Ok(())
    }

    fn take_digest(&mut self) -> io::Result<()> {
        match &self.content {
            Content::Draft(draft) => self.digest = Some(digest_of(File::open(&draft.path)?)?),
            Content::Memory(bytes) => self.digest = Some(Digest::of(bytes)),
            _ => {}
        }
        Ok(())
    }
}

/// Whether a file was opened for writing and then left alone. A copy keeps its date until it is written to.
fn is_untouched(path: &Path, change: &Change, started: i64) -> bool {
    let (Some(before), Some(after)) = (change.before.file(), change.after.file()) else { return false };
    change.origin.as_deref() == Some(path)
        && !after.dated
        && before.modified < started - CLOCK_TICK
        && (before.size, before.modified) == (after.size, after.modified)
}

fn finish(mut set: ChangeSet, started: i64) -> io::Result<ChangeSet> {
    for change in set.changes.values_mut() {
        if let Entry::File(after) = &mut change.after {
            after.measure_draft()?;
        }
    }
    set.changes.retain(|path, change| !is_untouched(path, change, started));
    for entry in set.changes.values_mut().flat_map(|change| [&mut change.before, &mut change.after]) {
        if let Entry::File(version) = entry {
            version.take_digest()?;
        }
    }
    set.drop_idle();
    set.roots = set.roots.iter().filter(|root| set.touches(root)).cloned().collect();
    Ok(set)
}

impl Layer {
    pub fn has_changes(&self) -> bool {
        // The private folder's paths sort last.
        self.own.read().changes.keys().next().is_some_and(|path| path.is_absolute())
    }

    /// What the call changed, without its private folder.
    pub async fn seal(&self) -> Result<ChangeSet, ChangeError> {
        let (mut set, _) = std::mem::take(&mut *self.own.write()).split(Path::is_absolute);
        let read = Vec::from_iter(std::mem::take(&mut *self.seen.lock()).into_paths());
        if read.len() <= MAX_READS {
            set.read = read;
        }
        let started = self.started.as_nanosecond().try_into().unwrap_or(i64::MAX);
        self.changes.blocking(move |_| finish(set, started).map_err(ChangeError::Scratch)).await
    }

    /// Makes the changes of a call that ran on this layer's view part of this call's own.
    pub async fn join(&self, inner_call: &str) -> Result<(), ChangeError> {
        let row = self.changes.store().set(inner_call, SetState::Inner).await?;
        let mut inner = parse(&row.ok_or(ChangeError::Answered)?)?;
        // This call may still have its draft open, so the inner call's bytes go into that very file.
        for (path, draft) in self.drafts_edited_by(&inner) {
            if let Some(Change { after: Entry::File(edited), .. }) = inner.changes.remove(&path) {
                if !edited.only_appends {
                    self.note_edit(&path);
                }
                let mut source = self.changes.open(&edited).await.map_err(ChangeError::Scratch)?;
                let copy = move || io::copy(&mut source, &mut File::create(draft)?);
                self.changes.blocking(|_| copy().map_err(ChangeError::Scratch)).await?;
            }
        }
        self.own.write().push(inner);
        Ok(())
    }

    fn drafts_edited_by(&self, inner: &ChangeSet) -> Vec<(PathBuf, PathBuf)> {
        let own = self.own.read();
        let edited = inner.changes.iter().filter(|(path, change)| change.origin.as_ref() == Some(path));
        let draft_at = |path: &PathBuf| match &own.changes.get(path)?.after.file()?.content {
            Content::Draft(draft) if draft.layer == self.id => Some((path.clone(), draft.path.to_path_buf())),
            _ => None,
        };
        edited.filter_map(|(path, _)| draft_at(path)).collect()
    }
}
