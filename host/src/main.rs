//! The `toolward` binary: the ways in to the gate.

mod agent;
mod bundled;
mod cli;
mod console;
mod mcp;
mod web;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    toolward_runtime::sandbox::compile_if_asked();
    let cli = cli::Cli::parse();
    cli::logging::start(&cli.globals);
    let runtime = match tokio::runtime::Builder::new_multi_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => return cli::exit::report(&error.into()),
    };
    let code = runtime.block_on(cli.run()).unwrap_or_else(|error| cli::exit::report(&error));
    // A thread may still be reading the terminal, and everything that matters is committed.
    runtime.shutdown_background();
    code
}
