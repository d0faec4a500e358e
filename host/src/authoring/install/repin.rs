//! Pins components and servers as they are now, and says what has changed.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::join_all;
use serde::Serialize;
use toolward_policy::Config;
use toolward_runtime::{Digest, Secrets, ToolInfo, ToolProvider, component_files, sandbox::Component};

use super::{Pins, changes, choose};
use crate::{
    authoring::inspect::Inspector,
    federation::{Patience, Servers},
    programs::HostFolders,
    workspace::Workspace,
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PinStatus {
    New,
    Unchanged,
    Changed,
    Unavailable,
}

#[derive(Serialize)]
pub struct PinReport {
    pub name: String,
    pub kind: &'static str,
    pub status: PinStatus,
    pub sha256: Option<Digest>,
    /// What differs, or why it is unavailable.
    pub changes: Vec<String>,
}

impl PinReport {
    fn unavailable(name: &str, kind: &'static str, why: String) -> Self {
        Self { name: name.to_owned(), kind, status: PinStatus::Unavailable, sha256: None, changes: vec![why] }
    }
}

/// Pins those that `names` holds, or all if it is empty. It is for the caller to save `pins`.
pub async fn repin(workspace: &Workspace, pins: &mut Pins, names: &[String]) -> Result<Vec<PinReport>> {
    let mut config = workspace.reread_config()?;
    let mut files = component_files(&workspace.dir.join("tools"))?;
    for name in config.components.keys() {
        files.entry(name.clone()).or_default();
    }
    let chosen = choose(names, files.keys().chain(config.servers.keys()), "component or server")?;
    files.retain(|name, _| chosen.contains(name));
    config.servers.retain(|name, _| chosen.contains(name));

    let inspector = Inspector::new(&workspace.home)?;
    let loading = files.values().map(async |paths| match paths.as_slice() {
        [file] => inspector.load(file, None).await,
        [] => Err("there is no such file in tools/".to_owned()),
        _ => Err("several files in tools/ have this name".to_owned()),
    });
    let (loaded, listed) = tokio::join!(join_all(loading), list_servers(workspace, &config));
    let mut entries = Vec::new();
    for (name, component) in files.keys().zip(loaded) {
        entries.push(match component {
            Ok(component) => pin_component(pins, &config, name, &component)?,
            Err(why) => PinReport::unavailable(name, "component", why),
        });
    }
    for (name, listing) in listed {
        entries.push(match listing {
            Ok(tools) => pin_server(pins, &config, &name, &tools)?,
            Err(why) => PinReport::unavailable(&name, "server", Secrets::new(&config.secrets).scrub(&why).into_owned()),
        });
    }
    Ok(entries)
}

async fn list_servers(workspace: &Workspace, config: &Config) -> BTreeMap<String, Result<Vec<ToolInfo>, String>> {
    let client = Servers::new(HostFolders::of(workspace), Patience::Full);
    let listed = client.list(&std::sync::Arc::new(config.clone())).await;
    client.close().await;
    listed.into_iter().map(|listing| (listing.name, listing.unavailable.map_or(Ok(listing.tools), Err))).collect()
}

fn pin_component(pins: &mut Pins, config: &Config, name: &str, component: &Component) -> Result<PinReport> {
    let (status, changes) = match config.components.get(name).and_then(|grants| grants.sha256.as_ref()) {
        None => (PinStatus::New, changes::between(&[], &component.tools)),
        Some(pin) if *pin == component.digest.to_string() => (PinStatus::Unchanged, Vec::new()),
        Some(pin) => (PinStatus::Changed, changes::in_file(pins.component_tools(name, pin), &component.tools)),
    };
    pins.pin_component(name, component, None)?;
    Ok(PinReport { name: name.to_owned(), kind: "component", status, sha256: Some(component.digest), changes })
}

fn pin_server(pins: &mut Pins, config: &Config, name: &str, tools: &[ToolInfo]) -> Result<PinReport> {
    let before = config.servers.get(name).and_then(|server| server.pins.as_ref());
    let old_tools = before.map(|before| pins.server_tools(name, before)).unwrap_or_default();
    let after = pins.pin_server(name, tools)?;
    let (status, changes) = match before {
        None => (PinStatus::New, changes::between(&[], tools)),
        Some(before) if *before == after => (PinStatus::Unchanged, Vec::new()),
        Some(before) if before.len() == old_tools.len() => (PinStatus::Changed, changes::between(&old_tools, tools)),
        Some(_) => (PinStatus::Changed, changes::without_record(tools)),
    };
    Ok(PinReport { name: name.to_owned(), kind: "server", status, sha256: None, changes })
}
