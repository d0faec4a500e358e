//! `toolward remove`.

use std::process::ExitCode;

use crate::{authoring::install::remove::remove, cli::Globals, terminal, terminal::say_plain};

#[derive(clap::Args)]
pub struct Args {
    /// Components, by the names of their files in tools/
    #[arg(required = true)]
    names: Vec<String>,
}

pub async fn run(globals: &Globals, args: &Args) -> anyhow::Result<ExitCode> {
    let all_removed = remove(&globals.workspace()?, &args.names).await?;
    for removed in &all_removed {
        say_plain(&format!("Removed {}", removed.name));
        removed.files.iter().for_each(|file| say_plain(&format!("  {}", file.display())));
        removed.settings.iter().for_each(|setting| say_plain(&format!("  {setting} in toolward.toml")));
    }
    if globals.json {
        terminal::print_json(&all_removed)?;
    }
    Ok(ExitCode::SUCCESS)
}
