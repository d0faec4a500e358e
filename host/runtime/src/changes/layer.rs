//! One call's private layer. It takes the call's writes, and nothing in it touches a real file.
//!
//! The caller has resolved each path, so its folder exists in the layer and its links have been followed.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs::{File, OpenOptions},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use rustix::{fs::Stat, io::Errno};

use super::{
    Base, ChangeSet, Changes, Entry, FileVersion, Shadow,
    base::SharedSet,
    disk,
    entry::{Content, Draft},
    seen::{Purpose, Seen},
    set::Change,
};

/// Moves and deletions cost a call no `disk`, so their number is bounded by itself.
const MAX_PATHS: usize = 200_000;
const MAX_DEPTH: usize = 100;
/// Folders that are only in the layer could otherwise be nested without end.
const MAX_PATH_BYTES: usize = 4096;

pub(crate) struct Layer {
    pub(super) id: u64,
    pub(super) started: Timestamp,
    pub(super) changes: Changes,
    pub(super) own: SharedSet,
    /// The base with `own` on top.
    view: Base,
    pub(super) seen: Mutex<Seen>,
}

pub(crate) enum MoveError {
    /// It is or holds a link, a special file, or something that the caller's check turned down.
    Refused,
    Os(io::Error),
}

impl<E: Into<io::Error>> From<E> for MoveError {
    fn from(error: E) -> Self {
        Self::Os(error.into())
    }
}

impl Layer {
    pub fn new(changes: Changes, base: Base) -> Self {
        let own = SharedSet::default();
        let view = base.under(Arc::clone(&own));
        Self { id: rand::random(), started: Timestamp::now(), changes, view, own, seen: Mutex::default() }
    }

    /// The files as this call sees them, which is also the base of the calls that it makes.
    pub fn view(&self) -> &Base {
        &self.view
    }

    pub fn changes(&self) -> &Changes {
        &self.changes
    }

    /// A folder that is on no disk and in no change set. It starts empty.
    pub fn private_folder(&self) -> PathBuf {
        format!("tmp-{}", self.id).into()
    }

    /// Notes a granted folder that the call may write to.
    pub fn add_root(&self, root: &Path) {
        self.own.write().roots.insert(root.into());
    }

    pub fn entry(&self, path: &Path) -> io::Result<Entry> {
        Ok(self.find(path)?.0)
    }

    /// The entry, and the path of the real file if that has its bytes.
    fn find(&self, path: &Path) -> io::Result<(Entry, PathBuf)> {
        let real = match self.view.shadow(path) {
            None => path.to_owned(),
            Some(Shadow::Moved(origin)) => origin,
            Some(Shadow::Entry(mut entry)) => {
                if let Entry::File(version) = &mut entry {
                    version.measure_draft()?;
                }
                return Ok((entry, PathBuf::new()));
            }
        };
        Ok((disk::entry(&real)?, real))
    }

    /// Remembers a real file that the call has opened for reading, and could write next.
    pub fn note_read(&self, path: &Path, file: &File, stat: &Stat) {
        self.seen.lock().note(path, FileVersion::of(stat), |bytes| file.read_exact_at(bytes, 0));
    }

    /// The same for a file that an unapplied change has written.
    pub fn note_read_of_shadow(&self, path: &Path, version: &FileVersion) {
        if !self.own.read().changes.contains_key(path) {
            self.seen.lock().note(path, version.clone(), |_| Err(Errno::NOENT.into()));
        }
    }

    /// What a change at this path starts from: what the call saw there, if it looked, and else what is there.
    fn before(&self, path: &Path, why: Purpose) -> io::Result<Entry> {
        let (now, real) = self.find(path)?;
        let is_own = self.own.read().changes.contains_key(path);
        let mut seen = self.seen.lock();
        let first = seen.get(path).filter(|_| !is_own).cloned();
        let mut with_bytes =
            |now: FileVersion| seen.with_bytes(now.clone(), why, |bytes| read_version(&real, &now, bytes));
        Ok(match (first, now) {
            (Some(first), Entry::File(now)) if first.is_original() && first.matches(&now) => {
                Entry::File(with_bytes(now))
            }
            (Some(first), _) => Entry::File(first),
            (None, Entry::File(now)) => Entry::File(with_bytes(now)),
            (None, Entry::Special) => return Err(Errno::PERM.into()),
            (None, now) => now,
        })
    }

    fn record(&self, changes: impl IntoIterator<Item = (PathBuf, Change)>) -> io::Result<()> {
        let next = ChangeSet::from_iter(changes);
        if next.changes.keys().any(|path| path.as_os_str().len() > MAX_PATH_BYTES) {
            return Err(Errno::NAMETOOLONG.into());
        }
        // Found only when applying, it would fail all that is applied together with it.
        let comes_or_goes = next.changes.iter().filter(|(_, it)| it.before.is_absent() != it.after.is_absent());
        for folder in BTreeSet::from_iter(comes_or_goes.filter_map(|(path, _)| path.parent())) {
            let is_new = next.changes.get(folder).is_some_and(|change| change.before.is_absent());
            if !is_new && self.view.shadow(folder).is_none() && folder.is_absolute() {
                disk::check_writable(folder)?;
            }
        }
        let mut own = self.own.write();
        if own.changes.len() + next.changes.len() > MAX_PATHS {
            return Err(Errno::DQUOT.into());
        }
        own.push(next);
        Ok(())
    }

    /// Opens a file, or a new one, for reading and writing. The first time, its bytes are copied unless `truncate`.
    pub async fn open_to_write(&self, path: &Path, truncate: bool) -> io::Result<File> {
        let (now, real) = self.find(path)?;
        let old = match now {
            Entry::File(FileVersion { content: Content::Draft(draft), .. }) if draft.layer == self.id => {
                return OpenOptions::new().read(true).write(true).truncate(truncate).open(&draft.path);
            }
            Entry::File(old) => Some(old),
            Entry::Absent => None,
            Entry::Folder(_) => return Err(Errno::ISDIR.into()),
            Entry::Link(_) => return Err(Errno::LOOP.into()),
            Entry::Special => return Err(Errno::PERM.into()),
        };
        if old.as_ref().is_some_and(FileVersion::is_original) {
            disk::check_writable(&real)?;
        }
        let is_unread = self.seen.lock().get(path).is_none();
        // A second look could find a file that has just been made, and that the call knows nothing of.
        let mut before = if old.is_none() && is_unread { Entry::Absent } else { self.before(path, Purpose::Edit)? };
        let (mut file, draft) = self.changes.new_draft()?.into_parts();
        if let Some(old) = old.as_ref().filter(|_| !truncate) {
            let source = if old.is_original() { disk::open_file(&real)? } else { self.changes.open(old).await? };
            file = copy_into(source, file, old).await?;
            if let Entry::File(seen) = &mut before
                && old.is_original()
                && !seen.matches(&FileVersion::of(&disk::stat(&real)?.ok_or(Errno::NOENT)?))
            {
                // The call would write at offsets from one version into a copy of another.
                seen.content = Content::NotKept;
                // What it appends starts where the copy ends.
                seen.size = file.metadata()?.len();
            }
        }
        let mut after = FileVersion::unowned(Content::Draft(Arc::new(Draft { path: draft, layer: self.id })));
        after.only_appends = !truncate && is_unread;
        let origin = old.map(|_| path.to_owned());
        self.record([(path.into(), Change { before, after: Entry::File(after), origin })])?;
        Ok(file)
    }

    /// Notes that the call does more to a file that it has opened for writing than add to its end.
    pub fn note_edit(&self, path: &Path) {
        if let Some(Change { after: Entry::File(version), .. }) = self.own.write().changes.get_mut(path) {
            version.only_appends = false;
        }
    }

    /// Gives a file a date of the tool's choosing. A folder keeps none.
    pub async fn set_modified(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        match self.entry(path)? {
            Entry::Absent => return Err(Errno::NOENT.into()),
            Entry::File(_) => self.open_to_write(path, false).await?.set_modified(time)?,
            _ => {}
        }
        if let Some(Change { after: Entry::File(version), .. }) = self.own.write().changes.get_mut(path) {
            version.dated = true;
            version.only_appends = false;
        }
        Ok(())
    }

    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        if !self.entry(path)?.is_absent() {
            return Err(Errno::EXIST.into());
        }
        self.record([(path.into(), Change::new(Entry::Absent, Entry::Folder(None)))])
    }

    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        match self.entry(path)? {
            Entry::Absent => Err(Errno::NOENT.into()),
            Entry::Folder(_) => Err(Errno::ISDIR.into()),
            _ => self.record([(path.into(), Change::new(self.before(path, Purpose::Delete)?, Entry::Absent))]),
        }
    }

    pub fn remove_folder(&self, path: &Path) -> io::Result<()> {
        match self.entry(path)? {
            Entry::Absent => Err(Errno::NOENT.into()),
            Entry::Folder(_) if !self.names(path)?.is_empty() => Err(Errno::NOTEMPTY.into()),
            folder @ Entry::Folder(_) => self.record([(path.into(), Change::new(folder, Entry::Absent))]),
            _ => Err(Errno::NOTDIR.into()),
        }
    }

    /// Every name in a folder, also those that a grant excludes.
    pub fn names(&self, folder: &Path) -> io::Result<BTreeSet<OsString>> {
        let mut names = BTreeSet::new();
        if disk::entry(folder)?.is_folder() {
            names.extend(disk::names(folder)?);
        }
        for (name, entry) in self.view.shadowed_names(folder) {
            if entry.is_absent() {
                names.remove(&name)
            } else {
                names.insert(name)
            };
        }
        Ok(names)
    }

    /// Moves a file, or a folder with all that is in it. `may_move` sees the old and the new path of each.
    pub fn rename(&self, from: &Path, to: &Path, may_move: &dyn Fn(&Path, &Path) -> bool) -> Result<(), MoveError> {
        let source = self.entry(from)?;
        match (&source, self.entry(to)?) {
            (Entry::Absent, _) => return Err(Errno::NOENT.into()),
            _ if from == to => return Ok(()),
            (Entry::Folder(_), _) if to.starts_with(from) => return Err(Errno::INVAL.into()),
            (_, Entry::Folder(_)) if from.starts_with(to) => return Err(Errno::NOTEMPTY.into()),
            (Entry::Folder(_), Entry::Folder(_)) if !self.names(to)?.is_empty() => return Err(Errno::NOTEMPTY.into()),
            (Entry::Folder(_), Entry::Folder(_)) | (_, Entry::Absent) => {}
            (Entry::Folder(_), _) => return Err(Errno::NOTDIR.into()),
            (_, Entry::Folder(_)) => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        let mut changes = Vec::new();
        let mut pending = vec![(from.to_owned(), to.to_owned(), 0)];
        while let Some((from, to, depth)) = pending.pop() {
            let mut entry = self.entry(&from)?;
            // Moving a link changes where it leads, for other programs too.
            let is_plain = matches!(entry, Entry::File(_) | Entry::Folder(_)) && from.to_str().is_some();
            if !is_plain || depth > MAX_DEPTH || !may_move(&from, &to) {
                return Err(MoveError::Refused);
            }
            if changes.len() > MAX_PATHS {
                return Err(Errno::DQUOT.into());
            }
            if entry.is_folder() {
                pending.extend(self.names(&from)?.iter().map(|name| (from.join(name), to.join(name), depth + 1)));
            } else if to.is_relative() {
                // What goes to the private folder is as good as deleted.
                entry = self.before(&from, Purpose::Delete)?;
            }
            if let Entry::File(version) = &mut entry {
                version.only_appends = false;
            }
            let origin = entry.file().map(|_| from.clone());
            let replaced = self.before(&to, Purpose::Edit)?;
            changes.push((to, Change { before: replaced, after: entry.clone(), origin }));
            changes.push((from, Change::new(entry, Entry::Absent)));
        }
        Ok(self.record(changes)?)
    }
}

/// Fails if the file is no longer that version. Newer bytes would pass for what the call saw, and hide an edit.
fn read_version(path: &Path, version: &FileVersion, bytes: &mut [u8]) -> io::Result<()> {
    let file = disk::open_file(path)?;
    file.read_exact_at(bytes, 0)?;
    let stat = rustix::fs::fstat(&file)?;
    if FileVersion::of(&stat).matches(version) { Ok(()) } else { Err(Errno::STALE.into()) }
}

/// Where the file system can share blocks between files, this copies none.
async fn copy_into(mut source: File, mut draft: File, old: &FileVersion) -> io::Result<File> {
    let modified = old.modified_time();
    let copy = move || {
        io::copy(&mut source, &mut draft)?;
        draft.set_modified(modified)?;
        Ok(draft)
    };
    if old.size <= 1 << 20 { copy() } else { tokio::task::spawn_blocking(copy).await? }
}
