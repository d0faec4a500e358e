//! Opens a workspace's gate, with the workspace's other servers behind it.

use std::sync::Arc;

use toolward_runtime::{Gate, GateOptions};

use crate::{apis::Apis, federation::Servers, terminal, workspace::Workspace};

/// A gate whose calls wait until `load` is given a configuration.
pub fn unloaded(workspace: &Workspace) -> anyhow::Result<Gate> {
    let servers = Servers::new(workspace.dir.clone());
    let apis = Apis::new(workspace.dir.clone(), workspace.home.cache.clone());
    Gate::new(GateOptions { providers: vec![Arc::new(servers), Arc::new(apis)], ..workspace.gate_options()? })
}

/// A gate with its tools loaded. Those that did not load are reported on stderr.
pub async fn loaded(workspace: &Workspace) -> anyhow::Result<Gate> {
    load(workspace, unloaded(workspace)?).await
}

/// The same, for a command that goes on to make calls.
pub async fn warm(workspace: &Workspace) -> anyhow::Result<Gate> {
    let gate = unloaded(workspace)?;
    gate.warm();
    load(workspace, gate).await
}

async fn load(workspace: &Workspace, gate: Gate) -> anyhow::Result<Gate> {
    match gate.load(workspace.config.clone()).await {
        Ok(catalog) => catalog.problems.iter().for_each(|problem| terminal::warn(&problem.to_string())),
        Err(error) => {
            gate.close().await;
            return Err(error.into());
        }
    }
    Ok(gate)
}
