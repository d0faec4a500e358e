//! The user's own folders, and what they remember about which workspaces are trusted.

use std::{
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use etcetera::BaseStrategy;
use toolward_runtime::{Digest, component_files, store::create_store_folder};

use super::{CONFIG_FILE, ENV_FILE, STORE_FOLDER};

/// A file in the store's folder that only this user, at this path, could have written.
const OWNER_FILE: &str = "owner";

pub struct Home {
    pub own_workspace: PathBuf,
    pub cache: PathBuf,
    pub trust_folder: PathBuf,
}

impl Home {
    pub fn find() -> anyhow::Result<Self> {
        let base = etcetera::choose_base_strategy().context("cannot find your home folder; set HOME")?;
        let config = base.config_dir().join("toolward");
        let cache = base.cache_dir().join("toolward");
        Ok(Self { own_workspace: config.join("workspace"), trust_folder: config.join("trust"), cache })
    }

    /// The files in `folder` that could grant something, and that the user has not accepted.
    pub fn untrusted_files(&self, folder: &Path) -> Vec<&'static str> {
        if self.marker(folder).exists() || self.own_workspace.canonicalize().is_ok_and(|own| own == folder) {
            return Vec::new();
        }
        let present = [CONFIG_FILE, ENV_FILE, STORE_FOLDER]
            .into_iter()
            .filter(|name| folder.join(name).symlink_metadata().is_ok());
        let made_store = self.made_store(folder);
        let mut untrusted: Vec<_> = present.filter(|name| *name != STORE_FOLDER || !made_store).collect();
        // Tools alone grant nothing, but the folder would take the place of the user's own rules and audit.
        let displaces_own = !made_store && self.own_workspace.join(CONFIG_FILE).exists();
        if displaces_own && component_files(&folder.join("tools")).is_ok_and(|files| !files.is_empty()) {
            untrusted.push("tools/");
        }
        untrusted
    }

    pub fn trust(&self, folder: &Path) -> anyhow::Result<()> {
        self.create_trust_folder()
            .and_then(|()| fs::write(self.marker(folder), folder.as_os_str().as_encoded_bytes()))
            .with_context(|| format!("cannot write in {}", self.trust_folder.display()))
    }

    pub fn distrust(&self, folder: &Path) -> anyhow::Result<()> {
        match fs::remove_file(self.marker(folder)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Makes the store's folder in one step, with the proof that it is ours.
    pub fn create_store(&self, folder: &Path) -> io::Result<()> {
        let store = folder.join(STORE_FOLDER);
        if store.symlink_metadata().is_ok() {
            return Ok(());
        }
        let proof = self.proof(folder).or_else(|_| self.create_key().and_then(|()| self.proof(folder)))?;
        let draft = tempfile::Builder::new().prefix(".toolward-").tempdir_in(folder)?;
        let inner = draft.path().join(STORE_FOLDER);
        create_store_folder(&inner)?;
        fs::write(inner.join(OWNER_FILE), proof)?;
        fs::rename(inner, store)
    }

    fn made_store(&self, folder: &Path) -> bool {
        let file = folder.join(STORE_FOLDER).join(OWNER_FILE);
        // A stranger's could be a link to a device that never ends.
        let is_small = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 100);
        is_small && matches!((fs::read_to_string(file), self.proof(folder)), (Ok(found), Ok(proof)) if found == proof)
    }

    fn proof(&self, folder: &Path) -> io::Result<String> {
        let key = fs::read(self.trust_folder.join("key"))?;
        Ok(Digest::of_parts(&[&key, &folder.as_os_str().as_encoded_bytes()]).to_string())
    }

    fn create_key(&self) -> io::Result<()> {
        self.create_trust_folder()?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.trust_folder)?;
        draft.write_all(&rand::random::<[u8; 32]>())?;
        match draft.persist_noclobber(self.trust_folder.join("key")) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    }

    fn create_trust_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.trust_folder)
    }

    /// Trust is in a folder, not a path: another one that is later cloned to the same place starts untrusted.
    fn marker(&self, folder: &Path) -> PathBuf {
        let born = folder.metadata().and_then(|found| found.created()).ok();
        let born = born.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
        let identity = Digest::of_parts(&[&folder.as_os_str().as_encoded_bytes(), &born.as_nanos().to_le_bytes()]);
        self.trust_folder.join(identity.to_string())
    }
}
