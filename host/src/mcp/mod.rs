//! MCP, both ways.

use std::process::ExitCode;

use crate::cli::Globals;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _globals: &Globals) -> anyhow::Result<ExitCode> {
        match self {}
    }
}

pub fn federation(_workspace: &std::path::Path) -> Option<std::sync::Arc<dyn toolward_runtime::Federation>> {
    None
}
