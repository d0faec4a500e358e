//! The agent loop.

use std::process::ExitCode;

use crate::cli::Globals;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _globals: &Globals) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
