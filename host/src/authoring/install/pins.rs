//! A workspace's pins, being edited: the digests in toolward.toml, and what each one stood for.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toolward_runtime::{Digest, Tool, ToolInfo, sandbox::Component};

use super::config_text::ConfigText;
use crate::workspace::{CONFIG_FILE, Home, starter::write_atomically};

/// Keeps what the pinned tools declared, since their old bytes are gone by the time they have changed.
/// It is only ever shown, and decides nothing.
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
    tools: Vec<ToolInfo>,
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
        let file = Some(dir.join(RECORD_FILE)).filter(|file| file.is_file());
        let record: Record =
            file.and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()).unwrap_or_default();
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

    pub fn pin_component(&mut self, name: &str, component: &Component) -> Result<()> {
        let file = PinnedFile { sha256: component.digest, tools: component.tools.clone() };
        self.record.components.insert(name.to_owned(), file);
        self.config.set_component(name, "sha256", &component.digest.to_string())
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
