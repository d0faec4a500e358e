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
    #[command(flatten)]
    folders: FolderFlags,
    #[command(flatten)]
    narrowing: NarrowingFlags,
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let workspace = globals.workspace()?.with_folders(&args.folders.into())?;
    server::serve(workspace, args.narrowing.into(), globals.user()?, args.http).await?;
    Ok(ExitCode::SUCCESS)
}
