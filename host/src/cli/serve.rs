//! `toolward serve`.

use std::process::ExitCode;

use super::{
    Globals,
    flags::{FolderFlags, NarrowingFlags},
};
use crate::server;

#[derive(clap::Args)]
pub struct Args {
    /// Listen on this address, such as 127.0.0.1:8080: MCP at /mcp, and the console at /
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Past 64 tools, list only those that fit, and offer find_tools and call_tool for the rest
    #[arg(long)]
    search: bool,
    #[command(flatten)]
    folders: FolderFlags,
    #[command(flatten)]
    narrowing: NarrowingFlags,
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let workspace = globals.workspace()?.with_folders(&args.folders.into())?;
    server::serve(workspace, args.narrowing.into(), globals.user()?, args.http, args.search).await?;
    Ok(ExitCode::SUCCESS)
}
