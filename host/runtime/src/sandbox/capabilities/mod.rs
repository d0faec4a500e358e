//! What a call can reach outside its sandbox: one module for each capability.
//!
//! Imports say nothing of a tool's intent, so everything is linked and refused at use.

mod files;
mod http;
mod refusal;
mod report;
mod running;
mod state;
mod stdio;
mod tools;
mod variables;

pub(crate) use files::Files;
pub use files::{Boundaries, Exclude, is_workspace_file};
pub(crate) use http::{Clients, Gateway};
pub use http::{HttpBody, HttpError, HttpGateway, HttpReport, HttpRights, HttpStandIn};
pub(crate) use running::RunningCall;
pub(crate) use stdio::{Sink, Stream};
use wasmtime::component::Linker;

use crate::sandbox::Guest;

pub(crate) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    // Some of what follows replaces wasmtime's own definitions.
    linker.allow_shadowing(true);
    files::link(linker)?;
    http::link(linker)?;
    report::link(linker)?;
    state::link(linker)?;
    tools::link(linker)?;
    variables::link(linker)
}
