//! Opens a workspace's gate, with the workspace's servers, commands and APIs behind it.

use std::sync::Arc;

use toolward_runtime::{Catalog, Gate, GateOptions, SourceKind, ToolProvider, component_files};

use crate::{
    apis::Apis,
    federation::{Patience, Servers},
    programs::{Commands, HostFolders},
    run_python, terminal,
    workspace::Workspace,
};

fn open(workspace: &Workspace, patience: Patience) -> anyhow::Result<(Gate, Arc<Servers>)> {
    let host = HostFolders::of(workspace);
    let servers = Arc::new(Servers::new(host.clone(), patience));
    let gate = with_programs(workspace, vec![servers.clone(), Arc::new(Commands(host))])?;
    Ok((gate, servers))
}

/// A gate that is not loaded yet, whose servers and commands come from `providers`.
pub fn with_programs(workspace: &Workspace, mut providers: Vec<Arc<dyn ToolProvider>>) -> anyhow::Result<Gate> {
    providers.push(Arc::new(Apis::new(workspace.dir.clone(), workspace.home.cache.clone())));
    let mut options = workspace.gate_options()?;
    options.built_in.extend(run_python::component(workspace)?);
    Gate::new(GateOptions { providers, ..options })
}

/// A gate for serving, whose calls wait until `load` is given a configuration.
pub fn unloaded(workspace: &Workspace) -> anyhow::Result<Gate> {
    let config = &workspace.config;
    let files = component_files(&workspace.dir.join("tools")).map_or(0, |files| files.len());
    let has_one_source = files + config.servers.len() + config.commands.len() + config.apis.len() == 1;
    Ok(open(workspace, if has_one_source { Patience::Full } else { Patience::Serving })?.0)
}

/// A gate with all its tools loaded. Those that did not load are reported on stderr.
pub async fn loaded(workspace: &Workspace) -> anyhow::Result<Gate> {
    let (gate, servers) = open(workspace, Patience::Full)?;
    load(workspace, gate, &servers, |_| None).await
}

/// The same, for a session that goes on to make calls.
pub async fn warm(workspace: &Workspace) -> anyhow::Result<Gate> {
    let (gate, servers) = open(workspace, Patience::Session)?;
    gate.warm();
    load(workspace, gate, &servers, |_| None).await
}

/// The same, for one call, which waits for no server that it cannot need.
pub async fn for_call(workspace: &Workspace, name: &str) -> anyhow::Result<Gate> {
    let (gate, servers) = open(workspace, Patience::Minimal)?;
    gate.warm();
    let needs = |catalog: &Catalog| match catalog.tools.get(name) {
        Some(tool) if tool.settings.fallback.is_some() || !tool.capabilities.tools.is_empty() => {
            Some(Patience::Session)
        }
        Some(tool) if tool.source_kind != SourceKind::Server => None,
        _ => Some(Patience::UntilListed(name.to_owned())),
    };
    load(workspace, gate, &servers, needs).await
}

/// `needs` says, from a first load, whether to load again with more patience.
async fn load(
    workspace: &Workspace,
    gate: Gate,
    servers: &Servers,
    needs: impl Fn(&Catalog) -> Option<Patience>,
) -> anyhow::Result<Gate> {
    let mut loaded = gate.load(workspace.config.clone()).await;
    // A name that matches nothing may be missing only from a server's remembered list.
    let more = loaded.as_ref().map_or(Some(Patience::Full), |catalog| needs(catalog));
    if let Some(patience) = more.filter(|_| !workspace.config.servers.is_empty()) {
        servers.set_patience(patience);
        loaded = gate.load(workspace.config.clone()).await;
    }
    match loaded {
        Ok(catalog) => catalog.problems.iter().for_each(|problem| terminal::warn(&problem.to_string())),
        Err(error) => {
            gate.close().await;
            return Err(error.into());
        }
    }
    Ok(gate)
}
