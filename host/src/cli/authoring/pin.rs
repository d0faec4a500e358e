//! `toolward pin`.

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::Result;
use futures::future::join_all;
use serde::Serialize;
use toolward_policy::{Config, did_you_mean};
use toolward_runtime::{Digest, Secrets, ToolInfo, ToolProvider, component_files, sandbox::Component};

use crate::{
    authoring::{
        inspect::Inspector,
        install::{Pins, changes},
    },
    cli::Globals,
    terminal,
    terminal::{say_plain, usage},
    workspace::Workspace,
};

#[derive(clap::Args)]
pub struct Args {
    /// Components and servers [default: all]
    names: Vec<String>,
    /// Only show what has changed, and fail if anything is not pinned as it is now
    #[arg(long, alias = "dry-run")]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum PinStatus {
    New,
    Unchanged,
    Changed,
    Unavailable,
}

#[derive(Serialize)]
struct PinReport {
    name: String,
    kind: &'static str,
    status: PinStatus,
    sha256: Option<Digest>,
    /// What differs, or why it is unavailable.
    changes: Vec<String>,
}

impl PinReport {
    fn unavailable(name: &str, kind: &'static str, why: String) -> Self {
        Self { name: name.to_owned(), kind, status: PinStatus::Unavailable, sha256: None, changes: vec![why] }
    }
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let mut pins = Pins::open(&workspace.dir)?;
    let mut config = workspace.reread_config()?;
    let mut files = component_files(&workspace.dir.join("tools"))?;
    for name in config.components.keys() {
        files.entry(name.clone()).or_default();
    }
    narrow(&args.names, &mut files, &mut config)?;

    let inspector = Inspector::new(&workspace.home)?;
    let loading = files.values().map(async |paths| match paths.as_slice() {
        [file] => inspector.load(file, None).await,
        [] => Err("there is no such file in tools/".to_owned()),
        _ => Err("several files in tools/ have this name".to_owned()),
    });
    let (loaded, listed) = tokio::join!(join_all(loading), list_servers(&workspace, &config));
    let mut entries = Vec::new();
    for (name, component) in files.keys().zip(loaded) {
        entries.push(match component {
            Ok(component) => pin_component(&mut pins, &config, name, &component)?,
            Err(why) => PinReport::unavailable(name, "component", why),
        });
    }
    for (name, listing) in listed {
        entries.push(match listing {
            Ok(tools) => pin_server(&mut pins, &config, &name, &tools)?,
            Err(why) => PinReport::unavailable(&name, "server", Secrets::new(&config.secrets).scrub(&why).into_owned()),
        });
    }
    if !args.check {
        pins.save(&workspace.home)?;
    }
    show(globals, &entries, args.check)?;
    let is_wrong = |entry: &PinReport| {
        entry.status == PinStatus::Unavailable || (args.check && entry.status != PinStatus::Unchanged)
    };
    Ok(if entries.iter().any(is_wrong) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn narrow(names: &[String], files: &mut BTreeMap<String, Vec<PathBuf>>, config: &mut Config) -> Result<()> {
    let names: Vec<&str> =
        names.iter().map(|name| name.trim_start_matches("tools/").trim_end_matches(".wasm")).collect();
    let known = || files.keys().chain(config.servers.keys()).map(String::as_str);
    if let Some(name) = names.iter().find(|name| known().all(|known| known != **name)) {
        return Err(usage(format!("there is no component or server `{name}`.{}", did_you_mean(name, known()))));
    }
    let is_chosen = |name: &str| names.is_empty() || names.contains(&name);
    files.retain(|name, _| is_chosen(name));
    config.servers.retain(|name, _| is_chosen(name));
    Ok(())
}

async fn list_servers(workspace: &Workspace, config: &Config) -> BTreeMap<String, Result<Vec<ToolInfo>, String>> {
    let client = crate::federation::Servers::new(workspace.dir.clone());
    let listed = client.list(&std::sync::Arc::new(config.clone())).await;
    client.close().await;
    listed.into_iter().map(|listing| (listing.name, listing.unavailable.map_or(Ok(listing.tools), Err))).collect()
}

fn pin_component(pins: &mut Pins, config: &Config, name: &str, component: &Component) -> Result<PinReport> {
    let (status, changes) = match config.components.get(name).and_then(|grants| grants.sha256.as_ref()) {
        None => (PinStatus::New, changes::between(&[], &component.tools)),
        Some(pin) if *pin == component.digest.to_string() => (PinStatus::Unchanged, Vec::new()),
        Some(pin) => match pins.component_tools(name, pin).map(|old| changes::between(old, &component.tools)) {
            Some(changes) if changes.is_empty() => {
                (PinStatus::Changed, vec!["its code differs, but it declares the same".into()])
            }
            Some(changes) => (PinStatus::Changed, changes),
            None => (PinStatus::Changed, changes::without_record(&component.tools)),
        },
    };
    pins.pin_component(name, component)?;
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

fn show(globals: &Globals, entries: &[PinReport], only_checked: bool) -> Result<()> {
    if globals.json {
        return terminal::print_json(&entries);
    }
    if entries.is_empty() {
        say_plain("There is nothing to pin: no file in tools/, and no server.");
    }
    for entry in entries {
        let verdict = match (entry.status, only_checked) {
            (PinStatus::Unchanged, _) => "unchanged",
            (PinStatus::Unavailable, _) => "unavailable, and left as it was",
            (PinStatus::New, true) => "not pinned",
            (PinStatus::New, false) => "pinned",
            (PinStatus::Changed, true) => "changed since it was pinned",
            (PinStatus::Changed, false) => "changed, and pinned again",
        };
        terminal::print(&format!("{} {}: {verdict}", entry.kind, terminal::one_line(&entry.name, 200)))?;
        entry.changes.iter().try_for_each(|change| terminal::print(&format!("  {}", changes::shown(change))))?;
    }
    Ok(())
}
