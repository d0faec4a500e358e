//! `toolward demo`.

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_globals: &super::Globals, _args: Args) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("no scenario is bundled")
}
