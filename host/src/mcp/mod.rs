//! MCP, both ways: `serve` offers the gate's tools to clients, and `federation` puts other servers behind the gate.

mod approval;
mod call;
mod envelope;
mod federation;
mod handler;
mod http;
mod limits;
mod listing;
mod progress;
mod question;
mod registry;
mod reload;
mod results;
mod serve;
mod server;
mod stdio;

use std::{path::Path, process::ExitCode, sync::Arc};

use toolward_runtime::Federation;

use crate::cli::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Offer the tools over MCP: on stdio, or over HTTP with the console
    Serve(serve::Args),
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let Self::Serve(args) = self;
        serve::run(globals, args).await.map(|()| ExitCode::SUCCESS)
    }
}

/// Costs nothing until a server is listed.
pub fn federation(workspace: &Path) -> Option<Arc<dyn Federation>> {
    Some(Arc::new(federation::Servers::new(workspace.to_owned())))
}
