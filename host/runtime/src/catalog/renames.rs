//! Notices a tool that was renamed from under its restrictions while some other source was away.
//!
//! A name in the configuration that matches nothing is an error. While a source is away it is only a warning, since
//! the name may be one of that source's. So each load notes which source has each restricted name, and a name that
//! has gone from a source which did load is never excused.

use std::{collections::BTreeMap, fs, path::PathBuf};

use toolward_policy::{Config, config::Known};

use super::GateOptions;
use crate::call::Digest;

/// Each tool's name, with its source's.
type Owners = BTreeMap<String, String>;

pub(super) struct RestrictedNames {
    file: PathBuf,
    before: Owners,
}

fn is_restricted(config: &Config, tool: &str) -> bool {
    config.tool_keys(tool).next().is_some() || !config.rules_for(tool).is_empty()
}

impl RestrictedNames {
    /// `None` if the configuration restricts nothing.
    pub fn read(options: &GateOptions, config: &Config) -> Option<Self> {
        if config.tools.is_empty() && config.rules.is_empty() {
            return None;
        }
        let workspace = Digest::of(options.workspace.as_os_str().as_encoded_bytes());
        let file = options.cache.join("restricted").join(format!("{workspace:.32}.json"));
        let before = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Some(Self { file, before })
    }

    pub fn has_one_gone(&self, config: &Config, known: &Known<'_>) -> bool {
        self.before.iter().any(|(tool, source)| {
            !known.tools.contains_key(tool.as_str()) && has_loaded(known, source) && is_restricted(config, tool)
        })
    }

    /// This only helps a later load, so failing to write is not an error.
    pub fn update(self, config: &Config, known: &Known<'_>) {
        let mut now = self.before.clone();
        now.retain(|_, source| known.incomplete && !has_loaded(known, source));
        let restricted = known.tools.iter().filter(|(tool, _)| is_restricted(config, tool));
        now.extend(restricted.map(|(tool, (source, _))| ((*tool).to_owned(), (*source).to_owned())));
        if now != self.before
            && let (Some(folder), Ok(json)) = (self.file.parent(), serde_json::to_vec(&now))
        {
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(&self.file, json));
        }
    }
}

fn has_loaded(known: &Known<'_>, source: &str) -> bool {
    known.tools.values().any(|(owner, _)| *owner == source)
}
