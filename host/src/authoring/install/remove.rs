//! Takes components out of a workspace, with what toolward.toml says about them alone.

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use serde::Serialize;
use toolward_policy::{Config, config::Known};
use toolward_runtime::{component_files, sandbox::Component};

use super::{Pins, choose};
use crate::{authoring::inspect::Inspector, workspace::Workspace};

#[derive(Serialize)]
pub struct Removed {
    pub name: String,
    pub files: Vec<PathBuf>,
    /// What was taken out of toolward.toml, in words.
    pub settings: Vec<String>,
}

/// Changes nothing if the rest of toolward.toml would then name a tool that is gone.
pub async fn remove(workspace: &Workspace, names: &[String]) -> Result<Vec<Removed>> {
    let mut pins = Pins::open(&workspace.dir)?;
    let config = workspace.reread_config()?;
    let mut files = component_files(&workspace.dir.join("tools"))?;
    let chosen = choose(names, files.keys().chain(&pins.component_names()), "component")?;
    let inspector = Inspector::new(&workspace.home)?;
    let mut loaded = BTreeMap::new();
    for (name, paths) in &files {
        if let Some(path) = paths.first() {
            loaded.insert(name.clone(), inspector.load(path, None).await.ok());
        }
    }
    let staying = tool_names(&config, loaded.iter().filter(|(name, _)| !chosen.contains(name)));

    let mut all_removed = Vec::new();
    for name in &chosen {
        let recorded = pins.forget_component(name).unwrap_or_default();
        let tools = loaded.get(name).and_then(Option::as_ref).map_or(&recorded, |component| &component.tools);
        let mut settings = Vec::new();
        if pins.config.remove("components", name) {
            settings.push(format!("[components.{name}]"));
        }
        let prefix = config.components.get(name).map_or("", |grants| &grants.prefix);
        // Another file may have a tool of the same name, which must keep its restrictions.
        for tool in tools.iter().map(|tool| format!("{prefix}{}", tool.name)).filter(|tool| !staying.contains_key(tool))
        {
            if pins.config.remove("tools", &tool) {
                settings.push(format!("[tools.{tool}]"));
            }
            match pins.config.remove_rules(&tool) {
                0 => {}
                1 => settings.push(format!("the rule for {tool}")),
                count => settings.push(format!("{count} rules for {tool}")),
            }
        }
        all_removed.push(Removed { name: name.clone(), files: files.remove(name).unwrap_or_default(), settings });
    }

    let after = Config::parse(&pins.config.to_string(), &|name| workspace.variable(name))?;
    let has_other_tools =
        !(after.servers.is_empty() && after.commands.is_empty() && after.apis.is_empty() && after.python.is_none());
    let known = Known {
        components: files.keys().chain(after.components.keys()).map(String::as_str).collect(),
        tools: staying.iter().map(|(tool, source)| (tool.as_str(), *source)).collect(),
        incomplete: has_other_tools || loaded.iter().any(|(name, loaded)| loaded.is_none() && !chosen.contains(name)),
    };
    after.check_names(&known).context("nothing was removed, since toolward.toml would then be wrong")?;

    // The files go first: one that was left without its rules would run unrestricted.
    for file in all_removed.iter().flat_map(|removed| &removed.files) {
        fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
    }
    pins.save(&workspace.home)?;
    Ok(all_removed)
}

/// Each tool's component and input schema, by the name that it is called by.
fn tool_names<'a>(
    config: &Config,
    components: impl Iterator<Item = (&'a String, &'a Option<Arc<Component>>)>,
) -> BTreeMap<String, (&'a str, &'a serde_json::Value)> {
    let mut tools = BTreeMap::new();
    for (name, component) in components {
        let prefix = config.components.get(name).map_or("", |grants| &grants.prefix);
        for tool in component.iter().flat_map(|component| &component.tools) {
            tools.insert(format!("{prefix}{}", tool.name), (name.as_str(), &tool.input_schema));
        }
    }
    tools
}
