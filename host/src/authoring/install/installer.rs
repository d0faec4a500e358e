//! Puts a file into a workspace in two steps, so that a person can see what would change between them.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::Result;
use toolward_policy::config::Grants;
use toolward_runtime::{component_files, sandbox::Component};

use super::{Download, Pins, changes, file_of};
use crate::{
    authoring::{inspect, inspect::Inspector},
    terminal::usage,
    workspace::{Workspace, starter::write_atomically},
};

pub struct Installer<'a> {
    workspace: &'a Workspace,
    pub pins: Pins,
    inspector: Inspector,
}

/// A file that loads, and could be installed.
pub struct Candidate {
    pub name: String,
    pub file: PathBuf,
    pub download: Download,
    pub component: Arc<Component>,
    /// What toolward.toml says under its name, with the prefix that it is to have.
    pub grants: Grants,
    /// The kinds of capability that it would get under its name.
    pub granted: Vec<&'static str>,
    /// These very bytes are installed, and no pin keeps them from loading.
    pub is_in_place: bool,
    /// Other bytes have its name, as a file or as a pin.
    pub replaces: bool,
    /// How it differs from those.
    pub changes: Vec<String>,
    old_bytes: Option<Vec<u8>>,
    new_prefix: Option<String>,
}

impl<'a> Installer<'a> {
    /// Other commands that edit the workspace wait until this is dropped.
    pub fn open(workspace: &'a Workspace) -> Result<Self> {
        Ok(Self { workspace, pins: Pins::open(&workspace.dir)?, inspector: Inspector::new(&workspace.home)? })
    }

    /// Changes nothing.
    pub async fn examine(&self, name: &str, download: Download, new_prefix: Option<&str>) -> Result<Candidate> {
        let mut grants = self.workspace.reread_config()?.components.remove(name).unwrap_or_default();
        grants.prefix = new_prefix.map_or(grants.prefix, str::to_owned);
        let component = self.inspector.load_bytes(name, &download.bytes).await?;
        inspect::require_usable(&component, &grants.prefix)?;
        self.require_free_names(name, &component, &grants.prefix).await?;

        let file = file_of(&self.workspace.dir, name)?;
        let old_bytes = file.exists().then(|| fs::read(&file)).transpose()?;
        let is_pinned_to_others = grants.sha256.as_ref().is_some_and(|pin| *pin != component.digest.to_string());
        let replaces = is_pinned_to_others || old_bytes.as_ref().is_some_and(|old| *old != download.bytes);
        let changes = match &grants.sha256 {
            _ if !replaces => Vec::new(),
            Some(pin) if is_pinned_to_others => {
                changes::in_file(self.pins.component_tools(name, pin), &component.tools)
            }
            _ => {
                let old = self.inspector.load(&file, None).await;
                changes::in_file(Some(old.as_ref().map_or(&[], |old| &old.tools)), &component.tools)
            }
        };
        Ok(Candidate {
            name: name.to_owned(),
            granted: self.pins.config.grants(name),
            is_in_place: old_bytes.is_some() && !replaces,
            new_prefix: new_prefix.map(str::to_owned),
            file,
            download,
            component,
            grants,
            replaces,
            changes,
            old_bytes,
        })
    }

    pub fn install(&mut self, candidate: &Candidate) -> Result<()> {
        let Candidate { name, file, download, .. } = candidate;
        self.pins.pin_component(name, &candidate.component, Some(&download.origin))?;
        if let Some(prefix) = &candidate.new_prefix {
            self.pins.config.set_component(name, "prefix", prefix)?;
        }
        // The file goes first, since a section without its file would stop the whole workspace.
        write_atomically(file, &download.bytes)?;
        let Err(error) = self.pins.save(&self.workspace.home) else { return Ok(()) };
        match &candidate.old_bytes {
            Some(old) => write_atomically(file, old)?,
            None => fs::remove_file(file)?,
        }
        Err(error)
    }

    /// Two tools with one name would both be left out, so a new file could switch off an old one.
    async fn require_free_names(&self, name: &str, component: &Component, prefix: &str) -> Result<()> {
        let wanted: Vec<String> = component.tools.iter().map(|tool| format!("{prefix}{}", tool.name)).collect();
        let components = self.workspace.reread_config()?.components;
        for (other, files) in component_files(&self.workspace.dir.join("tools"))? {
            let Some(file) = files.first().filter(|_| other != name) else { continue };
            let theirs = components.get(&other);
            let pin = theirs.and_then(|grants| grants.sha256.as_ref()?.parse().ok());
            let Ok(rival) = self.inspector.load(file, pin).await else { continue };
            let prefix = theirs.map_or("", |grants| &grants.prefix);
            let mut names = rival.tools.iter().map(|tool| format!("{prefix}{}", tool.name));
            if let Some(taken) = names.find(|tool| wanted.contains(tool)) {
                return Err(usage(format!(
                    "tools/{other}.wasm already has a tool `{taken}`\n  Rename this file's with `toolward add --prefix`."
                )));
            }
        }
        Ok(())
    }
}
