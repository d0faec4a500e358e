//! Making, checking and installing tools.

mod add;
mod build;
mod check;
mod install;
mod new;
mod pin;
mod push;
mod remove;
mod test;
mod update;

use std::process::ExitCode;

use crate::cli::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a small project for a tool, in Rust, Python, JavaScript, TypeScript, Go or C
    New(new::Args),
    /// Compile a project into tools/
    Build(build::Args),
    /// Say what a .wasm file declares and needs, and what is wrong with it, without installing it
    Check(check::Args),
    /// Make the calls in a file, with no real secrets, network or records, and compare them with what it expects
    Test(test::Args),
    /// Install a .wasm file from a path or an OCI registry, pinned, and with nothing granted
    Add(add::Args),
    /// Fetch added files again from where they came, show what has changed, and then install them
    Update(update::Args),
    /// Take a component out of tools/, with its grants, settings and rules
    Remove(remove::Args),
    /// Fetch the pinned files that tools/ lacks, as in a fresh clone
    Install(install::Args),
    /// Publish a .wasm file to an OCI registry
    Push(push::Args),
    /// Record the present digests in toolward.toml, and show what has changed
    Pin(pin::Args),
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        match self {
            Self::New(args) => new::run(globals, &args),
            Self::Build(args) => build::run(globals, args).await,
            Self::Check(args) => check::run(globals, &args).await,
            Self::Test(args) => test::run(globals, args).await,
            Self::Add(args) => add::run(globals, &args).await,
            Self::Update(args) => update::run(globals, &args).await,
            Self::Remove(args) => remove::run(globals, &args).await,
            Self::Install(args) => install::run(globals, &args).await,
            Self::Push(args) => push::run(globals, &args).await,
            Self::Pin(args) => pin::run(globals, &args).await,
        }
    }
}
