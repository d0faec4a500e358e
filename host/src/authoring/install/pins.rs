//! A workspace's pins, being edited: the digests in toolward.toml, and what each one stood for.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toolward_policy::text::without_byte_order_mark;
use toolward_runtime::{Digest, Tool, ToolInfo, sandbox::Component};

use super::{Origin, config_text::ConfigText};
use crate::{
    terminal::usage,
    workspace::{CONFIG_FILE, Home, starter::write_atomically},
};

/// Keeps where the pinned files came from, and what they declared, since their old bytes are gone by the time they
/// have changed. It decides nothing: what is fetched by it must match toolward.toml's pin, or be accepted by a person.
const RECORD_FILE: &str = "toolward.lock";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    components: BTreeMap<String, PinnedFile>,
    servers: BTreeMap<String, Vec<ToolInfo>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct PinnedFile {
    sha256: Digest,
    #[serde(flatten)]
    origin: Option<Origin>,
    tools: Vec<ToolInfo>,
}

impl Record {
    /// A damaged file is not started afresh, since nothing else says where the tools came from.
    fn read(file: &Path) -> Result<Self> {
        let bytes = if file.is_file() { fs::read(file).context("cannot read toolward.lock")? } else { Vec::new() };
        match without_byte_order_mark(&String::from_utf8_lossy(&bytes)).trim() {
            "" => Ok(Self::default()),
            text => serde_json::from_str(text).map_err(|error| {
                usage(format!(
                    "{} is damaged: {error}\n  Mend it, or delete it and add the tools again.",
                    file.display()
                ))
            }),
        }
    }
}

pub struct Pins {
    pub config: ConfigText,
    dir: PathBuf,
    record: Record,
    /// The text of toolward.toml, if there was one, and the record, as they were read.
    before: (Option<String>, Record),
    /// Makes other commands that edit this workspace wait, or one edit would be lost.
    _turn: File,
}

impl Pins {
    pub fn open(dir: &Path) -> Result<Self> {
        let turn = File::open(dir).and_then(|folder| folder.lock().map(|()| folder));
        let turn = turn.with_context(|| format!("cannot lock {}", dir.display()))?;
        let text = match fs::read_to_string(dir.join(CONFIG_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.context("cannot read toolward.toml")?),
        };
        let record = Record::read(&dir.join(RECORD_FILE))?;
        let config = ConfigText::parse(text.as_deref().unwrap_or_default())?;
        Ok(Self { config, dir: dir.to_owned(), before: (text, record.clone()), record, _turn: turn })
    }

    /// What the component declared when it was pinned to `pin`.
    pub fn component_tools(&self, name: &str, pin: &str) -> Option<&[ToolInfo]> {
        self.record.components.get(name).filter(|file| file.sha256.to_string() == pin).map(|file| file.tools.as_slice())
    }

    /// The definitions on record that `pins` still names.
    pub fn server_tools(&self, name: &str, pins: &BTreeMap<String, String>) -> Vec<ToolInfo> {
        let is_pinned = |tool: &&ToolInfo| pins.get(&tool.name) == Some(&Tool::definition_digest(tool).to_string());
        self.record.servers.get(name).into_iter().flatten().filter(is_pinned).cloned().collect()
    }

    /// The components that toolward.toml or toolward.lock names.
    pub fn component_names(&self) -> Vec<String> {
        self.config.component_names().chain(self.record.components.keys().cloned()).collect()
    }

    pub fn origin(&self, name: &str) -> Option<&Origin> {
        self.record.components.get(name)?.origin.as_ref()
    }

    /// With no `origin`, the one on record is kept if these are still the bytes that came from there.
    pub fn pin_component(&mut self, name: &str, component: &Component, origin: Option<&Origin>) -> Result<()> {
        let same = self.record.components.get(name).filter(|old| old.sha256 == component.digest);
        let origin = origin.map(|origin| origin.relative_to(&self.dir)).or_else(|| same?.origin.clone());
        let file = PinnedFile { sha256: component.digest, origin, tools: component.tools.clone() };
        self.record.components.insert(name.to_owned(), file);
        self.config.set_component(name, "sha256", &component.digest.to_string())
    }

    /// Returns what the component declared when it was last pinned.
    pub fn forget_component(&mut self, name: &str) -> Option<Vec<ToolInfo>> {
        self.record.components.remove(name).map(|file| file.tools)
    }

    /// Returns the digests, by tool.
    pub fn pin_server(&mut self, name: &str, tools: &[ToolInfo]) -> Result<BTreeMap<String, String>> {
        let pins = tools.iter().map(|tool| (tool.name.clone(), Tool::definition_digest(tool).to_string())).collect();
        self.record.servers.insert(name.to_owned(), tools.to_vec());
        self.config.set_server_pins(name, &pins).map(|()| pins)
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let (old_text, old_record) = &self.before;
        let text = self.config.to_string();
        if self.record != *old_record {
            write_atomically(
                &self.dir.join(RECORD_FILE),
                format!("{:#}\n", serde_json::to_value(&self.record)?).as_bytes(),
            )?;
        }
        if old_text.as_deref().unwrap_or_default() == text {
            return Ok(());
        }
        // A file that we wrote from nothing is ours, but trust covers the whole folder.
        if old_text.is_none() && home.untrusted_files(&self.dir).is_empty() {
            home.trust(&self.dir)?;
        }
        let file = self.dir.join(CONFIG_FILE);
        write_atomically(&file.canonicalize().unwrap_or(file), text.as_bytes())
    }
}
