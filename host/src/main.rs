//! The `toolward` binary: the ways in to the gate.

mod agent;
mod apis;
mod authoring;
mod cli;
mod federation;
mod open_gate;
mod programs;
mod run_python;
mod search;
mod server;
mod terminal;
mod workspace;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    programs::enter_if_asked();
    toolward_runtime::sandbox::compile_if_asked();
    cli::main()
}
