//! The commands about other MCP servers.

use std::process::ExitCode;

use super::Globals;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _: &Globals) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
