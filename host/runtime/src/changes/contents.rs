//! The bytes of versions: reading them wherever they are, and saving those that only this process has.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Read, Seek, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::io::Errno;
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use super::{ChangeError, ChangeSet, Changes, Entry, FileVersion, disk, entry::Content, wait};
use crate::{
    call::{Digest, random_id},
    store::changes::{ContentRow, NewSet, SetRow, SetState},
};

/// Up to this size a file is kept in the store, shown as a diff and merged. A larger one is kept in the workspace.
pub(super) const MAX_STORED_BYTES: u64 = 8 << 20;

/// The parts of the workspace's folder for changes.
#[derive(Clone, Copy)]
pub(super) enum Area {
    Drafts,
    Journals,
    Kept,
}

pub(super) fn digest_of(mut file: File) -> io::Result<Digest> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return hex::encode(hasher.finalize()).parse().map_err(io::Error::other),
            count => hasher.update(buffer.split_at(count).0),
        }
    }
}

impl Changes {
    pub(super) fn area(&self, area: Area) -> PathBuf {
        self.folder().join(match area {
            Area::Drafts => "drafts",
            Area::Journals => "journals",
            Area::Kept => "kept",
        })
    }

    /// Makes the area if need be, and returns its path with no link in it.
    pub(super) fn make_area(&self, area: Area) -> io::Result<PathBuf> {
        let folder = self.area(area);
        if !folder.is_dir() {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            fs::write(self.folder().join(".gitignore"), "*\n")?;
            folder.ancestors().skip(1).take(2).try_for_each(|parent| File::open(parent)?.sync_all())?;
        }
        folder.canonicalize()
    }

    pub(super) fn new_draft(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.area(Area::Drafts)).or_else(|_| NamedTempFile::new_in(self.make_area(Area::Drafts)?))
    }

    /// The file that holds the bytes, if one does.
    pub(super) fn file_of(&self, version: &FileVersion) -> Option<PathBuf> {
        match &version.content {
            Content::Draft(draft) => Some(draft.path.to_path_buf()),
            Content::Kept(name) => Some(self.area(Area::Kept).join(name)),
            _ => None,
        }
    }

    pub(super) async fn has_bytes(&self, version: &FileVersion) -> Result<bool, ChangeError> {
        Ok(match (&version.content, version.digest) {
            (Content::Stored, Some(digest)) => self.store().has_content(digest.to_string()).await?,
            (Content::Memory(_), _) => true,
            _ => self.file_of(version).is_some_and(|file| file.exists()),
        })
    }

    /// The bytes, unless they are too many or not to be had.
    pub(super) async fn bytes(&self, version: &FileVersion) -> Result<Option<Arc<[u8]>>, ChangeError> {
        Ok(match (&version.content, version.digest) {
            (Content::Stored, Some(digest)) => self.store().content(digest.to_string()).await?.map(Arc::from),
            (Content::Memory(bytes), _) => Some(bytes.clone()),
            _ if version.size > MAX_STORED_BYTES => None,
            _ => self.file_of(version).and_then(|file| fs::read(file).ok()).map(Arc::from),
        })
    }

    /// A file with the bytes, for reading.
    pub(crate) async fn open(&self, version: &FileVersion) -> io::Result<File> {
        if let Some(file) = self.file_of(version) {
            return File::open(file);
        }
        let bytes = self.bytes(version).await.map_err(|_| Errno::IO)?.ok_or(Errno::NOENT)?;
        let mut file = self.new_draft()?.into_file();
        file.write_all(&bytes)?;
        file.set_modified(version.modified_time())?;
        file.rewind()?;
        Ok(file)
    }

    /// Makes a set ready for the store. Its versions then refer to what the store will have.
    pub(super) fn to_row(&self, set: &mut ChangeSet, mut row: SetRow, state: SetState) -> Result<NewSet, ChangeError> {
        let mut contents = Vec::new();
        for entry in set.changes.values_mut().flat_map(|change| [&mut change.before, &mut change.after]) {
            if let Entry::File(version) = entry {
                contents.extend(self.save(version, state)?);
            }
        }
        row.json = serde_json::to_string(set)?;
        Ok(NewSet { row, state, contents })
    }

    fn save(&self, version: &mut FileVersion, state: SetState) -> Result<Option<ContentRow>, ChangeError> {
        let mut bytes = None;
        match &version.content {
            Content::Draft(draft) if version.size > MAX_STORED_BYTES => {
                // Once it is applied, the real file has the bytes.
                version.content = match state {
                    SetState::Applied => Content::NotKept,
                    _ => self.keep_draft(&draft.path).map_err(ChangeError::Scratch)?,
                };
            }
            Content::Draft(_) | Content::Memory(_) => {
                let found = wait(self.bytes(version))?.ok_or(ChangeError::Scratch(Errno::NOENT.into()))?;
                version.digest.get_or_insert_with(|| Digest::of(&found));
                version.content = Content::Stored;
                bytes = Some(found.to_vec());
            }
            _ => {}
        }
        let size = version.size;
        Ok(match (&version.content, version.digest) {
            (Content::Stored, Some(digest)) => Some(ContentRow { name: digest.to_string(), size, bytes }),
            (Content::Kept(name), _) => Some(ContentRow { name: name.clone(), size, bytes: Some(Vec::new()) }),
            _ => None,
        })
    }

    fn keep_draft(&self, draft: &Path) -> io::Result<Content> {
        let folder = self.make_area(Area::Kept)?;
        let name = random_id("", 32);
        let kept = folder.join(&name);
        fs::hard_link(draft, &kept).or_else(|_| fs::copy(draft, &kept).map(drop))?;
        disk::sync_all(&[&kept, &folder])?;
        Ok(Content::Kept(name))
    }
}

/// A row whose JSON is still to come.
pub(super) fn blank_row(id: String, session: &str, call: &str) -> SetRow {
    SetRow { id, seq: None, session: session.into(), call: call.into(), json: String::new() }
}

pub(super) fn new_set_id() -> String {
    random_id("f-", 24)
}

pub(super) fn parse(row: &SetRow) -> Result<ChangeSet, ChangeError> {
    Ok(serde_json::from_str(&row.json)?)
}
