//! `toolward demo`: a story told with this binary's own commands, in a temporary workspace.

mod stage;
mod stories;

use std::process::ExitCode;

use stage::Stage;

use super::Globals;
use crate::terminal::usage;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value = "gym")]
    name: Name,
    /// Give the task to a real model, as PROVIDER:NAME, instead of following a script
    #[arg(long)]
    model: Option<String>,
    /// The address of that model's server
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    /// Many edits are one question with one diff, and one command takes them back
    Files,
    /// A rogue agent tries three ways into a full class
    Gym,
    /// Small refunds run, larger ones ask, and the largest need two people
    Shop,
    /// A search API refuses, and the agent turns to local documents
    Research,
    /// A calculator just runs, and a secret needs a yes
    Secret,
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    if globals.json {
        return Err(usage("`demo` is for reading, and has no JSON form"));
    }
    let stage = Stage::new(args.model, args.base_url)?;
    match args.name {
        Name::Files => stories::files(&stage).await?,
        Name::Gym => stories::gym(&stage).await?,
        Name::Shop => stories::shop(&stage).await?,
        Name::Research => stories::research(&stage).await?,
        Name::Secret => stories::secret(&stage).await?,
    }
    stage.heading("Next")?;
    stage.tell(
        "toolward demo files|gym|shop|research|secret    another story; --model PROVIDER:NAME uses a real model\n\
         toolward init                                   a workspace of your own, with the bundled tools",
    )?;
    Ok(ExitCode::SUCCESS)
}
