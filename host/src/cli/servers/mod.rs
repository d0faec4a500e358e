//! The commands about other MCP servers.

mod import;
mod login;

use std::process::ExitCode;

use toolward_policy::{config::Server, did_you_mean};
use toolward_runtime::SourceKind;

use super::Globals;
use crate::{
    programs::{HostFolders, Launcher, forget_package},
    terminal::usage,
    workspace::Workspace,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bring in the MCP servers of Claude Desktop, Claude Code, Cursor, VS Code or Gemini CLI
    Import(import::Args),
    /// Sign in to a remote server that wants OAuth
    Login(login::Args),
    /// Install the package of an `npx` or `uvx` command again, to get its latest version
    Reinstall {
        /// The server or command, as toolward.toml names it
        name: String,
    },
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let workspace = globals.workspace()?;
        match self {
            Self::Import(args) => import::run(&workspace, args).await,
            Self::Login(args) => login::run(&workspace, args).await,
            Self::Reinstall { name } => reinstall(&workspace, &name).await,
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn server<'a>(workspace: &'a Workspace, name: &str) -> anyhow::Result<&'a Server> {
    let servers = &workspace.config.servers;
    let hint = || did_you_mean(name, servers.keys().map(String::as_str));
    servers.get(name).ok_or_else(|| usage(format!("toolward.toml has no server `{name}`.{}", hint())))
}

async fn reinstall(workspace: &Workspace, name: &str) -> anyhow::Result<()> {
    let program = match workspace.config.commands.get(name) {
        Some(command) => Some(&command.program),
        None => server(workspace, name)?.program.as_ref(),
    };
    let host = HostFolders::of(workspace);
    match program {
        Some(program) if forget_package(&host, program)? => {
            Launcher::prepare(&host, SourceKind::Server, name, program).await?;
            Ok(())
        }
        _ => Err(usage(format!("{name} is not a confined `npx` or `uvx` command, so toolward has not installed it"))),
    }
}
